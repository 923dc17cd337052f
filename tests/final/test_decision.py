"""Whether the final model may be used on rows from elsewhere."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import nbboot
from nbboot.present import findings
from nbboot.present.result import Result
from tests.present.pages import Read, found

validate = partial(nbboot.validate, replicates=2, repeats=1, rng=0)


def patients(rows, seed, shift=0.0, mean=0.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(mean, size=rows)
    return pd.DataFrame({"x": x, "ill": (rng.random(rows) < expit(2 * x - 1.5 + shift)) * 1})


def houses(rows, seed):
    rng = np.random.default_rng(seed)
    area = rng.lognormal(4, 0.6, rows)
    return pd.DataFrame({"area": area, "price": 2 * area + rng.normal(0, 20, rows)})


@pytest.fixture(scope="module")
def classifier():
    return nbboot.final_model(validate(nbboot.Logistic(1.0), patients(300, 0), "ill"))


@pytest.fixture(scope="module")
def regressor():
    return nbboot.final_model(validate(nbboot.Linear(), houses(150, 0), "price"))


def judged(ds, code):
    decision = ds.nbboot.decision
    assert decision.code == code and decision.next_step
    assert len(ds.nbboot.verdict().split()) < 80
    assert code == "use" or "promise.held" not in found(ds)
    return found(ds)


def test_rows_from_the_same_population_raise_few_alarms(classifier, regressor):
    tests = [classifier.evaluate(patients(150, seed), "ill") for seed in range(1, 21)]
    tests += [regressor.evaluate(houses(60, seed), "price") for seed in range(1, 21)]
    codes = [ds.nbboot.decision.code for ds in tests]
    assert codes.count("use") >= 36 and codes.count("do_not_use") <= 1


def test_risks_that_are_far_too_high_are_named_and_drawn(classifier):
    new = patients(200, 1, shift=-2.3)
    ds = classifier.evaluate(new, "ill")
    told, risk = judged(ds, "do_not_use")["miscalibrated"], classifier.predict_proba(new)[:, 1]
    assert (told["predicted"], told["observed"]) == pytest.approx((risk.mean(), new.ill.mean()))
    assert findings.record(Result(ds))["promise_held"] is False
    [chart] = findings.figures(Result(ds))
    stretches = new.assign(risk=risk).groupby(pd.qcut(risk, 12), observed=True).mean()
    assert chart.table[["x", "y"]].values == pytest.approx(stretches[["risk", "ill"]].values)


def test_a_fallen_sensitivity_stands_beside_the_promised_one(classifier):
    new = patients(600, 1, mean=-1.3)
    ds = classifier.evaluate(new, "ill")
    told = judged(ds, "do_not_use")["fallen.sensitivity"]
    assert ds.nbboot.verdict().count(f"{told['now']:.0%}") == 1
    assert told["now"] == pytest.approx(classifier.predict(new[new.ill == 1]).mean())
    assert told["promised"] > 1.5 * told["now"]


def test_low_predictions_and_a_halved_input_are_both_told(regressor):
    new = houses(85, 1)
    new["area"] = np.median(new["area"]) / 2 + (new["area"] - np.median(new["area"])) / 8
    ds = regressor.evaluate(new, "price")
    told = judged(ds, "do_not_use")
    assert told["too_low"] == {"count": (new.price > regressor.predict(new)).sum(), "rows": 85}
    assert told["shift.is_lower"] == {"inputs": ["area"]}
    assert told["shift.median"]["ratio"] == pytest.approx(0.5, abs=0.06)
    assert findings.kinds(Result(ds))[0] == "agreement"


def test_a_skewed_target_may_mostly_lie_below_its_predictions():
    def claims(rows, seed):
        x, noise = np.random.default_rng(seed).normal(size=(2, rows))
        return x, 5 * x + 10 * (noise > 1)

    model = nbboot.final_model(validate(nbboot.Linear(), *claims(200, 0)))
    ds = model.evaluate(*claims(400, 1))
    assert ds["too_high_interval"][0] > 0.75
    judged(ds, "use")


@pytest.mark.parametrize(("limit", "code"), [(10, "do_not_use"), (21, "unproven"), (40, "use")])
def test_the_error_must_be_shown_to_be_good_enough(regressor, limit, code):
    judged(regressor.evaluate(houses(60, 2), "price", good_enough=limit), code)


def test_too_few_rows_prove_nothing_and_training_rows_are_no_test(regressor):
    assert "too_few" in judged(regressor.evaluate(houses(12, 1), "price"), "unproven")
    judged(regressor.evaluate(houses(150, 0), "price"), "invalid")


def test_a_useless_model_is_not_to_be_used_though_it_does_as_promised():
    x, y = np.random.default_rng(0).normal(size=(2, 300))
    model = nbboot.final_model(validate(nbboot.Linear(), x[:100], y[:100]))
    assert model.evaluate(x[100:], y[100:]).nbboot.decision.code != "use"


def test_other_costs_are_judged_with_a_caution(classifier):
    page = Read(classifier.evaluate(patients(300, 1), "ill", costs=(1, 5)))
    assert page.found["evaluation.error"]["metric"] == "cost"
    assert list(page.cautions) == ["other_threshold"] and "next.these_costs" in page.found


def test_the_chart_describes_no_fewer_than_five_people(classifier, regressor):
    new = houses(60, 1)
    ds = regressor.evaluate(new, "price", groups=np.argsort(np.argsort(new["area"])) // 6)
    assert ds.sizes["stretch"] <= 2
    new = patients(60, 1).assign(ill=np.arange(60) < 3).astype({"ill": int})
    ds = classifier.evaluate(new, "ill")
    assert "agreement" not in findings.kinds(Result(ds)) and "miscalibrated" not in found(ds)


def test_rows_without_a_case_do_not_condemn_the_inputs():
    model = nbboot.final_model(validate(nbboot.Logistic(1.0), patients(600, 0, -3.5), "ill"))
    told = judged(model.evaluate(patients(40, 1, -30), "ill"), "unproven")
    assert {"too_few", "next.rows"} <= set(told)


def test_three_groups_are_too_few(regressor):
    new = houses(300, 1)
    judged(regressor.evaluate(new, "price", groups=np.arange(300) % 30), "use")
    ds = regressor.evaluate(new, "price", groups=np.arange(300) % 3)
    assert "too_few_groups" in judged(ds, "unproven")


def test_at_a_threshold_the_reason_is_the_saving_and_not_the_error_rate():
    ds = validate(nbboot.Logistic(1.0), patients(600, 0, -2.5), "ill", threshold=0.05)
    ds = nbboot.final_model(ds).evaluate(patients(900, 1, -2.5), "ill")
    assert ds.performance.sel(metric="error_rate") > ds.baseline.sel(metric="error_rate")
    assert "saves" in judged(ds, "use")


def test_a_promised_error_rate_is_no_evidence_of_a_saving():
    ds = validate(nbboot.Logistic(1.0), patients(600, 0, 1.5), "ill", threshold=0.3)
    ds = nbboot.final_model(ds).evaluate(patients(200, 2, 1.5), "ill")
    ds["advantage"].values[()], ds["advantage_interval"].values[:] = 0.001, [-0.05, 0.05]
    judged(ds, "unproven")


def test_a_class_that_is_seldom_found_is_named():
    def flowers(seed):
        labels = np.repeat(["a", "b", "hidden"], [80, 80, 20])
        noise = np.random.default_rng(seed).normal(size=180)
        return np.repeat([-3, 3, 2.5], [80, 80, 20]) + noise, labels

    model = nbboot.final_model(validate(nbboot.Logistic(1.0), *flowers(0)))
    assert judged(model.evaluate(*flowers(1)), "use")["seldom_found"]["labels"] == ["hidden"]


def test_rows_that_repeat_by_chance_are_a_fair_test():
    def scores(rows, seed):
        rng = np.random.default_rng(seed)
        x = rng.integers(0, 10, (rows, 2))
        return x, x.sum(axis=1) + rng.normal(size=rows) > 9

    model = nbboot.final_model(validate(nbboot.Logistic(1.0), *scores(100, 0)))
    codes = {model.evaluate(*scores(40, seed)).nbboot.decision.code for seed in range(1, 21)}
    assert "invalid" not in codes
    judged(model.evaluate(*scores(100, 0)), "invalid")


def test_a_sure_gain_that_is_too_small_to_matter_is_unproven():
    def line(rows, seed):
        x, noise = np.random.default_rng(seed).normal(size=(2, rows))
        return x, 0.1 * x + noise

    ds = nbboot.final_model(validate(nbboot.Linear(), *line(1000, 0))).evaluate(*line(20000, 1))
    assert ds["advantage_interval"][0] > 0
    assert "guessing.slight" in judged(ds, "unproven")


def test_a_range_that_says_nothing_is_in_no_tile_and_no_verdict(classifier):
    ds = classifier.evaluate(patients(60, 3), "ill")
    ds["performance_interval"].loc["error_rate"] = [0.02, 0.6]
    result = Result(ds)
    error = result.estimate("error_rate")
    tiles = [tile for topic in findings.topics(result) for tile in topic.tiles(result)]
    assert error.point in findings.verdict(result)
    assert error.span not in f"{tiles} {findings.verdict(result)}"


def test_a_limit_can_be_met_on_a_long_tail(regressor):
    ds = regressor.evaluate(houses(60, 2), "price", good_enough=40)
    for metric in ("mse", "rmse"):
        ds["performance_interval"].loc[{"metric": metric, "bound": "upper"}] = np.inf
    judged(ds, "use")
