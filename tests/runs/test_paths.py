"""Checks with `paths` or `{changed}` run only for a change that they fit."""

import pytest

from tests.audit.support import CONFIG, configure
from tests.support import AGENT, Repo
from tests.terminal import at_a_terminal, without_escapes

A, B = "packages/a/index.js", "packages/b/index.js"


def check(name):
    return f"echo {name} >>$HOME/runs; ! grep -r BUG packages/{name}"


def entry(name, *paths):
    return f"{{ run = '{check(name)}', paths = {list(paths or [f'packages/{name}'])} }}"


@pytest.fixture
def workspace(project):
    project.write(A, "a\n")
    project.write(B, "b\n")
    project.write("packages/b/notes.md", "")
    b = entry("b", "packages/b/**/*.js", "pnpm-lock.yaml", "!packages/b/gen/")
    configure(project, verify=f"[{entry('a')}, {b}]")
    project.git("switch", "-qc", "work")
    project.id = project.start("Work", "packages", "src", "pnpm-lock.yaml", env=AGENT)
    return project


@pytest.fixture
def ran(home):
    """Gives what has run since it was last asked."""
    log = home / "runs"

    def since():
        log.touch()
        names = log.read_text().splitlines()
        log.unlink()
        return names

    return since


def test_a_change_in_one_package_runs_its_checks_once(workspace, ran):
    workspace.write(A, "changed\n")

    screen = without_escapes(at_a_terminal(workspace, "done", keys=["y"]).out)

    assert ran() == ["a"]
    assert f"no file for them:\n  {check('b')}\n" in screen
    assert workspace.subjects("main..HEAD") == ["Work"]


APPLIES = {
    "a deletion": (lambda repo: (repo / B).unlink(), ["b"]),
    "a new mode": (lambda repo: (repo / B).chmod(0o755), ["b"]),
    "a move": (lambda repo: repo.git("mv", A, "packages/b/a.js"), ["a", "b"]),
    "a commit": (lambda repo: (repo.write(B, ""), repo.commit()), ["b"]),
    "another pattern": (lambda repo: repo.write("pnpm-lock.yaml", ""), ["b"]),
    "an exclusion": (lambda repo: repo.write("packages/b/gen/x.js", ""), []),
}


@pytest.mark.parametrize("what", APPLIES)
def test_any_edit_to_its_paths_makes_it_apply(workspace, ran, what):
    edit, expected = APPLIES[what]
    edit(workspace)
    said = workspace.gz("verify").out
    assert ran() == expected
    assert ("NO CHECKS RAN" in said) == (not expected)


def test_its_pass_stands_while_its_paths_are_unchanged(workspace, ran):
    workspace.write(A, "changed\n")
    workspace.write(B, "BUG\n")
    workspace.gz("verify", code=1)
    workspace.gz("verify", code=1)
    assert ran() == ["a", "b", "b"]

    workspace.write(B, "fixed\n")
    workspace.gz("verify")
    workspace.write("packages/b/notes.md", "Notes\n")
    workspace.commit()
    checks = workspace.gz("verify", "--json").json["evidence"]["checks"]
    assert (ran(), [each["reused"] for each in checks]) == (["b"], [True, True])

    (workspace / A).chmod(0o755)
    workspace.commit()
    assert ", earlier" in workspace.gz("done", stdin="y\n").out
    assert ran() == ["a"]


def test_but_not_in_another_clone_or_after_the_trunk_changed_them(
    workspace, ran, tmp_path
):
    workspace.write(A, "changed\n")
    workspace.gz("verify")
    workspace.commit()
    workspace.clone(tmp_path / "clone").gz("verify")
    assert ran() == ["a", "a"]

    workspace.git("switch", "-q", "main")
    workspace.write("packages/a/other.js", "BUG\n")
    workspace.commit()
    workspace.git("rebase", "-q", "main", "work")

    workspace.gz("verify", code=1)


def test_a_pass_does_not_stand_for_files_that_changed_under_it(project, ran):
    spoils = "{ run = 'echo a >>$HOME/runs; ! grep BUG src/app.py', paths = ['src'] }"
    configure(project, verify=f"[{spoils}, 'echo BUG >src/app.py; false']")
    project.start()
    project.write("src/app.py", "x = 2\n")
    project.gz("verify", code=1)

    assert "grep BUG" in project.gz("verify", code=1).err.partition("failed")[2]


def test_a_file_taken_in_brings_its_checks(workspace, ran):
    workspace.gz("abort")
    workspace.start("Only a", "packages/a")
    workspace.write(A, "changed\n")
    workspace.write(B, "changed\n")
    workspace.gz("done", stdin="a\ny\n")
    assert ran() == ["a", "b"]


def test_an_uncommitted_config_narrows_no_check(workspace):
    config = (workspace / CONFIG).read_text()
    workspace.write(CONFIG, config.replace("['packages/a']", "['elsewhere']"))
    workspace.write(A, "BUG\n")
    assert "counts until a human commits" in workspace.gz("verify", code=1).err


def test_a_check_that_failed_and_no_longer_applies_raises_no_flag(workspace):
    workspace.write("packages/a/a.test.js", "// BUG\n")
    workspace.gz("verify", code=1)
    (workspace / "packages/a/a.test.js").unlink()
    workspace.write("src/b.test.js", "")
    assert workspace.gz("verify", "--json").json["evidence"]["flags"] == []


def test_changed_gives_a_check_its_files_as_arguments(project, ran):
    lists = 'printf "%s\\n" {changed:*.py} >>$HOME/runs'
    configure(project, verify=f"[{{ run = '{lists}', paths = ['src'] }}]")
    project.start("Work", "src/app.py", "src/*.txt", "tests")
    project.write("src/notes.txt", "")
    assert project.gz("verify", "--json").json["evidence"]["checks_not_applied"]

    for path in ("src/app.py", "src/$(touch pwned) x.py", "tests/test_app.py"):
        project.write(path, "x = 2\n")
    project.gz("verify")
    assert ran() == ["./src/app.py"]

    project.gz("done", "--all", stdin="y\n")
    assert ran() == ["./src/$(touch pwned) x.py", "./src/app.py"]
    assert not (project / "pwned").exists()


def test_quotes_around_changed_do_no_harm_and_other_braces_stay(project):
    python = """python -c 'changed = 1; assert f"{changed}" == "1"'"""
    project.start(verify=[python, '! grep BUG "{changed}"'])
    project.write("src/a b.py", "BUG\n")
    assert "verification: ! grep BUG" in project.gz("verify", code=1).err


def test_two_lists_of_changed_files_in_one_command_are_refused(project):
    project.start(verify=["true {changed:*.py} && ! grep BUG {changed:*.ts}"])
    project.write("src/app.ts", "BUG\n")
    assert "Only one list" in project.refusal("verify")["message"]


def test_paths_inside_a_submodule_stand_for_all_of_it(project, tmp_path):
    library = Repo.create(tmp_path / "library")
    add = ("-c", "protocol.file.allow=always", "submodule", "add", "-q")
    project.git(*add, library.root, "lib")
    greps = "{ run = '! grep -r BUG lib/src', paths = ['lib/src/*.py', 'src'] }"
    configure(project, verify=f"[{greps}]")
    assert "No file matches" not in project.gz("doctor", code=None).out
    project.start("Work", "src", "lib")
    project.write("src/app.py", "x = 2\n")
    project.gz("verify")
    project.write("lib/src/app.py", "BUG\n")
    Repo(project / "lib").commit()

    project.gz("verify", code=1)
    project.git("restore", "src")
    project.gz("verify", code=1)


def test_fewer_changed_tests_than_last_time_are_no_warning(project):
    configure(project, verify="""['set -- {changed}; echo "$# passed in 0.1s"']""")
    for title, count in (("Two", 2), ("One", 1)):
        project.start(title)
        for number in range(count):
            project.write(f"src/{title}{number}.py", "")
        said = project.gz("done", stdin="y\n").out
        assert (f"{count} passed" in said, "WARNING" in said) == (True, False)


def test_a_project_in_a_subfolder_has_its_own_paths(repo, ran):
    repo.write("web/src/app.js", "")
    repo.gz("init", "web", "--no-git-hooks")
    counts = "{ run = 'echo web >>$HOME/runs', paths = ['src'] }"
    repo.write(f"web/{CONFIG}", f"verify = [{counts}]\n")
    repo.commit()
    repo.start(cwd="web")
    for path in ("web/src/app.js", "src/app.py", "web/src/more.js"):
        repo.write(path, "changed\n")
        repo.gz("verify", cwd="web")
    assert ran() == ["web", "web"]


@pytest.mark.parametrize(
    ("written", "why"),
    [
        ("{ run = 'x' }", "missing required field `paths`"),
        ("{ run = 'x', paths = 'src' }", "$.verify[0].paths"),
        ("{ run = 'x', path = ['src'] }", "unknown field `path`"),
        ("{ run = 'x', paths = [] }", "would never run"),
        ("{ run = 'x', paths = ['src', '../lib'] }", "must stay inside"),
        ("{ run = 'x', paths = ['!docs'] }", "would never run"),
    ],
)
def test_a_bad_entry_is_refused_with_its_form(project, written, why):
    project.write(CONFIG, f"verify = [{written}]\n")
    error = project.refusal("state")
    assert why in error["message"]
    assert "paths" in error["hint"]


def test_doctor_names_paths_that_match_nothing_and_the_audit_a_narrowing(project):
    configure(project, verify="['make']")
    configure(project, verify="[{ run = 'make', paths = ['src', 'scr'] }]")
    assert (
        "No file matches scr, for the check make" in project.gz("doctor", code=None).out
    )
    assert "from [make] to [make (for src, scr)]" in project.gz("audit", "HEAD~1..").out
