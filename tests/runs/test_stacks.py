"""A verified, committed run waits for its review, while other work builds on it."""

import re

import pytest

from tests.audit.support import audit, configure
from tests.change.support import COMPLETE, F, G, long, squash
from tests.support import AGENT, judge_write, stages

H = "src/b/h.py"


@pytest.fixture
def trunk(either):
    for path in (F, G, H):
        either.write(path, long(line0=path))
    either.commit("Files\n\nOBPI-Waiver: set-up")
    configure(either, verify='["true"]')
    return either


def edit(repo, path, line, text):
    lines = (repo / path).read_text().splitlines(keepends=True)
    lines[line] = f"{text}\n"
    repo.write(path, "".join(lines))


def layer(repo, name, *edits, allow="src/**"):
    """An agent verifies and commits a run, on a new branch."""
    repo.git("switch", "-qc", name)
    obpi_id = repo.start(name, allow, env=AGENT)
    for path, line in edits:
        edit(repo, path, line, name)
    repo.gz("verify", env=AGENT)
    repo.commit(name)
    return obpi_id


def finish(repo):
    """One `gz done`. Gives the lines that its review showed as added."""
    return re.findall(r"(?m)^  \+(\w+)$", repo.gz("done", stdin="y\n").out)


def merge(repo, branch):
    assert audit(repo, f"main..{branch}", COMPLETE)[0] == []
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--squash", branch)
    repo.commit(f"Squash {branch}")


@pytest.mark.parametrize("onto", [True, False], ids=["onto", "plain"])
@pytest.mark.quick_cases("folder-onto")
def test_a_stack_of_three_is_merged_from_the_bottom_with_one_done_each(trunk, onto):
    # Each also changes a file of the layer below. Only `--onto` can do so nearby.
    gap = 2 if onto else 10
    layer(trunk, "a", (F, 5), (G, 5))
    layer(trunk, "b", (F, 5 + gap), (H, 5))
    layer(trunk, "c", (F, 5 + 2 * gap), (H, 5 + gap))

    for below, name in zip([None, "a", "b"], "abc", strict=True):
        if below and onto:
            trunk.git("rebase", "-q", "--update-refs", "--onto", "main", below, "c")
        elif below:
            trunk.git("rebase", "-q", "main", name)
        trunk.git("switch", "-q", name)
        assert list(stages(trunk).values()) == ["ceremony"]
        assert finish(trunk) == [name, name]
        report = trunk.gz("report", "main..HEAD", "--json").json
        assert [run["title"] for run in report["runs"]] == [name]
        merge(trunk, name)

    assert stages(trunk) == {}
    assert audit(trunk, "main~3..main", COMPLETE) == ([], [])
    trunk.gz("ledger", "validate")


def test_the_review_leaves_out_the_run_below_and_names_it(trunk):
    below = layer(trunk, "a", (F, 5), (H, 5))
    layer(trunk, "b", (F, 7), allow="src/a/**")

    review = trunk.gz("verify", "--json").json["evidence"]

    assert [(each["path"], each["added"]) for each in review["files"]] == [(F, 1)]
    assert (review["committed_outside"], review["stacked_runs"]) == ([], [below])
    assert f"left to its own review: {below}" in trunk.gz("verify").out


@pytest.mark.quick_cases("folder")
def test_attesting_the_top_vouches_for_nothing_below(trunk):
    below = layer(trunk, "a", (F, 5))
    layer(trunk, "b", (F, 20))
    assert finish(trunk) == ["b"]

    assert audit(trunk, "a..b", COMPLETE)[0] == []
    assert audit(trunk, "main..b", COMPLETE)[0] == ["NOT_COMPLETED"]
    squash(trunk)
    assert audit(trunk, "main..b", COMPLETE)[0] == ["NOT_COMPLETED"]
    assert stages(trunk) == {below: "ceremony"}


@pytest.mark.quick_cases("folder")
def test_two_runs_on_one_branch_each_get_their_own_review(trunk):
    first = layer(trunk, "a", (F, 5))
    layer(trunk, "b", (G, 5))

    said = trunk.gz("done", first, stdin="y\n").out

    assert (F in said, G in said) == (True, False)
    assert finish(trunk) == ["b"]
    assert audit(trunk, "main..b", COMPLETE) == ([], [])


def test_once_the_run_below_is_aborted_its_edits_are_shown(trunk):
    below = layer(trunk, "a", (F, 5))
    layer(trunk, "b", (G, 5))
    trunk.gz("abort", below)

    assert finish(trunk) == ["a", "b"]


def test_a_given_base_takes_the_run_below_in(trunk):
    layer(trunk, "a", (F, 5))
    layer(trunk, "b", (G, 5))

    trunk.gz("done", "--base", "main", stdin="y\n")

    assert audit(trunk, "main..b", COMPLETE)[0] == []


def test_a_stack_survives_a_rebase_on_a_trunk_that_changed_the_same_file(trunk):
    layer(trunk, "a", (F, 5))
    layer(trunk, "b", (F, 15))
    trunk.git("switch", "-q", "main")
    edit(trunk, F, 30, "theirs")
    trunk.commit("Theirs\n\nOBPI-Waiver: by hand")
    trunk.git("rebase", "-q", "main", "b")

    assert finish(trunk) == ["b"]


@pytest.mark.parametrize(
    "undo", [[], ["checkout", "--", "src"]], ids=["kept", "undone"]
)
def test_a_verified_run_that_is_not_committed_still_stops_the_next(trunk, undo):
    trunk.start("a")
    edit(trunk, F, 5, "a")
    trunk.gz("verify")
    trunk.git("add", ".gzkit")
    trunk.git("commit", "-qm", "Only the ledger")
    if undo:
        trunk.git(*undo)

    error = trunk.refusal("start", "b", "--allow", "src/**")

    assert error["code"] == "RUN_ACTIVE"
    assert "commit its work and the ledger" in error["hint"]


def test_verifying_committed_work_says_to_commit_the_ledger(trunk):
    trunk.start("a")
    edit(trunk, F, 5, "a")
    assert "Commit the ledger" not in trunk.gz("verify").out
    edit(trunk, F, 6, "a")
    trunk.commit()

    assert "Commit the ledger too" in trunk.gz("verify").out
    trunk.start("b")


def test_with_no_id_every_command_means_the_run_at_work(trunk):
    below = layer(trunk, "a", (F, 5), (H, 5))
    before = [each for each in trunk.events() if each["id"] == below]
    trunk.git("switch", "-qc", "b")
    top = trunk.start("b", "src/a/**", verify=["test -e ready"])
    edit(trunk, F, 7, "b")

    trunk.gz("verify", code=1)
    assert f"gz verify {top}" in trunk.gz("state").out
    assert "gz allow src/b/h.py" in judge_write(str(trunk / H)).reason
    trunk.gz("allow", H)
    trunk.write("ready", "")
    trunk.gz("verify")
    assert trunk.gz("diff", "--json").json["changed"] == {F: "changed"}
    assert f"belongs to {top}" in judge_write(str(trunk / F)).reason
    for command in (["reject", "-m", "No"], ["pause"], ["resume"], ["abort"]):
        assert trunk.gz(*command, "--json").json["obpi_id"] == top

    assert [each for each in trunk.events() if each["id"] == below] == before


def test_a_run_that_was_paused_above_its_branch_is_reported_once(trunk):
    below = layer(trunk, "a", (F, 5))
    trunk.git("switch", "-qc", "paused")
    trunk.gz("pause")
    top = layer(trunk, "b", (G, 5))
    trunk.git("switch", "-q", "a")
    finish(trunk)
    trunk.git("rebase", "-q", "a", "b")
    assert [each["path"] for each in review_of(trunk, top)["files"]] == [G]
    report = trunk.gz("report", "main..b", "--json").json
    assert [run["obpi_id"] for run in report["runs"]] == [below, top]
    trunk.gz("obpi", "resolve", below)
    trunk.commit("Resolve")

    assert finish(trunk) == ["b"]
    report = trunk.gz("report", "main..b", "--json").json
    assert [run["obpi_id"] for run in report["runs"]] == [below, top]
    assert report["problems"] == []


def review_of(repo, obpi_id):
    return repo.gz("verify", obpi_id, "--json").json["evidence"]


def test_work_below_that_is_attested_later_leaves_a_verified_review(trunk):
    trunk.git("switch", "-qc", "a")
    trunk.start("a")
    edit(trunk, F, 5, "a")
    trunk.gz("pause")
    trunk.commit("Halfway")
    layer(trunk, "b", (G, 5))
    trunk.git("switch", "-q", "a")
    trunk.gz("resume")
    finish(trunk)
    trunk.git("rebase", "-q", "a", "b")

    assert finish(trunk) == ["b"]


@pytest.mark.quick_cases("file")
def test_the_git_hooks_name_only_the_run_on_top(trunk):
    trunk.gz("init")
    below = layer(trunk, "a", (F, 5))
    top = layer(trunk, "b", (F, 7))

    trailers = trunk.git("log", "--format=%(trailers:key=OBPI,valueonly)", "main..")
    assert trailers.split() == [top, below]
    trunk.write("tests/test_app.py", "")
    refusal = trunk.run("git", "commit", "-qam", "By hand", code=1).err
    assert (top in refusal, below in refusal) == (True, False)


def test_a_file_that_the_run_below_added_can_be_moved(trunk):
    trunk.git("switch", "-qc", "a")
    trunk.start("a")
    trunk.write("src/new.py", long())
    edit(trunk, F, 5, "a")
    trunk.gz("verify")
    trunk.commit()
    trunk.git("switch", "-qc", "b")
    top = trunk.start("b")
    trunk.git("mv", "src/new.py", "src/newer.py")
    trunk.commit()

    files = review_of(trunk, top)["files"]

    assert [(each["renamed_from"], each["path"]) for each in files] == [
        ("src/new.py", "src/newer.py")
    ]
    trunk.commit()
    trunk.start("c")


def test_a_run_whose_edits_are_in_this_review_is_not_said_to_be_left_out(trunk):
    below = layer(trunk, "a", (F, 5))
    layer(trunk, "b", (F, 20))

    review = review_of(trunk, below)

    assert (review["files"][0]["added"], review["stacked_runs"]) == (2, [])


def test_state_advises_the_run_that_done_would_take(trunk):
    below = layer(trunk, "a", (F, 5))
    top = layer(trunk, "b", (G, 5))
    review_of(trunk, below)

    assert trunk.gz("state").out.endswith(f"gz done {top}\n")


def test_a_failed_run_does_not_come_before_a_later_one_that_is_verified(project):
    project.start("Stuck", verify=["false"])
    project.gz("verify", code=1)
    later = project.start("Later")
    project.gz("verify")

    assert project.gz("abort", "--json").json["obpi_id"] == later
