"""Decides which checks a change must pass, and which files each result stands for.

A check applies to every change, unless the config gives it `paths` or it has
`{changed}`. Its result stands for all files or, with `paths`, for those alone.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct

from gzhooks.errors import GzError
from gzhooks.git.objects import Objects
from gzhooks.git.repository import Repository
from gzhooks.git.versions import SUBMODULE_MODE, mode_of
from gzhooks.pipeline.events import Resumed, canonical
from gzhooks.pipeline.history import History, verifications
from gzhooks.pipeline.scope import Scope, compile_patterns, compile_scope
from gzhooks.project.layout import CONFIG, Config, PathsCheck
from gzhooks.text import listed, one_line

# It loads the parsers of a brief, which `gz flags` does not need.
if TYPE_CHECKING:
    from gzhooks.briefs.verification import Verification

# Quotes around it are part of it. In `${changed}` and `f"{changed}"` it is not ours.
_PLACEHOLDER = re.compile(
    r"""(?<![$\w"'])(?P<quote>["']?)\{changed(?::(?P<patterns>[^{}]*))?\}(?P=quote)"""
)
# This keeps the arguments of one call far below any system's limit.
_MOST_FILES = 500

PathKind = Literal["regular file", "submodule", "other"]
# Gives each path of the change. Most checks need no such list, and making it may need
# history that a shallow clone lacks.
ChangedPaths = Callable[[], dict[str, PathKind]]


class Script(NamedTuple):
    """A check or a formatter, as it runs for one change."""

    command: str
    # The `paths` of each entry that has the command. None if one has no such limit.
    scopes: list[Scope] | None = None
    # What `{changed}` stands for, if the command has it.
    files: list[str] | None = None

    def covers(self, path: str, *, is_submodule: bool = False) -> bool:
        """True if its `paths` name the file, or may name any in the submodule."""
        if self.scopes is None or any(each.covers(path) for each in self.scopes):
            return True
        return is_submodule and any(each.may_reach(f"{path}/") for each in self.scopes)

    def calls(self) -> list[list[str]]:
        """The shell's arguments, for each batch of `{changed}` files.

        The files are the script's arguments, so that no name is ever read as shell.
        """
        if self.files is None:
            return [[self.command]]
        script = _PLACEHOLDER.sub('"$@"', self.command)
        names = [f"./{path}" for path in self.files]
        starts = range(0, len(names), _MOST_FILES)
        return [[script, "sh", *names[at : at + _MOST_FILES]] for at in starts]

    def inputs(self, repository: Repository, content_id: str) -> str:
        """A hash of this clone, and of that tree's files which bear on a result."""
        seen: object = content_id
        if self.scopes is not None:
            tree = repository.objects.lookup(content_id, repository.where.folder)
            seen = list(self._versions(repository.objects, tree, ""))
        facts = canonical([repository.clone_id, seen, self.files])
        return hashlib.sha256(facts).hexdigest()[:16]

    def _versions(
        self, objects: Objects, tree: str | None, folder: str
    ) -> Iterator[tuple[str, str]]:
        """The path and version of each file under this folder that `paths` covers."""
        for name, version in sorted(objects.names(tree).items()):
            path = folder + name
            if not name.endswith("/"):
                if self.covers(path, is_submodule=mode_of(version) == SUBMODULE_MODE):
                    yield path, version
            elif any(scope.may_reach(path) for scope in self.scopes or ()):
                yield from self._versions(objects, objects.lookup(tree, name), path)


class Checks(Struct, frozen=True):
    """The commands that a run must pass."""

    # Those that apply, in order: the config's, and then the brief's.
    scripts: dict[str, Script] = {}
    # Those that the committed config has, and the work tree's has dropped or narrowed.
    kept: tuple[str, ...] = ()
    # Those of another person's brief that the actor has never chosen to run.
    untrusted: tuple[str, ...] = ()
    # Those whose files the change does not touch.
    not_applied: tuple[str, ...] = ()
    # The brief's lines that were taken for pasted output.
    lines_not_run: list[str] = []

    @property
    def every(self) -> tuple[str, ...]:
        return tuple(self.scripts)

    @property
    def trusted(self) -> tuple[str, ...]:
        """The commands that `gz done` runs: all but the `untrusted` ones."""
        return tuple(each for each in self.scripts if each not in self.untrusted)


def checks_for(
    config: Config,
    committed: Config,
    of_brief: "Verification",
    changed: ChangedPaths,
    history: History,
    person: str,
) -> Checks:
    """The run's checks. An uncommitted config can add one, but drop none."""
    of_config = (*config.verify, *committed.verify)
    entries = (*of_config, *of_brief.commands)
    scripts = _applying(entries, changed)
    wanted = _applying((*config.verify, *of_brief.commands), changed)
    commands = dict.fromkeys(map(_command_of, entries))
    untrusted = []
    if not _has_worked_on(history, person):
        known = {*map(_command_of, of_config), *_commands_run_by(history, person)}
        untrusted = [each for each in of_brief.commands if each not in known]
    return Checks(
        scripts,
        kept=tuple(each for each in scripts if each not in wanted),
        untrusted=tuple(untrusted),
        not_applied=tuple(each for each in commands if each not in scripts),
        lines_not_run=of_brief.not_run,
    )


def with_changed_files(script: Script, changed: ChangedPaths) -> Script:
    """The script, with the files that its `{changed}` stands for."""
    found = {each["patterns"] or "" for each in _PLACEHOLDER.finditer(script.command)}
    if not found:
        return script
    if len(found) > 1:
        message = f"Only one list of changed files fits in: {one_line(script.command)}"
        raise GzError("BAD_CONFIG", message, "Make it two commands.")
    wanted = compile_scope(found.pop().split())
    # Formatting a link would change its target.
    regular = (path for path, kind in changed().items() if kind == "regular file")
    files = [path for path in regular if wanted.covers(path) and script.covers(path)]
    return script._replace(files=sorted(files))


def describe_kept(commands: tuple[str, ...]) -> str:
    return f"Still run, as the change to {CONFIG} is not committed: {listed(commands)}"


def _command_of(entry: str | PathsCheck) -> str:
    return entry if isinstance(entry, str) else entry.run


def _applying(
    entries: Iterable[str | PathsCheck], changed: ChangedPaths
) -> dict[str, Script]:
    """The scripts that apply to the change. Entries with one command are merged."""
    scopes: dict[str, list[Scope] | None] = {}
    for entry in entries:
        if isinstance(entry, str):
            scopes[entry] = None
        elif (earlier := scopes.setdefault(entry.run, [])) is not None:
            earlier.append(compile_patterns(entry.paths))
    applying = {}
    for command, its_scopes in scopes.items():
        script = with_changed_files(Script(command, its_scopes), changed)
        is_touched = its_scopes is None or any(
            script.covers(path, is_submodule=kind == "submodule")
            for path, kind in changed().items()
        )
        if is_touched and script.calls():
            applying[command] = script
    return applying


def _has_worked_on(history: History, person: str) -> bool:
    """Whether this person began or resumed the run, or it has no known owner.

    Reopening a run does not count, since `gz done` may do that by itself.
    """
    events = [entry.event for entry in history.path]
    if history.followed or not events:
        return True
    people = {events[0].actor.person}
    for event in events:
        match event:
            case Resumed(cause="session", evidence=None):
                people.add(event.actor.person)
    return person in people or "" in people


def _commands_run_by(history: History, person: str) -> Iterator[str]:
    for event in verifications(history):
        if event.actor.person == person:
            yield from (check.command for check in event.evidence.commands)
