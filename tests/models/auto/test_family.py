"""`Auto` as a family, as an estimator, and inside an analysis."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

import nbboot
from nbboot import Auto
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.models.auto.learner import KINDS
from nbboot.results.schema import add_facts, add_settings
from nbboot.study.study import Plan

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "size": np.where(RNG.random(60) < 0.2, np.nan, RNG.lognormal(size=60)),
        "town": ["a", *RNG.choice(["b", "c", None], 59)],
        "day": pd.date_range("2024-01-01", periods=60),
    }
)
PRICE = TABLE["size"].fillna(3) + (TABLE["town"] == "b") + RNG.random(60)
TARGETS = {"numbers": PRICE, "two": PRICE > 2, "three": pd.qcut(PRICE, 3, ["x", "y", "z"])}


def refit(sample, counts, kinds=KINDS):
    resamples = Resamples(np.arange(len(counts)), np.array(counts, dtype=float))
    return Auto().bind(sample, kinds).refit(resamples, sample.x).prediction


def test_kinds_are_put_in_order_and_the_repr_gives_them_back():
    assert eval(repr(Auto(["trees", "linear"]))).kinds == ("linear", "trees")
    assert (repr(Auto()), Auto("kernel").kinds) == ("Auto()", ("kernel",))
    with pytest.raises(nbboot.InputError, match=r"'tree'.*'trees'"):
        Auto(["tree"])


@pytest.mark.parametrize("target", TARGETS)
def test_the_estimator_predicts_what_the_family_does(target):
    y = TARGETS[target]
    sample = prepare(TABLE, y, missing="keep")
    expected = refit(sample, [np.arange(60) >= 10])[0]  # town "a" is unseen
    for place, kind in enumerate(KINDS):
        model = clone(Auto().estimator(kind)).fit(TABLE[10:], y[10:])
        model = pickle.loads(pickle.dumps(model))
        found = getattr(model, "predict_proba", model.predict)(TABLE[["day", "town", "size"]])
        np.testing.assert_allclose(found.reshape(60, -1)[:, -sample.outputs :], expected[place])


def test_a_fit_depends_on_no_other_replicate_kind_or_unused_target():
    sample, counts = prepare(TABLE, PRICE, missing="keep"), RNG.poisson(size=(2, 60))
    together = refit(sample, counts)
    other = prepare(TABLE, PRICE.where(counts[1] > 0, -1e6), missing="keep")
    for place, kind in enumerate(KINDS):
        np.testing.assert_array_equal(refit(other, counts[1:], (kind,))[0, 0], together[1, place])


def test_a_class_that_a_resample_lacks_gets_no_probability():
    sample = prepare(TABLE, TARGETS["three"], missing="keep")
    two, one = refit(sample, [sample.y != 1, sample.y == 2])
    assert (two[..., 1] == 0).all() and (one == [0, 0, 1]).all()
    np.testing.assert_allclose(two.sum(axis=-1), 1)


@pytest.mark.parametrize("target", TARGETS)
def test_any_few_rows_give_sane_predictions(target):
    sample = prepare(TABLE, TARGETS[target], missing="keep")
    found = refit(sample, [RNG.permutation(60) < rows for rows in (1, 2, 3, 4, 4, 5, 5, 6, 7, 8)])
    assert np.abs(found).max() < 20 * sample.y.max()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("kind", "task"), [("linear", "auto"), ("blend", "regression"), ("additive", "classification")]
)
def test_scikit_learns_checks_pass(kind, task):
    exceptions = {"check_fit1d": "a vector is one input, as everywhere in nbboot"}
    model = Auto().estimator(kind, task)
    results = check_estimator(model, expected_failed_checks=exceptions, on_fail=None)
    assert len(results) > 30
    assert [found["check_name"] for found in results if found["status"] == "failed"] == []


def test_validate_finds_an_interaction_and_its_error():
    x = RNG.uniform(-1, 1, (120, 2))
    y = 3 * x[:, 0] * x[:, 1] + RNG.normal(0, 0.2, 120)
    ds = nbboot.validate(Auto(), x, y, folds=3, repeats=1, replicates=4, rng=0)
    assert (ds.complexity.values.tolist(), ds.chosen.item()) == (list(KINDS), "kernel")
    assert float(ds.performance.sel(metric="rmse")) == pytest.approx(0.22, abs=0.05)


def test_dear_fits_get_a_lean_plan_that_the_user_can_overrule():
    fitters = [Auto().bind(prepare(TABLE, PRICE, missing="keep"))]
    usual = Plan.choose(fitters)
    assert (usual.folds, usual.repeats, usual.replicates, usual.most_left_out) == (10, 4, 40, 0)
    asked = Plan.choose(fitters, folds=4, repeats=7, replicates=300)
    assert (asked.folds, asked.repeats, asked.replicates) == (4, 7, 300)


@pytest.fixture(scope="module")
def many_rows():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(13_000, 2))
    return x, x @ [1, 2] + rng.normal(size=13_000)


def test_the_linear_kind_learns_from_every_row(many_rows):
    x, y = many_rows
    model = nbboot.final_model(nbboot.select(nbboot.Auto("linear"), x, y, folds=3, rng=0))
    expected = nbboot.Linear().estimator().fit(x, y).predict(x[:50])
    np.testing.assert_allclose(model.predict(x[:50]), expected, atol=2e-3)
    np.testing.assert_allclose(
        nbboot.Auto().estimator("linear").fit(x, y).predict(x[:50]), model.predict(x[:50])
    )
    assert "fitted to 13,000 rows" in repr(model)


def test_a_result_says_which_kinds_learnt_from_fewer(many_rows):
    result = nbboot.select(nbboot.Auto(["linear", "trees"]), *many_rows, folds=3, rng=0)
    assert "of 'trees' learnt from a random 10,000 of the 13,000 rows" in result.nbboot.verdict()
    assert "a random 10,000 of 13,000 rows" in repr(
        nbboot.final_model(result.assign(chosen="trees"))
    )


def test_a_result_of_format_2_is_refitted_to_the_rows_that_it_used(many_rows):
    x, y = many_rows
    result = nbboot.select(nbboot.Auto("linear", max_rows=10_000), x, y, folds=3, rng=0)
    older = result.copy()
    add_settings(older, model="Auto(['linear'])")
    add_facts(older, learnt_rows=None)
    np.testing.assert_array_equal(*(nbboot.final_model(ds).predict(x) for ds in (result, older)))
