"""What to do next with a run, for a reader who has only its marker."""

import os

from gzhooks.hints import Hint, NextCommand, upgrade_hint
from gzhooks.markers.index import Marker, on_top
from gzhooks.project.layout import Project


def most_urgent(markers: list[Marker]) -> Marker:
    """The run to point the reader to. Of equals, the last in the list wins."""
    return max(reversed(on_top(markers)), key=_urgency)


def _urgency(marker: Marker) -> tuple[bool, ...]:
    details = marker.gzhooks
    return (
        not details.needs_upgrade,
        bool(details.conflict),
        marker.awaits_attestation,
        not marker.blockers,
    )


def next_hint(marker: Marker, project: Project, typed_id: str | None) -> Hint:
    """The run's next command in its everyday form, with advice."""
    program = project.program
    step = marker.gzhooks.next_step
    if step == "upgrade":
        return upgrade_hint(program)
    if marker.awaits_attestation:
        advice = "A human must review and attest it, in their own terminal:"
        advice = asking_for_approval(project, typed_id) or advice
        return Hint(advice, program.done(marker.obpi_id))
    if step == "verify":
        return Hint("When you have finished the work, run:", program.verify(typed_id))
    if step == "resume":
        return Hint("To go on with it, run:", program.resume(typed_id))
    # No word of a marker's command holds a space.
    return Hint("Next:", NextCommand(*marker.next_command.split()))


def asking_for_approval(project: Project, typed_id: str | None) -> str | None:
    """How this agent should ask for approval, or None if there is only `gz done`."""
    from gzhooks.agents import AGENTS, is_in_the_cloud

    if is_in_the_cloud(*AGENTS):
        return (
            "Commit your work with its brief and the ledger, push it, and stop. "
            "A human then approves the pull request, or runs on its branch:"
        )
    command = approval_command(project, typed_id)
    if command is None:
        return None
    return (
        f"Stop here, and ask the user to type {command} to review the work. "
        "Or they can run, in their own terminal:"
    )


def approval_command(project: Project, typed_id: str | None) -> NextCommand | None:
    """What the user can type to approve in this agent, if that is installed."""
    # The gate loads this module for each command it parses, and seldom gets here.
    from gzhooks.agents import running_agents_approval

    approval = running_agents_approval()
    if approval is None or not _is_installed(project.root, approval.file):
        return None
    return NextCommand(approval.typed, *filter(None, [typed_id]))


def _is_installed(root: str, file: str) -> bool:
    """True if the file is in this worktree or in the main one."""
    if os.path.exists(os.path.join(root, file)):
        return True
    from gzhooks.git.worktrees import main_worktree

    main = main_worktree(root)
    return main is not None and os.path.exists(os.path.join(main, file))
