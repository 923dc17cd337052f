"""Pickle families, estimators and final models as commit a628ec9 makes them, with predictions.

Run it with a checkout of that commit first on the path, never with a later nbboot:

    cd RELEASE && PYTHONPATH=.:THIS_FOLDER python -c "import later; later.write()"

The pickles name this file's own class and function under the module `later`.
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

import nbboot

FILE = Path(__file__).with_name("later.pickle")
FEW = {"folds": 3, "repeats": 1, "rng": 0}


class Mean(nbboot.Family):
    tasks = ("regression", "classification")

    def grid(self, sample):
        return (0,)

    def fit_predict(self, level, x, y, weights, at):
        return (weights[:, None] @ y / weights.sum(axis=1)[:, None, None]) + 0 * at[..., :1]


def build(inputs, outputs):
    from torch import nn

    return nn.Sequential(nn.Linear(inputs, 2), nn.Tanh(), nn.Linear(2, outputs))


def table(classes, rows=24, reach=1):
    """Numbers with gaps and text, and a quantity or this many classes."""
    rng = np.random.default_rng(rows)
    X = pd.DataFrame({"size": reach * rng.uniform(-1, 1, rows), "age": rng.normal(size=rows)})
    X["kind"] = pd.Series(rng.choice(["ash", "oak"], rows), dtype=object)
    X.columns = X.columns.astype(object)  # so that the pickles do not need pyarrow
    y = np.exp(X["size"] - (X["kind"] == "oak") + 0.2 * rng.normal(size=rows)).to_numpy()
    X.loc[:1, "age"] = np.nan
    return X, np.array(list("abc"))[pd.qcut(y, classes, labels=False)] if classes else y


def cases():
    """Each case's name, its family and level, and its number of classes."""
    network = nbboot.Torch(build, epochs=5)
    yield "constant", nbboot.Constant(), 0, 2
    yield "linear", nbboot.Linear(), 0, 0
    yield "polynomial", nbboot.Polynomial(2), 2, 0
    yield "spline", nbboot.Spline(3), 3, 0
    yield "ridge", nbboot.Ridge(1), 1, 0
    yield "logistic", nbboot.Logistic(1), 1, 3
    yield "sweep", nbboot.Sweep(Ridge(), "alpha", [1, 2]), 1, 0
    yield "candidates", nbboot.Candidates({"svc": LinearSVC(), "b": nbboot.Logistic(1)}), "b", 2
    yield "torch, two classes", network, 0, 2
    for classes in 0, 3:
        yield f"own, {classes}", Mean(), 0, classes
        yield f"neighbors, {classes}", nbboot.Neighbors(3), 3, classes
        yield f"network, {classes}", nbboot.Network(1), 1, classes
        yield f"auto, {classes}", nbboot.Auto("additive"), "additive", classes
        yield f"torch, {classes}", network, 0, classes


def predictions(model, classes):
    """At new rows, some of them outside the training range."""
    X = table(0, rows=5, reach=3)[0]
    return np.asarray(model.predict_proba(X) if classes else model.predict(X)).tolist()


def write():
    stored = {}
    for name, family, level, classes in cases():
        X, y = table(classes)
        pickled, unfitted = pickle.dumps(family), pickle.dumps(family.estimator(level))
        models = {"final": nbboot.final_model(nbboot.select(family, X, y, **FEW), family)}
        if name != "sweep":  # its estimator is scikit-learn's own
            models["estimator"] = family.estimator(level).fit(X, y)
        fitted = {k: (pickle.dumps(m), predictions(m, classes)) for k, m in models.items()}
        stored[name] = {"family": pickled, "unfitted": unfitted, "level": level, "classes": classes}
        stored[name] |= fitted
    FILE.write_bytes(pickle.dumps(stored))
