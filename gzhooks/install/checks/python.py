"""The checks and formatters of a Python project, as run from its own environment."""

import os
import re
from collections.abc import Iterator

from gzhooks.flags.settings.commands import commands_in
from gzhooks.flags.settings.documents import Setting, Settings, string, strings, table
from gzhooks.install.checks.folder import Folder
from gzhooks.install.checks.scripts import SCRIPTS, ci_text, is_fit, is_in_use
from gzhooks.text import quoted

_REQUIREMENTS = "*requirements*.txt *requirements*.in requirements/*.txt"
_PACKAGE = "pyproject.toml setup.py setup.cfg Pipfile manage.py"
MANIFESTS = (
    f"{_PACKAGE} {_REQUIREMENTS} tox.ini pytest.ini conftest.py tests/conftest.py "
    "ruff.toml .ruff.toml mypy.ini .mypy.ini pyrightconfig.json"
)

# Where each tool's settings can be, besides its table in pyproject.toml.
_SETTINGS = {
    "pytest": (
        "pytest.ini:pytest pytest.toml:pytest tox.ini:pytest setup.cfg:tool:pytest"
    ),
    "ruff": "ruff.toml .ruff.toml",
    "mypy": "mypy.ini:mypy .mypy.ini:mypy setup.cfg:mypy",
    "pyright": "pyrightconfig.json",
}
_LOCKS = {
    "uv": "uv.lock",
    "poetry": "poetry.lock",
    "pdm": "pdm.lock",
    "pipenv": "Pipfile.lock",
}
_TEST_FILES = "test_*.py *_test.py tests.py"
# Tests in such a folder often need credentials or a running system.
_LIVE_TESTS = re.compile(r"(e2e|integration|live)([-_]?tests?)?")
_ALL_TESTS = re.compile(r"[./]*(tests?/?)?")


def tests(folder: Folder) -> Iterator[str]:
    if folder.parents and not _is_package(folder):
        return
    if any(_pytest_reaches(parent, folder) for parent in folder.parents):
        return
    if _runs_pytest(folder):
        options = strings(_pytest_settings(folder).get("addopts"))
        if is_fit(folder, " ".join(["pytest", *options])):
            yield _in_environment(folder, "pytest", *_pytest_arguments(folder))
    elif not _has_own_tests(folder):
        return
    elif "manage.py" in folder.files:
        yield _in_environment(folder, "python", "manage.py", "test")
    elif (arguments := _usual_arguments(folder, "unittest")) is not None:
        yield _in_environment(folder, "python", "-m", "unittest", *arguments)
    else:
        tox = string(table(folder.document("tox.ini"), "testenv").get("commands"))
        if tox and is_fit(folder, tox):
            yield _in_environment(folder, "tox", "-e", "py")


def linters(folder: Folder) -> Iterator[str]:
    ruff = _settings_in_use(folder, "ruff")
    is_covered = any(_settings(each, "ruff") is not None for each in folder.parents)
    if ruff is not None and not is_covered:
        # With these settings, a plain `ruff check` rewrites files.
        off = [f"--no-{key}" for key in ("fix", "fix-only") if ruff.get(key) == "true"]
        paths = _usual_arguments(folder, "ruff check") or ["."]
        yield _in_environment(folder, "ruff", "check", *off, *paths)
    mypy = _settings_in_use(folder, "mypy")
    if mypy is not None and not _is_only_a_hook(folder, "mypy"):
        targets = _mypy_targets(folder, mypy)
        if targets is not None:
            yield _in_environment(folder, "mypy", *targets)
    for tool in ("pyright", "basedpyright"):
        # Editors read these settings too, so they alone do not make it a check.
        if _settings_in_use(folder, tool) is not None and _is_installed(folder, tool):
            yield _in_environment(folder, tool, *_usual_arguments(folder, tool) or ())


def formatters(folder: Folder) -> Iterator[str]:
    changed = "{changed:*.py *.pyi}"
    ruff = _settings_in_use(folder, "ruff")
    hooks = folder.text(".pre-commit-config.yaml")
    if ruff is not None and ("format" in ruff or "ruff-format" in hooks):
        command = _in_environment(folder, "ruff", "format", "--force-exclude")
        yield f"{command} {changed}"
    black = _settings_in_use(folder, "black")
    if black is not None:
        excluded = _excluded_by_black(black)
        options = ["--force-exclude", excluded] if excluded else []
        if excluded.isprintable():
            yield f"{_in_environment(folder, 'black', *options)} {changed}"


def _excluded_by_black(settings: Settings) -> str:
    """One regex for what the settings exclude. black applies none to a named file."""
    regexes = {key.replace("_", "-"): string(each) for key, each in settings.items()}
    excluded = [regexes.get(key, "") for key in ("exclude", "extend-exclude")]
    # black also tries a regex on each folder above a file, where `$` follows a slash.
    excluded = [
        re.sub(r"(?<=[/)?])\$", "($|(?<=/))", _on_one_line(each)) for each in excluded
    ]
    included = _on_one_line(regexes.get("include", ""))
    if included not in ("", r"\.pyi?$"):
        excluded.append(f"^(?!.*({included})).")
    if any(excluded):
        # The option takes the place of this setting.
        excluded.append(_on_one_line(regexes.get("force-exclude", "")))
    return "|".join(filter(None, excluded))


def _on_one_line(regex: str) -> str:
    """The regex, fit to be one choice of several. If it has lines, it is verbose."""
    if "\n" in regex or regex.startswith("(?x)"):
        regex = re.sub(r"(\\.|\[(?:\\.|[^]])+\])|#.*|\s|\(\?x\)", r"\1", regex)
    return re.sub(r"^\(\?([a-z]+)\)(.*)", r"(?\1:\2)", regex)


def _settings(folder: Folder, tool: str) -> Settings | None:
    """The tool's settings in this folder, or None if it has none."""
    for place in _SETTINGS.get(tool, "").split():
        name, _, section = place.partition(":")
        if name in folder.files and (not section or section in folder.document(name)):
            return table(folder.document(name), *filter(None, [section]))
    tools = table(folder.document("pyproject.toml"), "tool")
    return table(tools, tool) if tool in tools else None


def _settings_in_use(folder: Folder, tool: str) -> Settings | None:
    """The tool's settings, if the project runs it and any lock file has it."""
    settings = _settings(folder, tool)
    if settings is None or not is_in_use(folder, tool):
        return None
    locks = (each.text(" ".join(_LOCKS.values())) for each in (folder, *folder.parents))
    lock = next(filter(None, locks), "")
    return settings if not lock or f'"{tool}"' in lock else None


def _pytest_settings(folder: Folder) -> Settings:
    settings = _settings(folder, "pytest") or {}
    return settings | table(settings, "ini_options")


def _runs_pytest(folder: Folder) -> bool:
    is_set_up = _settings(folder, "pytest") is not None
    is_set_up |= bool(folder.find("pytest.ini conftest.py tests/conftest.py"))
    if _has_own_tests(folder):
        return is_set_up or _is_installed(folder, "pytest")
    if folder.holds(_TEST_FILES):
        # They are all in packages, which get their own checks unless it lists them.
        return "testpaths" in _pytest_settings(folder)
    # A new project has yet to write its first test.
    return not folder.parents and (is_set_up or _is_installed(folder, "pytest"))


def _has_own_tests(folder: Folder) -> bool:
    """Whether it has test files, other than those of the packages in it."""
    others = (each for each in folder.folders.values() if not _is_package(each))
    return bool(folder.find(_TEST_FILES)) or any(map(_has_own_tests, others))


def _is_package(folder: Folder) -> bool:
    return bool(folder.find(f"{_PACKAGE} {_REQUIREMENTS}")) and not folder.is_aside


def _pytest_reaches(parent: Folder, folder: Folder) -> bool:
    """Whether the pytest that is proposed for the parent collects from the folder."""
    if not parent.find(MANIFESTS) or not _runs_pytest(parent):
        return False
    paths = " ".join(strings(_pytest_settings(parent).get("testpaths"))).split()
    paths = paths or [each for each in _pytest_arguments(parent) if each[0] != "-"]
    tops = {path.removeprefix("./").split("/")[0] for path in paths or ["."]}
    top = folder.path_from(parent).split("/")[0]
    return not tops.isdisjoint({"", ".", "*", "**", top})


def _pytest_arguments(folder: Folder) -> list[str]:
    """Arguments for pytest: the project's own if they take all its tests.

    Otherwise they leave out the folders of tests that need a running system.
    """
    if "testpaths" in _pytest_settings(folder):
        return []
    usual = _usual_arguments(folder, "pytest")
    if usual is not None and all(map(_ALL_TESTS.fullmatch, usual)):
        return [path for path in usual if path]
    return [
        f"--ignore={top}/{name}"
        for top in ("test", "tests")
        if top in folder.folders
        for name in folder.folders[top].folders
        if _LIVE_TESTS.fullmatch(name)
    ]


def _mypy_targets(folder: Folder, settings: Settings) -> list[str] | None:
    """The arguments for mypy, or None if unknown. With no CI, they are guessed."""
    if settings.keys() & {"files", "packages", "modules"}:
        return []
    if usual := _usual_arguments(folder, "mypy"):
        return usual
    if ci_text(folder):
        return None
    name = string(table(folder.document("pyproject.toml"), "project").get("name"))
    sources = ("src", name.lower().replace("-", "_"))
    return [next((each for each in sources if each in folder.folders), ".")]


def _usual_arguments(folder: Folder, tool: str) -> list[str] | None:
    """The tool's targets in the project's scripts or CI. None if none runs it."""
    for line in f"{folder.text(SCRIPTS)}\n{ci_text(folder)}".splitlines():
        if tool not in line:
            continue
        # It may follow a key of YAML's or tox's, or one of tox's conditions.
        script = re.sub(r"^\s*(- )?([\w,!{}-]+: |commands *=|@)?", "", line)
        for command in commands_in(script):
            targets = _targets(folder, command.arguments)
            # A bare name may be an entry in a list of dependencies.
            is_a_call = len(script.split()) > 1 or "run:" in line
            if command.tool == tool and is_a_call and targets is not None:
                return targets
    return None


def _targets(folder: Folder, arguments: tuple[str, ...]) -> list[str] | None:
    """The arguments that say what to check. None if one is unknown here."""
    targets = []
    for before, word in zip(("", *arguments), arguments, strict=False):
        if before in ("-p", "--package", "-s", "-t") and word[:1].isalnum():
            targets += [before, word]
        elif before == "--config-file":
            return None
        elif word == "discover" or folder.at(word) or folder.find(word):
            targets.append(word)
        elif not word.startswith(("-", "{posargs")) and not before.startswith("-"):
            return None
    return targets


def _is_installed(folder: Folder, tool: str) -> bool:
    """Whether the project, or a workspace around it, depends on the tool or runs it."""
    declared = f"{_PACKAGE} {_REQUIREMENTS} tox.ini"
    text = "\n".join(each.text(declared) for each in (folder, *folder.parents))
    is_declared = re.search(rf"(?m)^(?!\[)[^#\n]*(?<![\w.-]){tool}(?![\w.:])", text)
    return bool(is_declared) or _usual_arguments(folder, tool) is not None


def _is_only_a_hook(folder: Folder, tool: str) -> bool:
    """Whether only pre-commit has the tool, in an environment of its own."""
    hooks = folder.text(".pre-commit-config.yaml")
    return f"mirrors-{tool}" in hooks and not _is_installed(folder, tool)


def _in_environment(folder: Folder, tool: str, *arguments: str) -> str:
    """The command as run from the project's virtualenv, which may not be active."""
    return " ".join([_program(folder, tool), *map(quoted, arguments)])


def _program(folder: Folder, tool: str) -> str:
    for depth, each in enumerate((folder, *folder.parents)):
        for manager, lock in _LOCKS.items():
            if lock in each.files:
                options = _uv_options(folder, tool) if manager == "uv" else []
                return " ".join([manager, "run", *map(quoted, options), tool])
        for path in (f".venv/bin/{tool}", f"venv/bin/{tool}"):
            if os.path.exists(each.on_disk(path)):
                return "../" * depth + path
    return "python3" if tool == "python" else tool


def _uv_options(folder: Folder, tool: str) -> list[str]:
    """The group or the extra that has the tool, if uv does not install it unasked."""
    pyproject = folder.document("pyproject.toml")
    project, uv = table(pyproject, "project"), table(pyproject, "tool", "uv")
    groups = table(pyproject, "dependency-groups")
    defaults = strings(uv.get("default-groups", "dev"))
    for name in defaults:
        # The list grows, with the groups that this one includes.
        included = strings(groups.get(name))
        defaults += [each for each in included if each in groups.keys() - defaults]

    def has_tool(requirements: "Setting | None") -> bool:
        return any(re.match(rf"{tool}\b", each) for each in strings(requirements))

    unasked = [project.get("dependencies"), uv.get("dev-dependencies")]
    if defaults == ["all"] or any(
        map(has_tool, [*unasked, *map(groups.get, defaults)])
    ):
        return []
    extras = table(project, "optional-dependencies")
    for option, lists in (("--group", groups), ("--extra", extras)):
        for name, requirements in lists.items():
            if has_tool(requirements):
                return [option, name]
    return []
