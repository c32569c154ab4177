"""Finds the runs that `gz log` shows: the latest, an OBPI's, a path's or a commit's."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from gzhooks.change.commits import Projects, intact_events
from gzhooks.change.completions import CompletionSearch, obpis_that_may_change
from gzhooks.change.release_0_1 import listed_blobs
from gzhooks.change.runs import history_in
from gzhooks.disk import read_file
from gzhooks.errors import GzError
from gzhooks.git.repository import Repository
from gzhooks.ledger.committed import reverted_events
from gzhooks.ledger.evidence import edits_on_disk
from gzhooks.ledger.files import ledger_files, list_ledger
from gzhooks.ledger.fold import fold
from gzhooks.ledger.recent import recent_histories
from gzhooks.pipeline import ids
from gzhooks.pipeline.events import Event
from gzhooks.pipeline.history import History, second_attestation, trace
from gzhooks.pipeline.state import Run
from gzhooks.project.layout import Project
from gzhooks.runs.log import (
    LoggedEvent,
    RunLog,
    group_events,
    logged,
    logs_with_runs,
    with_commit,
)
from gzhooks.runs.lookup import by_slug


class RunSearch:
    """One reading of a project's ledger, and of the runs that reverts took from it."""

    def __init__(self, project: Project, repository: Repository) -> None:
        self.project, self._repository = project, repository
        self._files = list_ledger(project)
        self.state = fold(project, files=lambda: self._files).state

    def recent(self, most: int) -> list[RunLog]:
        """The runs that moved last, newest first."""
        return self._latest(most, lambda run: True)

    def of_path(self, path: str, most: int) -> list[RunLog]:
        """The latest runs whose verified change has this file, or any below it."""
        if path == ".":
            return self.recent(most)

        def changes_it(run: Run) -> bool:
            evidence = run.reviewable
            edits = edits_on_disk(self.project, evidence) if evidence else None
            paths = edits or listed_blobs(evidence)
            return any(f"{each}/".startswith(f"{path}/") for each in paths)

        names = ledger_files(self.project)
        contents = (read_file(self.project.root, name) or b"" for name in names)
        return self._latest(most, changes_it, obpis_that_may_change(contents, path))

    def _latest(
        self,
        most: int,
        is_wanted: Callable[[Run], bool],
        among: Collection[str] | None = None,
    ) -> list[RunLog]:
        def logs_of(history: History) -> list[RunLog]:
            return [log for log, run in logs_with_runs(history) if is_wanted(run)]

        histories = recent_histories(
            self.project, self._files, self.state, most, logs_of, among
        )
        logs = [log for history in histories for log in logs_of(history)]
        logs += [log for log, run in self._reverted() if is_wanted(run)]
        logs.sort(key=lambda log: log.updated_at, reverse=True)
        return self._with_commits(logs[: max(0, most)])

    def of_obpi(self, obpi_id: str) -> tuple[list[RunLog], list[LoggedEvent]]:
        """The OBPI's runs, oldest first, and its events that are on other branches."""
        history = self._histories([obpi_id])[obpi_id]
        found = [*logs_with_runs(history), *self._reverted(obpi_id)]
        logs = sorted((log for log, _ in found), key=lambda log: log.started_at)
        applied = {entry.event.payload_hash for entry in history.path}
        applied.update(str(event.payload_hash) for log in logs for event in log.events)
        others = [
            logged(entry.event)
            for entry in history.entries
            if entry.event.payload_hash not in applied
        ]
        return self._with_commits(logs), others

    def of_commit(self, oid: str, most: int) -> list[RunLog]:
        """The runs whose events the commit adds or reverts, or that its trailers name.

        They are shown as they are now, even if the commit is on another branch.
        """
        objects, folder = self._repository.objects, self._repository.where.folder
        projects = Projects(objects, self._repository.trials, (oid,))
        commit = projects.in_project(objects.commit(oid), folder, None)
        events = [each.event for each in intact_events(commit.ledger_changes[0].added)]
        trailers = re.findall(r"^OBPI: *(\S+)", commit.message, re.MULTILINE)
        named = set(filter(ids.is_valid, trailers)) - {event.id for event in events}
        wanted = {event.payload_hash for event in events}
        logs = []
        for obpi_id, now in self._histories({*named, *(e.id for e in events)}).items():
            then = history_in(commit.after, obpi_id)
            if obpi_id in named and then.obpi.run:
                wanted.add(then.obpi.run.start.payload_hash)
            for log, _ in logs_with_runs(trace(obpi_id, [*now.entries, *then.entries])):
                if any(event.payload_hash in wanted for event in log.events):
                    logs.append(log)
        reverted = {log.events[0].payload_hash: log for log, _ in self._reverted()}
        logs = [reverted.get(log.events[0].payload_hash, log) for log in logs]
        logs += [log for log in reverted.values() if log.reverted_in == oid]
        logs.sort(key=lambda log: log.updated_at, reverse=True)
        return self._with_commits(logs[: max(0, most)], oid)

    def _histories(self, obpi_ids: Collection[str]) -> dict[str, History]:
        folded = fold(self.project, obpi_ids, lambda: self._files)
        return {obpi_id: folded.history(obpi_id) for obpi_id in obpi_ids}

    def reverted_id(self, typed: str) -> str | None:
        """The id that `typed` stands for among the runs that were reverted."""
        known = {log.obpi_id for log, _ in self._reverted()}
        return ids.pick(typed, known) or by_slug(typed, known)

    def _reverted(self, obpi_id: str | None = None) -> Iterator[tuple[RunLog, Run]]:
        """The runs whose events a revert removed: all of them, or one OBPI's."""
        removed = [
            (commit, event)
            for commit, event in reverted_events(self.project, obpi_id)
            if obpi_id in (None, event.id) and not second_attestation(event)
        ]
        if not removed:
            return
        histories = self._histories({event.id for _, event in removed}).values()
        seen = {
            each.event.payload_hash for history in histories for each in history.entries
        }
        groups: dict[tuple[str, str], list[Event]] = defaultdict(list)
        for commit, event in removed:
            if event.payload_hash not in seen:
                seen.add(event.payload_hash)
                groups[commit, event.id].append(event)
        for (commit, key), events in groups.items():
            events.sort(key=lambda event: event.revision)
            for log, run in group_events(key, events):
                yield replace(log, reverted_in=commit), run

    @cached_property
    def _head(self) -> str | None:
        """HEAD's commit. None before the first, and outside a repository."""
        with suppress(GzError):
            return self._repository.objects.resolve("HEAD")
        return None

    def _with_commits(self, logs: Iterable[RunLog], *tips: str) -> list[RunLog]:
        """The logs, each with the commit that completes it, if an event names none.

        An event cannot name the commit that it is in, so git is asked: in the history
        of HEAD, and then of the `tips`.
        """
        if self._head is None:
            return list(logs)
        objects, folder = self._repository.objects, self._repository.where.folder
        search = CompletionSearch(objects, self.project, folder)

        def named(log: RunLog) -> RunLog:
            if log.commit or not log.completion:
                return log
            starts = [str(self._head), *tips]
            if log.reverted_in:
                starts = [objects.commit(log.reverted_in).parents[0]]
            for start in starts:
                commit = search.commit_adding(log.obpi_id, log.completion, start)
                if commit:
                    return with_commit(log, commit)
            return log

        return list(map(named, logs))
