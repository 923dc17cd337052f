"""An outcome that the package does not know goes through the pipeline, beside a slow twin.

It is counts with an exposure: the coded target has two columns, and the loss is not squared.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.special import xlogy
from scipy.stats import poisson
from sklearn.metrics import mean_poisson_deviance

import nbboot
from nbboot import pipeline
from nbboot.data.layout import Layout
from nbboot.data.prepare import Subgroups
from nbboot.data.sample import Sample
from nbboot.engine.runner import Engine
from nbboot.outcomes.base import Outcome
from nbboot.outcomes.choose import OUTCOMES
from nbboot.outcomes.words import NUMBER_WORDS
from nbboot.questions import run
from nbboot.stats.error_interval import positive
from nbboot.stats.metrics import MeanLoss
from tests.present.pages import Read

ROWS, BANDS = 30, (1, 2, 6)


@dataclass(frozen=True)
class Counts(Outcome):
    """A prediction is a rate."""

    task, columns = "counts", ("count", "exposure")
    loss_metric = error_metric = headline_metric = "deviance"
    loss_name = loss_title = "deviance"
    words = NUMBER_WORDS

    @classmethod
    def code(cls, column, positive, rows):
        return column.to_numpy(dtype=float), cls()

    def observed(self, targets):
        return targets[:, :1] / targets[:, 1:]

    def loss(self, targets, prediction):
        count, expected = targets[..., 0], targets[..., 1] * prediction[..., 0]
        return 2 * (xlogy(count, count / expected) - count + expected)

    def guess(self, targets, counts):
        totals = counts @ targets
        return totals[..., :1] / totals[..., 1:]

    def deviance(self, targets, fitted, rounding):
        return -2 * poisson.logpmf(targets[:, 0], targets[:, 1] * fitted[..., 0]).sum(axis=-1)

    def metrics(self, threshold):
        return [MeanLoss("deviance", self.loss, positive)]


class Bands(nbboot.Family):
    """One rate in each of some equal bands of an input between 0 and 1."""

    def check(self, sample):
        assert sample.outcome.task == "counts"

    def grid(self, sample):
        return BANDS

    def fit_predict(self, level, x, y, weights, at):
        totals = (np.floor(at * level) == np.floor(x.mT * level)) * weights[:, None] @ y
        return totals[..., :1] / totals[..., 1:]


rng = np.random.default_rng(3)
X, EXPOSURE = (np.arange(ROWS) + 0.5) / ROWS, rng.uniform(1, 6, ROWS)
COUNT = rng.poisson(EXPOSURE * (2 + 3 * X))
EVERY = np.arange(ROWS)


def analysed(analysis, kind):
    """Each row is a fold, so the twin needs to know nothing of the draws."""
    frame = pd.DataFrame({"x": X})
    y, outcome = Counts.code(pd.DataFrame([COUNT, EXPOSURE]).T, None, EVERY)
    sample = Sample(X[:, None], y, Layout.learn(frame, True), EVERY, outcome=outcome)
    by, metrics = Subgroups.read(frame, EVERY % 2), outcome.metrics(0.5)
    options = pipeline.Options(folds=ROWS, replicates=20, metrics=metrics, by=by)
    with Engine(0) as engine:
        found = analysis(Bands(), sample, options, engine)
    call = run.call(kind, sample, "counts", "keep", None, None)
    return pipeline.as_result(kind, sample, call | found)


def loss(bands, row, left_out):
    same = [i for i in EVERY if int(X[i] * bands) == int(X[row] * bands) and i not in left_out]
    rate = COUNT[same].sum() / EXPOSURE[same].sum()
    return mean_poisson_deviance([COUNT[row]], [rate * EXPOSURE[row]])


def choice(without=()):
    """The fewest bands within 0.55 paired standard errors of the best."""
    rows = [row for row in EVERY if row not in without]
    losses = np.array([[loss(bands, row, (row, *without)) for row in rows] for bands in BANDS])
    excess = losses - losses[losses.mean(axis=1).argmin()]
    near = excess.mean(axis=1) <= 0.55 * excess.std(axis=1, ddof=1) / np.sqrt(len(rows))
    return BANDS[near.argmax()]


def test_levels_are_scored_and_chosen_by_its_loss():
    ds = analysed(pipeline.selection, "selection")
    trained = [np.mean([loss(bands, row, ()) for row in EVERY]) for bands in BANDS]
    held_out = [np.mean([loss(bands, row, [row]) for row in EVERY]) for bands in BANDS]
    scores = ds.score.sel(criterion=["train", "cv", "loo"])
    np.testing.assert_allclose(scores, [trained, held_out, held_out])
    assert ds.chosen == choice() > 1
    np.testing.assert_array_equal(ds.y.sel(column="exposure"), EXPOSURE)


def test_the_headline_is_its_nested_loss_beside_its_own_guess():
    ds = analysed(pipeline.validation, "validation").sel(metric="deviance")
    nested = np.array([loss(choice([row]), row, [row]) for row in EVERY])
    flat = np.mean([loss(1, row, [row]) for row in EVERY])
    assert ds.performance.item() == pytest.approx(nested.mean())
    assert ds.performance_interval[0] < nested.mean() < ds.performance_interval[1]
    assert ds.estimates.sel(scheme="baseline").item() == pytest.approx(flat)
    assert ds.improvement.item() == pytest.approx(1 - nested.mean() / flat)
    np.testing.assert_allclose(ds.subgroup_performance, [nested[::2].mean(), nested[1::2].mean()])
    assert not {"bias2", "importance", "confusion", "calibration"} & set(ds.variables)


def test_one_line_in_the_list_gives_it_a_verdict_and_a_page(monkeypatch):
    monkeypatch.setitem(OUTCOMES, "counts", Counts)
    ds = analysed(pipeline.validation, "validation")
    page = Read(ds)
    assert page.found["error"]["error"].value == ds.performance.item()
    assert page.figures and not page.soup.select("#split")
