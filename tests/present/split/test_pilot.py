"""The pilot finds what `Auto` finds, and says when that beats the user's model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import LinearSVC

import nbboot
from nbboot.data.prepare import prepare
from nbboot.engine.refits import Refits
from nbboot.engine.runner import Engine
from nbboot.present.findings import record
from nbboot.present.result import Result
from nbboot.results.schema import facts_of
from nbboot.study.pilot import Rivals
from nbboot.study.study import Plan, Study
from tests.present.pages import found

QUICK = {"folds": 5, "repeats": 1, "replicates": 10, "rng": 0}


def steps(rows=200, seed=0):
    """A product of two thresholds among five inputs, and noise of variance 1."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (rows, 5))
    truth = 8 * (x[:, 0] > 0) * (x[:, 1] > 0)
    return x, truth + rng.normal(size=rows), truth


def test_the_pilot_finds_thresholds_and_gaps():
    x, y, truth = steps(300)
    x[::3, 2], y[::3], truth[::3] = np.nan, y[::3] + 4, truth[::3] + 4
    ds = nbboot.decompose(nbboot.Ridge([1]), x, y, replicates=2, rng=0)
    assert np.mean((ds.truth - truth) ** 2) < 0.6
    assert ds.noise.mean() < 1.6


def test_a_line_cannot_hide_its_bias_from_the_pilot():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, 100)
    truth = 4 * np.sin(1.5 * x)
    ds = nbboot.decompose(nbboot.Linear(), x, truth + rng.normal(size=100), replicates=20, rng=0)
    bias2 = np.mean((np.polynomial.Polynomial.fit(x, truth, 1)(x) - truth) ** 2)
    assert ds.bias2.mean() == pytest.approx(bias2, rel=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_a_fit_through_every_row_does_not_pass_for_the_truth(seed):
    """With more inputs than rows it has no residuals, though the noise is 1."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(40, 50))
    y = x @ (2 / np.arange(1, 51)) + rng.normal(size=40)
    assert nbboot.decompose(nbboot.Ridge(), x, y, replicates=2, rng=0).noise.mean() > 0.3


def rivals_held_out(x, y, **options):
    sample, family = prepare(x, y, **options), nbboot.Linear()
    fitter = family.bind(sample)
    with Engine(0, None, False, None, ()) as engine:
        return Rivals(Study(family, fitter, Refits(engine), Plan.choose([fitter]))).held_out[..., 0]


def test_in_time_no_rival_learns_from_later_rows():
    x, y, _ = steps(60)
    changed = np.where(np.arange(60) < 45, y, -y)
    before, after = (rivals_held_out(x, one, time=np.arange(60)) for one in (y, changed))
    assert np.isfinite(before[:, 25:]).all()
    np.testing.assert_array_equal(before[:, :45], after[:, :45])


def test_no_rival_earns_anything_by_recognising_a_group():
    rng, groups = np.random.default_rng(0), np.arange(120) // 6
    x = rng.normal(size=(20, 3))[groups] + 0.01 * rng.normal(size=(120, 3))
    y = rng.normal(size=20)[groups] + 0.1 * rng.normal(size=120)
    assert ((rivals_held_out(x, y, groups=groups) - y) ** 2).mean(axis=1).min() > 0.7 * y.var()


def test_a_beaten_model_is_told_by_how_much_and_what_to_do():
    x, y, _ = steps()
    ds = nbboot.validate(nbboot.Linear(), x, y, **QUICK)
    auto = nbboot.validate(nbboot.Auto(), x, y, **QUICK)
    theirs, own = (float(one.performance.sel(metric="rmse")) for one in (auto, ds))
    told = facts_of(ds)["beaten_by"]["performance"]["rmse"]
    assert told == pytest.approx(theirs, rel=0.1)
    assert ds.shortfall == pytest.approx(1 - (told / own) ** 2)
    verdict = ds.nbboot.verdict()
    assert found(ds)["beaten"]["gain"].value == ds.shortfall
    assert "nbboot.Auto()" in verdict and "--model auto" in verdict
    assert record(Result(ds))["beaten_by"]["kind"] in ("trees", "blend", "average")
    assert "shortfall" not in auto and "beaten" not in found(auto)


@pytest.mark.parametrize(
    ("model", "figure"), [(nbboot.Logistic([1]), "Brier score"), (LinearSVC(), "error rate")]
)
def test_a_beaten_classifier_is_judged_by_what_it_gives(model, figure):
    x = np.random.default_rng(0).uniform(-1, 1, (150, 2))
    ds = nbboot.validate(model, x, np.hypot(*x.T) < 0.8, **QUICK)
    assert facts_of(ds)["beaten_by"]["performance"]["auc"] > 0.9
    assert found(ds)["beaten"]["loss"] == figure


def test_a_right_model_is_not_called_beaten():
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x = pd.DataFrame(rng.normal(size=(60, 4)))
        ds = nbboot.validate(nbboot.Linear(), x, x.sum(axis=1) + rng.normal(size=60), **QUICK)
        assert "shortfall" not in ds


def test_a_resumed_run_fits_no_rival_again(tmp_path, monkeypatch):
    """With `time`, the rivals are refitted on the folds too."""
    x, y, _ = steps(36)
    options = {"time": np.arange(36), "checkpoint": tmp_path, **QUICK}
    first = nbboot.validate(nbboot.Linear(), x, 3 * x[:, 0] + y / 50, **options)
    assert facts_of(first)["pilot"]["name"] == "Linear"
    monkeypatch.setattr("nbboot.study.pilot.fit_kinds", None)
    assert nbboot.validate(nbboot.Linear(), x, 3 * x[:, 0] + y / 50, **options).equals(first)
