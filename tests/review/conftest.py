from tests.change.conftest import branched, work  # noqa: F401
