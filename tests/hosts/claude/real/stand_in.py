"""Runs one Claude Code conversation against a scripted Messages API.

Start it in an empty network namespace. Its arguments are Claude Code's command line,
and its stdin is the script: a JSON list of tool calls. A null ends a subagent's turn.
Without `-p`, Claude Code gets a terminal, and is ended once the script has been played.
This prints the requests that the API received, when each came, and what Claude Code
printed, as JSON.
"""

import fcntl
import json
import os
import pty
import select
import socket
import struct
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

SIOCSIFFLAGS, IFF_UP = 0x8914, 1
PATIENCE_SECONDS = 120


def bring_up_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], (
        "this is not an empty network namespace"
    )
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def reply(call, model):
    """The events of one message: the tool call, or some text if there is none."""
    if call:
        block = {
            "type": "tool_use",
            "id": f"toolu_{uuid4().hex}",
            "name": call["name"],
            "input": {},
        }
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
    else:
        block, delta = (
            {"type": "text", "text": ""},
            {"type": "text_delta", "text": "Done."},
        )
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": model,
    }
    return [
        {
            "type": "message_start",
            "message": {**message, "content": [], "usage": usage},
        },
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def serve(next_call):
    """`next_call` is given each request's messages, and says what the model does."""

    class Api(BaseHTTPRequestHandler):
        def log_message(self, *_):
            """A log would be written over Claude Code's own screen."""

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path.partition("?")[0] != "/v1/messages":
                self.send_error(404)
                return
            call = None
            # The rest are Claude Code's own errands, such as naming the session.
            if request.get("tools"):
                call = next_call(request["messages"])
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in reply(call, request["model"]):
                self.wfile.write(
                    f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()
                )

    server = ThreadingHTTPServer(("127.0.0.1", 0), Api)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def run_printing(command, environment):
    done = subprocess.run(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        timeout=PATIENCE_SECONDS,
    )
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]


def run_in_terminal(command, environment, is_over):
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    deadline = time.monotonic() + PATIENCE_SECONDS
    screen = b""
    with subprocess.Popen(command, env=environment, **streams) as host:
        while not is_over() and host.poll() is None and time.monotonic() < deadline:
            if select.select([ours], [], [], 0.05)[0]:
                screen += os.read(ours, 65536)
        host.kill()
    return int(not is_over()), [{"screen": screen.decode(errors="replace")}]


def main():
    bring_up_loopback()
    script, command = json.load(sys.stdin), sys.argv[1:]
    turns, requests, times = len(script) + 1, [], []

    def next_call(messages):
        requests.append(messages)
        times.append(time.perf_counter())
        return script.pop(0) if script else None

    environment = os.environ | {"ANTHROPIC_BASE_URL": serve(next_call)}
    if "-p" in command:
        code, events = run_printing(command, environment)
    else:
        code, events = run_in_terminal(
            command, environment, lambda: len(requests) >= turns
        )
    json.dump({"requests": requests, "times": times, "events": events}, sys.stdout)
    return code


if __name__ == "__main__":
    sys.exit(main())
