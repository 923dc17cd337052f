import numpy as np
import pandas as pd
import pytest

import nbboot
from nbboot.charts import marks
from nbboot.present import findings, held_out
from nbboot.present.result import Result
from nbboot.results.people import People
from nbboot.words.numbers import figure, position, sum_figures

QUICK = {"replicates": 5, "repeats": 1, "rng": 0, "progress": False}


def test_held_out_is_what_a_line_through_the_other_rows_predicts(table):
    rows = table(20)
    rows.loc[3, "effect"] = np.nan
    ds = nbboot.validate(nbboot.Linear(), rows, "effect", folds=19, **QUICK)
    rows = rows.dropna()
    for row, dose in rows["dose"].items():
        line = np.polyfit(*rows.drop(row).to_numpy().T, 1)
        assert ds.held_out.sel(row=row) == pytest.approx(np.polyval(line, dose))


def test_rows_that_were_not_scored_have_no_prediction(table):
    rows = table(60)
    ds = nbboot.validate(nbboot.Linear(), rows, "effect", holdout=0.3, **QUICK)
    assert (ds.held_out.isnull() == ds.is_test).all()
    days = np.random.default_rng(0).permutation(60)
    later = nbboot.validate(nbboot.Linear(), rows, "effect", time=days, **QUICK)
    missing = later.held_out.isnull().values
    assert days[missing].max() < days[~missing].min()
    for one in (ds, later):
        loss = ((one.held_out - one.y) ** 2).mean()
        assert loss == pytest.approx(float(one.performance.sel(metric="mse")))


def test_classes_have_probabilities(result):
    assert result("binary").held_out.dims == ("row",)
    np.testing.assert_allclose(result("multiclass").held_out.sum("label"), 1)
    assert "held_out" not in findings.kinds(Result(result("binary")))


def test_a_wild_prediction_does_not_flatten_the_rest():
    measured = np.arange(30.0)
    pairs = held_out.Pairs.of_rows(np.append(measured[1:], 1e9), measured)
    for draw in (held_out.against_measured, held_out.misses):
        table = draw(pairs, "y").table
        assert table["off"].sum() == 1 and table[["x", "y"]].abs().max().max() < 100


def test_predictions_that_are_all_far_off_are_drawn_where_they_are():
    predicted = np.linspace(100, 110, 40)
    pairs = held_out.Pairs.of_people(predicted, predicted / 10, People.of(None, 40))
    table = held_out.against_measured(pairs, "y").table
    np.testing.assert_allclose(table["x"], predicted.reshape(5, 8).mean(axis=1), atol=0.1)


def test_a_bar_holds_two_in_three_normal_misses():
    predicted, miss = np.random.default_rng(0).normal(size=(2, 6000))
    pairs = held_out.Pairs.of_people(predicted, predicted + miss, People.of(None, 6000))
    assert np.mean(abs(miss) < pairs.spread.mean()) == pytest.approx(2 / 3, abs=0.03)


def test_a_small_part_of_a_sum_is_not_written_as_zero():
    assert sum_figures([0, 2660, 4]) == ["0", "2,660", "4.0", "2,660"]


def test_large_numbers_and_years_are_written_as_people_write_them():
    assert [figure(4.13e8), figure(5.029e8, digits=4)] == ["413,000,000", "502,900,000"]
    assert "format" not in marks.number("x", "", (0, 2e9))["axis"]
    years = pd.Series([2007.0, 2009.0])
    assert [position(year, years) for year in years] == ["2007", "2009"]
