import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn import datasets
from sklearn.neural_network import MLPRegressor

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.models import logits
from nbboot.models.network import training
from nbboot.models.network.tanh import Batch, Shape
from nbboot.models.network.training import Marquardt, QuasiNewton


def random_batch(classes, rows=25):
    rng = np.random.default_rng(0)
    shape = Shape(width=3, hidden=4, depth=max(1, classes - 1))
    if classes:
        targets = logits.indicators(rng.integers(classes, size=(1, rows)), classes)
    else:
        targets = rng.normal(size=(1, 1, rows))
    columns, counts = rng.normal(size=(1, 3, rows)), rng.poisson(1.0, (1, rows)) * 1.0
    return Batch(shape, bool(classes), columns, targets, counts), rng.normal(size=shape.size)


def evaluate(batch, weights):
    loss, gradient = batch.evaluate(weights[None], batch.forward(weights[None]))
    return loss[0], gradient[0]


def sine(rows, seed=0, noise=1.0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 5, (rows, 1))
    return x, 4 * np.sin(1.5 * x[:, 0]) + noise * rng.normal(size=rows)


def folds(rows, count):
    return Resamples(np.arange(count), (np.arange(rows) % count != np.arange(count)[:, None]) * 1.0)


def held_out_errors(family, sample, count=5):
    resamples = folds(len(sample), count)
    fits = family.bind(sample).refit(resamples, sample.x)
    assert fits.unconverged == 0
    losses = np.square(fits.prediction - sample.targets()).sum(axis=-1)
    return np.sqrt(losses.swapaxes(0, 1)[:, resamples.counts == 0].mean(axis=1))


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_gradient_matches_differences(classes):
    batch, weights = random_batch(classes)
    differences = approx_fprime(weights, lambda w: evaluate(batch, w)[0])
    np.testing.assert_allclose(evaluate(batch, weights)[1], differences, atol=1e-4)


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_gauss_newton_is_the_hessian_where_no_residual_is_left(classes):
    batch, weights = random_batch(classes)
    forward = batch.forward(weights[None])
    batch.targets[:] = logits.probabilities(forward[1]) if classes else forward[1]
    differences = approx_fprime(weights, lambda w: evaluate(batch, w)[1])
    np.testing.assert_allclose(
        batch.gauss_newton(weights[None], forward)[0], differences, atol=1e-4
    )


def test_systems_are_solved_and_inverted_even_if_one_is_indefinite():
    rng = np.random.default_rng(0)
    roots, sides = rng.normal(size=(3, 6, 9)), rng.normal(size=(3, 6))
    systems = roots @ roots.mT
    systems[1, 4, 4] = -1
    inverses = np.linalg.inv(systems)
    np.testing.assert_allclose(
        training._solved(systems, sides), np.vecdot(inverses, sides[:, None])
    )
    np.testing.assert_allclose(training._inverse_diagonals(systems), np.einsum("bii->bi", inverses))


@pytest.mark.parametrize("kind", [Marquardt, QuasiNewton])
@pytest.mark.parametrize("classes", [0, 2])
def test_optimisers_only_go_down_and_reach_a_level_point(kind, classes):
    batch, weights = random_batch(classes)
    optimiser = kind(batch, weights[None].astype(np.float32), np.array([0.5]))
    for _ in range(400):
        before = optimiser.objective
        optimiser.step()
        assert optimiser.objective <= before
    assert np.abs(optimiser.gradient + optimiser.penalty * optimiser.weights).max() < 0.01


@pytest.mark.parametrize(
    ("data", "task", "hidden"),
    [
        (sine(100), "regression", 4),
        (datasets.load_diabetes(return_X_y=True, scaled=False), "regression", 8),
        (datasets.make_moons(150, noise=0.3, random_state=0), "classification", 4),
        (datasets.make_blobs(150, centers=3, cluster_std=1.5, random_state=0), "classification", 4),
    ],
    ids=["sine", "diabetes", "moons", "three classes"],
)
def test_held_out_error_matches_the_twin(data, task, hidden):
    sample, family = prepare(*data, task=task), nbboot.Network(hidden)
    losses = []
    for kept in folds(len(sample), 5).counts > 0:
        twin = family.estimator(hidden, task).fit(sample.x[kept], sample.y[kept])
        predict = twin.predict_proba if sample.has_classes else twin.predict
        found = predict(sample.x[~kept]).reshape((~kept).sum(), -1)[:, -sample.outputs :]
        losses.extend(np.square(found - sample.targets()[~kept]).sum(axis=1))
    assert held_out_errors(family, sample) == pytest.approx(np.sqrt(np.mean(losses)), rel=0.03)


def test_a_given_decay_is_scikit_learns_alpha():
    x, y = datasets.load_diabetes(return_X_y=True)
    x, y = x / x.std(axis=0), (y - y.mean()) / y.std()
    mlp = MLPRegressor(hidden_layer_sizes=(1,), activation="tanh", solver="lbfgs", random_state=0)
    expected = mlp.set_params(alpha=60, tol=1e-8).fit(x, y).predict(x)
    fits = nbboot.Network(1, decay=60).bind(prepare(x, y)).refit(Resamples(np.arange(1)), x)
    np.testing.assert_allclose(fits.prediction.ravel(), expected, atol=0.05)


def test_defaults_suit_both_a_sharp_curve_and_a_noisy_plane(reference_table):
    family = nbboot.Network([4, 16])
    assert held_out_errors(family, prepare(reference_table("mcycle"), "accel"), 10).max() < 25
    diabetes = prepare(*datasets.load_diabetes(return_X_y=True, scaled=False))
    assert held_out_errors(family, diabetes).max() < 1.03 * held_out_errors(
        nbboot.Linear(), diabetes
    )


def test_defaults_find_an_interaction_fit_exact_data_and_ignore_noise():
    rng, family = np.random.default_rng(0), nbboot.Network(8)
    x, noise = rng.normal(size=(150, 4)), rng.normal(size=150)
    assert held_out_errors(family, prepare(x, x[:, 0] * x[:, 1] + 0.3 * noise)) < 0.55
    assert held_out_errors(family, prepare(*sine(100, noise=0))) < 0.03
    assert held_out_errors(family, prepare(x, noise)) < 1.05 * noise.std()


def test_only_the_seed_sets_the_start():
    sample = prepare(*datasets.make_friedman1(60, random_state=0))
    fits = nbboot.Network(4).bind(sample).refit(Resamples(np.array([7, 8, 7])), sample.x)
    np.testing.assert_array_equal(fits.prediction[0], fits.prediction[2])
    assert not np.allclose(fits.prediction[0], fits.prediction[1])


def test_fits_at_the_step_limit_are_counted(monkeypatch):
    monkeypatch.setattr(training, "MAX_ROUNDS", 1)
    sample = prepare(*sine(50))
    assert nbboot.Network([4, 32]).bind(sample).refit(folds(50, 5), sample.x).unconverged == 10
