"""Generated projects with many finished runs, each in a commit of its own.

Every run changes three files. Its events and its brief are those of one real run, with
another id and other edits. Fifty of the runs, evenly spread, change a line of `BLAMED`.
"""

import subprocess
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec.structs import replace

from benchmarks.histories import patch_hash, version
from gzhooks.ledger.evidence import with_edits
from gzhooks.pipeline.events import AnyEvent, Edit, StageCompleted, encode, seal
from tests.support import AGENT, Repo

BLAMED = "src/core/blamed.py"
BLAMED_RUNS = 50
_FILES = 300
_LINES = 400
_BEGAN = datetime(2026, 1, 1, tzinfo=UTC)


def source_file(number):
    return f"src/part{number % _FILES // 20}/file{number % _FILES}.py"


def run_id(number):
    return f"OBPI-0.1.0-{number + 1:02}-work-{number}"


def blamed_line(turn):
    """The index of the line that this one of the fifty runs changes."""
    return 3 + 7 * turn


def finish_a_run(project, title, gz):
    """Start, verify and finish a change to three files, as an agent and a human do."""
    gz("start", title, "--allow", "src/**", "--verify", "true", env=AGENT)
    for number in range(3):
        project.write(f"src/new/file{number}.py", f"work = {title!r}\n")
    gz("verify", env=AGENT)
    assert "\n3 files changed" in gz("done", stdin="y\n").out


class OldProject:
    def __init__(self, root, runs, layout):
        self.runs, self._is_folder = runs, layout == "folder"
        paths = [BLAMED, *map(source_file, range(_FILES))]
        lines = [b"line %d\n" % number for number in range(_LINES)]
        self._files = {path: list(lines) for path in paths}
        content = dict.fromkeys(paths, b"".join(lines))
        self.project = Repo.create(root, content).init(*["--team"] * self._is_folder)
        self._learn_from_a_real_run()
        self._import_runs()
        # As a clone has them.
        self.project.git("repack", "-qadf")
        self.project.git("reset", "-q", "--hard")
        self.commits = self.project.git("rev-list", "--reverse", "HEAD").split()[2:]

    def _learn_from_a_real_run(self):
        project = self.project
        finish_a_run(project, "Template", project.gz)
        self._drafts = [msgspec.convert(row, AnyEvent) for row in project.events()]
        self._brief = (project / self._drafts[0].brief.path).read_text()
        project.git("reset", "-q", "--hard", "HEAD^")
        project.git("reflog", "expire", "--expire=now", "--all")
        # This run's events are not to come back from their spare copies.
        for copies in project.root.glob(".git/gzhooks/pending-*"):
            copies.unlink()

    def _import_runs(self):
        runs = [self._run(number) for number in range(self.runs)]
        command = ["git", "fast-import", "--quiet"]
        with subprocess.Popen(command, cwd=self.project.root, stdin=-1) as git:
            write = git.stdin.write
            # git stores a blob as a delta only if it follows the one that it is like.
            ledger = b""
            for mark, (_, lines) in enumerate(runs, 1):
                ledger = lines if self._is_folder else ledger + lines
                write(b"blob\nmark :%d\ndata %d\n%s\n" % (mark, len(ledger), ledger))
            write(b"reset refs/heads/main\nfrom refs/heads/main^0\n")
            for number, (files, _) in enumerate(runs):
                write(self._commit(number, files))
        assert git.returncode == 0

    def _commit(self, number, files):
        obpi_id = run_id(number)
        time = int(_BEGAN.timestamp()) + 3600 * number
        message = f"Work {number}\n\nOBPI: {obpi_id}\n"
        ledger = f".gzkit/ledger/{obpi_id}" if self._is_folder else ".gzkit/ledger"
        text = (
            "commit refs/heads/main\n"
            f"committer Dev One <one@example.com> {time} +0000\n"
            f"data {len(message)}\n{message}"
            f"M 100644 :{number + 1} {ledger}.jsonl\n"
        )
        return text.encode() + b"".join(
            b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(data), data)
            for path, data in files.items()
        )

    def _run(self, number):
        """The files that a run's commit has, and its lines of the ledger."""
        places = {source_file(3 * number + each): 3 + number % 390 for each in range(3)}
        turn, rest = divmod(number * BLAMED_RUNS, self.runs)
        if rest < BLAMED_RUNS:
            places.popitem()
            places[BLAMED] = blamed_line(turn)
        edits = [self._edit(path, places[path], number) for path in sorted(places)]
        files = {path: b"".join(self._files[path]) for path in places}
        template, obpi_id = self._drafts[0], run_id(number)
        brief = template.brief.path.replace(template.id, obpi_id)
        files[brief] = self._brief.replace(template.id, obpi_id).encode()
        return files, b"".join(self._events(number, brief, edits))

    def _edit(self, path, index, number):
        lines, new = self._files[path], b"work %d\n" % number
        before, patch = version(b"".join(lines)), patch_hash(lines, index, new)
        lines[index] = new
        return Edit(path, before, version(b"".join(lines)), patch, added=1, removed=1)

    def _events(self, number, brief, edits):
        prev = None
        for draft in self._drafts:
            if draft.begins_run:
                draft = replace(draft, brief=replace(draft.brief, path=brief))
            if isinstance(draft, StageCompleted):
                evidence, _ = with_edits(draft.evidence, edits)
                if draft.stage != "verify":
                    evidence = replace(evidence, edits=())
                draft = replace(draft, evidence=evidence)
            time = _BEGAN + timedelta(hours=number, minutes=draft.revision)
            event = seal(
                draft,
                obpi_id=run_id(number),
                parent=None,
                revision=draft.revision,
                prev=prev,
                actor=draft.actor,
                ts=time.isoformat(timespec="microseconds"),
            )
            prev = event.payload_hash
            yield encode(event)
