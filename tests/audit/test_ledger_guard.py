import json

import pytest

from tests.audit.support import CONFIG, LEDGER, audit, complete, guard_refusal, passes


@pytest.fixture
def lines(project):
    """The committed lines of a run that is active."""
    obpi_id = project.start()
    project.advance(obpi_id, "verify")
    project.commit()
    return (project / LEDGER).read_bytes().splitlines(keepends=True)


HARMLESS = {
    "reversed": lambda lines: b"".join(lines[::-1]),
    "repeated": lambda lines: b"".join(lines * 2),
    "crlf and a bom": lambda lines: (
        b"\xef\xbb\xbf" + b"".join(lines).replace(b"\n", b"\r\n")
    ),
    "respaced": lambda lines: "\n\n".join(
        json.dumps(json.loads(line)) for line in lines
    ),
    "another tool's row": lambda lines: b"".join(lines) + b'{"event":"note"}\n',
}


@pytest.mark.parametrize("rewrite", HARMLESS.values(), ids=HARMLESS)
def test_a_ledger_that_keeps_every_event_passes(project, lines, rewrite):
    project.write(LEDGER, rewrite(lines))
    assert passes(project) == ""


@pytest.mark.parametrize(
    "line", [b"<<<<<<< HEAD\n", b'{"event":"pipeline-sta', b"[]\n", b"\xff\n"]
)
def test_a_damaged_new_line_is_refused_by_file_and_number(project, lines, line):
    project.write(LEDGER, b"".join(lines) + line)
    assert f"{LEDGER}:{len(lines) + 1}: " in guard_refusal(project)

    project.gz("ledger", "repair")
    assert passes(project) == ""


def test_an_edited_event_is_both_damage_and_a_loss(project, lines):
    project.write(LEDGER, b"".join(lines).replace(b"src/**", b"**"))

    said = guard_refusal(project)

    assert f"{LEDGER}:1: the event was edited" in said
    assert "lost 1 event: OBPI-0.1.0-01-login:pipeline-started:r1" in said
    project.gz("ledger", "repair")
    assert passes(project) == ""


def test_a_dropped_event_is_refused_until_the_ledger_is_repaired(either):
    complete(either, {"src/app.py": "x = 2\n"})
    count = len(either.events())
    either.git("rm", "-qr", "--", ".gzkit/ledger*")
    assert f"lost {count} events" in guard_refusal(either)

    either.gz("ledger", "repair")
    assert passes(either) == ""


def test_one_of_two_copies_of_an_event_may_go(project, lines):
    later = json.dumps(
        json.loads(lines[0]) | {"ts": "2099-01-01T00:00:00.000000+00:00"}
    ).encode()
    project.write(LEDGER, b"".join(lines) + later + b"\n")
    project.commit()
    project.write(LEDGER, b"".join(lines))
    assert passes(project) == ""


def test_lines_that_were_committed_damaged_can_be_set_aside(project, lines):
    project.write(
        LEDGER, b"".join(lines) + b"torn\n" + lines[0].replace(b"src/**", b"**")
    )
    project.commit()
    project.gz("ledger", "repair")

    assert (project / LEDGER).read_bytes() == b"".join(lines)
    assert passes(project) == ""


def test_a_merge_keeps_the_events_of_both_parents(project, lines):
    project.git("switch", "-qc", "side")
    project.gz("obpi", "abort", "0.1.0-01", "--reason", "No")
    project.commit()
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "--no-ff", "--no-commit", "--strategy=ours", "side")

    assert "lost 1 event: OBPI-0.1.0-01-login:pipeline-aborted" in guard_refusal(
        project
    )


def test_our_rows_may_move_out_of_gzkits_ledger(project, lines):
    project.write(".gzkit/manifest.json", "{}")
    project.gz("ledger", "repair")

    assert (project / LEDGER).read_bytes() == b""
    assert passes(project) == ""
    project.commit()
    assert audit(project, "HEAD")[0] == []


def test_a_project_may_change_to_the_team_layout(project, lines):
    project.gz("init", "--team", "--no-git-hooks")
    project.write("src/app.py", "x = 2\n")
    project.gz("allow", ".gitignore", ".gitattributes")
    assert passes(project) == ""


def test_pointing_the_config_at_another_ledger_loses_its_events(repo):
    repo.write(CONFIG, 'ledger = "records/one.jsonl"\n')
    repo.init().start()
    repo.commit()
    repo.write(CONFIG, 'ledger = "records/two.jsonl"\n')
    assert "lost 1 event" in guard_refusal(repo)


def test_markers_and_cache_files_are_refused_with_the_command_that_unstages_them(
    project, lines
):
    said = guard_refusal(project, ["--force", ".claude/plans", ".gzkit/cache"])

    assert ".claude/plans/.pipeline-active.json" in said
    assert ".gzkit/cache/.gitignore" in said
    project.run("sh", "-c", said.splitlines()[-1])
    assert passes(project) == ""


def test_a_broken_config_is_refused_and_its_repair_is_not(project):
    project.write(CONFIG, "gate = 1\n")
    assert CONFIG in guard_refusal(project)

    project.commit()
    project.write(CONFIG, "")
    assert passes(project) == ""


@pytest.mark.parametrize(
    "edit", ["s/one@example/two@example/", 's/"ts":"2/"ts":"1/'], ids=["actor", "time"]
)
@pytest.mark.parametrize("is_committed", [False, True], ids=["staged", "committed"])
@pytest.mark.quick_cases("file-committed-time", "folder-staged-actor")
def test_the_time_and_the_actor_of_a_committed_event_never_change(
    either, edit, is_committed
):
    complete(either, {"src/app.py": "x = 2\n"})
    (file,) = either.root.glob(".gzkit/**/*.jsonl")
    original = file.read_bytes()
    either.git("switch", "-qc", "pr")
    either.run("sh", "-c", f"sed '{edit}' {file} > edited && mv edited {file}")

    assert "The time or the actor of an event was edited" in guard_refusal(either)
    if is_committed:
        either.commit()
        assert audit(either, "main..")[0] == ["EVENT_CHANGED"]

    assert "put back" in either.gz("ledger", "repair").out
    assert file.read_bytes() == original
    assert passes(either) == ""
    either.commit()
    for span in ("main..", "HEAD^..", "HEAD"):
        assert audit(either, span, "--require-complete") == ([], [])
