"""The paper's table: methods by measures, with the best in bold and significant differences marked."""

from argparse import ArgumentParser
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cbir_common.errors import InputError
from cbir_common.spreadsheets import quoted
from cbir_common.tables import FORMATS, Cell, Table
from judging.evaluation import significance
from judging.evaluation.comparison import Comparison, holm_against
from judging.evaluation.measures import Measure
from judging.evaluation.measures.recall_names import meaning_of

BETTER, WORSE = "*", "†"
MOST_DIGITS = 8


@dataclass(frozen=True)
class Style:
    baseline: str | None = None
    """The method that the others are tested against. Without one, it is each column's best."""
    percent: bool = False
    digits: int | None = None

    def __post_init__(self) -> None:
        if self.digits is not None and self.digits not in range(MOST_DIGITS + 1):
            raise InputError(f"The digits must be from 0 to {MOST_DIGITS}, not {self.digits}.")

    def check(self, methods: Sequence[str]) -> None:
        if self.baseline is not None and self.baseline not in methods:
            raise InputError(f"The baseline “{self.baseline}” is none of {quoted(methods)}.")

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Style":
        return cls(options["baseline"], options["percent"], options["digits"])

    @staticmethod
    def add_arguments(parser: ArgumentParser) -> None:
        add = parser.add_argument_group("in a LaTeX or Markdown table").add_argument
        add("--baseline", metavar="NAME", help="test against this row, and not against each column's best")
        add("--percent", action="store_true", help="write 72.4 for 0.724")
        add("--digits", type=int, metavar="N", help="after the point (4, or 1 with --percent)")


@dataclass(frozen=True)
class Column:
    heading: str
    measure: Measure
    values: np.ndarray  # (methods,)
    comparison: Comparison | None

    @property
    def best(self) -> list[int]:
        """None where all are equal, or where unjudged images could put another first."""
        leaders = self.comparison.leaders if self.comparison else []
        return leaders if len(leaders) < len(self.values) else []

    def tested(self, baseline: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Each method's p against the baseline or the best, NaN without a test, and whether it is ahead."""
        comparison = self.comparison
        if comparison is None or len(self.values) < 2 or (baseline is None and not comparison.decided):
            return np.full(len(self.values), np.nan), np.zeros(len(self.values), bool)
        against = comparison.order[0] if baseline is None else baseline
        p = holm_against(against, comparison.randomisation(against))
        return p, comparison.merit > comparison.merit[against]


@dataclass(frozen=True, repr=False)
class PaperTable:
    methods: Sequence[str]
    columns: Sequence[Column]
    style: Style = Style()
    units: str = "queries"
    """What the tests shuffle."""
    first_heading: str = "Method"

    def __post_init__(self) -> None:
        self.style.check(self.methods)

    @classmethod
    def of_scores(
        cls,
        scores: Mapping[str, Mapping[Measure, np.ndarray]],
        style: Style,
        classes: np.ndarray | None = None,
        first_heading: str = "Method",
    ) -> "PaperTable":
        """From each method's scores of the same queries. A class is one unit, as a topic is."""
        columns, several = [], classes is not None and len(np.unique(classes)) > 1
        for measure in next(iter(scores.values())):
            values = np.array([by_measure[measure] for by_measure in scores.values()])
            topics = np.arange(values.shape[1]) if classes is None else classes
            order = np.argsort(topics, kind="stable")
            comparison = Comparison.of_queries(measure, values[:, order], topics[order])
            means = np.array([measure.summarise(row) for row in values])
            columns.append(Column(measure.name, measure, means, comparison))
        return cls(list(scores), columns, style, "classes" if several else "queries", first_heading)

    @property
    def means(self) -> dict[str, dict[str, float]]:
        """{method: {measure: mean}}"""
        return self._nested([column.values for column in self.columns])

    @property
    def p(self) -> dict[str, dict[str, float]]:
        """{method: {measure: p}} behind the marks, with Holm's correction."""
        return self._nested([p for p, _ in self._tests])

    def _nested(self, columns: list[np.ndarray]) -> dict[str, dict[str, float]]:
        return {
            method: {
                one.heading: float(values[row]) for one, values in zip(self.columns, columns, strict=True)
            }
            for row, method in enumerate(self.methods)
        }

    @cached_property
    def _tests(self) -> list[tuple[np.ndarray, np.ndarray]]:
        baseline = None if self.style.baseline is None else self.methods.index(self.style.baseline)
        return [column.tested(baseline) for column in self.columns]

    @property
    def figures(self) -> Table:
        """For a spreadsheet: no marks, and no percentages."""
        return Table([self.first_heading, *(column.heading for column in self.columns)], self._rows(False))

    def _rows(self, styled: bool) -> list[list[Cell]]:
        def cell(column: Column, value: float) -> Cell:
            if value != value:
                return None
            scale = 100 if styled and self._in_percent(column) else 1
            return round(value) if column.measure.family.summary == "sum" else value * scale

        return [
            [method, *(cell(column, float(column.values[row])) for column in self.columns)]
            for row, method in enumerate(self.methods)
        ]

    def _in_percent(self, column: Column) -> bool:
        return self.style.percent and column.measure.family.bounds == (0, 1)

    @property
    def table(self) -> Table:
        header = [
            column.heading
            + (" (%)" if self._in_percent(column) else "")
            + ("" if column.measure.family.higher_is_better else " ↓")
            for column in self.columns
        ]
        marks = {
            (int(row), at): BETTER if ahead[row] else WORSE
            for at, (p, ahead) in enumerate(self._tests, 1)
            for row in np.flatnonzero(p <= significance.ALPHA)
        }
        return Table(
            [self.first_heading, *header],
            self._rows(True),
            " ".join(self._notes()),
            {(row, at) for at, column in enumerate(self.columns, 1) for row in column.best},
            marks,
            (1 if self.style.percent else 4) if self.style.digits is None else self.style.digits,
        )

    def _notes(self) -> Iterator[str]:
        if any(column.best for column in self.columns):
            sure = all(column.best for column in self.columns)
            yield f"The best of each column{'' if sure else ' that has one for certain'} is in bold."
        if not all(column.measure.family.higher_is_better for column in self.columns):
            yield "↓: lower is better."
        tested = [
            column.comparison
            for column, (p, _) in zip(self.columns, self._tests, strict=True)
            if column.comparison and not np.isnan(p).all()
        ]
        if tested:
            yield self._test_note(max(comparison.units for comparison in tested))
        yield from filter(None, (meaning_of(column.measure) for column in self.columns))

    def _test_note(self, units: int) -> str:
        if units < (needed := significance.fewest_units(len(self.methods) - 1)):
            return f"No difference can be significant: that takes at least {needed} {self.units}."
        marks = f"{WORSE}: significantly worse than the best"
        if self.style.baseline is not None:
            marks = f"{BETTER} and {WORSE}: significantly better and worse than {self.style.baseline}"
        correction = ", Holm's correction in each column" if len(self.methods) > 2 else ""
        test = f"two-sided paired randomisation test over {units:,} {self.units}"
        return f"{marks} ({test}{correction}, p ≤ {significance.ALPHA})."

    def written(self, form: str) -> str:
        """In one of FORMATS."""
        return FORMATS[form].write(self.figures if form == "csv" else self.table)

    def latex(self, path: str | Path | None = None) -> str:
        """The table for a LaTeX document. With `path`, it is written there too."""
        text = self.written("latex")
        if path is not None:
            Path(path).write_text(text, encoding="utf-8")
        return text

    def markdown(self) -> str:
        return self.written("markdown")

    def csv(self) -> str:
        return self.written("csv")

    def _repr_html_(self) -> str:
        return self.table.html()

    def __repr__(self) -> str:
        return self.markdown()
