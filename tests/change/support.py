"""Branches, a trunk that moves, and the two ways of asking about a change."""

import shlex
import tempfile

from tests.audit.support import audit, numbered

COMPLETE = "--require-complete"
F, G = "src/a/f.py", "src/a/g.py"


def long(**changed):
    """Forty lines, so that edits to different parts share no context."""
    return numbered(**changed) + "".join(
        f"{changed.get(f'line{number}', number)}\n" for number in range(20, 40)
    )


def on_main(project, files):
    """A teammate's run lands on the trunk."""
    branch = project.git("branch", "--show-current")
    project.git("switch", "-q", "main")
    count = project.git("rev-list", "--count", "HEAD")
    teammate = {"GIT_AUTHOR_EMAIL": "two@example.com"}
    project.start(f"Theirs {count}", "src", env=teammate)
    for path, text in files.items():
        project.write(path, text)
    project.gz("done", stdin="y\n", env=teammate)
    project.git("switch", "-q", branch)


def shown(project, obpi_id, *flags):
    """Verify, and give the review."""
    return project.advance(obpi_id, "verify", *flags, "--json").json["evidence"]


def everywhere(project, span="main..HEAD"):
    """The audit's answer, which a fresh clone of just these branches must share."""
    clone = project.clone(tempfile.mkdtemp(dir=project.root.parent), "--bare")
    here, there = (
        repo.gz("audit", span, COMPLETE, "--json", code=None).json
        for repo in (project, clone)
    )
    assert here == there
    return audit(project, span, COMPLETE)


def follow_hint(project, span="main..HEAD"):
    """Do as the audit says, with a yes to each question. Gives what was printed."""
    problems = project.gz("audit", span, COMPLETE, "--json", code=1).json["problems"]
    (hint,) = {problem["hint"].splitlines()[-1] for problem in problems}
    return project.gz(*shlex.split(hint)[1:], stdin="y\n" * 5).text


def squash(project):
    project.git("reset", "-q", "--soft", project.git("merge-base", "main", "HEAD"))
    project.commit("Squashed")
