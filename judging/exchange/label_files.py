"""Reading a file of labels, and matching it to a study's topics and images."""

from io import BytesIO
from typing import IO, Any

import numpy as np
import polars as pl

from cbir_common.errors import InputError
from judging.evaluation.names import Names
from judging.evaluation.rankings import IGNORED, UNJUDGED
from judging.evaluation.setups import SETUPS, Setup, SetupNeeded
from judging.evaluation.trec import Qrels, read_qrels
from judging.exchange.label_drafts import ARRAYS
from judging.exchange.matching import UNKNOWN, match, nothing_matches
from judging.setup.outside_ids import image_names, query_names
from judging.studies.models import Query, Study

MAX_BYTES = 256 << 20
MOST_GRADES = 20
PLACE = ["topic", "image"]

Matched = tuple[dict[str, Any], dict[str, np.ndarray]]
"""What a preview says, and a draft's arrays."""


def read_labels(study: Study, source: str, file: IO[bytes], topic: str) -> dict[str, Matched]:
    """For each set-up of a file with easy and hard images. Any other file has one, with an empty name."""
    content = file.read(MAX_BYTES + 1)

    def read(setup: Setup | None) -> Qrels:
        return read_qrels(BytesIO(content), source, MAX_BYTES, topic, setup)

    try:
        readings = {"": read(None)}
    except SetupNeeded:
        readings = {setup: read(setup) for setup in SETUPS}
    names = query_names(study, as_topics=True), image_names(study)
    return {setup: _matched(study, qrels, *names) for setup, qrels in readings.items()}


def _matched(study: Study, qrels: Qrels, topics: Names, images: Names) -> Matched:
    source, grade = qrels.lines.source, pl.col("label")
    given = qrels.labels.filter(grade != UNJUDGED)
    if given.is_empty():
        raise InputError(f"{source} holds no labels: each is negative, which means unjudged.")
    topic_ids, topic_summary = match(given["query"], topics)
    image_ids, image_summary = match(given["id"], images)
    if not topic_summary["matched"]:
        raise InputError(nothing_matches(source, "topic or query", given["query"], topics))
    if not image_summary["matched"]:
        raise InputError(nothing_matches(source, "image", given["id"], images))
    known = given.with_columns(topic=topic_ids, image=image_ids).filter(
        pl.col("topic") != UNKNOWN, pl.col("image") != UNKNOWN
    )
    if known.is_empty():
        raise InputError(f"No line of {source} has both a topic and an image of this study.")
    labelled, own = known.filter(grade != IGNORED), _own_images(study)
    merged = labelled.group_by(PLACE).agg(
        pl.col("line", "id").last(), lowest=grade.min(), relevant=grade.max()
    )
    ignored = _ignored(qrels, known.filter(grade == IGNORED), merged, own)
    about = {
        "size": len(merged),
        "queries": topic_summary,
        "images": image_summary,
        "unjudged": qrels.unrated + len(qrels.labels) - len(given),
        "unknown": len(given) - len(known),
        "merged": len(labelled) - len(merged),
        "ignored": len(ignored),
        "uneven": _uneven(qrels, known, own),
        "grades": _grades(study, qrels, labelled["label"], merged),
    }
    return about, {name: merged[name].to_numpy() for name in ARRAYS} | {"ignored": ignored.to_numpy()}


def _own_images(study: Study) -> pl.DataFrame:
    """A query's own picture is left out of its results anyway, so its lines may differ from the others'."""
    queries = Query.objects.filter(topic__study=study).exclude(blob=None).defer("name", "text", "tags")
    rows = [(query.topic_id, image) for query in queries for image in query.own_images]
    return pl.DataFrame(rows, dict.fromkeys(PLACE, pl.Int64), orient="row")


def _ignored(qrels: Qrels, lines: pl.DataFrame, labels: pl.DataFrame, own: pl.DataFrame) -> pl.DataFrame:
    clashes = lines.join(labels, PLACE, "semi").join(own, PLACE, "anti").sort("line")
    for one in clashes.head(1).to_dicts():
        cause = (
            f"“{one['id']}” is ignored here, and has a label on another line. A topic's queries share both."
        )
        raise qrels.lines.error_at(one["line"], cause)
    return lines.join(labels, PLACE, "anti").select(PLACE).unique().sort(PLACE)


def _uneven(qrels: Qrels, lines: pl.DataFrame, own: pl.DataFrame) -> str:
    """Why the file cannot be complete: it lists an image for some of a topic's queries only."""
    asked = lines.with_columns(asked=pl.col("query").n_unique().over("topic")).filter(pl.col("asked") > 1)
    partly = asked.filter(pl.col("label") != 0, pl.len().over(PLACE) < pl.col("asked"))
    for one in partly.join(own, PLACE, "anti").sort("line").head(1).to_dicts():
        cause = (
            f"“{one['id']}” is listed for this query, but not for every query of its topic, and those share "
            "their labels. For complete ground truth, give each query a topic of its own."
        )
        return str(qrels.lines.error_at(one["line"], cause))
    return ""


def _grades(study: Study, qrels: Qrels, grades: pl.Series, merged: pl.DataFrame) -> list[dict[str, Any]]:
    """Each grade with its count and, if relevance cannot start at it, the reason."""
    mixed = merged.filter(pl.col("lowest") < pl.col("relevant")).sort("line")
    rows = []
    for grade, count in sorted(grades.value_counts().rows()):
        clash = ""
        for one in mixed.filter(pl.col("lowest") < grade, pl.col("relevant") >= grade).head(1).to_dicts():
            cause = f"an earlier line gives “{one['id']}” another label. A topic's queries share labels."
            clash = str(qrels.lines.error_at(one["line"], cause))
        rows.append({"grade": grade, "count": count, "clash": clash})
    clashes = [row["clash"] for row in rows if row["grade"]]
    # A graded study keeps every difference between grades.
    if any(clashes) and (study.is_graded or all(clashes)):
        raise InputError(next(filter(None, clashes)))
    if study.is_graded and len(rows) > MOST_GRADES:
        raise InputError(
            f"These labels have {len(rows):,} different grades, and the study has {len(study.scale)}. "
            f"Turn them into grades from 0 to {len(study.scale) - 1} first."
        )
    return rows
