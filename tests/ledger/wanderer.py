"""A developer who writes events while moving about in git at random.

Every commit changes the same line, so a rebase or a merge of diverged branches stops
at a conflict. After each move in git, the developer may run `gz`.
"""

import itertools
import shutil
import tempfile
from pathlib import Path

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from gzhooks.install.doctor import check_ledger
from gzhooks.project.config import load_project
from tests.ledger.model import Acknowledged, Branch, Detached, Model
from tests.ledger.support import NO_EDITOR
from tests.support import Repo

names = st.sampled_from(["work", "main", "topic"])
obpis = st.sampled_from(["OBPI-0.1.0-01-a", "OBPI-0.1.0-02-b", "OBPI-0.1.0-03-c"])
sequels = st.tuples(
    st.sampled_from(["write, discard", "write", "repair", "doctor", "nothing"]), obpis
)


def at_rest(machine):
    return not machine.rebased and not machine.is_merging


class Wanderer(RuleBasedStateMachine):
    def __init__(self, templates):
        super().__init__()
        self.templates = templates
        self.folder = Path(tempfile.mkdtemp())
        self.numbers = itertools.count()
        self.repo = None
        # The place that is being rebased.
        self.rebased = None
        self.is_merging = False

    def teardown(self):
        shutil.rmtree(self.folder)

    @initialize(layout=st.sampled_from(["file", "folder"]), reflogs=st.booleans())
    def set_up(self, layout, reflogs):
        # A clone has no reflog from before the setting.
        setting = f"core.logAllRefUpdates={reflogs}"
        self.repo = Repo(self.templates / layout).clone(
            self.folder / "a", "-c", setting
        )
        self.repo.git("remote", "remove", "origin")
        self.has_reflogs = reflogs
        self.model = Model(self.repo)
        self.model.branches = {name: Branch(name) for name in ("main", "work")}
        self.ever_committed = set()
        self.write("OBPI-0.1.0-01-a")
        self.commit_all()
        self.git("branch", "work")
        self.commit_all()
        self.git("switch", "work")
        self.commit_all()
        self.commit_all()

    def git(self, *argv):
        """Whether git did it. A refusal or a conflict is part of the walk."""
        done = self.repo.run("git", *argv, code=None, env=NO_EDITOR)
        if not any(self.repo.root.glob(".git/rebase-*")):
            self.rebased = None
        self.is_merging = (self.repo / ".git/MERGE_HEAD").exists()
        return done.code == 0

    def place(self):
        if isinstance(self.rebased, Branch):
            return self.rebased
        name = self.repo.git("branch", "--show-current")
        if name:
            return self.model.branches[name]
        head = self.repo.git("rev-parse", "HEAD")
        if self.rebased:
            return Detached(self.rebased.commit, head, self.rebased.is_vague)
        return Detached(head)

    def change_the_line(self):
        self.repo.write("README.md", f"{next(self.numbers)}\n")
        self.git("add", "-A")

    def commit_all(self):
        self.change_the_line()
        self.git("commit", "-m", "Work")
        self.note_commits()

    def note_commits(self):
        if self.rebased:
            for key in self.model.in_history("HEAD"):
                event = self.model.events[key]
                event.was_committed |= not event.was_seen_in_a_rebase
            return
        for key in self.model.in_history("HEAD"):
            self.model.events[key].was_committed = True
            self.ever_committed.add(key)

    def forget_origin(self):
        if isinstance(self.rebased, Detached):
            self.rebased = Detached(self.rebased.commit, is_vague=True)

    def throw_away(self):
        self.git("reset", "--hard")
        self.git("clean", "-fd")
        self.forget_origin()

    def gz(self, *argv, **options):
        """Run a command that puts events back, and hold that to the model."""
        model, place = self.model, self.place()
        before = model.in_ledger()
        result = self.repo.gz(*argv, **options)
        rows = {row["payload_hash"]: row for row in self.repo.events()}
        assert before <= rows.keys()

        absent = model.events.keys() - before
        stashed = model.in_stashes() if absent else set()
        for key in absent:
            event = model.events[key]
            can_follow = event.row["prev"] in {None, *rows} and key not in stashed
            if key in rows:
                assert can_follow, f"came back too soon: {event}"
                assert model.may_come_back(event, place), f"is at {place}: {event}"
            elif can_follow:
                assert not model.must_come_back(event, place), f"stayed away: {event}"

        for key, row in rows.items():
            if key not in model.events and isinstance(place, Branch):
                place.is_known = True
            event = model.events.setdefault(key, Acknowledged(row))
            event.see(place)
            event.was_seen_in_a_rebase |= bool(self.rebased)
        return result

    def write(self, obpi_id):
        # Each text is new, so no two events have the same hash.
        text = f"text{next(self.numbers)}"
        self.gz("obpi", "block", obpi_id, "--reason", text, code=None)
        if any(row["id"] == obpi_id for row in self.repo.events()):
            return
        for brief in self.repo.root.glob(f"docs/**/{obpi_id}.md"):
            brief.unlink()
        # One person has only one unblocked run.
        someone = {"GIT_AUTHOR_EMAIL": f"{text}@example.com"}
        self.gz("start", text, "--id", obpi_id, "--allow", f"src/{text}", env=someone)

    def check_that_nothing_is_lost(self):
        model = self.model
        held = model.in_ledger() | model.in_history("--branches", "HEAD")
        away = {key: model.events[key] for key in model.events.keys() - held}
        # This is the ledger's part of `gz doctor`. The other parts are slow.
        findings = check_ledger(load_project(str(self.repo.root)))
        said = [each.message for each in findings if each.status == "warning"]
        assert len(said) <= len({event.row["id"] for event in away.values()}), said
        for key, event in away.items():
            if key in self.ever_committed and not self.has_reflogs:
                continue  # The user deleted its commit, of which git keeps no trace.
            about_it = "".join(text for text in said if event.row["id"] in text)
            is_named = event.row["event_id"] in about_it or " more" in about_it
            assert is_named, f"is lost: {event}"

    def then(self, sequel):
        action, obpi_id = sequel
        if action.startswith("write"):
            self.write(obpi_id)
        if action == "write, discard" and not self.is_merging:
            self.throw_away()
        if action == "repair":
            self.gz("state", "--repair")
        if action == "doctor":
            self.check_that_nothing_is_lost()

    def settle(self, sequel):
        """After a move that may have taken events away."""
        self.check_that_nothing_is_lost()
        self.then(sequel)

    @rule(sequel=sequels)
    def commit(self, sequel):
        self.commit_all()
        self.then(sequel)

    @rule(sequel=sequels)
    def discard(self, sequel):
        self.throw_away()
        self.then(sequel)

    @precondition(lambda self: not self.is_merging)
    @rule(sequel=sequels, obpi_id=obpis)
    def stash(self, sequel, obpi_id):
        self.write(obpi_id)
        self.git("add", "README.md")
        self.git("stash", "--include-untracked")
        self.forget_origin()
        self.settle(sequel)

    @precondition(lambda self: not self.is_merging)
    @rule(sequel=sequels, action=st.sampled_from(["pop", "drop"]))
    def unstash(self, sequel, action):
        oldest = len(self.repo.git("stash", "list").splitlines()) - 1
        if not self.git("stash", action, f"stash@{{{oldest}}}"):
            self.git("add", "-A")
        self.then(sequel)

    @precondition(at_rest)
    @rule(sequel=sequels, name=names)
    def switch(self, sequel, name):
        if name in self.model.branches:
            self.git("switch", name)
        elif self.git("switch", "--create", name):
            self.model.branches[name] = Branch(name)
        self.then(sequel)

    @precondition(at_rest)
    @rule(sequel=sequels, to=st.sampled_from(["HEAD", "HEAD", "main", "work"]))
    def detach(self, sequel, to):
        self.git("switch", "--detach", to)
        self.then(sequel)

    @precondition(at_rest)
    @rule(obpi_id=obpis)
    def look_everywhere(self, obpi_id):
        """Lose an event, then give every event the chance to turn up wrongly."""
        self.then(("write, discard", obpi_id))
        for name in sorted(self.model.branches):
            self.git("switch", name)
            self.gz("state", "--repair")
            self.commit_all()
            self.git("switch", "--detach")
            self.gz("state", "--repair")
            self.git("switch", name)

    @precondition(at_rest)
    @rule(sequel=sequels, onto=names)
    def reset_the_branch(self, sequel, onto):
        self.git("reset", "--hard", onto, "--")
        self.settle(sequel)

    @precondition(at_rest)
    @rule(sequel=sequels, name=names, again=st.booleans())
    def delete(self, sequel, name, again):
        if self.place() is self.model.branches.get(name):
            self.git("switch", "--detach")
        if self.git("branch", "-D", name):
            self.model.delete(name)
        if again and self.git("switch", "--create", name):
            self.model.branches[name] = Branch(name)
        self.settle(sequel)

    @precondition(at_rest)
    @rule(sequel=sequels, is_kept=st.booleans())
    def copy(self, sequel, is_kept):
        old = self.repo.git("branch", "--show-current")
        new = f"copy{next(self.numbers)}"
        if not (old and self.git("branch", "--copy", old, new)):
            return
        self.model.copy(old, new)
        self.git("switch", new)
        self.then(sequel)
        if not is_kept and self.git("switch", old):
            self.delete(("repair", None), new, again=False)

    @precondition(at_rest)
    @rule(sequel=sequels, new=names, flag=st.sampled_from(["-m", "-M"]))
    def rename(self, sequel, new, flag):
        old = self.repo.git("branch", "--show-current")
        if flag != "-M" and new in self.model.branches:
            new = f"branch{next(self.numbers)}"
        if old not in ("", new) and self.git("branch", flag, old, new):
            self.model.rename(old, new)
        self.then(sequel)

    def other_branch(self, preferred):
        others = set(self.model.branches) - {self.repo.git("branch", "--show-current")}
        return preferred if preferred in others else min(others, default="HEAD")

    @precondition(at_rest)
    @rule(
        onto=names,
        how=st.sampled_from(["--merge", "--apply"]),
        obpi_id=obpis,
        ending=st.sampled_from(["go on, abort", "abort", "finish", "stay"]),
    )
    def rebase(self, onto, how, obpi_id, ending):
        self.commit_all()
        onto = self.other_branch(onto)
        self.rebased = self.place()
        self.git("rebase", how, onto)
        self.write(obpi_id)
        if self.rebased and ending.endswith("abort"):
            self.abort_the_rebase(("repair", None), goes_on=ending != "abort")
        if ending == "finish":
            # git may refuse for good, as when an untracked file is in the way.
            for _ in range(10):
                if self.rebased:
                    self.continue_the_rebase(("nothing", None))

    @precondition(lambda self: self.rebased)
    @rule(sequel=sequels)
    def continue_the_rebase(self, sequel):
        self.change_the_line()
        self.git("rebase", "--continue")
        self.note_commits()
        self.then(sequel)

    @precondition(lambda self: self.rebased)
    @rule(sequel=sequels, goes_on=st.booleans())
    def abort_the_rebase(self, sequel, goes_on):
        if goes_on:
            self.continue_the_rebase(sequel)
        self.git("add", "-A")
        self.git("rebase", "--abort")
        self.settle(("repair", None))

    @precondition(at_rest)
    @rule(other=names, obpi_id=obpis)
    def merge(self, other, obpi_id):
        self.commit_all()
        self.git("merge", self.other_branch(other))
        self.write(obpi_id)

    @precondition(lambda self: self.is_merging)
    @rule(sequel=sequels)
    def abort_the_merge(self, sequel):
        self.git("add", "-A")
        self.git("merge", "--abort")
        self.settle(sequel)
