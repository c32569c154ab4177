"""The rules come from the base, and no agent can change them."""

import pytest

from tests.audit.support import (
    ADR,
    CONFIG,
    EXCEPTION_MODE,
    audit,
    close_by_itself,
    configure,
    gate_refusal,
    passes,
)
from tests.change.support import COMPLETE, everywhere, follow_hint
from tests.support import AGENT

APP = {"src/app.py": "x = 2\n"}
BOT = {"GIT_AUTHOR_NAME": "dependabot[bot]"}


def on_main(repo, change):
    branch = repo.git("branch", "--show-current")
    repo.git("switch", "-q", "main")
    change()
    repo.commit("On the trunk")
    repo.git("switch", "-q", branch)


@pytest.mark.parametrize(
    "setting",
    [{"exempt_authors": '["Dev One"]'}, {"guarded": "[]"}, {"gate": '"planned"'}],
    ids=lambda setting: next(iter(setting)),
)
def test_a_branch_cannot_loosen_its_own_rules(project, setting):
    project.git("switch", "-qc", "pr")
    configure(project, **setting)
    project.write("src/app.py", "x = 2\n")
    project.commit()

    assert everywhere(project) == (["NO_RUN", "NOT_COMPLETED"], ["config"])

    # Nor does a merge make it so, in the whole history.
    project.git("switch", "-q", "main")
    project.git("merge", "--no-ff", "--no-edit", "pr")
    assert audit(project, "HEAD", COMPLETE)[0] == ["NO_RUN", "NOT_COMPLETED"]

    project.git("switch", "-q", "pr")
    project.git("branch", "-f", "main", "main^")
    follow_hint(project)
    assert everywhere(project)[0] == []


def test_a_whole_history_follows_the_trunks_config(project):
    configure(project, exempt_authors='["dependabot[bot]"]')
    project.write("src/app.py", "x = 2\n")
    project.git("commit", "-am", "Bump", env=BOT)
    configure(project, exempt_authors="[]")

    assert everywhere(project, "HEAD") == ([], ["config", "exempt-author", "config"])


def test_what_the_base_allows_counts_on_a_branch_from_before_that(project):
    project.git("switch", "-qc", "pr")
    project.write("src/app.py", "x = 2\n")
    project.git("commit", "-am", "Bump", env=BOT)
    on_main(project, lambda: configure(project, exempt_authors='["dependabot[bot]"]'))

    assert everywhere(project) == ([], ["exempt-author"])


def test_a_bound_waiver_counts_only_if_the_base_allows_those(project):
    project.git("switch", "-qc", "pr")
    allowing = configure(project, waive_humans="true")
    project.git_hook("prepare-commit-msg", 'pipeline-trailer.py "$@"')
    project.write("src/app.py", "x = 2\n")
    project.commit()

    assert everywhere(project, f"{allowing}..pr") == ([], ["waiver"])
    assert everywhere(project)[0] == ["NO_RUN", "NOT_COMPLETED"]


@pytest.mark.parametrize("has_run", [False, True])
def test_an_agent_cannot_commit_as_an_exempt_author(project, has_run):
    configure(project, exempt_authors='["dependabot[bot]"]')
    project.git_hook("pre-commit", "gzhooks-hook pre-commit")
    project.write("src/app.py", "x = 2\n")
    project.git("commit", "-am", "Bump", env=BOT)
    if has_run:
        project.start()
    project.write("src/app.py", "x = 3\n")

    amend = ("git", "commit", "-a", "--amend", "--no-edit")
    assert "may not commit as" in project.run(*amend, env=AGENT, code=1).err
    project.run("git", "commit", "-am", "Adapt", env=AGENT, code=int(not has_run))


RULES = {
    "config": lambda repo: repo.write(CONFIG, "verify = ['true']\n"),
    "no config": lambda repo: repo.git("rm", "-q", CONFIG),
    "no project": lambda repo: repo.git("rm", "-rq", ".gzkit"),
    "signers": lambda repo: repo.write(".gzkit/signers", "# Nobody\n"),
    "exception mode": lambda repo: repo.write(ADR, EXCEPTION_MODE),
    "gzkit's defaults": lambda repo: repo.write(".gzkit/manifest.json", "{}"),
    "an agent's hooks": lambda repo: repo.write(".codex/hooks.json", "{}"),
}


@pytest.mark.parametrize("change", RULES.values(), ids=RULES)
def test_only_a_human_commits_a_change_to_the_rules(project, change):
    configure(project, verify='["pytest"]')
    change(project)
    passes(project)

    said = gate_refusal(project, env=AGENT)

    assert "Only a human may commit a change to the rules" in said
    project.run("sh", "-c", said.splitlines()[-1], cwd="src")
    passes(project, add=(), env=AGENT)
    project.commit()
    assert {"config", "signers"} & set(audit(project, "HEAD^..")[1])


def test_an_agent_may_set_a_project_up_and_write_an_adr(repo):
    repo.gz("init", "--no-git-hooks")
    repo.write(ADR, EXCEPTION_MODE)
    passes(repo, env=AGENT)
    repo.commit()

    repo.write(ADR, EXCEPTION_MODE + "\nMore words.\n")
    repo.write("docs/design/adr/ADR-0.3.0-other.md", "# Other\n")
    repo.write(".claude/settings.json", "{}")
    assert passes(repo, env=AGENT) == ""


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_run_cannot_close_itself_by_an_adr_that_the_trunk_lacks(
    project, is_committed
):
    project.git("switch", "-qc", "pr")
    project.write(ADR, EXCEPTION_MODE)
    if is_committed:
        project.commit()

    assert "A human must run" in close_by_itself(project, APP, code=1).err

    (marker,) = project.state().values()
    assert marker["execution_mode"] == "normal"
    project.gz("done", stdin="y\n")
    assert everywhere(project)[0] == []


def test_nor_once_the_trunk_has_taken_that_back(project):
    project.write(ADR, EXCEPTION_MODE)
    project.commit()
    project.git("switch", "-qc", "pr")
    start = ("start", "Batch", "--allow", "src", "--parent", "ADR-0.2.0", "--json")
    obpi_id = project.gz(*start).json["obpi_id"]
    project.commit()
    on_main(project, lambda: project.write(ADR, "# Batch\n"))
    project.gz("verify")

    project.advance(obpi_id, "ceremony", env=AGENT)
    refusal = project.refusal("obpi", "pipeline", obpi_id, "--from=sync", "--commit")

    assert refusal["code"] == "NOT_ATTESTED"


def test_the_audit_lists_a_run_that_closed_itself_if_the_base_allows_that(project):
    before = project.git("rev-parse", "HEAD")
    project.write(ADR, EXCEPTION_MODE)
    project.commit()
    project.git("switch", "-qc", "pr")
    close_by_itself(project, APP)
    assert everywhere(project) == ([], ["self-closed"])
    assert everywhere(project, "HEAD") == ([], ["config", "self-closed"])

    # The branch brings the ADR, and then takes it away again.
    project.git("rm", "-q", ADR)
    project.commit()
    project.git("branch", "-f", "main", before)

    assert "closed itself" in project.gz("audit", "main..", code=1).out
    assert "src/app.py" in follow_hint(project)
    assert everywhere(project)[0] == []
