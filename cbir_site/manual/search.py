"""Finding the sections of the manual that hold some words."""

import re
from dataclasses import dataclass

from cbir_site.manual import pages

MOST_WORDS = 8
BEFORE, AFTER = 70, 150
FOR_SPECIALISTS = ("architecture", "benchmarks/", "development", "methods/")


@dataclass(frozen=True)
class Found:
    page: pages.Page
    section: pages.Section
    excerpt: tuple[str, str, str]
    """What comes before the first word that was asked for, that word, and what follows."""

    @property
    def address(self) -> str:
        return pages.address(f"{self.page.name}#{self.section.anchor}")


def search(asked: str) -> list[Found]:
    """Sections in which each word starts some word, the likeliest first."""
    words = [re.compile(rf"(?<!\w){re.escape(word)}", re.IGNORECASE) for word in asked.split()[:MOST_WORDS]]
    found = [
        Found(page, section, _excerpt(section.text, words[0]))
        for page in (pages.page(name) for name, path in pages.files().items() if path.suffix == ".md")
        for section in page.sections
        if words and all(word.search(f"{section.heading} {section.text}") for word in words)
    ]

    def order(one: Found) -> tuple[bool, bool, int, int]:
        return (
            one.page.name.startswith(FOR_SPECIALISTS),
            one.section.heading.casefold() != asked.casefold(),
            -sum(bool(word.search(one.section.heading)) for word in words),
            -sum(len(word.findall(one.section.text)) for word in words),
        )

    return sorted(found, key=order)


def _excerpt(text: str, word: re.Pattern[str]) -> tuple[str, str, str]:
    start, end = match.span() if (match := word.search(text)) else (0, 0)
    before, after = text[:start], text[end:]
    if len(before) > BEFORE:
        before = "… " + before[-BEFORE:].partition(" ")[2]
    if len(after) > AFTER:
        after = after[:AFTER].rpartition(" ")[0] + " …"
    return before, text[start:end], after
