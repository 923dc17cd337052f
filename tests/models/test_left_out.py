"""One Newton step for each row, against a refit without each row."""

import numpy as np
import pytest

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.models.fitter import all_rows
from nbboot.results.schema import facts_of
from tests.models.test_proportional import FAMILIES, draw

ROWS = 240
CUTS = {"two classes": [0], "three classes": [-0.7, 0.7]}


def table(kind, rows=ROWS):
    """The family, inputs of which one row is far out, the target and its options."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 5))
    score = 0.7 * x[:, 0] - 0.4 * x[:, 1]
    x[0, 2] = 30
    if kind in CUTS:
        y = np.digitize(score + rng.logistic(size=rows), CUTS[kind])
        return nbboot.Logistic, x, y, {"task": "classification"}
    return FAMILIES[kind], x, *draw(kind, score, rng)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", [*FAMILIES, *CUTS])
def test_a_step_removes_the_optimism_that_refits_do(kind, weighted):
    family, x, y, options = table(kind)
    weights = np.random.default_rng(1).uniform(0.5, 2, ROWS) if weighted else None
    sample = prepare(x, y, weights=weights, **options)
    fitter, each = family([0, 1, 30]).bind(sample), Resamples(np.arange(ROWS), 1 - np.eye(ROWS))
    exact = fitter.refit(each, sample.x[:, None]).prediction[:, :, 0].swapaxes(0, 1)
    nearly = fitter.nearly_left_out(all_rows().weights(sample)[0])
    np.testing.assert_allclose(nearly[:, 0], exact[:, 0], atol=1e-3)
    training, refitted, stepped = (
        np.average(sample.outcome.loss(sample.targets(), one), -1, sample.score_weights)
        for one in (fitter.refit(all_rows(), sample.x).prediction[0], exact, nearly)
    )
    # Cox's baseline is only moved as a whole.
    share = 0.15 if family is nbboot.Cox else 0.05
    np.testing.assert_allclose(stepped - training, refitted - training, rtol=share)


@pytest.mark.parametrize("kind", ["cox", "three classes"])
def test_a_slow_model_has_the_criterion_without_a_fit_for_each_row(kind):
    family, x, y, options = table(kind, 900)
    ds = nbboot.select(family(), x, y, **options, rng=0)
    assert facts_of(ds)["fits"] < 900
    np.testing.assert_allclose(ds.score.loc["loo"], ds.score.loc["cv"], rtol=0.02)


def test_a_step_is_not_trusted_with_few_rows_for_each_coefficient():
    for kind in "poisson", "two classes":
        family, x, y, options = table(kind, 30)
        assert family().bind(prepare(x, y, **options)).nearly_left_out(np.ones(30)) is None
