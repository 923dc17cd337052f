import numpy as np
import pytest
import xarray as xr
from sklearn.linear_model import LinearRegression

import nbboot


def test_the_better_model_wins_and_differences_are_from_the_first(sine):
    models = {"line": nbboot.Linear(), "curve": nbboot.Polynomial(), "mean": nbboot.Constant()}
    ds = nbboot.compare(models, *sine(), rng=0)
    xr.testing.assert_allclose(
        ds.difference, ds.performance - ds.performance.loc["line"].drop_vars("model")
    )
    assert (ds.difference_interval.loc["line"] == 0).all()
    assert (ds.difference_interval.loc["curve", ["mse", "rmse", "mae"]] < 0).all()
    assert (ds.difference_interval.loc["curve", "r2"] > 0).all()
    np.testing.assert_allclose(ds.performance.loc["mean"], ds.baseline)
    alone = nbboot.validate(nbboot.Polynomial(), *sine(), rng=0)
    np.testing.assert_allclose(ds.performance_interval.loc["curve"], alone.performance_interval)


def test_the_same_model_twice_cannot_be_told_apart(sine):
    ds = nbboot.compare({"ours": nbboot.Linear(), "theirs": LinearRegression()}, *sine(), rng=0)
    lower, upper = ds.difference_interval.transpose("bound", ...)
    assert ((lower <= 0) & (upper >= 0)).all()
    assert "cannot tell" in ds.nbboot.verdict().lower()


def test_swapping_the_models_mirrors_the_interval(classes):
    models = {"a": nbboot.Logistic([1]), "b": nbboot.Neighbors([3, 9])}
    forward = nbboot.compare(models, *classes(), repeats=2, rng=0).difference_interval
    backward = nbboot.compare(
        dict(reversed(models.items())), *classes(), repeats=2, rng=0
    ).difference_interval
    np.testing.assert_allclose(forward[1], -backward[1, :, ::-1])


@pytest.mark.parametrize("models", [{"one": nbboot.Linear()}, [nbboot.Linear(), nbboot.Ridge()]])
def test_it_takes_a_dict_of_two(sine, models):
    with pytest.raises(nbboot.InputError, match="dict of two or more"):
        nbboot.compare(models, *sine())
