"""The order in which a sampling study's topics are begun. It is fixed, so the labels show if it was kept."""

from functools import partial
from hashlib import blake2b

import numpy as np

from judging.evaluation.pooling import strategies
from judging.scoring.blocks import Block
from judging.scoring.run_sets import RunSet
from judging.scoring.topic_tables import Ids
from judging.studies.models import Study

MOST_PASSED_OVER = 0.2


def is_sampled(study: Study) -> bool:
    """Whether its queue draws at random across all topics, and not through one after another."""
    strategy = strategies.get(study.strategy)
    return strategy.random and (strategy.guided or study.budget_percent < 100)


def _lots(block: Block) -> Ids:
    """From the titles, which a study keeps when it moves to another site."""
    lots = b"".join(blake2b(table.title.encode(), digest_size=8).digest() for table in block.tables)
    return np.frombuffer(lots, "<i8")


def order_of(run_set: RunSet) -> Ids:
    """The topics' places, as if shuffled."""
    lots = [block.remember("lots", partial(_lots, block)) for block in run_set.blocks]
    return np.concatenate(lots).argsort(kind="stable")


def begun_in_order(run_set: RunSet) -> int:
    """How many partly judged topics stand for those without labels: none if somebody picked them.

    A few may be passed over, as when a colleague leaves a page unfinished.
    """
    counts, order = run_set.counts, order_of(run_set)
    begun = counts.started[order[(counts.judged < counts.pool)[order]]]
    count = int(begun.sum())
    passed_over = count - int(begun[:count].sum())
    return count if passed_over <= MOST_PASSED_OVER * min(count, len(begun) - count) else 0
