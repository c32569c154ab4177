"""What each kind of hook adds to a guarded Write in the real Claude Code."""

import itertools
import json
import statistics

from benchmarks.ledgers import fill
from tests.hosts.claude.real.conftest import (  # noqa: F401
    claude,
    environment,
    namespace,
    program,
    trust,
)

CONVERSATIONS = 15
WRITES = 40
SETTINGS = ".claude/settings.local.json"


def variants(project):
    """The settings, by the hook that they put before a Write."""
    process = json.loads((project / SETTINGS).read_text())
    project.gz("init", "--no-git-hooks", "--resident")
    resident = json.loads((project / SETTINGS).read_text())
    true = {"matcher": "Write", "hooks": [{"type": "command", "command": "true"}]}
    return {
        "no hook": {},
        "true": {"hooks": {"PreToolUse": [true]}},
        "resident": resident,
        "process": process,
    }


def test_a_guarded_write(project, claude, trust, budget):  # noqa: F811
    fill(project, 3_000)
    trust(project.root)
    settings, numbers = variants(project), itertools.count()

    def milliseconds_a_write():
        """From one request to the model's API to the next."""
        files = [project / f"src/auth/f{next(numbers)}.py" for _ in range(WRITES)]
        calls = [
            ("Write", {"file_path": str(file), "content": "x\n"}) for file in files
        ]
        closed = ("Write", {"file_path": str(project / "src/closed.py"), "content": ""})
        conversation = claude(project.root, *calls, closed)
        for file in files:
            file.unlink()
        (project / "src/closed.py").unlink(missing_ok=True)
        gaps = [b - a for a, b in itertools.pairwise(conversation.times[:-1])]
        return statistics.median(gaps) * 1000, conversation.outcomes[-1].failed

    times = {name: [] for name in settings}
    for _ in range(CONVERSATIONS):
        for name in settings:
            project.write(SETTINGS, json.dumps(settings[name]))
            milliseconds, was_guarded = milliseconds_a_write()
            assert was_guarded == (name in ("resident", "process"))
            times[name].append(milliseconds)

    def added(name):
        pairs = zip(times[name], times["no hook"], strict=True)
        return statistics.median(hooked - bare for hooked, bare in pairs)

    detail = ", ".join(
        f"{name} {statistics.median(times[name]):.1f} ms ({added(name):+.1f})"
        for name in times
    )
    budget(
        "real host, what the resident gate adds against what the process adds",
        100 * added("resident") / added("process"),
        at_most=12.5,
        unit="%",
        detail=detail,
        # The figure is a small difference between two noisy times.
        noise=2,
    )
