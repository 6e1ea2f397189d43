"""Groups that only some descriptors can see."""

import numpy as np

from retrieval.engine.descriptors.projection import unit
from retrieval.engine.feedback.marks import Marks, evidence
from retrieval.engine.search import Corpus, Search
from retrieval.engine.spaces import space_of

NAMES = ("color", "texture", "shape")
EQUAL = np.full(3, 1 / 3)


def clusters(seen_by=("color", "texture", "shape"), each=60, noise=1.1, seed=0, width=16):
    """A search and each row's group. Group i lies together in the descriptor seen_by[i] alone."""
    random = np.random.default_rng(seed)
    groups = random.permutation(np.repeat(np.arange(len(seen_by) + 1), each))
    spaces = {}
    for name in NAMES:
        vectors = random.normal(0, noise, (len(groups), width))
        for group, seer in enumerate(seen_by):
            vectors[groups == group] += (seer == name) * random.choice([-1, 1], width)
        spaces[name] = space_of(unit(vectors))
    corpus = Corpus(np.arange(1, len(groups) + 1), spaces)
    return Search(corpus, dict(zip(NAMES, EQUAL, strict=True))), groups


def evidence_of(search, relevant, examples=12, rows=None):
    rows = np.arange(len(relevant)) if rows is None else rows
    return evidence(search, [], Marks(rows, relevant[rows]), examples)
