"""Where the rows cannot bound the squared error, its top is open and the page says what holds."""

import json

import numpy as np
import pandas as pd
import pytest
import vl_convert
from scipy import stats

import nbboot
from nbboot.present.error import estimates
from nbboot.present.result import Result
from nbboot.report import printing
from nbboot.stats.metrics import HeldOut, l_skewness, regression_metrics, tail_factor
from nbboot.stats.units import Units
from nbboot.study.scoring import scored
from tests.benchmarks.real_tables import FRESH, TABLES
from tests.present.pages import QUICK, Read


@pytest.fixture(scope="module")
def wealth():
    sample, _ = TABLES["k401ksubs"].split(100, 0)
    return nbboot.validate(nbboot.Ridge([30, 3]), sample, "nettfa", **QUICK)


def test_l_skewness_is_scipys():
    values = np.random.default_rng(0).lognormal(size=50)
    assert l_skewness(values) == pytest.approx(stats.lmoment(values, 3))


def share_open(target, misses, rows=100):
    rng = np.random.default_rng(0)
    drawn = [misses(rng, rows) for _ in range(200)]
    units = Units(np.arange(rows))
    tails = [tail_factor(target(rng, rows) + e, (e - e.mean()) ** 2, units) for e in drawn]
    return np.isinf(tails).mean()


def test_normal_misses_stay_bounded_even_on_a_skewed_target():
    assert (
        share_open(lambda rng, n: 9 * rng.lognormal(size=n), lambda rng, n: rng.normal(size=n))
        < 0.03
    )


def test_the_interval_holds_the_variance_of_lognormal_misses_and_is_often_open():
    rng, metric, found = np.random.default_rng(0), regression_metrics()[0], []
    for _ in range(300):
        signal = rng.normal(size=(100, 1)) / 2
        y, rows = signal + rng.lognormal(size=(100, 1)) - np.exp(0.5), Units(np.arange(100))
        held = HeldOut(y, signal[None], np.zeros((1, 100), int), rows, signal)
        found.append(scored(metric, held, 0.95, metric.tail(held)))
    _, lower, upper = np.transpose(found)
    truth = (np.e - 1) * np.e
    assert np.mean((lower < truth) & (truth < upper)) > 0.93 and np.isinf(upper).mean() > 0.4


def test_samples_that_lack_the_largest_incomes_still_reach_their_variance():
    rng, metric, tops = np.random.default_rng(0), regression_metrics()[0], []
    incomes = FRESH["Workinghours"].frame["income"].to_numpy(float)
    for _ in range(400):
        y, mean = rng.choice(incomes, (100, 1)), np.full((1, 100, 1), incomes.mean())
        held = HeldOut(y, mean, np.zeros((1, 100), int), Units(np.arange(100)), mean[0])
        tops.append(scored(metric, held, 0.95, metric.tail(held))[2])
    bounded = np.array(tops)[np.isfinite(tops)]
    assert len(bounded) > 150 and np.mean(bounded > incomes.var()) > 0.93


def test_skew_that_the_model_explains_adds_little():
    rng = np.random.default_rng(0)
    misses, units = rng.normal(size=100), Units(np.arange(100))
    y = rng.lognormal(0, 0.6, 100)
    assert 2 * tail_factor(9 * y + misses, misses**2, units) < tail_factor(y, misses**2, units)


def test_few_normal_rows_are_no_sign_of_a_tail():
    assert share_open(lambda rng, n: 0, lambda rng, n: rng.normal(size=n), rows=20) < 0.03


def test_the_absolute_errors_interval_holds_under_a_long_tail():
    rng, metric, found = np.random.default_rng(0), regression_metrics()[1], []
    for _ in range(300):
        y, zero = rng.lognormal(0, 2, size=(100, 1)), np.zeros((1, 100, 1))
        held = HeldOut(y, zero, np.zeros((1, 100), int), Units(np.arange(100)), zero[0])
        found.append(scored(metric, held, 0.95, metric.tail(held)))
    _, lower, upper = np.transpose(found)
    assert np.mean((lower < np.exp(2)) & (np.exp(2) < upper)) > 0.92 and np.isfinite(upper).all()


def test_many_rows_do_bound_a_moderate_tail():
    assert share_open(lambda rng, n: 0, lambda rng, n: rng.exponential(size=n), rows=2000) == 0


def test_only_squared_errors_are_open(wealth):
    bounds = wealth.performance_interval.to_pandas()
    assert np.isinf(bounds).stack().loc[lambda s: s].index.tolist() == [
        ("mse", "upper"),
        ("rmse", "upper"),
        ("r2", "lower"),
    ]


def test_the_page_leads_with_the_mean_absolute_error(wealth):
    page = Read(wealth)
    assert page.found["error.absolute"]["error"].value == wealth.performance.sel(metric="mae")
    assert "heavy_tails" in page.cautions and "wide_interval" not in page.cautions
    assert "or more" in page.text and "or more" not in page.verdict and "infinity" not in page.text


def test_json_files_and_charts_cope(wealth, tmp_path):
    record = json.loads(json.dumps(printing.as_record(wealth), allow_nan=False))
    assert record["performance"]["rmse"]["upper"] is None
    assert nbboot.load(wealth.nbboot.save(tmp_path / "open.nc")).identical(wealth)
    for metric in ("rmse", "r2"):
        spec = json.dumps(estimates(Result(wealth), metric).spec, allow_nan=False)
        assert "<svg" in vl_convert.vegalite_to_svg(spec)


def test_a_trending_series_gets_a_usable_interval():
    t = np.arange(120.0)
    y = 10 + t / 2 + 5 * np.sin(t / 5) + np.random.default_rng(0).normal(0, 2, 120)
    ds = nbboot.validate(
        nbboot.Polynomial(), pd.DataFrame({"t": t}), y, time=t, replicates=9, rng=0
    )
    lower, upper = ds.performance_interval.sel(metric="rmse")
    assert 2 < lower < upper < 12
