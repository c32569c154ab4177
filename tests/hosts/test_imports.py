"""What a hook's process must not spend its time loading."""

import sys

import pytest

from tests.support import BIN


@pytest.mark.parametrize("hook", ["resume", "router", "approve", "resident"])
def test_msgspec_comes_without_typing_extensions(repo, hook):
    argv = (sys.executable, "-v", BIN / f"pipeline-{hook}.py")
    # The server answers bad input and goes on. The others refuse it.
    said = repo.run(*argv, stdin="?\n", code=0 if hook == "resident" else 1).err

    assert "import 'msgspec'" in said
    assert "import 'typing_extensions'" not in said


def test_a_commit_beside_lefthook_does_not_load_the_installer(repo):
    argv = (sys.executable, "-v", BIN / "gzhooks-hook", "pre-commit")
    said = repo.run(*argv, "--beside-lefthook").err

    assert "import 'gzhooks.hosts.git.commit'" in said
    assert "import 'gzhooks.install'" not in said
