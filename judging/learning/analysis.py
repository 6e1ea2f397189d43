"""“What matters”: each topic's MAP over all mixes of three descriptors, its weights, and their gain."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, Max, Q, QuerySet, Sum
from numpy.typing import NDArray

from cbir_common.errors import InputError
from cbir_common.jobs.services import enqueue
from cbir_common.jobs.work import Work
from judging.evaluation.measures import measure
from judging.evaluation.rankings import NOT_RELEVANT, RELEVANT, Rankings
from judging.evaluation.significance import ALPHA, holm, holm_level
from judging.learning import profiles
from judging.learning.models import Analysis
from judging.learning.profiles import Examples
from judging.runs.models import Run
from judging.runs.services import queue_runs
from judging.scoring.tables import table_of
from judging.setup.topic_lists import taught, with_query
from judging.studies.models import Study, Topic
from retrieval.engine import methods
from retrieval.engine.feedback import holdout, triangle, weights
from retrieval.engine.feedback.evidence import Evidence
from retrieval.engine.feedback.marks import Marks, evidence
from retrieval.indexes.store import fingerprint
from retrieval.search.refining.profiles import EXAMPLES, WEIGHT_LABELS, answerable
from retrieval.search.services import Opened

VERSION = 2
"""Raise it when findings are worked out another way, so that stored ones are made again."""
METHOD = "classic"
WELL_JUDGED = 0.7
SETTLE_SECONDS = 15
MOST_TOPICS = 500
"""Of a study with more, an even sample answers the question as well."""
NEGLIGIBLE = 0.02
"""A gain in MAP that is real but below this is called too small to matter."""


def stamp_of(study: Study) -> str:
    return fingerprint([VERSION, study.topics.aggregate(Count("pk"), Max("pk"), Sum("revision"))])


def _pictured(study: Study) -> QuerySet[Topic]:
    return taught(study.topics.filter(with_query(Q(withdrawn=False, text=""))))


def current(study: Study, user: User) -> Analysis:
    """The stored analysis. If the study has changed since, another is queued."""
    analysis = Analysis.objects.select_related("job").filter(study=study).first() or Analysis(study=study)
    stamp = stamp_of(study)
    if stamp in (analysis.stamp, analysis.asked) or (analysis.job and analysis.job.active):
        return analysis
    if not (analysis.findings or _pictured(study).exists()):
        return analysis
    with transaction.atomic():
        analysis, _ = Analysis.objects.get_or_create(study=study)
        analysis.asked = stamp
        analysis.job = enqueue(
            analyse,
            "Find what matters",
            {"study_id": study.pk},
            queue="bulk",
            scope=study.scope,
            owner=user,
            key=f"matters:{study.pk}",
            delay=SETTLE_SECONDS if analysis.findings.get("topics") else 0,
        )
        analysis.save(update_fields=["asked", "job"])
    return analysis


@dataclass(frozen=True)
class Studied:
    evidence: Evidence
    folds: NDArray[np.intp]
    unpooled: triangle.Gaps
    findings: dict[str, Any]


def analyse(work: Work, study_id: int) -> None:
    study = Study.objects.select_related("collection").get(pk=study_id)
    stamp, topics = stamp_of(study), list(_pictured(study))
    sample = topics[:: math.ceil(len(topics) / MOST_TOPICS) or 1]
    usable = [one for one in map(profiles.examples_of, sample) if any(one.verdicts.values())]
    studied = []
    if usable:
        opened = profiles.open_study(work, study, METHOD)
        for examples in usable:
            studied += _study_topic(opened, examples, study.depth)
            work.progress(len(studied), len(usable) + 1)
    findings = _findings(studied) if studied else {}
    if findings and len(sample) < len(topics):
        findings["sampled_from"] = len(topics)
    with work.transaction():
        Analysis.objects.filter(study=study).update(stamp=stamp, findings=findings)


def _default() -> NDArray:
    return np.array(list(methods.parse(METHOD).weights.values()))


def _study_topic(opened: Opened, examples: Examples, depth: int) -> list[Studied]:
    pictured = [query for query in examples.queries if query.blob and not query.text]
    if not pictured:
        return []
    search, table = opened.search, table_of(examples.topic)
    corpus, asks = search.corpus, Examples(examples.topic, pictured, {}).asks
    own = [np.array(query.own_images, np.int64) for query in pictured]
    pairs = zip(opened.queries(asks), own, strict=True)
    tops = np.stack([triangle.best(search, query, images, depth) for query, images in pairs], axis=1)
    codes = table.codes(tops)
    counts = (
        np.tile([total - np.sum(table.codes(images) == code) for images in own], len(tops))
        for code, total in ((RELEVANT, table.relevant.sum()), (NOT_RELEVANT, (~table.relevant).sum()))
    )
    precision = measure("map").per_query(Rankings.of(codes.reshape(-1, depth), *counts))

    labelled = examples.topic.items.filter(label__isnull=False, image__blob__isnull=False)
    digests = dict(labelled.values_list("image", "image__blob"))
    # Equal bytes under two names would be found for nothing, so one of them stands for both.
    distinct = {digests.get(image): image for image in examples.verdicts if image in digests}
    marks = Marks.of(corpus, {image: examples.labels[image] for image in distinct.values()})
    marks = marks.sample(WEIGHT_LABELS)
    found = evidence(search, answerable(opened, asks), marks, EXAMPLES)
    items = [digests[image] for image in corpus.ids[marks.rows].tolist()]
    items += [str(query.blob_id) for query in pictured[:EXAMPLES]]
    unpooled = triangle.Gaps(tops, (codes < 0) & (tops != 0) & ~np.isin(tops, table.pool))
    findings = {
        "id": examples.topic.pk,
        "title": examples.topic.title,
        "relevant": int(marks.relevant.sum()),
        "not_relevant": int((~marks.relevant).sum()),
        "map": precision.reshape(len(tops), -1).mean(axis=1).tolist(),
        "judged": (1 - triangle.Gaps(tops, (codes < 0) & (tops != 0)).shares()).tolist(),
    } | {name: values.tolist() for name, values in asdict(weights.estimate(found, _default())).items()}
    folds = np.array([zlib.crc32(digest.encode()) % holdout.FOLDS for digest in items])
    return [Studied(found, folds, unpooled, findings)]


def _findings(studied: Sequence[Studied]) -> dict[str, Any]:
    classic, mixes = methods.parse(METHOD), weights.mixes(3).astype(float).round(4)
    covering = triangle.cover([one.unpooled for one in studied], 1 - WELL_JUDGED)
    findings: dict[str, Any] = {
        "descriptors": list(classic.weights),
        "mixes": mixes.tolist(),
        "topics": [one.findings for one in studied],
        "to_pool": [
            str(classic.with_weights(dict(zip(classic.weights, mixes[at], strict=True)))) for at in covering
        ],
    }
    enough = [one for one in studied if holdout.is_enough(one.evidence)]
    topics = [one.evidence for one in enough]
    outcomes = holdout.compare(topics, [one.folds for one in enough], _default()) if enough else []
    if scored := [(one, outcome) for one, outcome in zip(enough, outcomes, strict=True) if outcome]:
        described = describe([outcome for _, outcome in scored])
        for (one, _), outcome in zip(scored, described, strict=True):
            one.findings["outcome"] = outcome
        single = holdout.learn_all(topics, [np.ones((1, topic.items)) for topic in topics], _default()).single
        findings["overall"] = describe([holdout.overall([outcome for _, outcome in scored])])[0]
        findings |= {"single": single[0].tolist(), "compared": len(scored)}
    return findings


def describe(outcomes: Sequence[holdout.HeldOutScores]) -> list[dict[str, Any]]:
    """As plain data, each gain with a verdict and an interval that allow for the number of topics tested."""
    described: list[dict[str, Any]] = [asdict(outcome) for outcome in outcomes]
    for rival in ("over_equal", "over_single"):
        gains = [getattr(outcome, rival) for outcome in outcomes]
        uncorrected = np.array([gain.p_value for gain in gains])
        errors = NormalDist().inv_cdf(1 - holm_level(uncorrected) / 2)
        for plain, gain, p in zip(described, gains, holm(uncorrected).tolist(), strict=True):
            size = "loss" if gain.mean < 0 else "small" if gain.mean < NEGLIGIBLE else "gain"
            plain[rival] |= {
                "low": gain.mean - errors * gain.error,
                "high": gain.mean + errors * gain.error,
                "p": p,
                "verdict": size if p < ALPHA else "none",
            }
    return described


@transaction.atomic
def pool_mixes(study: Study, user: User) -> list[Run]:
    """Queues the few mixes whose results bring every mix of every topic into the pool, for the most part."""
    analysis = Analysis.objects.filter(study=study).first()
    wanted = analysis.findings.get("to_pool", []) if analysis else []
    present = set(study.runs.filter(withdrawn=False).values_list("method", "last_image_id"))
    if not (new := [method for method in wanted if (method, study.last_image_id) not in present]):
        raise InputError("These mixes are in the pool already. Judge it, and they will be scored in full.")
    return queue_runs(study, new, user)
