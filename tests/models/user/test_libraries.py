"""Estimators of other libraries, as they come."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.models.user.adapter import as_family
from tests.models.user.once import fit_once

RNG = np.random.default_rng(0)
LABELS = np.repeat(["b", "c", "a"], 16)
CODES = np.unique(LABELS, return_inverse=True)[1]
X = np.eye(3)[CODES] + RNG.normal(0, 0.05, (48, 3))
Y = 2 * X[:, 0] - X[:, 1]
TABLE = pd.DataFrame({"size [cm]": np.where(X[:, 2] > 1.05, np.nan, Y), "age": list("<>" * 24)})
# All rows, and then all but those of the middle label.
LACKING = Resamples(np.arange(2), np.array([LABELS != "", LABELS != "b"], dtype=float))
SEEDS = Resamples(np.array([1, 2, 1]))
QUICK = {"folds": 3, "repeats": 1, "replicates": 4, "rng": 0, "progress": False}


def need(name):
    return pytest.importorskip(name, reason=f"{name} is not installed")


def refit(model, x, y, resamples=SEEDS):
    fitter = as_family(model).bind(prepare(x, y, missing="keep", task=task_of(y)))
    fits = fitter.refit(resamples, fitter.sample.x)
    assert fits.error == ""
    return fits.prediction[:, 0]


def task_of(y):
    return "regression" if y.dtype.kind == "f" else "classification"


def assert_follows_the_seed(prediction):
    first, other, again = prediction
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("labels", [LABELS, CODES, 10 * CODES - 1], ids=["text", "0-2", "other"])
def test_xgboost_takes_any_labels_and_a_resample_that_lacks_one(labels):
    model = need("xgboost").XGBClassifier(n_estimators=5, n_jobs=1)
    whole, lacking = refit(model, X, labels, LACKING)
    np.testing.assert_allclose(whole, model.fit(X, CODES).predict_proba(X), rtol=1e-6)
    assert (lacking.argmax(axis=1) == CODES)[LABELS != "b"].all()
    assert not lacking[:, 1].any()


def test_xgboost_takes_text_gaps_and_brackets_in_names():
    model = need("xgboost").XGBClassifier(n_estimators=5, n_jobs=1)
    ds = nbboot.validate(model, TABLE, np.where(CODES == 0, "yes", "no"), **QUICK)
    assert ds.performance.sel(metric="auc") > 0.95


def test_lightgbm_keeps_its_log_to_itself(capfd):
    model = need("lightgbm").LGBMClassifier(n_estimators=10, min_child_samples=3, n_jobs=1)
    ds = nbboot.validate(model, TABLE, LABELS, **QUICK)
    assert ds.performance.sel(metric="error_rate") < 0.15
    assert capfd.readouterr() == ("", "")


@pytest.fixture(scope="module")
def net():
    torch, skorch = need("torch"), need("skorch")

    class Module(torch.nn.Module):
        def __init__(self, outputs=1, width=8, flat=False):
            super().__init__()
            self.first, self.last = torch.nn.LazyLinear(width), torch.nn.Linear(width, outputs)
            self.flat = flat

        def forward(self, x):
            values = self.last(self.first(x))
            if values.shape[1] > 1:
                return values.softmax(dim=1)
            return values[:, 0] if self.flat else values

    def make(kind="Regressor", instance=False, **options):
        options = {"max_epochs": 15, "lr": 0.3, "train_split": None} | options
        return getattr(skorch, f"NeuralNet{kind}")(Module() if instance else Module, **options)

    return make


@pytest.mark.parametrize("flat", [False, True])
def test_skorch_regresses_whatever_the_shape_of_its_output(net, flat, capsys):
    prediction = refit(net(module__flat=flat, lr=0.1, max_epochs=25), pd.DataFrame(X), Y)
    assert_follows_the_seed(prediction)
    assert np.mean((prediction[..., 0] - Y) ** 2) < 0.1 * Y.var()
    assert capsys.readouterr().out == ""


def test_skorch_classifies_text_labels_also_when_a_resample_lacks_one(net):
    model = make_pipeline(StandardScaler(), net("Classifier", module__outputs=3))
    whole, lacking = refit(model, X, LABELS, LACKING)
    assert (whole.argmax(axis=1) == CODES).all()
    assert (lacking.argmax(axis=1) == CODES)[LABELS != "b"].all()


def test_skorchs_binary_classifier_takes_a_table_with_text_and_gaps(net):
    labels = np.where(CODES == 0, "yes", "no")
    [prediction] = refit(net("BinaryClassifier"), TABLE, labels, Resamples(np.arange(1)))
    assert ((prediction[:, 0] > 0.5) == (labels == "yes")).all()


@pytest.mark.parametrize("prefix", ["", "neuralnetregressor__"])
def test_a_sweep_reaches_the_parameters_of_a_skorch_module(net, prefix):
    model = net(max_epochs=1)
    model = make_pipeline(StandardScaler(), model) if prefix else model
    sweep = nbboot.Sweep(model, f"{prefix}module__width", [2, 5])
    fitted = fit_once(sweep.bind(prepare(X, Y), (5,)), 0).estimator
    assert (fitted[-1] if prefix else fitted).module_.last.in_features == 5


def test_skorch_around_a_trained_module_is_refused(net):
    need("torch").manual_seed(0)
    x = np.random.default_rng(1).normal(size=(48, 30))
    trained = net(instance=True, lr=0.1).fit(x.astype("f"), Y[:, None].astype("f"))
    with pytest.raises(nbboot.InputError, match="too well before any fit"):
        as_family(trained).bind(prepare(x, Y))


def recipes():
    page = Path(__file__).parents[3] / "docs" / "your-models.md"
    return re.findall(r"^```py\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.fixture(scope="module")
def recipe():
    need("torch")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "KERAS_BACKEND", "torch")
        need("keras")
        exec(recipes()[0], names := {"__name__": "recipe"})
    return names


def test_the_manuals_keras_recipe_learns_and_repeats(recipe):
    prediction = refit(lambda: recipe["make"](epochs=12), X, Y)
    assert_follows_the_seed(prediction)
    assert np.mean((prediction[..., 0] - Y) ** 2) < 0.2 * Y.var()


def test_a_keras_classifier_keeps_its_epochs(recipe):
    keras = recipe["keras"]

    def build(X, y):
        network = keras.Sequential([keras.layers.Dense(y.shape[1], activation="softmax")])
        network.compile(optimizer=keras.optimizers.Adam(0.5), loss="categorical_crossentropy")
        return network

    model = keras.wrappers.SKLearnClassifier(build, fit_kwargs={"epochs": 4})
    predictor = fit_once(as_family(model).bind(prepare(X, LABELS)), 0)
    assert len(predictor.estimator.history_.epoch) == 4
    assert (predictor(X).argmax(axis=1) == CODES).all()


def booster(library, **options):
    if library == "catboost":
        return need(library).CatBoostRegressor(allow_writing_files=False, thread_count=1, **options)
    kind = {"lightgbm": "LGBMRegressor", "xgboost": "XGBRegressor"}[library]
    return getattr(need(library), kind)(n_jobs=1, **options)


@pytest.mark.parametrize("prefix", ["", "m__"])
@pytest.mark.parametrize(
    ("library", "name", "values"),
    [
        ("catboost", "depth", [1, 3]),
        ("lightgbm", "min_data_in_leaf", [20, 2]),
        ("xgboost", "eta", [0.1, 0.9]),
    ],
)
def test_a_sweep_takes_parameters_that_are_not_listed(library, name, values, prefix):
    model = booster(library, n_estimators=3, random_state=0)
    model = Pipeline([("m", model)]) if prefix else model
    fitter = nbboot.Sweep(model, prefix + name, values).bind(prepare(X, Y))
    found = fitter.refit(Resamples(np.arange(1)), X).prediction[0, :, :, 0]
    alone = [booster(library, n_estimators=3, random_state=0, **{name: value}) for value in values]
    np.testing.assert_allclose(found, [each.fit(X, Y).predict(X) for each in alone])
    assert not np.allclose(*found)
    with pytest.raises(nbboot.InputError, match=f"Did you mean '{prefix}{name}'"):
        nbboot.Sweep(model, f"{prefix}{name}a", values)


@pytest.mark.parametrize(
    ("library", "few"),
    [("catboost", "iterations"), ("lightgbm", "num_iterations"), ("xgboost", "n_estimators")],
)
def test_a_booster_is_dear_unless_it_has_few_trees(library, few):
    models = booster(library), booster(library, **{few: 500}), booster(library, **{few: 5})
    assert [as_family(model).bind(prepare(X, Y)).lean for model in models] == [True, True, False]


def test_catboost_keeps_its_categories():
    table = pd.DataFrame({"kind": LABELS, "x": X[:, 0]})
    model = booster("catboost", iterations=3, cat_features=["kind"])
    [found] = refit(model, table, Y, Resamples(np.arange(1)))
    np.testing.assert_allclose(found[:, 0], model.fit(table, Y).predict(table))


def test_a_statsmodels_model_is_told_how_to_be_wrapped():
    sm, formulas = need("statsmodels.api"), need("statsmodels.formula.api")
    model = sm.OLS(Y, X)
    for given in model, model.fit(), sm.OLS, formulas.ols, lambda: sm.GLM(Y, X):
        with pytest.raises(nbboot.InputError, match=r"statsmodels.*Wrap it"):
            as_family(given)


def test_the_manuals_statsmodels_recipe_is_least_squares():
    need("statsmodels")
    exec(recipes()[1], names := {"__name__": "recipe"})
    table = pd.DataFrame({"dose": X[:, 0], "site": LABELS})
    found = refit(names["Formula"]("dose + site"), table, Y)
    np.testing.assert_allclose(found, refit(nbboot.Linear(), table, Y), atol=1e-9)
