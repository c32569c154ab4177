"""What a reviewer said when they sent a run back, for the next review and the agent.

Each line of their words is shown behind `>`, and each line of a file behind `|`, so
that neither can pass for one of ours.
"""

from typing import Literal

from msgspec import Struct

from gzhooks.flags.characters import visible
from gzhooks.git.objects import Objects
from gzhooks.git.repository import Repository
from gzhooks.git.versions import FILE_MODES, blob_of, mode_of
from gzhooks.ledger.fold import fold
from gzhooks.paragraphs import Paragraph, Toned, as_text, moment
from gzhooks.pipeline.events import Comment
from gzhooks.pipeline.state import Run
from gzhooks.project.layout import Project
from gzhooks.text import one_line, output_text, shortened

# What became of the lines that a comment is about.
CommentStatus = Literal["changed", "untouched", "unknown"]

WILL_BE_COMMITTED = "Your words go in the ledger, and will be committed with it."
_LABELS: dict[CommentStatus, Toned] = {
    "changed": Toned("changed    ", "good"),
    "untouched": Toned("UNTOUCHED  ", "warning"),
    "unknown": Toned("cannot tell  ", "warning"),
}
_MOST_QUOTED_LINES = 5
_LONGEST_QUOTED_LINE = 200
# From about 10,000 UTF-16 units on, hosts cut a hook's text or put it in a file.
_MOST_CHARACTERS_FOR_A_MODEL = 3_800


class ReviewedComment(Struct, frozen=True):
    path: str
    # As the file was numbered then. Both are None for the file as a whole.
    line: int | None
    last_line: int | None
    # The change removed the lines, so they are numbered as they were before it.
    removed: bool
    # All of the above, for a person to read.
    place: str
    text: str
    # The first few of those lines. Empty unless this clone has that version.
    lines: list[str]
    # None unless it was compared with the work tree.
    status: CommentStatus | None


class Rejection(Struct, frozen=True):
    """One time that a human sent the run back."""

    round: int
    by: str
    at: str
    reason: str | None
    comments: list[ReviewedComment]


def rejections_of(
    run: Run,
    objects: Objects | None = None,
    statuses: dict[Comment, CommentStatus] | None = None,
) -> list[Rejection]:
    """The run's rejections, oldest first. With `objects`, they quote their lines."""
    rejections = []
    for number, event in enumerate(run.rejections, 1):
        words = event.evidence
        comments = [
            reviewed_comment(each, objects, statuses[each] if statuses else None)
            for each in words.comments
        ]
        by = str(words.attestor)
        rejections.append(Rejection(number, by, event.ts, words.text, comments))
    return rejections


def reviewed_comment(
    comment: Comment, objects: Objects | None, status: CommentStatus | None = None
) -> ReviewedComment:
    return ReviewedComment(
        path=comment.path,
        line=comment.line,
        last_line=comment.last_line or comment.line,
        removed=comment.removed_from is not None,
        place=comment.place,
        text=comment.text,
        lines=_quoted_lines(objects, comment) if objects else [],
        status=status,
    )


def read_rejections(project: Project, obpi_id: str) -> list[Rejection]:
    """Read an active run's rejections from the ledger, without opening a session."""
    obpi = fold(project).state.unfinished.get(obpi_id)
    if obpi is None or obpi.run is None:
        return []
    with Repository(project.root) as repository:
        return rejections_of(obpi.run, repository.objects)


def _quoted_lines(objects: Objects, comment: Comment) -> list[str]:
    version = comment.removed_from or comment.version
    is_file = mode_of(version) in FILE_MODES and objects.has_version(version)
    if not (comment.line and is_file):
        return []
    lines = objects.blob(str(blob_of(version))).split(b"\n")
    chosen = lines[comment.line - 1 : comment.last_line or comment.line]
    texts = (output_text(line.rstrip(b"\r")) for line in chosen[:_MOST_QUOTED_LINES])
    return [shortened(visible(text), _LONGEST_QUOTED_LINE) for text in texts]


def describe_rejections(rejections: list[Rejection]) -> list[Paragraph]:
    """Each round's words, the latest first."""
    lines: list[Paragraph] = []
    for rejection in reversed(rejections):
        heading = f"Sent back by {rejection.by} at {moment(rejection.at)} UTC"
        if len(rejections) > 1:
            heading += f", round {rejection.round} of {len(rejections)}"
        lines.append(Toned(one_line(f"{heading}:"), "heading"))
        lines += describe_words(rejection.reason, rejection.comments)
    return lines


def describe_words(
    reason: str | None, comments: list[ReviewedComment]
) -> list[Paragraph]:
    """A reason, and each comment under its place and its lines."""
    lines = _as_theirs(reason or "", indent=2)
    for comment in comments:
        label = _LABELS[comment.status] if comment.status else ""
        lines.append(["  ", label, Toned(one_line(comment.place), "name")])
        for line in comment.lines:
            lines.append(Toned(f"    | {one_line(line.expandtabs(4))}", "faint"))
        lines += _as_theirs(comment.text, indent=4)
    return lines


def describe_for_model(rejections: list[Rejection], project: Project) -> str:
    """The reviewer's words as a hook gives them to the agent, cut to what fits."""
    words = as_text(describe_rejections(rejections))
    if len(words) > _MOST_CHARACTERS_FOR_A_MODEL:
        words = shortened(words, _MOST_CHARACTERS_FOR_A_MODEL)
        words += f"\nTo read the rest, run `{project.program.state()}`."
    return (
        "A human reviewed it, and asks for changes. Their own words follow `>`, "
        f"under the path and the lines (`|`) that they are about.\n{words}"
    )


def _as_theirs(text: str, indent: int) -> list[Paragraph]:
    lines = text.expandtabs(4).splitlines()
    return [f"{' ' * indent}> {one_line(line)}".rstrip() for line in lines]
