import re
import shutil

import pytest

from gzhooks.artifacts import resolve_inside
from gzhooks.briefs.allowed_paths import allowed_paths
from gzhooks.briefs.markdown import MarkdownDocument
from gzhooks.briefs.reader import brief_checks, find_brief
from gzhooks.briefs.verification import read_verification
from gzhooks.errors import GzError
from gzhooks.project.config import load_project

BRIEF = "docs/design/adr/ADR-0.2.0-auth/obpis/OBPI-0.2.0-01-login.md"
TEXT = (
    "---\nid: OBPI-0.2.0-01\nlane: Heavy\n---\n# OBPI-0.2.0-01: Log in\n"
    "## Allowed Paths\n- `src/é/`\n"
)


@pytest.mark.parametrize(
    ("section", "paths"),
    [
        ("- `a/`, `b/**` and `c.py` -- see `d.py`", "a/ b/** c.py"),
        ("- `a.py`,\n  `b.py` \u2014 wrapped\n  `c.py`", "a.py b.py"),
        ("* `a.py` (like `b.py`) OR a one-shot `c.py`", "a.py c.py"),
        ("1. `a.py`: changes `run()` in `b.py`", "a.py"),
        (
            "- src/__init__.py (new)\n- src/**/*.py - sources\n- Makefile",
            "src/__init__.py src/**/*.py Makefile",
        ),
        ("- a/, b/{x,y}.py and *.md", "a/ b/{x,y}.py *.md"),
        (
            "- Parse `ledger.jsonl` and compute state\n- Support `--json`\n"
            "- None\n- N/A",
            "",
        ),
        ("- **Source:** `a/`\n- New file `b.py`\n- [x] **`c.py`**", "a/ b.py c.py"),
        ("- [`a.py`](../a.py)\n- `app/[id]/(auth)/x.ts`", "a.py app/[id]/(auth)/x.ts"),
        ("- `a/` (except `a/gen/`)\n- Never: `b/`", "a/ !a/gen/"),
        ("- Tests:\n  - `a/`\n<!-- - `b/` -->", "a/"),
        ("- `out-<timestamp>.json`", "out-*.json"),
        ("```\na/**\nb.py  # why\n```", "a/** b.py"),
        ("| Path | Why |\n|-|-|\n| `a/` | see `b/` |", "a/"),
        ("### Code\n- `a/`\n### Not allowed\n- `b/`\n## Denied Paths\n- `c/`", "a/"),
        ("- `a/`\n- Out of scope: `b/`\n- Denied:\n  - `c/`\n- `d/`", "a/ d/"),
        ("- `a/`\n\nThe following must not be changed.\n\n- `b/`", "a/"),
        (
            "No new dependencies.\n\n- `a/`\n\nDenied:\n\n- `b/`\n\n### Tests\n- `c/`",
            "a/ c/",
        ),
        ("Change nothing that is not listed here:\n\n- `a/`", "a/"),
        ("- `a/`\n\n**Denied Paths:**\n`b/`\n\n### Read-only\n- `c/`", "a/"),
        (
            "- `a/`\n- `b/` (read-only)\n- `c/` must NOT be modified\n- ~~`d/`~~\n"
            "- e/ - do not touch",
            "a/",
        ),
        ("- `a/` - do not change its API\n- `b/` (read-only endpoints)", "a/ b/"),
        ("| Path | Use |\n|-|-|\n| `a/` | edit |\n| `b/` | read-only |", "a/"),
        ("- `a/` but do not touch `b/`\n- `c/`, never `d/`", "a/ !b/ c/ !d/"),
        (
            "- `a/` except `a/b/` and `a/c/`\n- `d/`\n  - except `d/e/`",
            "a/ !a/b/ !a/c/ d/ !d/e/",
        ),
        ("- `a/` (except `a/b/`), `c/`\n- `d/` which calls `e/`", "a/ !a/b/ c/ d/"),
        ("- All `*.py` files under `a/`", "a/**/*.py"),
        (
            "- Changes to `a/`\n- b/login.py for the handler\n- tests",
            "a/ b/login.py tests",
        ),
        ("This work may touch `a/` and `b/`, not `c/`.", "a/ b/"),
        ("| Area | Path |\n|-|-|\n| Login | `a/` |", "a/"),
        ("**Source**\n\n- `a/`\n\n**Denied paths:**\n\n- `b/`", "a/"),
    ],
)
def test_allowed_paths_are_what_a_reader_would_take(section, paths):
    assert allowed_paths(MarkdownDocument(f"## Allowed Paths\n\n{section}\n")) == tuple(
        paths.split()
    )


@pytest.mark.parametrize(
    "heading",
    [
        "## ALLOWED PATHS (Lite)",
        "### 3. allowed paths:",
        "Allowed Paths\n---",
        "**Allowed Paths:**",
        "Allowed paths:",
    ],
)
def test_the_heading_can_be_spelled_many_ways(heading):
    assert allowed_paths(
        MarkdownDocument(f"# Title\n\n{heading}\n- `a/`\n\n## Next\n- `b/`\n")
    ) == ("a/",)


def test_a_label_can_have_its_paths_on_the_same_line():
    assert allowed_paths(
        MarkdownDocument("**Lane:** Lite\n**Allowed Paths:** `a/`, `b/`\n")
    ) == ("a/", "b/")


def test_a_heading_in_a_code_block_is_none_and_the_allowlist_stands_in():
    assert allowed_paths(
        MarkdownDocument(
            "---\nallowlist: [a/]\n---\n```\n## Allowed Paths\n- `b/`\n```\n"
        )
    ) == ("a/",)


@pytest.mark.parametrize(
    ("block", "commands"),
    [
        ("# why\npytest -q  # all\n\necho '# kept'", ["pytest -q", "echo '# kept'"]),
        (
            "$ pytest\n3 passed\nrm: pasted\n$ ruff check \\\n> .",
            ["pytest", "ruff check \\\n."],
        ),
        (
            "python -m unittest\n....\n------\nRan 4 tests in 0.1s\n\nOK\nCI=1 make",
            ["python -m unittest", "CI=1 make"],
        ),
        (
            "for f in a b; do\n  test -f $f\ndone",
            ["for f in a b; do\n  test -f $f\ndone"],
        ),
        (
            "python - <<'E'\n# inside\nPrint = 1\nE\nls",
            ["python - <<'E'\n# inside\nPrint = 1\nE", "ls"],
        ),
        ("cd web\nnpm test\na || b", ["cd web && npm test", "cd web && { a || b\n}"]),
        (
            'DB="test" pytest -k "login"\nRscript t.R',
            ['DB="test" pytest -k "login"', "Rscript t.R"],
        ),
        ("ls\nsource check.sh", ["ls", "source check.sh"]),
        ("7z t a.zip\n./run.sh\n[ -f a ]", ["7z t a.zip", "./run.sh", "[ -f a ]"]),
        ("make\n$ ls\nsrc", ["make", "ls"]),
    ],
)
def test_verification_blocks_give_commands_without_comments_or_output(block, commands):
    others = "```text\npasted\n```\n## Evidence\n```bash\nno\n```\n"
    text = f"## Verification Commands\n```bash\n{block}\n```\n{others}"
    assert list(read_verification(MarkdownDocument(text)).commands) == commands


@pytest.mark.parametrize(
    "line",
    [
        "grep PASSED report.txt",
        "./check PASSED",
        "echo ... ok",
        "01-check.sh",
        "2>&1 make",
        "\\grep -q x file",
        ': "${TOKEN:?}"',
        "< input sort -c",
        "Test-Path a",
        "ok.sh",
        "../check.sh",
    ],
)
def test_a_line_that_can_be_a_command_is_run(line):
    document = MarkdownDocument(f"## Verification\n```sh\n{line}\n```\n")
    assert read_verification(document) == ((line,), [])


def test_a_failing_line_fails_and_the_review_names_what_was_not_run(project):
    block = "# The report\ngrep PASSED report.txt\ntests/a.py::test_b PASSED\n1 passed"
    project.write(BRIEF, f"# Login\n\n## Verification\n```sh\n{block}\n```\n")
    project.advance("0.2.0-01", "verify", code=1)

    project.write("report.txt", "PASSED\n")
    said = project.advance("0.2.0-01", "verify").out
    assert "look like output: tests/a.py::test_b PASSED, 1 passed\n" in said


@pytest.mark.parametrize("saved", ["", "\n", "\ufeff \r\n"])
def test_an_empty_brief_opens_nothing(project, saved):
    obpi_id = project.start("Login", "src/auth")
    (brief,) = project.root.rglob("OBPI-*.md")
    brief.write_text(saved)

    error = project.refusal("obpi", "pipeline", obpi_id, "--from=implement")

    assert error["message"] == f"{brief.relative_to(project.root)} is empty."
    assert project.judge("src/app.py") == "deny"


def test_a_plain_block_is_commands_unless_it_is_introduced_as_output():
    text = (
        "## Verification\nRun this and check the result:\n```\nmake\n```\nIt prints:\n"
        "```\nbuilt\n```\n"
    )
    assert read_verification(MarkdownDocument(text)).commands == ("make",)


def test_front_matter_verification_comes_first():
    text = (
        "---\nverification:\n  - make test\n---\n## Verification\n```sh\nother\n```\n"
    )
    assert read_verification(MarkdownDocument(text)).commands == ("make test",)


@pytest.mark.parametrize(
    "saved", [TEXT, TEXT.replace("\n", "\r\n"), "\ufeff" + TEXT, "\n" + TEXT.rstrip()]
)
def test_a_brief_reads_the_same_however_it_was_saved(project, saved):
    project.write(BRIEF, saved)
    brief = find_brief(load_project(str(project.root)), "OBPI-0.2.0-01")
    assert (brief.id, brief.title, brief.parent) == (
        "OBPI-0.2.0-01-login",
        "Log in",
        "ADR-0.2.0-auth",
    )
    assert (brief.lane, brief.allowed_paths) == ("heavy", ("src/é/",))


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (TEXT.encode("utf-16"), "UTF-16"),
        (TEXT.encode("cp1252"), "utf-8"),
        ("---\na: b: c\n---\n", "not YAML"),
    ],
)
def test_an_unreadable_brief_is_refused_with_the_cause(project, saved, cause):
    project.write(BRIEF, saved)
    error = project.refusal("obpi", "pipeline", "0.2.0-01")
    assert BRIEF in error["message"]
    assert cause in error["message"]


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("/etc/passwd", "BAD_ARTIFACT_PATH"),
        ("C:/a", "BAD_ARTIFACT_PATH"),
        ("src/../../a", "BAD_ARTIFACT_PATH"),
        ("out/a", "ARTIFACT_ESCAPE"),
        ("src", "ARTIFACT_MISSING"),
    ],
)
def test_a_reference_stays_inside_its_root(repo, path, code):
    (repo / "out").symlink_to(repo.root.parent)
    with pytest.raises(GzError) as caught:
        resolve_inside(str(repo.root), path)
    assert caught.value.code == code


def test_every_public_brief_gives_the_scope_that_it_states(project, corpus):
    """Against a plainer reading: a bullet's leading code spans, up to its dash."""
    shutil.copytree(corpus / "gzkit/briefs", project / "docs/design/adr")
    loaded, files = (
        load_project(str(project.root)),
        sorted((corpus / "gzkit/briefs").iterdir()),
    )
    assert len(files) > 40
    for file in files:
        section = re.search(r"(?ims)^## allowed paths.*?\n(.*?)^#", file.read_text())
        bullets = re.findall(r"(?ms)^- (`.*?)(?=^\S|\Z)", section[1] if section else "")
        heads = (
            re.sub(
                r" \(.*?\)",
                "",
                re.split(r"\s(?:-+|\u2014)\s(?![^(]*\))", " ".join(b.split()))[0],
            )
            for b in bullets
        )
        expected = [
            path.replace("<timestamp>", "*")
            for head in heads
            for path in re.findall(r"`(.*?)`", head)
        ]
        brief = find_brief(loaded, file.stem)
        assert (brief.id, list(brief.allowed_paths)) == (file.stem, expected)
        assert brief.parent.startswith("ADR-" + file.stem.split("-")[1])
        for command in brief_checks(loaded, brief).commands:
            assert command.split()[0] in (
                "uv",
                "test",
                "rg",
                "python",
                "grep",
                "git",
                "gh",
                "cat",
            )
            assert " # " not in command
