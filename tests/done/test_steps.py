"""The two calls that finish a run, and what keeps an answer from counting."""

import time
from contextlib import ExitStack

import pytest

from gzhooks.done.job import DoneRequest
from gzhooks.done.steps import Finished, Proposal, Reword, Stopped, answer, propose
from gzhooks.project.config import load_project
from gzhooks.runs.checks import CheckWatcher
from gzhooks.runs.session import Session
from tests.audit.support import audit, configure
from tests.change.support import COMPLETE, F, G, everywhere, long, on_main
from tests.signing.support import settings, trust
from tests.support import AGENT, Repo, stages
from tests.terminal import at_a_terminal

QUIET = CheckWatcher()
BRIEF = "docs/design/adr/obpis/OBPI-0.1.0-01-login.md"


@pytest.fixture
def worked(work):
    work.id = work.start("Login", "src/a/**", verify=["! grep -rq BUG src"])
    work.write(F, "ours\n")
    return work


@pytest.fixture
def proposed(worked):
    """Gives a function that makes the first call."""
    with ExitStack() as stack:

        def first_call(**request):
            session = Session(load_project(str(worked.root)), lambda notice: None)
            return propose(stack.enter_context(session), DoneRequest(**request), QUIET)

        yield first_call


def attestations(repo):
    return [row for row in repo.events() if "attestor" in row.get("evidence", {})]


def test_a_proposal_is_a_value_and_neither_call_prints(worked, proposed, capfd):
    proposal = proposed()
    assert proposal.review.changed == {F: "changed"}
    assert (proposal.attestor, proposal.message) == ("Dev One", "Login")

    reworded = answer(proposal, Reword("Log in"), QUIET)
    finished = answer(reworded, "approve", QUIET)

    assert isinstance(finished, Finished)
    assert (worked.subjects("main.."), worked.git("status", "-s")) == (["Log in"], "")
    assert capfd.readouterr() == ("", "")


def test_no_is_an_answer_and_changes_nothing(worked, proposed):
    proposal = proposed()
    before = worked.events()

    stopped = answer(proposal, "stop", QUIET)

    assert isinstance(stopped, Stopped)
    assert stopped.refusal.hint.command.words == ("gz", "done", worked.id)
    assert worked.events() == before


def add_to_the_brief(repo):
    repo.write(BRIEF, (repo / BRIEF).read_text() + "\nText that nobody saw.\n")


def stage_another_version(repo):
    repo.write(F, "staged\n")
    repo.git("add", F)
    repo.write(F, "ours\n")


def verify_other_content(repo):
    repo.write(F, "unseen\n")
    repo.gz("verify", env=AGENT)


MOVES = {
    "a file in scope": (lambda repo: repo.write(F, "unseen\n"), F),
    "its mode": (lambda repo: (repo / F).chmod(0o755), F),
    "a file outside": (lambda repo: repo.write("settings.cfg", "on\n"), "settings.cfg"),
    "a new file": (lambda repo: repo.write("notes.txt", ""), "notes.txt"),
    "the branch": (lambda repo: repo.git("switch", "-q", "main"), "the branch"),
    "HEAD": (lambda repo: repo.git("commit", "--allow-empty", "-mEmpty"), "HEAD"),
    "the brief": (add_to_the_brief, "the brief"),
    "the index": (stage_another_version, "what is staged"),
    "the run": (lambda repo: repo.gz("reopen", env=AGENT), "the run"),
    "verified anew": (verify_other_content, F),
}


@pytest.mark.parametrize("move", MOVES)
def test_a_yes_counts_only_for_what_was_shown(worked, proposed, move):
    make_move, named = MOVES[move]
    proposal = proposed()
    make_move(worked)

    again = answer(proposal, "approve", QUIET)

    assert isinstance(again, Proposal)
    assert named in again.moved
    assert attestations(worked) == []
    assert isinstance(answer(again, "approve", QUIET), Finished)


@pytest.mark.parametrize("reply", ["take in", Reword("Typed")], ids=["a", "e"])
def test_no_other_answer_acts_on_a_stale_proposal(worked, proposed, reply):
    worked.write("notes.txt", "")
    proposal = proposed()
    worked.write(F, "unseen\n")

    again = answer(proposal, reply, QUIET)

    assert (again.moved, again.review.widened) == ([F], [])
    assert again.message == getattr(reply, "message", "Login")


def test_an_edit_that_keeps_a_files_size_and_time_is_seen(worked, proposed):
    time.sleep(0.05)  # Now the file's stamp is trusted, and saves hashing it again.
    proposal = proposed()
    worked.run("sh", "-c", f"cp -p {F} ../old; echo mine >{F}; touch -r ../old {F}")
    assert answer(proposal, "approve", QUIET).moved == [F]


def test_a_move_while_the_key_waits_is_seen(worked, keys):
    trust(worked, keys.one)
    script = f'#!/bin/sh\n[ "$2" != sign ] || echo unseen >{F}\nssh-keygen "$@"\n'
    signer = worked.write(".git/signer", script)
    signer.chmod(0o755)
    git = {"gzhooks.signingkey": keys.one.private, "gpg.ssh.program": signer}

    said = worked.gz("done", "--json", stdin="y\n", env=settings(git), code=1)

    assert said.json["error"]["code"] == "STALE_ARTIFACT"
    assert attestations(worked) == []


def test_the_config_of_the_branch_that_it_moved_to_counts(worked, proposed):
    other = worked.worktree("../other", "-b", "stricter")
    configure(other, verify='["echo stricter"]')
    worked.git("worktree", "remove", "../other")
    proposal = proposed()
    worked.git("switch", "-q", "stricter")

    again = answer(proposal, "approve", QUIET)

    assert "echo stricter" in [check.command for check in again.review.commands]


def test_a_run_that_was_aborted_meanwhile_is_not_started_again(worked):
    def abort():
        worked.gz("abort")
        return "y"

    said = at_a_terminal(worked, "done", keys=[abort], code=1).out

    assert "has no active run here now" in said
    assert stages(worked) == {}


def test_at_a_terminal_the_human_is_asked_again_and_typing_ahead_is_dropped(worked):
    def switch_and_edit():
        worked.git("switch", "-q", "main")
        add_to_the_brief(worked)
        return "y\ny"

    env = {"NO_COLOR": "1"}
    said = at_a_terminal(worked, "done", keys=[switch_and_edit, "n"], code=1, env=env)

    first, second = said.out.split("you were reading: the branch, the brief.")[:2]
    assert ("Branch: work" in first, "Branch: main" in second) == (True, True)
    assert (attestations(worked), worked.subjects("work..main")) == ([], [])


def test_a_staged_version_that_the_commit_replaces_is_named(worked):
    stage_another_version(worked)
    blob = worked.git("rev-parse", f":{F}")

    said = worked.gz("done", stdin="y\n").out

    assert f"IS STAGED, and will be replaced: {F} (`git show {blob[:10]}`)" in said
    assert worked.git("show", blob[:10]) == "staged"


@pytest.mark.parametrize("keys", ["y\n", "a\ny\n"], ids=["y", "a"])
def test_an_aborted_runs_brief_and_events_are_committed_together(either, keys):
    aborted = either.start("Dropped")
    either.gz("abort")
    either.start("Login")
    either.write("src/app.py", "x = 2\n")

    either.gz("done", stdin=keys)

    holders = either.git("grep", "-l", aborted, "HEAD", code=None)
    has_brief, has_events = f"{aborted}.md" in holders, ".jsonl" in holders
    is_folder = (either / ".gzkit/ledger").exists()
    assert has_brief == has_events == (keys != "y\n" or not is_folder)


@pytest.mark.parametrize("way", ["done", "commit"])
@pytest.mark.parametrize("flags", [(), ("--team",)], ids=["file", "folder"])
@pytest.mark.quick_cases("file-done", "folder-commit")
def test_during_a_merge_nothing_changes_and_the_hint_commits_it(tmp_path, flags, way):
    repo = Repo.create(tmp_path / "project", {F: long(), G: long()}).init(*flags)
    repo.git("switch", "-qc", "work")
    repo.write(F, long(line1="ours"))
    repo.gz("done", "-m", "Ours", stdin="y\n")
    on_main(repo, {F: long(line1="theirs")})
    repo.gz("init")
    repo.git("merge", "main", code=1)
    repo.write(F, long(line1="both"))
    repo.git("add", F)
    before = repo.git("status", "--short"), repo.events()

    for request in ([], ["-m", "Settle"], ["--base", "main"], ["--all"]):
        said = repo.gz("done", *request, stdin="y\n", code=1).err
        assert (repo.git("status", "--short"), repo.events()) == before
    if way == "commit":
        said = repo.run("git", "commit", "--no-edit", code=1).err
    repo.run("sh", "-c", said.splitlines()[-1])

    assert "\n+both\n" in repo.gz("done", stdin="d\ny\n").out
    assert everywhere(repo)[0] == []


def test_a_refusal_leaves_no_brief_and_no_wider_scope(worked):
    worked.write("notes.txt", "")
    worked.gz("pause")
    brief = (worked / BRIEF).read_text()
    assert worked.refusal("done", worked.id, "--all")["code"] == "BLOCKED"
    assert (worked / BRIEF).read_text() == brief

    receipt = '{"obpi_id": "OBPI-0.1.0-02", "verdict": "FAIL"}'
    worked.write(".claude/plans/.plan-audit-receipt.json", receipt)
    assert worked.refusal("done", "-m", "Notes")["code"] == "PLAN_AUDIT_FAILED"
    assert len(list(worked.root.rglob("OBPI-*.md"))) == 1


def test_a_new_file_that_is_only_named_like_a_brief_is_part_of_the_work(work):
    paths = ["src/OBPI-parser.py", "src/OBPI-format.md"]
    for path in [F, *paths]:
        work.write(path, "by hand\n")

    work.gz("done", "-m", "Parse", stdin="y\n")

    assert work.git("status", "--porcelain", "--", *paths).strip() == ""
    assert everywhere(work)[0] == []


def test_an_index_that_lacks_the_completion_is_mended(worked):
    worked.gz("done", stdin="y\n")
    ledger = f".gzkit/ledger/{worked.id}.jsonl"
    whole = (worked / ledger).read_text()
    worked.write(ledger, "".join(whole.splitlines(keepends=True)[:-1]))
    worked.git("add", ledger)
    worked.write(ledger, whole)

    worked.gz("done")

    assert worked.git("status", "--short") == ""
    assert audit(worked, "main..", COMPLETE) == ([], [])


def test_a_base_that_an_agent_gave_is_named_with_what_it_hides(worked):
    worked.write(G, "hidden\n")
    worked.git("add", G)
    worked.git("commit", "-qm", "Work")
    head = worked.git("rev-parse", "HEAD")[:10]
    worked.gz("verify", "--base", "HEAD", env=AGENT)
    warning = f"THE AGENT GAVE --base {head}: that leaves out commits to {G}\n"
    assert warning in worked.gz("done", code=1).out

    worked.gz("abort")
    review = worked.gz("verify", worked.id, "--json").json["evidence"]

    assert review["agents_base"] == {"base": head, "agent": "claude-code", "hides": [G]}


@pytest.mark.parametrize(("base", "env"), [("HEAD", {}), ("main", AGENT)])
def test_a_humans_base_and_one_that_hides_nothing_are_not(worked, base, env):
    worked.commit()
    review = worked.gz("verify", "--base", base, "--json", env=env).json["evidence"]
    assert review["agents_base"] is None


@pytest.mark.parametrize("words", [[], ["--all"], ["-m", "Fix"]], ids=str)
def test_a_conflict_that_is_no_merges_is_not_committed_either(worked, words):
    worked.git("stash", "-q", "--", F)
    worked.write(F, "committed\n")
    worked.commit()
    if "-m" in words:
        worked.gz("abort")
    worked.git("stash", "pop", code=1)

    refusal = worked.refusal("done", *words, stdin="y\n", cwd="src")

    worked.write(F, "settled\n")
    worked.run("sh", "-c", refusal["hint"].splitlines()[-1], cwd="src")
    worked.gz("done", *words, stdin="y\n")


def test_a_new_folder_does_not_delete_a_file_outside_the_scope(work):
    work.start("Notes", "src/**/*.txt")
    (work / G).unlink()
    work.write(f"{G}/notes.txt", "")

    said = work.gz("done", stdin="y\n", code=1).err

    assert attestations(work) == []
    work.run("sh", "-c", said.splitlines()[-1])
    assert f"deleted  {G}" in work.gz("done", stdin="y\n").out
    assert everywhere(work) == ([], [])


def test_a_brief_that_is_edited_after_a_failed_commit_is_asked_about_again(worked):
    cannot_sign = settings({"commit.gpgsign": "true", "gpg.program": "false"})
    worked.gz("done", stdin="y\n", env=cannot_sign, code=1)
    add_to_the_brief(worked)

    assert "Attest " in worked.gz("done", stdin="n\n", code=1).err

    assert (worked.subjects("main.."), stages(worked)) == ([], {worked.id: "ceremony"})


def test_a_log_that_keeps_growing_gets_its_own_advice(worked):
    def write_the_log():
        worked.write("server.log", "more\n")
        return "y"

    worked.write("server.log", "")
    said = at_a_terminal(worked, "done", keys=[write_the_log, "y"]).out
    assert "keeps writing to server.log, have git ignore that" in said
