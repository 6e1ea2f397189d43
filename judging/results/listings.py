"""Tables that are shown on a page and can be downloaded as CSV, LaTeX or Markdown."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

from django.http import Http404, HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.utils.safestring import SafeString, mark_safe

from cbir_common.tables import FORMATS, Cell, Format, Table
from cbir_common.template_tags import score
from judging.runs.models import Run


class Shown(NamedTuple):
    """A cell with what only the page shows. Downloads hold `value`, in bold if `strong`."""

    value: Cell
    url: str = ""
    text: str = ""
    note: str = ""
    strong: bool = False
    before: SafeString = SafeString()
    mark: str = ""


def named(run: Run, url: str = "", note: str = "") -> Shown:
    swatch = mark_safe(f'<span class="swatch" style="background: {run.colour}"></span>')
    return Shown(run.name, url, note=note, before=swatch)


@dataclass(frozen=True)
class Listing:
    key: str
    title: str
    header: Sequence[str | Shown]
    rows: Sequence[Sequence[Cell | Shown]]
    note: str = ""
    footer: Sequence[Cell | Shown] = ()

    def table(self, caption: str = "") -> Table:
        cells = [[_shown(cell) for cell in row] for row in [*self.rows, self.footer] if row]
        return Table(
            [str(_shown(cell).value) for cell in self.header],
            [[cell.value for cell in row] for row in cells],
            " ".join(filter(None, [f"{self.title}.", caption, self.note])),
            {(at, column) for at, row in enumerate(cells) for column, cell in enumerate(row) if cell.strong},
        )

    def file(self, kind: Format, caption: str, caveats: Sequence[str]) -> str:
        """CSV has no caption, so there the caveats are a column, which stays with any row that is copied."""
        said = " ".join(caveats)
        table = self.table(f"{caption} {said}".strip())
        if said and kind is FORMATS["csv"]:
            table = Table([*table.header, "Caveats"], [[*row, said] for row in table.rows])
        return kind.write(table)

    @property
    def html(self) -> SafeString:
        """Built here because a template takes ten times as long for 2,000 cells."""
        kinds = [' class="number"' if numeric else "" for numeric in self.table().numeric]

        def line(cells: Sequence[Cell | Shown], heading: bool = False) -> str:
            tags = ["th", *["th" if heading else "td"] * (len(cells) - 1)]
            parts = zip(tags, kinds, cells, strict=True)
            inner = "".join(f"<{tag}{kind}>{_html(_shown(cell))}</{tag}>" for tag, kind, cell in parts)
            return f"<tr>{inner}</tr>"

        footer = f"<tfoot>{line(self.footer)}</tfoot>" if self.footer else ""
        body = "".join(map(line, self.rows))
        return mark_safe(
            f"<table><thead>{line(self.header, True)}</thead><tbody>{body}</tbody>{footer}</table>"
        )

    @property
    def downloads(self) -> list[tuple[str, str]]:
        return [(kind.label, f"{self.key}.{kind.extension}") for kind in FORMATS.values()]


def _shown(cell: Cell | Shown) -> Shown:
    return cell if isinstance(cell, Shown) else Shown(cell)


def _html(cell: Shown) -> str:
    value = cell.value
    text = escape(cell.text or (value if isinstance(value, str) else number(value)))
    text = f"<b>{text}</b>" if cell.strong else text
    text = f'<a href="{escape(cell.url)}">{text}</a>' if cell.url else text
    # Without width, so that the digits of a column stay in line.
    text += f'<span style="display: inline-block; width: 0">{escape(cell.mark)}</span>' if cell.mark else ""
    return f"{cell.before}{text}" + (f'<div class="hint">{escape(cell.note)}</div>' if cell.note else "")


def number(value: float | None) -> str:
    return f"{value:,}" if isinstance(value, int) else score(value)


def download(
    request: HttpRequest,
    caption: str,
    caveats: Callable[[], list[str]],
    listings: Mapping[str, Callable[[], Listing]],
) -> HttpResponse | None:
    """The file that `?download=KEY.csv` asks for, if it does. results/listing.html links to these."""
    if "download" not in request.GET:
        return None
    key, _, extension = (name := request.GET["download"]).rpartition(".")
    kind = next((kind for kind in FORMATS.values() if kind.extension == extension), None)
    if not kind or key not in listings:
        raise Http404
    return HttpResponse(
        listings[key]().file(kind, caption, caveats()), headers=attachment(name, kind.media_type)
    )


def attachment(name: str, media_type: str) -> dict[str, str]:
    charset = "; charset=utf-8" if media_type.startswith("text/") else ""
    return {
        "Content-Type": media_type + charset,
        "Content-Disposition": content_disposition_header(True, name) or "",
    }
