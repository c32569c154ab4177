"""Verifies a run: runs its checks with no lock held, and records what they saw."""

import signal

from msgspec.structs import replace

from gzhooks.change.edits import with_patches
from gzhooks.errors import GzError
from gzhooks.hints import Hint
from gzhooks.ledger.evidence import store_edits
from gzhooks.paragraphs import moment
from gzhooks.pipeline.commands import BeginVerify, Content, FinishVerify
from gzhooks.pipeline.events import ChangeBase, Check, Evidence
from gzhooks.processes import interrupted_by
from gzhooks.project.layout import CONFIG
from gzhooks.runs.attempt import Attempt, VerifyOptions
from gzhooks.runs.checks import NOT_FOUND, CheckResult, recall
from gzhooks.runs.lookup import require_brief
from gzhooks.runs.reject import keep_files
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.terms import terms_of
from gzhooks.runs.tries import with_tries
from gzhooks.runs.work import Work, read_work
from gzhooks.text import one_line


def read_latest_work(
    session: Session, obpi_id: str, base: ChangeBase | None
) -> Work | None:
    """The work of the OBPI's latest run with this base. None if aborted or absent."""
    run = session.current(obpi_id).run
    if run is None or run.ending == "aborted":
        return None
    run = replace(run, change_base=base or run.change_base)
    return read_work(session, obpi_id, run)


@interrupted_by(signal.SIGTERM, signal.SIGHUP)
def verify(
    session: Session,
    obpi_id: str,
    work: Work | None,
    options: VerifyOptions,
    base: ChangeBase | None = None,
) -> tuple[Recorded, Work]:
    """Verify the run, unless its pass is still valid. This starts one if need be.

    `work` is from `read_latest_work`, and is returned as the checks left it. Raises if
    verification fails, unless a human means to override that and may.
    """
    begin = _begin_command(session, obpi_id, work, options, base)
    begun = session.record(obpi_id, begin)
    run = begun.obpi.run
    assert run
    work = work.with_run(run) if work else read_work(session, obpi_id, run)
    if run.ending or run.stage != "verify":
        return begun, work

    attempt = Attempt(work, options)
    attempt.run()
    work, failure = attempt.work, attempt.failure
    is_reviewable = not failure or (options.overrides and not attempt.fault)
    evidence = _evidence(work, attempt.checks, is_reviewable=is_reviewable)
    finish = FinishVerify(run.allowed_paths, evidence, failure)
    finished = session.record(obpi_id, finish)
    if not is_reviewable:
        first = None if attempt.fault else attempt.failures[0]
        headline = f"{obpi_id} failed verification: {one_line(str(failure))}"
        raise _failure(work, headline, first, options)
    return finished.with_earlier(begun.events), work.with_run(finished.obpi.runs[0])


def known_failure(work: Work, options: VerifyOptions) -> GzError | None:
    """The refusal for the run's last verification, if a check failed on these files."""
    last = work.run.verification
    if last is None or work.run.verified or last.evidence.content != work.content_id:
        return None
    for check in last.evidence.commands:
        if not check.exit_code or check.command not in options.commands(work):
            continue
        if check.inputs == work.inputs_of(work.checks.scripts[check.command]):
            result = recall(work.project.root, check)
            headline = (
                f"{work.obpi_id} failed verification on this very content, at "
                f"{one_line(moment(last.ts))} UTC: {one_line(result.reason)}"
            )
            return _failure(work, headline, result, options)
    return None


def void_verification(work: Work) -> Recorded:
    """Take the run back to `verify`, which also voids its attestation."""
    terms = terms_of(work.session, work.brief, work.run)
    begin = BeginVerify(terms, work.content(), outdated=True)
    return work.session.record(work.obpi_id, begin)


def record_objection(work: Work, reason: str) -> None:
    """Record a git hook's refusal as a failed verification, which opens the files."""
    session, obpi_id, run = work.session, work.obpi_id, work.run
    void_verification(work)
    ran = run.reviewable.commands if run.reviewable else ()
    checks = tuple(replace(check, reused=True) for check in ran)
    evidence = _evidence(work, checks, is_reviewable=False)
    session.record(obpi_id, FinishVerify(run.allowed_paths, evidence, reason))


def _begin_command(
    session: Session,
    obpi_id: str,
    work: Work | None,
    options: VerifyOptions,
    base: ChangeBase | None,
) -> BeginVerify:
    if work is None:
        brief = require_brief(session.project, obpi_id)
        latest = session.current(obpi_id).run
        return BeginVerify(terms_of(session, brief, latest, base), Content(""))
    terms = terms_of(session, work.brief, work.run, base)
    if work.run.ending:
        return BeginVerify(terms, work.content())
    # If history is too shallow to tell the change, say so before any check runs.
    _ = work.change
    outdated = not work.is_change_as_verified()
    return BeginVerify(terms, work.content(options.commands(work)), outdated)


def _evidence(
    work: Work, checks: tuple[Check, ...], *, is_reviewable: bool
) -> Evidence:
    """The evidence of a verification. What it cites is stored before it is returned."""
    content, repository = work.content(), work.repository
    evidence = Evidence(
        digest=work.digest,
        commands=checks,
        content=content.content_id,
        clone=content.clone,
    )
    if not is_reviewable:
        return with_tries(work, evidence)
    edits = with_patches(repository.trials, work.change)
    evidence = store_edits(work.project, evidence, edits)
    keep_files(work, edits)
    return with_tries(work, evidence)


def _failure(
    work: Work, headline: str, failed: CheckResult | None, options: VerifyOptions
) -> GzError:
    """The refusal for a failed verification, with the command's output and advice."""
    lines = [headline]
    advice = "Files in scope stay open. Fix the fault, then run:"
    if failed:
        lines += [f"  | {line}" for line in failed.tail.splitlines()]
        if failed.tail and failed.log:
            lines.append(f"More of the output is in {failed.log}")
        if options.to_override:
            lines.append(
                f"If it cannot pass here, you can override it: {options.to_override}"
            )
        if failed.check.command in work.checks.kept:
            advice = (
                f"That check counts until a human commits the change to {CONFIG}. "
                "Do that, or fix the fault. Then run:"
            )
        elif failed.timed_out:
            advice = "If it needs longer, raise verify_timeout in the config. Then run:"
        elif failed.check.exit_code == NOT_FOUND:
            advice = (
                "A program was not found. "
                f"Put it on PATH, or correct {CONFIG} or the brief. Then run:"
            )
    return GzError("VERIFICATION_FAILED", "\n".join(lines), Hint(advice, options.again))
