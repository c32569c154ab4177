"""The watch runs after most commands, so each scan loads only what it needs."""

import json
import sys

from tests.support import BIN
from tests.watch.support import after, let_time_pass


def loaded_by_a_scan(project):
    argv = (sys.executable, "-X", "importtime", BIN / "pipeline-watch.py")
    result = project.run(*argv, stdin=json.dumps(after("./tool", project.root)))
    return {line.rpartition("|")[2].strip() for line in result.err.splitlines()}


def test_a_scan_loads_no_more_than_its_finding_needs(project, chat):
    project.start("Login", "src/auth/**")
    let_time_pass()
    project.state()  # Fills the cache.
    chat.look()
    assert not loaded_by_a_scan(project) & {"msgspec", "gzhooks.gate.writes"}

    project.write("src/auth/new.py", "x = 1\n")
    loaded = loaded_by_a_scan(project)
    assert "gzhooks.watch.changes" in loaded
    assert not loaded & {"gzhooks.watch.report", "gzhooks.agents", "subprocess"}

    project.write("src/app.py", "x = 2\n")
    loaded = loaded_by_a_scan(project)
    assert "gzhooks.watch.report" in loaded
    assert not loaded & {"gzhooks.ledger", "gzhooks.pipeline.events"}
