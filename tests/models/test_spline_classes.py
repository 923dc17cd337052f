"""`Spline` for classes, against scikit-learn on formulaic's natural splines."""

import numpy as np
import pandas as pd
import pytest
from formulaic.transforms import natural_cubic_spline
from sklearn.linear_model import LogisticRegression

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.models.fitter import all_rows
from nbboot.options.models import named_model


def humps(classes, rows=200):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, rows)
    scores = np.array([0 * x, 1.5 - x**2, x])[:classes] + rng.gumbel(size=(classes, rows))
    labels = np.array(["a", "b", "c"])[scores.argmax(axis=0)]
    return pd.DataFrame({"x": x, "w": rng.uniform(0.5, 3, rows), "y": labels})


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("classes", [2, 3])
def test_it_is_logistic_regression_on_a_natural_basis(classes, weights):
    table = humps(classes)
    sample = prepare(table, "y", inputs=["x"], weights=weights)
    counts = np.random.default_rng(1).poisson(1, (2, len(table))) * 1.0
    found = nbboot.Spline([1, 3]).bind(sample).refit(Resamples(np.arange(2), counts), sample.x)
    for own, prediction in zip(counts, found.prediction[:, 1], strict=True):
        low, *knots, high = np.quantile(table.x[own > 0], np.linspace(0, 1, 4))
        basis = natural_cubic_spline(table.x.values, knots=knots, lower_bound=low, upper_bound=high)
        basis = np.array(list(basis.values())).T[:, 1:]
        twin = LogisticRegression(C=np.inf, solver="newton-cg", tol=1e-10)
        twin.fit(basis, table.y, own * (table.w if weights else 1))
        np.testing.assert_allclose(
            prediction, twin.predict_proba(basis)[:, classes == 2 :], atol=1e-5
        )
    assert not found.unconverged


def test_a_class_that_a_resample_lacks_gets_no_chance():
    sample = prepare(humps(3), "y", inputs=["x"])
    counts = np.array([sample.y != 2, sample.y == 0]) * 1.0
    found = nbboot.Spline(3).bind(sample).refit(Resamples(np.arange(2), counts), sample.x)
    assert found.prediction[..., 2].max() < 1e-6 and found.prediction[1, ..., 0].min() > 0.999


@pytest.mark.parametrize("classes", [2, 3])
def test_it_finds_the_hump_and_hands_it_over(classes):
    table = humps(classes)
    named = {"rng": 0, "repeats": 1, "replicates": 20}
    result = nbboot.validate(nbboot.Spline([1, 2, 4]), table[["x"]], table.y, **named)
    level = result.chosen.item()
    assert level > 1
    estimator = nbboot.Spline().estimator(level).fit(table[["x"]], table.y)
    expected = nbboot.final_model(result).predict_proba(table)
    np.testing.assert_allclose(estimator.predict_proba(table[["x"]]), expected)


def test_one_degree_of_freedom_is_logistic_regression():
    sample = prepare(humps(2), "y")
    spline, line = nbboot.Spline(1), nbboot.Logistic(0)
    fits = [one.bind(sample).refit(all_rows(), sample.x).prediction for one in (spline, line)]
    np.testing.assert_allclose(*fits, atol=1e-6)
    found = spline.coefficients(sample, 1).estimate
    np.testing.assert_allclose(found, line.coefficients(sample, 0).estimate)


def test_a_command_leaves_classes_to_auto():
    model, notes = named_model("auto", None, prepare(humps(2), "y", inputs=["x"]))
    assert isinstance(model.value, nbboot.Auto) and not notes
