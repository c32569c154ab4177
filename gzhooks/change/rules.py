"""The decision table for one changed, guarded file."""

from typing import Literal, NamedTuple

from gzhooks.change.claims import RunInTree
from gzhooks.change.steps import NewVersions, ProjectCommit
from gzhooks.git.versions import Delta, Version

RefusalCode = Literal[
    "CONFLICT", "NOT_ATTESTED", "NOT_STARTED", "NO_RUN", "NEWER_VERSION"
]


class Refusal(NamedTuple):
    code: RefusalCode
    # The OBPI that is the reason, if one is.
    obpi_id: str = ""


class Ruling(NamedTuple):
    refused: dict[str, Refusal]
    # Paths whose content is new but whose patch was attested, each with the OBPI.
    carried: dict[str, str]


def rule_on(step: ProjectCommit, guarded: NewVersions, runs: list[RunInTree]) -> Ruling:
    refused = {}
    for path, version in guarded.items():
        refusal = _rule(runs, path, version)
        if refusal:
            refused[path] = refusal
    altered = [path for path in refused if refused[path].code == "NOT_ATTESTED"]
    carried = _carried(step, altered, runs)
    for path in carried:
        del refused[path]
    return Ruling(refused, carried)


def _rule(runs: list[RunInTree], path: str, version: Version) -> Refusal | None:
    """First match wins."""
    covering = [claim for claim in runs if claim.covers(path)]
    if not covering:
        return Refusal("NO_RUN")
    in_conflict = [claim.obpi_id for claim in covering if claim.in_conflict]
    if not in_conflict:
        for claim in covering:
            if claim.is_open or claim.attests(path, version):
                return None
    for claim in covering:
        if claim.run.needs_upgrade:
            return Refusal("NEWER_VERSION", claim.obpi_id)
    if in_conflict:
        return Refusal("CONFLICT", in_conflict[0])
    return Refusal("NOT_ATTESTED", covering[0].obpi_id)


def _carried(
    step: ProjectCommit, paths: list[str], runs: list[RunInTree]
) -> dict[str, str]:
    """The paths to which the commit applies the same patch as an attested edit."""
    edited = [path for path in paths if any(path in claim.edits for claim in runs)]
    deltas = [
        Delta(step.versions_before(path)[0], step.changes[path]) for path in edited
    ]
    carried = {}
    patches = step.trials.patch_hashes(deltas)
    for path, delta, patch in zip(edited, deltas, patches, strict=True):
        for claim in runs:
            edit = claim.edits.get(path)
            # On the edit's own start, the same patch is in another place in the file.
            if edit is None or edit.before == delta.before:
                continue
            if patch and patch in (edit.patch, edit.whole_patch):
                carried[path] = claim.obpi_id
    return carried
