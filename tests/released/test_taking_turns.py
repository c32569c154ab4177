"""A released version and this one share a project, as on a team that mixes them."""

import json
from pathlib import Path

import pytest

from tests.delivery.support import Scripted
from tests.signing.support import second, sign_off, trust
from tests.support import BIN, Repo, decision, write_call


class Version:
    """One installation's programs, run in the project."""

    def __init__(self, scripts, repo):
        self.scripts, self.repo = Path(scripts), repo

    def gz(self, *argv, **options):
        return self.repo.run(self.scripts / "gzhooks", *argv, **options)

    def start(self, title, *allow):
        argv = ("start", title, "--allow", *allow, "--verify", "true", "--json")
        return self.gz(*argv).json["obpi_id"]

    def gate(self, path):
        payload = json.dumps(write_call(self.repo / path))
        script = self.scripts / "pipeline-gate.py"
        return decision(self.repo.run(script, stdin=payload, code=None))

    def check_commit(self, **options):
        self.repo.run(self.scripts / "ledger-guard.py")
        return self.repo.run(self.scripts / "commit-gate.py", **options)


@pytest.fixture(params=["released first", "current first"])
def turns(request, released, repo):
    versions = [Version(released, repo), Version(BIN, repo)]
    return versions if request.param == "released first" else versions[::-1]


def set_up(version, *flags):
    version.gz("init", "--no-git-hooks", *flags)
    # A team that still has 0.1.0 takes out the key that its comment says needs 0.2.
    config = version.repo / ".gzkit/hooks.toml"
    config.write_text(config.read_text().replace("single_commit = true\n", ""))
    return version.repo.commit("Set up gzhooks")


def agreed(turns, *argv):
    """The JSON that both versions give for one command, less the keys it has gained."""
    one, other = (version.gz(*argv, "--json").json for version in turns)
    for answer in (one, other):
        answer.pop("elsewhere", None)
        for run in answer.get("runs", ()):
            run.pop("commit", None)
    assert one == other
    return one


@pytest.mark.parametrize("flags", [(), ("--team",)], ids=["file", "folder"])
@pytest.mark.quick_cases("released first-file", "current first-folder")
def test_each_continues_and_audits_what_the_other_wrote(repo, turns, flags):
    first, second = turns
    base = set_up(first, *flags)

    obpi = first.start("Login", "src/auth/**")
    assert (second.gate("src/auth/a.py"), second.gate("src/app.py")) == ("pass", "deny")
    repo.write("src/auth/a.py", "a = 1\n")
    second.gz("obpi", "block", obpi, "--reason", "waiting")
    first.gz("obpi", "unblock", obpi)
    second.gz("obpi", "pipeline", obpi, "--from=verify")
    # Each finds the markers as it would have written them.
    first.gz("state", "--check")
    first.gz("obpi", "attest", obpi, "--attestor", "Dev One", "--text", "Good")
    second.gz("state", "--check")
    assert agreed(turns, "state")["pipeline"][obpi]["current_stage"] == "sync"
    repo.git("add", "-A")
    second.check_commit()
    second.gz("obpi", "pipeline", obpi, "--from=sync", "--commit")

    first.gz("obpi", "pipeline", obpi, "--from=implement")
    repo.write("src/auth/a.py", "a = 2\n")
    second.gz("done", stdin="y\n")

    assert repo.git("status", "--short") == ""
    runs = agreed(turns, "obpi", "log", obpi)["runs"]
    assert [run["outcome"] for run in runs] == ["completed", "completed"]
    for version in turns:
        report = version.gz("ledger", "validate", "--json").json
        assert report["events"] == len(repo.events())
    audit = agreed(turns, "audit", f"{base}..HEAD", "--require-complete")
    assert (audit["commits"], audit["problems"]) == (4, [])

    repo.write("src/auth/a.py", "a = 'never attested'\n")
    repo.commit()
    for version in turns:
        audit = version.gz(
            "audit", f"{base}..HEAD", "--require-complete", "--json", code=1
        )
        codes = [problem["code"] for problem in audit.json["problems"]]
        assert codes == ["NO_RUN", "NOT_COMPLETED"]


@pytest.mark.quick_cases("released first")
def test_each_restores_and_delivers_what_the_other_left(repo, turns):
    first, second = turns
    set_up(first)
    adapter = Scripted(repo)
    obpi = first.start("Login", "src/**")
    first.gz("ledger", "drain")
    first.gz("obpi", "block", obpi, "--reason", "waiting")
    recorded = repo.events()

    repo.git("checkout", "--", ".gzkit/ledger.jsonl")
    second.gz("state", "--repair")
    second.gz("ledger", "drain")

    assert repo.events() == recorded
    assert adapter.ids == [event["event_id"] for event in recorded]


def test_each_takes_over_the_others_set_up_without_a_tracked_change(repo, turns):
    first, second = turns
    set_up(first)
    second.gz("doctor")

    changed = second.gz("init", "--no-git-hooks", "--json").json["changed"]

    skill = [".claude/skills/gz-done/SKILL.md", ".claude/skills/gz-done/.gitignore"]
    new_files = skill if second.scripts == Path(BIN) else []
    assert changed == [".claude/settings.local.json", *new_files]
    assert repo.git("status", "--short") == ""
    first.gz("doctor")
    first.gz("uninstall")
    assert (repo / ".claude/settings.local.json").read_text() == "{}\n"


@pytest.mark.parametrize("files", [1, 600], ids=["in the event", "in a file"])
def test_the_release_reads_validates_and_audits_the_new_evidence(repo, released, files):
    old, new = Version(released, repo), Version(BIN, repo)
    base = set_up(old)
    obpi = new.start("Login", "src/**")
    for number in range(files):
        repo.write(f"src/file{number}.py", f"{number}\n")
    repo.write("left-out.txt", "")
    new.gz("obpi", "pipeline", obpi, "--from=verify", "--base", base)
    new.gz("obpi", "attest", obpi, "--attestor", "Dev One", "--text", "Good")
    verified, attested = (
        each["evidence"] for each in repo.events() if "evidence" in each
    )
    assert ("edits_file" if files > 1 else "edits") in verified
    assert (attested["change"], attested["left_out"]) == (verified["change"], 1)

    report = old.gz("ledger", "validate", "--json").json
    assert (report["valid"], report["events"]) == (True, len(repo.events()))
    assert agreed([old, new], "state")["pipeline"][obpi]["current_stage"] == "sync"
    repo.git("add", "-A")
    old.check_commit()
    new.gz("done")
    agreed([old, new], "audit", f"{base}..HEAD", "--require-complete")


def test_the_release_reads_what_was_recorded_in_a_worktree(repo, released, tmp_path):
    base = set_up(Version(released, repo))
    repo.git("worktree", "add", "-q", tmp_path / "side")
    side = Repo(tmp_path / "side")
    old, new = Version(released, side), Version(BIN, side)
    obpi = new.start("Login", "src/**")
    side.write("src/app.py", "x = 2\n")
    new.gz("allow", "README.md")
    assert side.events()[0]["actor"]["worktree"] == "side"

    old.gz("state", "--check")
    old.gz("done", obpi, stdin="y\n")

    agreed([old, new], "audit", f"{base}..HEAD", "--require-complete")


@pytest.mark.parametrize("flags", [(), ("--team",)], ids=["file", "folder"])
@pytest.mark.quick_cases("file")
def test_the_release_reads_signed_and_second_attestations(repo, released, keys, flags):
    old, new = Version(released, repo), Version(BIN, repo)
    set_up(old, *flags)
    base = trust(repo, keys.one, keys.two)
    obpi = sign_off(repo, keys.one, {"src/app.py": "x = 2\n"})
    second(repo, keys.two, obpi)
    repo.git("add", "-A")
    old.check_commit()
    repo.commit("Attest")

    report = old.gz("ledger", "validate", "--json").json
    assert (report["valid"], report["events"]) == (True, len(repo.events()))
    assert agreed([old, new], "state")["pipeline"] == {}
    (run,) = old.gz("obpi", "log", obpi, "--json").json["runs"]
    assert run["outcome"] == "completed"
    agreed([old, new], "audit", f"{base}..HEAD", "--require-complete")

    before = repo.events()
    old.gz("ledger", "repair")
    old.gz("obpi", "pipeline", obpi, "--from=implement")
    assert repo.events()[:-1] == before
    repo.commit("Reopen")
    new.gz("audit", f"{base}..HEAD", "--require-signed", "--signers", "2")
