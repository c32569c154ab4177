import shutil
import sys

import pytest

from gzhooks.gate.readonly import nothing_to_judge
from gzhooks.hosts.git import HOOKS
from tests.gate import command_table as table
from tests.support import Repo, judge_command

FILES = {
    **dict.fromkeys(
        ["src/app.py", "src/auth/login.py", "src/billing/tax.py", "tests/test_app.py"],
        "x = 1\n",
    ),
    **dict.fromkeys(["README.md", "docs/guide.md", "template/src/made.md"], "Text\n"),
    **dict.fromkeys(["src/__pycache__/app.pyc", "src/old.pyc"], "compiled"),
    ".gitignore": "__pycache__/\n*.pyc\n",
    ".gzkit/hooks.toml": 'guarded = ["src/**", "tests/**"]\n',
    "docs/design/adr/OBPI-0.9.0-01-unbounded.md": "# A brief with no Allowed Paths\n",
}


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """The project that the table describes.

    Tests that change anything work on a copy.
    """
    repo = Repo.create(tmp_path_factory.mktemp("busy") / "project", FILES)
    (repo / "docs/code").symlink_to("../src")
    (repo / "docs/app.py").symlink_to("../src/app.py")
    repo.init().gz("start", "Login", "--allow", "src/auth/**")
    repo.commit()
    return repo


@pytest.fixture
def copy(busy, tmp_path):
    return Repo(shutil.copytree(busy.root, tmp_path / "copy", symlinks=True))


def judge(repo, command):
    verdict = judge_command(command.replace("{root}", str(repo.root)), str(repo.root))
    assert verdict is None or not nothing_to_judge(command), (
        "the entry point would not have asked"
    )
    return verdict


@pytest.mark.parametrize("command", table.WRITES + table.ZSH_WRITES)
def test_a_write_outside_the_scope_is_denied(busy, command):
    assert judge(busy, command).action == "deny"


@pytest.mark.skipif(sys.platform != "linux", reason="the table uses GNU options")
@pytest.mark.parametrize("command", table.WRITES)
def test_each_denied_write_is_a_real_one(copy, command):
    copy.run("bash", "-c", command, code=None)

    assert copy.git(
        "status", "--porcelain", "--", "src", "tests", ".gzkit", ":!src/auth"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="the table uses GNU options")
@pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")
@pytest.mark.parametrize("command", table.ZSH_WRITES)
def test_each_write_that_is_denied_for_zsh_is_a_real_one(copy, command):
    copy.run("zsh", "-fc", command)

    assert copy.git("status", "--porcelain", "--", "src", "tests", ":!src/auth")


@pytest.mark.parametrize(("command", "words"), table.REFUSED.items())
def test_a_way_around_the_pipeline_is_denied(busy, command, words):
    verdict = judge(busy, command)

    assert verdict.action == "deny"
    assert words in verdict.reason
    assert verdict.reason.splitlines()[-1].startswith("  gz ")


@pytest.mark.parametrize("command", table.ASKED, ids=lambda command: command[:60])
def test_the_human_decides_on_what_would_open_the_gate(busy, command):
    assert judge(busy, command).action == "ask"


@pytest.mark.parametrize("command", table.REMINDED)
def test_a_commit_or_push_goes_ahead_with_a_reminder(busy, command):
    verdict = judge(busy, command)

    assert verdict.action == "advise"
    assert "OBPI-0.1.0-01-login is unfinished: it is at implement" in verdict.reason
    assert verdict.reason.endswith("\n  gz verify")


@pytest.mark.parametrize("command", table.PASSED)
def test_ordinary_work_passes(busy, command):
    assert judge(busy, command) is None


@pytest.mark.parametrize("hook", HOOKS, ids=lambda hook: hook.id)
def test_no_hook_that_we_ship_can_be_skipped(busy, hook):
    assert judge(busy, f"SKIP={hook.id} git commit").action == "deny"


def test_there_is_no_reminder_without_a_run_of_ones_own(copy):
    copy.git("config", "user.email", "two@example.com")

    assert judge(copy, "git commit -m a") is None


def test_the_project_comes_from_the_target_and_not_from_the_folder(busy, tmp_path):
    assert judge_command(f"rm {busy.root}/src/app.py", str(tmp_path)).action == "deny"


def test_removing_a_folder_that_holds_a_project_is_denied(copy):
    assert judge_command("rm -rf copy", str(copy.root.parent)).action == "deny"


def test_a_folder_made_earlier_in_the_command_takes_the_copy(copy):
    copy.gz("obpi", "abort", "0.1.0-01", "--reason", "Other work")
    copy.gz("start", "Notes", "--allow", "src/notes/*.md")

    assert judge(copy, "mkdir -p src/notes && cp README.md src/notes") is None
    assert judge(copy, "cp README.md src/notes").action == "deny"


def test_widening_a_run_to_every_path_is_the_humans_decision(copy):
    reopen = "gz obpi pipeline 0.1.0-01 --from implement"
    assert judge(copy, reopen) is None

    brief = next(copy.root.rglob("OBPI-0.1.0-01-login.md"))
    brief.write_text(brief.read_text().replace("src/auth/**", "**"))

    assert judge(copy, reopen).action == "ask"
    assert judge(copy, "gz obpi pipeline 0.1.0-01") is None


def test_warn_turns_a_guarded_write_into_advice_and_nothing_else(copy):
    copy.write(".gzkit/hooks.toml", 'gate = "warn"\n')

    assert judge(copy, "rm src/app.py").action == "advise"
    assert judge(copy, "rm src/app.py; git commit -n").action == "deny"


def test_passing_a_command_loads_no_heavy_module(busy):
    code = (
        "import sys, msgspec; had = {*sys.modules}\n"
        "from gzhooks.gate.judge import Call, judge\n"
        "call = Call(sys.argv[1], command=sys.argv[2])\n"
        "print(judge(call), *{*sys.modules} - had)"
    )
    command = (
        "cd src/auth && git checkout main && git checkout HEAD~1 -- login.py && "
        "git restore ../app.py && sed -i s/1/2/ *.py && chmod -R 644 ."
    )
    argv = (sys.executable, "-c", code, busy.root, command)
    busy.run(*argv)  # Fills the cache.

    verdict, *loaded = busy.run(*argv).out.split()

    assert verdict == "None"
    assert not {*loaded} & {
        "argparse",
        "dataclasses",
        "hashlib",
        "pathlib",
        "subprocess",
        "tempfile",
    }


def test_off_passes_everything(copy):
    copy.write(".gzkit/hooks.toml", 'gate = "off"\n')

    assert judge(copy, "rm -rf .; git commit -n; gz uninstall") is None


def test_an_unreadable_ledger_closes_guarded_paths_and_leaves_the_remedy_open(copy):
    copy.write(
        ".gzkit/ledger.jsonl", "not json\n" + (copy / ".gzkit/ledger.jsonl").read_text()
    )

    assert "ledger repair" in judge(copy, "touch src/auth/new.py").reason
    assert (
        judge(
            copy, "gz ledger repair && gz obpi pipeline 0.1.0-01 && git commit -am Mend"
        )
        is None
    )
