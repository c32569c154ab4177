"""lefthook. Our jobs are in a file of their own, which its config extends.

They go only to stages that lefthook has already. For a new one it would move every
teammate's own hook file aside, and stop running it.
"""

import json
import os
import shutil
import subprocess
import tomllib
from collections.abc import Iterator
from functools import cached_property

import tomlkit
import yaml
from yaml.nodes import MappingNode, SequenceNode

from gzhooks.errors import GzError
from gzhooks.git.pinned_config import Environment
from gzhooks.hosts.git import STAGES
from gzhooks.install import hooks_folder
from gzhooks.install.hooks_folder import LEFTHOOK_SIGN
from gzhooks.install.json_text import with_value
from gzhooks.install.managers import Manager, yaml_text
from gzhooks.text import file_bytes, file_text

_OUR_JOBS = ".lefthook/gzhooks.yml"
_HEADING = b"# Written by `gz init`.\n"
# lefthook reads the first of these that exists. Its `.jsonc` form is not supported.
_CONFIGS = [
    f"{name}.{extension}"
    for extension in ("yml", "yaml", "json", "toml")
    for name in ("lefthook", ".lefthook", ".config/lefthook")
]
# lefthook puts git's arguments in a command as they are, so they are read as text.
_READ_ARGUMENTS = """\
set --
while IFS= read -r word; do
  case $word in "{"[123]"}") ;; *) set -- "$@" "$word" ;; esac
done <<'END'
{1}
{2}
{3}
END
"""


class Lefthook(Manager):
    title = "lefthook"

    @cached_property
    def _name(self) -> str:
        return next((name for name in _CONFIGS if self.read(name) is not None), "")

    def is_present(self) -> bool:
        return bool(self._name)

    def is_installed(self, stage: str) -> bool:
        return LEFTHOOK_SIGN in self.hooks.program(stage)

    def our_stages(self) -> set[str]:
        if _OUR_JOBS not in self._extends():
            return set()
        return STAGES.keys() & self._load(_OUR_JOBS).keys()

    def plan_adding(self) -> None:
        config = self._load(self._name)
        stages = [each for each in STAGES if each in config or self.is_installed(each)]
        if not stages:
            return
        present = self._load(_OUR_JOBS)
        jobs = "".join(_job(stage) for stage in stages if stage not in present)
        saved = self.read(_OUR_JOBS) or _HEADING
        self.write(_OUR_JOBS, saved + jobs.encode())
        folder, name = os.path.split(_OUR_JOBS)
        self.keep_bare_newlines(folder, [name])
        if _OUR_JOBS not in self._extends():
            self._plan_extends([*self._extends(), _OUR_JOBS])

    def plan_removal(self) -> None:
        self.write(_OUR_JOBS, None)
        self.drop_newline_rules(os.path.dirname(_OUR_JOBS))
        extends = self._extends()
        if _OUR_JOBS in extends:
            self._plan_extends([name for name in extends if name != _OUR_JOBS])

    def without_other_hooks(self) -> Environment:
        config = self._merged_config() or self._load(self._name)
        names = {name for stage in STAGES for name in _job_names(config.get(stage))}
        return {"LEFTHOOK_EXCLUDE": ",".join(sorted(names - {"gzhooks"}))}

    def _merged_config(self) -> dict[str, object]:
        """The config with all that it takes in. Empty if lefthook cannot give it."""
        top = self.hooks.top
        from_npm = f"{top}/node_modules/.bin/lefthook"
        program = shutil.which("lefthook") or shutil.which(from_npm)
        if program is None:
            return {}
        done = subprocess.run([program, "dump"], cwd=top, capture_output=True)
        return {} if done.returncode else _parse("lefthook dump", done.stdout)

    def _extends(self) -> list[object]:
        extends = self._load(self._name).get("extends")
        if isinstance(extends, str):
            return [extends]
        return extends if isinstance(extends, list) else []

    def _plan_extends(self, wanted: list[object]) -> None:
        """Set the config's `extends`, and keep the rest as it was typed."""
        name = self._name
        saved = self.read(name) or b""
        config = self._load(name) | {"extends": wanted}
        if not wanted:
            del config["extends"]
        text = file_text(saved)
        if name.endswith(".json"):
            text = with_value(text, config)
        elif name.endswith(".toml"):
            text = _toml_extending(text, wanted)
        else:
            text = _yaml_extending(text, wanted)
        if _parse(name, text.encode()) != config:
            message = f"Cannot change {name} and keep its layout."
            hint = f"By hand, make its `extends` the list {json.dumps(wanted)}."
            raise GzError("BAD_LEFTHOOK_CONFIG", message, hint)
        self.write(name, file_bytes(text, like=saved))

    def _load(self, name: str) -> dict[str, object]:
        return _parse(name, self.read(name) or b"")


def _parse(name: str, data: bytes) -> dict[str, object]:
    try:
        text = file_text(data)
        if name.endswith(".toml"):
            return tomllib.loads(text)
        if name.endswith(".json"):
            return dict(json.loads(text))
        return dict(yaml.safe_load(text) or {})
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        message = f"Cannot read {name}: {' '.join(str(error).split())}."
        hint = "Fix it first: `lefthook validate` must accept it. Nothing was changed."
        raise GzError("BAD_LEFTHOOK_CONFIG", message, hint) from None


def _job(stage: str) -> str:
    settings, script = "", hooks_folder.call(stage, flags="--beside-lefthook")
    if stage != "pre-commit":
        script = _READ_ARGUMENTS + script
    if stage == "pre-push":
        # Unless a job has files of its own, lefthook skips it whenever the current
        # branch has nothing to push, even though another is being pushed.
        settings = f"      use_stdin: true\n      files: echo {_OUR_JOBS}\n"
        script = ": {files}\n" + script
    indented = script.replace("\n", "\n        ")
    heading = f"{stage}:\n  commands:\n    gzhooks:\n"
    return f"{heading}{settings}      run: |\n        {indented}\n"


def _job_names(hook: object) -> Iterator[str]:
    if not isinstance(hook, dict):
        return
    yield from hook.get("commands") or ()
    yield from hook.get("scripts") or ()
    for job in hook.get("jobs") or ():
        yield str(job.get("name") or job.get("run") or job.get("script"))
        yield from _job_names(job.get("group"))


def _toml_extending(text: str, wanted: list[object]) -> str:
    line = f"extends = {json.dumps([_OUR_JOBS])}\n"
    document = tomlkit.parse(text)
    if "extends" not in document:
        return line + text
    if not wanted and text.startswith(line):
        return text.removeprefix(line)
    if wanted:
        document["extends"] = wanted
    else:
        del document["extends"]
    return tomlkit.dumps(document)


def _yaml_extending(text: str, wanted: list[object]) -> str:
    top = yaml_text.compose(text)
    if not isinstance(top, MappingNode):
        return text
    extends = yaml_text.child(top, "extends")
    if extends is None:
        return yaml_text.prepend_key(text, top, "extends", wanted)
    if not wanted:
        return yaml_text.remove_key(text, top, "extends")
    if not isinstance(extends, SequenceNode):
        return text
    if _OUR_JOBS in wanted:
        return yaml_text.append(text, extends, _OUR_JOBS)
    (ours, *_) = (item for item in extends.value if item.value == _OUR_JOBS)
    return yaml_text.remove(text, extends, ours)
