"""Asks git's hooks about a run's commit, before it is made.

So nobody attests what cannot be committed, and no hook changes what they attested.
"""

from functools import cached_property
from typing import NamedTuple

from gzhooks.change.steps import Projects
from gzhooks.errors import GzError
from gzhooks.git.commit import NewCommit, Objection
from gzhooks.git.hooks import CHECKING_HOOKS, MESSAGE_HOOKS, installed_hooks, own_hooks
from gzhooks.git.versions import Version
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.runs.work import Work
from gzhooks.text import listed


class ContentTrial(NamedTuple):
    """What the pre-commit hook made of a commit."""

    objection: Objection | None
    # The other files that it staged.
    added: dict[bytes, Version]


class CommitHooks:
    """The hooks that have a say in one commit of this work."""

    def __init__(self, work: Work, commit: NewCommit) -> None:
        self._work, self._commit = work, commit

    @cached_property
    def to_ask(self) -> set[str]:
        """The hooks that must be started.

        Our own need not, if their checks pass in this process, which is much quicker.
        Otherwise they run like any other, and say what is wrong. An agent's commit
        always meets them, since they also vet who is committing.
        """
        repository, actor = self._work.repository, self._work.session.actor
        hooks = installed_hooks(repository).intersection(CHECKING_HOOKS)
        ours = hooks & own_hooks(repository)
        if ours and not actor.agent and self._passes_our_checks():
            return hooks - ours
        return hooks

    def ask_about_content(self) -> ContentTrial:
        """Run the pre-commit hook. To stage a guarded file counts as refusing."""
        if "pre-commit" not in self.to_ask:
            return ContentTrial(None, {})
        work = self._work
        work.session.tell("Asking git's pre-commit hook")
        objection, added = self._commit.try_content()
        guarded = compile_patterns(work.project.config.guarded)
        unseen = listed(list(filter(guarded.covers, added_paths(work, added))))
        if unseen and objection is None:
            text = f"It stages guarded files that the change does not hold: {unseen}"
            objection = Objection("pre-commit", text)
        return ContentTrial(objection, added)

    def ask_about_message(self, message: str) -> str | Objection:
        """The message as the hooks leave it, or else their refusal."""
        hooks = self.to_ask.intersection(MESSAGE_HOOKS)
        return self._commit.try_message(message, hooks) if hooks else message

    def _passes_our_checks(self) -> bool:
        # A project with no hooks of ours need not load these.
        from gzhooks.audit.guard import check_staged_ledger
        from gzhooks.audit.staged import check_staged

        repository = self._work.repository
        try:
            commit, changes = self._commit.pretend()
            projects = Projects(repository.objects, repository.trials, commit.parents)
            return not any(
                any(check_staged(step)) or any(check_staged_ledger(step))
                for step in projects.steps_with(commit, changes)
            )
        except GzError:
            return False


def added_paths(work: Work, added: dict[bytes, Version]) -> list[str]:
    """The paths of the files that a hook staged, apart from the pipeline's own."""
    paths = map(work.tree.where.path_of, added)
    return sorted(path for path in paths if not work.own_files.covers(path))
