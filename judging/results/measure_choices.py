"""The measures that Results offers: a handful, and the rest on request."""

from judging.evaluation.measures import FAMILIES, Measure, measure, measures, plain
from judging.evaluation.measures.base import CUTOFF

USUAL = [measure(name) for name in ("MAP", "P@10", "nDCG@10", "MRR", "R@10")]
NEXT = [measure(name) for name in ("AP_min", "R-precision", "bpref", "infAP", "ANMRR", "ARR", "N-S")]


def measure_choices(leading: Measure, chosen: Measure, depth: int) -> dict[str, dict[str, str]]:
    """For results/measure.html: each group's plain names, by the measures' own."""
    others, listed = list(NEXT), {one.family for one in USUAL + NEXT}
    for family in (family for family in FAMILIES if family not in listed):
        name, parameter = family.names[0], family.parameter
        if parameter and parameter.name == CUTOFF.name:
            others.append(measure(f"{name}_{min(10, depth)}"))
        elif len(variants := measures([name])) == 1:
            others += variants
    groups = {"usual": [leading, *USUAL, chosen], "others": others}
    return {group: {one.name: plain.name_of(one) for one in some} for group, some in groups.items()}
