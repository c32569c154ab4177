"""Makes a repository from what an earlier release stored, and checks its answers."""

import base64
import json
import shutil

import pytest

from tests.signing.support import SIGNERS
from tests.support import REPOSITORY_KIND, Repo

needs_keygen = pytest.mark.skipif(
    not shutil.which("ssh-keygen"), reason="needs ssh-keygen"
)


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


def add_uncommitted(release, repo):
    """Add what the release's clone held beside its commits."""
    shutil.copytree(release / "project", repo.root, dirs_exist_ok=True)
    shutil.copytree(release / "git-folder", repo / ".git", dirs_exist_ok=True)
    if (refs := release / "kept-refs.txt").exists():
        repo.git("update-ref", "--stdin", stdin=refs.read_bytes())
    return repo


def as_then(now, then):
    """Today's JSON without the keys that it has gained, which is all that it may do."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_then(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_then, now, then))
    return now


def exported_signers(repo, obpi):
    """Whose signature ssh-keygen finds on each attestation, or None if it is bad."""
    envelopes = repo.gz("obpi", "export", obpi, "--json").json["envelopes"]
    return [_signer_of(repo, envelope) for envelope in envelopes]


def _signer_of(repo, envelope):
    payload = base64.b64decode(envelope["payload"])
    principal = json.loads(payload)["predicate"]["attestor"]["principal"]
    (signature,) = envelope["signatures"]
    file = repo.write(".git/envelope.sig", base64.b64decode(signature["sig"]))
    signed = b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(payload), payload)
    verify = ("-Y", "verify", "-n", "gzhooks", "-f", SIGNERS, "-I", principal)
    result = repo.run("ssh-keygen", *verify, "-s", file, stdin=signed, code=None)
    return principal if result.code == 0 else None
