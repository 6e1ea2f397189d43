"""The networks' vectors of pooled images. They lie with the indexes' features, so none is made twice."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from cbir_common.batches import batched
from judging.guesses.briefs import Picture
from judging.guesses.models import NETWORKS
from judging.guesses.reading import Grades, Ids
from retrieval.engine import descriptors
from retrieval.engine.descriptors.base import Features
from retrieval.engine.descriptors.projection import unit
from retrieval.engine.storage import FeatureStore
from retrieval.indexes import store
from retrieval.search.inputs.query_inputs import features_of, shown

PICTURES_AT_ONCE = 16


def _store(collection_id: int, network: str) -> FeatureStore:
    return store.feature_store(collection_id, descriptors.get(network).extractor)


def _rows(features: Sequence[Features]) -> Grades:
    return unit(np.asarray(features, np.float32))


def lacking(collection_id: int, image_ids: Ids) -> Ids:
    return image_ids[~np.all([_store(collection_id, name).held(image_ids) for name in NETWORKS], axis=0)]


def extract(collection_id: int, image_ids: Ids, digests: Mapping[int, str]) -> None:
    for network in NETWORKS:
        extractor, kept = descriptors.get(network).extractor, _store(collection_id, network)
        ids, features = image_ids[~kept.held(image_ids)], list[Features]()
        for some in batched(ids.tolist(), PICTURES_AT_ONCE):
            features += extractor.extract(
                [shown(Picture(digests[pk]).file, None, extractor.side) for pk in some]
            )
        if features:
            kept.add(ids, features)


def of_images(collection_id: int, network: str, image_ids: Ids) -> Grades:
    return _rows(_store(collection_id, network).get(image_ids))


def of_pictures(network: str, pictures: Sequence[Picture]) -> Grades:
    extractor = descriptors.get(network).extractor
    return _rows([features_of(picture.file, picture.region, extractor) for picture in pictures])


def of_texts(texts: Sequence[str]) -> dict[str, Grades]:
    encode = descriptors.get("siglip").encode_text
    assert encode
    parts = batched(texts, PICTURES_AT_ONCE)
    return {text: row for some in parts for text, row in zip(some, encode(some, {}), strict=True)}


def known_vectors(collection_id: int, image_ids: Ids, skip: Collection[str] = ()) -> list[Grades]:
    """Unit rows from each network that has seen all of these images. It extracts nothing."""
    return [
        of_images(collection_id, network, image_ids)
        for network in NETWORKS
        if network not in skip and len(image_ids) and _store(collection_id, network).held(image_ids).all()
    ]
