"""What a user's metric is handed for each kind of target, and with weights."""

import numpy as np
import pytest
from sklearn import metrics

import nbboot
from nbboot.data.prepare import prepare
from nbboot.stats.metrics import HeldOut
from nbboot.stats.units import Units
from nbboot.study.user_metric import user_metrics
from tests.models.worlds import GRADES, HORIZON, draw, sample_of

WEIGHTS = np.random.default_rng(1).uniform(0.1, 2, 80)


def estimate(metric, sample, prediction):
    [made] = user_metrics({"mine": metric}, sample, 0.5, [])
    units = Units(np.arange(80), sample.score_weights)
    held = HeldOut(sample.targets(), prediction[None], np.zeros((1, 80), int), units, sample.x)
    return made.estimate(held)


def squares(y, prediction, sample_weight):
    return np.average((y - prediction) ** 2, weights=sample_weight)


@pytest.mark.parametrize("metric", [squares, metrics.mean_squared_error, "neg_mean_squared_error"])
def test_it_gets_the_weights_in_its_value_and_in_its_error(metric):
    x, y = np.random.default_rng(0).normal(size=(2, 80))
    weights = WEIGHTS * np.where(y > 0, 9, 1)
    found = estimate(metric, prepare(x, y, weights=weights), x[:, None])
    assert abs(found.value) == pytest.approx(squares(y, x, weights))
    error = Units(np.arange(80), weights).standard_error((y - x) ** 2)
    assert np.linalg.norm(found.deviations) == pytest.approx(error, rel=0.2)


def test_for_two_classes_a_weighted_proper_score_gets_probabilities():
    x, y = np.random.default_rng(0).random((2, 80))
    found = estimate(squares, prepare(x, y > 0.5, weights=WEIGHTS), x[:, None])
    assert found.value == pytest.approx(squares(y > 0.5, x, WEIGHTS))


@pytest.mark.parametrize(
    ("sample", "reason"),
    [
        (sample_of("counts", 80, weights=WEIGHTS), "weights"),
        (sample_of("survival", 80), "censoring"),
    ],
)
def test_one_that_takes_no_weights_is_refused(sample, reason):
    with pytest.raises(nbboot.InputError, match=f"takes no sample_weight.*{reason}"):
        user_metrics(lambda y, p: np.abs(y - p).mean(), sample, 0.5, [])


@pytest.mark.parametrize("metric", [metrics.mean_absolute_error, metrics.accuracy_score])
def test_survival_gives_the_state_at_the_horizon_and_its_risk(metric):
    (_, time, options, risk), sample = draw("competing", 80), sample_of("competing", 80)
    given = risk[:, 0] > 0.5 if metric is metrics.accuracy_score else risk[:, 0]
    had = (options["event"] == 1) & (time <= HORIZON)
    expected = metric(had * 1, given * 1, sample_weight=sample.score_weights)
    assert estimate(metric, sample, risk).value == pytest.approx(expected)


@pytest.mark.parametrize("metric", [metrics.mean_poisson_deviance, metrics.mean_absolute_error])
def test_counts_meet_their_expected_counts(metric):
    (_, counts, options, rate), sample = draw("counts", 80), sample_of("counts", 80)
    expected = metric(counts, rate[:, 0] * options["exposure"])
    assert estimate(metric, sample, rate).value == pytest.approx(expected)
    with pytest.raises(nbboot.InputError, match="blows up"):
        estimate(metrics.mean_absolute_percentage_error, sample, rate)


def test_ordered_words_come_as_their_steps():
    def kappa(y, labels):
        return metrics.cohen_kappa_score(y, labels, weights="quadratic")

    (_, y, _, chances), sample = draw("ordinal", 80), sample_of("ordinal", 80)
    steps = [GRADES.index(one) for one in y]
    assert estimate(kappa, sample, chances).value == pytest.approx(kappa(steps, chances.argmax(1)))
    found = estimate(lambda y, labels: np.mean((y == "good") & (labels == y)), sample, chances)
    assert found.value == np.mean((y == "good") & (chances.argmax(1) == 2)) > 0
    found = estimate(metrics.log_loss, sample, chances)
    assert found.value == pytest.approx(metrics.log_loss(steps, chances))
