"""Makes a repository from a history that an earlier release wrote."""

from tests.support import REPOSITORY_KIND, Repo


def import_history(stream, root):
    """A clean checkout of the branch `work`, from the output of `git fast-export`."""
    root.mkdir()
    repo = Repo(root)
    # Events and signatures name blobs and commits, so these must keep their SHA-1 ids.
    repo.git("init", "-q", "--object-format=sha1", "--initial-branch=work")
    repo.git("fast-import", "--quiet", stdin=stream)
    if REPOSITORY_KIND == "sparse":
        repo.git("sparse-checkout", "set", "--no-cone", "/*", "!/src/rates/")
    repo.git("reset", "-q", "--hard")
    return repo


def import_release(release, root, edit=lambda stream: stream):
    """The same for a release's folder. `edit` may alter the stream first."""
    repo = import_history(edit((release / "history.fast-export").read_bytes()), root)
    with (repo / ".git/config").open("ab") as config:
        config.write((release / "branches.gitconfig").read_bytes())
    return repo
