"""A category that is spelt in digits is a category to the user's own model too."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import nbboot
from nbboot.models.user import trial
from nbboot.results.schema import facts_of

CODES = np.resize([7035, 10001, 60601, 94110], 40)
Y = np.resize([5.0, 0, 9, 1], 40) + np.random.default_rng(0).normal(0, 0.1, 40)


def select(model, column, name="soil", **options):
    table = pd.DataFrame({name: column, "x": np.cos(np.arange(40)), "y": Y})
    return nbboot.select(model, table, "y", folds=4, repeats=1, rng=0, **options)


@pytest.mark.parametrize(
    ("column", "options"),
    [
        (CODES, {"name": "zip"}),
        (CODES, {"categories": "soil"}),
        ([f"{code:05}" for code in CODES], {}),
        (pd.Categorical(CODES), {}),
    ],
)
@pytest.mark.parametrize("first", [None, StandardScaler()])
def test_digits_fit_as_words_do(column, options, first):
    model = LinearRegression() if first is None else make_pipeline(first, LinearRegression())
    ds, worded = select(model, column, **options), select(model, [f"z{c:05}" for c in CODES])
    assert ds.score.values == pytest.approx(worded.score.values, nan_ok=True)
    new = pd.DataFrame({options.get("name", "soil"): column, "x": 0.0})[:4]
    assert nbboot.final_model(ds, model).predict(new) == pytest.approx([5, 0, 9, 1], abs=0.2)


@pytest.mark.parametrize(
    "steps",
    [
        [HistGradientBoostingRegressor(max_iter=2)],
        [
            make_column_transformer(
                (OneHotEncoder(), make_column_selector(dtype_include="category"))
            )
        ],
        [make_column_transformer((StandardScaler(), ["soil"]))],
    ],
)
def test_a_model_that_reads_categories_or_picks_the_column_gets_it_as_it_is(steps):
    model = steps[0] if hasattr(steps[0], "predict") else make_pipeline(*steps, LinearRegression())
    assert facts_of(select(model, CODES, categories="soil"))["preparation"] == []


def test_a_gap_in_another_input_changes_nothing():
    table = pd.DataFrame({"zip": CODES, "x": np.r_[np.nan, np.cos(np.arange(39))], "y": Y})
    ds = nbboot.select(LinearRegression(), table, "y", folds=4, repeats=1, rng=0)
    assert float(ds.score.sel(criterion="cv").min()) < 0.05


def test_an_older_result_keeps_its_slope(monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(trial, "_has_digits", lambda item: False)
        ds = select(LinearRegression(), pd.Categorical(CODES))
    ds.attrs["facts"] = ds.attrs["facts"].replace("guards_digits", "not_yet_stored")
    new = pd.DataFrame({"soil": CODES, "x": np.cos(np.arange(40))})
    expected = LinearRegression().fit(new, Y).predict(new)
    assert nbboot.final_model(ds, LinearRegression()).predict(new) == pytest.approx(expected)
