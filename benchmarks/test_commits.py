"""The commit checks against pre-commit's own cost."""

import pytest

from benchmarks.ledgers import fill
from benchmarks.report import seconds
from gzhooks.hosts.git.config import register
from tests.support import BIN

NO_OP = (
    "repos:\n- repo: local\n  hooks:\n"
    "  - {id: no-op, name: no-op, entry: 'true', language: system}\n"
)


def stage_files(project, count):
    for number in range(count):
        project.write(f"src/auth/part{number // 50}/file{number}.py", f"x = {number}\n")
    project.git("add", "-A")


@pytest.mark.parametrize(("rows", "most"), [(3_000, 2), (100_000, 5)])
def test_the_two_checks_on_1000_staged_files(
    project, tmp_path, race, ratio, budget, rows, most
):
    """New events are staged, and each file is compared with its attested blob."""
    fill(project, rows).commit()
    stage_files(project, 1000)
    (obpi_id,) = project.state()
    project.advance(obpi_id, "verify")
    project.attest(obpi_id)
    project.git("add", "-A")
    (tmp_path / "ours.yaml").write_bytes(register(None, None))
    (tmp_path / "no-op.yaml").write_text(NO_OP)

    def pre_commit(config):
        return lambda: project.run(
            BIN / "pre-commit", "run", "--config", tmp_path / config
        )

    assert pre_commit("ours.yaml")().out.count("Passed") == 2
    times = race(pre_commit("ours.yaml"), 15, no_op=pre_commit("no-op.yaml"))

    name = f"pre-commit with both checks over a no-op hook, {rows:,} rows"
    detail = f"{seconds(times['subject'])} against {seconds(times['no_op'])}"
    budget(name, ratio(times["subject"], times["no_op"]), at_most=most, detail=detail)


def test_git_processes_do_not_grow_with_the_staged_files(project, tmp_path, budget):
    project.start("Login", "src/auth/**")
    counts = []
    for files in (10, 1000):
        stage_files(project, files)
        trace = tmp_path / f"trace-{files}"
        for script in ("commit-gate.py", "ledger-guard.py"):
            project.run(BIN / script, env={"GIT_TRACE": str(trace)})
        counts.append(trace.read_text().count("built-in: git"))

    detail = f"{counts[1]} against {counts[0]}"
    budget(
        "git processes for 1,000 files over 10",
        counts[1] / counts[0],
        at_most=1,
        detail=detail,
        noise=1,
    )
    assert counts[0] == counts[1]
