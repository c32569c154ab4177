"""The gate and the watch in the real host, as processes and in the resident server."""

import json

import pytest

from tests.support import eventually

START = ("Bash", {"command": "gz start 'The work' --allow 'src/auth/**'"})
REPORTED = "no run of yours opens them: src/app.py"
REMEDY = "`gzhooks init --no-resident` does without it"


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
    return project.init("--resident")


@pytest.mark.parametrize("flag", ["--resident", "--no-resident"])
def test_a_write_is_refused_then_allowed_and_a_one_liner_is_reported(
    claude, project, trust, flag
):
    trust(project.root)
    root = project.init(flag).root

    conversation = claude(root, *a_days_work(root))

    assert_was_guarded(conversation, root)
    assert project.events()[0]["actor"]["model"].startswith("claude-")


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


def test_the_same_from_a_subfolder(claude, resident):
    conversation = claude(
        resident / "src", *a_days_work(resident.root), allowed="Bash,Write"
    )

    assert_was_guarded(conversation, resident.root)


@pytest.mark.parametrize("has_its_own", [False, True])
def test_the_same_in_a_linked_worktree(claude, resident, trust, tmp_path, has_its_own):
    side = resident.worktree(tmp_path / "side")
    trust(resident.root, side.root)
    if has_its_own:
        side.gz("init", "--no-git-hooks", "--resident")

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


def test_killing_the_server_lets_no_write_through(claude, resident):
    root = resident.root
    kill = ("Bash", {"command": f"kill -9 $({servers(root)})"})
    writes = [write(root, f"src/new{number}.py") for number in range(3)]

    conversation = claude(root, writes[0], kill, *writes[1:])

    before, killed, *afterwards = conversation.outcomes
    assert not killed.failed
    assert before.failed and all(outcome.failed for outcome in afterwards)
    assert list(root.glob("src/new*")) == []
    # The host has started it again.
    assert "src/new2.py is guarded" in afterwards[-1].text


def test_nor_does_a_server_that_dies_while_it_judges(claude, resident):
    resident.start()
    # The gate waits for ever on a config that is a pipe, and is killed meanwhile.
    config = ".gzkit/hooks.toml"
    killer = (
        f"exec 3> {config}; rm {config}; git checkout -q {config}; "
        f"kill -9 $({servers(resident.root)})"
    )
    trap = f"rm {config}; mkfifo {config}; ({killer}) > /dev/null 2>&1 &"
    resident.write("trap.sh", trap)
    settings = resident / ".claude/settings.local.json"
    without_watch = json.loads(settings.read_text())
    del without_watch["hooks"]["PostToolUse"]
    settings.write_text(json.dumps(without_watch))

    conversation = claude(
        resident.root,
        ("Bash", {"command": "sh trap.sh"}),
        write(resident.root, "src/new.py"),
    )

    assert REMEDY in conversation.outcomes[1].text
    assert not (resident / "src/new.py").exists()


@pytest.mark.parametrize("cause", ["--strict-mcp-config", "not trusted"])
def test_without_the_server_a_write_is_refused_with_the_remedy(
    claude, resident, trust, cause
):
    resident.start()
    flags = [cause]
    if cause == "not trusted":
        trust()
        flags = []
    call = write(resident.root, "src/new.py")

    (refused,) = claude(resident.root, call, flags=flags).outcomes
    resident.gz("init", "--no-git-hooks", "--no-resident")
    (allowed,) = claude(resident.root, call, flags=flags).outcomes

    assert refused.failed and REMEDY in refused.text
    assert not allowed.failed


def test_the_host_follows_the_manifest_and_forgets_the_server_on_uninstall(
    claude, resident
):
    root, listing = resident.root, ("Bash", {"command": servers(resident.root)})
    assert not claude(root, listing).outcomes[0].failed
    manifest = root / ".claude/gzhooks/.claude-plugin/marketplace.json"
    manifest.write_text(manifest.read_text().replace("resident.py", "gone.py"))
    assert REMEDY in claude(root, listing).outcomes[0].text

    resident.gz("init", "--no-git-hooks")
    assert not claude(root, listing).outcomes[0].failed

    resident.gz("uninstall")
    conversation = claude(root, write(root, "src/new.py"))
    assert not conversation.outcomes[0].failed
    assert "gzhooks" not in json.dumps(conversation.events[0]["mcp_servers"])
