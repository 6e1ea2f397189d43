"""Pooling with the built-in guesses.

The studies, the runs and the figures are those of [pooling_quality](pooling_quality.md): MAP of 14 mixtures
of classical descriptors, judged by `assisted`. Here SigLIP and DINOv2 guess each pooled image's relevance
from the folder's name and the 12 queries, and the classifier sees their vectors beside the descriptors.
"""

import sys
from dataclasses import replace
from functools import cache, partial

import numpy as np

from benchmarks import labelled_sets
from benchmarks.harness import publish, table
from benchmarks.pooling_quality import DESCRIPTORS, Study, replays, searches
from judging.evaluation.likeness import guess_chances
from judging.evaluation.pooling import looks
from judging.evaluation.pooling.curves import share_needed
from judging.evaluation.pooling.pool import Floats
from retrieval.engine import descriptors
from retrieval.engine.descriptors.projection import unit

NETWORKS = ("siglip", "dinov2")
SHARES = (0.01, 0.02, 0.03, 0.05, 0.1, 0.15, 0.25, 0.5)
TARGETS = {"flowers": 0.1, "corel1k": 0.03}


@cache
def seen(data_set: str) -> dict[str, Floats]:
    found = {name: labelled_sets.extracted(data_set, descriptors.get(name).extractor) for name in NETWORKS}
    return {name: unit(np.asarray(one.features, np.float32)) for name, one in found.items()}


@cache
def titles(data_set: str) -> Floats:
    encode = descriptors.get("siglip").encode_text
    assert encode
    return encode(sorted({path.parent.name for path in labelled_sets.paths(data_set)}), {})


def guessed(data_set: str, seed: int) -> Study:
    networks, pools, truth = seen(data_set), [], []
    vectors = [*networks.values(), *(labelled_sets.vectors(data_set, name) for name in DESCRIPTORS)]
    for folder, queries, pool, ids in searches(data_set, np.random.default_rng(seed)):
        pooled, examples = ({name: rows[at] for name, rows in networks.items()} for at in (ids, queries))
        guesses = guess_chances(pooled, examples, titles(data_set)[[folder]])
        described = looks.describe((rows[ids] for rows in vectors), len(ids))
        pools.append(replace(pool, guesses=guesses, looks=described))
        truth.append(labelled_sets.labels(data_set)[ids] == folder)
    return pools, truth


def main(*data_sets: str, seeds: int = 10) -> None:
    needed, rows = [], []
    for name in data_sets or TARGETS:
        one = replays(partial(guessed, name), "assisted", SHARES, seeds)
        share = share_needed(SHARES, one.tau)
        needed.append([name, f"≤ {TARGETS[name]:.0%}", f"{share:.1%}" if share else f"over {SHARES[-1]:.0%}"])
        for at, share in enumerate(SHARES):
            rates = (f"{rate[at]:.0%}" for rate in (one.coverage, one.stopped, one.stopped_wrongly))
            figures = f"{one.tau[at]:.3f}", f"{one.bias[at]:+.3f}", f"{one.width[at]:.3f}"
            rows.append([name, f"{share:.0%}", *figures, *rates])
    publish(
        __file__,
        __doc__,
        f"Each figure is the mean of {seeds} replays. The first look is at {SHARES[0]:.0%}.",
        table(["Share of the pool for a tau of 0.9", "Target", "Measured"], needed),
        table(["Data", "Judged", "Tau", "Bias", "Width", "Coverage", "Verdict", "Wrong verdict"], rows),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
