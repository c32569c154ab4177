"""Ledgers that travel through git."""

import random

import pytest

from tests.chains import SCALE
from tests.support import Repo, layouts


def view(project):
    return project.state(), project.markers()


def diverged(project):
    """One run, blocked on `main` and verified on `other`."""
    obpi = project.start()
    project.commit()
    project.git("switch", "-qc", "other")
    project.advance(obpi, "verify")
    project.commit()
    project.git("switch", "-q", "main")
    project.gz("obpi", "block", obpi, "--reason", "why")
    project.commit()
    return obpi


def test_going_over_to_a_folder_leaves_old_events_where_they_are(project):
    obpi = project.start()
    old = (project / ".gzkit/ledger.jsonl").read_bytes()
    project.init("--team")
    project.gz("done", stdin="y\n")
    assert (project / ".gzkit/ledger.jsonl").read_bytes() == old
    assert (project / f".gzkit/ledger/{obpi}.jsonl").exists()
    assert project.git("status", "--short") == ""
    project.gz("ledger", "validate")


def test_reopening_in_a_folder_is_seen_even_if_the_writer_dies_before_the_refresh(
    repo, monkeypatch
):
    obpi = repo.init("--team").start()
    repo.gz("done", stdin="y\n")
    assert repo.gate("src/app.py") == "deny"
    monkeypatch.setattr("gzhooks.runs.session.refresh", lambda *args, **options: None)
    repo.advance(obpi, "implement")
    assert repo.gate("src/app.py") == "pass"


@layouts
def test_every_way_of_combining_gives_the_same_state_and_markers(repo, flags):
    diverged(repo.init(*flags))
    views = []
    for ours, theirs in (("main", "other"), ("other", "main")):
        for how in (
            "merge -q --no-edit",
            "rebase -q",
            "cherry-pick",
            "merge -q --squash",
        ):
            repo.git("switch", "-qC", "scratch", ours)
            repo.git(*how.split(), theirs)
            repo.commit()
            views.append(view(repo))
    assert all(each == views[0] for each in views)
    assert len(views[0][1]) == 2


@layouts
def test_a_revert_gives_the_state_from_before(repo, flags):
    obpi = repo.init(*flags).start()
    repo.commit()
    before = view(repo)
    repo.advance(obpi, "verify")
    repo.git("revert", "--no-edit", repo.commit())
    assert view(repo) == before


@layouts
def test_a_conflict_is_named_everywhere_and_two_people_settle_it_alike(
    repo, tmp_path, flags
):
    obpi = diverged(repo.init(*flags))
    repo.git("merge", "-q", "--no-edit", "other")
    command = f"gz obpi resolve {obpi}\n"
    assert repo.gz("state").out.endswith(command)
    assert repo.gz("ledger", "validate", code=1).out.endswith(command)
    assert repo.hook(
        {"tool_name": "Write", "tool_input": {"file_path": str(repo / "src/a.py")}}
    ).err.endswith(command)
    sides = repo.gz("obpi", "resolve", obpi, code=1).err
    assert "blocked: why" in sides
    assert "entered ceremony" in sides
    teammate, head = (
        repo.clone(tmp_path / "clone", who="two"),
        repo.state()[obpi]["gzhooks"]["conflict"][1],
    )
    for each in (repo, teammate):
        assert each.gz("obpi", "resolve", obpi, "--keep", head[:8], "--json").json[
            "marker"
        ]["blockers"] == ["why"]
        each.commit()
    teammate.git("pull", "-q", "--no-rebase", "--no-edit")
    assert view(teammate) == view(repo)
    teammate.gz("ledger", "validate")
    assert "On other branches" in repo.gz("obpi", "log", obpi).out


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_repair_turns_conflict_markers_into_the_union(project, style):
    project.write(".git/info/attributes", "*.jsonl !merge\n")
    obpi = diverged(project)
    project.git("-c", f"merge.conflictStyle={style}", "merge", "other", code=1)
    said = project.gz("state", code=1).err
    assert ".gzkit/ledger.jsonl:2: git left a conflict marker" in said
    assert said.endswith("gz ledger repair\n")
    assert f"gz obpi resolve {obpi}" in project.gz("ledger", "repair").out
    assert len(project.events()) == 5


@layouts
def test_a_teammates_run_is_theirs_until_it_is_taken_up(repo, tmp_path, flags):
    obpi = repo.init(*flags).start("Login", "src/auth/")
    repo.commit()
    mine = repo.clone(tmp_path / "clone", who="two")
    assert "login is one@example.com's" in mine.gz("state").out
    mine.gz("obpi", "log", obpi)
    assert (mine.gate("src/auth/a.py"), mine.git("status", "--short")) == ("deny", "")
    mine.gz("obpi", "abort", mine.start("Tax", "src/tax/"), "--reason", "later")
    mine.gz("obpi", "pipeline", obpi)
    assert mine.gate("src/auth/a.py") == "pass"
    mine.commit()
    repo.gz("obpi", "block", obpi, "--reason", "meanwhile")
    repo.commit()
    mine.git("pull", "-q", "--rebase")
    mine.gz("ledger", "validate")
    assert (mine.state()[obpi]["blockers"], mine.gate("src/auth/a.py")) == (
        ["meanwhile"],
        "pass",
    )


@layouts
def test_a_stale_branch_merged_over_a_completed_run_leaves_it_completed(repo, flags):
    obpi = repo.init(*flags).start()
    repo.commit()
    repo.git("switch", "-qc", "stale")
    repo.gz("obpi", "pipeline", obpi, env={"GIT_AUTHOR_EMAIL": "two@example.com"})
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.gz("done", stdin="y\n")
    repo.git("merge", "-q", "--no-edit", "stale")
    assert view(repo) == ({}, {})
    assert repo.refusal("obpi", "pipeline", obpi)["code"] == "ALREADY_COMPLETED"


@layouts
def test_a_run_on_another_branch_is_not_taken_as_ended(repo, flags):
    repo.init(*flags).git("switch", "-qc", "work")
    repo.start()
    repo.commit()
    before = view(repo)
    repo.git("switch", "-q", "main")
    assert repo.gz("state", "--repair", "--json").json["pipeline"] == {}
    assert repo.git("status", "--short") == ""
    repo.git("switch", "-q", "work")
    assert view(repo) == before


@layouts
@pytest.mark.parametrize("place", ["worktree", "shallow", "detached", "subfolder"])
@pytest.mark.quick_cases("worktree-file", "subfolder-folder")
def test_a_cycle_completes_in_any_kind_of_checkout(tmp_path, flags, place):
    folder = "apps/my app" if place == "subfolder" else "."
    repo = Repo.create(
        tmp_path / "top",
        {f"{folder}/src/app.py": "x = 1\n", f"{folder}/src/b.py": "", "notes": ""},
    )
    here = Repo(repo.init(folder, *flags) / folder)
    if place == "worktree":
        repo.git("worktree", "add", "-q", tmp_path / "linked")
        here = Repo(tmp_path / "linked")
    elif place == "detached":
        repo.git("switch", "-q", "--detach")
    obpi = here.start()
    if place == "worktree":
        assert (repo.state(), repo.gate("src/app.py")) == ({}, "deny")
    elif place == "shallow":
        repo.commit()
        here = repo.clone(tmp_path / "shallow", "--depth=2")
    assert here.gate("src/app.py") == "pass"
    here.write("src/app.py", "x = 2\n")
    here.advance(obpi, "verify")
    here.write("src/app.py", "x = 3\n")
    assert here.refusal("obpi", "pipeline", obpi, "--from=ceremony")[
        "message"
    ].endswith(": src/app.py.")
    here.gz("done", stdin="y\n", cwd="src")
    assert (here.state(), here.git("status", "--short")) == ({}, "")


@pytest.mark.full
@layouts
@pytest.mark.parametrize("seed", range(SCALE))
def test_three_clones_making_random_steps_end_in_one_state_with_every_event(
    repo, tmp_path, flags, seed
):
    chance = random.Random(seed)
    obpis = [
        repo.init(*flags)
        .gz("obpi", "new", "Work", "--allow", "src", "--json")
        .json["obpi_id"]
    ]
    obpis += [
        repo.gz("obpi", "new", f"W{n}", "--allow", "src", "--json").json["obpi_id"]
        for n in range(4)
    ]
    repo.commit()
    clones = [repo.clone(tmp_path / who, who=who) for who in ("one", "two", "three")]
    steps = [
        "pipeline ID",
        "pipeline ID --from=implement",
        "block ID --reason r",
        "unblock ID",
        "abort ID --reason r",
    ]
    steps += [
        "pipeline ID --from=verify",
        "attest ID --attestor A --text T",
        "pipeline ID --from=sync",
    ] * 2
    written, settled = set(), 0
    for _ in range(300):
        clone, obpi = chance.choice(clones), chance.choice(obpis)
        if chance.random() < 0.25:
            source = chance.choice([other for other in clones if other is not clone])
            clone.git(
                "pull",
                "-q",
                "--no-edit",
                chance.choice(["--rebase", "--no-rebase"]),
                source.root,
                "main",
            )
            continue
        words = chance.choice(steps)
        if sides := clone.state().get(obpi, {}).get("gzhooks", {}).get("conflict"):
            words, settled = f"resolve ID --keep {chance.choice(sides)}", settled + 1
        result = clone.gz(
            "obpi", *words.replace("ID", obpi).split(), "--json", code=None
        )
        assert result.code in (0, 1)
        if result.json.get("appended"):
            written |= {event["payload_hash"] for event in clone.events()}
            clone.commit()
    for clone in clones * 2:
        for source in clones:
            clone.git("pull", "-q", "--no-edit", "--no-rebase", source.root, "main")
    for clone in clones:
        assert view(clone) == view(clones[0])
        assert {event["payload_hash"] for event in clone.events()} == written
        problems = clone.gz("ledger", "validate", "--json", code=None).json["problems"]
        assert {problem["code"] for problem in problems} <= {"CONFLICT"}
    assert settled
    assert len(written) > 50


def test_the_audit_lists_a_conflict_until_it_is_settled(project):
    obpi = diverged(project)
    project.git("merge", "-q", "other")
    (listed,) = project.gz("audit", "HEAD^..", "--json").json["exceptions"]
    assert (listed["kind"], f"obpi resolve {obpi}" in listed["detail"]) == (
        "conflict",
        True,
    )

    project.gz("obpi", "resolve", obpi, "--keep", project.events()[-1]["payload_hash"])
    project.commit()
    assert project.gz("audit", "HEAD~2..", "--json").json["exceptions"] == []


def test_taking_up_a_run_says_whose_it_was_and_that_its_brief_was_left_behind(
    project, tmp_path
):
    obpi = project.start()
    project.git("commit", "-qam", "The ledger alone")
    said = project.clone(tmp_path / "clone", who="two").gz("obpi", "pipeline", obpi).err
    assert said.startswith("Taken up from Dev One.\nThe brief is missing")
