"""Reads `.gzkit/hooks.toml`, over the defaults of a standalone or a gzkit project."""

import os
import posixpath
import tomllib
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gzhooks.config.layout import (
    CONFIG,
    GZKIT_CONFIG,
    GZKIT_MANIFEST,
    LEDGER_BESIDE_GZKIT,
    OWN_LEDGER,
    Config,
    Project,
)
from gzhooks.errors import GzError

# Gives a project file's bytes, or None if it is absent: from the disk, or from a commit.
Reader = Callable[[str], bytes | None]


class _GzkitPaths(Struct):
    """With gzkit's own defaults."""

    ledger: str = OWN_LEDGER
    obpis: str = "design/adr"
    source_root: str = "src"
    tests_root: str = "tests"


class _GzkitConfig(Struct):
    paths: _GzkitPaths = msgspec.field(default_factory=_GzkitPaths)


def read_file(root: str, relative: str) -> bytes | None:
    try:
        with open(os.path.join(root, relative), "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def load_project(root: str, read: Reader | None = None) -> Project:
    read = read or partial(read_file, root)
    defaults, gzkit_ledger = _defaults(read)
    try:
        config = msgspec.convert(
            msgspec.structs.asdict(defaults) | _table(read(CONFIG)), Config
        )
    except (ValueError, RecursionError) as error:
        keys = ", ".join(Config.__struct_fields__)
        hint = f"Fix the file: it is UTF-8 TOML, and its keys are {keys}."
        raise GzError("BAD_CONFIG", f"{CONFIG}: {error}.", hint) from None
    if not config.verify_timeout > 0:
        raise GzError(
            "BAD_CONFIG",
            f"{CONFIG}: verify_timeout is not above 0.",
            "Give it in seconds.",
        )
    ledger = _inside(config.ledger, "ledger")
    if gzkit_ledger and ledger in (gzkit_ledger, OWN_LEDGER):
        ledger = LEDGER_BESIDE_GZKIT
    config = replace(config, ledger=ledger, briefs=_inside(config.briefs, "briefs"))
    project = Project(root, config, (), gzkit_ledger)
    # A folder takes over from the file of the same name, whose events stay where they are.
    predecessor = ledger + ".jsonl" if project.team else ledger
    ledgers = (
        gzkit_ledger or OWN_LEDGER,
        OWN_LEDGER,
        LEDGER_BESIDE_GZKIT,
        predecessor,
        ledger,
    )
    return replace(project, ledgers=tuple(dict.fromkeys(ledgers)))


def salvage_project(root: str) -> Project:
    """The project, even with a broken config: then its own `guarded` counts, or else the last commit's."""
    from gzhooks.git.run import try_git

    with suppress(GzError, OSError):
        return load_project(root)
    project = Project(root, Config(), (OWN_LEDGER, LEDGER_BESIDE_GZKIT))
    with suppress(GzError, OSError):
        committed = try_git(root, "show", f"HEAD:./{CONFIG}")
        project = load_project(
            root, lambda name: committed if name == CONFIG else read_file(root, name)
        )
    guarded = project.config.guarded
    with suppress(ValueError, KeyError, OSError, RecursionError):
        guarded = msgspec.convert(
            _table(read_file(root, CONFIG))["guarded"], tuple[str, ...]
        )
    return replace(
        project, config=replace(project.config, gate="always", guarded=guarded)
    )


def _table(data: bytes | None) -> dict[str, object]:
    return tomllib.loads((data or b"").decode("utf-8-sig"))


def _defaults(read: Reader) -> tuple[Config, str | None]:
    if read(GZKIT_MANIFEST) is None:
        return Config(), None
    try:
        paths = msgspec.json.decode(
            (read(GZKIT_CONFIG) or b"{}").decode("utf-8-sig"), type=_GzkitConfig
        ).paths
    except (ValueError, RecursionError) as error:
        raise GzError(
            "BAD_CONFIG",
            f"{GZKIT_CONFIG}: {error}.",
            "Fix the file: it is gzkit's JSON.",
        ) from None
    guarded = tuple(
        f"{folder.rstrip('/')}/**" for folder in (paths.source_root, paths.tests_root)
    )
    config = Config(
        gate="planned", guarded=guarded, briefs=paths.obpis, ledger=LEDGER_BESIDE_GZKIT
    )
    return config, posixpath.normpath(paths.ledger)


def _inside(path: str, key: str) -> str:
    normal = posixpath.normpath(path.replace("\\", "/"))
    outside = (
        normal.split("/")[0] in ("", "..", ".git") or ":" in normal or "\0" in normal
    )
    if outside or (key == "ledger" and normal in (".", ".gzkit")):
        message = (
            f"{CONFIG}: {key} = {path!r} is not a place of its own inside the project."
        )
        raise GzError(
            "BAD_CONFIG", message, "Give a path relative to the project root."
        )
    return normal
