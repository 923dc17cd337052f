"""90% intervals for new cases on real tables, beside MAPIE's CV+ around the same ridge model.

python -m tests.benchmarks.new_cases [ridge|spline|auto] [samples] [rows ...]

Each line gives the coverage, that of the worst third by prediction, and the interval score over
MAPIE's. Only the ridge model is set against MAPIE.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nbboot
from tests.benchmarks.real_tables import HELD_BACK, TUNING

CONFIDENCE, NEW_ROWS = 0.9, 600
FAMILIES = {"ridge": nbboot.Ridge, "spline": nbboot.Spline, "auto": nbboot.Auto}


def figures(prediction, lower, upper, y):
    """The coverage, that of each third, and Winkler's interval score."""
    inside, third = (lower <= y) & (y <= upper), prediction.argsort().argsort() * 3 // len(y)
    past = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    score = (upper - lower + 2 / (1 - CONFIDENCE) * past).mean()
    return [inside.mean(), *(inside[third == k].mean() for k in range(3)), score]


def mapie(model, table, rows, new):
    """The same ridge model, on the columns that nbboot's estimator codes the inputs as."""
    from mapie.regression import CrossConformalRegressor

    X, y = rows.drop(columns=table.target), rows[table.target]
    coder = nbboot.Ridge().estimator(model.level_).fit(X, y)[0]
    ridge = make_pipeline(StandardScaler(), Ridge(model.level_))
    peer = CrossConformalRegressor(ridge, CONFIDENCE, method="plus", cv=10, random_state=0)
    with warnings.catch_warnings(action="ignore"), config_context(skip_parameter_validation=True):
        peer.fit_conformalize(coder.transform(X), y)
        prediction, bounds = peer.predict_interval(coder.transform(new[X.columns]))
    return prediction, bounds[:, 0, 0], bounds[:, 1, 0]


def measure(name, table, size, samples):
    ours, theirs = [], []
    for number in range(samples):
        rows, new = table.split(size, 1_000 + number)  # other samples than those tuned on
        new = new[:NEW_ROWS]
        repeats = 1 if name == "auto" else 3
        result = nbboot.select(FAMILIES[name](), rows, table.target, repeats=repeats, rng=number)
        model, y = nbboot.final_model(result), new[table.target].to_numpy(float)
        found = model.predict_interval(new, CONFIDENCE)
        ours.append(figures(*found[["prediction", "lower", "upper"]].to_numpy().T, y))
        if name == "ridge":
            theirs.append(figures(*mapie(model, table, rows, new), y))
    ours, theirs = np.mean(ours, axis=0), np.mean(theirs or [[np.nan] * 5], axis=0)
    return {
        "coverage": ours[0],
        "worst third": ours[1:4].min(),
        "score": ours[4] / theirs[4],
        "MAPIE coverage": theirs[0],
        "MAPIE worst third": theirs[1:4].min(),
    }


def main(name="ridge", samples=20, *sizes):
    for size in map(int, sizes or (50, 200)):
        for title, tables in (("tuning", TUNING), ("held back", HELD_BACK)):
            numeric = {item: table for item, table in tables.items() if not table.has_classes}
            found = pd.DataFrame(
                {item: measure(name, table, size, int(samples)) for item, table in numeric.items()}
            ).T
            found.loc["mean"] = found.mean()
            lines = found.dropna(axis=1).round(3).to_string()
            print(f"{name}, {size} rows, {title}\n{lines}\n", flush=True)
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main(*sys.argv[1:])
