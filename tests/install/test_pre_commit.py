import tomllib

import pytest
import yaml
from pre_commit.clientlib import load_config, load_manifest

from gzhooks.errors import GzError
from gzhooks.gate.shell.bypasses import HOOK_IDS
from gzhooks.hosts.git import HOOKS
from gzhooks.install.managers.pre_commit import CONFIG_FILE, Origin, RunnerConfig, entry
from tests.support import BIN, CHECKOUT

ORIGIN = Origin("https://example.com/odd: #name, [x].git", "1234567")
USUAL = """\
# Our hooks.
repos:
  - repo: https://example.com/lint  # pinned
    rev: v1.0
    hooks:
      - id: lint
        args: [--fix]  # always

# Settings follow.
fail_fast: true
"""
LINT = "{repo: 'https://example.com/lint', rev: v1, hooks: [{id: lint}]}"
FORMS = {
    "usual": USUAL,
    "crlf and a bom": "\ufeff" + USUAL.replace("\n", "\r\n"),
    "cr": USUAL.replace("\n", "\r"),
    "no last newline": USUAL.partition("\n\n")[0],
    "flush": "repos:\n-   repo: meta\n    hooks:\n    -   id: identity\n",
    "indented": (
        "---\n   repos:\n        -\n          repo: meta\n"
        "          hooks: [{id: identity}]\n...\n"
    ),
    "ends in a block of text": USUAL.replace(
        "args: [--fix]  # always", "exclude: |\n          (?x)^(a|\n          b)$"
    ),
    "ends in an alias": "x: &x [--fix]\n" + USUAL.replace("[--fix]  #", "*x  #"),
    "flow list": f"repos: [{LINT}]  # all\n",
    "flow list over lines": f"repos: [\n  {LINT},  # one\n]\n",
    "flow items": f"repos:\n- {LINT}\n",
    "json": (
        '{"repos": [{"repo": "meta", "hooks": [{"id": '
        '"identity"}]}], "fail_fast": true}'
    ),
    "accents": "# café 🙂\n" + USUAL,
    "stages in a block": (
        "default_install_hook_types:\n- commit-msg\n- pre-push  # slow\n"
    )
    + USUAL,
    "stages in brackets": USUAL
    + "default_install_hook_types: [pre-commit]\ndefault_stages: [pre-push]\n",
    "a hook of theirs with our id": (
        "repos:\n- repo: local\n  hooks:\n"
        "  - {id: ledger-guard, name: a, entry: a, language: fail}\n"
    ),
}
EMPTY = [
    "",
    "# None yet.",
    "repos:\n",
    "repos: []  # none\nfail_fast: true\n",
    "repos: ~",
    '{"repos": []}',
]


def register(data, origin, name=CONFIG_FILE):
    return RunnerConfig(name, data).with_entry(origin).data


def unregister(data, name=CONFIG_FILE):
    return RunnerConfig(name, data).without_ours().data


def loaded(tmp_path, data):
    """As pre-commit itself reads it."""
    (tmp_path / "config.yaml").write_bytes(data)
    return load_config(str(tmp_path / "config.yaml"))


def test_the_manifest_the_catalog_the_scripts_and_the_shell_gate_agree():
    manifest = CHECKOUT / ".pre-commit-hooks.yaml"
    assert yaml.safe_load(manifest.read_text()) == [
        hook.definition("python") for hook in HOOKS
    ]
    assert {hook["id"] for hook in load_manifest(str(manifest))} == HOOK_IDS
    assert all((BIN / hook.program).exists() for hook in HOOKS)


@pytest.mark.parametrize("origin", [ORIGIN, None], ids=["url", "local"])
@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_our_entry_comes_and_goes_and_the_rest_stays(tmp_path, text, origin):
    before = yaml.safe_load(text)

    added = register(text.encode(), origin)

    assert yaml.safe_load(added)["repos"] == [*before["repos"], entry(origin)]
    assert loaded(tmp_path, added)["repos"][-1]["hooks"][0]["id"] == "gzhooks"
    assert yaml.safe_load(added).keys() == before.keys()
    assert added.count(b"\n") == added.count(b"\r\n") or "\r" not in text
    assert register(added, origin) == added
    assert unregister(added).decode() == text


@pytest.mark.parametrize(
    "text",
    [
        '[[repos]]\nrepo = "builtin"\nhooks = [{ id = "check-toml" }]  # all\n',
        'repos = [{ repo = "builtin", hooks = [{ id = "check-toml" }] }]\n',
    ],
)
def test_the_same_in_the_toml_that_prek_reads(repo, text):
    added = register(text.encode(), None, "prek.toml")

    repo.run(BIN / "prek", "validate-config", repo.write("prek.toml", added))
    assert tomllib.loads(added.decode())["repos"][1:] == [entry(None)]
    assert unregister(added, "prek.toml").decode().strip() == text.strip()


@pytest.mark.parametrize("text", EMPTY)
def test_a_file_with_no_hooks_yet(tmp_path, text):
    added = register(text.encode(), ORIGIN)
    assert yaml.safe_load(added)["repos"] == [entry(ORIGIN)]
    assert loaded(tmp_path, unregister(added))["repos"] == []


def test_hooks_that_the_user_moved_among_their_own_are_found_and_removed():
    theirs = (
        "repos:\n- repo: local\n  hooks:\n{}  - {{id: lint, entry: lint}}  # mine\n"
    )
    data = theirs.format(
        "  - id: ledger-guard\n    entry: uv run ledger-guard.py\n"
    ).encode()

    assert register(data, ORIGIN) == data
    assert unregister(data).decode() == theirs.format("")


@pytest.mark.parametrize(
    "data",
    [
        b"repos: [",
        b"- repo: local\n",
        b"repos: 3\n",
        USUAL.encode("utf-16"),
        b"a: &a []\nrepos: *a\nb: {",
    ],
)
def test_a_file_that_cannot_be_read_is_refused_by_name(data):
    with pytest.raises(GzError, match=r"Cannot read \.pre-commit-config\.yaml"):
        register(data, ORIGIN)
