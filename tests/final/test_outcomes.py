"""The final model of survival, counts and ordered classes."""

import pickle

import numpy as np
import pandas as pd
import pytest

import nbboot
from nbboot.errors import InputError

STEPS = ["poor", "fair", "good"]


def cohort(rows=150, seed=0, censoring=3.0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.normal(size=rows), "arm": rng.choice(["a", "b"], rows)})
    ends, leaves = rng.exponential(np.exp(-table.age)), rng.exponential(censoring, rows)
    return table.assign(years=np.minimum(ends, leaves), died=(ends <= leaves) * 1)


def policies(rows=150, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.normal(size=rows), "held": rng.uniform(0.5, 8, rows)})
    return table.assign(claims=rng.poisson(table.held * np.exp(0.7 * table.age)))


def ratings(rows=150, seed=0):
    rng = np.random.default_rng(seed)
    age = rng.normal(size=rows)
    steps = np.digitize(2 * age + rng.logistic(size=rows), [-1, 1])
    return pd.DataFrame({"age": age, "rating": np.array(STEPS)[steps]})


CASES = {
    "survival": (nbboot.Cox(0), cohort, "years", {"event": "died", "horizon": 1}),
    "counts": (nbboot.Poisson(0), policies, "claims", {"exposure": "held"}),
    "ordinal": (nbboot.Ordinal(0), ratings, "rating", {"order": STEPS}),
}


def selected(task, **more):
    family, make, target, options = CASES[task]
    return nbboot.select(family, make(), target, rng=0, **options | more)


@pytest.fixture(scope="module")
def models():
    return {task: nbboot.final_model(selected(task)) for task in CASES}


@pytest.mark.parametrize("task", CASES)
def test_a_loaded_or_pickled_model_predicts_the_same(task, models, tmp_path):
    new = CASES[task][1](20, seed=1)
    selected(task).nbboot.save(tmp_path / "result.nc")
    loaded = nbboot.final_model(nbboot.load(tmp_path / "result.nc"))
    expected = models[task].predict_interval(new)
    assert list(expected.prediction) == list(models[task].predict(new))
    for model in pickle.loads(pickle.dumps(loaded)), loaded:
        pd.testing.assert_frame_equal(model.predict_interval(new), expected)


def test_risks_at_other_times_are_those_of_a_model_with_that_horizon(models):
    model, new = pickle.loads(pickle.dumps(models["survival"])), cohort(20, seed=1)
    risk = model.predict_risk(new, [2, 0, 1, 0.3])
    assert (risk[:, 1] == 0).all()
    assert (risk[:, 2] == model.predict(new)).all()
    for place, horizon in (0, 2), (3, 0.3):
        other = nbboot.final_model(selected("survival", horizon=horizon))
        np.testing.assert_allclose(risk[:, place], other.predict(new), atol=1e-8)


@pytest.mark.parametrize("times", [-1, [1, 99], "soon", [np.nan], [[1, 2]], None])
def test_times_outside_the_follow_up_are_refused(times, models):
    with pytest.raises(InputError, match="times"):
        models["survival"].predict_risk(cohort(5), times)


def test_an_expected_count_follows_the_exposure(models):
    model, new = models["counts"], policies(20, seed=1)
    rate = np.exp(model.coefficients().estimate.to_numpy() @ [np.ones(20), new.age])
    np.testing.assert_allclose(model.predict(new), rate * new.held)
    np.testing.assert_allclose(model.predict(new.iloc[3]), (rate * new.held)[3])
    renamed = new.rename(columns={"held": "term"})
    np.testing.assert_allclose(model.predict(renamed, exposure="term"), rate * new.held)
    np.testing.assert_allclose(model.predict(renamed, exposure=2.0), rate * 2)
    with pytest.raises(InputError, match="no column 'held'"):
        model.predict(renamed)
    with pytest.raises(InputError, match="above 0"):
        model.predict(new.assign(held=-1))


def test_an_exposure_that_was_an_array_must_be_given():
    table = policies()
    x, held = table[["age"]].to_numpy(), table.held.to_numpy()
    model = nbboot.final_model(nbboot.select(nbboot.Poisson(0), x, table.claims, exposure=held))
    assert model.predict(x, exposure=held).sum() == pytest.approx(table.claims.sum())
    with pytest.raises(InputError, match="validated with an array"):
        model.predict(x)


def test_ordered_classes_keep_their_order(models):
    model, new = models["ordinal"], pd.DataFrame({"age": [-3, 0, 3]})
    assert list(model.classes_) == list(model.predict(new)) == STEPS
    assert list(model.predict_proba(new).argmax(axis=1)) == [0, 1, 2]
