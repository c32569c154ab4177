"""`gz log` of a path or a commit, the commit of a run, and what runs are called."""

import pytest

from tests.audit.support import configure


def finish(repo, title, *paths):
    obpi_id = repo.start(title)
    for path in paths:
        repo.write(path, f"{obpi_id}\n")
    repo.gz("done", stdin="y\n")
    return obpi_id


def logged(repo, *argv, **options):
    return [
        run["obpi_id"]
        for run in repo.gz("log", *argv, "--json", **options).json["runs"]
    ]


def test_a_path_has_the_runs_that_changed_it_newest_first(either):
    one = finish(either, "One", "src/a/f.py")
    other = finish(either, "Other", "src/a/f.py.bak", "src/ab/f.py")
    two = finish(either, "Two", "src/a/f.py", "src/caf\u00e9.py")
    gone = either.start("Delete")
    (either / "src/a/f.py").unlink()
    either.gz("verify")

    assert logged(either, "src/a/f.py") == [gone, two, one]
    assert logged(either, "a/", "--limit", "3", cwd="src") == [gone, two, other]
    assert logged(either, "src/caf\u00e9.py") == [two]
    (link := either.root.with_name("link")).symlink_to(either.root)
    assert logged(either, link / "src/ab") == [other]
    assert logged(either, ".") == logged(either)
    assert either.gz("log", "README.md").out == "No run has changed README.md.\n"


@pytest.mark.quick_cases("file")
def test_a_path_is_found_in_an_evidence_file_and_in_a_reverted_run(either):
    many = finish(either, "Many", *(f"src/many/{number}.py" for number in range(400)))
    assert list(either.root.glob(".gzkit/evidence/*"))
    reverted = finish(either, "Reverted", "src/many/7.py")
    commit = either.git("rev-parse", "HEAD")
    either.git("revert", "--no-edit", "HEAD")

    assert logged(either, "src/many/7.py") == [reverted, many]
    assert either.gz("log", "reverted", "--json").json["runs"][0]["commit"] == commit
    for subject in (commit, "HEAD"):
        assert either.gz("log", subject).out.startswith("reverted: reverted in ")


def test_a_commit_has_the_runs_that_it_records_or_names(either):
    finish(either, "Earlier", "src/e.py")
    either.git("switch", "-qc", "work")
    one = either.start("One")
    either.commit()
    named = either.commit(f"More\n\nOBPI: {one}")
    either.gz("done", stdin="y\n")
    two = finish(either, "Two", "src/f.py")
    either.git("switch", "-q", "main")

    assert logged(either, named[:8]) == [one]
    assert logged(either, "work") == [two]
    assert either.gz("log", "work").out.startswith("two: completed\n")
    either.git("merge", "-q", "--no-ff", "--no-edit", "work")
    assert logged(either, "HEAD") == [two, one]
    assert either.gz("log", either.commit()).out.endswith(" belongs to no run.\n")


def test_a_run_comes_before_a_path_and_a_path_before_a_commit(project):
    one = finish(project, "One", "src/app.py")
    named_so = finish(project, "Src", "src/main")

    assert logged(project, "src") == [named_so]
    assert logged(project, "./src") == [named_so, one]
    project.git("branch", "app.py")
    assert logged(project, "app.py", cwd="src") == [one]


@pytest.mark.parametrize(
    "typed", ["nothing", "../elsewhere", "a\nb", "HEAD:src", "@{u}"]
)
def test_a_word_that_is_none_of_them_is_refused(project, typed):
    error = project.refusal("log", typed)
    assert error["code"] == "UNKNOWN_OBPI"
    assert error["message"].endswith("Nor is it a path or a commit.")


@pytest.mark.quick_cases("folder")
def test_each_runs_commit_is_found_on_its_own_branch(either):
    commits = {}
    for number in range(6):
        either.git("switch", "-qc", f"work-{number}", "main")
        obpi_id = finish(either, f"Work {number}", "src/f.py")
        commits[obpi_id] = either.git("rev-parse", "HEAD")
        either.commit("Afterwards")
        either.git("switch", "-q", "main")
        either.git("merge", "-q", "--no-edit", "--no-ff" if number % 2 else "--ff", "-")

    runs = either.gz("log", "--json").json["runs"]

    assert {run["obpi_id"]: run["commit"] for run in runs} == commits
    assert logged(either, "--limit", "2") == list(commits)[:-3:-1]
    assert logged(either, "--limit", "0") == []


def test_the_recent_runs_of_a_folder_include_those_of_the_older_file(project):
    old = finish(project, "Old", "src/f.py")
    configure(project, ledger='".gzkit/ledger"')
    new = finish(project, "New", "src/f.py")
    project.gz("reopen", old)

    assert logged(project) == [old, new, old]


def test_text_calls_a_run_by_its_slug_until_another_has_it(either):
    first = finish(either, "Fix", "src/f.py")
    assert either.gz("log").out.splitlines()[1].startswith("fix ")
    assert either.gz("log", first).out.startswith("fix: completed")

    # Typing the slug now means the active run.
    said = either.gz("start", "Fix", "--allow", "src").out
    assert "\nfix is at implement." in said
    assert either.gz("log", first).out.startswith(f"{first}: completed")
    second, _ = logged(either)
    rows = either.gz("log").out.splitlines()[1:]
    assert [row.split()[0] for row in rows] == [second, first]
    assert either.gz("done", stdin="y\n").out.endswith(f"\n{second} is completed.\n")


def test_an_error_has_the_slug_for_a_person_and_the_id_in_json(project):
    obpi_id = project.start()
    argv = ("obpi", "pipeline", obpi_id, "--from=sync")

    assert project.gz(*argv, code=1).err.startswith("login is at implement")
    assert project.refusal(*argv)["message"].startswith(f"{obpi_id} is at implement")
