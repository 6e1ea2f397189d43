"""Tables with somebody's verdicts in place of the study's labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from judging.scoring.blocks import Block
from judging.scoring.topic_tables import Ids, TopicTable, distinct, look_up


def relabelled(
    blocks: Sequence[Block], topic_ids: Ids, image_ids: Ids, grades: np.ndarray
) -> tuple[list[TopicTable], int]:
    """Every table, and how many labels differ. The last three arrays are parallel."""
    order = np.argsort(topic_ids, kind="stable")
    topic_ids, image_ids, grades = topic_ids[order], image_ids[order], grades[order].astype(np.int8)
    tables, changed = [], 0
    for block in blocks:
        part = slice(*topic_ids.searchsorted([block.topic_ids[0], block.topic_ids[-1] + 1]))
        made, count = _relabelled(block, topic_ids[part], image_ids[part], grades[part])
        tables += made
        changed += count
    return tables, changed


def _relabelled(
    block: Block, topic_ids: Ids, image_ids: Ids, grades: np.ndarray
) -> tuple[list[TopicTable], int]:
    if not len(topic_ids):
        return block.tables, 0
    keys, places = block.keys(), block.topic_ids.searchsorted(topic_ids)
    wanted = places * keys.stride + image_ids
    official = look_up(keys.labelled, keys.grades, wanted)
    differs = (block.topic_ids[places] == topic_ids) & (image_ids < keys.stride) & (official != grades)
    # An image with neither a label nor a place in the pool may be a training image, and must stay out.
    if (unlabelled := differs & (official < 0)).any():
        differs[unlabelled] = np.isin(wanted[unlabelled], distinct(keys.ranked))
    merged, first = np.unique(np.concatenate([wanted[differs], keys.labelled]), return_index=True)
    images, merged_grades = merged % keys.stride, np.concatenate([grades[differs], keys.grades])[first]
    edges, tables = merged.searchsorted(np.arange(len(block.tables) + 1) * keys.stride), list(block.tables)
    for at in np.unique(places[differs]).tolist():
        part = slice(edges[at], edges[at + 1])
        tables[at] = replace(tables[at], labelled=images[part], grades=merged_grades[part])
    return tables, int(differs.sum())
