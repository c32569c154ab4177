"""Where each acknowledged event belongs, worked out without the product.

A branch is an object here, so it needs no id to outlast a rename. What commits and
stashes hold is read from their trees.
"""

import json
from dataclasses import dataclass, field


@dataclass(eq=False)
class Branch:
    name: str | None
    # Whether `gz` has written on it, or on a branch that it was made from by force or
    # by copying.
    is_known: bool = False


@dataclass(frozen=True)
class Detached:
    commit: str
    # Where a rebase that came from that commit has stopped.
    stop: str | None = None
    # A reset or a stash in the rebase has made git forget where it came from.
    is_vague: bool = False


@dataclass(eq=False)
class Acknowledged:
    row: dict
    # Where `gz` last saw it in the ledger, and what that branch was called.
    home: Branch | Detached | None = None
    home_name: str | None = None
    # Branches that git gives no way to tell from its home, once that has moved or gone.
    heirs: set = field(default_factory=set)
    is_in_doubt: bool = False
    # Once a commit has held it, it is no longer certain to be put back.
    was_committed: bool = False
    was_seen_in_a_rebase: bool = False

    def see(self, place):
        self.home, self.heirs, self.is_in_doubt = place, set(), False
        self.home_name = place.name if isinstance(place, Branch) else None

    @property
    def has_moved(self):
        return self.home.name != self.home_name


class Model:
    def __init__(self, repo):
        self.repo = repo
        self.events = {}
        self.branches = {}
        self._trees = {}

    def in_ledger(self):
        return {row["payload_hash"] for row in self.repo.events()}

    def in_history(self, *revisions):
        commits = self.repo.git("rev-list", *revisions, "--").split()
        return set().union(*map(self._in_tree, commits))

    def in_stashes(self):
        stashed = set()
        for line in self.repo.git("stash", "list", "--format=%H %P").splitlines():
            stash, made_on, *parts = line.split()
            held = set().union(*map(self._in_tree, [stash, *parts]))
            stashed |= held - self._in_tree(made_on)
        return stashed

    def _in_tree(self, commit):
        if commit not in self._trees:
            search = ("grep", "-h", "payload_hash", commit, "--", ".gzkit/ledger*")
            lines = self.repo.git(*search, code=None).splitlines()
            self._trees[commit] = {json.loads(line)["payload_hash"] for line in lines}
        return self._trees[commit]

    def delete(self, name):
        self.branches.pop(name).name = None

    def rename(self, old, new):
        moved = self.branches.pop(old)
        if new in self.branches:
            self._force(moved, over=self.branches[new])
        moved.name = new
        self.branches[new] = moved

    def _force(self, moved, over):
        over.name = None
        for event in self.events.values():
            if moved is event.home or moved in event.heirs:
                event.is_in_doubt = True
        if not moved.is_known:
            # This leaves the same config as `git switch -C` does.
            self._pass_on(over, moved)
        moved.is_known |= over.is_known

    def copy(self, old, new):
        original = self.branches[old]
        self.branches[new] = Branch(new, original.is_known)
        self._pass_on(original, self.branches[new])

    def _pass_on(self, branch, heir):
        for event in self.events.values():
            if branch is event.home or branch in event.heirs:
                event.heirs.add(heir)

    def must_come_back(self, event, place):
        if event.was_committed or event.is_in_doubt:
            return False
        if isinstance(place, Branch):
            return place is event.home and not (event.heirs and event.has_moved)
        if isinstance(event.home, Branch) or event.home.is_vague or place.is_vague:
            return False
        return self._continues(event.home, place)

    def may_come_back(self, event, place):
        if isinstance(place, Branch):
            if place in event.heirs:
                return event.has_moved or event.is_in_doubt
            return place is event.home
        if isinstance(event.home, Branch):
            return False
        if event.home.is_vague or place.is_vague:
            return True
        is_same_stop = place.stop is not None and place.stop == event.home.stop
        return is_same_stop or self._continues(event.home, place)

    def _continues(self, then, now):
        if then.commit == now.commit:
            return True
        ancestors = self.repo.git("rev-list", now.commit).split()
        on_branches = self.repo.git("rev-list", "--branches").split()
        return then.commit in ancestors and now.commit not in on_branches
