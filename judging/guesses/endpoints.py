"""Guesses from a vision model on a listed host. Nothing is sent until somebody sets a cap and starts."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F

from cbir_common.batches import batched
from cbir_common.errors import InputError
from cbir_common.jobs import services as jobs
from cbir_common.jobs.work import Work
from cbir_common.wording import counted
from judging.guesses import services
from judging.guesses.briefs import await_pictures, briefs_of, digests_of, never_shown, union
from judging.guesses.models import UNANSWERED, Guesser
from judging.guesses.reading import Ids, looked_up, ranked_pools, rows_of
from judging.guesses.vision import PROMPT, Answer, Grader, Pair
from judging.runs.engines import secrets
from judging.runs.engines.calling import MOST_FAILURES_IN_A_ROW, NOT_ASKED
from judging.studies.locks import lock
from judging.studies.models import MAX_DEPTH, Study
from retrieval.collections import hosts, http

FIELDS = ("name", "url", "model", "prompt", "temperature", "concurrency", "timeout")
MAX_TIMEOUT = 600
MAX_REQUESTS = 1_000_000
USUAL_CAP = 5000
MOST_UNREADABLE_IN_A_ROW = 100
PAIRS_A_THREAD = 16
"""Between rounds of this many no request is under way, so the job can give way without losing an answer."""


def new_endpoint(study: Study) -> Guesser:
    return Guesser(study=study, source=Guesser.Source.ENDPOINT, prompt=PROMPT)


@transaction.atomic
def save_endpoint(stored: Guesser, fields: Mapping[str, Any], key: str | None) -> Guesser:
    """A `key` of None keeps the stored one, as long as the address stays on its host."""
    lock(stored.study)
    guesser = services.locked(stored) if stored.pk else stored
    if guesser.busy:
        raise InputError("The model is being asked. Cancel that first.")
    url, secret_file, asked = guesser.url, guesser.secret_file, (guesser.model, guesser.prompt.splitlines())
    for name, value in fields.items():
        setattr(guesser, name, value)
    if not guesser.model.strip():
        raise InputError("Name the model as its server does.")
    guesser.name = guesser.name or guesser.model
    Grader(guesser, {})
    if key and not secrets.VALUE.fullmatch(key):
        raise InputError("A key is one line of plain letters, digits and signs.")
    changed = asked != (guesser.model, guesser.prompt.splitlines())
    if guesser.pk and guesser.guesses.filter(guessed__gt=0).exists():
        if changed:
            raise InputError("Guesses keep the model and instructions that made them. Connect another model.")
    elif guesser.pk and (changed or url != guesser.url):
        guesser.guesses.all().delete()
    if key is not None or (secret_file and not secrets.same_host(url, guesser.url)):
        guesser.secret_file = (
            secrets.write(guesser.study_id, {"Authorization": f"Bearer {key}"}) if key else ""
        )
        transaction.on_commit(lambda: secrets.remove(guesser.study_id, secret_file))
    services.save(guesser)
    return guesser


@dataclass(frozen=True)
class Outstanding:
    """The pairs that have no answer under the present criteria. Those that the runs rank best come first."""

    topics: Ids
    images: Ids
    unreadable: int

    def __len__(self) -> int:
        return len(self.images)

    @property
    def usual_cap(self) -> int:
        """With room for tries that fail."""
        return min(math.ceil(len(self) * 1.1), USUAL_CAP)

    def pairs(self, most: int) -> list[Pair]:
        """The first ones. A topic's images that have the same bytes are one pair."""
        topics, images = self.topics[:most].tolist(), self.images[:most]
        briefs, digests, same = briefs_of(set(topics)), digests_of(np.unique(images)), defaultdict(list)
        for topic_id, image in zip(topics, images.tolist(), strict=True):
            if topic_id in briefs and image in digests:
                same[topic_id, digests[image]].append(image)
        return [Pair(briefs[topic_id], digest, ids) for (topic_id, digest), ids in same.items()]


def outstanding(guesser: Guesser) -> Outstanding:
    pools, unreadable, parts = ranked_pools(guesser.study), 0, [np.zeros((3, 0), np.int64)]
    current = rows_of([guesser], pools).filter(criteria_version=F("topic__criteria_version"))
    said = {row.topic_id: row.arrays for row in current}
    for topic_id, (ids, ranks) in pools.items():
        images, grades = said.get(topic_id, (ids[:0], np.zeros(0, np.float32)))
        found, known = looked_up(images, grades, ids), np.isin(ids, images)
        unreadable += int(np.count_nonzero(known & np.isnan(found)))
        # Those that failed before go last, or they could stop every try before the others are asked.
        part = np.stack([np.full(len(ids), topic_id), ids, ranks + known * MAX_DEPTH])
        parts.append(part[:, ~known | (found == UNANSWERED)])
    rows = np.hstack(parts)
    rows = rows[:, ~np.isin(rows[1], never_shown(guesser.study, np.unique(rows[1])))]
    order = np.argsort(rows[2], kind="stable")
    return Outstanding(rows[0, order], rows[1, order], unreadable)


@transaction.atomic
def start(stored: Guesser, user: User | None, most_requests: int) -> Guesser:
    """While it is being asked, doing this again allows nothing more."""
    guesser = services.locked(stored)
    Grader(guesser)
    if not guesser.busy:
        params, title = {"guesser_id": guesser.pk}, f"Ask {guesser} for guesses"
        guesser.job = jobs.enqueue(
            ask_pool, title, params, queue="bulk", scope=guesser.study.scope, owner=user
        )
        guesser.requests_left = most_requests
        guesser.save(update_fields=["job", "requests_left"])
    return guesser


def ask_pool(work: Work, guesser_id: int) -> dict[str, Any]:
    guesser = services.for_job(guesser_id)
    if guesser.job_id != work.job.pk:
        raise InputError("The model has been asked again since. Go on from the page of its guesses.")
    grader, left = Grader(guesser), outstanding(guesser)
    grader.requests_left = guesser.requests_left
    await_pictures(work, guesser.study, union([left.images[: guesser.requests_left]]))
    pairs, failure = left.pairs(guesser.requests_left), ""
    done, unreadable = work.job.done, list[str]()
    total = done + len(pairs)
    work.progress(done, total)
    for some in batched(pairs, PAIRS_A_THREAD * guesser.concurrency):
        some, answers = _still_allowed(guesser, some), list[Answer]()
        with closing(grader.batches(some)) as batches:
            for batch in batches:
                answers += batch
                # This also ends the asking when the job has been cancelled.
                with work.transaction():
                    _store(guesser, batch)
                    Guesser.objects.filter(pk=guesser.pk).update(requests_left=grader.requests_left)
                    work.progress(done := done + len(batch), total)
        failure = next((one.failure for one in answers if one.failure not in ("", NOT_ASKED)), failure)
        if len(answers) < len(some) or not grader.requests_left or _all_failed(answers):
            break
        unreadable += [answer.text for answer in answers if not answer.failure]
        if any(answer.grade >= 0 for answer in answers):
            unreadable.clear()
        _require_sense(guesser, unreadable)
        if done < total and not grader.paused and work.keeps_others_waiting:
            work.requeue()
    return _outcome(guesser, failure, capped=not grader.requests_left)


def _still_allowed(guesser: Guesser, pairs: list[Pair]) -> list[Pair]:
    """Asking can take hours, in which a host may be unlisted or a picture withdrawn."""
    http.listed_target(guesser.url, hosts.listed(), f"{Grader.subject} is on")
    withdrawn = set(guesser.study.withdrawn_images.values_list("pk", flat=True))
    return [pair for pair in pairs if not withdrawn.issuperset(pair.image_ids)]


def _all_failed(answers: Sequence[Answer]) -> bool:
    return bool(answers) and all(answer.failure for answer in answers)


def _store(guesser: Guesser, answers: Sequence[Answer]) -> None:
    by_topic: defaultdict[tuple[int, int], dict[int, float]] = defaultdict(dict)
    for answer in answers:
        if answer.failure != NOT_ASKED:
            brief = answer.pair.brief
            by_topic[brief.topic_id, brief.criteria_version] |= dict.fromkeys(
                answer.pair.image_ids, answer.grade
            )
    said = [
        services.Said(*topic, np.array(list(grades)), np.array(list(grades.values()), np.float32))
        for topic, grades in by_topic.items()
    ]
    if said:
        services.store(guesser, said)


def _require_sense(guesser: Guesser, texts: Sequence[str]) -> None:
    """`texts` are the latest answers, which hold no grade. Such pairs are never asked about again."""
    if len(texts) >= MOST_FAILURES_IN_A_ROW and not guesser.guesses.filter(guessed__gt=0).exists():
        raise InputError(
            f"None of {len(texts)} answers was a grade, so the asking has stopped. The model said, "
            f"for example: “{texts[0]}”. Change the instructions, the model or the address."
        )
    if len(texts) >= MOST_UNREADABLE_IN_A_ROW:
        raise InputError(
            f"None of the last {len(texts)} answers was a grade, so the asking has stopped. The model said, "
            f"for example: “{texts[-1]}”. Check its server before you ask for the rest."
        )


def _outcome(guesser: Guesser, failure: str, capped: bool) -> dict[str, Any]:
    left = outstanding(guesser)
    if failure and left:
        raise InputError(f"{counted(len(left), 'picture')} got no answer. {failure}")
    notes = [f"{counted(left.unreadable, 'answer')} held no grade."] if left.unreadable else []
    if left:
        notes.append(f"{'The cap is reached. ' * capped}Still to ask: {counted(len(left), 'picture')}.")
    return {"summary": " ".join(notes), "unreadable": left.unreadable, "left": len(left)}
