"""The commit checks against pre-commit's own cost, and the audit against its range."""

import hashlib
import statistics

import pytest
from msgspec.structs import replace

from benchmarks.ledgers import DRAFTS, fill, sealed_lines
from gzhooks.hosts.git.config import register
from gzhooks.pipeline.events import StageCompleted
from tests.support import BIN, Repo

NO_OP = (
    "repos:\n- repo: local\n  hooks:\n"
    "  - {id: no-op, name: no-op, entry: 'true', language: system}\n"
)


def stage_files(project, count):
    for number in range(count):
        project.write(f"src/auth/part{number // 50}/file{number}.py", f"x = {number}\n")
    project.git("add", "-A")


def seconds(times):
    return f"{statistics.median(times):.2f} s"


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


def run_lines(obpi_id, path, content):
    """The events of a run that attests one file."""
    blob = hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()
    drafts = (
        replace(draft, evidence=replace(draft.evidence, changed={path: blob}))
        if isinstance(draft, StageCompleted) and draft.stage == "verify"
        else draft
        for draft in DRAFTS
    )
    return sealed_lines(obpi_id, drafts)


def history(root, commits, team):
    """Runs of four commits: two of work, the attested content, the completion."""
    project = Repo.create(root).init(*["--team"] * team)
    stream, ledger = [b"reset refs/heads/work\nfrom refs/heads/main\n"], b""
    for number in range(commits // 4):
        obpi_id, path = (
            f"OBPI-1.{number}.0-01-work",
            f"src/part{number % 10}/file{number}.py",
        )
        name = f".gzkit/ledger/{obpi_id}.jsonl" if team else ".gzkit/ledger.jsonl"
        lines, earlier = (
            list(run_lines(obpi_id, path, b"done\n")),
            b"" if team else ledger,
        )
        for events, content in (
            (1, b"begun\n"),
            (1, b"halfway\n"),
            (-1, b"done\n"),
            (None, b"done\n"),
        ):
            ledger = earlier + b"".join(lines[:events])
            stream.append(
                b"commit refs/heads/work\ncommitter Dev One <one@example.com> 0 +0000\n"
                b"data 0\n"
            )
            for file, data in ((name, ledger), (path, content)):
                stream.append(
                    b"M 100644 inline %s\ndata %d\n%s\n"
                    % (file.encode(), len(data), data)
                )
    project.git("fast-import", "--quiet", stdin=b"".join(stream))
    project.git("repack", "-qadf")  # As a clone has them.
    return project


@pytest.mark.parametrize("team", [False, True], ids=["file", "folder"])
def test_the_audit_grows_linearly(tmp_path, race, ratio, budget, team):
    """The ledger grows with the history.

    Start-up flatters the ratio, so it is also given without.
    """

    def auditor(commits):
        project = history(tmp_path / str(commits), commits, team)

        def audit():
            report = project.spawn(
                "audit", "main..work", "--require-complete", "--json"
            ).json
            assert report["commits"] == commits

        return audit

    times = race(auditor(1000), 9, short=auditor(100), empty=auditor(0))

    name = f"audit of 1,000 commits over 100, ledger {'folder' if team else 'file'}"
    detail = f"{seconds(times['subject'])} against {seconds(times['short'])}"
    budget(name, ratio(times["subject"], times["short"]), at_most=10, detail=detail)
    long, short, empty = (min(each) for each in times.values())
    # A quotient of differences is noisy. Quadratic growth would be 100.
    budget(
        f"{name}, without start-up",
        (long - empty) / (short - empty),
        at_most=10,
        noise=3,
    )
