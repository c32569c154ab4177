"""Which lines a human has seen. It uses git, and none of gzhooks' code.

Every line of every guarded file is unique, so a file is a set of lines, and a change is
the lines that came and those that went.
"""

WORKFLOW = ".github/workflows/ci.yml"


class Oracle:
    def __init__(self):
        self.seen_added, self.seen_removed = set(), set()

    def see(self, before, after):
        self.seen_added |= after - before
        self.seen_removed |= before - after

    def see_review(self, repo, review):
        def lines(version):
            if version is None:
                return set()
            return set(repo.git("cat-file", "blob", version.split()[1]).splitlines())

        for edit in review["edits"]:
            if edit["path"] in review["changed"]:
                self.see(lines(edit["before"]), lines(edit["after"]))

    def see_commit(self, repo, commit="HEAD"):
        """The commit has an exception, which puts it before the reviewer."""
        self.see(guarded_lines(repo, f"{commit}^"), guarded_lines(repo, commit))

    def unseen(self, repo, base):
        """The guarded lines that differ between the base and HEAD, unseen."""
        before = guarded_lines(repo, repo.git("merge-base", base, "HEAD"))
        return self.unseen_between(before, guarded_lines(repo, "HEAD"))

    def unseen_between(self, before, after):
        added = after - before - self.seen_added
        removed = before - after - self.seen_removed
        return sorted(
            [*(f"+{line}" for line in added), *(f"-{line}" for line in removed)]
        )


def guarded_lines(repo, commit):
    return lines_of(repo, commit, "src", WORKFLOW)


def lines_of(repo, commit, *paths):
    options = ("-h", "--no-line-number", "--no-column", "--no-color")
    return set(
        repo.git("grep", *options, "", commit, "--", *paths, code=None).splitlines()
    )


def patch_lines(repo, base):
    """The branch's patch with its context, but without its line numbers."""
    fork = repo.git("merge-base", base, "HEAD")
    patch = repo.git("diff-tree", "--patch", fork, "HEAD", "--", "src")
    return [line for line in patch.splitlines() if not line.startswith(("@@", "index"))]
