"""Writes that gzkit's gate gets wrong.

Each test asks both, so it shows when gzkit mends one.
"""

from tests.gzkit.real import IN_SCOPE
from tests.gzkit.rows import marker_path
from tests.support import decision, write_call


def test_both_block_planned_work_with_no_run_and_nothing_else(planned):
    assert (planned.gzkit_gate(), planned.gate(IN_SCOPE)) == (2, "deny")
    assert (planned.gzkit_gate("src/other.py"), planned.gate("src/other.py")) == (
        0,
        "pass",
    )


def test_from_a_subfolder(planned):
    call = write_call(planned / IN_SCOPE) | {"cwd": str(planned / "src")}
    assert (planned.gzkit_gate(cwd="src"), decision(planned.hook(call, cwd="src"))) == (
        0,
        "deny",
    )


def test_a_notebook(planned):
    path, call = "src/demo/plot.ipynb", {"tool": "NotebookEdit", "key": "notebook_path"}
    ours = decision(planned.hook(write_call(planned / path, **call)))
    assert (planned.gzkit_gate(path, **call), ours) == (0, "deny")


def test_a_glob_on_the_extension(planned):
    planned.edit_brief(r"- `src/demo/\*\*`", "- `src/demo/*.py`")
    assert (planned.gzkit_gate(), planned.gate(IN_SCOPE)) == (0, "deny")
    assert planned.gate("src/demo/notes.txt") == "pass"


def test_a_heading_in_capitals(planned):
    planned.edit_brief("## Allowed Paths", "## ALLOWED PATHS")
    planned.edit_brief(r"allowlist:\n.*\n", "")
    assert (planned.gzkit_gate("src/other.py"), planned.gate("src/other.py")) == (
        2,
        "pass",
    )
    assert planned.gate(IN_SCOPE) == "deny"


def test_an_attested_brief(planned):
    assert planned.gate(IN_SCOPE) == "deny"
    planned.edit_brief("status: Draft", "status: attested_completed")
    assert (planned.gzkit_gate(), planned.gate(IN_SCOPE)) == (2, "pass")


def test_a_marker_that_is_a_list(planned):
    # gzkit's gate crashes, which Claude Code takes for a pass.
    planned.write(marker_path(), "[1]")
    assert (planned.gzkit_gate(), planned.gate(IN_SCOPE)) == (1, "deny")
    planned.gz("state", "--repair")
    planned.launch()
    planned.write(marker_path(), "[1]")
    assert (planned.gzkit_gate(), planned.gate(IN_SCOPE), planned.gzkit_gate()) == (
        1,
        "pass",
        0,
    )
