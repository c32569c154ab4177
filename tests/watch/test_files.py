"""Guarded files that a program changed, and the two ways out."""

import os
import time

import pytest

from tests.audit.support import configure
from tests.support import Repo
from tests.watch.support import Chat

CHANGES = {
    "edited": ("echo 'x = 2' > src/app.py", "src/app.py"),
    "edited and staged": ("echo 'x = 2' > src/app.py; git add src", "src/app.py"),
    "created": ("mkdir src/deep; touch src/deep/new.py", "src/deep/new.py"),
    "created and staged": ("touch src/new.py; git add src", "src/new.py"),
    "to be added": ("touch src/new.py; git add -N src", "src/new.py"),
    "deleted": ("rm src/app.py", "src/app.py"),
    "deleted by git": ("git rm -q src/app.py", "src/app.py"),
    "made executable": ("chmod +x src/app.py", "src/app.py"),
    "made a link": ("ln -sf ../README.md src/app.py", "src/app.py"),
    "moved": ("mv src/app.py src/moved.py", "src/app.py, src/moved.py"),
}


@pytest.mark.parametrize("kind", CHANGES)
@pytest.mark.quick_cases("edited and staged", "created", "deleted", "moved")
def test_a_change_is_reported_and_its_undo_works(project, chat, kind):
    command, paths = CHANGES[kind]

    told = chat.run(command)

    assert f"no run of yours opens them: {paths}\n" in told
    assert chat.undo(told) == ""
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize("cwd", [".", "tests"])
def test_the_undo_keeps_a_copy_of_what_the_user_had_in_the_same_files(project, cwd):
    chat = Chat(project, cwd=cwd).begin()
    for name in ("app.py", "-draft.py"):
        project.write(f"src/{name}", "the user's\n")

    chat.undo(chat.run(f"echo formatted | tee -a {project.root}/src/*.py"))

    assert project.git("status", "--porcelain") == ""
    (archive,) = project.root.glob(".gzkit/cache/watch/undone-*.tar")
    assert project.run("tar", "-xOf", archive).out == "the user's\nformatted\n" * 2


def test_no_command_restores_from_a_head_that_has_just_moved(project, chat):
    project.write("src/app.py", "committed\n")
    project.commit()
    assert chat.look() == ""

    told = chat.run("git reset -q --soft HEAD~; echo formatted >> src/app.py")

    assert "Do not restore src/app.py with git" in told


def test_a_file_is_reported_once_for_each_content(chat):
    assert "src/app.py" in chat.run("echo 2 > src/app.py")
    assert chat.run("true") == ""
    assert chat.run("echo 2 > src/app.py; git add src") == ""

    told = chat.run("echo 3 > src/app.py; touch src/new.py")

    assert "src/app.py, src/new.py\n" in told
    assert chat.undo(told) == ""
    assert chat.project.git("status", "--porcelain") == ""


def test_with_no_run_the_way_to_keep_it_starts_one(project, chat):
    told = chat.run("echo 2 > src/app.py; echo 2 > tests/test_app.py")

    assert chat.follow(told, "To keep the change") == ""
    assert chat.run("echo 3 > src/app.py; echo 3 > tests/test_app.py") == ""
    assert "2 files" in project.gz("done", stdin="y\n").out


def test_only_files_outside_the_scope_are_reported_and_allow_takes_them_in(
    project, chat
):
    project.start("Login", "src/**")

    told = chat.run("echo 2 | tee src/app.py tests/test_app.py README.md")

    assert "opens them: tests/test_app.py\n" in told
    assert "\n  gz allow tests/test_app.py\n" in told
    assert chat.follow(told, "If it belongs to this work") == ""
    assert chat.run("echo 3 > tests/test_app.py") == ""


def test_a_teammates_run_is_named(project, chat):
    obpi = project.start(env={"GIT_AUTHOR_EMAIL": "two@example.com"})

    told = chat.run("echo 2 > src/app.py")

    assert f"gz resume {obpi}" in told
    assert chat.undo(told) == ""


def test_ignored_files_and_other_repositories_are_left_out(project, chat):
    project.write(".git/info/exclude", "*.log\n")

    assert chat.run("touch src/out.log; git init -q src/lib; touch src/lib/a.py") == ""


def test_a_project_within_the_project_has_its_own_rules(project, chat):
    assert chat.run("mkdir -p src/inner/.gzkit; touch src/inner/notes.md") == ""


@pytest.mark.parametrize(
    "name",
    ["a b.py", "[id].py", "*.py", "$(touch hit).py", "it's.py", "new\nline.py", "é.py"],
)
def test_any_name_is_undone_and_no_other_file(project, name):
    project.write("src/i.py", "the user's")
    chat = Chat(project).begin()
    project.write(f"src/{name}", "")

    told = chat.look(duration_ms=1000)

    assert "\nline.py" not in told
    assert chat.undo(told) == ""
    assert project.git("status", "--porcelain") == "?? src/i.py"


def test_a_name_that_is_not_text_is_undone(project, chat):
    project.write(os.fsdecode(b"src/\xff.py"), "")

    assert chat.undo(chat.look(duration_ms=1000)) == ""
    assert project.git("status", "--porcelain") == ""


def test_a_thousand_files_make_a_short_report(project, chat):
    told = chat.run("mkdir src/many; cd src/many; seq 1000 | xargs touch")

    assert "and 980 more" in told
    assert "--allow src/many\n" in told
    assert len(told) < 2000
    assert chat.undo(told) == ""
    assert project.git("status", "--porcelain") == ""


def test_the_commands_work_from_a_subfolder(project):
    project.start("Tests", "tests/**")
    chat = Chat(project, cwd="tests").begin()

    assert chat.undo(chat.run("echo 2 > ../src/app.py")) == ""
    assert project.git("status", "--porcelain", "src") == ""
    chat.follow(chat.run("echo 3 > ../src/app.py"), "If it belongs")
    assert project.judge("src/app.py") == "pass"


def test_a_project_in_a_subfolder_sees_only_its_own_files(tmp_path):
    files = {"api/src/app.py": "x = 1\n", "src/app.py": "x = 1\n"}
    repo = Repo.create(tmp_path / "mono", files).init("api")
    chat = Chat(repo, cwd="api").begin()

    told = chat.run("echo 2 | tee src/app.py ../src/app.py")

    assert "opens them: src/app.py\n" in told
    assert chat.undo(told) == ""
    assert repo.git("status", "--porcelain") == "M src/app.py"


def test_an_earlier_edit_by_someone_else_gets_no_command_that_would_discard_it(chat):
    chat.project.write("src/app.py", "the user's, from an editor")
    time.sleep(1.1)

    told = chat.run("true")

    assert "Do not restore src/app.py with git" in told
    assert "git restore" not in told


@pytest.mark.parametrize(("gate", "is_told"), [("warn", True), ("off", False)])
def test_the_gates_mode_holds_for_the_watch(project, gate, is_told):
    configure(project, gate=f'"{gate}"')

    assert bool(Chat(project).begin().run("echo 2 > src/app.py")) == is_told


def test_the_watch_itself_changes_nothing(project, chat):
    chat.run("echo 2 > src/app.py")

    assert project.git("status", "--porcelain") == "M src/app.py"
    assert (project / "src/app.py").read_text() == "2\n"
