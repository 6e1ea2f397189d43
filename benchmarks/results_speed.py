"""Speed of rescoring and of the results pages.

A generated study: 40 runs, 50 topics of 12 queries, depth 34, and a fully labelled pool. Rescoring
starts from one topic's rankings and labels in memory, as arrays for Relevue and as dictionaries for
pytrec_eval, and ends with every run's AP for every query; the two are checked to be equal. Pages are
fetched through Django's test client, with all middleware and no network. A judgment is saved before each
fetch, so one topic has always changed. Times are medians.
"""

import json
import tempfile
from pathlib import Path

from benchmarks.harness import publish, table
from benchmarks.site import Site

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        printed = Site(Path(folder) / "site").python("from benchmarks.results_study import main; main()")
    got = json.loads(printed)
    rescoring = (
        f"{got['ours']:.2f} ms against {got['theirs']:.1f} ms: {got['theirs'] / got['ours']:.0f}× faster"
    )
    rows = [
        ["Rescoring one topic for 40 runs, beside pytrec_eval", rescoring, "≥ 10×"],
        [
            "The whole study's scores after a judgment, database reads included",
            f"{got['reloading']:.0f} ms",
            "",
        ],
        *(
            [f"Page: {name}", f"{ms:.0f} ms", "≤ 300 ms" if "Results" in name else ""]
            for name, ms in got["pages"].items()
        ),
        [
            f"Results, first fetch in a process: reads all {got['labels']:,} labels",
            f"{got['cold']:.0f} ms",
            "",
        ],
        [
            "Results: database queries at 2 runs × 2 topics, and at 40 × 50",
            "{} and {}".format(*got["queries"]),
            "equal",
        ],
    ]
    publish(__file__, __doc__, table(["Case", "Measured", "Target"], rows))
