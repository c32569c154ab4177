"""What docs/development/architecture.md says of the package, beyond its layers."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter

import grimp
import pytest

from tests.support import CHECKOUT

PACKAGE = CHECKOUT / "gzhooks"
SOURCES = {
    path.relative_to(PACKAGE).as_posix(): path.read_text()
    for path in PACKAGE.rglob("*.py")
}
# Each of these has a line for every agent.
LISTS_OF_AGENTS = {"agents.py", "hosts/gate_process.py", "install/init.py"}
NAMING_OTHERS = {
    # The default of `guarded` has each one's instruction files.
    "project/layout.py": {"claude", "copilot", "cursor", "gemini"},
    # `gz init` has flags for Claude Code, and `gz demo` plays it.
    "cli_grammar.py": {"claude"},
    "cli/demo.py": {"claude"},
    # Other agents run Claude Code's entries.
    "hosts/claude/__init__.py": {"codex", "copilot", "cursor", "gemini"},
    "hosts/__init__.py": {"claude", "copilot"},
    "hosts/vscode.py": {"claude", "copilot"},
    "hosts/copilot.py": {"claude"},
    "hosts/cursor.py": {"claude"},
    "install/copilot.py": {"claude"},
}


@pytest.mark.parametrize("agent", ["claude", "codex", "copilot", "cursor", "gemini"])
def test_only_its_own_modules_know_an_agent(agent):
    for name, text in SOURCES.items():
        # These two folders are part of the formats, whichever agent is at work.
        text = text.replace(".claude/plans", "").replace('".claude/"', "")
        may_name_it = name in LISTS_OF_AGENTS or agent in NAMING_OTHERS.get(name, ())
        if agent in text.lower() and not may_name_it:
            assert name.startswith((f"hosts/{agent}", f"install/{agent}")), name


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("gzhooks", cache_dir=None)
    imports = {
        name: graph.find_modules_directly_imported_by(name) for name in graph.modules
    }
    order = list(TopologicalSorter(imports).static_order())  # Raises for a circle.
    assert len(order) == len(SOURCES)


def test_only_one_module_says_how_a_files_bytes_are_decoded():
    assert [name for name, text in SOURCES.items() if "utf-8-sig" in text] == [
        "text.py"
    ]


def type_names(text):
    for node in ast.parse(text).body:
        if isinstance(node, ast.ClassDef):
            yield node.name.lstrip("_")
        elif isinstance(node, ast.Assign):
            yield from re.findall(r"^_?([A-Z][a-z]\w*)$", ast.unparse(node.targets[0]))


def test_a_type_name_means_one_thing():
    uses = Counter(name for text in SOURCES.values() for name in type_names(text))
    assert [name for name, count in uses.items() if count > 1] == []


def test_the_tests_mirror_the_package():
    packages = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    folders = {path.parent.name for path in CHECKOUT.glob("tests/*/test_*.py")}
    assert folders - {"faults", "gzkit", "manual", "released"} == packages


def test_the_page_names_every_package():
    page = (CHECKOUT / "docs/development/architecture.md").read_text()
    for path in PACKAGE.glob("*/__init__.py"):
        assert f"`{path.parent.name}/`" in page


def test_each_module_that_the_page_names_exists():
    page = (CHECKOUT / "docs/development/architecture.md").read_text()
    files = [*PACKAGE.rglob("*.py"), *CHECKOUT.glob("[thdb]*/**/*.py")]
    for name in re.findall(r"`([a-z_0-9/-]+\.py)`", page):
        assert any(file.as_posix().endswith(f"/{name}") for file in files), name
