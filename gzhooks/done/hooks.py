"""Asks git's hooks about a run's commit before it is made.

So nobody attests what cannot be committed, and a hook that has passed need not run
again for the real commit.
"""

from functools import cached_property

from gzhooks.change.steps import Projects
from gzhooks.errors import GzError
from gzhooks.git.commit import Cleared, NewCommit, Objection
from gzhooks.git.hooks import MESSAGE_HOOKS, can_run_hooks, installed_hooks, own_hooks
from gzhooks.runs.session import Session


class CommitHooks:
    """The hooks that have a say in one commit."""

    def __init__(self, session: Session, commit: NewCommit) -> None:
        self._session, self.commit = session, commit

    @cached_property
    def needless(self) -> frozenset[str]:
        """Our own hooks, if their checks pass in this process, which is much quicker.

        Otherwise they run like any other, and say what is wrong. An agent's commit
        always meets them, since they also vet who is committing.
        """
        ours = own_hooks(self._session.repository)
        if not ours or self._session.actor.agent or not self._passes_our_checks():
            return frozenset()
        return frozenset(ours)

    @cached_property
    def to_ask(self) -> frozenset[str]:
        """The hooks that can be asked beforehand."""
        repository = self._session.repository
        checking = {"pre-commit", *MESSAGE_HOOKS} & installed_hooks(repository)
        hooks = checking - self.needless
        return frozenset(hooks if hooks and can_run_hooks(repository.where.top) else ())

    def ask_about_message(self, message: str) -> Cleared | Objection:
        """The message as the hooks leave it, or else their refusal."""
        hooks = self.to_ask.intersection(MESSAGE_HOOKS)
        answer = self.commit.try_message(message, hooks) if hooks else message
        if isinstance(answer, Objection):
            return answer
        return Cleared(answer, hooks | self.needless)

    def _passes_our_checks(self) -> bool:
        # A project with no hooks of ours need not load these.
        from gzhooks.audit.guard import check_staged_ledger
        from gzhooks.audit.staged import check_staged

        repository = self._session.repository
        try:
            commit, changes = self.commit.pretend()
            projects = Projects(repository.objects, repository.trials, commit.parents)
            return not any(
                any(check_staged(step)) or any(check_staged_ledger(step))
                for step in projects.steps_with(commit, changes)
            )
        except GzError:
            return False
