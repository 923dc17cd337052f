import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.models import logits
from nbboot.models.linear import guide, newton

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
    monkeypatch.setattr("nbboot.stats.newton.MAX_STEPS", 2)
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
    first = approx_fprime(point.ravel(), lambda p: problem.loss(p)[0])
    second = approx_fprime(point.ravel(), lambda p: problem.derivatives(p)[0][0])
    np.testing.assert_allclose(gradient[0], first, atol=1e-5)
    np.testing.assert_allclose(hessian[0], second, atol=1e-5)


def guided_work(classes, inputs):
    """120 rows with a rare last class, and resamples of which some lack one class or more."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(120, inputs))
    scores = x[:, :2] @ rng.normal(size=(2, classes)) + rng.gumbel(size=(120, classes))
    y = np.r_[np.arange(classes).repeat(2), scores.argmax(axis=1)[2 * classes :]]
    sample = prepare(x, y, task="classification")
    counts = [rng.poisson(1.0, 120), rng.random(120) < 0.8, y > 0, y < 2]
    return sample, Resamples(np.arange(4), np.array(counts, dtype=float))


@pytest.mark.parametrize(("classes", "inputs", "whole"), [(2, 12, 400), (4, 6, 400), (4, 6, 0)])
def test_guided_fits_are_those_of_newtons_method(classes, inputs, whole, monkeypatch):
    monkeypatch.setattr(guide, "MAX_WHOLE_HESSIAN", whole)
    sample, resamples = guided_work(classes, inputs)
    fitter = nbboot.Logistic([100, 1, 0.1, 0.01, 0.001]).bind(sample).inner
    assert len(fitter.guide.alphas) == 4
    found, alone = (fitter.refit(some, sample.x) for some in (resamples, resamples[1:2]))
    once = fitter.refit(ONCE, sample.x).prediction
    np.testing.assert_allclose(alone.prediction[0], found.prediction[1], atol=1e-12)
    fitter.guide = None
    errors = found.prediction - fitter.refit(resamples, sample.x).prediction
    assert found.unconverged == 0
    assert np.abs(errors).max() < 5e-3
    assert errors.std() < 2e-4
    exact = fitter.refit(ONCE, sample.x).prediction
    np.testing.assert_allclose(once, exact, atol=1e-7 if whole else 5e-3)


def test_the_guide_leaks_nothing_of_the_held_out_rows():
    rng = np.random.default_rng(0)
    sample = prepare(rng.normal(size=(80, 15)), np.arange(80) % 4, task="classification")
    held_out = np.arange(80) // 16 == np.arange(5)[:, None]
    fitter, losses = nbboot.Logistic([3, 0.3, 0.1]).bind(sample).inner, []
    for _ in range(2):
        found = fitter.refit(Resamples(np.arange(5), 1.0 - held_out), sample.x).prediction
        losses.append(np.square(found - sample.targets()).swapaxes(1, 2)[held_out].mean(axis=0))
        fitter.guide = None
    np.testing.assert_allclose(losses[0].sum(axis=1), losses[1].sum(axis=1), rtol=5e-4)


def test_newtons_method_takes_over_where_the_guided_fit_stalls(monkeypatch):
    sample, resamples = guided_work(4, 6)
    fitter = nbboot.Logistic(0.1).bind(sample).inner
    monkeypatch.setattr(guide, "PATIENCE", -9)  # which leaves one step
    found = fitter.refit(resamples, sample.x).prediction
    fitter.guide = None
    np.testing.assert_allclose(found, fitter.refit(resamples, sample.x).prediction, atol=1e-6)


def test_the_weakest_default_penalty_is_left_out_where_it_would_memorise():
    assert nbboot.Logistic().grid(guided_work(4, 6)[0])[-2:] == (0.1, 0.01)
    assert nbboot.Logistic().grid(guided_work(4, 20)[0])[-2:] == (0.3, 0.1)


def test_rare_categories_left_with_one_class_are_fitted_to_the_end(monkeypatch):
    monkeypatch.setattr(guide, "PATIENCE", 300)
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(200, 4)), rng.random((200, 12)) < 0.02])
    sample = prepare(x, x[:, 0] + rng.logistic(size=200) > 0)
    resamples = Resamples(np.arange(20), rng.poisson(1.0, (20, 200)) * 1.0)
    fitter = nbboot.Logistic([1, 0.1, 0.01]).bind(sample).inner
    found = fitter.refit(resamples, x).prediction
    fitter.guide = None
    np.testing.assert_allclose(found, fitter.refit(resamples, x).prediction, atol=0.02)


@pytest.mark.parametrize(("classes", "inputs"), [(2, 12), (4, 6)])
def test_guided_fits_take_fractional_counts_as_weights(classes, inputs):
    sample = guided_work(classes, inputs)[0]
    weights = np.random.default_rng(0).exponential(size=120)
    fitter = nbboot.Logistic(1).bind(sample).inner
    assert fitter.guide is not None
    found = fitter.refit(Resamples(np.arange(1), weights[None]), sample.x).prediction[0, 0]
    z = StandardScaler().fit_transform(sample.x, sample_weight=weights)
    expected = LogisticRegression(tol=1e-10).fit(z, sample.y, weights).predict_proba(z)
    np.testing.assert_allclose(found, expected[:, -sample.outputs :], atol=2e-3)
