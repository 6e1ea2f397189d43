import numpy as np
import pytest


@pytest.fixture(scope="session")
def histograms():
    """Mixtures of a few themes, with empty bins and some exact copies."""
    generator = np.random.default_rng(0)
    rows = generator.dirichlet([0.4] * 5, 260) @ generator.dirichlet([0.2] * 24, 5)
    rows[rows < 0.005] = 0
    rows[250:] = rows[100:110]
    return (rows / rows.sum(axis=1, keepdims=True)).astype(np.float32)
