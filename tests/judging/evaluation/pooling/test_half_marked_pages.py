import numpy as np
import pytest

from judging.evaluation.pooling.estimates import estimate
from judging.evaluation.pooling.pool import UNJUDGED, Pool
from judging.evaluation.pooling.sample import Progress, Sample


@pytest.mark.parametrize("share_relevant", [0.3, 0.6, 0.95])
def test_pages_with_only_their_relevant_tiles_marked_are_never_taken_for_a_random_sample(share_relevant):
    generator, size, topics = np.random.default_rng(0), 12, []
    for _ in range(200):
        rankings = np.array([[generator.permutation(size)[:8]] for _ in range(2)])
        sample = Sample.empty(size).replanned(np.ones(size), np.full(size, UNJUDGED), 0, generator)
        labels = np.where(generator.random(size) < share_relevant, 1, UNJUDGED)
        topics.append(Progress(Pool(rankings, size, np.zeros((1, 1), int)), labels, sample))
    found = estimate(topics).mean
    assert found.kind == "bounds"
    assert found.estimate == pytest.approx(estimate(topics, bounds_only=True).mean.estimate)
