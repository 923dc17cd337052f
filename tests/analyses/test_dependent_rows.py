import numpy as np
import pandas as pd
import pytest

import nbboot
from nbboot.study import probes


def recorder(calls):
    class Recorder:
        def fit(self, X, y):
            self.rows = X[:, 0].astype(int)

        def predict(self, X):
            calls.append((self.rows, X[:, 0]))
            return np.zeros(len(X))

    return Recorder()


def held_out_calls(rows, **options):
    """The training and test rows of each fit that was asked about only some of the rows.

    The probes by which `final_model` knows a model again score nothing.
    """
    calls = []
    y = np.random.default_rng(0).normal(size=rows)
    nbboot.validate(recorder(calls), np.arange(rows), y, replicates=10, repeats=2, rng=0, **options)
    return [
        (train, test.astype(int))
        for train, test in calls
        if len(set(test)) < 0.6 * rows and (test % 1 == 0).all() and len(test) != probes.POINTS
    ]


@pytest.mark.parametrize("holdout", [None, 0.25])
def test_no_fit_is_tested_on_a_group_that_it_has_seen(holdout):
    groups = np.random.default_rng(1).integers(16, size=80)
    calls = held_out_calls(80, groups=groups, holdout=holdout)
    assert len(calls) > 100
    assert not any(set(groups[train]) & set(groups[test]) for train, test in calls)


@pytest.mark.parametrize(("holdout", "grouped"), [(None, False), (0.25, False), (None, True)])
def test_a_fit_is_only_tested_on_later_rows(holdout, grouped):
    rng = np.random.default_rng(1)
    time, groups = rng.integers(40, size=80), rng.integers(12, size=80) if grouped else None
    calls = held_out_calls(80, time=time, groups=groups, holdout=holdout)
    assert len(calls) > 30
    assert all(time[train].max() < time[test].min() for train, test in calls)
    assert not (grouped and any(set(groups[train]) & set(groups[test]) for train, test in calls))


def test_row_resampling_draws_whole_groups():
    calls, groups = [], np.arange(40) // 4
    y = np.random.default_rng(0).normal(size=40)
    options = {"groups": groups, "population": "nonparametric", "replicates": 10, "rng": 0}
    nbboot.decompose(recorder(calls), np.arange(40), y, **options)
    counts = np.array([np.bincount(train, minlength=40) for train, _ in calls[-10:]])
    assert counts.max() > 1
    assert not np.ptp(counts.reshape(10, 10, 4), axis=2).any()


@pytest.fixture(scope="module")
def near_copies():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(20, 4)).repeat(8, axis=0) + 0.02 * rng.normal(size=(160, 4))
    return pd.DataFrame(values, columns=list("abcy")).assign(patient=np.arange(160) // 8)


def test_groups_of_near_copies_earn_nothing(near_copies):
    model = nbboot.Neighbors([1, 5, 40])
    unnamed = near_copies.drop(columns="patient")
    fooled = nbboot.validate(model, unnamed, "y", groups=False, replicates=20, rng=0)
    found = nbboot.validate(model, unnamed, "y", replicates=20, rng=0)
    ds = nbboot.validate(model, near_copies, "y", groups="patient", replicates=20, rng=0)
    baseline = ds.estimates.loc["baseline", "mse"]
    assert fooled.performance.loc["mse"] < 0.05 * baseline
    assert min(ds.performance.loc["mse"], found.performance.loc["mse"]) > 0.85 * baseline
    assert ds.noise.mean() > 0.6 * baseline
    assert ds.input.values.tolist() == list("abc")


@pytest.mark.parametrize("population", ["nonparametric", "parametric", "smoothed", "model"])
def test_a_mean_varies_with_the_groups_and_not_the_rows(near_copies, population):
    ds = nbboot.decompose(
        nbboot.Constant(), near_copies, "y", groups="patient", population=population, rng=0
    )
    assert ds.variance.mean() == pytest.approx(
        near_copies.y.var() / 20, rel=0.6
    )  # by rows: 8x less


def test_three_groups_cannot_tell(sine):
    ds = nbboot.validate(nbboot.Polynomial([3, 5]), *sine(60), groups=np.arange(60) % 3, rng=0)
    assert "few_groups" in [caution.code for caution in ds.nbboot.cautions]


def test_a_drift_in_time_is_not_learnt_from_the_future():
    rng = np.random.default_rng(0)
    day = np.arange(200)
    table = pd.DataFrame({"day": day, "y": rng.normal(size=200).cumsum()})
    table["date"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    model = nbboot.Neighbors([2])
    fooled = nbboot.validate(model, table[["day", "y"]], "y", replicates=20, rng=0)
    ds = nbboot.validate(
        model, table.sample(frac=1, random_state=0), "y", time="date", replicates=20, rng=0
    )
    assert ds.performance.loc["mse"] > 4 * fooled.performance.loc["mse"]
    assert ds.estimates.loc["oob"].isnull().all()
    assert "loo" not in ds.criterion
