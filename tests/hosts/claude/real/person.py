"""A person at Claude Code's terminal, which tmux provides."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

LIVE_STAND_IN = Path(__file__).with_name("live_stand_in.py")
PATIENCE_SECONDS = 150


class Person:
    def __init__(self, folder):
        """`folder` holds tmux's socket, the model's script and its requests."""
        self._folder = folder
        # A socket's path has a short limit, so it is given from its own folder.
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket"]
        for name in ("script.jsonl", "requests.jsonl"):
            (folder / name).touch()

    def sit_down(self, namespace, command, cwd, environment):
        """tmux itself runs in the namespace, so all that it starts does too."""
        # In a wider window, Claude Code would open a panel beside the conversation.
        session = ["new-session", "-d", "-x", "100", "-y", "200", "-c", cwd]
        stand_in = [sys.executable, LIVE_STAND_IN, self._folder]
        argv = [*namespace, *self._tmux, *session, *stand_in, *command]
        subprocess.run(argv, cwd=self._folder, env=environment, check=True)
        self.reads("❯")  # noqa: RUF001

    def leave(self):
        self._control("kill-server")

    def model_will(self, *calls):
        """Each call is a tool and its input. None ends a turn."""
        with (self._folder / "script.jsonl").open("a") as script:
            for call in calls:
                step = call and {"name": call[0], "input": call[1]}
                print(json.dumps(step), file=script)

    def types(self, line):
        self._control("send-keys", "-l", "--", line)
        # Claude Code takes an Enter that comes with the text for part of a paste.
        self.reads(rf"(?m)^❯\s{re.escape(line)}")  # noqa: RUF001
        time.sleep(0.2)
        self._control("send-keys", "Enter")

    @property
    def screen(self):
        return self._control("capture-pane", "-p", "-J", "-S", "-")

    def reads(self, pattern):
        """The first match on the screen, once there is one."""
        return self.waits_until(lambda: re.search(pattern, self.screen))

    def waits_until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (value := condition()):
            assert time.monotonic() < deadline, self.screen.rstrip()
            time.sleep(0.1)
        return value

    @property
    def requests(self):
        *whole_lines, _ = (self._folder / "requests.jsonl").read_text().split("\n")
        return [json.loads(line) for line in whole_lines]

    def _control(self, *arguments):
        done = subprocess.run(
            [*self._tmux, *arguments], cwd=self._folder, capture_output=True, check=True
        )
        return done.stdout.decode()
