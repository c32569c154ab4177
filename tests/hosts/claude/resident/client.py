"""A plain client of the resident server, which calls it as Claude Code does."""

import json
import re
import subprocess
from contextlib import contextmanager

from gzhooks.hosts.scripts import script_command
from gzhooks.install.claude import RESIDENT_HOOKS
from gzhooks.install.claude_plugin import calls

SERVER = script_command("pipeline-resident.py")
TEMPLATES = {
    event: group["hooks"][0]["input"]
    for event, (group,) in calls(RESIDENT_HOOKS).items()
}


def filled_in(template, payload):
    """The host puts text in each `${field}`, and nothing for an absent one."""
    if isinstance(template, dict):
        return {key: filled_in(value, payload) for key, value in template.items()}
    value = payload
    for key in re.fullmatch(r"\$\{(.*)\}", template)[1].split("."):
        value = value.get(key, "")
    return value if isinstance(value, str) else json.dumps(value)


def call_line(payload, number=1):
    arguments = filled_in(TEMPLATES[payload["hook_event_name"]], payload)
    params = {"name": "gate", "arguments": arguments}
    message = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
    return json.dumps(message, ensure_ascii=False).encode() + b"\n"


class Client:
    def __init__(self, process):
        self.process = process

    def send(self, line):
        self.process.stdin.write(line)
        self.process.stdin.flush()

    def exchange(self, line):
        self.send(line)
        return self.process.stdout.readline()

    def request(self, method, **params):
        message = {"jsonrpc": "2.0", "id": "one", "method": method, "params": params}
        reply = json.loads(self.exchange(json.dumps(message).encode() + b"\n"))
        assert reply["id"] == "one"
        return reply

    def output(self, payload):
        """What the host reads as the hook's stdout, or None for an error."""
        self.send(call_line(payload))
        return self.read_output()

    def read_output(self):
        reply = json.loads(self.process.stdout.readline())
        if "error" in reply:
            return None
        return "".join(block["text"] for block in reply["result"]["content"])


@contextmanager
def connected(folder, command=SERVER):
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe
    ) as process:
        try:
            client = Client(process)
            client.request("initialize", protocolVersion="2025-06-18")
            yield client
        finally:
            process.kill()
