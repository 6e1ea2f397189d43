"""Matching a file's ids to a study, and saying what matched."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from cbir_common.trec_ids import decode_id
from judging.evaluation.names import Names

EXAMPLES = 5
UNKNOWN = 0


def match(ids: pl.Series, names: Names) -> tuple[pl.Series, dict[str, Any]]:
    """What each id stands for, or UNKNOWN; and counts and examples of the distinct ids, for a preview."""
    distinct = ids.unique(maintain_order=True)
    found = {text: names.find(decode_id(text), text) for text in distinct.to_list()}
    values = [min(options) if len(options) == 1 else UNKNOWN for options in found.values()]
    unknown = [text for text, options in found.items() if not options]
    ambiguous = [text for text, options in found.items() if len(options) > 1]
    matched = [(text, value) for text, value in zip(found, values, strict=True) if value]
    loose = [(text, value) for text, value in matched if text not in names and decode_id(text) not in names]
    summary = {
        "matched": len(matched),
        "loose": _some([f"{text} → {names.name_of(value)}" for text, value in loose[:EXAMPLES]], len(loose)),
        "unknown": _some(unknown, len(unknown)),
        "ambiguous": _some(
            [f"{text} could be {names.either(found[text])}" for text in ambiguous[:EXAMPLES]], len(ambiguous)
        ),
    }
    return pl.Series(values, dtype=pl.Int64).gather(ids.cast(pl.Enum(distinct)).to_physical()), summary


def _some(texts: list[str], count: int) -> dict[str, Any]:
    return {"count": count, "examples": [text[:300] for text in texts[:EXAMPLES]]}


def first_mismatch(preview: dict[str, Any], kinds: Sequence[str] = ("queries", "images")) -> str:
    """For an import that nobody looks over."""
    problems = {f"{flaw} {kind}": preview[kind][flaw] for kind in kinds for flaw in ("unknown", "ambiguous")}
    for problem, found in (problems | {"queries without results": preview.get("missing")}).items():
        if found and found["count"]:
            return f"{preview['source']} has {problem} ({found['count']:,}), such as {found['examples'][0]}."
    return ""


def nothing_matches(source: str, kind: str, ids: pl.Series, names: Names) -> str:
    first = ids[0]
    found = names.find(decode_id(first), first)
    cause = f"could be {names.either(found)}" if found else "is not known"
    advice = f"Ids here look like “{names.near(decode_id(first)) or names.example}”."
    return f"{source} names no {kind} of this study: “{first[:200]}” {cause}. {advice}"
