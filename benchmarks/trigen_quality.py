"""Search under any distance: recall for the distances computed.

Ten nearest neighbours among `rgb` histograms. A tenth of each set is held out as queries and the rest is
indexed; each cell is the mean of three such splits. A cell gives the share of the scan's distance
computations, pivots included, then recall. The index's settings were chosen on other splits of these
sets. The baseline is FP alone with 32 random pivots and uniform triplets.
"""

import numpy as np

from benchmarks import harness, labelled_sets
from retrieval.engine.descriptors.rgb import HISTOGRAM
from retrieval.engine.metric import distances, trial
from retrieval.engine.metric.index import MetricIndex
from retrieval.engine.metric.table import PivotTable

TOLERANCES = (0, 0.001, 0.01, 0.03)
SPLITS = 3
NEIGHBOURS = 10
BASELINE = {
    "squared_l2": ["0.43 / 1.00", "0.38 / 1.00", "0.31 / 0.99", ""],
    "l0.5": ["0.63 / 1.00", "0.37 / 0.97", "0.22 / 0.86", ""],
    "jeffrey": ["0.48 / 1.00", "0.26 / 0.97", "0.13 / 0.87", ""],
}


def one_split(data_set: str, distance: str, seed: int) -> list[tuple[float, float]]:
    histograms = np.stack(labelled_sets.extracted(data_set, HISTOGRAM).features)
    queries, rows = np.split(np.random.default_rng(seed).permutation(histograms), [len(histograms) // 10])
    table = PivotTable.build(distances.get(distance), rows)
    truth = trial.scanned(table.distance, rows, queries, NEIGHBOURS)
    indexes = [MetricIndex(table, rows, table.fit(tolerance).modifier) for tolerance in TOLERANCES]
    trials = [trial.run(index, queries, truth, NEIGHBOURS) for index in indexes]
    return [(tried.distance_share, tried.recall) for tried in trials]


def cells(data_set: str, distance: str) -> list[str]:
    means = np.mean([one_split(data_set, distance, seed) for seed in range(SPLITS)], axis=0)
    return [f"{share:.3f} / {recall:.3f}" for share, recall in means]


def main() -> None:
    corel = {name: cells("corel1k", name) for name in [*BASELINE, "chi_square", "kl"]}
    rows = []
    for name, measured in corel.items():
        rows.append([name, "Corel-1k", *measured])
        if name in BASELINE:
            rows.append([f"{name}, baseline", "Corel-1k", *BASELINE[name]])
    rows.append(["jeffrey", "UKBench", *cells("ukbench", "jeffrey")])
    target = [f"Jeffrey on Corel-1k, tolerance {TOLERANCES[-1]}", "≤ 0.13 / ≥ 0.95", corel["jeffrey"][-1]]
    harness.publish(
        __file__,
        __doc__,
        harness.table(["", "Target", "Measured"], [target]),
        harness.table(["Distance", "Images", *(f"Tolerance {tolerance}" for tolerance in TOLERANCES)], rows),
    )


if __name__ == "__main__":
    main()
