"""What a reader must know of a benchmark's protocol, and where the depth falls short of it."""

from collections.abc import Iterator

import numpy as np

from cbir_common.wording import counted, some
from judging.evaluation.measures import Measure, measure, papers
from judging.runs.models import RUN_LENGTH
from judging.scoring.run_sets import RunSet
from judging.studies.models import MAX_DEPTH

FOUND = measure("num_rel_ret")
MAP = measure("map")


def notes(run_set: RunSet, scored_by: Measure, label: str) -> Iterator[str]:
    truths = [truth for block in run_set.blocks for truth in block.truths]
    complete = sum(truth.complete_to > 0 for truth in truths)
    said = []
    if setups := sorted({truth.setup.title() for truth in truths} - {""}):
        said.append(f"Set-up: {some(setups)}.")
    if complete:
        where = (
            "" if complete == len(run_set.tables) else f" for {complete:,} of {len(run_set.tables):,} topics"
        )
        said.append(f"The imported ground truth is complete{where}: what it does not list is not relevant.")
    if ignored := sum(len(truth.ignored) for truth in truths):
        said.append(f"The rankings are scored without {counted(ignored, 'ignored image')}.")
    if said:
        yield " ".join(said)
    if run_set.runs and (short := _cut_short(run_set, scored_by, bool(complete))):
        depth = run_set.tables[0].images.shape[2]
        advice = "Raise the depth, or use" if depth < MAX_DEPTH else "Use"
        yield (
            f"{label} may be lower than a paper's figure: the study cuts every run at {depth:,}, and "
            f"{counted(short, 'ranking')} could gain from results below that. "
            f"{advice} relevue evaluate on the uncut run files."
        )


def _cut_short(run_set: RunSet, scored_by: Measure, complete: bool) -> int:
    """How many rankings reach the cut before all relevant images that the measure would count."""
    at_r = scored_by.family is papers.average_precision_at_r
    # In a pooled study, MAP down to the depth is what the field reports.
    whole = scored_by.family is papers.trapezoid_average_precision or (
        complete and scored_by.family is MAP.family
    )
    if not (at_r or whole) or not scored_by.plain or not run_set.tables:
        return 0
    ends = [min(table.images.shape[2], RUN_LENGTH - len(table.truth.ignored)) for table in run_set.tables]
    lengths, relevant = run_set.lengths(), run_set.relevant
    missing = lengths < relevant if at_r else run_set.scores(FOUND) < relevant
    return int(np.count_nonzero(missing & (lengths >= np.array(ends)[run_set.topic_of_query])))
