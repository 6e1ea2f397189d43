"""Papers on metric learning and text-to-image search say Recall@k for what trec_eval calls success."""

import re
from dataclasses import replace

from judging.evaluation.measures import precision
from judging.evaluation.measures.base import Measure


def success_for(measure: Measure) -> Measure | None:
    """What a paper means by the same name. Only trec_eval's own spelling, `recall_10`, leaves no doubt."""
    if measure.family is not precision.recall or re.match(r"recall[._]", measure.name):
        return None
    name = re.sub(r"^[A-Za-z]+", "success", measure.name)
    return replace(measure, family=precision.success, name=name, printed=name)


def recall_notice(measure: Measure, figure: float | None = None) -> str:
    """Empty where the name leaves no doubt. `figure` is the mean of `success_for(measure)`."""
    if not (success := success_for(measure)):
        return ""
    return (
        f"{measure.name} is trec_eval's recall, the share of the relevant images that is found. "
        f"What papers on metric learning and text-to-image search call Recall@{measure.value:.0f} is "
        f"{success.name}{'' if figure is None else f', which is {figure:.4f} here'}."
    )


def as_in_papers(measure: Measure) -> Measure:
    """`Recall@k`, spelled with the papers' capital, as success under that name."""
    is_theirs = measure.family is precision.recall and measure.name.startswith("Recall")
    return replace(measure, family=precision.success) if is_theirs else measure


def meaning_of(measure: Measure) -> str:
    """What an output says of a measure whose name has two meanings, and otherwise nothing."""
    if measure.family is precision.success and measure.name.startswith("Recall"):
        return (
            f"{measure.name} is the share of queries with a positive in the top {measure.value:.0f}, "
            f"as in papers: trec_eval's success, not its recall."
        )
    return recall_notice(measure)
