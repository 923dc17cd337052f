"""Drawn targets resemble the sample's, and weights stay with their kind of row."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from nbboot.data.prepare import prepare
from nbboot.populations.kinds import as_population
from nbboot.stats import count_law
from nbboot.stats.censoring import cumulative_incidence
from nbboot.stats.units import Units
from tests.benchmarks.split_outcomes import WORLDS, score

DRAWING = ["parametric", "smoothed", "model"]


def drawn_in(name, population, rows=1_500):
    """A sample, its true predictions, and 20 training sets around them."""
    world, rng = replace(WORLDS[name], rows=rows), np.random.default_rng(0)
    sample = prepare(world.table(rng), "y", **world.settings)

    def predict(x):
        return world.target(rng, score(x))[1]

    fitted = predict(sample.x)
    residuals = sample.outcome.misses(sample.y, fitted)[:, -1]
    truth = SimpleNamespace(
        fitted=fitted, residuals=residuals, predict=predict, noise=lambda x, *_: np.ones(len(x))
    )
    return sample, fitted, as_population(population).world(sample, truth, rng).draw(rng, range(20))


@pytest.mark.parametrize(
    ("mean", "dispersion", "law"),
    [
        (0.02, 0, stats.poisson(0.02)),
        (7, 0, stats.poisson(7)),
        (3, 0.5, stats.nbinom(2, 0.4)),
        (3, -0.5, stats.binom(6, 0.5)),
        (900, 0.1, stats.nbinom(10, 1 / 91)),
    ],
)
def test_counts_have_scipys_quantiles(mean, dispersion, law):
    shares = (np.arange(500) + 0.5) / 500
    found = count_law.quantile(np.array([mean]), dispersion, shares)
    np.testing.assert_allclose(found, law.ppf(shares), rtol=0.02 * (mean > 100))


@pytest.mark.parametrize("population", DRAWING)
@pytest.mark.parametrize(("name", "dispersion"), [("counts", 0), ("overdispersed", 1 / 1.5)])
def test_counts_keep_their_exposure_and_their_spread(name, dispersion, population):
    sample, _, drawn = drawn_in(name, population)
    counts, exposure = np.moveaxis(drawn.y, -1, 0)
    x = np.broadcast_to(sample.x if drawn.x is None else drawn.x, (20, *sample.x.shape))
    mean = exposure * 2 * np.exp(0.7 * score(x.reshape(-1, 4))).reshape(20, -1)
    assert np.isin(exposure, sample.y[:, 1]).all() and not (counts % 1).any()
    assert counts.mean() == pytest.approx(mean.mean(), rel=0.03)
    pearson = np.mean((counts - mean) ** 2 / (mean + dispersion * mean**2))
    assert pearson == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("population", DRAWING)
@pytest.mark.parametrize("name", ["survival", "competing"])
def test_follow_ups_end_as_the_samples_do(name, population):
    sample, risk, drawn = drawn_in(name, population)
    y, times = np.concatenate(drawn.y), np.array([0.2, 0.5, 1, 2])
    for time in (*times, np.inf):
        own, new = (
            np.bincount(one[:, 1].astype(int), one[:, 0] <= time, 3) / len(one)
            for one in (sample.y, y)
        )
        np.testing.assert_allclose(new, own, atol=0.03)
    if drawn.x is not None:
        risk = WORLDS[name].target(np.random.default_rng(0), score(np.concatenate(drawn.x)))[1]
    assert cumulative_incidence(y, times)[2] == pytest.approx(risk.mean(), abs=0.012)
    if drawn.x is None:
        high = risk[:, 0] > 0.6
        found = cumulative_incidence(np.concatenate(drawn.y[:, high]), times)[2]
        assert found == pytest.approx(risk[high].mean(), abs=0.025)


@pytest.mark.parametrize("population", DRAWING)
def test_oversampled_cases_stay_many_and_light(population):
    sample, _, drawn = drawn_in("case_control", population)
    weights, is_case = drawn.weights(sample), drawn.y == 1
    assert is_case.mean() == pytest.approx(sample.y.mean(), abs=0.03)
    assert weights[~is_case].mean() / weights[is_case].mean() == pytest.approx(10, rel=0.2)


@pytest.mark.parametrize("population", ["parametric", "smoothed"])
def test_new_inputs_keep_their_weights(population):
    sample, _, drawn = drawn_in("numbers_by_input", population)
    assert sample.x[:, 0].mean() > 0.5
    assert abs(np.average(drawn.x[..., 0], weights=drawn.weights(sample))) < 0.12


@pytest.mark.parametrize(
    "name", [f"{kind}_in_groups" for kind in ("classes", "counts", "ordered", "survival")]
)
def test_a_groups_targets_are_as_alike_as_the_samples(name):
    sample, fitted, drawn = drawn_in(name, "model")

    def alike(y):
        return Units(sample.groups).correlation(sample.outcome.misses(y, fitted)[:, -1])

    assert np.mean([alike(y) for y in drawn.y]) == pytest.approx(alike(sample.y), rel=0.15)
