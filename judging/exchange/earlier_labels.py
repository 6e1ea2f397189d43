"""Labels made elsewhere: a file of qrels, or the folders that the images lie in. Each import is a judge."""

from collections.abc import Mapping
from typing import IO, Any

import numpy as np
import polars as pl
from django.contrib.auth.models import User
from django.db import transaction

from cbir_common.errors import InputError
from cbir_common.jobs.models import STOPPED, Job
from cbir_common.jobs.services import enqueue
from cbir_common.jobs.work import Work
from cbir_common.wording import counted
from judging.evaluation.rankings import UNJUDGED
from judging.evaluation.trec import Qrels, read_qrels
from judging.exchange.drafts import Draft
from judging.exchange.label_drafts import ARRAYS, LabelImport
from judging.exchange.matching import UNKNOWN, match, nothing_matches
from judging.judgments.recording import import_labels
from judging.scoring.tables import tables_of
from judging.setup import copies, judges
from judging.setup.outside_ids import image_names, query_names
from judging.studies.locks import lock
from judging.studies.models import Study, Topic

MAX_BYTES = 256 << 20
MAX_LABELS = 1_000_000
QUICK_UP_TO = 20_000


def stage_label_file(study: Study, source: str, file: IO[bytes], topic: Topic | None = None) -> Draft:
    """`topic` serves a table without a topic column."""
    qrels = read_qrels(file, source, MAX_BYTES, topic=str(topic or ""))
    given = qrels.labels.filter(pl.col("label") != UNJUDGED)
    if given.is_empty():
        raise InputError(f"{source} holds no labels: each is negative, which means unjudged.")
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
    if known.is_empty():
        raise InputError(f"No line of {source} has both a topic and an image of this study.")
    grade = pl.col("label")
    merged = known.group_by("topic", "image").agg(
        pl.col("line", "id").last(), lowest=grade.min(), relevant=grade.max()
    )
    about = {
        "queries": topic_summary,
        "images": image_summary,
        "unjudged": qrels.unrated + len(qrels.labels) - len(given),
        "unknown": len(given) - len(known),
        "merged": len(known) - len(merged),
        "grades": _grades(qrels, known["label"], merged),
    }
    return _stage(study, source, [merged[name].to_numpy() for name in ARRAYS], about)


def _grades(qrels: Qrels, grades: pl.Series, merged: pl.DataFrame) -> list[dict[str, Any]]:
    """Each grade with its count and, if relevance cannot start at it, the reason."""
    mixed = merged.filter(pl.col("lowest") < pl.col("relevant")).sort("line")
    rows = []
    for grade, count in sorted(grades.value_counts().rows()):
        clash = ""
        for one in mixed.filter(pl.col("lowest") < grade, pl.col("relevant") >= grade).head(1).to_dicts():
            cause = f"an earlier line gives “{one['id']}” another label. A topic's queries share labels."
            clash = str(qrels.lines.error_at(one["line"], cause))
        rows.append({"grade": grade, "count": count, "clash": clash})
    if (clashes := [row["clash"] for row in rows if row["grade"]]) and all(clashes):
        raise InputError(clashes[0])
    return rows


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
    _check_count(size := len(arrays[0]))
    preview = {"kind": "labels", "source": source, "size": size}
    return Draft.save(study.pk, preview | about, dict(zip(ARRAYS, arrays, strict=True)))


def accept_labels(chosen: LabelImport, user: User) -> Job:
    study, key = chosen.study, f"import:{chosen.draft.token}"
    if not chosen.labels:
        raise InputError("The topics of these labels have been deleted.")
    params = {
        "study_id": study.pk,
        "token": chosen.draft.token,
        "origin": chosen.origin,
        "level": chosen.level,
        "replaces": chosen.replaces.pk if chosen.replaces else None,
    }
    queue = "quick" if chosen.preview["size"] <= QUICK_UP_TO else "bulk"
    title = f"Import labels from {chosen.origin}"
    with transaction.atomic():
        lock(study)
        return confirmed(study, chosen.draft) or enqueue(
            add_labels, title, params, queue=queue, scope=study.scope, owner=user, key=key
        )


def confirmed(study: Study, draft: Draft) -> Job | None:
    """The job that is importing the draft, or has done so."""
    return Job.objects.filter(scope=study.scope, params__token=draft.token).exclude(state__in=STOPPED).first()


def add_labels(
    work: Work, study_id: int, token: str, origin: str, level: int | None = None, replaces: int | None = None
) -> None:
    study, draft = Study.objects.get(pk=study_id), Draft(study_id, token)
    chosen = LabelImport(study, draft, origin, level, study.judges.get(pk=replaces) if replaces else None)
    if twin := chosen.twin():
        work.finish({"summary": f"Nothing was added: “{twin}” holds all of these labels already."})
    else:
        _add(work, chosen)
    draft.discard()


def _add(work: Work, chosen: LabelImport) -> None:
    by_topic = chosen.labels
    with work.transaction():
        lock(chosen.study)
        name = chosen.free_name()
        summary = f"{counted(sum(map(len, by_topic.values())), 'label')} came in as “{name}”."
        if chosen.replaces:
            judges.switch(chosen.replaces, counts=False)
            summary += f" “{chosen.replaces}” is set aside."
        for topic, relevant in by_topic.items():
            import_labels(topic, relevant, name, work.job.owner)
            copies.follow_labels(topic)
        work.finish({"summary": summary})
