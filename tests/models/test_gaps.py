"""Gaps are filled inside each fit, and a model may learn from them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import nbboot
from nbboot.data.layout import LEAST_GAPS, read_layout, write_layout
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.models.family import Family, Fits, Fitter
from nbboot.models.fitter import all_rows
from nbboot.models.forest import ForestClassifier
from nbboot.models.user.adapter import as_family

NAN = np.nan
FOR_NUMBERS = [nbboot.Linear(), nbboot.Polynomial(2), nbboot.Spline(2), nbboot.Ridge(0.1)]
FOR_CLASSES = [nbboot.Logistic(1), nbboot.Neighbors(5), nbboot.Network(2)]


class Spy(Family):
    def grid(self, sample):
        return (0,)

    def fitter(self, sample, levels):
        return SpyFitter(sample, levels)


class SpyFitter(Fitter):
    slow, lean, max_chunk, output = True, True, 7, "score"

    def refit(self, resamples, at):
        self.seen = resamples, at
        return Fits(np.zeros((len(resamples), 1, at.shape[-2], 1)), 1, "a message")


def test_each_resample_is_filled_from_its_own_rows():
    table = pd.DataFrame(
        {"a": [NAN, 1, 2, 3, 4, 5, 6, 70], "b": np.arange(8), "kind": [None, *"uuvvvvv"]}
    )
    fitter = Spy().bind(prepare(table, np.arange(8), missing="keep"))
    counts = np.array(
        [[1, 1, 1, 1, 0, 0, 0, 0], [0, 3, 0, 0, 0, 1, 0, 1], [1, 0, 0, 0, 0, 0, 0, 0]]
    )
    fits = fitter.refit(Resamples(np.arange(3), counts * 1.0), np.full((1, 3), NAN))
    resamples, at = fitter.inner.seen
    # The median, the median, the empty category or else the commonest, and the marker.
    assert at[:, 0].tolist() == [[2, 1, 2, 1], [1, 1, 0, 1], [0, 0, 2, 1]]
    assert resamples.x[0, :2].tolist() == [[2, 0, 2, 1], [1, 1, 0, 0]]
    assert fitter.inner.sample.layout.names == ["a", "b", "kind", "a is empty"]
    assert (fits.unconverged, fits.error) == (1, "a message")
    assert (fitter.slow, fitter.lean, fitter.max_chunk, fitter.output) == (True, True, 7, "score")


def test_work_without_gaps_passes_untouched():
    sample = prepare(np.arange(8.0), np.arange(8.0))
    fitter, resamples = Spy().bind(sample), Resamples(np.arange(2), np.ones((2, 8)))
    fitter.refit(resamples, sample.x)
    assert fitter.inner.sample is sample
    assert fitter.inner.seen[0] is resamples
    assert fitter.inner.seen[1] is sample.x


def test_new_inputs_may_have_gaps_where_the_sample_had_none():
    x = np.arange(9.0)
    new = np.where(x == 4, NAN, x)[None, :, None]
    fitter = nbboot.Linear().bind(prepare(x, 2 * x))
    found = fitter.refit(Resamples(np.arange(1), x=new), np.array([[NAN]])).prediction
    assert found.item() == pytest.approx(
        np.polyval(np.polyfit(np.where(x == 4, 3, x), 2 * x, 1), 3)
    )


@pytest.mark.parametrize("family", FOR_NUMBERS, ids=repr)
def test_one_blank_cell_does_not_cost_a_column(family):
    speed = np.linspace(4, 25, 50)
    table = pd.DataFrame({"speed": np.where(np.arange(50) == 3, NAN, speed), "note": None})
    sample = prepare(table, 4 * speed, missing="keep")
    fitter = family.bind(sample)
    batched = fitter.refit(all_rows(), sample.x).prediction.ravel()
    twin = family.estimator(fitter.levels[0]).fit(table, 4 * speed)
    np.testing.assert_allclose(batched, 4 * speed, atol=0.2)
    np.testing.assert_allclose(twin.predict(table.assign(note="late")), batched, rtol=1e-9)


@pytest.mark.parametrize("column", [np.linspace(0, 1, 60), np.array(list("uvw") * 20)])
@pytest.mark.parametrize("family", FOR_CLASSES, ids=repr)
def test_gaps_alone_can_tell_the_class(family, column):
    empty = np.arange(60) % 5 < 2
    table = pd.DataFrame({"a": column}).mask(empty[:, None])
    sample = prepare(table, empty, missing="keep")
    fitter = family.bind(sample)
    assert ((fitter.refit(all_rows(), sample.x).prediction.ravel() > 0.5) == empty).all()
    assert family.estimator(fitter.levels[0]).fit(table, empty).score(table, empty) == 1


def test_markers_add_one_term_each_to_a_polynomial():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 3))
    y = x[:, 0] + rng.normal(size=100)
    sample = prepare(np.where(rng.random(x.shape) < 0.2, NAN, x), y, missing="keep")
    fitter = nbboot.Polynomial().bind(sample)
    assert fitter.levels == nbboot.Polynomial().grid(sample) == (0, 1, 2, 3)
    assert fitter.describe(0).df.tolist() == [1, 4 + 3, 10 + 3, 20 + 3]


def test_leave_one_out_of_a_straight_line_is_exact_with_gaps():
    rng = np.random.default_rng(0)
    x = np.where(rng.random((30, 2)).argsort(axis=0) < 10, NAN, rng.normal(size=(30, 2)))
    sample = prepare(x, rng.normal(size=30), missing="keep")
    fitter = nbboot.Linear().bind(sample)
    refitted = fitter.refit(Resamples(np.arange(30), 1 - np.eye(30)), sample.x[:, None])
    np.testing.assert_allclose(fitter.smoother().left_out[0], refitted.prediction.ravel())


def with_telling_gaps(gaps, is_text=False, classes=False):
    """The rows whose first input is empty have a target that is 10 higher, or the rare class."""
    rng, empty = np.random.default_rng(0), np.arange(120) < gaps
    first = pd.Series(rng.choice(list("uuuv"), 120) if is_text else rng.normal(size=120))
    table = pd.DataFrame({"a": first.mask(empty), "b": rng.normal(size=120)})
    y = empty | (np.arange(120) > 115) if classes else 10.0 * empty + rng.normal(0, 0.1, 120)
    return prepare(table, y, missing="keep")


@pytest.mark.parametrize("is_text", [False, True])
@pytest.mark.parametrize(
    "model", [nbboot.Logistic(0.1), nbboot.Auto("linear"), LogisticRegression(C=10)], ids=repr
)
def test_a_fit_of_classes_marks_gaps_only_if_its_own_rows_hold_enough(model, is_text):
    def at_a_gap(sample, left_out=0):
        counts = (np.arange(120) >= left_out)[None] * 1.0
        fits = as_family(model).bind(sample).refit(Resamples(np.arange(1), counts), sample.x[:3])
        return fits.prediction.mean()

    enough, few = (with_telling_gaps(n, is_text, True) for n in (LEAST_GAPS, LEAST_GAPS - 1))
    assert at_a_gap(enough) > 0.7
    assert at_a_gap(few) < 0.25
    assert at_a_gap(enough, left_out=1) < 0.25

    older = write_layout(few.layout)
    for item in older["inputs"]:
        del item["least_gaps"]
    assert at_a_gap(replace(few, layout=read_layout(older))) > 0.7


@pytest.mark.parametrize(
    "model", [nbboot.Linear(), nbboot.Polynomial(2), nbboot.Spline(3), LinearRegression()], ids=repr
)
def test_a_gap_does_not_bend_a_fit_of_a_quantity(model):
    x = np.linspace(-2, 2, 30)
    gappy, y = np.where(x == 2, NAN, x)[:, None], 4 * x
    sample = prepare(gappy, y, missing="keep")
    fit = as_family(model).bind(sample).keep(all_rows())
    np.testing.assert_allclose(fit(gappy[:-1]).ravel(), y[:-1], atol=1e-8)
    if isinstance(model, Family):
        twin = model.estimator(*model.grid(sample)).fit(gappy, y)
        np.testing.assert_allclose(twin.predict(gappy[:-1]), y[:-1], atol=1e-8)


def test_a_forest_of_classes_takes_a_few_gaps_for_the_median():
    x = np.linspace(0, 1, 60)
    forest = ForestClassifier(n_estimators=10, random_state=0)
    forest.fit(np.where(x == 1, NAN, x), np.abs(x - 0.5) < 0.2)
    assert (forest.predict_proba([NAN]) == forest.predict_proba([x[29]])).all()


@pytest.mark.parametrize("is_text", [False, True])
def test_the_coefficients_have_a_term_only_for_marked_gaps(is_text):
    few, enough = with_telling_gaps(3, is_text, classes=True), with_telling_gaps(6, is_text)
    design = np.where(np.isnan(few.x), np.nanmedian(few.x, axis=0), few.x)
    twin = LogisticRegression(C=1e12, tol=1e-10).fit(design, few.y)
    found = nbboot.Logistic(0).coefficients(few, 0)
    np.testing.assert_allclose(found.estimate[0, 0], [*twin.intercept_, *twin.coef_[0]], atol=1e-4)
    # The jackknife needs the same terms in every refit.
    found = nbboot.Linear().coefficients(enough, 0, Resamples(np.arange(2), 1 - np.eye(2, 120)))
    assert found.terms[-1] == "a is empty"
    np.testing.assert_allclose(found.estimate[..., -1], 10, atol=0.2)


def test_three_empty_cells_leave_a_logistic_model_calibrated():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(200, 3))
    y = rng.random(200) < 1 / (1 + np.exp(-x.sum(axis=1)))
    gappy = x.copy()
    gappy[[*np.flatnonzero(y)[:2], np.flatnonzero(~y)[0]], 0] = NAN
    options = {"replicates": 20, "repeats": 1, "rng": 0}
    slopes = [
        nbboot.validate(nbboot.Logistic(0), table, y, **options)
        .performance.sel(metric="calibration_slope")
        .item()
        for table in (x, gappy)
    ]
    assert slopes[1] == pytest.approx(slopes[0], abs=0.04)
