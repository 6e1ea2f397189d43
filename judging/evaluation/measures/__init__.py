"""The registry of measures, and their names in trec_eval's and ir_measures' spellings."""

import re
from collections.abc import Iterable

from judging.evaluation.measures import counts, graded, incomplete, mpeg7, precision
from judging.evaluation.measures.base import CUTOFF, Family, Measure, Parameter
from retrieval.errors import InputError

MODULES = (precision, graded, incomplete, mpeg7, counts)

FAMILIES = [item for module in MODULES for item in vars(module).values() if isinstance(item, Family)]
_BY_NAME = {name.lower(): family for family in FAMILIES for name in family.names}
_LEVEL = Parameter("rel", (1,), whole=True)
_SPELLING = re.compile(
    r"(?P<name>.+?)(?:[._](?P<values>(?:\w+=)?[\d.,]+))?(?:\((?P<options>[^()]*)\))?(?:@(?P<at>.*))?"
)


def measure(name: str) -> Measure:
    """One measure, such as `map`, `P_10`, `AP@34` or `ANMRR(factor=2)`."""
    found = measures([name])
    if len(found) > 1:
        raise InputError(f"“{name}” stands for several measures. Name one, such as {found[0].name}.")
    return found[0]


def measures(names: Iterable[str]) -> list[Measure]:
    """Every measure that the names stand for: `P` has nine cut-offs, and `P.5,10` has two."""
    return list({one.name: one for name in names for one in _parse(name.strip())}.values())


def reference_table() -> str:
    """The table of docs/measures.md."""
    lines = ["| Names | Parameter | Definition |", "|---|---|---|"]
    for family in FAMILIES:
        names, given = ", ".join(f"`{name}`" for name in family.names), family.parameter
        parameter = f"{given.name} = {', '.join(f'{value:g}' for value in given.defaults)}" if given else ""
        direction = "" if family.higher_is_better else " Lower is better."
        lines.append(f"| {names} | {parameter} | **{family.title}.** {family.definition}{direction} |")
    return "\n".join(lines)


def _parse(asked: str) -> list[Measure]:
    parts = _SPELLING.fullmatch(asked) if len(asked) < 200 else None
    if not parts or parts["name"].lower() not in _BY_NAME:
        known = ", ".join(family.names[0] for family in FAMILIES)
        raise InputError(f"There is no measure “{asked}”. The measures are: {known}.")
    family, at, depth = _BY_NAME[parts["name"].lower()], parts["at"], None
    if at is not None:
        # trec_eval keeps a measure's cut form under another name, and nDCG's also cuts the ideal.
        family = _BY_NAME.get(f"{family.names[0]}_cut".lower(), family)
    parameter = family.parameter
    settings = [setting for setting in (parts["options"] or "").replace(" ", "").split(",") if setting]
    if parts["values"]:
        settings.append(parts["values"])
    if at is not None and parameter and len(parameter.defaults) > 1:
        settings.append(at)
    elif at is not None:
        depth = int(_number(asked, CUTOFF, at))

    level, values = None, list[float]()
    for setting in settings:
        key, _, text = setting.rpartition("=")
        if key == _LEVEL.name:
            level = int(_number(asked, _LEVEL, text))
        elif parameter and key in ("", parameter.name) and not values:
            values = [_number(asked, parameter, item) for item in text.split(",")]
        else:
            raise InputError(f"The measure “{asked}” does not take “{setting}”.")

    if parameter and len(values or parameter.defaults) > 1:
        options = "" if level is None else f"(rel={level})"
        names = {
            f"{parts['name']}_{parameter.spell(value)}{options}": value
            for value in values or parameter.defaults
        }
        return [Measure(family, name, name, value, depth, level) for name, value in names.items()]
    value = (values or parameter.defaults)[0] if parameter else None
    printed = asked
    if parameter and values and parts["options"] is None and at is None:
        printed = f"{parts['name']}_{parts['values'] if '=' in asked else parameter.spell(values[0])}"
    return [Measure(family, asked, printed, value, depth, level)]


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
