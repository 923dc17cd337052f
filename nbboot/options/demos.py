"""Tables that need no file and no network, named `demo:sine` and so on."""

from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.arguments import one_of
from nbboot.words.notes import note

PREFIX = "demo:"

RUNS: dict[str, dict[str, Any]] = {
    "sine": {"target": "y", "model": "polynomial", "title": "A sine wave with noise"},
    "diabetes": {"target": "progression", "model": "ridge", "title": "Diabetes a year later"},
    "cancer": {"target": "diagnosis", "model": "logistic", "title": "Breast cancer diagnosis"},
}


def demo_options(name: str) -> dict[str, Any]:
    return {"table": PREFIX + one_of("demo", name, RUNS), "show_rows": True} | RUNS[name]


def demo_table(table: str) -> pd.DataFrame:
    name = one_of("demo", table.removeprefix(PREFIX), RUNS)
    frame = {"sine": _sine, "diabetes": _diabetes, "cancer": _cancer}[name]()
    frame.attrs["notes"] = [note(f"demo_{name}")]
    return frame


def _sine() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, 100)
    return pd.DataFrame({"x": x, "y": 4 * np.sin(1.5 * x) + rng.normal(size=len(x))})


def _diabetes() -> pd.DataFrame:
    from sklearn.datasets import load_diabetes

    frame = load_diabetes(as_frame=True, scaled=False).frame
    return frame.rename(columns={"target": "progression"})


def _cancer() -> pd.DataFrame:
    from sklearn.datasets import load_breast_cancer

    study = load_breast_cancer(as_frame=True)
    return study.data.filter(like="mean ").assign(diagnosis=study.target_names[study.target])
