"""What happens when any agent ends its turn.

The person hears, once, of each run that is ready for review. With `verify_on_stop`, an
agent that leaves unverified changes is first sent back. This writes no event: the agent
runs the checks itself.

This runs after every turn, so most imports wait until there is something to say.
"""

import msgspec
from msgspec import Struct

from gzhooks.markers.conversations import conversation_file
from gzhooks.markers.index import ActiveRun, Marker
from gzhooks.markers.read import current_person, read_state
from gzhooks.markers.stamps import read_bytes, seal, unseal
from gzhooks.project.layout import Project
from gzhooks.project.locate import checkout_top

_MOST_RETURNS = 3


class Turn(Struct):
    session: str
    # The person's prompt that the agent is answering.
    prompt: str
    can_edit: bool
    has_background_work: bool


class Parting(Struct):
    for_person: str = ""
    # With this, the agent goes on.
    for_model: str = ""


class _Recollection(Struct):
    """What one conversation has been told."""

    # The heads of the runs that were announced, and any fault in reading them.
    announced: list[str] = []
    # How often the agent has stopped with unverified changes since this prompt. The
    # host counts too, but starts again at each tool call.
    prompt: str = ""
    stops: int = 0


class TurnEnd:
    def __init__(self, root: str, turn: Turn) -> None:
        self._turn = turn
        self._file = conversation_file(root, turn.session) + ".stop"
        self._root = root
        self._memory = _Recollection()
        saved = unseal(read_bytes(self._file) or b"")
        if saved:
            self._memory = msgspec.json.decode(saved, type=_Recollection)
        if self._memory.prompt != turn.prompt:
            self._memory.prompt, self._memory.stops = turn.prompt, 0

    def parting(self) -> Parting:
        try:
            return self._go_through_runs()
        except Exception as error:
            from gzhooks.errors import GzError

            if not isinstance(error, GzError | OSError):
                raise
            fault = f"gzhooks cannot tell where the pipeline stands: {error}"
            return Parting(fault if self._is_news(fault) else "")

    def _go_through_runs(self) -> Parting:
        index = read_state(self._root)
        project, markers = index.project, [run.marker for run in index.runs]
        may_return = project.config.verify_on_stop and self._turn.can_edit
        if not any(may_return or marker.awaits_attestation for marker in markers):
            return Parting()
        person = current_person(self._root)
        own = [marker for marker in markers if marker.counts_for(person)]
        if may_return and self._memory.stops <= _MOST_RETURNS:
            for run in index.runs:
                if run.marker in own and self._is_unverified(project, run):
                    return self._send_back(project, run.marker, own)
        notices = [
            _ready(project, marker, own)
            for marker in own
            if marker.awaits_attestation and self._is_news(str(marker.gzhooks.head))
        ]
        return Parting("\n".join(notices))

    def _is_unverified(self, project: Project, run: ActiveRun) -> bool:
        if not self._is_worth_a_look(project, run):
            return False
        from gzhooks.runs.unverified import has_unverified_changes

        return has_unverified_changes(project, run.marker.obpi_id)

    def _is_worth_a_look(self, project: Project, run: ActiveRun) -> bool:
        marker = run.marker
        if marker.awaits_attestation:
            # Once the person has been told, its files are the watch's business.
            return marker.gzhooks.head not in self._memory.announced
        if marker.followed or marker.gzhooks.next_step != "verify":
            return False
        is_being_verified = marker.current_stage == "verify" and not marker.blockers
        if is_being_verified and self._turn.has_background_work:
            return False
        return not _is_certainly_untouched(project.root, run)

    def _send_back(
        self, project: Project, marker: Marker, own: list[Marker]
    ) -> Parting:
        from gzhooks.hints import Hint
        from gzhooks.markers.advice import id_to_type
        from gzhooks.text import listed

        self._memory.stops += 1
        stops = self._memory.stops
        # A count that cannot be kept would hold the agent for ever.
        if not self._remember():
            return Parting()
        what = f"gzhooks: {marker.obpi_id} has changes that have not passed its checks"
        if marker.blockers:
            what += f" ({listed(marker.blockers, 3)})"
        if stops > _MOST_RETURNS:
            return Parting(f"{what}. The agent was sent back {_MOST_RETURNS} times.")
        program, typed_id = project.program, id_to_type(marker, own)
        advice = (
            f"{what}. This is reminder {stops} of {_MOST_RETURNS}.\n"
            f"If you need the user first, run `{program.pause(marker.obpi_id)}`. "
            "Otherwise fix what fails, and before you stop, run:"
        )
        return Parting(for_model=str(Hint(advice, program.verify(typed_id))))

    def _is_news(self, subject: str) -> bool:
        """True only the first time."""
        if subject in self._memory.announced:
            return False
        self._memory.announced.append(subject)
        self._remember()
        return True

    def _remember(self) -> bool:
        from gzhooks import disk
        from gzhooks.markers.cache import cache_folder

        try:
            cache_folder(self._root)
            saved = seal(msgspec.json.encode(self._memory))
            disk.replace(self._file, saved, durable=False)
        except OSError:
            return False
        return True


def _is_certainly_untouched(root: str, run: ActiveRun) -> bool:
    """One `git status` can tell, at a fraction of the cost of the exact answer."""
    from gzhooks.watch.memory import Survey

    survey = Survey(root, checkout_top(root) or root)
    if run.base_commit is None or run.base_commit.encode() not in survey.position:
        return False
    return not any(map(run.scope.covers, survey.dirty()))


def _ready(project: Project, marker: Marker, own: list[Marker]) -> str:
    from gzhooks.markers.advice import approval_command, id_to_type

    typed_id = id_to_type(marker, own)
    how = f"Run `{project.program.done(marker.obpi_id)}` in your own terminal."
    in_prompt = approval_command(project, typed_id)
    if in_prompt:
        how = f"Type {in_prompt}"
    return f"gzhooks: {marker.obpi_id} is ready for your review. {how}"
