"""Data inside an estimator stay off the page, and its settings stay on it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import nbboot
from nbboot.results.quoting import Quoter
from tests.present.pages import QUICK, Read
from tests.present.privacy.test_people import everything

JOBS = ["clerk", "nurse", "zookeeper"]
TABLE = pd.DataFrame(
    {"job": [*JOBS[:2] * 15, JOBS[2]], "y": np.arange(31.0) % 2 + np.arange(31) / 9}
)
QUOTER = Quoter(["age", "home town"], JOBS)


def coded(**options):
    encoder = OneHotEncoder(handle_unknown="ignore", **options)
    return make_pipeline(make_column_transformer((encoder, ["job"])), Ridge(3))


@pytest.mark.parametrize(
    "code",
    [
        "SVC(C=10, kernel='rbf', tol=1e-05)",
        "MLPRegressor(hidden_layer_sizes=(10, 5), random_state=-1)",
        "Pipeline(steps=[('step 1', SelectKBest(score_func=f_regression)), ('b', 'passthrough')])",
        "ColumnTransformer(transformers=[('a', Step(), ['age', 'home town']), ('b', 'drop', [0])])",
        "nbboot.Sweep(SVR(), {'C': [1, 10], 'kernel': ['rbf', 'poly']})",
        "nbboot.Candidates({'my first': nbboot.Polynomial([1]), 'b': lambda: Ridge(alpha=3)})",
    ],
)
def test_settings_are_written_out(code):
    call = f"nbboot.validate({code}, X, 'net pay', groups='ward 7', rng=0)"
    assert QUOTER.code(call) == call


@pytest.mark.parametrize(
    "argument",
    [
        "categories=[['Ann', 'Bo']]",
        "categories=[[10432, 10877]]",
        "categories=(('ann',), ('bo',))",
        "drop=[10432]",
        "vocabulary=['ann']",
        "init=array([[54.0, 1.0]])",
        "knots=array([54.0, 61.0])",
        "class_weight={'kuru': 5}",
        "fill_value='zookeeper'",
        "constant='Ann Lee'",
        "memory='/home/ann'",
    ],
)
def test_data_go_by_their_parameters_name(argument):
    name = argument.partition("=")[0]
    call = "nbboot.validate(Pipeline(steps=[('a', Step({}, k=2))]), X, y, rng=0)"
    assert QUOTER.code(call.format(argument)) == call.format(f"{name}={name}")


def test_no_page_has_the_categories_of_an_encoder():
    lists = [[JOBS], [JOBS[::-1]]]
    path = "columntransformer__onehotencoder__categories"
    swept, grid = nbboot.Sweep(coded(), path, lists), nbboot.Sweep(coded(), {path: lists})
    quick = {"folds": 3, "repeats": 1, "rng": 0}
    single = nbboot.select(coded(categories=[JOBS]), TABLE, "y", **quick)
    validated = nbboot.validate(swept, TABLE, "y", **QUICK)
    results = [
        single,
        validated,
        nbboot.compare({"swept": swept, "grid": grid}, TABLE, "y", **quick),
        nbboot.final_model(validated, swept).evaluate(TABLE, "y"),
    ]
    for ds in results:
        assert "zook" not in everything(Read(ds)) + ds.nbboot.verdict()
    assert "zookeeper" in Read(validated, show_rows=True).text


def test_the_methods_of_a_bootstrap_do_not_quote_its_model():
    shift = FunctionTransformer(np.clip, kw_args={"a_min": 0, "a_max": 98765})
    population = nbboot.ModelBased(make_pipeline(shift, Ridge(3)), target="y")
    table = TABLE.assign(job=np.arange(31.0))
    ds = nbboot.bootstrap(table, "mean", population=population, replicates=20, rng=0)
    assert "Ridge(alpha=3)" in Read(ds).methods and "98765" not in Read(ds).text
