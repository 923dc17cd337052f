"""The final model is the validated one, and takes tables as they come."""

import copy
import doctest
import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import nbboot
from nbboot import InputError, final_model
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.final import base, classifier, pickling
from nbboot.models.auto.learner import Models
from tests.final.conftest import FEW, make_table
from tests.reference import load_table

FIXTURES = Path(__file__).parents[1] / "results" / "fixtures"


def reloaded(result, folder):
    return nbboot.load(result.nbboot.save(folder / "result.nc"))


def fitted(result):
    return result["fitted"].sel(complexity=result["chosen"]).values


def changed(result, record, **entries):
    return result.assign_attrs({record: json.dumps(json.loads(result.attrs[record]) | entries)})


@pytest.fixture(scope="module")
def line(table):
    return nbboot.select(nbboot.Linear(), table, "effect", **FEW)


@pytest.mark.parametrize(
    "family",
    [
        nbboot.Polynomial([1, 2]),
        nbboot.Spline([1, 2]),
        nbboot.Ridge([1, 0.1]),
        nbboot.Neighbors([3]),
        nbboot.Constant(),
        nbboot.Network([2], decay=0.1),
        nbboot.Auto(["linear", "trees"]),
        nbboot.Candidates({"flat": nbboot.Constant(), "line": nbboot.Linear()}),
    ],
    ids=repr,
)
def test_a_loaded_built_in_family_predicts_as_the_engine_does(family, table, tmp_path):
    result = nbboot.select(family, table, "effect", holdout=0.3, **FEW)
    model = pickle.loads(pickle.dumps(final_model(reloaded(result, tmp_path))))
    losses = (model.predict(table) - table["effect"]) ** 2
    train = result["score"].sel(criterion="train", complexity=result["chosen"])
    assert losses[~result["is_test"].values].mean() == pytest.approx(train.item(), 1e-5)
    assert losses[result["is_test"].values].mean() == pytest.approx(float(result.test_error), 1e-5)
    assert model.predict_interval(table[:3]).notna().all(axis=None)


def test_it_predicts_what_fitted_holds_and_honours_the_threshold(table):
    table = table.assign(effect=np.where(table["effect"] > 26, -1, 1))
    options = {"positive": -1, "threshold": 0.2, "replicates": 4, **FEW}
    result = nbboot.validate(nbboot.Logistic([1]), table, "effect", **options)
    model = final_model(result)
    assert model.classes_.tolist() == [1, -1]
    np.testing.assert_allclose(model.predict_proba(table)[:, 1], fitted(result))
    assert model.predict(table).tolist() == np.where(fitted(result) > 0.2, -1, 1).tolist()
    assert ((fitted(result) > 0.2) & (fitted(result) < 0.5)).any()


@pytest.mark.parametrize("labels", [(False, True), (2, 10), ("1", "2"), (0.5, 1.5)])
def test_labels_keep_their_type(labels, table, tmp_path):
    y = [labels[high] for high in (table["effect"] > 26).tolist()]
    result = nbboot.select(nbboot.Logistic([1]), table[["dose"]], y, **FEW)
    found = final_model(reloaded(result, tmp_path)).predict(pd.DataFrame({"dose": [0, 10]}))
    assert [(label, type(label)) for label in found.tolist()] == [(v, type(v)) for v in labels]


def test_auto_is_fitted_once(table, monkeypatch):
    model = final_model(nbboot.select(nbboot.Auto("linear"), table, "effect", **FEW))
    first = model.predict(table)
    monkeypatch.setattr(Models, "fit", None)
    np.testing.assert_array_equal(model.predict(table), first)


def test_columns_go_by_name(line, table):
    model, expected = final_model(line), final_model(line).predict(table)
    other = table[["site", "age", "dose"]].assign(note="x").rename(columns={"age": " Age"})
    other.index = table.index[::-1] // 2
    np.testing.assert_array_equal(model.predict(other), expected)
    assert model.predict_interval(other).index.equals(other.index)
    np.testing.assert_allclose(model.predict(table.iloc[:, :3].to_numpy()), expected)
    np.testing.assert_allclose(model.predict(table.iloc[4]), expected[4:5])
    assert model.predict_interval(table[:0]).shape == (0, 4)
    with pytest.raises(InputError, match=r"no column 'dose'.*Did you mean 'dosage'"):
        model.predict(table.rename(columns={"dose": "dosage"}))
    with pytest.raises(InputError, match="'age' must hold numbers"):
        model.predict(table.assign(age="old"))
    with pytest.raises(InputError, match="'dose' is infinite"):
        model.predict(table.assign(dose=np.inf))


@pytest.mark.parametrize("columns", [["dose", "effect"], ["site", "Dose ", "effect"], ["dose"]])
def test_a_row_of_a_table_is_one_case_for_a_model_of_one_input(columns, table):
    model = final_model(nbboot.select(nbboot.Linear(), table[["dose", "effect"]], "effect", **FEW))
    new = table.assign(**{"Dose ": table["dose"]})[columns]
    expected = model.predict(table["dose"])
    for rows in (new, new.rename(index="case {}".format)):
        assert model.predict(rows.iloc[1]).tolist() == [expected[1]]
    np.testing.assert_array_equal(model.predict(table["dose"].rename("case {}".format)), expected)
    with pytest.raises(InputError, match="no column 'dose'"):
        model.predict(table[["age", "effect"]].iloc[1])


def test_a_polars_table_will_do(line, table):
    polars = pytest.importorskip("polars")
    rows = table.dropna()
    other = polars.DataFrame({name: rows[name].tolist() for name in ("site", "age", "dose")})
    np.testing.assert_array_equal(final_model(line).predict(other), final_model(line).predict(rows))


def test_categories_may_arrive_as_numbers_or_text():
    wards = pd.DataFrame({"ward": ["1", "2", "10"] * 4, "y": [5.0, 7.0, 12.0] * 4})
    for given in (wards, wards.assign(ward=wards["ward"].astype(int).astype("category"))):
        model = final_model(nbboot.select(nbboot.Linear(), given, "y", **FEW))
        for cells in ([10, 1], [10.0, 1.0], ["10", "1"]):
            found = model.predict_interval(pd.DataFrame({"ward": cells}))
            assert found["prediction"].tolist() == pytest.approx([12, 5])
            assert not found["extrapolated"].any()


@pytest.mark.parametrize(
    "model",
    [
        nbboot.Linear(),
        nbboot.Candidates({"flat": nbboot.Constant(), "line": nbboot.Linear()}),
        make_pipeline(OneHotEncoder(), linear_model.LinearRegression()),
    ],
    ids=["family", "candidate", "pipeline"],
)
def test_an_unseen_category_gets_the_average_of_the_known_ones(model):
    wards = pd.DataFrame({"ward": list("aabc") * 5, "y": [4.0, 4.0, 8.0, 20.0] * 5})
    result = nbboot.select(model, wards, "y", **FEW)
    found = final_model(result, model).predict_interval(pd.DataFrame({"ward": ["new", "b"]}))
    assert found["prediction"].tolist() == pytest.approx([9, 8], 1e-4)
    assert found["extrapolated"].tolist() == [True, False]


def test_a_pipeline_gets_its_own_column_types(tmp_path):
    table = make_table(40, gaps=False).astype({"site": "category"})
    table["band"] = pd.cut(table["age"], [0, 50, 100])
    table["day"] = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(table["age"], "D")
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["site"]),
        (
            OneHotEncoder(handle_unknown="ignore"),
            make_column_selector("^s", dtype_include="category"),
        ),
        ("passthrough", make_column_selector(dtype_include="int64")),
    )
    pipeline = make_pipeline(columns, linear_model.Ridge())
    result = reloaded(nbboot.select(pipeline, table, "effect", **FEW), tmp_path)
    model, X = final_model(result, pipeline), table.drop(columns="effect")
    np.testing.assert_allclose(model.predict(X), pipeline.fit(X, table["effect"]).predict(X))
    assert not model.predict_interval(X)["extrapolated"].any()


def test_your_own_model_is_needed_and_checked():
    table = make_table(30, gaps=False)[["dose", "effect"]]
    result = nbboot.select(linear_model.Ridge(), table, "effect", **FEW)
    with pytest.raises(InputError, match="Give that model again"):
        final_model(result)
    for other in (linear_model.Ridge(2), linear_model.Lasso(), nbboot.Ridge(1)):
        with pytest.raises(InputError, match="is not the model of this result"):
            final_model(result, other)
    same = final_model(result, lambda: linear_model.Ridge(alpha=1))
    expected = linear_model.Ridge().fit(table[["dose"]], table["effect"]).predict(table[["dose"]])
    np.testing.assert_allclose(pickle.loads(pickle.dumps(same)).predict(table), expected)


def test_a_function_that_was_edited_since_is_refused():
    table, alpha = make_table(30, gaps=False)[["dose", "effect"]], 1

    def make():
        return linear_model.Ridge(alpha)

    result, alpha = nbboot.select(make, table, "effect", **FEW), 500
    with pytest.raises(InputError, match="no longer predicts what it did"):
        final_model(result, make)


def test_a_random_estimator_gets_the_same_seed_and_its_sweep_again():
    table, trees = make_table(24, gaps=False), ExtraTreesRegressor(2)
    result = nbboot.select(nbboot.Sweep(trees, "max_depth", [1, 3]), table, "effect", **FEW)
    loss = ((final_model(result, trees).predict(table) - table["effect"]) ** 2).mean()
    assert loss == pytest.approx(
        result["score"].sel(criterion="train", complexity=result["chosen"]).item()
    )


def test_a_torch_network_is_handed_over(table):
    nn = pytest.importorskip("torch").nn

    def build(inputs, outputs):
        return nn.Sequential(nn.Linear(inputs, 3), nn.ReLU(), nn.Linear(3, outputs))

    family = nbboot.Torch(build, epochs=5)
    result = nbboot.select(family, table, "effect", **FEW)
    model = pickle.loads(pickle.dumps(final_model(result, family)))
    loss = ((model.predict(table) - table["effect"]) ** 2).mean()
    assert loss == pytest.approx(result["score"].sel(criterion="train").item(), 1e-4)


@pytest.mark.parametrize(
    "written",
    [
        "__import__('pathlib').Path('ran').touch()",
        "Linear(open('ran', 'w'))",
        "Ridge(**{'alphas': open('ran', 'w')})",
        "Candidates({'a': nbboot.load('ran')})",
        "Candidates({**open('ran', 'w')})",
        "Sweep(open('ran', 'w'), 'a', [1])",
        "(" * 5_000,
    ],
    ids=range(7),
)
def test_a_hostile_result_runs_no_code(written, line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="holds no code"):
        final_model(changed(line, "settings", model=written).assign_attrs(nbboot_format=2))
    assert not list(tmp_path.iterdir())


def test_a_result_that_was_cut_or_is_of_another_kind_is_refused(line):
    for cut in (line.isel(row=slice(30)), line.isel(input=[0]), changed(line, "facts", layout={})):
        with pytest.raises(InputError, match="sliced or changed"):
            final_model(cut)
    with pytest.raises(InputError, match="is a cube"):
        final_model(nbboot.load(FIXTURES / "v1-cube.nc"))
    with pytest.raises(InputError, match="open a saved result"):
        final_model("result.nc")


def test_format_1_is_handed_over():
    x = np.arange(20) / 4
    new = pd.DataFrame({"site": ["año", "b/c"] * 10, "x": x})
    numbers, classes = (nbboot.load(FIXTURES / f"v1-{n}.nc") for n in ("validation", "classes"))
    np.testing.assert_allclose(final_model(numbers).predict(new), fitted(numbers))
    model = final_model(classes)
    np.testing.assert_allclose(model.predict_proba(new)[:, 1], fitted(classes), atol=1e-5)
    assert model.predict_interval(new)["prediction"].iloc[[0, -1]].tolist() == [False, True]


def test_format_1_says_what_it_lacks():
    with pytest.raises(InputError, match="does not hold all of its rows"):
        final_model(nbboot.load(FIXTURES / "v1-selection.nc"))
    grouped = changed(nbboot.load(FIXTURES / "v1-validation.nc"), "settings", groups="patient")
    with pytest.raises(InputError, match="groups or time"):
        final_model(grouped).predict_interval([1.0])


def test_coefficients_on_cars_are_those_of_lm():
    model = final_model(nbboot.select(nbboot.Linear(), load_table("cars"), "dist", **FEW))
    found = pickle.loads(pickle.dumps(model)).coefficients()
    assert list(found.index) == ["intercept", "speed"]
    expected = [[-17.579095, -31.16785, -3.99034], [3.932409, 3.096964, 4.767853]]
    np.testing.assert_allclose(found[["estimate", "lower", "upper"]], expected, rtol=1e-5)


def test_coefficients_on_pima_are_those_of_glm():
    result = nbboot.select(nbboot.Logistic(0), load_table("pima_tr"), "type", **FEW)
    expected = [-9.773062, 0.103183, 0.032117, -0.004768, -0.001917, 0.083624, 1.82041, 0.041184]
    np.testing.assert_allclose(final_model(result).coefficients()["estimate"], expected, rtol=1e-3)


def test_a_curve_has_no_coefficients(table):
    model = final_model(nbboot.select(nbboot.Polynomial(2), table, "effect", **FEW))
    with pytest.raises(InputError, match="no coefficients for Polynomial"):
        model.coefficients()


@pytest.mark.parametrize(("cuts", "named"), [(None, "--model ridge"), ([26], "--model logistic")])
def test_auto_names_the_model_that_has_coefficients(cuts, named, table):
    y = table["effect"] if cuts is None else np.digitize(table["effect"], cuts)
    model = final_model(nbboot.select(nbboot.Auto("linear"), table[["age"]], y, **FEW))
    with pytest.raises(InputError, match=f"Auto's linear model.*{named}"):
        model.coefficients()


@pytest.mark.parametrize("cuts", [[26], [23, 29]])
@pytest.mark.parametrize("family", [nbboot.Logistic(1), nbboot.Network(2)], ids=repr)
def test_kept_fits_are_those_of_the_family_and_are_not_made_again(family, cuts, table, monkeypatch):
    classes = table.assign(effect=np.digitize(table["effect"], cuts), age=table["age"] + 1e9)
    sample = prepare(classes, "effect", missing="keep", task="classification")
    fitter, at = family.bind(sample), sample.layout.encode(make_table(30, 1).assign(age=1e9))
    thirds = Resamples(np.arange(2), (np.arange(60) % 3 != np.arange(2)[:, None]) * 1.0)
    expected, kept = fitter.refit(thirds, at).prediction[:, 0], fitter.keep(thirds)
    monkeypatch.setattr(type(fitter.inner), "refit", None)
    np.testing.assert_allclose(kept(at), expected, atol=1e-6 if family.name == "Logistic" else 0.02)


@pytest.mark.parametrize("family", [nbboot.Ridge(1), nbboot.Neighbors(3)], ids=repr)
def test_by_default_kept_fits_are_solved_again_each_with_its_own_filling(family, table):
    sample = prepare(table, "effect", missing="keep")
    fitter, at = family.bind(sample), sample.layout.encode(make_table(30, 1).assign(age=np.nan))
    thirds = Resamples(np.arange(2), (np.arange(60) % 3 != np.arange(2)[:, None]) * 1.0)
    for points in (at, sample.x[1:9]):
        expected = fitter.refit(thirds, points).prediction[:, 0]
        np.testing.assert_allclose(fitter.keep(thirds)(points), expected)


@pytest.mark.parametrize("module", [base, classifier])
def test_the_examples_of_its_methods_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


@pytest.mark.parametrize("listed", [False, True])
def test_a_saved_network_keeps_its_weights(listed, table, tmp_path, monkeypatch):
    family = nbboot.Candidates({"net": nbboot.Network(3)}) if listed else nbboot.Network([2, 3])
    result = reloaded(nbboot.validate(family, table, "effect", replicates=4, **FEW), tmp_path)
    monkeypatch.setattr("nbboot.models.network.fitter.train", None)
    np.testing.assert_allclose(final_model(result).predict(table), fitted(result), rtol=1e-6)


@pytest.mark.parametrize("cuts", [None, [26]])
def test_a_pickle_names_one_function_beside_the_fit(cuts, table):
    named = set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    y = table["effect"] if cuts is None else np.digitize(table["effect"], cuts)
    X = table.drop(columns="effect")
    model = final_model(nbboot.select(nbboot.Auto("linear"), X, y, **FEW))
    for again in Watching(io.BytesIO(pickle.dumps(model))).load(), copy.deepcopy(model):
        pd.testing.assert_frame_equal(again.predict_interval(X), model.predict_interval(X))
        assert again.evaluate(X, y).identical(model.evaluate(X, y))
    ours = {name for name in named if name.startswith("nbboot") and ".models." not in name}
    assert ours == {"nbboot.final.model.unpickle"}


def test_a_later_pickle_asks_for_an_upgrade_before_its_classes_are_missed(line, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(pickling, "VERSION", pickling.VERSION + 1)
        later = pickle.dumps(final_model(line)).replace(b"nbboot.models", b"nbboot.future")
    with pytest.raises(InputError, match=r"newer nbboot.*Upgrade"):
        pickle.loads(later)
