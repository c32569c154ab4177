"""The commit checks over a range of history. It needs no work tree."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.audit.ledger_guard import check_ledger
from gzhooks.audit.policy import config_changes
from gzhooks.audit.problems import CommitProblem, carried_excuse, problems_in
from gzhooks.audit.signatures import Signatures, SignedChains, signer_changes
from gzhooks.change.account import Account, Judgement
from gzhooks.change.commits import ProjectCommit, Projects
from gzhooks.change.exceptions import Excuse
from gzhooks.errors import GzError
from gzhooks.git.objects import open_objects
from gzhooks.git.patches import Trials
from gzhooks.git.ranges import read_range
from gzhooks.hints import Hint
from gzhooks.text import counted, listed


class Audit(Struct):
    commits: int
    problems: list[CommitProblem] = []
    exceptions: list[Excuse] = []

    def __str__(self) -> str:
        outcome = "no problems"
        if self.problems:
            outcome = counted(len(self.problems), "problem")
        if self.exceptions:
            outcome += f", {counted(len(self.exceptions), 'exception')}"
        summary = f"Audited {counted(self.commits, 'commit')}: {outcome}."
        return "\n".join(map(str, [*self.exceptions, *self.problems, summary]))


class Demands(NamedTuple):
    """What a range needs besides commits that pass."""

    complete: bool = False
    # How many people must have signed each edit.
    signers: int = 0


class Examined(NamedTuple):
    """What the audit found out about one project."""

    account: Account
    signatures: Signatures


def audit(
    folder: str,
    tip: str,
    excluded: list[str],
    *,
    base: str | None = None,
    demands: Demands,
) -> Audit:
    """Check the commits that lead to `tip`, less those that `excluded` reach.

    The policy of `base` judges them. With none, each meets the trunk's as it then was.
    """
    with examined(folder, tip, excluded, base, demands) as (report, _):
        return report


@contextmanager
def examined(
    folder: str, tip: str, excluded: list[str], base: str | None, demands: Demands
) -> Iterator[tuple[Audit, list[Examined]]]:
    """The audit, and each project's part of it, which can be asked more meanwhile."""
    with open_objects(folder) as objects, closing(Trials(objects)) as trials:
        span = read_range(objects, tip, excluded)
        report = Audit(len(span.commits))
        projects = Projects(objects, trials, (*span.boundary, *filter(None, [base])))
        audits: dict[str, _ProjectAudit] = {}
        for step in projects.walk(span, base):
            if step.folder not in audits:
                account = Account(projects, span, step.folder, base, trusts_set_up=True)
                audits[step.folder] = _ProjectAudit(account, report)
            audits[step.folder].check_commit(step)
        found = [each.check_range(base, demands) for each in audits.values()]
        yield report, found


class _ProjectAudit:
    """Adds the findings about one project to the report."""

    def __init__(self, account: Account, report: Audit) -> None:
        self._account, self._report = account, report
        # These wait for the end of the range, which may make up for them.
        self._refusals: list[CommitProblem] = []
        # By commit and path, the name of what was carried there.
        self._carried: dict[str, dict[str, str]] = defaultdict(dict)

    def check_commit(self, step: ProjectCommit) -> None:
        exceptions = self._report.exceptions
        exceptions += config_changes(step)
        judgement = self._account.tally.enter(step)
        if judgement.excuse:
            exceptions.append(judgement.excuse)
        for path, obpi_id in judgement.ruling.carried.items():
            self._carried[str(step.commit.id)][step.folder + path] = obpi_id
        for each in _problems(step, judgement):
            if step.project.config.gate == "warn":
                exceptions.append(
                    Excuse(each.commit, "warning", each.message, each.paths)
                )
            else:
                self._refusals.append(each)

    def check_range(self, base: str | None, demands: Demands) -> Examined:
        account, report = self._account, self._report
        for problem in self._refusals:
            self._settle(problem)
        removed = account.tally.removed_lines | account.whole.removed_lines
        reverted = account.tally.reverted_lines
        report.problems += check_ledger(account.whole, removed, reverted)
        report.exceptions += self._self_closed()
        report.exceptions += self._conflicts()
        report.exceptions += signer_changes(account)
        gaps = self._require_complete() if demands.complete else set()
        signatures = Signatures(account, base)
        if base and demands.signers:
            chains = SignedChains(account, signatures, demands.signers)
            report.problems += chains.problems(already_refused=gaps)
        for commit, names in self._carried.items():
            report.exceptions.append(carried_excuse(commit, names))
        return Examined(account, signatures)

    def _settle(self, problem: CommitProblem) -> None:
        """A refused commit is history by now, so only what follows it can mend it."""
        account, commit = self._account, str(problem.commit)
        paths = [path.removeprefix(account.whole.folder) for path in problem.paths]
        if not all(account.forgives(path, commit, problem.code) for path in paths):
            if problem.code != "NEWER_VERSION":
                problem = replace(problem, hint=self._mending_hint())
            self._report.problems.append(problem)
            return
        later = [path for path in paths if not self._note_carried(path, commit)]
        if later:
            shown = tuple(account.whole.folder + path for path in later)
            excuse = Excuse(commit, "attested-later", listed(shown), shown)
            self._report.exceptions.append(excuse)

    def _note_carried(self, path: str, commit: str | None = None) -> bool:
        carried = self._account.chains(path).carried(commit)
        for target, name in carried:
            self._carried[target][self._account.whole.folder + path] = name
        return bool(carried)

    def _require_complete(self) -> set[str]:
        """Report the gaps and the dropped edits. Gives the paths that it refuses."""
        account = self._account
        for path in filter(account.is_guarded, account.differing()):
            self._note_carried(path)
        gaps = account.gaps()
        dropped = [path for path in account.with_dropped_edits() if path not in gaps]
        self._refuse(
            gaps, "No run that these commits complete has attested the change to"
        )
        self._refuse(
            dropped, "Only part of a change is here: it lacks the attested edit to"
        )
        return {account.whole.folder + path for path in (*gaps, *dropped)}

    def _refuse(self, paths: list[str], why: str) -> None:
        whole = self._account.whole
        shown = tuple(whole.folder + path for path in paths)
        if shown:
            message, hint = f"{why} {listed(shown)}.", self._mending_hint()
            self._report.problems.append(
                CommitProblem(whole.commit.id, "NOT_COMPLETED", message, hint, shown)
            )

    def _self_closed(self) -> Iterator[Excuse]:
        folder = self._account.whole.folder
        for claim in self._account.tally.completed:
            if claim.is_self_closed and claim.attested:
                adr = claim.run.start.parent_adr
                detail = f"{claim.obpi_id} had no human, as {adr} allows"
                paths = tuple(folder + path for path in sorted(claim.listed_paths))
                yield Excuse(claim.commit, "self-closed", detail, paths)

    def _mending_hint(self) -> Hint:
        whole = self._account.whole
        done = whole.program.done(base=self._account.base)
        if whole.after.is_set_up:
            advice = "To review and attest it, a human must run, at the range's tip:"
        else:
            advice = (
                f"The range's tip has no {whole.folder}.gzkit/. "
                "Merge or restore it, and then a human must run:"
            )
        return Hint(advice, done)

    def _conflicts(self) -> Iterator[Excuse]:
        """A conflict fails nothing, since a push may take it to whoever settles it."""
        whole = self._account.whole
        with suppress(GzError):  # `check_ledger` reports damage.
            unfinished = self._account.tally.ledgers.unfinished(whole.after)
            for obpi_id in sorted(unfinished):
                if unfinished[obpi_id].sides:
                    command = whole.program.resolve(obpi_id)
                    detail = f"{obpi_id} is unsettled; run `{command}`"
                    yield Excuse(whole.commit.id, "conflict", detail)


def _problems(step: ProjectCommit, judgement: Judgement) -> list[CommitProblem]:
    error = judgement.error
    if error is None:
        return problems_in(step, judgement.ruling, judgement.runs)
    paths = tuple(step.folder + path for path in judgement.guarded)
    return [CommitProblem(step.commit.id, error.code, error.message, error.hint, paths)]
