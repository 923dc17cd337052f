"""A small seeded cut of the scoreboard, which fails if the interval is too narrow or too wide."""

import numpy as np
import pytest

from tests.benchmarks.scoreboard import one_sample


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
