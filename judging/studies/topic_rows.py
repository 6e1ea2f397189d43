"""Rows of numbers about a whole study, of which only those of changed topics are read again."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

import numpy as np
from django.db.models import Q, QuerySet
from numpy.typing import NDArray

from cbir_common.batches import SQL_LIST_SIZE
from cbir_common.memory import Cache, Remembering
from judging.studies.models import Study, Topic

_KEPT = Cache(most_bytes=128 << 20)


@dataclass(frozen=True, eq=False)
class TopicRows(Remembering):
    array: NDArray
    """Each row starts with a topic's id. A topic's rows stay in the order in which they were loaded."""


@dataclass
class _Kept:
    rows: TopicRows | None = None
    revisions: dict[int, int] = field(default_factory=dict)
    loading: threading.Lock = field(default_factory=threading.Lock)


def topic_rows(study: Study, name: Hashable, load: Callable[[QuerySet[Topic]], NDArray]) -> TopicRows:
    kept = _KEPT.get(key := (study.pk, study.created, name), _Kept)
    with kept.loading:
        # Read first, so that no row is older than the revision that it is kept under.
        revisions = dict(study.topics.order_by().values_list("pk", "revision"))
        if kept.rows is None or revisions != kept.revisions:
            stale = list({pk for pk, _ in revisions.items() ^ kept.revisions.items()})
            whole = kept.rows is None or len(stale) > SQL_LIST_SIZE
            array = load(study.topics.filter(Q() if whole else Q(pk__in=stale)))
            if kept.rows and not whole:
                array = np.concatenate([kept.rows.array[~np.isin(kept.rows.array[:, 0], stale)], array])
            kept.rows, kept.revisions = TopicRows(array), revisions
        rows = kept.rows
    # What is derived from the rows takes about as much again.
    _KEPT.weigh(key, kept, 2 * rows.array.nbytes + 100 * len(revisions))
    return rows
