"""For a human: verify if need be, show the evidence, ask, attest under your git name, and commit."""

import sys

from gzhooks.cli.console import Parser, note, say
from gzhooks.cli.progress import verify_aloud
from gzhooks.cli.runs import ID_HELP, describe_review, open_project, report
from gzhooks.config.layout import Project
from gzhooks.errors import GzError, then_run
from gzhooks.git.identity import current_actor
from gzhooks.pipeline.commands import Situation
from gzhooks.pipeline.events import Actor
from gzhooks.pipeline.refusals import require_human, require_unblocked
from gzhooks.pipeline.transitions import position
from gzhooks.runs.ceremony import attest
from gzhooks.runs.evidence import review
from gzhooks.runs.lookup import current, full_id
from gzhooks.runs.sync import sync
from gzhooks.state.index import read_state
from gzhooks.text import listed, one_line


def main(argv: list[str]) -> int:
    parser = Parser("done", __doc__)
    parser.add_argument("id", nargs="?", help=f"{ID_HELP}; by default, your active run")
    args = parser.parse_args(argv)
    project = open_project()
    actor = current_actor(project.root)
    obpi_id = full_id(project, args.id) if args.id else _own_run(project, actor)
    again = f"{project.program} done {obpi_id}"
    require_human(actor, obpi_id, project.program)
    if not actor.name:
        hint = then_run("To set it:", "git config --global user.name NAME")
        raise GzError("NO_IDENTITY", "git has no user.name to attest under.", hint)

    events = []
    if position(current(project, obpi_id).run) != "completed":
        verified = verify_aloud(project, obpi_id, again)
        events += verified.events
        if (run := verified.obpi.active) and run.stage == "ceremony":
            require_unblocked(
                Situation(verified.obpi, (), actor, "", program=project.program), run
            )
            evidence = review(project, run)
            (note if args.json else say)("\n".join(describe_review(evidence)))
            if not _confirmed(
                f"Attest {obpi_id} as {one_line(actor.name)}, and commit it?"
            ):
                raise GzError(
                    "NOT_ATTESTED",
                    f"{obpi_id} stays at ceremony.",
                    then_run("When you are ready:", again),
                )
            events += attest(
                project,
                obpi_id,
                actor.name,
                "Reviewed the evidence.",
                note,
                evidence.digest,
            ).events
    return report(
        project, sync(project, obpi_id, note, commit=True).after(events), args.json
    )


def _own_run(project: Project, actor: Actor) -> str:
    own = [
        run.marker
        for run in read_state(project.root).runs
        if run.marker.counts_for(actor.person)
    ]
    unblocked = [marker for marker in own if not marker.blockers]
    found = [marker.obpi_id for marker in unblocked or own]
    if len(found) > 1:
        hint = then_run("Name one, for example:", f"{project.program} done {found[-1]}")
        raise GzError(
            "AMBIGUOUS_ID", f"You have several active runs: {listed(found)}.", hint
        )
    if not found:
        raise GzError(
            "NO_RUN",
            "You have no active run.",
            then_run("To see all runs:", f"{project.program} obpi log"),
        )
    return found[0]


def _confirmed(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    reply = sys.stdin.readline()
    if not sys.stdin.isatty():
        note(reply.strip())
    return reply.strip().lower() in ("y", "yes")
