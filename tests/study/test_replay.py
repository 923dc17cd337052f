"""A metric of (estimator, X, y) gets the rows."""

import numpy as np
import pandas as pd
import pytest

import nbboot

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"age": RNG.uniform(20, 80, 40), "site": ["a", "b"] * 20})
Y = TABLE.age / 10 + RNG.normal(size=40) * np.where(TABLE.site == "a", 0.1, 2)
FEW = {"folds": 4, "repeats": 1, "replicates": 4, "rng": 0}


def miss_at_site_a(model, rows, truth):
    at_a = (rows.site == "a").to_numpy()
    return np.abs(model.predict(rows[at_a]) - truth[at_a]).mean()


def test_it_can_score_some_of_the_rows():
    ds = nbboot.validate(nbboot.Linear(), TABLE, Y, metric=miss_at_site_a, **FEW)
    apparent = np.abs(ds.fitted[0] - ds.y.values)[::2].mean()
    assert ds.estimates.loc["apparent", "miss_at_site_a"] == pytest.approx(apparent)
    assert ds.performance.loc["miss_at_site_a"] < ds.performance.loc["mae"] / 2


@pytest.mark.parametrize("options", [{"holdout": 0.25}, {"time": np.arange(40)}])
def test_rows_and_targets_stay_together_when_only_some_are_scored(options):
    def gap(estimator, X, y):
        return np.abs(X[:, 0] - y).max() + np.abs(estimator.predict(X[::-1])[::-1] - y).mean()

    ds = nbboot.validate(nbboot.Linear(), Y.to_numpy(), Y.to_numpy(), metric=gap, **FEW, **options)
    assert ds.performance.loc["gap"] == pytest.approx(0, abs=1e-9)


def test_a_prediction_at_other_rows_is_refused():
    def nudged(estimator, X, y):
        return estimator.predict(X.assign(age=X.age + 1)).mean()

    with pytest.raises(nbboot.InputError, match="only predict the rows that it is given"):
        nbboot.validate(nbboot.Linear(), TABLE, Y, metric=nudged, **FEW)
