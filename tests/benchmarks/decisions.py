"""How often the 95% intervals of the decisions hold the final model's true figures.

python -m tests.benchmarks.decisions [SAMPLES]

The truth is measured on many new rows, or on the rest of a real table. Only the headline and the
decisions are computed, which is what makes this quick.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit

import nbboot
from nbboot import pipeline
from nbboot.data.prepare import prepare
from nbboot.engine.runner import Engine
from nbboot.questions import decisions
from nbboot.study.cross_validation import cross_validate
from nbboot.study.headline import Headline
from tests.benchmarks.real_tables import TABLES

MODEL = nbboot.Logistic([30, 3, 0.3])
NEW_ROWS = 6_000
FIGURES = ("sensitivity", "specificity", "ppv", "npv", "net_benefit", "calibration_intercept")


def simulated(rows, intercept=0.0, size=1, memory=0.0):
    """`size` rows share a group's inputs and risk; `memory` carries both on in time."""

    def series(rng, count, columns):
        values = rng.normal(size=(count, columns))
        for row in range(1, count) if memory else ():
            values[row] = memory * values[row - 1] + np.sqrt(1 - memory**2) * values[row]
        shared = rng.normal(size=(count // size, columns)).repeat(size, axis=0)
        return values if size == 1 else (values + 2 * shared) / np.sqrt(5)

    def draw(rng, count):
        values = series(rng, count, 5)
        risk = expit(intercept + values @ [1, 0.7, 0.4, 0, 1.2 if size > 1 or memory else 0])
        return pd.DataFrame(values[:, :4], columns=[*"abcd"]).assign(y=rng.random(count) < risk)

    def sample(number):
        rng = np.random.default_rng(number)
        while (table := draw(rng, rows))["y"][rows // 2 :].sum() < 2:
            pass
        return table, future

    future = draw(np.random.default_rng(10**6), NEW_ROWS * (5 if size > 1 or memory else 1))
    options = {"groups": np.arange(rows) // size} if size > 1 else {}
    return sample, "y", options | ({"time": np.arange(rows)} if memory else {})


def real(name, rows):
    return lambda number: TABLES[name].split(rows, number), TABLES[name].target, {}


# Each world, and the threshold at which it is judged.
WORLDS = {
    "even classes, 60 rows": (lambda: simulated(60), 0.5),
    "even classes, 300 rows": (lambda: simulated(300), 0.5),
    "9% positive, 200 rows": (lambda: simulated(200, -3), 0.1),
    "25 groups of 8": (lambda: simulated(200, size=8), 0.5),
    "300 rows in time": (lambda: simulated(300, memory=0.8), 0.5),
    "credit_data, 150 rows": (lambda: real("credit_data", 150), 0.7),
    "wa_churn (held back), 150 rows": (lambda: real("wa_churn", 150), 0.3),
}


def truth(y, p, threshold):
    flagged, score = p > threshold, logit(p.clip(1e-6, 1 - 1e-6))
    with np.errstate(invalid="ignore"):
        return [
            (y & flagged).sum() / y.sum(),
            (~y & ~flagged).sum() / (~y).sum(),
            (y & flagged).sum() / flagged.sum(),
            (~y & ~flagged).sum() / (~flagged).sum(),
            (y & flagged).mean() - (~y & flagged).mean() * threshold / (1 - threshold),
            brentq(lambda shift: expit(score + shift).mean() - y.mean(), -30, 30),
        ]


def one_sample(table, future, target, options, threshold, seed):
    """(figure, 3): the truth and the two bounds."""
    sample = prepare(table, target, task="classification", missing="keep", **options)
    with Engine(seed, None, False, None, ()) as engine:
        study, _ = pipeline.begin(MODEL, sample, pipeline.Options(repeats=2), engine)
        folds = cross_validate(study, study.folds, study.full_fit(sample.x)[0])
        headline = Headline.measure(folds)
    margin = decisions.refit_margin(headline)
    found = decisions.answer(sample, headline.held_out, "probability", threshold, 0.95, margin)
    final = MODEL.estimator(study.levels[folds.chosen])
    final.fit(table.drop(columns=target), table[target])
    p = final.predict_proba(future.drop(columns=target))[:, 1]
    bounds = {name: found.variables[f"{name}_interval"][..., 0] for name in FIGURES}
    bounds["net_benefit"] = bounds["net_benefit"][found.coords["threshold"] == threshold][0]
    y = (future[target] == final.classes_[1]).to_numpy()
    return np.column_stack([truth(y, p, threshold), list(bounds.values())])


def samples(world, count):
    make, threshold = WORLDS[world]
    draw, target, options = make()
    return np.array([one_sample(*draw(k), target, options, threshold, k) for k in range(count)])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| World |", " | ".join(FIGURES), "|\n|---|" + "---|" * len(FIGURES))
    for world in WORLDS:
        true, lower, upper = samples(world, int(sys.argv[1]) if sys.argv[1:] else 120).T
        held = ((lower <= true) & (true <= upper)).sum(axis=1) / np.isfinite(true + lower).sum(
            axis=1
        )
        print(f"| {world} |", " | ".join(f"{share:.3f}" for share in held), "|", flush=True)
