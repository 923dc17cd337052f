"""Pickle final models and `Auto`'s estimators as commit a628ec9 makes them, with their figures.

Run it with a checkout of that commit first on the path, never with a later nbboot:

    cd RELEASE && PYTHONPATH=. python THIS_FILE
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

import nbboot

FILE = Path(__file__).with_name("released.pickle")
FEW = {"folds": 4, "repeats": 1, "rng": 0}


def table(rows, seed, classes):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"size": rng.uniform(-1, 1, rows), "age": rng.normal(size=rows)})
    X["kind"] = pd.Series(rng.choice(["ash", "oak"], rows), dtype=object)
    X.columns = X.columns.astype(object)  # so that the pickles do not need pyarrow
    y = (2 * X["size"] - (X["kind"] == "oak")).to_numpy() + 0.4 * rng.normal(size=rows)
    return X, np.where(y > -0.5, "yes", "no") if classes else y


def models():
    for name, family, classes in [
        ("spline", nbboot.Spline([2]), False),
        ("neighbors", nbboot.Neighbors([3]), False),
        ("network", nbboot.Network([2]), False),
        ("blend", nbboot.Auto("blend"), False),
        ("own", Ridge(), False),
        ("logistic", nbboot.Logistic([1]), True),
        ("linear kind", nbboot.Auto("linear"), True),
    ]:
        X, y = table(30, 0, classes)
        X.loc[:2, "age"] = np.nan
        yield name, nbboot.final_model(nbboot.select(family, X, y, **FEW), family)
    yield "Auto estimator", nbboot.Auto().estimator("blend").fit(*table(30, 0, False))


def figures(model):
    X = table(8, 1, False)[0]
    if not hasattr(model, "predict_interval"):
        return model.predict(X).tolist()
    return model.predict_interval(X).select_dtypes(float).to_numpy().tolist()


if __name__ == "__main__":
    stored = {name: (pickle.dumps(model), figures(model)) for name, model in models()}
    FILE.write_bytes(pickle.dumps(stored))
