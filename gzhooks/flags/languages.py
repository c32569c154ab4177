"""The languages whose tests we read, one row each, and which files are tests.

A row names a tree-sitter grammar and its types of node, and gives patterns for the
words of the language's usual test libraries. A *mark* is a decorator, an annotation or
an attribute. A *callee* is what stands before a call's arguments, as in `it.skip`.
"""

import posixpath
import re
from typing import NamedTuple

_NEVER = r"(?!)"
_TEST_PATH = re.compile(
    r"""
    (^|/) (tests?|specs?|__tests__|__mocks__|__snapshots__|testdata|e2e) /
    | (^|/) [^/]* ([._-][Tt]ests?|[a-z]Tests?|\.Specs?) /
    | (^|/) ((test|spec)[_-][^/]* | tests? | conftest) \.\w+$
    | [._-] (tests?|spec|cy) \.\w+$
    | (Tests?|Spec|[a-z]IT) \.(java|kt|cs)$
    | \.(snap|golden)$
    """,
    re.VERBOSE,
)

# Such a name says that the file itself has tests, and is no helper of theirs.
_TEST_FILE = r"(^|/)test[_-][^/]*$|([._-](test|spec)|Tests?|Spec)\.\w+$|\.bats$"


class Language(NamedTuple):
    # By a file's ending, the grammar's module and its function.
    grammars: dict[str, tuple[str, str]]

    # Types of node.
    functions: tuple[str, ...]
    classes: tuple[str, ...]
    calls: tuple[str, ...]
    marks: tuple[str, ...] = ()

    # The paths that a runner takes tests from, unless it is told otherwise.
    collected: str = ""
    # Any file with this text may hold tests, wherever it is.
    inline_tests: str = _NEVER
    # A function is a test by its name, or by a mark.
    test_name: str = _NEVER
    test_mark: str = _NEVER
    # The name counts only in a file with this text, and not under this mark.
    names_count_with: str = ""
    no_test_mark: str = _NEVER
    # Whether a function replaces an earlier one that has the same name.
    can_redefine: bool = False
    # A call with a title is a test, or a group of them, by its callee.
    test_call: str = _NEVER
    group_call: str = _NEVER
    # A function or a call that is no test, and runs before each one, by its heading.
    set_up: str = _NEVER
    # A call whose function is part of the test around it.
    subtest: str = _NEVER
    # A heading or a type that holds the rows of a table-driven test.
    table: str = _NEVER

    # What skips a test or a group, in its heading.
    skip_mark: str = _NEVER
    # What skips the tests around it: a callee, or a statement outside any test.
    skip_call: str = _NEVER
    skip_statement: str = _NEVER
    # Those of these skips that have no condition of their own.
    always: str = _NEVER
    # What shuts out all other tests, in a heading.
    only: str = _NEVER

    # The callee of an assertion, and of a call that fails the test if it is reached.
    assertion: str = _NEVER
    failure: str = _NEVER
    # An assertion that checks nothing until a matcher follows it.
    needs_matcher: str = _NEVER


_PYTHON = Language(
    grammars={".py": ("tree_sitter_python", "language")},
    functions=("function_definition",),
    classes=("class_definition",),
    calls=("call",),
    marks=("decorator",),
    collected=r"(^|/)test[^/]*$|_tests?\.py$",
    test_name=r"^test",
    no_test_mark=r"^@(\w+\.)*(\w+_)?fixture\b",
    can_redefine=True,
    set_up=r"autouse=True|^set_?[uU]p",
    table=r"parametrize|parameterized",
    skip_mark=(
        r"^@[\w.]*(skip|xfail|expectedFailure|requires?_|needs_|_only\b)"
        r"|mark\.(skip|xfail)|^class (?!Test|\w*(Mixin|Base))\w+:"
    ),
    skip_call=r"(^|pytest\.|self\.)(skip|xfail|skipTest|importorskip)$|SkipTest$",
    skip_statement=r"^pytestmark\b(?s:.*)(skip|xfail|requires?_)|^__test__ *= *False",
    always=(
        r"^(?!@[\w.]*parametrize).*"
        r"(\bskip(Test)?\b|SkipTest|expectedFailure|xfail($|\(\s*\w+=))|^class|__test__"
    ),
    assertion=r"(^|\.)_?(assert|expect\b|raises$|warns$|deprecated_call$)",
    failure=r"(pytest|self)\.fail$|^AssertionError$",
)

_JAVASCRIPT = Language(
    grammars={
        **dict.fromkeys(
            (".js", ".jsx", ".mjs", ".cjs"), ("tree_sitter_javascript", "language")
        ),
        **dict.fromkeys(
            (".ts", ".mts", ".cts"), ("tree_sitter_typescript", "language_typescript")
        ),
        ".tsx": ("tree_sitter_typescript", "language_tsx"),
    },
    functions=("function_declaration",),
    classes=(),
    calls=("call_expression",),
    collected=r"[._-](test|spec|cy)\.|(^|/)(tests?|__tests__)[/.-]",
    test_call=(
        r"^([xf]?(it|test|specify)|(it|test)[A-Z]\w*|Deno\.test)\b"
        r"(?!\.(describe|before|after|step|use|extend))"
    ),
    group_call=r"^([xf]?(describe|context|suite)\w*|test\.describe)\b",
    set_up=r"^(test\.)?before",
    subtest=r"\.(test|step)$",
    table=r"\.(each|for)\b",
    skip_mark=(
        r"^x(it|test|describe|context|specify)|\.(skip|todo|fail|fixme|runIf|if\b)"
        r"|\b(skip|todo|ignore|fails) *:(?! *false)"
        r"|^(it|test|describe)\w*(If|Skip|Unless)"
    ),
    skip_call=r"^((this|t|ctx|context|test)\.)?(skip|fixme)$|^(pending|t\.todo|test\.fail)$",
    always=r"^x|\.(skip|todo|fail\w*|fixme)\b(?!\([\w!]|\(\()|: *(true|\"\")",
    only=r"\.only\b|^f(it|describe)\b|\bonly *: *true",
    assertion=(
        r"(^|\.)(expect|assert|should\b)|^(ok|equal|(deep)?[sS]trictEqual|deepEqual)$"
        r"|^t\.(is|not|true|false|ok|like|regex|match|throws|\w*[eE]qual|same|snapshot)"
    ),
    failure=r"^(t\.)?fail$",
    needs_matcher=r"^expect$",
)

_GO = Language(
    grammars={".go": ("tree_sitter_go", "language")},
    functions=("function_declaration", "method_declaration"),
    classes=(),
    calls=("call_expression",),
    collected=r"_test\.go$",
    test_name=r"^(Test(?!Main$)|Fuzz|Example)(?![a-z])",
    test_call=r"^[FPX]?(It|Specify)$",
    group_call=r"^[FPX]?(Describe|Context|When)$",
    set_up=r"^(TestMain|Setup(Test|Suite)|BeforeEach)$",
    subtest=r"\.Run$",
    table=r"^(\[\]|map\[string\])(struct|\w*([cC]ase|[tT]est))",
    skip_mark=r"^[PX](It|Specify|Describe|Context|When)\b",
    skip_call=r"^(t\w?|b|f|ginkgo)?\.?Skip(f|Now)?$|(^|\.)[sS]kip(If|Unless|On|Without)",
    skip_statement=r"^//go:build",
    always=r"Skip(f|Now)?\(|^[PX]|build ignore",
    only=r"^F(It|Specify|Describe|Context|When)\b",
    assertion=(
        r"^(assert|require|is|qt)\.|^(assert|require|expect)[A-Z]|(^|\.)(Expect|Assert)"
        r"|^(s|suite)\.(Require|Equal|True|False|Nil|NotNil|Len|Contains|(No)?Error)"
    ),
    failure=r"^(t|tb|b|tt)\.(Error|Fatal|Fail)",
)

_RUST = Language(
    grammars={".rs": ("tree_sitter_rust", "language")},
    functions=("function_item",),
    classes=("mod_item",),
    calls=("call_expression", "macro_invocation"),
    marks=("attribute_item",),
    inline_tests=r"#\[(cfg\(test\)|(\w+::)?(rs)?test\b)",
    test_mark=r"^#\[(\w+::)*(\w*test|test_case|quickcheck)\b",
    table=r"^#\[(case|test_case)\b",
    skip_mark=r"^#\[(ignore|should_panic|cfg\((?!test\))|cfg_attr\(.*\bignore)",
    skip_call=r"^skip_",
    skip_statement=r"^#!\[cfg\((?!test\))",
    always=r"^#\[(ignore|should_panic)",
    assertion=r"(^|\.|::)(prop_|debug_)?assert|\.(expect_err|unwrap_err)$",
    failure=r"^(panic|unreachable)!$",
)

_JAVA = Language(
    grammars={".java": ("tree_sitter_java", "language")},
    functions=("method_declaration",),
    classes=("class_declaration",),
    calls=("method_invocation", "object_creation_expression"),
    marks=("annotation", "marker_annotation"),
    test_mark=r"^@([\w.]+\.)?(\w*Test|Test(Factory|Template)|Theory|Property)\b",
    test_name=r"^test",
    names_count_with=r"extends \w*TestCase\b",
    set_up=r"@Before",
    table=r"^@(Value|Csv)Source",
    skip_mark=r"^@([\w.]+\.)?(Disabled|Ignore|Enabled)|\benabled *= *false",
    skip_call=r"(^|\.)assume[A-Z]",
    always=r"(Disabled|Ignore)\b|enabled *= *false|assumeTrue\(false",
    assertion=r"(^|\.)(assert|verify|expectThrows|should[A-Z]|andExpect)",
    failure=r"^(Assert\w*\.)?fail$|^AssertionError$",
    needs_matcher=r"(^|\.)assertThat$",
)

_KOTLIN = _JAVA._replace(
    grammars={".kt": ("tree_sitter_kotlin", "language")},
    functions=("function_declaration",),
    classes=("class_declaration", "object_declaration"),
    calls=("call_expression", "infix_expression"),
    marks=("annotation",),
    test_call=r"^x?(test|it|should|[tT]hen|expect)\b",
    group_call=r"^x?(describe|context|[gG]iven|When|feature)\b",
    subtest=r"^run(Test|Blocking)",
    skip_mark=_JAVA.skip_mark + r"|^x[a-z]+\(",
    always=_JAVA.always + r"|^x[a-z]+\(|@Ignored",
)

_RUBY = Language(
    grammars={".rb": ("tree_sitter_ruby", "language")},
    functions=("method",),
    classes=("class", "module"),
    # A call with no arguments is a bare name.
    calls=("call", "identifier"),
    collected=r"(^|/)(test|spec)_[^/]*$|_(test|spec)\.rb$",
    test_name=r"^test_",
    can_redefine=True,
    test_call=r"^([xf]?(it|specify|example|scenario)|test|should|skip|pending)$",
    group_call=r"^(\w+\.)?([xf]?(describe|context)|feature|shared_examples\w*)$",
    set_up=r"^(before|setup)$",
    skip_mark=(
        r"^(x[a-z]+|skip|pending)\b|, *(:(skip|pending)\b|(skip|pending|if|unless):)"
    ),
    skip_call=r"^(skip|pending|omit\w*|pend|skip_\w+\??)$",
    always=r'^(x[a-z]+|skip|pending|omit)\b|:(skip|pending)|: *(true|"")',
    only=r"^f(it|describe|context)\b|, *(:focus\b|focus:)",
    assertion=r"^(assert|refute|expect$|is_expected$)|(^|\.)(must_|wont_|should)",
    failure=r"^flunk$",
    needs_matcher=r"^expect$",
)

_C_SHARP = Language(
    grammars={".cs": ("tree_sitter_c_sharp", "language")},
    functions=("method_declaration",),
    classes=("class_declaration",),
    calls=("invocation_expression",),
    marks=("attribute_list",),
    test_mark=r"[\[, .](\w*(Fact|Theory|TestMethod)|Test|TestCase(Source)?)\b",
    set_up=r"\[(\w*SetUp|\w+Initialize)\b",
    table=r"^\[(InlineData|TestCase|DataRow)\(",
    skip_mark=r"\bSkip\w* *=|[\[, ](Ignore|Explicit)\b",
    skip_call=r"^Assert\.(Ignore|Inconclusive|Skip|Pass$)|^(Skip|Assume)\.",
    always=r"\bSkip *=|Ignore|Explicit|Inconclusive|Skip\(|Pass\(",
    assertion=r"^\w*Assert\w*(\.|$)|(^|\.)(Should|Verify|Received|MustHave)",
    failure=r"^Assert\.Fail$",
)

_BY_ENDING = {
    ending: language
    for language in (_PYTHON, _JAVASCRIPT, _GO, _RUST, _JAVA, _KOTLIN, _RUBY, _C_SHARP)
    for ending in language.grammars
}
# Source files whose tests we cannot read.
_OTHER_SOURCE = {
    *(".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".m", ".mm", ".swift", ".zig"),
    *(".php", ".scala", ".groovy", ".dart", ".ex", ".exs", ".erl", ".hs", ".clj"),
    *(".fs", ".lua", ".pl", ".sh", ".bash", ".bats", ".ps1", ".vue", ".svelte"),
}


def ending_of(path: str) -> str:
    return posixpath.splitext(path)[1]


def language_of(path: str) -> Language | None:
    return _BY_ENDING.get(ending_of(path))


def is_source(path: str) -> bool:
    """Whether the file is a program's text, in any language that we have heard of."""
    return ending_of(path) in _BY_ENDING or ending_of(path) in _OTHER_SOURCE


def is_test_path(path: str) -> bool:
    """Whether the file is a test, or a test's helper or data, by its path."""
    return bool(_TEST_PATH.search(path))


def is_test_file(path: str) -> bool:
    """Whether the file is source whose own name says that it has tests."""
    return is_source(path) and bool(re.search(_TEST_FILE, path))


def may_hold_tests(path: str, text: str | None) -> bool:
    """Whether this version of the file is worth parsing for tests."""
    language = language_of(path)
    if language is None or not text or "/testdata/" in f"/{path}":
        return False
    return is_test_path(path) or bool(re.search(language.inline_tests, text))
