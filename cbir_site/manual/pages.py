"""The manual's Markdown files as pages of the site."""

import posixpath
from collections import Counter, deque
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from django.conf import settings
from django.urls import reverse
from django.utils.text import slugify

if TYPE_CHECKING:
    from markdown_it.token import Token

CONTENTS = "README"
TITLE_TOKENS = 3


@dataclass
class Section:
    level: int
    heading: str
    anchor: str
    text: str = ""


@dataclass(frozen=True)
class Page:
    name: str
    html: str
    """All that follows the title."""
    sections: list[Section]

    @property
    def title(self) -> str:
        return self.sections[0].heading

    @property
    def chapters(self) -> list[Section]:
        return [section for section in self.sections if section.level == 2]


@cache
def files() -> dict[str, Path]:
    """Pages by their names without ".md", and pictures. Nothing else is served."""
    root = settings.MANUAL_DIR
    return {
        path.relative_to(root).as_posix().removesuffix(".md"): path
        for path in sorted(root.rglob("*"))
        if path.suffix in (".md", ".png", ".jpg", ".webp")
    }


def address(name: str = CONTENTS) -> str:
    """Where a page such as "judging" or "judging#roles" is served."""
    name, mark, anchor = name.partition("#")
    return (reverse("manual") if name == CONTENTS else reverse("manual-page", args=[name])) + mark + anchor


@cache
def page(name: str) -> Page:
    # Only those who read the manual pay for loading it.
    from markdown_it import MarkdownIt

    markdown = MarkdownIt("commonmark").enable("table")
    markdown.add_render_rule("table_open", lambda *_: '<div class="table" tabindex="0"><table>')
    markdown.add_render_rule("table_close", lambda *_: "</table></div>")
    tokens = markdown.parse(files()[name].read_text(encoding="utf-8"))
    for token in tokens:
        # What scrolls sideways on a phone must be within the keyboard's reach.
        if token.type == "fence":
            token.attrs["tabindex"] = "0"
        for child in token.children or ():
            _point_into_site(child, name)
    _label_cells(tokens)
    sections = _anchored_sections(tokens)
    return Page(name, markdown.renderer.render(tokens[TITLE_TOKENS:], markdown.options, {}), sections)


def _point_into_site(token: "Token", on_page: str) -> None:
    """A link to a file outside the manual, which an installed site lacks, is left as plain text."""
    for key in token.attrs.keys() & {"href", "src"}:
        link = urlsplit(str(token.attrs[key]))
        if link.scheme or not link.path:
            continue
        name = posixpath.normpath(posixpath.join(posixpath.dirname(on_page), link.path)).removesuffix(".md")
        if name.startswith("../"):
            del token.attrs[key]
        else:
            token.attrs[key] = address(f"{name}#{link.fragment}".removesuffix("#"))


def _label_cells(tokens: "list[Token]") -> None:
    """A phone stacks the cells of a row, each after its column's heading."""
    headings: deque[str] = deque()
    for token, content, closing in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if token.type == "table_open":
            headings.clear()
        elif token.type == "th_open":
            headings.append(_text(content))
            if not content.content:
                token.tag = closing.tag = "td"
        elif token.type == "td_open":
            token.attrs["data-column"] = headings[0]
            headings.rotate(-1)


def _anchored_sections(tokens: "list[Token]") -> list[Section]:
    """Gives each heading its anchor, and gathers the text under it."""
    sections: list[Section] = []
    used: Counter[str] = Counter()
    for before, token in pairwise(tokens):
        if before.type == "heading_open":
            slug = slugify(_text(token), allow_unicode=True)
            before.attrs["id"] = anchor = f"{slug}-{used[slug]}" if used[slug] else slug
            used[slug] += 1
            sections.append(Section(int(before.tag[1]), _text(token), anchor))
        elif token.content:
            sections[-1].text += f"{_text(token)} "
    return sections


def _text(token: "Token") -> str:
    worded = (one for one in token.children or [token] if one.type != "html_inline")
    parts = (" " if one.type == "softbreak" else one.content for one in worded)
    return "".join(parts)
