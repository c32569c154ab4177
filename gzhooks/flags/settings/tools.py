"""Reads the terms in the config of a test runner, a linter, or gzhooks itself."""

import re
from collections.abc import Iterator

from gzhooks.flags.settings.commands import CheckCommand, split
from gzhooks.flags.settings.documents import Settings, leaves, string, strings, table
from gzhooks.flags.settings.terms import (
    EXCLUSION,
    FILTER,
    LENIENCE,
    LEVEL,
    MINIMUM,
    PRESET,
    RULE_OFF,
    RULE_ON,
    STRICTNESS,
    SUBSET,
    TARGET,
    UNMEASURED,
    Loss,
    Measure,
    Term,
    example_of,
    losses,
    stated,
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
# These are on under `strict`, so to set one to false is to turn it off.
_STRICT_TSC = r"strict\w*|noImplicitAny|noImplicitThis"
_STRICTER_TSC = r"noImplicit\w+|noUnused\w+|noUnchecked\w+|exactOptional\w+|checkJs"
_STRICT_MYPY = r"strict\w*|disallow_\w+|check_untyped_defs|warn_return_any"

# What each tool's dotted keys end with. A row with ` = ` is for one value of a key.
_KEYS: dict[str, tuple[tuple[Measure, str], ...]] = {
    "pytest": (
        (TARGET, "testpaths|python_(files|classes|functions)"),
        (SUBSET, r"python_functions = test_[a-z].*"),
        (EXCLUSION, "norecursedirs"),
        (STRICTNESS, "(xfail_strict|strict_xfail|strict) = true"),
        (STRICTNESS, "filterwarnings = error"),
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
        (PRESET, "(extend.)?select"),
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
        (LENIENCE, "typeCheckingMode = off"),
        (RULE_OFF, r"report\w+ = (false|none)"),
        (EXCLUSION, "exclude|ignore"),
        (TARGET, "include"),
    ),
    "ty": ((RULE_OFF, r"rules\.[^.]+ = ignore"), (EXCLUSION, "exclude")),
    "tsc": (
        (STRICTNESS, f"({_STRICT_TSC}|{_STRICTER_TSC}) = true"),
        (LENIENCE, f"({_STRICT_TSC}) = false|noCheck = true"),
        (EXCLUSION, "^exclude"),
    ),
    "eslint": (
        (RULE_OFF, r"rules\.[^.]+ = (off|0)"),
        (LEVEL, r"rules\.[^.]+"),
        (PRESET, "extends|plugins"),
        (EXCLUSION, "ignorePatterns"),
    ),
    "golangci-lint": ((RULE_ON, r"linters\.enable"), (RULE_OFF, r"linters\.disable")),
    "rubocop": ((LENIENCE, "Enabled = false"), (EXCLUSION, "Exclude")),
    "detekt": ((LENIENCE, "active = false"), (EXCLUSION, "excludes")),
}
# Tools that do the same work, so that one can take over from another.
_RIVALS = (
    {"jest", "vitest"},
    {"ruff", "flake8", "pylint"},
    {"mypy", "pyright", "ty"},
)
TEST_RUNNERS = ("pytest", "jest", "vitest")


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


def rivals_of(tool: str) -> set[str]:
    """The tool, and those that do the same work."""
    return next((rivals for rivals in _RIVALS if tool in rivals), {tool})


def inherits(settings: Settings) -> bool:
    """True if the config builds on another, which may hold what this one lacks."""
    return any(re.match(r"extends?$|references|\.\.\.", key) for key in settings)


def terms_of(tool: str, settings: Settings) -> Iterator[Term]:
    """Yield the terms in one tool's settings."""
    for key, values in leaves(settings):
        name = key.rpartition(".")[2]
        if tool == "pytest" and name == "addopts":
            words = split(" ".join(values)) if len(values) == 1 else values
            yield from CheckCommand(tool, "test", tuple(words)).terms(tool)
        for measure, pattern in _KEYS.get(tool, ()):
            fits = re.compile(rf"(?:^|\.)(?:{pattern})$").search
            if " = " not in pattern:
                items = _items(values, measure) if fits(key) else []
                yield from (Term(measure, tool, name, item) for item in items)
                continue
            for value in "\n".join(values).lower().split("\n"):
                if fits(f"{key} = {value}"):
                    words_for_it = name if measure is RULE_OFF else f"{name} = {value}"
                    yield Term(measure, tool, name, words_for_it)


def tool_losses(old: list[Term], new: list[Term]) -> Iterator[Loss]:
    """Yield what a tool's settings lost, unless they traded it for something else."""
    added = set(new) - set(old)
    # Exceptions come with new rules, and `strict` stands in for its parts.
    is_trade = any(term.measure in (RULE_ON, PRESET, STRICTNESS) for term in added)
    switched_off = {term.name for term in added if term.measure in (LENIENCE, RULE_OFF)}
    was_measured = any(term.measure in (UNMEASURED, MINIMUM) for term in old)
    for loss in losses(old, new):
        # A test runner's config may only now begin to measure coverage.
        is_runner = loss.terms[0].subject in TEST_RUNNERS
        if loss.measure is UNMEASURED and is_runner and not was_measured:
            continue
        if loss.measure in (RULE_ON, RULE_OFF, STRICTNESS) and is_trade:
            continue
        is_said_twice = loss.measure in (STRICTNESS, LEVEL) and all(
            term.name in switched_off for term in loss.terms
        )
        if not is_said_twice:
            yield loss


def own_losses(old: Settings, new: Settings | None) -> Iterator[Loss]:
    """Yield each way in which our own config demands less, but for its checks."""
    if new is None:
        yield stated("the config of gzhooks", "is gone")
        return
    yield from losses(_own_terms(old), _own_terms(new))

    known = strings(old.get("exempt_authors"))
    authors = [name for name in strings(new.get("exempt_authors")) if name not in known]
    if authors:
        words = "now lets the commits of {value} pass with no run"
        yield stated("gzhooks", words, "exempt_authors", authors, is_gone=False)

    was, now = _guarded(old), _guarded(new)
    freed = _freed(was, now)
    if "**" in freed and now:
        words = "now guards only {value}"
        yield stated("gzhooks", words, "guarded", now, is_gone=False)
    elif freed:
        words = "no longer guards {value}"
        yield stated("gzhooks", words, "guarded", freed, is_gone=freed[0] in was)


def _freed(was: list[str], now: list[str]) -> list[str]:
    """The patterns, old or new, that name a path which is no longer guarded."""
    before, after = compile_patterns(was), compile_patterns(now)
    freed = []
    for pattern in was + now:
        paths = map(example_of, compile_patterns([pattern]).globs)
        if any(before.covers(path) and not after.covers(path) for path in paths):
            freed.append(pattern.lstrip("!"))
    return freed


def _own_terms(config: Settings) -> list[Term]:
    terms = [Term(LEVEL, "gzhooks", "gate", string(config.get("gate")) or "always")]
    if config.get("waive_humans") == "true":
        terms.append(Term(LENIENCE, "gzhooks", "waive_humans", "waive_humans = true"))
    return terms


def _guarded(config: Settings) -> list[str]:
    return strings(config["guarded"]) if "guarded" in config else list(DEFAULT_GUARDED)


def _items(values: list[str], measure: Measure) -> list[str]:
    """The items of a list, which INI gives as one string."""
    if measure in (FILTER, LEVEL):
        return values[:1]
    items: list[str] = []
    for value in values:
        # A comma inside braces belongs to a glob.
        is_whole = "{" in value or value.startswith("$")
        items += [value] if is_whole else re.split(r"[\s,]+", value)
    return [item.removeprefix("<rootDir>/") for item in items if item]
