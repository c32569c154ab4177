"""Whether accounted edits lead from a path's old content to a given one.

Take the versions of one path as places. A *link* leads from one version to another: an
attested edit, or a commit with an exception. A chain begins at a *root*, which is what
the path held at the start of the range. A version *stands* if a chain arrives at it,
and no later link has replaced it.

A rebase or a merge gives versions that no link names. So the *moves* that commits made
are tried too: if the patch from a version that a chain has reached to a commit's is the
patch of some link, that link is *carried* there.

A change counts whole. So an attested edit that the tip's chain does not take is
*dropped*, unless a later link was made without it.

Only versions that the range holds are ever read, so every clone gets the same answer.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct

from gzhooks.git.versions import MODES, Delta, Version, blob_of

PatchHashes = Callable[[list[Delta]], list[str | None]]

# The ranks of arrivals that no link made. Chains begin at both, but only a root stands.
_ROOT = -1
_BEFORE_SET_UP = -2


class ChainLink(Struct, frozen=True, kw_only=True):
    """A link in a chain."""

    # What vouches for it: a run's edit, a blob that a run recorded with no mode,
    # another tool's run, or an exception.
    source: Literal["edit", "blob", "followed", "exception"]
    # The OBPI's id, or the kind of the exception.
    name: str
    # The place in the range of the commit that brings it.
    position: int
    before: Version = None
    after: Version
    # It leads from any content, so `before` says nothing.
    from_anywhere: bool = False
    # The hashes under which it can be carried.
    patches: tuple[str, ...] = ()
    # For an edit that follows others, the hash of them all, and that of the others.
    whole_patch: str | None = None
    earlier_patch: str | None = None
    # Versions that a chain must also have reached.
    needs: tuple[Version, ...] = ()
    # For one of our runs, the hash of the event that completes it.
    completion: str | None = None


class Move(Struct, frozen=True):
    """A commit gave the path a version that none of its parents had."""

    position: int
    commit: str | None
    parents: tuple[Version, ...]
    after: Version
    merged_by_git: bool = False
    # The policy that judged the commit did not guard the path.
    was_free: bool = False


class Arrival(Struct, frozen=True, eq=False):
    """The end of one chain."""

    version: Version
    # The last link's index among the path's links, which are in order.
    rank: int = _ROOT
    previous: "Arrival | None" = None
    length: int = 0
    # The commit to which that link was carried, if it was.
    carried_to: str | None = None
    # It was carried without the edits that it follows.
    is_carried_alone: bool = False

    def chain(self) -> Iterator["Arrival"]:
        """This arrival and those before it, without the root."""
        arrival = self
        while arrival.previous:
            yield arrival
            arrival = arrival.previous


class Chains:
    """All the chains of one path."""

    def __init__(
        self,
        roots: list[Version],
        before_set_up: list[Version],
        links: list[ChainLink],
        moves: list[Move],
        tip: Version,
        patch_hashes: PatchHashes,
    ) -> None:
        self.links, self._moves = links, moves
        self._roots, self._tip, self._patch_hashes = roots, tip, patch_hashes
        self._arrivals: dict[Version, list[Arrival]] = {}
        # By rank, where each link has led.
        self._uses: dict[int, list[Arrival]] = defaultdict(list)
        # By version, the ranks of the links that wait for a chain to reach it.
        self._waiting: dict[Version, list[int]] = defaultdict(list)
        # By version, the rank of the last link that leads away from it: as the link was
        # recorded, and where it was carried.
        self._replaced: dict[Version, int] = {}
        self._replaced_by_carrying: dict[Version, int] = {}
        self._last_overruling = self._find_last_overruling()
        self._follow_links(before_set_up)
        if not self.tip_stands:
            self._carry_links()

    @property
    def tip_stands(self) -> bool:
        return self.standing(self._tip) is not None

    def carried(self, commit: str | None = None) -> list[tuple[str, str]]:
        """Each commit that a link was carried to, with the link's name.

        That is on the way to the tip's version, or else to this commit's.
        """
        if commit:
            versions = [move.after for move in self._moves if move.commit == commit]
            arrivals = [
                self._arrivals[each][0] for each in filter(self.reaches, versions)
            ]
        else:
            arrivals = self.way_to_tip()
        return [
            (arrival.carried_to, self.links[arrival.rank].name)
            for arrival in arrivals
            if arrival.carried_to
        ]

    def way_to_tip(self) -> list[Arrival]:
        """The chain that the tip's version stands on, from its end. It may be empty."""
        end = self.standing(self._tip)
        return list(end.chain()) if end else []

    def dropped(self) -> list[ChainLink]:
        """The attested edits that the tip lacks, and that nothing has replaced."""
        way = self.way_to_tip()
        used = {arrival.rank for arrival in way}
        unused = [
            rank
            for rank, link in enumerate(self.links)
            if link.source == "edit" and not link.from_anywhere and rank not in used
        ]
        # An edit that undoes the others needs no chain, and leaves none of them owed.
        undone = max(filter(self._leaves_nothing, unused), default=_ROOT)
        return [
            self.links[rank]
            for rank in unused
            if rank > undone and not any(self._replaces(each, rank) for each in way)
        ]

    def _replaces(self, arrival: Arrival, rank: int) -> bool:
        """Whether this arrival's link accounts for an edit that the tip lacks."""
        link, edit = self.links[arrival.rank], self.links[rank]
        if not set(link.patches).isdisjoint(edit.patches):
            return True
        # An exception covers all of its commit, including the runs that it completes.
        is_later = arrival.rank > rank or (
            link.source != "edit" and link.position == edit.position
        )
        if is_later and arrival.is_carried_alone:
            return rank not in self._built_on(arrival.rank)
        return is_later

    def _built_on(self, rank: int) -> list[int]:
        """The ranks of the links that this one was made on top of, latest first."""
        ranks, later = [], self.links[rank]
        for earlier in reversed(range(rank)):
            link = self.links[earlier]
            if link.after == later.before or later.earlier_patch in link.patches:
                ranks.append(earlier)
                later = link
        return ranks

    def _leaves_nothing(self, rank: int) -> bool:
        """Whether the edit ends where it began, or where those before it did."""
        link = self.links[rank]
        if link.earlier_patch and link.patches and not link.whole_patch:
            return True
        first = self.links[min(self._built_on(rank), default=rank)]
        return link.after in (link.before, first.before)

    def reaches(self, version: Version) -> bool:
        return version in self._arrivals

    def standing(self, version: Version) -> Arrival | None:
        """The latest chain that ends at the version, unless it has been replaced."""
        arrivals = filter(self._stands, self._arrivals.get(version, ()))
        return max(arrivals, key=lambda arrival: arrival.rank, default=None)

    def _stands(self, arrival: Arrival) -> bool:
        replacements = [
            self._last_overruling,
            self._replaced.get(arrival.version, _ROOT),
            self._replaced_by_carrying.get(arrival.version, _ROOT),
        ]
        if arrival.carried_to:
            # A carried link is also replaced by whatever replaced it at its origin.
            origin = self.links[arrival.rank].after
            replacements.append(self._replaced.get(origin, _ROOT))
        return arrival.rank >= max(replacements)

    def _find_last_overruling(self) -> int:
        """The rank of the last link from anywhere, if the path has moved since.

        It replaced whatever was there. But without a later move, an earlier link's
        version can only be here because a merge chose it.
        """
        for rank, link in reversed(list(enumerate(self.links))):
            if link.from_anywhere:
                has_moved = self._moves and self._moves[-1].position > link.position
                return rank if has_moved else _ROOT
        return _ROOT

    def _follow_links(self, before_set_up: list[Version]) -> None:
        for rank, link in enumerate(self.links):
            if link.from_anywhere:
                continue
            if link.before != link.after:
                self._replaced[link.before] = rank
            for version in {link.before, *link.needs}:
                self._waiting[version].append(rank)
        for root in self._roots:
            self._arrive(Arrival(root))
        for version in before_set_up:
            self._arrive(Arrival(version, _BEFORE_SET_UP))
        for rank, link in enumerate(self.links):
            if link.from_anywhere:
                for version in _results(link):
                    self._arrive(Arrival(version, rank, Arrival(None), 1))

    def _arrive(self, first: Arrival) -> None:
        """Record the arrival, and follow every link that waited for its version."""
        pending = [first]
        while pending:
            arrival = pending.pop()
            self._arrivals.setdefault(arrival.version, []).append(arrival)
            self._uses[arrival.rank].append(arrival)
            for rank in self._waiting.pop(arrival.version, ()):
                link = self.links[rank]
                if all(map(self.reaches, (link.before, *link.needs))):
                    start = self._arrivals[link.before][0]
                    pending.append(Arrival(link.after, rank, start, start.length + 1))

    def _carry_links(self) -> None:
        ranks_by_patch = self._ranks_by_patch()
        wanted = {self._tip, *(link.before for link in self.links)}
        # For a version that no chain reaches, the nearest before it that one does.
        anchors: dict[Version, list[Version]] = {}
        for move in self._moves:
            if self.reaches(move.after) and move.after != self._tip:
                continue
            starts: list[Version] = []
            for parent in move.parents:
                starts += [parent] if self.reaches(parent) else anchors.get(parent, [])
            anchors[move.after] = starts = list(dict.fromkeys(starts))
            self._carry_through_merge(move)
            self._carry(starts, move, ranks_by_patch)
            if move.after in wanted and not self.standing(move.after):
                others = [root for root in self._roots if root not in starts]
                self._carry(others, move, ranks_by_patch)

    def _ranks_by_patch(self) -> dict[str, list[int]]:
        """An exception recorded no hash, but the range holds both of its versions."""
        ranks: dict[str, list[int]] = defaultdict(list)
        exceptions = {}
        for rank, link in enumerate(self.links):
            for patch in link.patches:
                ranks[patch].append(rank)
            if link.source == "exception":
                exceptions[rank] = Delta(link.before, link.after)
        hashes = self._patch_hashes(list(exceptions.values()))
        for rank, found in zip(exceptions, hashes, strict=True):
            if found:
                ranks[found].append(rank)
        return ranks

    def _carry(
        self, starts: list[Version], move: Move, ranks_by_patch: dict[str, list[int]]
    ) -> None:
        if not ranks_by_patch:
            return
        hashes = self._patch_hashes([Delta(start, move.after) for start in starts])
        for version, patch in zip(starts, hashes, strict=True):
            start = self.standing(version) or self._arrivals[version][0]
            for rank in ranks_by_patch.get(patch or "", ()):
                if self._can_carry(rank, start):
                    # The link may be older than the one that it now follows.
                    self._replaced_by_carrying[version] = max(rank, start.rank + 1)
                    length = start.length + 1
                    is_alone = patch != self.links[rank].whole_patch
                    self._arrive(
                        Arrival(move.after, rank, start, length, move.commit, is_alone)
                    )

    def _can_carry(self, rank: int, start: Arrival) -> bool:
        link = self.links[rank]
        # From its own start a link leads to its own end. Any other result is the same
        # patch in another place.
        if link.before == start.version or self._has_used(start, rank):
            return False
        return all(map(self.reaches, link.needs))

    def _has_used(self, end: Arrival, rank: int) -> bool:
        """A patch that was attested once may not be applied twice."""
        uses = self._uses[rank]
        shortest = min((use.length for use in uses), default=end.length + 1)
        for arrival in end.chain():
            if arrival.length < shortest:
                break
            if arrival.rank == rank:
                return True
        return False

    def _carry_through_merge(self, move: Move) -> None:
        """Another tool's run has no patch to compare, so git's own merge keeps it."""
        if not move.merged_by_git:
            return
        for parent in move.parents:
            for start in self._arrivals.get(parent, [])[:]:
                if start.rank >= 0 and self.links[start.rank].source == "followed":
                    length = start.length + 1
                    self._arrive(
                        Arrival(move.after, start.rank, start, length, move.commit)
                    )


def _results(link: ChainLink) -> list[Version]:
    """The versions that the link leads to. A blob counts with any mode."""
    if link.source == "blob" and link.after:
        return [f"{mode} {blob_of(link.after)}" for mode in MODES]
    return [link.after]
