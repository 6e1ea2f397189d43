"""The registry of measures, and their names in trec_eval's and ir_measures' spellings."""

from collections.abc import Iterable
from types import ModuleType

from cbir_common.errors import InputError
from judging.evaluation.measures import counts, graded, incomplete, ir_measures, mpeg7, papers, precision
from judging.evaluation.measures.base import Family, Measure
from judging.evaluation.measures.spelling import parse

MODULES = (precision, papers, graded, incomplete, mpeg7, counts)


def _families(*modules: ModuleType) -> list[Family]:
    return [item for module in modules for item in vars(module).values() if isinstance(item, Family)]


FAMILIES = _families(*MODULES)
NAMESAKES = _families(ir_measures)  # found by name, and offered in no list
_BY_NAME = {name.lower(): family for family in NAMESAKES + FAMILIES for name in family.names}
_BY_NAME |= {family.names[0]: family for family in NAMESAKES}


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
    for family in FAMILIES + NAMESAKES:
        names, given = ", ".join(f"`{name}`" for name in family.names), family.parameter
        parameter = f"{given.name} = {', '.join(f'{value:g}' for value in given.defaults)}" if given else ""
        direction = "" if family.higher_is_better else " Lower is better."
        lines.append(f"| {names} | {parameter} | **{family.title}.** {family.definition}{direction} |")
    return "\n".join(lines)


def _parse(asked: str) -> list[Measure]:
    if not (found := parse(asked, _BY_NAME)):
        known = ", ".join(family.names[0] for family in FAMILIES)
        raise InputError(f"There is no measure “{asked}”. The measures are: {known}.")
    return found
