"""`gz init --team` changes one key of the config, and keeps the rest as typed."""

import pytest

CONFIG = ".gzkit/hooks.toml"
ADDED = (
    "\n# One file for each OBPI, so that branches merge anywhere.\n"
    'ledger = ".gzkit/ledger"\n'
)
# The second line is inside a string, and is not the key.
SCRIPT = "verify = ['''\nledger = 1\n''']\n"


def as_windows_saves(text):
    return "\ufeff" + text.replace("\n", "\r\n")


@pytest.mark.parametrize("saved", [str, as_windows_saves])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("gate   = 'warn'  # for now\n", "gate   = 'warn'  # for now\n" + ADDED),
        ("# Ours\ngate = 'warn'", "# Ours\ngate = 'warn'\n" + ADDED),
        (SCRIPT, SCRIPT + ADDED),
        ("'ledger' = 'log/a.jsonl'  # ours\n", "'ledger' = 'log/a'  # ours\n"),
    ],
)
def test_only_the_ledger_key_changes(project, saved, before, after):
    project.write(CONFIG, saved(before))
    project.gz("init", "--no-git-hooks", "--team")
    assert (project / CONFIG).read_bytes() == saved(after).encode()
