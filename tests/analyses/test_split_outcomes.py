"""The split, the importance and the effects for each outcome and with weights."""

from dataclasses import replace

import numpy as np
import pytest

import nbboot
from nbboot.data.prepare import prepare
from nbboot.models.fitter import all_rows
from nbboot.present.result import Result
from tests.benchmarks.split_outcomes import INPUTS, WORLDS, score

WEIGHTED = ["numbers_by_target", "case_control", "counts_by_target"]


def cube(name, family=None, **options):
    world = WORLDS[name]
    table, settings = world.table(np.random.default_rng(0)), world.settings | options
    family = family or world.family
    return nbboot.decompose(family, table, "y", rng=0, replicates=20, progress=False, **settings)


@pytest.mark.parametrize("name", ["overdispersed", "ordered", "competing", "counts_by_target"])
def test_bias_and_variance_add_up_to_the_refits_loss_against_the_truth(name):
    result = Result(ds := cube(name, population=nbboot.ModelBased(nbboot.Auto())))
    refits, truth = ds.prediction.values[:, 0], ds.truth.values
    if "point_exposure" in ds:
        losses = 2 * ds.point_exposure.values * (truth * np.log(truth / refits) - truth + refits)
    elif "label" in ds.dims:
        losses = np.square((refits - truth).cumsum(axis=-1)).sum(axis=-1) / 4
    else:
        losses = np.square(refits - truth)
    expected = np.average(losses.mean(axis=0), weights=ds.get("point_weight"))
    assert result.parts[0, :2].sum() == pytest.approx(expected) and result.parts.all()
    assert "zero_one" not in ds


def test_a_given_point_has_the_mean_exposure():
    table = WORLDS["counts"].table(np.random.default_rng(0))
    at_rows, given = cube("counts"), cube("counts", at=table[INPUTS][:5])
    np.testing.assert_allclose(given.point_exposure, table["exposure"].mean())
    each = at_rows.variance / at_rows.point_exposure
    np.testing.assert_allclose(given.variance / given.point_exposure, each[:, :5])


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["overdispersed", "ordered", "competing", "classes_in_groups", "survival_in_groups", *WEIGHTED],
)
def test_each_population_finds_the_variance_and_noise_of_fresh_samples(name):
    world, rng = WORLDS[name], np.random.default_rng(0)
    _, variance, noise = world.truth(rng, samples=120, points=3_000)
    found = np.mean([world.validate(rng, replicates=30)["split"][:, 0] for _ in range(6)], axis=0)
    np.testing.assert_allclose(np.log(found[:, 1] / variance), 0, atol=np.log(1.5))
    np.testing.assert_allclose(found[:, 2], noise, rtol=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["counts", "competing", "numbers_by_target", "ordered_by_target"])
def test_many_rows_show_the_populations_bias_importance_and_effect(name):
    world, rng = replace(WORLDS[name], rows=4_000), np.random.default_rng(0)
    ds = world.validate(rng, replicates=20)
    bias2 = world.truth(rng, samples=10)[0]
    assert Result(ds).parts[0, 0] == pytest.approx(bias2, rel=0.5)

    # What the model tends to, on rows without weights, as the input `a` runs over its range.
    many = prepare(world.population(rng, 20_000), "y", inputs=INPUTS, **world.options)
    steps = np.linspace(-1.6, 1.6, 17)
    at = np.concatenate([many.x, *(np.where([1, 0, 0, 0], step, many.x) for step in steps)])
    fit = world.family.bind(many).refit(all_rows(), at).prediction
    own, *swapped = fit.reshape(18, len(many), -1)
    losses = many.outcome.loss(many.targets(), np.array([own, np.mean(swapped, axis=0)]))
    kept, without = np.average(losses, axis=1, weights=many.score_weights)
    assert ds.importance[0] == pytest.approx(without / kept - 1, rel=0.25)
    assert abs(ds.importance[-1]) < 0.005 and ds.importance_interval[-1, 0] <= 0
    curve = np.interp(ds.effect_x[0], steps, np.mean(swapped, axis=1)[:, -1])
    effect = ds.effect[0].isel(label=-1, missing_dims="ignore")
    np.testing.assert_allclose(effect, curve, atol=0.1 * np.ptp(curve))


def test_the_noise_of_counts_is_the_deviance_of_the_true_rate():
    world = replace(WORLDS["overdispersed"], rows=1_500)
    table = world.table(np.random.default_rng(0))
    ds = nbboot.decompose(world.family, table, "y", rng=0, replicates=5, **world.settings)
    sample = prepare(table, "y", **world.settings)
    losses = sample.outcome.loss(sample.y, 2 * np.exp(0.7 * score(sample.x))[:, None])
    assert ds.noise.mean() == pytest.approx(losses.mean(), rel=0.1)
