import tracemalloc

import numpy as np

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.models import neighbors

ONCE = Resamples(np.arange(1))


def test_copies_count_as_neighbours_and_a_large_k_takes_all_rows():
    sample = prepare(np.arange(8.0), 10 * np.arange(8.0))
    counts = np.array([[2.0, 0, 1, 0, 0, 0, 0, 1]])
    fitter = nbboot.Neighbors([1, 2, 3, 50]).bind(sample)
    found = fitter.refit(Resamples(np.arange(1), counts), np.array([[0.9]])).prediction
    assert fitter.levels == (50, 3, 2, 1)
    np.testing.assert_allclose(found.ravel(), [90 / 4, 20 / 3, 0, 0])


def test_ties_do_not_favour_the_class_that_the_table_lists_first():
    x, y = np.arange(400) % 2, np.arange(400) >= 200
    sample, family = prepare(x, y), nbboot.Neighbors(50)
    found = family.bind(sample).refit(ONCE, sample.x[:2]).prediction
    np.testing.assert_allclose(found, 0.5, atol=0.2)
    np.testing.assert_allclose(family.estimator(50).fit(x, y).predict_proba([0, 1]), 0.5, atol=0.2)


def test_the_tree_finds_the_same_rows_and_the_full_search_needs_little_memory(monkeypatch):
    rng = np.random.default_rng(0)
    sample = prepare(rng.normal(size=(4_000, 2)), rng.normal(size=4_000))
    fitter = nbboot.Neighbors([1, 9]).bind(sample)
    by_tree = fitter.refit(ONCE, sample.x).prediction
    monkeypatch.setattr(neighbors, "TREE_ROWS", np.inf)
    tracemalloc.start()
    by_search = fitter.refit(ONCE, sample.x).prediction
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(by_tree, by_search)
    assert peak < 8 * 4_000**2 / 5
