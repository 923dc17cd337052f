"""What the verdict, the methods and the page say in each situation."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import nbboot
from nbboot.present import findings
from nbboot.present.result import Result
from nbboot.results import schema
from nbboot.words.numbers import sum_figures
from tests.present.pages import QUICK, Read, found

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": RNG.uniform(0, 30, 60), "b": RNG.normal(size=60)})
TABLE["y"] = 2 * TABLE["a"] + RNG.normal(size=60)


def validate(table=TABLE, model=None, **options):
    return nbboot.validate(model or nbboot.Spline([1, 2, 3]), table, "y", **QUICK | options)


@pytest.fixture(scope="module")
def made():
    return validate()


@pytest.fixture
def ds(made):
    return made.copy(deep=True)


def test_methods_name_the_folds_that_ran(ds):
    schema.add_settings(ds, repeats=10, headline_repeats=4)
    text = findings.methods(ds)
    assert "by 4 repeats of 4-fold cross-validation. It was nested" in text
    assert "in 10 repeats of 4-fold cross-validation" in text
    assert "Bates" not in text and "Domingos" not in text and "Tibshirani, 1997" in text
    assert "leave-one-group-out" in findings.methods(validate(groups=np.arange(60) % 4))


@pytest.mark.parametrize("rival", [nbboot.Auto(), nbboot.Ridge()])
def test_a_comparison_does_not_call_the_choice_of_autos_average_nested(rival):
    models = {"line": nbboot.Linear(), "rival": rival}
    text = findings.methods(nbboot.compare(models, TABLE, "y", folds=3, repeats=1, rng=0))
    assert ("instead chosen by the held-out errors" in text) == isinstance(rival, nbboot.Auto)


def test_time_gives_one_headline():
    page = Read(validate(TABLE.sort_values("a").assign(t=range(60)), time="t"))
    assert "forward validation" in page.methods and "-fold" not in page.methods
    assert "1997" not in page.text and "The parts add up" not in page.text
    [estimates] = findings.figures(page.result, "estimates")
    assert list(estimates.table["name"]) == ["Expected", "No model"]


def test_separate_classes_get_no_advice_to_extend_the_grid():
    labels = np.where(TABLE["a"] + 10 * TABLE["b"] > 15, "yes", "no")
    apart = TABLE.assign(a=TABLE["a"] + 9 * (labels == "yes"), y=labels)
    page = Read(validate(apart, nbboot.Logistic([10, 1, 0.1])))
    assert page.result.facts["grid_edge"] == "complex" and "grid_edge" not in page.cautions
    assert "The positive class is 'yes'" in page.text
    assert "0-1 decomposition of Domingos" in page.methods and "Domingos, P." in page.text


def test_a_run_with_groups_is_not_told_to_use_groups(ds):
    schema.add_settings(ds, groups="site")
    schema.add_facts(ds, group_count=20, leaks=[], identifiers=["a"], duplicate_rows=30)
    assert found(ds)["leak.role"]["options"] == ["time"] and "duplicate_rows" in found(ds)


def test_bias_and_noise_stay_together_when_they_cannot_be_parted(ds):
    schema.add_facts(ds, separable=False)
    page = Read(ds)
    assert page.table("Parts of")[0][1:] == ["Bias² and noise", "Variance", "Total"]
    drawn = json.dumps(
        [f.spec for f in page.figures] + [p.layers for p in ds.nbboot.explore().panels()]
    )
    assert '"Noise"' not in drawn and "Largest part" not in page.text
    assert not re.search("is bias\\.|counted as noise|counts as noise", page.text)


def test_a_flat_curve_has_rivals_however_sure_its_order(ds):
    ds.score.loc["cv"], ds["tied"].values[:] = [1, 1.001, 1.002], [True, False, False]
    assert "Every other level tried does about as well." in Read(ds).text


def test_a_selection_names_its_rivals_only_if_it_has_any():
    ds = nbboot.select(nbboot.Polynomial([0, 1]), TABLE, "y", repeats=1, rng=0)
    assert found(ds)["choice"]["level"] == "1" and "rivals" not in found(ds)
    ds["tied"].values[:] = True
    assert found(ds)["rivals"] == {"levels": "degree 0"}


@pytest.mark.parametrize(
    ("name", "places", "joint", "phrase"),
    [
        ("neighbours", [0], "and", "1 neighbour"),
        ("hidden units", [0, 2], "or", "1 or 3 hidden units"),
        ("degrees of freedom", [0, 1, 2], "and", "1 to 3 degrees of freedom"),
        ("degree", [1, 2], "and", "degrees 2 and 3"),
        ("alpha", [1, 2], "or", "alpha 2 or 3"),
        ("tree__{depth}", [1], "and", "{depth} = 2"),
    ],
)
def test_levels_are_named_in_the_right_number(ds, name, places, joint, phrase):
    schema.add_settings(ds, level_name=name)
    assert Result(ds).level_phrase(*places, joint=joint) == phrase


def test_levels_that_predict_the_same():
    said = found(validate(model=nbboot.Sweep(Ridge(), "copy_X", [True, False])))
    assert said["choice.alike"] == {"n": 2, "family": "Ridge"} and "choice" not in said


def test_the_verdict_leads_with_a_leak():
    said = found(validate(TABLE.assign(y=TABLE["a"] - TABLE["b"])))
    assert list(said)[:2] == ["decision.invalid", "given_away"]
    assert said["given_away"] == {"target": "y", "inputs": "'a' and 'b'"}


def test_a_code_for_missing_is_spelt_as_in_the_table():
    coded = validate(TABLE.assign(a=TABLE["a"].mask(TABLE.index % 10 == 0, -9999)))
    assert found(coded)["coded_gaps"]["codes"] == ["-9999 in 'a'"]
    assert coded.nbboot.cautions[0].code == "suspect_codes"


def test_a_few_whole_values_are_said_to_be_a_quantity():
    assert (
        found(validate(TABLE.assign(y=(TABLE["y"] // 21).clip(0, 2))))["few_values"]["values"] == 3
    )


def test_gaps_are_described_and_drawn_around():
    ds = validate(TABLE.assign(a=TABLE["a"].mask(TABLE.index % 6 == 0)))
    page = Read(ds)
    assert page.text.count("10 rows with empty cells (in 'a') were kept") == 2
    assert "complete" not in page.methods and "How much the fit wobbles" in str(page.figures)
    explorer = ds.nbboot.explore()
    explorer.control("Along").value, explorer.control("Point").value = 0, 59
    assert explorer.panels()[2].title.endswith("a is empty")
    schema.add_facts(ds, preparation=["filled", "coded"])
    assert re.search("cells were filled .* Text was coded", findings.methods(ds))


def test_levels_without_an_order_are_ranked_and_claim_none():
    ds = validate(model=nbboot.Ridge(np.geomspace(1e3, 0.1, 30)))
    names = {level: f"C={place}, gamma=0.1" for place, level in enumerate(ds.complexity.values)}
    ds = ds.drop_vars(["penalty_choice", "penalty"]).assign_coords(complexity=[*names.values()])
    ds["chosen"] = names[ds.chosen.item()]
    ds["choice"] = ("rule", [names[level] for level in ds.choice.values])
    schema.add_settings(ds, ordered=False, level_name="setting")
    schema.add_facts(ds, grid_edge="complex")
    page, explorer = Read(ds), ds.nbboot.explore()
    words = page.text + json.dumps([f.spec for f in page.figures])
    words += " ".join(panel.caption for panel in explorer.panels())
    assert not re.search("simple|complex |as the model grows|Extend|Elbow", words, re.IGNORECASE)
    assert page.found["choice"]["model"] == f"Ridge with '{ds.chosen.item()}'"
    ranked = findings.figures(page.result)[0].table
    best = np.sort(ds.score.sel(criterion="cv"))[:11]
    assert len(ranked) == 12 and np.allclose(ranked["error"][:11] ** 2, best)


def test_a_bootstraps_caution_is_given_once():
    page = Read(nbboot.bootstrap([3, 1, 4, 1, 5, 9, 2, 6], "mean", rng=0))
    assert page.text.count(page.cautions["few_rows"]) == 1
    assert "Take care: there are too few rows" in page.verdict


def test_rounded_parts_keep_their_sum():
    for parts in np.random.default_rng(1).uniform(1, 9, (200, 3)):
        *shown, total = map(float, sum_figures(parts))
        assert sum(shown) == pytest.approx(total) and np.allclose(shown, parts, atol=0.1)


def test_a_part_that_never_changes_is_printed_alike():
    rows = np.random.default_rng(1).uniform(10, 40, (50, 2))
    assert {sum_figures([*parts, 230.55])[2] for parts in rows} == {"231"}


def test_a_curve_that_still_falls_steeply_is_not_called_futile(ds):
    ds["gain"].values[()], ds["gain_interval"].values[:] = 0.02, [0.01, 0.06]
    ds["learning_se"].values[:], ds["learning_curve"].values[-2:] = 0.1, [1.05, 1]
    assert "more_data.little" in found(ds)
    ds["learning_curve"].values[-2] = 1.6
    assert "more_data.unclear" in found(ds)


def test_a_clear_auc_is_not_called_no_signal():
    ds = validate(TABLE.assign(y=TABLE["y"] + 9 * TABLE["b"] > 35), nbboot.Logistic([3]))
    ds = ds.drop_vars(["confusion", "confusion_interval"])
    ds["performance_interval"].loc[{"metric": "error_rate", "bound": "upper"}] = 0.9
    ds["improvement"].values[()], ds["improvement_interval"].values[:] = 0.1, [-0.1, 0.3]
    assert "reason.ranks" in found(ds) and "no_signal" not in found(ds)
    ds["improvement"].values[()] = -0.05
    assert {"reason.ranks", "no_signal"} <= set(found(ds))


def test_inputs_that_only_help_together_are_said_to(ds):
    ds["importance_interval"].loc[{"bound": "lower"}] = -0.1
    assert "help the predictions, though together they do." in Read(ds).text


def test_a_useless_models_inputs_are_not_put_down_to_chance(ds):
    ds["improvement"].values[()], ds["improvement_interval"].values[:] = 0.1, [-0.1, 0.3]
    caption = findings.figures(Result(ds), "importance")[0].caption
    assert "All stay grey" in caption and "by chance" not in caption


def test_sets_of_long_names_stay_readable_and_all_are_counted():
    x = np.random.default_rng(0).normal(size=(60, 4))
    names = [f"{period}_{unit}" for period in "abcd" for unit in ("total_minutes", "total_charge")]
    table = pd.DataFrame(x.repeat(2, axis=1) + RNG.normal(0, 0.01, (60, 8)), columns=names)
    page = Read(validate(table.assign(y=x.sum(axis=1) + TABLE["b"]), nbboot.Ridge([1])))
    assert "1 more set." in page.text
    assert "a_total_minutes +1" in list(
        findings.figures(page.result, "importance")[0].table["input"]
    )
