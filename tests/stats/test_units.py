"""Weighted means and their standard errors."""

from dataclasses import replace

import numpy as np
import pytest

from nbboot.data.prepare import prepare
from nbboot.populations.splits import units_of
from nbboot.stats.units import Units

RNG = np.random.default_rng(0)
CODES = RNG.permutation(np.arange(300) % 100)
WEIGHTS = RNG.gamma(2, 500, 300)
VALUES = RNG.normal(size=(2, 300))


@pytest.mark.parametrize("codes", [CODES, np.arange(300)], ids=["groups", "rows"])
def test_the_standard_error_is_that_of_a_ratio_of_totals(codes):
    units, weights = Units(codes, WEIGHTS), np.bincount(codes, WEIGHTS)
    for values, mean, se in zip(
        VALUES, units.mean(VALUES), units.standard_error(VALUES), strict=True
    ):
        totals = np.bincount(codes, WEIGHTS * values)
        ratio = totals.sum() / weights.sum()
        gradient = np.array([1, -ratio]) / weights.mean()
        assert mean == pytest.approx(ratio)
        assert se**2 == pytest.approx(gradient @ np.cov(totals, weights) @ gradient / len(totals))
        assert units.sums(values).sum() / units.sizes.sum() == pytest.approx(ratio)


@pytest.mark.parametrize("shared", [0, 0.5])
def test_the_standard_error_and_the_design_effect_match_the_spread_of_simulated_means(shared):
    rng, units = np.random.default_rng(1), Units(CODES, WEIGHTS)
    own, common = rng.normal(size=(4_000, 300)), rng.normal(size=(4_000, 100))[:, CODES]
    draws = np.sqrt(1 - shared) * own + np.sqrt(shared) * common
    variance = units.mean(draws).var()
    assert np.mean(units.standard_error(draws) ** 2) == pytest.approx(variance, rel=0.07)
    effect = np.mean([units.design_effect(values) for values in draws[:200]])
    assert effect / 300 == pytest.approx(variance, rel=0.07)


@pytest.mark.parametrize(
    "role", [{}, {"groups": CODES}, {"time": np.arange(300)}], ids=["rows", "groups", "time"]
)
def test_weights_follow_their_rows(role):
    plain, keep = prepare(VALUES[0], VALUES[1], **role), np.arange(300) % 3 > 0
    sample = replace(plain, weights=WEIGHTS)
    expected = np.average(sample.y[keep], weights=WEIGHTS[keep])
    for units in units_of(sample).take(keep), units_of(sample.take(keep)):
        assert units.mean(sample.y[keep]) == pytest.approx(expected)
    assert sample.fingerprint() != plain.fingerprint()


def test_batches_keep_the_weights():
    weights = np.resize(WEIGHTS, 3_000)
    units = Units(np.arange(3_000), weights).batched(np.random.default_rng(0))
    assert units.sums(weights).sum() / 3_000 == pytest.approx(np.average(weights, weights=weights))
