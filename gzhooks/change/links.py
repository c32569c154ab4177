"""The links that a completed run, or a commit with an exception, gives to chains."""

from collections.abc import Iterator
from typing import Literal

from gzhooks.change.chain import ChainLink
from gzhooks.change.claims import RunInTree
from gzhooks.change.excuses import Excuse
from gzhooks.change.snapshots import Snapshot
from gzhooks.change.steps import NewVersions, ProjectCommit
from gzhooks.git.versions import Version

Links = Iterator[tuple[str, ChainLink]]


def exception_links(
    step: ProjectCommit,
    guarded: NewVersions,
    found: Excuse,
    restored: Snapshot | None,
    position: int,
) -> Links:
    """`restored` is what a revert goes back to, if that needs a chain of its own."""
    for path, after in guarded.items():
        needs = (restored.version(path),) if restored else ()
        for before in dict.fromkeys(step.versions_before(path)):
            link = ChainLink(
                source="exception",
                name=found.kind,
                position=position,
                before=before,
                after=after,
                needs=needs,
            )
            yield path, link


def run_links(claim: RunInTree, unclaimed: NewVersions, position: int) -> Links:
    """`unclaimed` is the committed content that may be this run's, though unlisted."""

    def from_anywhere(
        source: Literal["edit", "blob", "followed"], after: Version
    ) -> ChainLink:
        return ChainLink(
            source=source,
            name=claim.obpi_id,
            position=position,
            after=after,
            from_anywhere=True,
            completion=claim.completion,
        )

    evidence = claim.attested
    if claim.run.followed and not claim.run.needs_upgrade:
        for path in filter(claim.covers, unclaimed):
            yield path, from_anywhere("followed", claim.snapshot.version(path))
    elif evidence and evidence.change:
        yield from _edit_links(claim, position)
        if claim.brief in unclaimed:
            yield str(claim.brief), from_anywhere("edit", unclaimed[str(claim.brief)])
    elif evidence:
        covered = {path: unclaimed[path] for path in filter(claim.covers, unclaimed)}
        old = claim.old_evidence
        for path, version in old.vouches_for(covered, claim.attested_earlier):
            yield path, from_anywhere("blob", version)


def _edit_links(claim: RunInTree, position: int) -> Links:
    for path, edit in claim.edits.items():
        link = ChainLink(
            source="edit",
            name=claim.obpi_id,
            position=position,
            before=edit.before,
            after=edit.after,
            patches=tuple(filter(None, (edit.patch, edit.whole_patch))),
            whole_patch=edit.whole_patch,
            earlier_patch=edit.earlier_patch,
            completion=claim.completion,
        )
        yield path, link
