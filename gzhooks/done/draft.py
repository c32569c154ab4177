"""The file in which a reviewer types comments under the lines of a diff.

It has no syntax to get wrong. It is compared with the diff as we wrote it, and whatever
is new in it belongs to the line above. White space does not count, since editors change
it. The file stays in the cache until its words are sent, whatever fails meanwhile, and
a later diff takes them over.
"""

import difflib
import os
import shutil
from contextlib import suppress
from typing import NamedTuple

import msgspec

from gzhooks import disk
from gzhooks.git.patches import numbered
from gzhooks.git.versions import Delta
from gzhooks.markers.cache import cache_folder
from gzhooks.pipeline.commands import Reject
from gzhooks.pipeline.events import Comment
from gzhooks.project.layout import DRAFTS, Project
from gzhooks.review.facts import WorkReview
from gzhooks.review.patch import line_for_reading
from gzhooks.runs.work import Work
from gzhooks.text import one_line, typed_text

_INSTRUCTIONS = """\
# Type under a line to comment on it, or under a file's header for the whole file.
# Your words will be committed, in the ledger. Save and close to send them back.
# With nothing typed, nothing is sent. Say here what should change overall:
"""


class DiffLine(NamedTuple):
    """A line that we wrote in the file, and what a comment under it is about."""

    text: str
    # None above the diff, where the reason goes.
    path: str | None = None
    # None in a file's header.
    number: int | None = None

    @property
    def is_removed(self) -> bool:
        return self.number is not None and self.text.startswith("-")


class Typed(NamedTuple):
    """What the reviewer has typed."""

    # By the line that it is under.
    words: list[tuple[DiffLine, str]]
    # Some of it may be no comment, but a line of the diff that was changed by accident.
    is_doubtful: bool = False


class Draft:
    """One run's unsent comments, on the diff of its present review."""

    def __init__(self, work: Work, review: WorkReview) -> None:
        self._work = work
        self._edits = {edit.path: edit for edit in review.edits}
        self._files = {file.path: file for file in review.files}
        self._folder = _folder_of(work.project, work.obpi_id)
        self.path = os.path.join(self._folder, "review.diff")

    def write(self, reason: str = "") -> None:
        """Write the file for the present diff, with all that was typed in it before."""
        lines = self._diff()
        earlier = self.read().words
        if reason:
            earlier.append((DiffLine(""), reason))
        elif earlier and self._saved_diff() == lines:
            return  # It stays just as the reviewer left it.
        under: dict[int, list[str]] = {}
        for line, text in earlier:
            index, text = _moved(line, text, lines)
            under.setdefault(index, []).append(text)
        text = "".join(
            f"{each}\n"
            for index, line in enumerate(lines)
            for each in (line.text, *under.get(index, ()))
        )
        cache_folder(self._work.project.root)  # So that git ignores it.
        disk.replace(self.path, text.encode())
        disk.replace(f"{self._folder}/diff.json", msgspec.json.encode(lines))

    def read(self) -> Typed:
        """Find what was typed in the file, as it is saved now."""
        saved = disk.read_file(self._folder, "review.diff")
        if saved is None:
            return Typed([])
        ours = [line for line in self._saved_diff() if line.text.strip()]
        theirs = typed_text(saved).split("\n")
        filled = [index for index, line in enumerate(theirs) if line.strip()]
        sides = [line.text for line in ours], [theirs[index] for index in filled]
        repository = self._work.repository
        blobs = (repository.store_blob(_comparable(side)) for side in sides)
        blocks = repository.trials.blocks(Delta(*(f"100644 {each}" for each in blobs)))

        words, is_doubtful = [], False
        known = set(map(_squeezed, sides[0]))
        for old, new in blocks or ():
            if not new:
                continue  # To delete a part of the diff says nothing.
            above = ours[old.start - 2] if old.start > 1 else DiffLine("")
            lost = ours[old.start - 1 : old.stop - 1]
            typed = theirs[filled[new.start - 1] : filled[new.stop - 2] + 1]
            words += _attributed(typed, above, lost)
            is_doubtful |= bool(lost) or not known.isdisjoint(map(_squeezed, typed))
        return Typed(words, is_doubtful)

    def as_rejection(self, typed: Typed) -> Reject:
        """The reason and the comments, from what was typed on the present diff."""
        reasons, comments = [], []
        for line, text in typed.words:
            if line.path is None:
                reasons.append(text)
                continue
            before, after = self._files[line.path].delta(self._edits)
            removed_from = before if line.is_removed else None
            comments.append(
                Comment(line.path, text, line.number, None, after, removed_from)
            )
        return Reject("\n".join(reasons), tuple(comments))

    def _saved_diff(self) -> list[DiffLine]:
        """The diff that the file was written with. If that is lost, the present one."""
        saved = disk.read_file(self._folder, "diff.json") or b""
        try:
            return msgspec.json.decode(saved, type=list[DiffLine])
        except ValueError:
            return self._diff()

    def _diff(self) -> list[DiffLine]:
        lines = [DiffLine(text) for text in (*_INSTRUCTIONS.splitlines(), "", "")]
        files = list(self._files.values())
        deltas = [file.delta(self._edits) for file in files]
        all_hunks = self._work.repository.trials.hunks(deltas)
        for file, hunks in zip(files, all_hunks, strict=True):
            old, new = one_line(file.renamed_from or file.path), one_line(file.path)
            header = (f"diff --git a/{old} b/{new}", f"--- a/{old}", f"+++ b/{new}")
            lines += [DiffLine(text, file.path) for text in header]
            for line in numbered(hunks):
                if line.mark == b"\\":
                    continue  # It says only that the file lacks a last newline.
                text = line_for_reading(line.text)
                number = line.old if line.mark == b"-" else line.new
                has_lines = line.mark != b"@" or file.status != "deleted"
                lines.append(DiffLine(text, file.path, number if has_lines else None))
        return lines


def forget_draft(project: Project, obpi_id: str) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(_folder_of(project, obpi_id))


def drop_all_drafts(root: str) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(os.path.join(root, DRAFTS))


def _folder_of(project: Project, obpi_id: str) -> str:
    return project.path(DRAFTS + obpi_id)


def _squeezed(line: str) -> str:
    return "".join(line.split())


def _comparable(lines: list[str]) -> bytes:
    """The lines without white space, as a file that git takes for text."""
    return "".join(f"{_squeezed(line)!a}\n" for line in lines).encode()


def _attributed(
    typed: list[str], above: DiffLine, lost: list[DiffLine]
) -> list[tuple[DiffLine, str]]:
    """Pair each typed comment with the line of the diff that it follows.

    `lost` are the diff's own lines that were there. A new line that holds one of them,
    or is like one, is that line edited. What was added around it is a comment on it,
    and any other edit is kept whole.
    """
    groups: list[tuple[DiffLine, list[str]]] = [(above, [])]
    # A bare `-` would be found in every list that a reviewer types.
    lost = [line for line in lost if len(_squeezed(line.text)) > 2]
    for text in typed:
        texts = [line.text.strip() for line in lost]
        held = sorted((each for each in texts if each in text), key=len)
        like = held[-1:] or difflib.get_close_matches(text.strip(), texts, 1)
        if like:
            index = texts.index(like[0])
            groups.append((lost[index], []))
            text, lost = text.replace(like[0], "", 1), lost[index + 1 :]
        groups[-1][1].append(text.rstrip())
    joined = ((line, "\n".join(texts).strip()) for line, texts in groups)
    return [(line, text) for line, text in joined if text]


def _moved(line: DiffLine, text: str, lines: list[DiffLine]) -> tuple[int, str]:
    """Where a comment on an earlier diff goes in this one, and its text there.

    That is under the nearest such line. If there is none, the text says where it was.
    """
    top = len(_INSTRUCTIONS.splitlines()) - 1
    if line.path is None:
        return top, text
    in_file = [index for index, each in enumerate(lines) if each.path == line.path]
    header = [index for index in in_file[:3] if line.number is None][-1:]
    same = [index for index in in_file if lines[index].text == line.text]

    def distance(index: int) -> int:
        return abs((lines[index].number or 0) - (line.number or 0))

    if header or same:
        return min(header or same, key=distance), text
    place = f"line {line.number}, as it was" if line.number else "the file"
    if in_file:
        return in_file[2], f"On {place}: {text}"
    return top, f"On {place}, of {one_line(line.path)}: {text}"
