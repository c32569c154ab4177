"""`gz state --short`."""

import json
import re

from tests.support import CHECKOUT, Repo


def line(repo, **options):
    return repo.gz("state", "--short", **options).out


def test_one_line_says_where_your_most_urgent_run_stands(project, tmp_path):
    assert line(project) == "no run\n"
    project.start()
    assert line(project, cwd="src") == "login: implement\n"
    assert line(project, env={"GIT_AUTHOR_EMAIL": "two@example.com"}) == "no run\n"
    project.gz("pause", "--reason", "two\nlines")
    assert line(project) == "login: implement, blocked\n"

    search = project.start("Search")
    project.gz("verify")
    project.worktree(tmp_path / "side").start("Export")

    expected = "ceremony, ready for review (+2 more)"
    assert line(project) == f"search: {expected}\n"
    assert project.gz("state", "--short", "--json").json == {
        "line": f"{search}: {expected}"
    }


def test_it_never_fills_a_prompt_with_an_error(project, tmp_path):
    outside = Repo(tmp_path).gz("state", "--short")
    assert outside.text == ""
    project.write(".gzkit/ledger.jsonl", "damaged\n{}\n")
    assert project.gz("state", "--short").text == "unreadable: run gz doctor\n"


def test_the_manuals_status_line_works(project):
    page = (CHECKOUT / "docs/agents.md").read_text()
    (block,) = re.findall(r"(?s)```json\n(.*?statusLine.*?)```", page)
    project.start()
    command = json.loads(block)["statusLine"]["command"]
    assert project.run("sh", "-c", command, stdin="{}").out == "login: implement\n"
