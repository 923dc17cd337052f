"""Coefficients against R and statsmodels, and their intervals against a known truth."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import nbboot
from nbboot.data.prepare import prepare
from nbboot.engine.refits import Refits
from nbboot.engine.runner import Engine
from nbboot.study.coefficients import coefficient_table
from nbboot.study.study import Plan, Study
from tests.reference import load_table


def table_of(family, X, y, confidence=0.95, **rows):
    fitter = family.bind(prepare(X, y, **rows))
    study = Study(family, fitter, Refits(Engine(0, progress=False)), Plan.choose([fitter]))
    return coefficient_table(study, 0, confidence)


def holds(row, truth):
    return row["lower"] <= truth <= row["upper"]


def test_cars_match_rs_lm_and_confint():
    table = table_of(nbboot.Linear(), load_table("cars"), "dist")
    assert list(table.index) == ["intercept", "speed"]
    assert list(table) == ["estimate", "lower", "upper"]
    expected = [[-17.579095, -31.167850, -3.990340], [3.932409, 3.096964, 4.767853]]
    np.testing.assert_allclose(table, expected, rtol=1e-6)


def test_pima_matches_statsmodels():
    pima = load_table("pima_tr")
    fit = sm.Logit(pima["type"] == "Yes", sm.add_constant(pima.drop(columns="type"))).fit(disp=0)
    table = table_of(nbboot.Logistic(0), pima, "type", confidence=0.9)
    np.testing.assert_allclose(table, np.c_[fit.params, fit.conf_int(0.1)], rtol=1e-4)


def test_a_curved_model_has_none():
    assert table_of(nbboot.Polynomial(2), load_table("cars"), "dist") is None


def test_each_class_but_the_first_gets_its_terms_and_a_penalty_keeps_their_estimates_finite():
    x = pd.DataFrame({"x": np.arange(45.0)})
    table = table_of(nbboot.Logistic(1), x, np.repeat(["a", "b", "c"], 15))
    assert list(table.index) == ["intercept (b)", "x (b)", "intercept (c)", "x (c)"]
    assert (table["lower"] < table["estimate"]).all() and table["estimate"].max() < 10
    assert table["separates"].tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("kind", ["groups", "time"])
def test_intervals_allow_for_rows_that_go_together(kind):
    rng, rows, honest, naive = np.random.default_rng(0), np.arange(120), [], []
    for _ in range(40):
        x, noise = rng.normal(size=(2, 15)).repeat(8, axis=1) + 0.2 * rng.normal(size=(2, 120))
        given = {kind: rows // 8 if kind == "groups" else rows}
        honest.append(holds(table_of(nbboot.Linear(), x, x + noise, **given).loc["x"], 1))
        naive.append(holds(table_of(nbboot.Linear(), x, x + noise).loc["x"], 1))
    assert np.mean(honest) >= 0.87 and np.mean(naive) < 0.7


def test_a_shrunken_coefficients_interval_still_holds_the_truth():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30, 100))
    rows = [table_of(nbboot.Ridge(100), one, 2 * one + rng.normal(size=100)).loc["x"] for one in x]
    assert np.mean([row["estimate"] for row in rows]) == pytest.approx(1, abs=0.05)
    assert np.mean([holds(row, 2) for row in rows]) >= 0.9
