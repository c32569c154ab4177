"""Reads how many tests a check ran from the summaries in its output."""

import re

from gzhooks.pipeline.events import Counts
from gzhooks.text import without_colours


def read_counts(output: str) -> Counts | None:
    """The sum of the output's test summaries. None if it has none that we know."""
    summary = r"(?m)^=* ?((?:\d{1,9} \w{1,20},? ){1,9})in \d+\.\d+s"
    summaries = " ".join(re.findall(summary, without_colours(output)))
    if not summaries:
        return None
    ran = re.findall(r"(\d+) (?:passed|failed)", summaries)
    skipped = re.findall(r"(\d+) (?:skipped|deselected|xfailed)", summaries)
    return Counts(sum(map(int, ran)), sum(map(int, skipped)))
