"""Finds work in progress in commits that are bound for a trunk.

On a branch, an active run lets any content be committed in its scope. A trunk is where
that work should arrive only once a human has attested it.
"""

from contextlib import suppress

from gzhooks.audit.findings import CommitProblem
from gzhooks.audit.history import Demands, examined
from gzhooks.change.account import Account
from gzhooks.change.ledgers import active
from gzhooks.errors import GzError
from gzhooks.hints import Hint
from gzhooks.text import listed


def unfinished_work(folder: str, tip: str, excluded: list[str]) -> list[CommitProblem]:
    """One problem for each project in which the commits leave such work."""
    with examined(folder, tip, excluded, None, Demands()) as (_, projects):
        return list(filter(None, (_problem(each.account) for each in projects)))


def _problem(account: Account) -> CommitProblem | None:
    whole, runs = account.whole, []
    with suppress(GzError):  # The audit reports a damaged ledger.
        runs = active(whole, account.tally.ledgers.unfinished(whole.after))

    def is_attested(path: str) -> bool:
        version = whole.after.version(path)
        at_sync = (run for run in runs if run.covers(path) and not run.is_open)
        if any(run.attests(path, version) for run in at_sync):
            return True
        return account.chains(path).tip_stands

    candidates = sorted(account.tally.in_progress.intersection(account.differing()))
    paths = [path for path in candidates if not is_attested(path)]
    if not paths:
        return None
    covering = (run.obpi_id for run in runs if any(map(run.covers, paths)))
    obpi_id = next(covering, None)
    done = whole.program.done(obpi_id, base=None if obpi_id else account.base)
    advice = "Push it to another branch, or first have a human run:"
    shown = tuple(whole.folder + path for path in paths)
    message = f"This takes work that nobody has attested to a trunk: {listed(shown)}."
    code = "UNFINISHED" if whole.project.config.gate != "warn" else "WARNING"
    return CommitProblem(None, code, message, Hint(advice, done), shown)
