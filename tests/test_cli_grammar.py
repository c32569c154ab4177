"""The table of commands agrees with the handlers, the hints and the shell gate."""

import inspect
from importlib import import_module

import pytest

from gzhooks.cli.console import build_parser, parse
from gzhooks.cli_grammar import COMMANDS, find_command
from gzhooks.hints import Program
from tests.support import judge_command

# A value for each parameter of `Program`'s methods that cannot be any word.
SAMPLES = {"patterns": ["src"], "action": "drain", "flags": None, "words": None}


def commands_of(program):
    """Each method's command, with its optional parameters and without them."""
    for name, method in inspect.getmembers(program, inspect.ismethod):
        if name.startswith("_") or name in ("command", "for_run"):
            continue
        required, optional = [], {}
        for parameter in inspect.signature(method).parameters.values():
            value = SAMPLES.get(parameter.name, "x")
            if parameter.default is not parameter.empty:
                optional[parameter.name] = value
            elif value is not None:
                required.append(value)
        yield method(*required)
        yield method(*required, **optional)


@pytest.mark.parametrize("program", [Program("gz"), Program("gz").in_full])
def test_every_command_that_a_hint_gives_parses(program):
    given = list(commands_of(program))
    assert given
    for hinted in given:
        words = list(hinted.words[1:])
        command = find_command(words)
        assert command, hinted
        arguments = words[len(command.words) :]
        if command.has_own_parser:
            build_parser(command).parse_args(arguments)
        else:
            parse(command, arguments)


def test_every_row_has_a_handler():
    for command in COMMANDS.values():
        module = import_module(f"gzhooks.cli.{command.module}")
        assert callable(getattr(module, command.function))


@pytest.mark.parametrize(
    ("line", "action"),
    [
        ("gz done -mhello", "deny"),
        ("gz adapter --event plan-closed add -- ./send.sh", "ask"),
        ("gz ledger $ACTION --trust", "ask"),
    ],
)
def test_the_gate_reads_options_as_the_parser_does(project, line, action):
    assert judge_command(line, project.root).action == action
