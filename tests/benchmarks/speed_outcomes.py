"""A refit of Cox, Poisson and Ordinal against a loop of their peers, in CPU time on one thread.

OMP_NUM_THREADS=1 python -m tests.benchmarks.speed_outcomes

Each refit has 300 rows of 10 inputs and no penalty, and predicts at all of those rows.
"""

import sys
import time
import warnings

import numpy as np

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples

ROWS, INPUTS, OURS, THEIRS, ROUNDS, TARGET = 300, 10, 300, 4, 3, 20


def follow_ups(score, rng, digits=12):
    event, end = rng.exponential(np.exp(-score)), rng.exponential(2, score.shape)
    return np.stack([np.minimum(event, end).round(digits), event < end], axis=-1)


def tied(score, rng):
    return follow_ups(score, rng, 1)


def counts(score, rng):
    return np.stack([rng.poisson(np.exp(score)), np.ones(score.shape)], axis=-1)


def ratings(score, rng):
    return np.digitize(score + rng.logistic(size=score.shape), [-1.5, -0.5, 0.5, 1.5]) * 1.0


def cox(x, y, at):
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv

    return CoxPHSurvivalAnalysis(ties="efron").fit(x, Surv.from_arrays(*y.T[::-1])).predict(at)


def poisson(x, y, at):
    from statsmodels.genmod.api import GLM, families

    ones = np.ones((ROWS, 1))
    return (
        GLM(y[:, 0], np.hstack([ones, x]), families.Poisson()).fit().predict(np.hstack([ones, at]))
    )


def ordinal(x, y, at):
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    return OrderedModel(y.astype(int), x, distr="logit").fit(method="bfgs", disp=0).predict(at)


RACES = {
    "Cox": (nbboot.Cox(0), follow_ups, cox),
    "Cox, tied times": (nbboot.Cox(0), tied, cox),
    "Poisson": (nbboot.Poisson(0), counts, poisson),
    "Ordinal": (nbboot.Ordinal(0), ratings, ordinal),
}


def seconds(run):
    start = time.process_time()
    run()
    return time.process_time() - start


def race(family, draw, peer, drawn):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, INPUTS))
    score = x @ np.linspace(-0.4, 0.4, INPUTS)
    y, task = draw(score, rng), family.tasks[0]
    parts = {"event": y[:, 1], "horizon": 1} if task == "survival" else {}
    sample = prepare(x, y if y.ndim == 1 else y[:, 0], task=task, **parts)
    if drawn:
        resamples = Resamples(np.arange(OURS), y=draw(np.tile(score, (OURS, 1)), rng))
    else:
        resamples = Resamples(np.arange(OURS), rng.multinomial(ROWS, [1 / ROWS] * ROWS, OURS) * 1.0)
    runs = (
        lambda: family.bind(sample).refit(resamples, x),
        lambda: [peer(*resamples.materialise(sample, one), x) for one in range(THEIRS)],
    )
    return np.min([[seconds(run) for run in runs] for _ in range(ROUNDS)], axis=0) / [OURS, THEIRS]


def main():
    warnings.simplefilter("ignore")
    met = []
    for name, parts in RACES.items():
        for drawn in (False, True):
            ours, theirs = race(*parts, drawn)
            met.append(theirs / ours >= TARGET)
            print(
                f"{name}, {'drawn targets' if drawn else 'resampled rows'}: {ours * 1e3:.3f} ms "
                f"against {theirs * 1e3:.1f} ms, {theirs / ours:.0f}x (target {TARGET}x)"
            )
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
