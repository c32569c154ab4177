"""No git setting of the user's changes what we see or record."""

import hashlib
import re

import pytest

from tests.audit.support import audit, complete
from tests.change.support import COMPLETE, F, G, long, on_main, shown
from tests.support import CHECKOUT, Repo, use_awkward_git

PLAIN_PATCH = (
    b"@@\n 0\n-1\n+ours\n \n 3\n 4\n@@\n 9\n 10\n 11\n-12\n+ours\n 13\n 14\n 15\n"
)


@pytest.fixture
def work(tmp_path):
    project = Repo.create(tmp_path / "project", {F: long(line2=""), G: ""}).init()
    project.git("switch", "-qc", "work")
    return project


def test_only_the_modules_that_pin_its_settings_start_git():
    sources = {path: path.read_text() for path in CHECKOUT.glob("gzhooks/**/*.py")}
    starters = [
        path.relative_to(CHECKOUT).as_posix()
        for path, text in sources.items()
        if re.search("subprocess|posix_spawn", text) and re.search(r'\[\s*"git",', text)
    ]
    assert sorted(starters) == ["gzhooks/git/pinned_config.py", "gzhooks/git/run.py"]


def test_the_patch_hash_is_the_documented_one_under_any_settings(work, home):
    use_awkward_git(home)
    work.write(".git/info/attributes", "* diff=upper\n*.py -diff\n")
    work.git("config", "diff.upper.textconv", "tr a-z A-Z <")
    obpi_id = work.start()
    work.write(F, long(line1="ours", line2="", line12="ours"))
    work.write("src/a/new.py", "new\n")
    variables = {"GIT_DIFF_OPTS": "-u9", "GIT_LITERAL_PATHSPECS": "1"}

    review = work.advance(obpi_id, "verify", "--json", env=variables).json["evidence"]

    patches = [PLAIN_PATCH, b"mode absent 100644\n@@\n+new\n"]
    hashes = [hashlib.sha256(patch).hexdigest() for patch in patches]
    assert [edit["patch"] for edit in review["edits"]] == hashes


def test_a_merge_driver_does_not_make_a_merge_gits_own(work):
    work.write(".git/info/attributes", "*.py merge=sly\n")
    work.git("config", "merge.sly.driver", "echo slipped in > %A")
    complete(work, {F: long(line1="ours")})
    on_main(work, {F: long(line30="theirs")})
    work.git("merge", "-q", "--no-edit", "main")

    assert audit(work, "main..") == (["NO_RUN"], [])


def test_a_replaced_commit_is_audited_as_it_is(work):
    work.write(F, "slipped in\n")
    real = work.commit()
    harmless = work.git("commit-tree", "main^{tree}", "-p", "main", "-m", "Nothing")
    work.git("replace", real, harmless)

    assert audit(work, "main..", COMPLETE) == (["NO_RUN", "NOT_COMPLETED"], [])


def test_a_monitor_that_misses_an_edit_does_not_hide_it(work):
    monitor = work.write(".git/blind", "#!/bin/sh\nprintf 'token\\0'\n")
    monitor.chmod(0o755)
    work.git("config", "core.fsmonitor", monitor)
    obpi_id = work.start()
    for _ in range(2):
        work.git("status")
    work.write(F, "ours\n")

    assert shown(work, obpi_id)["changed"] == {F: "changed"}


@pytest.mark.parametrize("scope", ["src", "vendor"])
def test_an_ignored_submodule_is_committed_only_if_it_is_in_scope(
    work, tmp_path, scope
):
    library = Repo.create(tmp_path / "library")
    add = ("submodule", "add", "-q", library.root, "vendor")
    work.git("-c", "protocol.file.allow=always", *add)
    work.commit()
    work.git("branch", "-f", "main")
    work.git("config", "submodule.vendor.ignore", "all")
    old, new = work.git("rev-parse", "HEAD:vendor"), Repo(work / "vendor").commit()
    work.git("update-index", "--cacheinfo", f"160000,{new},vendor")
    work.start("Ours", scope)

    assert "changed  vendor" in work.gz("done", stdin="y\n").out

    assert work.git("rev-parse", "HEAD:vendor") == (new if scope == "vendor" else old)
    assert work.git("rev-parse", ":vendor") == new
