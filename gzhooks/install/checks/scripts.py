"""Tells whether a project's own script is fit to be a check, from its text alone.

A script is followed into all that it may call: other scripts with their `pre` and
`post` ones, those of a workspace's packages, targets of make and just, and shell
files. Where that is in doubt it is followed too far, which can only leave a check out.
"""

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from itertools import pairwise

from gzhooks.flags.settings.documents import string, strings, table
from gzhooks.install.checks.folder import Folder

MAKEFILES = "GNUmakefile makefile Makefile Makefile.in"
JUSTFILES = "justfile Justfile .justfile"
# A regex for the usual programs that run the scripts of a `package.json`.
NODE_RUNNERS = r"(?:p?npm|yarn|bun|turbo|nx|lerna|run-[sp]|npm-run-all2?)"
_CI = ".github/workflows/*.y*ml .gitlab-ci.yml .circleci/config.yml"
# Where a project keeps the commands that it runs.
SCRIPTS = (
    f"{MAKEFILES} {JUSTFILES} Taskfile.y*ml tox.ini "
    "scripts/*.sh scripts/check scripts/lint scripts/test"
)
# These also name what it runs, but not as lines of shell.
_TASK_FILES = ".pre-commit-config.yaml noxfile.py Rakefile package.json"
_PYPROJECT_RUNNERS = ("tox", "taskipy", "poe", "hatch", "pdm", "pixi")

# Each pattern matches whole words of one command, of which the first may end a path.
# `...` stands for any other words.
_REWRITES = (
    r"--(fix|fix-only|autofix|write|apply|apply-unsafe|in-?place|overwrite|bless)",
    r"--(fix|write)=(?!false)\S+|--auto-?correct(-all)?",
    r"--?(test-)?update(-?([sS]napshots?|goldens?))?(=\S+)?|--snapshot-update",
    r"\w*(UPDATE|BLESS|OVERWRITE)\w*=(1|true|always|yes)|TAP_SNAPSHOT=1",
    r"(jest|vitest|ava|\S*test\S*) ... -u",
    r"(prettier|gofmt|gofumpt|goimports|shfmt) ... -[ls]*w[ls]*",
    r"(rubocop|standardrb) ... -[aAx]",
    r"(sed|perl|clang-format|yapf|autopep8) ... -p?i\S*",
    r"(gts|cargo|go|dart) fix|go (generate|mod tidy)|phpcbf|lint-staged|pretty-quick",
    r"(pre-commit|prek) run|git (add|checkout|clean|commit|reset|restore|stash)",
)
# These rewrite files unless they are told not to.
_FORMATS = (
    r"black|isort|oxfmt|rustfmt|pint|rector|php-cs-fixer fix|vue-cli-service lint",
    r"(ruff|cargo|go|deno|dprint|terraform|tofu|zig|dotnet|mix|dart) (\+\S+ )?"
    r"(fmt|format)",
)
_ONLY_LOOKS = (
    r"--?(check(-only)?|diff|dry-run|test|no-fix|verify-no-changes|check-formatted)",
    r"-c|--list-different|install",
)
_WATCHES = (
    r"--watch(All)?(=true)?(?! false)|--looponfail|--ui",
    r"(tsc|vue-tsc|mocha|ava|vitest|tap|rollup|webpack) ... -w",
    r"(vitest|cargo|dotnet|nx|turbo) (watch|dev)|nodemon|chokidar|watchexec|ptw",
    r"(ng test|karma start)(?!.* --(no-watch|watch[= ]false|single-?[rR]un))",
)
# These publish, need credentials or a running system, or change the machine.
_REACHES_OUT = (
    r"publish|deploy|semantic-release|twine|git push|sudo|ssh|scp|curl|wget",
    r"docker(-compose)?|podman|kubectl|helm|vagrant|aws|gcloud|az|pulumi",
    r"(terraform|tofu|terragrunt) ... (apply|destroy|plan|test)|TF_ACC=\S+",
    r"codecov|coveralls|\S*(saucelabs|browserstack)\S*|playwright test|cypress",
    r"(node|tsx|ts-node|python3?|(ba)?sh) (-\S+ )*\S*\be2e\b\S*",
)
_WATCHES_OUTSIDE_CI = (
    r"vitest(?!.* (--)?run\b)|(react-scripts|react-app-rewired|craco) test",
)

# With one of these, a command may run the script of that name in any package.
_IN_PACKAGES = (
    r"turbo|nx|lerna|wsrun|workspaces?|-r|-w|-F|-ws|--recursive",
    r"--(filter|workspaces?)(=\S+)?",
)
# A rule's targets, its prerequisites, and the lines of its recipe.
_RULE = re.compile(
    r"(?m)^@?([^\s:=#][^\n:=#]*)::?(?![:=])(.*)"
    r"((?:\n(?:[ \t#].*|(?:ifn?eq|ifn?def|else|endif)\b.*|$))*)"
)
_SHELL_FILE = re.compile(r"#!.*\b(ba|z|da)?sh\b")
_PRINTS = re.compile(r"#|(echo|printf)\b")

# Gives the shell text of a folder's tasks, by name.
_Tasks = Callable[[Folder], dict[str, str]]


def is_fit(folder: Folder, script: str) -> bool:
    """False if the script may rewrite files, watch them, or reach out of the clone."""
    for command in _commands(folder, script):
        if _has(command, (*_REWRITES, *_WATCHES, *_REACHES_OUT)):
            return False
        if _has(command, _FORMATS) and not _has(command, _ONLY_LOOKS):
            return False
    return True


def watches_outside_ci(folder: Folder, script: str) -> bool:
    """Whether the script waits for changes unless `CI` is set."""
    return any(_has(each, _WATCHES_OUTSIDE_CI) for each in _commands(folder, script))


@cache
def ci_text(folder: Folder) -> str:
    """The text of the project's CI files."""
    return [folder, *folder.parents][-1].text(_CI)


def is_in_use(folder: Folder, tool: str) -> bool:
    """Whether CI, a hook or a task names the tool, a regex. True if there is no CI.

    A linter's settings often outlive its use, and the code then stops passing it.
    """
    named = rf"(?im)^[^#\n]*(?<![\w.]){tool}(?![\w.])"
    ci = ci_text(folder)
    texts = [ci, *map(_tasks_text, (folder, *folder.parents))]
    return not ci or re.search(named, "\n".join(texts)) is not None


@cache
def _tasks_text(folder: Folder) -> str:
    """The text of the folder's own scripts, hooks and tasks."""
    tools = table(folder.document("pyproject.toml"), "tool")
    runners = (str(table(tools, runner)) for runner in _PYPROJECT_RUNNERS)
    return "\n".join([folder.text(f"{SCRIPTS} {_TASK_FILES}"), *runners])


@cache
def package_scripts(folder: Folder) -> dict[str, str]:
    """The scripts in `package.json`, each with those that run before and after it."""
    scripts = table(folder.document("package.json"), "scripts")
    return {
        name: "\n".join(string(scripts.get(at + name)) for at in ("pre", "", "post"))
        for name in scripts
    }


def composer_scripts(folder: Folder) -> dict[str, str]:
    scripts = table(folder.document("composer.json"), "scripts")
    return {
        name: re.sub(r"(?m)^@(?!php\b)", "composer ", "\n".join(strings(script)))
        for name, script in scripts.items()
    }


def deno_tasks(folder: Folder) -> dict[str, str]:
    names = folder.find("deno.json deno.jsonc")
    tasks = table(folder.document(names[0]), "tasks") if names else {}
    return {name: "\ndeno task ".join(strings(task)) for name, task in tasks.items()}


@cache
def make_targets(folder: Folder) -> dict[str, str]:
    text = folder.text(MAKEFILES)
    included = re.findall(r"(?m)^-?include +(.+)", text)
    return _recipes(f"{text}\n{folder.text(' '.join(included))}", "make")


@cache
def just_recipes(folder: Folder) -> dict[str, str]:
    return _recipes(folder.text(JUSTFILES), "just")


def _recipes(text: str, runner: str) -> dict[str, str]:
    """Each target's recipe, after a call of the runner for its prerequisites."""
    text = text.replace("\\\n", " ")
    assignment = r"(?m)^(?:export +)?(\w+)[ \t]*[:?+]*=(.*)"
    values = {"MAKE": "make"}
    for name, value in re.findall(assignment, text):
        values[name] = f"{values.get(name, '')} {value}".strip()

    def value_of(use: re.Match[str]) -> str:
        return values.get(use[1], use[0])

    recipes: dict[str, str] = {}
    for targets, prerequisites, body in _RULE.findall(text):
        recipe = f"{runner} {prerequisites.partition('#')[0]}{body}"
        # A value often uses another.
        for _ in range(2):
            recipe = re.sub(r"(?:\$[({]|\{\{ *)(\w+)(?:\)| *\}+)", value_of, recipe)
        for target in targets.split():
            recipes[target] = f"{recipes.get(target, '')}\n{recipe}"
    return recipes


def _turbo_tasks(folder: Folder) -> dict[str, str]:
    """For each of turbo's tasks, a call of those that it depends on."""
    config = folder.document("turbo.json")
    tasks = table(config, "tasks") | table(config, "pipeline")
    needs = {name: strings(table(tasks, name).get("dependsOn")) for name in tasks}
    return {
        name: re.sub(r"\S*[#^]", "", " ".join(["turbo", *others]))
        for name, others in needs.items()
    }


# The programs that run tasks by name.
_RUNNERS: dict[str, _Tasks] = {
    rf"{NODE_RUNNERS}|p?npm:\S+|node --run|wsrun": package_scripts,
    "turbo": _turbo_tasks,
    "composer": composer_scripts,
    "deno task": deno_tasks,
    "g?make": make_targets,
    "just": just_recipes,
}


def _commands(folder: Folder, script: str) -> Iterator[str]:
    """Yield each command that the script may come to run."""
    pending, seen = [(folder, script)], set()
    while pending:
        here, text = call = pending.pop()
        if call in seen:
            continue
        seen.add(call)
        folders = [here]
        for words in _split(text):
            command = " ".join(words)
            yield command
            # After `cd`, or with an option such as `--prefix`, it runs elsewhere.
            for option, path in pairwise(re.split("[ =]", command)):
                if option in ("cd", "-C", "--prefix", "--dir", "--cwd"):
                    folders += filter(None, [each.at(path) for each in folders])
            folders = list(dict.fromkeys(folders))
            for each in folders:
                pending += _called(each, command, words)


def _split(script: str) -> Iterator[list[str]]:
    """Yield the words of each command. Quotes are dropped, as they may hold one too."""
    for command in re.split(r"[;&|\n]", script.replace("\\\n", " ")):
        command = re.sub(r"""["'`()]""", " ", command).lstrip(" \t@+-")
        if command and not _PRINTS.match(command):
            yield command.split()


def _called(
    folder: Folder, command: str, words: list[str]
) -> Iterator[tuple[Folder, str]]:
    """Yield the tasks and the shell files that one command names."""
    names = set(re.split("[ ,=]", re.sub(r"\bp?npm:", "", command)))
    globs = [name for name in names if "*" in name and name != "*"]
    folders = [folder]
    if _has(command, _IN_PACKAGES):
        folders += [each for each in folder.walk() if "package.json" in each.files]
    for runner, tasks_of in _RUNNERS.items():
        if _has(command, (runner,)):
            for each in folders:
                for task, script in tasks_of(each).items():
                    if task in names or any(fnmatchcase(task, glob) for glob in globs):
                        yield each, script
    for name in folder.find(" ".join(word for word in words if "*" not in word)):
        text = folder.read(name)
        if name.endswith(".sh") or _SHELL_FILE.match(text):
            yield folder, text


def _has(command: str, patterns: tuple[str, ...]) -> bool:
    """Whether one of the patterns matches whole words of the command."""
    choices = "|".join(patterns).replace(" ... ", r" (\S+ )*")
    return re.search(rf"(?<![^\s/])({choices})(?!\S)", command) is not None
