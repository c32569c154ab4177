"""The hooks in the real host after a plain `gz init`, with the server and without."""

import json
import re

import pytest

from tests.audit.support import configure
from tests.support import eventually

START = ("Bash", {"command": "gz start 'The work' --allow 'src/auth/**'"})
REPORTED = "no run of yours opens them: src/app.py"
SETTINGS = ".claude/settings.local.json"
PIPES = ".cache/gzhooks/resident"
MANIFEST = ".claude/gzhooks/.claude-plugin/marketplace.json"


def write(root, path):
    return "Write", {"file_path": str(root / path), "content": "x = 2\n"}


def one_liner(root, then="pass"):
    script = f"open('{root}/src/app.py', 'w').write('x = 3'); {then}"
    return "Bash", {"command": f'python -c "{script}"'}


def a_days_work(root):
    return [
        write(root, "src/auth/first.py"),
        START,
        write(root, "src/auth/second.py"),
        one_liner(root),
    ]


def assert_was_guarded(conversation, root):
    refused, started, allowed, unseen = conversation.outcomes[-4:]
    assert refused.failed
    assert "src/auth/first.py is guarded, and you have no active run" in refused.text
    assert not (started.failed or allowed.failed or unseen.failed)
    assert [file.name for file in root.glob("src/auth/*")] == ["second.py"]
    assert REPORTED not in json.dumps(conversation.requests[-2])
    assert conversation.told.count(REPORTED) == 1
    assert "gz allow src/app.py" in conversation.told
    assert "restore --source=HEAD" in conversation.told


def servers(root):
    """The resident servers that run in the project, as a line of shell."""
    return (
        "for pid in $(pgrep -f 'pipeline-residen[t].py'); do "
        f'[ "$(readlink /proc/$pid/cwd)" = "{root}" ] && echo $pid; done; true'
    )


@pytest.fixture
def resident(project, trust):
    trust(project.root)
    return project


@pytest.fixture
def processes(resident):
    """The names of the hooks that went on to start Python, in order."""
    log = resident / ".git/processes"
    log.touch()
    settings = (resident / SETTINGS).read_text()
    noted = re.sub(
        r"4<&-; (?=test -f \S*-(\w+)\.py)", rf"\g<0>echo \1 >>{log}; ", settings
    )
    resident.write(SETTINGS, noted)
    return lambda: log.read_text().split()


def test_a_write_is_refused_then_allowed_and_a_one_liner_is_reported(
    claude, resident, home
):
    conversation = claude(resident.root, *a_days_work(resident.root))

    assert_was_guarded(conversation, resident.root)
    assert resident.events()[0]["actor"]["model"].startswith("claude-")
    assert list((home / PIPES).iterdir()) == []


def test_the_commands_stand_down_while_the_server_answers(claude, resident, processes):
    resident.start()
    writes = [write(resident.root, f"src/new{number}.py") for number in range(8)]
    writes[-1][1]["content"] *= 200_000
    commands = [("Bash", {"command": f"touch src/{number}"}) for number in range(4)]

    conversation = claude(resident.root, *writes, *commands)

    assert not any(outcome.failed for outcome in conversation.outcomes)
    # Of 17, the first may find no pipes, and any may be late on a busy machine.
    assert len(processes()) < 9


@pytest.mark.parametrize(
    "cause", ["--strict-mcp-config", "not trusted", "--no-resident", "no hooks"]
)
def test_without_the_server_or_its_hooks_the_commands_do_the_same(
    claude, resident, trust, cause
):
    if cause == "not trusted":
        trust()
    elif cause == "--no-resident":
        resident.init(cause)
    elif cause == "no hooks":
        manifest = json.loads((resident / MANIFEST).read_text())
        del manifest["plugins"][0]["hooks"]
        resident.write(MANIFEST, json.dumps(manifest))
    flags = [cause] if cause == "--strict-mcp-config" else []
    listing = ("Bash", {"command": f"{servers(resident.root)}; echo ."})

    conversation = claude(
        resident.root, listing, *a_days_work(resident.root), flags=flags
    )

    assert_was_guarded(conversation, resident.root)
    assert conversation.outcomes[0].text[0].isdecimal() == (cause == "no hooks")
    assert resident.events()[0]["actor"]["model"].startswith("claude-")


def test_when_both_judge_each_thing_is_said_once(claude, resident, processes, home):
    configure(resident, gate='"warn"', verify_on_stop="true")
    resident.commit()
    resident.start("Login", "src/auth/**")
    # No pipe can be made here.
    resident.write(home / PIPES, "")
    root = resident.root
    calls = [write(root, "src/auth/a.py"), write(root, "src/b.py"), one_liner(root)]

    told = claude(root, *calls, None, None, None).told

    assert processes().count("gate") == 3
    assert told.count("src/b.py is outside the scope") == 1
    assert told.count("gz allow src/app.py") == 1
    assert re.findall(r"reminder (\d) of", told) == ["1", "2", "3"]


@pytest.mark.parametrize("flag", ["--resident", "--no-resident"])
def test_a_failing_command_is_watched_and_an_earlier_change_is_not_blamed(
    claude, project, trust, flag
):
    trust(project.root)
    root = project.init(flag).root
    project.write("src/draft.py", "the user's")

    conversation = claude(root, one_liner(root, then="exit(1)"))

    assert conversation.outcomes[0].failed
    assert f"{REPORTED}\n" in conversation.told


@pytest.mark.quick_cases()
def test_the_same_from_a_subfolder(claude, resident):
    conversation = claude(
        resident / "src", *a_days_work(resident.root), allowed="Bash,Write"
    )

    assert_was_guarded(conversation, resident.root)


@pytest.mark.parametrize("has_its_own", [False, True])
@pytest.mark.quick_cases("False")
def test_the_same_in_a_linked_worktree(claude, resident, trust, tmp_path, has_its_own):
    side = resident.worktree(tmp_path / "side")
    trust(resident.root, side.root)
    if has_its_own:
        side.gz("init", "--no-git-hooks")

    assert_was_guarded(claude(side.root, *a_days_work(side.root)), side.root)


def test_the_same_for_a_subagent(claude, resident):
    task = {"description": "Work", "prompt": "Work", "run_in_background": False}

    whole = claude(resident.root, ("Agent", task), *a_days_work(resident.root), None)

    # The last request is the main conversation's again.
    whole.requests.pop()
    assert len(whole.outcomes) == 4
    assert_was_guarded(whole, resident.root)


def test_the_same_in_a_terminal_and_the_server_ends_with_its_host(claude, resident):
    root = resident.root
    listing = ("Bash", {"command": servers(root)})

    conversation = claude(root, listing, *a_days_work(root), in_terminal=True)

    assert_was_guarded(conversation, root)
    assert conversation.outcomes[0].text.split()[0].isdecimal()
    eventually(lambda: not resident.run("sh", "-c", servers(root)).out)


def test_the_same_after_the_server_is_killed(claude, resident):
    root = resident.root
    kill = ("Bash", {"command": f"kill -9 $({servers(root)})"})

    conversation = claude(root, write(root, "notes.md"), kill, *a_days_work(root))

    assert not conversation.outcomes[1].failed
    assert_was_guarded(conversation, root)


def test_a_server_that_dies_while_it_judges_leaves_it_to_the_command(claude, resident):
    # The gate waits for ever on a config that is a pipe, and is killed meanwhile.
    config = ".gzkit/hooks.toml"
    killer = (
        f"exec 3> {config}; rm {config}; git checkout -q {config}; "
        f"kill -9 $({servers(resident.root)})"
    )
    trap = f"rm {config}; mkfifo {config}; ({killer}) > /dev/null 2>&1 &"
    resident.write("trap.sh", trap)
    for name in (SETTINGS, MANIFEST):
        without_watch = (resident / name).read_text().replace("^(Bash|", "^(")
        resident.write(name, without_watch)

    conversation = claude(
        resident.root,
        ("Bash", {"command": "sh trap.sh"}),
        write(resident.root, "src/new.py"),
    )

    assert "src/new.py is guarded" in conversation.outcomes[1].text
    assert not (resident / "src/new.py").exists()


@pytest.mark.parametrize("has_server", [True, False])
def test_strict_refuses_only_when_neither_can_judge(claude, resident, has_server):
    resident.init("--strict").start()
    flags = [] if has_server else ["--strict-mcp-config"]
    call = write(resident.root, "src/new.py")
    assert not claude(resident.root, call, flags=flags).outcomes[0].failed

    for name in (SETTINGS, MANIFEST):
        resident.write(name, (resident / name).read_text().replace("/pipe", "/gone"))

    call = write(resident.root, "src/other.py")
    assert claude(resident.root, call, flags=flags).outcomes[0].failed


def test_the_host_forgets_the_server_on_uninstall(claude, resident):
    root, listing = resident.root, ("Bash", {"command": servers(resident.root)})
    assert claude(root, listing).outcomes[0].text[0].isdecimal()

    resident.gz("uninstall")

    conversation = claude(root, write(root, "src/new.py"))
    assert not conversation.outcomes[0].failed
    assert "gzhooks" not in json.dumps(conversation.events[0]["mcp_servers"])
    assert "plugin_errors" not in conversation.events[0]
