"""`--require-signed`: each guarded change must follow from signed edits alone.

The chains are those of `--require-complete`, made again from only the links that
enough people signed. No exception is such a link, since anyone can claim one.
"""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from gzhooks.audit.findings import CommitProblem
from gzhooks.audit.signatures import Signatures
from gzhooks.change.account import Account
from gzhooks.change.chain import ChainLink
from gzhooks.change.claims import RunInTree
from gzhooks.change.ledgers import history_in
from gzhooks.git.versions import blob_of
from gzhooks.hints import Hint
from gzhooks.pipeline.attestations import completions
from gzhooks.pipeline.events import SignedBrief
from gzhooks.text import listed, one_line


class SignedChains:
    def __init__(self, account: Account, signatures: Signatures, needed: int) -> None:
        self._account, self._whole = account, account.whole
        self._signatures, self._needed = signatures, needed
        self._runs = _first_completions(account)
        self._people: dict[tuple[str | None, SignedBrief | None], int] = {}

    def problems(self, already_refused: set[str]) -> Iterator[CommitProblem]:
        """`already_refused` are the paths that no chain at all leads to."""
        # By completion, the paths that want only more signatures on that run.
        short: dict[str | None, list[str]] = defaultdict(list)
        others = []
        paths = sorted({*self._whole.changes, *self._account.tally.links})
        for path in filter(self._account.is_guarded, paths):
            links = self._account.chains(path).links
            if self._is_all_signed(path, links):
                continue
            if self._whole.folder + path in already_refused:
                continue
            weak = self._weak_links(path, links)
            if weak and all(map(self._can_be_signed, weak)):
                for completion in dict.fromkeys(link.completion for link in weak):
                    short[completion].append(self._whole.folder + path)
            else:
                others.append(self._whole.folder + path)
        for completion, paths in short.items():
            yield self._too_few(self._runs[completion], paths)
        if others:
            yield self._no_signed_edit(others)

    def _is_all_signed(self, path: str, links: list[ChainLink]) -> bool:
        """Whether signed edits lead to the path's content, and none is dropped."""
        signed = list(self._signed_links(path, links))
        chains = self._account.chains_along(path, signed, trusts_set_up=False)
        if path in self._whole.changes and not chains.tip_stands:
            return False
        return not self._account.dropped_edits(path, chains)

    def _weak_links(self, path: str, links: list[ChainLink]) -> list[ChainLink]:
        """The links without enough signatures that the path's content rests on."""
        way = self._account.chains(path).way_to_tip()
        on_the_way = [links[each.rank] for each in way]
        weak = [link for link in on_the_way[::-1] if not self._is_signed(path, link)]
        # A whole patch also rests on earlier links, which its chain does not pass.
        return weak or [link for link in links if not self._is_signed(path, link)]

    def _can_be_signed(self, link: ChainLink) -> bool:
        return link.source == "edit" and link.completion in self._runs

    def _is_signed(self, path: str, link: ChainLink) -> bool:
        if not self._can_be_signed(link):
            return False
        # Of a run with edits, only the link for its brief leads from anywhere.
        brief = None
        if link.from_anywhere:
            brief = SignedBrief(path, str(blob_of(link.after)))
        key = (link.completion, brief)
        if key not in self._people:
            claim = self._runs[link.completion]
            self._people[key] = self._signatures.people(claim, brief)
        return self._people[key] >= self._needed

    def _signed_links(self, path: str, links: list[ChainLink]) -> Iterator[ChainLink]:
        """A whole patch includes earlier edits, so it counts only if they do."""
        signed_patches: set[str] = set()
        for link in links:
            if not self._is_signed(path, link):
                continue
            edit = self._runs[link.completion].edits.get(path)
            if edit and edit.earlier_patch not in signed_patches:
                link = replace(link, patches=(edit.patch,) if edit.patch else ())
            signed_patches.update(link.patches)
            yield link

    def _too_few(self, claim: RunInTree, paths: list[str]) -> CommitProblem:
        people = self._signatures.people(claim)
        lines = [
            f"{claim.obpi_id} has {people} of the {self._needed} signers "
            f"that it needs, for {listed(paths)}."
        ]
        codes: list[str] = []
        for each in self._signatures.checked(claim):
            if each.doubt:
                attestor = one_line(str(each.attestation.word.attestor))
                lines.append(f"{attestor} attested it, but {each.doubt.reason}.")
                codes.append(each.doubt.code)
        if not self._signatures.checked(claim):
            lines.append("It was closed without a human.")
        if people >= self._needed:
            lines = [f"The brief of {claim.obpi_id} is not as signed: {listed(paths)}."]
        code = next(iter(codes), "TOO_FEW_SIGNERS" if people else "NOT_SIGNED")
        change = claim.run.attested.change if claim.run.attested else None
        advice = (
            "Someone who is a signer at the base must review it and run, at the tip:"
        )
        hint = Hint(advice, self._whole.program.attest_second(claim.obpi_id, change))
        return CommitProblem(claim.commit, code, "\n".join(lines), hint, tuple(paths))

    def _no_signed_edit(self, paths: list[str]) -> CommitProblem:
        message = (
            f"No signed edits lead to {listed(paths)}. Waivers, reverts, exempt "
            "authors and runs with no edits on record do not count."
        )
        advice = "To review and sign the whole change, a signer must run, at the tip:"
        whole = self._whole
        hint = Hint(advice, whole.program.done(base=self._account.base, afresh=True))
        return CommitProblem(whole.commit.id, "NOT_SIGNED", message, hint, tuple(paths))


def _first_completions(account: Account) -> dict[str | None, RunInTree]:
    """The range's runs by completion, less any that only completes a run once more.

    Anyone can add such an event, and it would use the run's signatures a second time.
    """
    used = set()
    for obpi_id in {claim.obpi_id for claim in account.tally.completed}:
        for start in account.whole.before:
            earlier = completions(history_in(start, obpi_id))
            used |= {
                run.verification.payload_hash for _, run in earlier if run.verification
            }
    runs: dict[str | None, RunInTree] = {}
    for claim in account.tally.completed:
        verification = claim.run.verification
        if claim.completion and verification and verification.payload_hash not in used:
            used.add(verification.payload_hash)
            runs[claim.completion] = claim
    return runs
