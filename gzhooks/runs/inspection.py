"""Finds the flags of a run's work, in every changed file that could sway its checks.

Beside what a diff shows, only the work tree can tell of a source file that git ignores,
and of one that a filter turns into something else.
"""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from itertools import islice

from gzhooks.change.edits import draft_edits
from gzhooks.flags.files import ChangedFile
from gzhooks.flags.find import MOST_BYTES, Diff, in_order
from gzhooks.flags.languages import ending_of, is_source, is_test_path
from gzhooks.flags.lines import is_generated, line_flags
from gzhooks.flags.settings import holds_settings
from gzhooks.git.versions import FILE_MODES, Changes, Delta, mode_of
from gzhooks.pipeline.events import Flag
from gzhooks.pipeline.scope import overlap, pattern_for
from gzhooks.runs.work import Work
from gzhooks.text import file_text

# Tools fill these folders, wherever they are.
_TOOLS_FOLDER = r"\..*|__pycache__|node_modules|site-packages|.*\.egg-info"
# And these, but only beside a package's manifest: elsewhere the name may be a module's.
_OUTPUT_FOLDER = (
    r"build|dist|out|target|bin|obj|vendor|coverage|htmlcov|site|_build|te?mp|v?env"
    r"|cmake-build-.*|.*-(report|results|static)"
)
_MANIFEST = (
    r"package\.json|pyproject\.toml|setup\.py|Cargo\.toml|go\.mod|pom\.xml|Gemfile"
    r"|build\.gradle(\.kts)?|.*\.csproj|CMakeLists\.txt|Makefile"
)
# git's `ident` attribute writes this on checkout, which hides nothing.
_EXPANDED_ID = r"\$Id: [0-9a-f]+ \$"
# Nobody writes more files than this by hand into one ignored folder.
_MOST_IGNORED_FILES = 2000
_MOST_IGNORED_FLAGS = 20


class Inspection:
    """Finds the flags of a run's work."""

    def __init__(self, work: Work) -> None:
        self.work = work

    @cached_property
    def flags(self) -> list[Flag]:
        """The flags of the diff, of the work tree, and of the last pass."""
        flags = [*self.diff.flags, *self._filter_flags(), *self.ignored_sources()]
        flags += map(self.diff.with_excerpt, self._recorded_flags())
        return in_order(flags)

    def _recorded_flags(self) -> list[Flag]:
        """The last pass's flags. If it is stale, those of files still changed."""
        evidence = self.work.run.reviewable
        if evidence is None:
            return []
        if evidence.content == self.work.content_id:
            return list(evidence.flags)
        return [flag for flag in evidence.flags if flag.path in self.changes]

    @cached_property
    def committed_outside(self) -> Changes:
        """The unattested changes that the run's commits make outside its scope."""
        work = self.work

        def is_outside(path: str) -> bool:
            is_in_change = work.selects(path) or path in work.change
            return not is_in_change and not work.own_files.covers(path)

        drafts = draft_edits(work.histories[0], is_outside, {})
        return {path: drafts[path].own for path in sorted(drafts)}

    @cached_property
    def changes(self) -> Changes:
        """The change, and each changed file outside the scope but scratch files."""
        work = self.work
        changes = self.committed_outside | self._settings_above_project()
        for path in self._uncommitted_outside:
            in_head = work.tree.dirty[path].in_head
            before = changes[path].before if path in changes else in_head
            changes[path] = Delta(before, work.version(path))
        changes |= work.deltas
        return {
            path: each for path, each in changes.items() if each.before != each.after
        }

    @cached_property
    def diff(self) -> Diff:
        """The diff of the files in `changes`."""
        changes = self.changes
        outside = self._uncommitted_outside - self.work.change.keys()
        unstored = {
            path: self._read(path)
            for path in outside & changes.keys()
            if mode_of(changes[path].after) in FILE_MODES
        }
        repository = self.work.repository
        renames = repository.trials.renames(changes)
        return Diff(repository.objects, changes, renames, unstored)

    def _settings_above_project(self) -> Changes:
        """The run's committed changes to settings above a project in a subfolder."""
        work, where = self.work, self.work.tree.where
        base = next(iter(work.baselines[0].bases), None)
        if not (where.folder and base):
            return {}
        objects = work.repository.objects
        changes = objects.changes(
            objects.tree_of(base), objects.tree_of(work.tree.head)
        )
        return {
            where.path_of(name.encode()): delta
            for name, delta in changes.items()
            if not name.startswith(where.folder) and holds_settings(name)
        }

    @cached_property
    def _uncommitted_outside(self) -> set[str]:
        """The changed files outside the scope. Of new ones, only tests and settings."""
        dirty = self.work.tree.dirty
        return {
            path
            for path, status in self.work.other_files.items()
            if status != "repository" and "node_modules/" not in path
            if dirty[path].in_head or _bears_on_checks(path)
        }

    def _read(self, path: str) -> bytes:
        """The file's bytes on disk, or enough of them to tell that it is too large."""
        # One that has just gone makes the review stale anyway.
        with suppress(OSError), open(self.work.project.path(path), "rb") as file:
            return file.read(MOST_BYTES + 1)
        return b""

    # Filters

    @cached_property
    def filtered(self) -> dict[str, bytes]:
        """The bytes on disk of each changed source file that git stores differently."""
        stored = {file.path: file.after for file in self.diff.files}
        found = {}
        for path, draft in self.work.change.items():
            is_file = mode_of(draft.own.after) in FILE_MODES
            if is_file and is_source(path) and stored.get(path) is not None:
                data = self._read(path)
                is_text = data and b"\0" not in data
                text = re.sub(_EXPANDED_ID, "$Id$", file_text(data, any_bytes=True))
                if is_text and text != re.sub(_EXPANDED_ID, "$Id$", stored[path] or ""):
                    found[path] = data
        return found

    def _filter_flags(self) -> Iterator[Flag]:
        warned = {flag.path for flag in self.diff.flags if flag.kind == "hidden-text"}
        for path, data in self.filtered.items():
            on_disk = ChangedFile(path, None, file_text(data, any_bytes=True))
            yield from line_flags([on_disk])
            if path not in warned:
                message = "A filter makes git store other text than the checks ran on"
                yield on_disk.warning("hidden-text", message, 1)

    # Ignored files

    def ignored_sources(self) -> list[Flag]:
        """A warning for each ignored source file written in scope during the run."""
        message = "git ignores this source file, so checks see it but no commit has it"
        paths = islice(
            filter(self._is_new_source, self._ignored_files()), _MOST_IGNORED_FLAGS
        )
        return [
            Flag("ignored-source", "warning", path, None, message) for path in paths
        ]

    def _ignored_files(self) -> Iterator[str]:
        work = self.work
        for path in map(work.tree.where.path_of, work.tree.ignored):
            if not path.endswith("/"):
                yield path
            elif not path.startswith("../") and self._may_be_in_scope(path):
                yield from islice(self._files_under(path[:-1]), _MOST_IGNORED_FILES)

    def _may_be_in_scope(self, folder: str) -> bool:
        allowed = self.work.run.allowed_paths or ("**",)
        inside = [pattern_for(folder) + "**"]
        return overlap(inside, allowed, self.work.session.is_folder) is not None

    def _files_under(self, top: str) -> Iterator[str]:
        """The files in an ignored folder, less dependencies and builds."""
        root = self.work.project.root
        for folder, folders, names in os.walk(os.path.join(root, top)):
            if _is_made_by_a_tool(root, folder, names):
                folders.clear()
            else:
                folders.sort()
                inside = os.path.relpath(folder, root)
                yield from (f"{inside}/{name}" for name in sorted(names))

    def _is_new_source(self, path: str) -> bool:
        """Whether someone wrote this source file in scope since the run began."""
        work = self.work
        if not (is_source(path) and work.is_in_scope(path) and path.isprintable()):
            return False
        with suppress(OSError, ValueError):
            began = datetime.fromisoformat(work.run.start.ts).timestamp()
            if os.lstat(work.project.path(path)).st_ctime >= began:
                text = file_text(self._read(path), any_bytes=True)
                return not (is_generated(text) or self._is_compiled(path))
        return False

    def _is_compiled(self, path: str) -> bool:
        """Whether a build made it from a file that git does not ignore."""
        *folders, _ = path.split("/")
        twins = (path.replace(f"{folder}/", "src/", 1) for folder in folders)
        if any(twin != path and self.work.version(twin) for twin in twins):
            return True
        stem = posixpath.basename(path).partition(".")[0]
        is_output = ending_of(path) in (".js", ".mjs", ".cjs")
        return path.endswith(".d.ts") or (is_output and stem in self._typescript_stems)

    @cached_property
    def _typescript_stems(self) -> set[str]:
        paths = self.work.tree.blobs(lambda path: path.endswith((".ts", ".tsx")))
        return {posixpath.basename(path).partition(".")[0] for path in paths}


def _bears_on_checks(path: str) -> bool:
    return holds_settings(path) or (is_test_path(path) and is_source(path))


def _is_made_by_a_tool(root: str, folder: str, files: list[str]) -> bool:
    """Whether the folder, which has these files, holds dependencies or a build."""
    parent, name = os.path.split(folder)
    if re.fullmatch(_TOOLS_FOLDER, name) or {"pyvenv.cfg", "CACHEDIR.TAG"} & set(files):
        return True
    if not re.fullmatch(_OUTPUT_FOLDER, name):
        return False
    return parent == root or any(
        re.fullmatch(_MANIFEST, each) for each in os.listdir(parent)
    )
