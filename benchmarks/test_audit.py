"""The audit against the size of its range."""

import json
import statistics
import subprocess
import sys

from benchmarks.histories import History
from benchmarks.ledgers import completed_run
from benchmarks.report import seconds
from tests.support import BIN, Repo

# Runs a command, and prints the most memory that any one of its processes took.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
kilobytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(kilobytes // (1024 if sys.platform == "darwin" else 1), file=sys.stderr)
"""


def test_the_audit_of_a_ledger_folder_grows_linearly(tmp_path, one_core, race, budget):
    long, short, empty = (
        History(tmp_path / str(commits), commits, team=True)
        for commits in (10_000, 1_000, 0)
    )

    times = race(long.audit, 5, short=short.audit, empty=empty.audit)

    start_up = statistics.median(times["empty"])
    growth = statistics.median(
        (a - start_up) / (b - start_up)
        for a, b in zip(times["subject"], times["short"], strict=True)
    )
    name = "audit of 10,000 commits over 1,000, ledger folder, less start-up"
    detail = f"{seconds(times['subject'])} against {seconds(times['short'])}"
    budget(name, growth, at_most=12, detail=detail)


def test_the_audit_of_one_commit_keeps_pace_with_the_runs_that_it_completes(
    tmp_path, race, ratio, budget
):
    """The squash of a long-lived branch is such a commit."""

    def audit_of(runs):
        project = Repo.create(tmp_path / str(runs)).init()
        lines = (line for number in range(runs) for line in completed_run(number)[1])
        project.write(".gzkit/ledger.jsonl", b"".join(lines))
        project.commit()

        def run():
            assert "1 commit: no problems" in project.spawn("audit", "HEAD^..").out

        return run

    times = race(audit_of(500), 5, few=audit_of(50))

    name = "audit of one commit that completes 500 runs over 50"
    detail = f"{seconds(times['subject'])} against {seconds(times['few'])}"
    budget(name, ratio(times["subject"], times["few"]), at_most=12, detail=detail)


def test_the_audit_of_one_ledger_file_keeps_up_with_git(
    tmp_path, one_core, race, ratio, budget
):
    history = History(tmp_path / "project", 1_500, team=False)
    project = history.project
    listing = project.git("rev-list", "--objects", "main..work").splitlines()
    versions = [line.split()[0] for line in listing if line.endswith("ledger.jsonl")]
    requests = tmp_path / "versions"
    requests.write_text("".join(f"{oid}\n" for oid in reversed(versions)))

    def hand_over():
        command, size = ["git", "cat-file", "--batch"], 0
        with (
            requests.open() as stdin,
            subprocess.Popen(
                command, cwd=project.root, stdin=stdin, stdout=subprocess.PIPE
            ) as git,
        ):
            for piece in iter(lambda: git.stdout.read1(1 << 20), b""):
                size += len(piece)
        assert size > len(history.ledger) * len(versions) / 3

    times = race(history.audit, 9, git=hand_over)

    name = "audit of 1,500 commits with one ledger file"
    detail = f"{seconds(times['subject'])} against {seconds(times['git'])}"
    taken = ratio(times["subject"], times["git"])
    budget(f"{name}, over git cat-file", taken, at_most=5, detail=detail)
    measured = project.run(
        sys.executable, "-c", MEASURE, BIN / "gzhooks", *history.argv
    )
    history.check(json.loads(measured.out))
    megabytes = int(measured.err) / 1024
    budget(f"{name}, memory", megabytes, at_most=200, unit=" MB", noise=1)
