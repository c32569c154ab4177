"""How each agent is pointed at the scripted API, and how its model calls its tools."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass

from tests.hosts.real.stand_in import ADDRESS
from tests.hosts.support import patch_adding
from tests.support import CHECKOUT


@dataclass
class Conversation:
    requests: list
    printed: str

    def told(self, turn):
        """All the text that is new in the model's request after this many calls."""
        messages = [_messages(request) for request in self.requests]
        known = len(messages[turn - 1]) if turn else 0
        new = messages[turn][known:]
        return "\n".join(_texts([each for each in new if not _is_the_models(each)]))


def _messages(request):
    return request.get("input") or request["contents"]


def _is_the_models(message):
    return message.get("role") == "model" or message.get("type", "").endswith("_call")


def _texts(value):
    if isinstance(value, str):
        return [value]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for each in value for text in _texts(each)]
    return []


class Program:
    """Never a program from PATH: that one is somebody's own, with their account."""

    def __init__(self, installed, namespace, home, cache):
        self.path = installed / "node_modules/.bin" / self.name
        self.namespace, self.home = namespace, home
        (home / "tmp").mkdir()
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            "SHELL": shutil.which("bash"),
            "LANG": "C.UTF-8",
            # Copilot unpacks itself there, which is worth doing only once.
            "XDG_CACHE_HOME": str(cache),
        }
        self.configure()

    def save(self, name, text):
        file = self.home / f".{self.name}" / name
        file.parent.mkdir(exist_ok=True)
        file.write_text(text if isinstance(text, str) else json.dumps(text))

    def converse(self, repo, *calls, flags=(), cwd="."):
        job = {
            "command": [str(self.path), *self.arguments, *flags, *self.prompt],
            "folder": str(repo / cwd),
            "environment": self.environment,
            "calls": calls,
        }
        done = subprocess.run(
            [*self.namespace, sys.executable, "-m", "tests.hosts.real.stand_in"],
            cwd=CHECKOUT,
            input=json.dumps(job),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr + done.stdout[-2000:]
        conversation = Conversation(**json.loads(done.stdout))
        assert len(conversation.requests) == len(calls) + 1, conversation.printed
        return conversation


class Codex(Program):
    name = "codex"
    arguments = ("exec", "-m", "gpt-5.5", "-s", "workspace-write")
    prompt = ("go",)
    CONFIG = f"""\
model_provider = "scripted"
analytics.enabled = false
[model_providers.scripted]
name = "scripted"
base_url = "{ADDRESS}/v1"
env_key = "MADE_UP_KEY"
wire_api = "responses"
"""

    def configure(self):
        self.environment["MADE_UP_KEY"] = "made-up"
        self.save("config.toml", self.CONFIG)

    def trust(self, repo, review=True):
        """As the terminal does it, with the hashes that Codex itself gives."""
        config = f'{self.CONFIG}[projects."{repo.root}"]\ntrust_level = "trusted"\n'
        self.save("config.toml", config)
        for hook in self.hooks(repo) if review else ():
            config += f'[hooks.state."{hook["key"]}"]\n'
            config += f'trusted_hash = "{hook["currentHash"]}"\n'
        self.save("config.toml", config)

    def hooks(self, repo):
        client = {"clientInfo": {"name": "test", "version": "1"}}
        messages = [
            {"id": 1, "method": "initialize", "params": client},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(repo.root)]}},
        ]
        with subprocess.Popen(
            [*self.namespace, self.path, "app-server"],
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as server:
            for message in messages:
                print(json.dumps(message), file=server.stdin, flush=True)
                replies = map(json.loads, server.stdout)
                reply = next(
                    each for each in replies if each.get("id") == message["id"]
                )
        return reply["result"]["data"][0]["hooks"]

    def write(self, path):
        return "apply_patch", patch_adding(path)

    def shell(self, command):
        # A login shell would lose the PATH that has gzhooks.
        return "exec_command", {"cmd": command, "login": False}


class Copilot(Program):
    name = "copilot"
    arguments = ("--allow-all-tools",)
    prompt = ("-p", "go")

    def configure(self):
        self.environment |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{ADDRESS}/v1",
            "COPILOT_PROVIDER_WIRE_API": "responses",
            "COPILOT_MODEL": "gpt-4.1",
        }
        self.save("config.json", {})

    def trust(self, repo):
        self.save("config.json", {"trustedFolders": [str(repo.root)]})

    def write(self, path):
        return "create", {"path": str(path), "file_text": "new\n"}

    def shell(self, command):
        return "bash", {"command": command, "description": "A step"}


class Gemini(Program):
    name = "gemini"
    arguments = ("-m", "gemini-2.5-pro", "--approval-mode", "yolo")
    prompt = ("-p", "go")

    def configure(self):
        self.environment["GOOGLE_GEMINI_BASE_URL"] = ADDRESS
        self.environment["GEMINI_API_KEY"] = "made-up"
        security = {"auth": {"selectedType": "gemini-api-key"}}
        self.save("settings.json", {"security": security})

    def trust(self, repo):
        self.save("trustedFolders.json", {str(repo.root): "TRUST_FOLDER"})

    def write(self, path):
        return "write_file", {"file_path": str(path), "content": "new\n"}

    def shell(self, command):
        return "run_shell_command", {"command": command, "description": "A step"}


PROGRAMS = {program.name: program for program in (Codex, Copilot, Gemini)}
