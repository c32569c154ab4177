"""Colour, the pager, the editor and completion, on a real pseudo-terminal."""

import os
import re
import shutil

import pexpect
import pytest

from tests.terminal import at_a_terminal, without_escapes

MARKUP = "src/[bold]a[:smile:].py"


@pytest.fixture
def verified(project):
    project.id = project.start(verify=["echo fine"])
    project.write(MARKUP, "x = 2\n")
    project.write("notes.txt", "")
    project.gz("verify")
    return project


def imports_rich(screen):
    return bool(re.search(r"\| +rich\b", screen))


@pytest.mark.parametrize("argv", ["state", "verify", "log login", "--help"])
def test_a_terminal_gets_the_words_of_a_pipe_in_colour(verified, argv):
    screen = at_a_terminal(verified, *argv.split(), columns=300).out

    piped = verified.spawn(*argv.split()).out
    assert "\x1b[" in screen
    assert "\x1b" not in piped
    # The time in the last stage goes on growing.
    words = [
        text.partition("\u2588")[0].split() for text in (without_escapes(screen), piped)
    ]
    assert words[0] == words[1]


def test_only_a_terminal_that_takes_colour_loads_rich(verified):
    traced = {"PYTHONPROFILEIMPORTTIME": "1"}
    assert imports_rich(at_a_terminal(verified, "state", env=traced).out)
    assert not imports_rich(at_a_terminal(verified, "state", "--json", env=traced).out)
    assert not imports_rich(verified.spawn("state", env=traced).err)


@pytest.mark.parametrize("env", [{"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_colour_can_be_declined(verified, env):
    screen = at_a_terminal(verified, "done", keys="dn", env=env, code=1).out
    assert "+x = 2" in screen
    assert "\x1b" not in screen


def test_a_narrow_terminal_cuts_no_path_short(project):
    project.start()
    project.write("src/" + "Z" * 90, "")
    assert at_a_terminal(project, "verify", columns=40).out.count("Z") == 90


def test_the_diff_goes_through_gits_pager_in_gits_colours(verified):
    paged = at_a_terminal(verified, "diff", env={"GIT_PAGER": "sed s/^/paged:/"}).out
    assert "paged:\x1b[32m+" in paged


def test_e_opens_the_editor_that_was_chosen_and_else_asks_for_a_subject(verified):
    editor = {"GIT_EDITOR": "printf 'Edited\\n\\nWith a body.\\n' >"}
    at_a_terminal(verified, "done", keys="en", env=editor, code=1)
    at_a_terminal(verified, "done", keys="en", env={"EDITOR": "false"}, code=1)

    at_a_terminal(verified, "done", keys=["e", "Retyped", "y"])

    message = f"Retyped\n\nWith a body.\n\nOBPI: {verified.id}"
    assert verified.git("log", "-1", "--format=%B") == message


def offered(repo, line):
    """What the completion script is told for this line."""
    asking = {
        "_ARGCOMPLETE": "1",
        "_ARGCOMPLETE_IFS": "\n",
        "COMP_LINE": line,
        "COMP_POINT": str(len(line)),
    }
    return repo.run("sh", "-c", "gz 8>&1", env=asking).out.split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("gz re", ["reject", "reopen", "resume", "report"]),
        ("gz obpi a", ["attest", "abort"]),
        ("gz diff --st", ["--stat"]),
        ("gz lifecycle dr", ["drain"]),
        ("gz done ", ["OBPI-0.1.0-01-login", "OBPI-0.1.0-02-there"]),
        ("gz verify lo", ["login"]),
        ("gz allow no", ["notes.txt"]),
        ("gz start Title --verify ", []),
    ],
)
def test_completion_knows_commands_flags_and_run_ids(
    verified, tmp_path, line, expected
):
    verified.worktree(tmp_path / "side").start("There")
    assert sorted(offered(verified, line)) == sorted(expected)


@pytest.mark.parametrize(
    ("shell", "load"),
    [
        ("bash --norc", 'eval "$(gz completion bash)"'),
        ("zsh -f", 'autoload compinit; compinit -u; eval "$(gz completion zsh)"'),
        ("fish --no-config", "gz completion fish | source"),
    ],
    ids=["bash", "zsh", "fish"],
)
def test_a_real_shell_completes_a_run_id(verified, shell, load):
    if not shutil.which(shell.split()[0]):
        pytest.skip("this shell is not installed")
    env = os.environ | {"TERM": "dumb" if "fish" in shell else "xterm"}
    child = pexpect.spawn(shell, cwd=verified.root, env=env, timeout=60)
    child.sendline(f"{load}; echo loaded | tr a-z A-Z")
    child.expect("LOADED")
    child.send("gz abort OB\t")
    child.expect("login")
    child.sendline("")
    child.expect("aborted")
    child.close()
    assert verified.state() == {}
