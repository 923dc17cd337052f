"""A family's estimator is a proper scikit-learn estimator."""

import pickle
import warnings

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import load_iris
from sklearn.ensemble import VotingRegressor
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import nbboot
from nbboot.data.prepare import prepare
from nbboot.models.fitter import all_rows
from nbboot.models.user.adapter import as_family

EITHER = [(nbboot.Constant(), 0), (nbboot.Neighbors(), 3), (nbboot.Network(), 2)]
ESTIMATORS = [
    nbboot.Polynomial().estimator(2),
    nbboot.Spline().estimator(2),
    nbboot.Ridge().estimator(1),
    nbboot.Logistic().estimator(1),
    nbboot.Constant(5).estimator(),
    *(family.estimator(level) for family, level in EITHER),
    nbboot.Neighbors().estimator(3, "classification"),
    nbboot.Network().estimator(2, "regression"),
]
FLOWERS, SPECIES = load_iris(return_X_y=True)
NAMES = np.array(["setosa", "versicolor", "virginica"])[SPECIES]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_scikit_learns_checks_pass(estimator):
    exceptions = {"check_fit1d": "a vector is one input, as everywhere in nbboot"}
    if getattr(estimator, "constant", None):
        exceptions["check_regressor_multioutput"] = "one constant serves one target"
    results = check_estimator(estimator, expected_failed_checks=exceptions, on_fail=None)
    assert len(results) > 30
    assert [found["check_name"] for found in results if found["status"] == "failed"] == []


@pytest.mark.parametrize(("family", "level"), EITHER)
def test_a_classifier_gets_stratified_folds(family, level):
    model = family.estimator(level, task="classification")
    expected = cross_val_score(model, FLOWERS, NAMES, cv=StratifiedKFold(3))
    np.testing.assert_array_equal(cross_val_score(model, FLOWERS, NAMES, cv=3), expected)


@pytest.mark.parametrize("scoring", [None, "accuracy"])
@pytest.mark.parametrize("y", [NAMES, SPECIES == 1, (SPECIES == 2).astype(int)])
def test_plain_folds_of_rows_sorted_by_class_are_not_scored_in_silence(y, scoring):
    model = make_pipeline(StandardScaler(), nbboot.Neighbors().estimator(3))
    with pytest.warns(UserWarning, match='task="classification"'):
        cross_val_score(model, FLOWERS, y, scoring=scoring)
    order = np.random.default_rng(0).permutation(150)
    with warnings.catch_warnings(action="error"):
        assert model.fit(FLOWERS, y).score(FLOWERS, y) > 0.9
        assert cross_val_score(model, FLOWERS[order], y[order], error_score="raise").mean() > 0.9


def test_a_target_of_four_values_can_be_voted_on():
    y, model = np.arange(150) // 40, nbboot.Neighbors().estimator(3)
    found = cross_val_score(VotingRegressor([("a", model)]), FLOWERS, y, error_score="raise")
    np.testing.assert_allclose(found, cross_val_score(model, FLOWERS, y, cv=KFold(5)))


@pytest.mark.filterwarnings("ignore:These rows are sorted")
def test_a_search_over_labels_classifies():
    model = make_pipeline(StandardScaler(), nbboot.Neighbors().estimator(5))
    search = GridSearchCV(model, {}, cv=StratifiedKFold(3), scoring="roc_auc_ovr")
    assert search.fit(FLOWERS, NAMES).best_score_ > 0.9
    assert as_family(search).bind(prepare(FLOWERS, NAMES)).output == "probability"


def test_a_quantity_in_whole_numbers_gets_plain_folds():
    x = np.random.default_rng(0).permutation(60)
    model = nbboot.Neighbors().estimator(3)
    found = cross_val_score(model, x, 2 * x)
    np.testing.assert_array_equal(found, cross_val_score(model, x, 2 * x, cv=KFold(5)))
    assert found.min() > 0.9


@pytest.mark.parametrize("alpha", [0.1, 30])
def test_the_logistic_estimator_minimises_its_stated_objective(alpha):
    model = nbboot.Logistic().estimator(alpha).fit(FLOWERS, NAMES)[-1]
    z = StandardScaler().fit_transform(FLOWERS)
    errors = softmax(z @ model.coef_.T + model.intercept_, axis=1) - np.eye(3)[SPECIES]
    np.testing.assert_allclose(errors.sum(axis=0), 0, atol=1e-6)
    np.testing.assert_allclose(errors.T @ z, -alpha * model.coef_, atol=1e-6)


def test_the_neighbours_estimator_agrees_with_scikit_learn_and_breaks_ties_as_its_family():
    rng = np.random.default_rng(0)
    x, y, at = rng.normal(size=(50, 2)) * [1, 30], rng.normal(size=50), rng.normal(size=(9, 2))
    model = nbboot.Neighbors().estimator(4)
    expected = make_pipeline(StandardScaler(), KNeighborsRegressor(4)).fit(x, y).predict(at)
    np.testing.assert_allclose(model.fit(x, y).predict(at), expected)
    tied = np.where(x[:, 0] > 0.5, np.nan, x[:, 0].round())
    sample = prepare(tied, y, missing="keep")
    batched = nbboot.Neighbors(4).bind(sample).refit(all_rows(), sample.x).prediction
    np.testing.assert_allclose(model.fit(tied, y).predict(tied), batched.ravel())


def test_the_perceptron_of_a_network_can_be_reached():
    model = nbboot.Network().estimator(2).fit(FLOWERS, NAMES)
    assert model[-1].mlp_.coefs_[0].shape == (4, 2)


@pytest.mark.parametrize("estimator", ESTIMATORS[:4] + ESTIMATORS[5:8], ids=repr)
def test_several_targets_are_refused(estimator):
    with pytest.raises(nbboot.InputError, match="Run one at a time"):
        estimator.fit(FLOWERS, np.eye(3)[SPECIES])


@pytest.mark.parametrize(
    ("family", "level"),
    [
        (nbboot.Polynomial(), 2),
        (nbboot.Spline(), 2),
        (nbboot.Ridge(), 1),
        (nbboot.Auto(), "linear"),
    ],
)
def test_an_estimator_of_a_few_numbers_holds_no_rows(family, level):
    x = np.random.default_rng(0).normal(size=(2_000, 2))
    assert len(pickle.dumps(family.estimator(level).fit(x, x[:, 0] ** 2))) < x[:, 0].nbytes / 2


@pytest.mark.parametrize(("family", "level"), [(nbboot.Neighbors(), 2), (nbboot.Auto(), "linear")])
def test_a_lone_class_is_certain(family, level):
    model = family.estimator(level, "classification").fit(FLOWERS[:50], NAMES[:50])
    np.testing.assert_array_equal(model.predict_proba(FLOWERS), np.ones((150, 1)))
