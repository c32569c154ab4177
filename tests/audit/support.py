"""The two pre-commit checks and the audit, run in this process on real repositories."""

import io
import os
from contextlib import chdir, redirect_stderr
from unittest.mock import patch

import tomlkit

from gzhooks.cli import git_hook
from tests.support import AGENT, Result, expect

CONFIG = ".gzkit/hooks.toml"
LEDGER = ".gzkit/ledger.jsonl"
ADR = "docs/design/adr/ADR-0.2.0-batch.md"
EXCEPTION_MODE = "# Batch\n\n## Execution Mode: Exception\n"


def _hook(name, repo, code, add, env):
    if add:
        repo.git("add", *add)
    with (
        chdir(repo.root),
        redirect_stderr(io.StringIO()) as said,
        patch.dict(os.environ, env or {}),
    ):
        status = git_hook.run(name, [])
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
    config = tomlkit.parse((repo / CONFIG).read_text())
    for key, value in settings.items():
        config[key] = tomlkit.value(value)
    repo.write(CONFIG, tomlkit.dumps(config))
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


def close_by_itself(repo, files, **options):
    """Take a run under the ADR as far as an agent can. Gives the last step's result."""
    start = ("start", "Batch", "--allow", "src/**", "--parent", "ADR-0.2.0", "--json")
    obpi_id = repo.gz(*start, env=AGENT).json["obpi_id"]
    for path, text in files.items():
        repo.write(path, text)
    repo.gz("verify", env=AGENT)
    return repo.advance(obpi_id, "sync", "--commit", env=AGENT, **options)


def numbered(**changed):
    """A file long enough for git to merge changes to its two ends."""
    return "".join(f"{changed.get(f'line{number}', number)}\n" for number in range(20))
