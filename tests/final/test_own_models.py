"""`final_model` knows the user's model again, and no other."""

import json
import os
import pickle
import re
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_selection import SelectKBest, f_regression, r_regression
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor, _multilayer_perceptron
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import nbboot
from nbboot import InputError, final_model
from nbboot.data.prepare import prepare
from nbboot.models.network.fitter import NetworkFitter
from nbboot.models.user.parts import outline

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(40, 3)), columns=list("abc"))
Y = 3 * X["a"].to_numpy() + RNG.normal(size=40)
FEW = {"folds": 3, "repeats": 1, "rng": 0, "progress": False}


def without_probes(result, **settings):
    """As format 2 held it."""
    written = json.dumps(json.loads(result.attrs["settings"]) | settings)
    return result.drop_vars(["probe_inputs", "probe_prediction"]).assign_attrs(settings=written)


def pick(table, names):
    return table[sorted(names)]


def selecting():
    """Its repr holds two addresses and a set."""
    first = FunctionTransformer(pick, kw_args={"names": {"a", "b", "c"}})
    return make_pipeline(first, SelectKBest(f_regression, k=2), DecisionTreeRegressor())


def swept():
    return nbboot.Sweep(selecting(), "selectkbest__score_func", [f_regression, r_regression])


def test_a_saved_result_knows_its_model_in_another_process(tmp_path):
    program = f"""
from tests.final.test_own_models import *
for make in selecting, swept:
    nbboot.select(make(), X, Y, **FEW).nbboot.save(Path({str(tmp_path)!r}, make.__name__ + ".nc"))
"""
    root, environment = Path(__file__).parents[2], os.environ | {"PYTHONHASHSEED": "1"}
    subprocess.run([sys.executable, "-c", program], check=True, cwd=root, env=environment)
    for make in selecting, swept:
        saved = nbboot.load(tmp_path / f"{make.__name__}.nc")
        np.testing.assert_allclose(final_model(saved, make()).predict(X), Y)
        again = nbboot.select(make(), X, Y, **FEW)
        assert saved["chosen"] == again["chosen"]
        assert len({json.loads(ds.attrs["settings"])["model"] for ds in (saved, again)}) == 1


def test_an_older_result_that_holds_addresses_knows_its_model():
    written = re.sub(r"0x\w+", "0x7f01", " ".join(repr(selecting()).split()))
    result = without_probes(nbboot.select(selecting(), X, Y, **FEW), model=written)
    np.testing.assert_allclose(final_model(result, selecting()).predict(X), Y)


@pytest.mark.parametrize("older", [False, True])
@pytest.mark.parametrize(
    ("inputs", "edited"),
    [
        (["a", "b", "c"], lambda: DecisionTreeRegressor(max_features=1)),
        (["a"], lambda: DecisionTreeRegressor(splitter="random")),
    ],
)
def test_an_edited_function_is_refused_though_both_fit_the_rows_exactly(inputs, edited, older):
    body = DecisionTreeRegressor

    def make():
        return body()

    result = nbboot.select(make, X[inputs], Y, **FEW)
    result = without_probes(result) if older else result
    np.testing.assert_allclose(final_model(result, make).predict(X), Y)
    body = edited
    with pytest.raises(InputError, match="no longer predicts what it did"):
        final_model(result, make)


def test_the_same_model_may_be_written_another_way():
    result = nbboot.select(KNeighborsRegressor(1), X, Y, **FEW)
    found = final_model(result, lambda: KNeighborsRegressor(1, algorithm="kd_tree"))
    np.testing.assert_allclose(found.predict(X), Y)


def test_an_edit_counts_against_the_validated_error():
    alpha, y = 0, 3 * X["a"] + Y / 1000

    def make():
        return Ridge(alpha)

    result, alpha = nbboot.select(make, X, y, **FEW), 0.3  # it shrinks by 1%
    with pytest.raises(InputError, match="no longer predicts what it did"):
        final_model(result, make)


def jitter(table):
    return table + np.random.normal(size=table.shape)  # noqa: NPY002


def test_a_model_that_draws_from_the_global_generator_is_handed_over():
    model = make_pipeline(FunctionTransformer(jitter), DecisionTreeRegressor())
    result = nbboot.select(model, X, Y, **FEW)
    first, again = (final_model(result, model) for _ in range(2))
    np.testing.assert_array_equal(first.predict(X), pickle.loads(pickle.dumps(again)).predict(X))


def test_a_final_model_keeps_scikit_learns_config():
    model = make_pipeline(
        StandardScaler(), make_column_transformer(("passthrough", ["a"])), Ridge()
    )
    with sklearn.config_context(transform_output="pandas"):
        final = final_model(nbboot.select(model, X, Y, **FEW), model)
        expected = model.fit(X, Y).predict(X)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(final)).predict(X), expected)


@pytest.mark.parametrize("kind", ["decimal", "dictionary", "dictionary of dates", "text"])
def test_arrow_columns_reach_the_final_model_as_they_did_the_validation(kind):
    arrow, codes = pytest.importorskip("pyarrow"), np.arange(40) % 4
    column = {
        "decimal": arrow.array([Decimal(f"{code}.25") for code in codes]),
        "dictionary": arrow.array(list("adbc") * 10).dictionary_encode(),
        "dictionary of dates": arrow.array(codes.astype("datetime64[s]")).dictionary_encode(),
        "text": arrow.array(list("adbc") * 10),
    }[kind]
    table, y = (
        pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(column), "a": X["a"]}),
        codes % 2 + Y,
    )
    texts = (OneHotEncoder(), make_column_selector(dtype_include="string"))
    selects = make_pipeline(make_column_transformer(texts, ("passthrough", ["a"])), Ridge())
    for model in HistGradientBoostingRegressor(max_iter=2, min_samples_leaf=2), selects:
        result = nbboot.select(model, table, y, **FEW)
        loss = ((final_model(result, model).predict(table) - y) ** 2).mean()
        assert loss == pytest.approx(result["score"].sel(criterion="train").item())


def perceptron(alpha):
    return MLPRegressor(hidden_layer_sizes=(8,), solver="lbfgs", alpha=alpha, max_iter=300)


@pytest.mark.filterwarnings("ignore:.*converge")
@pytest.mark.parametrize("edit", ["setting", "code"])
def test_a_fit_that_follows_rounding_is_handed_over_unless_it_was_edited(monkeypatch, edit):
    alpha, step = 1e-4, lambda table: table * 1.0

    def make():
        return make_pipeline(FunctionTransformer(step), perceptron(alpha))

    result = nbboot.select(make, X, Y, **FEW)
    # Another processor's products differ in their last digits.
    monkeypatch.setattr(_multilayer_perceptron, "safe_sparse_dot", lambda a, b: a @ b * (1 + 1e-12))
    with pytest.warns(nbboot.FitWarning, match="slightly different fit"):
        final_model(result, make)
    alpha, step = (2e-4, step) if edit == "setting" else (alpha, lambda table: table * 1.01)
    with pytest.raises(InputError, match="no longer predicts what it did"):
        final_model(result, make)


def test_an_edited_forward_changes_a_networks_outline():
    nn = pytest.importorskip("torch").nn

    class Net(nn.Sequential):
        def __init__(self, inputs, outputs):
            super().__init__(nn.Linear(inputs, 4), nn.Linear(4, outputs))

        def forward(self, x):
            return self[1](self[0](x).relu())

    def digest():
        return outline(nbboot.Torch(Net).bind(prepare(X, Y)).made_of())

    before = digest()
    assert digest() == before
    Net.forward = lambda self, x: self[1](self[0](x).tanh())
    assert digest() != before


def test_a_network_among_estimators_keeps_its_weights(monkeypatch):
    models = nbboot.Candidates({"flat": Ridge(1e6), "network": nbboot.Network(2)})
    result = nbboot.select(models, X, Y, **FEW)
    monkeypatch.setattr(NetworkFitter, "keep", None)
    loss = ((final_model(result, models).predict(X) - Y) ** 2).mean()
    trained = result["score"].sel(criterion="train", complexity="network")
    assert loss == pytest.approx(trained.item(), 1e-4)
