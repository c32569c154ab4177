"""Waivers that are bound to the edits of one commit.

Such a waiver lists a token for each edit: a hash of its path and its patch. So it
survives a clean rebase, and in a squash it covers only the files whose patch is still
that edit's. A commit with many files has one token for all its guarded edits.
"""

import hashlib

from gzhooks.change.steps import NewVersions, ProjectCommit
from gzhooks.git.trailers import waived_tokens
from gzhooks.git.versions import Delta
from gzhooks.pipeline.events import canonical

_MOST_TOKENS = 20


def tokens_for(
    step: ProjectCommit, guarded: NewVersions, paths: list[str]
) -> list[str]:
    """The tokens that waive these of the commit's guarded changes."""
    tokens = _tokens(step, guarded) if paths else {}
    if len(paths) > _MOST_TOKENS and len(paths) == len(guarded):
        return [_hash(tokens)]
    return [tokens[path] for path in paths]


def waived_paths(step: ProjectCommit, guarded: NewVersions) -> list[str]:
    """The paths that the commit's bound waivers cover, if the policy allows any."""
    listed = waived_tokens(step.commit.message)
    if not (listed and step.project.config.waive_humans):
        return []
    tokens = _tokens(step, guarded)
    if _hash(tokens) in listed:
        return list(guarded)
    return [path for path in guarded if tokens[path] in listed]


def _tokens(step: ProjectCommit, guarded: NewVersions) -> dict[str, str]:
    deltas = [Delta(step.versions_before(path)[0], guarded[path]) for path in guarded]
    patches = step.trials.patch_hashes(deltas)
    return {
        # A file that has no patch goes by its two versions.
        path: _hash([step.folder + path, patch or list(delta)])
        for path, delta, patch in zip(guarded, deltas, patches, strict=True)
    }


def _hash(value: object) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()[:16]
