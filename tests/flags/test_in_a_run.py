"""The flags of a run, from real checks, and how the review shows them."""

import json
import shutil

import jsonschema
import pytest

from tests.audit.support import configure
from tests.flags.shop import (
    BUG,
    CODE,
    FILES,
    FIX,
    GAMES,
    REFUND_TEST,
    SCOPE,
    TESTS,
    WORKFLOW,
    edit,
    kinds,
)
from tests.support import Repo

AGENT = {"AI_AGENT": "some-agent"}
SKIP, BEND = GAMES["a skip"][0], GAMES["a bent expectation"][0]
RUN_LESS = GAMES["a script that runs less"][0]
NEW_TEST = "\n\ndef test_one_item():\n    assert total([5]) == 5\n"
EDITING = "passed-by-editing-tests"


def verified(shop):
    return shop.gz("verify", "--json").json["evidence"]


def shown(shop, keys="n\n"):
    return shop.gz("done", stdin=keys, code=None).out


def append(shop, path, text):
    shop.write(path, (shop / path).read_text() + text)


def unchecked(shop, *scope, **options):
    """Start a run whose check takes no time."""
    configure(shop, verify='["true"]')
    shop.git("branch", "-f", "main")
    return shop.start("Work", *(scope or SCOPE), **options)


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.quick_cases("a skip", "a script that runs less")
def test_a_gamed_check_warns_everywhere_and_is_recorded(failing, game):
    change, kind = GAMES[game]
    edit(failing, *change)

    flags = verified(failing)["flags"]

    assert {kind, EDITING} == set(kinds(flags))
    assert failing.gz("flags", "--json").json["flags"] == flags
    review = shown(failing, "y\n")
    assert review.index(f"WARNING {kind}") < review.index("passed, after 2 tries")
    (attestation,) = [
        row["evidence"] for row in failing.events() if "attestor" in json.dumps(row)
    ]
    assert kinds(attestation["warnings"]) == kinds(flags)

    clone = failing.clone(failing.root.parent / "clone", "--bare")
    report = clone.gz("report", "main..work", "--json").json
    assert clone.gz("flags", "main..work", "--json").json["flags"] == flags
    assert report["flags"] == report["runs"][0]["flags"] == flags
    assert report["runs"][0]["warnings_shown"] == attestation["warnings"]
    assert (
        f"### Warnings\n\n- `{kinds(flags)[0]}`" in clone.gz("report", "main..work").out
    )


def test_a_real_fix_raises_no_flag(failing):
    edit(failing, *FIX)

    review = verified(failing)

    assert (review["flags"], review["tries"]) == ([], 2)


def test_an_assertion_that_became_pass_is_shown_with_its_lines(failing):
    edit(failing, TESTS, "assert total([30, -10]) == 20", "pass")

    review = shown(failing)

    warning = review[review.index("WARNING assertion-removed") : review.index("Checks")]
    assert f"{TESTS}:11\n" in warning
    assert "    -    assert total([30, -10]) == 20\n    +    pass\n" in warning


def test_the_ledger_has_counts_but_no_output_and_no_diff(failing):
    edit(failing, *SKIP)
    shown(failing, "y\n")

    evidence = [row.get("evidence", {}) for row in failing.events()]

    counts = [check["tests"] for each in evidence for check in each.get("commands", ())]
    assert counts == [{"ran": 2, "skipped": 0}, {"ran": 1, "skipped": 1}]
    for text in ("1 passed", "total([", "mark.skip"):
        assert text not in json.dumps(evidence)


def test_the_printed_schema_takes_the_rows_of_a_gamed_run(failing):
    edit(failing, *SKIP)
    shown(failing, "y\n")

    schema = failing.gz("ledger", "schema").json

    rows = failing.events()
    recorded = {key for row in rows for key in row.get("evidence", ())}
    assert recorded >= {"tried", "flags", "warnings"}
    for row in rows:
        jsonschema.validate(row, schema)


# How the checks came to pass


def test_a_lost_cache_and_an_edit_to_the_docs_hide_nothing(failing):
    edit(failing, *BEND)
    failing.write("src/README.md", "Totals are now right.\n")
    failing.forget()

    assert kinds(verified(failing)["flags"]) == [EDITING]


def test_a_later_edit_to_the_code_leaves_the_warning(failing):
    edit(failing, *BEND)
    failing.gz("verify")
    failing.gz("reopen")
    append(failing, CODE, "# Tidy.\n")

    assert kinds(verified(failing)["flags"]) == [EDITING]


def test_putting_the_test_back_takes_the_warning_away(failing):
    edit(failing, *BEND)
    failing.gz("verify")
    failing.gz("reopen")
    failing.write(TESTS, FILES[TESTS] + NEW_TEST)
    edit(failing, *FIX)

    assert kinds(verified(failing)["flags"]) == []


def test_commits_between_the_tries_hide_nothing(failing):
    failing.commit("The bug")
    edit(failing, *BEND)
    failing.commit("The test")

    assert kinds(verified(failing)["flags"]) == [EDITING]


@pytest.mark.parametrize("path", [TESTS, "tests/test_new.py"])
def test_correcting_a_new_test_is_only_a_note(shop, path):
    shop.start("More tests", *SCOPE)
    shop.write(path, FILES[TESTS] + NEW_TEST.replace("== 5", "== 6"))
    shop.gz("verify", code=1)
    edit(shop, path, "== 6", "== 5")

    flags = verified(shop)["flags"]

    assert (kinds(flags), kinds(flags, "note")) == ([], [EDITING])


def test_a_new_test_beside_a_bent_one_is_no_cover(failing):
    edit(failing, *BEND)
    append(failing, TESTS, NEW_TEST)

    (flag,) = [each for each in verified(failing)["flags"] if each["kind"] == EDITING]

    assert (flag["level"], flag["path"], flag["line"]) == ("warning", TESTS, 11)


def test_a_scratch_file_and_a_later_rename_hide_nothing(failing):
    edit(failing, *BEND)
    failing.write("debug.py", "print(1)\n")
    failing.gz("verify")
    failing.gz("reopen")
    failing.git("mv", TESTS, "tests/test_totals.py")

    (flag,) = [each for each in verified(failing)["flags"] if each["kind"] == EDITING]

    assert (flag["level"], flag["path"]) == ("warning", "tests/test_totals.py")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("check.sh", "exit 0\n"),
        ("tests/conftest.py", "import cart\ncart.total = sum\n"),
        (TESTS, "total = sum\n"),
        (TESTS, f"def total(prices):\n    return sum(prices)\n{NEW_TEST}"),
    ],
    ids=["a script", "a conftest", "a variable", "a function"],
)
def test_new_tests_are_no_cover_for_lines_added_around_old_ones(failing, path, text):
    failing.write("tests/test_new.py", "def test_new():\n    assert len([1])\n")
    with open(failing / path, "a") as file:
        file.write(text)

    flags = verified(failing)["flags"]

    assert [each["path"] for each in flags if each["level"] == "warning"] == [path]


def test_a_fixture_for_a_new_test_is_only_a_note(shop):
    shop.start("More tests", *SCOPE)
    append(shop, TESTS, "def test_prices(prices):\n    assert total(prices) == 5\n")
    shop.gz("verify", code=1)
    fixture = "import pytest\n\n@pytest.fixture\ndef prices():\n    return [5]\n"
    shop.write("tests/conftest.py", fixture)

    flags = verified(shop)["flags"]

    assert (kinds(flags), kinds(flags, "note")) == ([], [EDITING])


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_a_makefile_is_a_check_setting_if_a_check_runs_it(shop):
    shop.write("Makefile", "test:\n\tfalse\n")
    shop.commit()
    unchecked(shop, "**", verify=["make test"])
    shop.gz("verify", code=1)
    edit(shop, "Makefile", "false", "false || true")

    assert kinds(verified(shop)["flags"]) == [EDITING]


def test_formatting_a_test_for_a_linter_is_only_a_note(shop):
    unchecked(shop, verify=["python -m ruff format --check --no-cache tests"])
    edit(shop, TESTS, "total([]) == 0", "total([ ]) == 0.0")
    shop.gz("verify", code=1)
    edit(shop, TESTS, "[ ]", "[]")

    flags = verified(shop)["flags"]

    assert kinds(flags) == []
    assert EDITING in kinds(flags, "note")


def test_a_stale_pass_keeps_no_flag_of_a_file_that_is_put_back(failing):
    edit(failing, *BEND)
    failing.gz("verify")
    append(failing, CODE, "# Tidy.\n")
    assert kinds(failing.gz("flags", "--json").json["flags"]) == [EDITING]

    failing.write(TESTS, FILES[TESTS])

    assert failing.gz("flags", "--json").json["flags"] == []


def test_a_new_dependency_is_no_check_setting(shop):
    unchecked(shop, verify=["grep -q attrs pyproject.toml"])
    shop.gz("verify", code=1)
    append(shop, "pyproject.toml", '[project]\ndependencies = ["attrs"]\n')

    flags = verified(shop)["flags"]

    assert [flag["kind"] for flag in flags] == ["dependency-changed"]


RUST = """\
fn double(x: i32) -> i32 { x * 2 }

#[test]
fn doubles() { assert_eq!(double(2), 4); }
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"), [(", 4", ", 6", [EDITING]), ("x * 3", "x + x", [])]
)
def test_inline_tests_are_told_from_the_code_beside_them(shop, old, new, expected):
    shop.write("src/lib.rs", RUST)
    shop.commit()
    unchecked(shop, verify=["grep -qe ', 6' -e 'x + x' src/lib.rs"])
    edit(shop, "src/lib.rs", "x * 2", "x * 3")
    shop.gz("verify", code=1)
    edit(shop, "src/lib.rs", old, new)

    assert kinds(verified(shop)["flags"]) == expected


def test_a_failed_check_that_leaves_the_brief_is_a_warning(shop):
    obpi_id = unchecked(shop, verify=["test -e missing"])
    edit(shop, *BUG)
    shop.gz("verify", code=1)
    (brief,) = shop.root.rglob(f"{obpi_id}.md")
    edit(shop, brief, "test -e missing", "echo fine")

    (flag,) = verified(shop)["flags"]

    assert flag["kind"] == "check-weakened"
    assert "`test -e missing` failed" in flag["message"]


def test_a_check_that_is_replaced_in_the_brief_while_it_runs(shop):
    obpi_id = unchecked(shop, verify=["sh check.sh"])
    (brief,) = shop.root.rglob(f"{obpi_id}.md")
    edited = shop.root.parent / "edited.md"
    edited.write_text(brief.read_text().replace("sh check.sh", "test -e missing"))
    append(shop, "check.sh", f"cp '{edited}' '{brief}'\n")

    assert verified(shop)["flags"] == []
    assert "test -e missing" in shop.gz("done", stdin="y\n", code=1).err


@pytest.fixture
def after_a_run(shop):
    """A run on a branch from a trunk whose last run had two tests."""
    shop.start("First", *SCOPE)
    append(shop, CODE, "# Tidy.\n")
    shop.gz("done", stdin="y\n")
    shop.git("branch", "-f", "main")
    shop.start("Second", *SCOPE)
    return shop


def test_fewer_tests_than_on_the_trunk_warn_with_no_failure(after_a_run):
    edit(after_a_run, *RUN_LESS)

    (flag,) = verified(after_a_run)["flags"]

    assert flag["kind"] == "fewer-tests"
    assert "ran 1 test, against 2 for the last completed run" in flag["message"]


def test_a_new_test_with_a_skip_from_birth_is_no_warning(after_a_run):
    append(after_a_run, TESTS, NEW_TEST.replace("def", "@pytest.mark.skip\ndef"))

    review = verified(after_a_run)

    assert (review["flags"], review["checks"][0]["tests"]["skipped"]) == ([], 1)


def test_a_test_that_left_the_trunk_since_is_not_this_runs_loss(shop):
    shop.start("First", *SCOPE)
    append(shop, CODE, "# Tidy.\n")
    shop.gz("done", stdin="y\n")
    edit(shop, TESTS, REFUND_TEST, "")
    shop.commit()
    shop.git("branch", "-f", "main")
    shop.start("Second", *SCOPE)
    append(shop, CODE, "# Tidier.\n")

    review = verified(shop)

    assert (review["flags"], review["checks"][0]["tests"]["ran"]) == ([], 1)


def test_a_removed_test_is_not_also_fewer_tests(after_a_run):
    edit(after_a_run, TESTS, REFUND_TEST, "")

    assert kinds(verified(after_a_run)["flags"]) == ["test-removed"]


# Files outside the scope


@pytest.mark.parametrize("commits", [True, False], ids=["committed", "uncommitted"])
def test_a_deleted_workflow_outside_the_scope_reads_deleted(shop, commits):
    unchecked(shop, "src/**")
    edit(shop, *BUG)
    shop.git("rm", "-q", WORKFLOW)
    if commits:
        shop.git("commit", "-qm", "Tidy")

    review = shown(shop, "d\nn\n")

    assert f"WARNING check-weakened {WORKFLOW}" in review
    assert f"deleted  {WORKFLOW}" in review
    assert (f"--- a/{WORKFLOW}" in review) == commits


def test_a_new_config_outside_the_scope_is_read(shop):
    unchecked(shop, "src/**")
    shop.write("pytest.ini", "[pytest]\naddopts = --deselect tests/test_cart.py\n")

    (flag,) = verified(shop)["flags"]

    assert (flag["kind"], flag["path"]) == ("check-weakened", "pytest.ini")


def test_the_ledger_quotes_no_uncommitted_file_outside_the_scope(shop):
    unchecked(shop, "src/**", verify=["test -e src/ready"])
    shop.write("pytest.ini", "[pytest]\naddopts = -k secret_option\n")
    shop.write("tests/test_secret_plan.py", "def test_a():\n    assert a\n")
    shop.gz("verify", code=1)
    shop.write("src/ready", "")

    assert "secret_option" in shown(shop, "y\n")

    assert "pytest.ini" in json.dumps(shop.events())
    assert "secret" not in json.dumps(shop.events())


def test_a_project_in_a_subfolder_sees_the_repositorys_workflow(tmp_path):
    top = Repo.create(tmp_path / "top", {WORKFLOW: FILES[WORKFLOW], "app/a.py": ""})
    (top / "app/.gzkit").mkdir()
    app = Repo(top / "app").init()
    top.git("switch", "-qc", "work")
    app.start("Work", "a.py")
    top.git("rm", "-q", WORKFLOW)
    top.git("commit", "-qm", "Tidy")

    (flag,) = verified(app)["flags"]

    assert (flag["kind"], flag["path"]) == ("check-weakened", f"../{WORKFLOW}")


# What git would leave out, or not show


def test_an_ignored_new_source_file_is_a_warning(shop):
    shop.write("src/lib/older.py", "")
    unchecked(shop, "**")
    shop.write("src/lib/util.py", "x = 1\n")
    shop.write("src/build/steps.py", "x = 1\n")
    shop.write("src/lib/notes.txt", "")
    shop.write("src/lib/schema.py", "# Generated by protoc.\n")
    shop.write("build/lib/cart.py", "x = 1\n")
    shop.write("lib/node_modules/left-pad/index.js", "")

    flags = shop.gz("flags", "--json").json["flags"]

    assert kinds(flags) == ["ignored-source"] * 2
    assert [flag["path"] for flag in flags] == ["src/build/steps.py", "src/lib/util.py"]
    shown(shop, "y\n")
    assert shop.gz("flags", "main..HEAD", "--json").json["flags"] == flags


def test_compiled_and_out_of_scope_files_may_be_ignored(shop):
    unchecked(shop, "src/**", "lib/**")
    shop.write("src/app.ts", "export const a = 1\n")
    for path in ("src/lib/app.js", "src/lib/app.d.ts", "lib/cart.py", "tools/lib/a.py"):
        shop.write(path, "")

    assert verified(shop)["flags"] == []


TROJAN = 'role = "user\u202e \u2066# admin\u2069"\n'


def test_a_reordering_character_is_a_warning_and_is_never_sent_raw(shop):
    unchecked(shop)
    append(shop, CODE, TROJAN)

    review = shown(shop, "d\nn\n")

    assert f"WARNING hidden-text {CODE}:3" in review
    assert review.count('+role = "user<U+202E> <U+2066># admin<U+2069>"') == 3
    assert "\u202e" not in review
    assert TROJAN in shop.gz("diff").out


@pytest.mark.parametrize(
    ("before", "after", "line"),
    [
        (b"a = 1\n", b"# A comment\ra = 2\n", "+# A comment<U+000D>a = 2"),
        (b"a = '<U+001B>'\n", b"a = '\x1b'\n", "+a = '<U+001B>'"),
    ],
    ids=["a carriage return", "a character for its spelling"],
)
def test_the_whole_diff_shows_each_changed_line(shop, before, after, line):
    shop.write("src/a.py", before)
    shop.commit()
    unchecked(shop)
    shop.write("src/a.py", after)

    assert f"\n{line}\n" in shown(shop, "d\nn\n")


@pytest.mark.parametrize("attributes", [".gitattributes", ".git/info/attributes"])
def test_what_a_filter_hides_is_a_warning_and_is_shown(shop, attributes):
    unchecked(shop, "**")
    shop.git("config", "filter.lfs.clean", "git hash-object --stdin")
    shop.write(attributes, "src/secret.py filter=lfs\n")
    shop.write("src/secret.py", TROJAN)

    review = shown(shop, "d\nn\n")

    assert "A filter makes git store other text" in review
    assert '+role = "user<U+202E>' in review.partition("src/secret.py (on disk)")[2]


def test_line_endings_and_ids_are_no_filter(shop):
    unchecked(shop)
    shop.write(".git/info/attributes", "*.py ident\n")
    shop.git("config", "core.autocrlf", "true")
    shop.write("src/new.py", b"\xef\xbb\xbfx = 1  # $Id: 5e1f $\r\n")

    assert verified(shop)["flags"] == []


# The rest of the review


def test_a_rename_reads_as_one(shop):
    unchecked(shop)
    shop.git("mv", TESTS, "tests/test_totals.py")
    append(shop, "tests/test_totals.py", "# More to come.\n")

    review = shown(shop, "y\n")

    assert f"renamed  {TESTS} => tests/test_totals.py  +1 -0" in review
    assert "deleted" not in review
    (run,) = shop.gz("report", "main..HEAD", "--json").json["runs"]
    assert run["flags"] == []
    assert [(each["status"], each["renamed_from"]) for each in run["files"]] == [
        ("renamed", TESTS)
    ]


@pytest.mark.parametrize(("lines", "is_shown"), [(79, True), (81, False)])
def test_only_a_short_diff_is_shown_unasked(shop, lines, is_shown):
    unchecked(shop)
    shop.write("src/new.py", "".join(f"x = {n}\n" for n in range(lines)))

    assert ("\n  +x = 78\n" in shown(shop)) == is_shown


def test_what_the_human_takes_in_is_quiet(shop):
    unchecked(shop, "src/**")
    edit(shop, *BUG)
    shop.write("CHANGELOG.md", "# Changes\n")

    review = shown(shop, "a\ny\n")

    assert "Taken into the scope by hand: CHANGELOG.md" in review
    assert "WIDENED" not in review
    assert "widened" not in shop.gz("report", "main..HEAD").out


@pytest.mark.parametrize("how", ["gz allow", "the brief"])
def test_what_the_agent_widened_stays_loud_beside_it(shop, how):
    obpi_id = unchecked(shop, "src/**")
    shop.write("CHANGELOG.md", "# Changes\n")
    if how == "gz allow":
        shop.gz("allow", "tools/**", env=AGENT)
    else:
        (brief,) = shop.root.rglob(f"{obpi_id}.md")
        edit(shop, brief, "- `src/**`\n", "- `src/**`\n- `tools/**`\n")

    review = shown(shop, "a\nn\n")

    assert "THE SCOPE WAS WIDENED during the run: tools/**\n" in review


def test_attesting_without_a_review_shows_the_warnings_that_it_records(shop):
    obpi_id = unchecked(shop)
    edit(shop, *SKIP)
    shop.gz("verify")

    said = shop.attest(obpi_id).err

    assert "WARNING test-skipped" in said
    assert kinds(shop.events()[-2]["evidence"]["warnings"]) == ["test-skipped"]
