"""What to do next with a run, for a reader who has only its marker."""

from gzhooks.hints import Hint, NextCommand, Program, upgrade_hint
from gzhooks.state.index import Marker


def id_to_type(marker: Marker, own: list[Marker]) -> str | None:
    """None if the run is the reader's only one, so that commands need no id."""
    return None if own == [marker] else marker.obpi_id


def next_step(marker: Marker, program: Program, typed_id: str | None) -> Hint:
    """A marker spells its next command in full. This gives the everyday form."""
    obpi_id, in_full = marker.obpi_id, program.in_full
    if marker.gzhooks.needs_upgrade:
        return upgrade_hint(program)
    if marker.awaits_attestation:
        advice = "A human must review and attest it, in their own terminal:"
        return Hint(advice, program.done(obpi_id))
    if marker.next_command == str(in_full.verify(obpi_id)):
        return Hint("When you have finished the work, run:", program.verify(typed_id))
    if marker.next_command == str(in_full.resume(obpi_id)):
        return Hint("To go on with it, run:", program.resume(typed_id))
    # No word of a marker's command holds a space.
    return Hint("Next:", NextCommand(*marker.next_command.split()))
