"""The headline's 95% intervals, and the decision, on samples of real tables.

    python -m tests.benchmarks.scoreboard_tables [--model auto|plain] [--samples 60] [--rows 100]
        [--only WORD] [--shuffled]

The truth is the loss, on the table's other rows, of the model that was chosen and fitted to the
sample. `plain` is `Spline` for numbers and `Logistic` for classes. `--shuffled` parts the target
from the inputs, so that no model can help. For the cost, a miss costs five false alarms.
"""

import argparse
from dataclasses import replace
from unittest import mock

import joblib
import numpy as np
import pandas as pd

import nbboot
from nbboot import pipeline
from nbboot.questions import decisions, error, run
from nbboot.questions.stakes import Stakes
from nbboot.stats.class_metrics import Cost
from nbboot.stats.metrics import l_skewness
from nbboot.study.answer import Answer
from nbboot.study.headline import usable_metrics
from tests.benchmarks import ablations, real_tables
from tests.benchmarks.real_tables import FRESH, SKEWED
from tests.benchmarks.scoreboard import headline_of

TABLES = real_tables.TABLES | FRESH | SKEWED
# A table has a long tail when its whole target is this skewed, which no sample can know.
LONG_TAIL = 0.15
# A model that removes more than this share of the loss should be called useful.
USEFUL = 0.3
LEAST_COVERED = 0.85
OTHERS = ["mae", "r2", "error_rate", "auc", "cost"]


def metrics_of(outcome):
    metrics = outcome.metrics(0.5) + ([Cost(1, 5)] if outcome.has_threshold else [])
    return [metric for metric in metrics if metric.name in (outcome.loss_metric, *OTHERS)]


def decision_of(headline):
    """The code that `validate` gives, from the part of its result that needs no further fit."""
    study = replace(headline.study, plan=replace(headline.study.plan, bootstraps=0))
    headline = replace(headline, folds=replace(headline.folds, study=study))
    sample, held, output = study.sample, headline.held_out, study.fitter.output
    metrics, absent = usable_metrics(Stakes().metrics(sample), output, held)
    found = run.call("validate", sample, "auto") | run.model(study, sample)
    found |= run.rows(study, sample) | run.tally(study) | Stakes().answer([])
    found |= Answer(settings={"confidence": 0.95}, absent=absent)
    found |= error.answer(headline, metrics, 0.95)
    found |= decisions.answer(sample, held, output, 0.5, 0.95, decisions.refit_margin(headline))
    found.settings.update(folds=study.folds.count, repeats=study.folds.repeats)
    with mock.patch("nbboot.present.result.check_whole"):  # it lacks the split and the drivers
        return pipeline.as_result("validation", sample, found).nbboot.decision.code


def draw(name, number, rows, shuffled):
    table, rng = TABLES[name], np.random.default_rng(number)
    parts = table.split(rows, number)
    if not shuffled:
        return parts
    return [p.assign(**{table.target: rng.permutation(p[table.target].to_numpy())}) for p in parts]


def one_sample(name, number, options):
    table, (sample, rest) = TABLES[name], draw(name, number, options.rows, options.shuffled)
    plain = nbboot.Logistic if table.has_classes else nbboot.Spline
    model = nbboot.Auto() if options.model == "auto" else plain()
    study, chosen, headline = headline_of(model, sample, table.target, None, number)
    outcome, y = study.sample.outcome, rest[table.target]
    y = y if outcome.labels is None else y.map(outcome.labels.index)
    x, targets = study.sample.layout.encode(rest), outcome.targets(y.to_numpy(float))
    prediction = study.refits.once("truth", study.at_level(chosen), x)[0]
    truth = {metric.name: metric.value(targets, prediction) for metric in metrics_of(outcome)}
    no_model = outcome.loss(targets, study.sample.targets().mean(axis=0)).mean()
    found = {"table": name, "use": decision_of(headline) == "use"}
    pairs = [(metric, truth[metric.name]) for metric in metrics_of(outcome)]
    return found | judge(headline, truth, no_model), ablations.ablated(name, headline, pairs, 0.95)


def judge(headline, truth, no_model):
    """`truth` has each metric's true value by its name."""
    outcome, found = headline.study.outcome, {}
    bounds = headline.performances([m for m in metrics_of(outcome) if m.name in truth], 0.95)
    for name in truth.keys() & bounds.keys():
        _, lower, upper = bounds[name]
        found |= {name: float(lower <= truth[name] <= upper), f"{name} width": upper - lower}
    _, lower, upper = bounds[outcome.loss_metric]
    return found | {
        "covered": found[outcome.loss_metric],
        "open": np.isinf(upper),
        "width": upper / lower,
        "gain": 1 - truth[outcome.loss_metric] / no_model,
    }


def has_long_tail(table):
    return (
        not table.has_classes and l_skewness(table.frame[table.target].to_numpy(float)) > LONG_TAIL
    )


def report(found):
    others = [name for name in OTHERS if name in found]
    shares = dict.fromkeys(["covered", "open", *others, "use"], "mean")
    medians = dict.fromkeys(["width", "gain"], "median")
    tables = found.groupby("table", sort=False).agg({"table": "size"} | shares | medians)
    tables = tables.rename(columns={"table": "samples"})
    tables["set"] = [
        "SKEWED" if n in SKEWED else "FRESH" if n in FRESH else "25" for n in tables.index
    ]
    tables["long_tail"] = [has_long_tail(TABLES[name]) for name in tables.index]
    print(tables.round(2).to_string(na_rep=""))
    print("\nEach table counted once:")
    print(tables.groupby("set")[["covered", "open", *others]].mean().round(3).to_string())
    print(f"\nMedian width with no long tail {tables.width[~tables.long_tail].median():.2f}.")
    print(
        found[[f"{name} width" for name in others if name != "mae"]].median().round(3).to_string()
    )
    for label, own in (
        (f"Use, where the true gain is over {USEFUL:.0%},", found.use[found.gain > USEFUL]),
        ("Use, where there is no true gain,", found.use[found.gain <= 0]),
    ):
        print(f"{label} in {own.sum():.0f} of {len(own)} samples.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=["auto", "plain"], default="auto")
    parser.add_argument("--samples", type=int, default=60)
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--only", default="", help="run the tables whose name holds this")
    parser.add_argument("--shuffled", action="store_true")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    calls = (
        joblib.delayed(one_sample)(name, number, options)
        for name in TABLES
        if options.only in name
        for number in range(1_000, 1_000 + options.samples)
    )
    found, ablated = zip(*joblib.Parallel(options.jobs)(calls), strict=True)
    report(pd.DataFrame(found))
    ablations.report([record for records in ablated for record in records], LEAST_COVERED)


if __name__ == "__main__":
    main()
