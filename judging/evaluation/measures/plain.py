"""The common measures in everyday words. The others have only their title and definition."""

import re

from judging.evaluation.measures import counts, graded, incomplete, mpeg7, precision
from judging.evaluation.measures.base import Family, Measure, Options

_RANGE = "It runs from 0 to 1."
_PLAIN: dict[Family, tuple[str, str]] = {
    precision.average_precision: (
        "Finds many, and early",
        f"rewards finding many of the relevant pictures, and showing them early. {_RANGE}",
    ),
    precision.attainable_average_precision: (
        "Finds many, and early, out of those that fit",
        "rewards finding many relevant pictures, and showing them early. A perfect ranking scores 1 even "
        "where there are more of them than the depth has room for.",
    ),
    precision.precision: (
        "Relevant among the first {k}",
        "is the share of the first {k} results that are relevant.",
    ),
    precision.recall: (
        "Share found in the first {k}",
        "is the share of all relevant pictures that are among the first {k} results.",
    ),
    precision.reciprocal_rank: (
        "First hit comes early",
        "is 1 if the first result is relevant, ½ if only the second is, ⅓ for the third, and so on.",
    ),
    precision.success: (
        "Any hit in the first {k}",
        "is the share of queries with a relevant picture among the first {k} results.",
    ),
    precision.r_precision: (
        "Relevant among as many as there are",
        "takes as many results as there are relevant pictures, and is the share of them that are relevant.",
    ),
    graded.ndcg_at: (
        "Best first, in the first {k}",
        f"rewards good pictures among the first {{k}} results, the more so the earlier they come. {_RANGE}",
    ),
    incomplete.bpref: (
        "Relevant before not relevant",
        "rewards showing the relevant pictures before those that were judged not relevant. It passes "
        f"over unjudged results. {_RANGE}",
    ),
    incomplete.inferred_average_precision: (
        "MAP from a random sample",
        "is MAP with unjudged results taken to be relevant as often as the judged ones before them. It holds "
        "only if every picture in the pool had the same chance of being judged.",
    ),
    mpeg7.normalised_rank: (
        "How far down the relevant ones are",
        "is 0 if all relevant pictures come first, and 1 if none comes near the top.",
    ),
    counts.found: ("Relevant results", "is the number of relevant results."),
}


def _words(measure: Measure) -> list[str]:
    """None under options, which could make them untrue."""
    usual = measure.depth is None and measure.options == Options()
    return [text.format(k=f"{measure.value or 0:,.0f}") for text in _PLAIN.get(measure.family, ()) if usual]


def name_of(measure: Measure) -> str:
    """For a list to choose from."""
    title = next(iter(_words(measure)), measure.family.title)
    return measure.name if title == measure.name else f"{title} ({measure.name})"


def meaning_of(measure: Measure, label: str) -> str:
    """`label` is what the page calls the measure."""
    if words := _words(measure):
        return f"{label} {words[1]}"
    text = measure.family.definition.replace("`", "")
    text += " R is the number of relevant pictures." if re.search(r"\bR\b", text) else ""
    return f"{label}: {text}" + ("" if measure.family.higher_is_better else " Lower is better.")
