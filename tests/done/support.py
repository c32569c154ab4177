"""A change of three files that waits for its review, and a reviewer's editor."""

import shlex
import sys

from tests.change.support import F, G, long
from tests.support import AGENT

H = "src/a/h.py"
CHANGE = {F: long(line5="wrong"), G: long(line0="g", line30="ugly"), H: "new\n"}


def ready_for_review(repo, files=CHANGE):
    repo.id = repo.start("Login", "src/**", verify=["true"], env=AGENT)
    for path, text in files.items():
        repo.write(path, text)
    repo.gz("verify", env=AGENT)
    return repo


def editor(*replacements, then="0"):
    """The variables for an editor that makes each (old, new) edit, and exits so.

    `then` is Python, in which `file` is the file that was opened.
    """
    script = f"""if True:
        import os, pathlib, sys
        file = pathlib.Path(sys.argv[1])
        text = file.read_text()
        for old, new in {replacements!r}:
            assert old in text, (old, text)
            text = text.replace(old, new, 1)
        file.write_text(text)
        sys.exit({then})
    """
    return {"GIT_EDITOR": shlex.join([sys.executable, "-c", script])}


def under(line, comment):
    return f"\n{line}\n", f"\n{line}\n{comment}\n"


def rejections(repo):
    """The evidence of each rejection in the ledger."""
    rows = [row for row in repo.events() if row.get("outcome") == "failed"]
    return [row["evidence"] for row in rows if row["stage"] == "ceremony"]


def review_of(repo, **options):
    return repo.gz("verify", repo.id, "--json", **options).json["evidence"]


def statuses(review):
    rounds = review["rejections"]
    return [comment["status"] for each in rounds for comment in each["comments"]]
