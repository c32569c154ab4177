"""An agent's conversation, as the watch's own process meets it."""

import json
import os
import time

from gzhooks.hosts.scripts import hook_command

WATCH = hook_command("pipeline-watch.py", shared=False)
RESUME = hook_command("pipeline-resume.py", shared=False)


def after(command, cwd, *, event="PostToolUse", tool="Bash", session="one", **more):
    return {
        "hook_event_name": event,
        "session_id": session,
        "cwd": str(cwd),
        "tool_name": tool,
        "tool_input": {"command": command},
        **more,
    }


class Chat:
    def __init__(self, project, *, session="one", cwd="."):
        self.project, self.session, self.cwd = project, session, cwd

    def begin(self):
        payload = {
            "hook_event_name": "SessionStart",
            "session_id": self.session,
            "cwd": str(self.project / self.cwd),
        }
        self.project.run("sh", "-c", RESUME, stdin=json.dumps(payload))
        return self

    def run(self, command, *, code=0):
        """Run a shell command unseen by the gate. Gives what the model is then told."""
        # No real agent's command comes within one tick of whatever was done before it.
        let_time_pass()
        started = time.monotonic()
        # The awkward settings are for the watch. git's own rebase fails under them.
        plain = {"GIT_CONFIG_GLOBAL": os.path.expanduser("~/.gitconfig")}
        env = plain if command.startswith("git rebase") else None
        self.project.run("sh", "-c", command, code=code, cwd=self.cwd, env=env)
        return self.look(duration_ms=int((time.monotonic() - started) * 1000))

    def look(self, **fields):
        folder = self.project / self.cwd
        payload = after("./tool", folder, session=self.session, **fields)
        result = self.project.run("sh", "-c", WATCH, stdin=json.dumps(payload))
        assert result.err == ""
        if not result.out:
            return ""
        return result.json["hookSpecificOutput"]["additionalContext"]

    def follow(self, told, advice):
        """Type the command that comes after the advice, if the gate lets it through."""
        lines = told.splitlines()
        (at,) = [at for at, line in enumerate(lines) if line.startswith(advice)]
        command = lines[at + 1].strip()
        payload = after(command, self.project / self.cwd, event="PreToolUse")
        assert self.project.hook(payload).code == 0, command
        return self.run(command)

    def undo(self, told):
        return self.follow(told, "To undo the change, keeping a copy, run:")


def let_time_pass():
    """Files are stamped by a coarse clock, for which the watch allows 10 ms."""
    time.sleep(0.03)
