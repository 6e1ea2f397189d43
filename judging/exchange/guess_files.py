"""A model's grades from a file, the pairs to make such a file from, and any model's guesses as a download."""

from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction

from cbir_common.batches import batched
from cbir_common.errors import InputError
from cbir_common.jobs.models import STOPPED, Job
from cbir_common.jobs.services import enqueue
from cbir_common.jobs.work import Work
from cbir_common.tables import csv_chunks
from cbir_common.trec_ids import encode_id
from cbir_common.wording import counted
from judging.exchange.drafts import Draft
from judging.exchange.exports import Text
from judging.exchange.label_drafts import LabelImport
from judging.guesses import services
from judging.guesses.briefs import briefs_of, union
from judging.guesses.models import Guesser
from judging.guesses.reading import Ids, guesses_of, pools_of
from judging.judgments.models import PoolItem
from judging.setup.outside_ids import query_ids
from judging.studies.locks import lock
from judging.studies.models import Query, Study
from retrieval.collections.models import Image


def draft_of(study: Study, token: str) -> Draft:
    """Its name keeps it from being confirmed as labels."""
    return Draft(study.pk, f"guesses-{token}")


def stage(study: Study, source: str, file: IO[bytes]) -> str:
    """Reads and matches it as a file of labels. Returns the token of its draft."""
    from judging.exchange.earlier_labels import stage_label_file

    read = stage_label_file(study, source, file)
    if (preview := read.preview()).get("setups") or preview.get("ignored"):
        read.discard()
        raise InputError(f"{source} has easy, hard or junk images, which are ground truth and no grades.")
    read.path.rename(draft_of(study, read.token).path)
    return read.token


def covered(chosen: LabelImport) -> dict[str, int]:
    """How many pairs the pool has, and how many of them the file grades."""
    topics, images, _ = chosen.arrays
    pools = pools_of(chosen.study)
    stride = int(max(chosen.study.last_image_id, images.max())) + 1
    pooled = union(pk * stride + ids for pk, ids in pools.items())
    return {"pooled": len(pooled), "guessed": int(np.isin(pooled, topics * stride + images).sum())}


def confirmed(study: Study, draft: Draft) -> Job | None:
    return Job.objects.filter(scope=study.scope, params__token=draft.token).exclude(state__in=STOPPED).first()


@transaction.atomic
def accept(chosen: LabelImport, prompt: str, user: User) -> Job:
    """`chosen.origin` names the model. A further file of that model adds to its guesses."""
    study = chosen.study
    chosen.require_choices()
    lock(study)
    if job := confirmed(study, chosen.draft):
        return job
    guesser = study.guessers.filter(source=Guesser.Source.FILE, name=chosen.origin).first()
    if not guesser:
        # It counts once all of it is stored.
        fields = {"name": chosen.origin, "model": chosen.origin, "prompt": prompt, "counts": False}
        services.save(guesser := Guesser(study=study, source=Guesser.Source.FILE, **fields))
    elif prompt and prompt.splitlines() != guesser.prompt.splitlines():
        raise InputError(f"The guesses of “{guesser}” came from another prompt. Give these another name.")
    params = {
        "guesser_id": guesser.pk,
        "token": chosen.draft.token,
        "level": chosen.level,
        "grades": list(chosen.grades.items()),
    }
    job = enqueue(add_guesses, f"Import the guesses of {guesser}", params, scope=study.scope, owner=user)
    Guesser.objects.filter(pk=guesser.pk).update(job=job)
    return job


def add_guesses(
    work: Work, guesser_id: int, token: str, level: int | None, grades: Sequence[tuple[int, int]]
) -> None:
    guesser = services.for_job(guesser_id)
    study, draft = guesser.study, Draft(guesser.study_id, token)
    rows = LabelImport(study, draft, guesser.name, level, None, dict(grades)).rows
    versions = dict(study.topics.values_list("pk", "criteria_version"))
    said = [
        services.Said(pk, versions[pk], part[:, 1], part[:, 2].astype(np.float32))
        for part in np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1)
        if (pk := int(part[0, 0])) in versions
    ]
    for some in batched(said, services.TOPICS_AT_ONCE):
        with work.batch():
            services.store(guesser, some)
    with work.transaction():
        services.switch(guesser, counts=True)
        count = sum(len(one.images) for one in said)
        work.finish({"summary": f"{counted(count, 'grade')} came in.", "guesser_id": guesser.pk})
    draft.discard()


def _images(ids: Ids) -> dict[int, Image]:
    return Image.objects.only("name", "title", "address").in_bulk(ids.tolist())


def pairs(study: Study, judged_too: bool) -> Text:
    """With a grade in each row, it can be imported as it is."""
    pools = pools_of(study)
    labelled = PoolItem.objects.filter(topic__study=study, grade__isnull=False)
    judged = set() if judged_too else set(labelled.values_list("topic", "image"))
    queries = list(Query.objects.filter(topic__study=study).select_related("topic"))
    ids, first = query_ids(queries), {one.topic_id: one for one in reversed(queries) if not one.withdrawn}
    briefs, images = briefs_of(pools), _images(union(pools.values()))

    def rows() -> Iterator[list[str]]:
        for pk, brief in briefs.items():
            about = first[pk].topic.title, "\n".join(brief.texts), brief.criteria
            for image in (images[one] for one in pools[pk].tolist() if (pk, one) not in judged):
                address = image.address if image.has_url else ""
                yield [ids[first[pk].pk], encode_id(image.name), "", *about, image.title, address]

    header = ["query", "image", "grade", "topic title", "typed queries", "criteria", "image title", "address"]
    return csv_chunks(header, rows())


def model_labelled(guesser: Guesser) -> Iterator[tuple[str, Text]]:
    """Its column has a heading that no import takes for labels."""
    study = guesser.study
    pools, titles = pools_of(study), dict(study.topics.values_list("pk", "title"))
    images = _images(union(pools.values()))
    rows = (
        (titles[pk], images[image].name, round(grade, 3), guesser.model)
        for pk, grades in guesses_of([guesser], pools).items()
        for image, grade in zip(pools[pk].tolist(), grades[0].tolist(), strict=True)
        if grade >= 0
    )
    yield "model-labelled.csv", csv_chunks(["topic", "image", "model's guess", "model"], rows)
    about = [
        "These grades are model-labelled. They are a model's guesses, and no person's judgments.",
        f"Study: {study}",
        f"Scale: {', '.join(f'{grade} = {name}' for grade, name in enumerate(study.scale))}",
        f"Model: {guesser.model}",
        f"Prompt: {guesser.prompt or 'not given'}",
    ]
    yield "about.txt", [f"{line}\n" for line in about]
