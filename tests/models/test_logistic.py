import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import logit

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.resamples import Resamples
from nbboot.models import logits
from nbboot.models.linear import newton

ONCE = Resamples(np.arange(1))


def test_unpenalised_fit_to_one_category_gives_each_levels_shares():
    kind = np.repeat(["a", "b"], 10)
    y = np.array(list("xxxxxyyyzz" + "xyyzzzzzzz"))
    sample = prepare(kind, y)
    found = nbboot.Logistic(0).bind(sample).refit(ONCE, sample.x[[0, -1]]).prediction[0, 0]
    np.testing.assert_allclose(found, [[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]], atol=1e-7)


def test_unpenalised_fit_solves_the_score_equations_and_equals_its_twin(reference_table):
    table = reference_table("pima_tr")
    sample, family = prepare(table, "type"), nbboot.Logistic(0)
    found = family.bind(sample).refit(ONCE, sample.x).prediction.ravel()
    design = np.column_stack([np.ones(200), sample.x])
    np.testing.assert_allclose(design.T @ found, design.T @ sample.y, rtol=1e-8)
    assert np.linalg.lstsq(design, logit(found))[1] < 1e-15
    twin = family.estimator(0).fit(sample.x, table["type"])
    np.testing.assert_allclose(twin.predict_proba(sample.x)[:, 1], found, atol=1e-7)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("width", [1, 5, 200])
def test_separated_classes_converge_to_certainty(classes, width):
    rng = np.random.default_rng(0)
    y = np.arange(30) % classes
    sample = prepare(y[:, None] + rng.uniform(0, 0.9, (30, width)), y, task="classification")
    counts = rng.multinomial(30, np.full(30, 1 / 30), 20).astype(float)
    fits = nbboot.Logistic([0, 1]).bind(sample).refit(Resamples(np.arange(20), counts), sample.x)
    assert fits.unconverged == 0
    assert np.abs(fits.prediction[:, 1] - sample.targets())[counts > 0].max() < 1e-3


def test_a_resample_with_one_class_predicts_it():
    sample = prepare(np.arange(20.0), np.arange(20) >= 18)
    counts = np.array([1 - sample.y, sample.y, np.ones(20)])
    found = nbboot.Logistic(1).bind(sample).refit(Resamples(np.arange(3), counts), sample.x)
    np.testing.assert_allclose(found.prediction.mean(axis=(1, 2, 3)), [0, 1, 0.1])


def test_fits_at_the_step_limit_are_counted(monkeypatch):
    monkeypatch.setattr(newton, "MAX_STEPS", 2)
    sample = prepare(np.arange(20.0), np.arange(20) >= 10)
    assert nbboot.Logistic(0).bind(sample).refit(Resamples(np.arange(3)), sample.x).unconverged == 3


@pytest.mark.parametrize("classes", [2, 4])
def test_derivatives_match_differences(classes):
    rng = np.random.default_rng(0)
    targets = logits.indicators(rng.integers(classes, size=(1, 20)), classes)
    problem = newton.Problem(rng.normal(size=(1, 3, 20)), targets, rng.poisson(1.0, (1, 20)))
    shape = (1, classes - 1, 3)
    point = rng.normal(size=shape)
    gradient, hessian = problem.derivatives(point)
    slope = approx_fprime(point.ravel(), lambda p: problem.objective(p.reshape(shape), 0)[0])
    bend = approx_fprime(point.ravel(), lambda p: problem.derivatives(p.reshape(shape))[0][0])
    np.testing.assert_allclose(gradient[0], slope, atol=1e-5)
    np.testing.assert_allclose(hessian[0], bend, atol=1e-5)
