"""What each tolerance costs in a study's MAP. Rankings are stored once, and scored as the labels change."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from django.conf import settings
from django.contrib.auth.models import User

from cbir_common.errors import InputError
from cbir_common.jobs.models import Job
from cbir_common.jobs.services import enqueue
from cbir_common.jobs.work import Work
from judging.evaluation.measures import measure
from judging.runs import query_vectors
from judging.runs.models import Run
from judging.runs.services import active_queries
from judging.scoring.run_sets import run_set_of
from judging.studies.models import Query, Study
from retrieval.distance_lab import lab
from retrieval.engine import storage
from retrieval.indexes.distances.models import Fit
from retrieval.indexes.store import fingerprint

KEPT_MAP = 0.99
"""A tolerance is recommended only if it keeps this share of the scan's MAP."""


def compare_tolerances(
    study: Study, setting: lab.Setting, tolerances: Sequence[float], user: User | None
) -> Job:
    if hasattr(study, "residual"):
        raise InputError(
            "These rankings would hold training images. Try them in the study this one came from."
        )
    if not active_queries(study).exists():
        raise InputError("The study has no queries yet. Add some under Topics first.")
    params = {"study_id": study.pk, "setting": asdict(setting), "tolerances": list(tolerances)}
    title, key = f"Try {setting} at each tolerance", f"tolerances:{fingerprint(params)}"
    return enqueue(rank_all, title, params, queue="bulk", scope=study.scope, owner=user, key=key)


@dataclass(frozen=True)
class _Asked:
    """All that the stored rankings depend on."""

    study: Study
    setting: lab.Setting
    fits: Sequence[Fit]
    queries: list[Query]
    withdrawn: list[int]

    @classmethod
    def now(cls, study: Study, setting: lab.Setting, fits: Sequence[Fit]) -> "_Asked":
        withdrawn = sorted(study.withdrawn_images.values_list("pk", flat=True))
        return cls(study, setting, fits, list(active_queries(study).select_related("blob")), withdrawn)

    @property
    def folder(self) -> Path:
        fits = [(fit.version, fit.tolerance) for fit in self.fits]
        queries = [(query.pk, query.own_images) for query in self.queries]
        given = query_vectors.of(self.study, self.setting.descriptor).provenance.values()
        state = fingerprint(
            [fits, queries, self.withdrawn, self.study.depth, self.study.last_image_id, *given]
        )
        own = settings.DATA_DIR / "studies" / str(self.study.pk) / "distances"
        return own / fingerprint(asdict(self.setting)) / state


def rank_all(work: Work, study_id: int, setting: dict[str, str], tolerances: list[float]) -> dict[str, Any]:
    study, chosen = Study.objects.select_related("collection").get(pk=study_id), lab.Setting(**setting)
    if fitting := lab.ensure_fits(study.collection, chosen, tolerances, work.job.owner):
        work.wait(fitting)
    asked = _Asked.now(study, chosen, chosen.fits(study.collection))
    seen = study.depth + max((len(query.own_images) for query in asked.queries), default=0)
    allowed = np.fromiter(study.all_images.values_list("pk", flat=True), np.int64)
    asks = query_vectors.of(study, chosen.descriptor).asks(asked.queries)
    batches = lab.rank_by_each(
        study.collection, chosen, asked.fits, asks, seen + len(asked.withdrawn), seen, allowed
    )
    images = np.zeros((len(asked.fits) + 1, len(asks), study.depth), np.int64)
    for row, batch in enumerate(batches):
        for column, (query, ids) in enumerate(zip(asked.queries, batch, strict=True)):
            kept = ids[~np.isin(ids, asked.withdrawn + query.own_images)][: study.depth]
            images[row, column, : len(kept)] = kept
        work.progress(row + 1, len(images))
    storage.write(asked.folder, {"images": images})
    return {"summary": f"{len(asks):,} queries"}


class Scored(NamedTuple):
    map: float
    change: float
    share: float
    """Of the ranked images, those that have a label."""


@dataclass(frozen=True)
class Judged:
    scan: Scored
    by_fit: dict[Fit, Scored]
    kept: float = KEPT_MAP

    @property
    def has_scores(self) -> bool:
        return not np.isnan(self.scan.map)

    @property
    def provisional(self) -> bool:
        return self.has_scores and any(scored.share < 1 for scored in (self.scan, *self.by_fit.values()))

    @property
    def harmless(self) -> list[Fit]:
        least = self.kept * self.scan.map
        return [fit for fit, scored in self.by_fit.items() if not self.has_scores or scored.map >= least]


def judged_quality(study: Study, setting: lab.Setting, fits: Sequence[Fit]) -> Judged | None:
    """None until `compare_tolerances` has ranked the study's present queries."""
    asked = _Asked.now(study, setting, fits)
    if not asked.folder.exists():
        return None
    images = storage.read(asked.folder)["images"]
    column = {query.pk: at for at, query in enumerate(asked.queries)}
    real = run_set_of(study)
    columns = [column[query] for query in real.query_ids.tolist()]
    run_set = real.with_rankings([Run(pk=row) for row in range(len(images))], images[:, columns])
    shares = run_set.judged_share().mean(axis=1)
    maps = run_set.overall(measure("map"))
    scan, *others = map(Scored, maps.tolist(), (maps - maps[0]).tolist(), shares.tolist())
    return Judged(scan, dict(zip(fits, others, strict=True)))
