"""The terms under which a check runs, and when new terms are weaker than old ones.

A term is one filter, exclusion, threshold, condition or the like. It is the same term
whether a command line or a config gives it. Its `Measure` says which way is weaker.
"""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from gzhooks.flags.files import ChangedFile
from gzhooks.flags.settings.documents import COMPUTED
from gzhooks.pipeline.scope import Glob, Scope, compile_patterns
from gzhooks.text import listed

# To leave out a folder or a file with one of these names takes nothing from a check.
_NOT_SOURCE = re.compile(
    r"node_modules|dist|build|out|target|coverage|v?env|site-packages|vendor|git|hg|tox"
    r"|nox|egg(s|-info)?|(\w+_|py)?cache|next|te?mp|worktrees?|generated|docs?|mdx?|rst"
    r"|readme|changelog|licen[sc]e|gitignore|lock|d\.ts|.*\.(mdx?|rst|lock|snap)",
    re.IGNORECASE,
)
_TESTS = re.compile(r"(?<![a-z])(test|spec)s?(?![a-z])")
_TEST_DATA = re.compile(r"fixture|cassette|snapshot|testdata|node_modules")
# Coverage is not wanted of these either.
_NOT_MEASURED = re.compile(r"test|spec|config|bench|example|script|mock|types")
# One file, one test, or one folder among the tests.
_PART_OF_THE_TESTS = re.compile(r"^[^*]*(\.\w+$|::)|(^|/)_*(test|spec)s?_*/\w")
_LEVELS = {"off": 0, "0": 0, "warn": 1, "1": 1, "planned": 2, "error": 2, "2": 2}


class Term(Struct, frozen=True):
    measure: "Measure"
    # What the term applies to, such as `pytest` or `the job lint`.
    subject: str
    # The option or the key that gives it.
    name: str
    value: str


class Loss(Struct, frozen=True):
    """Terms that make a check weaker, by being there or by being gone."""

    terms: list[Term]
    is_gone: bool = False
    # What stood in their place.
    was: str = ""

    @property
    def measure(self) -> "Measure":
        return self.terms[0].measure

    @property
    def predicate(self) -> str:
        """The warning's words after its subject, such as "now leaves out src"."""
        first = self.terms[0]
        values = listed(list(dict.fromkeys(term.value for term in self.terms)), 5)
        measure = self.measure
        words = measure.gone if self.is_gone and measure.gone else measure.words
        return words.format(name=first.name, value=values, was=self.was)


_LossFinder = Callable[[list[Term], list[Term]], Iterator[Loss]]


class Measure(Struct, frozen=True, eq=False):
    """One way in which a check can run or demand less."""

    compare: _LossFinder
    words: str
    # The words for a term that is gone, if they differ.
    gone: str = ""


class Weakening(Struct, frozen=True):
    """A loss, and where to look for it."""

    file: ChangedFile
    loss: Loss
    # The key of the job that it is in.
    job: str = ""


def stated(
    subject: str,
    words: str,
    name: str = "",
    values: Sequence[str] = (),
    *,
    is_gone: bool = True,
) -> Loss:
    """A loss with these words, for one that no comparison of terms finds."""
    measure = Measure(_added, words)
    terms = [Term(measure, subject, name, value) for value in values or [""]]
    return Loss(terms, is_gone)


def losses(old: Sequence[Term], new: Sequence[Term]) -> Iterator[Loss]:
    """Yield each way in which the new terms are weaker than the old."""
    for measure in dict.fromkeys(term.measure for term in (*old, *new)):
        before = [term for term in old if term.measure is measure]
        after = [term for term in new if term.measure is measure]
        if before != after:
            yield from measure.compare(before, after)


def example_of(glob: Glob) -> str:
    """A path that the glob matches."""
    path = "/".join(glob.parts) or glob.prefix or "*"
    return re.sub(r"[*?]+", "_", path)


def _covers(scope: Scope, pattern: str) -> bool:
    """True if the scope has whatever the pattern matches, to judge by examples."""
    globs = compile_patterns([pattern]).globs
    return all(scope.covers(example_of(glob)) for glob in globs)


def _added(old: list[Term], new: list[Term]) -> Iterator[Loss]:
    known = {term.value for term in old}
    if added := [term for term in new if term.value not in known]:
        yield Loss(added)


def _dropped(old: list[Term], new: list[Term]) -> Iterator[Loss]:
    if not _has_computed(new):
        for loss in _added(new, old):
            yield Loss(loss.terms, is_gone=True)


def _more(old: list[Term], new: list[Term]) -> Iterator[Loss]:
    """Added terms, unless they are as likely to be the old ones in other words."""
    if len(set(_values(new))) > len(set(_values(old))):
        yield from _added(old, new)


def _filtered(old: list[Term], new: list[Term]) -> Iterator[Loss]:
    """Added filters, apart from one that is an old one with more alternatives."""
    choices = [set(re.split(r"\|| or |,", value)) for value in _values(old)]
    for term in new:
        offered = set(re.split(r"\|| or |,", term.value))
        if not term.value.startswith(COMPUTED) and not any(
            each <= offered for each in choices
        ):
            yield Loss([term])


def _excluded(old: list[Term], new: list[Term]) -> Iterator[Loss]:
    """Added exclusions, apart from a moved file's and those of what is not source."""
    if _has_computed(old) and not _has_computed(new):
        return
    gone = _outside(old, new)
    moved = {_last_word(term.value) for term in gone}
    added = [
        term
        for term in _outside(new, old)
        if _last_word(term.value) not in moved
        and _may_hold_source(term.value)
        and not _has_computed([term])
    ]
    if added:
        yield Loss(added)


def _unmeasured(old: list[Term], new: list[Term]) -> Iterator[Loss]:
    """Added exclusions from coverage, apart from those that nobody wants measured."""
    for loss in _excluded(old, new):
        if added := [t for t in loss.terms if not _NOT_MEASURED.search(t.value)]:
            yield Loss(added)


def _narrowed(old: list[Term], new: list[Term]) -> Iterator[Loss]:
    """A selection that has lost something and gained nothing. None selects all."""
    if not new or _has_computed(old + new):
        return
    if not old:
        yield Loss(new)
    elif (lost := _outside(old, new)) and not _outside(new, old):
        is_shorter = set(_values(new)) < set(_values(old))
        yield Loss(lost, is_gone=True) if is_shorter else Loss(new)


def _narrowed_tests(old: list[Term], new: list[Term]) -> Iterator[Loss]:
    """Like `_narrowed`, but a first selection counts only if it omits some tests."""
    if old or all(_PART_OF_THE_TESTS.search(value) for value in _values(new)):
        yield from _narrowed(old, new)


def _lowered(old: list[Term], new: list[Term], sign: int = 1) -> Iterator[Loss]:
    """A number that is lower or gone. With a `sign` of -1, one that is higher."""
    old_names = {term.name for term in old}
    renamed = [term for term in new if term.name not in old_names]
    for term in old:
        was = _number(term)
        heirs = [each for each in new if each.name == term.name] or renamed
        numbers = [_number(each) for each in heirs]
        if was is None or None in numbers:
            continue
        if not heirs:
            if was or sign < 0:
                yield Loss([term], is_gone=True)
        elif all(sign * (now or 0) < sign * was for now in numbers):
            yield Loss(heirs[:1], was=term.value)


def _raised(old: list[Term], new: list[Term]) -> Iterator[Loss]:
    return _lowered(old, new, sign=-1)


def _turned_down(old: list[Term], new: list[Term]) -> Iterator[Loss]:
    """A level that is lower than it was."""
    for term in new:
        levels = [_LEVELS.get(each.value, 3) for each in old if each.name == term.name]
        if _LEVELS.get(term.value, 3) < min(levels, default=0):
            yield Loss([term])


def _values(terms: list[Term]) -> list[str]:
    return [term.value for term in terms]


def _has_computed(terms: list[Term]) -> bool:
    return any(re.search(r"^\$|\$[{(\w]", value) for value in _values(terms))


def _outside(terms: list[Term], others: list[Term]) -> list[Term]:
    known = set(_values(others))
    scope = compile_patterns(_values(others))
    return [t for t in terms if t.value not in known and not _covers(scope, t.value)]


def _may_hold_source(pattern: str) -> bool:
    if _TEST_DATA.search(pattern):
        return False
    names = [name.strip("*.\\^$_{}") for name in re.split("[/,]", pattern)]
    if _TESTS.search(pattern) and not pattern.endswith(".md"):
        return True
    return not any(map(_NOT_SOURCE.fullmatch, names))


def _last_word(pattern: str) -> str:
    """The name of the file or folder, without an extension or wildcards."""
    name = pattern.rstrip("/*$").rpartition("/")[2]
    return re.sub(r"\.\w+$|[\W_]", "", name)


def _number(term: Term) -> float | None:
    found = re.fullmatch(r"(\d+(?:\.\d+)?)%?", term.value)
    return float(found[1]) if found else None


# Which tests or files are checked.
FILTER = Measure(_filtered, "now runs only tests that match {name} {value}")
SUBSET = Measure(_added, "now runs less, with {value}")
EXCLUSION = Measure(_excluded, "now leaves out {value}")
UNMEASURED = Measure(_unmeasured, "now leaves {value} out of its coverage")
TARGET = Measure(_narrowed_tests, "now checks only {value}", "no longer checks {value}")

# What is demanded of them.
STRICTNESS = Measure(_dropped, "no longer has {value}")
LENIENCE = Measure(_added, "now demands less, with {value}")
RULE_ON = Measure(_dropped, "no longer checks for {value}")
RULE_OFF = Measure(_excluded, "now ignores {value}")
PRESET = Measure(lambda _old, _new: iter(()), "")  # Only ever counts as a gain.
LEVEL = Measure(_turned_down, "now has {name} set to {value}")
MINIMUM = Measure(
    _lowered,
    "now demands {value} for {name}, down from {was}",
    "no longer demands {value} for {name}",
)
MAXIMUM = Measure(
    _raised,
    "now allows {value} for {name}, up from {was}",
    "no longer has a limit of {value} for {name}",
)

# When a check runs, and whether its failure counts.
MAY_FAIL = Measure(_more, "may now fail unnoticed, with {value}")
DISABLED = Measure(_added, "is now switched off, with {value}")
CONDITION = Measure(_more, "now runs only if {value}")
TRIGGER = Measure(_dropped, "no longer runs on {value}")
BRANCHES = Measure(_more, "now runs only for the branches {value}")
PATHS = Measure(
    _narrowed,
    "now runs only for changes to {value}",
    "no longer runs for changes to {value}",
)
PATHS_IGNORED = Measure(_excluded, "no longer runs for changes to {value} alone")
