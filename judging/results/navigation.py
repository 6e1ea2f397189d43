"""The pages under Results: three in a row, and the rest in a menu."""

from collections.abc import Callable
from typing import NamedTuple

PAGES = {
    "results": "Overview",
    "results-compare": "Two runs",
    "results-statistics": "Statistics",
    "results-over-time": "Over time",
    "results-tags": "By tag",
    "results-significance": "Significance tests",
    "results-curves": "Precision and recall",
    "results-paper": "Table for a paper",
    "results-across": "Across studies",
    "results-snapshots": "Snapshots",
}
IN_A_ROW = 3
REPORT = "results-report"


class Link(NamedTuple):
    name: str
    label: str
    url: str


def links(url_of: Callable[[str], str], *, runs: bool, tags: bool, engines: bool) -> dict[str, list[Link]]:
    """For results/navigation.html. Some are there only for a study that has runs, tags or engines."""
    used = {"results-tags": tags, "results-over-time": engines, REPORT: runs}
    labels = PAGES | {REPORT: "Download the report"}
    every = [Link(name, label, url_of(name)) for name, label in labels.items() if used.get(name, True)]
    return {"row": every[:IN_A_ROW], "more": every[IN_A_ROW:]}
