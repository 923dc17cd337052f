import numpy as np
import pandas as pd
import pytest

from nbboot.present.findings import cautions


@pytest.fixture
def codes():
    return lambda ds: [caution.code for caution in cautions(ds)]


@pytest.fixture
def skewed():
    return np.random.default_rng(3).exponential(size=40)


@pytest.fixture
def line():
    """A straight line with a category beside it, under a reversed index."""
    rng = np.random.default_rng(4)
    x = rng.uniform(0, 5, 36)
    columns = {"x": x, "kind": list("abc") * 12, "y": 1 + 2 * x + rng.normal(size=36)}
    return pd.DataFrame(columns, index=range(35, -1, -1))
