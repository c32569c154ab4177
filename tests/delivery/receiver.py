"""A receiver on loopback, which checks signatures with the reference library."""

import base64
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

from standardwebhooks import Webhook

SECRET = "whsec_" + base64.b64encode(b"a secret for these tests only").decode()
ENV = {"GZHOOKS_WEBHOOK_SECRET": SECRET, "no_proxy": "*"}


@contextmanager
def receiver(answer, *, interim=(), headers=None, tls=None):
    """Yields its URL and the verified requests.

    `answer` maps a request's number to a status, or to None. The `interim` statuses
    come before each answer, and the `headers` with it. `tls` is a server's context.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            event = Webhook(SECRET).verify(body, dict(self.headers))
            status = answer(len(requests))
            requests.append(
                {
                    "event": event,
                    "body": body,
                    "headers": self.headers,
                    "status": status,
                    "target": self.path,
                }
            )
            # A client that gives up on the interim answers closes the connection.
            with suppress(OSError):
                for early in interim:
                    self.send_response_only(early)
                    self.send_header("link", "</style.css>; rel=preload")
                    self.end_headers()
            if status:
                self.send_response_only(status, SECRET)
                self.send_header("location", "/moved")
                for name, value in (headers or {}).items():
                    self.send_header(name, value)
                self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        scheme = "http"
        if tls:
            scheme = "https"
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield (
                f"{scheme}://127.0.0.1:{server.server_port}/hook?token=in-the-url",
                requests,
            )
        finally:
            server.shutdown()
