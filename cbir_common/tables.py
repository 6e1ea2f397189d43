"""Writing tables as CSV, LaTeX, Markdown and HTML in which text stays text."""

import csv
import html
import io
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from cbir_common.escapes import LATEX_ESCAPES, LATEX_MARKS, LATEX_RULES, MARKDOWN_ESCAPES

FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")

Cell = str | int | float | None


def _guard(cell: object) -> object:
    if isinstance(cell, float) and math.isnan(cell):
        return None
    return "'" + cell if isinstance(cell, str) and FORMULA.match(cell) else cell


def csv_chunks(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """CSV in pieces, for a streamed download. Text that a spreadsheet would run gets an apostrophe.

    All text is quoted, so that a spreadsheet that splits at semicolons finds no cell inside it either.
    The byte order mark tells Excel that the file is UTF-8.
    """
    lines = chain([header], rows)
    yield "\ufeff"
    while batch := list(islice(lines, 2000)):
        buffer = io.StringIO()
        csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_guard, row) for row in batch)
        yield buffer.getvalue()


def shown(cell: Cell, digits: int = 4) -> str:
    """A cell as a reader sees it: four decimals as in trec_eval, and a dash where there is no value."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return "–"
    if isinstance(cell, float):
        return f"{cell:.1e}" if 0 < abs(cell) < 0.00005 else f"{cell:.{digits}f}"
    return " ".join(str(cell).split())


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    bold: Collection[tuple[int, int]] = ()  # (row, column)
    marks: Mapping[tuple[int, int], str] = field(default_factory=dict)  # * or †, which the caption explains
    digits: int = 4

    @property
    def numeric(self) -> list[bool]:
        return [not any(isinstance(row[i], str) for row in self.rows) for i in range(len(self.header))]

    def csv(self) -> str:
        return "".join(csv_chunks(self.header, self.rows))

    def _texts(self, escape: Callable[[str], str], bold: str, marks: Mapping[str, str]) -> list[list[str]]:
        """The header and the rows, escaped."""
        texts = [[escape(shown(cell, self.digits)) for cell in row] for row in [self.header, *self.rows]]
        for row, column in self.bold:
            texts[row + 1][column] = bold % texts[row + 1][column]
        for (row, column), mark in self.marks.items():
            texts[row + 1][column] += marks.get(mark) or escape(mark)
        return texts

    def latex(self) -> str:
        """With the rules of the booktabs package where the document loads it, and plain ones otherwise."""
        texts = self._texts(lambda text: text.translate(LATEX_ESCAPES), r"\textbf{%s}", LATEX_MARKS)
        header, *rows = (" & ".join(row) + r" \\" for row in texts)
        caption = [rf"\caption{{{shown(self.caption).translate(LATEX_ESCAPES)}}}"] if self.caption else []
        alignment = "".join("r" if numeric else "l" for numeric in self.numeric)
        opening = [
            r"\begin{table}",
            LATEX_RULES,
            r"\centering",
            *caption,
            rf"\begin{{tabular}}{{{alignment}}}",
        ]
        body = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        return "\n".join([*opening, *body, r"\end{tabular}", r"\end{table}", ""])

    def markdown(self) -> str:
        header, *rows = self._texts(lambda text: text.translate(MARKDOWN_ESCAPES), "**%s**", {})
        rule = ["---:" if numeric else "---" for numeric in self.numeric]
        caption = [shown(self.caption).translate(MARKDOWN_ESCAPES), ""] if self.caption else []
        return "\n".join([*caption, *(f"| {' | '.join(row)} |" for row in [header, rule, *rows]), ""])

    def html(self) -> str:
        """For a notebook, which has its own styles and would read text between dollars as mathematics."""
        sides = ["right" if numeric else "left" for numeric in self.numeric]
        marks = {mark: f'<span style="display: inline-block; width: 0">{mark}</span>' for mark in LATEX_MARKS}
        header, *rows = self._texts(html.escape, "<b>%s</b>", marks)

        def line(tag: str, texts: list[str]) -> str:
            cells = zip(sides, texts, strict=True)
            return "".join(f'<{tag} style="text-align: {side}">{text}</{tag}>' for side, text in cells)

        body = "".join(f"<tr>{line('td', row)}</tr>" for row in rows)
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<table><thead><tr>{line('th', header)}</tr></thead><tbody>{body}</tbody></table>"
            f"<p>{html.escape(self.caption)}</p></div>"
        )


@dataclass(frozen=True)
class Format:
    label: str
    extension: str
    media_type: str
    write: Callable[[Table], str]


FORMATS = {
    "csv": Format("CSV", "csv", "text/csv", Table.csv),
    "latex": Format("LaTeX", "tex", "application/x-tex", Table.latex),
    "markdown": Format("Markdown", "md", "text/markdown", Table.markdown),
}
