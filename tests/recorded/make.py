"""Seeded results of every analysis, reduced to a few sums a variable.

    python -m tests.recorded.make

Run it after a change that is meant to move figures, and read the diff of `results.json`.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

import nbboot

RECORD = Path(__file__).with_name("results.json")
FEW = {"folds": 5, "repeats": 2, "rng": 0}
CUBE = {"replicates": 20, "rng": 0}


def table(target):
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0, 5, 90), rng.normal(size=90)
    site = rng.choice(["north", "south", "west"], 90)
    y = 4 * np.sin(1.5 * a) + b + 2 * (site == "west") + rng.normal(size=90)
    targets = {
        "number": y,
        "two": np.where(y + rng.normal(size=90) > 1, "yes", "no"),
        "three": np.array(["low", "mid", "top"])[np.digitize(y, [-1, 3])],
    }
    return pd.DataFrame({"a": a, "b": b, "site": site, "y": targets[target]})


def validated(model, target, **options):
    return nbboot.validate(model, table(target), "y", replicates=20, **FEW, **options)


def bootstrapped(statistic, population, columns="y"):
    data = table("number")[columns]
    return nbboot.bootstrap(data, statistic, population=population, replicates=400, rng=0)


SPLINE, LOGISTIC = nbboot.Spline([1, 3, 5]), nbboot.Logistic([0.1, 3])
TREES = nbboot.Sweep(DecisionTreeRegressor(), "max_depth", [2, None])
POPULATIONS = ("nonparametric", "parametric", "smoothed", "model")
RUNS = {
    "validate numbers": lambda: validated(SPLINE, "number", holdout=0.2),
    "validate groups": lambda: validated(SPLINE, "number", groups=np.arange(90) // 5),
    "validate time": lambda: validated(nbboot.Ridge([1, 30]), "number", time=np.arange(90)),
    "validate two classes": lambda: validated(LOGISTIC, "two", metric="f1"),
    "validate three classes": lambda: validated(nbboot.Neighbors([3, 9]), "three"),
    "validate an estimator": lambda: nbboot.validate(
        TREES, table("number").drop(columns="site"), "y", replicates=20, **FEW
    ),
    "validate Auto": lambda: nbboot.validate(
        nbboot.Auto(), table("number"), "y", replicates=6, folds=4, repeats=1, rng=0
    ),
    "select": lambda: nbboot.select(nbboot.Polynomial([0, 1, 2]), table("number"), "y", **FEW),
    "compare": lambda: nbboot.compare(
        {"spline": SPLINE, "line": nbboot.Linear()}, table("number"), "y", **FEW
    ),
    "simulate": lambda: nbboot.simulate(
        nbboot.Polynomial([1, 4]), np.sin, n=40, check=True, **CUBE
    ),
    "assess": lambda: nbboot.assess(table("number").y, table("number").b, replicates=400, rng=0),
    "bootstrap pairs": lambda: bootstrapped("ratio", "smoothed", ["y", "a"]),
}
for name in POPULATIONS:
    RUNS[f"decompose {name}"] = lambda name=name: nbboot.decompose(
        SPLINE, table("number"), "y", population=name, **CUBE
    )
    RUNS[f"bootstrap {name}"] = lambda name=name: bootstrapped("median", name)


def digest(ds):
    """Each numeric variable's size and a sum whose weights tell its cells apart."""
    found = {}
    for name, variable in sorted(ds.data_vars.items()):
        if variable.dtype.kind in "biuf":
            values = np.nan_to_num(variable.values.astype(float).ravel(), posinf=0, neginf=0)
            total = np.abs(values) @ (2 + np.cos(np.arange(values.size)))
            found[name] = f"{values.size} {total:.8g}"
    return found


if __name__ == "__main__":
    record = {name: digest(run()) for name, run in RUNS.items()}
    RECORD.write_text(json.dumps(record, indent=0) + "\n")
