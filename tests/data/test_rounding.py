"""A column that is constant up to rounding error is a constant; small real differences stay."""

import numpy as np
import pytest

import nbboot
from nbboot.data.prepare import prepare
from nbboot.models.fitter import all_rows

A, B = np.random.default_rng(0).normal(size=(2, 80))
SINGLE, SHARES = A.astype(np.float32), np.random.default_rng(0).dirichlet(np.ones(20), 80)
BLURRED = {
    "three tenths": (A + 0.1) + (0.2 - A),
    "through larger numbers": (1e5 * A + 0.1) + (0.2 - 1e5 * A),
    "through two larger numbers": 300 * A + 50 * B + 0.3 - 300 * A - 50 * B,
    "zero": (A + 0.1) - A - 0.1,
    "shares that add up": (100 * SHARES).sum(axis=1),
    "large": 1e20 * (np.sin(A) ** 2 + np.cos(A) ** 2),
    "tiny": (1e-30 * A) * (1 / A),
    "single precision": (SINGLE + 0.1) + (0.2 - SINGLE),
    "with gaps": np.where(B > 1, np.nan, (A + 0.1) + (0.2 - A)),
}
REAL = {
    "timestamps": 1.7e9 + A,
    "timestamps within a millisecond": 1.7e9 + 1e-4 * A,
    "whole numbers": 1e15 + np.arange(80) % 2,
    "tiny units": 1e-17 * A,
    "two tiny values": 1e-12 * (A > 0),
    "fine differences": 1 + 1e-10 * A,
    "eighths": 5 + np.arange(80) % 3 / 8,
}


@pytest.mark.parametrize("name", BLURRED)
def test_rounding_error_is_coded_away(name):
    column = BLURRED[name]
    assert np.nanmax(column) > np.nanmin(column)
    x = prepare(column, B, missing="keep").x
    assert np.nanmax(x) == np.nanmin(x) == pytest.approx(np.nanmean(column))


@pytest.mark.parametrize("name", REAL)
def test_real_differences_stay(name):
    np.testing.assert_array_equal(prepare(REAL[name], B).x[:, 0], REAL[name])


def test_a_column_is_constant_in_a_resample_that_omits_its_one_other_value():
    x = prepare(np.r_[5, BLURRED["three tenths"][1:]], B).x
    assert np.unique(x) == pytest.approx([0.3, 5])


@pytest.mark.parametrize(
    "family",
    [nbboot.Polynomial(3), nbboot.Spline(3), nbboot.Ridge(0.1), nbboot.Neighbors(3)],
    ids=repr,
)
def test_families_and_estimators_ignore_it(family):
    x, y = np.column_stack([B, BLURRED["three tenths"]]), np.sin(2 * B)
    fitter = family.bind(prepare(B, y))
    expected = fitter.refit(all_rows(), B[:, None]).prediction.ravel()
    found = family.bind(prepare(x, y)).refit(all_rows(), x).prediction.ravel()
    twin = family.estimator(fitter.levels[0]).fit(x, y)
    np.testing.assert_allclose([found, twin.predict(x)], [expected] * 2, atol=1e-9)
