"""A network is described in the methods, and its weights give its predictions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import nbboot
from nbboot.errors import InputError
from nbboot.present import findings
from tests.present.test_equation import OF, ORDERED, SURVIVAL, TABLE, predicted

QUICK = {"folds": 3, "repeats": 1, "rng": 0}
ENDINGS = np.where(OF.died, np.where(OF.w > 1.2, "died", "moved"), "censored")


def by_hand(weights, rows):
    terms = pd.get_dummies(rows.fillna(weights["fill"]).infer_objects(), prefix_sep=" = ")
    terms = terms.join(rows.isna().add_suffix(" is empty")).assign(intercept=1)
    hidden, output = weights["hidden"], weights["output"]
    units = np.tanh(terms.reindex(columns=hidden.index, fill_value=0).astype(float) @ hidden)
    return (units.assign(intercept=1) @ output).to_numpy()


def risk(weights, scores):
    steps = weights["baseline"].loc[:0.5].to_numpy() * np.exp(scores)[:, None]
    if scores.shape[1] == 1:
        return 1 - np.exp(-steps.sum(axis=(1, 2)))
    steps /= np.maximum(steps.sum(axis=2, keepdims=True), 1)
    left = np.cumprod(1 - steps.sum(axis=2), axis=1)
    return steps[:, 0, 0] + (steps[:, 1:, 0] * left[:, :-1]).sum(axis=1)


def shares(weights, scores):
    return np.diff(expit(weights["thresholds"].to_numpy() - scores), prepend=0, append=1)


@pytest.mark.parametrize(
    ("target", "options", "link"),
    [
        ("number", {"weights": OF.w}, lambda _, scores: scores[:, 0]),
        ("two", {}, lambda _, scores: softmax(scores, axis=1)),
        ("three", {}, lambda _, scores: softmax(scores, axis=1)),
        ("count", {"exposure": OF.w}, lambda _, scores: np.exp(scores[:, 0])),
        ("three", ORDERED, shares),
        ("time", SURVIVAL, risk),
        ("time", SURVIVAL | {"event": ENDINGS, "positive": "died"}, risk),
    ],
)
def test_the_weights_give_the_predictions_and_the_methods_count_them(target, options, link):
    ds = nbboot.select(nbboot.Network(2), TABLE, OF[target], **options, **QUICK)
    weights = nbboot.final_model(ds).weights()
    found = link(weights, by_hand(weights, TABLE))
    np.testing.assert_allclose(found, predicted(ds, TABLE), atol=1e-8)
    outputs = weights["output"].shape[1] - (target in ("two", "three") and not options)
    assert f" {weights['hidden'].size + 3 * outputs} weights" in findings.methods(ds)
    assert ("Levenberg" if outputs == 1 else "L-BFGS") in findings.methods(ds)


def test_a_pickled_network_keeps_them_and_another_model_has_none():
    ds = nbboot.select(nbboot.Network(1, decay=0.25), TABLE.year, OF.number, **QUICK)
    assert "decay was 0.25" in findings.methods(ds)
    assert pickle.loads(pickle.dumps(nbboot.final_model(ds))).weights()["hidden"].shape == (2, 1)
    with pytest.raises(InputError, match="no weights"):
        nbboot.final_model(nbboot.select(nbboot.Linear(), TABLE, OF.number, **QUICK)).weights()


def test_the_methods_give_a_torch_models_layers():
    nn = pytest.importorskip("torch").nn

    def build(inputs, outputs):
        return nn.Sequential(nn.Linear(inputs, 3), nn.ReLU(), nn.Linear(3, outputs))

    ds = nbboot.select(nbboot.Torch(build, epochs=3), TABLE.year, OF.number, **QUICK)
    assert "10 weights" in (methods := findings.methods(ds))
    assert "Linear(1, 3), ReLU and Linear(3, 1)" in methods
