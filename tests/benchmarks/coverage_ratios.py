"""How often 95% intervals hold a true slope, and how often proportional hazards are doubted.

python -m tests.benchmarks.coverage_ratios [tables]
"""

import sys
from dataclasses import replace

import numpy as np
from scipy.special import expit, stdtrit

import nbboot
from nbboot.data.prepare import prepare
from nbboot.models.proportional.cox import proportionality
from nbboot.questions.coefficients import FALSE_ALARMS
from tests.benchmarks.speed_outcomes import follow_ups, ratings, tied

ROWS, SLOPES = 150, np.array([0.5, 0.5, 0, 0])


def inputs(rng, rows=ROWS):
    """Two are normal, one is rarely 1 and one is skewed."""
    normal = rng.normal(size=(3, rows))
    return np.column_stack([normal[0], rng.random(rows) < 0.15, normal[1], np.exp(normal[2] / 2)])


def counts(spread):
    def draw(score, rng):
        mean = np.exp(1 + score)
        shape = spread(mean)
        return np.column_stack([rng.poisson(mean * rng.gamma(shape) / shape), np.ones(ROWS)])

    return draw


# The family, how its targets are drawn, and whether rows have weights.
WORLDS = {
    "Poisson counts": (nbboot.Poisson(), counts(lambda mean: 1e9 * mean), False),
    "variance 1.3 times the mean": (nbboot.Poisson(), counts(lambda mean: mean / 0.3), False),
    "variance 4 times the mean": (nbboot.Poisson(), counts(lambda mean: mean / 3), False),
    "negative binomial, shape 10": (nbboot.Poisson(), counts(lambda mean: 10 * mean**0), False),
    "negative binomial, shape 1": (nbboot.Poisson(), counts(lambda mean: mean**0), False),
    "weighted counts": (nbboot.Poisson(), counts(lambda mean: 10 * mean**0), True),
    "weighted Cox": (nbboot.Cox(), follow_ups, True),
    "weighted Ordinal": (nbboot.Ordinal(), ratings, True),
    "weighted Logistic": (nbboot.Logistic(), lambda s, rng: rng.binomial(1, expit(s)) * 1.0, True),
}


def samples(task, draw, weighted, tables, rows=ROWS):
    rng, first = np.random.default_rng(0), None
    for _ in range(tables):
        x = inputs(rng, rows)
        y = draw(x @ SLOPES, rng)
        parts = {"event": y[:, 1]} if task == "survival" else {}
        first = first or prepare(x, y if y.ndim == 1 else y[:, 0], task=task, **parts)
        yield replace(first, x=x, y=y, weights=rng.uniform(1, 5, rows) / 3 if weighted else None)


def main(tables=1000):
    for name, (family, draw, weighted) in WORLDS.items():
        held, widened = [], []
        for sample in samples(family.tasks[0], draw, weighted, tables):
            fit = family.coefficients(sample, 0)
            widened.append(fit.robust_error is not None)
            error = fit.robust_error if widened[-1] else fit.standard_error
            half = stdtrit(fit.residual_df, 0.975) * error[0, -4:]
            held.append(np.abs(fit.estimate[0, 0, -4:] - SLOPES) <= half)
        print(f"{name}: held {np.mean(held, axis=0).round(3)}, robust in {np.mean(widened):.2f}")
    for rows, draw, weighted in (
        (50, follow_ups, False),
        (150, tied, False),
        (150, follow_ups, True),
    ):
        tests = map(proportionality, samples("survival", draw, weighted, tables, rows))
        alarms = np.mean([min(p.values()) * len(p) < FALSE_ALARMS for p in tests if p])
        print(f"false alarms, {rows} rows, {draw.__name__}, weights {weighted}: {alarms:.3f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
