"""Events as lines of a timeline."""

from gzhooks.cli.tables import moment, table
from gzhooks.runtime.timeline import Step


def step_rows(steps: list[Step]) -> list[str]:
    return table(((moment(step.ts), _who(step), step.summary) for step in steps), "  ")


def _who(step: Step) -> str:
    person = step.actor.name or step.actor.email or "-"
    return f"{person} via {step.actor.agent}" if step.actor.agent else person
