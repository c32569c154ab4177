"""Judges what a shell command would do, and the files that a tool would remove.

`shell` lists the effects. A change to a file is judged as a write, and an act such as
`--no-verify` by the table in `_judge_act`. A change to a closed file has an exception
if it is not work: it undoes a stray change, or git ignores the file. Only git can tell
that, so it is asked last, and about nothing that would pass anyway.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from gzhooks.errors import GzError
from gzhooks.gate import ADVISE, ASK, DENY, Call, Verdict
from gzhooks.gate.shell import effects
from gzhooks.gate.shell.bypasses import unhooking_file
from gzhooks.gate.shell.effects import Act, Effect, Enter, FileEffect, Remove, Restore
from gzhooks.gate.writes import Gate, Gates, with_hint
from gzhooks.markers.advice import asking_for_approval, next_hint
from gzhooks.markers.index import Index, id_to_type
from gzhooks.markers.read import current_person
from gzhooks.pipeline.scope import compile_scope
from gzhooks.project import find_root, root_and_path
from gzhooks.project.layout import is_cache
from gzhooks.shortcuts import real_path
from gzhooks.text import listed

_EVERY_PATH = (
    "A run that covers every path leaves the pipeline gate open, "
    "so a human decides on it."
)
_TOO_INTRICATE = (
    "This command is too large or too deeply nested for the pipeline gate to read. "
    "Split it into simpler ones, or have a human decide on it."
)

# Each change to a closed file, with its path from the project root.
_Refused = dict[FileEffect, str]


def judge_effects(call: Call, gates: Gates) -> Iterator[Verdict]:
    """The verdicts on all that a call would do, other than its plain writes."""
    # All are read first, so that a slow ledger cannot use up the shell reader's time.
    found = []
    for effect in _effects_of(call):
        if isinstance(effect, effects.RunGz):
            _note_model(call, effect.folder)
        else:
            found.append(effect)
    yield from _verdicts(found, gates)
    if call.run_git_hook:
        hooked = (each for each in found if isinstance(each, effects.CommitOrPush))
        yield from filter(None, map(call.run_git_hook, hooked))


def _note_model(call: Call, folder: str) -> None:
    """Leave the model's name for `gz`, whose own environment does not have it."""
    from gzhooks.markers.conversations import note_model

    root = find_root(real_path(folder))
    if root and call.session:
        note_model(root, call.session, call.model)


def _effects_of(call: Call) -> list[Effect]:
    folder = call.folder or os.getcwd()
    found: list[Effect] = [Remove(os.path.join(folder, path)) for path in call.removed]
    for path in (*call.written, *call.removed):
        found += unhooking_file(os.path.join(folder, path), folder)
    if call.command is not None and call.powershell:
        from gzhooks.gate.shell.powershell import read_acts

        found += read_acts(call.command, folder)
    elif call.command is not None:
        from gzhooks.gate.shell.walk import read_effects

        found += read_effects(call.command, folder)
    return found


def _verdicts(found: list[Effect], gates: Gates) -> Iterator[Verdict]:
    # For each folder, its project's root and the prefix of its files from there.
    projects: dict[str, tuple[str, str] | None] = {}
    # By project. These wait, so that git is asked about them all at once.
    refused_in: dict[str, _Refused] = defaultdict(dict)
    for effect in found:
        folder, name = _target(effect)
        if folder not in projects:
            projects[folder] = root_and_path(os.path.join(real_path(folder), ""))
        located = projects[folder]
        if located is None:
            continue
        root, prefix = located
        gate, path = gates[root], prefix + name
        if isinstance(effect, Act):
            if verdict := _judge_act(effect, gate):
                yield verdict
        elif gate.judge(path):
            refused_in[root][effect] = path

    for root, refused in refused_in.items():
        gate = gates[root]
        exceptions = _exceptions(refused, gate)
        for effect, path in refused.items():
            if effect not in exceptions and (verdict := gate.judge(path)):
                yield verdict


def _target(effect: Effect) -> tuple[str, str]:
    """The folder that the effect is in, and the name of the entry that it changes."""
    if isinstance(effect, Act):
        return effect.folder, ""
    if isinstance(effect, effects.Write) and os.path.islink(effect.path):
        return os.path.split(os.path.realpath(effect.path))
    return os.path.split(effect.path.rstrip(os.sep))


def _judge_act(act: Act, gate: Gate) -> Verdict | None:
    if gate.project.config.gate == "off":
        return None
    program, index = gate.project.program, gate.index
    match act:
        case effects.SkipHooks(by=by):
            what = f"{by} would skip the commit checks, which an agent may not do."
            advice = (
                "Leave it out, and fix what the checks report. "
                "To see where the work stands, run:"
            )
            return Verdict(DENY, with_hint(what, advice, program.state()))
        case effects.Waive():
            what = "Only a human may waive the pipeline with an OBPI-Waiver trailer."
            advice = "Leave it out, and do the work in a run. To see or start one, run:"
            return Verdict(DENY, with_hint(what, advice, program.state()))
        case effects.GiveAttestation():
            what = (
                "An attestation is a human's word on the evidence, "
                "so an agent may not give it."
            )
            advice = "Stop here, and ask the user to run this in their own terminal:"
            advice = asking_for_approval(gate.project, None) or advice
            return Verdict(DENY, with_hint(what, advice, program.done()))
        case effects.GiveRejection():
            what = "A rejection is a human's word, so an agent may not give it."
            advice = "To go back to work on the run, reopen it:"
            return Verdict(DENY, with_hint(what, advice, program.reopen()))
        case effects.NeedsAHuman(what=what):
            return Verdict(ASK, f"{what}, so a human decides on it.")
        case effects.Unhook(by=by):
            what = f"{by} can turn the pipeline's hooks off, so a human decides on it."
            return Verdict(ASK, what)
        case effects.TooIntricate():
            return Verdict(ASK, _TOO_INTRICATE)
        case effects.Allow(patterns=patterns):
            if patterns and _covers_every_path(gate.project.root, patterns):
                return Verdict(ASK, _EVERY_PATH)
        case effects.Enter():
            if index and _would_cover_every_path(act, index):
                return Verdict(ASK, _EVERY_PATH)
        case effects.CommitOrPush():
            if index and index.runs:
                return _remind_of_runs(index)
    return None


def _covers_every_path(root: str, patterns: Iterable[str]) -> bool:
    relative = [
        os.path.relpath(pattern, root) if os.path.isabs(pattern) else pattern
        for pattern in patterns
    ]
    # Only a pattern that names everything can name this.
    return compile_scope(relative).covers("\x01/\x01")


def _would_cover_every_path(act: Enter, index: Index) -> bool:
    """True if the command would take a scope of every path from a run's brief."""
    from gzhooks.briefs.reader import find_brief

    project = index.project
    # If the id or the brief is bad then gz will refuse too, and say why.
    with suppress(GzError, OSError):
        for obpi_id in _meant_by(act, index):
            if _takes_scope_from_brief(act, obpi_id, index):
                brief = find_brief(project, obpi_id)
                if brief and _covers_every_path(project.root, brief.allowed_paths):
                    return True
    return False


def _meant_by(act: Enter, index: Index) -> list[str]:
    """The OBPIs that the command could act on."""
    from gzhooks.ledger.fold import fold
    from gzhooks.runs.lookup import full_id, last_completed

    project = index.project
    if act.obpi:
        return [full_id(project, fold(project).state, act.obpi)]
    person = current_person(project.root)
    own = [marker.obpi_id for marker in index.markers_of(person)]
    if own or not act.reopens:
        return own
    last = last_completed(project, person, to_amend=True)
    return [last] if last else []


def _takes_scope_from_brief(act: Enter, obpi_id: str, index: Index) -> bool:
    """True if the command reads the brief's scope, and the run's could grow wider."""
    for run in index.runs:
        if run.marker.obpi_id == obpi_id:
            scope = run.marker.gzhooks.allowed_paths
            return act.reopens and not _covers_every_path(index.project.root, scope)
    return True


def _remind_of_runs(index: Index) -> Verdict | None:
    own = index.markers_of(current_person(index.project.root))
    lines = []
    for marker in own:
        where = f"{marker.obpi_id} is unfinished: it is at {marker.current_stage}"
        if marker.blockers:
            where += f", and blocked: {listed(marker.blockers, 3)}"
        hint = next_hint(marker, index.project, id_to_type(marker, own))
        lines.append(f"{where}. A commit does not complete it. {hint}")
    return Verdict(ADVISE, "\n".join(lines)) if own else None


def _exceptions(refused: _Refused, gate: Gate) -> set[FileEffect]:
    """The refused changes that pass anyway: undoing a stray edit, or ignored files."""
    root = gate.project.root
    ordinary = {
        effect: path
        for effect, path in refused.items()
        if not isinstance(effect, Restore) and not _is_protected(path, gate)
    }
    try:
        found = _back_to_head(refused, root)
        found |= _never_committed(ordinary, root)
        found |= _ignored(ordinary, root)
    except (GzError, OSError):
        return set()  # If git cannot tell, the changes stay refused.
    return found


def _is_protected(path: str, gate: Gate) -> bool:
    """True for our own files, which are no build output even if git ignores them."""
    return gate.project.is_ledger(path) or is_cache(path) or path in gate.controls


def _back_to_head(refused: _Refused, root: str) -> set[FileEffect]:
    """The restores from HEAD by another name, such as that of the current branch."""
    from gzhooks.gate.shell.git import tree_of

    restored = [effect for effect in refused if isinstance(effect, Restore)]
    if not restored:
        return set()
    sources = {"HEAD", *(effect.source for effect in restored)}
    trees = {source: tree_of(source, root) for source in sources}
    if trees["HEAD"] is None:
        return set()
    return {effect for effect in restored if trees[effect.source] == trees["HEAD"]}


def _never_committed(refused: _Refused, root: str) -> set[FileEffect]:
    """The uses of `git rm` that undo a stray new file, once it is staged."""
    from gzhooks.git.run import records, run_git

    removed = [each for each in refused if isinstance(each, effects.RemoveTracked)]
    if not removed:
        return set()
    options = ("--cached", "--ita-visible-in-index", "--no-renames", "--diff-filter=A")
    answer = run_git(root, "diff", *options, "--relative", "--name-only", "-z").stdout
    added = set(map(os.fsdecode, records(answer)))
    return {effect for effect in removed if refused[effect] in added}


def _ignored(refused: _Refused, root: str) -> set[FileEffect]:
    """The changes to ignored files, such as logs. A tracked file is never one."""
    from gzhooks.git.run import as_records, records, run_git

    if not refused:
        return set()
    # Without `./`, git would read a leading colon as pathspec magic.
    names = as_records([os.fsencode(f"./{path}") for path in refused.values()])
    answer = run_git(root, "check-ignore", "-z", "--stdin", stdin=names).stdout
    ignored = {os.fsdecode(name).removeprefix("./") for name in records(answer)}
    return {effect for effect, path in refused.items() if path in ignored}
