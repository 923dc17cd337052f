"""scikit-survival's estimators, as they come."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.models.fitter import all_rows
from nbboot.models.user.adapter import as_family
from nbboot.stats.censoring import cumulative_incidence
from tests.models.worlds import HORIZON, draw, miss, sample_of, straight

pytest.importorskip("sksurv", reason="scikit-survival is not installed")
from sksurv import ensemble, linear_model, metrics, svm, tree, util

COX = linear_model.CoxPHSurvivalAnalysis()
SAMPLE = sample_of("survival", 150, score=straight)
AT, _, _, TRUTH = draw("survival", 200, seed=9, score=straight)


def fit(model, sample=SAMPLE, at=AT, times=()):
    sample = replace(sample, outcome=replace(sample.outcome, times=times))
    kept = as_family(model).bind(sample).keep(all_rows())
    return pickle.loads(pickle.dumps(kept))(at)[0]


@pytest.mark.parametrize(
    "model",
    [
        COX,
        make_pipeline(StandardScaler(), COX),
        make_pipeline(StandardScaler(), GridSearchCV(make_pipeline(COX), {}, cv=2)),
        metrics.as_concordance_index_ipcw_scorer(GridSearchCV(COX, {}, cv=2)),
        nbboot.Sweep(COX, "alpha", [0]),
        nbboot.Candidates({"theirs": COX}),
    ],
    ids=["alone", "pipeline", "search", "scorer", "sweep", "candidates"],
)
def test_their_cox_is_ours_at_any_time(model):
    times = (0, 0.2, HORIZON, 999)
    np.testing.assert_allclose(fit(model, times=times), fit(nbboot.Cox(0), times=times), atol=1e-5)


def test_a_forest_gives_its_own_curves():
    forest = ensemble.RandomSurvivalForest(5, random_state=0)
    twin = clone(forest).fit(SAMPLE.x, util.Surv.from_arrays(SAMPLE.y[:, 1], SAMPLE.y[:, 0]))
    expected = [1 - curve(HORIZON) for curve in twin.predict_survival_function(AT)]
    np.testing.assert_allclose(fit(forest)[:, 0], expected)


def test_coxnet_without_a_baseline_stays_as_shrunk_as_with_one():
    bare, whole = (
        linear_model.CoxnetSurvivalAnalysis(alphas=[0.1], fit_baseline_model=has)
        for has in (False, True)
    )
    np.testing.assert_allclose(fit(bare), fit(whole), atol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        svm.FastSurvivalSVM(),
        svm.FastSurvivalSVM(rank_ratio=0, fit_intercept=True),
        make_pipeline(StandardScaler(), linear_model.IPCRidge()),
        svm.NaiveSurvivalSVM(),
        ensemble.ComponentwiseGradientBoostingSurvivalAnalysis(loss="squared"),
    ],
    ids=repr,
)
def test_a_score_or_a_time_becomes_a_risk(model):
    assert miss(fit(model), TRUTH) < 0.2


@pytest.mark.parametrize("weighted", [False, True])
def test_with_competing_causes_a_stump_gives_the_cumulative_incidence(weighted):
    x, y, options, _ = draw("competing", 90)
    weights = np.arange(90) % 3 + 0.5 if weighted else None
    sample, times = prepare(x, y.round(1), **options, weights=weights), (0, 0.35, HORIZON, 99)
    found = fit(tree.SurvivalTree(min_samples_split=999), sample, AT[:1], times)
    np.testing.assert_allclose(found[0], cumulative_incidence(sample.y, times, sample.weights))


@pytest.mark.parametrize("model", [COX, svm.FastSurvivalSVM()], ids=repr)
def test_each_cause_gets_a_fit(model):
    sample = sample_of("competing", 150, score=straight)
    assert miss(fit(model, sample), fit(nbboot.Cox(0), sample)) < (0.002 if model is COX else 0.05)


def test_text_and_gaps_are_coded_so_that_an_unpenalised_cox_can_be_fitted():
    x, y, options, _ = draw("survival", 90, score=straight)
    table = pd.DataFrame({"arm": np.array(["a", "b", "c"])[np.arange(90) % 3], "age": x[:, 0]})
    table.loc[::6, "age"] = np.nan
    sample = prepare(table, y, **options, missing="keep")
    expected = fit(nbboot.Cox(0), sample, sample.x)
    np.testing.assert_allclose(fit(COX, sample, sample.x), expected, atol=1e-5)


def test_rows_without_an_event_predict_none():
    censored = Resamples(np.arange(1), (SAMPLE.y[None, :, 1] == 0) * 1.0)
    assert not as_family(COX).bind(SAMPLE).refit(censored, AT).prediction.any()


def test_select_and_compare():
    x, y, options, _ = draw("survival", 100, score=straight)
    options |= {"folds": 3, "repeats": 1, "rng": 0}
    assert nbboot.select(nbboot.Sweep(COX, "alpha", [1e4, 1]), x, y, **options).chosen == 1
    result = nbboot.compare({"theirs": COX, "ours": nbboot.Cox(0)}, x, y, **options)
    assert np.ptp(result.performance.sel(metric="brier").values.reshape(2, -1), axis=0).max() < 1e-5


@pytest.mark.parametrize("model", [Ridge(), LogisticRegression()], ids=repr)
def test_an_ordinary_estimator_is_refused(model):
    with pytest.raises(nbboot.InputError, match="cannot learn from follow-up times"):
        fit(model)


def test_a_survival_estimator_needs_an_event_and_may_take_no_weights():
    with pytest.raises(nbboot.InputError, match="needs event"):
        nbboot.select(COX, SAMPLE.x, SAMPLE.y[:, 0])
    with pytest.raises(nbboot.InputError, match="CoxPHSurvivalAnalysis takes no sample_weight"):
        fit(COX, replace(SAMPLE, weights=np.linspace(0.5, 1.5, 150)))
