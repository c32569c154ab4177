"""Which key signs, and what is said of one that cannot."""

import os
import shutil
import sys
from pathlib import Path

import pexpect
import pytest

from tests.signing.support import (
    LEDGER,
    SIGNERS,
    KeyHolder,
    codes,
    settings,
    sign_off,
    trust,
    word_in,
)
from tests.support import BIN, stages

CHANGE = {"src/app.py": "x = 2\n"}
ATTEST = ("obpi", "attest", "login", "--attestor", "Dev One", "--text", "Good")


@pytest.fixture
def verified(branch):
    branch.start()
    branch.write("src/app.py", "x = 2\n")
    branch.gz("verify")
    return branch


def program(repo, script):
    path = repo.write(".git/signer", f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    "form",
    ["~/id", "{home}/id.pub", "{relative}", "key::{key} a comment", "{key}", None],
)
def test_every_form_of_gits_own_key_signs(verified, keys, home, ssh_agent, form):
    shutil.copy(keys.one.private, home / "id")
    git = {"gpg.format": "ssh", "gpg.ssh.defaultKeyCommand": "ssh-add -L"}
    if form not in ("~/id", "{relative}"):
        verified.run("ssh-add", home / "id")
        (home / "id").unlink()
        shutil.copy(keys.one.public, home / "id.pub")
    if form:
        relative = os.path.relpath(home / "id", verified.root)
        named = form.format(home=home, relative=relative, key=keys.one.key)
        git["user.signingkey"] = named

    review = verified.gz("done", stdin="y\n", env=settings(git), cwd="src").out

    assert (
        f"You sign as: one@example.com, with the key {keys.one.fingerprint}" in review
    )
    assert codes(verified) == []


@pytest.mark.parametrize("kind", ["ecdsa", "rsa"])
def test_other_kinds_of_key_sign(project, tmp_path, kind):
    person = KeyHolder.create(tmp_path, "one", kind)
    base = trust(project, person)
    sign_off(project, person, CHANGE)
    assert codes(project, span=f"{base}..HEAD") == []


def test_a_certificate_signs_for_an_authority_in_the_file(project, keys, tmp_path):
    person = KeyHolder.create(tmp_path, "one")
    certify = ("-q", "-s", keys.three.private, "-I", "id", "-n", person.email)
    project.run("ssh-keygen", *certify, person.public)
    project.write(SIGNERS, f"*@example.com cert-authority {keys.three.key}\n")
    base = project.commit()
    env = settings({"gzhooks.signingkey": tmp_path / "one-cert.pub"})

    sign_off(project, person, CHANGE, env=env)

    assert codes(project, span=f"{base}..HEAD") == []


def test_our_own_setting_comes_first_and_a_key_signs_under_its_listed_name(
    verified, keys
):
    git = {"gpg.format": "ssh", "user.signingkey": keys.one.private}
    verified.gz(*ATTEST, env=settings(git | {"gzhooks.signingkey": keys.two.private}))
    assert word_in(verified.events())["signature"]["principal"] == "two@example.com"


@pytest.mark.parametrize("case", ["no key", "a GPG key", "a key that is not listed"])
def test_without_a_listed_key_the_review_says_that_it_is_not_signed(
    verified, keys, case
):
    git = {
        "no key": {},
        "a GPG key": {"user.signingkey": "3AA5C34371567BD2"},
        "a key that is not listed": {"gzhooks.signingkey": keys.three.private},
    }[case]
    assert "NOT SIGNED: " in verified.gz("done", stdin="y\n", env=settings(git)).out
    assert "signature" not in word_in(verified.events())


def test_a_project_without_signers_never_looks_at_the_key(project):
    project.write("src/app.py", "x = 2\n")
    env = settings({"gzhooks.signingkey": "/no/such/key"})
    assert "SIGN" not in project.gz("done", "-m", "Fix", stdin="y\n", env=env).text


def test_the_signing_program_is_gits_and_runs_without_the_lock(verified, keys):
    probe = f"from gzhooks import disk\nwith disk.locked('{LEDGER}.lock', 0): pass"
    script = (
        f'{sys.executable} -c "{probe}" && echo "$2" >> .git/calls && ssh-keygen "$@"'
    )
    git = {"gzhooks.signingkey": keys.one.private}
    env = settings(git | {"gpg.ssh.program": program(verified, script)})

    verified.gz("done", stdin="y\n", env=env)

    assert (verified / ".git/calls").read_text().split() == ["sign", "verify"]
    assert codes(verified) == []


@pytest.mark.parametrize(
    ("meanwhile", "said"),
    [
        ("echo 'x = 3' > src/app.py", "Changed since"),
        (
            f"{BIN}/gzhooks reopen && {BIN}/gzhooks verify",
            "verified again meanwhile",
        ),
    ],
)
def test_what_moves_while_the_key_waits_is_not_attested(
    verified, keys, meanwhile, said
):
    script = f'[ "$2" != sign ] || {{ {meanwhile}; }}; ssh-keygen "$@"'
    git = {"gzhooks.signingkey": keys.one.private}
    env = settings(git | {"gpg.ssh.program": program(verified, script)})

    assert said in verified.gz(*ATTEST, env=env, code=1).err

    assert list(stages(verified).values()) == ["ceremony"]


def refused(repo, git):
    """`gz done`, with no terminal at which a passphrase could be asked for."""
    before = repo.events()
    command = "import os, sys; os.setsid(); os.execv(sys.argv[1], sys.argv[1:])"
    argv = (sys.executable, "-c", command, BIN / "gzhooks", "done", "--json")
    error = repo.run(*argv, stdin="y\n", env=settings(git), code=1).json["error"]
    assert repo.events() == before
    return f"{error['message']}\n{error['hint']}"


def test_a_key_that_cannot_be_used_says_why_and_nothing_is_attested(
    verified, keys, tmp_path, ssh_agent
):
    locked = KeyHolder.create(tmp_path, "locked", passphrase="a passphrase")
    trust(verified, locked)
    verified.gz("verify")

    def with_key(key, **more):
        return refused(verified, {"gzhooks.signingkey": key, **more})

    said = with_key(locked.private)
    assert "is locked" in said
    assert said.endswith(f"ssh-add -c {locked.private}")
    assert "is absent, so you cannot attest. Cannot read" in with_key(tmp_path / "gone")
    assert "is not an SSH key" in with_key(verified / "README.md")
    assert "no ssh-agent holds its private half" in with_key(f"key::{keys.one.key}")
    verified.run("ssh-add", "-c", keys.one.private)
    assert "refused to sign" in with_key(keys.one.private)

    silent = {"gpg.ssh.program": program(verified, "exit 0")}
    assert "did not sign" in with_key(keys.two.private, **silent)
    missing = {"gpg.ssh.program": "no-such-signer"}
    assert "Cannot run no-such-signer" in with_key(keys.two.private, **missing)


@pytest.mark.parametrize(
    ("option", "said"),
    [('valid-before="20200101"', "expired"), ('namespaces="git"', "namespace")],
)
def test_a_signature_that_no_audit_would_take_is_not_recorded(
    verified, keys, option, said
):
    verified.write(SIGNERS, f"{keys.one.email} {option} {keys.one.key}\n")
    verified.gz("verify")
    error = verified.refusal(*ATTEST, env=keys.one.env)
    assert (error["code"], said in error["message"]) == ("SIGNING_FAILED", True)


def test_a_passphrase_is_asked_for_at_the_terminal(project, tmp_path):
    locked = KeyHolder.create(tmp_path, "one", passphrase="a passphrase")
    base = trust(project, locked)
    project.write("src/app.py", "x = 2\n")
    terminal = pexpect.spawn(
        str(BIN / "gzhooks"),
        ["done", "-m", "Fix"],
        cwd=project.root,
        env=os.environ | locked.env,
        timeout=120,
    )
    for prompt, reply in ((r"/N\] $", "y"), ("Enter passphrase", "a passphrase")):
        terminal.expect(prompt)
        terminal.sendline(reply)
    terminal.expect(pexpect.EOF)

    assert b"is completed" in terminal.before
    assert codes(project, span=f"{base}..HEAD") == []


@pytest.mark.parametrize(
    ("flags", "touched", "said"),
    [(1, True, "says it was touched"), (0, False, "**not touched**")],
)
def test_the_report_says_whether_a_hardware_key_was_touched(
    project, keys, flags, touched, said
):
    token = f"{sys.executable} {Path(__file__).with_name('software_token.py')} {flags}"
    key = project.run("sh", "-c", f"{token} --public-key").out.strip()
    project.write(SIGNERS, f"one@example.com {key}\n")
    span = f"{project.commit()}..HEAD"
    signer = program(project, f'[ "$2" = sign ] && exec {token} "$@"; ssh-keygen "$@"')
    env = settings({"gzhooks.signingkey": key, "gpg.ssh.program": signer})

    sign_off(project, keys.one, CHANGE, env=env)

    (run,) = project.gz("report", span, "--json").json["runs"]
    assert [(each["trusted"], each["touched"]) for each in run["attestations"]] == [
        (True, touched)
    ]
    assert said in project.gz("report", span).out


def test_the_doctor_says_whether_you_sign(branch, keys):
    def findings(env):
        found = branch.gz("doctor", "--json", env=env, code=None).json["findings"]
        return [each["status"] for each in found if each["check"] == "signing"]

    assert findings(keys.one.env) == ["ok"]
    branch.write(SIGNERS, keys.one.key)
    assert findings(keys.one.env) == ["warning", "ok"]  # The trunk still has the key.
    assert findings(keys.three.env) == ["warning", "warning"]


@pytest.mark.parametrize("has_a_file", [True, False], ids=["older file", "no file"])
@pytest.mark.quick_cases("older file")
def test_the_doctor_finds_a_key_that_only_the_trunk_lists(project, keys, has_a_file):
    def findings(person):
        found = project.gz("doctor", "--json", env=person.env, code=None).json
        signing = [each for each in found["findings"] if each["check"] == "signing"]
        return [each["status"] for each in signing]

    if has_a_file:
        trust(project, keys.two)
    else:
        assert findings(keys.one) == []
    project.git("branch", "old")
    trust(project, keys.one)
    project.git("switch", "-q", "old")

    assert findings(keys.one) == ["ok"]
    assert findings(keys.three) == ["warning"]
    sign_off(project, keys.one, CHANGE)
    assert codes(project) == []
