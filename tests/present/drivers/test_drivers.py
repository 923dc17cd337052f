"""Importance, effects and the table of coefficients, against known truths."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import nbboot
from nbboot.outcomes.numbers import Numbers
from nbboot.present import findings
from nbboot.present.drivers import TOPIC, Driver
from nbboot.questions import importance
from nbboot.stats.units import Units
from nbboot.words.numbers import Share
from tests.present.pages import QUICK, Read, found
from tests.reference import load_table


def normal(rows, names="abc", seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, len(names))), columns=list(names)), rng


def lower(ds):
    return ds.importance_interval.sel(bound="lower").to_series()


@pytest.fixture(scope="module")
def curved():
    X, rng = normal(1500)
    y = X.a + 0.6 * X.b**2 + rng.normal(size=1500)
    return nbboot.validate(nbboot.Polynomial([2]), X, y, **QUICK)


def test_importance_is_the_inputs_variance_over_the_noise(curved):
    np.testing.assert_allclose(curved.importance, [1, 0.72, 0], atol=0.12)
    assert (lower(curved) > 0).tolist() == [True, True, False]
    assert curved.importance_interval.dims == ("input", "bound")
    assert [driver.names for driver in found(curved)["drivers"]["inputs"]] == [("a",), ("b",)]
    assert list(findings.record(Read(curved).result)["importance"]) == ["a", "b", "c"]


def test_effects_follow_the_truth_within_their_bands(curved):
    along = curved.sel(input="a")
    low, high = along.effect_interval.transpose("bound", ...).values
    assert ((low < along.effect_x + 0.6) & (along.effect_x + 0.6 < high)).all()
    np.testing.assert_allclose(high - low, 2 * 1.96 / np.sqrt(1500 / 8), rtol=0.2)
    along = curved.sel(input="b")
    np.testing.assert_allclose(along.effect, 0.6 * along.effect_x**2, atol=0.25)


def test_two_sentences_lead_to_the_main_chart(curved):
    _, lead, chart, *_ = TOPIC.section(Read(curved).result)
    assert len(lead.split()) < 30 and chart.kind == "importance"


def test_the_explorer_draws_the_input_that_is_picked(curved):
    explorer = curved.nbboot.explore()
    [tabs] = (child for child in explorer.children if hasattr(child, "titles"))
    tabs.selected_index = tabs.titles.index("What drives it")
    explorer.control("Input").value = 2
    assert "Effect of c" in [panel.title for panel in explorer.panels()]


def test_the_product_equals_the_ratio_of_losses_and_its_interval_covers():
    rng, units, held = np.random.default_rng(0), Units(np.arange(100)), []
    for x, noise in rng.normal(size=(300, 2, 100, 1)):
        share, low, high = importance.importance(Numbers(), x + noise, x, 0 * x, units, 1.984)
        assert share == pytest.approx(np.mean((x + noise) ** 2) / np.mean(noise**2) - 1)
        held.append(low <= 1 <= high)
    assert 0.92 <= np.mean(held) <= 0.995


@pytest.mark.parametrize("model", [nbboot.Ridge([10]), LinearRegression()])
def test_near_copies_share_the_importance_of_their_information(model):
    X, rng = normal(300)
    X["copy"] = X.a + 0.01 * rng.normal(size=300)
    page = Read(nbboot.validate(model, X, X.a + rng.normal(size=300), **QUICK))
    np.testing.assert_allclose(page.ds.importance.sel(input=["a", "copy"]), 1, atol=0.3)
    assert "'a' and 'copy' stand in for each other" in page.text
    assert "That does not show cause" in page.text


def test_a_category_can_stand_in_for_a_number_and_inputs_can_overlap():
    X, rng = normal(200)
    X = X.assign(band=pd.qcut(X.a, 6, labels=list("uvwxyz")), c=X.b + 0.7 * X.c)
    facts = Read(nbboot.validate(nbboot.Linear(), X, rng.normal(size=200), **QUICK)).result.facts
    assert facts["stand_ins"] == [["a", "band"]] and facts["overlaps"] == [["b", "c"]]


@pytest.mark.parametrize("rows", [{}, {"groups": np.arange(240) // 6}, {"time": np.arange(240)}])
def test_classes_with_gaps_that_tell_the_class(rows):
    X, rng = normal(240)
    y = np.where(X.a + 0.4 * rng.normal(size=240) > 0, "high", "low").astype(object)
    gone = rng.random(240) < 0.25
    y[gone], X.loc[gone, "b"] = "other", np.nan
    page = Read(nbboot.validate(nbboot.Logistic([1]), X, y, **rows, **QUICK))
    assert (lower(page.ds) > 0).tolist() == [True, True, False]
    np.testing.assert_allclose(page.ds.effect.sel(input="a").sum("label"), 1)
    names = [row[0].rstrip(" *") for row in page.table("Coefficients")]
    assert "b is empty (other)" in names and "shrunk the estimates" in page.text


def test_a_groups_own_level_is_no_evidence_for_an_input_that_is_constant_in_it():
    clear = []
    for seed in range(5):
        X, rng = normal(12, "ab", seed)
        X, groups = X.loc[X.index.repeat(15)], np.arange(180) // 15
        y = rng.normal(size=12)[groups] + 0.1 * rng.normal(size=180)
        clear += list(lower(nbboot.validate(nbboot.Linear(), X, y, groups=groups, **QUICK)) > 0)
    assert sum(clear) <= 1


def test_one_input_is_set_against_no_model():

    ds = nbboot.validate(nbboot.Linear(), load_table("cars"), "dist", **QUICK)
    baseline = ds.estimates.sel(scheme="baseline", metric="mse")
    assert ds.importance.item() == pytest.approx(baseline / ds.performance.sel(metric="mse") - 1)
    assert "drivers" not in found(ds)


def test_of_very_many_inputs_the_likeliest_are_measured():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 400))
    y = 5 * x[:, 333] + rng.normal(size=60)
    page = Read(nbboot.validate(nbboot.Ridge([10]), x, y, **QUICK | {"replicates": 2}))
    assert page.ds.importance.idxmax() == "x333" and page.ds.importance.count() == 56
    assert "Of the 400 inputs, only the 56" in page.text


def test_noise_gets_no_word_in_the_verdict_and_no_curve():
    X, rng = normal(60, "abcdefgh")
    page = Read(nbboot.validate(nbboot.Linear(), X, rng.normal(size=60), **QUICK))
    assert "drivers" not in page.found and "No single input is shown to help" in page.text
    assert not any(figure.spec["title"]["text"].startswith("Effect") for figure in page.figures)
    assert "effects" in findings.kinds(page.result)


def test_the_page_gives_rs_coefficients_and_odds_ratios():
    page = Read(nbboot.validate(nbboot.Linear(), load_table("cars"), "dist", **QUICK))
    assert page.table("Coefficients")[2] == ["speed", "3.9 (3.1 to 4.8)"]
    assert "shrunk" not in page.text
    page = Read(nbboot.validate(nbboot.Logistic(0), load_table("pima_tr"), "type", **QUICK))
    rows = {name: cells for name, *cells in page.table("Coefficients")}
    assert rows["glu"] == ["0.032 (0.019 to 0.045)", "1.033 (1.019 to 1.046)"]
    assert rows["intercept"][1] == "" and "log odds of 'Yes' against 'No'" in page.text


def test_a_label_keeps_the_commas_in_its_names():
    def label(*names):
        return Driver(0, names, Share(0.5, 0.2, 0.8), True).label

    assert label("mass, kg") == "mass, kg"
    assert label("mass, kg", "mass, lb", "girth", "height") == "mass, kg +3"
    assert label("mass, kg", "girth") == "mass, kg + girth"
