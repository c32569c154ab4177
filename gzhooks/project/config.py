"""Loads a project, and refuses one whose files a sparse checkout leaves out.

Its config is `.gzkit/hooks.toml`, over the defaults of a standalone or a gzkit project.
"""

import os
import posixpath
import tomllib
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from gzhooks.disk import read_file
from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand
from gzhooks.project import checkout_top, require_root
from gzhooks.project.layout import (
    CONFIG,
    GZKIT_CONFIG,
    GZKIT_MANIFEST,
    LEDGER_BESIDE_GZKIT,
    OWN_LEDGER,
    Config,
    PathsCheck,
    Project,
)
from gzhooks.text import file_text, listed, one_line

# Gives a project file's bytes, or None if it is absent: from the disk, or a commit.
_Reader = Callable[[str], bytes | None]


class _GzkitPaths(Struct):
    """The paths in gzkit's config, with gzkit's own defaults."""

    ledger: str = OWN_LEDGER
    obpis: str = "design/adr"
    source_root: str = "src"
    tests_root: str = "tests"


class _GzkitConfig(Struct):
    paths: _GzkitPaths = msgspec.field(default_factory=_GzkitPaths)


def find_project() -> Project:
    """The project that holds the current folder."""
    return load_project(require_root())


def load_project(root: str, read: _Reader | None = None) -> Project:
    """The project at `root`, read from the disk or through `read`.

    Refuses a bad config, and a sparse checkout that leaves out the project's files.
    """
    if read:
        return _load(root, read)
    project = _load(root, partial(read_file, root))
    own = (project.path(CONFIG), project.path(project.config.ledger))
    if not all(map(os.path.exists, own)):
        # The hint is then complete, as the committed config says where the briefs are.
        require_whole_project(_as_committed(root) or project)
    return project


def salvage_project(root: str) -> Project:
    """The project, even if its config is broken.

    The gate is then on. It guards what the broken file lists, if that can be read, and
    otherwise what the last commit's config lists.
    """
    with suppress(GzError, OSError):
        return load_project(root)
    defaults = Project(root, Config(), (OWN_LEDGER, LEDGER_BESIDE_GZKIT))
    project = _as_committed(root) or defaults
    guarded = project.config.guarded
    with suppress(ValueError, KeyError, OSError, RecursionError):
        table = _parse_toml(read_file(root, CONFIG))
        guarded = msgspec.convert(table["guarded"], tuple[str, ...])
    config = replace(project.config, gate="always", guarded=guarded)
    return replace(project, config=config)


def require_whole_project(project: Project, *more: str) -> None:
    """Refuse if a sparse checkout leaves out any of the project's own files.

    Without its config or its ledger, a project would look like a new one, or like none.
    The briefs count, since they hold the checks. So do any `more` files.
    """
    from gzhooks.git.index import left_out
    from gzhooks.git.run import git_line, literal

    top = checkout_top(project.root)
    if top is None:
        return
    own = (".gzkit", project.config.ledger, project.config.briefs, *more)
    paths = [posixpath.relpath(project.path(name), top) for name in own]
    paths = [path for path in paths if path != "."]
    hidden = left_out(top, *map(literal, paths))
    if not hidden:
        return
    needed: list[str] = []
    for path in paths:
        if _lies_in(path, needed):
            continue
        if any(_lies_in(file, [path]) for file in hidden):
            needed.append(path)
    if git_line(top, "config", "--type=bool", "core.sparseCheckoutCone") == "true":
        patterns = [posixpath.dirname(p) if p in hidden else p for p in needed]
    else:
        # A folder's name alone would not overrule a pattern that leaves out its files.
        patterns = [f"/{path}" if path in hidden else f"/{path}/**" for path in needed]
    files = listed(hidden)
    message = f"This sparse checkout leaves out files that gzhooks needs: {files}."
    # The paths must start at the top, wherever the reader is.
    command = NextCommand("git", "-C", top, "sparse-checkout", "add", *patterns)
    raise GzError("SPARSE_CHECKOUT", message, Hint("Run:", command))


def _load(root: str, read: _Reader) -> Project:
    defaults, gzkit_ledger = _defaults(read)
    config = _read_config(read(CONFIG), defaults)
    ledger = _inside(config.ledger, "ledger")
    if gzkit_ledger and ledger in (gzkit_ledger, OWN_LEDGER):
        ledger = LEDGER_BESIDE_GZKIT
    config = replace(config, ledger=ledger, briefs=_inside(config.briefs, "briefs"))
    project = Project(root, config, (), gzkit_ledger)

    ledgers = [gzkit_ledger or OWN_LEDGER, OWN_LEDGER, LEDGER_BESIDE_GZKIT]
    if project.team:
        # A folder takes over from the file of the same name, whose events stay there.
        ledgers.append(ledger + ".jsonl")
    ledgers.append(ledger)
    return replace(project, ledgers=tuple(dict.fromkeys(ledgers)))


def _as_committed(root: str) -> Project | None:
    """The project under HEAD's config, or None if that cannot be loaded either."""
    from gzhooks.git.run import try_git

    def read(name: str) -> bytes | None:
        if name == CONFIG:
            return try_git(root, "show", f"HEAD:./{CONFIG}")
        return read_file(root, name)

    try:
        return _load(root, read)
    except (GzError, OSError):
        return None


def _read_config(data: bytes | None, defaults: Config) -> Config:
    keys = Config.__struct_fields__
    table = {}
    try:
        table = _parse_toml(data)
        config = msgspec.convert(asdict(defaults) | table, Config)
    except (ValueError, RecursionError) as error:
        hint = f"Fix the file: it is UTF-8 TOML, and its keys are {', '.join(keys)}."
        if "$.verify" in str(error):
            hint += ' A check is "COMMAND" or { run = "COMMAND", paths = ["PATTERN"] }.'
        if table.keys() - keys:
            hint += " If a newer version of gzhooks added the key, upgrade instead."
        raise GzError("BAD_CONFIG", f"{CONFIG}: {error}.", hint) from None
    # TOML has `nan`, which `<= 0` would let through.
    if not config.verify_timeout > 0:
        message = f"{CONFIG}: verify_timeout is not above 0."
        raise GzError("BAD_CONFIG", message, "Give it in seconds.")
    for check in config.paths_checks:
        _require_usable_paths(check)
    return config


def _require_usable_paths(check: PathsCheck) -> None:
    """Refuse paths with which a check would not run when it should."""
    if all(path.startswith("!") or not path.strip() for path in check.paths):
        message = (
            f"{CONFIG}: with these `paths`, this would never run: {one_line(check.run)}"
        )
        hint = 'Name its paths. To leave some out of all, put "**" first.'
        raise GzError("BAD_CONFIG", message, hint)
    if any(
        ".." in path.lstrip("!").replace("\\", "/").split("/") for path in check.paths
    ):
        message = (
            f"{CONFIG}: `paths` must stay inside the project: {one_line(str(check))}"
        )
        hint = (
            "Give a check that depends on other files no paths, so that it always runs."
        )
        raise GzError("BAD_CONFIG", message, hint)


def _parse_toml(data: bytes | None) -> dict[str, object]:
    return tomllib.loads(file_text(data or b""))


def _defaults(read: _Reader) -> tuple[Config, str | None]:
    """The default config, and the path of gzkit's ledger if this is its project."""
    if read(GZKIT_MANIFEST) is None:
        return Config(), None
    data = read(GZKIT_CONFIG) or b"{}"
    try:
        paths = msgspec.json.decode(file_text(data), type=_GzkitConfig).paths
    except (ValueError, RecursionError) as error:
        hint = "Fix the file: it is gzkit's JSON."
        raise GzError("BAD_CONFIG", f"{GZKIT_CONFIG}: {error}.", hint) from None
    folders = (paths.source_root, paths.tests_root)
    config = Config(
        gate="planned",
        guarded=tuple(f"{folder.rstrip('/')}/**" for folder in folders),
        briefs=paths.obpis,
        ledger=LEDGER_BESIDE_GZKIT,
    )
    return config, posixpath.normpath(paths.ledger)


def _inside(path: str, key: str) -> str:
    """The path in its normal form. Refuses one that leaves the project."""
    normal = posixpath.normpath(path.replace("\\", "/"))
    first = normal.split("/")[0]
    outside = first in ("", "..", ".git") or ":" in normal or "\0" in normal
    shared = key == "ledger" and normal in (".", ".gzkit")
    if outside or shared:
        problem = f"{key} = {path!r} is not a place of its own inside the project."
        hint = "Give a path relative to the project root."
        raise GzError("BAD_CONFIG", f"{CONFIG}: {problem}", hint)
    return normal


def _lies_in(path: str, folders: list[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder}/") for folder in folders)
