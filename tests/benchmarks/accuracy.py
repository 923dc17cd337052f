"""How near the choice, the split, the gain and `compare` come to a known truth.

python -m tests.benchmarks.accuracy [--samples 300] [--figures 4 5] [--jobs 1]
"""

import argparse

import joblib
import numpy as np

import nbboot
from tests.benchmarks.true_claims import STEEP, true_gain
from tests.benchmarks.worlds import POLYNOMIAL, curve, normal, sine, unequal

GRID = (np.arange(2_000) + 0.5) / 400


def fits_on_grid(x, y):
    """(degree, point) least-squares fits, by numpy alone."""
    return np.array([np.polynomial.Legendre.fit(x, y, degree)(GRID) for degree in range(11)])


def regret(rng, rows):
    """The true error of `chosen` over that of the best degree."""
    x, y = curve(sine)(rng, rows, None)
    errors = 1 + ((fits_on_grid(x[:, 0], y) - sine(GRID)) ** 2).mean(axis=1)
    return errors[nbboot.select(POLYNOMIAL, x, y, rng=rng).chosen.item()] / errors.min()


def finds_degree(rng, degree):
    x, y = curve(lambda x: 4 * degree * x)(rng, 50, None)
    return nbboot.select(POLYNOMIAL, x, y, rng=rng).chosen.item() == degree


def true_parts(x, degree, variance):
    q = np.linalg.qr(np.polynomial.legendre.legvander(x / 2.5 - 1, degree))[0]
    bias = q @ (q.T @ sine(x)) - sine(x)
    return np.array([bias**2, (q**2).sum(axis=1) * variance, variance]).mean(axis=1)


def split_error(rng, noise):
    x, y = curve(sine, noise)(rng, 100, None)
    variance = np.ones(100) if noise is normal else (0.2 + 0.3 * x[:, 0]) ** 2
    ds = nbboot.decompose(POLYNOMIAL, x, y, rng=rng).mean("point")
    found = np.column_stack([ds.bias2, ds.variance, [ds.noise] * 11])
    truth = np.array([true_parts(x[:, 0], degree, variance) for degree in range(11)])
    return np.abs(found - truth).sum(axis=1) / truth.sum(axis=1)


def noise_ratio(rng, rows):
    x, y = curve(sine)(rng, rows, None)
    return nbboot.decompose(POLYNOMIAL, x, y, replicates=2, rng=rng).noise.mean().item()


def shares_covered(rng, degree):
    x, y = curve(sine)(rng, 60, None)
    ds = nbboot.validate(nbboot.Polynomial(degree), x, y, replicates=200, repeats=1, rng=rng)
    parts = true_parts(x[:, 0], degree, np.ones(60))
    lower, upper = ds.share_interval.values.T
    return (lower <= parts / parts.sum()) & (parts / parts.sum() <= upper)


def false_bias(rng, inputs):
    """Least squares is right, so a range that leaves out a bias of zero is wrong."""
    x = rng.standard_normal((60, inputs))
    y = x.sum(axis=1) + normal(rng, x)
    ds = nbboot.validate(nbboot.Linear(), x, y, replicates=50, repeats=1, rng=rng)
    return ds.share_interval.loc["bias2", "lower"].item() > 0


def gain_covered(rng, inputs):
    """Least squares on normal inputs, whose expected error has a closed form."""
    x = rng.standard_normal((60, inputs))
    ds = nbboot.validate(
        nbboot.Linear(), x, x.sum(axis=1) + normal(rng, x), replicates=200, rng=rng
    )
    now, then = ((1 + 1 / n) * (n - 2) / (n - inputs - 2) for n in (60, 120))
    return ds.gain_interval[0].item() <= 1 - then / now <= ds.gain_interval[1].item()


def steep_gain_covered(rng, name):
    x, y, _ = STEEP[name].sample(rng)
    ds = nbboot.validate(STEEP[name].model, x, y, replicates=12, repeats=1, rng=rng)
    return ds.gain_interval[0].item() <= true_gain(name) <= ds.gain_interval[1].item()


def least_noise(rng, rows):
    x, y = curve(sine)(rng, rows, None)
    ds = nbboot.validate(nbboot.Spline(), x, y, replicates=100, repeats=2, rng=rng)
    return ds.share_interval.loc["noise", "lower"].item()


def called_beaten(rng, inputs):
    """The model is right, so each time is a false alarm."""
    x = rng.standard_normal((100, inputs))
    y = x.sum(axis=1) + normal(rng, x)
    return "shortfall" in nbboot.validate(nbboot.Ridge(), x, y, replicates=2, repeats=2, rng=rng)


class Sees:
    """Least squares on some of the columns."""

    def __init__(self, columns):
        self.columns = columns

    def design(self, X):
        return np.column_stack([np.ones(len(X)), X[:, self.columns]])

    def fit(self, X, y):
        self.slopes = np.linalg.lstsq(self.design(X), y)[0]

    def predict(self, X):
        return self.design(X) @ self.slopes


def names_winner(rng, slopes):
    x = rng.standard_normal((100, 6))
    models = {"first": Sees(slice(3)), "second": Sees(slice(3, 6))}
    ds = nbboot.compare(
        models, x, x @ np.repeat(slopes, 3) + normal(rng, x), rng=rng, progress=False
    )
    lower, upper = ds.difference_interval.loc["second", "mse"].values
    return lower > 0 or (upper < 0 and slopes[0] == slopes[1])


FIGURES = [
    ("True error of `chosen` over the best degree's, sine, 30 rows", np.median, regret, 30),
    ("The same, 100 rows", np.median, regret, 100),
    ("`chosen` is the true degree: straight line, 50 rows", np.mean, finds_degree, 1),
    ("The same: pure noise", np.mean, finds_degree, 0),
    ("Error of the split over the total error, sine, 100 rows", np.median, split_error, normal),
    ("The same, unequal noise", np.median, split_error, unequal),
    ("Estimated noise over the true noise, sine, 30 rows", np.mean, noise_ratio, 30),
    ("95% ranges hold the true shares: sine, 60 rows, degree 3", np.mean, shares_covered, 3),
    ("The same, degree 7", np.mean, shares_covered, 7),
    ("The range holds the true gain: least squares, 60 rows, 2 inputs", np.mean, gain_covered, 2),
    ("The same, 20 inputs", np.mean, gain_covered, 20),
    ("`compare` names a winner: equal models, slopes 0.6", np.mean, names_winner, (0.6, 0.6)),
    ("The same, slopes 0.15", np.mean, names_winner, (0.15, 0.15)),
    ("`compare` finds the better model: slopes 0.6 and 0.3", np.mean, names_winner, (0.6, 0.3)),
    ("Lower bound of the noise's share: sine, 100 rows", np.median, least_noise, 100),
    ("The same, 50 rows", np.median, least_noise, 50),
    ("A right model is called beaten: ridge, 100 rows, 5 inputs", np.mean, called_beaten, 5),
    ("A right model is said to have bias: 60 rows, 5 inputs", np.mean, false_bias, 5),
    ("The range holds the true gain: Friedman, Auto", np.mean, steep_gain_covered, "Friedman"),
    ("The same, ridge, 40 rows, 50 inputs", np.mean, steep_gain_covered, "wide"),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=300)
    parser.add_argument("--figures", type=int, nargs="+", default=range(len(FIGURES)))
    parser.add_argument("--jobs", type=int, default=-1)
    asked = parser.parse_args()
    for number in asked.figures:
        name, summary, measure, setting = FIGURES[number]
        generators = np.random.default_rng(number).spawn(asked.samples)
        calls = (joblib.delayed(measure)(rng, setting) for rng in generators)
        found = joblib.Parallel(asked.jobs)(calls)
        print(f"| {name} | {summary(found):.3f} |", flush=True)


if __name__ == "__main__":
    main()
