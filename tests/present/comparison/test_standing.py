"""Picking the best of many models, with the error held over all the comparisons."""

import re

import numpy as np
import pytest
from scipy import stats

import nbboot
from nbboot.report.printing import as_record
from tests.benchmarks.many_models import trial
from tests.present.pages import Read, found

QUICK = {"folds": 4, "repeats": 1, "rng": 0, "progress": False}
MODELS = {
    "flat": nbboot.Constant(),
    "line": nbboot.Linear(),
    "square": nbboot.Polynomial([2]),
    "cube": nbboot.Polynomial([3]),
}


def compared(*names, noise=None):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 80)
    y = x**2 + x + (rng.normal(0, 0.5, 80) if noise is None else noise)
    return nbboot.compare({name: MODELS[name] for name in names}, x, y, **QUICK)


@pytest.fixture(scope="module")
def four():
    return Read(compared(*MODELS))


def test_the_verdict_names_the_best_and_those_that_tie(four):
    best, second = sorted(["square", "cube"], key=lambda m: four.ds.performance.loc[m, "rmse"])
    assert four.found["best"]["model"] == best and four.found["tied"]["models"] == [second]
    assert four.found["beats"]["models"] == ["line", "flat"]
    assert four.ds.best == best and four.ds.tied.values.tolist() == [False, False, True, True]
    assert [row[:2] for row in four.table("Root mean")[1:]] == [
        [best, "best"],
        [second, "tied"],
        ["line", "worse"],
        ["flat", "worse"],
    ]
    assert as_record(four.ds)["tied"] == [best, second] and "3 comparisons" in four.methods


def test_a_clear_winner_and_no_winner():
    said = found(compared("flat", "square", "line"))
    assert said["best"]["model"] == "square" and "tied" not in said
    same = nbboot.compare(
        dict.fromkeys("abc", MODELS["line"]), range(30), np.sin(range(30)), **QUICK
    )
    assert len(found(same)["tied"]["models"]) == 2 and "beats" not in found(same)
    assert same.tied.all()


def test_each_pair_is_the_comparison_of_two_widened_for_three_rivals(four):
    two = compared("line", "cube").sel(model="cube")
    pair = four.ds.sel(model="cube", rival="line")
    np.testing.assert_allclose(pair.pair_difference, two.difference)
    wider = stats.t.ppf(1 - 0.025 / 3, 79) / stats.t.ppf(0.975, 79)
    np.testing.assert_allclose(
        pair.pair_difference_interval.diff("bound"),
        wider * two.difference_interval.diff("bound"),
        rtol=1e-6,
    )
    bounds = four.ds.pair_difference_interval
    np.testing.assert_array_equal(bounds.sel(rival="flat"), four.ds.difference_interval)
    np.testing.assert_array_equal(bounds, -bounds.values.swapaxes(0, 1)[..., ::-1])


def test_the_order_of_the_models_changes_no_finding(four):
    backward = compared(*reversed(MODELS))
    assert backward.nbboot.verdict().splitlines()[0] == four.verdict.splitlines()[0]


def test_a_slice_is_ranked_afresh(four):
    verdict = four.ds.sel(model=["flat", "line", "cube"]).nbboot.verdict()
    assert "'cube' scores best" in verdict and "'square'" not in verdict
    with pytest.raises(nbboot.InputError, match="sliced"):
        four.ds.isel(rival=[0, 1]).nbboot.verdict()


def test_an_open_top_reads_and_draws():
    noise = np.exp(2.5 * np.random.default_rng(1).normal(size=80))
    page = Read(compared("flat", "line", "square", noise=noise))
    assert np.isinf(page.ds.performance_interval.sel(metric="rmse", bound="upper")).all()
    assert "long_tail" in page.found and page.found["errors"]["metric"] == "mean absolute error"
    assert "or more" in page.text and "or more" not in page.verdict
    assert "heavy_tails" in page.cautions and "Triangles" in page.captions[0]
    assert not re.search(r"\binf|\bnan\b|n/a", page.text)


def test_among_six_equal_models_no_winner_is_declared_and_a_better_one_is_found():
    equal = [trial(seed, lead=0, folds=3, repeats=1) for seed in range(40)]
    assert sum(not ds.tied.all() for ds in equal) <= 3  # stricter than naming a sole winner
    ahead = [trial(seed, lead=1.2, folds=3, repeats=1) for seed in range(5)]
    assert all(ds.best == "input 5" and ds.tied.sum() == 1 for ds in ahead)
