import hashlib
import os
import signal
import subprocess

import pytest

from tests.support import BIN, Repo, eventually, is_running

CONFIG = ".gzkit/hooks.toml"


def verification(project):
    return [
        event
        for event in project.events()
        if event["event"] == "pipeline-stage-completed"
    ][-1]


def test_verifying_a_fresh_obpi_starts_it_and_runs_prepare_then_config_then_brief(
    project,
):
    project.write(
        CONFIG,
        "prepare = ['echo formatted > src/app.py']\n"
        "verify = ['grep formatted src/app.py']",
    )
    obpi = project.gz(
        "obpi",
        "new",
        "Login",
        "--allow",
        "src",
        "--verify",
        "echo s3cret | rev",
        "--json",
    ).json["obpi_id"]
    project.advance(obpi, "verify", cwd="tests")
    kinds = [event["event"].removeprefix("pipeline-") for event in project.events()]
    assert kinds == ["started", "stage-entered", "stage-completed", "stage-entered"]
    evidence = verification(project)["evidence"]
    assert [check["command"] for check in evidence["commands"]] == [
        "grep formatted src/app.py",
        "echo s3cret | rev",
    ]
    (edit,) = evidence["edits"]
    assert edit["after"].endswith(project.git("hash-object", "src/app.py"))
    sha256 = evidence["commands"][1]["output_sha256"]
    assert sha256 == hashlib.sha256(b"terc3s\n").hexdigest()
    assert (project / f".gzkit/cache/output/{sha256}.log").read_text() == "terc3s\n"
    assert "terc3s" not in (project / ".gzkit/ledger.jsonl").read_text()


def test_a_failure_shows_the_end_of_the_output_and_blocks_until_it_passes(project):
    obpi = project.start(verify=["seq 1000; test -f src/ok"])
    said = project.advance(obpi, "verify", code=1).err
    assert "| 1000" in said
    assert "| 900" not in said
    assert verification(project)["outcome"] == "failed"
    assert project.state()[obpi]["blockers"] == [
        "seq 1000; test -f src/ok: exited with 1"
    ]
    assert (
        project.refusal("obpi", "pipeline", obpi, "--from=verify")["code"]
        == "VERIFICATION_FAILED"
    )
    project.write("src/ok", "")
    assert project.advance(obpi, "verify", "--json").json["marker"]["blockers"] == []


def test_a_failed_formatter_fails_the_verification(project):
    project.write(CONFIG, "prepare = ['exit 3']")
    assert (
        "exit 3: exited with 3"
        in project.advance(project.start(), "verify", code=1).err
    )


def test_with_no_commands_the_ceremony_says_so(project):
    obpi = project.start()
    project.advance(obpi, "verify")
    assert verification(project)["outcome"] == "skipped"
    assert "NO CHECKS RAN" in project.advance(obpi, "ceremony").out


def test_the_time_limit_ends_the_commands_children(project):
    obpi = project.start(verify=["(trap '' TERM; sleep 600) & echo $! > pid; wait"])
    assert "timed out" in project.advance(obpi, "verify", "--timeout", "1", code=1).err
    eventually(lambda: not is_running(int((project / "pid").read_text())))


def test_a_child_that_holds_a_checks_output_is_ended_and_not_waited_for(project):
    obpi = project.start(verify=["sleep 600 & echo $! > ../pid"])
    project.advance(obpi, "verify", "--timeout", "30")
    assert verification(project)["outcome"] == "passed"
    eventually(lambda: not is_running(int((project / "../pid").read_text())))


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_no_lock_is_held_meanwhile_and_an_interrupted_run_resumes(
    project, interruption
):
    obpi = project.start(
        verify=["test -f go || { sleep 600 & echo $! > p; mv p pid; wait; }"]
    )
    process = subprocess.Popen(
        [BIN / "gzhooks", "obpi", "pipeline", obpi, "--from=verify"],
        cwd=project.root,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    eventually((project / "pid").exists)
    project.gz("obpi", "block", obpi, "--reason", "meanwhile")
    project.gz("obpi", "unblock", obpi)
    process.send_signal(interruption)
    assert process.wait(30) == 130
    eventually(lambda: not is_running(int((project / "pid").read_text())))
    project.write("go", "")
    assert project.advance(obpi, "verify", "--json").json["stage"] == "ceremony"


def test_checks_that_change_the_scope_run_once_more_and_no_more(project):
    settles = project.start(
        "Once", verify=["echo run >> runs; echo fixed > src/app.py"]
    )
    project.advance(settles, "verify")
    assert (project / "runs").read_text() == "run\nrun\n"
    project.gz("obpi", "abort", settles, "--reason", "next")
    restless = project.start("Always", verify=["echo more >> src/app.py"])
    assert (
        "both rounds of checks: src/app.py"
        in project.advance(restless, "verify", code=1).err
    )


def test_evidence_is_what_git_would_store(project):
    project.write(".gitattributes", "*.txt text\n")
    project.write("src/.gitignore", "*.pyc\n")
    project.write("src/trusted.py", "")
    project.commit()
    obpi = project.start()
    project.git("update-index", "--assume-unchanged", "src/trusted.py")
    for name in ("a.pyc", "crlf.txt", "é\n*.py", "trusted.py", os.fsdecode(b"\xff")):
        project.write(f"src/{name}", "a\r\n")
    (project / "src/link").symlink_to("nowhere")
    (project / "src/app.py").unlink()
    project.write("src/app.py/now_a_folder", "")
    index = project.git("ls-files", "--stage")
    changed = project.advance(obpi, "verify", "--json").json["evidence"]["changed"]
    assert changed == {"src/app.py": "deleted", "src/trusted.py": "changed"} | {
        f"src/{name}": "added"
        for name in ("crlf.txt", "é\n*.py", "\\xff", "link", "app.py/now_a_folder")
    }
    assert project.git("ls-files", "--stage") == index
    project.git("update-index", "--no-assume-unchanged", "src/trusted.py")
    project.gz("done", stdin="y\n")
    assert project.git("status", "--short") == ""


def test_a_failure_inside_a_pipe_counts(project):
    project.advance(project.start(verify=["false | tail -5"]), "verify", code=1)


def test_uncommitted_changes_in_a_submodule_fail(project, tmp_path):
    library = Repo.create(tmp_path / "library")
    project.git(
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "-q",
        library.root,
        "src/lib",
    )
    obpi = project.start()
    project.write("src/lib/README.md", "edited")
    assert "submodule: src/lib" in project.advance(obpi, "verify", code=1).err
    Repo(project / "src/lib").commit()
    assert project.advance(obpi, "verify", "--json").json["evidence"]["changed"] == {
        "src/lib": "added"
    }


def test_the_ceremony_shows_what_an_aborted_run_committed(project):
    obpi = project.start()
    assert "NO FILE IN SCOPE CHANGED" in project.advance(obpi, "verify").out
    project.write("src/app.py", "x = 2\n")
    project.commit()
    project.gz("obpi", "abort", obpi, "--reason", "again")
    assert "changed  src/app.py" in project.advance(obpi, "verify").out


def test_the_ceremony_lists_strays_and_widenings(project):
    obpi = project.start("Login", "src/auth/")
    with (project / f"docs/design/adr/obpis/{obpi}.md").open("a") as brief:
        brief.write("- `lib/`\n")
    project.advance(obpi, "implement")
    project.write("tests/test_app.py", "")
    project.advance(obpi, "verify")
    shown = project.advance(obpi, "ceremony").out
    assert "CHANGED OUTSIDE THE SCOPE, and not attested: tests/test_app.py\n" in shown
    assert "THE SCOPE WAS WIDENED during the run: lib/\n" in shown


def test_a_formatter_that_reaches_outside_the_scope_is_reported(project):
    project.write(
        CONFIG, "prepare = ['echo formatted | tee src/app.py tests/test_app.py']"
    )
    project.write("README.md", "Changed by hand, earlier")
    assert (
        "will not commit: tests/test_app.py\n"
        in project.advance(project.start(), "verify").err
    )


def test_a_missing_program_points_to_the_config_and_back_to_the_same_command(project):
    obpi = project.start(verify=["no-such-program"])
    said = project.gz("done", code=1).err
    assert f"Put it on PATH, or correct {CONFIG}" in said
    assert said.endswith(f"done {obpi}\n")
