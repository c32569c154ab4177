"""Runs one conversation of Codex, Copilot or Gemini against a scripted API.

Start it in an empty network namespace, with a job as JSON on stdin: the `command`, its
`folder` and `environment`, and the `calls` that the model makes in turn. A call is a
tool's name and its input. This prints the requests that the API received and what the
program printed, as JSON.
"""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from tests.hosts.claude.real.stand_in import PATIENCE_SECONDS, bring_up_loopback

# Nothing else is in the namespace, so the port is free.
PORT = 8471
ADDRESS = f"http://127.0.0.1:{PORT}"


def openai_events(call):
    """One answer of the Responses API: the tool call, or some text if there is none."""
    item = {"id": f"item_{uuid4().hex}", "status": "completed"}
    if call is None:
        text = {"type": "output_text", "text": "Done.", "annotations": []}
        item |= {"type": "message", "role": "assistant", "content": [text]}
    else:
        name, given = call
        item |= {"call_id": f"call_{uuid4().hex}", "name": name}
        if isinstance(given, str):
            item |= {"type": "custom_tool_call", "input": given}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(given)}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    response = {"id": f"resp_{uuid4().hex}", "object": "response", "output": []}
    finished = response | {"status": "completed", "output": [item], "usage": usage}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": finished},
    ]


def gemini_events(call):
    part = {"text": "Done."}
    if call:
        part = {"functionCall": {"name": call[0], "args": call[1]}}
    content = {"role": "model", "parts": [part]}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


def serve(calls, requests):
    class Api(BaseHTTPRequestHandler):
        def log_message(self, *_):
            """The requests are kept whole, so a log would add nothing."""

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path.endswith("/responses"):
                events = openai_events
            elif ":streamGenerateContent" in self.path:
                events = gemini_events
            else:
                self.send_error(404)
                return
            requests.append(request)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in events(calls.pop(0) if calls else None):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    server = ThreadingHTTPServer(("127.0.0.1", PORT), Api)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def main():
    bring_up_loopback()
    job, requests = json.load(sys.stdin), []
    serve(job["calls"], requests)
    done = subprocess.run(
        job["command"],
        cwd=job["folder"],
        env=job["environment"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=PATIENCE_SECONDS,
    )
    printed = done.stdout.decode(errors="replace")
    json.dump({"requests": requests, "printed": printed}, sys.stdout)
    return done.returncode


if __name__ == "__main__":
    sys.exit(main())
