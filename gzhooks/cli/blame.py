"""`gz blame`: show who approved each line of a file, with a key to the runs."""

import os
from collections import defaultdict
from collections.abc import Iterator

from gzhooks.audit.signatures import attestors_of
from gzhooks.blame.lines import Blame, LineStatus, Vouched, blame
from gzhooks.blame.runs import BlamedRun
from gzhooks.cli.console import Arguments, page, say_json
from gzhooks.errors import GzError
from gzhooks.git.blame import GitLine
from gzhooks.git.worktrees import find_location
from gzhooks.hints import Hint, Program
from gzhooks.markers.read import read_state
from gzhooks.paragraphs import Columns, Paragraph, Tone, Toned
from gzhooks.pipeline.events import agents_and_models
from gzhooks.project import require_root, root_and_path
from gzhooks.project.layout import program_in
from gzhooks.runs.lookup import typed_path
from gzhooks.text import counted, listed, one_line, shortened

# Longer names are not padded to, and several runs' are counted instead.
_WIDEST = 32
_TONES: dict[LineStatus, Tone] = {
    "attested": "name",
    "excepted": "warning",
    "unattested": "bad",
    "before-setup": "faint",
}


def cmd_blame(args: Arguments) -> int:
    root, path = _locate(args.path)
    active = [run.marker.obpi_id for run in read_state(root).runs]
    found = blame(find_location(root), path, args.ranges, active)
    if args.json:
        say_json(_as_json(found, path))
    elif found.lines:
        page(root, "blame", *_annotated(found), "", *_key(found, program_in(root)))
    return 0


def _locate(typed: str) -> tuple[str, str]:
    """Return the root of the project that holds the file, and its path from there."""
    shown, located = one_line(typed), root_and_path(typed_path(typed))
    if located is None:
        message = f"{shown} is outside the project, {one_line(require_root())}."
        raise GzError("BAD_PATH", message, "Give a file of the project.")
    log = program_in(located[0]).log
    if os.path.isdir(typed) and not os.path.islink(typed):
        hint = Hint("To see its runs:", log(os.path.join(".", typed)))
        raise GzError("BAD_PATH", f"{shown} is a folder.", hint)
    if not os.path.lexists(typed):
        hint = Hint("If it was deleted, this shows its runs:", log(typed))
        raise GzError("BAD_PATH", f"There is no file {shown}.", hint)
    return located


def _as_json(found: Blame, path: str) -> dict[str, object]:
    lines = [
        {
            "line": line.number,
            "commit": line.commit,
            "runs": vouched.ids,
            "status": vouched.status,
            "attestors": vouched.attestors,
            "exception": vouched.exception.kind if vouched.exception else None,
            "text": line.text,
        }
        for line, vouched in found.lines
    ]
    by_id = defaultdict(list)
    for run in found.runs:
        by_id[run.obpi_id].append(run)
    runs = {obpi_id: _together(runs) for obpi_id, runs in by_id.items()}
    return {"path": path, "guarded": found.is_guarded, "lines": lines, "runs": runs}


def _together(runs: list[BlamedRun]) -> dict[str, object]:
    """Return the JSON of one OBPI's runs."""
    checks = (check for run in runs for check in run.checks)
    return {
        "attestors": attestors_of(each for run in runs for each in run.attestations),
        "signatures": [each for run in runs for each in run.signatures],
        **agents_and_models([agent for run in runs for agent in run.agents]),
        "checks": [
            {"command": each.command, "exit_code": each.exit_code, "tests": each.tests}
            for each in checks
        ],
        "warnings": [flag for run in runs for flag in run.warnings],
        "despite": next((run.despite for run in runs if run.despite), None),
        "changes": [run.change for run in runs if run.change],
    }


def _annotated(found: Blame) -> Iterator[Paragraph]:
    """Yield each line after its commit, run, attestor, date and number."""
    cells = {each: _cells(found, each) for _, each in found.lines}
    columns = zip(*cells.values(), strict=True)
    widths = [min(_WIDEST, max(map(len, column))) for column in columns]
    digits = len(str(max(line.number for line, _ in found.lines)))
    for line, vouched in found.lines:
        label, who = map(str.ljust, cells[vouched], widths)
        yield [
            Toned(_commit(line), "faint"),
            " (",
            Toned(label, _TONES[vouched.status]),
            f" {who} {line.date} {line.number:>{digits}}) ",
            line.text.removesuffix("\r"),
        ]


def _commit(line: GitLine) -> str:
    return (line.commit or "0" * 10)[:10]


def _cells(found: Blame, vouched: Vouched) -> tuple[str, str]:
    """Return what vouches for a line, and who."""
    if vouched.exception:
        return f"excepted: {vouched.exception.kind}", ""
    if vouched.status != "attested":
        return vouched.status, ""
    label = ",".join(found.names[obpi_id] for obpi_id in vouched.ids)
    if len(vouched.ids) > 1 and len(label) > _WIDEST:
        label = counted(len(vouched.ids), "run")
    who = one_line(", ".join(vouched.attestors))
    return label, shortened(who, _WIDEST - 3)


def _key(found: Blame, program: Program) -> Iterator[Paragraph]:
    runs = found.runs
    if runs:
        header = ("RUN", "ATTESTED BY", "AGENT", "CHECKS", "CHANGE")
        yield Columns([_row(run, found.names[run.obpi_id]) for run in runs], header)
        yield ""
    for run in runs:
        for caution in _cautions(run):
            yield Toned(one_line(f"{found.names[run.obpi_id]} {caution}"), "warning")
    remarks = (_remark(found, line, vouched) for line, vouched in found.lines)
    yield from dict.fromkeys(filter(None, remarks))
    example = next((run for run in runs if run.change), None)
    if example:
        diff = program.diff(example.obpi_id, example.change)
        yield Hint("To see the change that a run's attestor was shown:", diff)


def _row(run: BlamedRun, name: str) -> list[str | Toned]:
    who = listed(run.attestors) or "-"
    signers = [str(each.signer) for each in run.signatures if each.trusted]
    if signers:
        who += f", signed as {listed(list(dict.fromkeys(signers)))}"
    failed = sum(bool(check.exit_code) for check in run.checks)
    checks = f"{len(run.checks) - failed} passed" if run.checks else "none"
    if failed:
        checks += f", {failed} FAILED"
    agents = listed([str(each) for each in run.agents]) or "-"
    return [Toned(name, "name"), who, agents, checks, (run.change or "-")[:12]]


def _cautions(run: BlamedRun) -> Iterator[str]:
    """Yield warnings about a run. Each ends a sentence that begins with its name."""
    if run.despite:
        yield f"was attested although checks failed: {run.despite}"
    if run.warnings:
        kinds = listed(list(dict.fromkeys(flag.kind for flag in run.warnings)))
        yield f"was attested despite {counted(len(run.warnings), 'warning')}: {kinds}"
    for each in run.signatures:
        if not each.trusted:
            yield f"is signed as {each.signer}, which does not count: {each.reason}"


def _remark(found: Blame, line: GitLine, vouched: Vouched) -> str | None:
    """Return the legend's sentence on a line's status, if it needs one."""
    names = ", ".join(found.names[obpi_id] for obpi_id in vouched.ids)
    if vouched.exception and vouched.exception.kind == "revert":
        whose = f", and brings back lines of {names}" if names else ""
        return f"{_commit(line)} reverts {vouched.exception.detail[:10]}{whose}."
    if vouched.exception:
        return str(vouched.exception)
    if vouched.status == "before-setup":
        return "before-setup: the line is older than the project's ledger."
    if line.commit is None:
        return f"{_commit(line)} is not committed yet."
    if vouched.status == "unattested":
        why = "A forge's review may have covered it."
        if not found.is_guarded:
            why = "The file needs no run."
        return f"unattested: no run attested the change as it was committed. {why}"
    if len(vouched.ids) > 1:
        return f"{_commit(line)} joins {names}. Its lines may be any of theirs."
    if any(run.is_followed for run in vouched.runs):
        return f"{names} was completed by another tool, which keeps its own evidence."
    if any(line.path == run.brief for run in vouched.runs):
        return f"This is the brief of {names}, whose review only named it."
    return None
