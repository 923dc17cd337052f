"""Estimators pickled by releases 756a8a6 and a628ec9 load, and predict what they predicted then."""

import io
import json
import pickle
import sys

import numpy as np
import pytest
from sklearn.base import clone

from tests.models.released import later, make

PICKLES = pickle.loads((make.HERE / "estimators.pickle").read_bytes())
EXPECTED = json.loads((make.HERE / "predictions.json").read_text())
LATER = pickle.loads(later.FILE.read_bytes())
LIMITS = {"estimator": (-np.inf, np.inf), "final": (0, np.inf)}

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


@pytest.fixture(params=LATER)
def stored(request, monkeypatch):
    if "torch" in request.param:
        pytest.importorskip("torch")
    monkeypatch.setitem(sys.modules, "later", later)
    return LATER[request.param]


def test_later_estimators_and_final_models_predict_as_they_did(stored):
    for kind in stored.keys() & {"estimator", "final"}:
        pickled, expected = stored[kind]
        model = pickle.loads(pickle.dumps(pickle.loads(pickled)))
        # The limits of a final model are no part of the fit that it holds.
        found = np.clip(later.predictions(model, stored["classes"]), *LIMITS[kind])
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_later_families_and_estimators_still_fit(stored, monkeypatch):
    monkeypatch.setattr("nbboot.data.layout.LEAST_GAPS", 1)  # a new fit then marks as they did
    family = pickle.loads(stored["family"])
    if "estimator" not in stored:
        assert family.estimator(stored["level"]).alpha == stored["level"]
        return
    pickled, expected = stored["estimator"]
    loaded = pickle.loads(stored["unfitted"]), clone(pickle.loads(pickled))
    for model in family.estimator(stored["level"]), *loaded:
        found = later.predictions(model.fit(*later.table(stored["classes"])), stored["classes"])
        np.testing.assert_allclose(found, expected, atol=0.2 if family.name == "Network" else 1e-3)
