"""`gz audit --require-signed`: what it refuses and carries, and how to repair it."""

import copy
import json

import pytest

from gzhooks.pipeline.events import payload_hash
from tests.audit.support import audit, configure
from tests.change.support import long, squash
from tests.signing.support import (
    LEDGER,
    SIGNERS,
    amend_ledger,
    codes,
    follow_hint,
    problems,
    rechained,
    second,
    settings,
    sign_off,
    trust,
    word_in,
)
from tests.support import Repo

APP = "src/app.py"
CHANGE = {APP: "x = 2\n"}


def on_main(repo, change):
    repo.git("switch", "-q", "main")
    change()
    repo.commit("On the trunk")
    repo.git("switch", "-q", "work")


def is_complete(repo):
    """Whether only the signatures tell that something is wrong."""
    return audit(repo, "main..HEAD", "--require-complete")[0] == []


def test_a_signed_run_passes_in_every_clone_that_has_the_range(branch, keys, tmp_path):
    sign_off(branch, keys.one, CHANGE)
    assert branch.subjects("main..HEAD") == ["Login"]

    bare = branch.clone(tmp_path / "bare", "--bare")
    shallow = branch.clone(tmp_path / "shallow", "--depth=2")

    assert (codes(branch), codes(bare)) == ([], [])
    assert codes(shallow, span="HEAD~1..HEAD") == []
    sign_off(shallow, keys.two, {APP: "x = 3\n"}, title="From a shallow clone")
    branch.git("pull", "-q", shallow.root, "work")
    assert codes(branch) == []


def test_a_shallow_clone_with_no_note_of_the_first_commit_names_the_fetch(
    project, keys, tmp_path
):
    project.write(SIGNERS, f"{keys.one.email} {keys.one.key}\n")
    project.commit()
    sign_off(project, keys.one, CHANGE)
    shallow = project.clone(tmp_path / "shallow", "--depth=2")

    error = shallow.refusal("audit", "HEAD~1..HEAD", "--require-signed")

    assert error["hint"].endswith("git fetch --unshallow")
    assert "cannot be checked here" in shallow.gz("report", "HEAD~1..HEAD").out


def test_an_unsigned_attestation_is_refused_until_it_is_signed(branch, keys):
    sign_off(branch, keys.one, CHANGE, env=keys.one.without_key)

    (problem,) = problems(branch)

    assert (problem["code"], problem["paths"]) == ("NOT_SIGNED", [APP])
    assert is_complete(branch)
    follow_hint(branch, problem, keys.one)
    assert codes(branch) == []


def test_a_key_that_only_the_work_tree_had_is_unknown(branch, keys):
    branch.gz("signers", "add", keys.three.public, "--email", keys.three.email)
    sign_off(branch, keys.three, CHANGE)

    (problem,) = problems(branch)

    assert problem["code"] == "UNKNOWN_SIGNER"
    assert keys.three.fingerprint in problem["message"]


def test_a_range_cannot_add_its_own_signer_and_the_change_is_listed(branch, keys):
    trust(branch, keys.three)
    sign_off(branch, keys.three, CHANGE)

    assert codes(branch) == ["UNKNOWN_SIGNER"]
    assert audit(branch, "main..HEAD") == ([], ["signers"])
    added = f"{SIGNERS} adds three@example.com ({keys.three.fingerprint})"
    assert added in branch.gz("audit", "main..HEAD").out
    assert added in branch.gz("report", "main..HEAD").out


def test_a_removed_key_stops_counting_even_where_a_merge_brings_it_back(branch, keys):
    sign_off(branch, keys.one, CHANGE)
    on_main(branch, lambda: branch.gz("signers", "remove", keys.one.email))
    assert codes(branch) == ["UNKNOWN_SIGNER"]

    branch.git("merge", "-q", "--strategy=ours", "main")

    assert codes(branch) == ["UNKNOWN_SIGNER"]
    assert "adds one@example.com" in branch.gz("audit", "main..HEAD").out


@pytest.mark.parametrize(
    ("option", "signed_at", "expected"),
    [
        ("valid-before", "2020-06-01T11:59:00Z", []),
        ("valid-before", "2020-06-01T12:01:00Z", ["UNKNOWN_SIGNER"]),
        ("valid-after", "2020-06-01T11:59:00Z", ["UNKNOWN_SIGNER"]),
    ],
)
def test_a_keys_dates_are_in_utc_and_go_by_the_time_that_was_signed(
    branch, keys, monkeypatch, option, signed_at, expected
):
    # As a format with no field in it, this stands in for the signer's clock.
    monkeypatch.setattr("gzhooks.done.attest.TIME_FORMAT", signed_at)
    sign_off(branch, keys.one, CHANGE)
    line = f'{keys.one.email} {option}="202006011200" {keys.one.key}\n'
    on_main(branch, lambda: branch.write(SIGNERS, line))

    monkeypatch.setenv("TZ", "XXX-9")
    assert codes(branch) == expected


def verification_in(rows):
    return next(row["evidence"] for row in rows if "edits" in row.get("evidence", {}))


WARNING = {"kind": "a", "level": "warning", "path": None, "line": None, "message": ""}
EDITS = {
    "the text": lambda rows: word_in(rows).update(text="Perfect"),
    "the attestor": lambda rows: word_in(rows).update(attestor="Dev Two"),
    "what was left out": lambda rows: word_in(rows).update(left_out=3),
    "the warnings": lambda rows: word_in(rows).update(warnings=[WARNING]),
    "the way of approval": lambda rows: word_in(rows).update(via="elsewhere"),
    "the time": lambda rows: word_in(rows)["signature"].update(
        signed_at="2020-01-01T00:00:00Z"
    ),
    "a check": lambda rows: verification_in(rows)["commands"][0].update(command="make"),
    "the scope": lambda rows: rows[0].update(allowed_paths=["**"]),
    "no time": lambda rows: word_in(rows)["signature"].update(signed_at="soon"),
    "no name": lambda rows: word_in(rows)["signature"].update(principal="a\0"),
    "no signature": lambda rows: word_in(rows)["signature"].update(sshsig="é"),
}


def test_an_edited_event_is_refused_though_its_hashes_were_recomputed(branch, keys):
    sign_off(branch, keys.one, CHANGE)
    signed = branch.events()
    amend_ledger(branch, copy.deepcopy(signed))
    assert codes(branch) == []

    for what, edit in EDITS.items():
        rows = copy.deepcopy(signed)
        edit(rows)
        amend_ledger(branch, rows)
        assert (what, codes(branch)) == (what, ["BAD_SIGNATURE"])
    assert is_complete(branch)


@pytest.mark.parametrize(
    ("title", "content"), [("Login", "x = 666\n"), ("Other", "x = 2\n")]
)
def test_a_signature_cannot_be_moved_to_another_change_or_obpi(
    branch, keys, title, content
):
    sign_off(branch, keys.one, CHANGE)
    signature = word_in(branch.events())["signature"]
    branch.git("reset", "-q", "--hard", "main")
    sign_off(branch, keys.one, {APP: content}, title=title, env=keys.one.without_key)
    rows = branch.events()

    word_in(rows)["signature"] = signature
    amend_ledger(branch, rows)

    assert is_complete(branch)
    assert codes(branch) == ["BAD_SIGNATURE"]


def test_a_signature_cannot_be_moved_to_another_project(branch, keys, tmp_path):
    sign_off(branch, keys.one, CHANGE)
    other = Repo.create(tmp_path / "other", {APP: "x = 1\n"}).init()
    other.write(SIGNERS, (branch / SIGNERS).read_bytes())
    other.commit()
    other.git("switch", "-qc", "work")
    other.git("fetch", "-q", branch.root, "work")
    other.git("cherry-pick", "FETCH_HEAD")

    (problem,) = problems(other)
    assert "signed for another project" in problem["message"]
    assert is_complete(other)

    rows = other.events()
    first_commit = other.git("rev-list", "--max-parents=0", "HEAD")
    word_in(rows)["signature"]["project"]["first_commit"] = first_commit
    amend_ledger(other, rows)
    assert codes(other) == ["BAD_SIGNATURE"]


def test_a_signed_run_cannot_be_completed_again_to_bring_its_change_back(branch, keys):
    branch.git("switch", "-q", "main")
    sign_off(branch, keys.one, CHANGE)
    again = branch.events()[-1] | {"sync_commit": "0" * 40}
    sign_off(branch, keys.one, {APP: "x = 1\n"}, title="Take it back")
    branch.git("switch", "-qC", "work")

    again["payload_hash"] = payload_hash(again)
    branch.write(LEDGER, f"{(branch / LEDGER).read_text()}{json.dumps(again)}\n")
    branch.write(APP, CHANGE[APP])
    branch.commit()

    assert "NOT_SIGNED" in codes(branch)


def test_a_patch_that_was_not_shown_is_not_signed(branch, keys):
    branch.start()
    branch.write(APP, "x = 2\n")
    branch.gz("verify")
    rows = branch.events()
    verification_in(rows)["edits"][0]["patch"] = "0" * 64
    branch.write(LEDGER, rechained(rows))
    for spare_copies in branch.root.glob(".git/gzhooks/pending-*"):
        spare_copies.unlink()

    error = branch.refusal("done", stdin="y\n", env=keys.one.env)

    assert "another patch than the one that is shown" in error["message"]


@pytest.fixture
def long_file(branch):
    on_main(branch, lambda: branch.write(APP, long()))
    branch.git("merge", "-q", "main")
    return branch


def rebase_past(repo, **lines):
    on_main(repo, lambda: repo.write(APP, long(**lines)))
    repo.git("rebase", "-q", "main")


def test_signatures_survive_rebases_and_a_squash_of_several_runs(long_file, keys):
    obpi = sign_off(long_file, keys.one, {APP: long(line1="a")})
    rebase_past(long_file, line38="theirs")
    assert codes(long_file) == []

    later = long(line1="a", line15="b", line38="theirs")
    sign_off(long_file, keys.two, {APP: later}, obpi=obpi)
    rebase_past(long_file, line38="theirs again")
    assert codes(long_file) == []

    squash(long_file)
    assert codes(long_file) == []
    assert audit(long_file, "main..HEAD", "--require-signed") == ([], ["carried"])


@pytest.mark.parametrize("squashed", [False, True])
def test_a_later_signature_does_not_cover_an_unsigned_edit_beneath_it(
    long_file, keys, squashed
):
    unsigned = keys.one.without_key
    obpi = sign_off(long_file, keys.one, {APP: long(line1="a")}, env=unsigned)
    sign_off(long_file, keys.one, {APP: long(line1="a", line15="b")}, obpi=obpi)
    if squashed:
        rebase_past(long_file, line38="theirs")
        squash(long_file)

    (problem,) = problems(long_file)

    assert problem["code"] == "NOT_SIGNED"
    assert is_complete(long_file)
    follow_hint(long_file, problem, keys.two)
    assert codes(long_file) == []


@pytest.mark.parametrize("kind", ["waiver", "exempt-author", "revert"])
def test_no_exception_counts_and_the_hint_mends_it(branch, keys, kind):
    branch.git("switch", "-q", "main")
    configure(branch, exempt_authors='["bot@example.com"]')
    branch.write(APP, "x = 2\n")
    branch.commit()
    branch.git("switch", "-qC", "work")
    if kind == "revert":
        branch.git("revert", "--no-edit", "HEAD")
    else:
        branch.write(APP, "x = 3\n")
        flag = {
            "waiver": "--trailer=OBPI-Waiver: urgent",
            "exempt-author": "--author=Bot <bot@example.com>",
        }[kind]
        branch.git("commit", "-qam", "Fix", flag)
    sign_off(branch, keys.one, {APP: "x = 4\n"})
    assert audit(branch, "main..HEAD", "--require-complete") == ([], [kind])

    (problem,) = problems(branch)

    assert (problem["code"], problem["paths"]) == ("NOT_SIGNED", [APP])
    follow_hint(branch, problem, keys.one)
    assert codes(branch) == []
    (_, afresh) = branch.gz("report", "main..HEAD", "--json").json["runs"]
    assert [file["path"] for file in afresh["files"]] == [APP]


def test_attesting_afresh_takes_over_no_other_run_and_can_be_repeated(branch, keys):
    branch.write(APP, "x = 2\n")
    branch.commit()
    other = branch.start("Other", "tests/**")
    afresh = ("done", "--base", "main", "--afresh")
    assert branch.refusal(*afresh, stdin="y\n")["code"] == "RUN_ACTIVE"
    branch.gz("abort", other)

    branch.gz(*afresh, stdin="n\n", code=1)
    branch.gz(*afresh, stdin="y\n", env=keys.one.env)

    assert codes(branch) == []
    assert len(list(branch.root.glob("docs/**/OBPI-*.md"))) == 2


def test_a_run_that_closed_itself_does_not_count(branch, keys):
    adr = "docs/design/adr/ADR-0.1.0-bulk.md"
    branch.write(adr, "# Bulk\n\n## Execution Mode: Exception\n")
    branch.git("branch", "-f", "main", branch.commit())
    start = ("start", "Bulk", "--allow", "src/**", "--parent", "ADR-0.1.0-bulk")
    obpi = branch.gz(*start, "--json").json["obpi_id"]
    branch.write(APP, "x = 2\n")
    branch.gz("verify")
    branch.advance(obpi, "sync", "--commit", env=keys.one.env)

    (problem,) = problems(branch)

    assert "closed without a human" in problem["message"]
    assert is_complete(branch)


def test_a_guarded_brief_counts_only_as_it_was_signed(branch, keys):
    branch.git("switch", "-q", "main")
    configure(branch, guarded='["src/**", "docs/**"]')
    branch.git("switch", "-qC", "work")
    sign_off(branch, keys.one, CHANGE)
    assert codes(branch) == []

    (brief,) = branch.root.glob("docs/**/OBPI-*.md")
    brief.write_text(brief.read_text() + "\nAnd more.\n")
    branch.git("commit", "-qa", "--amend", "--no-edit")

    (problem,) = problems(branch)
    assert "is not as signed" in problem["message"]
    follow_hint(branch, problem, keys.one)
    assert codes(branch) == []


def test_what_the_base_guards_counts_on_a_branch_from_before_that(branch, keys):
    branch.write("notes.md", "")
    branch.commit()
    on_main(branch, lambda: configure(branch, guarded='["src/**", "notes.md"]'))
    assert {each["paths"][0] for each in problems(branch)} == {"notes.md"}

    follow_hint(branch, problems(branch)[0], keys.one)
    assert codes(branch) == []


def test_calling_the_source_folder_the_ledger_frees_none_of_it(branch):
    configure(branch, ledger='"src"')
    branch.write(APP, "x = 2\n")
    branch.commit()
    assert "NOT_COMPLETED" in codes(branch)
    assert "NOT_COMPLETED" in codes(branch, span="HEAD~1..HEAD")
    assert "ledger changes from" in branch.gz("audit", "main..HEAD", code=1).out


@pytest.mark.parametrize("command", ["audit", "report"])
def test_each_signature_is_verified_once(branch, keys, command):
    many = {f"src/file{number}.py": f"{number}\n" for number in range(5)}
    obpi = sign_off(branch, keys.one, many)
    second(branch, keys.two, obpi)
    branch.commit()
    counter = branch.write(
        ".git/count", '#!/bin/sh\necho >>.git/calls; ssh-keygen "$@"'
    )
    counter.chmod(0o755)

    env = settings({"gpg.ssh.program": counter})
    answer = branch.gz(command, "main..HEAD", "--signers", "2", "--json", env=env).json

    assert answer["problems"] == []
    assert (branch / ".git/calls").read_text() == "\n" * 2


@pytest.mark.parametrize(
    "argv", [("HEAD", "--require-signed"), ("main..HEAD", "--signers", "0")]
)
def test_a_demand_that_means_nothing_is_a_usage_error(project, argv):
    assert project.gz("audit", *argv, "--json", code=2).json["error"]["code"] == "USAGE"


def test_half_of_a_signed_change_passes_only_once_a_signer_has_seen_that(branch, keys):
    sign_off(branch, keys.one, CHANGE | {"src/half.py": "y = 2\n"})
    branch.git("rm", "-q", "src/half.py")
    squash(branch)
    assert codes(branch) == ["NOT_COMPLETED"]

    branch.gz("done", stdin="y\n")
    assert is_complete(branch)
    assert codes(branch) == ["NOT_SIGNED"]

    follow_hint(branch, problems(branch)[0], keys.one)
    assert codes(branch) == []
