"""GitLab CI: the range from the job's variables, and the code-quality report."""

import hashlib
import os

import msgspec

from gzhooks import disk
from gzhooks.errors import GzError
from gzhooks.forge import Annotation, CiRange
from gzhooks.project.layout import CONFIG
from gzhooks.text import inert

FULL_HISTORY = "`GIT_DEPTH: 0` under the job's variables"
REPORT = "gl-code-quality-report.json"


def is_running() -> bool:
    return bool(_variable("GITLAB_CI") or _variable("CI_MERGE_REQUEST_DIFF_BASE_SHA"))


def read_range() -> CiRange:
    commit = _variable("CI_COMMIT_SHA") or "HEAD"
    # These two are set only where `commit` is a trial merge of them.
    source = _variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA")
    target = _variable("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")
    if target and _variable("CI_MERGE_REQUEST_EVENT_TYPE") == "merge_train":
        return CiRange(commit, target, is_queue=True)
    if source and target:
        return CiRange(source, target)

    base = _variable("CI_MERGE_REQUEST_DIFF_BASE_SHA")
    if base:
        # In a fork's pipeline, `origin` has the fork's own branches.
        projects = _variable("CI_PROJECT_ID"), _variable("CI_MERGE_REQUEST_PROJECT_ID")
        branch = _variable("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
        return CiRange(
            source or commit, base, branch if len(set(projects)) == 1 else None
        )

    default = _variable("CI_DEFAULT_BRANCH")
    if default is None:
        message = "This job has no merge request, and no default branch."
        raise GzError("NO_RANGE", message, "Run it in a merge request's pipeline.")
    if _variable("CI_COMMIT_BRANCH") != default:
        return CiRange(commit, None, default)
    before = _variable("CI_COMMIT_BEFORE_SHA") or ""
    return CiRange(commit, before if before.strip("0") else None)


def _variable(name: str) -> str | None:
    return os.environ.get(name) or None


def publish(top: str, annotations: list[Annotation], summary: str) -> str:
    """Write the code-quality report. GitLab has no place for a summary."""
    items = [_item(annotation) for annotation in dict.fromkeys(annotations)]
    # A durable write would follow a link that the request has put there.
    disk.replace(os.path.join(top, REPORT), msgspec.json.encode(items), durable=False)
    return ""


def _item(annotation: Annotation) -> dict[str, object]:
    return {
        "check_name": annotation.title,
        "description": inert(annotation.message),
        "fingerprint": hashlib.sha256(ascii(tuple(annotation)).encode()).hexdigest(),
        "severity": "blocker" if annotation.is_problem else "major",
        # Every item needs a place.
        "location": {
            "path": annotation.path or CONFIG,
            "lines": {"begin": annotation.line or 1},
        },
    }


def for_log(text: str) -> str:
    """The text as it is: GitLab's commands need a control character, which it lacks."""
    return text
