"""The one model of a review, which the terminal, /gz-done, JSON and the report draw.

It holds the facts that need no work tree. `facts.py` adds those that do, and
`audit/report.py` adds who attested the run.
"""

from collections.abc import Callable, Iterable

from msgspec import Struct

from gzhooks.change.edits import DraftEdit, changes_of, delta_of, with_patches
from gzhooks.git.patches import Trials
from gzhooks.git.versions import Changes, Delta, mode_of, status_of
from gzhooks.pipeline.events import Counts, Edit, Flag
from gzhooks.pipeline.state import Run
from gzhooks.review.rejections import Rejection
from gzhooks.runs.checks import last_line


class ReviewedCheck(Struct, frozen=True):
    command: str
    exit_code: int
    milliseconds: int
    tests: Counts | None
    # Empty unless it is asked for, in the clone that ran the check.
    last_line: str
    # It did not run again, as the files that it depends on were unchanged.
    reused: bool


class ReviewedFile(Struct, frozen=True):
    path: str
    # `added`, `changed`, `renamed`, `deleted` or `restored`.
    status: str
    # Both are None for a file that has no patch, such as a binary one.
    added: int | None
    removed: int | None
    guarded: bool
    renamed_from: str | None
    old_mode: str | None
    new_mode: str | None

    def delta(self, edits: dict[str, Edit]) -> Delta:
        """Its two versions. A renamed file's first one is that of its old path."""
        before = edits[self.renamed_from or self.path].before
        return Delta(before, edits[self.path].after)


class Review(Struct, frozen=True, kw_only=True):
    # The warnings come first.
    flags: list[Flag]
    checks: list[ReviewedCheck]
    # How many verifications it took: the failed ones, and the pass if there is one.
    tries: int
    # Why a human overrides the checks that failed, if any did.
    despite: str | None
    # Each time that a human sent the run back, oldest first.
    rejections: list[Rejection]
    files: list[ReviewedFile]
    # Files that lack an edit which was attested.
    dropped: list[str]
    # The patterns that the scope gained, and those of them that a human added.
    widened: list[str]
    widened_by_hand: list[str]
    # How many other uncommitted files the checks could see.
    left_out: int

    @property
    def warnings(self) -> list[Flag]:
        return [flag for flag in self.flags if flag.is_warning]

    @property
    def widened_by_agent(self) -> list[str]:
        return [each for each in self.widened if each not in self.widened_by_hand]


def review_of(
    run: Run,
    *,
    flags: list[Flag],
    files: list[ReviewedFile],
    dropped: list[str],
    left_out: int,
    output_in: str | None,
    rejections: list[Rejection],
) -> Review:
    """The run's review. It quotes checks' output if given the project's root."""
    checks = []
    for check in run.verification.evidence.commands if run.verification else ():
        line = last_line(output_in, check) if output_in else ""
        facts = check.command, check.exit_code, check.milliseconds, check.tests
        checks.append(ReviewedCheck(*facts, line, check.reused))
    return Review(
        flags=flags,
        checks=checks,
        tries=run.failures + bool(run.verified and not run.despite),
        despite=run.despite,
        rejections=rejections,
        files=files,
        dropped=dropped,
        widened=run.widening,
        widened_by_hand=[each for each in run.widening if each in run.allowed_by_hand],
        left_out=left_out,
    )


def reviewed_files(
    edits: Iterable[Edit],
    trials: Trials,
    is_guarded: Callable[[str], bool],
    folder: str = "",
) -> list[ReviewedFile]:
    """One file for each edit, or for the two of a rename. Paths get `folder`."""
    by_path = {edit.path: edit for edit in edits}
    renames = trials.renames(changes_of(by_path.values()))
    whole = {
        new: Delta(by_path.pop(old).before, by_path[new].after)
        for new, old in renames.items()
    }
    by_path |= {edit.path: edit for edit in counted_edits(trials, whole)}
    files = []
    for path, edit in by_path.items():
        old_path = renames.get(path)
        is_only_moved = old_path and edit.before == edit.after
        has_counts = edit.patch or is_only_moved
        file = ReviewedFile(
            path=folder + path,
            status="renamed" if old_path else status_of(delta_of(edit)),
            added=edit.added if has_counts else None,
            removed=edit.removed if has_counts else None,
            guarded=is_guarded(path) or is_guarded(old_path or path),
            renamed_from=old_path and folder + old_path,
            old_mode=mode_of(edit.before),
            new_mode=mode_of(edit.after),
        )
        files.append(file)
    return files


def counted_edits(trials: Trials, changes: Changes) -> list[Edit]:
    """An edit for each of the changes, with its counts of lines."""
    drafts = {path: DraftEdit(delta, None) for path, delta in changes.items()}
    return with_patches(trials, drafts)
