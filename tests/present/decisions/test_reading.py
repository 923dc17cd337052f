"""What the verdict, the page and the explorer say about decisions."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import confusion_matrix

import nbboot
from nbboot.options.validation import ValidationRun
from nbboot.present import findings
from nbboot.report.printing import as_record
from nbboot.words.numbers import percent
from tests.jupyter.test_explorers import column, panel
from tests.present.pages import QUICK, Read

MODEL = nbboot.Logistic([3])


def patients(intercept, slope=1.0, rows=300):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    ill = rng.random(rows) < expit(intercept + slope * x)
    return pd.DataFrame({"x": x, "y": np.where(ill, "ill", "well")})


def read(table, model=MODEL, **options):
    return Read(nbboot.validate(model, table, "y", **QUICK, **options))


@pytest.fixture(scope="module")
def common():
    return read(patients(-0.5, 2), positive="ill", threshold=0.4)


@pytest.fixture(scope="module")
def rare():
    return read(patients(-3, 0.8), positive="ill")


def test_the_decisions_are_those_behind_the_error_rate(common):
    counts = common.ds.confusion.values
    assert counts.sum(axis=1).tolist() == common.result.facts["class_counts"]
    rate = common.ds.performance.sel(metric="error_rate")
    assert 1 - np.trace(counts) / counts.sum() == pytest.approx(rate)


def test_the_page_names_the_positive_class_and_shows_its_rates(common):
    ds = common.ds
    assert "positive class, 'ill', when its probability is above 0.4" in common.text
    shown = {name: text.split()[0] for name, text in common.table("Decisions")[1:]}
    figures = (ds.sensitivity, ds.specificity, ds.ppv, ds.npv)
    assert list(shown.values()) == list(map(percent, figures))
    assert common.found["rates"]["sensitivity"].value == ds.sensitivity
    assert common.table("Confusion")[2][2].startswith(f"{ds.confusion[1, 1]:.0f} (")
    assert as_record(ds)["decisions"]["ill"]["npv"]["upper"] == ds.npv_interval[1]
    first, last = re.search(r"above both other lines at (\d+)% to (\d+)%", common.text).groups()
    run = ds.sel(threshold=slice(int(first) / 100, int(last) / 100))
    assert (run.net_benefit_interval.sel(bound="lower") > run.net_benefit_all.clip(0)).all()


def test_a_rare_class_that_is_never_predicted_gets_a_threshold_that_works(rare):
    assert rare.found["neglected"]["labels"] == ["ill"]
    assert rare.table("Decisions")[1][1].startswith("0% (0% to ")
    assert ["Positive predictive value", "undefined"] in rare.table("Decisions")
    json.dumps(as_record(rare.ds), allow_nan=False)
    remedy = rare.found["remedy.threshold"]
    again = read(patients(-3, 0.8), positive="ill", threshold=float(remedy["threshold"]))
    assert again.ds.sensitivity == remedy["sensitivity"] > 0.5
    assert "neglected" not in again.found


def test_a_rare_class_that_is_not_the_positive_one_needs_a_higher_threshold():
    said = read(patients(-3, 0.8), positive="well").found
    assert said["neglected"]["labels"] == ["ill"]
    assert float(said["remedy.threshold"]["threshold"]) > 0.9


def test_costs_have_set_the_threshold_so_no_other_is_offered():
    page = read(patients(-3, 0.8), positive="ill", costs={"false_positive": 1, "false_negative": 2})
    assert "above 33%, which follows from the costs" in page.text
    assert "neglected" in page.found and not any(code.startswith("remedy") for code in page.found)
    assert page.ds.nbboot.explore().control("Threshold").label == "33.33%"


def test_scores_have_a_roc_curve_but_no_threshold_to_lower():
    page = read(patients(-3, 0.8), RidgeClassifier(), positive="ill")
    assert "remedy.probabilities" in page.found and "no net benefit" in page.text
    assert {"roc", "net_benefit"} & set(findings.kinds(page.result)) == {"roc"}


def test_fifty_classes_make_a_small_section():
    rng = np.random.default_rng(0)
    y = np.append(np.arange(49).repeat(6), [49, 49])
    table = pd.DataFrame({"x": y % 49 + rng.normal(0, 0.5, len(y)), "y": [f"c{k:02}" for k in y]})
    page = read(table, nbboot.Neighbors([7]))
    assert "'c49'" not in page.text
    assert re.search("never predicts .*'c49'", Read(page.ds, show_rows=True).text)
    assert len(page.table("Decisions")) == 49 and len(page.table("The commonest conf")) == 11
    charts = [findings.figures(page.result, kind)[0].spec for kind in ("roc", "net_benefit")]
    assert len(json.dumps(charts)) < 60_000


def test_a_class_that_the_later_rows_lack():
    table = patients(0, 2, 120).assign(when=range(120))
    table.loc[:9, "y"] = "gone"
    page = read(table, time="when")
    assert np.isnan(page.ds.sensitivity.sel(label="gone"))
    assert page.table("Decisions")[1][:2] == ["gone", "undefined"]
    assert not re.search(r"\bnan\b|n/a", " ".join([page.verdict, *page.captions]))
    assert "do not hold both" in panel(page.ds.nbboot.explore(), "finds and clears").caption


def test_the_slider_reads_the_held_out_figures(common):
    explorer = common.ds.nbboot.explore()
    explorer.control("Threshold").value = 0.2
    there = common.ds.sel(threshold=0.2)
    expected = [there.sensitivity_curve, there.specificity_curve]
    np.testing.assert_allclose(column(explorer, "finds and clears", "here", "y"), expected)
    assert column(explorer, "worthwhile", "cursor", "x") == [0.2]


def test_an_evaluation_counts_the_final_models_decisions(common):
    final, new = nbboot.final_model(common.ds), patients(-1.5, 2, 150)
    page = Read(final.evaluate(new, "y"))
    expected = confusion_matrix(new["y"], final.predict(new), labels=["well", "ill"])
    np.testing.assert_allclose(page.ds.confusion, expected)
    assert page.ds.calibration_intercept_interval[1] < 0  # the disease is rarer here
    assert page.found["rates"]["sensitivity"].value == page.ds.sensitivity
    assert panel(page.ds.nbboot.explore(), "finds and clears").caption


@pytest.mark.parametrize("classes", [2, 3])
def test_an_evaluation_on_one_class_alone(classes):
    table = patients(0, 2, 90)
    table.loc[table["x"] > 1, "y"] = ["ill", "worse"][classes - 2]
    final = nbboot.final_model(nbboot.select(MODEL, table, "y", repeats=1, rng=0))
    page = Read(final.evaluate(table[table["y"] == "ill"], "y"))
    assert "undefined" in page.text and not re.search(r"\bnan\b", page.text)
    assert "do not hold both" in panel(page.ds.nbboot.explore(), "finds and clears").caption


def test_a_changed_result_is_refused(common):
    for changed in (common.ds.isel(actual=[0]), common.ds.assign(sensitivity=0.99)):
        with pytest.raises(nbboot.InputError, match="sliced or changed"):
            changed.nbboot.verdict()


def test_the_flags_reach_the_decisions():
    flags = "t.csv --target y --model logistic --complexity 3 --replicates 10 --positive ill"
    run = ValidationRun.from_args([*flags.split(), "--threshold", "0.1", "--metric", "recall"])
    ds = run.call(patients(-2))
    assert ds.sensitivity == ds.sensitivity_curve.sel(threshold=0.1) > 0.5
    assert ds.performance.sel(metric="recall") == pytest.approx(ds.sensitivity.item())
