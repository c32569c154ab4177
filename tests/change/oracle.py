"""Which lines a human has seen. It uses git, and none of gzhooks' code.

Every line of every guarded file is unique, so a file is a set of lines, and a change is
the lines that came and those that went.
"""

from collections import Counter, defaultdict

WORKFLOW = ".github/workflows/ci.yml"


class Oracle:
    def __init__(self):
        self.seen_added, self.seen_removed = set(), set()
        # By line, the ids of the runs whose reviews showed it as added.
        self.shown_by = defaultdict(set)
        # And of those that showed its file as renamed.
        self.moved_by = defaultdict(set)
        # The lines that a review or an exception took out of the project.
        self.taken_out = set()
        # By a renamed file's old path, its lines. And the lines of those whose old path
        # was attested again, by a review that the new path was no part of.
        self.renamed, self.renamed_too_soon = {}, set()

    def see(self, before, after):
        self.seen_added |= after - before
        self.seen_removed |= before - after

    def see_review(self, repo, review, obpi_id):
        def lines(version):
            blob = repo.git("cat-file", "blob", version.split()[1]) if version else ""
            # Keeping both sides of a conflict can repeat a line.
            return Counter(blob.splitlines())

        edits = {edit["path"]: edit for edit in review["edits"]}
        for path in review["changed"]:
            self.see(*(set(lines(edits[path][side])) for side in ("before", "after")))
        for file in review["files"]:
            # Of a renamed file, the review shows only what differs from the old one.
            before = lines(edits[file["renamed_from"] or file["path"]]["before"])
            after = lines(edits[file["path"]]["after"])
            for line in after - before:
                self.shown_by[line].add(obpi_id)
            for line in after if file["renamed_from"] else ():
                self.moved_by[line].add(obpi_id)
            self.taken_out.update(before - after)
            if before and file["status"] != "renamed":
                self.renamed_too_soon.update(self.renamed.get(file["path"], ()))
            self.renamed[file["renamed_from"]] = after

    def see_commit(self, repo, commit="HEAD"):
        """The commit has an exception, which puts it before the reviewer."""
        before, after = guarded_lines(repo, f"{commit}^"), guarded_lines(repo, commit)
        self.see(before, after)
        self.taken_out |= before - after

    def see_renames(self, repo):
        """HEAD is a revert, whose exception lists each file that it renames."""
        renames = ("diff-tree", "-r", "-M", "--diff-filter=R", "--name-only")
        for path in repo.git(*renames, "HEAD^", "HEAD", "--", "src").split():
            for line in lines_of(repo, "HEAD", path):
                self.seen_added.add(line)
                self.moved_by[line].add("a revert")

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
