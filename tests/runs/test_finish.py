"""The workflow of `gz done`, called as a hook would call it: with no terminal."""

from contextlib import contextmanager
from unittest.mock import patch

import pytest

from gzhooks import disk
from gzhooks.config.load import load_project
from gzhooks.errors import GzError
from gzhooks.ledger import fold
from gzhooks.runs.checks import CheckWatcher
from gzhooks.runs.finish import FinishRequest, finish
from gzhooks.runs.session import Session
from gzhooks.runs.workspace import open_workspace


@pytest.fixture
def worked(project):
    project.start(verify=["echo checked"])
    project.write("src/app.py", "x = 2\n")
    return project


def finish_with(project, ask):
    session = Session(load_project(str(project.root)), lambda notice: None)
    with open_workspace(session) as workspace:
        return finish(workspace, FinishRequest(), ask, CheckWatcher())


def test_the_callback_gets_the_review_and_nothing_is_printed(worked, capfd):
    asked = []

    def ask(proposal):
        asked.append((proposal.review.changed, proposal.attestor, proposal.message))
        return "approve"

    recorded = finish_with(worked, ask)

    assert asked == [({"src/app.py": "changed"}, "Dev One", "Login")]
    assert recorded.obpi.run.ending == "completed"
    assert worked.git("status", "--short") == ""
    assert capfd.readouterr() == ("", "")


def test_a_no_leaves_the_run_at_the_ceremony_with_the_command_as_a_value(worked):
    with pytest.raises(GzError) as refused:
        finish_with(worked, lambda proposal: "stop")

    ((obpi_id, marker),) = worked.state().items()
    assert marker["current_stage"] == "ceremony"
    assert refused.value.hint.command.words == ("gz", "done", obpi_id)


def test_the_ledger_is_folded_only_under_the_lock_and_once_for_each_hold(worked):
    held, folds_in_each_hold = [], []
    real_locked, real_scan = disk.locked, fold.Scan

    @contextmanager
    def locked(*arguments, **options):
        with real_locked(*arguments, **options):
            folds_in_each_hold.append(0)
            held.append(True)
            yield
            held.pop()

    def scan(*arguments):
        assert held
        folds_in_each_hold[-1] += 1
        return real_scan(*arguments)

    with patch.object(disk, "locked", locked), patch.object(fold, "Scan", scan):
        worked.gz("done", stdin="y\n")

    # One hold opens the session, and five record.
    assert folds_in_each_hold == [1] * 6


def test_git_is_asked_once_who_is_acting_and_where_its_folder_is(worked, tmp_path):
    trace = tmp_path / "trace"
    worked.spawn("done", stdin="y\n", env={"GIT_TRACE": str(trace)})

    started = trace.read_text()
    assert started.count("git config --list") == 1
    assert started.count("git rev-parse --absolute-git-dir") == 1
