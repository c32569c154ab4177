"""`gz blame`: show who approved each line of a file, with a key to the runs."""

import os
from collections.abc import Iterator

from msgspec.structs import asdict

from gzhooks.blame.lines import Blame, LineStatus, Vouched, blame
from gzhooks.blame.runs import BlamedRun
from gzhooks.cli.console import Arguments, page, say_json
from gzhooks.errors import GzError
from gzhooks.git.blame import GitLine
from gzhooks.git.worktrees import find_location
from gzhooks.hints import Hint, Program
from gzhooks.paragraphs import Columns, Paragraph, Tone, Toned
from gzhooks.pipeline.events import agents_and_models
from gzhooks.project import require_root, root_and_path
from gzhooks.project.layout import program_in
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
    found = blame(find_location(root), path, args.ranges)
    if args.json:
        say_json(_as_json(found, path))
    elif found.lines:
        page(root, "blame", *_annotated(found), "", *_key(found, program_in(root)))
    return 0


def _locate(typed: str) -> tuple[str, str]:
    """Return the root of the project that holds the file, and its path from there."""
    folder, name = os.path.split(os.path.abspath(typed))
    # A link is blamed itself, as in git.
    real = os.path.join(os.path.realpath(folder), "")
    if os.path.isdir(typed) and not os.path.islink(typed):
        message = f"{one_line(typed)} is a folder."
        hint = Hint(
            "To see its runs:", program_in(require_root()).log(os.path.join(".", typed))
        )
        raise GzError("BAD_PATH", message, hint)
    located = root_and_path(real)
    if located is None:
        message = (
            f"{one_line(typed)} is outside the project, {one_line(require_root())}."
        )
        raise GzError("BAD_PATH", message, "Give a file of the project.")
    root, prefix = located
    if not os.path.lexists(typed):
        message = f"There is no file {one_line(typed)}."
        hint = Hint("To see the runs that changed it:", program_in(root).log(typed))
        raise GzError("BAD_PATH", message, hint)
    return root, prefix + name


def _as_json(found: Blame, path: str) -> dict[str, object]:
    lines = [
        {
            "line": line.number,
            "commit": line.commit,
            "runs": vouched.ids,
            "status": vouched.status,
            "exception": vouched.exception.kind if vouched.exception else None,
            "text": line.text,
        }
        for line, vouched in found.lines
    ]
    runs = {
        obpi_id: asdict(run) | agents_and_models(run.agents)
        for obpi_id, run in found.runs.items()
    }
    return {"path": path, "guarded": found.is_guarded, "lines": lines, "runs": runs}


def _annotated(found: Blame) -> Iterator[Paragraph]:
    """Yield each line after its commit, run, attestor, date and number."""
    cells = {each: _cells(found, each) for _, each in found.lines}
    widths = [
        min(_WIDEST, max(map(len, column)))
        for column in zip(*cells.values(), strict=True)
    ]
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
    runs = [found.runs[obpi_id] for obpi_id in vouched.ids]
    label = ",".join(run.name for run in runs)
    if len(runs) > 1 and len(label) > _WIDEST:
        label = counted(len(runs), "run")
    attestors = dict.fromkeys(name for run in runs for name in run.attestors)
    return label, shortened(one_line(", ".join(attestors)), _WIDEST - 3)


def _key(found: Blame, program: Program) -> Iterator[Paragraph]:
    if found.runs:
        header = ("RUN", "ATTESTED BY", "AGENT", "CHECKS")
        yield Columns([_row(run) for run in found.runs.values()], header)
        yield ""
    for run in found.runs.values():
        yield from (Toned(one_line(text), "warning") for text in _cautions(run))
    remarks = (_remark(found, line, vouched) for line, vouched in found.lines)
    yield from dict.fromkeys(filter(None, remarks))
    reviewed = [run for run in found.runs.values() if run.changes]
    if reviewed:
        diff = program.diff(reviewed[0].name, reviewed[0].changes[0])
        yield Hint("To see the change that a run's attestor was shown:", diff)


def _row(run: BlamedRun) -> list[str | Toned]:
    who = listed(run.attestors) or "-"
    signers = [str(each.signer) for each in run.signatures if each.trusted]
    if signers:
        who += f", signed as {listed(list(dict.fromkeys(signers)))}"
    failed = sum(bool(check.exit_code) for check in run.checks)
    checks = f"{len(run.checks) - failed} passed" if run.checks else "none"
    if failed:
        checks += f", {failed} FAILED"
    agents = listed([str(each) for each in run.agents]) or "-"
    return [Toned(run.name, "name"), who, agents, checks]


def _cautions(run: BlamedRun) -> Iterator[str]:
    if run.despite:
        yield f"{run.name} was attested although checks failed: {run.despite}"
    if run.warnings:
        kinds = listed(list(dict.fromkeys(flag.kind for flag in run.warnings)))
        count = counted(len(run.warnings), "warning")
        yield f"{run.name} was attested despite {count}: {kinds}"
    for each in run.signatures:
        if not each.trusted:
            yield f"{run.name}: {each.signer}'s signature does not count: {each.reason}"


def _remark(found: Blame, line: GitLine, vouched: Vouched) -> str | None:
    """Return what the key says of a line's status, if it needs words."""
    names = ", ".join(found.runs[obpi_id].name for obpi_id in vouched.ids)
    if vouched.exception and vouched.exception.kind == "revert":
        whose = f", and brings back lines of {names}" if names else ""
        return f"{_commit(line)} reverts {vouched.exception.detail[:10]}{whose}."
    if vouched.exception:
        return str(vouched.exception)
    if vouched.status == "before-setup":
        return "before-setup: the line is older than the project's ledger."
    if line.commit is None:
        return f"{_commit(line)} is not committed yet."
    if vouched.status == "unattested" and not found.is_guarded:
        return "unattested: no completed run has the line. The file needs none."
    if vouched.status == "unattested":
        return "unattested: no completed run has the line. A forge's review may have."
    if len(vouched.ids) > 1:
        return f"{_commit(line)} joins {names}. Its lines may be any of theirs."
    if any(run.state.followed for run in vouched.runs):
        return f"{names} was completed by another tool, which keeps its own evidence."
    return None
