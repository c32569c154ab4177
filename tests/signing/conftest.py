import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.signing.support import trust
from tests.support import eventually


@pytest.fixture
def branch(project, keys):
    """A project that trusts two people, on a new branch."""
    trust(project, keys.one, keys.two)
    project.git("switch", "-qc", "work")
    return project


@pytest.fixture
def ssh_agent(monkeypatch):
    """An agent of the test's own, with no way to ask for a confirmation."""
    # The path of a socket must be shorter than pytest's are.
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "agent")
        command = ["ssh-agent", "-D", "-a", socket]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as agent:
            eventually(socket.exists)
            monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
            yield
            agent.terminate()
