"""Histories that 0.1.0 wrote audit as they did, except where that answer was wrong."""

import pytest

from tests.change.oracle import Oracle
from tests.change.support import COMPLETE, F, G, everywhere, follow_hint, long, squash
from tests.change.team import FILES, Team
from tests.support import Repo


class OldRepo(Repo):
    """A repository in which every command is 0.1.0's."""

    def __init__(self, root, scripts):
        super().__init__(root)
        self.scripts = scripts

    def gz(self, *argv, **options):
        return self.run(self.scripts / "gzhooks", *argv, **options)

    def finish(self, files, obpi_id=None, title="Work"):
        if obpi_id:
            self.advance(obpi_id, "implement")
        obpi_id = obpi_id or self.start(title)
        for path, text in files.items():
            self.write(path, text)
        self.gz("done", stdin="y\n")
        return obpi_id

    def move_main(self, files, title):
        self.git("switch", "-q", "main")
        self.finish(files, title=title)
        self.git("switch", "-q", "work")

    def answer(self, span="main..HEAD"):
        report = self.gz("audit", span, COMPLETE, "--json", code=None).json
        codes = [problem["code"] for problem in report["problems"]]
        return codes, [excuse["kind"] for excuse in report["exceptions"]]


@pytest.fixture
def old(released, tmp_path):
    root = Repo.create(tmp_path / "project", {F: long(), G: long(line0="g")}).root
    project = OldRepo(root, released).init("--team")
    project.git("switch", "-qc", "work")
    return project


def plain(old):
    old.finish({F: "one\n", "src/new.py": ""})


def reopened_and_squashed(old):
    obpi_id = old.finish({F: "one\n"})
    old.finish({F: "two\n", G: "two\n"}, obpi_id)
    squash(old)


def deleted_and_made_executable(old):
    (old / G).unlink()
    (old / F).chmod(0o755)
    old.finish({F: "one\n"})


def put_back(old):
    obpi_id = old.start()
    old.write(G, "halfway\n")
    old.commit()
    old.finish({F: "one\n", G: long(line0="g")}, obpi_id)


def rebased(old):
    obpi_id = old.finish({F: long(line1="ours")})
    old.move_main({F: long(line30="theirs")}, "Theirs")
    old.git("rebase", "-q", "main")
    return obpi_id


def rebased_and_attested_again(old):
    old.finish({}, rebased(old))


def sneaked(old):
    plain(old)
    old.write(F, "slipped in\n")
    old.commit()


HISTORIES = {
    plain: [],
    reopened_and_squashed: [],
    deleted_and_made_executable: [],
    put_back: [],
    rebased: ["NOT_ATTESTED", "NOT_COMPLETED"],
    rebased_and_attested_again: [],
    sneaked: ["NO_RUN", "NOT_COMPLETED"],
}


@pytest.mark.parametrize("history", HISTORIES, ids=lambda history: history.__name__)
@pytest.mark.quick_cases("reopened_and_squashed", "rebased", "sneaked")
def test_a_right_answer_stays_and_this_version_mends_a_gap(old, history):
    history(old)
    new = Repo(old.root)

    for span in ("main..HEAD", "HEAD"):
        assert everywhere(new, span) == old.answer(span)
        assert old.answer(span)[0] == HISTORIES[history]
    if HISTORIES[history]:
        follow_hint(new)
        assert everywhere(new)[0] == []


def test_a_file_that_no_review_listed_no_longer_passes(old):
    failed = old.start("Fails", "src/a", verify=["false"])
    old.write(G, "never passed\n")
    old.commit()
    old.gz("obpi", "abort", failed, "--reason", "No")
    old.finish({F: "one\n"})

    assert old.answer() == ([], [])
    assert everywhere(Repo(old.root)) == (["NOT_COMPLETED"], [])


def test_a_commit_that_only_this_clone_has_no_longer_counts(old):
    obpi_id = old.finish({F: long(line1="ours"), G: long(line0="g", line1="ours")})
    old.move_main({F: long(line30="theirs")}, "First")
    old.git("rebase", "-q", "main")
    old.finish({}, obpi_id)
    old.move_main({G: long(line0="g", line30="theirs")}, "Second")
    old.git("rebase", "-q", "main")

    new = Repo(old.root)
    assert everywhere(new)[0][-1] == "NOT_COMPLETED"
    follow_hint(new)
    assert everywhere(new)[0] == []


class OldOracle(Oracle):
    """0.1.0's review names files, so every line that they ever had counts as seen."""

    def see_review(self, repo, review):
        for path in review["changed"]:
            lines = set(repo.git("log", "--patch", "--", path).splitlines())
            lines = {line[1:] for line in lines}
            if (repo / path).exists():
                lines.update((repo / path).read_text().splitlines())
            self.seen_added |= lines
            self.seen_removed |= lines


class OldTeam(Team):
    scripts = None

    def __init__(self):
        super().__init__()
        self.oracle = OldOracle()

    def gz(self, repo, *argv, **options):
        return repo.run(self.scripts / "gzhooks", *argv, **options)


@pytest.mark.quick_cases()
def test_the_property_tests_oracle_catches_what_0_1_0_let_through(released):
    team = OldTeam()
    team.scripts = released
    team.set_up(team=True, on_trunk=False, single=False)
    team.give_up_and_finish_other_work("src/a", FILES[1], (FILES[0], "replace", 3))

    with pytest.raises(AssertionError, match=r"lines that nobody saw: \['\+fixed"):
        team.the_audit_passes_no_unseen_line()
    team.teardown()
