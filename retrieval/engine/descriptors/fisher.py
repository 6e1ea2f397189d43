"""Fisher vectors (Perronnin et al., 2010): how a picture's keypoints would move a Gaussian mixture's means.

The gradients for the variances are left out: they would double the vector's length.
"""

import warnings

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from retrieval.engine.descriptors.aggregation import aggregated
from retrieval.engine.descriptors.base import Fitted
from retrieval.engine.descriptors.vocabulary import Points, k_means


def mixture(points: Points, count: int) -> Fitted:
    means = k_means(points, count)
    if count < 2:
        return {"means": means, "variances": np.ones_like(means), "priors": np.ones(1, np.float32)}
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    model = GaussianMixture(
        count,
        covariance_type="diag",
        reg_covar=1e-4,
        max_iter=10,
        init_params="random_from_data",
        means_init=means,
        precisions_init=np.full_like(means, points.shape[1]),
        weights_init=np.full(count, 1 / count),
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(points)
    learned = {"means": model.means_, "variances": model.covariances_, "priors": model.weights_}
    return {name: values.astype(np.float32) for name, values in learned.items()}


def gradients(points: Points, fitted: Fitted) -> NDArray[np.float32]:
    means, variances = fitted["means"], fitted["variances"]
    constant = np.log(fitted["priors"]) - (np.log(variances) + means**2 / variances).sum(axis=1) / 2
    logits = constant + points @ (means / variances).T - points**2 @ (0.5 / variances).T
    # The floor keeps tiny posteriors out of the subnormal range, where products are many times slower.
    posteriors = softmax(logits, axis=1).round(4)
    return (posteriors.T @ points - posteriors.sum(axis=0)[:, None] * means) / np.sqrt(variances)


DESCRIPTOR = aggregated(
    "fisher",
    "How the picture's small details differ from the collection's usual ones.",
    1,
    centres=128,
    learn=mixture,
    pool=gradients,
)
