"""Works out a first config from what a repository holds."""

import glob
import os
import posixpath
import re
from collections import defaultdict
from contextlib import suppress

import msgspec

from gzhooks.config.layout import Config
from gzhooks.disk import read_file
from gzhooks.pipeline.scope import pattern_for

_SOURCE = re.compile(
    r"\.(?:py[ix]?|ipynb|[cm]?[jt]sx?|vue|svelte|astro|go|rs|java|kts?|scala|clj[sc]?|"
    r"groovy|[ch](?:pp|xx)?|cc|hh|cs|fs|vb|swift|mm?|rb|php|p[lm]|lua|[rR]|jl|dart|"
    r"exs?|erl|hs|mli?|elm|zig|nim|sh|bash|ps1|sql|tf|proto|sol|cu|f90|lisp|scm|rkt|"
    r"tcl|html|s?css)$"
)
_NOT_OURS = {
    "doc",
    "docs",
    "design",
    "vendor",
    "third_party",
    "node_modules",
    "dist",
    "build",
    "target",
    "venv",
}
# A program that lives at the root has these folders too, so they do not show where
# its source is. They are guarded like any other.
_SUPPORTING = {
    "test",
    "tests",
    "__tests__",
    "testdata",
    "spec",
    "example",
    "examples",
    "benchmarks",
    "scripts",
    "migrations",
    "assets",
    "public",
    "static",
    "templates",
}
# These root files build or test a program, so they do not show that it lives there.
_TOOLING = re.compile(
    r"(?:setup|conftest|noxfile|manage)\.py|build\.rs|.+\.(?:config|gradle)\.\w+"
)
# With more files of one extension than this, the root is a source folder itself.
_MOST_NAMED = 20

_NODE_FORMATTERS = {
    "prettier": "prettier --write --ignore-unknown",
    "biome": "biome format --write --no-errors-on-unmatched",
}
# `npm init` writes a test script that only fails, and one that watches never ends.
_NEVER_PASSES = re.compile(r"no test specified|--watch(?:All)?\b(?![-\w]|[= ]false)")
# Unless `CI` is set, these wait for changes after the tests, even with no terminal.
_WATCHES_OUTSIDE_CI = re.compile(
    r"\bvitest\b(?! +(?:--)?run\b)|\b(?:react-scripts|react-app-rewired|craco) +test\b"
)


class _Package(msgspec.Struct):
    scripts: dict[str, str] = {}


def propose_config(root: str, files: list[str]) -> Config:
    prepare: list[str] = []
    verify: list[str] = []
    for tools in (_python, _node, _compiled):
        formatters, checks = tools(root, set(files))
        prepare += formatters
        verify += checks
    if not verify and re.search(r"^test\s*:", _text(root, "Makefile"), re.MULTILINE):
        verify.append("make test")
    return Config(
        guarded=_guarded(files) or Config().guarded,
        prepare=tuple(prepare),
        verify=tuple(verify),
    )


def _guarded(files: list[str]) -> tuple[str, ...]:
    folders = set()
    root_files = set()
    for path in filter(_is_our_source, files):
        top, slash, _ = path.partition("/")
        if slash:
            folders.add(top)
        else:
            root_files.add(path)
    # Whole top folders are guarded, so that a monorepo's next package is too.
    patterns = [_folder_pattern(folder) for folder in sorted(folders)]
    by_name = _lives_in_folders(folders, root_files)
    patterns += _root_patterns(root_files, by_name=by_name)
    return tuple(patterns)


def _lives_in_folders(folders: set[str], root_files: set[str]) -> bool:
    if not folders:
        return False
    if any(folder.lower() not in _SUPPORTING for folder in folders):
        return True
    return all(map(_TOOLING.fullmatch, root_files))


def _is_our_source(path: str) -> bool:
    top, _, _ = path.partition("/")
    if top.startswith(".") or top.lower() in _NOT_OURS:
        return False
    return bool(_SOURCE.search(path))


def _folder_pattern(name: str) -> str:
    pattern = f"{_literal(name)}/**"
    if pattern.startswith(("!", "~")):
        # It would otherwise be read as an exclusion, or as a home folder.
        return f"./{pattern}"
    return pattern


def _root_patterns(names: set[str], *, by_name: bool) -> list[str]:
    """Naming the files leaves the root open for a scratch script beside them."""
    by_extension = defaultdict(list)
    for name in names:
        _, extension = posixpath.splitext(name)
        by_extension[extension].append(name)
    patterns: list[str] = []
    for extension, alike in by_extension.items():
        if by_name and len(alike) <= _MOST_NAMED:
            patterns += map(_literal, alike)
        else:
            patterns.append(f"*{extension}")
    return sorted({f"./{pattern}" for pattern in patterns})


def _literal(name: str) -> str:
    """The pattern for one name, in which `*`, `?` and `[` stand for themselves.

    `pattern_for` puts `?` for each character that a brief could not hold, such as a
    backtick. It would do so for a star too, so it gets only the text between stars.
    """
    pieces = []
    for piece in name.split("*"):
        pattern = pattern_for(f"./{glob.escape(piece)}")
        pieces.append(pattern.removeprefix("./"))
    return "[*]".join(pieces)


def _text(root: str, *names: str) -> str:
    return "\n".join(
        (read_file(root, name) or b"").decode("utf-8-sig", "replace") for name in names
    )


def _python(root: str, files: set[str]) -> tuple[list[str], list[str]]:
    requirements = (
        name for name in files if re.fullmatch(r"requirements[\w-]*\.txt", name)
    )
    declared = _text(root, "pyproject.toml", "setup.cfg", "tox.ini", *requirements)
    hooks = _text(root, ".pre-commit-config.yaml")
    run = next(
        (f"{tool} run " for tool in ("uv", "poetry", "pdm") if f"{tool}.lock" in files),
        "",
    )
    ruff = "[tool.ruff" in declared or bool(files & {"ruff.toml", ".ruff.toml"})
    formatters = {
        "ruff format --force-exclude {changed:*.py *.pyi}": ruff
        and ("[tool.ruff.format" in declared or "ruff-format" in hooks),
        "black {changed:*.py *.pyi}": "[tool.black" in declared,
    }
    checks = {
        "ruff check .": ruff,
        "pytest": "pytest" in declared
        or bool(files & {"pytest.ini", "conftest.py", "tests/conftest.py"}),
    }

    def commands(wanted: dict[str, bool]) -> list[str]:
        return [
            (run or _venv_folder(root, command)) + command
            for command in wanted
            if wanted[command]
        ]

    return commands(formatters), commands(checks)


def _venv_folder(root: str, command: str) -> str:
    """The project's environment may not be active in the shell that verifies."""
    folders, program = (".venv/bin/", "venv/bin/"), command.split()[0]
    return next(
        (name for name in folders if os.path.exists(os.path.join(root, name, program))),
        "",
    )


def _node(root: str, files: set[str]) -> tuple[list[str], list[str]]:
    scripts = {}
    with suppress(ValueError):
        scripts = msgspec.json.decode(
            _text(root, "package.json"), type=_Package
        ).scripts
    locks = {
        "pnpm-lock.yaml": "pnpm",
        "yarn.lock": "yarn",
        "bun.lock": "bun",
        "bun.lockb": "bun",
    }
    manager = next((tool for lock, tool in locks.items() if lock in files), "npm")

    checks = []
    for name in ("lint", "typecheck", "test"):
        script = scripts.get(name)
        if script is None or _NEVER_PASSES.search(script):
            continue
        setting = "CI=true " if _WATCHES_OUTSIDE_CI.search(script) else ""
        checks.append(f"{setting}{manager} run {name}")

    # The `format` script itself would rewrite the whole repository.
    run = {"npm": "npx --no --", "pnpm": "pnpm exec", "bun": "bunx"}.get(
        manager, manager
    )
    formatters = [
        f"{run} {command} {{changed}}"
        for tool, command in _NODE_FORMATTERS.items()
        if tool in scripts.get("format", "")
    ]
    return formatters, checks


def _compiled(root: str, files: set[str]) -> tuple[list[str], list[str]]:
    formatters, checks = [], []
    if "Cargo.toml" in files:
        # rustfmt gets no entry, as it also formats each module that a file declares.
        checks.append("cargo test")
    if "go.mod" in files:
        formatters.append("gofmt -w {changed:*.go}")
        checks.append("go test ./...")
    return formatters, checks
