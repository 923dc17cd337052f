import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.resamples import Resamples

FAMILIES = [
    nbboot.Constant(),
    nbboot.Constant(5),
    nbboot.Linear(),
    nbboot.Polynomial(range(4)),
    nbboot.Ridge([0, 0.01, 1, 100]),
]


def mixed_sample(rng, rows, numeric, levels, ties):
    x = rng.normal(size=(rows, numeric))
    table = pd.DataFrame(np.round(x) if ties else x).add_prefix("x")
    if levels:
        table["kind"] = rng.choice(list("abcde")[:levels], rows)
    return prepare(table, x[:, 0] ** 2 + rng.normal(size=rows))


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
@given(
    seed=st.integers(0, 10_000),
    rows=st.integers(8, 40),
    numeric=st.sampled_from([1, 2, 3, 10]),
    levels=st.sampled_from([0, 0, 2, 5]),
    ties=st.booleans(),
    change=st.sampled_from(["counts", "y", "x"]),
)
def test_batches_equal_the_twin(family, seed, rows, numeric, levels, ties, change):
    rng = np.random.default_rng(seed)
    if isinstance(family, nbboot.Polynomial):
        numeric = min(numeric, 3)
    sample = mixed_sample(rng, rows, numeric, levels, ties)
    parts = {
        "counts": rng.multinomial(rows, np.full(rows, 1 / rows), 2).astype(float),
        "y": rng.normal(size=(2, rows)),
        "x": sample.x[rng.integers(rows, size=(2, rows))],
    }
    resamples = Resamples(np.arange(2), **{change: parts[change]})
    fitter = family.bind(sample)
    batched = fitter.refit(resamples, sample.x).prediction[..., 0]
    decode = sample.layout.decode
    for replicate in range(2):
        x, y = resamples.materialise(sample, replicate)
        for level, found in zip(fitter.levels, batched[replicate], strict=True):
            expected = family.estimator(level).fit(decode(x), y).predict(decode(sample.x))
            np.testing.assert_allclose(found, expected, atol=1e-6 * (1 + np.abs(expected).max()))


def test_a_polynomial_through_three_points_drops_its_highest_terms():
    x = np.array([0.0, 1, 2, 0, 1, 2, 3, 4, 5, 6])
    sample = prepare(x, x**2)
    counts = (x < 3)[None].astype(float)
    fits = nbboot.Polynomial([5]).bind(sample).refit(Resamples(np.arange(1), counts), sample.x)
    np.testing.assert_allclose(fits.prediction.ravel(), x**2, atol=1e-10)
