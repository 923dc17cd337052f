"""Models pickled by commit a628ec9 load, and give the figures that they gave then."""

import pickle

import numpy as np
import pytest

from tests.final import released

STORED = pickle.loads(released.FILE.read_bytes())

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.mark.parametrize("name", STORED)
def test_it_predicts_as_it_did(name):
    pickled, expected = STORED[name]
    np.testing.assert_allclose(released.figures(pickle.loads(pickled)), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["spline", "logistic"])
def test_it_takes_gaps_and_can_be_tested(name):
    model, (X, y) = pickle.loads(STORED[name][0]), released.table(40, 2, name == "logistic")
    known, empty = (
        model.predict_interval(rows).eval("upper - lower").mean()
        for rows in (X, X.assign(size=np.nan))
    )
    assert empty > 1.2 * known
    assert model.evaluate(X, y).attrs["kind"] == "evaluation"
