"""A small seeded cut of the scoreboard, which fails if the interval is too narrow or too wide."""

import numpy as np
import pytest

import nbboot
from tests.benchmarks.scoreboard import headline_of, one_sample


@pytest.mark.parametrize(("world", "metric"), [("sine, 30", "mse"), ("classes, 30", "brier")])
def test_the_interval_holds_the_true_error(world, metric):
    found = np.array([one_sample(world, number)[metric] for number in range(50)])
    truth, (_, lower, upper), (_, naive_lower, naive_upper) = (
        found[:, 0],
        found[:, 1:4].T,
        found[:, 7:10].T,
    )
    assert np.mean((lower <= truth) & (truth <= upper)) >= 0.86
    assert np.median((upper - lower) / (naive_upper - naive_lower)) < 4


def test_the_r2_of_a_model_that_finds_nothing_is_not_certain():
    """The truth is in closed form: least squares on a normal input that matters a little."""
    held = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(100, 1))
        y = 0.15 * x[:, 0] + rng.normal(size=100)
        study, _, headline = headline_of(nbboot.Linear(), x, y, None, seed)
        slope, intercept = np.polyfit(x[:, 0], y, 1)
        truth = 1 - (1 + intercept**2 + (slope - 0.15) ** 2) / (1 + 0.15**2)
        _, lower, upper = headline.performance(study.outcome.metrics(0.5)[2], 0.95)
        held.append(lower <= truth <= upper and upper - lower < 0.5)
    assert np.mean(held) >= 0.93
