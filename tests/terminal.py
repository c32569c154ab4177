"""A person at a real pseudo-terminal."""

import os
import re

import pexpect

from tests.support import BIN, Result, expect

PROMPT = r"/N\] $|New subject: $|in an editor\) $"


def at_a_terminal(repo, *argv, keys=(), code=0, env=None, columns=100, paged=False):
    """Run `gz`, and type each of `keys` at the next prompt. `out` is all the screen.

    A key may be a function, which acts while the question is open and gives the reply.
    """
    child = pexpect.spawn(
        str(BIN / "gz"),
        list(map(str, argv)),
        cwd=repo.root,
        env=os.environ
        | {"TERM": "xterm"}
        | ({} if paged else {"GIT_PAGER": "cat"})
        | (env or {}),
        dimensions=(50, columns),
        encoding="utf-8",
        timeout=300,
    )
    screen = ""
    for key in keys:
        child.expect(PROMPT)
        screen += child.before + child.after
        child.sendline(key() if callable(key) else key)
    # A prompt that nobody expected fails at once, and not at the time limit.
    assert child.expect([pexpect.EOF, PROMPT]) == 0, screen + child.before
    screen += child.before
    child.close()
    return expect(Result(child.exitstatus, screen.replace("\r\n", "\n"), ""), code)


def without_escapes(screen):
    """What the screen ends up showing."""
    overwritten = re.sub(r"[^\n]*\r\x1b\[K", "", screen)
    return re.sub(r"\x1b\[[0-9;]*m", "", overwritten)
