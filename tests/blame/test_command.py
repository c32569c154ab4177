"""What `gz blame` prints, and what it refuses."""

import re

import pytest

from tests.blame.support import finish
from tests.change.support import F, long, squash
from tests.hosts.test_models import CLAUDE, as_model
from tests.signing.support import SIGNERS
from tests.terminal import at_a_terminal, without_escapes


def plain(text):
    """The text with the same commit, date and hash wherever one stands."""
    text = re.sub(r"\b[0-9a-f]{12}\b", "CHANGE", text)
    return re.sub(r"\d{4}-\d\d-\d\d", "DATE", re.sub(r"\b[0-9a-f]{10}\b", "ID", text))


def test_it_reads_like_gits_with_a_key_below(project):
    as_model(project, "opus", "start", "Log in", "--allow", "src", "--verify", "true")
    project.write("src/app.py", "x = 1\nlogin()\n")
    project.gz("done", stdin="y\n")
    project.write("src/app.py", "x = 1\nlogin()\nfix()\n")
    project.commit("Fix\n\nOBPI-Waiver: it is down")
    project.write("src/app.py", "x = 1\nlogin()\nfix()\n\tmore()\n")

    text = project.gz("blame", "app.py", cwd="src").out

    assert (
        plain(text)
        == """\
ID (before-setup             DATE 1) x = 1
ID (log-in           Dev One DATE 2) login()
ID (excepted: waiver         DATE 3) fix()
ID (unattested               DATE 4) \tmore()

RUN     ATTESTED BY  AGENT               CHECKS    CHANGE
log-in  Dev One      claude-code (opus)  1 passed  CHANGE

before-setup: the line is older than the project's ledger.
ID waiver: it is down
ID is not committed yet.
To see the change that a run's attestor was shown:
  gz diff OBPI-0.1.0-01-log-in --change CHANGE
"""
    )
    assert "+login()" in project.gz(*text.split()[-4:]).out


def test_json_says_who_stands_behind_each_run(project, keys):
    project.gz("signers", "add", keys.one.public)
    project.write("tests/test_app.py", "def test_it():\n    assert 1\n")
    project.commit()
    start = ("start", "Login", "--allow", "src", "tests", "--verify", "false", "--json")
    obpi_id = as_model(project, "opus", *start).json["obpi_id"]
    project.write(F, "a\n")
    project.write("tests/test_app.py", "")
    as_model(project, "haiku", "verify", code=1)
    project.gz("done", "--despite", "it is flaky", stdin="y\n", env=keys.one.env)
    second = ("obpi", "attest", obpi_id, "--second", "--attestor", "Dev Two")
    project.gz(*second, "--text", "Good", env=keys.two.without_key)
    project.commit()

    run = project.gz("blame", F, "--json").json["runs"][obpi_id]

    assert run["attestors"] == ["Dev One", "Dev Two"]
    assert (run["agents"], run["models"]) == ([CLAUDE], ["opus", "haiku"])
    assert run["checks"] == [{"command": "false", "exit_code": 1, "tests": None}]
    assert [each["kind"] for each in run["warnings"]] == ["test-removed"]
    signed = [(each["signer"], each["trusted"]) for each in run["signatures"]]
    assert signed == [(keys.one.email, True)]
    key = project.gz("blame", F).out
    assert f"Dev One, Dev Two, signed as {keys.one.email}" in key
    assert "login was attested although checks failed: it is flaky" in key
    assert "login was attested despite 1 warning: test-removed" in key

    project.write(SIGNERS, "")
    project.commit()
    key = project.gz("blame", F).out
    assert "Dev Two, signed as" not in key
    assert "which does not count" in key


def test_a_squash_names_all_its_runs_however_many(work):
    lines = {}
    for number in range(3):
        lines[f"line{9 * number}"] = "new"
        finish(work, f"A rather long title {number}", **lines)
    squash(work)

    text = plain(work.gz("blame", F, "-L", "1,1").out)

    assert text.startswith("ID (3 runs Dev One DATE 1) new\n")
    names = ", ".join(f"a-rather-long-title-{number}" for number in range(3))
    assert f"ID joins {names}." in text


def test_ranges_limit_the_lines_and_the_key(work):
    one = finish(work, "One", line1="a")
    finish(work, "Two", line1="a", line20="b")

    answer = work.gz("blame", F, "-L", "2,2", "-L/^30/,+2", "--json").json

    assert [line["line"] for line in answer["lines"]] == [2, 31, 32]
    assert list(answer["runs"]) == [one, "OBPI-0.1.0-01-base"]


def test_a_slug_that_two_runs_have_is_not_their_name(work):
    finish(work, "Fix", line1="a")
    second = finish(work, "Fix", line1="a", line20="b")
    assert f"({second} Dev One" in work.gz("blame", F, "-L21,21").out

    work.start("Base")
    assert "(OBPI-0.1.0-01-base Dev One" in work.gz("blame", F, "-L1,1").out


def test_each_line_of_a_reopened_run_has_its_own_attestor(work):
    obpi_id = finish(work, "One", line1="a")
    work.git("config", "user.name", "Dev Two")
    work.gz("reopen")
    work.write(F, long(line1="a", line2="b"))
    work.gz("done", stdin="y\n")

    answer = work.gz("blame", F, "-L2,3", "--json").json

    assert [line["attestors"] for line in answer["lines"]] == [["Dev One"], ["Dev Two"]]
    assert answer["runs"][obpi_id]["attestors"] == ["Dev One", "Dev Two"]
    text = plain(work.gz("blame", F, "-L2,3").out)
    assert text.startswith("ID (one Dev One DATE 2) a\nID (one Dev Two DATE 3) b\n")
    assert len(re.findall("^one .* CHANGE$", text, re.MULTILINE)) == 2


@pytest.mark.parametrize("name", ['src/caf\u00e9 "a"\tb\\.py', "src/-x.py", "src/*.py"])
def test_any_name_and_any_content_stay_text(project, name):
    project.start()
    project.write(name, b"\xef\xbb\xbfa\r\n\x1b[31m\xff\rb\nauthor-time 1\nfilename x")
    project.gz("done", stdin="y\n")

    text = project.gz("blame", name).out

    lines = [line.partition(") ")[2] for line in text.split("\n")[:4]]
    assert lines == ["\ufeffa", r"\x1b[31m\xff\rb", "author-time 1", "filename x"]
    assert text.count("(login Dev One") == 4


def test_an_unguarded_file_is_said_to_need_no_run(project):
    project.write("README.md", "# New\n")
    project.commit()
    assert "The file needs no run." in project.gz("blame", "README.md").out


def test_an_empty_file_has_no_lines(project):
    project.write("src/empty.py", "")
    project.commit()
    assert project.gz("blame", "src/empty.py").text == ""


@pytest.mark.parametrize(
    ("argv", "said"),
    [
        (["src"], "src is a folder.\nTo see its runs:\n  gz log ./src"),
        (["src/gone.py"], "There is no file src/gone.py."),
        (["src/new.py"], "no such path 'src/new.py' in HEAD"),
        (["src/app.py", "-L", "7,9"], "has only 1 line"),
        (["src/app.py", "-L", "x"], "-L takes a range such as 10,20"),
        (["/etc/passwd"], "is outside the project"),
    ],
)
def test_a_refusal_names_the_cause(project, argv, said):
    project.write("src/new.py", "new\n")
    assert said in project.gz("blame", *argv, code=1).err


def test_a_shallow_clone_is_told_to_fetch_the_rest(work, tmp_path):
    finish(work, "One", line1="a")
    shallow = work.clone(tmp_path / "shallow", "--depth=1")
    assert shallow.refusal("blame", F)["code"] == "HISTORY_MISSING"


@pytest.mark.parametrize("setting", ["core.pager", "pager.blame"])
def test_a_terminal_gets_it_through_gits_pager(project, setting):
    project.git("config", setting, 'sed "s/^/$LESS| /"')

    screen = at_a_terminal(project, "blame", "src/app.py", paged=True).out

    assert "\x1b[" in screen
    assert plain(without_escapes(screen)).startswith("FRX| ID (before-setup")


def test_a_pager_that_stops_early_is_no_error(project):
    project.write("src/app.py", long() * 500)
    at_a_terminal(project, "blame", "src/app.py", env={"GIT_PAGER": "head -n 1"})
