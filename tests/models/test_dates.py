"""A date gives its weekday, season and time of day, and stays one input."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import nbboot
from nbboot.data.layout import Input, Layout, read_layout, write_layout
from nbboot.data.prepare import prepare
from nbboot.models.fitter import all_rows
from nbboot.models.forest import ForestRegressor
from nbboot.models.user.adapter import as_family
from nbboot.populations.splits import units_of
from nbboot.populations.worlds import _fitted_inputs
from nbboot.study.extrapolation import Extrapolation

FEW = {"repeats": 1, "folds": 5, "rng": 0}
WEEK = pd.DataFrame({"day": pd.date_range("2024-03-04", periods=7)})  # from a Monday
USUAL = [100] * 5 + [160] * 2


def every(step, count, **options):
    return pd.Series(pd.date_range("2023-01-01", periods=count, freq=step, **options), name="day")


def at_random(days, count):
    offsets = np.random.default_rng(0).integers(0, days, count)
    return pd.Series(pd.Timestamp("1950-01-01") + pd.to_timedelta(offsets, "D"))


def sales(days=None):
    days = every("D", 500) if days is None else days
    noise = np.random.default_rng(0).normal(0, 5, len(days))
    return days.to_frame(), (100 + 60 * (days.dt.day_of_week > 4) + noise).to_numpy()


@pytest.mark.parametrize(
    ("dates", "cycles"),
    [
        (every("D", 12), ()),
        (every("D", 365), ("weekday",)),
        (every("B", 100), ("weekday",)),
        (every("D", 365, tz="Europe/Berlin"), ("weekday",)),
        (every("D", 730), ("weekday", "season")),
        (every("W", 120), ("season",)),
        (every("MS", 12), ()),
        (every("ME", 48), ("season",)),
        (every("MS", 48).repeat(20), ("season",)),
        (every("MS", 48).dt.to_period("M"), ("season",)),
        (every("QS", 20), ("season",)),
        (every("YS", 50), ()),
        (every("h", 30), ()),
        (every("h", 100), ("time_of_day",)),
        (every("h", 400), ("weekday", "time_of_day")),
        (at_random(60 * 365, 300), ()),
        (at_random(300, 40), ()),
        (at_random(3 * 365, 300), ("weekday", "season")),
        (pd.concat([every("D", 100), at_random(1, 1)]), ("weekday",)),
    ],
)
def test_a_date_gives_the_cycles_that_come_round_in_it(dates, cycles):
    assert Input.learn(dates).cycle_names == cycles


@pytest.mark.parametrize(
    "model",
    [
        *(nbboot.Linear(), nbboot.Polynomial(3), nbboot.Spline(3), nbboot.Ridge(0.1)),
        *(nbboot.Neighbors(10), nbboot.Network(1), nbboot.Auto("additive")),
        *(nbboot.Candidates({"own": LinearRegression()}), LinearRegression()),
        ForestRegressor(max_depth=2, n_estimators=10),
    ],
    ids=repr,
)
def test_every_model_learns_the_weekend_and_keeps_it(model, tmp_path):
    X, y = sales()
    X.loc[3, "day"] = pd.NaT
    result = nbboot.select(model, X, y, **FEW)
    assert result.score.sel(criterion="cv").item() < 8**2
    result.nbboot.save(tmp_path / "result.nc")
    final = nbboot.final_model(nbboot.load(tmp_path / "result.nc"), model)
    assert final.feature_names_in_.tolist() == ["day"]
    np.testing.assert_allclose(pickle.loads(pickle.dumps(final)).predict(WEEK), USUAL, atol=5)
    if isinstance(model, nbboot.Family) and not model.foreign:
        twin = model.estimator(result.chosen.item()).fit(X, y)
        tolerance = 1 if model.name == "Network" else 1e-6
        np.testing.assert_allclose(twin.predict(WEEK), final.predict(WEEK), atol=tolerance)


def test_a_network_of_the_users_gets_the_calendar():
    torch = pytest.importorskip("torch")
    model = nbboot.Torch(lambda i, o: torch.nn.Linear(i, o), epochs=200).estimator(
        task="regression"
    )
    np.testing.assert_allclose(model.fit(*sales()).predict(WEEK), USUAL, atol=3)
    assert model.module_.in_features == 1 + 7


@pytest.mark.parametrize("family", [nbboot.Linear(), nbboot.Spline(4), nbboot.Polynomial(4)])
@pytest.mark.parametrize(("step", "period"), [("D", 365.2425), ("17min", 1)])
def test_a_smooth_cycle_is_exact_in_a_few_terms(family, step, period):
    days = every(step, 800)
    y = np.sin(2 * np.pi * ((days - days[0]) / pd.Timedelta(days=period)) + 1)
    fitter = family.bind(sample := prepare(days, y))
    np.testing.assert_allclose(fitter.refit(all_rows(), sample.x).prediction.ravel(), y, atol=1e-5)
    assert fitter.describe(0).df.item() <= 1 + 4 + 10


@pytest.mark.parametrize("zone", ["America/New_York", "dateutil/Australia/Sydney", "+09:00"])
def test_zoned_stamps_go_by_their_local_clock(zone):
    stamps = every("h", 2_400, tz=zone)  # the clocks change in these 100 days
    y = 1.0 * (stamps.dt.hour == 8) + 2 * (stamps.dt.day_of_week == 0)
    final = nbboot.final_model(nbboot.select(nbboot.Linear(), stamps, y, **FEW))
    clock = stamps.dt.tz_localize(None)
    for spelt in stamps, stamps.dt.tz_convert("UTC"), clock, clock.astype(str)[-30:]:
        np.testing.assert_allclose(final.predict(spelt), y[spelt.index], atol=1e-6)


def test_stamps_with_offsets_of_their_own_go_by_their_own_clocks():
    zoned = every("D", 200, tz="Europe/Berlin")
    cells = pd.Series([pd.Timestamp(stamp.isoformat()) for stamp in zoned], dtype=object)
    item = Input.learn(cells)
    assert item.cycle_names == ("weekday",)
    assert item.along("weekday", item.encode(cells)).tolist() == zoned.dt.day_of_week.tolist()


@pytest.mark.parametrize(
    "spelt",
    [lambda days: days, lambda days: days.dt.date, lambda days: days.dt.tz_localize("Asia/Tokyo")],
)
def test_the_last_day_of_9999_is_a_gap(spelt):
    days, y = every("D", 70).dt.as_unit("s"), np.arange(70.0)
    never, empty = (days.mask(y == 3, cell) for cell in (pd.Timestamp("9999-12-31"), pd.NaT))
    found, known = (prepare(spelt(column), y, missing="keep") for column in (never, empty))
    assert found.layout == known.layout
    np.testing.assert_array_equal(found.x, known.x)
    assert np.isnan(known.layout.encode(pd.DataFrame({"day": ["9999-12-31"]}))).all()


def test_a_date_out_of_range_is_refused_by_name():
    days = every("D", 70).dt.as_unit("s").mask(np.arange(70) == 3, pd.Timestamp("1024-01-01"))
    with pytest.raises(nbboot.InputError, match="'day'"):
        prepare(days, np.arange(70.0))


def test_an_estimator_that_reads_dates_gets_the_table_as_it_came():
    def weekend(table):
        assert table.columns.tolist() == ["day"]
        return (table["day"].dt.day_of_week > 4).to_frame()

    model = make_pipeline(FunctionTransformer(weekend), LinearRegression())
    assert as_family(model).bind(prepare(*sales())).preparation == ()


@pytest.mark.parametrize("model", [nbboot.Linear(), ForestRegressor(2, n_estimators=5)], ids=repr)
def test_a_layout_that_was_stored_without_cycles_is_fitted_without(model):
    sample = prepare(*sales())
    older = write_layout(sample.layout)
    for key in ("cycles", "least_gaps", "has_trend"):
        del older["inputs"][0][key]
    fitter = as_family(model).bind(replace(sample, layout=read_layout(older)))
    assert np.ptp(fitter.keep(all_rows())(sample.layout.encode(WEEK))) < 5


def test_it_is_one_input_whose_effect_and_terms_show_the_weekend(tmp_path):
    X, y = sales(every("D", 210))
    X["price"] = np.random.default_rng(1).normal(size=210)
    result = nbboot.validate(nbboot.Linear(), X, y + 3 * X["price"], replicates=20, **FEW)
    assert result.input.values.tolist() == ["day", "price"]
    assert result.importance.sel(input="day") > 20
    np.testing.assert_allclose(result.effect.sel(input="day").dropna("stretch"), USUAL, atol=3)
    terms = result.coefficient.to_series()
    assert terms["day: weekday = Saturday"] == pytest.approx(60, abs=4)
    assert terms["day: weekday = Friday"] == pytest.approx(0, abs=4)
    assert result.coefficient_rows.sel(coefficient_term="day: weekday = Friday") == 30
    result.nbboot.report(tmp_path / "page.html")
    assert "day: weekday = Saturday" in (tmp_path / "page.html").read_text()


def test_an_effect_runs_along_the_trend_where_that_tells_most():
    days = every("D", 100)
    result = nbboot.validate(nbboot.Linear(), days, np.arange(100.0), replicates=20, **FEW)
    assert result.effect_x.min() > 19_000


def test_new_inputs_keep_to_the_dates_that_occur():
    sample = prepare(*sales(every("B", 100)))
    drawn = _fitted_inputs(sample, units_of(sample), np.random.default_rng(0))
    assert np.isin(drawn, sample.x).all()


@pytest.mark.parametrize(
    "model", [nbboot.Polynomial(2), nbboot.Auto("linear"), LinearRegression()], ids=repr
)
def test_the_date_that_orders_the_rows_gives_no_trend(model):
    X, y = sales(every("D", 210))
    sample = replace(prepare(X, y + np.arange(210) / 21), layout=Layout.learn(X, True, time="day"))
    later = sample.layout.encode(WEEK)
    found = as_family(model).bind(sample).keep(all_rows())(later).ravel()
    np.testing.assert_allclose(found - 5, USUAL, atol=3)
    assert not Extrapolation(sample)(later).any()


def test_a_page_names_no_weekday_on_which_only_a_few_people_came(tmp_path):
    X, y = sales(every("D", 210))
    groups = np.where(X["day"].dt.day_of_week == 6, 0, np.arange(210) % 20)
    X["price"] = np.random.default_rng(1).normal(size=210)
    result = nbboot.validate(nbboot.Ridge(1), X, y, groups=groups, replicates=20, **FEW)
    result.nbboot.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "weekday = Saturday" in page
    assert "weekday = Sunday" not in page
    assert result.effect_x.sel(input="day").max() == 5


def test_a_curve_along_a_date_keeps_to_one_weekday():
    X, y = sales(every("D", 365, tz="Europe/Berlin"))
    result = nbboot.validate(nbboot.Linear(), X, y, replicates=20, **FEW)
    days = Input.learn(X["day"]).decode(result.curve_x.dropna("step").values.ravel())
    assert len(days) > 40
    assert days.day_of_week.nunique() == 1


def test_a_time_column_of_text_gives_its_cycles_and_no_year_9999():
    X, y = sales(every("D", 70))
    X["day"] = X["day"].astype(str).mask(X.index == 3, "9999-12-31")
    sample = prepare(X, y, time="day", guess=True)
    assert (sample.layout.inputs[0].cycle_names, sample.rows_dropped) == (("weekday",), 1)
