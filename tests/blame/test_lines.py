"""Which run `gz blame` gives a line to, however the history was rewritten."""

import re

import pytest

from gzhooks.pipeline.slugs import slug
from tests.audit.support import (
    ADR,
    EXCEPTION_MODE,
    audit,
    close_by_itself,
    configure,
)
from tests.blame.support import blamed, finish, summary
from tests.change.support import COMPLETE, F, follow_hint, long, on_main, squash
from tests.gzkit.rows import FIRST, append, as_gzkit_project, completion, launch
from tests.support import Repo

MOVED = "src/a/moved.py"
WAIVED = "Hotfix\n\nOBPI-Waiver: it is down"


def sneak(repo, message="Sneak", **lines):
    repo.write(F, long(**lines))
    return repo.commit(message)


def test_each_line_has_its_run_its_exception_or_nothing(any_work):
    finish(any_work, "One", line1="a")
    sneak(any_work, WAIVED, line1="a", line9="b")
    sneak(any_work, line1="a", line9="b", line20="c")
    any_work.git("branch", "-f", "main")
    finish(any_work, "Two", line1="a", line9="b", line20="c", line30="d")

    assert blamed(any_work) == {
        "a": "attested one",
        "b": "excepted",
        "c": "unattested",
        "d": "attested two",
    }


def test_lines_from_before_the_set_up_and_uncommitted_ones(project):
    project.write("src/app.py", "x = 1\nnew\n")

    lines = project.gz("blame", "src/app.py", "--json").json["lines"]

    first = project.git("rev-parse", "HEAD^")
    facts = [
        (each["line"], each["commit"], each["runs"], each["status"]) for each in lines
    ]
    assert facts == [(1, first, [], "before-setup"), (2, None, [], "unattested")]


def test_a_branch_from_before_the_set_up_that_is_merged_after_it_is_unattested(project):
    project.git("switch", "-qc", "old", "HEAD^")
    project.write("src/app.py", "x = 1\nlate\n")
    project.git("commit", "-qam", "Late")
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "--no-edit", "old")

    assert audit(project, "HEAD", COMPLETE)[0] == ["NOT_COMPLETED"]
    assert blamed(project, "src/app.py") == {"late": "unattested"}


@pytest.mark.quick_cases("a folder and one commit")
def test_work_in_progress_belongs_to_its_run_once_that_is_completed(any_work):
    any_work.start("Slow")
    sneak(any_work, line1="a")
    sneak(any_work, line1="a", line20="b")
    assert blamed(any_work) == {"a": "unattested", "b": "unattested"}

    any_work.gz("done", stdin="y\n")

    assert blamed(any_work) == {"a": "attested slow", "b": "attested slow"}


def test_a_line_that_a_run_took_out_and_put_back_was_not_in_its_review(work):
    sneak(work, line1="sneaked")
    work.git("branch", "-f", "main")
    work.start("Slow")
    sneak(work, line1="gone", line2="gone too")
    work.write(F, long(line1="sneaked", line20="new"))
    work.gz("done", stdin="y\n")

    assert blamed(work) == {"sneaked": "unattested", "new": "attested slow"}


def test_a_later_run_that_attests_it_all_again_takes_no_line_from_the_first(work):
    work.start("Slow")
    sneak(work, line1="a")
    work.gz("done", stdin="y\n")
    sneak(work, line1="a", line20="b")
    work.gz("done", "--base", "main", "--afresh", stdin="y\n")

    again = slug(work.events()[-1]["id"])
    assert blamed(work) == {"a": "attested slow", "b": f"attested {again}"}


def test_undoing_unattested_work_gives_the_lines_back(work):
    sneak(work, line1="a")
    sneak(work)
    assert blamed(work) == {}


def test_an_attested_line_that_comes_back_with_no_run_is_unattested(work):
    finish(work, "One", line1="a")
    finish(work, "Two", line1="b")
    sneak(work, line1="a")
    assert blamed(work) == {"a": "unattested"}


def test_a_commit_that_is_attested_much_later_gets_that_run(work):
    sneak(work, line1="a")
    for number in range(9):
        work.write("README.md", f"{number}\n")
        work.commit()
    follow_hint(work)
    work.commit()
    assert blamed(work) == {"a": "attested sneak"}


@pytest.mark.parametrize("how", ["rebase", "merge", "rebase and squash"])
@pytest.mark.quick_cases(
    "a folder and one commit-rebase and squash", "a file and two commits-merge"
)
def test_runs_keep_their_lines_as_the_trunk_moves(any_work, how):
    any_work.start("One")
    sneak(any_work, line1="a")
    any_work.write(F, long(line1="a", line2="b"))
    any_work.gz("done", stdin="y\n")
    finish(any_work, "Two", line1="a", line2="b", line15="c")
    on_main(any_work, {F: long(line35="theirs")})
    any_work.git(how.split()[0], "-q", "main", env={"GIT_EDITOR": "true"})
    ours = {"a": "attested one", "b": "attested one", "c": "attested two"}
    if how.endswith("squash"):
        squash(any_work)
        ours = dict.fromkeys(ours, "attested one two")

    assert blamed(any_work) == ours | {"theirs": "attested theirs-3"}


def test_a_squash_names_only_the_runs_that_changed_the_file(work):
    finish(work, "One", line1="a")
    finish(work, "Elsewhere", path="src/other.py")
    finish(work, "Two", line1="a", line20="b")
    squash(work)
    assert blamed(work) == {"a": "attested one two", "b": "attested one two"}


def test_a_squash_that_holds_an_unattested_line_too_is_not_guessed_at(work):
    """This is also what a request that only a forge approved looks like."""
    finish(work, "One", line1="a")
    sneak(work, line1="a", line20="b")
    squash(work)

    assert audit(work, "main..", COMPLETE)[0]
    assert blamed(work) == {"a": "unattested", "b": "unattested"}


def test_two_squashes_that_git_joined_each_keep_their_lines(work):
    finish(work, "Ours", line10="a")
    on_main(work, {F: long(line12="theirs")})
    work.git("switch", "-q", "main")
    work.git("merge", "-q", "--squash", "work")
    work.commit("Squashed")

    assert blamed(work) == {"a": "attested ours", "theirs": "attested theirs-3"}


@pytest.mark.quick_cases("a file and two commits")
def test_a_branch_that_lives_on_after_its_squash(any_work):
    any_work.start("One")
    sneak(any_work, line1="a")
    any_work.gz("done", stdin="y\n")
    any_work.git("switch", "-q", "main")
    any_work.git("merge", "-q", "--squash", "work")
    any_work.commit("Squashed")
    any_work.git("switch", "-q", "work")
    any_work.git("merge", "-q", "--no-edit", "main")

    assert blamed(any_work) == {"a": "attested one"}


def test_a_conflict_that_was_settled_by_hand_is_unattested_until_it_is_shown(work):
    finish(work, "Ours", line5="ours")
    on_main(work, {F: long(line5="theirs")})
    work.git("merge", "main", code=1)
    sneak(work, line5="both")
    assert blamed(work) == {"both": "unattested"}

    follow_hint(work)

    assert blamed(work) == {"both": "attested ours"}


@pytest.mark.quick_cases("a folder and one commit")
def test_a_rename_keeps_each_lines_run(any_work):
    sneak(any_work, line30="sneaked")
    any_work.git("branch", "-f", "main")
    any_work.start("Move")
    sneak(any_work, line1="before", line30="sneaked")
    (any_work / F).unlink()
    any_work.write(MOVED, long(line1="before", line9="after", line30="sneaked"))
    any_work.gz("done", stdin="y\n")
    # The old path is now another file's.
    any_work.start("Other")
    any_work.write(F, "other\n")
    any_work.commit()
    any_work.gz("done", stdin="y\n")

    assert blamed(any_work, MOVED) == {
        "before": "attested move",
        "after": "attested move",
        "sneaked": "unattested",
    }


def test_a_squash_of_an_edit_and_a_rename_names_both_runs(work):
    finish(work, "Edit", line1="a")
    work.start("Move")
    work.git("mv", F, MOVED)
    work.gz("done", stdin="y\n")
    squash(work)
    assert blamed(work, MOVED) == {"a": "attested edit move"}


def test_work_in_progress_that_is_merged_with_a_rename_keeps_its_run(work):
    work.start("Slow")
    sneak(work, line1="a")
    work.write(F, long(line1="a", line20="b"))
    work.gz("done", stdin="y\n")
    work.git("switch", "-q", "main")
    work.start("Move")
    work.git("mv", F, MOVED)
    work.gz("done", stdin="y\n")
    work.git("merge", "-q", "--no-edit", "work")

    assert blamed(work, MOVED) == {"a": "attested slow", "b": "attested slow"}


def test_of_a_split_file_the_part_that_was_shown_as_new_is_attested(work):
    sneak(work, line20="sneaked")
    work.git("branch", "-f", "main")
    lines = (work / F).read_text().splitlines(keepends=True)
    work.start("Split")
    (work / F).unlink()
    work.write("src/head.py", "".join(lines[:36]))
    work.write("src/tail.py", "".join(lines[14:]))
    shown = work.gz("done", stdin="y\n").out

    assert re.search("renamed .*src/head.py", shown)
    assert blamed(work, "src/head.py") == {"sneaked": "unattested"}
    assert blamed(work, "src/tail.py") == {"sneaked": "attested split"}


def test_a_rename_that_is_only_staged_is_followed(work):
    work.start("Slow")
    sneak(work, line1="a")
    work.gz("done", stdin="y\n")
    work.git("mv", F, MOVED)
    assert summary(work.gz("blame", MOVED, "--json").json) == {"a": "attested slow"}


def test_a_revert_is_an_exception_that_names_the_run_whose_lines_come_back(work):
    work.start("One")
    sneak(work, line1="a")
    work.gz("done", stdin="y\n")
    finish(work, "Two", line1="b")

    work.git("revert", "--no-edit", "HEAD")
    assert blamed(work) == {"a": "excepted one"}

    # This brings the run's own edit back, with its events.
    work.git("revert", "--no-edit", "HEAD")
    assert blamed(work) == {"b": "attested two"}


def test_a_revert_does_not_excuse_a_line_that_was_never_attested(work):
    sneak(work, line1="sneaked")
    work.git("branch", "-f", "main")
    finish(work, "Mend", line1="mended")
    work.git("revert", "--no-edit", "HEAD")
    assert blamed(work) == {"sneaked": "unattested"}


def test_a_merged_branch_cannot_exempt_its_own_author(work):
    configure(work, exempt_authors='["Dev One"]')
    sneak(work, line1="a")
    work.git("switch", "-q", "main")
    work.git("merge", "-q", "--no-ff", "--no-edit", "work")
    sneak(work, line1="a", line20="b")

    assert blamed(work) == {"a": "unattested", "b": "excepted"}


def test_a_run_that_closed_itself_is_an_exception(project):
    project.write(ADR, EXCEPTION_MODE)
    project.commit()
    close_by_itself(project, {F: "a\n"})

    assert blamed(project) == {"a": "excepted batch"}
    (line,) = project.gz("blame", F, "--json").json["lines"]
    assert line["exception"] == "self-closed"


def test_a_list_of_commits_to_ignore_hides_nothing(work):
    finish(work, "One", line1="a = 1")
    work.write(".git-blame-ignore-revs", sneak(work, line1="a = 2") + "\n")
    work.git("config", "blame.ignoreRevsFile", ".git-blame-ignore-revs")
    assert blamed(work) == {"a = 2": "unattested"}


def test_a_commit_graph_changes_nothing(work):
    work.start("Slow")
    sneak(work, line1="a")
    work.write(F, long(line1="a", line20="b"))
    work.gz("done", stdin="y\n")
    work.git("commit-graph", "write", "--reachable", "--changed-paths")
    assert blamed(work) == {"a": "attested slow", "b": "attested slow"}


def test_only_a_guarded_brief_belongs_to_its_run(any_work):
    unseen = blamed(any_work, "docs/design/adr/obpis/OBPI-0.1.0-01-base.md")
    assert set(unseen.values()) == {"unattested"}

    configure(any_work, guarded='["src/**", "docs/**"]')
    obpi_id = finish(any_work, "One", line1="a")
    statuses = blamed(any_work, f"docs/design/adr/obpis/{obpi_id}.md").values()
    assert set(statuses) == {"attested one"}


def test_a_run_of_gzkits_has_the_commits_that_were_made_during_it(repo):
    beside, path = as_gzkit_project(repo).init(), "src/first/a.py"
    beside.write(path, "early\n")
    beside.commit()
    append(beside, launch())
    beside.write(path, "early\nduring\n")
    beside.commit()
    append(beside, completion())
    beside.commit()

    assert blamed(beside, path) == {"early": "unattested", "during": "attested first"}
    assert beside.gz("blame", path, "--json").json["runs"][FIRST]["attestors"] == []


def test_a_project_in_a_subfolder_and_a_file_that_moved_into_it(repo):
    repo.write("outside.py", long())
    repo.commit()
    repo.gz("init", "src", "--no-git-hooks")
    repo.commit()
    repo.write("outside.py", long(line1="a"))
    repo.commit()
    project = Repo(repo / "src")
    project.start("Take in", "**")
    repo.git("mv", "outside.py", "src/inside.py")
    repo.commit()
    project.gz("done", stdin="y\n")

    assert blamed(repo, "src/inside.py") == {"a": "attested take-in"}
