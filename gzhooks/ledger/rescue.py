"""The two ways out for an OBPI's stranded events. The caller holds the lock."""

from gzhooks.config.layout import Project
from gzhooks.errors import GzError
from gzhooks.hints import Hint
from gzhooks.ledger.append import append, set_aside
from gzhooks.ledger.copies import chain_fields
from gzhooks.ledger.fold import fold
from gzhooks.ledger.pending import Pending, times_by_hash
from gzhooks.ledger.repair import predecessors_in_history
from gzhooks.ledger.stranded import GIVEN_UP, Stranded, find_stranded
from gzhooks.pipeline import ids
from gzhooks.text import counted, listed, one_line


def claim(project: Project, typed_id: str) -> list[str]:
    """Put them in this ledger, with any predecessors that it lacks."""
    pending = Pending(project)
    obpi_id, stranded = _stranded_of(project, pending, typed_id)
    by_hash = {each.event.payload_hash: each.line for each in stranded}
    present = {*times_by_hash(fold(project, [obpi_id])), *by_hash}
    needed = {each.event.prev for each in stranded if each.event.prev}
    earlier = predecessors_in_history(project, present, needed)

    lines = [*by_hash.values(), *(entry.line.decode() for entry in earlier)]
    lines.sort(key=lambda line: chain_fields(line).revision)
    done = append(project, obpi_id, [line.encode() + b"\n" for line in lines])
    pending.keep_claimed(lines)
    done.append(f"Claimed {counted(len(by_hash), 'event')} of {obpi_id}.")
    if earlier:
        count = counted(len(earlier), "earlier event")
        done.append(f"Restored {count} of {obpi_id} from git's history.")
    return done


def give_up(project: Project, typed_id: str) -> list[str]:
    """Move them to a file that git ignores, where they count as found."""
    pending = Pending(project)
    obpi_id, stranded = _stranded_of(project, pending, typed_id)
    lines = [each.line for each in stranded]
    content = "".join(line + "\n" for line in lines).encode()
    saved = set_aside(project, f"{GIVEN_UP}{obpi_id}.jsonl", content)
    pending.forget(set(lines))
    return [f"Saved {counted(len(lines), 'event')} of {obpi_id} in {saved}."]


def _stranded_of(
    project: Project, pending: Pending, typed_id: str
) -> tuple[str, list[Stranded]]:
    stranded = find_stranded(project, pending)
    known = sorted({each.event.id for each in stranded})
    obpi_id = ids.pick(typed_id, known)
    if obpi_id:
        return obpi_id, [each for each in stranded if each.event.id == obpi_id]
    advice = "Nor has any other OBPI. To check the rest of the project, run:"
    if known:
        advice = f"These have some: {listed(known)}. To see where they are, run:"
    raise GzError(
        "NOTHING_STRANDED",
        f"'{one_line(typed_id)}' has no stranded events.",
        Hint(advice, project.program.doctor()),
    )
