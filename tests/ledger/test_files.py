"""Reading, appending, validating and mending the ledger's files."""

import json
import shutil

import pytest

from gzhooks.ledger.files import PIECE
from gzhooks.pipeline.events import payload_hash
from tests.chains import BLOCK, CYCLE, START, VERIFY, Chain

LEDGER = ".gzkit/ledger.jsonl"
ID = "OBPI-0.1.0-01-login"
FOREIGN = b'{"event":"note","id":7,"revision":"x","score":1.5}\n'
CLEAN = FOREIGN + b"".join(Chain(START, VERIFY).lines)
SAVED = {
    "crlf": CLEAN.replace(b"\n", b"\r\n"),
    "bom": b"\xef\xbb\xbf" + CLEAN,
    "blank lines": b"\n" + CLEAN.replace(b"\n", b"\n \n"),
    "no last newline": CLEAN.rstrip(),
    "nul after the last row": CLEAN.rstrip() + b"\0" * 9,
    "nul tail": CLEAN + b"\0" * 4096,
    "torn tail": CLEAN + b'{"event":"pipeline-abo',
    "respaced": b"".join(
        json.dumps(json.loads(row), sort_keys=True).encode() + b"\n"
        for row in CLEAN.splitlines()
    ),
    "reversed and doubled": b"".join(CLEAN.splitlines(keepends=True)[::-1] * 2),
    "across pieces": (b'{"pad":"%s"}\n' % (b"x" * (PIECE - 600))).join(
        CLEAN.splitlines(keepends=True)
    ),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_a_ledger_reads_and_grows_the_same_however_it_was_saved(project, saved):
    project.write(LEDGER, CLEAN)
    clean = project.state()
    project.write(LEDGER, saved)
    assert project.state() == clean
    project.gz("ledger", "validate")
    project.gz("obpi", "abort", ID, "--reason", "over")
    assert project.gz("ledger", "validate", "--json").json["events"] == 3
    kept = b"".join(
        file.read_bytes() for file in project.root.glob(".gzkit/set-aside/ledger*")
    )
    assert (project / LEDGER).read_bytes().startswith(saved.removesuffix(kept))
    assert project.git("status", "--short") == f"M {LEDGER}"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"{oops", "not a JSON object"),
        (b"[1]", "not a JSON object"),
        (b'{"a":1}{"a":2}', "not a JSON object"),
        (b"\0\0\0", "not a JSON object"),
        (b"<<<<<<< HEAD", "conflict marker"),
        (Chain(START).lines[0].strip().replace(b"src/**", b"**"), "was edited"),
        (
            Chain(START).lines[0].strip().replace(ID.encode(), b"../../x"),
            "not a valid pipeline-started",
        ),
    ],
)
def test_damage_is_an_error_with_file_line_and_remedy(project, line, cause):
    project.write(LEDGER, FOREIGN + line + b"\n" + CLEAN)
    error = project.gz("state", "--json", code=1).json["error"]
    assert error["message"].startswith(f"{LEDGER}:2: ")
    assert cause in error["message"]
    assert error["hint"].endswith("gz ledger repair")
    assert f"{LEDGER}:2: " in project.gz("ledger", "validate", code=1).out
    project.gz("ledger", "repair")
    assert project.state()[ID]["current_stage"] == "verify"
    assert (project / LEDGER).read_bytes().count(FOREIGN) == 2


def test_an_indented_conflict_marker_is_saved_and_not_dropped(project):
    line = b"  ======= a note\n"
    project.write(LEDGER, line + CLEAN)
    project.gz("ledger", "repair")
    (saved,) = (project / ".gzkit/set-aside").glob("*.jsonl.*")
    assert saved.read_bytes() == line


def test_bare_carriage_returns_are_not_taken_for_a_torn_line(project):
    project.write(LEDGER, CLEAN.replace(b"\n", b"\r"))
    assert f"{LEDGER}:1: " in project.gz("state", code=1).err


def test_repair_keeps_a_copy_of_what_it_cannot_read(project):
    project.write(LEDGER, b"{oops\n" + CLEAN)
    project.gz("ledger", "repair")
    assert [
        file.read_bytes() for file in project.root.glob(".gzkit/set-aside/ledger*")
    ] == [b"{oops\n"]
    assert project.gz("ledger", "repair").out == "Nothing to mend.\n"


def test_only_validate_checks_the_hashes_of_finished_runs(project):
    project.write(LEDGER, b"".join(Chain(*CYCLE).lines).replace(b"Good", b"Evil"))
    assert project.state() == {}
    (problem, *_) = project.gz("ledger", "validate", "--json", code=1).json["problems"]
    assert (problem["code"], problem["line"]) == ("LEDGER_DAMAGED", 5)


def test_a_missing_predecessor_is_reported(project):
    lines = Chain(START, VERIFY, BLOCK).lines
    project.write(LEDGER, lines[0] + lines[2])
    assert "gz ledger repair" in project.gz("state").out
    assert (
        project.gz("ledger", "validate", "--json", code=1).json["problems"][0]["code"]
        == "MISSING_EVENT"
    )


def test_unknown_fields_are_tolerated_and_hashed(project):
    row = json.loads(Chain(START).lines[0]) | {"future": {"a": [1]}}
    project.write(LEDGER, json.dumps(row) + "\n")
    project.gz("state", code=1)
    project.write(LEDGER, json.dumps(row | {"payload_hash": payload_hash(row)}) + "\n")
    assert ID in project.state()


def test_the_configured_file_and_both_defaults_are_one_ledger(project):
    project.write(".gzkit/hooks.toml", "ledger = 'audit/log.jsonl'")
    for name, line in zip(
        (LEDGER, ".gzkit/pipeline-ledger.jsonl"),
        Chain(START, VERIFY).lines,
        strict=True,
    ):
        project.write(name, line)
    project.gz("obpi", "block", ID, "--reason", "why")
    assert json.loads((project / "audit/log.jsonl").read_bytes())["revision"] == 3


def test_runs_start_and_repair_on_top_of_a_real_ledger(project, corpus):
    real = (corpus / "gzkit/ledger.jsonl").read_bytes()
    project.write(LEDGER, real)
    shutil.copytree(corpus / "gzkit/briefs", project / "docs/design/adr")
    project.gz("obpi", "pipeline", "0.27.0-10")
    markers = project.markers()
    project.forget()
    project.gz("state", "--repair")
    assert project.markers() == markers
    assert (
        project.gate("src/gzkit/arb/paths.py"),
        project.gate("src/gzkit/cli.py"),
    ) == ("pass", "deny")
    assert project.gz("ledger", "validate", "--json").json["rows"] == 3365
    assert (project / LEDGER).read_bytes().startswith(real)
