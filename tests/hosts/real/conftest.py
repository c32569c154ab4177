"""The real Codex, Copilot and Gemini, with no network but a scripted API."""

import os
from pathlib import Path

import pytest

from tests.hosts.claude.real.conftest import namespace  # noqa: F401
from tests.hosts.real.programs import PROGRAMS


@pytest.fixture(scope="session")
def installed():
    if "GZHOOKS_AGENTS" not in os.environ:
        pytest.skip("GZHOOKS_AGENTS does not name a folder where npm installed them")
    return Path(os.environ["GZHOOKS_AGENTS"])


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def agent_named(installed, namespace, home, cache):  # noqa: F811
    return lambda name: PROGRAMS[name](installed, namespace, home, cache)
