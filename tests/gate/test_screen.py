"""The screen must never pass what the gate would refuse."""

import json
import random

import pytest

from gzhooks.gate.screen import certainly_not_ours
from gzhooks.hosts.claude import read_call
from gzhooks.shortcuts import parse_json
from tests.chains import SCALE
from tests.support import judge_write

CONFIGS = [
    "",
    "guarded = ['docs/', './*.md']",
    "guarded = ['*.py', '!src/a.py']",
    "guarded = ['*/é/**', 'src/[ab].py', '{lib,docs}/*.md']",
    "guarded = ['**']",
    "guarded = ['**', '!*.md', '!src', 'src/*.py', '!lib/a.py', '!*.m[d]']",
    "guarded = []\nledger = 'docs/log'",
    "ledger = 'lib/a.py'",
    "gate = 'off'",
    "guarded = ['lib'",
]
NAMES = [
    "src",
    "docs",
    "lib",
    "inner",
    "link",
    "..",
    ".",
    "é",
    "a.py",
    "README.md",
    "AGENTS.md",
    "log",
    "log.jsonl",
    'q"\\\n',
]
OWN = [
    ".gzkit/hooks.toml",
    ".gzkit/ledger.jsonl",
    ".gzkit/cache/x",
    ".claude/settings.json",
    "alias.md",
]


def spelled(path, chance):
    """A payload for the path, with decoys, in any of JSON's spellings."""
    decoy = json.dumps({"file_path": "/elsewhere/README.md"})
    tool, key = chance.choice(
        [
            ("Write", "file_path"),
            ("Edit", "file_path"),
            ("NotebookEdit", "notebook_path"),
        ]
    )
    fields = [("content", decoy), ("nested", json.loads(decoy)), (key, path)]
    chance.shuffle(fields)
    call = {
        "hook_event_name": "PreToolUse",
        "tool_name": tool,
        "tool_input": dict(fields),
    }
    text = json.dumps(
        call, ensure_ascii=chance.random() < 0.5, indent=chance.choice([None, 1])
    )
    return text.replace(
        *chance.choice(
            [("/", "\\/"), ("src", "\\u0073rc"), ("_path", "\\u005fpath"), ("", "")]
        )
    ).encode()


@pytest.mark.parametrize("seed", range(4 * SCALE))
@pytest.mark.quick_cases("0")
def test_the_screen_agrees_with_the_gate_through_changes_of_config(project, seed):
    chance = random.Random(seed)
    (project / "link").symlink_to("src")
    (project / "alias.md").symlink_to(".gzkit/hooks.toml")
    screened = refused = 0
    for _ in range(600):
        if chance.random() < 0.05:
            project.write(
                chance.choice(["", "inner/"]) + ".gzkit/hooks.toml",
                chance.choice(CONFIGS),
            )
        parts = (
            chance.choices(NAMES, k=chance.randint(1, 3))
            if chance.random() < 0.85
            else [chance.choice(OWN)]
        )
        path = "/".join([str(project.root), *parts])
        passed = certainly_not_ours(read_call(parse_json(spelled(path, chance))))
        verdict = judge_write(path)
        assert not (passed and verdict), path
        screened, refused = screened + passed, refused + bool(verdict)
    assert min(screened, refused) > 50
