"""Our entry in `.pre-commit-config.yaml`. All else there stays as it was typed."""

from collections.abc import Callable
from contextlib import suppress

import msgspec
import yaml
from msgspec import Struct
from yaml.nodes import MappingNode, Node, SequenceNode

from gzhooks.config.planned import saved_like, with_plain_newlines
from gzhooks.errors import GzError
from gzhooks.hosts.git import yamltext
from gzhooks.hosts.git.catalog import HOOKS, STAGES
from gzhooks.hosts.git.origin import Origin
from gzhooks.hosts.git.yamltext import child, compose, items

CONFIG_FILE = ".pre-commit-config.yaml"
_SCRIPTS = {hook.id: hook.script for hook in HOOKS}


class _ConfiguredHook(Struct):
    id: str
    entry: str | None = None


class _Repo(Struct):
    repo: str
    hooks: list[_ConfiguredHook] = []

    def is_ours(self, hook: _ConfiguredHook) -> bool:
        """A local hook of the user's may well share an id with one of ours."""
        return hook.id in _SCRIPTS and (
            self.repo != "local" or _SCRIPTS[hook.id] in (hook.entry or "")
        )


class _RunnerConfig(Struct):
    repos: list[_Repo] | None = None
    default_install_hook_types: list[str] | None = None
    default_stages: list[str] | None = None

    @property
    def ours(self) -> dict[str, str]:
        return {
            hook.id: repo.repo
            for repo in self.repos or ()
            for hook in repo.hooks
            if repo.is_ours(hook)
        }

    @property
    def others(self) -> list[tuple[str, _ConfiguredHook]]:
        return [
            (repo.repo, hook)
            for repo in self.repos or ()
            for hook in repo.hooks
            if not repo.is_ours(hook)
        ]


def entry(origin: Origin | None) -> dict[str, object]:
    if origin:
        return {
            "repo": origin.url,
            "rev": origin.rev,
            "hooks": [{"id": hook.id} for hook in HOOKS],
        }
    return {"repo": "local", "hooks": [hook.definition("system") for hook in HOOKS]}


def registered(data: bytes | None) -> dict[str, str]:
    """Our hooks in the file, each with the `repo:` that it comes from."""
    return _parse(_decode(data)).ours


def has_other_hooks(data: bytes | None) -> bool:
    return bool(_parse(_decode(data)).others)


def register(data: bytes | None, origin: Origin | None) -> bytes:
    """The file with our hooks.

    Those that are there already stay as the user has set them.
    """
    return _edit(
        data or b"", lambda text: _with_stages(_with_entry(text, origin)), present=True
    )


def unregister(data: bytes) -> bytes:
    """The file without our hooks.

    Its stages stay, since teammates still have git hooks for them.
    """
    return _edit(data, _without_entry, present=False)


def _edit(data: bytes, change: Callable[[str], str], *, present: bool) -> bytes:
    """`present` is whether our hooks should be in the file afterwards."""
    saved = _decode(data)
    text = with_plain_newlines(saved)
    before = _parse(text)
    # Anchors can tie the text together in ways that an edit does not foresee, so the
    # result is checked.
    with suppress(GzError, yaml.YAMLError):
        edited = change(text)
        after = _parse(edited)
        if after.others == before.others and bool(after.ours) == present:
            return data if edited == text else saved_like(saved, edited).encode()
    hint = "Edit it by hand."
    if present:
        hint = f"Add this under `repos:` yourself:\n{yamltext.block([entry(None)])}"
    message = f"Cannot change {CONFIG_FILE} and keep its layout."
    raise GzError("BAD_PRE_COMMIT_CONFIG", message, hint)


def _with_entry(text: str, origin: Origin | None) -> str:
    if _parse(text).ours:
        return text
    repos = child(compose(text), "repos")
    if repos is not None:
        return yamltext.append(text, repos, entry(origin))
    if text and not text.endswith("\n"):
        text += "\n"
    return text + yamltext.block({"repos": [entry(origin)]}) + "\n"


def _with_stages(text: str) -> str:
    """Have a teammate's plain `pre-commit install` install every stage of ours."""
    config, key = _parse(text), "default_install_hook_types"
    installed = config.default_install_hook_types or ["pre-commit"]
    new = [stage for stage in STAGES if stage not in installed]
    if not new:
        return text
    if config.default_stages is None:
        # A hook that names no stage would otherwise begin to run at each of the new
        # ones.
        text = _prepend(
            text, "default_stages", list(dict.fromkeys([*installed, "manual"]))
        )
    if child(compose(text), key) is None:
        return _prepend(text, key, list(STAGES))
    for stage in new:
        stages = child(compose(text), key)
        assert stages is not None
        text = yamltext.append(text, stages, stage)
    return text


def _prepend(text: str, key: str, value: list[str]) -> str:
    top = compose(text)
    assert isinstance(top, MappingNode)
    return yamltext.prepend_key(text, top, key, value)


def _without_entry(text: str) -> str:
    """Works from the last item to the first, so that the rest keep their numbers."""
    repos = _parse(text).repos or []
    for number, repo in reversed(list(enumerate(repos))):
        ours = [index for index, hook in enumerate(repo.hooks) if repo.is_ours(hook)]
        if ours and len(ours) == len(repo.hooks):
            text = _without_item(text, child(compose(text), "repos"), number)
            continue
        for index in reversed(ours):
            repo_node = items(child(compose(text), "repos"))[number]
            text = _without_item(text, child(repo_node, "hooks"), index)
    return text


def _without_item(text: str, sequence: Node | None, index: int) -> str:
    if not isinstance(sequence, SequenceNode):
        return text
    return yamltext.remove(text, sequence, sequence.value[index])


def _decode(data: bytes | None) -> str:
    try:
        return (data or b"").decode()
    except UnicodeError as error:
        raise _unreadable(error) from None


def _parse(text: str) -> _RunnerConfig:
    try:
        return msgspec.convert(yaml.safe_load(text) or {}, _RunnerConfig)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise _unreadable(error) from None


def _unreadable(error: Exception) -> GzError:
    message = f"Cannot read {CONFIG_FILE}: {' '.join(str(error).split())}."
    hint = (
        "Fix it first: it must be UTF-8 YAML that `pre-commit "
        "validate-config` accepts. Nothing was changed."
    )
    return GzError("BAD_PRE_COMMIT_CONFIG", message, hint)
