"""What the tests of spare copies share."""

import json
import shutil

from msgspec.structs import asdict

from gzhooks.install.doctor import check_ledger
from gzhooks.project.config import load_project

NO_EDITOR = {"GIT_EDITOR": "true"}
RESTORED = "that had gone from the ledger"


def discard(repo):
    repo.run("sh", "-c", "git checkout -- . && git clean -qfd .gzkit")


def repair(repo):
    return repo.gz("state", "--repair").err


def copies(repo):
    return sum(
        len(file.read_bytes().splitlines())
        for file in repo.root.glob(".git/gzhooks/pending-*")
    )


def warnings(repo):
    """What the ledger's part of `gz doctor` warns of. The other parts are slow."""
    findings = check_ledger(load_project(str(repo.root)))
    return [asdict(finding) for finding in findings if finding.status == "warning"]


def doctors_warnings(repo):
    """The same, from the whole command."""
    findings = repo.gz("doctor", "--json", code=None).json["findings"]
    return [
        finding
        for finding in findings
        if (finding["check"], finding["status"]) == ("ledger", "warning")
    ]


def block(repo, obpi_id, reason="Waiting"):
    """Write one event, and give it."""
    repo.gz("obpi", "block", obpi_id, "--reason", reason)
    (event,) = (each for each in repo.events() if f'"{reason}"' in json.dumps(each))
    return event


def commit_line(repo, text):
    """Two branches that do this are in conflict."""
    repo.write("README.md", f"{text}\n")
    return repo.commit(text)


def diverge(repo, branch="work"):
    """Start a run, then leave a branch with two commits that conflict with main."""
    obpi_id = repo.start()
    repo.commit("Start")
    repo.git("branch", branch)
    commit_line(repo, "theirs")
    repo.git("switch", "-q", branch)
    commit_line(repo, "first")
    commit_line(repo, "second")
    return obpi_id


def continue_rebase(repo, text, code):
    repo.write("README.md", f"{text}\n")
    repo.git("add", "-A")
    repo.git("rebase", "--continue", code=code, env=NO_EDITOR)


def abort(repo, operation):
    # git refuses to abort over some changes that are not staged.
    repo.git("add", "-A")
    repo.git(operation, "--abort")


def turn_reflogs_off(repo):
    repo.git("config", "core.logAllRefUpdates", "false")
    repo.git("reflog", "expire", "--expire=all", "--all")
    shutil.rmtree(repo / ".git/logs", ignore_errors=True)
