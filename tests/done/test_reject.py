"""A human sends work back, and their words reach the agent."""

import json

import pytest

from tests.audit.support import ADR, EXCEPTION_MODE, audit
from tests.change.support import F, G, long
from tests.done.support import H, editor, ready_for_review, rejections, under
from tests.support import AGENT, stages
from tests.terminal import at_a_terminal, without_escapes

COMMENTS = ("--at", f"{F}:6", "Say right", "--at", f"{G}:31", "Make it pretty")


@pytest.fixture
def ready(work):
    return ready_for_review(work)


def test_two_comments_one_fix_and_one_commit(ready):
    typing = editor(under("+wrong", "Say right"), under("+ugly", "Make it pretty"))
    sent = at_a_terminal(ready, "done", keys=["r"], env=typing)
    assert "will be committed" in sent.out
    assert (stages(ready), ready.judge(F)) == ({ready.id: "implement"}, "pass")
    ready.write(F, long(line5="right"))

    screen = without_escapes(at_a_terminal(ready, "done", keys=["y"]).out)

    assert f"changed    {F}:6\n    | wrong\n    > Say right\n" in screen
    assert f"UNTOUCHED  {G}:31\n    | ugly\n    > Make it pretty\n" in screen
    assert "1 file changed since your last review: +1 -1" in screen
    assert "  -wrong\n  +right\n" in screen
    assert "+ugly" not in screen
    assert ready.subjects("main..HEAD") == ["Login"]
    assert ready.git("diff", "--name-only", "main", "src").split() == [F, G, H]
    assert audit(ready, "main..HEAD", "--require-complete") == ([], [])
    assert ready.git("status", "--short") == ""


def test_the_whole_diff_and_the_new_part_are_each_a_key_away(ready):
    ready.gz("done", stdin="r\nNot like that\n")
    ready.write(F, "".join(f"line {number}\n" for number in range(100)))

    new, whole = (ready.gz("done", stdin=f"{key}\n", code=1).out for key in "sd")

    assert "> Not like that" in new
    assert ("+line 99" in new, "+ugly" in new) == (True, False)
    assert ("+line 99" in whole, "+ugly" in whole) == (True, True)


def test_saying_no_records_nothing_and_tells_how_to_send_it_back(ready):
    before = ready.events()
    for keys in ("n\n", "r\n", "r\n\n"):
        said = ready.gz("done", stdin=keys, code=1).err
        assert f"gz reject {ready.id} -m REASON" in said
    assert ready.events() == before


def test_the_agent_reads_it_in_state_resume_and_verify_passing_or_not(ready):
    ready.gz("reject", "-m", "Two things", *COMMENTS)
    ready.forget()
    words = f"  > Two things\n  {F}:6\n    | wrong\n    > Say right\n"

    assert ready.gz("state", "--short").out.endswith("implement, sent back\n")
    (rejection,) = ready.gz("state", "--json").json["rejections"][ready.id]
    assert [each["lines"] for each in rejection["comments"]] == [["wrong"], ["ugly"]]
    for command in ("state", "resume"):
        assert words in ready.gz(command, env=AGENT).out
    assert f"UNTOUCHED  {F}:6" in ready.gz("verify", env=AGENT).out
    assert words in ready.gz("state").out
    ready.write(".gzkit/hooks.toml", 'ledger = ".gzkit/ledger"\nverify = ["false"]')
    assert words in ready.gz("verify", env=AGENT, code=1).err


def test_a_teammate_sends_it_back_from_their_clone(ready, tmp_path):
    ready.commit()
    theirs = ready.clone(tmp_path / "theirs", who="two")

    said = theirs.gz("reject", "login", *COMMENTS).out

    (command,) = [line for line in said.splitlines() if line.startswith("  git add")]
    theirs.run("sh", "-ec", command)
    ready.git("pull", "-q", theirs.root, "work")
    assert "Sent back by Dev Two" in ready.gz("state").out
    assert (ready.judge(F), theirs.judge(F)) == ("pass", "deny")


def test_only_a_human_rejects(ready):
    error = ready.refusal("reject", "-m", "No", env=AGENT)
    assert error["code"] == "HUMAN_REQUIRED"
    assert error["hint"].endswith(f"gz reopen {ready.id}")


def test_an_attestation_that_is_not_committed_can_be_taken_back(ready):
    ready.attest(ready.id)
    ready.gz("reject", "-m", "On second thoughts")
    assert ready.refusal("obpi", "pipeline", ready.id, "--from=sync", "--commit")


def test_a_completed_run_must_be_reopened_first(ready):
    ready.gz("done", stdin="y\n")
    assert ready.refusal("reject", "login", "-m", "No")["code"] == "ALREADY_COMPLETED"


def test_an_afterthought_adds_to_the_words_and_a_repeat_does_not(ready):
    ready.gz("reject", "-m", "One")
    assert ready.gz("reject", "-m", "One", "--json").json["appended"] == []
    ready.write(F, long(line5="right"))
    ready.gz("reject", "-m", "Two")

    said = ready.gz("state").out
    assert said.index("round 2 of 2:\n  > Two") < said.index("round 1 of 2:\n  > One")
    assert "+right" in ready.gz("diff", "--since-review").out


def test_it_does_not_take_in_a_scope_that_the_agent_wrote_in_the_brief(ready):
    (brief,) = ready.root.glob("docs/**/OBPI-*.md")
    brief.write_text(brief.read_text().replace("src/**", "**"))
    ready.gz("reject", "-m", "No")
    assert ready.judge("settings.cfg") == "deny"


def test_a_run_that_was_sent_back_no_longer_closes_itself(project):
    project.write(ADR, EXCEPTION_MODE)
    project.commit()
    project.gz("start", "Batch", "--allow", "src", "--parent", "ADR-0.2.0", env=AGENT)
    project.gz("reject", "-m", "Not this one")
    project.gz("verify", env=AGENT)

    sync = ("obpi", "pipeline", "batch", "--from=sync", "--commit")
    assert project.refusal(*sync, env=AGENT)["code"] == "NOT_ATTESTED"
    project.gz("done", stdin="y\n")


PLACES = {
    F: (F, None, None),
    f"./{F}:6": (F, 6, None),
    "a/f.py:6-8": (F, 6, 8),
    f"../{F}:8-6:": (F, 6, 8),
    "settings.cfg:1": ("settings.cfg", 1, None),
}


@pytest.mark.parametrize("place", PLACES)
def test_a_place_is_read_as_people_type_it(ready, place):
    ready.gz("reject", "--at", place, "Here", cwd="src")
    ((comment,),) = (each["comments"] for each in rejections(ready))
    assert tuple(map(comment.get, ("path", "line", "last_line"))) == PLACES[place]


def test_a_place_that_does_not_exist_is_refused(ready):
    for place, why in {
        f"{F}:41": "has 40 lines",
        f"{F}:0": "has 40 lines",
        "src/nope.py:1": "src/nope.py is not a file",
        "src": "src is not a file",
        "/etc/passwd:1": "is not a file",
    }.items():
        assert why in ready.refusal("reject", "--at", place, "Here")["message"]
    ready.gz("reject", code=2)
    assert "in quotes" in ready.refusal("reject", "--at", F, "two", "words")["hint"]


def test_in_a_subfolders_project_a_path_may_start_at_the_top(repo):
    repo.write("web/src/app.js", "a\n")
    repo.gz("init", "web", "--no-git-hooks")
    repo.commit()
    repo.start(cwd="web")
    said = repo.gz("reject", "--at", "web/src/app.js:1", "Here", cwd="web").out
    assert "  src/app.js:1\n    | a\n" in said


def test_a_deleted_files_lines_can_be_named(work):
    work.start()
    (work / G).unlink()
    said = work.gz("reject", "--at", f"{G}:1", "Keep it").out
    assert f"{G}:1 (removed)\n    | g\n" in said


def test_no_line_of_a_file_is_committed_with_a_comment(work):
    ready_for_review(work, {H: "password = 'hunter2'\n"})
    work.gz("reject", "--at", f"{H}:1", "No secrets")
    work.write(H, "password = ask()\n")
    work.gz("done", stdin="y\n")

    assert "hunter2" not in work.git("log", "-p", "--all")
    assert "hunter2" not in work.gz("report", "main..HEAD", "--json").out
    assert work.git("for-each-ref", "refs/gzhooks") == ""


def test_the_log_and_the_report_show_each_round_as_text(ready):
    nasty = "[bold]x[/] \x1b[2J\u202e @you `a` $(touch pwned)\nNext:\r\u2028# Hi"
    shown = [
        ready.gz("reject", "-m", nasty, "--at", f"{F}:6", nasty),
        ready.gz("state"),
    ]
    shown.append(ready.gz("done", stdin="r\nStill wrong\n"))
    shown.append(ready.gz("done", stdin="y\n"))
    log, report = ready.gz("log", "login"), ready.gz("report", "main..HEAD")

    for result in (*shown, log, report):
        assert not set(result.text) & set("\x1b\u202e\r")
        assert "\nNext:" not in result.text
        assert "[bold]x[/]" in result.text
    assert "sent back by Dev One, round 2: Still wrong" in log.out
    assert f"{F}:6: [bold]" in log.out
    assert "- Sent back by `Dev One`, in round 2: `Still wrong`" in report.out
    assert f"  - `{F}:6`: ``[bold]" in report.out
    assert json.dumps(nasty) in json.dumps(rejections(ready))
    assert not (ready / "pwned").exists()
    assert ready.gz("ledger", "validate").code == 0
