"""What a reader must know of a benchmark's protocol, and where the depth falls short of it."""

from collections.abc import Iterator

import numpy as np

from cbir_common.wording import counted, some
from judging.evaluation.measures import Measure, measure, papers
from judging.runs.models import RUN_LENGTH
from judging.scoring.run_sets import RunSet
from judging.scoring.tallies import FOUND
from judging.studies.models import MAX_DEPTH

MAP = measure("map")
REVISITED = measure("AP_trapezoid")


def has_setup(run_set: RunSet) -> bool:
    return any(truth.setup for block in run_set.blocks for truth in block.truths)


def usual_measure_name(run_set: RunSet) -> str:
    """What papers report for a set-up. It has no estimate, so it suits only a pool that is all labelled."""
    return REVISITED.name if has_setup(run_set) and not run_set.provisional else ""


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
    if complete and run_set.runs and (barren := _without_positive(run_set, scored_by)):
        yield (
            f"{label} includes {counted(barren, 'query')} without a relevant image, as trec_eval does. "
            f"Papers leave those out, and so does {REVISITED.name}."
        )
    if run_set.runs and (short := _cut_short(run_set, scored_by, bool(complete))):
        depth = run_set.tables[0].images.shape[2]
        advice = "Raise the depth, or use" if depth < MAX_DEPTH else "Use"
        yield (
            f"{label} may be lower than a paper's figure: the study cuts every run at {depth:,}, and "
            f"{counted(short, 'ranking')} could gain from results below that. "
            f"{advice} relevue evaluate on the uncut run files."
        )


def _without_positive(run_set: RunSet, scored_by: Measure) -> int:
    """How many queries that the measure scores have nothing to find, such as those with no hard image."""
    if scored_by.family.summary == "sum":
        return 0
    nothing = (run_set.relevant == 0) & ~np.isnan(scores := run_set.scores(scored_by)).any(axis=0)
    # A measure of grades also rewards images below the threshold.
    return int(np.count_nonzero(nothing & (scores == scores[0]).all(axis=0)))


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
