"""What a run keeps outside the ledger goes again: verified files, and output."""

import os
import time

import pytest

from gzhooks.runs.checks import MOST_BYTES_IN_ALL, MOST_BYTES_OF_ONE, MOST_SECONDS, tail

SECRET = "src/.env"


def verify_a_secret(repo):
    """Gives its blob, which only our ref leads to."""
    repo.start()
    repo.write(SECRET, "TOKEN=hunter2\n")
    blob = repo.git("hash-object", SECRET)
    repo.gz("verify")
    (repo / SECRET).unlink()
    return blob


def survives_gc(repo, blob):
    repo.git("gc", "-q", "--prune=now")
    return repo.run("git", "cat-file", "-e", blob, code=None).code == 0


def logs(repo):
    return list(repo.root.glob(".gzkit/cache/output/*"))


@pytest.mark.parametrize("command", ["abort", "done", "verify", "uninstall"])
def test_a_verified_file_goes_with_its_run(project, command):
    blob = verify_a_secret(project)
    assert survives_gc(project, blob)

    project.gz(command, stdin="y\n")

    assert not survives_gc(project, blob)
    assert command == "verify" or project.git("for-each-ref", "refs/gzhooks") == ""


def test_or_with_its_worktree(project, tmp_path):
    linked = project.worktree(tmp_path / "linked")
    blob = verify_a_secret(linked)
    project.start("Other work")
    assert survives_gc(project, blob)

    project.git("worktree", "remove", "--force", linked.root)
    project.gz("resume")

    assert not survives_gc(project, blob)


@pytest.mark.parametrize("command", [["init", "--no-git-hooks"], ["resume"]])
def test_the_refs_that_0_2_0_left_go_too_but_an_active_runs_stay(project, command):
    blob = verify_a_secret(project)
    project.git("update-ref", f"refs/gzhooks/changes/{'0' * 64}", "HEAD^{tree}")

    project.gz(*command)

    assert project.git("for-each-ref", "refs/gzhooks/changes") == ""
    assert survives_gc(project, blob)


def test_output_is_kept_up_to_a_size_and_an_age(project):
    loud = f"head -c {MOST_BYTES_OF_ONE + 999} /dev/zero; echo; cat src/app.py"
    project.start(verify=[loud])
    for number in range(MOST_BYTES_IN_ALL // MOST_BYTES_OF_ONE + 2):
        project.write("src/app.py", f"x = {number}\n")
        assert f"x = {number}" in project.gz("verify").out
    sizes = [log.stat().st_size for log in logs(project)]
    assert (max(sizes), sum(sizes)) == (MOST_BYTES_OF_ONE, MOST_BYTES_IN_ALL)

    young, *others = logs(project)
    for log in others:
        os.utime(log, (0, time.time() - MOST_SECONDS - 60))
    project.gz("resume")
    assert logs(project) == [young]

    project.gz("uninstall")
    assert logs(project) == []


def test_reading_a_checks_last_lines_does_not_move_where_it_writes(tmp_path):
    with (tmp_path / "output").open("w+b", buffering=0) as output:
        output.write(b"one\ntwo\n")
        output.seek(3)
        assert (tail(output), output.tell()) == ("one\ntwo", 3)
