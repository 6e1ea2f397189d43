"""The best possible score of each query. The depth or the labels can keep it far from a measure's best."""

from dataclasses import replace
from functools import partial

import numpy as np

from judging.evaluation.measures import Measure
from judging.scoring.blocks import Block
from judging.scoring.run_sets import RunSet, Scores


def of(run_set: RunSet, measure: Measure) -> Scores:
    """(queries,) on the labels so far. NaN where the measure is undefined, or has gains of its own."""
    if measure.options.gains:
        return np.full(len(run_set.query_ids), np.nan)
    if run_set.whole:
        return of(run_set.whole, measure)[run_set.columns]
    most = int(run_set.relevant.max(initial=0)) if measure.family.uses_most_relevant else 0
    parts = (
        block.remember(("ceilings", measure.name, most), partial(_of_block, block, measure, most))
        for block in run_set.blocks
    )
    return np.concatenate([np.empty(0), *parts])


def _of_block(block: Block, measure: Measure, most_relevant: int) -> Scores:
    """A graded measure gains from images below the threshold, while one of the whole set loses by them."""
    level = block.tables[0].threshold if measure.options.level is None else measure.options.level
    both = [
        measure.per_query(replace(block.ideal(lowest), most_relevant=most_relevant)) for lowest in (0, level)
    ]
    return np.max(both, axis=0) if measure.family.higher_is_better else np.min(both, axis=0)


def is_cap(measure: Measure, best: float) -> bool:
    """Whether it falls short of the measure's own best, in the three decimals that pages show."""
    return abs(best - measure.family.bounds[measure.family.higher_is_better]) >= 0.0005
