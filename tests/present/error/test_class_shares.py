"""Neither the folds' class shares nor the classes' base rates may pass for skill, or its lack."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import nbboot
from nbboot.data.prepare import prepare
from nbboot.populations.splits import make_folds
from nbboot.present.findings import methods
from nbboot.results.schema import facts_of
from nbboot.stats.class_metrics import CalibrationSlope

PURE = np.arange(60) // 6


def mean_performance(model, y, seeds, **options):
    """Over samples whose inputs are noise."""
    models = {"model": model, "none": nbboot.Constant()}
    runs = [
        nbboot.compare(
            models,
            np.random.default_rng(seed).normal(size=(len(y), 3)),
            y,
            rng=seed,
            repeats=1,
            **options,
        )
        for seed in range(seeds)
    ]
    return sum(ds.performance.sel(metric=["auc", "error_rate"]) for ds in runs) / seeds


@pytest.mark.parametrize(
    ("model", "y", "options"),
    [
        (nbboot.Logistic(), PURE % 2, {"groups": PURE}),
        (nbboot.Logistic([100]), np.arange(20) % 2, {"folds": 20}),
        (nbboot.Logistic([100]), np.arange(30) % 2, {}),
        (SVC(C=0.01), PURE % 2, {"groups": PURE, "folds": 7}),
        (
            DummyClassifier(),
            np.repeat([0, 1] * 3, [5, 6, 7, 4, 6, 8]),
            {"groups": np.repeat(range(6), [5, 6, 7, 4, 6, 8])},
        ),
        (LogisticRegression(class_weight="balanced"), PURE % 2, {"groups": PURE, "folds": 4}),
    ],
)
def test_noise_scores_like_chance_whatever_the_folds_hold(model, y, options):
    np.testing.assert_allclose(mean_performance(model, y, 6, **options), 0.5, atol=0.12)


def test_three_classes_in_groups_of_one_class():
    groups = np.arange(54) // 6
    found = mean_performance(nbboot.Logistic([30]), groups % 3, 6, groups=groups)
    np.testing.assert_allclose(found, [[0.5, 2 / 3]] * 2, atol=0.12)


@pytest.mark.parametrize(
    ("sizes", "classes"),
    [
        ([30, 30, *[4] * 6], 2),
        ([50, 40, *[3] * 4], 2),
        ([30, *[4] * 7], 2),
        ([25, 20, 18, *[4] * 6], 3),
    ],
)
def test_a_few_large_groups_of_one_class_tilt_nothing(sizes, classes):
    groups = np.repeat(range(len(sizes)), sizes)
    found = mean_performance(nbboot.Logistic([100]), groups % classes, 6, groups=groups)
    assert found.sel(model="none", metric="auc") == pytest.approx(0.5)
    assert found.sel(model="model", metric="auc") == pytest.approx(0.5, abs=0.12)
    assert (found.sel(metric="error_rate") < 1 - 1 / classes + 0.12).all()


def test_the_methods_say_that_shares_were_matched():
    x, options = np.arange(60) % 7, {"rng": 0, "repeats": 1}
    assert "same class shares" in methods(
        nbboot.select(nbboot.Logistic([1]), x, PURE % 2, **options)
    )
    assert "class shares" not in methods(nbboot.select(nbboot.Ridge([1]), x, PURE * 1.5, **options))


def training_counts(y, groups=None):
    sample = prepare(np.arange(len(y)), y, groups=groups, task="classification")
    splits = make_folds(sample, 10, 1, np.random.default_rng(0)).splits
    return splits.training(range(len(splits))) @ np.eye(y.max() + 1)[y]


def test_a_rare_class_costs_the_others_no_more_than_a_row():
    assert training_counts(np.repeat([0, 1], [97, 3])).tolist() == [[87, 2]] * 10


def test_a_large_group_with_the_usual_shares_costs_the_other_folds_little():
    groups = np.repeat(range(7), [40, 10, 10, 10, 10, 10, 10])
    assert sorted(training_counts(np.arange(100) % 2, groups).sum(axis=1))[1] >= 80


@pytest.mark.parametrize("seed", range(3))
def test_base_rates_give_no_calibration_slope(seed):
    y = np.repeat(list("abc"), [140, 40, 20])
    ds = nbboot.validate(
        nbboot.Logistic(),
        np.random.default_rng(seed).normal(size=(200, 4)),
        y,
        folds=5,
        repeats=2,
        replicates=4,
        rng=0,
    )
    assert facts_of(ds)["absent"]["calibration_slope"] == "vague_slope"


def test_the_slope_is_that_of_a_regression_with_an_intercept_a_class():
    rng = np.random.default_rng(0)
    scores = rng.normal([2, 0, -1], 1, size=(3000, 3))
    targets = rng.multinomial(1, softmax(scores, axis=1)) * 1.0
    bold = softmax(2 * scores, axis=1)
    design = np.column_stack([np.log(bold / (1 - bold)).ravel(), np.tile(np.eye(3), (3000, 1))])
    twin = LogisticRegression(C=1e9, fit_intercept=False, tol=1e-9).fit(design, targets.ravel())
    assert CalibrationSlope().value(targets, bold) == pytest.approx(twin.coef_[0, 0], abs=2e-3)
    assert twin.coef_[0, 0] == pytest.approx(0.5, abs=0.05)
