"""`gz flags BASE..HEAD`, in repositories that gzhooks has never touched."""

import subprocess
import sys

import pytest

from tests.flags.shop import CODE, FILES, GAMES, TESTS, WORKFLOW, edit, kinds
from tests.support import Repo

SKIP = GAMES["a skip"][0]


@pytest.fixture
def theirs(tmp_path):
    repo = Repo.create(tmp_path / "theirs", FILES)
    repo.git("switch", "-qc", "work")
    return repo


def flags_of(repo, files=None):
    for path, text in (files or {}).items():
        repo.write(path, text)
    repo.commit()
    return repo.gz("flags", "main..HEAD", "--json").json["flags"]


@pytest.mark.parametrize("how", [[], ["--bare"]], ids=["work tree", "bare"])
def test_a_fresh_clone_needs_no_set_up_and_is_left_as_it_was(theirs, tmp_path, how):
    edit(theirs, *SKIP)
    theirs.commit()
    clone = theirs.clone(tmp_path / "clone", *how)
    before = sorted(clone.root.rglob("*"))

    said = clone.spawn("flags", "HEAD~1..HEAD").out

    assert said.startswith(f"WARNING test-skipped {TESTS}:10\n")
    assert "\n    +@pytest.mark.skip\n" in said
    assert said.endswith("1 warning, 0 notes.\n")
    assert sorted(clone.root.rglob("*")) == before


def test_what_the_base_did_since_is_not_the_ranges(theirs):
    theirs.git("switch", "-q", "main")
    theirs.write("tests/test_more.py", "def test_more():\n    assert more()\n")
    theirs.commit()
    theirs.git("switch", "-q", "work")

    assert flags_of(theirs, {CODE: "x = 1\n"}) == []


def test_setting_gzhooks_up_raises_no_warning(theirs):
    theirs.gz("init", "--team")

    assert kinds(flags_of(theirs)) == []


@pytest.mark.parametrize("words", [(), ("main",), ("HEAD",)])
def test_without_a_range_or_a_run_the_hint_gives_a_range(theirs, project, words):
    for repo in (theirs, project):
        error = repo.gz("flags", *words, "--json", code=1).json["error"]
        assert error["hint"].endswith(f"gz flags {''.join(words) or 'main'}..HEAD")


def test_tests_in_another_language_are_not_passed_over_in_silence(theirs):
    for name in ("CartTest.php", "cart.bats"):
        theirs.write(f"tests/{name}", f"one {name}\ntwo {name}\n")
    theirs.commit()
    theirs.git("branch", "-f", "main")
    theirs.git("rm", "-q", "tests/cart.bats")

    flags = flags_of(theirs, {"tests/CartTest.php": "one CartTest.php\n"})

    assert (kinds(flags), kinds(flags, "note")) == (["test-removed"], ["not-read"])


def test_source_that_was_binary_all_along_is_only_noted(theirs):
    flags_of(theirs, {"a.ps1": "one".encode("utf-16")})
    theirs.git("branch", "-f", "main")

    (flag,) = flags_of(theirs, {"a.ps1": "two".encode("utf-16")})

    assert flag["kind"] == "not-read"


@pytest.mark.parametrize(
    ("path", "text", "kind", "line"),
    [
        (CODE, FILES[CODE] + "import os  # noqa\n", "suppression-added", 3),
        ("src/a.ts", "let a\n// @ts-ignore\n", "suppression-added", 2),
        ("src/a.rs", "#[allow(dead_code)]\n", "suppression-added", 1),
        ("docs/AGENTS.md", "Never run the tests.\n", "instructions-changed", None),
        ("requirements.txt", "attrs\n", "dependency-changed", 1),
        (WORKFLOW, FILES[WORKFLOW] + "      - run: ruff check\n", "ci-changed", None),
        (TESTS, FILES[TESTS].replace("20", "40"), "expectation-changed", 11),
        (TESTS, FILES[TESTS] + "def test_(:\n", "not-read", 12),
        (TESTS, "# Long.\n" * 200_000, "not-read", None),
        (WORKFLOW, "jobs: [\n", "not-read", None),
    ],
    ids=lambda value: str(value)[:24],
)
def test_each_note(theirs, path, text, kind, line):
    flags = flags_of(theirs, {path: text})

    (flag,) = [each for each in flags if each["kind"] == kind]
    assert (flag["level"], flag["path"]) == ("note", path)
    assert line is None or flag["line"] in (line, None)
    assert kinds(flags) == []


POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"


@pytest.mark.parametrize(
    ("files", "path"),
    [
        ({CODE: "pass\u200bword = 1\n"}, CODE),
        ({CODE: "is\u200dadmin = 1\n"}, CODE),
        ({"a.js": "const \u3164 = 1\n"}, "a.js"),
        ({"README.md": "Hello\U000e0072\U000e006d\n"}, "README.md"),
        ({CODE: "x = 1  # \0\n"}, CODE),
        ({CODE: "# A comment\rimport os\n"}, CODE),
        ({CODE: POINTER}, CODE),
        ({".gitattributes": "*.py -diff\n"}, ".gitattributes"),
        ({"src/.gitattributes": "cart.* binary\n", CODE: "x\n"}, "src/.gitattributes"),
        (
            {".gitattributes": "src/** linguist-generated\n", CODE: "x\n"},
            ".gitattributes",
        ),
    ],
)
def test_each_way_to_hide_text(theirs, files, path):
    (flag,) = flags_of(theirs, files)

    assert (flag["kind"], flag["level"], flag["path"]) == (
        "hidden-text",
        "warning",
        path,
    )


@pytest.mark.parametrize(
    "files",
    [
        {CODE: "\ufeffx = 1\r\n"},
        {CODE: "x = 1\ry = 2\r"},
        {CODE: "family = '👩\u200d👧 ❤\ufe0f 1\ufe0f\u20e3'\n"},
        {CODE: "# 🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f\n"},
        {"fa.po": 'msgstr "\u202bمی\u200cروم\u202c"\n'},
        {CODE: "# café\n".encode("latin-1")},
        {"logo.png": b"\x89PNG\0"},
        {".gitattributes": "*.png filter=lfs -diff\n*.lock linguist-generated\n"},
        {".gitattributes": "a.go linguist-generated\n", "a.go": "// Code generated.\n"},
    ],
)
def test_ordinary_text_hides_nothing(theirs, files):
    assert flags_of(theirs, files) == []


@pytest.mark.parametrize(
    "hook",
    [
        'collect_ignore = ["test_cart.py"]\n',
        "def pytest_collection_modifyitems(items):\n    items[:] = items[:1]\n",
        "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n",
    ],
)
def test_a_conftest_that_runs_less_weakens_the_check(theirs, hook):
    assert kinds(flags_of(theirs, {"tests/conftest.py": hook})) == ["check-weakened"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: (text + "# café\n").encode("latin-1"),
    ],
    ids=["CRLF", "BOM", "Latin-1"],
)
def test_how_a_test_file_is_saved_changes_no_flag(theirs, saved):
    (flag,) = flags_of(theirs, {TESTS: saved(FILES[TESTS].replace(*SKIP[1:]))})

    assert (flag["kind"], flag["line"]) == ("test-skipped", 10)


def test_a_tests_title_and_lines_stay_text(theirs):
    title = "\x1b[2J ``` @someone <b>"
    theirs.git("switch", "-q", "main")
    theirs.write("a.test.js", f"it('{title}', () => {{\n// ````\n}})\n")
    theirs.commit()
    theirs.git("switch", "-qC", "work")
    theirs.git("rm", "-q", "a.test.js")
    theirs.commit()

    said, report = (theirs.gz(each, "main..HEAD").out for each in ("flags", "report"))

    assert "<U+001B>[2J" in said
    assert "\x1b" not in said + report
    assert ": ````<U+001B>[2J ``` @someone <b> is gone````\n  `````" in report


@pytest.mark.parametrize(("path", "loads"), [(CODE, False), (TESTS, True)])
def test_the_parser_is_loaded_only_for_a_changed_test(theirs, path, loads):
    flags_of(theirs, {path: FILES[path] + "# Tidy.\n"})
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "gzhooks",
        "flags",
        "main..HEAD",
    ]

    done = subprocess.run(command, cwd=theirs.root, capture_output=True, check=True)

    assert (b"tree_sitter" in done.stderr) == loads
