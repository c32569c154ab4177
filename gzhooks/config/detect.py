"""Works out a first config from what a repository holds."""

import os
import posixpath
import re
from contextlib import suppress

import msgspec

from gzhooks.config.layout import Config
from gzhooks.disk import read_file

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

_NODE_FORMATTERS = {
    "prettier": "prettier --write --ignore-unknown",
    "biome": "biome format --write --no-errors-on-unmatched",
}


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
    """Whole top folders, so that a monorepo's next package is guarded at once."""
    patterns = set()
    for path in files:
        top, slash, _ = path.partition("/")
        if (
            _SOURCE.search(path)
            and not top.startswith(".")
            and top.lower() not in _NOT_OURS
        ):
            patterns.add(f"{top}/**" if slash else f"./*{posixpath.splitext(path)[1]}")
    return tuple(sorted(patterns))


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

    def commands(*names: str) -> list[str]:
        # `npm init` writes a test script that only fails.
        usable = (
            name
            for name in names
            if name in scripts and "no test specified" not in scripts[name]
        )
        return [f"{manager} run {name}" for name in usable]

    # The `format` script itself would rewrite the whole repository.
    run = {"npm": "npx --no --", "pnpm": "pnpm exec", "bun": "bunx"}.get(
        manager, manager
    )
    formatters = [
        f"{run} {command} {{changed}}"
        for tool, command in _NODE_FORMATTERS.items()
        if tool in scripts.get("format", "")
    ]
    return formatters, commands("lint", "typecheck", "test")


def _compiled(root: str, files: set[str]) -> tuple[list[str], list[str]]:
    formatters, checks = [], []
    if "Cargo.toml" in files:
        # rustfmt gets no entry, as it also formats each module that a file declares.
        checks.append("cargo test")
    if "go.mod" in files:
        formatters.append("gofmt -w {changed:*.go}")
        checks.append("go test ./...")
    return formatters, checks
