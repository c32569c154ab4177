"""Files that change while their run waits for a human."""

import pytest

from tests.support import Repo
from tests.watch.support import Chat


def verified(repo, cwd="."):
    chat = Chat(repo, cwd=cwd).begin()
    assert chat.run("gz start Login --allow 'src/**' README.md") == ""
    repo.write(f"{cwd}/src/app.py", "x = 2\n")
    repo.write(f"{cwd}/src/new.py", "new = 1\n")
    assert chat.run("gz verify") == ""
    return chat


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("echo 3 > src/app.py", "src/app.py"),
        ("git checkout -q src/app.py", "src/app.py"),
        ("chmod +x src/new.py", "src/new.py"),
        ("rm src/new.py", "src/new.py"),
        ("touch src/more.py", "src/more.py"),
        ("echo 3 > README.md", "README.md"),
    ],
)
@pytest.mark.quick_cases("echo 3 > src/app.py-src/app.py")
def test_a_change_is_reported_and_its_undo_brings_back_what_was_verified(
    project, command, path
):
    chat = verified(project)

    told = chat.run(command)

    assert f"since OBPI-0.1.0-01-login was verified: {path}\n" in told
    assert chat.undo(told) == ""
    project.attest("OBPI-0.1.0-01-login")
    assert (project / "src/app.py").read_text() == "x = 2\n"


def test_the_undo_works_for_a_project_in_a_subfolder(tmp_path):
    repo = Repo.create(tmp_path / "mono", {"api/src/app.py": "x = 1\n"}).init("api")
    chat = verified(repo, "api")

    assert chat.undo(chat.run("echo 3 > src/app.py")) == ""
    assert (repo / "api/src/app.py").read_text() == "x = 2\n"


def test_reopening_keeps_the_change(project):
    chat = verified(project)

    assert chat.follow(chat.run("echo 3 > src/app.py"), "To keep the change") == ""
    assert chat.run("echo 4 > src/app.py") == ""


def test_what_leaves_the_verified_content_alone_is_not_reported(project):
    chat = verified(project)

    assert chat.run("touch src/*.py README.md; git add -A") == ""
    assert chat.run("git commit -qm Work") == ""


def test_a_change_in_the_command_that_verified_is_reported(project, chat):
    chat.run("gz start Login --allow 'src/**'; echo 2 > src/app.py")

    assert "was verified: src/app.py" in chat.run("gz verify; echo 3 > src/app.py")


@pytest.mark.quick_cases("file")
def test_a_run_that_a_human_finishes_leaves_nothing_to_report(either):
    chat = verified(either)
    either.gz("done", stdin="y\n")

    assert chat.run("true") == ""
