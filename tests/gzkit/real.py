"""A project that the installed gzkit set up, for the tests and the benchmarks."""

import json
import re
import shutil
import sys

import pytest

from tests.gzkit.rows import ADR, FIRST, LEDGER, SECOND
from tests.support import Repo, isolate, write_call

IN_SCOPE = "src/demo/__init__.py"
GZKIT_GATE = ".claude/hooks/pipeline-gate.py"
# gzkit's `init` calls uv, which must not reach for the network.
OFFLINE = {"UV_OFFLINE": "1", "UV_PYTHON_DOWNLOADS": "never", "UV_NO_SYNC": "1"}
SCORES = ("data-state", "logic-engine", "interface", "observability", "lineage")


class GzkitRepo(Repo):
    def gzkit(self, *argv, **options):
        """gzkit's `gz`, whichever package's script has that name."""
        return self.run(sys.executable, "-m", "gzkit", *argv, env=OFFLINE, **options)

    def launch(self, obpi_id=FIRST, *flags, **options):
        return self.gzkit("obpi", "pipeline", obpi_id, *flags, **options)

    def gzkit_gate(self, path=IN_SCOPE, cwd=".", **call):
        """The exit code of gzkit's gate: 0 passes, and 2 blocks."""
        payload = write_call(self / path, **call) | {"cwd": str(self / cwd)}
        return self.run(
            sys.executable, self / GZKIT_GATE, stdin=json.dumps(payload), code=None
        ).code

    def emit(self, factory, *arguments):
        """Append a row with gzkit's writer, where its command needs a ceremony."""
        script = (
            "import json, pathlib, sys; from gzkit import ledger, ledger_events\n"
            "event = getattr(ledger_events, sys.argv[1])(*json.loads(sys.argv[2]))\n"
            f"ledger.Ledger(pathlib.Path({LEDGER!r})).append(event)"
        )
        self.run(sys.executable, "-c", script, factory, json.dumps(arguments))

    def rows(self, event):
        rows = map(json.loads, (self / LEDGER).read_text().splitlines())
        return [row for row in rows if row["event"] == event]

    def brief(self, obpi_id=FIRST):
        return next(self.root.glob(f"docs/**/{obpi_id}.md"))

    def edit_brief(self, pattern, replacement, obpi_id=FIRST):
        text, count = re.subn(
            pattern, replacement, self.brief(obpi_id).read_text(), count=1
        )
        assert count, pattern
        self.brief(obpi_id).write_text(text)

    def copy(self, root):
        return GzkitRepo(shutil.copytree(self.root, root))


def planned_project(folder):
    """Two OBPIs that are ready to launch. The first one's plan passed its audit."""
    pytest.importorskip(
        "gzkit",
        reason="py-gzkit is not installed: it is in the dependency group `gzkit`",
    )
    with pytest.MonkeyPatch.context() as monkeypatch:
        isolate(folder, monkeypatch)
        repo = GzkitRepo.create(
            folder / "demo", {"docs/design/README.md": "# Design\n"}
        )
        repo.gzkit("init")
        scores = [word for score in SCORES for word in (f"--score-{score}", "1")]
        repo.gzkit(
            "plan",
            "create",
            "demo",
            "--semver=0.1.0",
            "--lane=lite",
            "--kind=feature",
            *scores,
        )
        for item, obpi_id in enumerate((FIRST, SECOND), 1):
            repo.gzkit(
                "specify", obpi_id.rpartition("-")[2], "--parent", ADR, "--item", item
            )
            repo.edit_brief(
                r"allowlist:\n(  - .*\n)+", "allowlist:\n  - src/demo/**\n", obpi_id
            )
            repo.edit_brief(
                r"(- `docs/.* parent ADR.*\n)+", "- `src/demo/**`\n", obpi_id
            )
            repo.edit_brief(
                r"(?s)```bash\nuv run .*?```",
                f"```bash\ntest -f {IN_SCOPE}\n```",
                obpi_id,
            )
            repo.gzkit("obpi", "brief-drift", obpi_id)
        repo.write(
            ".claude/plans/plan.md", f"# Plan: {FIRST}\n\nChange `{IN_SCOPE}`.\n"
        )
        repo.gzkit("plan", "audit", FIRST)
        repo.gz("init", "--no-git-hooks")
        repo.write(".gzkit/hooks.toml", "")  # Without the linter that `init` proposes.
        repo.commit("Set up gzkit and gzhooks")
    return repo
