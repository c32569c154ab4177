"""Checks the signatures of a range's runs, against the signers file at its base.

`Signatures` says who validly signed each run. `SignedChains` is `--require-signed`: it
makes the chains of `--require-complete` again, from only the links that enough people
signed. No exception is such a link, since anyone can claim one.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.audit.problems import CommitProblem
from gzhooks.change.chain import ChainLink
from gzhooks.change.commits import ProjectCommit
from gzhooks.change.exceptions import CommitException
from gzhooks.change.history import ProjectHistory
from gzhooks.change.runs import RunInTree, history_in
from gzhooks.errors import GzError
from gzhooks.git.identity import git_settings
from gzhooks.git.versions import blob_of
from gzhooks.hints import Hint
from gzhooks.pipeline.events import Entry, SignedBrief
from gzhooks.pipeline.history import Attestation, attestations_of, completions
from gzhooks.project.layout import SIGNERS
from gzhooks.signing.signers import Signers, identify
from gzhooks.signing.ssh import Keygen, KeyUse, read_key_use
from gzhooks.signing.statement import NOT_SIGNED, SignatureChecker, SignatureProblem
from gzhooks.text import listed, one_line


class CheckedAttestation(Struct, frozen=True):
    attestation: Attestation
    # None if its signature counts.
    problem: SignatureProblem | None

    @property
    def key_use(self) -> KeyUse | None:
        signature = self.attestation.evidence.signature
        return read_key_use(signature.sshsig) if signature else None


class ReportedAttestation(Struct, frozen=True):
    attestor: str | None
    second: bool
    via: str | None
    # Whom the signature names, and its key. Both are None if it is not signed.
    signer: str | None
    key: str | None
    # Whether the signers file at the base vouches for the signature, and if not, why.
    trusted: bool
    reason: str | None
    # What a hardware key says of itself. None for any other, or without trust.
    touched: bool | None


def attestors_of(attestations: Iterable[ReportedAttestation]) -> list[str]:
    """Who attested, each once and in order."""
    return list(dict.fromkeys(each.attestor for each in attestations if each.attestor))


class Signatures:
    """The signatures of a range's runs. Each is verified once, when first needed."""

    def __init__(self, whole: ProjectCommit, base: str | None) -> None:
        """Read the attestations after `whole`, and trust the signers at `base`."""
        self._whole, self._base = whole, base
        self._entries: dict[str, tuple[Entry, ...]] = {}
        # By the hash of the event that attests the run.
        self._checked: dict[str, list[CheckedAttestation]] = {}

    def attestations(self, run: RunInTree) -> list[Attestation]:
        """The run's attestations, read at the tip, as a reviewer's comes later."""
        obpi_id = run.obpi_id
        if obpi_id not in self._entries:
            self._entries[obpi_id] = history_in(self._whole.after, obpi_id).entries
        return attestations_of(run.state, self._entries[obpi_id])

    def checked(self, run: RunInTree) -> list[CheckedAttestation]:
        """The run's attestations, each with any reason not to trust it."""
        if run.state.attestation is None:
            return []
        key = run.state.attestation.payload_hash
        if key not in self._checked:
            self._checked[key] = [
                CheckedAttestation(each, self._problem_with(each, run))
                for each in self.attestations(run)
            ]
        return self._checked[key]

    def reported(self, run: RunInTree) -> list[ReportedAttestation]:
        """The run's attestations, which count as untrusted if they cannot be checked.

        A report is still of use where ssh-keygen, or the first commit, is missing.
        """
        try:
            checked = self.checked(run)
        except GzError as error:
            reason = f"it cannot be checked here ({error.message.removesuffix('.')})"
            problem = SignatureProblem("UNKNOWN_SIGNER", reason)
            unchecked = self.attestations(run)
            checked = [CheckedAttestation(each, problem) for each in unchecked]
        return list(map(_attestation, checked))

    def people(self, run: RunInTree, brief: SignedBrief | None = None) -> int:
        """How many people signed the run, with this brief if one is given."""
        signed = []
        for each in self.checked(run):
            signature, use = each.attestation.evidence.signature, each.key_use
            if each.problem or not (signature and use):
                continue
            if brief in (None, signature.brief):
                signed.append((signature.principal, use.key.fingerprint))
        return self._signers.count_people(signed)

    def _problem_with(
        self, attestation: Attestation, run: RunInTree
    ) -> SignatureProblem | None:
        if attestation.evidence.signature is None:
            return NOT_SIGNED
        if not self._signers.exists:
            reason = f"the range has no base with {SIGNERS}"
            return SignatureProblem("UNKNOWN_SIGNER", reason)
        return self._checker.problem_with(attestation, run.edits.values())

    @cached_property
    def _signers(self) -> Signers:
        at_base = self._whole.snapshot_at(self._base) if self._base else None
        return Signers(at_base.read(SIGNERS) if at_base else None)

    @cached_property
    def _checker(self) -> SignatureChecker:
        top, folder = self._whole.objects.folder, self._whole.folder
        project = identify(top, folder, str(self._base), self._signers)
        return SignatureChecker(Keygen(top, git_settings(top)), self._signers, project)


def _attestation(checked: CheckedAttestation) -> ReportedAttestation:
    evidence, problem = checked.attestation.evidence, checked.problem
    use = checked.key_use
    return ReportedAttestation(
        attestor=evidence.attestor,
        second=checked.attestation.is_second,
        via=evidence.via,
        signer=evidence.signature.principal if evidence.signature else None,
        key=use.key.fingerprint if use else None,
        trusted=problem is None,
        reason=problem.reason if problem else None,
        touched=use.touched if use and problem is None else None,
    )


class SignedChains:
    """Demands that `needed` people signed each edit to a guarded file."""

    def __init__(
        self, history: ProjectHistory, signatures: Signatures, needed: int
    ) -> None:
        self._history, self._whole = history, history.whole
        self._signatures, self._needed = signatures, needed
        self._runs = _first_completions(history)
        self._people: dict[tuple[str | None, SignedBrief | None], int] = {}

    def problems(self, already_refused: set[str]) -> Iterator[CommitProblem]:
        """The problems of the guarded files to which signed edits do not lead.

        `already_refused` are the paths that no chain at all leads to.
        """
        # By completion, the paths that want only more signatures on that run.
        short: dict[str | None, list[str]] = defaultdict(list)
        others = []
        paths = sorted({*self._whole.changes, *self._history.timeline.links})
        for path in filter(self._history.is_guarded, paths):
            links = self._history.chains(path).links
            from_top = self._whole.folder + path
            if self._is_all_signed(path, links) or from_top in already_refused:
                continue
            weak = self._weak_links(path, links)
            if weak and all(map(self._can_be_signed, weak)):
                for completion in dict.fromkeys(link.completion for link in weak):
                    short[completion].append(from_top)
            else:
                others.append(from_top)
        for completion, paths in short.items():
            yield self._too_few(self._runs[completion], paths)
        if others:
            yield self._no_signed_edit(others)

    def _is_all_signed(self, path: str, links: list[ChainLink]) -> bool:
        """Whether signed edits lead to the path's content, and none is dropped."""
        signed = list(self._signed_links(path, links))
        chains = self._history.chains_along(path, signed, trusts_set_up=False)
        if path in self._whole.changes and not chains.tip_is_valid:
            return False
        return not self._history.dropped_edits(path, chains)

    def _weak_links(self, path: str, links: list[ChainLink]) -> list[ChainLink]:
        """The links without enough signatures that the path's content rests on."""
        to_tip = self._history.chains(path).chain_to_tip()
        taken = [links[chain.rank] for chain in reversed(to_tip)]
        weak = [link for link in taken if not self._is_signed(path, link)]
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
            run = self._runs[link.completion]
            self._people[key] = self._signatures.people(run, brief)
        return self._people[key] >= self._needed

    def _signed_links(self, path: str, links: list[ChainLink]) -> Iterator[ChainLink]:
        """The links that enough people signed.

        A whole patch includes earlier edits, so it counts only if those are signed too.
        """
        signed_patches: set[str] = set()
        for link in links:
            if not self._is_signed(path, link):
                continue
            edit = self._runs[link.completion].edits.get(path)
            if edit and edit.earlier_patch not in signed_patches:
                link = replace(link, patches=(edit.patch,) if edit.patch else ())
            signed_patches.update(link.patches)
            yield link

    def _too_few(self, run: RunInTree, paths: list[str]) -> CommitProblem:
        people, checked = self._signatures.people(run), self._signatures.checked(run)
        lines = [
            f"{run.obpi_id} has {people} of the {self._needed} signers "
            f"that it needs, for {listed(paths)}."
        ]
        codes: list[str] = []
        for each in checked:
            if each.problem:
                attestor = one_line(str(each.attestation.evidence.attestor))
                lines.append(f"{attestor} attested it, but {each.problem.reason}.")
                codes.append(each.problem.code)
        if not checked:
            lines.append("It was closed without a human.")
        if people >= self._needed:
            lines = [f"The brief of {run.obpi_id} is not as signed: {listed(paths)}."]
        code = next(iter(codes), "TOO_FEW_SIGNERS" if people else "NOT_SIGNED")
        change = run.state.attested.change if run.state.attested else None
        advice = (
            "Someone who is a signer at the base must review it and run, at the tip:"
        )
        hint = Hint(advice, self._whole.program.attest_second(run.obpi_id, change))
        return CommitProblem(run.commit, code, "\n".join(lines), hint, tuple(paths))

    def _no_signed_edit(self, paths: list[str]) -> CommitProblem:
        message = (
            f"No signed edits lead to {listed(paths)}. Waivers, reverts, exempt "
            "authors and runs with no edits on record do not count."
        )
        advice = "To review and sign the whole change, a signer must run, at the tip:"
        whole = self._whole
        hint = Hint(advice, whole.program.done(base=self._history.base, afresh=True))
        return CommitProblem(whole.id, "NOT_SIGNED", message, hint, tuple(paths))


def _first_completions(history: ProjectHistory) -> dict[str | None, RunInTree]:
    """The range's runs by completion, less any that only completes a run once more.

    Anyone can add such an event, and it would use the run's signatures a second time.
    """
    used = set()
    for obpi_id in {run.obpi_id for run in history.timeline.completed}:
        for start in history.whole.before:
            for _, earlier in completions(history_in(start, obpi_id)):
                if earlier.verification:
                    used.add(earlier.verification.payload_hash)
    runs: dict[str | None, RunInTree] = {}
    for run in history.timeline.completed:
        verification = run.state.verification
        if run.completion and verification and verification.payload_hash not in used:
            used.add(verification.payload_hash)
            runs[run.completion] = run
    return runs


def signer_changes(history: ProjectHistory) -> Iterator[CommitException]:
    """An exception for each line that the range adds to the signers file, or removes.

    The range is taken whole, since a merge can bring an old file back unseen.
    """
    whole = history.whole
    if SIGNERS not in whole.changes:
        return
    were, now = (
        [str(entry) for entry in Signers(snapshot.read(SIGNERS)).entries]
        for snapshot in (whole.before[0], whole.after)
    )
    added = [f"adds {entry}" for entry in now if entry not in were]
    removed = [f"removes {entry}" for entry in were if entry not in now]
    changes = history.timeline.changes.get(SIGNERS)
    commit = changes[-1].commit if changes else whole.id
    path = whole.folder + SIGNERS
    for difference in [*added, *removed] or ["changes"]:
        yield CommitException(commit, "signers", f"{path} {difference}", (path,))
