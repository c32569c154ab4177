"""The short commands, and the run that they mean."""

import re

import pytest

from gzhooks.cli_grammar import COMMANDS
from tests.audit.support import audit, complete
from tests.support import AGENT, stages, write_call

TEAMMATE = {"GIT_AUTHOR_EMAIL": "two@example.com"}


def listed(text):
    return re.findall(r"(?m)^  (\S+(?: \S+)?)  ", text)


def test_help_leads_with_the_common_commands_and_says_how_to_list_the_rest(repo):
    text = repo.gz("--help").out
    assert {"init", "start", "verify", "done", "reject"} <= set(listed(text))
    assert len(listed(text)) <= 18
    the_rest = text.rpartition(": gz ")[2].split()
    assert listed(repo.gz(*the_rest).out) == list(COMMANDS)


def test_help_lists_all_the_commands_under_a_first_word(repo):
    under = ["signers add", "signers list", "signers remove"]
    assert listed(repo.gz("signers", "--help").out) == under


def test_a_whole_run_needs_no_id(project):
    obpi_id = project.start()
    project.write("src/app.py", "x = 2\n")
    steps = {"pause": "implement", "resume": "implement", "verify": "ceremony"}
    for word, stage in {**steps, "reopen": "implement", "abort": "aborted"}.items():
        answer = project.gz(word, "--json").json
        assert (answer["obpi_id"], answer["stage"]) == (obpi_id, stage)
        assert answer["appended"]
    assert project.gz("resume", "login", "--json").json["stage"] == "implement"


@pytest.mark.parametrize(
    "word", ["verify", "diff", "pause", "resume", "reopen", "abort"]
)
def test_with_no_run_a_command_says_so(project, word):
    assert project.refusal(word)["code"] == "NO_RUN"


def test_each_command_takes_the_run_that_fits_it(project):
    first = project.start("First")
    project.gz("pause", "--reason", "No key")
    second = project.start("Second")
    assert project.gz("verify", "--json").json["obpi_id"] == second
    assert project.refusal("resume")["code"] == "RUN_ACTIVE"

    project.gz("pause")
    error = project.refusal("resume")
    assert (error["code"], error["hint"].split()[-2:]) == (
        "AMBIGUOUS_ID",
        ["resume", second],
    )
    project.gz("abort", "second")
    assert project.gz("resume", "--json").json["obpi_id"] == first


def test_a_slug_names_the_unfinished_run_among_its_namesakes(project):
    complete(project, {"src/app.py": "x = 2\n"})
    again = project.start()
    assert project.gz("log", "LOGIN", "--json").json["runs"][0]["obpi_id"] == again
    project.gz("abort")
    assert project.refusal("log", "login")["code"] == "AMBIGUOUS_ID"


def test_resume_takes_up_a_teammates_paused_run(project):
    obpi_id = project.start(env=TEAMMATE)
    project.gz("pause", env=TEAMMATE)
    assert project.refusal("resume")["hint"].endswith(f"gz resume {obpi_id}")

    assert "Taken up from" in project.gz("resume", obpi_id).err

    assert project.state()[obpi_id]["blockers"] == []
    assert project.judge("src/app.py") == "pass"


def test_json_and_markers_spell_the_next_command_as_they_always_did(project):
    answer = project.gz("start", "Login", "--allow", "src", "--json").json
    in_full = "gz obpi pipeline OBPI-0.1.0-01-login --from=verify"
    assert answer["next_command"] == answer["marker"]["next_command"] == in_full


@pytest.mark.parametrize(
    "path",
    ["src/tax.py", "src/a b/$(touch pwned)'.py", "src/{a,b}`*.py", "src/[id]/(x).py"],
)
@pytest.mark.parametrize("runs", [1, 2])
@pytest.mark.quick_cases(
    "1-src/tax.py",
    "2-src/[id]/(x).py",
    "1-src/{a,b}`*.py",
    "2-src/a b/$(touch pwned)'.py",
)
def test_the_gates_refusal_ends_with_the_allow_that_opens_the_file(project, path, runs):
    if runs == 2:
        project.start("Other", "tests/**")
        project.gz("pause")
    project.start("Login", "src/auth/**")
    project.gz("verify")

    command = project.hook(write_call(project / path)).err.splitlines()[-1]
    project.run("sh", "-c", command, cwd="tests", env=AGENT)

    assert (project.judge(path), project.judge("src/app.py")) == ("pass", "deny")
    assert not list(project.root.rglob("pwned"))


def test_allow_is_in_the_brief_and_in_the_review_and_can_be_repeated(project):
    obpi_id = project.start("Login", "src/auth/**")
    project.gz("allow", "app.py", "../README.md", cwd="src")
    brief = project / f"docs/design/adr/obpis/{obpi_id}.md"
    text = brief.read_text()
    assert text.endswith("- `src/auth/**`\n- `src/app.py`\n- `README.md`\n")

    assert (
        project.gz("allow", "src/app.py", "src/auth/a", "--json").json["appended"] == []
    )

    assert brief.read_text() == text
    widened = project.gz("verify", "--json").json["evidence"]["widened"]
    assert widened == ["src/app.py", "README.md"]


@pytest.mark.parametrize("typed", ["../outside", "!src/auth/a.py", "a\nb"])
def test_allow_refuses_what_cannot_widen_a_scope(project, typed):
    project.start("Login", "src/auth/**")
    assert project.refusal("allow", typed)["code"] == "BAD_PATTERN"


def test_a_refused_allow_leaves_the_brief_as_it_was(project):
    done = complete(project, {"src/app.py": "x = 2\n"})
    project.start("Other")
    assert project.refusal("allow", "--id", done, "tests")["code"] == "RUN_ACTIVE"
    assert project.git("diff", "--", "docs") == ""


def test_verify_names_the_allow_that_takes_the_other_files_in(project):
    project.start("Login", "src/auth/**")
    for path in ("src/app.py", "my notes", ".claude/notes.md"):
        project.write(path, "new\n")

    project.run("sh", "-c", project.gz("verify", "--json").json["allow_command"])

    answer = project.gz("verify", "--json").json
    assert list(answer["evidence"]["changed"]) == ["my notes", "src/app.py"]
    assert answer["allow_command"] is None


def test_diff_shows_the_work_so_far_and_later_what_was_attested(project):
    project.start()
    project.write("src/app.py", "x = 2\n")
    project.commit()
    project.write("src/new.py", "y = 1\n")
    project.write("README.md", "Outside the scope\n")
    patch = project.gz("diff").out
    assert "-x = 1\n+x = 2\n" in patch
    assert "+y = 1\n" in patch
    assert "README" not in patch
    assert "2 files changed" in project.gz("diff", "--stat").out

    project.gz("done", stdin="y\n")
    project.write("src/app.py", "x = 'later'\n")

    assert project.gz("diff").out == patch
    answer = project.gz("diff", "login", "--json").json
    assert answer["changed"] == {"src/app.py": "changed", "src/new.py": "added"}
    project.run("git", "apply", "--cached", "--reverse", stdin=answer["patch"])


def test_a_piped_diff_applies_whatever_the_users_style(project):
    project.write("src/app.py", "a\nb\nc\n")
    project.commit()
    project.start()
    project.write("src/app.py", "a\nB\nc\n")
    project.git("config", "diff.noprefix", "true")
    project.git("config", "diff.context", "0")

    project.run("git", "apply", "--reverse", stdin=project.gz("diff").out)

    assert (project / "src/app.py").read_text() == "a\nb\nc\n"


@pytest.mark.parametrize("attributes", [".gitattributes", ".git/info/attributes"])
def test_no_attribute_or_setting_hides_a_line_of_the_diff(project, attributes):
    project.start()
    project.write(attributes, "*.py -diff\n")
    project.commit()
    if attributes == ".gitattributes":
        project.write("src/logo.png", b"\0")
    project.git("config", "diff.external", "true")
    project.git("config", "color.ui", "always")
    project.write("src/app.py", "x = 2\n")
    assert "\n+x = 2\n" in project.gz("diff").out


def test_diff_finds_a_rebased_patch_in_a_clone_that_never_had_its_content(
    project, tmp_path
):
    lines = [f"{number}\n" for number in range(30)]
    project.write("src/app.py", "".join(lines))
    project.commit()
    for branch, text in (("pr", ["ours\n", *lines]), ("main", [*lines, "theirs\n"])):
        project.git("checkout", "-qB", branch, "main")
        project.write("src/app.py", "".join(text))
        project.gz("done", "-m", f"On {branch}", stdin="y\n")
    project.git("rebase", "-q", "main", "pr")

    assert "\n+ours\n" in project.clone(tmp_path / "clone").gz("diff", "on-pr").out


def test_done_with_a_message_and_no_run_leaves_a_paused_runs_work_alone(project):
    paused = project.start("Login", "src/auth/**")
    project.write("src/auth/login.py", "")
    project.gz("pause")
    project.write("README.md", "# The app\n")
    project.write("src/app.py", "x = 2\n")

    project.gz("done", "-m", "Fix a typo", "-m", "Refs: PROJ-1", stdin="y\n")

    message = "Fix a typo\n\nRefs: PROJ-1\nOBPI: OBPI-0.1.0-02-fix-a-typo"
    assert project.git("log", "-1", "--format=%B") == message
    left = project.git("status", "--short", "-uall").splitlines()
    assert left == [f"?? docs/design/adr/obpis/{paused}.md", "?? src/auth/login.py"]
    assert stages(project) == {paused: "implement"}


def test_done_with_no_run_points_to_the_message_and_refuses_an_agent(project):
    assert project.refusal("done", "-m", "Nothing")["code"] == "NO_RUN"
    project.write("src/app.py", "x = 2\n")
    assert project.refusal("done")["hint"].endswith("gz done -m MESSAGE")
    assert project.refusal("done", "-m", "Mine", env=AGENT)["code"] == "HUMAN_REQUIRED"
    assert not (project / "docs").exists()


def test_done_says_that_the_config_is_committed_by_hand(project):
    project.write(".gzkit/hooks.toml", "")
    hint = project.refusal("done", "-m", "Configure")["hint"]
    project.run("sh", "-c", hint.splitlines()[-1])
    assert project.git("status", "--short") == ""


def test_done_reopens_the_branchs_run_for_a_fix_that_was_made_without_one(project):
    project.git("switch", "-qc", "pr")
    complete(project, {"src/app.py": "x = 2\n", "src/more.py": ""})
    project.write("src/app.py", "x = 3\n")

    said = project.gz("done", stdin="d\ny\n")

    assert "Opening login" in said.err
    assert "-x = 2\n+x = 3\n" in said.out
    assert "more.py" not in said.out
    assert audit(project, "main..", "--require-complete") == ([], [])


def test_all_takes_in_committed_files_and_those_that_the_checks_change(project):
    project.git("switch", "-qc", "pr")
    project.start("Login", "src/auth/**", verify=["echo pinned >deps.lock"])
    project.write("src/app.py", "x = 2\n")
    project.commit()

    project.gz("done", "--all", stdin="y\n")

    assert project.git("status", "--short") == ""
    assert audit(project, "main..", "--require-complete") == ([], ["attested-later"])


def test_all_names_folders_where_the_files_are_very_many(project):
    obpi_id = project.start()
    for number in range(201):
        project.write(f"data/part{number % 2}/{number}.txt", "")
    project.gz("done", "--all", stdin="n\n", code=1)
    scope = project.state()[obpi_id]["gzhooks"]["allowed_paths"]
    assert scope == ["src/**", "data/part0", "data/part1"]


def test_the_review_gives_each_checks_last_line(project):
    project.start(verify=["echo first; echo '=== 3 passed ==='; echo"])
    assert "echo  3 passed\n" in project.gz("done", stdin="\n", code=1).out
    project.forget()
    assert project.gz("verify", "--json").json["evidence"]["last_lines"] == [""]
