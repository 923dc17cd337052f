"""The call that a result records is Python, and gives that result again."""

import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest, f_regression, r_regression
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

import nbboot
from nbboot.results.schema import settings_of

X = np.random.default_rng(0).normal(size=(20, 2))
y = X[:, 0] ** 3


def make():
    return Ridge(3)


def before_ridge(step):
    return Pipeline([("first", step), ("ridge", Ridge())])


def call_of(model):
    result = nbboot.select(model, X, y, folds=3, repeats=1, rng=0)
    call = settings_of(result)["call"]
    assert eval(call, {**globals(), "model": model}).score.equals(result.score)
    return call.removeprefix("nbboot.select(").partition(", X, y")[0]


def test_nested_families_are_written_out():
    models = {"<class 'a'>": nbboot.Linear(), "b": make, "c": nbboot.Sweep(make, {"alpha": [2]})}
    assert call_of(nbboot.Candidates(models)) == (
        """nbboot.Candidates({"<class 'a'>": nbboot.Linear(), 'b': make, """
        "'c': nbboot.Sweep(make, {'alpha': [2]})})"
    )


def test_functions_go_by_their_names():
    scores = [f_regression, r_regression]
    call = call_of(nbboot.Sweep(before_ridge(SelectKBest(k=1)), {"first__score_func": scores}))
    assert call.endswith("{'first__score_func': [f_regression, r_regression]})")


@pytest.mark.parametrize(
    "model",
    [
        before_ridge(FunctionTransformer(lambda x: x)),
        before_ridge(FunctionTransformer(np.dot, kw_args={"b": [[1.0] * 40] * 2})),
        nbboot.Spline().estimator(2),
    ],
    ids=["lambda", "cut short", "a family's estimator"],
)
def test_a_model_that_cannot_be_written_goes_by_the_parameters_name(model):
    assert call_of(model) == "model"
