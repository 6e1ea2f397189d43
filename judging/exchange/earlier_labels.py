"""Labels made elsewhere: a file of qrels, or the folders that the images lie in. Each import is a judge."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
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
from judging.exchange import leftovers
from judging.exchange.drafts import Draft
from judging.exchange.label_drafts import ARRAYS, LabelImport
from judging.exchange.matching import UNKNOWN, match, nothing_matches
from judging.judgments import bulk
from judging.judgments.models import PoolItem
from judging.runs import updates
from judging.setup.outside_ids import image_names, query_names
from judging.studies.locks import lock, lock_topics
from judging.studies.models import Judge, Study, Topic

MAX_BYTES = 256 << 20
MAX_LABELS = 1_000_000
MOST_GRADES = 20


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
        "grades": _grades(study, qrels, known["label"], merged),
    }
    return _stage(study, source, [merged[name].to_numpy() for name in ARRAYS], about)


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


def folder_names(study: Study) -> list[str]:
    """Every folder that holds images of the study, at any level."""
    paths = {name.rpartition("/")[0] for name in study.images.values_list("name", flat=True)}
    return sorted({folder for path in paths for folder in path.split("/")} - {""})


def folders_by_title(study: Study) -> dict[Topic, str]:
    """Each topic with the folder that is named like it, if there is one."""
    folders = {folder.casefold(): folder for folder in folder_names(study)}
    return {topic: folders.get(topic.title.casefold(), "") for topic in study.topics.only("title", "study")}


def stage_folders(study: Study, folders: Mapping[int, str], pooled_only: bool = False) -> Draft:
    """Images under a topic's folder are relevant, and those in other folders are not. Takes topic ids."""
    topics = [topic for topic in study.topics.all() if folders.get(topic.pk, "").strip()]
    if not topics:
        raise InputError("Name the folder of at least one topic.")
    filed = dict(study.images.filter(name__contains="/").values_list("pk", "name"))
    under = _images_by_folder(filed)
    others = defaultdict(set)
    if pooled_only:
        pooled = PoolItem.objects.filter(topic__study=study, pooled=True)
        for topic_id, image_id in pooled.values_list("topic", "image"):
            others[topic_id].add(image_id)
    else:
        _check_count(len(filed) * len(topics), " Label only the pooled images of other folders.")
    rows = []
    for topic in topics:
        folder = folders[topic.pk].strip().strip("/")
        if not (inside := under.get(folder.lower())):
            raise InputError(
                f"No image of the study lies in a folder “{folder}”, which was given for {topic}."
            )
        labelled = inside | {image for image in others[topic.pk] if image in filed} if pooled_only else filed
        rows += [(topic.pk, image, study.threshold if image in inside else 0) for image in labelled]
        _check_count(len(rows))
    return _stage(study, "folder names", list(np.array(rows).T), {})


def _images_by_folder(names: Mapping[int, str]) -> dict[str, set[int]]:
    """An image a/b/c.jpg lies in a, in b and in a/b."""
    by_path, under = defaultdict(set), defaultdict(set)
    for image_id, name in names.items():
        by_path[name.rpartition("/")[0].lower()].add(image_id)
    for path, image_ids in by_path.items():
        parts = path.split("/")
        for start, end in combinations(range(len(parts) + 1), 2):
            under["/".join(parts[start:end])] |= image_ids
    return under


def _check_count(count: int, advice: str = "") -> None:
    if count > MAX_LABELS:
        raise InputError(f"That makes {count:,} labels, and one import may hold {MAX_LABELS:,}.{advice}")


def _stage(study: Study, source: str, arrays: list[np.ndarray], about: dict[str, Any]) -> Draft:
    _check_count(size := len(arrays[0]))
    preview = {"kind": "labels", "source": source, "size": size}
    return Draft.save(study.pk, preview | about, dict(zip(ARRAYS, arrays, strict=True)))


def accept_labels(chosen: LabelImport, user: User) -> Job:
    study, key = chosen.study, f"import:{chosen.draft.token}"
    chosen.require_choices()
    if not chosen.topic_ids():
        raise InputError("The topics of these labels have been deleted.")
    params = {
        "study_id": study.pk,
        "token": chosen.draft.token,
        "origin": chosen.origin,
        "level": chosen.level,
        "replaces": chosen.replaces.pk if chosen.replaces else None,
        "grades": list(chosen.grades.items()),
    }
    title = f"Import labels from {chosen.origin}"
    with transaction.atomic():
        lock(study)
        return confirmed(study, chosen.draft) or enqueue(
            add_labels, title, params, scope=study.scope, owner=user, key=key
        )


def confirmed(study: Study, draft: Draft) -> Job | None:
    """The job that is importing the draft, or has done so."""
    return Job.objects.filter(scope=study.scope, params__token=draft.token).exclude(state__in=STOPPED).first()


def add_labels(
    work: Work,
    study_id: int,
    token: str,
    origin: str,
    level: int | None = None,
    replaces: int | None = None,
    grades: Sequence[tuple[int, int]] = (),
) -> None:
    """The labels are stored under a judge who is not seen and does not count. One write then changes both."""
    leftovers.take_turn(work)
    study, draft = Study.objects.get(pk=study_id), Draft(study_id, token)
    replaced = study.judges.get(pk=replaces) if replaces else None
    chosen = LabelImport(study, draft, origin, level, replaced, dict(grades))
    if judge := study.judges.filter(arrival=str(work.job.pk)).first():
        _add(work, chosen, judge, work.job.done)
    elif twin := chosen.twin():
        work.finish({"summary": f"Nothing was added: “{twin}” holds all of these labels already."})
    else:
        count = len(chosen.rows)
        with work.transaction():
            lock(study)
            judge = study.judges.create(origin=chosen.free_name(), counts=False, arrival=str(work.job.pk))
            work.progress(0, count)
        _add(work, chosen, judge, 0)
    draft.discard()


def _add(work: Work, chosen: LabelImport, judge: Judge, done: int) -> None:
    study, rows = chosen.study, chosen.rows
    while some := rows[done : done + work.batch_size].tolist():
        with work.batch():
            lock(study)
            present = set(lock_topics(list({row[0] for row in some})))
            bulk.add_imported([row for row in some if row[0] in present], judge.origin, work.job.owner_id)
            work.progress(done := done + len(some), len(rows))
    topic_ids = chosen.topic_ids()
    summary = f"{counted(int(np.isin(rows[:, 0], topic_ids).sum()), 'label')} came in as “{judge}”."
    with work.transaction():
        lock(study)
        study.judges.filter(pk=judge.pk).update(counts=True, arrival="")
        if chosen.replaces:
            study.judges.filter(pk=chosen.replaces.pk).update(counts=False)
            summary += f" “{chosen.replaces}” is set aside."
        work.finish({"summary": summary}, updates.relabel(study, None if chosen.replaces else topic_ids))
