"""Works out a first config from what a repository holds."""

import os
import re
from contextlib import suppress

import msgspec

from gzhooks.config.layout import Config
from gzhooks.disk import read_file
from gzhooks.git.run import records, try_git

# The names under which Dependabot, Renovate and pre-commit.ci commit.
_BOTS = ("dependabot[bot]", "renovate[bot]", "Renovate Bot", "pre-commit-ci[bot]")
_RECENT_COMMITS = 20_000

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
        prepare=tuple(prepare), verify=tuple(verify), exempt_authors=_bots(root)
    )


def _bots(root: str) -> tuple[str, ...]:
    """The dependency bots that have made commits here."""
    recent = (f"--max-count={_RECENT_COMMITS}", "--ignore-missing", "HEAD", "--remotes")
    log = try_git(root, "log", "-z", "--format=%an", *recent, "--")
    authors = set(records(log or b""))
    return tuple(name for name in _BOTS if name.encode() in authors)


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
