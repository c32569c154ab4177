"""A plan on disk, a scripted adapter, and the means to watch them."""

import json
import os
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support import BIN

LONG = os.environ.get("GZHOOKS_LONG") == "1"
SPEC = "docs/spec/demo"
PLAN = "docs/plans/demo"
REGISTRATION = ".pocket/lifecycle-adapter.json"
R1, R2, R3 = "demo:spec-approved:r1", "demo:phase-complete:r2", "demo:plan-closed:r3"
RETRY = {"status": "retryable"}
REFUSE = {
    "status": "terminal",
    "error": {"code": "NO_LABEL", "retryable": False, "message": "No such label"},
}


def moment(seconds):
    return (datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)).isoformat(
        timespec="milliseconds"
    )[:-6] + "Z"


def at(seconds):
    """The environment that pins the clock."""
    return {"POCKETTO_LIFECYCLE_NOW": moment(seconds)}


def evidence(phase):
    return f"plan:phase-evidence:phase-{phase}.md"


class Plan:
    def __init__(self, repo):
        self.repo = repo
        self.file = repo / SPEC / "lifecycle.json"
        repo.write(f"{SPEC}/spec.md", "spec content\n")
        for phase in (1, 2):
            repo.write(f"{PLAN}/phase-{phase}.md", f"### Task {phase}: Build it\n")

    def gz(self, command, *argv, **options):
        return self.repo.gz("lifecycle", command, SPEC, *argv, **options)

    def data(self, command, *argv, **options):
        return self.gz(command, *argv, "--json", **options).json["data"]

    def refused(self, command, *argv, **options):
        """The error, having checked that no file was changed, made or left behind."""
        before = self.snapshot()
        error = self.gz(command, *argv, "--json", code=1, **options).json["error"]
        assert self.snapshot() == before
        return error

    def snapshot(self):
        return {
            path: path.read_bytes()
            for path in (self.repo / "docs").rglob("*")
            if path.is_file()
        }

    def approve(self):
        return self.data(
            "transition", "spec-approved", "--artifact", "spec:spec:spec.md"
        )

    def advance(self, kind, phase=1, *flags):
        return self.data(
            "transition",
            kind,
            "--artifact",
            evidence(phase),
            "--plan-dir",
            PLAN,
            *flags,
        )

    def finish(self):
        """Three events: R1, R2 and R3."""
        self.approve()
        self.advance("phase-complete")
        self.advance("plan-closed")

    def drain(self, *flags, **options):
        return self.data("drain", *flags, **options)["deliveries"]

    def start(self, command, *argv, env=None):
        argv = [BIN / "gzhooks", "lifecycle", command, SPEC, "--json", *argv]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(
            argv, cwd=self.repo.root, env=os.environ | (env or {}), **streams
        )

    @property
    def document(self):
        return json.loads(self.file.read_bytes())

    @property
    def deliveries(self):
        return [event["delivery"] for event in self.document["events"]]

    @property
    def statuses(self):
        return [delivery["status"] for delivery in self.deliveries]


class Scripted:
    """Registers and trusts `scripted_adapter.py`, to take these steps in turn."""

    def __init__(self, repo, *steps, flags=()):
        self.folder = repo.root.parent / "adapter"
        self.folder.mkdir(exist_ok=True)
        (self.folder / "script.json").write_text(json.dumps(steps))
        (self.folder / "calls.jsonl").write_text("")
        program = Path(__file__).with_name("scripted_adapter.py")
        repo.gz(
            "adapter",
            "add",
            "--replace",
            *flags,
            "--",
            sys.executable,
            "-IS",
            program,
            self.folder,
        )

    @property
    def calls(self):
        return [
            json.loads(line)
            for line in (self.folder / "calls.jsonl").read_text().split("\n")[:-1]
        ]

    @property
    def ids(self):
        return [call["event"]["event_id"] for call in self.calls]


def edit(path, change):
    value = json.loads(path.read_bytes())
    change(value)
    path.write_text(json.dumps(value))


def capped(repo, *argv, code):
    """`gzhooks` with 10 seconds of processor time and, on Linux, 512 MiB."""
    memory = "ulimit -v 524288 && " if sys.platform == "linux" else ""
    return repo.run(
        "sh",
        "-c",
        f'{memory}ulimit -t 10 && exec "$@"',
        "sh",
        BIN / "gzhooks",
        *argv,
        code=code,
    )


ODD_VALUES = [
    None,
    True,
    -1,
    0,
    7,
    2**70,
    1.5,
    "",
    "\0",
    "\ud800",
    "../x",
    "x" * 5000,
    [],
    [[]],
    {},
    {"a": 1},
]
ODD_BYTES = [
    b"\0",
    b"\xff",
    b"\n<<<<<<< HEAD\n",
    b"[" * 5000,
    b"9" * 5000,
    b"1e999",
    b'"',
    b"\\",
]


def mutants(sound, count):
    """Seeded damage to a JSON text: half of it to the bytes, half to the values."""
    rng = random.Random(8)
    for _ in range(count // 2):
        cut = rng.randrange(len(sound))
        rest = rng.choice([b"", sound[cut:], sound[cut + rng.randrange(1, 20) :]])
        yield sound[:cut] + rng.choice([b"", *ODD_BYTES]) + rest

        value = json.loads(sound)
        holder, key = rng.choice(list(_places(value)))
        if rng.random() < 0.2:
            del holder[key]
        else:
            holder[key] = rng.choice(ODD_VALUES)
        yield json.dumps(value).encode()


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])
