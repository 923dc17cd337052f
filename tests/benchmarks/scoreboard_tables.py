"""The headline's 95% interval, and the decision's rule, on samples of real tables.

    python -m tests.benchmarks.scoreboard_tables [--model auto|plain] [--samples 60] [--rows 100]
        [--only WORD] [--shuffled]

The truth is the loss, on the table's other rows, of the model that was chosen and fitted to the
sample. `plain` is `Spline` for numbers and `Logistic` for classes. `--shuffled` parts the target
from the inputs, so that no model can help.
"""

import argparse

import joblib
import numpy as np
import pandas as pd

import nbboot
from nbboot.stats.metrics import l_skewness
from tests.benchmarks.real_tables import HELD_BACK, TABLES
from tests.benchmarks.scoreboard import headline_of

# A table has a long tail when its whole target is this skewed, which no sample can know.
LONG_TAIL = 0.15
# A model that removes more than this share of the loss should be called useful.
USEFUL = 0.3


def one_sample(name, number, options):
    table, rng = TABLES[name], np.random.default_rng(number)
    sample, rest = table.split(options.rows, number)
    if options.shuffled:
        sample, rest = (
            part.assign(**{table.target: rng.permutation(part[table.target].to_numpy())})
            for part in (sample, rest)
        )
    plain = nbboot.Logistic if table.has_classes else nbboot.Spline
    model = nbboot.Auto() if options.model == "auto" else plain()
    study, chosen, headline = headline_of(model, sample, table.target, None, number)
    outcome, y = study.sample.outcome, rest[table.target]
    y = y if outcome.labels is None else y.map(outcome.labels.index)
    x, targets = study.sample.layout.encode(rest), outcome.targets(y.to_numpy(float))
    prediction = study.refits.once("truth", study.at_level(chosen), x)[0]
    truth = {
        metric.name: metric.value(targets, prediction)
        for metric in outcome.metrics(0.5)
        if metric.name in (outcome.loss_metric, "mae")
    }
    no_model = outcome.loss(targets, study.sample.targets().mean(axis=0)).mean()
    return {"table": name} | judge(headline, truth, no_model)


def judge(headline, truth, no_model):
    """`truth` has the true loss by its metric's name, and for numbers the true MAE."""
    outcome = headline.study.outcome
    bounds = headline.performances([m for m in outcome.metrics(0.5) if m.name in truth], 0.95)
    holds = {name: float(bounds[name][1] <= truth[name] <= bounds[name][2]) for name in truth}
    _, lower, upper = bounds[outcome.loss_metric]
    return {
        "covered": holds[outcome.loss_metric],
        "open": np.isinf(upper),
        "width": upper / lower,
        "mae": holds.get("mae", np.nan),
        "gain": 1 - truth[outcome.loss_metric] / no_model,
        "use": headline.improvement(0.9)[1] > 0,
    }


def has_long_tail(table):
    return (
        not table.has_classes and l_skewness(table.frame[table.target].to_numpy(float)) > LONG_TAIL
    )


def report(found):
    long_tail = {name: has_long_tail(TABLES[name]) for name in found.table.unique()}
    print(
        "| Table | Tuned on | Long tail | Samples | Covered | Top open | Upper over lower | MAE |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for name, own in found.groupby("table", sort=False):
        marks = " | ".join("yes" if m else "no" for m in (name not in HELD_BACK, long_tail[name]))
        figures = f"{own.covered.mean():.2f} | {own.open.mean():.2f} | {own.width.median():.1f}"
        mae = f"{own.mae.mean():.2f}".replace("nan", "")
        print(f"| {name} | {marks} | {len(own)} | {figures} | {mae} |")
    tables = found.groupby("table").agg(
        {"covered": "mean", "open": "mean", "mae": "mean", "width": "median"}
    )
    for label, own in (("All", tables), ("Held-back", tables[tables.index.isin(HELD_BACK)])):
        width = own.width[[not long_tail[name] for name in own.index]].median()
        print(
            f"\n{label} tables: covered {own.covered.mean():.3f}, MAE {own.mae.mean():.3f}, "
            f"top open {own.open.mean():.3f}, median width with no long tail {width:.2f}."
        )
    for label, own in (
        ("The MAE is covered, where the top is open,", found.mae[found.open]),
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
    report(pd.DataFrame(joblib.Parallel(options.jobs)(calls)))


if __name__ == "__main__":
    main()
