"""Runs that change a file, and what `gz blame` says of its lines."""

import tempfile

from gzhooks.pipeline.slugs import slug
from tests.change.support import F, long


def finish(repo, title, path=F, **lines):
    """Complete a run that leaves the file with these lines changed."""
    obpi_id = repo.start(title)
    repo.write(path, long(**lines))
    repo.gz("done", stdin="y\n")
    return obpi_id


def summary(answer):
    """Each line's status and slugs by its text, less those of `base` and before."""
    found = {}
    for line in answer["lines"]:
        said = " ".join([line["status"], *map(slug, line["runs"])])
        if said not in ("attested base", "before-setup"):
            found[line["text"]] = said
    return found


def blamed(repo, path=F):
    """The `summary`, which a fresh clone of the one branch must share."""
    here = repo.gz("blame", path, "--json").json
    clone = repo.clone(tempfile.mkdtemp(dir=repo.root.parent), "--single-branch")
    assert clone.gz("blame", path, "--json").json == here
    by_git = repo.git(
        "blame", "--root", "-l", "-s", "--no-ignore-revs-file", "--", path
    )
    commits = [line.split()[0] for line in by_git.splitlines()]
    assert [line["commit"] for line in here["lines"]] == commits
    return summary(here)
