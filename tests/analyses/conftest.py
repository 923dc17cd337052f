import numpy as np
import pytest


@pytest.fixture(scope="session")
def sine():
    def draw(rows=100, seed=0, noise=lambda x: 1.0):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 5, rows)
        return x, 4 * np.sin(1.5 * x) + noise(x) * rng.standard_normal(rows)

    return draw


@pytest.fixture(scope="session")
def classes():
    def draw(rows=80, seed=0, slope=1.5):
        rng = np.random.default_rng(seed)
        x = rng.standard_normal((rows, 3))
        return x, (slope * x[:, 0] + rng.logistic(size=rows) > 0).astype(int)

    return draw


@pytest.fixture(scope="session")
def quick():
    """Options that keep a scikit-learn estimator to about a hundred fits."""
    return {"folds": 5, "repeats": 2, "replicates": 20, "rng": 0}
