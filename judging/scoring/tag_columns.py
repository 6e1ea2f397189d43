"""Where each tag's queries are in a run set."""

import json
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from django.db.models import TextField
from django.db.models.functions import Cast

from judging.scoring.run_sets import RunSet
from judging.scoring.tables import Joined
from judging.scoring.topic_tables import Ids, look_up
from judging.studies.models import Query

Tagged = Iterable[tuple[list[str], Ids]]
"""Each list of tags, with the ids of the queries that have it."""


def tagged_in(study_id: int) -> Tagged:
    queries = Query.objects.filter(topic__study=study_id).annotate(text_of_tags=Cast("tags", TextField()))
    groups = queries.exclude(text_of_tags="[]").values_list("text_of_tags").annotate(ids=Joined("pk"))
    return ((json.loads(tags), np.fromstring(ids, np.int64, sep=",")) for tags, ids in groups.order_by())


def columns_by_tag(run_set: RunSet, tagged: Tagged) -> dict[str, Ids]:
    """The most used tag comes first."""
    ids, found, groups = run_set.query_ids, defaultdict(list), list(tagged)
    order = ids.argsort()
    members_in_turn = np.concatenate([ids[:0], *(members for _, members in groups)])
    places, start = look_up(ids[order], order, members_in_turn), 0
    for tags, members in groups:
        for tag in set(tags):
            found[tag].append(places[start : start + len(members)])
        start += len(members)
    columns = {tag: np.sort((all_ := np.concatenate(parts))[all_ >= 0]) for tag, parts in found.items()}
    ranked = sorted(columns, key=lambda tag: (-len(columns[tag]), tag))
    return {tag: columns[tag] for tag in ranked if len(columns[tag])}
