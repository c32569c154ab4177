"""Words what approving a proposal would commit, for a person to read."""

from gzhooks.done.attest import Signer
from gzhooks.done.messages import without_trailer
from gzhooks.done.proposal import Proposal
from gzhooks.review.render import warning
from gzhooks.signing.choice import Unsigned
from gzhooks.text import listed, one_line
from gzhooks.views.layout import Paragraph, Toned


def describe_commit(proposal: Proposal) -> list[Paragraph]:
    """What approving would commit, and where, or why it cannot."""
    subject, *body = _final_message(proposal).split("\n")
    branch = one_line(proposal.seen.branch or "none, as HEAD is detached")
    lines: list[Paragraph] = [
        [Toned("Branch: ", "heading"), branch],
        [Toned("Commit message: ", "heading"), subject],
    ]
    lines += [f"  | {line}" for line in body]
    objection = proposal.objection
    if objection:
        what = "MESSAGE" if objection.is_to_message else "COMMIT"
        label = f"THE {objection.hook} HOOK REFUSES THE {what}:"
        lines.append(Toned(label, "bad"))
        output = objection.output or "See what it said above."
        lines += [f"  | {line}" for line in output.splitlines()]
    elif proposal.added_by_hook:
        added = listed(proposal.added_by_hook, 50)
        lines.append(warning("A GIT HOOK WILL ALSO COMMIT, NOT ATTESTED", added))
    return [*lines, *describe_signing(proposal.signer)]


def _final_message(proposal: Proposal) -> str:
    """The message as git's hooks left it, without our trailer."""
    if proposal.accepted is None:
        return proposal.message
    return without_trailer(proposal.accepted.message, proposal.obpi_id)


def describe_signing(signer: Signer | Unsigned) -> list[Paragraph]:
    if isinstance(signer, Signer):
        return [[Toned("You sign as: ", "heading"), str(signer)]]
    return [warning("NOT SIGNED", signer.reason)] if signer.reason else []
