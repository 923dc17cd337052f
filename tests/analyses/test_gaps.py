"""Rows with an empty input are kept, and the headline is for new rows like them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import nbboot
from nbboot.results.schema import facts_of


def table(rows=300):
    rng = np.random.default_rng(0)
    a, b, noise = rng.standard_normal((3, rows))
    return pd.DataFrame(
        {"a": np.where(rng.random(rows) < 1 / 3, np.nan, a), "b": b, "y": 4 * a + b + noise}
    )


@pytest.mark.parametrize(
    "model", [nbboot.Ridge(), make_pipeline(SimpleImputer(), LinearRegression())]
)
def test_the_headline_is_the_error_on_rows_with_such_gaps(model, quick):
    ds = nbboot.validate(model, table(), "y", **quick)
    lower, upper = ds.performance_interval.sel(metric="mse")
    assert 2 < lower < 1 + 16 / 3 < upper
    assert facts_of(ds)["rows"] == 300
    assert facts_of(ds)["gaps"] == {"a": table().a.isna().sum()}


def test_dropping_them_gives_the_error_on_complete_rows(quick):
    ds = nbboot.validate(nbboot.Ridge(), table(), "y", missing="drop", **quick)
    assert ds.performance.sel(metric="mse") == pytest.approx(1, abs=0.25)


def test_gaps_that_tell_the_class_show_in_the_auc(quick):
    frame = table().assign(y=lambda t: t.a.isna() ^ (np.arange(300) % 10 == 0))
    assert nbboot.validate(nbboot.Logistic(), frame, "y", **quick).performance.loc["auc"] > 0.8


def test_inputs_picks_the_columns(quick):
    picked = nbboot.validate(nbboot.Linear(), table(), "y", inputs=["b"], **quick)
    alone = nbboot.validate(nbboot.Linear(), table()[["b", "y"]], "y", **quick)
    np.testing.assert_array_equal(picked.performance, alone.performance)
