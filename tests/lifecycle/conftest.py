from tests.outbox.conftest import plan  # noqa: F401
