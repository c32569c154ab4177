"""Markers have no authority: all three steps of a read give the ledger's answer."""

import ast
import inspect
import json
import os
import random
import shutil
from contextlib import suppress
from unittest.mock import patch

import msgspec
import pytest

from gzhooks import disk
from gzhooks.errors import GzError
from gzhooks.gate import screen
from gzhooks.ledger.files import append
from gzhooks.markers import refresh
from gzhooks.markers.cache import Stamper, save
from gzhooks.markers.index import Rules, load_index
from gzhooks.markers.read import read_state
from gzhooks.pipeline.commands import Block, Unblock
from gzhooks.pipeline.scope import Glob, Scope
from gzhooks.project.config import load_project
from tests.chains import (
    ABORT,
    AGENT,
    ATTEST,
    FAIL,
    ONE,
    PASS,
    REOPEN,
    SCALE,
    START,
    SYNC,
    TWO,
    VERIFY,
    Chain,
)

LEDGER = ".gzkit/ledger.jsonl"
LATEST = ".claude/plans/.pipeline-active.json"


@pytest.fixture
def running(project):
    project.id = project.start("Login", "src/auth/**")
    project.marker = project / f".claude/plans/.pipeline-active-{project.id}.json"
    return project


def answers(project):
    return project.gate("src/auth/a.py"), project.gate("src/app.py")


@pytest.mark.parametrize("whole_cache", [False, True])
@pytest.mark.parametrize(
    "rebuild", [lambda p: p.gz("state", "--repair"), lambda p: p.gate("src/app.py")]
)
def test_deleted_markers_come_back_byte_for_byte(running, rebuild, whole_cache):
    markers = running.markers()
    assert len(markers) == 2
    running.forget() if whole_cache else running.run(
        "sh", "-c", "rm -f .claude/plans/.pipeline-active*.json"
    )
    rebuild(running)
    assert running.markers() == markers


def test_a_fresh_clone_has_the_same_markers(running, tmp_path):
    running.commit()
    clone = running.clone(tmp_path / "clone")
    assert answers(clone) == ("pass", "deny")
    assert clone.markers() == running.markers()
    assert clone.git("status", "--short") == ""


def test_json_state_is_the_marker_and_is_empty_after_an_abort(running):
    assert running.state() == {running.id: json.loads(running.marker.read_bytes())}
    running.gz("obpi", "abort", running.id, "--reason", "over")
    assert (running.state(), running.markers()) == ({}, {})


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data.replace(b"src/auth/**", b"src/**/*.py"),
        lambda data: data.replace(b'"implement"', b'"ceremony"'),
        lambda data: data[:40],
        lambda data: b"",
        lambda data: b"[1]",
    ],
)
@pytest.mark.parametrize("target", ["marker", "index", "fold", "person"])
def test_a_damaged_marker_or_cache_changes_no_decision(running, damage, target):
    answers(running)
    markers = running.markers()
    file = running.marker if target == "marker" else running / f".gzkit/cache/{target}"
    file.write_bytes(damage(file.read_bytes()))
    if target == "fold":
        running.marker.unlink()
    assert answers(running) == ("pass", "deny")
    assert running.markers() == markers


def test_the_screens_typed_dicts_have_the_keys_of_the_indexs_structs():
    # They exist only for mypy, so they are read from the source.
    keys = {
        node.name.removesuffix("Json"): tuple(field.target.id for field in node.body)
        for node in ast.walk(ast.parse(inspect.getsource(screen)))
        if isinstance(node, ast.ClassDef)
    }
    structs = (Glob, Scope, Rules)
    assert keys == {struct.__name__: struct.__struct_fields__ for struct in structs}


def test_an_index_of_another_form_is_rebuilt(project):
    root = str(project.root)
    index = read_state(root)
    # As lists, with a right checksum, and rules that guard nothing.
    saved = [[root, {}, [], [], [[]]], index.project, {}, {}, [], None]
    save(root, "index", msgspec.json.encode(saved))
    assert load_index(root) is None
    assert project.gate("src/app.py") == "deny"
    assert load_index(root).rules == index.rules


def test_a_left_over_marker_opens_nothing_and_is_removed(running):
    markers = running.markers()
    running.gz("obpi", "abort", running.id, "--reason", "over")
    for name, data in markers.items():
        running.write(f".claude/plans/{name}", data)
    assert answers(running) == ("deny", "deny")
    assert {
        entry["state"]
        for entry in running.gz("state", "--check", "--json", code=1).json["drift"]
    } == {"finished"}
    running.gz("state", "--repair")
    assert running.markers() == {}


def test_a_forged_marker_opens_nothing_and_only_repair_moves_it(project):
    forged = b'{"obpi_id": "OBPI-9.9.9-01-x", "current_stage": "implement"}'
    for name in (LATEST, ".claude/plans/.pipeline-active-OBPI-9.9.9-01-x.json"):
        project.write(name, forged)
    assert answers(project) == ("deny", "deny")
    project.start("Login", "src/auth/**")
    assert list(project.markers().values()).count(forged) == 2
    assert ".gzkit/cache/orphans/" in project.gz("state", "--repair").out
    assert [
        file.read_bytes() for file in (project / ".gzkit/cache/orphans").iterdir()
    ] == [forged] * 2
    project.gz("state", "--check")


def test_check_writes_nothing(running):
    running.forget()
    assert running.gz("state", "--check", code=1).out.endswith("  gz state --repair\n")
    assert running.markers() == {}
    assert not (running / ".gzkit/cache").exists()


def test_a_switch_of_branch_or_revision_is_seen_through_a_warm_cache(running):
    running.git("switch", "-qc", "work")
    running.commit()
    assert answers(running) == ("pass", "deny")
    running.git("switch", "-q", "main")
    assert answers(running) == ("deny", "deny")
    assert running.events() == []
    running.git("switch", "-q", "work")
    assert answers(running) == ("pass", "deny")
    running.gz("obpi", "abort", running.id, "--reason", "over")
    running.commit()
    assert answers(running) == ("deny", "deny")
    running.git("switch", "-q", "--detach", "HEAD~")
    assert answers(running) == ("pass", "deny")


def test_a_changed_mtime_alone_changes_nothing(running):
    markers = running.markers()
    os.utime(running / LEDGER, (1, 1))
    assert (answers(running), running.markers()) == (("pass", "deny"), markers)


def test_a_same_size_rewrite_with_the_same_mtime_is_seen(project):
    ledger = project.write(LEDGER, Chain(START).lines[0])
    before = ledger.stat()
    for actor, answer in [(TWO, "deny"), (ONE, "pass")] * 20:
        ledger.write_bytes(Chain().then(START, actor=actor).lines[0])
        os.utime(ledger, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert (ledger.stat().st_size, project.judge("src/app.py")) == (
            before.st_size,
            answer,
        )


def test_no_index_is_written_within_the_tick_of_a_change(running):
    running.forget()
    with patch.object(
        Stamper, "_tick", return_value=(running / LEDGER).stat().st_ctime_ns
    ):
        assert running.judge("src/auth/a.py") == "pass"
    assert load_index(str(running.root)) is None


@pytest.mark.parametrize("folder", [".gzkit/cache", ".claude/plans"])
def test_a_cache_that_cannot_be_written_blocks_nothing(running, folder):
    shutil.rmtree(running / folder)
    running.write(folder, "a file, since root can write to any folder")
    assert answers(running) == ("pass", "deny")
    running.gz("obpi", "abort", running.id, "--reason", "over")
    assert answers(running) == ("deny", "deny")


def test_a_held_lock_blocks_no_read(running):
    running.forget()
    with disk.locked(str(running / f"{LEDGER}.lock")):
        assert answers(running) == ("pass", "deny")


def test_a_change_of_git_identity_is_seen(running, home):
    assert answers(running)[0] == "pass"
    assert (
        running.gate("src/auth/a.py", env={"GIT_AUTHOR_EMAIL": "two@example.com"})
        == "deny"
    )
    running.git("config", "include.path", home / "work.inc")
    assert answers(running)[0] == "pass"
    (home / "work.inc").write_text("[user]\nemail = two@example.com\n")
    assert answers(running)[0] == "deny"


@pytest.mark.parametrize("team", [False, True])
@pytest.mark.parametrize("seed", range(5 * SCALE))
@pytest.mark.quick_cases("0-False", "0-True", "1-False", "1-True")
def test_markers_new_lines_and_a_shuffled_full_fold_give_one_state(
    project, tmp_path, seed, team
):
    chance, root = random.Random(seed), str(project.root)
    project.write(".gzkit/hooks.toml", "ledger = '.gzkit/ledger'" if team else "")
    (other := tmp_path / "other/.gzkit").mkdir(parents=True)
    chains, lines, grown = (
        [Chain(obpi_id=f"OBPI-0.1.0-0{n}-work") for n in range(3)],
        [],
        0,
    )
    read_state(root)
    for _ in range(70):
        chain = chance.choice(chains)
        known = len(chain.events)
        commands = [START, VERIFY, PASS, ATTEST, SYNC] * 3 + [
            REOPEN,
            FAIL,
            ABORT,
            Block("why"),
            Unblock(),
        ]
        with suppress(GzError):
            chain.then(
                chance.choice(commands), actor=chance.choice([ONE, ONE, TWO, AGENT])
            )
        if not (new := chain.lines[known:]):
            continue
        lines += new
        append(load_project(root), chain.id, new)
        with patch.object(refresh, "fold", wraps=refresh.fold) as full_fold:
            from_new_lines = read_state(root).runs
        grown += not full_fold.called
        mixed = lines + chance.sample(lines, len(lines) // 2)
        (other / "ledger.jsonl").write_bytes(b"".join(chance.sample(mixed, len(mixed))))
        from_everything = refresh.refresh(str(other.parent), from_scratch=True).runs
        assert load_index(root).runs == from_new_lines == from_everything
        assert project.markers() == type(project)(other.parent).markers()
    assert grown > 10
