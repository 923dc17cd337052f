"""Which columns a run takes as inputs."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from nbboot.options.columns import usable_inputs
from nbboot.options.validation import ValidationRun
from nbboot.results.schema import facts_of
from nbboot.words.notes import stored

ROWS = np.arange(1, 41)
RNG = np.random.default_rng(0)
COUNTS = {
    "from 1": ROWS,
    "from 1001": ROWS + 1000,
    "with skips": np.cumsum(RNG.integers(1, 30, 40)),
    "backwards": ROWS[::-1],
    "shuffled": RNG.permutation(ROWS),
    "with a gap and a slip": np.r_[1, 1, np.nan, ROWS[3:]],
    "as text": [f"P{row:03}" for row in ROWS],
}
SAYS_SO = [
    *["", " ", "Unnamed: 0", "column 3", "...1", "rownames", "level_0", "#", "N°", "S.No", "Nr"],
    *["id", "ID", "no.", "case", "index", "row", "Obs", "Case #", "Sample ID", "PassengerId"],
    *["row_number", "Patient no", "lfd. Nr.", "subjid", "record", "id_visit", "Sl. No."],
    *["S/N", "Case Nbr", "index_col"],
]
MEASURES = ["year", "dose", "No. of children", "x", "price index", "week no", "acid", "cases", 0]


def inputs(name, values, **options):
    return usable_inputs(pd.DataFrame({name: values, "kept": 0.5}), [], **options)


@pytest.mark.parametrize("name", SAYS_SO)
def test_a_count_of_the_rows_is_left_out(name):
    for values in COUNTS.values():
        kept, notes = inputs(name, values)
        assert kept == ["kept"]
        assert stored(notes[0])["column"] == name


@pytest.mark.parametrize(
    "name", ["Flower no.", "Car #", "Ticket number", "image_index", "Roll Nbr"]
)
def test_any_numbered_thing_is_left_out_if_it_counts_one_by_one(name):
    for how in ("from 1", "from 1001", "backwards", "shuffled"):
        assert inputs(name, COUNTS[how])[0] == ["kept"]
    assert inputs(name, COUNTS["with skips"])[0] == [name, "kept"]


@pytest.mark.parametrize("name", MEASURES)
def test_a_measurement_that_counts_up_stays(name):
    assert inputs(name, ROWS) == ([name, "kept"], [])


@pytest.mark.parametrize(
    ("name", "values"),
    [("index", ROWS / 7), ("case", ROWS % 2), ("row", ROWS % 8), ("obs", RNG.permutation(ROWS**2))],
)
def test_such_a_name_is_not_enough(name, values):
    assert inputs(name, values)[0] == [name, "kept"]


def test_sparse_text_is_left_out_only_where_its_gaps_would_cost_rows():
    remarks = ["checked"] * 6 + [None] * 34
    assert inputs("remark", remarks, drops_rows=True)[0] == ["kept"]
    assert inputs("remark", remarks, drops_rows=False)[0] == ["remark", "kept"]


def test_the_case_number_does_not_give_sorted_iris_away(tmp_path):
    iris = load_iris()
    table = {"Case #": range(1, 151), "Sepal.Width": iris.data[:, 1]}
    table["Species"] = iris.target_names[iris.target]
    pd.DataFrame(table).to_csv(tmp_path / "iris.csv", index=False)
    options = {"table": tmp_path / "iris.csv", "target": "Species", "model": "logistic"}
    run = ValidationRun(**options, complexity="0.01", replicates=10)
    ds = run.call(run.read(), progress=False)
    assert float(ds.performance.sel(metric="error_rate")) == pytest.approx(0.45, abs=0.05)
    assert facts_of(ds)["source"]["notes"] == [{"code": "row_numbers", "column": "Case #"}]
    asked = ValidationRun(**options, inputs="Case #,Sepal.Width")
    assert ", table, 'Species'" in asked.python(asked.read())
