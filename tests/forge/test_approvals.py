"""Which of GitHub's reviews let unattested work pass."""

import pytest

from tests.audit.support import audit, complete
from tests.change.support import COMPLETE, F, G, long, on_main
from tests.forge.conftest import validator_for
from tests.forge.stand_in import pull_request
from tests.forge.support import ci, outcome, request_event
from tests.signing.support import trust

APPROVED = ([], ["approved"])
NOT_APPROVED = (["NOT_APPROVED", "NO_RUN", "NO_RUN", "NOT_COMPLETED"], [])


@pytest.fixture
def outside(work):
    """A request of two commits, by someone who has no gzhooks."""
    work.write(F, long(line1="first"))
    work.older = work.commit()
    work.write(F, long(line1="second"))
    work.head = work.commit()
    return work


def test_an_approval_counts_and_is_listed(outside, github):
    github.review("maintainer", outside.head)

    assert outcome(outside, github=github) == APPROVED
    summary = ci(outside, github=github, code=0).summary
    assert f"approved: `pull request 1, by maintainer: {F}`" in summary
    assert outcome(outside) == (["NO_RUN", "NO_RUN", "NOT_COMPLETED"], [])


# Each step is a reviewer with a state, or an event. The first is what the job says.
DO_NOT_COUNT = {
    "none": ["has no approval of"],
    "an older commit's": ["approved an earlier commit", ("maintainer", "OLDER")],
    "of no commit": ["approved an earlier commit", ("maintainer", "NULL")],
    "before a force-push": [
        "approved before a force-push",
        ("maintainer", "APPROVED"),
        "head_ref_force_pushed",
    ],
    "before a new base": [
        "approved before its base was changed",
        ("maintainer", "APPROVED"),
        "base_ref_changed",
    ],
    "before a merge": ["before a merge", ("maintainer", "APPROVED"), "MERGE"],
    "the author's": ["author is its author", ("author", "APPROVED")],
    "a bot's": ["helper[bot] is a bot", ("helper[bot]", "APPROVED")],
    "a reader's": ["reader has no write access", ("reader", "APPROVED")],
    "a deleted account's": ["has no approval of", (None, "APPROVED")],
    "a dismissed one": ["dismissed", ("maintainer", "DISMISSED")],
    "a comment": ["has no approval of", ("maintainer", "COMMENTED")],
    "a pending one": ["has no approval of", ("maintainer", "PENDING")],
    "withdrawn": [
        "maintainer has asked for changes",
        ("maintainer", "APPROVED"),
        ("maintainer", "CHANGES_REQUESTED"),
        ("maintainer", "COMMENTED"),
    ],
    "withdrawn, and that dismissed": [
        "dismissed",
        ("maintainer", "APPROVED"),
        ("maintainer", "DISMISSED"),
    ],
}
COUNT = {
    "an admin's": [("owner", "APPROVED")],
    "after a force-push": ["head_ref_force_pushed", "MERGE", ("owner", "APPROVED")],
    "with a later comment": [
        ("owner", "APPROVED"),
        ("owner", "COMMENTED"),
        "labeled_x",
    ],
    "after asking for changes": [("owner", "CHANGES_REQUESTED"), ("owner", "APPROVED")],
    "beside one that does not": [("owner", "APPROVED"), ("reader", "APPROVED")],
}


def play(github, repo, steps):
    github.permissions["helper[bot]"] = "write"
    github.committed(repo.head, [repo.older])
    commits = {"OLDER": repo.older, "NULL": None}
    for step in steps:
        if step == "MERGE":
            github.committed(repo.head, [repo.older, repo.older])
        elif isinstance(step, str):
            github.happens(step)
        elif step[1] in commits:
            github.review(step[0], commits[step[1]])
        else:
            github.review(step[0], repo.head, step[1])


@pytest.mark.parametrize("case", DO_NOT_COUNT.values(), ids=DO_NOT_COUNT)
def test_these_do_not_count_and_the_job_says_why(outside, github, case):
    reason, *steps = case
    play(github, outside, steps)

    assert outcome(outside, github=github) == NOT_APPROVED
    assert reason in ci(outside, github=github, code=1).summary


@pytest.mark.parametrize("steps", COUNT.values(), ids=COUNT)
def test_these_count(outside, github, steps):
    play(github, outside, steps)
    assert outcome(outside, github=github) == APPROVED


@pytest.mark.parametrize(
    ("last", "expected"),
    [("APPROVED", APPROVED), ("CHANGES_REQUESTED", NOT_APPROVED)],
    ids=["approval", "withdrawal"],
)
def test_what_is_on_page_three_is_found(outside, github, last, expected):
    if last != "APPROVED":
        github.review("maintainer", outside.head)
    for _ in range(205):
        github.review("reader", outside.head, "COMMENTED")
    github.review("maintainer", outside.head, last)

    assert outcome(outside, github=github) == expected
    assert github.calls.count("pulls/1/reviews") == 3


def test_no_call_is_made_if_the_audit_passes(work, github):
    complete(work, {F: long(line1="ours")})
    assert outcome(work, github=github, env={"GITHUB_TOKEN": ""}) == ([], [])
    assert github.calls == []


def test_an_approval_is_no_signature(work, github, keys):
    work.git("switch", "-q", "main")
    trust(work, keys.one)
    work.git("switch", "-qC", "work")
    work.write(F, long(line1="ours"))
    github.review("maintainer", work.commit())

    assert outcome(work, github=github) == APPROVED
    assert "NOT_COMPLETED" in outcome(work, "--require-signed", github=github)[0]


def test_an_approval_does_not_excuse_a_lost_event(work, github):
    on_main(work, {G: long(line1="theirs")})
    work.git("merge", "-q", "main")
    work.git("rm", "-rq", ".gzkit/ledger")
    work.write(F, long(line1="ours"))
    github.review("maintainer", work.commit())

    assert outcome(work, github=github) == (["EVENT_DROPPED"], ["approved"])


def test_it_covers_only_what_nobody_attested(work, github):
    complete(work, {F: long(line1="attested")})
    work.start("Cloud", G)
    work.write(G, long(line1="verified"))
    work.gz("verify")
    github.review("maintainer", work.commit())

    (exception,) = ci(work, "--json", github=github, code=0).json["exceptions"]

    assert (exception["kind"], exception["paths"]) == ("approved", [G])


def test_it_covers_an_attested_edit_that_was_dropped(work, github):
    complete(work, {F: long(line1="ours"), G: long(line1="ours")})
    work.git("checkout", "main", "--", G)
    work.git("commit", "-q", "--amend", "--no-edit")
    assert "NOT_COMPLETED" in outcome(work)[0]
    github.review("maintainer", work.git("rev-parse", "HEAD"))

    assert outcome(work, github=github) == APPROVED


# From develop to main


@pytest.fixture
def flow(work):
    work.git("branch", "-m", "develop")
    return work


def merge(repo, github, number, branch, how, *, approved=True):
    """Merge the branch into `develop` as GitHub would, and delete it."""
    head, base = repo.git("rev-parse", branch, "develop").split()
    if how == "rebase":
        repo.git("rebase", "-q", "--force-rebase", "develop", branch)
    repo.git("switch", "-q", "develop")
    style = {"squash": "--squash", "merge": "--no-ff", "rebase": "--ff-only"}[how]
    repo.git("merge", "-q", "--no-edit", style, branch)
    if how == "squash":
        repo.commit(f"Work (#{number})")
    repo.git("branch", "-qD", branch)
    merged = repo.git("rev-parse", "HEAD")
    request = pull_request(number, head, base, merge=merged, into="develop")
    github.brought(repo.git("rev-list", f"{base}..").split(), request)
    if approved:
        github.review("maintainer", head, number=number)


def by_hand(repo, branch, *texts, start="develop"):
    repo.git("switch", "-qC", branch, start)
    for text in texts:
        repo.write(F, text)
        repo.commit()


def release(repo, github):
    """The outcome of the request from `develop` to `main`, in a clone of only those."""
    clone = repo.clone(repo.root.parent / f"release-{len(github.calls)}")
    event = request_event(repo, number=9)
    return outcome(clone, event=event, github=github)


methods = pytest.mark.parametrize("how", ["squash", "merge", "rebase"])


@methods
@pytest.mark.parametrize("approved", [True, False])
@pytest.mark.quick_cases("True-squash", "False-merge")
def test_a_merged_request_that_was_only_approved_passes(flow, github, how, approved):
    by_hand(flow, "outside", long(line5="first"), long(line5="second"))
    flow.git("switch", "-q", "develop")
    complete(flow, {F: long(line7="attested")})
    merge(flow, github, 2, "outside", how, approved=approved)
    complete(flow, {F: long(line5="second", line7="attested", line30="later")})

    problems, exceptions = release(flow, github)

    assert (problems == [], "approved" in exceptions) == (approved, approved)
    assert audit(flow, "main..develop", COMPLETE)[0] != []


@methods
@pytest.mark.parametrize("line", ["line20", "line5"], ids=["kept", "replaced"])
def test_it_does_not_cover_what_was_pushed_beneath_it(flow, github, how, line):
    by_hand(flow, "develop", long(**{line: "pushed"}))
    by_hand(flow, "outside", long(**{line: "pushed"} | {"line5": "approved"}))
    merge(flow, github, 2, "outside", how)

    assert "NOT_COMPLETED" in release(flow, github)[0]


def test_it_does_not_cover_a_push_that_undid_an_attested_edit(flow, github):
    complete(flow, {F: long(line20="a guard"), G: long(line0="g", line1="ours")})
    by_hand(flow, "develop", long())
    by_hand(flow, "outside", long(line5="approved"))
    merge(flow, github, 2, "outside", "squash")

    assert release(flow, github)[0] == ["NOT_APPROVED", "NO_RUN"]


@pytest.mark.parametrize("is_approved", [True, False])
def test_hotfixes_from_main_can_be_merged_back(flow, github, is_approved):
    complete(flow, {F: long(line2="attested")})
    by_hand(flow, "outside", long(line2="attested", line10="outside"))
    merge(flow, github, 2, "outside", "squash", approved=is_approved)
    for hotfix in ({"line20": "hot"}, {"line20": "hot", "line30": "fix"}):
        on_main(flow, {F: long(**hotfix)})
        flow.git("merge", "-q", "--no-edit", "main")

    assert (release(flow, github)[0] == []) == is_approved


def test_it_does_not_cover_what_was_pushed_after_it(flow, github):
    by_hand(flow, "outside", long(line5="approved"))
    merge(flow, github, 2, "outside", "squash")
    by_hand(flow, "develop", long(line5="approved", line20="pushed"))

    assert release(flow, github)[0] == ["NOT_APPROVED", "NO_RUN", "NOT_COMPLETED"]


def test_it_does_not_cover_what_a_merge_by_hand_added(flow, github):
    by_hand(flow, "outside", long(line5="approved"))
    head, base = flow.git("rev-parse", "outside", "develop").split()
    flow.git("switch", "-q", "develop")
    flow.git("merge", "-q", "--no-ff", "--no-commit", "outside")
    flow.write(F, long(line5="approved", line20="slipped in"))
    merged = flow.commit()
    github.brought([head, merged], pull_request(2, head, base, merge=merged))
    github.review("maintainer", head, number=2)

    assert "NOT_COMPLETED" in release(flow, github)[0]


def test_it_does_not_cover_its_own_base_if_that_is_merged_with_it(flow, github):
    by_hand(flow, "hidden", long(line20="never shown"))
    by_hand(
        flow, "outside", long(line5="approved", line20="never shown"), start="hidden"
    )
    head, base = flow.git("rev-parse", "outside", "hidden").split()
    flow.git("switch", "-q", "develop")
    flow.git("merge", "-q", "--no-ff", "--no-edit", "outside")
    merged = flow.git("rev-parse", "HEAD")
    github.brought([head, merged], pull_request(2, head, base, merge=merged))
    github.review("maintainer", head, number=2)

    assert "NOT_COMPLETED" in release(flow, github)[0]


def test_a_request_that_is_only_open_covers_nothing(outside, github):
    base = outside.git("rev-parse", "main")
    github.brought([outside.older, outside.head], pull_request(2, outside.head, base))
    github.review("maintainer", outside.head, number=2)

    assert outcome(outside, github=github) == NOT_APPROVED


@methods
@pytest.mark.quick_cases("squash")
def test_two_attested_requests_that_were_joined_two_lines_apart_pass(flow, github, how):
    for branch, line in (("first", "line10"), ("second", "line12")):
        flow.git("switch", "-qc", branch, "main")
        complete(flow, {F: long(**{line: branch})}, title=branch)
    for number, branch in enumerate(("first", "second"), 2):
        merge(flow, github, number, branch, how, approved=False)

    assert release(flow, github) == ([], ["carried"])
    assert github.calls == []


def test_a_push_passes_for_the_approved_request_that_it_merges(flow, github):
    before = flow.git("rev-parse", "develop")
    by_hand(flow, "outside", long(line5="approved"))
    merge(flow, github, 2, "outside", "squash")
    push = {"ref": "refs/heads/develop", "repository": {"default_branch": "develop"}}
    push |= {"before": before, "after": flow.git("rev-parse", "develop")}

    assert outcome(flow, event=push, name="push", github=github) == APPROVED


@pytest.mark.usefixtures("octokit")
def test_githubs_description_would_refuse_a_wrong_answer():
    request = pull_request(1, "a" * 40, "b" * 40)
    validator = validator_for("commits/{commit_sha}/pulls")

    assert validator.is_valid([request])
    assert not validator.is_valid([request | {"merged_at": 1}])
    del request["head"]["repo"]["owner"]["login"]
    assert not validator.is_valid([request])
