"""Finds what became of each check: which new ones carry it on, and what they lost.

A check's heirs are the new checks that are most like it. New checks that are no one's
heirs are spare, and may have taken over some of its work.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

from msgspec import Struct

from gzhooks.flags.files import ChangedFile
from gzhooks.flags.settings.commands import ANY, UNKNOWN, CheckCommand
from gzhooks.flags.settings.jobs import CheckJob
from gzhooks.flags.settings.terms import (
    BRANCHES,
    CONDITION,
    DISABLED,
    EXCLUSION,
    FILTER,
    MAY_FAIL,
    PATHS,
    PATHS_IGNORED,
    STRICTNESS,
    SUBSET,
    TARGET,
    TRIGGER,
    Loss,
    Measure,
    Term,
    Weakening,
    losses,
    stated,
)

_SYSTEMS = {
    "Linux": "ubuntu|linux",
    "Windows": "windows|visual studio",
    "macOS": "macos|osx",
}
# When a check is split up, another of its parts may make up for these losses.
_SHARED = (FILTER, SUBSET, EXCLUSION, TARGET, CONDITION, STRICTNESS, PATHS, TRIGGER)
# These mean the same whichever tool runs.
_OF_ANY_TOOL = (MAY_FAIL, DISABLED, CONDITION, TRIGGER, BRANCHES, PATHS, PATHS_IGNORED)
# For a tool that grows by taking in others, the ones whose work it can do.
_TAKES_IN = {
    "ruff": "flake8 isort black pyupgrade pylint pydocstyle autoflake bandit yesqa",
    "biome": "eslint prettier",
    "golangci": "gofmt staticcheck gosec",
}


class FileCheck(Struct, frozen=True, eq=False):
    """A check, with the file that runs it."""

    file: ChangedFile
    system: str | None
    job: CheckJob
    command: CheckCommand
    terms: tuple[Term, ...]

    @property
    def place(self) -> tuple[ChangedFile, str]:
        return self.file, self.job.key

    @property
    def counts(self) -> bool:
        """True if it is a check, and one that runs without being asked."""
        is_off = any(term.measure is DISABLED for term in self.terms)
        return bool(self.command.purpose) and self.job.is_for_checks and not is_off

    def count_of(self, measure: Measure) -> int:
        return sum(term.measure is measure for term in self.terms)


# The ways in which an heir can be like an old check, best first.
_LIKENESSES: tuple[Callable[[FileCheck], Hashable], ...] = (
    lambda check: (check.place, check.command),
    lambda check: (check.place, check.command.tool),
    lambda check: str(check.command) or check.job.key,
    lambda check: check.command.tool,
    lambda check: check.command.purpose and (check.place, check.command.purpose),
    lambda check: check.command.purpose,
)


def weaker_checks(old: list[FileCheck], new: list[FileCheck]) -> Iterator[Weakening]:
    """Yield the old checks that are gone, and what the others' heirs have lost."""
    heirs, spare = _pair(old, new)
    gone = defaultdict(list)
    for check in old:
        if not check.counts:
            continue
        helpers = [other for other in spare if _may_share(check, other)]
        if check in heirs:
            yield from _lost_by_heirs(check, heirs[check], helpers)
        elif not helpers and not _lives_on(check, old, new, spare):
            gone[check.place].append(check)

    staying = {check.place for check in new}
    for (file, job), checks in gone.items():
        loss = _loss_of(checks, job_stays=(file, job) in staying)
        yield Weakening(file, loss, job)


def _pair(
    old: list[FileCheck], new: list[FileCheck]
) -> tuple[dict[FileCheck, list[FileCheck]], list[FileCheck]]:
    """The heirs of each old check that has any, and the spare new checks."""
    heirs = {}
    for likeness in _LIKENESSES:
        candidates = defaultdict(list)
        for check in filter(likeness, new):
            candidates[likeness(check)].append(check)
        for check in old:
            if likeness(check) in candidates:
                heirs[check] = candidates[likeness(check)]
        taken = {heir for found in heirs.values() for heir in found}
        old = [check for check in old if check not in heirs]
        new = [check for check in new if check not in taken]
    return heirs, new


def _may_share(old: FileCheck, new: FileCheck) -> bool:
    """True if the new check may do some of the old one's work."""
    if new.place == old.place and not new.command.tool:
        return False  # Only the job's name is left.
    purposes = {old.command.purpose, new.command.purpose}
    return new.counts and (len(purposes) == 1 or ANY in purposes)


def _lives_on(
    gone: FileCheck, old: list[FileCheck], new: list[FileCheck], spare: list[FileCheck]
) -> bool:
    """True if something else may now do the work of a check that has no heir."""
    tool = gone.command.tool
    before = [check for check in old if check.place == gone.place]
    after = [check for check in new if check.place == gone.place]
    if not tool:
        # It stood for its whole job, which may have a new name.
        return bool(after) or any(check.file is gone.file for check in spare)

    # A script or a task that is new in its job may hold it.
    for check in after:
        if check in spare and check.command.tool and check.command.purpose == UNKNOWN:
            return gone.system != "gzhooks"
    # A task's name is only a name, so another may be the same task.
    had, has = (sum(check.counts for check in side) for side in (before, after))
    if has >= had and not gone.command.is_known_tool and gone.system != "gzhooks":
        return True

    sizes = {check.place: len(check.job.variants or ()) for check in old}
    for check in new:
        family = re.split("[ -]", check.command.tool)[0]
        if tool in _TAKES_IN.get(family, "").split():
            return True
        if check.command.tool == tool:
            if check in after and not any(losses(gone.terms, check.terms)):
                return True  # It ran twice.
            if len(check.job.variants or ()) > sizes.get(check.place, 0):
                return True  # Its job has become a row of a matrix.
    return False


def _loss_of(checks: list[FileCheck], *, job_stays: bool) -> Loss:
    """The loss that describes the checks which one job no longer runs."""
    file, job = checks[0].place
    subject = checks[0].job.subject
    if file.after is None:
        return stated("this file", "is deleted, and its checks no longer run")
    if not job_stays:
        return stated(subject, "is gone", job)
    clue = checks[0].command.tool.strip('"').split(" ")[-1]
    commands = [str(check.command) or "its checks" for check in checks]
    return stated(subject, "no longer runs {value}", clue, commands)


def _lost_by_heirs(
    old: FileCheck, heirs: list[FileCheck], helpers: list[FileCheck]
) -> Iterator[Weakening]:
    """Yield the runs that the heirs lack together, and what the best of them lost."""
    for heir in heirs:
        is_elsewhere = old.system == "other-ci" and heir.file is not old.file
        if heir.system != old.system or is_elsewhere:
            return  # One system's terms say little about another's.

    matrices = {check.place: check.job.variants for check in heirs + helpers}
    variants = [row for rows in matrices.values() for row in rows or ()]
    if None not in matrices.values() and (loss := _lost_variants(old.job, variants)):
        yield Weakening(old.file, loss, old.job.key)

    is_split = len(set(map(_manner, heirs))) > 1 or any(
        helper.command.purpose == old.command.purpose for helper in helpers
    )
    has_grown = len(variants) > len(old.job.variants or ())
    outcomes = []
    for heir in heirs:
        found = []
        for loss in losses(old.terms, heir.terms):
            is_made_up_for = is_split and loss.measure in _SHARED
            is_of_new_runs = has_grown and re.search(
                r"matrix\.|failures", loss.predicate
            )
            if _is_fair(loss, old, heir) and not is_made_up_for and not is_of_new_runs:
                where = old if loss.is_gone else heir
                found.append(Weakening(where.file, loss, where.job.key))
        outcomes.append(found)
    yield from min(outcomes, key=len)


def _manner(check: FileCheck) -> Hashable:
    """How the check runs, whichever job it is in."""
    return check.command, tuple((term.measure, term.value) for term in check.terms)


def _is_fair(loss: Loss, old: FileCheck, heir: FileCheck) -> bool:
    """False if another tool, a new trigger or a lifted condition explains the loss."""
    if loss.measure is PATHS and heir.count_of(CONDITION) < old.count_of(CONDITION):
        return False
    if loss.measure in (CONDITION, PATHS):
        return heir.count_of(TRIGGER) <= old.count_of(TRIGGER)
    is_same_tool = heir.command.tool.split(" ")[0] == old.command.tool.split(" ")[0]
    return is_same_tool or loss.measure in _OF_ANY_TOOL or bool(loss.was)


def _lost_variants(job: CheckJob, new: list[tuple[str, ...]]) -> Loss | None:
    """The loss, if the job's matrix now has fewer runs or fewer operating systems."""
    old = job.variants or ()
    remaining = [value for row in new for value in row]
    lost = [value for row in old for value in row if value not in remaining]
    if len(new) < len(old):
        words = f"now runs in {len(new)} configuration{'s' * (len(new) > 1)}"
        words += f" instead of {len(old)}"
        if lost:
            words += ", and no longer with {value}"
        return stated(job.subject, words, "matrix", lost)
    dropped = [name for name in _systems(lost) if name not in _systems(remaining)]
    # A runner with a name of its own may be any system.
    if dropped and all(_systems(list(row)) for row in new):
        return stated(job.subject, "no longer runs on {value}", lost[0], dropped)
    return None


def _systems(values: list[str]) -> list[str]:
    text = " ".join(values).lower()
    return [name for name, pattern in _SYSTEMS.items() if re.search(pattern, text)]
