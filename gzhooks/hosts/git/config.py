"""Our entry in `.pre-commit-config.yaml`. Everything else in the file stays as it was typed."""

from collections.abc import Callable
from contextlib import suppress

import msgspec
import yaml
from msgspec import Struct
from yaml.nodes import MappingNode, SequenceNode

from gzhooks.errors import GzError
from gzhooks.hosts.git import yamltext
from gzhooks.hosts.git.catalog import HOOKS, STAGES
from gzhooks.hosts.git.origin import Origin
from gzhooks.hosts.git.yamltext import child, compose, items

CONFIG_FILE = ".pre-commit-config.yaml"
_BOM = "\ufeff"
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
    """The file with our hooks. Those that are there already stay as the user has set them."""
    return _edit(
        data or b"", lambda text: _with_stages(_with_entry(text, origin)), present=True
    )


def unregister(data: bytes) -> bytes:
    """The file without our hooks. Its stages stay, since teammates still have git hooks for them."""
    return _edit(data, _without_entry, present=False)


def _edit(data: bytes, change: Callable[[str], str], *, present: bool) -> bytes:
    saved = _decode(data)
    text = saved.removeprefix(_BOM).replace("\r\n", "\n").replace("\r", "\n")
    before = _parse(text)
    # Anchors can tie the text together in ways that an edit does not foresee, so the result is checked.
    with suppress(GzError, yaml.YAMLError):
        edited = change(text)
        after = _parse(edited)
        if after.others == before.others and bool(after.ours) == present:
            newline = next(
                (ending for ending in ("\r\n", "\r") if ending in saved), "\n"
            )
            bom = _BOM * saved.startswith(_BOM)
            return (
                data
                if edited == text
                else (bom + edited.replace("\n", newline)).encode()
            )
    hint = (
        f"Add this under `repos:` yourself:\n{yamltext.block([entry(None)])}"
        if present
        else "Edit it by hand."
    )
    raise GzError(
        "BAD_PRE_COMMIT_CONFIG",
        f"Cannot change {CONFIG_FILE} and keep its layout.",
        hint,
    )


def _with_entry(text: str, origin: Origin | None) -> str:
    if _parse(text).ours:
        return text
    if (repos := child(compose(text), "repos")) is None:
        ending = "\n" if text and not text.endswith("\n") else ""
        return f"{text}{ending}{yamltext.block({'repos': [entry(origin)]})}\n"
    return yamltext.append(text, repos, entry(origin))


def _with_stages(text: str) -> str:
    """Have a teammate's plain `pre-commit install` install every stage of ours."""
    config, key = _parse(text), "default_install_hook_types"
    installed = config.default_install_hook_types or ["pre-commit"]
    if not (new := [stage for stage in STAGES if stage not in installed]):
        return text
    if config.default_stages is None:
        # A hook that names no stage would otherwise begin to run at each of the new ones.
        text = _prepend(
            text, "default_stages", list(dict.fromkeys([*installed, "manual"]))
        )
    if child(compose(text), key) is None:
        return _prepend(text, key, list(STAGES))
    for stage in new:
        text = yamltext.append(
            text, child(compose(text), key) or SequenceNode("", []), stage
        )
    return text


def _prepend(text: str, key: str, value: list[str]) -> str:
    top = compose(text)
    assert isinstance(top, MappingNode)
    return yamltext.prepend_key(text, top, key, value)


def _without_entry(text: str) -> str:
    """From the last item to the first, so that those still to come keep their numbers."""
    for number, repo in reversed(list(enumerate(_parse(text).repos or ()))):
        ours = [index for index, hook in enumerate(repo.hooks) if repo.is_ours(hook)]
        whole = ours and len(ours) == len(repo.hooks)
        for index in [number] if whole else reversed(ours):
            repos = child(compose(text), "repos")
            sequence = repos if whole else child(items(repos)[number], "hooks")
            if isinstance(sequence, SequenceNode):
                text = yamltext.remove(text, sequence, sequence.value[index])
    return text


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
    hint = "Fix it first: it must be UTF-8 YAML that `pre-commit validate-config` accepts. Nothing was changed."
    return GzError("BAD_PRE_COMMIT_CONFIG", message, hint)
