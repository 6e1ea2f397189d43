"""Labels made elsewhere: a file of qrels, or the folders that the images lie in. Each import is a judge."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import IO

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction

from cbir_common.batches import batched
from cbir_common.errors import InputError
from cbir_common.jobs.models import STOPPED, Job
from cbir_common.jobs.services import enqueue
from cbir_common.jobs.work import Work
from cbir_common.wording import counted
from judging.exchange import leftovers
from judging.exchange.drafts import Draft
from judging.exchange.label_drafts import ARRAYS, LabelImport
from judging.exchange.label_files import Matched, read_labels
from judging.judgments import bulk
from judging.judgments.models import PoolItem
from judging.setup import judges
from judging.studies.locks import TOPICS_AT_ONCE, lock, lock_topics
from judging.studies.models import GroundTruth, Judge, Study, Topic
from judging.studies.truths import NO_TRUTH, Truth

MAX_LABELS = 1_000_000


def stage_label_file(study: Study, source: str, file: IO[bytes], topic: Topic | None = None) -> Draft:
    """`topic` serves a table without a topic column."""
    return _stage(study, source, read_labels(study, source, file, str(topic or "")))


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
    arrays = dict(zip(ARRAYS, np.array(rows).T, strict=True))
    return _stage(study, "folder names", {"": ({"size": len(rows)}, arrays)})


def _images_by_folder(names: Mapping[int, str]) -> dict[str, set[int]]:
    """An image a/b/c.jpg lies in a, in b and in a/b."""
    by_path = defaultdict(set)
    under: defaultdict[str, set[int]] = defaultdict(set)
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


def _stage(study: Study, source: str, readings: Mapping[str, Matched]) -> Draft:
    setups = {setup: about for setup, (about, _) in readings.items()}
    _check_count(max(about["size"] + about.get("ignored", 0) for about in setups.values()))
    preview = {"kind": "labels", "source": source, "last_image_id": study.last_image_id}
    arrays = {name + setup: array for setup, (_, some) in readings.items() for name, array in some.items()}
    return Draft.save(study.pk, preview | setups.get("", {"setups": setups}), arrays)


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
        "complete": bool(chosen.complete),
        "setup": chosen.setup,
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
    complete: bool = False,
    setup: str = "",
) -> None:
    """The labels are stored under a judge who is not seen and does not count. One write then changes both."""
    leftovers.take_turn(work)
    study, draft = Study.objects.get(pk=study_id), Draft(study_id, token)
    replaced = study.judges.get(pk=replaces) if replaces else None
    chosen = LabelImport(study, draft, origin, level, replaced, dict(grades), complete, setup)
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
    store_truths(work, judge, {pk: chosen.truth_of(pk) for pk in topic_ids})
    if chosen.complete:
        summary += " What it does not list is not relevant."
    if ignored := sum(len(chosen.truth_of(pk).ignored) for pk in topic_ids):
        summary += f" The rankings lose {counted(ignored, 'ignored image')}."
    with work.transaction():
        lock(study)
        study.judges.filter(pk=judge.pk).update(counts=True, arrival="")
        if chosen.replaces:
            study.judges.filter(pk=chosen.replaces.pk).update(counts=False)
            summary += f" “{chosen.replaces}” is set aside."
        switched = [judge, chosen.replaces] if chosen.replaces else [judge]
        updating = judges.follow(study, switched, None if chosen.replaces else topic_ids)
        work.finish({"summary": summary}, updating)


def store_truths(work: Work, judge: Judge, truths: Mapping[int, Truth]) -> None:
    """Takes topic ids. Those that the judge has are passed over, so a job can resume."""
    stored = set(judge.truths.values_list("topic", flat=True))
    left = [pk for pk, truth in truths.items() if truth != NO_TRUTH and pk not in stored]
    for some in batched(left, TOPICS_AT_ONCE):
        with work.batch():
            lock(judge.study)
            topics = Topic.objects.filter(pk__in=lock_topics(some)).values_list("pk", "criteria_version")
            GroundTruth.objects.bulk_create(
                GroundTruth(judge=judge, topic_id=pk, criteria_version=version, **truths[pk]._asdict())
                for pk, version in topics
            )
