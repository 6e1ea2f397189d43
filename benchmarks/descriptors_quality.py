"""Quality, time and size of every descriptor and named method.

MAP is over the full ranking, with each image in turn the query and itself left out. Chance is about 0.10 on
Corel-1k and 0.21 on flowers. N-S is the number of views of the query's object in the top four, on the first
1,000 images of UKBench: chance is about 1 and the best is 4. Each descriptor is fitted to the set it
searches, without the labels. Defaults of the global descriptors were chosen on every second image of
Corel-1k.

Time is the CPU time to extract and encode one Corel-1k image, without decoding or fitting. Index bytes are
what a search scans per image; feature bytes are kept so that an index can be fitted again without the
pictures.
"""

import time
from collections.abc import Mapping

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import labelled_sets
from benchmarks.harness import publish, table
from benchmarks.labelled_sets import extracted, labels, mean_average_precision, ns_score, similarities
from retrieval.engine import descriptors, methods
from retrieval.engine.presets import PRESETS

BLENDS = ["vlad+color", "dinov2+vlad+color"]
MAP_TARGETS = {"color": 0.55, "texture": 0.50, "shape": 0.37, "classic": 0.64, "dinov2": 0.95}
NS_TARGETS = {"bow": 3.5, "vlad": 3.65, "fisher": 3.65, "vlad+color": 3.87, "dinov2+vlad+color": 3.96}
HEADER = ["Method", "Corel-1k MAP", "Flowers MAP", "UKBench N-S", "CPU ms", "Index bytes", "Feature bytes"]


def against(value: float, target: float | None) -> str:
    return f"{value:.3f}" + (f" (target {target:.2f})" if target else "")


def index_bytes(name: str) -> float:
    rows = labelled_sets.vectors("corel1k", name)
    sparse = descriptors.get(name).layout == "sparse"
    return (rows.data.nbytes + rows.indices.nbytes if sparse else rows.nbytes) / rows.shape[0]


def encoding_seconds(name: str) -> float:
    descriptor = descriptors.get(name)
    features = extracted("corel1k", descriptor.extractor).features[::5]
    fitted = labelled_sets.fitted("corel1k", name)
    start = time.process_time()
    descriptor.encode(features, fitted)
    return (time.process_time() - start) / len(features)


def row(method: str, weights: Mapping[str, float]) -> list[str]:
    corel, flowers, ukbench = (
        (similarities(s, weights), labels(s)) for s in ("corel1k", "flowers", "ukbench")
    )
    extractors = {descriptors.get(name).extractor for name in weights}
    stored = [extracted("corel1k", extractor) for extractor in extractors]
    seconds = sum(part.cpu_seconds for part in stored) + sum(map(encoding_seconds, weights))
    return [
        f"`{method}`",
        against(mean_average_precision(*corel), MAP_TARGETS.get(method)),
        f"{mean_average_precision(*flowers):.3f}",
        against(ns_score(*ukbench), NS_TARGETS.get(method)),
        f"{seconds * 1000:.1f}",
        f"{sum(map(index_bytes, weights)):,.0f}",
        f"{sum(np.mean([one.nbytes for one in part.features]) for part in stored):,.0f}",
    ]


def main() -> None:
    rows = []
    for method in [*descriptors.names(), *PRESETS, *BLENDS]:
        weights = methods.parse(method).weights
        if any(descriptors.get(name).missing() for name in weights):
            rows.append([f"`{method}`", *["not installed"] * (len(HEADER) - 1)])
        else:
            rows.append(row(method, weights))
    publish(__file__, __doc__, table(HEADER, rows))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
