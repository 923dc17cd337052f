"""How often the 95% interval holds the final model's true loss, for the other outcomes and weights.

    python -m tests.benchmarks.coverage_outcomes [--samples 150] [--only WORD] [--auto] [--null]

A sample has 150 rows, and the truth is the chosen model's figure on the population's other rows.
The width is the median one, as a share of the truth.
"""

import argparse
import zlib
from dataclasses import replace
from functools import cached_property
from unittest.mock import patch

import numpy as np
import pandas as pd

import nbboot
from nbboot.data.prepare import prepare
from nbboot.engine.refits import Refits
from nbboot.engine.runner import Engine
from nbboot.populations.splits import units_of
from nbboot.study.cross_validation import cross_validate
from nbboot.study.headline import Headline
from nbboot.study.scoring import as_given
from nbboot.study.study import Plan, Study
from tests.benchmarks.outcome_tables import HELD_BACK, TUNING, OutcomeTable

ROWS, MOST_TESTED = 150, 6_000
# The other questions play no part in whether to use a model.
ASKED = {"decisions", "calibration", "follow_up"}
NULLS = ["heavy censoring", "competing risks", "overdispersed", "few events", "even ratings"]
NULLS += ["SLID/target", "credit/target"]
FAMILIES = {
    "regression": nbboot.Ridge,
    "classification": nbboot.Logistic,
    "survival": nbboot.Cox,
    "counts": nbboot.Poisson,
    "ordinal": nbboot.Ordinal,
}


class World:
    """`draw(score, rng)` gives the columns of the target, from a score of five normal inputs."""

    target = "y"

    def __init__(self, draw, signal=0.7, **options):
        self.draw, self.signal, self.options = draw, signal, options

    @cached_property
    def frame(self):
        rng = np.random.default_rng(0)
        x = pd.DataFrame(rng.normal(size=(30_000, 5)), columns=list("abcde"))
        return x.assign(**self.draw(self.signal * (x @ [0.8, 0.5, 0.3, 0, 0]).to_numpy(), rng))


def cohort(hazard, censoring, rival=1e-9, **more):
    def draw(score, rng):
        rates = np.stack([0 * score + censoring, hazard * np.exp(score), 0 * score + rival])
        ends = rng.exponential(1 / rates)
        return {"y": ends.min(axis=0), "end": ends.argmin(axis=0)}

    return World(draw, task="survival", event="end", positive=1, horizon=1, **more)


def tally(rate, shape=1e9, **more):
    def draw(score, rng):
        years, frailty = rng.uniform(0.5, 1.5, len(score)), rng.gamma(shape, 1 / shape, len(score))
        return {"y": rng.poisson(rate * years * frailty * np.exp(score)), "years": years}

    return World(draw, task="counts", exposure="years", **{"signal": 0.5} | more)


def rating(*cuts, signal=1.0):
    def draw(score, rng):
        return {"y": np.digitize(score + rng.logistic(size=len(score)), cuts)}

    return World(draw, signal, task="ordinal")


def plain(source, target, inputs, task):
    return OutcomeTable(source, target, inputs, task=task)


WORLDS = {
    "light censoring": cohort(0.5, 0.15),
    "heavy censoring": cohort(0.5, 1.2),
    "competing risks": cohort(0.4, 0.4, 0.5),
    "few deaths": cohort(0.09, 0.3),
    "Poisson": tally(3),
    "overdispersed": tally(3, 1),
    "few events": tally(0.15),
    "even ratings": rating(-1.5, -0.5, 0.5, 1.5),
    "skewed ratings": rating(1, 2.2, 3.2),
}
PLAIN = {
    "CPS1988": plain("AER/CPS1988", "education", "wage experience smsa region", "regression"),
    "SLID": plain("carData/SLID", "wages", "education age sex language", "regression"),
    "Computers": plain("Ecdat/Computers", "price", "speed hd ram screen cd trend", "regression"),
    "Arrests": plain(
        "carData/Arrests", "released", "colour age employed citizen checks", "classification"
    ),
    "credit": plain(
        "modeldata/credit_data", "Status", "Seniority Age Records Amount Price", "classification"
    ),
    "HI": plain("Ecdat/HI", "whi", "whrswk hhi experience kidslt6 husby", "classification"),
}
POPULATIONS = WORLDS | TUNING | HELD_BACK | PLAIN
# How many times as likely a row is to be drawn for a high input, and for a high or rare target.
DESIGNS = {"": (1, 1), "mild": (2, 1.5), "input": (10, 1), "target": (1, 6)}
WEIGHTED = [f"{name}/{design}" for name in PLAIN for design in DESIGNS if design]
WEIGHTED += [f"{name}/mild" for name in ("rotterdam", "fertil2", "Chem97")]


def chances(whole, design):
    if whole.has_classes and whole.outputs == 1:
        is_high = whole.targets()[:, 0] == (whole.targets().mean() < 0.5)
    else:
        is_high = (values := whole.outcome.values(whole.y)) > np.quantile(values, 0.75)
    by_input, by_target = DESIGNS[design]
    first = whole.x[:, np.argmax(whole.layout.numeric)]
    chance = by_input ** (first > np.nanmedian(first)) * by_target**is_high
    return chance / chance.sum()


def runs(name, samples, auto=False):
    """Each sample's headline, and the final model's predictions of the population."""
    name, _, design = name.partition("/")
    population = POPULATIONS[name]
    whole = prepare(population.frame, population.target, groups=False, **population.options)
    chance = chances(whole, design)
    for number in range(samples):
        rng = np.random.default_rng([zlib.crc32(name.encode()), number])
        order = rng.permutation(len(whole))  # a systematic draw keeps each chance exact
        rows = order[np.searchsorted(ROWS * chance[order].cumsum(), rng.random() + np.arange(ROWS))]
        sample = whole.take(rows)
        if design:
            sample = replace(sample, weights=1 / chance[rows] / np.mean(1 / chance[rows]))
        strata = sample.outcome.strata(sample.y)
        if not sample.is_followed or (
            strata is not None and np.bincount(strata, minlength=len(whole.labels)).min() < 2
        ):
            continue
        new = whole.take(np.setdiff1d(order[:MOST_TESTED], rows))
        if design:  # those that are left lack more of the likely rows
            new = replace(
                new, weights=1 / (1 - ROWS * chance[np.searchsorted(whole.rows, new.rows)])
            )
        family = nbboot.Auto() if auto else FAMILIES[whole.outcome.task]()
        fitter = family.bind(sample)
        with Engine(number, progress=False) as engine:
            study = Study(family, fitter, Refits(engine), Plan.choose([fitter]))
            outer = cross_validate(study, study.folds, study.full_fit(sample.x)[0])
            truth = study.refits.once("truth", study.at_level(outer.chosen), new.x)[0]
            yield Headline.measure(outer), as_given(new, truth, units_of(new))


def figures(headline, truth):
    """By metric, the truth and then the estimate with its bounds."""
    return {
        metric.name: [
            metric.value_on(truth, truth.prediction[0]),
            *headline.performance(metric, 0.95),
        ]
        for metric in headline.study.outcome.metrics(0.5)
    }


def false_uses(name, samples):
    """How often the decision is to use a model whose inputs were shuffled."""
    name, _, design = name.partition("/")
    population, uses = POPULATIONS[name], 0
    whole = prepare(population.frame, population.target, groups=False, **population.options)
    chance, inputs = chances(whole, design), whole.layout.names
    for number in range(samples):
        rng = np.random.default_rng(number)
        rows, others = rng.choice(len(whole), ROWS, False, chance), rng.choice(len(whole), ROWS)
        frame = population.frame.iloc[whole.rows[rows]].reset_index(drop=True)
        frame[inputs] = population.frame[inputs].iloc[whole.rows[others]].reset_index(drop=True)
        options = {"groups": False, "replicates": 2, **population.options}
        options |= {"weights": 1 / chance[rows]} if design else {}
        with patch.object(
            type(whole.outcome),
            "questions",
            tuple(q for q in whole.outcome.questions if q in ASKED),
        ):
            family = FAMILIES[whole.outcome.task]()
            ds = nbboot.validate(family, frame, population.target, rng=number, **options)
            uses += ds.nbboot.decision.code == "use"
    return uses / samples


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=150)
    parser.add_argument("--only", default="")
    parser.add_argument("--auto", action="store_true")
    parser.add_argument("--null", action="store_true")
    given = parser.parse_args()
    if given.null:
        for name in (name for name in NULLS if given.only in name):
            print(f"{name}: {false_uses(name, given.samples):.3f} of the decisions are to use it")
        return
    print(
        "| Population | Metric | Holds | Truth above | Width | Error |\n|---|---|---|---|---|---|"
    )
    for name in (name for name in [*WORLDS, *TUNING, *HELD_BACK, *WEIGHTED] if given.only in name):
        found = [figures(*run) for run in runs(name, given.samples, given.auto)]
        for metric in found[0]:
            truth, value, lower, upper = np.array([one[metric] for one in found]).T
            holds, above = np.mean((lower <= truth) & (truth <= upper)), np.mean(truth > upper)
            width, error = np.median([(upper - lower) / truth, value / truth - 1], axis=1)
            print(
                f"| {name} | {metric} | {holds:.2f} | {above:.2f} | {width:.2f} | {error:+.0%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
