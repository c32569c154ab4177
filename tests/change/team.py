"""A developer and a trunk, driven at random through real git and `gz`.

The developer works in a clone, on a branch or on its own `main`. A teammate moves the
trunk, with runs of their own. No git hook is installed, so any commit gets through.

A careless agent has a third clone, with the hooks of a plain `gz init`. It uses only
ordinary commands, and pushes straight to the trunk.

Four things must hold. The audit passes no line that nobody was shown, unless it lists
an exception. The agent's push takes no such line to the trunk. And no check is attested
that fails on the content which the human was asked about. And `gz blame` gives a line
only to runs whose review showed it, and calls none unattested that the audit passes.
"""

import io
import itertools
import re
import shlex
import shutil
import sys
import tempfile
from functools import cached_property
from pathlib import Path

import hypothesis
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
)

from tests.audit.support import ADR, CONFIG
from tests.change.careless import SLIPS, CarelessAgent
from tests.change.oracle import WORKFLOW, Oracle, guarded_lines, patch_lines
from tests.support import Repo

FILES = ("src/a/f.txt", "src/a/g.txt", "src/b/h.txt")
# This file is not guarded and no scope covers it, but the check reads it.
SETTINGS = "settings.txt"
CHECK = f"! grep -rqs BAD src {SETTINGS}"
NO_EDITOR = {"GIT_EDITOR": "true"}
TRUNK = "origin/main"

# The last file does not exist at first.
paths = st.sampled_from([*FILES, FILES[0], "src/a/new.txt"])
kinds = st.sampled_from(["replace", "replace", "insert", "drop", "delete file"])
edits = st.tuples(paths, kinds, st.integers(0, 23))
catch_ups = st.sampled_from(["rebase", "merge", "wait"])
scopes = st.sampled_from(["src", "src/a", "src/b"])
moves = st.sampled_from(["edit", "verify", "break", "commit", "rebase"])
slips = st.sampled_from(list(SLIPS))


def event(name):
    """Count this in the statistics, unless a test is calling the steps by itself."""
    if hypothesis.currently_in_test_context():
        hypothesis.event(name)


class Human(io.StringIO):
    """The input of one `gz done`. They read each review, and say yes to it.

    `meanwhile` happens while their first question is open.
    """

    def __init__(self, team, repo, meanwhile):
        super().__init__()
        self.team, self.repo, self.meanwhile = team, repo, meanwhile
        self.paths_shown = set()
        self.attestations = self.count_attestations()
        # Whether the checks of the last review fail on the content that it was for.
        self.was_shown_a_false_pass = False

    def readline(self):
        self.check_the_last_answer()
        said = sys.stderr.buffer.getvalue().decode()
        if said.endswith("runs them again.\n"):
            return "y\n"  # They fail again, so no review follows.
        name = re.findall(r"^Attest (\S+) as", said, re.MULTILINE)[-1]
        (obpi_id,) = (each for each in self.repo.state() if each.endswith(name))
        argv = ("obpi", "pipeline", obpi_id, "--from=ceremony")
        review = self.repo.gz(*argv, "--json").json["evidence"]
        self.team.oracle.see_review(self.repo, review, obpi_id)
        self.paths_shown.update(review["changed"])
        self.was_shown_a_false_pass = self.fails(review)
        if self.meanwhile:
            self.meanwhile()
            self.meanwhile = None
            self.attestations = self.count_attestations()
            self.was_shown_a_false_pass |= self.fails(review)
        return "y\n"

    def fails(self, review):
        commands = [check["command"] for check in review["commands"]]
        return any(self.repo.run("sh", "-c", each, code=None).code for each in commands)

    def check_the_last_answer(self):
        before, self.attestations = self.attestations, self.count_attestations()
        if self.attestations > before:
            event("attested")
            assert not self.was_shown_a_false_pass, "An attested check fails."

    def count_attestations(self):
        return sum("attestor" in row.get("evidence", {}) for row in self.repo.events())


class Team(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.numbers = itertools.count()
        self.oracle = Oracle()
        self.audited = None
        self.last_run = None

    @cached_property
    def agent(self):
        self.trunk.git("config", "receive.denyCurrentBranch", "updateInstead")
        return CarelessAgent(self, self.trunk.clone(self.folder / "agent", who="three"))

    def teardown(self):
        shutil.rmtree(self.folder)

    @initialize(team=st.booleans(), on_trunk=st.booleans(), single=st.booleans())
    def set_up(self, team, on_trunk, single):
        files = {path: "".join(self.line() for _ in range(24)) for path in FILES}
        files |= {SETTINGS: self.line(), WORKFLOW: self.line(), ADR: "# Batch\n"}
        self.trunk = Repo.create(self.folder / "trunk", files)
        self.trunk.gz("init", "--no-git-hooks", *["--team"] * team)
        config = self.trunk / CONFIG
        text = config.read_text().replace('"!.gzkit/",', f'"!.gzkit/", "!{SETTINGS}",')
        config.write_text(text if single else text.replace("single_commit = true", ""))
        self.set_up_commit = self.trunk.commit("Set up gzhooks")
        self.dev = self.trunk.clone(self.folder / "dev", who="two")
        if not on_trunk:
            self.dev.git("switch", "-qc", "work")

    def line(self, mark="line"):
        return f"{mark} {next(self.numbers)}\n"

    def change(self, repo, edit, mark="line"):
        path, kind, place = edit
        file = repo / path
        lines = file.read_text().splitlines(keepends=True) if file.exists() else []
        if kind == "delete file" and lines and place < 6:
            file.unlink()
            return
        new = [] if kind == "drop" and lines else [self.line(mark)]
        place %= len(lines) or 1
        lines[place : place + (kind != "insert")] = new
        repo.write(path, "".join(lines))

    def active(self, repo):
        return next(iter(repo.gz("state", "--json").json["pipeline"]), None)

    def has_brief(self, obpi_id):
        return any(self.dev.root.rglob(f"{obpi_id}.md"))

    def start_in(self, repo, scope):
        title = f"Work {next(self.numbers)}"
        argv = ("start", title, "--allow", scope, "--verify", CHECK, "--json")
        return repo.gz(*argv).json["obpi_id"]

    def ensure_run(self, scope):
        if not self.active(self.dev):
            self.last_run = self.start_in(self.dev, scope)

    def commit_all(self, repo, message="Work"):
        if repo.git("status", "--porcelain"):
            repo.commit(message)

    def done(self, repo, *flags, meanwhile=None):
        """Run `gz done`, with a yes to each review. Gives its error's code."""
        human = Human(self, repo, meanwhile)
        result = repo.gz("done", *flags, "--json", stdin=human, code=None)
        human.check_the_last_answer()
        assert all(f" {path}" in result.err for path in human.paths_shown)
        return result.json["error"]["code"] if result.code else None

    def audit(self, repo, span):
        argv = ("audit", span, "--require-complete", "--json")
        return repo.gz(*argv, code=None).json

    # Runs

    @rule(scope=scopes, edit=edits)
    def work(self, scope, edit):
        self.ensure_run(scope)
        self.change(self.dev, edit)

    @rule(scope=scopes, edit=edits)
    def commit_work_in_progress(self, scope, edit):
        self.work(scope, edit)
        self.commit_all(self.dev)

    @rule(scope=scopes, edit=edits)
    def work_and_finish(self, scope, edit):
        self.work(scope, edit)
        self.finish()

    @rule(edit=edits, in_progress=st.booleans())
    def rename_and_finish(self, edit, in_progress):
        """The file is edited under its old name, and the two names then take turns."""
        self.work("src", edit)
        if in_progress:
            self.commit_all(self.dev)
        self.rename(edit[0])
        self.finish()

    @rule(path=paths)
    def sneak_a_rename(self, path):
        self.rename(path)
        self.commit_all(self.dev)

    def rename(self, path):
        names = (self.dev / path, self.dev / f"{path}.moved")
        for old, new in (names, reversed(names)):
            if old.exists() and not new.exists():
                event("a rename")
                old.rename(new)
                return

    @rule()
    def finish(self):
        code = self.done(self.dev)
        assert code in (None, "NO_RUN", "VERIFICATION_FAILED")

    @rule(scope=scopes, edit=edits)
    def work_and_verify(self, scope, edit):
        self.work(scope, edit)
        self.dev.gz("verify", code=None)

    @rule(scope=scopes, edit=edits, move=moves)
    def finish_after(self, scope, edit, move):
        """The move comes between the verification and `gz done`."""
        self.before_the_move(scope, edit)
        self.make(move, edit)
        self.finish()

    @rule(scope=scopes, edit=edits, move=moves)
    def finish_during(self, scope, edit, move):
        """The move comes while the question is open."""
        self.before_the_move(scope, edit)
        code = self.done(self.dev, meanwhile=lambda: self.make(move, edit))
        event(f"a move during the question, and then {code}")
        assert code in (None, "STALE_ARTIFACT", "VERIFICATION_FAILED")

    def before_the_move(self, scope, edit):
        self.rename_bad_lines(self.dev)
        # So a move changes only the content of a file that had changed already.
        self.change(self.dev, (SETTINGS, "insert", 0))
        self.work_and_verify(scope, edit)

    def make(self, move, edit):
        if move in ("edit", "verify"):
            self.change(self.dev, edit)
        if move == "verify":
            self.dev.gz("verify", code=None)
        if move == "break":
            self.change(self.dev, (SETTINGS, "insert", 0), mark="BAD")
        if move == "commit":
            self.commit_all(self.dev)
        if move == "rebase":
            self.change(self.trunk, (SETTINGS, "insert", 0), mark="BAD")
            self.commit_all(self.trunk, "Break the check")
            self.dev.git("fetch", "-q")
            self.catch_up("rebase")

    @rule(scope=scopes, path=paths, then_fix=st.booleans())
    def fail_commit_and_abort(self, scope, path, then_fix):
        self.ensure_run(scope)
        self.change(self.dev, (path, "insert", 12), mark="BAD")
        assert self.done(self.dev) == "VERIFICATION_FAILED"
        if then_fix:
            self.rename_bad_lines(self.dev)
        self.commit_all(self.dev)
        self.abort()

    @rule(scope=scopes, path=paths, edit=edits)
    def give_up_and_finish_other_work(self, scope, path, edit):
        self.fail_commit_and_abort(scope, path, then_fix=True)
        self.work_and_finish(scope, edit)

    def rename_bad_lines(self, repo):
        for file in (*repo.root.glob("src/*/*"), repo / SETTINGS):
            file.write_text(file.read_text().replace("BAD", "fixed"))

    @rule()
    def abort(self):
        obpi_id = self.active(self.dev)
        if obpi_id:
            self.dev.gz("obpi", "abort", obpi_id, "--reason", "No")

    @precondition(lambda self: self.last_run)
    @rule(edit=edits)
    def reopen(self, edit):
        has_brief = self.has_brief(self.last_run)
        if has_brief and self.active(self.dev) in (None, self.last_run):
            self.dev.gz("obpi", "pipeline", self.last_run, "--from=implement")
            self.change(self.dev, edit)

    # Commits with no run

    @rule(edit=edits)
    def sneak(self, edit):
        self.change(self.dev, edit)
        self.commit_all(self.dev)

    @rule(path=st.sampled_from(FILES), back=st.integers(1, 5))
    def sneak_old_content(self, path, back):
        self.dev.git("checkout", f"HEAD~{back}", "--", path, code=None)
        self.commit_all(self.dev)

    @rule(edit=edits)
    def waive(self, edit):
        self.commit_all(self.dev)
        self.change(self.dev, edit)
        self.dev.commit("Hotfix\n\nOBPI-Waiver: it is down")
        self.oracle.see_commit(self.dev)

    # History

    @rule(edit=edits, then=catch_ups)
    def move_the_trunk(self, edit, then):
        self.rename_bad_lines(self.trunk)
        self.commit_all(self.trunk, "Mend the check")
        self.start_in(self.trunk, "src")
        self.change(self.trunk, edit)
        assert self.done(self.trunk) is None
        self.dev.git("fetch", "-q")
        if then != "wait":
            self.catch_up(then)

    @rule(how=st.sampled_from(["rebase", "merge"]))
    def catch_up(self, how):
        self.commit_all(self.dev)
        patch = self.attested_patch()
        result = self.dev.run("git", how, TRUNK, env=NO_EDITOR, code=None)
        while result.code:
            assert self.dev.git("ls-files", "--unmerged"), result.text
            self.keep_both_sides(self.dev)
            result = self.dev.run("git", how, "--continue", env=NO_EDITOR, code=None)
        self.see_new_waivers()
        if patch and patch == patch_lines(self.dev, TRUNK):
            event("an unchanged patch")
            assert self.audit(self.dev, f"{TRUNK}..")["problems"] == []

    def attested_patch(self):
        """The patch of a branch that passes, if runs alone account for it."""
        report = self.audit(self.dev, f"{TRUNK}..")
        kinds = {each["kind"] for each in report["exceptions"]}
        is_on_trunk = self.dev.git("branch", "--show-current") == "main"
        if report["problems"] or kinds & {"waiver", "revert"} or is_on_trunk:
            return None
        return patch_lines(self.dev, TRUNK)

    @rule(ours=st.integers(0, 23), theirs=st.integers(0, 23), then=catch_ups)
    def edit_one_file_on_both_sides(self, ours, theirs, then):
        self.work_and_finish("src", (FILES[0], "replace", ours))
        self.move_the_trunk((FILES[0], "replace", theirs), then)

    def keep_both_sides(self, repo):
        event("a conflict")
        for file in repo.root.glob("src/*/*"):
            lines = dict.fromkeys(file.read_text().splitlines(keepends=True))
            file.write_text("".join(each for each in lines if each[0] not in "<|=>"))
        repo.git("add", "-A")

    def see_new_waivers(self):
        """A rewritten commit that keeps its waiver is before the reviewer, whole."""
        search = ("log", "--format=%H", "--grep=OBPI-Waiver", f"{TRUNK}..")
        for commit in self.dev.git(*search).split():
            self.oracle.see_commit(self.dev, commit)

    @rule()
    def squash(self):
        self.commit_all(self.dev)
        self.dev.git("reset", "-q", "--soft", self.dev.git("merge-base", TRUNK, "HEAD"))
        self.commit_all(self.dev, "Squashed")

    @rule(edit=edits)
    def amend(self, edit):
        if self.dev.git("rev-list", f"{TRUNK}.."):
            self.change(self.dev, edit)
            self.dev.git("add", "-A")
            self.dev.git("commit", "-q", "--amend", "--no-edit", "--allow-empty")
            self.see_new_waivers()

    @rule(back=st.integers(0, 4), repair=st.booleans())
    def revert(self, back, repair):
        dev = self.dev
        self.commit_all(dev)
        listing = ("rev-list", "--no-merges", f"{self.set_up_commit}..", "--", "src")
        commits = dev.git(*listing).split()
        if not commits:
            return
        commit = commits[back % len(commits)]
        if dev.run("git", "revert", "--no-edit", commit, code=None).code:
            dev.git("revert", "--abort", code=None)
            return
        event("a revert")
        self.oracle.see_renames(dev)
        if commit not in dev.git("rev-list", f"{TRUNK}.."):
            self.oracle.see_commit(dev)
        problems = self.audit(dev, f"{TRUNK}..")["problems"]
        has_lost_events = any(each["code"] == "EVENT_DROPPED" for each in problems)
        # A run cannot be verified without its brief, which holds its checks.
        active = self.active(dev)
        if repair or has_lost_events or (active and not self.has_brief(active)):
            dev.gz("ledger", "repair")
            dev.git("checkout", commit, "--", "docs", code=None)
            self.commit_all(dev, "Restore the ledger and the briefs")

    # The careless agent

    @rule(slips=st.lists(slips, min_size=1, max_size=3), edit=edits)
    def the_agent_slips_and_pushes(self, slips, edit):
        self.agent.catch_up()
        for slip in slips:
            event(f"slip: {slip}")
            SLIPS[slip](self.agent, edit)
        self.agent.check_audit()
        event(f"the agent's push passes: {self.agent.push()}")

    # What must hold

    @invariant()
    def the_audit_passes_no_unseen_line(self):
        state = self.dev.git("rev-parse", "HEAD", TRUNK)
        if state != self.audited:
            self.audited = state
            self.check_audit(self.dev, TRUNK, f"{TRUNK}..")
            self.check_blame(self.dev)

    def blame(self, repo, path):
        """The answer for a file as it is committed."""
        file = repo / path
        on_disk = file.read_bytes() if file.exists() else None
        repo.write(path, repo.run("git", "show", f"HEAD:{path}").out)
        answer = repo.gz("blame", path, "--json").json
        file.unlink() if on_disk is None else file.write_bytes(on_disk)
        return answer

    def check_blame(self, repo):
        """Hold each committed line's status to the oracle and to the audit."""
        at_set_up = guarded_lines(repo, self.set_up_commit)
        all_passes = not self.audit(repo, "HEAD")["problems"]
        has_trunk = repo is self.dev
        branch_passes = has_trunk and not self.audit(repo, f"{TRUNK}..")["problems"]
        new_commits = repo.git("rev-list", f"{TRUNK}..") if branch_passes else ""
        answers = {}
        for path in repo.git("ls-tree", "-r", "--name-only", "HEAD", "src").split():
            answers[path] = self.blame(repo, path)
            for line in answers[path]["lines"]:
                event(f"a line is {line['status']}, by {len(line['runs'])} runs")
                is_audited = all_passes or line["commit"] in new_commits
                self.check_line(repo, line, at_set_up, is_audited)
        return answers

    def check_line(self, repo, line, at_set_up, is_audited):
        text, status, oracle = line["text"], line["status"], self.oracle
        if status == "attested" or line["runs"]:
            reviews = set(oracle.shown_by[text])
            if "Squash" in repo.git("log", "-1", "--format=%s", line["commit"]):
                # Where git sees no rename in a squash, the file counts as new.
                reviews |= oracle.moved_by[text]
            assert reviews & set(line["runs"]), f"No such review showed it: {line}"
        if status == "before-setup":
            assert text in at_set_up, line
        if status == "excepted":
            assert text in oracle.seen_added | at_set_up, line
        if status == "unattested" and is_audited:
            # The audit goes by each path's first and last content. So it can pass a
            # line that has come back unseen, or that only moved to a new path.
            has_only_moved = oracle.moved_by[text] and not oracle.shown_by[text]
            is_unseen = (
                has_only_moved or text in oracle.taken_out | oracle.renamed_too_soon
            )
            assert is_unseen, f"The audit passes it: {line}"

    def check_audit(self, repo, base, span):
        report = self.audit(repo, span)
        if not report["problems"]:
            unseen = self.oracle.unseen(repo, base)
            assert not unseen, f"The audit passes lines that nobody saw: {unseen}"
        for each in report["exceptions"]:
            event(f"exception {each['kind']}")
        return report

    @rule()
    def a_fresh_clone_agrees(self):
        clone = self.dev.clone(self.folder / f"{next(self.numbers)}", "--bare")
        clone.git("fetch", "-q", self.trunk.root.as_uri(), "main:trunk")
        assert self.audit(clone, "trunk..HEAD") == self.audit(self.dev, f"{TRUNK}..")
        checkout = clone.clone(self.folder / f"{next(self.numbers)}")
        for path, answer in self.check_blame(checkout).items():
            assert answer == self.blame(self.dev, path)

    @rule()
    def the_hints_mend_the_branch(self):
        self.repair(self.dev, TRUNK, f"{TRUNK}..")
        self.a_fresh_clone_agrees()

    def repair(self, repo, base, span):
        self.rename_bad_lines(repo)
        problems = self.check_audit(repo, base, span)["problems"]
        if any(each["code"] == "EVENT_DROPPED" for each in problems):
            # A squash has taken the exception from a revert of whole runs.
            repo.gz("ledger", "repair")
            self.commit_all(repo, "Restore the ledger")
            problems = self.check_audit(repo, base, span)["problems"]
        hints = dict.fromkeys(each["hint"].splitlines()[-1] for each in problems)
        for hint in hints:
            event("repaired")
            program, command, *flags = shlex.split(hint)
            assert (program, command) == ("gz", "done")
            assert self.done(repo, *flags) is None
        assert self.check_audit(repo, base, span)["problems"] == []

    @rule(how=st.sampled_from(["--no-ff", "--squash"]), lives_on=st.booleans())
    def land(self, how, lives_on):
        dev, trunk = self.dev, self.trunk
        self.rename_bad_lines(dev)
        self.finish()
        self.commit_all(dev)
        self.the_hints_mend_the_branch()
        is_up_to_date = not dev.git("rev-list", f"..{TRUNK}")
        trunk.git("fetch", "-q", dev.root.as_uri(), "HEAD")
        if trunk.run("git", "merge", "--no-commit", how, "FETCH_HEAD", code=None).code:
            trunk.git("reset", "-q", "--hard")
            return
        trunk.git("commit", "-q", "--no-edit", env=NO_EDITOR, code=None)
        event("landed")
        if "OBPI-Waiver" in trunk.git("log", "-1", "--format=%B"):
            self.oracle.see_commit(trunk)
        if is_up_to_date and how == "--no-ff":
            assert self.audit(trunk, "HEAD")["problems"] == []
        self.repair(trunk, self.set_up_commit, "HEAD")
        self.check_blame(trunk)
        dev.git("fetch", "-q")
        if not lives_on:
            dev.git("reset", "-q", "--hard", TRUNK)
