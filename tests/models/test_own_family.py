"""A user's own family needs only `grid` and `fit_predict`."""

import pickle

import numpy as np
import pandas as pd
import pytest

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples

RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.normal(size=40), "kind": list("uv") * 20})
Y = (2 * X["a"] + (X["kind"] == "u") + RNG.normal(size=40)).to_numpy()
X = X.mask(RNG.random(X.shape) < 0.15)


class Plane(nbboot.Family):
    tasks = ("regression", "classification")

    def grid(self, sample):
        return [0]

    def fit_predict(self, level, x, y, weights, at):
        root = np.sqrt(weights)[..., None]
        return at @ np.linalg.pinv(x * root) @ (y * root)  # the categories hold the intercept


class Faulty(Plane):
    def __init__(self, spoil):
        self.spoil = spoil

    def fit_predict(self, level, x, y, weights, at):
        return self.spoil(super().fit_predict(level, x, y, weights, at))


def test_it_is_validated_like_the_built_in_family_that_it_copies():
    own, built_in = (nbboot.select(f, X, Y, repeats=1, rng=0) for f in (Plane(), nbboot.Linear()))
    assert own.score.sel(criterion="cv").item() == pytest.approx(
        built_in.score.sel(criterion="cv").item()
    )
    assert repr(Plane()) == "Plane()"


def test_it_gets_an_estimator_for_either_task():
    model = pickle.loads(pickle.dumps(Plane().estimator(0).fit(X, Y)))
    np.testing.assert_allclose(model.predict(X), nbboot.Linear().estimator().fit(X, Y).predict(X))
    # Only a fit of a quantity marks so few gaps.
    complete = X.ffill().bfill()
    classifier = Plane().estimator(0).fit(complete, np.where(Y > 0, "up", "down"))
    expected = nbboot.Linear().estimator().fit(complete, (Y > 0) * 1.0).predict(complete)
    np.testing.assert_allclose(classifier.predict_proba(complete)[:, 1], expected)
    assert classifier.predict(complete).tolist() == np.where(expected > 0.5, "up", "down").tolist()


def refit(family):
    sample = prepare(X, Y, missing="keep")
    return family.bind(sample).refit(Resamples(np.arange(2)), sample.x[:3])


def test_one_output_may_be_left_implicit_and_a_wrong_shape_is_named():
    expected = refit(Plane()).prediction
    np.testing.assert_array_equal(refit(Faulty(lambda found: found[..., 0])).prediction, expected)
    with pytest.raises(nbboot.InputError, match=r"shape \(3, 1\).*here \(2, 3, 1\)"):
        refit(Faulty(lambda found: found[0]))


def test_a_fit_that_is_not_finite_fails_alone():
    fits = refit(Faulty(lambda found: found + np.array([[0, 0, 0], [0, np.inf, 0]])[..., None]))
    assert np.isnan(fits.prediction).mean(axis=(1, 2, 3)).tolist() == [0, 1]
    assert "infinity" in fits.error
