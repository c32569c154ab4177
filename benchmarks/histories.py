"""Generated histories of merged pull requests, as a team's trunk has them.

A pull request is five commits: two of work in progress, the attested content, the
completion, and the merge. Two at a time are cut from the same commit, so the second is
merged from behind. In every fifth pair both also edit one shared file, so git merges it
and the audit must carry an edit.
"""

import hashlib

from msgspec.structs import replace

from benchmarks.ledgers import DRAFTS, sealed_lines
from gzhooks.ledger.evidence import with_edits
from gzhooks.pipeline.events import Edit, Evidence, StageCompleted
from tests.support import Repo

COMMITS_IN_A_PAIR = 10
PAIRS_FOR_EACH_SHARED_EDIT = 5
SHARED = "src/shared.py"
# The line of the shared file that each pull request of a pair edits.
LINES = (5, 25)


def version(content):
    blob = hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()
    return f"100644 {blob}"


def patch_hash(lines, number, new):
    """The hash of a patch that replaces one line. See docs/integration/formats.md."""
    above = [b" " + line for line in lines[number - 3 : number]]
    below = [b" " + line for line in lines[number + 1 : number + 4]]
    hunk = [b"@@\n", *above, b"-" + lines[number], b"+" + new, *below]
    return hashlib.sha256(b"".join(hunk)).hexdigest()


def run_lines(obpi_id, edits):
    """The events of a run that attests these edits."""
    change = with_edits(Evidence(), edits)[0].change
    changed = {edit.path: edit.after.split()[1] for edit in edits}
    drafts = []
    for draft in DRAFTS:
        if isinstance(draft, StageCompleted):
            evidence = replace(draft.evidence, change=change)
            if draft.stage == "verify":
                evidence = replace(evidence, changed=changed, edits=tuple(edits))
            draft = replace(draft, evidence=evidence)
        drafts.append(draft)
    return list(sealed_lines(obpi_id, drafts))


class History:
    def __init__(self, root, commits, team):
        self.shared = [b"line %d\n" % number for number in range(30)]
        files = {SHARED: b"".join(self.shared)}
        self.project = Repo.create(root, files).init(*["--team"] * team)
        self.commits, self.team, self.carried = commits, team, 0
        self.ledger, self.marks = b"", 0
        self.trunk = self.project.git("rev-parse", "HEAD").encode()
        # The stream holds every version of a ledger file, which is too much for memory.
        path = root.with_suffix(".stream")
        with path.open("wb") as self.stream:
            for pair in range(commits // COMMITS_IN_A_PAIR):
                self.add_pair(pair)
        self.project.run("sh", "-c", 'git fast-import --quiet < "$0"', path)
        path.unlink()
        self.project.git("repack", "-qadf")  # As a clone has them.

    def add_pair(self, pair):
        shares = pair % PAIRS_FOR_EACH_SHARED_EDIT == 0
        self.carried += shares
        requests = [self.pull_request(2 * pair + side, side, shares) for side in (0, 1)]
        for side, (tip, files, ledger_file, lines) in enumerate(requests):
            if shares:
                self.shared[LINES[side]] = b"work %d\n" % (2 * pair + side)
                files[SHARED] = b"".join(self.shared)
            if not self.team:
                self.ledger += lines
            files[ledger_file] = lines if self.team else self.ledger
            self.trunk = self.commit("work", self.trunk, files, merge=tip)

    def pull_request(self, number, side, shares):
        obpi_id = f"OBPI-1.{number}.0-01-work"
        path, content = f"src/part{number % 50}/file{number}.py", b"done %d\n" % number
        brief = {f"docs/design/adr/obpis/{obpi_id}.md": b"# Work %d\n" % number}
        attested, edits = {path: content}, [Edit(path, None, version(content))]
        if shares:
            new, lines = b"work %d\n" % number, list(self.shared)
            patch = patch_hash(lines, LINES[side], new)
            before = version(b"".join(lines))
            lines[LINES[side]] = new
            attested[SHARED] = b"".join(lines)
            edits.append(Edit(SHARED, before, version(attested[SHARED]), patch))
        events = run_lines(obpi_id, edits)
        name = f".gzkit/ledger/{obpi_id}.jsonl" if self.team else ".gzkit/ledger.jsonl"
        tip = self.trunk
        for files in (
            {path: b"begun\n", name: self.ledger + events[0], **brief},
            {path: b"halfway\n"},
            {name: self.ledger + b"".join(events[:-1]), **attested},
            {name: self.ledger + b"".join(events)},
        ):
            tip = self.commit("request", tip, files)
        return tip, attested | brief, name, b"".join(events)

    def commit(self, branch, parent, files, merge=None):
        self.marks += 1
        write = self.stream.write
        write(b"commit refs/heads/%s\nmark :%d\n" % (branch.encode(), self.marks))
        write(b"committer Dev One <one@example.com> %d +0000\n" % (10**9 + self.marks))
        write(b"data 0\nfrom %s\n" % parent)
        if merge:
            write(b"merge %s\n" % merge)
        for path, data in files.items():
            write(
                b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(data), data)
            )
        return b":%d" % self.marks

    @property
    def argv(self):
        span = "main..work" if self.commits else "main..main"
        return ("audit", span, "--require-complete", "--json")

    def check(self, report):
        assert (report["commits"], report["problems"]) == (self.commits, [])
        assert [each["kind"] for each in report["exceptions"]] == [
            "carried"
        ] * self.carried

    def audit(self):
        self.check(self.project.spawn(*self.argv).json)
