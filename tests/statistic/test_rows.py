"""The nonparametric population: its regimes and designs, and exact enumeration."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nbboot import Nonparametric, bootstrap
from nbboot.populations.rows import RowSampler, with_replacement
from nbboot.results.schema import facts_of

FOUR = [1, 2, 3, 4]


def finite_variance(x, size):
    """Of the mean, averaged over the ways to complete the population."""
    n, extra = len(x), size % len(x)
    between = extra * np.var(x) * (n - extra) / (n - 1) / size**2
    return (np.var(x) - between) / n * (size - n) / (size - 1)


def test_four_values_from_eight():
    ds = bootstrap(FOUR, "mean", population=Nonparametric(8), replicates="exact")
    assert ds.sizes["replicate"] == facts_of(ds)["samples"] == 70
    assert ds.se**2 == pytest.approx(5 / 28)
    assert ds.draws.var() == pytest.approx(5 / 28)
    assert ds.bias == pytest.approx(0)
    assert ds.se_mc == 0


@pytest.mark.parametrize("statistic", [np.median, np.std, np.max])
@pytest.mark.parametrize(
    ("options", "samples"),
    [
        ({}, lambda x: itertools.product(x, repeat=4)),
        ({"population": Nonparametric(12)}, lambda x: itertools.combinations(x * 3, 4)),
        ({"n": 3}, lambda x: itertools.combinations(x, 3)),
        ({"strata": [0, 1, 0, 1]}, lambda x: itertools.product(x[::2], x[1::2], x[::2], x[1::2])),
        (
            {"groups": [0, 0, 0, 1]},
            lambda x: (a + b for a in (x[:3], x[3:]) for b in (x[:3], x[3:])),
        ),
    ],
)
def test_enumeration_against_itertools(statistic, options, samples):
    x = [1.0, 2.5, 7.0, 4.0]
    expected = np.sort([statistic(sample) for sample in samples(x)])
    ds = bootstrap(x, statistic, replicates="exact", **options)
    np.testing.assert_allclose(np.sort(ds.draws), expected, atol=1e-12)
    assert ds.se == pytest.approx(expected.std())
    assert ds.rms == pytest.approx(np.hypot(ds.se, ds.bias))


def test_enumeration_of_two_samples_and_with_weights():
    a, b = np.array([1.0, 4, 6, 7, 15]), np.array([2.0, 3, 9, 10])
    ds = bootstrap((a, b), "difference", replicates="exact")
    assert facts_of(ds)["samples"] == 5**5 * 4**4
    assert ds.sizes["replicate"] == math.comb(9, 5) * math.comb(7, 4)
    assert ds.se**2 == pytest.approx(a.var() / 5 + b.var() / 4)
    assert (ds.weight * ds.draws).sum() == pytest.approx(a.mean() - b.mean())


@pytest.mark.parametrize("size", [5, 6, 7, 9, 14])
def test_exact_booth_butler_hall(size):
    ds = bootstrap(FOUR, "mean", population=Nonparametric(size), replicates="exact")
    assert ds.se**2 == pytest.approx(finite_variance(FOUR, size))
    assert ds.parameter == pytest.approx(2.5)


@pytest.mark.parametrize(
    ("size", "regime"),
    [(800, "large"), (799, "booth_butler_hall"), (120, "whole"), (47, "booth_butler_hall")],
)
def test_regimes_against_closed_forms(size, regime, skewed):
    ds = bootstrap(skewed, "mean", population=Nonparametric(size), replicates=8000, rng=0)
    variance = skewed.var() / 40 if regime == "large" else finite_variance(skewed, size)
    assert facts_of(ds)["regime"] == regime
    assert ds.se == pytest.approx(np.sqrt(variance), rel=0.04)
    assert abs(ds.bias) < 4 * ds.bias_mc


@pytest.mark.parametrize("statistic", ["mean", "std", "median", lambda x: np.log(x).sum()])
def test_a_census_has_no_error(statistic, skewed, codes):
    ds = bootstrap(skewed, statistic, population=Nonparametric(40), replicates=400, rng=0)
    assert ds.se == ds.bias == 0
    assert (ds.intervals == ds.estimate).all()
    assert codes(ds) == []


def test_the_population_changes_every_refresh(skewed):
    ds = bootstrap(skewed, "mean", population=Nonparametric(50, 30), replicates=300, rng=0)
    parameters = (ds.draws - ds.deviation).values.reshape(10, 30)
    assert np.ptp(parameters, axis=1).max() < 1e-12
    assert len(np.unique(parameters[:, 0].round(9))) == 10


def test_finite_strata():
    x, strata = np.array([1.0, 2, 4, 10, 30]), [0, 0, 0, 1, 1]
    ds = bootstrap(x, "mean", strata=strata, population=Nonparametric(10), replicates="exact")
    variance = 0.36 * finite_variance(x[:3], 6) + 0.16 * finite_variance(x[3:], 4)
    assert ds.se**2 == pytest.approx(variance)


def test_groups_are_drawn_whole(codes):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"g": np.tile(np.arange(15), 6)})
    table["v"] = rng.normal(size=15)[table.g] + rng.normal(size=90)
    ds = bootstrap(table, "mean", groups="g", rng=0)
    means = bootstrap(table.groupby("g").v.mean(), "mean", rng=0)
    assert abs(ds.se - table.groupby("g").v.mean().std(ddof=0) / 15**0.5) < 4 * ds.se_mc
    assert ds.pivot_se == pytest.approx(means.pivot_se)
    assert ds.acceleration == pytest.approx(means.acceleration)
    assert "few_groups" in codes(bootstrap(table.v, "mean", groups=table.g % 3, replicates=50))


def test_stationary_blocks_against_their_formula():
    x = np.convolve(np.random.default_rng(0).normal(size=129), 0.7 ** np.arange(30), "valid")
    centred, lags = x - x.mean(), np.arange(1, 100)
    circular = np.array([centred @ np.roll(centred, lag) / 100 for lag in lags])
    variance = (x.var() + 2 * np.sum((1 - lags / 100) * 0.8**lags * circular)) / 100
    ds = bootstrap(x, "mean", block=5, replicates=8000, rng=0)
    assert abs(ds.se - np.sqrt(variance)) < 4 * ds.se_mc


@pytest.mark.parametrize("size", [7, 1000, 1500, 1501, 70_000])
def test_picks_are_uniform(size):
    picks = with_replacement(np.random.default_rng(0), size, (7, 100_001))
    counts = np.bincount(picks.ravel())
    assert len(counts) == size
    assert stats.chisquare(counts).pvalue > 0.001


def test_counts_keep_the_design():
    rng, strata, groups = np.random.default_rng(0), np.arange(120) % 2, np.arange(120) % 8
    counts = RowSampler(120, strata=strata, groups=groups).counts(rng, range(500))
    assert (counts[:, strata == 0].sum(axis=1) == 60).all()
    assert (counts[:, :8] == counts[:, 8:16]).all()
    assert RowSampler(120, size=240).counts(rng, range(50)).max() == 2
    assert (RowSampler(1000).counts(rng, range(200)).sum(axis=1) == 1000).all()
