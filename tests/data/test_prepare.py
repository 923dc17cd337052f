"""Which rows and columns reach a sample."""

import numpy as np
import pandas as pd
import pytest

from nbboot.data.prepare import prepare
from nbboot.errors import InputError


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(12, 3)), columns=["a", "b", "y"])
    table["kind"] = list("uv") * 6
    table.loc[0, "a"] = table.loc[1, "kind"] = table.loc[2, "y"] = None
    return table


def test_every_row_with_a_target_is_kept(table):
    kept, dropped = (prepare(table, "y", missing=missing) for missing in ("keep", "drop"))
    assert (kept.rows_dropped, dropped.rows_dropped) == (1, 3)
    assert np.argwhere(np.isnan(kept.x)).tolist() == [[0, 0], [1, 2]]
    np.testing.assert_array_equal(kept.x[2:], dropped.x)


def test_too_few_rows_are_blamed_on_the_column_that_cost_them(table):
    table = table.assign(b=np.nan, y=table["y"][:7])
    with pytest.raises(InputError, match=r"most often in 'y' \(6\)"):
        prepare(table, "y", missing="keep")


def test_inputs_that_are_all_empty_are_refused(table):
    with pytest.raises(InputError, match="Every input is empty"):
        prepare(table.assign(a=np.nan), "y", inputs="a", missing="keep")


@pytest.mark.parametrize(
    "inputs",
    [
        ["b", "kind"],
        ("B", "kind", "b"),
        {"kind", "b"},
        pd.Index(["b", "kind"]),
        iter(["b", "kind"]),
    ],
)
def test_inputs_picks_columns(table, inputs):
    sample = prepare(table, "y", inputs=inputs, missing="drop")
    assert (sample.layout.names, sample.rows_dropped) == (["b", "kind"], 2)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([], "inputs is empty"),
        (["a", "kimd"], "'kimd' is not a column.*kind"),
        (["a", "y"], "which is also y"),
        (2.5, "not a column"),
        (True, "does not hold column names"),
        ([True, False], "does not hold column names"),
        ([["a"]], "does not hold column names"),
        (np.ones((12, 2)), "does not hold column names"),
        (pd.DataFrame({"a": [1]}), "does not hold column names"),
    ],
)
def test_bad_inputs_are_refused(table, inputs, message):
    with pytest.raises(InputError, match=message):
        prepare(table, "y", inputs=inputs)


@pytest.mark.parametrize(
    "targets",
    [
        lambda table: ["y", "b"],
        lambda table: ("y", "b"),
        lambda table: table.columns[1:3],
        lambda table: table[["y", "b"]],
        lambda table: table[["y", "b"]].to_numpy(),
    ],
)
def test_several_targets_are_refused(table, targets):
    with pytest.raises(InputError, match=r"2 target columns.*Run one at a time"):
        prepare(table, targets(table))


def test_a_list_of_one_name_is_that_target(table):
    assert prepare(table, ["y"]).fingerprint() == prepare(table, "y").fingerprint()
