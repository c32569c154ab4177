"""The decision table, row by row."""

import shlex
from unittest.mock import patch

import pytest

from tests.chains import BLOCK, START, VERIFY, Chain
from tests.support import Repo, judge_write

CONFIG = ".gzkit/hooks.toml"


def reason(project, path):
    return judge_write(str(project / path)).reason


def follow(project, path):
    """Type the command that ends the refusal."""
    program, *words = shlex.split(reason(project, path).splitlines()[-1])
    assert program == "gz"
    project.gz(*words)


def test_no_project_or_a_gate_that_is_off_passes(repo):
    assert repo.judge("src/app.py") == "pass"
    repo.write(CONFIG, "gate = 'off'")
    assert {
        repo.judge(path) for path in ("src/app.py", ".gzkit/ledger.jsonl", CONFIG)
    } == {"pass"}


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        (".gzkit/ledger.jsonl", "deny"),
        (".gzkit/pipeline-ledger.jsonl", "deny"),
        (".gzkit/cache/index", "deny"),
        (".claude/plans/.pipeline-active.json", "deny"),
        (".claude/plans/.pipeline-active-OBPI-1.json", "deny"),
        (CONFIG, "ask"),
        (".claude/settings.json", "ask"),
        (".claude/settings.local.json", "ask"),
        (".claude/plans/plan.md", "pass"),
        ("README.md", "pass"),
    ],
)
@pytest.mark.parametrize("gate", ["always", "warn"])
def test_the_pipelines_own_files_are_protected_even_in_scope(
    project, gate, path, answer
):
    project.write(CONFIG, f"gate = '{gate}'")
    project.start("Everything", "**")
    assert project.gate(path) == answer


@pytest.mark.parametrize("path", ["src/app.py", "src/it's $(a) b.py", "src/[id]/é.py"])
def test_with_no_run_the_refusal_gives_a_command_that_opens_the_file(project, path):
    follow(project, path)
    assert (project.judge(path), project.judge("src/other.py")) == ("pass", "deny")


def test_a_scope_is_open_until_the_ceremony_and_reopens(project):
    obpi = project.start("Login", verify=["test -f src/ok"])
    project.advance(obpi, "verify", code=1)
    assert project.judge("src/app.py") == "pass"
    project.write("src/ok", "")
    project.advance(obpi, "verify")
    assert project.judge("src/app.py") == "deny"
    project.attest(obpi)
    follow(project, "src/app.py")
    assert project.judge("src/app.py") == "pass"


def test_editing_the_brief_widens_nothing_until_it_is_recorded(project):
    obpi = project.start("Login", "src/auth/**")
    with (project / f"docs/design/adr/obpis/{obpi}.md").open("a") as brief:
        brief.write("- `tests/`\n")
    assert f"outside the scope of {obpi} (src/auth/**)" in reason(project, "tests/a.py")
    follow(project, "tests/a.py")
    assert project.judge("tests/a.py") == "pass"


def test_a_conflict_closes_its_scope(project):
    base = Chain(START)
    project.write(
        ".gzkit/ledger.jsonl",
        b"".join((base.branch(BLOCK) + base.branch(VERIFY)).lines),
    )
    assert reason(project, "src/app.py").endswith(f"gz obpi resolve {base.id}")


def test_a_damaged_ledger_closes_only_guarded_paths(project):
    project.start()
    project.write(
        ".gzkit/ledger.jsonl",
        b"{oops\n" + (project / ".gzkit/ledger.jsonl").read_bytes(),
    )
    assert project.gate("README.md") == "pass"
    assert ".gzkit/ledger.jsonl:1" in reason(project, "src/app.py")
    follow(project, "src/app.py")
    assert project.judge("src/app.py") == "pass"


@pytest.mark.parametrize(
    "text", ["guarded = ['lib/**'", "guarded = ['lib/**']\ngate = 'of'"]
)
def test_a_broken_config_closes_what_it_guarded(project, text):
    project.write(CONFIG, "guarded = ['lib/**']")
    project.commit()
    project.start("Library", "lib")
    project.write(CONFIG, text)
    assert [project.gate(path) for path in ("lib/a.py", "src/app.py", CONFIG)] == [
        "deny",
        "pass",
        "ask",
    ]


def test_settings_that_are_a_link_are_still_the_settings(project):
    (project / ".claude/settings.json").symlink_to("../team.json")
    assert project.gate(".claude/settings.json") == "ask"


def test_a_run_that_git_discarded_is_mentioned(project):
    obpi = project.start()
    project.git("switch", "-qc", "work")
    project.git("checkout", "--", ".")
    assert "gz state --repair" in reason(project, "src/app.py")
    assert (
        f"{obpi} were recorded on the branch main"
        in project.gz("state", "--repair").err
    )


def test_warn_turns_a_denial_into_advice(project):
    project.write(CONFIG, "gate = 'warn'")
    assert project.gate("src/app.py") == "advise"


@pytest.mark.parametrize("broken", ["read_state", "current_person"])
def test_a_bug_denies_a_guarded_path_and_logs_its_traceback(project, home, broken):
    project.start()
    with patch(f"gzhooks.gate.writes.{broken}", side_effect=ZeroDivisionError):
        assert (project.judge("src/app.py"), project.judge("README.md")) == (
            "deny",
            "pass",
        )
    assert "Traceback" in next(home.rglob("errors.log")).read_text()


def test_the_nearest_project_within_the_checkout_decides(project):
    project.write("src/inner/.gzkit/hooks.toml", "guarded = ['lib']")
    Repo.create(project / "src/checkout")
    answers = [
        project.gate(path)
        for path in ("src/inner/lib/a.py", "src/inner/a.py", "src/checkout/src/app.py")
    ]
    assert answers == ["deny", "pass", "pass"]
