"""Estimators pickled by release 756a8a6 load, and predict what they predicted then."""

import io
import json
import pickle

import numpy as np
import pytest

from tests.models.released import make

PICKLES = pickle.loads((make.HERE / "estimators.pickle").read_bytes())
EXPECTED = json.loads((make.HERE / "predictions.json").read_text())

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.mark.parametrize("name", PICKLES)
def test_a_fitted_pickle_predicts_as_it_did(name):
    found = make.predictions(pickle.loads(PICKLES[name][1]), EXPECTED[name]["classes"])
    np.testing.assert_allclose(found, EXPECTED[name]["values"], rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("name", PICKLES)
def test_an_unfitted_pickle_still_fits(name):
    classes = EXPECTED[name]["classes"]
    estimator = pickle.loads(PICKLES[name][0]).fit(*make.training(classes))
    tolerance = 0.2 if "network" in name else 1e-6  # its path downhill depends on rounding
    found = make.predictions(estimator, classes)
    np.testing.assert_allclose(found, EXPECTED[name]["values"], atol=tolerance)


def test_the_pickles_name_every_class_that_the_release_could_store():
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith("nbboot"):
                named.add(name)
            return super().find_class(module, name)

    for _, fitted in PICKLES.values():
        Recorder(io.BytesIO(fitted)).load()
    assert named == {
        *("PolynomialRegressor", "SplineRegressor", "NeighborsRegressor", "NeighborsClassifier"),
        *("NetworkRegressor", "NetworkClassifier", "Terms", "Encoder", "Standardiser", "ByTarget"),
        *("Layout", "Input"),
    }
