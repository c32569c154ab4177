"""Plans a project's own files, with a first config that suits its repository."""

import os
import re
from contextlib import suppress

import msgspec
import tomlkit
from tomlkit.items import Array

from gzhooks.agents import is_local
from gzhooks.disk import read_file
from gzhooks.errors import GzError
from gzhooks.git.run import literal, path_text, records, try_git
from gzhooks.install.git_rules import has_our_rules, plan_rules
from gzhooks.install.planned_files import PlannedFiles
from gzhooks.project.config import load_project
from gzhooks.project.layout import CONFIG, GZKIT_MANIFEST, Config, Project
from gzhooks.text import file_bytes, file_text

# The names under which Dependabot, Renovate and pre-commit.ci commit.
_BOTS = ("dependabot[bot]", "renovate[bot]", "Renovate Bot", "pre-commit-ci[bot]")
_RECENT_COMMITS = 20_000
_COMMITS_FOR_AUTHORS = 200
_LONGEST_LINE = 88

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


def plan_project(
    planned: PlannedFiles, files: list[str], *, team: bool | None
) -> Project:
    """Plan whatever the project lacks. `files` are those that its repository has.

    If `team` is None, a new project gets a ledger folder where there is a remote.
    """
    if planned.read(CONFIG) is None:
        config = propose_config(planned.root, files)
        beside_gzkit = planned.read(GZKIT_MANIFEST) is not None
        planned.write(CONFIG, _render_config(config, beside_gzkit=beside_gzkit))
        if team is None:
            team = _has_remote(planned.root)
    project = load_project(planned.root, planned.read)
    if team:
        with_folder = _with_ledger_folder(planned.read(CONFIG) or b"", project)
        planned.write(CONFIG, with_folder, asked=True)
        project = load_project(planned.root, planned.read)
    elif team is False and project.team:
        message = f"The ledger is a folder already: {project.config.ledger}/."
        raise GzError("BAD_CONFIG", message, "Leave out --no-team.")
    if not project.team and not os.path.exists(project.path(project.config.ledger)):
        planned.write(project.config.ledger, b"")
    plan_rules(planned, project, asked=bool(team))
    return project


def is_joining(root: str) -> bool:
    """Whether the set-up is committed, and so is no longer one person's to change."""
    is_committed = try_git(root, "cat-file", "-e", f"HEAD:./{CONFIG}") is not None
    return is_committed and has_our_rules(root)


def is_shared(root: str, name: str) -> bool:
    """Whether git tracks the file, or would."""
    return not is_local(name) or bool(try_git(root, "ls-files", literal(name)))


def sharing_authors(project: Project) -> str | None:
    """Why the project wants a ledger folder, if it does."""
    if project.team or not _has_remote(project.root):
        return None
    log = try_git(
        project.root, "log", "-z", f"-{_COMMITS_FOR_AUTHORS}", "--format=%aE%n%aN"
    )
    exempt = {author.lower() for author in project.config.exempt_authors}
    people = set()
    for record in records(log or b""):
        email, name = path_text(record).lower().split("\n")
        if not exempt & {email, name} and not name.endswith("[bot]"):
            people.add(email)
    if len(people) < 2:
        return None
    return (
        f"{len(people)} authors share one ledger file, "
        "and GitHub's merge ignores merge=union."
    )


def default_guarded_setting() -> str:
    """The default of `guarded`, as one line of the config."""
    return tomlkit.dumps({"guarded": list(Config().guarded)}).strip()


def propose_config(root: str, files: list[str]) -> Config:
    """A config with the formatters, checks and bots that the repository uses."""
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
        file_text(read_file(root, name) or b"", any_bytes=True) for name in names
    )


def _python(root: str, files: set[str]) -> tuple[list[str], list[str]]:
    """The formatters and checks of a Python project."""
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
    """The virtualenv folder that has the program, as it may not be active later."""
    folders, program = (".venv/bin/", "venv/bin/"), command.split()[0]
    return next(
        (name for name in folders if os.path.exists(os.path.join(root, name, program))),
        "",
    )


def _node(root: str, files: set[str]) -> tuple[list[str], list[str]]:
    scripts = {}
    package = _text(root, "package.json").encode(errors="replace")
    # An absent or broken file suggests no check, and `gz init` shows what it found.
    with suppress(ValueError):
        scripts = msgspec.json.decode(package, type=_Package).scripts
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


def _has_remote(root: str) -> bool:
    return bool(try_git(root, "remote"))


def _render_config(config: Config, *, beside_gzkit: bool) -> bytes:
    document = tomlkit.document()
    if beside_gzkit:
        note = "`guarded` and `briefs` come from .gzkit.json, unless they are set here."
        document.add(tomlkit.comment(note))
    else:
        note = "What may change only within a run. The last pattern to match decides."
        _add_setting(document, "guarded", list(config.guarded), note)
    note = "Formatters, run before verification."
    _add_setting(document, "prepare", list(config.prepare), note)
    note = "Commands that must pass for every run."
    _add_setting(document, "verify", list(config.verify), note)
    if config.exempt_authors:
        note = "Bots whose commits need no run."
        _add_setting(document, "exempt_authors", list(config.exempt_authors), note)
    note = "Commit the work, its brief and its events as one."
    _add_setting(document, "single_commit", True, note)
    return tomlkit.dumps(document).encode()


def _with_ledger_folder(data: bytes, project: Project) -> bytes:
    """The config, with `ledger` changed from a file to the folder of the same name."""
    ledger = project.config.ledger
    if project.team:
        return data
    if not ledger.endswith(".jsonl"):
        message = f"{ledger} would no longer be read once the ledger is a folder."
        hint = f"Rename it to end in .jsonl, here and in {CONFIG}."
        raise GzError("BAD_CONFIG", message, hint)
    folder = ledger.removesuffix(".jsonl")
    document = tomlkit.parse(file_text(data))
    if "ledger" in document:
        document["ledger"] = folder
    else:
        note = "One file for each OBPI, so that branches merge anywhere."
        _add_setting(document, "ledger", folder, note)
    return file_bytes(tomlkit.dumps(document), like=data)


def _add_setting(
    document: tomlkit.TOMLDocument, key: str, value: bool | str | list[str], note: str
) -> None:
    text = tomlkit.dumps(document)
    if text and not text.endswith("\n"):
        document.add(tomlkit.nl())
    if text:
        document.add(tomlkit.nl())
    document.add(tomlkit.comment(note))
    item = tomlkit.item(value)
    if isinstance(item, Array) and len(f"{key} = {item.as_string()}") > _LONGEST_LINE:
        item.multiline(True)
    document.add(key, item)
