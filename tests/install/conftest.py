from tests.hosts.git.conftest import only, origin, runner_homes  # noqa: F401
