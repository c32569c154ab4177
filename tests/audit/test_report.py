"""`gz report`."""

import json
import re

import pytest
from markdown_it import MarkdownIt

from tests.audit.support import CONFIG, LEDGER, audit, complete

NASTY = "a|b `` <img src=x> [link](http://x) @someone #1 **b** \\| \x1b[2J`"


@pytest.mark.quick_cases("folder")
def test_it_gives_each_run_and_what_nobody_attested(either, tmp_path):
    either.git("switch", "-qc", "pr")
    either.start("Log in", "src/**", verify=["echo 3 passed"])
    either.write("src/app.py", "x = 2\ny = 3\n")
    either.write("logo.png", b"\0")
    either.gz("allow", "logo.png")
    either.write("README.md", "# Left out\n")
    either.gz("done", stdin="y\n")
    made = either.git("rev-parse", "HEAD")
    either.write("src/hotfix.py", "")
    waived = either.commit("Hotfix\n\nOBPI-Waiver: it is down")

    text = either.gz("report", "main..HEAD", "--output").out

    assert (
        re.sub(r"in [\d.]+ s", "in 0 s", text)
        == f"""\
## Pipeline report

**The audit passes.** 2 commits, 1 completed run, 1 unattested file, 1 exception.

### Attested by nobody

| File | | Added | Removed |
|---|---|--:|--:|
| `README.md` | changed | 1 | 1 |

### Exceptions

- {waived[:10]} waiver: `it is down`, for `src/hotfix.py`

### `Log in`

- `log-in` is completed in {made[:10]}, attested by `Dev One`
- Taken into the scope by hand: `logo.png`
- **Left out:** 1 other changed file, which the checks could see
- **The checks ran on other content** than that commit holds
- Passed `echo 3 passed` in 0 s: `3 passed`

| File | | Added | Removed |
|---|---|--:|--:|
| `logo.png` | added |  |  |
| `src/app.py` | changed | 2 | 1 |
| All 2 files |  | 2 | 1 |
"""
    )
    in_ci = either.clone(tmp_path / "ci", "--bare").gz("report", "main..pr").out
    assert in_ci == text.replace(": `3 passed`", "")


def test_it_has_no_output_unless_that_is_asked_for(project):
    project.git("switch", "-qc", "pr")
    project.start(verify=["printf 'hunter%s' 2"])
    project.write("src/app.py", "x = 2\n")
    project.gz("done", stdin="y\n")

    for form in ((), ("--json",)):
        assert "hunter2" not in project.gz("report", "main..", *form).out
        assert "hunter2" in project.gz("report", "main..", "--output", *form).out


@pytest.mark.quick_cases("one commit")
def test_it_says_when_the_checks_ran_on_other_content(any_commits):
    repo = any_commits
    repo.git("branch", "release")
    complete(repo, {"src/helper.py": ""}, title="Helper")
    repo.git("switch", "-qc", "pr")
    repo.start("Fix", verify=["test -e src/helper.py"])
    repo.write("src/app.py", "import helper\n")
    repo.gz("done", stdin="y\n")
    assert "other content" not in repo.gz("report", "main..pr").out

    repo.git("switch", "-qc", "backport", "release")
    repo.git("cherry-pick", "main..pr")

    assert "The checks ran on other content" in repo.gz("report", "release..").out


def test_a_cherry_pick_is_reported_without_the_runs_whose_events_came_along(project):
    project.git("switch", "-qc", "pr")
    for name in ("first", "second"):
        project.start(name)
        project.write(f"src/{name}.py", name)
        project.gz("done", stdin="y\n")
    project.git("switch", "-qc", "picked", "main")
    project.git("cherry-pick", "pr")
    assert len({event["id"] for event in project.events()}) == 2

    report = project.gz("report", "main..", "--json").json

    (run,) = report["runs"]
    assert [file["path"] for file in run["files"]] == ["src/second.py"]
    assert report["problems"] == []


def test_unfinished_work_is_named_and_the_report_itself_does_not_fail(project):
    project.git("switch", "-qc", "pr")
    project.start(verify=["false"])
    project.write("src/app.py", "x = 2\n")
    project.gz("verify", code=1)
    project.commit()

    text, report = (
        project.gz("report", "main..").out,
        project.gz("report", "main..", "--json").json,
    )

    assert "**The audit fails.**" in text
    assert "`login` is **unfinished**, at verify\n- **Failed** `false`" in text
    assert [problem["code"] for problem in report["problems"]] == ["NOT_COMPLETED"]
    assert report["unattested"] == [
        {
            "path": "src/app.py",
            "status": "changed",
            "added": 1,
            "removed": 1,
            "guarded": True,
            "renamed_from": None,
            "old_mode": "100644",
            "new_mode": "100644",
        }
    ]


def test_it_says_when_earlier_damage_hides_the_unfinished_runs(project):
    project.start()
    started = (project / LEDGER).read_text()
    project.write(LEDGER, "damage\n")
    project.commit()
    project.git("switch", "-qc", "pr")
    project.write(LEDGER, "damage\n" + started)
    project.commit()

    text = project.gz("report", "main..").out

    assert f"warning: `Unfinished runs cannot be listed. {LEDGER}:1: " in text
    assert audit(project, "main..", "--require-complete") == ([], [])


def test_it_says_when_an_unreadable_brief_hides_the_unfinished_runs(repo):
    repo.write(".gzkit/manifest.json", "{}")
    repo.write(CONFIG, 'gate = "always"\n')
    base = repo.commit()
    obpi_id = "OBPI-0.1.0-01-login"
    brief = f"design/adr/obpis/{obpi_id}.md"
    launch = {"event": "pipeline_launched", "id": obpi_id, "ts": "2026-01-01T00:00:00Z"}
    repo.write(brief, b"# Login\0")
    repo.write(LEDGER, json.dumps(launch) + "\n")
    repo.commit()

    text = repo.gz("report", f"{base}..").out

    assert f"Unfinished runs cannot be listed. Cannot read {brief}: " in text
    assert audit(repo, f"{base}..", "--require-complete") == ([], [])


def test_users_text_stays_text(project):
    project.git("switch", "-qc", "pr")
    project.git("config", "user.name", "@someone *x*")
    project.start(NASTY, verify=[f"echo '{NASTY}'"])
    for path in (f"src/{NASTY}\n# Heading", f"other {NASTY}"):
        project.write(path.replace("//", "_"), "")
    project.gz("done", "--all", stdin="y\n")
    project.write("src/`", "")
    project.commit(f"Hotfix\n\nOBPI-Waiver: {NASTY}")

    text = project.gz("report", "main..", "--output").out

    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    inline = [child for token in tokens for child in token.children or ()]
    spans = [token.content for token in inline if token.type == "code_inline"]
    assert sum("<img src=x>" in span for span in spans) == 6
    assert NASTY.replace("\x1b", "\\x1b") in spans
    outside = "".join(each.content for each in inline if each.type != "code_inline")
    assert not set(outside) & set("@<[#|`\x1b")


def test_a_large_change_fits_a_pull_request(project):
    project.git("switch", "-qc", "pr")
    complete(project, {f"src/{number}.py": "x\n" for number in range(600)})

    text = project.gz("report", "main..").out

    assert "| All 600 files, with 550 that are not listed |  | 600 | 0 |" in text
    assert len(project.gz("report", "main..", "--json").json["runs"][0]["files"]) == 600


@pytest.mark.quick_cases()
def test_a_report_of_many_runs_is_cut_to_fit_with_the_problems_first(project):
    project.git("switch", "-qc", "pr")
    folder = "\xe9" * 120
    for run in range(6):
        names = (f"src/{run}/{folder}/{'n' * 150}{n}.py" for n in range(40))
        complete(project, dict.fromkeys(names, ""), title=f"Run {run}")
    project.write("src/test_app.py", "")
    project.commit()

    text = project.gz("report", "main..").out

    assert 45_000 < len(text.encode()) <= 65_536
    assert re.findall(r"(?m)^### (.*)", text)[0] == "Problems"
    assert re.search(r"\*\*Cut to fit:\*\* 3 runs\. .*\n\Z", text)
    assert len(project.gz("report", "main..", "--json").json["runs"]) == 6
