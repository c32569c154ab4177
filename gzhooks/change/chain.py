"""Whether attested edits lead from a file's old content to a given version of it.

A *link* leads from one version of the file to another: an attested edit, or a commit
with an exception. A *chain* of links begins at a *root*, the file's version at the
start of the range. A version is *valid* if a chain ends there, and no later link has
replaced it. With a root A and two attested edits:

    A --edit 1--> B --edit 2--> C

C is valid. B is not, so a commit that goes back to it must be attested again.

A rebase or a merge gives versions that no link names. So what commits did to the file
is tried too: if the patch from a version that a chain has reached to a commit's is the
patch of some link, that link is *carried* there. So are the links of a second branch
from a version in the range, if the commit is git's own merge of the two: that is how a
forge joins two pull requests whose lines are close.

A change counts whole. So an attested edit that the tip's chain does not take is
*dropped*, unless a later link was made without it.

Links are in the order of their commits, and a link's index is its *rank*. Only versions
that the range holds are ever read, so every clone gets the same answer.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from gzhooks.change.release_0_1 import with_any_mode
from gzhooks.git.patches import Trials
from gzhooks.git.versions import Delta, Version

# The ranks of chains with no link. Chains begin at both, but only a root is valid.
_ROOT = -1
_BEFORE_SET_UP = -2


class ChainLink(Struct, frozen=True, kw_only=True):
    """A step from one version of a file to another, which something vouches for."""

    # What vouches for it: a run's edit, a blob that 0.1.0 recorded, another tool's run,
    # an exception, or that the path was not guarded at the time. A review also takes
    # the edits that another run has only verified.
    source: Literal["edit", "blob", "followed", "exception", "unguarded", "verified"]
    # The OBPI's id, or the kind of the exception.
    name: str
    # The index in the range of the commit that brings it.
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


class FileChange(Struct, frozen=True):
    """A commit that gave the file a version which none of its parents had."""

    position: int
    commit: str | None
    parents: tuple[Version, ...]
    after: Version
    merged_by_git: bool = False
    # Whether the commit's policy guarded the path. None if no policy judged it.
    was_guarded: bool | None = None


class Chain(Struct, frozen=True, eq=False):
    """A chain of links from a root to `version`, as a list that points backwards."""

    version: Version
    # The rank of the last link.
    rank: int = _ROOT
    previous: "Chain | None" = None
    length: int = 0
    # The commit to which that link was carried, if it was.
    carried_to: str | None = None
    # It was carried without the edits that it follows.
    is_carried_alone: bool = False

    def then(
        self, end: Version, rank: int, commit: str | None = None, alone: bool = False
    ) -> "Chain":
        """This chain with one more link."""
        return Chain(end, rank, self, self.length + 1, commit, alone)

    def prefixes(self) -> Iterator["Chain"]:
        """This chain and each shorter one, down to that of its first link."""
        chain = self
        while chain.previous:
            yield chain
            chain = chain.previous


class Chains:
    """Every chain of one file, and which of them are valid."""

    def __init__(
        self,
        roots: list[Version],
        before_set_up: list[Version],
        links: list[ChainLink],
        changes: list[FileChange],
        tip: Version,
        trials: Trials,
    ) -> None:
        self.links, self._changes = links, changes
        self._roots, self._tip, self._trials = roots, tip, trials
        # The versions that the range holds.
        self._held = {*roots, *(change.after for change in changes)}
        # By version, the chains that end there.
        self._ending_at: dict[Version, list[Chain]] = {}
        # By rank, the chains that end in each link.
        self._uses: dict[int, list[Chain]] = defaultdict(list)
        # By version, the ranks of the links that wait for a chain to reach it.
        self._waiting: dict[Version, list[int]] = defaultdict(list)
        # By version, the rank of the last link that leads away from it: as the link was
        # recorded, and where it was carried.
        self._replaced: dict[Version, int] = {}
        self._replaced_by_carrying: dict[Version, int] = {}
        self._last_overruling = self._find_last_overruling()
        self._follow_links(before_set_up)
        if not self.tip_is_valid:
            self._carry_links()

    @property
    def tip_is_valid(self) -> bool:
        return self.valid_chain(self._tip) is not None

    def carried(self, commit: str | None) -> list[tuple[str, str]]:
        """Each commit that a link was carried to, with the link's name.

        That is on the way to the tip's version, or else to this commit's.
        """
        if commit:
            versions = [each.after for each in self._changes if each.commit == commit]
            reached = filter(self.reaches, versions)
            chains = [self._ending_at[version][0] for version in reached]
        else:
            chains = self.chain_to_tip()
        return [
            (chain.carried_to, self.links[chain.rank].name)
            for chain in chains
            if chain.carried_to
        ]

    def chain_to_tip(self) -> list[Chain]:
        """The prefixes of the tip's valid chain, or nothing if it has none."""
        end = self.valid_chain(self._tip)
        return list(end.prefixes()) if end else []

    def last_step(self, version: Version) -> tuple[Version, list[ChainLink]]:
        """The nearest other version of the range that links lead from, and those links.

        There are none if no chain leads to this one, or if it is an invalid tip.
        """
        end = self.valid_chain(version)
        if end is None and version != self._tip and self.reaches(version):
            end = self._ending_at[version][0]
        start, ranks = version, []
        for chain in end.prefixes() if end else ():
            ranks.append(chain.rank)
            is_carried_whole = chain.carried_to and not chain.is_carried_alone
            if is_carried_whole and self.links[chain.rank].whole_patch:
                ranks += self._built_on(chain.rank)
            start = chain.previous.version if chain.previous else None
            if start in self._held and start != version:
                break
        links = [self.links[rank] for rank in sorted(set(ranks))]
        return start, [link for link in links if link.before != link.after]

    def dropped(self) -> list[ChainLink]:
        """The attested edits that the tip lacks, and that nothing has replaced.

        There are none if no chain reaches the tip, which may well hold them all. That
        content is unattested, and needs a review anyway.
        """
        if not self.reaches(self._tip):
            return []
        to_tip = self.chain_to_tip()
        used = {chain.rank for chain in to_tip}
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
            if rank > undone and not any(self._replaces(each, rank) for each in to_tip)
        ]

    def _replaces(self, chain: Chain, rank: int) -> bool:
        """Whether the chain's last link explains why the tip lacks this edit."""
        link, edit = self.links[chain.rank], self.links[rank]
        if not set(link.patches).isdisjoint(edit.patches):
            return True
        # An exception covers all of its commit, including the runs that it completes.
        covers_its_commit = link.source != "edit" and link.position == edit.position
        is_later = chain.rank > rank or covers_its_commit
        if is_later and chain.is_carried_alone:
            return rank not in self._built_on(chain.rank)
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
        """Whether any chain ends at the version, even one that has been replaced."""
        return version in self._ending_at

    def valid_chain(self, version: Version) -> Chain | None:
        """The latest chain that ends at the version, unless it has been replaced."""
        chains = filter(self._is_valid, self._ending_at.get(version, ()))
        return max(chains, key=lambda chain: chain.rank, default=None)

    def _is_valid(self, chain: Chain) -> bool:
        replacements = [
            self._last_overruling,
            self._replaced.get(chain.version, _ROOT),
            self._replaced_by_carrying.get(chain.version, _ROOT),
        ]
        if chain.carried_to:
            # A carried link is also replaced by whatever replaced it at its origin.
            origin = self.links[chain.rank].after
            replacements.append(self._replaced.get(origin, _ROOT))
        return chain.rank >= max(replacements)

    def _find_last_overruling(self) -> int:
        """The rank of the last link from anywhere, if the file has changed since.

        It replaced whatever was there. But without a later change, an earlier link's
        version can only be here because a merge chose it.
        """
        for rank, link in reversed(list(enumerate(self.links))):
            if link.from_anywhere:
                changes = self._changes
                has_changed = changes and changes[-1].position > link.position
                return rank if has_changed else _ROOT
        return _ROOT

    def _follow_links(self, before_set_up: list[Version]) -> None:
        """Make every chain that takes its links as they were recorded."""
        for rank, link in enumerate(self.links):
            if link.from_anywhere:
                continue
            if link.before != link.after:
                self._replaced[link.before] = rank
            for version in {link.before, *link.needs}:
                self._waiting[version].append(rank)
        for root in self._roots:
            self._add(Chain(root))
        for version in before_set_up:
            self._add(Chain(version, _BEFORE_SET_UP))
        for rank, link in enumerate(self.links):
            if link.from_anywhere:
                has_no_mode = link.source == "blob" and link.after
                for end in with_any_mode(link.after) if has_no_mode else [link.after]:
                    self._add(Chain(None).then(end, rank))

    def _add(self, first: Chain) -> None:
        """Record the chain, and extend it by every link that waited for its version."""
        pending = [first]
        while pending:
            chain = pending.pop()
            self._ending_at.setdefault(chain.version, []).append(chain)
            self._uses[chain.rank].append(chain)
            for rank in self._waiting.pop(chain.version, ()):
                link = self.links[rank]
                if all(map(self.reaches, (link.before, *link.needs))):
                    start = self._ending_at[link.before][0]
                    pending.append(start.then(link.after, rank))

    def _carry_links(self) -> None:
        """Extend the chains to each commit's version that a link's patch leads to."""
        ranks_by_patch = self._ranks_by_patch()
        wanted = {self._tip, *(link.before for link in self.links)}
        # For a version that no chain reaches, the nearest before it that one does.
        anchors: dict[Version, list[Version]] = {}
        for index, change in enumerate(self._changes):
            if self.reaches(change.after) and change.after != self._tip:
                continue
            starts: list[Version] = []
            for parent in change.parents:
                starts += [parent] if self.reaches(parent) else anchors.get(parent, [])
            anchors[change.after] = starts = list(dict.fromkeys(starts))
            self._carry_through_merge(change)
            self._carry(starts, change, ranks_by_patch)
            if change.after in wanted and not self.valid_chain(change.after):
                others = [root for root in self._roots if root not in starts]
                self._carry(others, change, ranks_by_patch)
            for start in starts:
                if not self.reaches(change.after):
                    self._join(start, change)
            if not self.reaches(change.after):
                self._carry_over_the_trunk(index)

    def _ranks_by_patch(self) -> dict[str, list[int]]:
        """The ranks of the links, by each hash under which they can be carried."""
        ranks: dict[str, list[int]] = defaultdict(list)
        # These recorded no hash, but the range holds both of their versions.
        unhashed = {}
        for rank, link in enumerate(self.links):
            for patch in link.patches:
                ranks[patch].append(rank)
            if link.source in ("exception", "unguarded"):
                unhashed[rank] = Delta(link.before, link.after)
        hashes = self._trials.patch_hashes(list(unhashed.values()))
        for rank, found in zip(unhashed, hashes, strict=True):
            if found:
                ranks[found].append(rank)
        return ranks

    def _carry(
        self, starts: list[Version], change: FileChange, by_patch: dict[str, list[int]]
    ) -> None:
        """Carry each link whose patch leads from one of `starts` to this change."""
        if not by_patch:
            return
        deltas = [Delta(start, change.after) for start in starts]
        hashes = self._trials.patch_hashes(deltas)
        for version, patch in zip(starts, hashes, strict=True):
            start = self.valid_chain(version) or self._ending_at[version][0]
            for rank in by_patch.get(patch or "", ()):
                if self._can_carry(rank, start):
                    # The link may be older than the one that it now follows.
                    self._replaced_by_carrying[version] = max(rank, start.rank + 1)
                    is_alone = patch != self.links[rank].whole_patch
                    self._add(start.then(change.after, rank, change.commit, is_alone))

    def _can_carry(self, rank: int, start: Chain) -> bool:
        link = self.links[rank]
        # From its own start a link leads to its own end. Any other result is the same
        # patch, elsewhere in the file.
        if link.before == start.version or self._has_used(start, rank):
            return False
        return all(map(self.reaches, link.needs))

    def _has_used(self, end: Chain, rank: int) -> bool:
        """Whether the chain already takes this link, which may not be applied twice."""
        uses = self._uses[rank]
        shortest = min((use.length for use in uses), default=end.length + 1)
        for chain in end.prefixes():
            if chain.length < shortest:
                break
            if chain.rank == rank:
                return True
        return False

    def _join(self, ours: Version, change: FileChange) -> None:
        """Carry another branch's links to a change that merges it with `ours`."""
        start = self.valid_chain(ours)
        if start is None:
            return
        used = {chain.rank for chain in start.prefixes()}
        passed = {
            chain.previous.version for chain in start.prefixes() if chain.previous
        }
        unused = (link for rank, link in enumerate(self.links) if rank not in used)
        for fork in dict.fromkeys(link.before for link in unused):
            if fork is None or fork not in passed or fork not in self._held:
                continue
            theirs = self._trials.other_side(fork, ours, change.after)
            ranks = self._ranks_between(fork, theirs) if theirs else []
            if ranks and used.isdisjoint(ranks):
                self._carry_all(start, ranks, change)
                return

    def _carry_over_the_trunk(self, index: int) -> None:
        """Carry a branch's links through its merge of the trunk, as one patch.

        They begin at the trunk's earlier version, which is no root any more.
        """
        change = self._changes[index]
        trunk = [version for version in change.parents if version in self._roots]
        branch = [version for version in change.parents if not self.reaches(version)]
        if len(trunk) != 1 or len(branch) != 1:
            return
        earlier = self._changes[:index]
        made = {each.after for each in earlier}
        parents = (parent for each in earlier for parent in each.parents)
        forks = [each for each in dict.fromkeys(parents) if each not in made]
        deltas = [Delta(trunk[0], change.after)]
        deltas += [Delta(fork, branch[0]) for fork in forks]
        applied, *patches = self._trials.patch_hashes(deltas)
        if applied is None or applied not in patches:
            return
        fork = forks[patches.index(applied)]
        links = [link for link in self.links if link.position <= change.position]
        before = Chains([fork], [], links, earlier, branch[0], self._trials)
        ranks = [chain.rank for chain in reversed(before.chain_to_tip())]
        if ranks and not links[ranks[0]].from_anywhere:
            self._carry_all(self._ending_at[trunk[0]][0], ranks, change)

    def _carry_all(self, start: Chain, ranks: list[int], change: FileChange) -> None:
        """Extend the chain to the change, by several links at once."""
        self._replaced_by_carrying[start.version] = max(*ranks, start.rank + 1)
        end = start
        for rank in ranks[:-1]:
            end = end.then(change.after, rank, change.commit)
            self._uses[rank].append(end)
        self._add(end.then(change.after, ranks[-1], change.commit))

    def _ranks_between(self, first: Version, last: Version) -> list[int]:
        """The ranks of the links that lead from one version to another, if any do."""
        end, ranks = self.valid_chain(last), []
        for chain in end.prefixes() if end else ():
            ranks.append(chain.rank)
            if chain.previous and chain.previous.version == first:
                return ranks[::-1]
        return []

    def _carry_through_merge(self, change: FileChange) -> None:
        """Carry another tool's run through git's own merge, as it has no patch."""
        if not change.merged_by_git:
            return
        for parent in change.parents:
            for start in self._ending_at.get(parent, [])[:]:
                if start.rank >= 0 and self.links[start.rank].source == "followed":
                    self._add(start.then(change.after, start.rank, change.commit))
