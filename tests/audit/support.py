"""The two pre-commit checks and the audit, run in this process on real repositories."""

import io
import os
from contextlib import chdir, redirect_stderr
from unittest.mock import patch

from gzhooks.hosts.git import entry
from tests.support import Result, expect

CONFIG = ".gzkit/hooks.toml"
LEDGER = ".gzkit/ledger.jsonl"


def _hook(name, repo, code, add, env):
    if add:
        repo.git("add", *add)
    with (
        chdir(repo.root),
        redirect_stderr(io.StringIO()) as said,
        patch.dict(os.environ, env or {}),
    ):
        status = entry.run(name, [])
    return expect(Result(status, "", said.getvalue()), code).err


def passes(repo, add=("-A",), env=None):
    """Stage, and give what both checks say in passing."""
    return _hook("gate", repo, 0, add, env) + _hook("guard", repo, 0, (), env)


def gate_refusal(repo, add=("-A",), env=None):
    return _hook("gate", repo, 1, add, env)


def guard_refusal(repo, add=("-A",)):
    return _hook("guard", repo, 1, add, None)


def audit(repo, span, *flags):
    """The codes of the problems, and the kinds of the exceptions."""
    result = repo.gz("audit", span, *flags, "--json", code=None)
    assert result.code == bool(result.json["problems"])
    return [each["code"] for each in result.json["problems"]], [
        each["kind"] for each in result.json["exceptions"]
    ]


def configure(repo, **settings):
    """Commit the settings, whose values are TOML."""
    lines = [
        line
        for line in (repo / CONFIG).read_text().splitlines()
        if line.split(" ")[0] not in settings
    ]
    repo.write(
        CONFIG,
        "\n".join(
            [*lines, *(f"{key} = {value}" for key, value in settings.items()), ""]
        ),
    )
    return repo.commit("Configure")


def attested(repo, files, title="Login", allow="src/**", obpi_id=None):
    """Start a run, or reopen one, and take it to `sync` with these files."""
    if obpi_id:
        repo.advance(obpi_id, "implement")
    obpi_id = obpi_id or repo.start(title, allow)
    for path, text in files.items():
        repo.write(path, text)
    repo.advance(obpi_id, "verify")
    repo.attest(obpi_id)
    return obpi_id


def complete(repo, files, **options):
    obpi_id = attested(repo, files, **options)
    repo.advance(obpi_id, "sync", "--commit")
    return obpi_id


def numbered(**changed):
    """A file long enough for git to merge changes to its two ends."""
    return "".join(f"{changed.get(f'line{number}', number)}\n" for number in range(20))
