"""Default `validate` on real tables, over ten repeats of 10-fold cross-validation of a forest.

    OMP_NUM_THREADS=1 python -m tests.benchmarks.speed_tables [--models Auto] [--rows 300]

Times are CPU seconds on one thread. The forest's hundred fits are alike, so by default ten are
timed and multiplied; `--repeats 10` times them all. For survival it classifies whether the event
came by the horizon, since a survival forest is so slow that it would flatter every ratio.
"""

import argparse
import time

import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import RepeatedKFold, cross_val_score
from threadpoolctl import threadpool_limits

import nbboot
from tests.benchmarks import outcome_tables, real_tables
from tests.benchmarks.auto_accuracy import coder

NAMES = (
    *("diamonds", "ames", "NMES1988", "mlc_churn", "credit_data", "hpc_data", "six_classes"),
    *("survival:flchain", "survival:rotterdam", "survival:mgus2"),
    *("counts:NMES1988", "counts:DoctorVisits", "ordinal:diamonds", "ordinal:bfi"),
)
LINEAR = {
    "regression": "Spline",
    "classification": "Logistic",
    "survival": "Cox",
    "counts": "Poisson",
    "ordinal": "Ordinal",
}
TARGETS = {"Auto": 0.2} | dict.fromkeys(LINEAR.values(), 0.08)


def table_of(name, rows):
    """The inputs, the target, and the options of `validate`. Six classes are sixths of a count."""
    if name == "six_classes":
        X, y, _ = table_of("NMES1988", rows)
        sixths = pd.qcut(y.rank(method="first"), 6, labels=list("abcdef"))
        return X, sixths.astype(str), {"task": "classification"}
    if ":" in name:
        table = outcome_tables.TABLES[name.partition(":")[2]]
        known, _ = table.split(rows, 0)
        columns = {k: known[v] for k, v in table.options.items() if k in ("event", "exposure")}
        return known[table.inputs], known[table.target], table.options | columns
    table = real_tables.TABLES[name]
    known, _ = table.split(rows, 0)
    task = "classification" if table.has_classes else "regression"
    return known.iloc[:, :-1], known[table.target], {"task": task}


def seconds(run, *arguments, **options):
    start = time.process_time()
    run(*arguments, **options)
    return time.process_time() - start


def forest_seconds(X, y, options, repeats):
    if options["task"] == "survival":
        y = (options["event"] == 1) & (y <= options["horizon"])
    has_numbers = options["task"] in ("regression", "counts")
    forest = RandomForestRegressor() if has_numbers else RandomForestClassifier()
    folds = RepeatedKFold(n_splits=10, n_repeats=repeats, random_state=0)
    return seconds(cross_val_score, forest, coder().fit_transform(X), y, cv=folds) * 10 / repeats


def report(name, rows, models, repeats):
    X, y, options = table_of(name, rows)
    forest = forest_seconds(X, y, options, repeats)
    line = f"{name:<19} {rows:>5} x {X.shape[1]:<3} forest {forest:5.1f} s"
    for model in models:
        if model in ("Auto", LINEAR[options["task"]]):
            family = getattr(nbboot, model)()
            taken = seconds(nbboot.validate, family, X, y, **options, rng=0, progress=False)
            line += f"   {model} {taken:5.1f} s, {taken / forest:.3f} (target {TARGETS[model]})"
    print(line, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", default=NAMES)
    parser.add_argument("--rows", nargs="+", type=int, default=[300, 1_000])
    parser.add_argument("--models", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--repeats", type=int, default=1, help="of the forest's ten folds")
    given = parser.parse_args()
    with threadpool_limits(1):
        for size in given.rows:
            for table in given.tables:
                report(table, size, given.models, given.repeats)
