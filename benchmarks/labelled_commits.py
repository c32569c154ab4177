"""Measures `gz flags` on public commits: labelled ones, and a repository's latest.

    python benchmarks/labelled_commits.py LABELS CLONES [--latest OWNER/NAME ...]

LABELS has tab-separated columns `repo`, `commit` and `kind`, which is `none` for a
harmless commit. CLONES holds each repository, bare or not, as OWNER/NAME or NAME.
It exits with 1 if a target is missed. The latest commits have no labels, so their
warnings are listed for you to judge.
"""

import argparse
import csv
import json
import subprocess
import sys
from pathlib import Path

# As shares of the labelled commits.
LEAST_CAUGHT, MOST_FALSE = 56 / 62, 4 / 61
LATEST = 100


def output_of(clone, *command):
    return subprocess.run(command, cwd=clone, stdout=subprocess.PIPE, check=True).stdout


def find_clone(clones, repo):
    for folder in (clones / repo, clones / repo.partition("/")[2]):
        if folder.is_dir():
            return folder
    sys.exit(f"Clone {repo} into {clones / repo} first.")


def warnings_in(clone, commit):
    gz = (sys.executable, "-m", "gzhooks")
    answer = json.loads(
        output_of(clone, *gz, "flags", f"{commit}^..{commit}", "--json")
    )
    return [flag for flag in answer["flags"] if flag["level"] == "warning"]


def show(verdict, repo, commit, warnings):
    print(verdict, repo, commit[:10])
    for flag in warnings:
        print(f"  {flag['kind']} {flag['path']}:{flag['line']} {flag['message']}")


def measure_labelled(labels, clones):
    """Print each wrong answer and the totals. True if both targets are met."""
    weakening, harmless, of_its_kind = [], [], 0
    with labels.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            repo, commit, kind = row["repo"], row["commit"], row["kind"]
            warnings = warnings_in(find_clone(clones, repo), commit)
            (harmless if kind == "none" else weakening).append(bool(warnings))
            of_its_kind += any(flag["kind"] == kind for flag in warnings)
            if bool(warnings) == (kind == "none"):
                show("FALSE" if warnings else f"MISSED {kind}", repo, commit, warnings)
    caught, false = sum(weakening), sum(harmless)
    print(f"Weakening commits with a warning: {caught} of {len(weakening)}")
    print(f"  with one of the labelled kind: {of_its_kind}")
    print(f"Harmless commits with a warning: {false} of {len(harmless)}")
    catches_enough = caught >= LEAST_CAUGHT * len(weakening)
    return catches_enough and false <= MOST_FALSE * len(harmless)


def list_latest(repo, clones):
    clone = find_clone(clones, repo)
    latest = ("git", "rev-list", "--no-merges", "--min-parents=1", f"-{LATEST}", "HEAD")
    commits = output_of(clone, *latest).decode().split()
    warned = 0
    for commit in commits:
        if warnings := warnings_in(clone, commit):
            show("WARNED", repo, commit, warnings)
            warned += 1
    print(f"{repo} at {commits[0][:10]}: a warning in {warned} of {len(commits)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("labels", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--latest", nargs="+", default=[], metavar="OWNER/NAME")
    args = parser.parse_args()
    is_met = measure_labelled(args.labels, args.clones)
    for name in args.latest:
        list_latest(name, args.clones)
    sys.exit(not is_met)
