"""Judges a whole call: `writes` takes each written path, `shell_commands` the rest."""

import os
from collections.abc import Iterator

from gzhooks.gate import ADVISE, ASK, DENY, GIT_CONTROL_NAMES, Call, Verdict
from gzhooks.gate.writes import Gates, judge_write


def judge(call: Call) -> Verdict | None:
    """The first denial, or else the first question, or else the first advice."""
    first_of_kind: dict[str, Verdict] = {}
    for verdict in _verdicts(call):
        if verdict.action == DENY:
            return verdict
        first_of_kind.setdefault(verdict.action, verdict)
    return first_of_kind.get(ASK) or first_of_kind.get(ADVISE)


def _verdicts(call: Call) -> Iterator[Verdict]:
    gates = Gates()
    for path in call.written:
        verdict = judge_write(os.path.join(call.folder, path), gates)
        if verdict:
            yield verdict
    names = map(os.path.basename, call.written)
    may_be_git_file = any(name in GIT_CONTROL_NAMES for name in names)
    if call.removed or call.command is not None or may_be_git_file:
        # A plain write, the most common call, does without these modules.
        from gzhooks.gate.shell_commands import judge_effects

        yield from judge_effects(call, gates)
