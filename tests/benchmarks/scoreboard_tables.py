"""Coverage and width of the headline's 95% interval on samples of real tables.

    python -m tests.benchmarks.scoreboard_tables [--model auto|plain] [--samples 50] [--rows 100]

The truth is the loss, on the table's other rows, of the model that was chosen and fitted to the
sample. `plain` is `Spline` for numbers and `Logistic` for classes.
"""

import argparse

import joblib
import numpy as np
import pandas as pd

import nbboot
from nbboot.stats.decomposition import squared_loss
from nbboot.stats.metrics import l_skewness
from tests.benchmarks.real_tables import HELD_BACK, TABLES
from tests.benchmarks.scoreboard import headline_of

# A table has a long tail when its whole target is this skewed, which no sample can know.
LONG_TAIL = 0.15


def one_sample(name, kind, rows, number):
    table = TABLES[name]
    sample, rest = table.split(rows, number)
    plain = nbboot.Logistic if table.has_classes else nbboot.Spline
    model = nbboot.Auto() if kind == "auto" else plain()
    study, chosen, headline = headline_of(model, sample, table.target, None, number)
    outcome, y = study.sample.outcome, rest[table.target]
    y = y if outcome.labels is None else y.map(outcome.labels.index)
    x = study.sample.layout.encode(rest)
    prediction = study.refits.once("truth", study.at_level(chosen), x)[0]
    truth = squared_loss(outcome.targets(y.to_numpy(float)), prediction).mean()
    [loss] = (metric for metric in outcome.metrics(0.5) if metric.name == outcome.loss_metric)
    _, lower, upper = headline.performance(loss, 0.95)
    return {"covered": lower <= truth <= upper, "open": np.isinf(upper), "width": upper / lower}


def has_long_tail(table):
    return (
        not table.has_classes and l_skewness(table.frame[table.target].to_numpy(float)) > LONG_TAIL
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=["auto", "plain"], default="auto")
    parser.add_argument("--samples", type=int, default=50)
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=-1)
    options, found = parser.parse_args(), []
    print("| Table | Tuned on | Long tail | Covered | Top open | Upper over lower |")
    print("|---|---|---|---|---|---|")
    for name, table in TABLES.items():
        # The tuning used the samples that are numbered from 0.
        numbers = range(1_000, 1_000 + options.samples)
        calls = (joblib.delayed(one_sample)(name, options.model, options.rows, n) for n in numbers)
        own = pd.DataFrame(joblib.Parallel(options.jobs)(calls))
        found.append(own.assign(tuned=name not in HELD_BACK, long_tail=has_long_tail(table)))
        marks = " | ".join("yes" if found[-1][key][0] else "no" for key in ("tuned", "long_tail"))
        figures = f"{own.covered.mean():.2f} | {own.open.mean():.2f} | {own.width.median():.1f}"
        print(f"| {name} | {marks} | {figures} |", flush=True)
    for tuned, own in pd.concat(found).groupby("tuned"):
        short = own[~own.long_tail]
        print(
            f"\n{'Tuning' if tuned else 'Held-back'} tables: covered {own.covered.mean():.3f}. "
            f"No long tail: open {short.open.mean():.3f}, median width {short.width.median():.2f}."
        )


if __name__ == "__main__":
    main()
