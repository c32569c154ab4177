"""What docs/architecture.md says of the package's shape, beyond its layers."""

import ast
import re
from collections import Counter

from tests.support import CHECKOUT

PACKAGE = CHECKOUT / "gzhooks"
SOURCES = {
    path.relative_to(PACKAGE).as_posix(): path.read_text()
    for path in PACKAGE.rglob("*.py")
}


# Other hosts run Claude Code's entries, so these modules name a second host.
NAMING_OTHERS = {
    # The default of `guarded` has each one's instruction files.
    "config/layout.py": {"claude", "copilot", "cursor", "gemini"},
    "hosts/claude/protocol.py": {"codex", "copilot", "cursor", "gemini"},
    "hosts/copilot/host.py": {"claude"},
    "hosts/copilot/protocol.py": {"claude"},
    "hosts/cursor/__init__.py": {"claude"},
}


def test_only_its_own_folder_knows_an_agents_host():
    agents = [path.parent.name for path in PACKAGE.glob("hosts/*/agent.py")]
    assert "claude" in agents
    for agent in agents:
        for name, text in SOURCES.items():
            # These two folders are part of the formats, whichever agent is at work.
            text = text.replace(".claude/plans", "").replace('".claude/"', "")
            if agent in text.lower() and agent not in NAMING_OTHERS.get(name, ()):
                assert name.startswith(f"hosts/{agent}/"), (name, agent)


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
    assert folders - {"faults", "gzkit", "released"} == packages


def test_the_page_names_every_package():
    page = (CHECKOUT / "docs/architecture.md").read_text()
    for path in PACKAGE.glob("*/__init__.py"):
        assert f"`{path.parent.name}/`" in page
