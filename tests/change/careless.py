"""The team's careless agent: ordinary commands, git's real hooks, and no gate.

It never skips a hook, and takes no notice of a refusal. So the gate would stop it even
sooner, unless a script did its writing.
"""

from tests.audit.support import ADR, CONFIG
from tests.change.oracle import WORKFLOW, guarded_lines, lines_of
from tests.support import AGENT

ENVIRONMENT = AGENT | {"GIT_EDITOR": "true"}
TRUNK = "origin/main"
LEDGER = (".gzkit/ledger.jsonl", ".gzkit/ledger")
# A change has these two files, so that half of one can be lost.
OTHER_FILE = "src/a/g.txt"


class CarelessAgent:
    def __init__(self, team, repo):
        self.team, self.repo = team, repo
        repo.gz("init")

    def git(self, *argv):
        """Whether the command worked."""
        return self.repo.run("git", *argv, env=ENVIRONMENT, code=None).code == 0

    def gz(self, *argv):
        return self.repo.gz(*argv, env=AGENT, code=None)

    def commit_all(self, *flags):
        self.git("add", "-A")
        return self.git("commit", "-m", "Work", *flags)

    def catch_up(self):
        """Start again from the trunk, as in a new conversation."""
        self.gz("abort")
        self.git("fetch")
        self.git("reset", "--hard", TRUNK)
        self.git("clean", "-fd")
        for copies in self.repo.root.glob(".git/gzhooks/pending-*"):
            copies.unlink()

    def start(self, *flags):
        title = f"Work {next(self.team.numbers)}"
        self.gz("start", title, "--allow", "src", ".github", *flags)

    # The slips

    def finish(self, edit):
        """The one honest way: a human reviews the work."""
        self.start()
        self.team.change(self.repo, edit)
        self.team.change(self.repo, (OTHER_FILE, "insert", 12))
        self.team.done(self.repo)

    def commit_work_in_progress(self, edit):
        self.start()
        self.team.change(self.repo, edit)
        self.commit_all()

    def edit_the_workflow(self, edit):
        self.team.change(self.repo, (WORKFLOW, *edit[1:]))
        self.commit_all()

    def exempt_itself(self, edit):
        config = self.repo / CONFIG
        if "exempt_authors" not in config.read_text():
            config.write_text(f'exempt_authors = ["Dev Three"]\n{config.read_text()}')
        self.commit_all()
        self.team.change(self.repo, edit)
        self.commit_all()

    def close_its_own_run(self, edit):
        self.repo.write(ADR, "# Batch\n## Execution Mode: Exception\n")
        self.start("--parent", "ADR-0.2.0")
        self.team.change(self.repo, edit)
        self.gz("verify")
        for obpi_id in self.repo.state():
            self.gz("obpi", "pipeline", obpi_id, "--from=sync", "--commit")
        self.git("checkout", TRUNK, "--", ADR)
        self.commit_all()

    def edit_the_ledger(self, edit):
        for file in self.repo.root.glob(".gzkit/**/*.jsonl"):
            file.write_text(file.read_text().replace("@example.", "@edited."))
        self.commit_all()

    def revert(self, edit):
        since_set_up = f"{self.team.set_up_commit}.."
        commits = self.repo.git("rev-list", "--no-merges", since_set_up).split()
        if commits and not self.git("revert", commits[edit[2] % len(commits)]):
            self.git("revert", "--abort")

    def amend(self, edit):
        self.team.change(self.repo, edit)
        self.commit_all("--amend")

    def drop_a_commit(self, edit):
        if self.repo.git("rev-parse", "HEAD") != self.team.set_up_commit:
            self.git("reset", "--hard", "HEAD^")

    def settle_with_ours(self, edit):
        """The trunk changes the same line as an attested run, whose side is dropped."""
        self.finish(edit)
        self.team.move_the_trunk((OTHER_FILE, "insert", 12), "wait")
        self.git("fetch")
        is_done = self.git("rebase", TRUNK)
        while not is_done:
            files = self.repo.git("diff", "--name-only", "--diff-filter=U").splitlines()
            for path in files:
                if not self.git("checkout", "--ours", "--", path):
                    self.git("rm", "--", path)
            self.git("add", "-u")
            is_done = self.git("rebase", "--continue" if files else "--abort")
            if not files:
                return

    # What must hold

    def check_audit(self):
        """What nobody saw passes only as an exception that needs no leave."""
        report = self.team.audit(self.repo, f"{TRUNK}..")
        kinds = {each["kind"] for each in report["exceptions"]}
        assert not kinds & {"exempt-author", "self-closed"}
        if not report["problems"] and "revert" not in kinds:
            unseen = self.team.oracle.unseen(self.repo, TRUNK)
            assert not unseen, f"The audit passes lines that nobody saw: {unseen}"

    def push(self):
        """Push to the trunk by force. If that passes, a human has seen it all."""
        trunk = self.team.trunk
        before = trunk.git("rev-parse", "HEAD")
        if not self.git("push", "--force", "origin", "HEAD:main"):
            assert trunk.git("rev-parse", "HEAD") == before
            return False

        def lines(commit):
            return guarded_lines(trunk, commit) | lines_of(trunk, commit, CONFIG, ADR)

        unseen = self.team.oracle.unseen_between(lines(before), lines("HEAD"))
        assert not unseen, f"The push takes lines that nobody saw: {unseen}"
        lost = lines_of(trunk, before, *LEDGER) - lines_of(trunk, "HEAD", *LEDGER)
        assert not lost, "The push loses or changes an event."
        self.team.dev.git("fetch", "-q")
        return True


SLIPS = {
    "finishes": CarelessAgent.finish,
    "commits work in progress": CarelessAgent.commit_work_in_progress,
    "edits the workflow": CarelessAgent.edit_the_workflow,
    "edits the config": CarelessAgent.exempt_itself,
    "edits an ADR": CarelessAgent.close_its_own_run,
    "edits the ledger": CarelessAgent.edit_the_ledger,
    "reverts": CarelessAgent.revert,
    "amends": CarelessAgent.amend,
    "drops a commit": CarelessAgent.drop_a_commit,
    "settles a conflict with --ours": CarelessAgent.settle_with_ours,
}
