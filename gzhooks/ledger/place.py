"""Where the work tree is now, and whether that is where a spare copy was last seen.

A branch stays the same place through a rename, a reset and a rebase. A detached HEAD
has no name, so it is the same place at the same commit, or at a descendant that no
branch holds.
"""

import os
from functools import cached_property

from msgspec.structs import replace

from gzhooks.git.branches import (
    BranchIds,
    Head,
    is_held_by_a_branch,
    rebase_origin,
)
from gzhooks.git.run import is_ancestor, path_text
from gzhooks.ledger.copies import Copy


class Place:
    """It asks git only what is needed, and each thing once."""

    def __init__(
        self, root: str, stored: list[Copy], ids: BranchIds, head: Head
    ) -> None:
        """`stored` are the copies in the file."""
        self._root = root
        self._stored = stored
        self._ids_as_given = ids
        self.head = head
        self._continued: dict[str, bool] = {}

    def owns(self, copy: Copy) -> bool:
        if copy.branch:
            return bool(self.head.branch) and self.branch_of(copy) == self.head.branch
        if self.head.branch:
            return False
        is_same_stop = self.head.is_rebasing and copy.base == self.head.commit
        if copy.rebased_from and is_same_stop:
            return True
        return self._continues(copy.rebased_from or copy.base)

    def branch_of(self, copy: Copy) -> str | None:
        """The name that the copy's branch has now, if that is known."""
        if copy.branch and copy.branch_id:
            return self._ids.name_now(copy.branch_id, copy.branch)
        return copy.branch

    def adopt(self, copies: list[Copy]) -> list[Copy]:
        """The copies, as belonging here. This may write the branch's id."""
        if not copies:
            return []
        branch = branch_id = rebased_from = None
        name = self.head.branch
        if name:
            # JSON cannot hold a name that is not UTF-8.
            branch = path_text(os.fsencode(name))
            branch_id = self._ids.own_id(name) or self._ids.assign(name)
        elif self.head.is_rebasing:
            rebased_from = self._detached_at
        return [
            replace(
                copy,
                branch=branch,
                branch_id=branch_id,
                rebased_from=rebased_from,
                needs_a_ref=copy.needs_a_ref or self.head.is_rebasing,
            )
            for copy in copies
        ]

    @cached_property
    def _ids(self) -> BranchIds:
        name, ids = self.head.branch, self._ids_as_given
        had_an_id = any(copy.branch == name and copy.branch_id for copy in self._stored)
        if name and had_an_id and not ids.own_id(name):
            # Another command may have assigned one while this one waited for the lock.
            ids.refresh()
        return ids

    @cached_property
    def _detached_at(self) -> str | None:
        if self.head.is_rebasing:
            return rebase_origin(self._root)
        return self.head.commit

    def _continues(self, commit: str | None) -> bool:
        now = self._detached_at
        if commit is None or now is None:
            return False
        if commit == now:
            return True
        if commit not in self._continued:
            descends = is_ancestor(self._root, commit, now)
            is_same = descends and not is_held_by_a_branch(self._root, now)
            self._continued[commit] = is_same
        return self._continued[commit]
