"""Finds the runs that were merged while they still waited for a review.

An approval on the forge leaves such a run, since it adds no event. The run's work is
over, so it covers no commit, and is nobody's run at work. Only git can tell: the
ledger, and so the marker, still has it at `ceremony`.
"""

from collections.abc import Iterable

from gzhooks.errors import GzError
from gzhooks.git.branches import find_trunks
from gzhooks.git.run import current_branch, list_settings, literal, try_git
from gzhooks.markers.index import Marker
from gzhooks.project.layout import Project


def merged_runs(project: Project, markers: Iterable[Marker]) -> set[str]:
    """The ids of the runs that await a review, and whose last event a trunk has."""
    heads = {
        marker.obpi_id: str(marker.gzhooks.head)
        for marker in markers
        if marker.awaits_attestation
    }
    trunks = _other_trunks(project.root) if heads else []
    if not trunks:
        return set()
    files = {literal(name) for each in heads for name in project.ledgers_of(each)}
    patterns = [word for head in heads.values() for word in ("-e", head)]
    search = ("grep", "--text", "--fixed-strings", *patterns, *trunks, "--", *files)
    lines = try_git(project.root, *search) or b""
    return {
        obpi_id
        for obpi_id, head in heads.items()
        if head.encode() in lines and f'"prev":"{head}"'.encode() not in lines
    }


def describe_merged(project: Project, obpi_id: str) -> str:
    """The words that follow a merged run's id, with the command that ends the run."""
    abort = project.program.abort(obpi_id)
    return f"was merged with no attestation. To take it off the list: {abort}"


def _other_trunks(root: str) -> list[str]:
    """The commits of the remotes' trunks, or else of the other trunks here."""
    try:
        trunks = find_trunks(root, dict(list_settings(root)))
    except GzError:
        return []  # The commands that need a trunk say what is wrong.
    remote = [trunk.commit for trunk in trunks if trunk.is_remote]
    if remote:
        return remote
    branch = current_branch(root)
    return [trunk.commit for trunk in trunks if trunk.name != branch]
