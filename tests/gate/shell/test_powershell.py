"""In PowerShell text, the gate judges what git and gz would do, and nothing else."""

import random
import shutil
import subprocess
import sys
import time

import pytest

from gzhooks.gate import Call
from gzhooks.gate.judge import judge
from gzhooks.gate.screen import certainly_not_ours
from gzhooks.gate.shell.powershell import read_acts

# Each of these does run `gz done`.
RUNS = [
    "gz done",
    "git status; gz done",
    "git status\r\ngz done\r\n",
    "git --version && gz 'done'",
    "'y' | gz done 2>&1 | Out-Null",
    '& "gz" done',
    ". gz done",
    "gz `\n  done",
    "$said = gz done",
    "$said=(gz done)",
    "if ($true) { gz done } else { exit 1 }",
    "try {gz done} catch {}",
    'echo "C:\\work\\"; gz done',
    "echo 'it''s'; gz done",
    "echo a#b; gz done",
    "# It's time.\ngz done",
    "<# It's\ntime. #> gz done",
    "echo @'\nIt's\n'@; gz done; echo @'\nIt's\n'@",
    "echo 'a\u2019; gz done; echo \u2018b'",
    "cd src; cd ..\\src; gz done",
    "Push-Location /; Pop-Location; gz done",
]
# None of these does.
MENTIONS = [
    "echo gz done",
    "echo 'a; gz done'",
    "echo 'it''s; gz done'",
    'echo "a `"; gz done `""',
    'echo "a ""; gz done """',
    'echo "C:\\" "; gz done"',
    'echo "a $(echo "b; gz done") c"',
    "echo \u201ca; gz done\u201d",
    "echo a`; gz done",
    "echo a `\n gz done",
    "echo (1) gz done",
    "echo ${env:HOME} gz done",
    "echo a # ; gz done",
    "<#\ngz done\n#>",
    "echo @'\nIt's\ngz done\n'@",
    '$text = @"\r\nSay "\r\ngz done\r\n"@',
    "$text = 'gz done'",
    "echo 'a; gz done",
]


def verdict_on(project, command):
    call = Call(str(project.root), command=command, powershell=True)
    verdict = judge(call)
    assert not (verdict and certainly_not_ours(call))
    return verdict


@pytest.mark.parametrize("command", RUNS + MENTIONS)
def test_a_command_is_told_from_text_that_mentions_it(project, command):
    assert bool(verdict_on(project, command)) == (command in RUNS)


@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell")
@pytest.mark.parametrize("command", RUNS + MENTIONS)
def test_powershell_itself_agrees(tmp_path, command):
    (tmp_path / "src").mkdir()
    ran = tmp_path / "ran"
    stand_in = f"function gz {{ Set-Content '{ran}' $args }}\n"

    subprocess.run(
        ["pwsh", "-NoProfile", "-NonInteractive", "-Command", stand_in + command],
        cwd=tmp_path,
        capture_output=True,
    )

    assert ran.exists() == (command in RUNS)


@pytest.mark.parametrize(
    ("command", "action"),
    [
        ("git commit --no-verify", "deny"),
        ("git commit -m (Get-Content .\\message.txt) 2>&1 -n", "deny"),
        ("& 'C:\\Program Files\\Git\\cmd\\Git.exe' push --no-verify", "deny"),
        (".\\.venv\\Scripts\\gz.exe done", "deny"),
        ("uv run gz done", "deny"),
        ("gz reject -m Fine", "deny"),
        ("$env:SKIP='pipeline-gate'; git commit", "deny"),
        ("$Env:HUSKY = 0\ngit commit", "deny"),
        ('git commit -m "Fix`n`nOBPI-Waiver: urgent"', "deny"),
        ("git commit -m @'\nFix\n\nOBPI-Waiver: urgent\n'@", "deny"),
        ("gz uninstall", "ask"),
        ("gz start Everything --allow '**'", "ask"),
        ("git commit -m 'Do not use -n or --no-verify'", None),
        ('git commit -m "Read C:\\logs\\" -m "with -n"', None),
        ("git commit -m $message", None),
        ("git config core.hooksPath > 'a b.txt' 2>$null", None),
        ("$env:SKIP='ruff'; git commit", None),
        ("$SKIP='pipeline-gate'; git commit", None),
        ("$env:HUSKY=0; npm ci; $env:HUSKY=$null; git commit", None),
        ("$env:HUSKY=0; npm ci; Remove-Item Env:\\HUSKY; git commit", None),
        ("Set-Location -Path ..\\other; git commit -n", None),
        ("cd $elsewhere; git commit -n", None),
        ("cd ~$name; git commit -n", None),
        ("git -C $elsewhere commit -n", None),
        ("echo x > src/app.py; rm src\\app.py; git rm src/app.py", None),
    ],
)
def test_the_verdict_on_a_command(project, command, action):
    verdict = verdict_on(project, command)

    assert (verdict and verdict.action) == action


def test_what_the_screen_passes_has_no_act(tmp_path):
    chance = random.Random(1)
    marks = [*"'\"`$\\(){}<>#@;&|\n\r\0\u2019\u201c", "@'\n", "\n'@", "2>&1", "~"]
    tokens = [*marks, *["; gz done;", "echo ", "'", '"', " "] * 5]
    screened = refused = 0
    for _ in range(20_000):
        command = "echo " + "".join(chance.choices(tokens, k=chance.randint(1, 8)))
        passed = certainly_not_ours(Call("", command=command, powershell=True))
        found = list(read_acts(command, str(tmp_path)))
        assert not (passed and found), command
        screened += passed
        refused += bool(found)
    assert min(screened, refused) > 500


@pytest.mark.parametrize("unit", ["(", '"$(', "$((", "@'\n", "<#", "$a", "'a'", "`"])
def test_a_long_command_takes_no_long_time(tmp_path, unit):
    started = time.monotonic()

    list(read_acts(unit * 50_000, str(tmp_path)))

    assert time.monotonic() - started < 10, "that is a hang"


def test_the_bash_parser_is_not_loaded(project):
    code = (
        "import sys; from gzhooks.gate.judge import Call, judge\n"
        "judge(Call('', command='Get-ChildItem', powershell=True))\n"
        "print(*sys.modules)"
    )

    assert "tree_sitter" not in project.run(sys.executable, "-c", code).out
