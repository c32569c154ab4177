"""Takes one run from its work to a human's attestation.

The checks and the repository's own commit hooks speak first, so that nobody attests
what cannot be committed. Then the human is asked, until they approve or stop.
"""

import posixpath
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from gzhooks.errors import GzError
from gzhooks.git.hooks import ContentTrial, Objection
from gzhooks.git.run import path_text
from gzhooks.hints import Hint
from gzhooks.pipeline.commands import Shown
from gzhooks.pipeline.events import ChangeBase, Event
from gzhooks.pipeline.refusals import require_unblocked
from gzhooks.pipeline.scope import compile_patterns, patterns_for
from gzhooks.pipeline.state import Run
from gzhooks.runs import messages
from gzhooks.runs.ceremony import attest
from gzhooks.runs.checks import CheckWatcher
from gzhooks.runs.committing import refused_commit_hint
from gzhooks.runs.contents import commit_of, work_contents
from gzhooks.runs.evidence import (
    is_pipelines_own,
    other_files,
    others_moved,
    working_content,
)
from gzhooks.runs.review import Review, review
from gzhooks.runs.signer import Signer, find_signer
from gzhooks.runs.verify import record_objection, verify
from gzhooks.runs.widen import MOST_PATTERNS, allow
from gzhooks.runs.workspace import Workspace
from gzhooks.signing.choice import Unsigned
from gzhooks.text import listed

# A hook runner may stop at the first hook that changes a file.
_MOST_ROUNDS = 4


class Proposal(Struct, frozen=True):
    """What is put to the human."""

    obpi_id: str
    attestor: str
    review: Review
    message: str
    # Why a hook would refuse the commit. While one does, it cannot be approved.
    objection: Objection | None
    # Unguarded files that the pre-commit hook will put in the commit, unattested.
    added_by_hook: list[str]
    signer: Signer | Unsigned


class Reword(Struct, frozen=True):
    message: str


Decision = Literal["approve", "take in", "stop"] | Reword
Ask = Callable[[Proposal], Decision]


class Approval:
    def __init__(
        self,
        workspace: Workspace,
        obpi_id: str,
        ask: Ask,
        watcher: CheckWatcher,
        via: str | None,
    ) -> None:
        """`via` is the host in whose conversation the human is asked, if any."""
        self._via = via
        self._workspace, self._session = workspace, workspace.session
        self._obpi_id, self._ask, self._watcher = obpi_id, ask, watcher
        self._program = workspace.project.program
        self._events: list[Event] = []

    def obtain(self, base: ChangeBase | None, *, take_all: bool) -> list[Event]:
        """Gives the events that were recorded. Raises if the run is not attested."""
        run = self._session.current(self._obpi_id).active
        if take_all and run:
            self._take_in(review(self._workspace, self._obpi_id, run))
        trial = self._verify_and_try_hooks(base)
        while (run := self._at_ceremony()) is not None:
            proposal = self._propose(run, trial)
            decision: Decision = "take in"
            # The checks themselves may have changed other files, such as a lock file.
            if not (take_all and proposal.review.can_take_in):
                decision = self._put(proposal, run)
            take_all = False
            if isinstance(decision, Reword):
                project = self._workspace.project
                messages.keep_message(project, self._obpi_id, decision.message)
            elif decision == "take in":
                self._take_in(proposal.review)
                trial = self._verify_and_try_hooks(base)
            elif decision == "approve" and not proposal.objection:
                self._attest(proposal)
            else:
                raise self._not_attested(proposal, run)
        return self._events

    def _at_ceremony(self) -> Run | None:
        run = self._session.current(self._obpi_id).active
        return run if run and run.stage == "ceremony" else None

    def _verify_and_try_hooks(self, base: ChangeBase | None) -> ContentTrial:
        """A hook that formats files makes a new change, which is verified in turn."""
        workspace, again = self._workspace, self._program.done(self._obpi_id)
        for _ in range(_MOST_ROUNDS):
            verified = verify(
                workspace, self._obpi_id, self._watcher, again=again, base=base
            )
            self._events += verified.events
            run = self._at_ceremony()
            if run is None:
                return ContentTrial()
            # Nobody should read a review only to hear that the run is blocked.
            require_unblocked(verified.obpi, run, self._program)
            if not workspace.hooks.check_content:
                return ContentTrial()
            self._session.tell("Asking git's pre-commit hook")
            commit = commit_of(workspace, work_contents(workspace, self._obpi_id, run))
            trial = workspace.hooks.try_content(commit)
            workspace.look_again()
            changed = listed(working_content(workspace, run).differs)
            if not (changed or others_moved(run, other_files(workspace, run))):
                return trial
            changed = changed or "other files"
            self._session.tell(f"It changed {changed}, so the checks run again.")
        restless = f"Each time that it runs, it changes {changed}."
        return ContentTrial(Objection("pre-commit", restless))

    def _propose(self, run: Run, trial: ContentTrial) -> Proposal:
        workspace, obpi_id = self._workspace, self._obpi_id
        commit = commit_of(workspace, work_contents(workspace, obpi_id, run))
        has_files = bool(workspace.work_tree(run).uncommitted)
        message = messages.work_message(workspace, obpi_id, commit, has_files=has_files)
        added = self._outside_the_pipeline(trial.staged, run)
        objection = trial.objection or self._objection_to_adding(added)
        if objection is None:
            whole = messages.with_trailer(message, obpi_id)
            objection = workspace.hooks.objection_to_message(commit, whole)
        attestor, shown = str(self._session.actor.name), review(workspace, obpi_id, run)
        signer = find_signer(workspace)
        return Proposal(obpi_id, attestor, shown, message, objection, added, signer)

    def _outside_the_pipeline(self, names: tuple[bytes, ...], run: Run) -> list[str]:
        project, folder = self._workspace.project, self._workspace.where.folder
        paths = (posixpath.relpath(path_text(name), folder or ".") for name in names)
        return [path for path in paths if not is_pipelines_own(project, run, path)]

    def _objection_to_adding(self, paths: list[str]) -> Objection | None:
        guarded = compile_patterns(self._workspace.project.config.guarded)
        unseen = listed(list(filter(guarded.covers, paths)))
        if not unseen:
            return None
        text = f"It stages guarded files that are outside the scope: {unseen}"
        return Objection("pre-commit", text)

    def _put(self, proposal: Proposal, run: Run) -> Decision:
        objection = proposal.objection
        # Only the files that are left out could still satisfy such a hook.
        if objection and not (objection.is_to_message or proposal.review.can_take_in):
            raise self._not_attested(proposal, run, was_shown=False)
        decision = self._ask(proposal)
        # The human may have taken their time, while an agent went on working.
        self._workspace.look_again()
        return decision

    def _take_in(self, shown: Review) -> None:
        patterns = patterns_for(shown.can_take_in, MOST_PATTERNS)
        if patterns:
            self._events += allow(self._session, self._obpi_id, patterns).events

    def _attest(self, proposal: Proposal) -> None:
        shown, text = proposal.review, "Reviewed the evidence."
        seen = Shown(shown.digest, shown.change, len(shown.other_files))
        attested = attest(
            self._workspace,
            self._obpi_id,
            proposal.attestor,
            text,
            proposal.signer,
            shown=seen,
            via=self._via,
        )
        self._events += attested.events

    def _not_attested(
        self, proposal: Proposal, run: Run, *, was_shown: bool = True
    ) -> GzError:
        obpi_id, objection = self._obpi_id, proposal.objection
        if objection is None:
            hint = Hint("When you are ready:", self._program.done(obpi_id))
            return GzError("NOT_ATTESTED", f"{obpi_id} stays at ceremony.", hint)
        refusal = f"git's {objection.hook} hook refuses the commit"
        message = f"{refusal}, so {obpi_id} is not attested."
        if not was_shown:
            message += f"\n{objection.output}"
        if objection.is_to_message:
            done = self._program.done(obpi_id, message="MESSAGE")
            return GzError(
                "COMMIT_FAILED", message, Hint("To give another message:", done)
            )
        hint = refused_commit_hint(self._workspace, obpi_id, run)
        record_objection(self._workspace, obpi_id, run, refusal)
        return GzError("COMMIT_FAILED", message, hint)
