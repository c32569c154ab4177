"""An OBPI driven through `decide` in memory, to make real chains of events."""

import itertools
import os

import pytest
from msgspec.structs import replace

from gzhooks.hints import Program
from gzhooks.pipeline import commands as do
from gzhooks.pipeline.decide import decide
from gzhooks.pipeline.events import Actor, Check, Entry, Evidence, Started, encode
from gzhooks.pipeline.history import trace

ONE = Actor("Dev One", "one@example.com")
TWO = Actor("Dev Two", "two@example.com")
AGENT = Actor("Dev One", "one@example.com", "claude-code", "session-1")
# GZHOOKS_LONG=1 makes the seeded tests this many times longer.
SCALE = 20 if os.environ.get("GZHOOKS_LONG") else 1

TERMS = Started(allowed_paths=("src/**",))
CONTENT = do.Content(
    "digest-1", content_id="tree-1", clone_id="here", checks=("check",)
)
EVIDENCE = Evidence("digest-1", content=CONTENT.content_id, clone=CONTENT.clone)
START = do.Start(TERMS)
REOPEN = do.Reopen(TERMS)
VERIFY = do.BeginVerify(TERMS, CONTENT)
PASS = do.FinishVerify(
    ("src/**",),
    replace(EVIDENCE, change="change-1", commands=(Check("check", 0, 1, "0" * 64),)),
)
FAIL = do.FinishVerify(
    ("src/**",),
    replace(EVIDENCE, commands=(Check("check", 1, 1, "0" * 64),)),
    "check failed",
)
ATTEST = do.Attest(CONTENT, "Dev One", "Good")
SYNC = do.Sync(CONTENT, (), "c0ffee")
BLOCK = do.Block("waiting")
ABORT = do.Abort("dropped")
CYCLE = (START, VERIFY, PASS, ATTEST, SYNC)

_ticks = itertools.count()


def seeded(count, quick):
    """Runs a test once for each seed. All but the first `quick` wait for `-m full`."""
    seeds = [
        pytest.param(seed, marks=[pytest.mark.full] if seed >= quick * SCALE else [])
        for seed in range(count * SCALE)
    ]
    return pytest.mark.parametrize("seed", seeds)


class Chain:
    def __init__(self, *commands, obpi_id="OBPI-0.1.0-01-login", events=()):
        self.id = obpi_id
        self.events = list(events)
        self.then(*commands)

    @property
    def obpi(self):
        return trace(
            self.id, [Entry(event, encode(event)) for event in self.events]
        ).obpi

    @property
    def lines(self):
        return [encode(event) for event in self.events]

    def decide(self, command, actor=ONE, others=()):
        tick = next(_ticks)
        ts = f"2026-01-01T00:00:{tick // 10**6 % 60:02}.{tick % 10**6:06}+00:00"
        at = do.Situation(
            self.obpi,
            tuple(other.obpi for other in others),
            actor,
            ts,
            head_commit=None,
            program=Program("gz"),
            is_folder=lambda path: False,
            is_committed=lambda run: False,
        )
        return decide(at, command)

    def then(self, *commands, actor=ONE):
        for command in commands:
            self.events += self.decide(command, actor)
        return self

    def branch(self, *commands, actor=ONE):
        return Chain(obpi_id=self.id, events=self.events).then(*commands, actor=actor)

    def __add__(self, other):
        return Chain(obpi_id=self.id, events=self.events + other.events)
