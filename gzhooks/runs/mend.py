"""Finds work that the audit would refuse, and opens a run to attest it.

That is work which a rebase or a merge altered, which was committed with no run, or
which has changed in the work tree since its run was completed.
"""

from gzhooks.briefs.reader import brief_paths
from gzhooks.change.account import Account
from gzhooks.change.edits import unsettled
from gzhooks.config.layout import Project
from gzhooks.errors import GzError
from gzhooks.git.run import head_and_branch
from gzhooks.hints import Hint
from gzhooks.pipeline.events import ChangeBase
from gzhooks.pipeline.scope import compile_patterns, compile_scope
from gzhooks.runs.authoring import BriefRequest, write_brief
from gzhooks.runs.baseline import given_baseline, trunk_baseline
from gzhooks.runs.by_hand import files_changed_by_hand, hint_for_changed_files
from gzhooks.runs.choice import no_own_run
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.start import reopen, start_new
from gzhooks.runs.workspace import Workspace
from gzhooks.text import listed


class Mender:
    """Opens one run after another, each at most once, while there are gaps."""

    def __init__(
        self, workspace: Workspace, base: ChangeBase | None, only: str | None
    ) -> None:
        """With `only`, no other OBPI is reopened, and no new one is written."""
        self._workspace, self._session = workspace, workspace.session
        self._given_base, self._only = base, only
        self._base = base
        self._opened: set[str] = set()
        self._may_write_brief = base is not None and only is None
        # What `has_gap_to_mend` found: where the gaps begin, their paths, and the
        # completed OBPI that can attest some of them.
        self._start: str | None = None
        self._left: list[str] = []
        self._uncommitted: list[str] = []
        self._candidate: str | None = None

    def has_gap_to_mend(self) -> bool:
        account = self._account()
        self._left = self._gaps(account) if account else []
        if self._given_base is None:
            self._uncommitted = files_changed_by_hand(self._workspace)
        if account is None:
            return False
        self._start = account.base
        self._candidate = self._completed_run_for(account)
        return bool(self._candidate or (self._left and self._may_write_brief))

    def open_run(self) -> Recorded:
        obpi_id = self._candidate or self._write_brief()
        self._opened.add(obpi_id)
        opened = reopen(self._session, obpi_id, self._base)
        scope = compile_scope(opened.obpi.runs[0].allowed_paths)
        gaps = listed(list(filter(scope.covers, self._paths)))
        self._session.tell(f"Opening {obpi_id} for work that is not attested: {gaps}")
        return opened

    def nothing_to_do(self) -> GzError:
        program = self._session.project.program
        if self._left:
            message = f"You have no active run, and none covers {listed(self._left)}."
            advice = "To review and attest what was committed, in a new run:"
            hint = Hint(advice, program.done(base=self._start))
            return GzError("NO_RUN", message, hint)
        error = no_own_run(self._session, program.done)
        hint = hint_for_changed_files(self._workspace) or error.hint
        return GzError(error.code, error.message, hint)

    @property
    def _paths(self) -> list[str]:
        return sorted({*self._left, *self._uncommitted})

    def _account(self) -> Account | None:
        workspace = self._workspace
        head, branch = head_and_branch(workspace.project.root)
        if head is None:
            return None
        baseline = None
        if self._given_base is None:
            baseline = trunk_baseline(workspace, head, branch)
            self._base = None if baseline else self._as_published(branch)
        if self._base:
            baseline = given_baseline(workspace, head, self._base)
        if baseline is None:
            return None
        return workspace.account(head, baseline.bases, baseline.judge)

    def _as_published(self, branch: str | None) -> ChangeBase | None:
        """On a trunk, the commits that can still be mended are those not yet pushed."""
        for trunk in self._workspace.trunks:
            if trunk.name == branch and trunk.ref.startswith("refs/remotes/"):
                return ChangeBase(trunk.commit, trunk.ref)
        return None

    def _gaps(self, account: Account) -> list[str]:
        def is_checked_or_guarded_now(path: str) -> bool:
            project = self._session.project
            return account.is_checked(path) or account.whole.is_guarded(path, project)

        if self._given_base:
            # The audit of a whole history goes by today's config.
            return unsettled(account, is_checked_or_guarded_now)
        gaps = unsettled(account, account.is_checked)
        # Work in progress is for its own run to attest.
        for obpi in self._session.state.unfinished.values():
            for run in obpi.runs:
                scope = compile_scope(run.allowed_paths)
                gaps = [path for path in gaps if not scope.covers(path)]
        return gaps

    def _completed_run_for(self, account: Account) -> str | None:
        """The latest that attested one of the gaps, or else the latest to cover one."""
        project, unfinished = self._session.project, self._session.state.unfinished
        paths = self._paths
        claims = [
            claim
            for claim in reversed(account.tally.completed)
            if self._only in (None, claim.obpi_id)
            and claim.obpi_id not in self._opened
            and claim.obpi_id not in unfinished
            and claim.run.attested
            and any(map(claim.covers, paths))
        ]
        claims.sort(key=lambda claim: claim.listed_paths.isdisjoint(paths))
        with_brief = (each for each in claims if brief_paths(project, each.obpi_id))
        return next((claim.obpi_id for claim in with_brief), None)

    def _write_brief(self) -> str:
        self._may_write_brief = False
        project = self._session.project
        brief, _ = write_brief(project, _for_commits(project, self._start, self._left))
        return brief.id


def open_afresh(session: Session, own: str | None, base: ChangeBase) -> str:
    """The run that attests all that is guarded anew, which may be the actor's own."""
    run = session.current(own).active if own else None
    if own and run and run.change_base and run.change_base.afresh:
        return own
    request = _for_commits(session.project, base.commit, [])
    return start_new(session, request, base).obpi.id


def _for_commits(project: Project, start: str | None, paths: list[str]) -> BriefRequest:
    """A brief for all that is guarded, and for these paths."""
    allow = list(project.config.guarded)
    if not all(map(compile_patterns(allow).covers, paths)):
        allow = ["**"]  # The commits changed what is guarded.
    title = f"Attest what was committed since {(start or 'set-up')[:10]}"
    return BriefRequest(title, allow, [], None, None)
