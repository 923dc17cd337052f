"""Default `validate` on real tables, over ten repeats of 10-fold cross-validation of a forest.

    OMP_NUM_THREADS=1 python -m tests.benchmarks.speed_tables [--models Auto] [--rows 200]

Times are CPU seconds on one thread. The forest's hundred fits are alike, so by default ten are
timed and multiplied; `--repeats 10` times them all.
"""

import argparse
import time

import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import RepeatedKFold, cross_val_score
from threadpoolctl import threadpool_limits

import nbboot
from tests.benchmarks.auto_accuracy import coder
from tests.benchmarks.real_tables import TABLES

NAMES = ("diamonds", "ames", "NMES1988", "mlc_churn", "credit_data", "hpc_data", "six_classes")
TARGETS = {"Auto": 1.0, "Spline": 0.25, "Logistic": 0.25}


def table_of(name, rows):
    """Inputs, target and whether it holds classes. Six classes are sixths of a count."""
    if name == "six_classes":
        X, y, _ = table_of("NMES1988", rows)
        return X, pd.qcut(y.rank(method="first"), 6, labels=list("abcdef")).astype(str), True
    table = TABLES[name]
    known, _ = table.split(rows, 0)
    return known.iloc[:, :-1], known[table.target], table.has_classes


def seconds(run, *arguments, **options):
    start = time.process_time()
    run(*arguments, **options)
    return time.process_time() - start


def forest_seconds(X, y, has_classes, repeats):
    forest = RandomForestClassifier() if has_classes else RandomForestRegressor()
    folds = RepeatedKFold(n_splits=10, n_repeats=repeats, random_state=0)
    return seconds(cross_val_score, forest, coder().fit_transform(X), y, cv=folds) * 10 / repeats


def report(name, rows, models, repeats):
    X, y, has_classes = table_of(name, rows)
    forest = forest_seconds(X, y, has_classes, repeats)
    line = f"{name:<12} {rows:>5} x {X.shape[1]:<3} forest {forest:5.1f} s"
    for model in models:
        if model != ("Spline" if has_classes else "Logistic"):
            taken = seconds(nbboot.validate, getattr(nbboot, model)(), X, y, rng=0, progress=False)
            line += f"   {model} {taken:5.1f} s, {taken / forest:.2f} (target {TARGETS[model]})"
    print(line, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", default=NAMES)
    parser.add_argument("--rows", nargs="+", type=int, default=[200, 500, 1_000])
    parser.add_argument("--models", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--repeats", type=int, default=1, help="of the forest's ten folds")
    given = parser.parse_args()
    with threadpool_limits(1):
        for size in given.rows:
            for table in given.tables:
                report(table, size, given.models, given.repeats)
