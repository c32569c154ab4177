"""Compares the checks and the settings before a whole change with those after it.

Files are not compared one by one, so whatever moves to another file is no loss.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

from msgspec import Struct

from gzhooks.flags.files import ChangedFile
from gzhooks.flags.settings import SettingsKind
from gzhooks.flags.settings.commands import ANY
from gzhooks.flags.settings.documents import Settings, parse
from gzhooks.flags.settings.jobs import JobCheck, checks_in
from gzhooks.flags.settings.terms import (
    CONDITION,
    DISABLED,
    EXCLUSION,
    FILTER,
    MAY_FAIL,
    MINIMUM,
    PATHS,
    PATHS_IGNORED,
    RULE_OFF,
    RULE_ON,
    STRICTNESS,
    SUBSET,
    TARGET,
    TRIGGER,
    UNMEASURED,
    Loss,
    Measure,
    Term,
    covers,
    losses,
)
from gzhooks.flags.settings.tools import (
    RIVALS,
    TEST_RUNNERS,
    own_losses,
    sections,
    terms_of,
)
from gzhooks.pipeline.events import Flag
from gzhooks.text import listed

_MANIFESTS = ("package.json", "pyproject.toml")
_SYSTEMS = {
    "Linux": "ubuntu|linux",
    "Windows": "windows|visual studio",
    "macOS": "macos|osx",
}
# What these take from one check, another can make up for.
_SHARES = (FILTER, SUBSET, EXCLUSION, TARGET, CONDITION, STRICTNESS, PATHS)
# These mean the same whichever tool runs.
_OF_ANY_TOOL = (MAY_FAIL, DISABLED, CONDITION, TRIGGER, PATHS, PATHS_IGNORED)
# Tools whose work the key can do too.
_REPLACES = {
    "ruff": "flake8 isort black pyupgrade pylint pydocstyle autoflake bandit yesqa",
    "biome": "eslint prettier",
    "golangci-lint": "gofmt staticcheck gosec",
}


class _Placed(Struct, frozen=True, eq=False):
    """A check, and the file that runs it."""

    file: ChangedFile
    kind: SettingsKind
    check: JobCheck


class _ToolConfig(Struct):
    """One tool's settings in one folder, from however many files."""

    files: dict[Term, ChangedFile] = {}
    # True if it builds on another config, which may hold what this one lacks.
    inherits: bool = False


class _Side(Struct):
    """The checks and the settings before the change, or after it."""

    checks: list[_Placed] = []
    # By folder, tool, and the file's name if it is one of several for the tool.
    configs: dict[tuple[str, str, str], _ToolConfig] = {}

    def add(self, file: ChangedFile, kind: SettingsKind, document: Settings) -> None:
        for check in checks_in(document, file.path, kind.owner):
            self.checks.append(_Placed(file, kind, check))
        is_variant = re.match(r"tsconfig|(jest|vitest)[.-](?!config\.\w+$)", file.name)
        for tool, settings in sections(document, kind.owner).items():
            key = (posixpath.dirname(file.path), tool, file.name if is_variant else "")
            config = self.configs.setdefault(key, _ToolConfig())
            config.files |= dict.fromkeys(terms_of(tool, settings), file)
            config.inherits |= any(re.match(r"extends?$|\.\.\.", k) for k in settings)

    def values_in_checks(self) -> set[tuple[Measure, str]]:
        return {(t.measure, t.value) for each in self.checks for t in each.check.terms}

    def values_in_configs(self) -> set[tuple[Measure, str]]:
        return {
            (t.measure, t.value) for each in self.configs.values() for t in each.files
        }


class _Weakening(Struct, frozen=True):
    file: ChangedFile
    subject: str
    predicate: str
    # What the line to show holds, best first.
    clues: tuple[str, ...]
    is_removal: bool
    # The key from which to look for that line.
    job: str = ""


# Each says when a new check carries on an old one. The first that fits decides.
_LIKENESSES: tuple[Callable[[_Placed], Hashable], ...] = (
    lambda it: (it.file, it.check.job.key, str(it.check.command)),
    lambda it: (it.file, it.check.job.key, it.check.command.tool),
    lambda it: str(it.check.command) or it.check.job.key,
    lambda it: it.check.command.tool or it.check.job.key,
    lambda it: (it.file, it.check.job.key, it.check.command.purpose),
    lambda it: it.check.command.purpose,
)


class SettingsChange:
    """The settings files of a change, on both its sides."""

    def __init__(self, files: list[ChangedFile]) -> None:
        self._old, self._new = _Side(), _Side()
        self._found: list[_Weakening] = []
        self._added = [file.path for file in files if file.before is None]
        self._deleted = [
            file.old_path
            for file in files
            if file.after is None or file.old_path != file.path
        ]

    def add(
        self,
        file: ChangedFile,
        old_kind: SettingsKind | None,
        new_kind: SettingsKind | None,
    ) -> None:
        """Take in a file. Raises ValueError, and takes neither side, if one is unreadable."""
        old = _parsed(file.before, old_kind, "before the change, ")
        new = _parsed(file.after, new_kind, "")
        try:
            _Side().add(file, *old) if old else None
            _Side().add(file, *new) if new else None
        except RecursionError:
            raise ValueError("its jobs extend each other in a circle") from None
        if old and old[0].owner == "gzhooks":
            self._found += _own_weakenings(file, old, new)
            return
        if old:
            self._old.add(file, *old)
        if new and new[0].owner != "gzhooks":
            self._new.add(file, *new)

    def warnings(self) -> Iterator[Flag]:
        """Yield one warning for each thing that a file now runs or demands less of."""
        old, new = self._old, self._new
        # An option that goes from a command line to a config, or back, has only moved.
        in_configs = old.values_in_configs() ^ new.values_in_configs()
        in_checks = old.values_in_checks() ^ new.values_in_checks()

        kept = [
            each for each in old.checks if not self._left_with_its_package(each.file)
        ]
        found = [
            *self._found,
            *_weaker_checks(
                kept, new.checks, lambda loss: self._real(loss, in_configs)
            ),
            *self._weaker_configs(in_checks),
        ]
        alike = defaultdict(list)
        for each in found:
            alike[each.file, each.predicate].append(each)
        return map(_warning, alike.values())

    def _weaker_configs(self, moved: set[tuple[Measure, str]]) -> Iterator[_Weakening]:
        old_configs, new_configs = self._old.configs, self._new.configs
        arrived = {tool for _, tool, _ in new_configs.keys() - old_configs.keys()}
        for key in old_configs | new_configs:
            folder, tool, variant = key
            if key not in new_configs:
                rivals = next((each for each in RIVALS if tool in each), {tool})
                stays = any(k[0] == folder and k[1] in rivals for k in new_configs)
                if variant or stays or arrived & rivals or tool == "tsc":
                    continue
            elif key not in old_configs:
                # A linter's first config only begins to check. A runner ran without.
                was_elsewhere = any(
                    k[1] in TEST_RUNNERS
                    for k in old_configs.keys() - new_configs.keys()
                )
                is_new = _has_manifest(folder, self._added)
                if tool not in TEST_RUNNERS or variant or is_new or was_elsewhere:
                    continue
            old = old_configs.get(key, _ToolConfig())
            new = new_configs.get(key, _ToolConfig())
            for loss in _config_losses(old, new):
                file = (old if loss.is_gone else new).files[loss.terms[0]]
                real = self._real(loss, moved)
                if real and not self._left_with_its_package(file):
                    yield _weakening(file, real)

    def _real(self, loss: Loss, moved: set[tuple[Measure, str]]) -> Loss | None:
        """The loss without terms that moved, or that name files that came or went."""
        files = self._deleted if loss.is_gone else self._added
        terms = []
        for term in loss.terms:
            has_moved = (term.measure, term.value) in moved and not loss.was
            names_files = term.measure in (TARGET, PATHS) and loss.is_gone
            if names_files:
                is_moot = any(
                    covers([term.value, f"**/{term.value}"], p) for p in files
                )
            else:
                is_moot = term.measure in (EXCLUSION, UNMEASURED) and any(
                    f"/{path}".endswith("/" + term.value.lstrip("*./"))
                    for path in files
                )
            if not has_moved and not is_moot:
                terms.append(term)
        return Loss(terms, loss.is_gone, loss.was) if terms else None

    def _left_with_its_package(self, file: ChangedFile) -> bool:
        folder = posixpath.dirname(file.path)
        return file.after is None and _has_manifest(folder, self._deleted)


def _parsed(
    text: str | None, kind: SettingsKind | None, when: str
) -> tuple[SettingsKind, Settings] | None:
    if text is None or kind is None:
        return None
    try:
        return kind, parse(text, kind.syntax)
    except ValueError as error:
        raise ValueError(f"{when}{error}") from None


def _has_manifest(folder: str, paths: list[str]) -> bool:
    return any(posixpath.join(folder, name) in paths for name in _MANIFESTS)


def _own_weakenings(
    file: ChangedFile,
    old: tuple[SettingsKind, Settings],
    new: tuple[SettingsKind, Settings] | None,
) -> Iterator[_Weakening]:
    """Yield what our own config lost. No other file can make up for that."""
    if new is None:
        yield _Weakening(file, "the config of gzhooks", "is gone", (), is_removal=True)
        return
    before, after = _Side(), _Side()
    before.add(file, *old)
    after.add(file, *new)
    yield from _weaker_checks(before.checks, after.checks, lambda loss: loss)
    for loss in own_losses(old[1], new[1]):
        yield _weakening(file, loss)


def _config_losses(old: _ToolConfig, new: _ToolConfig) -> Iterator[Loss]:
    before, after = list(old.files), list(new.files)
    gains = {loss.terms[0].measure for loss in losses(after, before) if loss.is_gone}
    for loss in losses(before, after):
        measure = loss.terms[0].measure
        # Exceptions come with new rules, and `strict` stands in for its parts.
        is_trade = measure in (RULE_ON, RULE_OFF, STRICTNESS) and gains & {
            RULE_ON,
            STRICTNESS,
        }
        if not is_trade and not (loss.is_gone and new.inherits):
            yield loss


def _weaker_checks(
    old: list[_Placed], new: list[_Placed], real: Callable[[Loss], Loss | None]
) -> Iterator[_Weakening]:
    """Yield what is gone of the old checks, or weaker in those that carry them on."""
    heirs, spare = _pair(old, new)
    gone = defaultdict(list)
    for each in filter(_counts, old):
        helpers = [other for other in spare if _may_share(each, other)]
        if each in heirs:
            yield from _weaker_check(each, heirs[each], helpers, real)
        elif not helpers and not _lives_on(each, old, new, spare):
            gone[each.file, each.check.job.subject].append(each)

    for (file, subject), checks in gone.items():
        job = checks[0].check.job.key
        tools = list(dict.fromkeys(each.check.command.tool for each in checks))
        commands = list(dict.fromkeys(str(each.check.command) for each in checks))
        stays = any(each.file is file and each.check.job.key == job for each in new)
        if file.after is None:
            subject, predicate = "this file", "is deleted, and its checks no longer run"
        elif stays or _line_with(file.new_lines, _key_pattern(job)):
            predicate = f"no longer runs {listed(commands, 3) or 'its checks'}"
        else:
            predicate, tools = "is gone", []
        clues = (*(tool.strip('"').split(" ")[-1] for tool in tools), job)
        yield _Weakening(file, subject, predicate, clues, True, job)


def _counts(placed: _Placed) -> bool:
    """True if it is a check, and one that ran by itself."""
    measures = {term.measure for term in placed.check.terms}
    is_workflow = placed.kind.owner == "github" and placed.check.job.key != "runs"
    is_started = TRIGGER in measures or not is_workflow
    return (
        bool(placed.check.command.purpose) and is_started and DISABLED not in measures
    )


def _pair(
    old: list[_Placed], new: list[_Placed]
) -> tuple[dict[_Placed, list[_Placed]], list[_Placed]]:
    """The new checks that carry on each old one, and those that carry on none."""
    heirs = {}
    for likeness in _LIKENESSES:
        candidates = defaultdict(list)
        for each in new:
            if likeness(each):
                candidates[likeness(each)].append(each)
        for each in old:
            if likeness(each) in candidates:
                heirs[each] = candidates[likeness(each)]
        taken = {heir for found in heirs.values() for heir in found}
        old = [each for each in old if each not in heirs]
        new = [each for each in new if each not in taken]
    return heirs, new


def _may_share(old: _Placed, new: _Placed) -> bool:
    """True if the new check may do some of the old one's work."""
    purposes = {old.check.command.purpose, new.check.command.purpose}
    return _counts(new) and (len(purposes) == 1 or ANY in purposes)


def _lives_on(
    gone: _Placed, old: list[_Placed], new: list[_Placed], spare: list[_Placed]
) -> bool:
    """True if something else may now do the work of a check that has no heir."""
    command, job = gone.check.command, gone.check.job
    # A script or a task that is new in its job may hold it.
    if any(each.file is gone.file and each.check.job.key == job.key for each in spare):
        return True
    sizes = {each.check.job.key: len(each.check.job.variants or ()) for each in old}
    for each in new:
        other = each.check
        is_same_job = each.file is gone.file and other.job.key == job.key
        if is_same_job and (not command.tool or str(other.command) == str(command)):
            return True
        has_grown = len(other.job.variants or ()) > sizes.get(other.job.key, 0)
        if other.command.tool == command.tool and has_grown:
            return True
        replaced = _REPLACES.get(
            re.split("[ ]|-(?=check|format)", other.command.tool)[0], ""
        )
        if command.tool in replaced.split():
            return True
    return False


def _weaker_check(
    old: _Placed,
    heirs: list[_Placed],
    helpers: list[_Placed],
    real: Callable[[Loss], Loss | None],
) -> Iterator[_Weakening]:
    """Yield what the best of a check's heirs has lost."""
    if any(heir.kind.owner != old.kind.owner for heir in heirs):
        return  # One system's terms say little about another's.
    jobs = {(each.file, each.check.job) for each in heirs + helpers}
    matrices = [job.variants for _, job in jobs]
    variants = [row for rows in matrices for row in rows or ()]
    was = old.check.job.variants
    job = heirs[0].check.job
    if was and None not in matrices and (lost := _lost_variants(was, variants)):
        predicate, clues = lost
        yield _Weakening(
            old.file, old.check.job.subject, predicate, clues, True, old.check.job.key
        )

    is_split = len({each.check.terms for each in heirs}) > 1 or any(
        each.check.command.purpose == old.check.command.purpose for each in helpers
    )
    has_grown = len(variants) > len(was or ())
    outcomes = []
    for heir in heirs:
        found = []
        for loss in losses(list(old.check.terms), list(heir.check.terms)):
            measure = loss.terms[0].measure
            is_other_tool = heir.check.command.tool != old.check.command.tool
            if is_other_tool and measure not in _OF_ANY_TOOL and not loss.was:
                continue
            if is_split and measure in _SHARES:
                continue
            # Such a term is usually about the runs that are new.
            if has_grown and "matrix." in loss.predicate + "":
                continue
            if kept := real(loss):
                placed = old if loss.is_gone else heir
                found.append(_weakening(placed.file, kept, placed.check.job.key))
        outcomes.append(found)
    yield from min(outcomes, key=len)


def _lost_variants(
    old: tuple[tuple[str, ...], ...], new: list[tuple[str, ...]]
) -> tuple[str, tuple[str, ...]] | None:
    """What to say if a matrix has fewer runs or systems, with the values that it lost."""
    remaining = {value for row in new for value in row}
    values = dict.fromkeys(value for row in old for value in row)
    lost = [value for value in values if value not in remaining]
    if len(new) < len(old):
        words = f", and no longer with {listed(lost, 5)}" if lost else ""
        return f"now runs in {len(new)} of {len(old)} configurations{words}", (
            *lost,
            "matrix",
        )
    systems = _systems(list(remaining))
    dropped = [name for name in _systems(lost) if name not in systems]
    # A runner with a name of its own may be any system.
    if dropped and all(_systems(list(row)) for row in new):
        return f"no longer runs on {listed(dropped)}", tuple(lost)
    return None


def _systems(values: list[str]) -> list[str]:
    text = " ".join(values).lower()
    return [name for name, pattern in _SYSTEMS.items() if re.search(pattern, text)]


def _weakening(file: ChangedFile, loss: Loss, job: str = "") -> _Weakening:
    term = loss.terms[0]
    is_number = term.measure == MINIMUM
    clues = (term.name, term.value) if is_number else (term.value, term.name)
    start = job if job in term.subject else ""
    return _Weakening(file, term.subject, loss.predicate, clues, loss.is_gone, start)


def _warning(alike: list[_Weakening]) -> Flag:
    first = alike[0]
    subject, *others = dict.fromkeys(each.subject for each in alike)
    # A tool's name keeps its case.
    subject = re.sub(r"^th(e|is) ", lambda word: word[0].capitalize(), subject)
    message = f"{subject} {first.predicate}"
    if others:
        message += f"; the same goes for {listed(others, 3)}"
    return first.file.warning(
        "check-weakened", message, _line_of(first), removed=first.is_removal
    )


def _line_of(weakening: _Weakening) -> int | None:
    """The first line of the job with a clue on it, and a changed one if there is one."""
    file = weakening.file
    lines = file.old_lines if weakening.is_removal else file.new_lines
    others = file.new_lines if weakening.is_removal else file.old_lines
    start = _line_with(lines, _key_pattern(weakening.job)) if weakening.job else None
    changed = file.removed_lines if weakening.is_removal else file.added_lines
    del others
    for only_changed in (True, False):
        for clue in filter(None, weakening.clues):
            for number, line in enumerate(lines, 1):
                is_candidate = number in changed or not only_changed
                if (
                    number >= (start or 1)
                    and is_candidate
                    and clue in line.partition(" #")[0]
                ):
                    return number
    return start or min(changed, default=None)


def _key_pattern(job: str) -> str:
    name = re.escape(job)
    return rf"""\s*(["'\[]?{name}["']?\s*[:=\]]|(- )?id: {name}$)"""


def _line_with(lines: list[str], pattern: str) -> int | None:
    matches = re.compile(pattern).match
    return next((n for n, line in enumerate(lines, 1) if matches(line)), None)
