"""One HTTP POST, and the receiver's final answer to it."""

import socket
import time
import urllib.request
from email.message import Message
from http.client import HTTPConnection, HTTPResponse, HTTPSConnection
from typing import Any


class _FinalResponse(HTTPResponse):
    """Reads past every interim answer. The standard library knows only of 100."""

    def __init__(self, connection: socket.socket, *args: Any, **options: Any) -> None:
        super().__init__(connection, *args, **options)
        self._deadline = time.monotonic() + (connection.gettimeout() or 0)

    def begin(self) -> None:
        super().begin()
        while self.status < 200:
            # The socket's own time-out starts afresh with each interim answer.
            if time.monotonic() > self._deadline:
                raise TimeoutError
            # `begin` does nothing while the response has headers.
            self.headers = None  # type: ignore[assignment]
            super().begin()


class _Connection(HTTPConnection):
    response_class = _FinalResponse


class _SecureConnection(HTTPSConnection):
    response_class = _FinalResponse


class _Handler(urllib.request.HTTPHandler):
    def http_open(self, request: urllib.request.Request) -> HTTPResponse:
        return self.do_open(_Connection, request)


class _SecureHandler(urllib.request.HTTPSHandler):
    def https_open(self, request: urllib.request.Request) -> HTTPResponse:
        return self.do_open(_SecureConnection, request)


def post(
    url: str, body: bytes, headers: dict[str, str], timeout: float
) -> tuple[int, Message]:
    """Gives the answer's status and headers."""
    # Without the default opener's other handlers, every status comes back as it is,
    # redirects included.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(_Handler())
    opener.add_handler(_SecureHandler())
    opener.add_handler(urllib.request.UnknownHandler())
    request = urllib.request.Request(url, body, headers)
    with opener.open(request, timeout=timeout) as response:
        return response.status, response.headers
