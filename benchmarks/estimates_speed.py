"""Planning, estimating and Results in a sampled study of 20,000 topics with a model's guesses.

A generated graded study: one typed query a topic, 10 runs at depth 10, and guesses of which 30% are a grade
too high. The strategy is Assisted with a budget of 2%, and the labels are then written where the plan asks
for them. Each job runs once, in a process that has read the study. Pages are fetched through Django's test
client after a new judgment, and their target is 300 ms.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import publish, table
from benchmarks.site import Site


def main(topics: int = 20_000) -> None:
    with TemporaryDirectory() as folder:
        code = f"from benchmarks.estimates_study import main; main({topics})"
        rows = json.loads(Site(Path(folder, "site")).python(code))
    publish(__file__, __doc__, table(["", "Milliseconds", "Of the processor", "Queries"], rows))


if __name__ == "__main__":
    main()
