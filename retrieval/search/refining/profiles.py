"""Learning descriptor weights and a relevance model from examples, whoever labelled them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cbir_common.errors import InputError
from retrieval.engine import methods
from retrieval.engine.feedback import relevance, weights
from retrieval.engine.feedback.marks import Marks, evidence
from retrieval.engine.methods import Method
from retrieval.engine.search import Query
from retrieval.search.inputs.query_inputs import QueryInput
from retrieval.search.refining.marks import Verdicts
from retrieval.search.services import Opened

WEIGHT_LABELS = 1500
MODEL_LABELS = 5000
EXAMPLES = 48
FLOOR = 0.01
"""No descriptor loses all its weight, so that the model and later marks can still draw on it."""


@dataclass(frozen=True)
class Learned:
    method: Method
    model: relevance.Model | None


def learnable(text: str) -> Method:
    method = methods.parse(text)
    if method.rerank or any(part.distance for part in method.parts):
        raise InputError("Profiles start from a plain blend of descriptors, with no distance or re-ranking.")
    return method


def answerable(opened: Opened, asks: Sequence[QueryInput]) -> list[Query]:
    """Up to EXAMPLES of the queries, passing over those that the method cannot search by, such as texts."""
    sources = opened.indexes.sources.values()
    texts, pictures = all(one.encode_text for one in sources), all(one.encode for one in sources)
    able = [ask for ask in asks if (texts or not ask.text) and (pictures or not ask.blobs)]
    return opened.queries(able[:EXAMPLES])


def fits_of(opened: Opened) -> dict[str, str]:
    """A model means something only among vectors of these very fits."""
    return {name: index.fit_key for name, index in opened.indexes.rows.items()}


def learn_profile(opened: Opened, asks: Sequence[QueryInput], verdicts: Verdicts) -> Learned:
    search, queries = opened.search, answerable(opened, asks)
    marks = Marks.of(search.corpus, verdicts)
    found = evidence(search, queries, marks.sample(WEIGHT_LABELS), EXAMPLES)
    learned = weights.learn(found, np.array(list(search.weights.values())))
    method = opened.indexes.method.with_weights(dict(zip(search.weights, learned.clip(FLOOR), strict=True)))
    model = relevance.fit(replace(search, weights=method.weights), queries, marks.sample(MODEL_LABELS))
    return Learned(method, model)
