import numpy as np
import pytest
import xarray as xr
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, make_scorer, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

import nbboot
from nbboot.results.schema import facts_of

LOGISTIC = nbboot.Logistic([1])


@pytest.mark.parametrize("model", [LOGISTIC, LogisticRegression()], ids=repr)
def test_the_spelling_of_labels_changes_nothing(classes, quick, model):
    x, y = classes(30)
    plain = nbboot.validate(model, x, y, **quick)
    for labels, positive in (([False, True], None), ([-1, 1], None), (["well", "ill"], "ill")):
        ds = nbboot.validate(model, x, np.array(labels)[y], positive=positive, **quick)
        for name in ("performance", "performance_interval", "prediction"):
            xr.testing.assert_allclose(ds[name], plain[name], atol=1e-3)


@pytest.mark.parametrize("population", ["nonparametric", "parametric", "smoothed", "model"])
def test_two_positives_in_twenty(population):
    x, y = np.random.default_rng(0).normal(size=(20, 2)), np.arange(20) < 2
    ds = nbboot.validate(LOGISTIC, x, y, population=population, replicates=50, rng=0)
    for name in ("performance", "performance_interval", "prediction", "split", "zero_one"):
        assert np.isfinite(ds[name]).all()
    assert "rare_class" in [caution.code for caution in ds.nbboot.cautions]


def test_a_rare_class_keeps_its_rows_in_every_resample():
    y = np.arange(20) < 2
    ds = nbboot.decompose(nbboot.Constant(), np.arange(20), y, population="nonparametric", rng=0)
    np.testing.assert_allclose(ds.prediction, 0.1)


def test_memorising_shuffled_labels_earns_nothing(classes, quick):
    ds = nbboot.validate(KNeighborsClassifier(1), *classes(240, slope=0), **quick)
    assert ds.performance.loc["auc"] == pytest.approx(0.5, abs=0.08)
    assert ds.estimates.loc["optimism_corrected", "auc"] > 0.75
    assert "optimism_corrected" in facts_of(ds)["misleading"]
    assert ds.estimates.loc["baseline", "auc"] == 0.5


def test_a_constant_has_no_calibration_slope(classes):
    ds = nbboot.validate(nbboot.Constant(), *classes(47), replicates=10, rng=0)
    assert ds.performance.loc["calibration_slope"] == pytest.approx(0, abs=1e-6)


def test_auc_comes_from_scores_and_never_from_labels(classes, quick):
    x, y = classes(40)
    ds = nbboot.validate(LinearSVC(), x, y, **quick)
    scores = LinearSVC().fit(x, y).decision_function(x)
    assert ds.estimates.loc["apparent", "auc"] == pytest.approx(roc_auc_score(y, scores))

    class Sign:
        def fit(self, X, y):
            return self

        def predict(self, X):
            return (X[:, 0] > 0).astype(int)

    ds = nbboot.validate(Sign(), x, y, **quick)
    assert "auc" not in ds.metric
    assert facts_of(ds)["absent"]["auc"] == "only_labels"
    assert ds.performance.loc["error_rate"] == pytest.approx(np.mean((x[:, 0] > 0) != y))


def test_a_sound_model_is_calibrated_and_its_noise_is_the_true_one(classes):
    x, y = classes(1_500)
    ds = nbboot.validate(LOGISTIC, x, y, replicates=50, repeats=1, rng=0)
    chance = expit(1.5 * x[:, 0])
    assert ds.noise.mean() == pytest.approx(np.mean(chance * (1 - chance)), abs=0.012)
    assert np.abs(ds.calibration - ds.probability).max() < 0.07
    assert ds.performance.loc["calibration_slope"] == pytest.approx(1, abs=0.06)
    terms = ds.zero_one[0]
    assert terms.loc["noise"] == pytest.approx(np.minimum(chance, 1 - chance).mean(), abs=0.02)
    assert terms[:3].sum() == pytest.approx(terms.loc["loss"].item())
    flips = ((ds.prediction > 0.5) != (ds.fitted > 0.5)).mean()
    assert ds.flip_share == pytest.approx(flips.item())


def test_calibration_shows_the_overfitting_that_the_apparent_curve_hides():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(200, 30)), rng.integers(2, size=200)
    ds = nbboot.validate(LOGISTIC, x, y, replicates=20, repeats=2, rng=0)
    at = ds.sel(probability=0.75, method="nearest")
    assert at.calibration_band[1] < 0.75
    assert at.calibration_apparent > at.calibration + 0.1


def test_three_classes_gain_a_label_dimension():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=90)
    x = 2 * np.eye(3)[y] + rng.normal(size=(90, 3))
    ds = nbboot.validate(LOGISTIC, x, np.array(["c", "a", "b"])[y], replicates=50, repeats=2, rng=0)
    assert ds.label.values.tolist() == ["a", "b", "c"]
    for name in ("prediction", "truth"):
        np.testing.assert_allclose(ds[name].sum("label"), 1)
    np.testing.assert_allclose(ds.variance, ds.prediction.var("replicate", ddof=1).sum("label"))
    twin = roc_auc_score((y + 2) % 3, ds.fitted[0], multi_class="ovr")
    assert ds.estimates.loc["apparent", "auc"] == pytest.approx(twin)


def test_users_metrics_get_labels_or_scores_as_they_ask(classes, quick):
    x, y = classes(60)
    metrics = [
        accuracy_score,
        roc_auc_score,
        f1_score,
        "f1",
        make_scorer(lambda a, b: f1_score(a, b, pos_label="yes")),
    ]
    ds = nbboot.validate(
        LOGISTIC, x, np.array(["no", "yes"])[y], metric=metrics, threshold=0.3, **quick
    )
    apparent, decided = ds.estimates.loc["apparent"], ds.fitted[0] > 0.3
    assert apparent.loc["error_rate"] == pytest.approx(np.mean(decided.values != y))
    assert apparent.loc["accuracy_score"] == pytest.approx(1 - apparent.loc["error_rate"].item())
    assert apparent.loc["roc_auc_score"] == pytest.approx(apparent.loc["auc"].item())
    np.testing.assert_allclose(apparent.loc[["f1_score", "f1", "custom"]], f1_score(y, decided))


def test_a_wrapped_auc_still_gets_scores(classes):
    mine = {"ranks": lambda y, p: float(roc_auc_score(y, p)), "hits": lambda y, p: np.mean(y == p)}
    ds = nbboot.validate(LOGISTIC, *classes(30), metric=mine, replicates=2, repeats=1, rng=0)
    apparent = ds.estimates.loc["apparent"]
    assert apparent.loc["ranks"] == pytest.approx(apparent.loc["auc"].item())
    assert apparent.loc["hits"] == pytest.approx(1 - apparent.loc["error_rate"].item())


def test_the_size_of_scores_decides_nothing(classes):
    class Scaled(LinearSVC):
        def __init__(self, size=1.0):
            super().__init__()
            self.size = size

        def decision_function(self, X):
            return self.size * super().decision_function(X)

    ds = nbboot.select(
        nbboot.Sweep(Scaled(), "size", [1e-3, 1, 1e3]), *classes(30), repeats=1, rng=0
    )
    np.testing.assert_allclose(ds.score, ds.score[:, [0, 0, 0]], rtol=1e-6)


def test_a_timid_model_does_not_inflate_the_noise(classes):
    x, y = classes(600, slope=3)
    chance = expit(3 * x[:, 0])
    ds = nbboot.decompose(nbboot.Logistic([20]), x, y, replicates=20, rng=0)
    assert ds.noise.mean() == pytest.approx(np.mean(chance * (1 - chance)), abs=0.015)
