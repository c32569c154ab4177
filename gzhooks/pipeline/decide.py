"""The rules: given the state and a command, the events to append, or a refusal.

No events means that the command was a repeat, and `repeated_event` finds the event that
it repeats. Any prefix of a command's events is a state from which the same command
finishes, so a crash needs no recovery.

Each command has a function that `_rule` picks. The checks that several of them share
come last, and each refusal ends with the command to type.
"""

from typing import NoReturn

from msgspec.structs import replace

from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand, Program, upgrade_hint
from gzhooks.pipeline import commands as do
from gzhooks.pipeline.commands import STALE, Content, Situation
from gzhooks.pipeline.events import (
    Aborted,
    Actor,
    Blocked,
    Blocker,
    ChangeBase,
    Completed,
    Event,
    Evidence,
    Mode,
    Resumed,
    StageCompleted,
    StageEntered,
    StageOutcome,
    Started,
    seal,
)
from gzhooks.pipeline.guidance import next_command
from gzhooks.pipeline.history import History
from gzhooks.pipeline.scope import overlap
from gzhooks.pipeline.state import TRANSITIONS, Obpi, Run, evolve, position
from gzhooks.text import listed, one_line


def decide(at: Situation, command: do.RunCommand) -> list[Event]:
    """The sealed events that carry out the command. Raises GzError to refuse it."""
    obpi = at.obpi
    _require_understood(obpi, at.program)
    if isinstance(command, do.Resolve):
        return _resolve(at, command)
    if obpi.sides:
        message = f"Two branches advanced {obpi.id} differently."
        _refuse(at, "CONFLICT", message, "To settle that, run:")
    drafts = _rule(at, command)
    run = obpi.active
    moves_run = bool(drafts) or isinstance(command, do.Reopen | do.BeginVerify)
    if run and run.followed and moves_run:
        drafts = [_take_over(at, run), *drafts]
    return _chain(at, drafts, obpi.head)


def repeated_event(history: History, command: do.RunCommand) -> Event | None:
    """The event of the latest run that did what the command asks."""
    for entry in reversed(history.path):
        if _did(entry.event, command):
            return entry.event
        if isinstance(entry.event, Started):
            break
    return None


def _did(event: Event, command: do.RunCommand) -> bool:
    match command, event:
        case do.Block(), Blocked():
            recorded = (event.blocker_reason, event.required_action)
            return recorded == (command.reason, command.action)
        case (
            (do.Start() | do.Reopen() | do.Adopt(), Started())
            | (do.Start(), Resumed(cause="session"))
            | (do.Reopen(), StageEntered(stage="implement"))
            | (do.BeginVerify() | do.FinishVerify(), StageEntered(stage="ceremony"))
            | (do.ShowEvidence() | do.Attest(), StageEntered())
            | (do.Reject(), StageCompleted(is_rejection=True))
            | (do.Sync(), Completed())
            | (do.Unblock(), Resumed(cause="unblocked"))
            | (do.Abort(), Aborted())
            | (do.Resolve(), Resumed(cause="resolved"))
        ):
            return True
    return False


def _chain(at: Situation, drafts: list[Event], prev: str | None) -> list[Event]:
    """Seal the drafts, one after the other, onto the event with the hash `prev`."""
    events: list[Event] = []
    run = at.obpi.run
    for revision, draft in enumerate(drafts, at.obpi.revision + 1):
        run = evolve(run, draft)
        parent = run.start.parent_adr if run else None
        event = seal(
            draft,
            obpi_id=at.obpi.id,
            parent=parent,
            revision=revision,
            prev=prev,
            actor=at.actor,
            ts=at.ts,
        )
        events.append(event)
        prev = event.payload_hash
    return events


def _take_over(at: Situation, run: Run) -> Started:
    """The event that adopts another tool's run, and precedes our first one in it."""
    return replace(
        run.start,
        entry_point="full" if run.stage == "implement" else run.stage,
        base_commit=at.head_commit,
        allowed_paths=run.allowed_paths,
        brief=run.brief,
        adopted=True,
        blockers=run.blockers,
    )


def _rule(at: Situation, command: do.RunCommand) -> list[Event]:
    """The drafts of the command's events."""
    match command:
        case do.Start():
            return _start(at, command)
        case do.Reopen():
            return _reopen(at, command)
        case do.BeginVerify():
            return _begin_verify(at, command)
        case do.FinishVerify():
            return _finish_verify(at, command)
        case do.ShowEvidence():
            return _show_evidence(at, command.content)
        case do.Attest():
            return _attest(at, command)
        case do.Reject():
            return _reject(at, command)
        case do.AttestSecond():
            return _attest_second(at, command.evidence)
        case do.Sync():
            return _sync(at, command)
        case do.Block():
            return _block(at, command)
        case do.Unblock():
            return _unblock(at, command)
        case do.Abort():
            return _abort(at, command)
        case do.Adopt():
            return _adopt(at, command.terms)
    raise AssertionError(command)


def _begin(at: Situation, terms: Started) -> Started:
    """The first event of a new run, if its plan audit and the other runs allow one."""
    if terms.receipt_state == "fail":
        message = f"The plan audit of {at.obpi.id} is a FAIL."
        advice = (
            "Fix the plan and audit it again, or delete its receipt in .claude/plans/, "
            "then run:"
        )
        _refuse(at, "PLAN_AUDIT_FAILED", message, advice)
    _require_room(at, terms.execution_mode, terms.allowed_paths)
    return replace(terms, base_commit=terms.base_commit or at.head_commit)


def _is_holder(at: Situation, run: Run) -> bool:
    """True if the actor already has the run, in this worktree."""
    holder, actor = run.holder, at.actor
    return (holder.person, holder.worktree) == (actor.person, actor.worktree)


def _take_up(at: Situation, run: Run) -> Resumed:
    """The event that makes the actor the run's holder."""
    if not _is_holder(at, run) and not run.blockers:
        _require_room(at, run.mode, run.allowed_paths)
    return Resumed(resume_stage=run.stage, previous_session=run.holder.session)


def _adopt(at: Situation, terms: Started) -> list[Event]:
    if at.obpi.run:
        return []
    return [replace(terms, adopted=True, base_commit=at.head_commit)]


def _start(at: Situation, command: do.Start) -> list[Event]:
    run = at.obpi.active
    if run:
        same_session = run.holder.session == at.actor.session
        if run.followed or (_is_holder(at, run) and same_session and not command.renew):
            return []
        return [_take_up(at, run)]
    _require_transition(at, "start")
    if command.terms is None:
        _refuse(at, "NO_BRIEF", f"{at.obpi.id} has no brief.", "Restore it, then run:")
    return [_begin(at, command.terms)]


def _reopen(at: Situation, command: do.Reopen) -> list[Event]:
    _require_transition(at, "reopen")
    run, terms = at.obpi.active, command.terms
    if run is None:
        return [_begin(at, replace(terms, entry_point="implement"))]
    events: list[Event] = []
    if command.take_up and not run.counts_for(at.actor.person):
        events.append(_take_up(at, run))
    base = _new_base(run, terms)
    if base or (run.stage, run.allowed_paths) != ("implement", terms.allowed_paths):
        if run.mode == "exception" or (run.blockers and not run.holds):
            _require_room(at, run.mode, terms.allowed_paths)
        events.append(
            StageEntered(
                stage="implement",
                allowed_paths=terms.allowed_paths,
                brief=terms.brief,
                change_base=base,
                by_hand=() if at.actor.agent else command.adds,
            )
        )
    return events


def _new_base(run: Run, terms: Started) -> ChangeBase | None:
    """The base that `terms` names, unless the run has it already."""
    return None if terms.change_base == run.change_base else terms.change_base


def _begin_verify(at: Situation, command: do.BeginVerify) -> list[Event]:
    still_verified = _is_still_verified(at.obpi.run, command)
    if still_verified and position(at.obpi.run) != "verify":
        return []
    _require_transition(at, "verify")
    run = at.obpi.active
    if run is None:
        started = _begin(at, replace(command.terms, entry_point="verify"))
        return [started, StageEntered(stage="verify")]
    require_unblocked(at.obpi, run, at.program)
    if run.blockers:
        _require_room(at, run.mode, run.allowed_paths)
    if still_verified:
        return [StageEntered(stage="ceremony")]
    base = _new_base(run, command.terms)
    if run.stage == "verify" and not base:
        return []
    return [StageEntered(stage="verify", change_base=base)]


def _is_still_verified(run: Run | None, command: do.BeginVerify) -> bool:
    """True if the run's verification needs no repeating."""
    if run is None or run.ending == "aborted" or run.verified is None:
        return False
    if command.outdated or not command.content.matches(run.verified):
        return False
    if run.ending:
        return True
    is_stale = command.content.staleness(run.verified)
    return not (is_stale or _new_base(run, command.terms))


def _finish_verify(at: Situation, command: do.FinishVerify) -> list[Event]:
    run, evidence = _require_active(at, "record its checks"), command.evidence
    last = run.verification
    repeated = last and _result(last.evidence) == _result(evidence)
    if repeated and run.stage in ("ceremony", "sync") and not command.failure:
        return []
    if run.stage != "verify" or run.allowed_paths != command.allowed_paths:
        message = f"{at.obpi.id} was moved while its checks ran, so they do not count."
        _refuse(at, "BAD_STAGE", message, "It now needs:")
    if command.failure:
        failed = StageCompleted(stage="verify", outcome="failed", evidence=evidence)
        blocked = Blocked("verify", command.failure, cause="verification")
        if not repeated or run.verified:
            return [failed, blocked]
        already_blocked = run.blockers != run.holds
        return [] if already_blocked else [blocked]
    _require_transition(at, "pass")
    require_unblocked(at.obpi, run, at.program)
    outcome: StageOutcome = "passed" if evidence.commands else "skipped"
    return [
        StageCompleted(stage="verify", outcome=outcome, evidence=evidence),
        StageEntered(stage="ceremony"),
    ]


def _result(evidence: Evidence) -> object:
    """The parts of a verification that a repeat would share: not times or output."""
    outcomes = [
        (each.command, each.exit_code, each.inputs) for each in evidence.commands
    ]
    return evidence.digest, evidence.change, evidence.clone, outcomes


def _close_ceremony(
    at: Situation, content: Content, attestation: Evidence | None
) -> list[Event]:
    """The events that record the attestation and enter `sync`.

    Without an attestation, this only checks that the run is ready for one.
    """
    run = _require_active(at, "attest")
    overrides = bool(attestation and attestation.despite)
    enters_ceremony = overrides and run.stage == "verify"
    _require_transition(at, "override" if enters_ceremony else "attest")
    verified = _require_verified(at, run, content, or_failed=overrides)
    if attestation is None:
        return []
    require_unblocked(at.obpi, run, at.program)
    if run.attested:
        return [StageEntered(stage="sync")]
    if staleness := content.staleness(verified):
        message = f"The checks of {at.obpi.id} no longer count: {STALE[staleness]}."
        verify = at.program.verify(at.obpi.id)
        _refuse(at, "STALE_ARTIFACT", message, "To run them again:", verify)
    evidence = replace(attestation, digest=verified.digest, change=verified.change)
    closed = StageCompleted(stage="ceremony", outcome="passed", evidence=evidence)
    events: list[Event] = [StageEntered(stage="ceremony")] if enters_ceremony else []
    return [*events, closed, StageEntered(stage="sync")]


def _show_evidence(at: Situation, content: Content) -> list[Event]:
    if position(at.obpi.run) == "completed":
        return []
    run = _require_active(at, "show evidence")
    if run.stage == "sync":
        _require_verified(at, run, content)
        return []
    if run.stage != "ceremony":
        message = f"{at.obpi.id} is at {run.stage}: it has no evidence yet."
        _refuse(at, "BAD_STAGE", message, "Run:")
    self_close = None
    if run.closes_itself and content.may_self_close:
        self_close = Evidence(
            attestation="self-close-exception", left_out=content.left_out
        )
    return _close_ceremony(at, content, self_close)


def _attest(at: Situation, command: do.Attest) -> list[Event]:
    require_human(at.actor, at.obpi.id, at.program)
    latest = at.obpi.run.verification if at.obpi.run else None
    shown = command.verification
    if shown and (latest is None or latest.payload_hash != shown):
        message = f"{at.obpi.id} was reopened or verified again meanwhile."
        done = at.program.done(at.obpi.id)
        _refuse(at, "STALE_ARTIFACT", message, "To look again:", done)
    if position(at.obpi.run) in ("sync", "completed"):
        return _show_evidence(at, command.content)
    unsigned = Evidence(
        attestation="human",
        attestor=command.attestor,
        text=command.text,
        left_out=command.content.left_out,
        via=command.via,
        brief=command.brief,
        warnings=command.warnings,
        despite=command.despite if latest and latest.outcome == "failed" else None,
    )
    return _close_ceremony(at, command.content, command.signed or unsigned)


def _reject(at: Situation, command: do.Reject) -> list[Event]:
    _require_reviewer(at.actor, at.obpi.id, at.program)
    _require_transition(at, "reject")
    run = _require_active(at, "reject")
    if run.blockers and not run.holds and _is_holder(at, run):
        _require_room(at, run.mode, run.allowed_paths)
    evidence = replace(
        command.reviewed,
        attestor=at.actor.name or at.actor.email or "Someone",
        text=command.reason or None,
        comments=command.comments,
        via=command.via,
    )
    events: list[Event] = []
    if not _has_just_rejected(at.obpi, run, evidence):
        events.append(StageCompleted("ceremony", "failed", evidence))
    if run.stage != "implement":
        events.append(StageEntered(stage="implement"))
    return events


def _has_just_rejected(obpi: Obpi, run: Run, evidence: Evidence) -> bool:
    """True if the last rejection has these words, and only its reopening came after."""
    if not run.rejections:
        return False
    last = run.rejections[-1]
    said = last.evidence.attestor, last.evidence.text, last.evidence.comments
    if said != (evidence.attestor, evidence.text, evidence.comments):
        return False
    events_since = obpi.revision - last.revision
    return events_since == 0 or (events_since == 1 and run.stage == "implement")


def _attest_second(at: Situation, attestation: Evidence) -> list[Event]:
    require_human(at.actor, at.obpi.id, at.program)
    # On an active run, such an event would take that run up.
    require_ended(at.obpi, at.program)
    return [Resumed(resume_stage="sync", evidence=attestation)]


def _sync(at: Situation, command: do.Sync) -> list[Event]:
    if position(at.obpi.run) == "completed":
        return []
    run = _require_active(at, "sync")
    closes_itself = run.closes_itself and command.content.may_self_close
    if run.stage == "ceremony" and closes_itself:
        events = _show_evidence(at, command.content)
    elif run.stage in ("ceremony", "sync") and run.verified and not run.attested:
        message = f"{at.obpi.id} has not been attested."
        advice = "A human must run, in their own terminal:"
        _refuse(at, "NOT_ATTESTED", message, advice, at.program.done(at.obpi.id))
    else:
        _require_transition(at, "sync")
        events = []
    _require_verified(at, run, command.content)
    require_unblocked(at.obpi, run, at.program)
    if command.uncommitted is None:
        return events
    if command.uncommitted:
        files = listed(command.uncommitted)
        message = f"HEAD does not hold the attested content of {files}."
        advice = "To commit it and complete the run:"
        _refuse(at, "NOT_COMMITTED", message, advice, at.program.sync(at.obpi.id))
    return [*events, Completed(sync_commit=command.commit)]


def _block(at: Situation, command: do.Block) -> list[Event]:
    run = _require_active(at, "be blocked")
    if Blocker(command.reason, command.action) in run.blockers:
        return []
    return [Blocked(run.stage, command.reason, command.action)]


def _unblock(at: Situation, command: do.Unblock) -> list[Event]:
    run = _require_active(at, "be unblocked")
    events: list[Event] = []
    if command.take_up and not _is_holder(at, run):
        events.append(_take_up(at, run))
    if not run.blockers:
        return events
    if command.take_up or run.holder.person in ("", at.actor.person):
        _require_room(at, run.mode, run.allowed_paths)
    unblocked = Resumed(run.stage, "unblocked", previous_session=run.holder.session)
    return [*events, unblocked]


def _abort(at: Situation, command: do.Abort) -> list[Event]:
    if at.obpi.run and at.obpi.run.ending == "aborted":
        return []
    _require_transition(at, "abort")
    stage = _require_active(at, "abort").stage
    return [Aborted(stage, command.reason, handoff_created=command.handoff)]


def _resolve(at: Situation, command: do.Resolve) -> list[Event]:
    sides = at.obpi.sides
    if not sides:
        return []
    if command.keep:
        kept = [side for side in sides if side.head.startswith(command.keep.lower())]
    else:
        kept = [side for side in sides if side.run and side.run.ending == "completed"]
    if len(kept) != 1:
        heads = listed([side.head[:12] for side in sides])
        message = f"Choose one side of {at.obpi.id} to keep: {heads}."
        example = at.program.resolve(at.obpi.id, keep=sides[0].head[:12])
        _refuse(at, "CHOOSE_SIDE", message, "For example:", example)
    (side,) = kept
    stage = side.run.stage if side.run else "implement"
    resolution = Resumed(resume_stage=stage, cause="resolved", discards=side.discards)
    on_kept_side = replace(at, obpi=replace(at.obpi, run=side.run))
    return _chain(on_kept_side, [resolution], side.head)


def _refuse(
    at: Situation,
    code: str,
    message: str,
    advice: str,
    command: NextCommand | None = None,
) -> NoReturn:
    """Raise a refusal whose hint ends with `command`, or else the run's next one."""
    command = command or next_command(at.obpi, at.program)
    raise GzError(code, message, Hint(advice, command))


def _refuse_position(at: Situation, action: str) -> NoReturn:
    """Refuse an action that is not allowed from the run's position."""
    obpi = at.obpi
    if obpi.active:
        message = f"{obpi.id} is at {obpi.active.stage}, so it cannot {action} now."
        _refuse(at, "BAD_STAGE", message, "Its next step is:")
    if position(obpi.run) == "completed":
        message = f"{obpi.id} is completed."
        _refuse(at, "ALREADY_COMPLETED", message, "To work on it again, run:")
    _refuse(at, "NO_RUN", f"{obpi.id} has no active run.", "To start one, run:")


def _require_transition(at: Situation, action: str) -> None:
    allowed_from, _ = TRANSITIONS[action]
    if position(at.obpi.run) not in allowed_from:
        _refuse_position(at, action)


def _require_active(at: Situation, action: str) -> Run:
    if at.obpi.active is None:
        _refuse_position(at, action)
    return at.obpi.active


def _require_understood(obpi: Obpi, program: Program) -> None:
    """Refuse if the run holds an event whose meaning we do not know."""
    if obpi.needs_upgrade:
        message = f"{obpi.id} has an event from a newer version of gzhooks."
        raise GzError("NEWER_VERSION", message, upgrade_hint(program))


def require_human(actor: Actor, obpi_id: str | None, program: Program) -> None:
    if actor.agent:
        agent = one_line(actor.agent)
        what = obpi_id or "a change"
        message = f"Only a human can attest {what}, and this is running under {agent}."
        hint = Hint("Ask them to run, in their own terminal:", program.done(obpi_id))
        raise GzError("HUMAN_REQUIRED", message, hint)


def _require_reviewer(actor: Actor, obpi_id: str, program: Program) -> None:
    """Refuse an agent that would send work back, since the words count as a human's."""
    if actor.agent:
        agent = one_line(actor.agent)
        message = f"Only a human can send work back, and this is running under {agent}."
        hint = Hint(
            "To go back to work on the run, reopen it:", program.reopen(obpi_id)
        )
        raise GzError("HUMAN_REQUIRED", message, hint)


def require_unblocked(obpi: Obpi, run: Run, program: Program) -> None:
    if run.holds:
        reasons = "; ".join(one_line(blocker.reason) for blocker in run.holds)
        hint = Hint("Once that is settled, run:", next_command(obpi, program))
        raise GzError("BLOCKED", f"{obpi.id} is blocked: {reasons}", hint)


def _require_verified(
    at: Situation, run: Run, content: Content, *, or_failed: bool = False
) -> Evidence:
    """The run's evidence. Refuses unless it is for the files in scope as they are."""
    verify = at.program.verify(at.obpi.id)
    evidence = run.reviewable if or_failed else run.verified
    if not (evidence and evidence.change):
        message = f"{at.obpi.id} has no verified change on record."
        _refuse(at, "NOT_VERIFIED", message, "Run:", verify)
    if not content.matches(evidence):
        files = listed(content.differs) or "files in scope"
        message = f"Changed since {at.obpi.id} was verified: {files}."
        advice = "Undo the change, or verify again:"
        _refuse(at, "STALE_ARTIFACT", message, advice, verify)
    return evidence


def require_ended(obpi: Obpi, program: Program) -> None:
    """Refuse a second attestation of a run that is still active."""
    if obpi.active:
        message = (
            f"{obpi.id} is at {obpi.active.stage}, "
            "and only a completed run takes a second attestation."
        )
        hint = Hint("Its next step is:", next_command(obpi, program))
        raise GzError("BAD_STAGE", message, hint)


def _require_room(at: Situation, mode: Mode, allowed_paths: tuple[str, ...]) -> None:
    """Refuse if another of the actor's runs is in the way of this one.

    In each worktree, one person has one unblocked run. In exception mode they can have
    several, if their scopes do not overlap. A run that is verified and committed only
    waits for its review, and does not count.
    """
    for other in at.others:
        run = other.active
        # A run that can be neither paused nor ended must not stop other work.
        if run is None or other.sides or other.needs_upgrade:
            continue
        if run.holder.person not in ("", at.actor.person):
            continue
        # A new worktree inherits the runs that were committed in another.
        if run.holder.worktree != at.actor.worktree:
            continue
        if run.verified and at.is_committed(run):
            continue
        if mode == run.mode == "exception":
            _require_apart(at, allowed_paths, other, run)
        elif not run.blockers:
            message = (
                f"{other.id} is still active, at {run.stage}, "
                "and one person has one unblocked run."
            )
            advice = f"Pause it ({at.program.pause(other.id)}), or end it"
            if run.verified:
                advice = f"To build on it, commit its work and the ledger.\n{advice}"
            _refuse_for_other_run(at, other, "RUN_ACTIVE", message, advice)


def _require_apart(
    at: Situation, allowed_paths: tuple[str, ...], other: Obpi, run: Run
) -> None:
    pair = overlap(allowed_paths, run.allowed_paths, at.is_folder)
    if pair:
        ours, theirs = map(one_line, pair)
        message = (
            f"{ours} in {at.obpi.id} overlaps {theirs} in {other.id}, which is active."
        )
        advice = "Narrow the Allowed Paths, or end that run"
        _refuse_for_other_run(at, other, "SCOPE_OVERLAP", message, advice)


def _refuse_for_other_run(
    at: Situation, other: Obpi, code: str, message: str, advice: str
) -> NoReturn:
    abort = at.program.abort(other.id)
    advice = f"{advice} ({abort}). To finish it instead, run:"
    _refuse(at, code, message, advice, next_command(other, at.program))
