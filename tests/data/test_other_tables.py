"""Polars and Arrow tables work as pandas ones do."""

import datetime

import numpy as np
import pandas as pd
import pytest

import nbboot
from nbboot.data.prepare import prepare

pl, pa = pytest.importorskip("polars"), pytest.importorskip("pyarrow")

COLUMNS = {
    "size": [None, *np.linspace(0, 1, 19)],
    "count": [3, None, 1, 2] * 5,
    "kind": ["ash", "elm", None, "oak", "ash"] * 4,
    "sold": [True, False, True, None] * 5,
    "day": [None, *(datetime.date(2020, 1, day) for day in range(1, 20))],
    "site": list("abcd") * 5,
    "price": list(np.sin(np.arange(20.0))),
}
MAKERS = pytest.mark.parametrize("make", [pl.DataFrame, pa.table], ids=["polars", "arrow"])


def prepared(table):
    return prepare(table, "price", groups="site", missing="keep")


@MAKERS
def test_a_table_gives_the_same_sample(make):
    found, expected = prepared(make(COLUMNS)), prepared(pd.DataFrame(COLUMNS))
    assert found.layout.names == ["size", "count", "kind", "sold", "day"]
    assert found.layout.from_frame
    assert found.fingerprint() == expected.fingerprint()


@MAKERS
def test_points_and_new_rows_are_matched_by_name(make):
    sample, backwards = prepared(make(COLUMNS)), make(dict(reversed(COLUMNS.items())))
    np.testing.assert_array_equal(sample.layout.encode(backwards, "at"), sample.x)
    inputs = {name: COLUMNS[name] for name in ("size", "kind")}
    model = nbboot.Ridge().estimator(1).fit(make(inputs), make(COLUMNS)["price"])
    twin = nbboot.Ridge().estimator(1).fit(pd.DataFrame(inputs), COLUMNS["price"])
    assert model.feature_names_in_.tolist() == ["size", "kind"]
    np.testing.assert_array_equal(model.predict(backwards), twin.predict(pd.DataFrame(inputs)))


def test_series_keep_their_names_and_types():
    table = pl.DataFrame(COLUMNS)
    stage = pl.Series("stage", list("zyxw") * 5, dtype=pl.Enum(list("zyxw")))
    codes = pl.Series("code", ["1", "2"] * 10, dtype=pl.Categorical)
    sample = prepare(codes, table["price"], time=stage)
    assert (sample.layout.names, sample.target) == (["code"], "price")
    assert sample.layout.inputs[0].categories == ("1", "2")
    assert sample.time.tolist() == [0, 1, 2, 3] * 5
    assert prepare(codes, table["price"], groups=table["site"]).groups.max() == 3


def test_polars_needs_no_pyarrow(monkeypatch):
    for kind in pl.DataFrame, pl.Series:
        for method in "to_pandas", "to_arrow":
            monkeypatch.delattr(kind, method)
    assert len(prepared(pl.DataFrame(COLUMNS))) == 20


def test_a_lazy_table_is_refused():
    with pytest.raises(nbboot.InputError, match=r"X.collect\(\)"):
        prepared(pl.LazyFrame(COLUMNS))
