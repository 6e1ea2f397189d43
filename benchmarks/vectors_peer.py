"""What `relevue evaluate_vectors --json` prints, by pytorch-metric-learning: VECTORS.npy CLASSES.npy."""

import json
import sys

NAMES = {"MAP@R": "mean_average_precision_at_r", "R-precision": "r_precision", "P@1": "precision_at_1"}

if __name__ == "__main__":
    import numpy as np
    from pytorch_metric_learning.utils.accuracy_calculator import AccuracyCalculator

    calculator = AccuracyCalculator(tuple(NAMES.values()), k="max_bin_count")
    found = calculator.get_accuracy(*map(np.load, sys.argv[1:]))
    print(json.dumps({"mean": {ours: found[theirs] for ours, theirs in NAMES.items()}}))
