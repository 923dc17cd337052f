"""How often each bootstrap interval holds the true value.

python -m tests.benchmarks.coverage_bootstrap [SAMPLES] [WORD IN THE CASE'S NAME]
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

import nbboot
from nbboot.stats.bootstrap.intervals import INTERVAL_TYPES


@dataclass
class Case:
    name: str
    draw: Callable
    statistic: object
    truth: float
    target: tuple[float, float] | None = None
    options: dict = field(default_factory=dict)


def normal(rng):
    return rng.normal(size=20)


def exponential(rng):
    return rng.exponential(size=20)


def correlated(rng):
    return rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], size=20)


def clustered(rng):
    return np.repeat(rng.normal(size=12), 5) + rng.normal(size=60)


def series(rng):
    return np.convolve(rng.normal(size=229), 0.5 ** np.arange(30), "valid")


FINITE = np.random.default_rng(0).exponential(size=50)
CASES = [
    Case("mean, exponential", exponential, "mean", 1, (0.925, 1)),
    Case("mean, lognormal", lambda rng: rng.lognormal(size=20), "mean", np.exp(0.5), (0.90, 1)),
    Case("mean, normal", normal, "mean", 0, (0.93, 0.97)),
    Case("median, exponential", exponential, "median", np.log(2)),
    Case("std, normal", normal, "std", 1),
    Case("std, exponential", exponential, "std", 1),
    Case("rms, normal", normal, "rms", 1),
    Case("corr, normal", correlated, "corr", 0.7),
    Case("ratio, exponential", lambda rng: (exponential(rng), exponential(rng)), "ratio", 1),
    Case("mean, 12 groups", clustered, "mean", 0, options={"groups": np.arange(60) // 5}),
    Case("mean, series of 200", series, "mean", 0, options={"block": 8}),
    Case(
        "mean, 20 of 50",
        lambda rng: rng.choice(FINITE, 20, replace=False),
        "mean",
        FINITE.mean(),
        options={"population": nbboot.Nonparametric(50)},
    ),
]


def coverage(case, samples):
    """The share covered and the median width, for the recommended interval and for each type."""
    rng = np.random.default_rng(1)
    bounds = np.full((samples, 1 + len(INTERVAL_TYPES), 2), np.nan)
    for seed in range(samples):
        ds = nbboot.bootstrap(
            case.draw(rng), case.statistic, rng=seed, progress=False, **case.options
        )
        bounds[seed, 0] = ds.interval.values
        for kind, interval in zip(ds.interval_type.values, ds.intervals.values, strict=True):
            bounds[seed, 1 + INTERVAL_TYPES.index(kind)] = interval
    lower, upper = bounds[..., 0], bounds[..., 1]
    covered = ((lower <= case.truth) & (case.truth <= upper)).mean(axis=0)
    return covered, np.median(upper - lower, axis=0)


def main(samples="4000", word=""):
    print(f"95% intervals from {samples} samples, n = 20 unless stated: coverage (median width)")
    print(f"{'':22}" + "".join(f"{name:>14}" for name in ("recommended", *INTERVAL_TYPES)))
    missed = False
    for case in (case for case in CASES if word in case.name):
        covered, widths = coverage(case, int(samples))
        pairs = zip(covered, widths, strict=True)
        cells = [f"{share:.3f} ({width:.2f})" if share else "-" for share, width in pairs]
        note = ""
        if case.target:
            met = case.target[0] <= covered[0] <= case.target[1]
            missed |= not met
            note = f"  target {case.target[0]} to {case.target[1]}: {'met' if met else 'MISSED'}"
        print(f"{case.name:22}" + "".join(f"{cell:>14}" for cell in cells) + note, flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
