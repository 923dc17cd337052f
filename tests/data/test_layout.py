"""Inputs of every type go to floats and back, gaps included."""

import datetime

import numpy as np
import pandas as pd
import pytest

from nbboot.data.layout import UNSEEN, Layout

DAYS = pd.to_datetime(["2020-03-01", "2021-01-02", "2020-03-01", "2019-05-06"])
COLUMNS = {
    "float": pd.Series([1.5, 2.0, 1.5, -1.0]),
    "int": pd.Series([1, 2, 1, 7]),
    "nullable int": pd.Series([1, 2, 1, 7], dtype="Int64"),
    "nullable float": pd.Series([1.5, 2, 1, 7], dtype="Float64"),
    "boxed numbers": pd.Series([1, 2.5, 1, 7], dtype=object),
    "bool": pd.Series([True, False, True, True]),
    "nullable bool": pd.Series([True, False, True, True], dtype="boolean"),
    "text": pd.Series(list("abac")),
    "boxed text": pd.Series(list("abac"), dtype=object),
    "nullable text": pd.Series(list("abac"), dtype="string"),
    "categorical": pd.Series(list("abac"), dtype="category"),
    "categorical numbers": pd.Series([3, 1, 3, 2], dtype="category"),
    "date": pd.Series(DAYS),
    "zoned date": pd.Series(DAYS.tz_localize("Europe/Madrid")),
    "duration": pd.Series(DAYS - DAYS[0]),
}


@pytest.mark.parametrize("learnt_with_gap", [True, False])
@pytest.mark.parametrize("kind", COLUMNS)
def test_a_gap_is_nan_and_comes_back_empty(kind, learnt_with_gap):
    whole = pd.DataFrame({"a": COLUMNS[kind], "b": list("xyxy")})
    gappy = whole.assign(a=whole["a"].iloc[1:])
    layout = Layout.learn(gappy if learnt_with_gap else whole, from_frame=True)
    x = layout.encode(gappy)
    assert np.isnan(x[:, 0]).tolist() == [True, False, False, False]
    np.testing.assert_array_equal(x[1:], layout.encode(whole)[1:])
    back = layout.decode(x)
    assert back["a"].isna().tolist() == [True, False, False, False]
    assert back["a"].iloc[1:].tolist() == whole["a"].iloc[1:].tolist()
    np.testing.assert_array_equal(layout.encode(back), x)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, pd.NaT])
@pytest.mark.parametrize("values", [[1, 2.5], ["a", "b"], [datetime.date(2020, 1, 1)] * 2])
def test_every_spelling_of_a_gap_is_one(values, gap):
    table = pd.DataFrame({"a": pd.Series([gap, *values], dtype=object)})
    layout = Layout.learn(table, from_frame=True)
    assert layout.inputs == Layout.learn(table[1:], from_frame=True).inputs
    assert np.isnan(layout.encode(table)[:, 0]).tolist() == [True, False, False]
    assert np.isnan(layout.encode(table[:1])).all()


def test_an_unseen_category_is_not_a_gap():
    layout = Layout.learn(pd.DataFrame({"kind": ["a", "b"], "size": [1, 2]}), from_frame=True)
    x = layout.encode(pd.DataFrame({"kind": ["b", "z", None], "size": [1, 2, None]}))
    np.testing.assert_array_equal(x, [[1, 1], [UNSEEN, 2], [np.nan, np.nan]])
    np.testing.assert_array_equal(layout.one_hot(x), [[0, 1, 1], [0, 0, 2], [0, 0, np.nan]])
    assert layout.decode(x)["kind"].fillna("gap").tolist() == ["b", "(unseen)", "gap"]


def test_a_column_that_held_nothing_stays_empty_whatever_comes():
    layout = Layout.learn(pd.DataFrame({"note": [None, None]}), from_frame=True)
    assert np.isnan(layout.encode(pd.DataFrame({"note": ["late", 3]}))).all()
