"""`/gz-done`, through its hook's own process."""

import json
import re

import pytest

from tests.audit.support import audit, configure
from tests.hosts.claude.support import SETTINGS, SKILL, call_hook, registered_command
from tests.signing.support import codes, settings, trust, word_in
from tests.support import AGENT, stages

EVENT = "UserPromptExpansion"
OBPI = "OBPI-0.1.0-01-login"


@pytest.fixture
def work(project):
    project.git("switch", "-qc", "work")
    project.start("Login", "src/**", verify=["grep -v BUG src/app.py"], env=AGENT)
    project.write("src/app.py", "x = 2\n")
    return project


def typed(repo, arguments="", **options):
    skill = {"command_name": "gz-done", "command_source": "projectSettings"}
    return call_hook(repo, EVENT, **skill | {"command_args": arguments} | options)


def shown(repo, arguments="", **options):
    """What the person reads, of a call that the model never hears of."""
    answer = typed(repo, arguments, **options)
    assert answer["decision"] == "block"
    return answer["reason"]


def next_words(text):
    """What follows `/gz-done` in the command that the text ends with."""
    return re.fullmatch(r"  /gz-done ?(.*)", text.splitlines()[-1])[1]


def test_the_review_is_the_terminals_and_its_code_signs_and_commits(work, keys):
    work.git("switch", "-q", "main")
    work.gz("signers", "add", keys.one.public)
    work.git("add", ".gzkit/signers")
    work.git("commit", "-qm", "Add a signer")
    work.git("switch", "-qC", "work")
    work.gz("init")

    review = shown(work, env=keys.one.env, cwd=str(work / "src"))
    assert stages(work) == {OBPI: "ceremony"}
    assert work.gz("done", env=keys.one.env, code=1).out.strip() in review
    answer = typed(work, next_words(review), env=keys.one.env)

    assert "decision" not in answer
    assert "\nlogin is completed." in answer["systemMessage"]
    assert "Its run is complete" in answer["hookSpecificOutput"]["additionalContext"]
    assert (work.subjects("main..HEAD"), codes(work)) == (["Login"], [])
    assert word_in(work.events())["via"] == "claude-code"
    assert "agent" not in work.events()[-1]["actor"]
    assert "attested by Dev One in claude-code, signed as" in work.gz("log", OBPI).out


@pytest.mark.parametrize("path", ["src/app.py", "notes.txt"])
def test_a_code_attests_nothing_but_what_was_shown(work, path):
    stale = next_words(shown(work))
    work.write(path, "x = 3\n")

    review = shown(work, stale)

    assert "NOTHING WAS APPROVED" in review
    assert stages(work) == {OBPI: "ceremony"}
    assert "systemMessage" in typed(work, next_words(review).upper())


@pytest.mark.parametrize(
    "move",
    [
        "git switch -q main",
        "echo more >>notes.txt",
        "echo more >>$(ls docs/*/*/*/*.md)",
    ],
    ids=["the branch", "another file", "the brief"],
)
@pytest.mark.quick_cases("the brief")
def test_nor_does_it_if_only_what_the_review_rests_on_has_moved(work, move):
    work.write("notes.txt", "")
    stale = next_words(shown(work))
    work.run("sh", "-c", move)
    assert "NOTHING WAS APPROVED" in shown(work, stale)


def test_a_code_fits_although_a_hook_writes_a_file_each_time(work):
    work.git_hook("pre-commit", "echo run >>hook.log")
    assert "systemMessage" in typed(work, next_words(shown(work)))


def test_all_shows_the_wider_review_with_a_code_of_its_own(work):
    work.write("uv.lock", "")
    narrow = shown(work)
    assert "To take the other files in: /gz-done all" in narrow

    wider = shown(work, "all")

    assert "Taken into the scope by hand: uv.lock" in wider
    assert "NOTHING WAS APPROVED" in shown(work, next_words(narrow))
    typed(work, f'{next_words(wider)} -m It\'s a $(fix) -m "now"')
    assert work.subjects("main..HEAD") == ['It\'s a $(fix) -m "now"']
    assert work.git("status", "--short") == ""


def test_diff_shows_the_patch_and_cuts_a_long_one(work):
    work.write("src/app.py", "x = '\x1b[8m'\n")
    assert "\n-x = 1\n+x = '<U+001B>[8m'\n" in shown(work, "diff")

    for text in ("line\n" * 2_000, "a" * 100_000 + "\n"):
        work.write("src/app.py", text)
        cut = shown(work, "diff")
        assert re.search(rf"THE PATCH IS CUT.*\n  gz diff {OBPI}\n", cut)
        assert len(cut) < 5_000


def test_a_review_that_cannot_be_shown_whole_has_no_code(work):
    for number in range(1_000):
        work.write(f"notes/{number}.txt", "")
    assert shown(work).endswith(f"In a terminal, run:\n  gz done {OBPI}")


def test_a_failed_check_ends_with_what_to_type_here(work):
    work.write("src/app.py", "BUG\n")
    said = shown(work)
    assert ("failed verification" in said, next_words(said)) == (True, OBPI)


def test_a_fix_by_hand_and_a_run_in_another_worktree(project, tmp_path):
    project.write("src/app.py", "x = 2\n")
    assert next_words(shown(project)) == "-m MESSAGE"
    typed(project, next_words(shown(project, "-m 'Fix a typo'")))
    assert project.subjects("HEAD~1..HEAD") == ["Fix a typo"]

    side = project.worktree(tmp_path / "side")
    side.start("Search")
    side.write("src/search.py", "")
    typed(project, next_words(shown(project, "search")))
    assert side.subjects("main..HEAD") == ["Search"]


def test_a_commit_that_fails_keeps_the_attestation_and_is_tried_again(work):
    code = next_words(shown(work))
    work.git("config", "commit.gpgsign", "true")
    work.git("config", "gpg.program", "false")

    assert "git did not commit" in shown(work, code)

    work.git("config", "commit.gpgsign", "false")
    assert "is complete" in typed(work)["hookSpecificOutput"]["additionalContext"]
    assert audit(work, "main..HEAD", "--require-complete") == ([], [])


def test_one_code_approves_one_run(project):
    project.git("switch", "-qc", "work")
    for title, path in (("One", "src/app.py"), ("Two", "tests/test_app.py")):
        project.start(title, path)
        project.write(path, "attested\n")
        project.gz("done", stdin="y\n")
    project.write("src/app.py", "changed since\n")
    project.write("tests/test_app.py", "changed since\n")

    typed(project, next_words(shown(project)))

    assert project.git("status", "--short") == "M src/app.py"


def test_a_code_that_was_to_be_signed_is_never_taken_unsigned(work, keys):
    trust(work, keys.one)
    code = next_words(shown(work, env=keys.one.env))
    literal = settings({"gzhooks.signingkey": keys.one.key})
    assert "Nothing is attested" in shown(work, code, env=literal)
    assert "NOTHING WAS APPROVED" in shown(work, code)
    assert stages(work) == {OBPI: "ceremony"}


CALLERS = {
    "no person attends": {"env": {"CLAUDE_CODE_SESSION_ATTENDED": "0"}},
    "not started by Claude Code": {"env": {"AI_AGENT": "claude-code_2-1-358_agent"}},
    "not started by Claude Code itself": {"env": {"CLAUDE_PID": "1"}},
    "started from an agent's shell": {"env": {"CLAUDE_CODE_EXECPATH": "/claude"}},
    "from outside the project": {"command_source": "userSettings"},
}


def test_only_the_hosts_own_call_for_a_person_approves(work):
    code = next_words(shown(work))
    before = work.events()

    for reason, caller in CALLERS.items():
        assert reason in shown(work, code, **caller)
    assert typed(work, code, command_name="other") == {}
    skill = (work / SKILL).read_text()
    work.write(SKILL, skill.replace("invocation: true", "invocation: false"))
    assert "the model could call it" in shown(work, code)
    assert work.events() == before

    work.write(SKILL, "\ufeff" + skill.replace("\n", "\r\n"))
    assert "systemMessage" in typed(work, code)


def test_what_it_does_not_understand_does_nothing(work):
    before = work.events()
    for arguments in (
        "a b",
        "--base main",
        "-m",
        "1234abcd all",
        "help",
        "diff \ud800 x",
    ):
        assert "Its form is: /gz-done" in shown(work, arguments)
    result = work.run("sh", "-c", registered_command(work, EVENT), stdin="{", code=1)
    assert "not a Claude Code hook payload" in result.err
    assert work.events() == before


def test_the_agent_is_told_to_ask_for_it_only_where_it_is_installed(work, tmp_path):
    asking = "ask the user to type /gz-done"
    assert asking in work.gz("verify", env=AGENT).out
    briefing = call_hook(work, "SessionStart", source="compact")["hookSpecificOutput"]
    assert "type /gz-done" in briefing["additionalContext"]
    assert asking not in work.gz("verify").out
    assert asking not in work.gz("verify", env={"AI_AGENT": "another"}).out
    side = work.worktree(tmp_path / "side")
    side.start("Search")
    assert asking in side.gz("verify", env=AGENT).out

    (work / SKILL).unlink()

    assert asking not in work.gz("verify", env=AGENT).out
    assert "/gz-done does not work" in work.gz("doctor").out


def test_the_skill_is_a_local_control_file_that_goes_with_the_hooks(repo):
    status_line = {"statusLine": {"type": "command", "command": "mine"}}
    repo.write(SETTINGS, json.dumps(status_line))
    repo.init()

    saved = json.loads((repo / SETTINGS).read_text())
    assert status_line.items() <= saved.items()
    assert saved["hooks"][EVENT][0]["hooks"][0]["onFailure"] == "block"
    assert repo.git("ls-files", ".claude") == ""
    assert (repo.judge(SKILL), repo.judge(".gzkit/signers")) == ("ask", "ask")
    repo.gz("uninstall")
    assert not (repo / ".claude/skills").exists()


def test_a_skill_of_the_users_own_by_that_name_is_left_alone(repo):
    repo.write(SKILL, "Mine\n")
    assert "is your own" in repo.gz("init", "--no-git-hooks").out
    repo.gz("uninstall")
    assert (repo / SKILL).read_text() == "Mine\n"


# Sending it back, and checks that fail


def test_reject_tells_the_model_to_go_to_work(work):
    assert "will be committed: /gz-done reject REASON" in shown(work)
    work.write("src/my file.py", "y = 1\n")
    words = (
        "reject It's all wrong -m diff\nreally --at @app.py:1 Say 'three' "
        "--at 'src/my file.py':1 \"Drop it\""
    )

    answer = typed(work, words, cwd=str(work / "src"))

    told = answer["hookSpecificOutput"]["additionalContext"]
    assert "decision" not in answer
    assert "  > It's all wrong -m diff\n  > really\n" in told
    assert "  src/app.py:1\n    | x = 2\n    > Say 'three'\n" in told
    assert "  src/my file.py:1\n    | y = 1\n    > Drop it\n" in told
    assert told.endswith(f"run `gz verify {OBPI}`.")
    assert "will be committed" in answer["systemMessage"]
    assert work.judge("src/app.py") == "pass"
    assert "sent back by Dev One in claude-code" in work.gz("log", OBPI).out

    work.write("src/app.py", "x = 3\n")
    assert "\n-x = 2\n+x = 3\n" in shown(work, "since")
    assert "\n-x = 1\n+x = 3\n" in shown(work, "diff")


def test_a_rejection_that_is_refused_gives_the_words_back(work):
    before = work.events()
    for words in ("reject", "reject No --at src/app.py:9 Here", "nope reject No"):
        assert f"You typed: /gz-done {words}" in shown(work, words)
    for reason, caller in CALLERS.items():
        said = shown(work, "reject No", **caller)
        assert (reason in said, "/gz-done reject No" in said) == (True, True)
        assert said.endswith("\n  gz done")
    assert work.events() == before
    assert "systemMessage" in typed(work, "login Reject: no")


def test_long_comments_are_cut_for_the_model_and_it_is_told_where_the_rest_is(work):
    answer = typed(work, "reject " + "\U0001f600" * 20_000 + " end")
    briefing = call_hook(work, "SessionStart", source="startup")
    for output in (answer, briefing):
        told = output["hookSpecificOutput"]["additionalContext"]
        assert len(told.encode("utf-16")) < 20_000
        assert "To read the rest, run `gz state`" in told
    assert " end\n" in work.gz("state").out


def test_a_failure_is_shown_at_once_and_can_be_run_again_or_overridden(work, home):
    configure(work, verify='["printf x >>$HOME/runs; date +%N; false"]')
    assert "/gz-done --despite REASON" in shown(work)
    again = next_words(shown(work))
    assert (home / "runs").read_text() == "x"
    assert "on this very content" not in shown(work, again)

    with_code = next_words(shown(work, """--despite "it's pytest -m gpu, for CI" """))
    assert "NOTHING WAS APPROVED" in shown(work, with_code.replace("CI", "fun"))
    typed(work, f"{with_code} -m Log in")

    assert (home / "runs").read_text() == "xx"
    assert word_in(work.events())["despite"] == "it's pytest -m gpu, for CI"
    assert work.subjects("HEAD~1..") == ["Log in"]


def test_a_skill_that_would_tell_the_model_to_stop_is_brought_up_to_date(
    work, tmp_path
):
    old = "---\ndisable-model-invocation: true\n---\ngzhooks: use no tool.\n"
    side = work.worktree(tmp_path / "side")
    for each in (work, side):
        each.write(SKILL, old)
    assert "is out of date" in work.gz("doctor", code=None).out

    work.gz("init", "--no-git-hooks")
    call_hook(work, "SessionStart", source="startup", cwd=str(side.root))

    assert "sent the work back" in (side / SKILL).read_text()
    assert "is out of date" not in work.gz("doctor", code=None).out
