from tests.hosts.git.conftest import origin, runner_homes  # noqa: F401
