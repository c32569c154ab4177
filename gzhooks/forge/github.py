"""GitHub Actions: the range from the event's payload, annotations and the summary."""

import os
import re
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Struct

from gzhooks.errors import GzError
from gzhooks.forge import Annotation, CiRange, PullRequest
from gzhooks.text import counted, inert, one_line, shortened

FULL_HISTORY = "`fetch-depth: 0` under actions/checkout"
# A step shows so many of each level, and cuts a message at 4,096 characters.
_MOST_ANNOTATIONS = 10
_LONGEST_MESSAGE = 4000

CommitId = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?\Z")]


class Account(Struct):
    login: str
    type: str = "User"


class _BranchTip(Struct):
    sha: CommitId
    ref: str = ""


class RequestFields(Struct):
    """A pull request, as both an event and the API give it."""

    number: int
    head: _BranchTip
    base: _BranchTip
    user: Account | None = None
    merged_at: str | None = None
    merge_commit_sha: str | None = None

    @property
    def request(self) -> PullRequest:
        author = self.user.login if self.user else None
        return PullRequest(self.number, author, self.head.sha)


class _MergeGroup(Struct):
    base_sha: CommitId
    head_sha: CommitId


class _RepositoryFields(Struct):
    default_branch: str | None = None


class _EventPayload(Struct):
    pull_request: RequestFields | None = None
    merge_group: _MergeGroup | None = None
    repository: _RepositoryFields | None = None
    # Of a push.
    ref: str | None = None
    before: CommitId | None = None
    after: CommitId | None = None


def is_running() -> bool:
    return bool(os.environ.get("GITHUB_EVENT_PATH"))


def read_range() -> CiRange:
    event = _read_payload()
    name = os.environ.get("GITHUB_EVENT_NAME", "")
    if event.merge_group:
        group = event.merge_group
        return CiRange(group.head_sha, group.base_sha, is_queue=True)
    if event.pull_request:
        # The checkout may be a trial merge, which holds a patch that nobody attested.
        fields = event.pull_request
        head, base = fields.head, fields.base
        return CiRange(head.sha, base.sha, base.ref, request=fields.request)
    default = event.repository.default_branch if event.repository else None
    if name == "push" and event.before and event.after and event.after.strip("0"):
        if event.ref != f"refs/heads/{default}":
            return CiRange(event.after, None, default)
        return CiRange(event.after, event.before if event.before.strip("0") else None)
    message = f"The event {one_line(name)} names no commits to audit."
    hint = "Run the job on pull_request, pull_request_review, merge_group or push."
    raise GzError("NO_RANGE", message, hint)


def _read_payload() -> _EventPayload:
    path = os.environ["GITHUB_EVENT_PATH"]
    try:
        return msgspec.json.decode(Path(path).read_bytes(), type=_EventPayload)
    except (OSError, msgspec.DecodeError) as error:
        message = f"Cannot read the event in {one_line(path)}: {one_line(str(error))}"
        raise GzError(
            "NO_RANGE", message, "Leave GITHUB_EVENT_PATH as it is."
        ) from None


def publish(top: str, annotations: list[Annotation], summary: str) -> str:
    """Add the summary to the job's. Returns the commands that make the annotations."""
    path = os.environ.get("GITHUB_STEP_SUMMARY")
    if path:
        with open(path, "a", encoding="utf-8") as file:
            print(summary, file=file)
    problems = [each for each in annotations if each.is_problem]
    warnings = [each for each in annotations if not each.is_problem]
    return "\n".join(map(_command, [*_first(problems), *_first(warnings)]))


def _first(annotations: list[Annotation]) -> list[Annotation]:
    """As many as a step shows. If there are more, the last one counts them."""
    if len(annotations) <= _MOST_ANNOTATIONS:
        return annotations
    shown = annotations[: _MOST_ANNOTATIONS - 1]
    more = counted(len(annotations) - len(shown), "more annotation")
    message = f"There is no room for {more}. See the job's log and its summary."
    return [*shown, Annotation(shown[0].is_problem, "gzhooks", message)]


def _command(annotation: Annotation) -> str:
    properties = {
        "file": annotation.path,
        "line": annotation.line,
        "title": annotation.title,
    }
    listing = ",".join(
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value
    )
    level = "error" if annotation.is_problem else "warning"
    message = _escaped(shortened(inert(annotation.message), _LONGEST_MESSAGE))
    return inert(f"::{level} {listing}::{message}")


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def for_log(text: str) -> str:
    """The text, spelled so that the runner takes none of it for a command.

    A command begins with `::` after any indent, or with `##[` anywhere in a line.
    """
    text = re.sub(r"(?m)^(\s*)::", r"\1\\u003a:", text)
    return text.replace("##[", r"##\u005b")
