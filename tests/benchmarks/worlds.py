"""Worlds with a known truth. Each draws a sample, and any number of new rows to test on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit, softmax
from sklearn.ensemble import RandomForestRegressor

import nbboot


@dataclass(frozen=True)
class World:
    model: object
    rows: int
    draw: Callable  # (rng, rows, group_of_each_row) -> x, y
    group_size: int = 1
    classes: bool = False
    in_time: bool = False

    @property
    def independent(self):
        return self.group_size == 1 and not self.in_time

    def sample(self, rng):
        groups = np.arange(self.rows) // self.group_size
        return *self.draw(rng, self.rows, groups), groups if self.group_size > 1 else None

    def new_rows(self, rng, rows=20_000):
        return self.draw(rng, rows, np.arange(rows))


def sine(x):
    return 4 * np.sin(1.5 * x)


def normal(rng, x):
    return rng.standard_normal(len(x))


def unequal(rng, x):
    return (0.2 + 0.3 * x) * rng.standard_normal(len(x))


def student(df):
    return lambda rng, x: rng.standard_t(df, len(x)) * np.sqrt((df - 2) / df)


def skewed(rng, x):
    return rng.exponential(size=len(x)) - 1


def outliers(rng, x):
    return rng.standard_normal(len(x)) * np.where(rng.random(len(x)) < 0.05, 3, 1)


def curve(f, noise=normal, inputs=lambda rng, rows: rng.uniform(0, 5, rows)):
    def draw(rng, rows, groups):
        x = inputs(rng, rows)
        return x[:, None], f(x) + noise(rng, x)

    return draw


def clustered(rng, rows, groups, width):
    """Standard normal values, half of whose variance is shared within a group."""
    shared = rng.standard_normal((groups.max() + 1, width))[groups]
    return (shared + rng.standard_normal((rows, width))) / np.sqrt(2)


def plane(slopes, noise=normal):
    def draw(rng, rows, groups):
        x = clustered(rng, rows, groups, len(slopes))
        errors = noise(rng, x) if noise is not normal else clustered(rng, rows, groups, 1)[:, 0]
        return x, x @ slopes + errors

    return draw


def friedman(rng, rows, groups):
    x = rng.random((rows, 5))
    f = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:] @ [10, 5]
    return x, f + rng.standard_normal(rows)


def odds(slopes, intercept=0.0, group_effect=0.0):
    def draw(rng, rows, groups):
        x = clustered(rng, rows, groups, len(slopes))
        score = intercept + x @ slopes + group_effect * rng.standard_normal(rows)[groups]
        return x, (rng.random(rows) < expit(score)).astype(int)

    return draw


def three_classes(rng, rows, groups):
    x = rng.standard_normal((rows, 4))
    chance = softmax(np.column_stack([1.2 * x[:, 0], 1.2 * x[:, 1], np.zeros(rows)]), axis=1)
    return x, (rng.random((rows, 1)) > chance.cumsum(axis=1)[:, :-1]).sum(axis=1)


def series(slopes, memory):
    """Inputs and errors that each keep this share of their last value."""

    def draw(rng, rows, groups):
        shocks = rng.standard_normal((rows + 50, len(slopes) + 1)) * np.sqrt(1 - memory**2)
        values = lfilter([1], [1, -memory], shocks, axis=0)[50:]
        return values[:, 1:], values[:, 1:] @ slopes + values[:, 0]

    return draw


def with_gaps(complete, share):
    """The first input is empty in this share of the rows, at random."""

    def draw(rng, rows, groups):
        x, y = complete(rng, rows, groups)
        x[rng.random(rows) < share, 0] = np.nan
        return x, y

    return draw


def bell(rng, rows):
    return rng.normal(2.5, 1, rows)


POLYNOMIAL, RIDGE, LOGISTIC = nbboot.Polynomial(range(11)), nbboot.Ridge(), nbboot.Logistic()
FADING = 1 / np.arange(1, 51)
SIGNAL = np.array([1.0, 0.7, 0.4, 0, 0])

FOREST = RandomForestRegressor(20, min_samples_leaf=2)

# The interval's margins were set on these, with other seeds than those that are reported.
WORLDS = {
    "sine, 30": World(POLYNOMIAL, 30, curve(sine)),
    "sine, 50": World(POLYNOMIAL, 50, curve(sine)),
    "sine, 100": World(POLYNOMIAL, 100, curve(sine)),
    "sine, 300": World(POLYNOMIAL, 300, curve(sine)),
    "sine, degree 7 alone, 30": World(nbboot.Polynomial(7), 30, curve(sine)),
    "sine, unequal noise, 40": World(POLYNOMIAL, 40, curve(sine, unequal)),
    "sine, unequal noise, 100": World(POLYNOMIAL, 100, curve(sine, unequal)),
    "sine, t(5) noise, 60": World(POLYNOMIAL, 60, curve(sine, student(5))),
    "sine, t(5) noise, 100": World(POLYNOMIAL, 100, curve(sine, student(5))),
    "sine, normal inputs, 100": World(POLYNOMIAL, 100, curve(sine, inputs=bell)),
    "parabola, normal inputs, 100": World(POLYNOMIAL, 100, curve(lambda x: 4 * x**2, inputs=bell)),
    "sine, splines, 40": World(nbboot.Spline(), 40, curve(sine)),
    "sine, neighbours, 60": World(nbboot.Neighbors(), 60, curve(sine)),
    "step, 100": World(POLYNOMIAL, 100, curve(lambda x: 4.0 * (x > 2))),
    "line, 30": World(POLYNOMIAL, 30, curve(lambda x: 4 * x)),
    "line, 50": World(POLYNOMIAL, 50, curve(lambda x: 4 * x)),
    "line, skewed noise, 30": World(nbboot.Linear(), 30, curve(lambda x: x, skewed)),
    "line, skewed noise, 100": World(POLYNOMIAL, 100, curve(lambda x: x, skewed)),
    "line, 5% outliers, 100": World(nbboot.Linear(), 100, curve(lambda x: x, outliers)),
    "line, t(4) noise, 200": World(nbboot.Linear(), 200, curve(lambda x: x, student(4))),
    "line, t(3) noise, 100": World(nbboot.Linear(), 100, curve(lambda x: x, student(3))),
    "pure noise, 30": World(POLYNOMIAL, 30, curve(np.zeros_like)),
    "least squares, 10 inputs, 30": World(nbboot.Linear(), 30, plane(FADING[:10])),
    "least squares, 40 inputs, 100": World(nbboot.Linear(), 100, plane(FADING[:40])),
    "ridge, 20 inputs, 100": World(RIDGE, 100, plane(FADING[:20])),
    "ridge, 50 inputs, 40": World(RIDGE, 40, plane(2 * FADING)),
    "ridge, t(5) noise, 30": World(RIDGE, 30, plane(FADING[:5], student(5))),
    "Friedman, polynomials, 100": World(nbboot.Polynomial(range(4)), 100, friedman),
    "ridge, 20 groups of 5": World(RIDGE, 100, plane(FADING[:5]), group_size=5),
    "ridge, 8 groups of 12": World(RIDGE, 96, plane(FADING[:5]), group_size=12),
    "network, sine, 60": World(nbboot.Network([1, 2, 4]), 60, curve(sine)),
    "classes, 30": World(LOGISTIC, 30, odds(SIGNAL), classes=True),
    "classes, 100": World(LOGISTIC, 100, odds(SIGNAL), classes=True),
    "classes, unpenalised, 50": World(nbboot.Logistic(0), 50, odds(SIGNAL), classes=True),
    "classes, well apart, 40": World(LOGISTIC, 40, odds(4 * SIGNAL), classes=True),
    "classes, well apart, 150": World(LOGISTIC, 150, odds(4 * SIGNAL), classes=True),
    "classes, no signal, 60": World(LOGISTIC, 60, odds(0 * SIGNAL), classes=True),
    "classes, no signal, 100": World(LOGISTIC, 100, odds(0 * SIGNAL), classes=True),
    "classes, 20 inputs, 100": World(LOGISTIC, 100, odds(FADING[:20]), classes=True),
    "classes, 20% positive, 30": World(nbboot.Logistic(1), 30, odds(SIGNAL, -1.8), classes=True),
    "classes, 15% positive, 60": World(LOGISTIC, 60, odds(SIGNAL, -2.2), classes=True),
    "classes, 8% positive, 150": World(LOGISTIC, 150, odds(SIGNAL, -3.1), classes=True),
    "classes, 5% positive, 100": World(nbboot.Logistic(1), 100, odds(SIGNAL, -3.7), classes=True),
    "classes, neighbours, 100": World(nbboot.Neighbors(), 100, odds(SIGNAL), classes=True),
    "classes, 20 groups of 6": World(LOGISTIC, 120, odds(SIGNAL, 0, 1.5), 6, classes=True),
    "three classes, 100": World(LOGISTIC, 100, three_classes, classes=True),
    "in time, short memory, 100": World(RIDGE, 100, series(FADING[:5], 0.4), in_time=True),
    "in time, long memory, 300": World(RIDGE, 300, series(FADING[:5], 0.8), in_time=True),
    "a third of an input empty, 100": World(RIDGE, 100, with_gaps(plane(2 * FADING[:3]), 1 / 3)),
    "classes, a third of an input empty, 100": World(
        LOGISTIC, 100, with_gaps(odds(SIGNAL), 1 / 3), classes=True
    ),
    "Friedman, a forest, 100": World(FOREST, 100, friedman),
}
