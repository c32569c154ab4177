"""MERGED: write this module's docstring."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.audit.problems import CommitProblem
from gzhooks.change.account import Account
from gzhooks.change.chain import ChainLink
from gzhooks.change.claims import RunInTree, history_in
from gzhooks.change.exceptions import Excuse
from gzhooks.git.identity import git_settings
from gzhooks.git.versions import blob_of
from gzhooks.hints import Hint
from gzhooks.pipeline.events import Entry, SignedBrief
from gzhooks.pipeline.history import Attestation, attestations_of, completions
from gzhooks.project.layout import SIGNERS
from gzhooks.signing.signers import Signers, identify
from gzhooks.signing.ssh import Keygen, KeyUse, read_key_use
from gzhooks.signing.statement import NOT_SIGNED, Distrust, Trust
from gzhooks.text import listed, one_line

# MERGED audit.signatures:
# Checks the signatures of a range's runs, against the signers file at its base.


class CheckedAttestation(Struct, frozen=True):
    attestation: Attestation
    # None if its signature counts.
    doubt: Distrust | None

    @property
    def key_use(self) -> KeyUse | None:
        signature = self.attestation.word.signature
        return read_key_use(signature.sshsig) if signature else None


class Signatures:
    """Each is verified once, however many files and questions depend on it."""

    def __init__(self, account: Account, base: str | None) -> None:
        self._whole, self._base = account.whole, base
        self._entries: dict[str, tuple[Entry, ...]] = {}
        # By the hash of the event of the run's ceremony.
        self._checked: dict[str, list[CheckedAttestation]] = {}

    def attestations(self, claim: RunInTree) -> list[Attestation]:
        """A reviewer's comes in a later commit than the run, so the tip is asked."""
        obpi_id = claim.obpi_id
        if obpi_id not in self._entries:
            self._entries[obpi_id] = history_in(self._whole.after, obpi_id).entries
        return attestations_of(claim.run, self._entries[obpi_id])

    def checked(self, claim: RunInTree) -> list[CheckedAttestation]:
        if claim.run.attestation is None:
            return []
        key = claim.run.attestation.payload_hash
        if key not in self._checked:
            self._checked[key] = [
                CheckedAttestation(each, self._doubt(each, claim))
                for each in self.attestations(claim)
            ]
        return self._checked[key]

    def people(self, claim: RunInTree, brief: SignedBrief | None = None) -> int:
        """How many people signed the run, with this brief if one is given."""
        signed = []
        for each in self.checked(claim):
            signature, use = each.attestation.word.signature, each.key_use
            if each.doubt or not (signature and use):
                continue
            if brief in (None, signature.brief):
                signed.append((signature.principal, use.key.fingerprint))
        return self._signers.count_people(signed)

    def _doubt(self, attestation: Attestation, claim: RunInTree) -> Distrust | None:
        if attestation.word.signature is None:
            return NOT_SIGNED
        if not self._signers.exists:
            return Distrust("UNKNOWN_SIGNER", f"the range has no base with {SIGNERS}")
        return self._trust.doubt(attestation, claim.edits.values())

    @cached_property
    def _signers(self) -> Signers:
        at_base = self._whole.snapshot_at(self._base) if self._base else None
        return Signers(at_base.read(SIGNERS) if at_base else None)

    @cached_property
    def _trust(self) -> Trust:
        top, folder = self._whole.objects.folder, self._whole.folder
        project = identify(top, folder, str(self._base), self._signers)
        return Trust(Keygen(top, git_settings(top)), self._signers, project)


def signer_changes(account: Account) -> Iterator[Excuse]:
    """Each line that the range adds to the signers file, or removes.

    The range is taken whole, since a merge can bring an old file back unseen.
    """
    whole = account.whole
    if SIGNERS not in whole.changes:
        return
    were, now = (
        [str(entry) for entry in Signers(snapshot.read(SIGNERS)).entries]
        for snapshot in (whole.before[0], whole.after)
    )
    added = [f"adds {entry}" for entry in now if entry not in were]
    removed = [f"removes {entry}" for entry in were if entry not in now]
    moves = account.tally.moves.get(SIGNERS)
    commit = moves[-1].commit if moves else whole.commit.id
    path = whole.folder + SIGNERS
    for difference in [*added, *removed] or ["changes"]:
        yield Excuse(commit, "signers", f"{path} {difference}", (path,))


# MERGED audit.signed:
# `--require-signed`: each guarded change must follow from signed edits alone.
#
# The chains are those of `--require-complete`, made again from only the links that
# enough people signed. No exception is such a link, since anyone can claim one.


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
