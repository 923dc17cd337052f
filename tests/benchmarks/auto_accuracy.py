"""Auto's loss on new rows over that of the best of scikit-learn's usual models, with hindsight.

    python -m tests.benchmarks.auto_accuracy [--tuning] [--samples 4] [--cache FOLDER]

The peers are a tuned linear model, a default forest and both default boosters. Losses are mean
squared errors or Brier scores, averaged over samples before the best peer is picked.
Default CatBoost is shown beside them. A table whose ratio is under 0.5 is left out of the means.
"""

import argparse
import warnings
from pathlib import Path

import joblib
import numpy as np
from sklearn import ensemble, linear_model
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import nbboot
from tests.benchmarks import real_tables
from tests.benchmarks.real_tables import FRESH, SKEWED

TABLES = real_tables.TABLES | FRESH | SKEWED
NEW_ROWS = 3_000
TARGETS = {100: 0.98, 400: 0.95}
WORST, LEFT_OUT = 1.05, 0.5


def coder():
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )


def peers(has_classes):
    if has_classes:
        linear = linear_model.LogisticRegressionCV(cv=3, scoring="neg_log_loss", max_iter=300)
    else:
        linear = linear_model.RidgeCV(np.logspace(-3, 4, 29))
    end = "Classifier" if has_classes else "Regressor"
    trees = ("RandomForest", "GradientBoosting", "HistGradientBoosting")
    return {"linear": linear} | {n: getattr(ensemble, n + end)(random_state=0) for n in trees}


def parts(name, rows, number):
    table = TABLES[name]
    known, new = table.split(rows, number)
    new = new[:NEW_ROWS]
    return known.iloc[:, :-1], known[table.target], new.iloc[:, :-1], new[table.target]


def loss(model, X, y):
    if not hasattr(model, "predict_proba"):
        return float(np.mean((model.predict(X) - y.to_numpy()) ** 2))
    truth = y.to_numpy()[:, None] == model.classes_
    return float(np.mean(((model.predict_proba(X) - truth) ** 2).sum(axis=1)))


def catboost(has_classes):
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if has_classes else CatBoostRegressor
    return kind(verbose=0, allow_writing_files=False, thread_count=1)


def peer_losses(name, rows, number):
    X, y, new_X, new_y = parts(name, rows, number)
    code = coder().fit(X)
    wide, new_wide = code.transform(X), code.transform(new_X)
    has_classes = TABLES[name].has_classes
    models = peers(has_classes) | {"CatBoost": catboost(has_classes)}
    with warnings.catch_warnings(action="ignore"):
        return {peer: loss(model.fit(wide, y), new_wide, new_y) for peer, model in models.items()}


def auto_loss(name, rows, number):
    """The kind that `select` chooses, and its loss."""
    X, y, new_X, new_y = parts(name, rows, number)
    task = "classification" if TABLES[name].has_classes else "regression"
    kind = nbboot.select(nbboot.Auto(), X, y, task=task, rng=number).chosen.item()
    return kind, loss(nbboot.Auto().estimator(kind, task).fit(X, y), new_X, new_y)


def summary(ratios):
    ratios = np.array(ratios)
    mean = np.exp(np.log(ratios).mean())
    return f"geometric mean {mean:.3f}, median {np.median(ratios):.3f}, worst {ratios.max():.3f}"


def report(tables, rows, samples, peer_losses):
    found = []
    for name in tables:
        theirs = [peer_losses(name, rows, number) for number in range(samples)]
        means = {peer: np.mean([one[peer] for one in theirs]) for peer in theirs[0]}
        cat, best = means.pop("CatBoost"), min(means, key=means.get)
        kinds, losses = zip(*(auto_loss(name, rows, n) for n in range(samples)), strict=True)
        ratio = np.mean(losses) / means[best]
        print(f"{rows:>4} {name:<18} {ratio:.3f} of {best:<21} {', '.join(kinds)}", flush=True)
        found += [(ratio, cat / means[best])] if ratio >= LEFT_OUT else []
    auto, cat = zip(*found, strict=True)
    print(f"{rows} rows, {len(found)} tables; targets {TARGETS[rows]}, and {WORST} at worst")
    print(f"  Auto:     {summary(auto)}\n  CatBoost: {summary(cat)}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="the 25 tables that were tuned on")
    parser.add_argument("--samples", type=int, default=4)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' losses")
    given = parser.parse_args()
    cached = joblib.Memory(given.cache, verbose=0).cache(peer_losses)
    for size in TARGETS:
        report(real_tables.TABLES if given.tuning else FRESH | SKEWED, size, given.samples, cached)
