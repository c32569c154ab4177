"""The checks and formatters of a folder with a `package.json`.

In a workspace, the root's script is the check for all the packages. They get their own
checks if it is absent or unfit, or only calls theirs, unless it needs a build first.
"""

import re
from collections.abc import Iterator
from functools import cache

from gzhooks.flags.settings.commands import first_command, split
from gzhooks.flags.settings.documents import string, strings, table
from gzhooks.install.checks.folder import Folder
from gzhooks.install.checks.packages import MOST_PACKAGES
from gzhooks.install.checks.scripts import (
    NODE_RUNNERS,
    ci_text,
    is_fit,
    is_in_use,
    package_scripts,
    watches_outside_ci,
)
from gzhooks.pipeline.scope import compile_patterns, expand_braces
from gzhooks.text import quoted

# The names of each kind of script. The first that is fit is taken.
_LINT = ("lint", "lint:check")
_TYPES = ("typecheck", "type-check", "check-types", "check:types", "types:check")
_TEST = ("test", "test:ci", "test:unit", "test-unit")

_MANAGERS = {
    "pnpm": "pnpm-lock.yaml pnpm-workspace.yaml",
    "yarn": "yarn.lock",
    "bun": "bun.lock bun.lockb",
    "npm": "package-lock.json",
}
_EXECUTE = {"npm": "npx --no --", "pnpm": "pnpm exec", "yarn": "yarn", "bun": "bunx"}
_IN_EVERY_PACKAGE = {
    "npm": "npm run {} --workspaces --if-present",
    "pnpm": "pnpm -r run {}",
}
# A script that only calls the one of its name in every package, less any options that
# make no difference. turbo, nx and lerna are not here: they also build what it needs.
_CALLS_EVERY_PACKAGE = (
    r"pnpm (-r|--recursive) (run )?{0}|pnpm (run )?(-r|--recursive) {0}"
    r"|npm (run )?{0} (-ws|--workspaces)|npm (run )?(-ws|--workspaces) {0}"
    r"|yarn workspaces (foreach (-\S+ )*)?run {0}|bun (run )?--filter \W?\*\W? {0}"
)
_NO_DIFFERENCE = r" --(if-present|parallel|stream|no-bail)"

_FORMATTERS = {
    "prettier": "prettier --write --ignore-unknown",
    "biome": "biome format --write --no-errors-on-unmatched",
}
# Options with a value, which say what a formatter leaves alone or how it formats.
_KEPT_OPTIONS = ("--ignore-path", "--config", "--config-path", "--plugin")
# Those that change neither.
_DROPPED_OPTIONS = re.compile(
    r"--(cache-location|cache-strategy|log-?level)[ =]\S+"
    r"|(?<!\S)(-[wclu]+|--write|--fix|--check|--list-different|--cache"
    r"|--ignore-unknown|--experimental-cli)(?!\S)"
)


def tests(folder: Folder) -> Iterator[str]:
    return _checks(folder, _TEST)


def linters(folder: Folder) -> Iterator[str]:
    """The scripts for lint and types that CI, a hook or another script runs."""
    # With this plugin, CI lints only changed lines, as the others do not pass.
    has_backlog = "eslint-plugin-diff" in folder.text("package.json")
    for names in (_TYPES,) if has_backlog else (_LINT, _TYPES):
        call = f"{NODE_RUNNERS} (.* )?"
        used = (name for name in names if is_in_use(folder, call + name))
        yield from _checks(folder, tuple(used))


def formatters(folder: Folder) -> Iterator[str]:
    """The `format` script's formatter, for those changed files that it would format."""
    script = string(table(folder.document("package.json"), "scripts").get("format"))
    for tool, command in _FORMATTERS.items():
        call = re.search(rf"(?<!\S){tool} (?:format\b|check\b)?([^;&|]*)", script)
        arguments = call and _formatter_arguments(
            split(_DROPPED_OPTIONS.sub("", call[1]))
        )
        if arguments:
            yield f"{_EXECUTE[_manager(folder)]} {command} {arguments}"


def _formatter_arguments(words: list[str]) -> str | None:
    """The options to keep, and `{changed}`. None if those would not do the same."""
    options, globs = [], []
    words = [part for word in words for part in word.split("=", 1)]
    while words:
        word = words.pop(0)
        if word in _KEPT_OPTIONS and words:
            options += [word, quoted(words.pop(0))]
        elif word.startswith("-") or " " in word:
            return None
        else:
            globs += expand_braces(word)
    if not all(re.fullmatch(r"!?[\w./*?@-]+", glob) for glob in globs):
        return None
    if set(globs) <= {".", "./", "**/*"}:
        return " ".join([*options, "{changed}"])
    # To the formatter, `*.js` is in the root alone.
    patterns = [re.sub(r"^(!?)(?=[^/!]*\*[^/]*$)", r"\1./", glob) for glob in globs]
    return " ".join([*options, f"{{changed:{' '.join(patterns)}}}"])


def _checks(folder: Folder, names: tuple[str, ...]) -> Iterator[str]:
    workspace = next(filter(_members, folder.parents), None)
    if workspace and (folder not in _members(workspace) or _check(workspace, names)):
        return
    if workspace and any(_build_before(workspace, name) for name in names):
        return
    if command := _check(folder, names):
        yield command


@cache
def _check(folder: Folder, names: tuple[str, ...]) -> str | None:
    """The command for the first of these scripts that is fit."""
    manager = _manager(folder)
    for name in names:
        script = package_scripts(folder).get(name)
        members = [each for each in _members(folder) if name in package_scripts(each)]
        build = _build_before(folder, name)
        are_many = len(members) > MOST_PACKAGES
        has_aside = any(each.is_aside for each in members)
        if (
            script is None
            and are_many
            and not has_aside
            and manager in _IN_EVERY_PACKAGE
        ):
            command = _IN_EVERY_PACKAGE[manager].format(name)
        elif script is None or first_command(script) is None:
            # `npm init` writes a test script that only prints and fails.
            continue
        else:
            command = f"{manager} run {name}"
            calls = re.sub(_NO_DIFFERENCE, "", script.strip())
            can_split = not (are_many or has_aside or build)
            if can_split and re.fullmatch(_CALLS_EVERY_PACKAGE.format(name), calls):
                return None
        if is_fit(folder, build + command):
            setting = "CI=true " if watches_outside_ci(folder, command) else ""
            return build + setting + command
    return None


@cache
def _build_before(folder: Folder, name: str) -> str:
    """The workspace's build and `&&`, if CI always builds before this test script."""
    scripts = package_scripts(folder)
    if name not in _TEST or name not in scripts or not _members(folder):
        return ""
    call = rf"\b{NODE_RUNNERS} (?:run )?"
    jobs = re.split(r"(?m)^\s*steps:", ci_text(folder))
    tests = filter(None, (re.search(rf"{call}{name}(?![\w:-])", job) for job in jobs))
    earlier_steps = [test.string[: test.start()] for test in tests]
    for build in ("build", "compile"):
        found = [re.search(rf"(?m){call}{build}\s*$", each) for each in earlier_steps]
        if found and all(found) and build in scripts:
            return f"{_manager(folder)} run {build} && "
    return ""


@cache
def _members(folder: Folder) -> list[Folder]:
    """The packages of the workspace whose root this is."""
    listed = folder.document("package.json").get("workspaces")
    globs = strings(table(listed).get("packages", listed))
    globs += strings(folder.document("pnpm-workspace.yaml").get("packages"))
    globs += strings(folder.document("lerna.json").get("packages"))
    if not globs:
        return []
    scope = compile_patterns(f"{glob}/package.json" for glob in globs)
    packages = (each for each in folder.walk() if "package.json" in each.files)
    return [
        each
        for each in packages
        if each is not folder and scope.covers(f"{each.path_from(folder)}/package.json")
    ]


def _manager(folder: Folder) -> str:
    for each in (folder, *folder.parents):
        named = string(each.document("package.json").get("packageManager"))
        locked = [name for name, files in _MANAGERS.items() if each.find(files)]
        for name in (named.partition("@")[0], *locked):
            if name in _MANAGERS:
                return name
    return "npm"
