"""Each host's payloads, sent to the commands that `gz init` registers."""

import json

import pytest

from tests.audit.support import configure
from tests.hosts.support import (
    SENDERS,
    CopilotSender,
    CursorSender,
    VsCodeSender,
    patch_adding,
    registered,
)
from tests.support import BIN

# Each is a host, and the host whose entries it runs.
ROUTES = [
    ("codex", "codex"),
    ("copilot", "copilot"),
    ("gemini", "gemini"),
    ("copilot", "claude"),
    ("cursor", "claude"),
    ("vscode", "claude"),
    ("vscode", "copilot"),
]


@pytest.fixture
def everyone(project):
    project.init("--host", "codex", "--host", "copilot", "--host", "gemini")
    project.start("Login", "src/auth/**")
    return project


@pytest.fixture(params=ROUTES, ids=" by ".join)
def host(everyone, request):
    name, entries = request.param
    return SENDERS[name](everyone, entries)


def test_the_gate_gives_every_host_the_same_verdicts(host, everyone):
    refusal = everyone.hook(
        {"tool_name": "Write", "tool_input": {"file_path": str(everyone / "src/a.py")}}
    ).err.strip()

    assert host.ask(host.write(everyone / "src/a.py")) == ("deny", refusal)
    assert host.ask(host.write("docs/../src/a.py"), cwd="tests") == ("deny", refusal)
    assert host.ask(host.shell("cd src && echo > a.py")) == ("deny", refusal)
    assert host.ask(host.write("src/auth/a.py")) == ("pass", "")
    assert host.ask(host.write("README.md")) == ("pass", "")
    assert host.ask(host.payload(host.before, "a_reader", {"path": "src/a.py"})) == (
        "pass",
        "",
    )
    decision, reason = host.ask(host.shell("gz done"))
    assert (decision, "/gz-done" in reason) == ("deny", False)


def test_a_host_that_cannot_ask_refuses_and_says_whom_to_ask(host):
    decision, reason = host.ask(host.write(".gzkit/hooks.toml"))

    assert "a human decides" in reason
    if host.name in ("copilot", "vscode"):
        assert decision == "ask"
    else:
        assert (decision, reason.endswith("Ask the human to do it.")) == ("deny", True)


@pytest.mark.quick_cases("gemini by gemini", "cursor by claude")
def test_advice_refuses_nothing(host, everyone):
    configure(everyone, gate='"warn"')

    decision, reason = host.ask(host.write("src/a.py"))

    if host.name == "cursor":
        assert decision == "pass"
    else:
        assert (decision, reason[:19]) == ("advise", "src/a.py is outside")


@pytest.mark.quick_cases("codex by codex", "copilot by claude")
def test_the_briefing_has_the_words_of_a_reviewer_who_sent_it_back(host, everyone):
    everyone.gz("reject", "-m", "Not so", "--at", "src/app.py:1", "Say two")
    everyone.forget()

    told = host.told("resume", host.payload(host.start))

    assert "Sent back by Dev One" in told
    assert "  > Not so\n  src/app.py:1\n    | x = 1\n    > Say two\n" in told


@pytest.mark.quick_cases("gemini by gemini", "copilot by copilot")
def test_the_model_is_briefed_and_then_told_what_a_program_changed(host, everyone):
    assert "-login is at implement" in host.told("resume", host.payload(host.start))
    everyone.write("src/app.py", "x = 2\n")

    assert host.told("watch", host.shell("git status", host.after)) == ""
    assert "gz allow src/app.py" in host.told("watch", host.shell("make", host.after))


@pytest.mark.parametrize(
    "path",
    [
        ".codex/hooks.json",
        ".codex/config.toml",
        ".cursor/hooks.json",
        ".gemini/settings.json",
        ".github/copilot/settings.local.json",
        ".github/hooks/gzhooks.json",
    ],
)
def test_no_agent_may_edit_any_hosts_registration(project, path):
    assert project.gate(path) == "ask"


@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_a_copy_of_claude_codes_entry_gates_the_host_that_runs_it(project, name):
    host = SENDERS[name](project, "claude")

    assert host.ask(host.write("src/a.py"))[0] == "deny"
    assert host.ask(host.shell("gz uninstall"))[0] == "deny"


def test_a_time_stamp_alone_does_not_make_claude_code_another_host(project):
    call = {"tool_name": "Write", "tool_input": {"file_path": str(project / "src/a")}}

    assert project.hook(call | {"timestamp": "now", "transcript_path": "t"}).code == 2


@pytest.mark.parametrize("sender", [CopilotSender, CursorSender])
def test_the_hooks_that_mean_nothing_to_a_guest_are_silent(everyone, sender):
    everyone.write("src/auth/login.py", "")
    everyone.gz("verify")
    configure(everyone, verify_on_stop="true")
    host, before = sender(everyone, "claude"), everyone.events()
    stop = host.payload("Stop") | {"transcript_path": "t", "stop_reason": "end_turn"}

    assert host.send("stop", stop) is None
    assert host.send("router", host.payload(host.after, "ExitPlanMode", {})) is None
    assert host.send("approve", host.payload("UserPromptSubmit")) is None
    assert everyone.events() == before


def test_a_hook_that_is_registered_twice_informs_once_and_refuses_twice(everyone):
    both = [CopilotSender(everyone, entries) for entries in ("claude", "copilot")]
    host = both[0]

    for _ in range(2):
        start, push = host.payload(host.start), host.shell("git push")
        assert [bool(each.told("resume", start)) for each in both] == [True, False]
        assert [each.ask(push)[0] for each in both] == ["advise", "pass"]
    write = host.write("src/a.py")
    assert [each.ask(write)[0] for each in both] == ["deny", "deny"]


def test_a_payload_with_no_time_stamp_is_answered_each_time_that_it_comes(everyone):
    start = {"hook_event_name": "SessionStart", "session_id": "s", "source": "compact"}
    stdin = json.dumps(start | {"cwd": str(everyone.root)})
    twice = [registered(everyone, "claude", "resume"), "pipeline-resume.py"]

    spoke = [
        bool(everyone.run("sh", "-c", each, stdin=stdin).out) for each in twice * 2
    ]

    assert spoke == [True, False, True, False]


def test_cursors_other_fields(everyone):
    cursor = CursorSender(everyone, "claude")
    delete = cursor.payload(cursor.before, "Delete", {"file_path": "src/app.py"})
    inner = {"command": "touch a.py", "working_directory": "src"}

    for cwd in ("", None):
        assert cursor.ask(delete | {"cwd": cwd})[0] == "deny"
    assert cursor.ask(cursor.payload(cursor.before, "Shell", inner))[0] == "deny"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("replace_string_in_file", {"filePath": "src/a.py"}),
        ("insert_edit_into_file", {"filePath": "file://ROOT/src/%61.py"}),
        ("edit_notebook_file", {"filePath": "ROOT/src/a.py"}),
        (
            "multi_replace_string_in_file",
            {"replacements": [{"filePath": "README.md"}, {"filePath": "src/a.py"}]},
        ),
        ("editFiles", {"files": ["src/a.py"]}),
        ("apply_patch", {"input": patch_adding("src/a.py")}),
        ("send_to_terminal", {"command": "touch src/a.py"}),
    ],
)
def test_each_of_vs_codes_tools_is_gated_in_either_spelling(project, tool, arguments):
    vscode = VsCodeSender(project, "claude")
    text = json.dumps(vscode.payload(vscode.before, tool, arguments))
    text = text.replace("ROOT", str(project.root))

    for each in (text, text.replace("hook_event_name", "hookEventName")):
        assert vscode.ask(json.loads(each))[1].startswith("src/a.py is guarded")


def test_vs_code_ignores_matchers_so_the_hooks_pass_over_what_is_not_theirs(everyone):
    vscode = VsCodeSender(everyone, "claude")
    vscode.told("resume", vscode.payload(vscode.start))
    everyone.write("src/auth/login.py", "")
    everyone.gz("verify")
    everyone.write("src/app.py", "x = 2\n")
    read = {"filePath": "src/app.py"}

    assert vscode.ask(vscode.payload(vscode.before, "read_file", read))[0] == "pass"
    assert vscode.told("watch", vscode.payload(vscode.after, "read_file", read)) == ""
    assert vscode.send("stop", vscode.payload("Stop")) is None
    assert vscode.told("watch", vscode.payload(vscode.after, "run_task", {}))


def test_copilots_arguments_may_be_json_within_a_string(everyone):
    call = {"cwd": str(everyone.root), "toolName": "create"}
    call["toolArgs"] = json.dumps({"path": "src/a.py"})

    assert CopilotSender(everyone).ask(call)[0] == "deny"


def test_copilots_editor_may_show_a_guarded_file(project):
    copilot = CopilotSender(project, "claude")
    view = {"command": "view", "path": "src/app.py"}

    assert copilot.ask(copilot.payload(copilot.before, "Edit", view))[0] == "pass"


@pytest.mark.parametrize("name", SENDERS)
def test_a_known_tool_with_unusable_input_is_named_in_one_line(project, name):
    host = SENDERS[name](project)
    payload = host.write("src/a.py") | {"tool_input": {"other": 1}}

    result = project.run(
        BIN / "pipeline-gate.py", f"--host={name}", stdin=json.dumps(payload), code=1
    )

    assert f"not a {name} hook payload" in result.err.lower().replace("vs code", name)
    assert result.err.count("\n") == 1


def test_a_newer_versions_registration_blocks_nothing(project):
    result = project.run(BIN / "pipeline-gate.py", "--host=later", stdin="{}")

    assert (result.out, "Upgrade" in result.err) == ("", True)


# The captured calls that write under `src/`. The others must pass.
CAPTURED_WRITES = {
    "codex": "Bash-cd-heredoc Bash-code-mode Bash-workdir apply_patch "
    "apply_patch-from-cd-heredoc",
    "copilot": "apply_patch create edit",
    "copilot-pascal": "Edit Edit-apply_patch Write",
    "gemini": "replace replace-bare-name run_shell_command-dir_path write_file",
}


@pytest.mark.parametrize("folder", CAPTURED_WRITES)
def test_every_captured_payload_gets_the_right_answer(corpus, everyone, folder):
    host = SENDERS[folder.partition("-")[0]](everyone)
    everyone.write("src/b.py", "x = 1\n")
    refused = []

    for file in sorted((corpus / "host-payloads" / folder).iterdir()):
        text = file.read_text().replace("/home/user/project", str(everyone.root))
        event, _, tool = file.stem.partition(".")
        if event.lower() == "sessionstart":
            assert "is at implement" in host.told("resume", json.loads(text))
        elif host.ask(json.loads(text))[0] != "pass":
            refused.append(tool)

    assert sorted(refused) == CAPTURED_WRITES[folder].split()
