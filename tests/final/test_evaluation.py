"""The final model on a second table."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import nbboot
from nbboot import InputError
from nbboot.data.prepare import prepare
from nbboot.final.evaluation import find_shifts
from nbboot.final.matching import new_sample
from nbboot.jupyter.card import card
from nbboot.report.printing import as_record
from tests.final.conftest import FEW, make_table
from tests.final.test_model import FIXTURES, changed
from tests.present.pages import Read, found

NEW = make_table(200, seed=1)


@pytest.fixture(scope="module")
def validation(table):
    return nbboot.validate(nbboot.Linear(), table, "effect", replicates=4, **FEW)


@pytest.fixture(scope="module")
def model(validation):
    return nbboot.final_model(validation)


def figures(ds, name="performance"):
    return ds[name].to_series().to_dict()


def test_figures_for_a_quantity_are_scikit_learns(model, validation, table):
    ds = model.evaluate(NEW.assign(effect=NEW["effect"].mask(NEW.index < 3)), "effect")
    y, made = NEW["effect"][3:], model.predict_interval(NEW[3:])
    scorers = {
        "mse": metrics.mean_squared_error,
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }
    assert figures(ds) == pytest.approx({k: f(y, made["prediction"]) for k, f in scorers.items()})
    assert figures(ds, "promised") == figures(validation)
    assert figures(ds, "baseline")["mae"] == pytest.approx(
        (y - table["effect"].mean()).abs().mean()
    )
    assert ds["coverage"] == y.between(made["lower"], made["upper"]).mean()
    assert ds.attrs["kind"] == "evaluation" and as_record(ds)["rows_dropped"] == 3


@pytest.mark.parametrize("cuts", [[26], [23, 29]])
def test_figures_for_classes_are_scikit_learns(cuts, table):
    old, new = (t.assign(effect=np.digitize(t["effect"], cuts)) for t in (table, NEW))
    result = nbboot.select(nbboot.Neighbors(7), old, "effect", task="classification", **FEW)
    model = nbboot.final_model(result)
    ds = model.evaluate(new, new["effect"].astype(str))
    y, every = new["effect"], model.predict_proba(new)
    p = every[:, 1] if len(cuts) == 1 else every
    expected = {
        "error_rate": 1 - metrics.accuracy_score(y, model.predict(new)),
        "brier": ((p - (y if len(cuts) == 1 else np.eye(3)[y])) ** 2).sum().sum() / len(y),
        "log_loss": metrics.log_loss(y, p),
        "auc": metrics.roc_auc_score(y, p, multi_class="ovr"),
    }
    assert {name: figures(ds)[name] for name in expected} == pytest.approx(expected)
    assert "promise.none" in found(ds)
    alike = Read(model.evaluate(new[y == 1], "effect"))
    assert alike.result.facts["absent"] == dict.fromkeys(
        ["auc", "calibration_slope"], "same_target"
    )
    assert "Every row has the same target" in alike.text
    with pytest.raises(InputError, match="holds 7, which is not one of the model's classes"):
        model.evaluate(new.assign(effect=7), "effect")


def test_a_kept_promise_is_told_saved_and_drawn(model, tmp_path):
    ds = model.evaluate(NEW, "effect", by="site")
    loaded = nbboot.load(ds.nbboot.save(tmp_path / "test.nc"))
    page = Read(loaded)
    assert loaded.identical(ds) and not page.cautions
    assert {"promise.held", "shift.none"} <= page.found.keys()
    assert [row[0] for row in page.table("Each group")[1:]] == ["north", "south", "west", "(empty)"]
    assert "Testing the model of effect" in card(loaded, chart=False)
    assert len(loaded.nbboot.explore().panels()) == 3
    assert loaded.nbboot.summary().loc["mae", "promised"] == figures(ds, "promised")["mae"]
    assert max(variable.size for variable in ds.variables.values()) < 50


def test_a_broken_promise_names_the_inputs_that_shifted(model):
    sites = NEW["site"].mask(NEW.index % 2 == 0, "a secret place")
    page = Read(model.evaluate(NEW.assign(dose=NEW["dose"] + 6, site=sites), "effect"))
    assert {"promise.broken", "coverage.short"} <= page.found.keys()
    assert page.result.facts["shifts"] == {"dose": "is_higher", "site": "has_new_categories"}
    assert page.found["shift.is_higher"] == {"inputs": ["dose"]}
    assert figures(page.ds, "shifted") == {"dose": True, "age": False, "site": True}
    assert list(page.cautions) == ["promise_broken"] and "secret" not in page.text


@pytest.mark.parametrize(("flipped", "quoted"), [(4, "Brier score"), (40, "error rate")])
def test_a_group_is_called_worse_by_a_figure_that_shows_it(flipped, quoted):
    x = np.linspace(-3, 3, 60)
    model = nbboot.final_model(nbboot.select(nbboot.Logistic(1), x, x > 0, **FEW))
    new = np.tile([-1.0, 1.0], 100) * np.repeat([3, 0.1], 100)
    y = (new > 0) ^ np.isin(np.arange(200), [0, 1, 2, *range(100, 100 + flipped)])
    worse = found(model.evaluate(new, y, by=np.repeat(["sure", "unsure"], 100)))["served_worse"]
    assert (worse["group"], worse["metric"]) == ("unsure", quoted)


def test_the_training_rows_are_no_test(model, table):
    assert found(model.evaluate(table, "effect"))["seen_rows"] == {"seen": 60, "rows": 60}
    with pytest.raises(InputError, match="Too few rows with a target: 4"):
        model.evaluate(NEW[:4], "effect")
    with pytest.raises(InputError, match="y='effect' is not a column"):
        model.evaluate(NEW.drop(columns="effect"), "effect")


def test_copies_of_a_group_do_not_narrow_the_interval(model):
    copies = pd.concat([NEW[:40]] * 9)
    once, naive, grouped = (
        ds["performance_interval"].sel(metric="mae").diff("bound").item()
        for ds in (
            model.evaluate(NEW[:40], "effect"),
            model.evaluate(copies, "effect"),
            model.evaluate(copies, "effect", groups=copies.index.to_numpy()),
        )
    )
    assert naive < 0.4 * once and grouped == pytest.approx(once, 0.2)


def test_incomplete_rows_are_left_out_as_they_were_in_the_validation(table):
    model = nbboot.final_model(
        nbboot.select(nbboot.Linear(), table, "effect", missing="drop", **FEW)
    )
    ds, complete = model.evaluate(NEW, "effect"), NEW.dropna()
    assert figures(ds)["mse"] == pytest.approx(
        metrics.mean_squared_error(complete["effect"], model.predict(complete))
    )
    assert as_record(ds)["rows_dropped"] == len(NEW) - len(complete)


@pytest.mark.parametrize("role", ["groups", "time"])
def test_rows_belong_together_as_they_did_in_the_validation(role, table):
    old = table.assign(visit=table.index // 3)
    model = nbboot.final_model(
        nbboot.select(nbboot.Linear(), old, "effect", **{role: "visit"}, **FEW)
    )
    copies = NEW.loc[NEW.index[:20].repeat(12)].rename_axis("Visit").reset_index()
    together, apart = (
        model.evaluate(rows, "effect")["performance_interval"]
        .sel(metric="mae")
        .diff("bound")
        .item()
        for rows in (copies, copies.drop(columns="Visit"))
    )
    assert together > 2.5 * apart
    assert "taken_as_independent" not in Read(model.evaluate(copies, "effect")).cautions
    assert found(model.evaluate(NEW, "effect"))["taken_as_independent.add"]["columns"] == ["visit"]


def test_an_empty_column_of_groups_is_named_as_the_cause():
    trained = prepare(make_table(80, 0), "effect", missing="keep")
    with pytest.raises(nbboot.InputError, match="with a target and a group: 0"):
        new_sample(trained, NEW.assign(visit=np.nan), "effect", groups="visit")


def shifts(seed, change=lambda table: table):
    old = prepare(make_table(80, seed), "effect", missing="keep")
    return find_shifts(old, new_sample(old, change(make_table(80, seed + 999)), "effect", None))[1]


def test_few_inputs_are_said_to_shift_by_chance():
    assert sum(bool(shifts(seed)) for seed in range(40)) <= 2


def test_a_shift_in_spread_gaps_or_mix_is_found():
    def change(table):
        age = (table["age"] - 50) / 5 + 50
        site = table["site"].replace("north", "west")
        return table.assign(dose=table["dose"].mask(table.index < 40), age=age, site=site)

    assert shifts(0, change) == {
        "dose": "is_empty_more_often",
        "age": "varies_less",
        "site": "has_another_mix_of_categories",
    }


def test_the_words_that_format_2_stored_are_still_shown():
    shifts = {"x": "is empty less often"}
    older = changed(nbboot.load(FIXTURES / "v2-evaluation.nc"), "facts", shifts=shifts)
    assert found(older)["shift.is_empty_less_often"] == {"inputs": ["x"]}
    assert "Polynomial with degree 1" in Read(older).methods


@pytest.mark.parametrize(
    ("here", "promised", "standing"),
    [
        (2.4, 2.5, "held"),
        (2.6, 2.5, "unclear"),
        (2.7, 2.5, "doubtful"),
        (3, 2.5, "broken"),
        (3, np.inf, "held"),
    ],
)
def test_a_promise_is_broken_beyond_both_intervals(model, here, promised, standing):
    """The root of 0.4² + 0.5² is 0.64, and four tests at 1% in all take 1.43 times that.

    With an open top, the absolute error is judged.
    """
    ds, rmse = model.evaluate(NEW, "effect"), {"metric": "rmse"}
    ds["performance"].loc[rmse], ds["performance_interval"].loc[rmse] = here, [here - 0.4, 9]
    ds["promised"].loc[rmse], ds["promised_interval"].loc[rmse] = 2, [1, promised]
    ds["promised_interval"].loc[{"metric": "mse", "bound": "upper"}] = promised**2
    assert f"promise.{standing}" in found(ds)


def test_the_chosen_level_is_stored_in_parts(table):
    model = nbboot.final_model(nbboot.select(nbboot.Ridge([1e6, 1]), table, "effect", **FEW))
    page = Read(model.evaluate(NEW, "effect"))
    assert page.result.settings["chosen_model"] == {"level_name": "alpha", "level": "1"}
    assert "Ridge with alpha = 1," in page.methods
