"""Answers a shell that asks how a command line could go on."""

import argparse
import os
from contextlib import suppress

import argcomplete
from argcomplete.completers import BaseCompleter, FilesCompleter

from gzhooks.cli.catalog import COMMANDS, module_of, named_by
from gzhooks.errors import GzError
from gzhooks.ledger.fold import fold
from gzhooks.markers.elsewhere import runs_elsewhere
from gzhooks.markers.read import read_state
from gzhooks.pipeline import ids
from gzhooks.project.config import find_project
from gzhooks.project.layout import Project

# Any other argument is free text, for which there is nothing to offer.
_TAKE_PATHS = ("paths", "allow", "folder", "spec_dir", "plan_dir", "state")


def complete() -> int:
    """argcomplete writes the answer, and ends the process."""
    typed = os.environ.get("COMP_LINE", "").split()[1:]
    argcomplete.autocomplete(
        _whole_parser(named_by(typed)),
        always_complete_options=False,
        default_completer=_Values(),
    )
    return 0


def _whole_parser(typed: str | None) -> argparse.ArgumentParser:
    """Only the command that was typed is imported, and has its arguments."""
    top = argparse.ArgumentParser()
    groups = {"": top.add_subparsers()}
    for name, text in COMMANDS.items():
        group, _, word = name.rpartition(" ")
        if group not in groups:
            groups[group] = groups[""].add_parser(group).add_subparsers()
        parents = [module_of(name).build_parser()] if name == typed else []
        groups[group].add_parser(word, help=text, parents=parents, add_help=False)
    return top


class _Values(BaseCompleter):
    def __call__(
        self, *, prefix: str, action: argparse.Action, **_: object
    ) -> list[str] | dict[str, str]:
        if action.dest in _TAKE_PATHS:
            return list(FilesCompleter()(prefix))
        if action.dest == "id":
            with suppress(GzError, OSError):
                return _run_ids(find_project(), prefix)
        return []


def _run_ids(project: Project, prefix: str) -> dict[str, str]:
    """Each id with where its run stands. Ended runs count if no active one fits."""
    markers = [run.marker for run in read_state(project.root).runs]
    markers += [run.marker for run in runs_elsewhere(project, markers).values()]
    active = {marker.obpi_id: marker.current_stage for marker in markers}
    found = _fitting(active, prefix)
    if found:
        return found
    ended = fold(project).state.ended
    return _fitting({key: ended[key].ending or "" for key in ended}, prefix)


def _fitting(runs: dict[str, str], prefix: str) -> dict[str, str]:
    """For each id, the first of its spellings that begins with what was typed."""
    found = {}
    for obpi_id, standing in runs.items():
        spellings = (obpi_id, obpi_id.removeprefix("OBPI-"), ids.slug(obpi_id))
        fitting = next((each for each in spellings if each.startswith(prefix)), None)
        if fitting:
            found[fitting] = standing
    return found
