"""The split of the error for each outcome and with weights, against that of fresh samples.

python -m tests.benchmarks.split_outcomes [tables] [world ...]
"""

import sys
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.special import expit

import nbboot
from nbboot.data.prepare import prepare
from nbboot.models.fitter import all_rows
from nbboot.populations.kinds import NAMES

INPUTS = ["a", "b", "c", "idle"]


def score(x):
    return 0.8 * x[:, 0] - 0.5 * x[:, 1] + 0.3 * (x[:, 2] ** 2 - 1)


# Each gives the target's columns, and the true prediction.


def numbers(rng, s):
    return {"y": s + rng.normal(size=len(s))}, s[:, None]


def classes(rng, s):
    p = expit(1.5 * s - 3)
    return {"y": rng.random(len(s)) < p}, p[:, None]


def ordered(rng, s):
    below = expit(np.array([-1.5, 0, 1, 2.5]) - 1.5 * s[:, None])
    return {"y": (rng.random((len(s), 1)) > below).sum(1)}, np.diff(below, prepend=0, append=1)


def counts(rng, s, shape=1e6, base=2.0):
    exposure, rate = rng.lognormal(-0.25, 0.7, len(s)), base * np.exp(0.7 * s)
    y = rng.poisson(exposure * rate * rng.gamma(shape, 1 / shape, len(s)))
    return {"y": y, "exposure": exposure}, rate[:, None]


def survival(rng, s, rival=1e-9, base=0.5):
    hazard = base * np.exp(s)
    times = rng.exponential(size=(3, len(s))) / [1 + 0 * s, hazard, rival + 0 * s]
    times[0] = rng.uniform(0, 3, len(s))
    risk = hazard / (hazard + rival) * -np.expm1(-hazard - rival)
    return {"y": times.min(axis=0), "status": times.argmin(axis=0)}, risk[:, None]


@dataclass(frozen=True)
class World:
    """`chance` is each row's of being sampled, and `shared` the spread of a group's effect."""

    target: object
    family: object
    options: dict = field(default_factory=dict)
    chance: object = None
    shared: float = 0.0
    rows: int = 300

    def population(self, rng, rows):
        x, group = rng.uniform(-1.7, 1.7, (rows, len(INPUTS))), np.arange(rows) // 20
        columns, _ = self.target(rng, score(x) + self.shared * rng.normal(size=rows)[group])
        return pd.DataFrame(x, columns=INPUTS).assign(group=group, **columns)

    def table(self, rng):
        if self.chance is None:
            return self.population(rng, self.rows)
        many = self.population(rng, 60 * self.rows)
        chance = np.asarray(self.chance(many), dtype=float)
        kept = rng.random(len(many)) < chance / chance.max()
        return many.assign(weight=1 / chance)[kept][: self.rows]

    @property
    def settings(self):
        weights = {"weights": "weight"} if self.chance else {}
        groups = {"groups": "group"} if self.shared else {}
        return self.options | weights | groups | {"inputs": INPUTS}

    def truth(self, rng, samples=200, points=4_000):
        """Bias, variance and noise, from the losses of the truth, the mean fit and each fit."""
        test = self.population(rng, points)
        x = test[INPUTS].to_numpy()
        effects = rng.normal(size=(200 if self.shared else 1, points)) * self.shared
        true = np.mean([self.target(rng, score(x) + one)[1] for one in effects], axis=0)
        tables = (prepare(self.table(rng), "y", **self.settings) for _ in range(samples))
        fits = np.array([self.family.bind(t).refit(all_rows(), x).prediction[0, 0] for t in tables])
        if "exposure" in test:
            exposure, mean = test["exposure"].to_numpy(), np.exp(np.log(fits).mean(axis=0))
            targets, true_targets = test[["y", "exposure"]].to_numpy(), exposure * true[:, 0]
            true_targets = np.column_stack([true_targets, exposure])
        else:
            mean, true_targets = fits.mean(axis=0), true
        whole = prepare(test, "y", **self.options, inputs=INPUTS)
        loss, targets = whole.outcome.loss, whole.targets()
        bias2 = loss(true_targets, mean).mean()
        noise = np.average(loss(targets, true), weights=whole.score_weights)
        return np.array([bias2, loss(true_targets, fits).mean() - bias2, noise])

    def validate(self, rng, **options):
        table, seed = self.table(rng), int(rng.integers(2**31))
        options = {"replicates": 60, "repeats": 1, "folds": 5, "progress": False} | options
        return nbboot.validate(self.family, table, "y", rng=seed, **options, **self.settings)


def holds(interval, truth):
    low, high = np.moveaxis(interval.transpose(..., "bound").values, -1, 0)
    return (low <= truth) & (truth <= high)


def measure(world, tables, rng):
    truth, later = world.truth(rng), replace(world, rows=2 * world.rows).truth(rng, 100)
    found = [world.validate(rng) for _ in range(tables)]
    ratios = np.mean([ds["split"].sel(population=list(NAMES))[:, 0] for ds in found], 0) / truth
    gain = (truth[1] - later[1]) / truth.sum()
    return {
        "bias2": ratios[:, 0],
        "variance": ratios[:, 1],
        "noise": ratios[0, 2],
        "shares held": np.mean([holds(d["share_interval"], truth / truth.sum()) for d in found], 0),
        "gain held": np.mean([holds(ds["gain_interval"], gain) for ds in found]),
        "idle named": np.mean([ds["importance_interval"].values[-1, 0] > 0 for ds in found]),
    }


def by_input(table):
    return np.exp(0.7 * table["a"])


FOLLOWED = {"event": "status", "horizon": 1, "positive": 1}
EXPOSED, ORDERED = {"exposure": "exposure"}, {"task": "ordinal"}
COX, POISSON, ORDINAL = nbboot.Cox(0), nbboot.Poisson(0), nbboot.Ordinal(0)
LINEAR, LOGISTIC = nbboot.Linear(), nbboot.Logistic(0.1)
WORLDS = {
    "numbers": World(numbers, LINEAR),
    "counts": World(counts, POISSON, EXPOSED),
    "overdispersed": World(lambda rng, s: counts(rng, s, shape=1.5), POISSON, EXPOSED),
    "ordered": World(ordered, ORDINAL, ORDERED),
    "survival": World(survival, COX, FOLLOWED),
    "competing": World(lambda rng, s: survival(rng, s, rival=0.5), COX, FOLLOWED),
    "numbers_by_input": World(numbers, LINEAR, chance=by_input),
    "numbers_by_target": World(numbers, LINEAR, chance=lambda t: 1 + 4 * (t["y"] > 1)),
    "classes_by_input": World(classes, LOGISTIC, chance=by_input),
    "case_control": World(classes, LOGISTIC, chance=lambda t: 1 + 9 * t["y"]),
    "ordered_by_target": World(ordered, ORDINAL, ORDERED, lambda t: 1 + 4 * (t["y"] > 2)),
    "counts_by_target": World(
        lambda rng, s: counts(rng, s, 2, 0.15), POISSON, EXPOSED, lambda t: 1 + 5 * (t["y"] > 0)
    ),
    "case_cohort": World(
        lambda rng, s: survival(rng, s, base=0.07), COX, FOLLOWED, lambda t: 1 + 7 * t["status"]
    ),
    "numbers_in_groups": World(numbers, LINEAR, shared=1),
    "classes_in_groups": World(classes, LOGISTIC, shared=1),
    "counts_in_groups": World(counts, POISSON, EXPOSED, shared=0.8),
    "ordered_in_groups": World(ordered, ORDINAL, ORDERED, shared=1),
    "survival_in_groups": World(survival, COX, FOLLOWED, shared=1),
}

if __name__ == "__main__":
    print(f"Mean estimate over the truth, for {', '.join(NAMES)}")
    for name in sys.argv[2:] or WORLDS:
        figures = measure(WORLDS[name], int((sys.argv[1:] or [20])[0]), np.random.default_rng(0))
        print(name, *(f"{key} {value.round(2)}" for key, value in figures.items()), flush=True)
