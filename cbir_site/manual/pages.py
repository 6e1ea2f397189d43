"""The manual's Markdown files as pages of the site."""

import posixpath
from collections import Counter
from dataclasses import dataclass, field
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


@dataclass
class Section:
    level: int
    heading: str
    anchor: str
    lines: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Page:
    name: str
    html: str
    sections: list[Section]

    @property
    def title(self) -> str:
        return self.sections[0].heading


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
        for child in token.children or ():
            for key in child.attrs.keys() & {"href", "src"}:
                child.attrs[key] = _served(str(child.attrs[key]), name)
    sections = _anchored_sections(tokens)
    return Page(name, markdown.renderer.render(tokens, markdown.options, {}), sections)


def _served(link: str, on_page: str) -> str:
    parts = urlsplit(link)
    if parts.scheme or not parts.path:
        return link
    name = posixpath.normpath(posixpath.join(posixpath.dirname(on_page), parts.path)).removesuffix(".md")
    return address(f"{name}#{parts.fragment}" if parts.fragment else name)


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
            sections[-1].lines.append(_text(token))
    return sections


def _text(token: "Token") -> str:
    parts = (" " if one.type == "softbreak" else one.content for one in token.children or [token])
    return "".join(parts)
