"""The kinds for survival, counts and ordered classes, on data whose truth is known."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import nbboot
from nbboot.data.prepare import prepare
from nbboot.models.auto.family import fit_kinds
from nbboot.models.auto.learner import KINDS
from nbboot.models.fitter import all_rows

CUTS = np.array([-1, 0, 1.5])


def survival(rng, score, rival=0.0):
    """The target with its options, and the true prediction. `rival` is a competing hazard."""
    total = np.exp(score) + rival
    time, end = rng.exponential(1 / total), rng.exponential(3, len(score))
    status = np.where(rng.random(len(score)) * total < rival, 2, 1) * (time < end)
    risk = np.exp(score) / total * -np.expm1(-0.5 * total)
    options = {"event": status, "horizon": 0.5, "positive": 1}
    return np.minimum(time, end), options, risk[:, None]


def competing(rng, score):
    return survival(rng, score, rival=np.exp(-score / 2))


def counts(rng, score):
    exposure, rate = rng.uniform(200, 2_000, len(score)), np.exp(score) / 300
    spread = rng.gamma(3, 1 / 3, len(score))
    return rng.poisson(rate * exposure * spread), {"exposure": exposure}, rate[:, None]


def ordered(rng, score):
    chances = np.diff(expit(CUTS - 2 * score[:, None]), prepend=0, append=1)
    return (
        np.digitize(2 * score + rng.logistic(size=len(score)), CUTS),
        {"task": "ordinal"},
        chances,
    )


def numbers(rng, score):
    return rng.normal(score, 2), {}, score[:, None]


each_outcome = pytest.mark.parametrize("draw", [survival, competing, counts, ordered])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def world(rng, draw, x, score, **more):
    y, options, truth = draw(rng, score)
    return prepare(x, y, missing="keep", **options, **more), truth


def unexplained(prediction, truth):
    return np.square(prediction - truth).sum() / np.square(truth - truth.mean(axis=0)).sum()


def relative_loss(sample, prediction, rows=slice(None)):
    """Over that of no model."""
    weights = np.ones(len(sample)) if sample.score_weights is None else sample.score_weights
    outcome, targets = sample.outcome, sample.targets()
    flat = np.broadcast_to(outcome.guess(targets, weights), prediction.shape)
    own, none = (outcome.loss(targets, one)[rows] @ weights[rows] for one in (prediction, flat))
    return own / none


@each_outcome
@pytest.mark.parametrize(
    ("kinds", "score", "most"),
    [
        (["linear"], lambda x: x[:, 0] - x[:, 1], 0.04),
        (["additive"], lambda x: np.sin(3 * x[:, 0]) + x[:, 1] ** 2, 0.1),
        (["kernel"], lambda x: 2 * x[:, 0] * x[:, 1], 0.2),
        (["trees", "blend"], lambda x: 2.0 * ((x[:, 0] > 0) & (x[:, 1] < 0.3)) - 1, 0.15),
    ],
)
def test_each_kind_finds_its_own_shape(rng, draw, kinds, score, most):
    x = rng.uniform(-1, 1, (1_000, 3))
    sample, truth = world(rng, draw, x, score(x))
    for kind in fit_kinds(sample, np.arange(1_000) < 700, kinds).values():
        assert unexplained(kind.predict(x[700:]), truth[700:]) < most


@each_outcome
@pytest.mark.parametrize("signal", [0, 1])
def test_held_out_losses_are_near_those_on_new_rows(rng, draw, signal):
    losses, known = [], np.arange(600) < 300
    for x in rng.normal(size=(6, 600, 6)):
        sample, truth = world(rng, draw, x, signal * (x[:, 0] / 2 + np.sin(2 * x[:, 1])))
        kinds = [kind.held_out for kind in fit_kinds(sample, known).values()]
        losses += [
            [[relative_loss(sample, p, r) for p in (*kinds, truth)] for r in (known, ~known)]
        ]
    mean = np.mean(losses, axis=0)
    held_out, new = mean[:, :-1] - mean[:, -1:]
    assert held_out == pytest.approx(new, abs=0.06)
    assert signal or new.max() < 0.03


@each_outcome
def test_rows_of_one_group_do_not_pass_for_signal(rng, draw):
    group = np.repeat(np.arange(50), 6)
    x = rng.normal(size=(50, 4))[group] + rng.normal(0, 0.01, (300, 4))
    sample, _ = world(rng, draw, x, rng.choice([-2, 2], 50)[group], groups=group)
    assert all(relative_loss(sample, kind.held_out) > 0.85 for kind in fit_kinds(sample).values())
    ungrouped = fit_kinds(replace(sample, groups=None), kinds=["kernel"])["kernel"]
    assert relative_loss(sample, ungrouped.held_out) < 0.85


@pytest.mark.parametrize("draw", [survival, competing, counts, ordered, numbers])
def test_rows_of_hardly_any_weight_are_as_good_as_left_out(rng, draw):
    x, is_heavy = rng.uniform(-1.5, 1.5, (600, 2)), np.arange(600) < 300
    score, weights = np.where(is_heavy, x[:, 0], -x[:, 0]), np.where(is_heavy, 1, 1e-3)
    sample, truth = world(rng, draw, x, score, weights=weights)
    weighted, alone = (
        [unexplained(kind.fitted[is_heavy], truth[is_heavy]) for kind in kinds.values()]
        for kinds in (fit_kinds(sample), fit_kinds(replace(sample, weights=None), is_heavy))
    )
    assert weighted == pytest.approx(alone, abs=0.1)


@each_outcome
def test_gaps_text_and_dates_are_learnt_from(rng, draw):
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 700, 500), "D")
    dose = np.where(rng.random(500) < 0.3, np.nan, rng.normal(size=500))
    table = pd.DataFrame({"day": day, "dose": dose, "ward": rng.choice(list("abc"), 500)})
    score = 1.0 * (day.day_of_week > 4) + np.isnan(dose) - (table.ward == "b").to_numpy()
    sample, truth = world(rng, draw, table, score)
    assert unexplained(fit_kinds(sample, kinds=["additive"])["additive"].fitted, truth) < 0.25


@each_outcome
def test_the_family_refits_and_keeps_what_the_pilot_fits(rng, draw):
    x = rng.normal(size=(80, 3))
    sample, _ = world(rng, draw, x, x[:, 0], weights=rng.uniform(1, 3, 80))
    refitted = nbboot.Auto().bind(sample).refit(all_rows(), sample.x).prediction[0]
    for kind, prediction in zip(fit_kinds(sample).values(), refitted, strict=True):
        kept = pickle.loads(pickle.dumps(nbboot.Auto(kind.name).bind(sample).keep(all_rows())))
        assert kind.fitted == pytest.approx(prediction)
        assert kept(sample.x)[0] == pytest.approx(prediction)


@each_outcome
def test_any_few_rows_give_sane_predictions(rng, draw):
    x = rng.normal(size=(40, 70))
    sample, _ = world(rng, draw, x, x[:, 0] - 0.5)
    values = sample.outcome.values(sample.y)
    subsets = [np.arange(40) < rows for rows in (1, 3, 4, 7, 40)] + [values == values.min()]
    resamples = replace(all_rows(), counts=np.array(subsets) * 1.0, seeds=np.arange(6))
    prediction = nbboot.Auto().bind(sample).refit(resamples, 10 * sample.x).prediction
    assert ((prediction >= 0) & (prediction <= 1)).all()


@pytest.mark.parametrize("draw", [survival, competing])
def test_risks_at_several_times_rise_through_that_at_the_horizon(rng, draw):
    x = rng.normal(size=(100, 2))
    sample, _ = world(rng, draw, x, x[:, 0])
    timed = replace(sample, outcome=replace(sample.outcome, times=(0.1, 0.5, 1.0)))
    for kind in KINDS:
        one, each = (nbboot.Auto(kind).bind(s).keep(all_rows())(x)[0] for s in (sample, timed))
        assert each[:, 1] == pytest.approx(one[:, 0])
        assert (np.diff(each) > 0).all()


def test_a_rate_does_not_explode_outside_the_data(rng):
    x = rng.uniform(-1, 1, (150, 2))
    sample, truth = world(rng, counts, x, 2 * x[:, 0])
    for kind in fit_kinds(sample).values():
        assert truth.mean() < kind.predict(np.array([[20.0, 0]])).item() < 100 * truth.max()


def test_overdispersion_does_not_pass_for_signal(rng):
    x = rng.normal(size=(150, 20))
    sample = prepare(x, rng.poisson(rng.gamma(1, 1_000, 150)), task="counts")
    assert np.log(fit_kinds(sample, kinds=["linear"])["linear"].fitted).std() < 0.15


def test_the_linear_leverage_adds_up_to_the_parameters(rng):
    x = rng.uniform(-1, 1, (400, 3))
    sample, _ = world(rng, counts, x, x.sum(axis=1))
    assert fit_kinds(sample)["linear"].leverage.sum() == pytest.approx(4, abs=0.2)
