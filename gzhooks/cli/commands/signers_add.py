"""Add a person's public SSH key to .gzkit/signers, so that their signatures count."""

import os

from gzhooks.cli.console import Parser, answer
from gzhooks.cli.runs import words
from gzhooks.cli.signers import as_data, commit_signers_hint
from gzhooks.errors import GzError
from gzhooks.git.identity import actor_with, git_settings
from gzhooks.git.worktrees import find_whereabouts
from gzhooks.hints import Hint, NextCommand
from gzhooks.paragraphs import Paragraph
from gzhooks.project.config import find_project
from gzhooks.project.layout import SIGNERS, Project
from gzhooks.signing.own_key import KEY_SETTING, own_key
from gzhooks.signing.signers import add_keys, keys_in_file, read_signers
from gzhooks.signing.ssh import PublicKey

_CAUTION = """\
A signature proves a key, not a person. An agent can sign with any key that you can use
without being asked: a file with no passphrase, or one that is loaded in ssh-agent.
Load yours with `ssh-add -c`, which asks each time, or use a hardware key."""


def build_parser() -> Parser:
    parser = Parser("signers add", __doc__)
    parser.add_argument("key", metavar="KEY.pub", help="the public key's file")
    parser.add_argument(
        "--email", type=words, help="whose key it is; by default, your git email"
    )
    return parser


def main(argv: list[str]) -> int:
    parser = build_parser()
    args = parser.parse_args(argv)
    project = find_project()
    settings = git_settings(project.root)
    own_email = actor_with(settings).email
    email = args.email or own_email
    if not email:
        parser.error("git has no user.email, so give --email")
    keys = keys_in_file(args.key)
    added = add_keys(project, keys, email)

    lines: list[Paragraph] = [
        f"Added {key.fingerprint} for {email}."
        if key in added
        else f"{SIGNERS} already has {key.fingerprint} for {email}."
        for key in keys
    ]
    lines += ["", _CAUTION]
    if email == own_email and not _signs_with(project, settings, keys):
        name_it = NextCommand("git", "config", KEY_SETTING, os.path.abspath(args.key))
        lines += ["", Hint("To sign your attestations with it:", name_it)]
    if added:
        lines += ["", commit_signers_hint(project, f"Let {email} sign")]
    entries = [each for each in read_signers(project).entries if each.key in added]
    return answer(args.json, {"added": list(map(as_data, entries))}, lines)


def _signs_with(
    project: Project, settings: dict[str, str], keys: list[PublicKey]
) -> bool:
    top = find_whereabouts(project.root).top
    try:
        own = own_key(top, settings)
    except GzError:
        return False
    return own is not None and own.fingerprint in [key.fingerprint for key in keys]
