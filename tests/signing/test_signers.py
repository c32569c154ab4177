"""The signers file, and the commands that keep it."""

import pytest

from gzhooks.signing.signers import Signers
from tests.signing.support import SIGNERS, codes, sign_off, type_git_lines


def listed(repo):
    signers = repo.gz("signers", "list", "--json").json["signers"]
    return [(*each["principals"], each["fingerprint"]) for each in signers]


def test_add_lists_a_key_once_and_says_what_it_proves(project, keys):
    said = project.gz("signers", "add", keys.one.public, cwd="src").out
    project.gz("signers", "add", keys.one.public)

    assert listed(project) == [("one@example.com", keys.one.fingerprint)]
    for words in ("a key, not a person", "ssh-add -c", "hardware key"):
        assert words in said
    type_git_lines(project, said, cwd="src")
    project.git("switch", "-qc", "work")
    sign_off(project, keys.one, {"src/app.py": ""}, env=keys.one.without_key)
    assert codes(project) == []


def test_add_takes_all_the_keys_that_a_forge_lists(project, keys):
    file = project.write("two.keys", f"\ufeff{keys.two.key}\r\n\r\n{keys.three.key}")
    project.gz("signers", "add", file, "--email", "two@example.com")
    assert [name for name, _ in listed(project)] == ["two@example.com"] * 2


def test_add_refuses_what_would_mislead_and_changes_nothing(branch, keys):
    def code(*argv):
        return branch.refusal("signers", "add", *argv)["code"]

    cut = branch.write(".git/cut.pub", keys.three.key[:-8])
    assert code(keys.three.private) == "BAD_KEY"
    assert code("README.md") == "BAD_KEY"
    assert code(cut) == "BAD_KEY"
    assert code("missing.pub") == "IO_ERROR"
    assert code(keys.two.public, "--email", "one@example.com") == "BAD_SIGNER"
    for email in ("*", "a@b,c@d", "a@b cert-authority", "a@b\nc@d", "#a"):
        assert code(keys.three.public, "--email", email) == "BAD_SIGNER"
    assert branch.git("status", "--short") == ""


@pytest.mark.parametrize("by", ["email", "fingerprint", "public"])
def test_remove_keeps_all_else_as_it_was_saved(project, keys, by):
    kept = f'\ufeff# Ours\r\nOne@x,one@y namespaces="git,gzhooks" {keys.one.key} a\r\n'
    project.write(SIGNERS, f"{kept}two@example.com {keys.two.key}\r\n")

    project.gz("signers", "remove", getattr(keys.two, by))

    assert (project / SIGNERS).read_bytes() == kept.encode()
    assert project.refusal("signers", "remove", "two")["code"] == "UNKNOWN_SIGNER"


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff{email} {key}\r\n",
        "# Zo\udce9's\r{email} {key}\r",
        "\n  {email}\t{key}  a comment ",
        '"other@example.com,{email}" namespaces="git,gzhooks" {key}',
        "not a key\n*@example.com {key}\n",
    ],
)
def test_a_file_as_people_save_it_lets_them_sign(project, keys, saved):
    text = saved.format(email=keys.one.email, key=keys.one.key)
    project.write(SIGNERS, text.encode(errors="surrogateescape"))
    base = project.commit()
    sign_off(project, keys.one, {"src/app.py": "x = 2\n"})
    assert codes(project, span=f"{base}..HEAD") == []


def test_a_line_that_counts_for_nothing_is_named(project, keys):
    project.write(SIGNERS, f"# A key with no name:\n{keys.one.key} one@laptop\n")
    assert "lines that count for nothing: 2." in project.gz("signers", "list").out


@pytest.mark.parametrize(
    ("lines", "signed", "people"),
    [
        (["a {one}", "b {two}"], [("a", "one"), ("b", "two")], 2),
        (["a {one}", "b {two}"], [("a", "one"), ("a", "one")], 1),
        (["a {one}", "A {two}"], [("a", "one"), ("A", "two")], 1),
        (["* {one}"], [("a", "one"), ("b", "one")], 1),
        (["a,b {one}", "a,b {two}"], [("a", "one"), ("b", "two")], 1),
        (["* {one}", "* {two}"], [("a", "one"), ("b", "two")], 2),
        (["a {one}"], [], 0),
    ],
)
def test_one_person_never_counts_twice(keys, lines, signed, people):
    text = "\n".join(lines).format(one=keys.one.key, two=keys.two.key)
    signatures = [(name, getattr(keys, key).fingerprint) for name, key in signed]
    assert Signers(text.encode()).count_people(signatures) == people
