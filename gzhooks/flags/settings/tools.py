"""Reads the terms in the config of a test runner, a linter, or gzhooks itself."""

import re
from collections.abc import Callable, Iterator

from gzhooks.flags.settings.commands import CheckCommand, split
from gzhooks.flags.settings.documents import Settings, leaves, string, strings, table
from gzhooks.flags.settings.terms import (
    EXCLUSION,
    FILTER,
    LENIENCE,
    LEVEL,
    MINIMUM,
    RULE_OFF,
    RULE_ON,
    STRICTNESS,
    TARGET,
    UNMEASURED,
    Loss,
    Measure,
    Term,
    example_of,
    losses,
)
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.project.layout import DEFAULT_GUARDED

# In a file that several tools share, the tool of each section, by its first word.
_SECTIONS = {
    **{name: name for name in ("pytest", "coverage", "jest", "tox", "scripts")},
    **{name: name for name in ("ruff", "flake8", "pylint", "mypy", "pyright", "ty")},
    **{name: name for name in ("black", "isort", "mocha", "ava", "nyc", "c8")},
    "basedpyright": "pyright",
    "eslintConfig": "eslint",
    "testenv": "tox",
    "test": "vitest",
}
_STRICT_TSC = (
    r"strict\w*|noImplicit\w+|noUnused\w+|noUncheckedIndexedAccess"
    r"|exactOptionalPropertyTypes|checkJs"
)
_STRICT_MYPY = (
    r"strict\w*|disallow_\w+|check_untyped_defs|warn_(return_any|unreachable)"
)

# For each tool, what its dotted keys end with. A row that ends with a value is a switch.
_KEYS: dict[str, tuple[tuple[Measure, str], ...]] = {
    "pytest": (
        (TARGET, "testpaths|python_(files|classes|functions)"),
        (EXCLUSION, "norecursedirs"),
        (
            STRICTNESS,
            "(xfail_strict|strict_xfail|strict) = true|filterwarnings = error",
        ),
    ),
    "coverage": (
        (MINIMUM, "fail_under"),
        (UNMEASURED, "omit"),
        (STRICTNESS, "branch = true"),
    ),
    "codecov": ((MINIMUM, "target"), (UNMEASURED, "ignore")),
    "jest": (
        (EXCLUSION, "(test|module)PathIgnorePatterns"),
        (TARGET, "testMatch|testRegex|roots"),
        (FILTER, "testNamePattern"),
        (MINIMUM, r"coverageThreshold\..*"),
        (UNMEASURED, "coveragePathIgnorePatterns"),
        (LENIENCE, "passWithNoTests = true"),
    ),
    "vitest": (
        (UNMEASURED, r"coverage\.exclude"),
        (MINIMUM, r"coverage\.(thresholds\.)?(lines|branches|functions|statements)"),
        (EXCLUSION, r"test\.exclude"),
        (TARGET, r"test\.include"),
        (FILTER, "testNamePattern"),
        (LENIENCE, "(passWithNoTests|dangerouslyIgnoreUnhandledErrors) = true"),
    ),
    "nyc": ((MINIMUM, "lines|branches|functions|statements"),),
    "ruff": (
        (RULE_ON, "(extend-)?select"),
        (RULE_OFF, r"(extend-)?(ignore|per-file-ignores\..*)"),
        (EXCLUSION, "(extend-)?exclude"),
    ),
    "flake8": (
        (RULE_ON, "(extend.)?select"),
        (RULE_OFF, "(extend.)?ignore"),
        (EXCLUSION, "(extend.)?exclude"),
    ),
    "pylint": ((RULE_OFF, "disable"), (MINIMUM, "fail.under")),
    "mypy": (
        (STRICTNESS, f"({_STRICT_MYPY}) = true"),
        (LENIENCE, f"ignore_errors = true|({_STRICT_MYPY}) = false"),
        (RULE_OFF, "disable_error_code"),
        (EXCLUSION, "exclude"),
        (TARGET, "files"),
    ),
    "pyright": (
        (STRICTNESS, "typeCheckingMode = strict"),
        (LENIENCE, r"typeCheckingMode = off|report\w+ = (false|none)"),
        (EXCLUSION, "exclude|ignore"),
        (TARGET, "include"),
    ),
    "tsc": (
        (STRICTNESS, f"({_STRICT_TSC}) = true"),
        (LENIENCE, f"({_STRICT_TSC}) = false|noCheck = true"),
    ),
    "eslint": ((LEVEL, r"rules\.[^.]+"), (EXCLUSION, "ignorePatterns")),
    "golangci-lint": ((RULE_ON, r"linters\.enable"), (RULE_OFF, r"linters\.disable")),
}
# Tools that do the same work, so that one can take over from another.
RIVALS = (
    {"jest", "vitest"},
    {"ruff", "flake8", "pylint"},
    {"mypy", "pyright", "ty"},
)
TEST_RUNNERS = ("pytest", "jest", "vitest")

_UNGUARDED = Measure(losses, "no longer guards {value}")
_EXEMPT = Measure(losses, "now lets the commits of {value} pass with no run")


def sections(document: Settings, owner: str | None) -> dict[str, Settings]:
    """The settings of each tool in the document, by the names of their sections."""
    if owner:
        return {owner: document}
    found: dict[str, Settings] = {}
    for name, body in sorted((table(document, "tool") or document).items()):
        first_word = re.split(r"[-:.]", name.removeprefix("tool:"))[0]
        if tool := _SECTIONS.get(first_word):
            found.setdefault(tool, {})[name] = body
    return found


def terms_of(tool: str, settings: Settings) -> Iterator[Term]:
    """Yield the terms in one tool's settings."""
    for key, values in leaves(settings):
        name = key.rpartition(".")[2]
        if tool == "pytest" and name == "addopts":
            words = split(" ".join(values)) if len(values) == 1 else values
            yield from CheckCommand(tool, "test", tuple(words)).terms(tool)
        for measure, pattern in _KEYS.get(tool, ()):
            matches = re.compile(rf"(?:^|\.)(?:{pattern})$").search
            if " = " in pattern:
                yield from _switches(measure, tool, key, values, matches)
            elif matches(key):
                for value in _items(values, measure):
                    yield Term(measure, tool, name, value)
                break


def own_losses(old: Settings, new: Settings) -> Iterator[Loss]:
    """Yield each way in which our own config demands less, apart from its checks."""
    yield from losses(_own_terms(old), _own_terms(new))

    known = strings(old.get("exempt_authors"))
    authors = [name for name in strings(new.get("exempt_authors")) if name not in known]
    if authors:
        yield Loss(
            [Term(_EXEMPT, "gzhooks", "exempt_authors", name) for name in authors]
        )

    was, now = _guarded(old), _guarded(new)
    before, after = compile_patterns(was), compile_patterns(now)
    freed = []
    for pattern in was + now:
        paths = map(example_of, compile_patterns([pattern]).globs)
        if any(before.covers(path) and not after.covers(path) for path in paths):
            words = "everything" if pattern == "**" else pattern.lstrip("!")
            freed.append(Term(_UNGUARDED, "gzhooks", "guarded", words))
    if freed:
        yield Loss(freed[:1] if freed[0].value == "everything" else freed)


def _own_terms(config: Settings) -> list[Term]:
    terms = [Term(LEVEL, "gzhooks", "gate", string(config.get("gate")) or "always")]
    if config.get("waive_humans") == "true":
        terms.append(Term(LENIENCE, "gzhooks", "waive_humans", "waive_humans = true"))
    return terms


def _guarded(config: Settings) -> list[str]:
    return strings(config["guarded"]) if "guarded" in config else list(DEFAULT_GUARDED)


def _switches(
    measure: Measure,
    tool: str,
    key: str,
    values: list[str],
    matches: Callable[[str], object],
) -> Iterator[Term]:
    name = key.rpartition(".")[2]
    for value in "\n".join(values).lower().split("\n"):
        if matches(f"{key} = {value}"):
            yield Term(measure, tool, name, f"{name} = {value}")


def _items(values: list[str], measure: Measure) -> list[str]:
    """The items of a list, which INI gives as one string."""
    if measure in (FILTER, LEVEL):
        return values[:1]
    items = []
    for value in values:
        # A comma inside braces belongs to a glob.
        is_whole = "{" in value or value.startswith("$")
        items += [value] if is_whole else re.split(r"[\s,]+", value)
    return [item.removeprefix("<rootDir>/") for item in items if item]
