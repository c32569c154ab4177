"""Checks that fail: the failure is shown at once, and a human may override it."""

import base64
import json

import pytest

from tests.audit.support import ADR, EXCEPTION_MODE, audit, configure
from tests.flags.shop import BUG, GAMES, SCOPE, create_shop
from tests.signing.support import amend_ledger, codes, second, word_in
from tests.support import AGENT, stages
from tests.terminal import at_a_terminal, without_escapes

FIRST, LAST = "printf 1 >>$HOME/runs", "printf 3 >>$HOME/runs"
BROWSER = "printf 2 >>$HOME/runs; echo No browser; test -f $HOME/browser"
DESPITE = ("done", "--despite", "runs in CI")


@pytest.fixture
def failing(project):
    configure(project, verify=json.dumps([FIRST, BROWSER, LAST]))
    project.git("switch", "-qc", "work")
    project.id = project.start(env=AGENT)
    project.write("src/app.py", "x = 2\n")
    return project


@pytest.fixture
def runs(home):
    """A digit for each check that has run."""
    return (home / "runs").read_text


def test_a_check_that_cannot_run_here_is_overridden_and_listed(failing, runs):
    screen = without_escapes(at_a_terminal(failing, *DESPITE, keys=["y"]).out)

    assert runs() == "123"
    assert f"FAILED: {BROWSER}\n  | No browser\n" in screen
    assert "Checks that passed" not in screen
    assert failing.subjects("main..HEAD") == ["Login"]
    found = audit(failing, "main..HEAD", "--require-complete")
    assert found == ([], ["checks-overridden"])
    for words in (("audit", "main.."), ("report", "main.."), ("log", "login")):
        lines = failing.gz(*words).out.splitlines()
        assert any("runs in CI" in line and BROWSER in line for line in lines)
    (run,) = failing.gz("report", "main..", "--json").json["runs"]
    assert (run["despite"], run["tries"]) == ("runs in CI", 1)


def test_only_the_checks_that_have_no_result_yet_run_for_it(failing, runs):
    assert "--despite REASON" in failing.gz("done", code=1).err
    failing.gz(*DESPITE, code=1)
    failing.gz(*DESPITE, stdin="y\n")
    assert runs() == "123"


def test_an_override_that_is_not_given_leaves_the_failure(failing):
    assert "--despite 'runs in CI'" in failing.gz(*DESPITE, stdin="n\n", code=1).err

    assert failing.judge("src/app.py") == "pass"
    attest = ("obpi", "attest", "login", "--attestor", "Me", "--text", "Fine")
    assert failing.refusal(*attest)["code"] == "BAD_STAGE"
    assert "failed verification" in failing.gz("done", stdin="y\n", code=1).err


def test_nor_can_a_run_in_exception_mode_use_it(project):
    project.write(ADR, EXCEPTION_MODE)
    project.commit()
    start = ("start", "Batch", "--allow", "src", "--parent", "ADR-0.2.0")
    project.gz(*start, "--verify", "false", env=AGENT)
    project.gz(*DESPITE, code=1)
    for stage in ("ceremony", "sync"):
        project.refusal("obpi", "pipeline", "batch", f"--from={stage}", env=AGENT)


def test_an_agent_cannot_override_and_is_not_told_how(failing):
    assert failing.refusal(*DESPITE, stdin="y\n", env=AGENT)["code"] == "HUMAN_REQUIRED"
    assert "--despite" not in failing.gz("verify", env=AGENT, code=1).err


def test_if_all_pass_nothing_is_overridden(failing, home):
    (home / "browser").touch()
    assert "OVERRIDE," not in failing.gz(*DESPITE, stdin="y\n").out
    assert "despite" not in word_in(failing.events())
    assert audit(failing, "main..HEAD") == ([], [])


def test_it_covers_only_the_content_that_was_shown(failing, runs):
    def change_and_say_yes():
        failing.write("src/app.py", "x = 3\n")
        return "y"

    screen = at_a_terminal(failing, *DESPITE, keys=[change_and_say_yes, "n"], code=1)

    assert "Your answer does not count" in screen.out
    assert (runs(), stages(failing)) == ("123123", {failing.id: "verify"})


def test_it_stands_if_the_commit_fails_but_not_for_more_work(failing, runs):
    unsignable = {"GIT_CONFIG_PARAMETERS": "'commit.gpgsign=true' 'gpg.program=false'"}
    failing.gz(*DESPITE, stdin="y\n", env=unsignable, code=1)
    assert "OVERRIDE," in failing.gz("verify").out
    failing.gz("done")
    assert runs() == "123"

    failing.gz("reopen")
    failing.write("src/app.py", "x = 3\n")
    failing.gz("done", stdin="y\n", code=1)


def test_the_audit_lists_it_before_the_run_is_completed(failing):
    configure(failing, single_commit="false")
    failing.gz(*DESPITE, stdin="y\n")
    assert audit(failing, "HEAD~2..HEAD~1") == ([], ["checks-overridden"])


def test_a_time_limit_that_an_agent_chose_is_no_failure_to_override(project):
    project.start(verify=["sleep 0.3"])
    project.gz("verify", "--timeout", "0.01", env=AGENT, code=1)
    assert "OVERRIDE," not in project.gz(*DESPITE, code=1).out

    configure(project, verify_timeout="0.01")
    assert "TIMED OUT: sleep 0.3" in project.gz(*DESPITE, code=1).out


def test_a_hook_that_refuses_keeps_it_in_the_hint(failing):
    failing.git_hook("pre-commit", "false")
    assert failing.gz(*DESPITE, code=1).err.endswith("--despite 'runs in CI'\n")


def test_the_failing_work_can_be_sent_back_instead(failing):
    failing.gz(*DESPITE, stdin="r\nInstall one\n")
    failing.write("src/app.py", "x = 3\n")
    assert "-x = 2\n  +x = 3" in failing.gz(*DESPITE, stdin="y\n").out


def test_a_formatter_that_is_missing_is_overridden_too(failing, runs):
    configure(failing, prepare='["no-such-formatter"]')
    failing.gz(*DESPITE, stdin="y\n")
    assert runs() == "123"
    assert "failed: no-such-formatter, " in failing.gz("audit", "main..").out


def test_files_that_never_settle_are_not(project):
    project.start(verify=["echo >>src/app.py; false"])
    assert "both rounds" in project.gz(*DESPITE, stdin="y\n", code=1).err


def test_another_check_that_was_gamed_still_gets_its_warning(tmp_path):
    shop = create_shop(tmp_path / "shop")
    shop.start("Totals", *SCOPE, verify=["false"], env=AGENT)
    (change, _), *_ = GAMES.values()
    for path, old, new in (BUG, change):
        shop.write(path, (shop / path).read_text().replace(old, new))
        said = shop.gz(*DESPITE, code=1).out
        assert ("passed-by-editing-tests" in said) == ((path, old, new) == change)


def test_the_reason_is_signed(failing, keys):
    failing.git("switch", "-q", "main")
    for person in (keys.one, keys.two):
        failing.gz("signers", "add", person.public, "--email", person.email)
    failing.git("add", ".gzkit/signers")
    failing.git("commit", "-qm", "Add signers")
    failing.git("switch", "-qC", "work")
    failing.gz(*DESPITE, stdin="y\n", env=keys.one.env)
    assert codes(failing) == []
    (envelope,) = failing.gz("obpi", "export", "login", "--json").json["envelopes"]
    predicate = json.loads(base64.b64decode(envelope["payload"]))["predicate"]
    assert predicate["despite"] == "runs in CI"
    assert [check["exitCode"] for check in predicate["checks"]] == [0, 1, 0]
    rows = failing.events()
    assert "overridden (runs in CI)" in second(failing, keys.two, failing.id).out

    word_in(rows)["despite"] = "flaky"
    amend_ledger(failing, rows)

    assert codes(failing) == ["BAD_SIGNATURE"]


# A failure on this very content


def test_it_is_shown_at_once_with_an_offer_to_run_them_again(failing, runs, home):
    failing.gz("verify", env=AGENT, code=1)
    before = failing.events()

    screen = at_a_terminal(failing, "done", keys=["n"], code=1).out

    assert "on this very content" in screen
    assert screen.count("| No browser") == 1
    assert (runs(), failing.events()) == ("12", before)

    (home / "browser").touch()
    at_a_terminal(failing, "done", keys=["y", "y"])
    assert (runs(), stages(failing)) == ("12123", {})


def test_a_script_that_says_yes_still_gets_its_commit(failing, runs, home):
    failing.gz("verify", code=1)
    for no in ("", "n\n"):
        assert failing.refusal("done", stdin=no)["code"] == "VERIFICATION_FAILED"
    assert runs() == "12"

    (home / "browser").touch()
    failing.gz("done", stdin="y\n")


@pytest.mark.parametrize("where", ["other content", "another clone", "gz verify"])
def test_elsewhere_they_simply_run(failing, runs, tmp_path, where):
    failing.gz("verify", code=1)
    failing.commit()
    if where == "other content":
        failing.write("notes", "")
    here = failing.clone(tmp_path / "clone") if where == "another clone" else failing

    here.gz("verify" if where == "gz verify" else "done", code=1)

    assert runs() == "1212"


def test_a_log_that_the_failing_check_writes_does_not_hide_it(project):
    project.start(verify=["echo failed >>report.log; false"])
    project.gz("verify", code=1)
    assert "on this very content" in project.refusal("done")["message"]
    assert (project / "report.log").read_text() == "failed\n"


def test_a_failure_on_files_that_were_fixed_meanwhile_is_not_theirs(project):
    project.start(verify=["grep fixed src/app.py || ! echo fixed >src/app.py"])
    project.gz("verify", code=1)
    assert "Checks that passed" in project.gz("done", code=1).out
