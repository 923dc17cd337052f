"""The average of `Auto`'s kinds, and the choice that presumes it."""

import numpy as np
import pytest

import nbboot
from nbboot.data.prepare import prepare
from nbboot.models.auto.family import fit_kinds
from nbboot.stats.choice import Rule
from nbboot.stats.error_interval import shared_training_inflation


def bent(rows, bend, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (rows, 3))
    return x, x @ [1, -1, 0.5] + bend * np.sin(4 * x[:, 0]) + rng.normal(0, 0.5, rows)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_shares_fall_with_the_cube_of_the_held_out_loss(classes):
    (x, y), (new, _) = bent(120, 1), bent(30, 1, seed=1)
    if classes:
        y = np.array(list("abc"))[np.digitize(y, [-0.4, 0.6][: classes - 1])]
    sample = prepare(x, y)
    kinds = fit_kinds(sample)
    parts = [kinds[name] for name in ("linear", "kernel", "trees")]
    shares = [np.square(part.held_out - sample.targets()).mean() ** -3 for part in parts]
    expected = np.average([part.predict(new) for part in parts], axis=0, weights=shares)
    np.testing.assert_allclose(kinds["average"].predict(new), expected, atol=1e-10)


def test_the_shares_count_each_row_by_its_weight():
    (x, y), (new, _) = bent(120, 1), bent(30, 1, seed=1)
    weights = np.where(np.abs(x[:, 0]) < 0.2, 8.0, 1.0)
    kinds = fit_kinds(prepare(x, y, weights=weights))
    parts = [kinds[name] for name in ("linear", "kernel", "trees")]
    shares = [(weights @ np.square(part.held_out[:, 0] - y)) ** -3 for part in parts]
    expected = np.average([part.predict(new) for part in parts], axis=0, weights=shares)
    np.testing.assert_allclose(kinds["average"].predict(new), expected, atol=1e-10)


def test_an_exact_part_counts_alone():
    (x, _), (far, _) = bent(60, 0), bent(20, 0, seed=1)
    model = nbboot.Auto().estimator("average").fit(x, x @ [4, 1, -2])
    np.testing.assert_allclose(model.predict(9 * far), 9 * far @ [4, 1, -2], atol=1e-7)


@pytest.mark.parametrize(
    ("gaps", "spreads", "chosen"),
    [
        ([0.005, 0.3], [0.02, 0.02], 0),  # a little worse, but surely no more
        ([0.005, -0.2], [0.02, 0.02], 1),  # as good as the presumed one, but another is far better
        ([0.02, -0.2], [0.02, 0.02], 1),
        ([-0.05, 0.3], [0.5, 0.02], 2),  # better, but by luck for all one knows
        ([-0.08, 0.3], [0.5, 0.02], 0),
        ([np.nan, 0.3], [0.5, 0.02], 2),
    ],
)
def test_a_simpler_level_must_be_clearly_as_good(gaps, spreads, chosen):
    """On 100 rows, a gap's standard error is a tenth of its spread."""
    signs, ones = np.resize([1, -1], 100), np.ones(100)
    losses = [1 + gap + spread * signs for gap, spread in zip(gaps, spreads, strict=True)]
    assert Rule(1e-20, presumed=2)(np.array([*losses, ones]), ones, ones) == chosen


def test_a_presumed_level_that_one_wild_row_makes_hopeless_does_not_stand():
    losses, ones = np.ones((2, 100)), np.ones(100)
    losses[1, 0] = 200
    assert Rule(1e-20, presumed=1)(losses, ones, ones) == 0


def test_a_ring_of_pairs_tells_the_same_covariance_on_average():
    rng, apart = np.random.default_rng(0), np.abs(np.subtract.outer(*[np.arange(10)] * 2))
    ring, found = np.where((apart == 1) | (apart == 9), 0, np.nan), []
    for effects in rng.normal(0.1, 0.04, (1500, 1, 10, 10)):
        effects = effects + effects.mT
        found.append([shared_training_inflation(effects + mask, 1) ** 2 - 1 for mask in (0, ring)])
    np.testing.assert_allclose(np.mean(found, axis=0), 88 * 2 * 0.04**2, rtol=0.04)


@pytest.mark.parametrize(("bend", "says_line"), [(0.3, True), (1, False)])
def test_the_verdict_says_when_a_line_would_do(bend, says_line):
    model = nbboot.Auto(["linear", "average"])
    ds = nbboot.validate(model, *bent(100, bend), repeats=1, replicates=2, rng=0)
    assert ds.chosen.item() == "average"
    assert ("straight line" in ds.nbboot.verdict()) == says_line


def test_the_verdict_says_so_whichever_kind_is_chosen():
    model = nbboot.Auto(["linear", "kernel"])
    ds = nbboot.validate(model, *bent(80, 2), folds=3, repeats=1, replicates=2, rng=0)
    assert ds.chosen == "kernel" and "straight line" not in ds.nbboot.verdict()
    ds = ds.copy(deep=True)
    ds["tied"].values[:] = True
    assert "'kernel', though a straight line" in ds.nbboot.verdict()


def test_a_selection_names_a_line_that_would_do_even_if_three_rivals_score_better():
    ds = nbboot.select(nbboot.Auto(), *bent(40, 0), folds=3, repeats=1, rng=0)
    ds.score.loc["cv"], ds["chosen"] = [1.03, 1.01, 0.99, 1.5, 1.02, 1], "average"
    ds["tied"].values[:] = ds.complexity == "kernel"
    assert "'linear'" in ds.nbboot.verdict()


def test_a_clear_line_is_chosen_over_the_average():
    x, _ = bent(60, 0)
    assert nbboot.select(nbboot.Auto(), x, x @ [4, 1, -2], repeats=1, rng=0).chosen == "linear"
