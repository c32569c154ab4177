"""Shell completion: the script that sets it up, and the answers to its questions."""

import argparse
import os
from contextlib import suppress

import argcomplete
from argcomplete.completers import BaseCompleter, FilesCompleter

from gzhooks.cli.console import Arguments, build_parser, is_gz_ours, say_json
from gzhooks.cli_grammar import COMMANDS, Command, find_command
from gzhooks.errors import GzError
from gzhooks.pipeline.slugs import slug

# Any other argument is free text, for which there is nothing to offer.
_TAKE_PATHS = ("path", "paths", "allow", "folder", "spec_dir", "plan_dir", "state")


def cmd_completion(args: Arguments) -> int:
    programs = ["gz", "gzhooks"] if is_gz_ours() else ["gzhooks"]
    script = argcomplete.shellcode(programs, use_defaults=False, shell=args.shell)
    if args.json:
        say_json({"shell": args.shell, "script": script})
    else:
        # The script holds control characters that the shell needs as they are.
        print(script)
    return 0


def complete() -> int:
    """Answer a shell's request. argcomplete writes the answer and ends the process."""
    typed = os.environ.get("COMP_LINE", "").split()[1:]
    argcomplete.autocomplete(
        _whole_parser(find_command(typed)),
        always_complete_options=False,
        default_completer=_ValueCompleter(),
    )
    return 0


def _whole_parser(typed: Command | None) -> argparse.ArgumentParser:
    """Return a parser of all the commands, with arguments for the typed one only."""
    top = argparse.ArgumentParser()
    groups = {"": top.add_subparsers()}
    for name, command in COMMANDS.items():
        group, _, word = name.rpartition(" ")
        if group not in groups:
            groups[group] = groups[""].add_parser(group).add_subparsers()
        parents = [build_parser(command)] if command is typed else []
        groups[group].add_parser(
            word, help=command.summary, parents=parents, add_help=False
        )
    return top


class _ValueCompleter(BaseCompleter):
    def __call__(
        self, *, prefix: str, action: argparse.Action, **_: object
    ) -> list[str] | dict[str, str]:
        if action.dest in _TAKE_PATHS:
            return list(FilesCompleter()(prefix))
        if action.dest == "id":
            # An error would land in the middle of the line that is being typed.
            with suppress(GzError, OSError):
                return _run_ids(prefix)
        return []


def _run_ids(prefix: str) -> dict[str, str]:
    """Map each matching id to its stage. Ended runs count if no active one matches."""
    # `gz completion` runs as each shell starts, and needs none of these.
    from gzhooks.ledger.fold import fold
    from gzhooks.markers.other_worktrees import runs_elsewhere
    from gzhooks.markers.read import read_state
    from gzhooks.project.config import find_project

    project = find_project()
    markers = [run.marker for run in read_state(project.root).runs]
    markers += [run.marker for run in runs_elsewhere(project, markers).values()]
    active = {marker.obpi_id: marker.current_stage for marker in markers}
    found = _matching(active, prefix)
    if found:
        return found
    ended = fold(project).state.ended
    return _matching({key: ended[key].ending or "" for key in ended}, prefix)


def _matching(runs: dict[str, str], prefix: str) -> dict[str, str]:
    """Key each stage by the first spelling of its id that begins with `prefix`."""
    found = {}
    for obpi_id, stage in runs.items():
        spellings = (obpi_id, obpi_id.removeprefix("OBPI-"), slug(obpi_id))
        match = next((each for each in spellings if each.startswith(prefix)), None)
        if match:
            found[match] = stage
    return found
