"""What the screening of a table records."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import nbboot
from nbboot.present.result import Result
from nbboot.results.schema import facts_of

FEW = {"folds": 3, "repeats": 1, "rng": 0}
DOSE = np.linspace(0, 30, 60)


def test_a_code_for_missing_is_recorded_with_its_column():
    table = pd.DataFrame({"dose": np.where(np.arange(60) % 10, DOSE, -999), "effect": 2 * DOSE})
    ds = nbboot.select(nbboot.Linear(), table, "effect", **FEW)
    assert facts_of(ds)["suspect_codes"] == {"dose": [-999]}


@pytest.mark.parametrize(
    ("y", "task", "values"),
    [(DOSE // 11, "auto", 3), (DOSE // 11, "regression", None), (DOSE.round(), "auto", None)],
)
def test_a_few_whole_numbers_taken_as_a_quantity_are_recorded(y, task, values):
    ds = nbboot.select(nbboot.Linear(), DOSE, y, task=task, **FEW)
    assert Result(ds).facts["few_values"] == values


@pytest.mark.parametrize(
    ("name", "values", "alike"), [("copy_X", [True, False], True), ("alpha", [1, 0.9], False)]
)
def test_levels_that_predict_the_same_are_recorded(name, values, alike):
    ds = nbboot.select(nbboot.Sweep(Ridge(), name, values), DOSE, np.sin(DOSE), **FEW)
    assert facts_of(ds)["alike_levels"] is alike


def test_the_recorded_call_shows_no_data():
    groups = [int(row) // 2 + 7000 for row in range(60)]
    ds = nbboot.select(nbboot.Linear(), list(DOSE), list(np.sin(DOSE)), groups=groups, **FEW)
    call = "nbboot.select(nbboot.Linear(), X, y, folds=3, repeats=1, groups=groups, rng=0)"
    assert call in ds.attrs["settings"]
