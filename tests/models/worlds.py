"""Simulated targets of every kind, whose true risk, rate or probabilities are known."""

import numpy as np
from scipy.special import expit

from nbboot.data.prepare import prepare

CUTS = np.array([-1.5, 0, 1.5])
GRADES = ["poor", "fair", "good", "best"]
HORIZON = 0.7


def curved(x):
    return 1.5 * np.cos(1.5 * x[:, 0]) + 0.6 * x[:, 1] - 0.5


def straight(x):
    return 0.8 * x[:, 0] - 0.5 * x[:, 1]


def draw(kind, rows, seed=0, score=curved, inputs=3):
    """The inputs, the target, the options that describe it, and the true (row, output)."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, inputs))
    rate = np.exp(score(x))
    if kind in ("counts", "overdispersed"):
        exposure = rng.uniform(0.5, 3, rows)
        if kind == "overdispersed":
            rate *= 200
        luck = rng.gamma(3, 1 / 3, rows) if kind == "overdispersed" else 1
        return x, rng.poisson(rate * exposure * luck), {"exposure": exposure}, rate[:, None]
    if kind == "ordinal":
        grade = np.digitize(2 * score(x) + rng.logistic(size=rows), CUTS)
        chances = np.diff(expit(CUTS - 2 * score(x)[:, None]), prepend=0, append=1)
        return x, np.array(GRADES)[grade], {"order": GRADES}, chances
    rival = np.exp(-0.7 * x[:, 1]) * 0.7 if kind == "competing" else np.full(rows, 1e-12)
    times = rng.exponential(1 / np.stack([np.full(rows, 0.4), rate, rival]))
    risk = rate / (rate + rival) * -np.expm1(-(rate + rival) * HORIZON)
    options = {"event": times.argmin(axis=0), "positive": 1, "horizon": HORIZON}
    return x, times.min(axis=0), options, risk[:, None]


def sample_of(kind, rows, seed=0, score=curved, **more):
    x, y, options, _ = draw(kind, rows, seed, score)
    return prepare(x, y, **options, **more)


def miss(prediction, truth):
    """The mean squared distance from the truth, as a share of the truth's own variance."""
    return np.square(prediction - truth).sum(axis=-1).mean(axis=-1) / truth.var(axis=0).sum()
