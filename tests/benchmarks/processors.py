"""How far predictions differ between OpenBLAS's kernels, as a share of their spread.

    python -m tests.benchmarks.processors [auto|others] [samples] [rows ...]

It needs an x86 processor with AVX-512. The last setting also keeps numpy from using AVX.
"""

import os
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd

import nbboot
from nbboot.models.auto.learner import KINDS
from tests.benchmarks.real_tables import TABLES

SETTINGS = [
    {"OPENBLAS_CORETYPE": "Haswell"},
    {"OPENBLAS_CORETYPE": "SkylakeX"},
    {"OPENBLAS_CORETYPE": "Nehalem", "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4"},
]
NEW_ROWS = 300


def estimators(which, has_classes):
    task = "classification" if has_classes else "regression"
    if which == "auto":
        return {kind: nbboot.Auto().estimator(kind, task) for kind in KINDS}
    found = {
        "Neighbors": nbboot.Neighbors().estimator(5, task),
        "Network": nbboot.Network().estimator(4, task),
    }
    if has_classes:
        return found | {"Logistic": nbboot.Logistic().estimator(1)}
    return found | {"Ridge": nbboot.Ridge().estimator(1), "Spline": nbboot.Spline().estimator(3)}


def predictions(which, samples, sizes):
    found = {}
    for name, table in TABLES.items():
        for size, number in ((size, number) for size in sizes for number in range(samples)):
            rows, new = table.split(size, number)
            for label, model in estimators(which, table.has_classes).items():
                model.fit(rows.iloc[:, :-1], rows[table.target])
                predict = model.predict_proba if table.has_classes else model.predict
                found[label, name, size, number] = predict(new.iloc[:NEW_ROWS, :-1])
    return found


def main(which="auto", samples=2, *sizes):
    if "NBBOOT_ONE_KERNEL" in os.environ:
        with warnings.catch_warnings(action="ignore"):
            found = predictions(which, int(samples), list(map(int, sizes or (40, 150, 400))))
        pickle.dump(found, sys.stdout.buffer)
        return
    command = [sys.executable, "-m", __spec__.name, *sys.argv[1:]]
    first, *others = (
        pickle.loads(
            subprocess.check_output(command, env=os.environ | setting | {"NBBOOT_ONE_KERNEL": "1"})
        )
        for setting in SETTINGS
    )
    apart = pd.Series(
        {
            key: max(np.abs(other[key] - values).max() for other in others)
            / max(values.std(axis=0).max(), 1e-9 * np.abs(values).max())
            for key, values in first.items()
        }
    )
    by_model = apart.groupby(level=0)
    summary = by_model.agg(["count", "median", "max", "idxmax"])
    print(summary.assign(over_target=by_model.agg(lambda one: (one > 1e-4).sum())).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
