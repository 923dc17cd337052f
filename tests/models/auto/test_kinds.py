"""Each kind on data whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from nbboot.data.prepare import prepare
from nbboot.models.auto.family import fit_kinds
from nbboot.models.auto.learner import KINDS


def fit(x, y, kinds=KINDS, weights=None, **options):
    return fit_kinds(prepare(x, y, missing="keep", **options), weights, kinds)


def unexplained(kind, x, truth):
    return np.mean((kind.predict(x)[:, 0] - truth) ** 2) / truth.var()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_plane_is_found_exactly_and_goes_on_past_the_data(rng):
    x, far = rng.lognormal(size=(60, 3)), rng.normal(size=(50, 3)) * 30
    kinds = fit(x, 100 + x @ [4, 1, -2])
    assert unexplained(kinds["linear"], far, 100 + far @ [4, 1, -2]) < 1e-15
    for name in ("additive", "kernel"):
        assert unexplained(kinds[name], far, 100 + far @ [4, 1, -2]) < 1e-4


@pytest.mark.parametrize(
    ("kind", "truth", "most"),
    [
        ("additive", lambda x: np.sin(3 * x[:, 0]) + x[:, 1] ** 2, 1e-4),
        ("kernel", lambda x: np.sin(2 * x[:, 0] * x[:, 1]), 1e-3),
        ("linear", lambda x: np.exp(3 * x[:, 0] - x[:, 1]), 1e-6),
        ("trees", lambda x: 3.0 * ((x[:, 0] > 0.2) & (x[:, 1] < 0.3)) + (x[:, 2] > 0), 0.03),
    ],
)
def test_each_kind_is_near_exact_on_its_own_shape(rng, kind, truth, most):
    x, new = rng.uniform(-1, 1, (200, 3)), rng.uniform(-0.9, 0.9, (500, 3))
    assert unexplained(fit(x, truth(x), [kind], task="regression")[kind], new, truth(new)) < most


def test_a_noisy_trend_goes_on_in_time(rng):
    day = np.arange(150.0)
    y = 0.1 * day - 5 + np.sin(day / 4) + rng.normal(0, 0.5, 150)
    for kind in fit(day, y, KINDS[:3], time=day).values():
        assert kind.predict(np.array([[250.0]])).item() == pytest.approx(20, abs=2)


def test_a_wild_value_in_a_thin_tail_is_not_followed(rng):
    x = rng.lognormal(size=(150, 2))
    y = np.exp(0.5 * x[:, 0].clip(0, 4) + rng.normal(0, 0.3, 150))
    for kind in fit(x, y, KINDS[1:]).values():
        assert 0 < kind.predict(np.array([[1e9, 1]])).item() < 2 * y.max()


def test_gaps_are_filled_and_learnt_from(rng):
    frame = pd.DataFrame({"a": rng.normal(size=200), "k": rng.choice(["u", "v", None], 200)})
    frame.loc[::3, "a"] = np.nan
    y = frame["a"].fillna(5) + 3 * frame["k"].isna() + rng.normal(0, 0.1, 200)
    at = np.array([[np.nan, 0], [1, np.nan], [np.nan, np.nan], [1, 1]])
    for kind in fit(frame, y).values():
        np.testing.assert_allclose(kind.predict(at)[:, 0], [5, 4, 8, 1], atol=0.4)


@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_are_near_the_true_ones(rng, classes):
    def truth(x):  # with four classes, the middle ones lie between the others
        return softmax(
            1.5 * x[:, :1] * np.arange(classes) - np.array([0, 0, 1.5, 4.5])[:classes], 1
        )

    x, new = rng.normal(size=(500, 3)), rng.normal(size=(1_000, 3))
    y = (rng.random((500, 1)) > truth(x).cumsum(axis=1)).sum(axis=1)
    for name, kind in fit(x, y, task="classification").items():
        p = kind.predict(new)
        miss = np.abs(p - truth(new)[:, -p.shape[1] :]).mean()
        assert miss < (0.04 if name == "linear" else 0.08), name  # the truth is linear


def test_noise_gets_no_bold_probabilities(rng):
    x, new = rng.normal(size=(2, 120, 10))
    for name, kind in fit(x, rng.random(120) < 0.5).items():
        assert kind.predict(new).std() < 0.12, name


def test_held_out_losses_are_near_those_on_new_rows(rng):
    ratios = []
    for _ in range(6):
        x, noise = rng.normal(size=(1_150, 5)), rng.normal(size=1_150)
        y = x[:, 0] + np.sin(2 * x[:, 1]) + noise
        kinds = fit(x, y, weights=np.arange(1_150) < 150).values()
        losses = np.array([(kind.held_out[:, 0] - y) ** 2 - noise**2 + 1 for kind in kinds])
        ratios.append(losses[:, :150].mean(axis=1) / losses[:, 150:].mean(axis=1))
    np.testing.assert_allclose(np.mean(ratios, axis=0), 1, atol=0.1)


def test_copies_of_rows_do_not_pass_for_signal(rng):
    x, y = rng.normal(size=(60, 4)), rng.normal(size=60)
    counts = rng.integers(1, 6, 60)
    weighted, copied = fit(x, y, weights=counts), fit(x.repeat(counts, 0), y.repeat(counts))
    for name in KINDS:
        np.testing.assert_allclose(weighted[name].predict(x), copied[name].predict(x))
        assert np.mean((weighted[name].fitted[:, 0] - y) ** 2) > 0.4 * y.var()


def test_repeated_measurements_are_not_taken_for_copies(rng):
    dose = np.repeat(np.arange(15.0), 30)
    p = expit(dose - 7)
    fitted = fit(dose, rng.random(450) < p, ["linear"])["linear"].fitted[:, 0]
    assert np.abs(fitted - p).max() < 0.08


@pytest.mark.parametrize("classes", [False, True])
def test_rows_of_one_group_do_not_pass_for_signal(rng, classes):
    group = np.repeat(np.arange(30), 8)
    x = rng.normal(size=(30, 6))[group] + rng.normal(0, 0.02, (240, 6))
    y = rng.normal(size=30)[group] + rng.normal(0, 0.1, 240)
    y = (y > 0) * 1.0 if classes else y
    new = rng.normal(size=(300, 6))
    for name, kind in fit(x, y, groups=group).items():
        assert np.mean((kind.held_out[:, 0] - y) ** 2) > 0.65 * y.var(), name
        assert kind.predict(new).var() < 0.35 * y.var(), name


def test_the_order_of_the_rows_changes_nothing(rng):
    x, order = rng.normal(size=(50, 2)), rng.permutation(50)
    y = x[:, 0] ** 2 + rng.normal(size=50)
    first, second = fit(x, y), fit(x[order], y[order])
    for name in KINDS:
        np.testing.assert_array_equal(first[name].held_out[order], second[name].held_out)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_units_and_constant_columns_change_nothing(rng, unit):
    x = rng.normal(size=(50, 2))
    y = x[:, 0] ** 2 + rng.normal(size=50)
    more = np.column_stack([x * unit, np.ones(50), np.resize([0.3, 0.1 + 0.2], 50)])
    first, second = fit(x, y), fit(more, y * unit)
    for name in KINDS:
        np.testing.assert_allclose(second[name].fitted / unit, first[name].fitted, atol=1e-5)


def test_a_wide_table(rng):
    x = rng.normal(size=(380, 300))
    y = 3 * x[:, 7] + np.abs(x[:, 200]) + rng.normal(0, 0.3, 380)
    kinds = fit(x, y, weights=np.arange(380) < 80)
    assert unexplained(kinds["linear"], x[80:], y[80:]) < 1
    assert unexplained(kinds["blend"], x[80:], y[80:]) < 0.15


def test_many_rows_use_landmarks(rng):
    x, new = rng.uniform(-1, 1, (2, 1_300, 2))
    y = np.sin(4 * x[:, 0] * x[:, 1]) + rng.normal(0, 0.1, 1_300)
    kernel = fit(x, y, ["kernel"])["kernel"]
    assert unexplained(kernel, new, np.sin(4 * new[:, 0] * new[:, 1])) < 0.005
    assert np.mean((kernel.held_out[:, 0] - y) ** 2) == pytest.approx(0.011, rel=0.15)


def test_fifty_classes(rng):
    y, centres = np.arange(500) % 50, 3 * rng.normal(size=(50, 6))
    x = centres[y] + rng.normal(size=(500, 6))
    kinds = fit(x, y, weights=np.arange(500) < 300, task="classification")
    for name, kind in kinds.items():
        np.testing.assert_allclose(kind.held_out.sum(axis=1), 1)
        assert np.mean(kind.held_out[300:].argmax(axis=1) == y[300:]) > 0.6, name


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_rounding_changes_no_choice(rng, classes):
    """Coarse inputs and their mirror images tie at many splits, and each sum is moved as another
    processor's order of adding would move it."""
    x = rng.integers(0, 4, (120, 4)) * 1.0
    x = np.column_stack([x, -x[:, 0], rng.random(120) < 0.1, rng.normal(size=120)])
    y = x[:, 0] * x[:, 1] + 9 * (x[:, 0] > 1) + rng.normal(size=120)
    y = pd.qcut(y, classes, labels=False) if classes else y
    task, new = "classification" if classes else "regression", rng.uniform(0, 3, (200, 7))
    first = fit(x, y, task=task)
    second = fit(x, y, weights=1 + 1e-14 * rng.normal(size=120), task=task)
    for name in KINDS:
        expected = first[name].predict(new)
        np.testing.assert_allclose(second[name].predict(new), expected, atol=1e-6 * expected.std())


def test_rounding_does_not_decide_for_a_value_midway_between_two_that_were_seen(rng):
    x = 2.0 * rng.permuted(np.tile(np.arange(5), (3, 16)), axis=1).T
    y = x[:, 0] * x[:, 1] + 20 * (x[:, 2] > 3) + rng.normal(size=80)
    x[np.isin(x[:, 0], [0, 8]) & (np.arange(80) < 20), 0] = np.nan
    new = rng.integers(0, 9, (300, 3)) * 1.0
    expected = fit(x, y, ["trees"])["trees"].predict(new)
    for unit in (0.1, 1 / 3, 0.7):
        found = fit(x * unit + 1, y, ["trees"])["trees"].predict(new * unit + 1)
        np.testing.assert_allclose(found, expected, atol=1e-6)
