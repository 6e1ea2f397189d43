"""From a measure's name, in trec_eval's or ir_measures' spelling, to the measure."""

import re
from collections.abc import Mapping
from dataclasses import replace

from cbir_common.errors import InputError
from judging.evaluation.measures import counts, graded, ir_measures
from judging.evaluation.measures.base import CUTOFF, Family, Measure, Options, Parameter

SPELLING = re.compile(
    r"(?P<name>.+?)(?:[._](?P<values>(?:\w+=)?[\d.,]+))?(?:\((?P<options>[^()]*)\))?(?:@(?P<at>.*))?"
)
OPTION = re.compile(r"(?:\{[^}]*\}|[^,])+")
GAINS = re.compile(r"\{(\d{1,4}:\d{1,9}(,\d{1,4}:\d{1,9})*,?)?\}")
LEVEL = Parameter("rel", (1,), whole=True)
SWITCH = {"true": True, "false": False}


def parse(asked: str, by_name: Mapping[str, Family]) -> list[Measure] | None:
    """None for an unknown name. `by_name` has names as they are spelled, and in lower case."""
    if "@" in asked and (whole := by_name.get(asked.lower())):  # MAP@R has no cut-off to read
        return [Measure(whole, asked, asked)]
    parts = SPELLING.fullmatch(asked) if len(asked) < 200 else None
    if not parts or not (family := by_name.get(parts["name"], by_name.get(parts["name"].lower()))):
        return None
    cut = [] if parts["at"] is None else [parts["at"]]
    settings, options, kept = [parts["values"]] if parts["values"] else [], Options(), list[str]()
    for option in OPTION.findall(re.sub(r"[\s'\"]", "", parts["options"] or "")):
        key, _, text = option.rpartition("=")
        if key == "cutoff":
            cut.append(text)
        elif changed := _with_option(asked, family, options, key, text):
            (family, options), kept = changed, [*kept, option]
        else:
            settings.append(option)
    if cut:
        # trec_eval keeps a measure's cut form under another name, and nDCG's also cuts the ideal.
        family = by_name.get(f"{family.names[0]}_cut".lower(), family)
    parameter, depth = family.parameter, None
    if cut and not (parameter and len(parameter.defaults) > 1):
        depth = int(_number(asked, CUTOFF, cut.pop()))

    values: list[float] = []
    for setting in settings + cut:
        key, _, text = setting.rpartition("=")
        if not parameter or key not in ("", parameter.name) or values:
            raise InputError(f"The measure “{asked}” does not take “{setting}”.")
        values = [_number(asked, parameter, item) for item in text.split(",")]

    if parameter and len(values or parameter.defaults) > 1:
        suffix = (f"({','.join(kept)})" if kept else "") + (f"@{depth}" if depth else "")
        names = {
            f"{parts['name']}_{parameter.spell(value)}{suffix}": value
            for value in values or parameter.defaults
        }
        return [Measure(family, name, name, value, depth, options) for name, value in names.items()]
    value = (values or parameter.defaults)[0] if parameter else None
    printed = asked
    if parameter and values and parts["options"] is None and parts["at"] is None:
        printed = f"{parts['name']}_{parts['values'] if '=' in asked else parameter.spell(values[0])}"
    return [Measure(family, asked, printed, value, depth, options)]


def _with_option(
    asked: str, family: Family, options: Options, key: str, text: str
) -> tuple[Family, Options] | None:
    """One of ir_measures' options, if it is one that the family has."""
    is_ndcg, switch = family in (graded.ndcg, graded.ndcg_at), SWITCH.get(text.lower())
    if key == LEVEL.name and not family.graded:
        level = int(_number(asked, LEVEL, text))
        options = replace(options, level=level, binary=family is ir_measures.rank_biased_precision)
        return counts.found if family is counts.retrieved else family, options
    if key == "judged_only" and switch is not None:
        return family, replace(options, judged_only=switch)
    if (
        key == "relative"
        and switch is not None
        and family in (counts.set_precision, counts.set_relative_precision)
    ):
        return counts.set_relative_precision if switch else counts.set_precision, options
    if key == "dcg" and is_ndcg and text in ("log2", "exp-log2"):
        return family, replace(options, exponential=text == "exp-log2")
    if key == "gains" and is_ndcg and GAINS.fullmatch(text):
        pairs = re.findall(r"(\d+):(\d+)", text)
        return family, replace(options, gains=tuple((int(label), int(gain)) for label, gain in pairs))
    return None


def _number(asked: str, parameter: Parameter, text: str) -> float:
    try:
        value = int(text) if parameter.whole else float(text)
    except ValueError:
        value = float("nan")
    if not parameter.low <= value <= parameter.high:
        kind = "a whole number" if parameter.whole else "a number"
        limits = f"from {parameter.low:,.0f} to {parameter.high:,.0f}"
        raise InputError(f"In the measure “{asked}”, {parameter.name} must be {kind} {limits}, not “{text}”.")
    return value
