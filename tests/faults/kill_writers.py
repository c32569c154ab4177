"""Forks writers and kills each at a random moment: `kill_writers.py OBPI SEED COUNT`.

Prints each acknowledged reason, and `killed` for each writer. The cache must then
agree with a fold.
"""

import itertools
import os
import random
import signal
import sys
import time

from gzhooks.markers.read import read_state
from gzhooks.markers.repair import find_drift
from gzhooks.pipeline.commands import Block
from gzhooks.project.config import find_project
from gzhooks.runs.session import Session

obpi, seed, count = sys.argv[1:]
chance, project = random.Random(seed), find_project()


def write(reason):
    with Session(project, lambda notice: None) as session:
        session.record(obpi, Block(reason))
    os.write(1, f"{reason}\n".encode())


started = time.perf_counter()
write(f"{seed}.timed")
one_write = time.perf_counter() - started
for writer in range(int(count)):
    if (pid := os.fork()) == 0:
        for turn in itertools.count():
            write(f"{seed}.{writer}.{turn}")
    time.sleep(chance.uniform(0, 1.5 * one_write))
    os.kill(pid, signal.SIGKILL)
    assert os.WIFSIGNALED(os.waitpid(pid, 0)[1])
    os.write(1, b"killed\n")
    assert [run.marker for run in read_state(project.root).runs] == find_drift(project)[
        0
    ]
