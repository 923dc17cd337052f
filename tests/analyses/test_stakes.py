"""The options `costs` and `good_enough`."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import nbboot
from nbboot.errors import InputError
from nbboot.options.applying import Evaluating
from nbboot.options.validation import ValidationRun
from nbboot.results.schema import facts_of, settings_of
from nbboot.stats.bootstrap.shares import wilson
from nbboot.stats.class_metrics import Cost
from nbboot.stats.error_interval import critical_value
from nbboot.stats.metrics import HeldOut
from nbboot.stats.units import Units
from nbboot.study.scoring import scored

COSTS = {"false_positive": 1, "false_negative": 5}
validate = partial(nbboot.validate, replicates=5, repeats=1, rng=0)


def table(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    return pd.DataFrame({"x": x, "y": (rng.random(rows) < expit(2 * x - 1.5)) * 1})


def bill(y, decided, false_positive=1, false_negative=5):
    total = 0
    for actual, said in zip(y, decided, strict=True):
        if actual != said:
            total += false_negative if actual else false_positive
    return total / len(y)


def held(y, risk):
    rows = len(y)
    units, fold = Units(np.arange(rows)), np.zeros((1, rows), int)
    return HeldOut(y[:, None] * 1.0, risk[None, :, None], fold, units, np.zeros((rows, 1)))


def cost(ds, variable="performance"):
    return ds[variable].sel(metric="cost").values


@pytest.fixture(scope="module")
def result():
    return validate(nbboot.Logistic(), table(120, 0), "y", costs=COSTS, good_enough=0.8)


class Truth(LogisticRegression):
    def decision_function(self, X):
        return 2 * np.asarray(X)[:, 0] - 1.5


def test_the_cost_is_that_of_counting_each_mistake(tmp_path):
    rows = table(30, 1)
    X, y = rows[["x"]], rows["y"]
    risks = expit(2 * X["x"] - 1.5)
    models = {"own": Truth(), "other": nbboot.Logistic(1.0)}
    ds = nbboot.compare(models, X, y, costs=COSTS, repeats=1, rng=0)
    paid, blankets = bill(y, risks > 1 / 6), [bill(y, [0] * 30), bill(y, [1] * 30)]
    assert cost(ds)[0] == pytest.approx(paid)
    assert ds.blanket_cost.to_series().to_dict() == pytest.approx(
        dict(zip(["all_negative", "all_positive"], blankets, strict=True))
    )
    assert cost(ds, "baseline") == pytest.approx(min(blankets))
    assert ds.cost_saving.sel(model="own") == pytest.approx(min(blankets) - paid)
    assert ds.best.item() == ds.model.values[cost(ds).argmin()]
    ds.nbboot.report(tmp_path / "page.html", static=True)


def test_a_validation_keeps_what_is_at_stake(result, tmp_path):
    settings, counts = settings_of(result), result.confusion.values
    assert (settings["costs"], settings["good_enough"]) == (COSTS, 0.8)
    assert settings["threshold"] == 1 / 6
    assert "costs={'false_positive': 1, 'false_negative': 5}" in settings["call"]
    total = cost(result) * facts_of(result)["costed_rows"]
    assert total == pytest.approx(counts[0, 1] + 5 * counts[1, 0])
    assert cost(result, "estimates")[-1] == result.blanket_cost.min()
    assert result.cost_saving == pytest.approx(result.blanket_cost.min() - cost(result))
    result.nbboot.report(tmp_path / "page.html", static=True)


def test_the_final_model_decides_by_the_costs_and_is_tested_by_them(result):
    model, new = pickle.loads(pickle.dumps(nbboot.final_model(result))), table(200, 2)
    risk = model.predict_proba(new)[:, 1]
    assert (model.predict(new) == (risk > 1 / 6)).all()
    ds = model.evaluate(new, "y")
    assert cost(ds) == pytest.approx(bill(new.y, model.predict(new)))
    assert cost(ds, "baseline") == pytest.approx(bill(new.y, [1] * 200))
    assert cost(ds, "promised") == cost(result)
    assert settings_of(ds)["good_enough"] == 0.8
    assert settings_of(model.evaluate(new, "y", good_enough=2))["good_enough"] == 2

    other = model.evaluate(new, "y", costs={"false_negative": 1, "false_positive": 3})
    assert cost(other) == pytest.approx(bill(new.y, risk > 0.75, 3, 1))
    assert other.promised.sel(metric=["cost", "error_rate"]).isnull().all()
    assert settings_of(other)["good_enough"] is None


def test_equal_costs_give_wilsons_interval():
    y, risk = np.arange(40) < 9, np.zeros(40)
    expected = wilson(9 / 40, np.array(40), critical_value(0.95, 40))
    assert scored(Cost(2, 2), held(y, risk), 0.95)[1:] == pytest.approx(2 * expected, rel=0.01)


@pytest.mark.parametrize(("prices", "shift"), [((1, 5), -1.5), ((1, 20), -3), ((3, 1), 0)])
def test_the_intervals_hold_the_true_cost_and_saving(prices, shift):
    rng, metric = np.random.default_rng(0), Cost(*prices)
    risks = expit(2 * rng.normal(size=200_000) + shift)
    if_negative, if_positive = prices[1] * risks, prices[0] * (1 - risks)
    paid = np.minimum(if_negative, if_positive).mean()
    truth = np.array([paid, min(if_negative.mean(), if_positive.mean()) - paid])
    found = []
    for risk in rng.choice(risks, (400, 100)):
        rows = held(rng.random(100) < risk, risk)
        found.append([scored(metric, rows, 0.9), metric.saving(rows, critical_value(0.9, 100))])
    _, lower, upper = np.transpose(found, (2, 0, 1))
    covered = ((lower <= truth) & (truth <= upper)).mean(axis=0)
    assert ((covered > 0.86) & (covered < 0.99)).all(), covered


@pytest.mark.parametrize("given", [0.1, "0.1", "10%", " 10 %"])
def test_an_error_rate_may_be_a_percentage(given):
    models = {"a": nbboot.Logistic(1.0), "b": nbboot.Logistic(9.0)}
    ds = nbboot.compare(models, table(40, 0), "y", good_enough=given, repeats=1, rng=0)
    assert settings_of(ds)["good_enough"] == 0.1
    assert "cost_saving" not in ds


@pytest.mark.parametrize(
    ("model", "target", "options", "message"),
    [
        (nbboot.Linear(), "x", {"costs": COSTS}, "costs only applies to two classes"),
        (nbboot.Linear(), "x", {"good_enough": "10%"}, "suits only an error rate"),
        (nbboot.Linear(), "x", {"good_enough": -1}, "above 0"),
        (nbboot.Logistic(), "y", {"good_enough": 10}, "0.1 or '10%'"),
        (nbboot.Logistic(), "y", {"good_enough": "%"}, "above 0"),
        (nbboot.Logistic(), "y", {"costs": COSTS, "threshold": 0.5}, "does not go with costs"),
        (nbboot.Logistic(), "y", {"costs": COSTS | {"false_positive": -1}}, "both above 0"),
        (nbboot.Logistic(), "y", {"costs": {"fp": 1, "fn": 5}}, "false_positive"),
        (nbboot.Logistic(), "y", {"costs": "0,5"}, "both above 0"),
        (nbboot.Logistic(), "y", {"costs": 5}, "such as 1,5"),
        (LinearSVC(), "y", {"costs": COSTS}, "gives only scores.*leave costs out"),
    ],
)
def test_stakes_that_cannot_apply_are_refused(model, target, options, message):
    with pytest.raises(InputError, match=message):
        validate(model, table(40, 0), target, **options)


@pytest.mark.parametrize("kind", [ValidationRun, Evaluating])
@pytest.mark.parametrize("written", ["1,5", "1, 5.0", [1, 5], COSTS])
def test_costs_are_read_from_a_flag_a_batch_or_a_notebook(kind, written):
    run = kind(costs=written, good_enough="10%")
    assert run.costs == COSTS
    assert run.page_flags() == ["--costs", "1,5", "--good-enough", "10%"]
