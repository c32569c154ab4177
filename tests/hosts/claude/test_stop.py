"""The hook on Stop."""

import pytest

from tests.audit.support import configure
from tests.hosts.claude.support import SKILL, call_hook, registered_command

READY = "gzhooks: login is ready for your review. Type /gz-done"


def stop(repo, **fields):
    return call_hook(repo, "Stop", **{"prompt_id": "first"} | fields)


def sent_back(repo, **fields):
    return stop(repo, **fields).get("hookSpecificOutput", {}).get("additionalContext")


def test_the_person_hears_once_of_each_review_that_is_ready(project):
    assert stop(project) == {}
    project.start()
    project.write("src/app.py", "x = 2\n")
    assert stop(project) == {}

    project.gz("verify")
    assert stop(project, env={"GIT_AUTHOR_EMAIL": "two@example.com"}) == {}
    assert stop(project, cwd=str(project / "src")) == {"systemMessage": READY}
    assert stop(project, prompt_id="second") == {}
    assert stop(project, session_id="another") == {"systemMessage": READY}

    project.write("src/app.py", "x = 3\n")
    project.gz("verify")
    (project / SKILL).unlink()
    assert "Run `gz done OBPI" in stop(project)["systemMessage"]


def test_a_project_that_cannot_be_read_is_named_once_and_holds_nobody(project):
    project.write(".gzkit/hooks.toml", "=")
    assert ".gzkit/hooks.toml" in stop(project)["systemMessage"]
    assert stop(project) == {}
    assert stop(project, cwd="/") == {}
    project.run("sh", "-c", registered_command(project, "Stop"), stdin="[]", code=1)


@pytest.fixture
def strict(project):
    configure(project, verify_on_stop="true")
    project.start("Login", "src/**", verify=["grep -v BUG src/app.py"])
    return project


def test_the_agent_is_sent_back_three_times_for_each_prompt(strict):
    strict.write("src/app.py", "BUG\n")
    assert sent_back(strict).endswith("\n  gz verify")
    strict.gz("verify", code=1)
    before = strict.events()
    assert "exited with 1" in sent_back(strict, stop_hook_active=True)
    assert "reminder 3 of 3" in sent_back(strict)

    assert list(stop(strict)) == ["systemMessage"]
    assert stop(strict) == {}
    assert "reminder 1 of 3" in sent_back(strict, prompt_id="second")
    assert strict.events() == before

    strict.write("src/app.py", "x = 2\n")
    strict.gz("verify")
    strict.write("src/app.py", "x = 3\n")
    assert "reminder 2 of 3" in sent_back(strict, prompt_id="second")
    strict.gz("verify")
    assert stop(strict, prompt_id="second") == {"systemMessage": READY}


def test_it_is_sent_back_only_for_changes_that_it_could_verify(strict):
    strict.write("README.md", "Outside the scope\n")
    assert stop(strict) == {}
    strict.commit()
    assert stop(strict) == {}

    strict.write("src/app.py", "x = 2\n")
    strict.commit()
    assert sent_back(strict)
    assert stop(strict, permission_mode="plan") == {}
    strict.gz("pause")
    assert stop(strict) == {}


def test_it_may_wait_for_checks_that_run_in_the_background(strict):
    strict.write("src/app.py", "x = 2\n")
    configure(strict, verify='["kill $PPID"]')
    strict.spawn("verify", code=130)

    assert stop(strict, background_tasks=[{"type": "shell"}]) == {}
    assert sent_back(strict)


def test_a_count_that_cannot_be_kept_holds_nobody(strict):
    strict.write("src/app.py", "x = 2\n")
    strict.write(".gzkit/cache/watch", "Not a folder")
    assert stop(strict) == {}
