"""Every family equals refitting its scikit-learn twin on the materialised resample."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.base import clone, is_classifier
from sklearn.model_selection import cross_val_score

import nbboot
from nbboot.data.gaps import has_gaps_to_learn
from nbboot.data.layout import UNSEEN
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from tests.models.twins import twins_of

# Each family, with whether it is given classes.
EXACT = [
    (nbboot.Constant(), False),
    (nbboot.Constant(), True),
    (nbboot.Constant(5), False),
    (nbboot.Linear(), False),
    (nbboot.Polynomial([0, 2, 3]), False),
    (nbboot.Spline([1, 2, 5]), False),
    (nbboot.Ridge([0, 0.01, 100]), False),
    (nbboot.Logistic([0.05, 10]), True),
    (nbboot.Neighbors([1, 4, 30]), False),
    (nbboot.Neighbors([1, 4, 30]), True),
]
ALL = [*EXACT, (nbboot.Network([1, 3, 20]), False), (nbboot.Network([1, 3, 20]), True)]
# With a task in the place of that flag. Their twins are in test_proportional.py.
PROPORTIONAL = [
    (family, task)
    for kind in (nbboot.Cox, nbboot.Poisson, nbboot.Ordinal)
    for task in kind.tasks
    for family in (kind([0.05, 1, 10]), nbboot.Constant())
]

CASES = st.fixed_dictionaries(
    {
        "seed": st.integers(0, 10_000),
        "rows": st.integers(8, 40),
        "numeric": st.sampled_from([1, 2, 3, 12]),
        "categories": st.sampled_from([0, 0, 2, 5]),
        "classes": st.sampled_from([2, 3, 4]),
        "ties": st.booleans(),
        "constant": st.booleans(),
        "gaps": st.sampled_from([0, 0, 0.03, 0.3]),
        "gaps_at_points": st.booleans(),
        "scale": st.sampled_from([1, 1e-100, 1e100]),
        "changes": st.sets(st.sampled_from(["counts", "y", "x"])),
        "own_points": st.booleans(),
    }
)


def make_sample(family, classes, case, rng):
    rows, scale = case["rows"], case["scale"]
    numeric = min(case["numeric"], 3 if isinstance(family, nbboot.Polynomial) else 99)
    x = rng.normal(size=(rows, numeric))
    # The order in which equally near rows count depends on the table, and filled gaps are ties.
    ties, gaps = (case[k] * (not isinstance(family, nbboot.Neighbors)) for k in ("ties", "gaps"))
    table = pd.DataFrame(scale * (np.round(x) if ties else x)).add_prefix("x")
    if case["constant"]:
        table["same"] = 0.1 * scale
    if case["categories"]:
        table["kind"] = rng.choice(list("abcde")[: case["categories"]], rows)
    y = x[:, 0] ** 2 + rng.normal(size=rows)
    table = table.mask(rng.random(table.shape) < gaps)
    if isinstance(classes, str):
        steps, event = pd.qcut(y, 4, labels=False), np.arange(rows) % case["classes"]
        event[y.argmin()] = 1
        parts = {"event": event, "positive": 1, "horizon": 2} if classes == "survival" else {}
        return prepare(table, steps, task=classes, missing="keep", **parts)
    if classes:
        y = pd.qcut(y, case["classes"], labels=False)
        return prepare(table, y, task="classification", missing="keep")
    return prepare(table, y * scale, missing="keep")


def make_work(family, classes, case, count):
    """A sample, resamples of it, and points that include new inputs and an unseen category."""
    rng = np.random.default_rng(case["seed"])
    sample = make_sample(family, classes, case, rng)
    rows, numeric = len(sample), sample.layout.numeric
    spans = np.fmax.reduce(sample.x) - np.fmin.reduce(sample.x)

    def new_rows(shape):
        x = sample.x[rng.integers(rows, size=shape)]
        return x + rng.normal(size=x.shape) * spans * numeric / 10

    parts = {
        "counts": rng.multinomial(rows, np.full(rows, 1 / rows), count).astype(float),
        "y": sample.y[rng.integers(rows, size=(count, rows))],
        "x": new_rows((count, rows)),
    }
    at = new_rows((count, 6) if case["own_points"] else 6)
    at[..., 0, ~numeric] = UNSEEN
    if case["gaps_at_points"]:
        at[rng.random(at.shape) < 0.2] = np.nan
    changes = {name: parts[name] for name in case["changes"]}
    return sample, Resamples(np.arange(count), **changes), at


def twin_prediction(twin, sample, rows, at):
    (x, y), decode = rows, sample.layout.decode
    if not sample.has_classes:
        return clone(twin).fit(decode(x), y).predict(decode(at))[:, None]
    if np.ptp(y) == 0:
        return np.tile(sample.targets(y[:1]), (len(at), 1))
    twin = clone(twin).fit(decode(x), y.astype(int).astype(str))
    every_class = np.eye(len(sample.labels))[twin.classes_.astype(int)]
    return (twin.predict_proba(decode(at)) @ every_class)[:, -sample.outputs :]


@pytest.mark.parametrize(("family", "classes"), EXACT, ids=repr)
@given(case=CASES)
def test_batches_equal_the_twin(family, classes, case):
    sample, resamples, at = make_work(family, classes, case, 2)
    fitter = family.bind(sample)
    fits = fitter.refit(resamples, at)
    assert fits.unconverged == 0
    rows, points = resamples.materialise(sample, 1), at[1] if at.ndim == 3 else at
    layout = fitter.sample.layout
    # Copies of a few gaps earn no marker, which the twin cannot know.
    in_table, in_resample = (has_gaps_to_learn(layout, x) for x in (sample.x, rows[0]))
    assume((in_table >= in_resample).all())
    for level, found in zip(fitter.levels, fits.prediction[1], strict=True):
        for twin in twins_of(family, level):
            expected = twin_prediction(twin, sample, rows, points)
            size = np.abs(sample.y).max() + np.abs(expected).max()
            np.testing.assert_allclose(found, expected, atol=1e-6 * size)


@pytest.mark.parametrize(("family", "classes"), ALL + PROPORTIONAL, ids=repr)
@settings(max_examples=12)
@given(case=CASES)
def test_a_fit_depends_on_neither_its_chunk_nor_the_other_levels(family, classes, case):
    sample, resamples, at = make_work(family, classes, case, 5)
    fitter = family.bind(sample)
    together = fitter.refit(resamples, at).prediction
    assert np.isfinite(together).all()
    place = len(fitter.levels) // 2
    single = pickle.loads(pickle.dumps(family.bind(sample, fitter.levels[place : place + 1])))
    alone = single.refit(resamples[3:4], at[3:4] if at.ndim == 3 else at).prediction
    size = np.abs(sample.y).max() + np.abs(alone).max()
    np.testing.assert_allclose(alone[0, 0], together[3, place], atol=1e-6 * size)


@pytest.mark.parametrize(("family", "classes"), ALL + PROPORTIONAL, ids=repr)
@settings(max_examples=12)
@given(case=CASES)
def test_criteria_are_finite_or_absent_for_a_reason(family, classes, case):
    fitter = family.bind(make_work(family, classes, case, 1)[0])
    found = fitter.describe(0)
    parts = {"df": [found.df], "log_evidence": [found.log_evidence]}
    for name, values in {**parts, "bits": [found.model_bits, found.data_bits]}.items():
        if name not in found.absent:
            assert np.shape(values)[1:] == (len(fitter.levels),)
            assert np.isfinite(values).all()


@pytest.mark.parametrize(("family", "classes"), ALL, ids=repr)
def test_twins_survive_pickling_and_repr_rebuilds_the_family(family, classes):
    x = np.random.default_rng(0).normal(size=(30, 2))
    y = np.where(x[:, 0] > x[:, 1] ** 2, "yes", "no") if classes else x[:, 0] * x[:, 1]
    levels = family.grid(prepare(x, y))
    twin = family.estimator(np.array(levels)[0]).fit(x, y)
    assert is_classifier(twin) == classes
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(twin)).predict(x), twin.predict(x))
    assert vars(eval(f"nbboot.{family!r}")) == vars(family)


@pytest.mark.parametrize("task", ["auto", "classification"])
def test_a_twin_for_either_task_can_be_scored_as_a_classifier(task):
    x = np.random.default_rng(0).normal(size=(60, 2))
    twin = nbboot.Neighbors().estimator(5, task=task)
    assert cross_val_score(twin, x, x[:, 0] > 0, scoring="roc_auc", cv=3).min() > 0.9


@pytest.mark.parametrize(("family", "classes"), ALL, ids=repr)
def test_an_omitted_row_has_no_say_however_wild(family, classes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 2))
    y = x[:, 0] + rng.normal(size=40)
    sample = prepare(x, y > 0 if classes else y)
    wild = replace(sample, x=np.vstack([[1e9, -1e9], x[1:]]))
    resamples = Resamples(np.arange(2), np.tile(np.arange(40) > 0, (2, 1)) * 1.0)
    tame, found = (family.bind(s).refit(resamples, x[1:]).prediction for s in (sample, wild))
    np.testing.assert_allclose(found, tame, atol=1e-6)
