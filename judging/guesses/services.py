"""What every source of guesses shares: adding its row, storing guesses, the switch, and deleting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.db import transaction
from django.db.models import F

from cbir_common.errors import Deleted, InputError
from cbir_common.jobs import services as jobs
from judging.guesses.models import Guesser, TopicGuesses
from judging.guesses.reading import Grades, Ids, guesses_of, pools_of, top_grade
from judging.runs.engines import secrets
from judging.runs.pools import IMAGE_ID, SCORE
from judging.studies.locks import lock
from judging.studies.models import Study
from judging.studies.revisions import raise_revisions

MAX_GUESSERS = 10
MAX_NAME_LENGTH = 200
MAX_PROMPT_LENGTH = 5000
TOPICS_AT_ONCE = 100


@dataclass(frozen=True)
class Said:
    """About some images of a topic, under that version of its criteria."""

    topic_id: int
    criteria_version: int
    images: Ids
    grades: Grades
    inputs: str = ""
    """If given, this is all that the model says about the topic."""


def save(guesser: Guesser) -> None:
    """The caller holds the study's lock."""
    others = list(guesser.study.guessers.exclude(pk=guesser.pk).values_list("name", flat=True))
    if not (guesser.name.strip() and guesser.name.isprintable() and len(guesser.name) <= MAX_NAME_LENGTH):
        raise InputError(f"A model needs a name of 1 to {MAX_NAME_LENGTH} characters, on one line.")
    if guesser.name in others:
        raise InputError(f"The study already has guesses named “{guesser}”. Choose another name.")
    if len(others) >= MAX_GUESSERS:
        raise InputError(f"A study holds the guesses of at most {MAX_GUESSERS} models.")
    guesser.save()


def locked(guesser: Guesser) -> Guesser:
    """As it is now, and stays until the transaction ends."""
    lock(guesser.study)
    if not (found := Guesser.objects.filter(pk=guesser.pk).select_related("study", "job").first()):
        raise Deleted("These guesses were deleted.")
    return found


def for_job(guesser_id: int) -> Guesser:
    if not (guesser := Guesser.objects.filter(pk=guesser_id).select_related("study__collection").first()):
        raise Deleted("These guesses were deleted.")
    return guesser


def store(guesser: Guesser, said: Sequence[Said]) -> None:
    """In a transaction. It takes the place of what was said about the same images under the same criteria."""
    top = top_grade(guesser.study)
    if top_grade(locked(guesser).study) != top:
        raise InputError("The study's scale has changed in the meantime. Start again.")
    present = set(raise_revisions([one.topic_id for one in said]))
    stored = guesser.guesses.filter(topic__in=present)
    stored.filter(topic__in=[one.topic_id for one in said if one.inputs]).delete()
    earlier = {(row.topic_id, row.criteria_version): row.arrays for row in stored.filter(top_grade=top)}
    rows = []
    for one in said:
        if one.topic_id in present:
            old = earlier.get((one.topic_id, one.criteria_version), (one.images[:0], one.grades[:0]))
            images, first = np.unique(np.concatenate([one.images, old[0]]), return_index=True)
            grades = np.concatenate([one.grades, old[1]])[first]
            rows.append(
                TopicGuesses(
                    guesser=guesser,
                    topic_id=one.topic_id,
                    criteria_version=one.criteria_version,
                    top_grade=top,
                    images=images.astype(IMAGE_ID).tobytes(),
                    grades=grades.astype(SCORE).tobytes(),
                    guessed=int(np.count_nonzero(grades >= 0)),
                    inputs=one.inputs,
                )
            )
    stored.exclude(top_grade=top).delete()
    TopicGuesses.objects.bulk_create(
        rows,
        update_conflicts=True,
        update_fields=["images", "grades", "guessed"],
        unique_fields=["guesser", "topic", "criteria_version"],
    )
    Guesser.objects.filter(pk=guesser.pk).update(version=F("version") + 1)


def _announce(guesser: Guesser) -> None:
    # Every topic: one without guesses is also estimated from what the others teach.
    raise_revisions(list(guesser.study.topics.values_list("pk", flat=True)))


@transaction.atomic
def switch(guesser: Guesser, counts: bool) -> None:
    if locked(guesser).counts != counts:
        Guesser.objects.filter(pk=guesser.pk).update(counts=counts, version=F("version") + 1)
        _announce(guesser)
    guesser.refresh_from_db()


def delete(guesser: Guesser) -> None:
    if guesser.job:
        jobs.cancel(guesser.job)
    with transaction.atomic():
        guesser = locked(guesser)
        _announce(guesser)
        guesser.delete()
    secrets.remove(guesser.study_id, guesser.secret_file)


def listed(study: Study) -> list[Guesser]:
    """Each with `pooled` and `guessed`: the pool's pairs of topic and image, and those that it guessed."""
    guessers = list(study.guessers.select_related("study", "job"))
    pools = pools_of(study) if guessers else {}
    found = np.hstack([np.zeros((len(guessers), 0)), *guesses_of(guessers, pools).values()])
    for guesser, grades in zip(guessers, found, strict=True):
        vars(guesser).update(pooled=len(grades), guessed=int(np.count_nonzero(grades >= 0)))
    return guessers
