"""`rng` reaches the global generators, and scikit-learn's config reaches the workers."""

import pickle
import random

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingRegressor
from sklearn.feature_selection import SelectKBest, mutual_info_regression
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder

import nbboot

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.integers(4, size=(36, 3)), columns=list("abc"))
Y = X["a"].to_numpy() + RNG.normal(size=36)
FEW = {"folds": 3, "repeats": 1, "rng": 0, "progress": False}


def jitter(table):
    return table + random.random() * np.random.normal(size=table.shape)  # noqa: NPY002


class Guess(nbboot.Family):
    def grid(self, sample):
        return (0,)

    def fit_predict(self, level, x, y, weights, at):
        return jitter(at[..., :1])


JITTERS = make_pipeline(FunctionTransformer(jitter), Ridge())
MODELS = {
    "target encoder": make_pipeline(TargetEncoder(target_type="continuous"), Ridge()),
    "mutual information": make_pipeline(SelectKBest(mutual_info_regression, k=2), Ridge()),
    "in predict too": JITTERS,
    "in its own workers": VotingRegressor([("a", JITTERS), ("b", JITTERS)], n_jobs=2),
    "in the function": lambda: Ridge(100 * random.random()),
    "own family": Guess(),
}


def states():
    return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002


@pytest.mark.parametrize("name", MODELS)
def test_rng_repeats_a_run_and_leaves_the_callers_generators_alone(name):
    scores = []
    for _ in range(2):
        jitter(X)
        before = states()
        result = nbboot.select(MODELS[name], X, Y, **FEW)
        nbboot.final_model(result, MODELS[name]).predict(X)
        assert states() == before
        scores.append(result["score"])
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_workers_draw_and_are_configured_as_the_caller_is(backend):
    by_name = make_column_transformer(("passthrough", ["a"]))
    model = make_pipeline(StandardScaler(), by_name, JITTERS)
    with sklearn.config_context(transform_output="pandas"), joblib.parallel_config(backend):
        alone, shared = (nbboot.select(model, X, Y, n_jobs=n, **FEW) for n in (1, 2))
    np.testing.assert_array_equal(alone["score"], shared["score"])
