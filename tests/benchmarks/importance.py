"""How often importance finds real inputs and noise, and what the topic costs.

python -m tests.benchmarks.importance [power] [tables] [cost] [--samples N]

Only the steps that the topic needs are run, so the figures are those of `validate` at its defaults.
"""

import argparse
import time

import numpy as np

import nbboot
from nbboot import pipeline
from nbboot.data.prepare import prepare
from nbboot.engine.runner import Engine
from nbboot.questions import importance
from nbboot.study.cross_validation import cross_validate
from nbboot.study.headline import Headline
from tests.benchmarks.real_tables import HELD_BACK, TUNING


def measure(family, X, y, seed):
    """(input, 3) importance with its bounds, and the CPU seconds of the topic alone."""
    sample = prepare(X, y)
    with Engine(seed, progress=False) as engine:
        study, _ = pipeline.begin(family, sample, pipeline.Options(), engine)
        folds = cross_validate(study, study.folds, study.full_fit(sample.x)[0])
        headline, start = Headline.measure(folds), time.process_time()
        found = importance.answer(headline, False, 0.95).variables
        seconds = time.process_time() - start
    return np.column_stack([found["importance"], found["importance_interval"]]), seconds


def power(samples):
    print("Spline, 120 rows, y = a + 0.6 b^2 + noise")
    for noise in (0.5, 1.0):
        found = []
        for seed in range(samples):
            rng = np.random.default_rng(seed)
            x = rng.normal(size=(120, 5))
            y = x[:, 0] + 0.6 * x[:, 1] ** 2 + noise * rng.normal(size=120)
            found.append(measure(nbboot.Spline(), x, y, seed)[0])
        share, lower, upper = np.transpose(found)
        truth = np.array([[1], [0.72]]) / noise**2
        above, holds = (lower > 0).mean(axis=1), (lower[:2] <= truth) & (truth <= upper[:2])
        print(
            f"  noise {noise}: lower bound above zero for a {above[0]:.2f}, b {above[1]:.2f}, "
            f"noise inputs {above[2:].mean():.3f}; median {np.median(share[:2], axis=1).round(2)}"
            f" for {truth[:, 0]}, which the interval holds {holds.mean(axis=1).round(2)}"
        )


def tables(samples):
    print("Real tables, 150 rows, with three columns of noise: lower bound above zero")
    for name, table in HELD_BACK.items():
        lower = []
        for seed in range(max(samples // 25, 1)):
            rows, rng = table.split(150, seed)[0], np.random.default_rng(seed)
            rows = rows.assign(
                normal=rng.normal(size=150),
                skewed=rng.lognormal(size=150),
                label=rng.choice(list("abcd"), 150),
            )
            family = nbboot.Logistic() if table.has_classes else nbboot.Spline()
            lower.append(measure(family, rows, table.target, seed)[0][:, 1] > 0)
        lower = np.array(lower)
        own = lower[:, :-3].sum(axis=1).mean()
        print(
            f"  {name}: noise {lower[:, -3:].sum()} of {lower[:, -3:].size}, own inputs {own:.1f}"
        )


def cost(samples):
    print("CPU seconds of the topic")
    for name, size in (("ames", 200), ("ames", 1000), ("mlc_churn", 200), ("mlc_churn", 1000)):
        table = TUNING[name]
        rows = table.split(size, 0)[0]
        for family in (nbboot.Logistic() if table.has_classes else nbboot.Spline(), AUTO):
            seconds = measure(family, rows, table.target, 0)[1]
            print(f"  {name}, {size} x {rows.shape[1] - 1}, {family}: {seconds:.2f}", flush=True)


# The dearest kind, which the topic would pay for if it were chosen.
AUTO = nbboot.Auto("blend")

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["power", "tables", "cost"])
    parser.add_argument("--samples", type=int, default=200)
    asked = parser.parse_args()
    for part in asked.parts:
        {"power": power, "tables": tables, "cost": cost}[part](asked.samples)
