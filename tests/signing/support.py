"""People with throw-away keys, and the ways in which they sign and forge."""

import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from gzhooks.pipeline.events import payload_hash

SIGNERS = ".gzkit/signers"
LEDGER = ".gzkit/ledger.jsonl"


@dataclass
class KeyHolder:
    name: str
    email: str
    private: Path

    @classmethod
    def create(cls, folder, name, kind="ed25519", passphrase=""):
        private = folder / name
        command = ["ssh-keygen", "-q", "-t", kind, "-a", "1", "-N", passphrase]
        subprocess.run([*command, "-f", private], check=True)
        return cls(f"Dev {name.title()}", f"{name}@example.com", private)

    @property
    def public(self):
        return self.private.with_suffix(".pub")

    @property
    def key(self):
        """The type and the base64."""
        return " ".join(self.public.read_text().split()[:2])

    @property
    def fingerprint(self):
        listing = subprocess.check_output(["ssh-keygen", "-lf", self.public], text=True)
        return listing.split()[1]

    @property
    def without_key(self):
        return {"GIT_AUTHOR_NAME": self.name, "GIT_AUTHOR_EMAIL": self.email}

    @property
    def env(self):
        return self.without_key | settings({"gzhooks.signingkey": self.private})


def settings(values):
    """git's settings, as variables."""
    variables = {"GIT_CONFIG_COUNT": str(len(values))}
    for number, (key, value) in enumerate(values.items()):
        variables[f"GIT_CONFIG_KEY_{number}"] = key
        variables[f"GIT_CONFIG_VALUE_{number}"] = str(value)
    return variables


def trust(repo, *people):
    """Commit these people's keys, and give the commit."""
    for person in people:
        repo.gz("signers", "add", person.public, "--email", person.email)
    return repo.commit("Add signers")


def sign_off(repo, person, files, *, title="Login", obpi=None, env=None):
    """A whole run, or another of `obpi`, finished by this person. Gives its id."""
    env = env or person.env
    if obpi:
        repo.gz("reopen", obpi, env=env)
    obpi = obpi or repo.start(title, "src/**", verify=["true"], env=env)
    for path, text in files.items():
        repo.write(path, text)
    repo.gz("done", stdin="y\n", env=env)
    return obpi


def second(repo, person, obpi, *flags, **options):
    words = ("--second", "--attestor", person.name, "--text", "Agreed", *flags)
    return repo.gz("obpi", "attest", obpi, *words, **{"env": person.env} | options)


def problems(repo, *flags, span="main..HEAD"):
    result = repo.gz("audit", span, "--require-signed", *flags, "--json", code=None)
    assert result.code == bool(result.json["problems"])
    return result.json["problems"]


def codes(repo, *flags, **options):
    return [problem["code"] for problem in problems(repo, *flags, **options)]


def follow_hint(repo, problem, person):
    command = problem["hint"].splitlines()[-1].replace("NAME", shlex.quote(person.name))
    repo.gz(*shlex.split(command)[1:], stdin="y\n", env=person.env)
    repo.commit("Attest")


def type_git_lines(repo, said, cwd):
    """Run the git commands that a message gives, as the tests run any git."""
    plain = {"GIT_CONFIG_GLOBAL": os.path.expanduser("~/.gitconfig")}
    commands = [line for line in said.splitlines() if line.startswith("  git ")]
    assert commands
    repo.run("sh", "-ec", "\n".join(commands), cwd=cwd, env=plain)


def word_in(rows):
    """The evidence of the last ceremony."""
    evidence = (row.get("evidence") or {} for row in reversed(rows))
    return next(each for each in evidence if "attestation" in each)


def rechained(rows):
    """The rows of one OBPI with all their hashes made right, as a forger would."""
    prev = None
    for revision, row in enumerate(rows, 1):
        event_id = f"{row['id']}:{row['event']}:r{revision}"
        row.update(prev=prev, revision=revision, event_id=event_id)
        row["payload_hash"] = prev = payload_hash(row)
    return "".join(json.dumps(row) + "\n" for row in rows)


def amend_ledger(repo, rows):
    repo.write(LEDGER, rechained(rows))
    repo.git("add", "-A")
    repo.git("commit", "-q", "--amend", "--no-edit")
