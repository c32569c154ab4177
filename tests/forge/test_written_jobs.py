"""The jobs that `gz init --ci` writes, run step by step from a real installation."""

import json
import os
import re
import sys
from unittest.mock import patch

import pytest
import yaml

from tests.audit.support import complete
from tests.change.support import F, G, long, on_main
from tests.forge.conftest import octokit_file
from tests.forge.stand_in import TOKEN
from tests.forge.support import commands_in, job_variables
from tests.support import BIN, Repo, clone_of_gzhooks

# Whatever hash the project uses, uv installs only from a repository that uses this one.
SHA_1 = {"GIT_DEFAULT_HASH": "sha1"}


def written(repo, forge, file, tmp_path):
    with patch.dict(os.environ, SHA_1):
        source = clone_of_gzhooks(tmp_path / "gzhooks")
    repo.git("switch", "-q", "main")
    repo.gz("init", "--no-git-hooks", "--ci", forge, "--repo", source.root)
    repo.gz("done", "-m", "Add the job", stdin="y\n")
    repo.git("switch", "-qC", "work")
    return yaml.safe_load((repo / file).read_text())


def with_traps(repo, tmp_path):
    """Commit modules that would replace an installer's, if it ran in the checkout."""
    for name in ("pip/__main__", "venv", "sitecustomize", "gzhooks/__init__"):
        repo.write(f"{name}.py", f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    return repo.commit()


def example(name, action):
    """GitHub's own example of this event."""
    events = json.loads(
        octokit_file("webhooks-examples/api.github.com/index.json").read_text()
    )
    (examples,) = (event["examples"] for event in events if event["name"] == name)
    return next(each for each in examples if each["action"] == action)


class Runner:
    """Runs a workflow's steps as GitHub's runner does. It knows one action."""

    def __init__(self, workflow, origin, folder, path, github):
        self.workflow, self.origin, self.github = workflow, origin, github
        self.folder, self.path, self.jobs = folder, path, 0

    def run(self, name, event, sha):
        # YAML 1.1 reads `on` as true.
        trigger = self.workflow[True][name] or {"types": [event["action"]]}
        assert event["action"] in trigger["types"]
        self.jobs += 1
        job = self.folder / f"job-{self.jobs}"
        for each in ("temp", "workspace"):
            (job / each).mkdir(parents=True)
        workspace = Repo(job / "workspace")
        context = {
            "github": {"event": event, "sha": sha, "token": TOKEN},
            "runner": {"temp": str(job / "temp")},
        }
        variables = job_variables(job, event, name, self.github) | {
            "PATH": f"{job}/bin{os.pathsep}{self.path}",
            "PIPX_HOME": str(job / "pipx"),
            "PIPX_BIN_DIR": str(job / "bin"),
            "PIPX_DEFAULT_PYTHON": os.path.realpath(sys.executable),
            **SHA_1,
        }
        for step in self.workflow["jobs"]["gzhooks"]["steps"]:
            step = evaluated(step, context)
            if "uses" in step:
                assert step["uses"].startswith("actions/checkout@")
                self._check_out(workspace, step["with"])
                continue
            result = workspace.run(
                *("bash", "-ec", step["run"]),
                cwd=step.get("working-directory", "."),
                env=variables | step.get("env", {}),
                code=None,
            )
            if result.code:
                break
        summary = job / "summary.md"
        result.summary = summary.read_text() if summary.exists() else ""
        return result

    def _check_out(self, workspace, settings):
        assert settings["fetch-depth"] == 0
        workspace.git("init", "-q")
        workspace.git("remote", "add", "origin", self.origin.root.as_uri())
        workspace.git("fetch", "-q", "origin")
        workspace.git("fetch", "-q", "origin", settings["ref"])
        workspace.git("checkout", "-q", settings["ref"])
        # With no credentials kept, a private repository cannot be fetched again.
        workspace.git("remote", "set-url", "origin", self.folder / "no-access")


def evaluated(value, context):
    if isinstance(value, dict):
        return {key: evaluated(each, context) for key, each in value.items()}

    def look_up(name):
        found = context
        for key in name.strip().split("."):
            found = found.get(key, {})
        return found

    def first_set(expression):
        return next(filter(None, map(look_up, expression[1].split("||"))))

    return (
        re.sub(r"\$\{\{(.*?)\}\}", first_set, value)
        if isinstance(value, str)
        else value
    )


@pytest.mark.usefixtures("octokit")
def test_the_workflow_for_a_request_a_fork_and_a_queue(
    work, github, bare_path, tmp_path
):
    workflow = written(work, "github", ".github/workflows/gzhooks.yml", tmp_path)
    (tmp_path / "tools").mkdir()
    for tool in ("pipx", "uv"):
        (tmp_path / "tools" / tool).symlink_to(BIN / tool)
    path = f"{tmp_path}/tools{os.pathsep}{bare_path}"
    runner = Runner(workflow, work, tmp_path, path, github)

    def about(event, head, *, fork=False):
        request = event["pull_request"]
        request["base"] |= {"ref": "main", "sha": work.git("rev-parse", "main")}
        request["head"]["sha"] = head
        request["head"]["repo"] |= (
            {"fork": fork, "full_name": "outsider/shop"} if fork else {}
        )
        return event

    complete(work, {F: long(line10="ours")})
    on_main(work, {F: long(line12="theirs")})
    attested = work.git("rev-parse", "HEAD")
    work.git("switch", "-qc", "gh-readonly-queue/main/pr-2", "main")
    work.git("merge", "-q", "--no-ff", "--no-edit", "work")
    merged = work.git("rev-parse", "HEAD")

    request = runner.run(
        "pull_request", about(example("pull_request", "opened"), attested), merged
    )
    assert (request.code, github.calls) == (0, []), request.text
    assert "**The audit passes.**" in request.summary

    queue = example("merge_group", "checks_requested")
    queue["merge_group"] |= {
        "head_sha": merged,
        "base_sha": work.git("rev-parse", "main"),
    }
    result = runner.run("merge_group", queue, merged)
    assert (result.code, "only the ledger" in result.summary) == (0, True)

    # A fork's commits are on no branch.
    work.git("switch", "-q", "--detach", "main")
    work.write(G, long(line1="from outside"))
    head = with_traps(work, tmp_path)
    work.git("update-ref", "refs/pull/2/head", head)
    pushed = about(example("pull_request", "synchronize"), head, fork=True)
    fork = runner.run("pull_request", pushed, merged)
    assert (fork.code, commands_in(fork.out)[0][1]["title"]) == (1, "NOT_APPROVED")

    review = about(example("pull_request_review", "submitted"), head, fork=True)
    github.review("maintainer", head, number=review["pull_request"]["number"])
    fork = runner.run("pull_request_review", review, merged)
    assert (fork.code, "by maintainer" in fork.summary) == (0, True)
    assert not (tmp_path / "ran").exists()


@pytest.mark.full
def test_gitlabs_job(work, bare_path, tmp_path):
    job = written(work, "gitlab", ".gitlab-ci.yml", tmp_path)["gzhooks"]
    base, head = work.git("rev-parse", "main"), with_traps(work, tmp_path)
    checkout = work.clone(tmp_path / "job")
    checkout.run(sys.executable, "-I", "-m", "venv", tmp_path / "image")
    variables = {name: str(value) for name, value in job["variables"].items()}
    variables |= {
        "PATH": f"{tmp_path}/image/bin{os.pathsep}{bare_path}",
        **SHA_1,
        "GITLAB_CI": "true",
        "CI_COMMIT_SHA": head,
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": base,
    }

    checkout.run("bash", "-ec", "\n".join(job["script"]), env=variables, code=1)

    report = json.loads(
        (checkout / job["artifacts"]["reports"]["codequality"]).read_text()
    )
    assert {each["check_name"] for each in report} == {"NO_RUN", "NOT_COMPLETED"}
    assert not (tmp_path / "ran").exists()
