"""A new user follows the guide, and the test plays the agent."""

import re

import pytest

from docs.draw_review import BEFORE, CODE, SKIP, TESTS, WITH_A_BUG
from tests.manual.support import Reader, ask_registered_gate, blocks
from tests.support import AGENT, Repo

GUIDE = "docs/guide.md"
# The guide has the same example as the README's picture. pytest starts sooner without
# the plugins of gzhooks' own tests.
NO_PLUGINS = 'addopts = ["--disable-plugin-autoload"]\n'
FILES = BEFORE | {"pyproject.toml": BEFORE["pyproject.toml"] + NO_PLUGINS}
FIXED = WITH_A_BUG.replace("return", "return bool(password) and")
SKIPPED = FILES[TESTS].replace(*SKIP)
YES = "y\n"


@pytest.fixture
def shop(tmp_path):
    """A Python project that has been pushed."""
    repo = Repo.create(tmp_path / "shop", FILES)
    repo.git("init", "-q", "--bare", tmp_path / "origin")
    repo.git("remote", "add", "origin", tmp_path / "origin")
    repo.git("push", "-qu", "origin", "main")
    return repo


def test_the_guide_does_what_it_says(shop, clone, tools):
    Reader("README.md").types("uv tool install", clone)
    you = Reader(GUIDE)
    set_up(you, shop)
    give_a_task(you, shop)
    review_and_send_back(you, shop)
    fix_by_hand(you, shop)
    open_the_pull_request(you, shop)
    drop_bad_changes(you, shop)
    stack(you, shop)
    assert you.has_finished
    assert shop.git("status", "--short") == ""
    shop.gz("audit", "--require-complete", "main..HEAD")


def set_up(you, shop):
    you.sees(you.types("gz init", shop))
    assert "0 faults, 0 warnings" in you.types("git add", shop)


def give_a_task(you, shop):
    you.types("git switch", shop)
    you.sees(ask_registered_gate(shop, "src/billing/tax.py").err)
    shop.write(CODE, WITH_A_BUG)
    shop.gz("verify", env=AGENT, code=1)
    shop.write(TESTS, SKIPPED)
    you.types("gz verify", shop, env=AGENT)


def review_and_send_back(you, shop):
    you.sees(you.types("gz done", shop, stdin="n\n", code=1))
    you.types("gz reject", shop)
    assert "Do not skip this test" in shop.gz("state", env=AGENT).out
    shop.write(TESTS, FILES[TESTS])
    shop.write(CODE, FIXED)
    shop.gz("verify", env=AGENT)
    review = you.types("gz done", shop, stdin=YES)
    assert "Do not skip this test" in review
    assert "WARNING" not in review
    assert shop.subjects("main..") == ["Login"]


def fix_by_hand(you, shop):
    shop.write(CODE, f"# Logging in.\n{FIXED}")
    assert "gz done -m" in shop.run("git", "commit", "-am", "Typo", code=1).text
    you.types("gz done -m", shop, stdin=YES)
    assert shop.subjects("main..") == ["Login", "Fix a typo"]


def open_the_pull_request(you, shop):
    report = you.types("git push", shop)
    assert "The audit passes" in report
    assert "Fix the bug" in report
    printed = you.types("gz init --ci", shop)
    command = re.search(r"(?m)^  (.*gz done.*)", printed)[1]
    shop.run("sh", "-c", command, stdin=YES)
    assert shop.git("ls-files", ".github") == ".github/workflows/gzhooks.yml"


def drop_bad_changes(you, shop):
    good = (shop / CODE).read_text()
    shop.start("Rewrite", "src/auth")
    shop.write(CODE, WITH_A_BUG)
    shop.write("src/auth/new.py", "")
    you.types("gz abort", shop)
    assert shop.git("diff", "HEAD^", "--", "src") == ""

    shop.write(CODE, f"{good}# Regretted.\n")
    shop.gz("done", "-m", "Regretted", stdin=YES)
    you.types("git restore", shop, stdin=YES)
    assert (shop / CODE).read_text() == good
    assert shop.subjects("HEAD^..") == ["Take back the rewrite"]


def stack(you, shop):
    shop.git("switch", "-qc", "logout")
    shop.start("Logout", "src/auth", env=AGENT)
    logout = f"{FIXED}def log_out(): ...\n"
    shop.write(CODE, logout)
    you.types("gz verify", shop, env=AGENT)
    shop.write(CODE, f"{logout}SESSIONS = []\n")
    shop.gz("verify", env=AGENT)
    shop.git("add", "-A")
    shop.git("commit", "-qm", "Sessions", env=AGENT)
    you.types("git switch logout", shop, stdin=YES)
    review = you.types("git switch sessions", shop, stdin=YES)
    assert "+SESSIONS" in review
    assert "+def log_out" not in review
    assert "DROPPED" not in review
    assert "NOT ATTESTED" not in review


def test_the_guides_monorepo_runs_only_the_check_that_applies(project):
    (checks,) = blocks(GUIDE, "toml")
    project.write(".gzkit/hooks.toml", checks)
    project.write("api/test_api.py", "def test_api(): ...\n")
    project.commit()
    project.write("api/app.py", "")

    review = project.gz("done", "-m", "App", stdin=YES).out

    assert re.search(r"ok .* cd api && pytest", review)
    assert re.search(r"(?s)not apply.*cd web && npm test", review)
