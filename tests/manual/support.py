"""The manual's pages, and a reader who follows one."""

import json
import os
import re

from tests.support import CHECKOUT, write_call

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")])


def blocks(page, language):
    """The page's code blocks in this language, in order."""
    text = (CHECKOUT / page).read_text()
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


class Reader:
    """Types a page's shell blocks in order, so that a test can skip none of them."""

    def __init__(self, page):
        self.untyped = blocks(page, "sh")
        self.unseen = blocks(page, "text")

    def types(self, start, repo, env=None, **options):
        """Run the next block, which begins with `start`, and return what it printed."""
        block = self.untyped.pop(0)
        assert block.startswith(start)
        # Under `sh -e`, a failure before `&&` would not stop the block.
        lines = [f"{line} || exit" for line in block.splitlines()]
        # git itself cannot rebase under the awkward settings.
        env = {"GIT_CONFIG_GLOBAL": os.path.expanduser("~/.gitconfig"), **(env or {})}
        return repo.run("sh", "-c", "\n".join(lines), env=env, **options).text

    def sees(self, printed):
        """Assert that the page's next sample of output is part of what was printed."""
        assert self.unseen.pop(0) in printed

    @property
    def has_finished(self):
        return not self.untyped and not self.unseen


def ask_registered_gate(repo, path):
    """Ask the command that `gz init` registered whether the agent may write a file."""
    settings = json.loads((repo / ".claude/settings.local.json").read_bytes())
    (group,) = settings["hooks"]["PreToolUse"]
    command = group["hooks"][0]["command"]
    call = json.dumps(write_call(repo / path))
    return repo.run("sh", "-c", command, stdin=call, code=None)
