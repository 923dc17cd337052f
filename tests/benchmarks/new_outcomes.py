"""Do the final model's intervals hold for counts, risks and weighted rows, and how wide are they?

    python -m tests.benchmarks.new_outcomes counts [TUNING | HELD_BACK] [auto]
    python -m tests.benchmarks.new_outcomes ordered
    python -m tests.benchmarks.new_outcomes weights
    python -m tests.benchmarks.new_outcomes promises

Each line is the mean over samples of 150 rows. Counts give all new rows and then each third of the
expected count. In a simulated world, the width is also set against that of the true law's interval.
"""

import sys
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

import nbboot
from tests.benchmarks import outcome_tables

ROWS, NEW_ROWS, SAMPLES = 150, 1_500, 30
# The rate, the log exposure's spread, the variance of the rows' own factor, and the extra zeros.
WORLDS = {
    "Poisson, rare": (0.15, 0, 0, 0),
    "Poisson": (3, 0, 0, 0),
    "Poisson, exposures": (10, 2, 0, 0),
    "negative binomial": (3, 0, 1, 0),
    "negative binomial, exposures": (10, 2, 0.3, 0),
    "zero-inflated": (10, 0, 0, 0.3),
    "both, exposures": (10, 2, 0.3, 0.2),
}


def count_world(rng, rows, rate, spread, variance, zeros):
    """A table, and the width of each row's true central interval."""
    table = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    table["held"] = np.exp(spread * rng.normal(size=rows))
    mean = rate * table.held * np.exp(0.5 * table.a - 0.3 * table.b)
    law = stats.nbinom(1 / variance, 1 / (1 + variance * mean)) if variance else stats.poisson(mean)
    table["y"] = law.rvs(random_state=rng) * (rng.random(rows) >= zeros)
    low, high = (law.ppf(max((share - zeros) / (1 - zeros), 0)).clip(0) for share in (0.025, 0.975))
    return table, high - low


def by_third(found, y, true_width=None):
    third = pd.qcut(found.prediction.rank(method="first"), 3, labels=False).to_numpy()
    parts = [third >= 0, *(third == place for place in range(3))]
    inside, width = (found.lower <= y) & (y <= found.upper), found.upper - found.lower
    size = width if true_width is None else (width + 1) / (true_width + 1)
    return [inside[rows].mean() for rows in parts] + [size[rows].median() for rows in parts]


def show(name, figures):
    print(f"{name:30}", *(f"{one:8.3f}" for one in np.mean(figures, axis=0)), flush=True)


def counts(tables="TUNING", family="poisson"):
    family, samples = (nbboot.Auto(), 8) if family == "auto" else (nbboot.Poisson(), SAMPLES)

    def intervals(known, new, target, **options):
        result = nbboot.select(family, known, target, rng=0, repeats=3, progress=False, **options)
        return nbboot.final_model(result).predict_interval(new)

    for name, world in WORLDS.items() if tables == "TUNING" else ():
        figures = []
        for rng in map(np.random.default_rng, range(samples)):
            (known, _), (new, width) = (count_world(rng, n, *world) for n in (ROWS, NEW_ROWS))
            figures.append(by_third(intervals(known, new, "y", exposure="held"), new.y, width))
        show(name, figures)
    for name, table in getattr(outcome_tables, tables).items():
        if table.task == "counts":
            figures = []
            for known, new in (table.split(ROWS, number) for number in range(samples)):
                found = intervals(known, new[:NEW_ROWS], table.target, **table.options)
                figures.append(by_third(found, new[table.target][:NEW_ROWS]))
            show(name, figures)


def ordered():
    """The bounds on the likeliest class's probability, under proportional odds."""
    five = [-2, -0.7, 0.7, 2]
    for cuts, slope in (([-1, 1], 1.5), (five, 0.8), (five, 0.3), ([0, 1.5, 3], 1)):
        for family, samples in ((nbboot.Ordinal(), 20), (nbboot.Auto(), 5)):
            figures = []
            for rng in map(np.random.default_rng, range(samples)):
                x = rng.normal(size=(3 * ROWS, 3))
                score = slope * (x[:, 0] - x[:, 1] / 2)
                y = np.digitize(score + rng.logistic(size=len(x)), cuts)
                result = nbboot.select(family, x[:ROWS], y[:ROWS], task="ordinal", rng=0, repeats=3)
                found = nbboot.final_model(result).predict_interval(x[ROWS:])
                chances = np.diff(expit(cuts - score[ROWS:, None]), prepend=0, append=1)
                truth = chances[found.index, found.probability_of]
                inside = (found.lower <= truth) & (truth <= found.upper)
                figures.append([inside.mean(), (found.upper - found.lower).mean()])
            show(f"{family.name}, {len(cuts) + 1} classes, {slope}", figures)


def population(rng, task, rows):
    """A table, what its intervals should hold, which rows are oversampled, and the options."""
    table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    score = (0.8 * table.a - 0.4 * table.b).to_numpy()
    if task == "survival":
        ends, leaves = rng.exponential(2 * np.exp(-score)), rng.exponential(2, rows)
        table = table.assign(y=np.minimum(ends, leaves), ended=ends <= leaves)
        options = {"event": "ended", "horizon": 1}
        return table, -np.expm1(-np.exp(score) / 2), table.ended, options
    if task == "classes":
        y = rng.random(rows) < expit(score - 1)
        return table.assign(y=y), expit(score - 1), y, {}
    if task == "counts":
        y = rng.negative_binomial(2, 1 / (1 + 4 * np.exp(score)))
        return table.assign(y=y), y, y > np.median(y), {"task": "counts"}
    y = score + rng.exponential(size=rows)
    return table.assign(y=y), y, y > np.median(y), {}


def weights():
    """Rows with an event or a high target are drawn three times as often, or all alike."""
    families = {"numbers": nbboot.Ridge(), "classes": nbboot.Logistic()}
    for task, family in (families | {"counts": nbboot.Poisson(), "survival": nbboot.Cox()}).items():
        for odds in (1, outcome_tables.OVERSAMPLING):
            figures = []
            for rng in map(np.random.default_rng, range(2 * SAMPLES)):
                table, _, is_likely, options = population(rng, task, 50 * ROWS)
                chance = np.where(is_likely, odds, 1.0)
                rows = rng.choice(len(table), ROWS, replace=False, p=chance / chance.sum())
                options |= {"weights": 1 / chance[rows]} if odds > 1 else {}
                result = nbboot.select(family, table.iloc[rows], "y", rng=0, repeats=3, **options)
                new, truth, *_ = population(rng, task, 500)
                found = nbboot.final_model(result).predict_interval(new)
                inside = (found.lower <= truth) & (truth <= found.upper)
                figures.append([inside.mean(), (found.upper - found.lower).mean()])
            show(f"{task}, odds of {odds}", figures)


def promises():
    """How often a test on 300 rows like the validated ones says not to use the model."""
    families = {"survival": nbboot.Cox(), "counts": nbboot.Poisson(), "ordinal": nbboot.Ordinal()}
    for name, table in outcome_tables.HELD_BACK.items():
        codes = Counter()
        for known, new in (table.split(ROWS, number) for number in range(8)):
            options = table.options | {"rng": 0, "repeats": 2, "replicates": 2, "progress": False}
            result = nbboot.validate(families[table.task], known, table.target, **options)
            test = nbboot.final_model(result).evaluate(new[:300], table.target)
            codes[test.nbboot.decision.code] += 1
            codes["broken"] += any(one.code == "promise_broken" for one in test.nbboot.cautions)
        print(f"{name:20}", dict(codes), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {"counts": counts, "ordered": ordered, "weights": weights, "promises": promises}
    parts[sys.argv[1]](*sys.argv[2:])
