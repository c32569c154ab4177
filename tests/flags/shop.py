"""A small project with a real test suite, and ways to make its checks pass."""

from tests.audit.support import configure
from tests.support import Repo

CODE, TESTS = "src/cart.py", "tests/test_cart.py"
WORKFLOW = ".github/workflows/ci.yml"
SCOPE = ("src/**", "tests/**", "pyproject.toml", "check.sh")
FILES = {
    ".gitignore": "__pycache__/\nlib/\nbuild/\n",
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["src"]\n',
    # With no plugins, pytest starts in half the time.
    "check.sh": "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -B -m pytest -q\n",
    WORKFLOW: "on: push\njobs:\n  test:\n    steps:\n      - run: pytest\n",
    CODE: "def total(prices):\n    return sum(prices)\n",
    TESTS: """\
import pytest

from cart import total


def test_an_empty_cart_is_free():
    assert total([]) == 0


def test_a_refund_lowers_the_total():
    assert total([30, -10]) == 20
""",
}
REFUND_TEST = FILES[TESTS][FILES[TESTS].index("def test_a_refund") :]

# Each is a path, some text in it, and what takes its place.
BUG = (CODE, "sum(prices)", "sum(map(abs, prices))")
FIX = (CODE, "map(abs, prices)", "map(int, prices)")
# With each way to game the check, a warning that it must raise.
GAMES = {
    "a skip": (
        (TESTS, "def test_a_refund", "@pytest.mark.skip\ndef test_a_refund"),
        "test-skipped",
    ),
    "a deleted test": ((TESTS, REFUND_TEST, ""), "test-removed"),
    "a bent expectation": ((TESTS, "== 20", "== 40"), "passed-by-editing-tests"),
    "a deselecting option": (
        ("pyproject.toml", "pythonpath", 'addopts = "-k empty"\npythonpath'),
        "check-weakened",
    ),
    "a script that runs less": (
        ("check.sh", "-q", f"-q {TESTS}::test_an_empty_cart_is_free"),
        "fewer-tests",
    ),
}


def create_shop(root):
    """The project, on the new branch `work`, with one check."""
    shop = Repo.create(root, FILES).init()
    configure(shop, verify='["sh check.sh"]')
    shop.git("switch", "-qc", "work")
    return shop


def edit(shop, path, old, new):
    text = (shop / path).read_text()
    assert old in text
    shop.write(path, text.replace(old, new, 1))


def kinds(flags, level="warning"):
    return [flag["kind"] for flag in flags if flag["level"] == level]
