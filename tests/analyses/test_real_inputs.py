"""Tables and estimators as people bring them."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import nbboot
from nbboot.results.schema import facts_of, settings_of

FEW = {"replicates": 4, "rng": 0}


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x, code = rng.normal(size=60), np.repeat([4, 6, 8, 12], 15)
    return pd.DataFrame({"x": x, "code": code, "y": x + code % 5 + rng.normal(size=60)})


@pytest.mark.parametrize("kind", [int, float])
def test_a_pipeline_may_read_numbers_as_categories(table, kind):
    table = table.astype({"code": kind})
    encoder = make_column_transformer((OneHotEncoder(), ["code"]), remainder="passthrough")
    model = make_pipeline(encoder, LinearRegression())
    ds = nbboot.validate(model, table, "y", folds=3, repeats=1, **FEW)
    np.testing.assert_allclose(
        ds.fitted[0], model.fit(table[["x", "code"]], table.y).predict(table)
    )
    assert ds.curve_x.sel(input="code").dropna("step").values.tolist() == [4, 6, 8, 12]
    piloted = nbboot.decompose(
        nbboot.Linear(), table, "y", population=nbboot.ModelBased(model), **FEW
    )
    np.testing.assert_allclose(piloted.truth, ds.fitted[0])


@pytest.mark.parametrize(
    "spell",
    [lambda d: d.date, lambda d: d.to_period("D"), lambda d: pd.Series(list(d), dtype=object)],
)
def test_every_kind_of_date_counts_as_days(table, spell):
    days = pd.date_range("2020-01-01", periods=60)
    rows = table.assign(day=spell(days))
    ds = nbboot.decompose(nbboot.Linear(), rows, "y", at=rows[:3], **FEW)
    plain = nbboot.decompose(nbboot.Linear(), table.assign(day=days), "y", **FEW)
    np.testing.assert_allclose(ds.fitted, plain.fitted[:, :3])
    assert ds.x.sel(input="day")[0] == 18_262


def test_one_row_is_one_point(table):
    table = table.astype({"code": str})
    for at in table.iloc[0], [table.x[0], "4"]:
        ds = nbboot.decompose(nbboot.Linear(), table, "y", at=at, **FEW)
        assert ds.x.values.tolist() == [[table.x[0], 1]]
        assert not ds.extrapolated.any()


def test_other_containers_are_told_the_way_in(table):
    for given in table.to_records(index=False), table.to_dict("list"):
        with pytest.raises(nbboot.InputError, match=r"pandas\.DataFrame\(X\)"):
            nbboot.select(nbboot.Linear(), given, "y")
    with pytest.raises(nbboot.InputError, match=r"X\.toarray\(\)"):
        nbboot.select(nbboot.Linear(), csr_matrix(table), table.y)


@pytest.mark.parametrize("task", ["auto", "regression"])
def test_a_duration_is_not_scored_in_nanoseconds(table, task):
    with pytest.raises(nbboot.InputError, match="such as days"):
        nbboot.select(nbboot.Linear(), table.x, pd.to_timedelta(table.y, "h"), task=task)


@pytest.mark.parametrize(
    "model",
    [
        PoissonRegressor(alpha=0),
        TransformedTargetRegressor(LinearRegression(), func=np.log, inverse_func=np.exp),
    ],
)
def test_a_model_of_positive_targets_gets_only_those(table, model):
    x, y = table.x, np.exp(table.y / 2)
    rows = nbboot.decompose(model, x, y, population="nonparametric", **FEW)
    for ds in (
        nbboot.decompose(model, x, y, **FEW),
        nbboot.validate(model, x, y, folds=3, repeats=1, **FEW),
    ):
        np.testing.assert_allclose(ds.prediction, rows.prediction)
        assert settings_of(ds)["population"] == "nonparametric"
        assert "refused_population" in [caution.code for caution in ds.nbboot.cautions]
        assert facts_of(ds)["failed_fits"] == 0


def test_a_model_that_takes_any_target_keeps_its_population(table):
    ds = nbboot.decompose(LinearRegression(), table.x, np.exp(table.y / 2), **FEW)
    assert settings_of(ds)["population"] == "model"


@pytest.mark.parametrize(
    ("model", "cuts"),
    [
        (SVC(decision_function_shape="ovo"), [2, 3]),
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.1), [3]),
    ],
)
def test_the_decisions_are_the_models_own(table, model, cuts):
    x, y = table[["y"]], np.digitize(table.y, cuts)
    ds = nbboot.validate(model, x, y, folds=3, repeats=1, **FEW)
    wrong = np.mean(model.fit(x, y).predict(x) != y)
    assert ds.estimates.sel(scheme="apparent", metric="error_rate") == pytest.approx(wrong)


def test_a_frozen_model_is_not_scored_on_its_own_rows(table):
    x = table[["x"]]
    frozen = FrozenEstimator(LinearRegression().fit(x, table.y))
    for model in frozen, make_pipeline(StandardScaler(), frozen):
        with pytest.raises(nbboot.InputError, match=r"frozen.*assess"):
            nbboot.validate(model, x, table.y)
    model = make_pipeline(FrozenEstimator(StandardScaler().fit(x)), LinearRegression())
    assert nbboot.decompose(model, x, table.y, **FEW).variance.min() > 0


def test_a_plain_object_may_say_that_it_classifies(table):
    class Commonest:
        _estimator_type = "classifier"

        def fit(self, X, y):
            self.label = np.bincount(y).argmax()

        def predict(self, X):
            return np.full(len(X), self.label)

    ds = nbboot.decompose(Commonest(), table.x, table.code, **FEW)
    assert ds.label.values.tolist() == ["4", "6", "8", "12"]


@pytest.mark.parametrize("f", [math.sin, lambda x: 1 if x > 2 else 0, lambda x: x[:, 1]])
def test_a_truth_that_takes_no_vector(f):
    with pytest.raises(nbboot.InputError, match="f fails on a vector"):
        nbboot.simulate(nbboot.Linear(), f, n=20)


def test_a_holdout_from_a_panel_names_the_cause(table):
    time, groups = np.divmod(np.arange(60), 6)
    with pytest.raises(nbboot.InputError, match="every group has some of them"):
        nbboot.select(nbboot.Linear(), table, "y", time=time, groups=groups, holdout=0.2)
