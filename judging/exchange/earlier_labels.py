"""Labels made elsewhere: TREC qrels, CSV, or the folders that the images lie in."""

from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from typing import IO, Any

import numpy as np
import polars as pl
from django.contrib.auth.models import User

from judging.evaluation.rankings import UNJUDGED
from judging.evaluation.trec import read_qrels
from judging.evaluation.trec_lines import GZIP_MAGIC, ID_HEADINGS, LABEL_HEADINGS, QUERY_HEADINGS
from judging.exchange.drafts import Draft
from judging.exchange.matching import UNKNOWN, match, nothing_matches
from judging.exchange.names import image_names, query_names
from judging.judgments.models import Judgment, verdict_of
from judging.judgments.recording import import_labels
from judging.results.tables import tables_of
from judging.studies.models import Study, Topic
from retrieval.errors import InputError
from retrieval.jobs.models import Job
from retrieval.jobs.services import enqueue
from retrieval.jobs.work import Work
from retrieval.tables import NoHeaderError, Row, line_error, read_table

MAX_BYTES = 256 << 20
MAX_LABELS = 1_000_000
QUICK_UP_TO = 20_000
ARRAYS = ("topic", "image", "relevant")
COLUMNS = {
    "topic": ("category", "class", "query", *QUERY_HEADINGS),
    "image": (*ID_HEADINGS, "file name", "path", "name", "id"),
    "label": LABEL_HEADINGS,
}
WORDS = (
    dict.fromkeys(("relevant", "yes", "y", "true", "x"), True)
    | dict.fromkeys(("not relevant", "non relevant", "nonrelevant", "irrelevant", "no", "n", "false"), False)
    | dict.fromkeys(("", "cannot judge", "unjudged"), None)
)


def stage_label_file(
    study: Study, source: str, file: IO[bytes], topic: Topic | None = None, level: int = 1
) -> Draft:
    """`topic` serves a table without a topic column. Grades from `level` up are relevant."""
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{source} is larger than the limit of {MAX_BYTES >> 20} MB.")
    lines = _read(data, source, topic, level)
    given = lines.drop_nulls("relevant")
    if given.is_empty():
        raise InputError(f"{source} holds no labels. It needs a column “label” with 1 or 0, or yes or no.")
    topics, images = query_names(study, as_topics=True), image_names(study)
    topic_ids, topic_summary = match(given["query"], topics)
    image_ids, image_summary = match(given["id"], images)
    if not topic_summary["matched"]:
        raise InputError(nothing_matches(source, "topic or query", given["query"], topics))
    if not image_summary["matched"]:
        raise InputError(nothing_matches(source, "image", given["id"], images))
    known = given.with_columns(topic=topic_ids, image=image_ids).filter(
        pl.col("topic") != UNKNOWN, pl.col("image") != UNKNOWN
    )
    distinct = known.unique(["topic", "image", "relevant"], keep="first", maintain_order=True)
    for clash in distinct.filter(~pl.struct("topic", "image").is_first_distinct()).head(1).to_dicts():
        cause = f"an earlier line gives “{clash['id']}” the other label. A topic's queries share labels."
        raise line_error(source, clash["line"], cause)
    about = {"queries": topic_summary, "images": image_summary, "unjudged": len(lines) - len(given)}
    return _stage(study, source, [distinct[name].to_numpy() for name in ARRAYS], about)


def _read(data: bytes, source: str, topic: Topic | None, level: int) -> pl.DataFrame:
    """line, query, id and relevant, which is null for an unjudged image."""
    if not data.startswith(GZIP_MAGIC):
        with suppress(NoHeaderError):
            rows = read_table(data, source, COLUMNS, optional=["topic", "label"])
            schema = {"line": pl.Int64, "query": pl.String, "id": pl.String, "relevant": pl.Boolean}
            cells = [(row.line, _topic(row, topic), row["image"], _relevant(row, level)) for row in rows]
            return pl.DataFrame(cells, schema, orient="row")
    label = pl.col("label")
    lines = read_qrels(BytesIO(data), source, MAX_BYTES).labels
    return lines.with_columns(relevant=pl.when(label != UNJUDGED).then(label >= level))


def _topic(row: Row, default: Topic | None) -> str:
    if not (row["topic"] or default):
        raise row.error("the topic is missing. Give it in a column “topic”, or choose one in the form.")
    return row["topic"] or str(default)


def _relevant(row: Row, level: int) -> bool | None:
    word = row["label"].casefold().replace("_", " ").replace("-", " ")
    if word in WORDS:
        return WORDS[word]
    with suppress(InputError):
        if (grade := row.number("label")).is_integer():
            return None if grade < 0 else grade >= level
    raise row.error(
        f"the label “{row['label'][:80]}” is not a whole number, yes, no, relevant or not relevant."
    )


def folder_names(study: Study) -> list[str]:
    """Every folder that holds images of the study, at any level."""
    paths = {name.rpartition("/")[0] for name in study.images.values_list("name", flat=True)}
    return sorted({folder for path in paths for folder in path.split("/")} - {""})


def stage_folders(study: Study, folders: Mapping[int, str], pooled_only: bool = False) -> Draft:
    """Images under a topic's folder are relevant, and those in other folders are not. Takes topic ids."""
    topics = [topic for topic in study.topics.all() if folders.get(topic.pk, "").strip()]
    if not topics:
        raise InputError("Name the folder of at least one topic.")
    filed = study.images.filter(name__contains="/").values_list("pk", "name")
    images = pl.DataFrame(list(filed), {"id": pl.Int64, "name": pl.String}, orient="row")
    ids, paths = images["id"].to_numpy(), "/" + images["name"].str.to_lowercase()
    if not pooled_only:
        _check_count(len(ids) * len(topics), " Label only the pooled images of other folders.")
    parts = []
    for topic, table in zip(topics, tables_of(study, topics), strict=True):
        folder = folders[topic.pk].strip().strip("/")
        inside = paths.str.contains(f"/{folder.lower()}/", literal=True).to_numpy()
        if not inside.any():
            raise InputError(
                f"No image of the study lies in a folder “{folder}”, which was given for {topic}."
            )
        kept = inside | np.isin(ids, table.pool) if pooled_only else np.ones(len(ids), bool)
        parts.append((np.full(kept.sum(), topic.pk), ids[kept], inside[kept]))
    return _stage(study, "folder names", [np.concatenate(part) for part in zip(*parts, strict=True)], {})


def _check_count(count: int, advice: str = "") -> None:
    if count > MAX_LABELS:
        raise InputError(f"That makes {count:,} labels, and one import may hold {MAX_LABELS:,}.{advice}")


def _stage(study: Study, source: str, arrays: list[np.ndarray], about: dict[str, Any]) -> Draft:
    topic_ids, images, relevant = arrays
    _check_count(len(images))
    if not len(images):
        raise InputError(f"No line of {source} has both a topic and an image of this study.")
    topics = list(study.topics.filter(pk__in=np.unique(topic_ids).tolist()))
    rows, disagreeing = [], 0
    for topic, table in zip(topics, tables_of(study, topics), strict=True):
        given, present = relevant[topic_ids == topic.pk], table.codes(images[topic_ids == topic.pk])
        counts = given, ~given, present == given, present == ~given
        rows.append([topic.title, *(int(count.sum()) for count in counts)])
        disagreeing += int(counts[-1].sum())
    preview = {"kind": "labels", "source": source, "size": len(images), "topics": rows}
    preview["disagreeing"] = disagreeing
    return Draft.save(study.pk, preview | about, dict(zip(ARRAYS, arrays, strict=True)))


def accept_labels(study: Study, draft: Draft, origin: str, user: User) -> Job:
    return enqueue(
        add_labels,
        f"Import labels from {origin}"[:200],
        {"study_id": study.pk, "token": draft.token, "origin": origin},
        queue="quick" if draft.preview()["size"] <= QUICK_UP_TO else "bulk",
        scope=study.scope,
        owner=user,
        key=f"import:{draft.token}",
    )


def add_labels(work: Work, study_id: int, token: str, origin: str) -> None:
    draft = Draft(study_id, token)
    topic_ids, images, relevant = draft.arrays(*ARRAYS)
    changes = {}
    for topic in Topic.objects.filter(study=study_id, pk__in=np.unique(topic_ids).tolist()):
        rows, earlier = topic_ids == topic.pk, _earlier(topic, origin)
        given = zip(images[rows].tolist(), relevant[rows].tolist(), strict=True)
        if new := {image: yes for image, yes in given if earlier.get(image) != verdict_of(yes)}:
            changes[topic] = new
    added = sum(map(len, changes.values()))
    with work.transaction():
        for topic, new in changes.items():
            import_labels(topic, new, origin, work.job.owner)
        work.finish(
            {"summary": f"{added:,} labels are new or changed; {len(images) - added:,} were there already."}
        )
    draft.discard()


def _earlier(topic: Topic, origin: str) -> dict[int, str]:
    """This origin's standing verdicts by image id, so that importing a file twice adds nothing."""
    counting = Judgment.objects.filter(
        item__topic=topic, origin=origin, criteria_version__gte=topic.counts_from
    )
    return dict(counting.order_by("pk").values_list("item__image", "verdict"))
