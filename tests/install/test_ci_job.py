"""`gz init --ci`, and what `gz doctor` and `gz uninstall` do with its job."""

import json
import shutil
import sys

import pytest
import yaml

from tests.audit.support import audit
from tests.support import Repo

WORKFLOW, GITLAB = ".github/workflows/gzhooks.yml", ".gitlab-ci.yml"
FILES = {"github": WORKFLOW, "gitlab": GITLAB}
URL, OLD, NEW = "https://example.com/team/gzhooks.git", "a" * 40, "b" * 40
THEIRS = "# Ours\nstages: [build, deploy]\n\nbuild:\n  stage: build\n  script: [make]\n"
RULE = "workflow:\n  rules:\n    - if: {}\n"
forges = pytest.mark.parametrize("forge", FILES)


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Makes gzhooks seem to have been installed from somewhere."""
    site = Repo(tmp_path / "site/gzhooks-1.dist-info")
    site.write("METADATA", "Name: gzhooks\nVersion: 1\n")
    monkeypatch.setattr(sys, "path", [str(tmp_path / "site"), *sys.path])

    def install(url, commit=None):
        record = {"vcs_info": {"vcs": "git", "commit_id": commit}} if commit else {}
        site.write("direct_url.json", json.dumps({"url": url, **record}))

    install(URL, OLD)
    return install


def init(repo, forge, *flags, **options):
    return repo.gz("init", "--no-git-hooks", "--ci", forge, *flags, **options)


def findings(repo):
    found = repo.gz("doctor", "--json", code=None).json["findings"]
    return [
        (each["status"], each["message"]) for each in found if each["check"] == "ci"
    ]


@forges
def test_it_is_written_once_checked_and_removed(repo, installed, forge):
    assert FILES[forge] in init(repo, forge, "--json").json["changed"]
    assert f"git+{URL}@{OLD}" in (repo / FILES[forge]).read_text()
    assert init(repo, forge, "--json").json["changed"] == []
    assert findings(repo) == [("ok", f"{FILES[forge]} runs `gzhooks ci`.")]
    repo.commit()

    teammate = repo.clone(repo.root.parent / "teammate")
    for each in (repo, teammate):
        assert f"Removed {FILES[forge]}" in each.gz("uninstall").out
        assert findings(each) == []


def test_the_workflow_can_only_read_and_installs_before_it_checks_out(repo, installed):
    init(repo, "github")
    workflow = yaml.safe_load((repo / WORKFLOW).read_text())
    install, checkout, run = workflow["jobs"]["gzhooks"]["steps"]

    assert workflow["permissions"] == {"contents": "read", "pull-requests": "read"}
    assert "pipx install" in install["run"]
    assert checkout["with"]["persist-credentials"] is False
    assert run["run"] == "gzhooks ci --approvals"


@forges
@pytest.mark.parametrize("theirs", ["", THEIRS], ids=["new", "existing"])
@pytest.mark.quick_cases("new-gitlab", "existing-github")
def test_the_file_passes_its_schema(repo, installed, forge, theirs):
    if theirs:
        repo.write(GITLAB, theirs)
    init(repo, forge)
    schema = {"github": "github-workflows", "gitlab": "gitlab-ci"}[forge]
    check = ("check-jsonschema", "--builtin-schema", f"vendor.{schema}", FILES[forge])

    repo.run(*check)
    text = (repo / FILES[forge]).read_text()
    repo.write(
        FILES[forge], text.replace("steps:", "stairs:").replace("needs:", "wants:")
    )
    repo.run(*check, code=1)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflow_passes_actionlint(repo, installed):
    init(repo, "github")
    repo.run("actionlint", WORKFLOW)
    repo.write(
        WORKFLOW, (repo / WORKFLOW).read_text().replace("github.token", "nothing")
    )
    repo.run("actionlint", WORKFLOW, code=1)


def test_the_printed_command_commits_it_in_a_project_that_is_set_up(repo, installed):
    repo.gz("init")
    repo.commit("Set up")
    lines = repo.gz("init", "--ci", "github").out.splitlines()

    repo.run("sh", "-c", lines[lines.index("Commit the set-up:") + 1], stdin="y\n")

    assert repo.git("status", "--porcelain") == ""
    assert audit(repo, "HEAD~..", "--require-complete") == ([], [])


def test_a_project_in_a_folder_puts_it_at_the_top(repo, installed):
    init(repo, "github", "src")
    init(repo, "github", "tests")
    repo.commit()
    repo.gz("uninstall", cwd="src")
    assert (repo / WORKFLOW).exists()
    repo.gz("uninstall", cwd="tests")
    assert not (repo / ".github").exists()


# Where gzhooks came from


@pytest.mark.parametrize(
    "address",
    [
        "https://me:token@example.com/team/gzhooks.git",
        "git+https://example.com/team/gzhooks.git",
        "git@example.com:team/gzhooks.git",
        "ssh://git@example.com/team/gzhooks.git",
    ],
)
def test_a_runner_gets_a_url_that_needs_no_secret(repo, address):
    init(repo, "github", "--repo", f"{address}@{NEW}")
    assert f" git+{URL}@{NEW}\n" in (repo / WORKFLOW).read_text()


@pytest.mark.parametrize("url", ["ssh://git@host:team/x", "https://[x/y", "../gone"])
def test_an_address_that_is_no_url_is_refused(repo, url):
    error = repo.refusal("init", "--ci", "github", "--repo", f"{url}@{NEW}")
    assert error["code"] == "BAD_REPO"


def test_a_given_repository_is_pinned_for_the_job_alone(repo, tmp_path):
    source = Repo.create(tmp_path / "a b$(x)${{ y }}#")
    repo.gz("init", "--ci", "github", "--repo", source.root)

    text = (repo / WORKFLOW).read_text()
    commit = source.git("rev-parse", "HEAD")
    assert f"/a%20b%24%28x%29%24%7B%7B%20y%20%7D%7D%23@{commit}\n" in text
    assert not (repo / ".pre-commit-config.yaml").exists()
    repo.gz("init", "--no-git-hooks", "--repo", source.root, code=2)


def test_a_clones_commit_is_pinned_only_if_its_origin_has_it(repo, installed, tmp_path):
    clone = Repo.create(tmp_path / "origin").clone(tmp_path / "gzhooks")
    clone.git("remote", "set-url", "origin", URL)
    installed(clone.root.as_uri())
    pushed = clone.git("rev-parse", "HEAD")
    assert f"@{pushed}" in init(repo, "github", "--dry-run").out

    clone.commit("Not pushed")
    assert repo.refusal("init", "--ci", "github")["hint"].endswith(f"--repo {URL}")


@forges
def test_if_it_cannot_tell_it_asks_and_changes_nothing(repo, installed, forge):
    installed("file:///downloads/gzhooks.whl")

    hint = repo.refusal("init", "--ci", forge)["hint"]

    assert hint.endswith(f"gz init --ci {forge} --repo URL")
    assert repo.git("status", "--porcelain", "--ignored") == ""


# A file of the user's


@forges
@pytest.mark.quick_cases("github")
def test_an_edited_job_keeps_its_edits(repo, installed, forge):
    init(repo, forge)
    edited = (
        (repo / FILES[forge])
        .read_text()
        .replace("gzhooks ci", "gzhooks ci --signers 2")
    )
    repo.write(FILES[forge], edited)
    repo.commit()
    installed(URL, NEW)
    assert "another commit" in findings(repo)[0][1]

    init(repo, forge)
    assert (repo / FILES[forge]).read_text() == edited
    repo.gz("init", "--upgrade", "--no-git-hooks")
    assert (repo / FILES[forge]).read_text() == edited.replace(OLD, NEW)
    repo.commit()
    teammate = repo.clone(repo.root.parent / "teammate")
    for each in (repo, teammate):
        assert f"{FILES[forge]} still runs" in each.gz("uninstall").out
        assert "--signers 2" in (each / FILES[forge]).read_text()


def test_an_upgrade_leaves_a_job_from_another_repository(repo, installed):
    init(repo, "github", "--repo", f"https://example.com/fork@{NEW}")
    assert "--repo URL" in repo.gz("init", "--upgrade", "--no-git-hooks").out
    assert (
        repo.gz("init", "--upgrade", "--no-git-hooks", "--json").json["changed"] == []
    )


def test_another_jobs_library_is_not_taken_for_us(repo):
    other = "lib:\n  script: [pip install git+https://example.com/lib@v1]\n"
    repo.write(GITLAB, other + "audit:\n  image: ours\n  script: [gzhooks ci]\n")
    init(repo, "gitlab")

    assert [status for status, _ in findings(repo)] == ["ok"]
    error = repo.refusal("init", "--ci", "gitlab", "--repo", f"{URL}@{NEW}")
    assert error["code"] == "BAD_CI_FILE"


def test_a_job_with_a_step_added_after_a_comment_is_not_removed(repo, installed):
    init(repo, "github")
    longer = (repo / WORKFLOW).read_text() + "\n# Ours\n      - run: make test\n"
    repo.write(WORKFLOW, longer)
    repo.gz("uninstall")
    assert (repo / WORKFLOW).read_text() == longer


SAVED_AS = {
    "plain": THEIRS.encode(),
    "windows": b"\xef\xbb\xbf" + THEIRS.replace("\n", "\r\n").encode(),
    "mixed": THEIRS.replace("\n", "\r\n", 2).encode(),
    "with a header": b"spec:\n  inputs: {}\n---\n" + THEIRS.encode(),
    "with a tag": THEIRS.encode() + b"other:\n  script: !reference [build, script]\n",
}


@pytest.mark.parametrize("theirs", SAVED_AS.values(), ids=SAVED_AS)
def test_gitlabs_file_only_gains_and_loses_the_job(repo, installed, theirs):
    repo.write(GITLAB, theirs)
    init(repo, "gitlab")
    longer = (repo / GITLAB).read_bytes()
    assert longer.startswith(theirs)
    assert b"gzhooks:\n  stage: build\n" in longer.replace(b"\r\n", b"\n")
    assert longer.endswith(b"\r\n") == (b"\r\n" in theirs)
    repo.commit()

    teammate = repo.clone(repo.root.parent / "teammate")
    teammate.gz("uninstall")
    assert (teammate / GITLAB).read_bytes() == theirs


@pytest.mark.parametrize(
    ("theirs", "variable"),
    [
        ("", "$CI_PIPELINE_SOURCE"),
        ("# Nothing yet", "$CI_PIPELINE_SOURCE"),
        (THEIRS + "  only: [merge_requests]", "$CI_PIPELINE_SOURCE"),
        (THEIRS + "# only: [merge_requests]", "$CI_COMMIT_BRANCH"),
        (THEIRS + "  except: [merge_requests]", "$CI_COMMIT_BRANCH"),
        (RULE.format("$CI_MERGE_REQUEST_IID"), "$CI_PIPELINE_SOURCE"),
        (RULE.format("$X == 'merge_request_event'"), "$CI_PIPELINE_SOURCE"),
        (RULE.format("$X != 'merge_request_event'"), "$CI_COMMIT_BRANCH"),
        (RULE.format("$CI_MERGE_REQUEST_ID\n      when: never"), "$CI_COMMIT_BRANCH"),
    ],
)
def test_gitlabs_job_runs_in_the_pipeline_of_the_others(
    repo, installed, theirs, variable
):
    repo.write(GITLAB, theirs)
    init(repo, "gitlab")
    (rule,) = yaml.safe_load((repo / GITLAB).read_text())["gzhooks"]["rules"]
    assert rule["if"].startswith(variable)


@pytest.mark.parametrize(
    ("forge", "theirs"),
    [
        ("github", "on: push\n"),
        ("gitlab", "gzhooks:\n  script: [make]\n"),
        ("gitlab", "build: [\n"),
        ("gitlab", b"# caf\xe9\n"),
        ("gitlab", "{build: {script: [make]}}\n"),
        ("gitlab", THEIRS + "...\n"),
    ],
)
def test_a_file_that_cannot_take_it_is_left_alone(repo, installed, forge, theirs):
    repo.write(FILES[forge], theirs)
    repo.commit()
    assert repo.refusal("init", "--ci", forge)["code"] == "BAD_CI_FILE"
    assert repo.git("status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize(
    ("old", "new", "status", "said"),
    [
        ("  merge_group:\n", "", "warning", "does not run on merge_group"),
        (f"@{OLD}", "@main", "warning", "no fixed commit"),
        ("jobs:", "jobs: [", "fault", "is not YAML"),
    ],
)
def test_doctor_names_what_is_wrong_with_it(repo, installed, old, new, status, said):
    init(repo, "github")
    repo.write(WORKFLOW, (repo / WORKFLOW).read_text().replace(old, new))
    ((found, message),) = findings(repo)
    assert (found, said in message) == (status, True)


def test_doctor_warns_of_a_workflow_that_fails_on_forks(project):
    project.write(".github/workflows/audit.yml", "env: ${{ vars.GZHOOKS_URL }}\n")
    assert "fails on a fork" in findings(project)[0][1]
