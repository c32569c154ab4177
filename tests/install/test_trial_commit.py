"""`gz doctor` tries the git hooks, and finds those that are there but do not work."""

import pytest

CONFIG = ".pre-commit-config.yaml"
FORMATTER = (
    "repos:\n- repo: local\n  hooks:\n  - {id: format, name: format, language: system, "
    "entry: touch formatted, always_run: true}\n"
)


def problems(repo, code, **options):
    findings = repo.gz("doctor", "--json", code=code, **options).json["findings"]
    return [each["message"] for each in findings if each["status"] != "ok"]


@pytest.fixture(params=["pre-commit", "prek"])
def hooked(repo, request):
    repo.write(CONFIG, FORMATTER)
    repo.commit()
    repo.run(request.param, "install")
    repo.gz("init")
    return repo


@pytest.mark.quick_cases("pre-commit")
def test_the_trial_changes_nothing_even_before_the_set_up_is_committed(hooked):
    hooked.write("src/app.py", "x = 'staged'\n")
    hooked.git("add", "src")
    edited = hooked.write("src/app.py", "x = 'not staged'\n")

    def everything():
        status = hooked.git("status", "--porcelain=2", "--branch", "--show-stash")
        return status, edited.stat().st_mtime_ns

    before = everything()
    assert problems(hooked, 0) == []
    assert everything() == before


@pytest.mark.quick_cases("pre-commit")
def test_a_program_that_is_not_on_path_is_a_fault(hooked, bare_path):
    (message,) = problems(hooked, 1, env={"PATH": bare_path})
    assert "could not stop git at pre-commit. " in message
    assert "uv tool install" in message


@pytest.mark.parametrize("variable", ["SKIP", "PREK_SKIP"])
@pytest.mark.parametrize("hook_id", ["gzhooks", "pipeline-gate"])
@pytest.mark.quick_cases("gzhooks-SKIP")
def test_a_variable_that_skips_our_checks_is_named(project, variable, hook_id):
    project.gz("init")
    (message,) = problems(project, 0, env={variable: f"lint,{hook_id}"})
    assert f"{variable}={hook_id}" in message


def test_so_is_preks_form_with_a_folder(project):
    project.gz("init")
    (message,) = problems(project, 0, env={"PREK_SKIP": ".:pipeline-gate"})
    assert "PREK_SKIP=pipeline-gate" in message


def test_a_hook_that_swallows_our_refusal_is_a_fault(project):
    project.git_hook("pre-commit", "gzhooks-hook pre-commit || true")
    project.gz("init")
    assert "could not stop git at pre-commit. " in problems(project, 1)[0]


def test_a_hook_that_calls_us_twice_is_a_warning(project):
    project.git_hook("pre-push", 'gzhooks-hook pre-push "$@"\n' * 2)
    project.gz("init")
    assert problems(project, 0) == [
        "In a trial, git's pre-push hook called us 2 times."
    ]


def test_lefthooks_jobs_from_other_files_are_skipped_too(repo):
    job = "pre-commit:\n  commands:\n    {0}:\n      run: touch {0}\n"
    repo.write("lefthook.yml", "extends: [shared.yml]\n")
    repo.write("shared.yml", job.format("ran-shared"))
    repo.write("lefthook-local.yml", job.format("ran-local"))
    repo.run("lefthook", "install")
    repo.gz("init")

    assert (problems(repo, 0), list(repo.root.glob("ran-*"))) == ([], [])
    repo.commit()
    assert len(list(repo.root.glob("ran-*"))) == 2
