"""`gz ci` finds its range, and reports in the forge's own forms."""

import json

import pytest

from tests.audit.support import complete, configure
from tests.change.support import F, G, long, on_main
from tests.forge.support import ci, commands_in, job_variables, outcome, request_event
from tests.signing.support import trust
from tests.support import BIN, CHECKOUT

UNATTESTED = ["NO_RUN", "NOT_COMPLETED"]
TEST = "def test_it():\n    assert check()\n"
SKIPPED = "import pytest\n\n@pytest.mark.skip\n" + TEST


def by_hand(repo, path=F):
    repo.write(path, long(line1="by hand"))
    return repo.commit()


def trial_merge(repo):
    """Leave HEAD on the merge that a forge checks out. Gives the request's event."""
    event = request_event(repo)
    repo.git("switch", "-q", "--detach", "main")
    repo.git("merge", "-q", "--no-ff", "--no-edit", "work")
    return event


def test_it_audits_the_requests_own_head_and_not_the_trial_merge(work):
    complete(work, {F: long(line10="ours")})
    on_main(work, {F: long(line12="theirs")})

    result = ci(work, event=trial_merge(work), code=0)

    assert commands_in(result.out) == []
    assert "**The audit passes.** 2 commits, 1 completed run." in result.summary


def test_the_policy_is_that_of_the_base_branch_as_it_is_now(work, tmp_path):
    work.git("switch", "-q", "main")
    configure(work, exempt_authors='["Dev One"]')
    work.git("switch", "-qC", "work")
    by_hand(work)
    event = request_event(work)
    assert outcome(work, event=event) == ([], ["exempt-author"])
    work.git("switch", "-q", "main")
    configure(work, exempt_authors="[]")

    assert outcome(work.clone(tmp_path / "job"), event=event)[0] == UNATTESTED


def test_what_the_base_branch_has_dropped_is_the_requests_own(work, tmp_path):
    dropped = by_hand(work)
    work.commit("Nothing more")
    event = request_event(work)
    event["pull_request"]["base"]["sha"] = dropped

    assert outcome(work.clone(tmp_path / "job"), event=event)[0] == UNATTESTED


def test_a_request_that_was_merged_meanwhile_is_still_audited(work, tmp_path):
    by_hand(work)
    event = request_event(work)
    work.git("branch", "-f", "main", "work")

    assert outcome(work.clone(tmp_path / "job"), event=event)[0] == UNATTESTED


def test_problems_and_warnings_are_annotations_on_their_files(work):
    on_main(work, {"src/test_it.py": TEST})
    work.git("merge", "-q", "main")
    work.write("src/test_it.py", SKIPPED)
    by_hand(work)

    result = ci(work, code=1)

    places = [
        (name, each["title"], each["file"]) for name, each, _ in commands_in(result.out)
    ]
    assert places == [
        ("error", "NO_RUN", F),
        ("error", "NOT_COMPLETED", F),
        ("error", "NO_RUN", "src/test_it.py"),
        ("error", "NOT_COMPLETED", "src/test_it.py"),
        ("warning", "test-skipped", "src/test_it.py"),
    ]
    assert "\n  gz done --base " in commands_in(result.out)[0][2]
    assert int(commands_in(result.out)[-1][1]["line"]) in (3, 4)
    assert result.summary.count("gz done --base ") == 1
    assert result.summary.index("### Problems") < result.summary.index("### Warnings")


@pytest.mark.parametrize("flags", [[], ["--json"]], ids=["text", "json"])
def test_no_text_of_the_requests_is_taken_for_a_command(work, flags):
    path = "src/a,line=9::b%0A\r\n::error::x ##[add-mask]e.py"
    text = "x = '''\n::stop-commands::x ##[error]y'''\n"
    on_main(work, {"src/test_it.py": text + TEST})
    work.git("merge", "-q", "main")
    work.write("src/test_it.py", text + "@pytest.mark.skip\n" + TEST)
    work.commit("::error::subject\n\nOBPI-Waiver: ##[error]reason")
    by_hand(work, path)

    result = ci(work, *flags, code=1)

    found = [(name, each.get("file")) for name, each, _ in commands_in(result.text)]
    if flags:
        assert (found, result.json["problems"][0]["paths"]) == ([], [path])
    else:
        assert found == [
            ("error", path),
            ("error", path),
            ("warning", "src/test_it.py"),
        ]
        assert "stop-commands" in result.out


def test_it_keeps_within_ten_annotations_and_counts_the_rest(work):
    for number in range(30):
        work.write(f"src/{'long' * 60}/{'name' * 60}/{number}.py", "")
    work.commit()

    found = commands_in(ci(work, code=1).out)

    assert [name for name, _, _ in found] == ["error"] * 10
    assert {each["title"] for _, each, _ in found[:2]} == set(UNATTESTED)
    assert "51 more annotations" in found[-1][2]
    assert max(len(message) for _, _, message in found) <= 4096


def test_it_runs_nothing_from_the_request(work, tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    for name in ("sitecustomize", "msgspec", "httpx", "gzhooks/__init__", "conftest"):
        work.write(f"{name}.py", trap)
    work.write("git", f"#!/bin/sh\ntouch {tmp_path}/ran\n").chmod(0o755)
    work.write(".githooks/reference-transaction", (work / "git").read_text()).chmod(
        0o755
    )
    work.write(".gitattributes", "* diff=trap merge=trap filter=trap\n")
    command = json.dumps([f"touch {tmp_path}/ran"])
    configure(work, verify=command, prepare=command)
    job = work.clone(tmp_path / "job", "--depth=1")
    job.git("config", "core.hooksPath", ".githooks")
    variables = job_variables(tmp_path, request_event(work))

    result = job.run(BIN / "gzhooks", "ci", "--approvals", env=variables, code=1)

    assert "NOT_COMPLETED" in result.out
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("branch", ["work", "main"])
def test_a_shallow_checkout_is_fetched(work, tmp_path, branch):
    complete(work, {F: long(line1="ours")})
    complete(work, {G: long(line1="ours")}, title="More")
    on_main(work, {F: long(line30="theirs")})
    job = work.clone(tmp_path / "job", "--depth=1", "--branch", branch)

    assert outcome(job, event=request_event(work)) == ([], [])


def test_where_it_cannot_be_fetched_the_setting_is_named(work, tmp_path):
    base = work.git("rev-parse", "main")
    by_hand(work)
    job = work.clone(tmp_path / "job", "--depth=1")
    job.git("remote", "set-url", "origin", tmp_path / "gone")

    result = ci(job, event=request_event(work), code=1)

    ((name, _, message),) = commands_in(result.out)
    assert (name, "fetch-depth: 0" in message) == ("error", True)
    assert "Nothing was audited" in result.summary
    assert "GIT_DEPTH" in job.gz("ci", env=merge_request(work, base), code=1).out


@pytest.mark.parametrize("loses_events", [False, True])
def test_in_a_merge_queue_only_the_ledger_is_checked(work, github, loses_events):
    on_main(work, {G: long(line1="theirs")})
    work.git("merge", "-q", "main")
    if loses_events:
        work.git("rm", "-rq", ".gzkit/ledger")
    head, base = by_hand(work), work.git("rev-parse", "main")
    event = {"merge_group": {"head_sha": head, "base_sha": base}}
    train = merge_request(work, base) | {
        "CI_MERGE_REQUEST_EVENT_TYPE": "merge_train",
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": base,
    }

    problems, _ = outcome(work, event=event, name="merge_group", github=github)

    assert (problems, github.calls) == (["EVENT_DROPPED"] * loses_events, [])
    assert "only the ledger" in work.gz("ci", env=train, code=loses_events).out


def test_a_push_to_a_branch_is_audited_from_the_default_branch(work, tmp_path):
    before = by_hand(work)
    push = {"ref": "refs/heads/work", "repository": {"default_branch": "main"}}
    push |= {"before": before, "after": work.commit("Nothing more")}

    job = work.clone(tmp_path / "job")

    assert outcome(job, event=push, name="push")[0] == UNATTESTED


def test_signatures_can_be_demanded(work, keys):
    work.git("switch", "-q", "main")
    trust(work, keys.one, keys.two)
    work.git("switch", "-qC", "work")
    work.write(F, long(line1="ours"))
    work.gz("done", "-m", "Work", stdin="y\n", env=keys.one.env)

    assert outcome(work, "--require-signed")[0] == []
    assert outcome(work, "--signers", "2")[0] == ["TOO_FEW_SIGNERS"]


@pytest.mark.parametrize("event", [{"schedule": "daily"}, {"pull_request": {}}])
def test_an_event_with_no_range_fails(work, event):
    assert outcome(work, event=event, name="schedule") == (["NO_RANGE"], [])


def test_outside_a_job_it_names_the_command_to_use(work):
    assert work.refusal("ci")["hint"].endswith("gz audit main..HEAD --require-complete")


def test_the_manual_says_that_no_real_forge_was_run():
    page = " ".join((CHECKOUT / "docs/pull-requests.md").read_text().split())
    assert "No real forge was run" in page


# GitLab


def merge_request(repo, base):
    return {
        "GITLAB_CI": "true",
        "CI_COMMIT_SHA": repo.git("rev-parse", "HEAD"),
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": base,
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": "",
        "CI_MERGE_REQUEST_PROJECT_ID": "1",
        "CI_PROJECT_ID": "1",
    }


def code_quality(repo):
    return json.loads((repo / "gl-code-quality-report.json").read_bytes().decode())


def test_gitlab_gets_a_code_quality_report(work, tmp_path):
    on_main(work, {"src/test_it.py": TEST})
    work.git("merge", "-q", "main")
    complete(work, {"src/test_it.py": SKIPPED})
    (tmp_path / "precious").write_text("mine")
    (work / "gl-code-quality-report.json").symlink_to(tmp_path / "precious")
    work.git("config", "core.excludesFile", work.write(".git/ignore", "gl-*"))
    by_hand(work, 'src/"caf\xe9".py')

    work.gz("ci", env=merge_request(work, work.git("rev-parse", "main")), code=1)

    items = code_quality(work)
    assert [(e["check_name"], e["severity"], e["location"]["path"]) for e in items] == [
        ("NO_RUN", "blocker", 'src/"caf\xe9".py'),
        ("NOT_COMPLETED", "blocker", 'src/"caf\xe9".py'),
        ("test-skipped", "major", "src/test_it.py"),
    ]
    assert len({each["fingerprint"] for each in items}) == 3
    assert all(e["description"] and e["location"]["lines"]["begin"] for e in items)
    assert (tmp_path / "precious").read_text() == "mine"


def test_gitlabs_merged_result_is_not_what_is_audited(work):
    complete(work, {F: long(line10="ours")})
    on_main(work, {F: long(line12="theirs")})
    source, target, base = work.git("rev-parse", "work", "main", "work~2").split()
    trial_merge(work)
    variables = merge_request(work, base) | {
        "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": source,
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": target,
    }

    assert work.gz("ci", env=variables).out == "Audited 2 commits: no problems.\n"
    assert code_quality(work) == []


def test_a_forks_own_main_is_not_the_base(work, tmp_path):
    base = work.git("rev-parse", "main")
    work.git("branch", "-f", "main", by_hand(work))
    work.commit("Nothing more")
    variables = merge_request(work, base) | {"CI_PROJECT_ID": "2"}

    work.clone(tmp_path / "fork").gz("ci", env=variables, code=1)


def test_a_branchs_pipeline_is_audited_from_the_default_branch(work, tmp_path):
    variables = {"GITLAB_CI": "true", "CI_COMMIT_SHA": by_hand(work)}
    variables |= {"CI_COMMIT_BRANCH": "work", "CI_DEFAULT_BRANCH": "main"}
    job = work.clone(tmp_path / "job", "--depth=1")

    assert "Audited 1 commit: 2 problems" in job.gz("ci", env=variables, code=1).out
    assert "only on GitHub" in job.gz("ci", "--approvals", env=variables, code=2).err
