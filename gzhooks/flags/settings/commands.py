"""Finds the checks in a shell script, and the terms that their options set."""

import re
import shlex
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from gzhooks.flags.settings.terms import (
    EXCLUSION,
    FILTER,
    LENIENCE,
    MAXIMUM,
    MAY_FAIL,
    MINIMUM,
    RULE_OFF,
    STRICTNESS,
    SUBSET,
    TARGET,
    Measure,
    Term,
)

# The purpose of a check that may do anything, and of a command that may be no check.
ANY, UNKNOWN = "any", ""

_TOOLS_BY_PURPOSE = {
    "test": (
        "pytest, py.test, unittest, nosetests, jest, vitest, mocha, ava, karma, rspec, "
        "phpunit, ctest, gotestsum, go test, cargo test, cargo nextest, cargo miri, "
        "cargo llvm-cov, cargo tarpaulin, cross test, dotnet test, deno test, "
        "bun test, node --test, playwright test, cypress run, swift test, mix test, "
        "bazel test"
    ),
    "types": "mypy, pyright, basedpyright, ty check, pyrefly, tsc, vue-tsc, tsgo",
    "lint": (
        "ruff format, ruff check, ruff, flake8, pylint, black, isort, eslint, oxlint, "
        "biome, prettier, oxfmt, stylelint, rubocop, golangci-lint, staticcheck, "
        "go vet, gofmt, cargo clippy, cargo fmt, cargo check, dotnet format, "
        "deno lint, shellcheck, actionlint, codespell"
    ),
    "audit": "bandit, pip-audit, govulncheck, gosec, cargo audit, cargo deny",
    "coverage": "coverage report, diff-cover",
    ANY: "tox, nox, pre-commit run, prek run",
}
_TOOLS = {
    tool: purpose
    for purpose, tools in _TOOLS_BY_PURPOSE.items()
    for tool in tools.split(", ")
}
_PROGRAMS = {tool.split()[0] for tool in _TOOLS}
# A task, a script, a step or a job is a check if its name has one of these words.
_NAMES_BY_PURPOSE = {
    "types": r"type[- ]?checks?|types|typing|mypy|pyright|ty|tsc",
    "lint": r"\w*lint(s|er|ing)?|clippy|rubocop|ruff|flake8|prettier|fmt|format(ting)?",
    "test": r"\w*(?<!la)tests?|testing|specs?|e2e|smoke|integration",
    "coverage": r"cov|coverage",
    "audit": r"audit|codeql",
    ANY: r"checks?|verify|validate|ci|pre-commit(?!-ci)|prek",
}
# Work that is not checking, and the steps and scripts that only serve a check.
_CHORES = (
    r"publish|releases?|deploy|docs?|documentation|pages|clean(up)?|comment|notify|badge"
    r"|label(s|er)?|stale|bot|triage|bench(mark)?s?|artifacts?|bump|sync|review"
    r"|changes|changelog|lock"
)
_ERRANDS = (
    r"install|set ?up|init|prepare|generate|upload|download|cache|report|results"
    r"|summary|watch|fix|write|update|debug|ui|dev|out|start|stop|create|autobuild"
    r"|detect|compute"
)

_TASK_RUNNERS = re.compile(
    r"npm|pnpm|yarn|bun|turbo|nx|lerna|run-[sp]|npm-run-all|deno|make|just|task|mise"
    r"|rake|gradlew?|mvnw?|sbt|poe|hatch|pdm|composer|nix"
)
# Programs that start the rest of their command line.
_LAUNCHERS = re.compile(
    r"uvx?|poetry|pipenv|pipx|python[\d.]*|py|coverage|npx|pnpx|bunx|node|c8|nyc|bundle"
    r"|(cross-)?env|dotenv|sudo|time|timeout|xvfb-run|docker|(ba|z)?sh|pwsh|\$.*"
    r"|if|then|else|do|!|\{|\w+=.*"
)
_DO_NOTHING = {"echo", "printf", "true", ":", "exit", "cd", "set", "export", "sleep"}
_MASK = re.compile(r"\|\| (true|:|echo)|(\|\||;) (true|exit 0)$")
# A longer word is data, and would make the patterns here slow.
_LONGEST_WORD = 1000
_SCRIPT_FILE = r"\./.*|.*\.(sh|ps1|bat|cmd|py|[cm]?[jt]s|rb)"

# Each row has the tools that it is for, and their options. `=` stands for a value.
_OPTIONS: tuple[tuple[Measure, str, str], ...] = (
    (FILTER, "pytest|unittest|tox", "-k= -m="),
    (FILTER, "go test|gotestsum", "-run="),
    (FILTER, "jest|vitest|npm.*", "-t= --testNamePattern= --testPathPatterns?="),
    (FILTER, "mocha|playwright test|npm.*", "-g= --grep="),
    (FILTER, "rspec", "-e= --example= -t= --tag="),
    (FILTER, "dotnet test|phpunit|swift test|deno test", "--filter="),
    (FILTER, "cargo test", "--test="),
    (FILTER, "cargo nextest|ctest", "-E= -R="),
    (FILTER, "gradle.*|mvn.*", "--tests= -Dtest="),
    (RULE_OFF, "ruff.*|flake8|pylint", "--(extend-)?ignore= --disable="),
    (RULE_OFF, "cargo clippy|mypy", "-A= --allow= --disable-error-code="),
    (EXCLUSION, "gradle.*", "-x= --exclude-task="),
    (EXCLUSION, ".*", "--deselect= --ignore(-glob|-pattern)?= --(extend-)?exclude="),
    (EXCLUSION, ".*", "--?skip= --testPathIgnorePatterns= --grep-invert="),
    (SUBSET, "pytest", "--co --collect-only --lf --last-failed --setup-(only|plan)"),
    (SUBSET, "go test|gotestsum", "-short"),
    (SUBSET, "cargo (test|nextest)", "--no-run --lib --bins --doc"),
    (SUBSET, "jest|vitest|npm.*", "--onlyChanged --changed --listTests"),
    (SUBSET, "mvn.*", r"-DskipI?T(est)?s(=true)? -D[\w.]+\.skip(=true)?"),
    (LENIENCE, ".*", "--pass[wW]ith[nN]o[tT]ests --exit-zero --no-strict --no-cov"),
    (LENIENCE, ".*", "--issues-exit-code=0 --updateSnapshot --snapshot-update"),
    (LENIENCE, "jest|vitest", "-u"),
    (STRICTNESS, "go test|gotestsum", "-race"),
    (STRICTNESS, "cargo.*", "-Dwarnings --all-(targets|features) --workspace"),
    (STRICTNESS, "pytest", "-Werror --doctest-modules"),
    (STRICTNESS, "mypy|tsc", "--strict"),
    (STRICTNESS, "ruff format|black|isort|prettier|cargo fmt", "--check"),
    (MINIMUM, ".*", r"--(cov-)?fail-under[\w-]*= --(lines|branches|functions)="),
    (MAXIMUM, ".*", "--max-warnings="),
)
# Other spellings of those options.
_SPELLINGS = {
    r"(-D|--deny)[ =]warnings": "-Dwarnings",
    r"-W error": "-Werror",
    r"--all(?= |$)": "--workspace",
    r"--check-only|--list-different": "--check",
}
_TAKES_NO_VALUE = re.compile(r"--|-[vqxs]+|-race|--(verbose|quiet|run|strict)|.*=.*")


class CheckCommand(Struct, frozen=True):
    """A command that checks something, without whatever launches it."""

    tool: str
    purpose: str
    arguments: tuple[str, ...] = ()
    # What follows it to hide its failure, such as `|| true`.
    mask: str = ""

    def __str__(self) -> str:
        return " ".join([self.tool, *self.arguments])

    @property
    def is_known_tool(self) -> bool:
        """False for a task, a script or an action, which only its name explains."""
        return self.tool in _TOOLS

    def terms(self, subject: str) -> list[Term]:
        """The terms that the command line sets."""
        found = [Term(MAY_FAIL, subject, self.mask, self.mask)] if self.mask else []
        words = _respelled(self.arguments)
        previous = "--"
        while words:
            word = words.pop(0)
            if measured := self._option(word, words):
                measure, name, values = measured
                found += [Term(measure, subject, name, value) for value in values]
                word = "--"
            elif self._is_target(word, previous):
                found.append(self._target(word, subject))
            previous = word
        return found

    def _option(
        self, word: str, rest: list[str]
    ) -> tuple[Measure, str, list[str]] | None:
        """An option's measure, name and values. It takes its value out of `rest`."""
        if not word.startswith("-"):
            return None
        name, _, value = word.partition("=")
        if self._measure_of(f"{word[:2]}="):
            # A one-letter option may have its value attached, as in `-kfast`.
            name, value = word[:2], word[2:].removeprefix("=")
        measure = self._measure_of(f"{name}=")
        if measure and (value or rest):
            value = value or rest.pop(0)
            separator = " and " if measure == FILTER else "[,|]"
            return measure, name, re.split(separator, value)
        if measure := self._measure_of(word):
            return measure, word, [word]
        return None

    def _measure_of(self, option: str) -> Measure | None:
        """What the option sets for this tool, if `_OPTIONS` lists it."""
        for measure, tools, options in _OPTIONS:
            choices = options.replace(" ", "|")
            if re.fullmatch(tools, self.tool) and re.fullmatch(choices, option):
                return measure
        return None

    def _is_target(self, word: str, previous: str) -> bool:
        if not self.is_known_tool and "--" not in self.arguments:
            return False  # A task runner's other words are other tasks.
        if self.purpose == ANY or word in ("run", "check", "ci", "discover"):
            return False
        if not re.fullmatch(r"[\w.$*][^=]*", word) or word.isdigit():
            return False
        if not previous.startswith("-") or _TAKES_NO_VALUE.fullmatch(previous):
            return True
        # It may be the option's value, so it must look like tests.
        is_tests = re.search(r"(^|/)tests?(/|$)", word)
        return bool(is_tests) and not re.search(r"config|\.(xml|json|ini|toml)$", word)

    def _target(self, word: str, subject: str) -> Term:
        if self.tool == "cargo test":
            return Term(FILTER, subject, "the name", word)
        return Term(TARGET, subject, word, word.removesuffix("..."))


def purpose_of(name: str) -> str:
    """What a task, a step or a job of this name checks. UNKNOWN if it is no check."""
    if is_chore(name) or _has_word(name, _ERRANDS):
        return UNKNOWN
    for purpose, words in _NAMES_BY_PURPOSE.items():
        if _has_word(name, words):
            return purpose
    return UNKNOWN


def is_chore(name: str) -> bool:
    """True if the name is that of a release, a bot or other work than checking."""
    return _has_word(name, _CHORES)


def commands_in(script: str) -> Iterator[CheckCommand]:
    """Yield the script's checks, and any other task or script that may hold one."""
    for words, mask in _commands_that_run(script):
        yield from _checks(words, mask)


def first_command(script: str) -> CheckCommand | None:
    """The first command, whatever its program. None if the script at most prints."""
    for (program, *arguments), mask in _commands_that_run(script):
        if program not in _DO_NOTHING:
            return CheckCommand(program, UNKNOWN, tuple(arguments), mask)
    return None


def split(line: str) -> list[str]:
    """The shell's words and operators in the line."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    lexer.escape = ""  # On Windows a backslash separates folders.
    try:
        words = list(lexer)
    except ValueError:
        words = line.split()  # A quote that another line closes.
    return [word[:_LONGEST_WORD] for word in words]


def _commands_that_run(script: str) -> Iterator[tuple[list[str], str]]:
    """Yield each command's words, with what hides its failure, if anything does."""
    reads_status = re.search(r"\$\?|PIPESTATUS", script)
    default_mask = "set +e" if "set +e" in script and not reads_status else ""
    script = re.sub(r"[\\`]\n", " ", script)
    script = re.sub(r"\$\{\{[^{}]*\}\}", _as_one_word, script)
    for line in dict.fromkeys(script.split("\n")):
        if re.match(r"exit 0\b", line):
            return
        for words, rest in _simple_commands(line):
            mask = _MASK.search(rest)
            yield words, mask[0] if mask and "exit 1" not in rest else default_mask


def _as_one_word(expression: re.Match[str]) -> str:
    return re.sub(r"[^\w$.{}-]", "", expression[0])


def _simple_commands(line: str) -> Iterator[tuple[list[str], str]]:
    """Yield each command's words, with the rest of the line."""
    words = split(line)
    operators = [at for at, word in enumerate(words) if not word.strip("();<>|&")]
    for before, end in pairwise([-1, *operators, len(words)]):
        is_redirect = before >= 0 and set(words[before]) & set("<>")
        if end > before + 1 and not is_redirect:
            yield words[before + 1 : end], " ".join(words[end : end + 40])


def _checks(words: list[str], mask: str) -> Iterator[CheckCommand]:
    """Yield the tool that a command runs, or else its tasks or its script."""
    names = [re.sub(r"^.*[/\\]|\.(exe|bat|cmd)$|@[\w.]+$", "", word) for word in words]
    starts_others = _LAUNCHERS.fullmatch(names[0]) or _TASK_RUNNERS.fullmatch(names[0])
    for at, name in enumerate(names if starts_others else names[:1]):
        if name in _DO_NOTHING or name in ("install", "add", "--version"):
            return
        if at and words[at - 1] in ("--with", "--group", "--extra", "--filter"):
            continue
        if name not in _PROGRAMS:
            continue
        # `cargo +nightly test` is `cargo test`.
        rest = [word for word in words[at + 1 :] if not word.startswith("+")]
        if rest and f"{name} {rest[0]}" in _TOOLS:
            name = f"{name} {rest.pop(0)}"
        if name in _TOOLS:
            if not {"--version", "install"} & set(rest):
                yield CheckCommand(name, _TOOLS[name], tuple(rest), mask)
            return
    for at, name in enumerate(names if starts_others else names[:1]):
        rest = words[at + 1 :]
        if _TASK_RUNNERS.fullmatch(name):
            yield from _tasks(name, rest, mask)
            return
        if re.fullmatch(_SCRIPT_FILE, words[at]):
            yield CheckCommand(name, purpose_of(name), tuple(rest), mask)
            return


def _tasks(runner: str, words: list[str], mask: str) -> Iterator[CheckCommand]:
    """Yield each task that is named like a check, or else the command as a whole."""
    # Which package manager starts a script makes no difference.
    runner = re.sub(r"^(pnpm|yarn|bun)$", "npm", runner).removesuffix("w")
    own = words[: words.index("--")] if "--" in words else words
    tasks = [
        word
        for before, word in pairwise(["", *own])
        if re.fullmatch(r"[\w:*-]+", word) and word[0] != "-" and before != "-x"
        if purpose_of(word) and (runner, word) != ("npm", "ci")
    ]
    rest = tuple(word for word in words if word not in tasks and word != "run")
    for task in tasks:
        yield CheckCommand(f"{runner} {task}", purpose_of(task), rest, mask)
    if not tasks:
        runs_tests = runner in ("rake", "mvn", "gradle")
        yield CheckCommand(runner, ANY if runs_tests else UNKNOWN, rest, mask)


def _respelled(arguments: tuple[str, ...]) -> list[str]:
    line = "\0".join(arguments)
    for pattern, spelling in _SPELLINGS.items():
        line = re.sub(pattern.replace(" ", "\0"), spelling, line)
    return [word for word in line.split("\0") if word]


def _has_word(name: str, words: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name[:200]).lower()
    return re.search(rf"\b({words})\b", spaced) is not None
