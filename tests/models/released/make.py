"""Pickle estimators as release 756a8a6 makes them, with their predictions.

Run it with a checkout of that commit first on the path, never with a later nbboot:

    cd RELEASE && PYTHONPATH=. python THIS_FOLDER/make.py
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd

import nbboot

HERE = Path(__file__).parent


def table(rows, seed, reach):
    """Inputs of every kind, a quantity and three classes."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": reach * rng.uniform(-1, 1, rows),
            "visits": rng.integers(0, 9, rows),
            "kind": pd.Series(rng.choice(["ash", "elm", "oak"], rows), dtype=object),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 300, rows), "D"),
        }
    )
    X.columns = X.columns.astype(object)  # so that the pickles do not need pyarrow
    y = (X["size"] ** 2 + (X["kind"] == "oak")).to_numpy() + 0.2 * rng.normal(size=rows)
    return X, y, np.array(["low", "mid", "high"])[np.digitize(y, [0.4, 1.0])]


def cases():
    """Each case's name, its unfitted estimator, and whether it learns classes."""
    yield "linear", nbboot.Linear().estimator(), False
    yield "polynomial", nbboot.Polynomial().estimator(2), False
    yield "spline", nbboot.Spline().estimator(3), False
    yield "ridge", nbboot.Ridge().estimator(1.0), False
    yield "logistic", nbboot.Logistic().estimator(1.0), True
    yield "given constant", nbboot.Constant(5).estimator(), False
    either = (nbboot.Constant(), 0), (nbboot.Neighbors(), 3), (nbboot.Network(), 2)
    for family, level in either:
        for task, classes in ("regression", False), ("classification", True):
            name = f"{family.name.lower()} for {task}"
            yield name, family.estimator(level, task), classes
            yield f"{name}, by target", family.estimator(level), classes


def training(classes):
    X, numbers, labels = table(40, seed=0, reach=1)
    return X, labels if classes else numbers


def predictions(estimator, classes):
    """At new rows, some of them outside the training range."""
    X = table(8, seed=1, reach=3)[0]
    return estimator.predict_proba(X) if classes else estimator.predict(X)


if __name__ == "__main__":
    pickles, expected = {}, {}
    for name, estimator, classes in cases():
        unfitted = pickle.dumps(estimator)
        pickles[name] = unfitted, pickle.dumps(estimator.fit(*training(classes)))
        expected[name] = {"classes": classes, "values": predictions(estimator, classes).tolist()}
    (HERE / "estimators.pickle").write_bytes(pickle.dumps(pickles))
    (HERE / "predictions.json").write_text(json.dumps(expected) + "\n")
