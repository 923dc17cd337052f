"""A built-in model is made again from data, and an older result's from its repr."""

import json

import numpy as np
import pytest
from sklearn import linear_model
from sklearn.tree import DecisionTreeClassifier

import nbboot
from nbboot import InputError, final_model
from nbboot.final.migration import upgraded
from nbboot.models import specs
from nbboot.models.forest import ForestClassifier, ForestRegressor
from nbboot.models.user.adapter import as_family
from nbboot.present.result import Result
from tests.final.test_model import changed

RNG = np.random.default_rng(0)
X = RNG.normal(size=(30, 2))
Y = X[:, 0] + RNG.normal(size=30)
FEW = {"folds": 3, "repeats": 1, "rng": 0, "progress": False}
MODELS = [
    nbboot.Auto(),
    nbboot.Auto(["linear", "trees"]),
    nbboot.Constant(2),
    nbboot.Linear(),
    nbboot.Logistic([0, 1]),
    nbboot.Neighbors(3),
    nbboot.Network([2, 3], decay=0.1),
    nbboot.Polynomial([1, 2], tame=False),
    nbboot.Ridge(),
    nbboot.Spline(3),
    ForestClassifier(3),
    nbboot.Sweep(ForestRegressor(n_estimators=5), "max_depth", [2, None]),
    nbboot.Candidates({"z": nbboot.Ridge(1), "a": ForestRegressor()}),
]
NEWER = [nbboot.Cox([0, 1]), nbboot.Ordinal(), nbboot.Poisson(2)]


@pytest.fixture(scope="module")
def line():
    return nbboot.select(nbboot.Linear(), X, Y, **FEW)


def older(result, **settings):
    return changed(result, "settings", spec=None, **settings).assign_attrs(nbboot_format=2)


def stored_spec(result):
    return upgraded(result).settings["spec"]


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_spec_and_an_older_repr_make_the_same_model(model, line):
    family = as_family(model)
    settings = {"level_name": family.level_name, "built_in": not family.foreign}
    migrated = stored_spec(Result(older(line, model=repr(family), **settings)))
    for spec in specs.spec_of(family), migrated:
        again = as_family(specs.from_spec(json.loads(json.dumps(spec))))
        assert (type(again), repr(again)) == (type(family), repr(family))


def test_every_public_family_has_a_spec():
    public = {name for name in nbboot.__all__ if isinstance(getattr(nbboot, name), type)}
    families = {name for name in public if issubclass(getattr(nbboot, name), nbboot.Family)}
    assert families - {"Family", "Torch"} == set(specs.FAMILIES)
    assert set(specs.FAMILIES) <= {type(model).__name__ for model in MODELS + NEWER}


@pytest.mark.parametrize("model", NEWER, ids=repr)
def test_a_spec_makes_the_same_model_of_a_family_that_no_older_result_has(model):
    again = specs.from_spec(json.loads(json.dumps(specs.spec_of(model))))
    assert (type(again), repr(again)) == (type(model), repr(model))


def test_the_repr_plays_no_part(line):
    found = final_model(changed(line, "settings", model="Constant()"))
    np.testing.assert_allclose(
        found.predict(X), linear_model.LinearRegression().fit(X, Y).predict(X)
    )


def test_an_older_auto_keeps_its_limit_of_rows(line):
    result = changed(older(line, model="Auto(['trees'])"), "facts", training_rows=20_000)
    assert specs.from_spec(stored_spec(Result(result))).max_rows == 10_000


def test_a_model_of_your_own_is_not_taken_for_ours_by_its_name():
    class Linear(nbboot.Linear):
        pass

    for model in Linear(), linear_model.Ridge(), nbboot.Sweep(linear_model.Ridge(), "alpha", [1]):
        result = nbboot.select(model, X, Y, **FEW)
        for stored in result, older(result, built_in=False):
            with pytest.raises(InputError, match="Give that model again"):
                final_model(stored)


@pytest.mark.parametrize(
    "swept", [("class_weight", [None, {0: 1, 1: 5}]), ({"monotonic_cst": [(1, 0), (0, 0)]},)]
)
def test_an_estimator_is_swept_again_over_the_very_values(swept):
    tree = DecisionTreeClassifier(max_depth=2)
    sweep = nbboot.Sweep(tree, *swept)
    result = nbboot.select(sweep, X, Y > 0, **FEW)
    found, expected = (final_model(result, model).predict_proba(X) for model in (tree, sweep))
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    "spec",
    [
        None,
        [],
        {"model": "load", "arguments": {"path": "absent.nc"}},
        {"model": ["Ridge"], "arguments": {}},
        {"model": "Ridge", "arguments": {"other": 1}},
        {"model": "Ridge", "arguments": {"alphas": {"dict": 3}}},
    ],
)
def test_a_damaged_spec_is_refused(spec, line):
    with pytest.raises(InputError, match="holds no code"):
        final_model(changed(line, "settings", spec=spec))
