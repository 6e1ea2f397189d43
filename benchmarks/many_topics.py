"""A study of many topics, each with one typed query, written straight into the tables. It needs Django."""

import uuid
from itertools import repeat
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import Model
from django.utils import timezone

from judging.judgments.models import Judgment, PoolItem, verdict_of
from judging.runs import pools
from judging.runs.models import Pool, Ranking
from judging.runs.services import new_run
from judging.setup.members import set_role
from judging.setup.services import create_study
from judging.studies.models import Criteria, Query, Study, Topic
from retrieval.collections.models import Blob, Collection, Image

IMAGES = 20_000
TAGS = ("head", "torso", "tail", "brand", "colour")
GRADES = ["Irrelevant", "Related", "Good", "Perfect"]


def insert(model: type[Model], **columns: Any) -> None:
    """A row for each value of the columns. Other fields take their default. Quicker than `bulk_create`."""
    fields = [
        field for field in model._meta.concrete_fields if field.name in columns or not field.primary_key
    ]

    def values(field: Any) -> Any:
        if field.name not in columns:
            return repeat(field.get_db_prep_save(field.get_default(), connection))
        if isinstance(given := columns[field.name], np.ndarray):
            return given.tolist()
        return [field.get_db_prep_save(value, connection) for value in given]

    names = ", ".join(connection.ops.quote_name(str(field.column)) for field in fields)
    with connection.cursor() as cursor:
        sql = f"INSERT INTO {model._meta.db_table} ({names}) VALUES ({', '.join(['%s'] * len(fields))})"
        cursor.executemany(sql, list(zip(*map(values, fields), strict=False)))


def _ids(rows: Any) -> np.ndarray:
    return np.array(rows.order_by("pk").values_list("pk", flat=True))


def make_collection(images: int = IMAGES, name: str = "generated") -> Collection:
    """Its images have rows and no files."""
    collection = Collection.objects.create(name=name, image_count=images)
    blob, _ = Blob.objects.get_or_create(digest="0" * 64, defaults={"width": 1, "height": 1, "size": 1})
    Image.objects.bulk_create(Image(collection=collection, name=f"{n}.jpg", blob=blob) for n in range(images))
    return collection


@transaction.atomic
def make_study(
    owner: User,
    topics: int,
    runs: int = 10,
    depth: int = 10,
    judged: float = 1.0,
    graded: bool = False,
    judgments: bool = True,
    collection: Collection | None = None,
) -> Study:
    """Each topic pools up to 2.5 × `depth` images, and later runs are better.

    The share `judged` of the pool has labels. With `judgments` each has its judgment, by the user
    `assessor-0`, `assessor-1` or `assessor-2`.
    """
    random, width = np.random.default_rng(0), depth * 5 // 2
    collection = collection or make_collection(name=f"generated {Collection.objects.count()}")
    study = create_study(f"{topics} topics", collection, owner, depth=depth)
    if graded:
        study.scale, study.threshold = GRADES, 2
        study.save()
    insert(Topic, study=np.full(topics, study.pk), title=(texts := [f"query {n}" for n in range(topics)]))
    topic_ids = _ids(study.topics)
    insert(Criteria, topic=topic_ids, version=np.ones(topics, int))
    tags = [[TAGS[n % 3], *TAGS[3 + n % 7 : 4 + n % 7]] for n in range(topics)]
    outside = [f"q{n}" for n in range(topics)]
    insert(
        Query,
        topic=topic_ids,
        name=texts,
        text=texts,
        tags=tags,
        outside_id=outside,
        near_copies=[[]] * topics,
    )
    query_ids, ids = _ids(Query.objects.filter(topic__study=study)), _ids(collection.images)

    steps = random.integers(1, max(len(ids) // width, 2), (topics, width))
    candidates = ids[(random.integers(len(ids), size=(topics, 1)) + steps.cumsum(axis=1)) % len(ids)]
    grades = random.choice(len(GRADES), (topics, width), p=[0.5, 0.2, 0.2, 0.1])
    liking = grades * np.linspace(0.2, 0.6, runs)[:, None, None] + random.normal(size=(runs, topics, width))
    places = np.argsort(-liking, axis=2)[:, :, :depth]
    ranked = candidates[np.arange(topics)[:, None], places].astype(pools.IMAGE_ID)
    run_ids = [new_run(study, f"run {n}", owner, finished=timezone.now()).pk for n in range(runs)]
    scores = np.arange(depth, 0, -1, pools.SCORE).tobytes()
    insert(
        Ranking,
        run=np.repeat(run_ids, topics),
        query=np.tile(query_ids, runs),
        images=[row.tobytes() for row in ranked.reshape(-1, depth)],
        scores=[scores] * (runs * topics),
    )
    insert(
        Pool,
        topic=topic_ids,
        run_ids=[run_ids] * topics,
        incomplete_run_ids=[[]] * topics,
        query_ids=query_ids[:, None].tolist(),
        own_images=[[[]]] * topics,
        depth=np.full(topics, depth),
        images=[ranked[:, at].tobytes() for at in range(topics)],
    )
    pooled = np.zeros((topics, width), bool)
    pooled[np.arange(topics)[:, None], places] = True
    given = grades[pooled] if graded else (grades[pooled] >= 2).astype(int)
    _label(study, topic_ids[pooled.nonzero()[0]], candidates[pooled], given, judged, judgments)
    return study


def _label(
    study: Study, topics: np.ndarray, images: np.ndarray, grades: np.ndarray, judged: float, judgments: bool
) -> None:
    priority, draw = np.random.default_rng(1).random((2, len(images)))
    done, relevant = priority < judged, grades >= study.threshold
    insert(
        PoolItem,
        topic=topics,
        image=images,
        pooled=np.ones(len(images), bool),
        priority=priority,
        overlap_draw=draw,
        label=np.where(done, relevant.astype(object), None),
        grade=np.where(done, grades.astype(object), None),
        needed=(~done).astype(int),
    )
    people = [User.objects.get_or_create(username=f"assessor-{n}")[0] for n in range(3)]
    for person in people:
        set_role(study, person, "assessor")
    if judgments:
        count, scale = int(done.sum()), len(study.scale)
        verdicts = np.array([str(verdict_of(grade, scale)) for grade in range(scale)])
        insert(
            Judgment,
            key=np.array([uuid.uuid4().hex for _ in range(count)]),
            item=_ids(PoolItem.objects.filter(topic__study=study))[done],
            assessor=np.array([person.pk for person in people])[topics[done] % 3],
            verdict=verdicts[grades[done]],
            source=np.full(count, "blind"),
            criteria_version=np.ones(count, int),
            seconds=np.full(count, 2.0),
        )
