"""Makes a repository from the history that a release's folder holds."""

from tests.support import REPOSITORY_KIND, Repo


def import_history(release, root, edit=lambda stream: stream):
    """A clean checkout of the branch `work`. `edit` may alter the stream first."""
    root.mkdir()
    repo = Repo(root)
    # Events and signatures name blobs and commits, so these must keep their SHA-1 ids.
    repo.git("init", "-q", "--object-format=sha1", "--initial-branch=work")
    stream = (release / "history.fast-export").read_bytes()
    repo.git("fast-import", "--quiet", stdin=edit(stream))
    if REPOSITORY_KIND == "sparse":
        repo.git("sparse-checkout", "set", "--no-cone", "/*", "!/src/rates/")
    repo.git("reset", "-q", "--hard")
    with (repo / ".git/config").open("ab") as config:
        config.write((release / "branches.gitconfig").read_bytes())
    return repo
