"""The two plain ways to judge: everything, or in rounds of a sample until the answer is clear."""

import math

from judging.evaluation.pooling.strategies import BEST
from judging.pooling.services import choose_strategy
from judging.scoring.run_sets import RunSet
from judging.scoring.stopping_advice import Advice
from judging.studies.models import Study

EVERYTHING, UNTIL_CLEAR = "everything", "clear"
ROUND_PERCENT = 15


def way_of(study: Study) -> str:
    """Empty for another strategy with a budget."""
    if study.budget_percent == 100:
        return EVERYTHING
    return UNTIL_CLEAR if study.strategy == BEST else ""


def next_budget(run_set: RunSet, advice: Advice | None) -> int:
    """Beyond what is judged: a round, or what a verdict is thought to need. Asking twice gives the same."""
    wanted = 100 * advice.labels / run_set.pool_size if advice else 0
    return min(100, math.ceil(100 * run_set.pool_share + max(ROUND_PERCENT, wanted)))


def judge_everything(study: Study) -> None:
    choose_strategy(study, study.strategy)


def judge_a_round(study: Study, budget_percent: int) -> None:
    choose_strategy(study, BEST, budget_percent)
