import numpy as np
import pytest
from scipy.interpolate import CubicSpline

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.models.linear.least_squares import solve

ONCE = Resamples(np.arange(1))


def fitted(family, sample, at):
    return family.bind(sample).refit(ONCE, np.reshape(at, (len(at), -1))).prediction[0, ..., 0]


def test_a_polynomial_through_three_points_drops_its_highest_terms():
    x = np.array([0.0, 1, 2, 0, 1, 2, 3, 4, 5, 6])
    sample = prepare(x, x**2)
    counts = (x < 3)[None].astype(float)
    fitter = nbboot.Polynomial([5], tame=False).bind(sample)
    fits = fitter.refit(Resamples(np.arange(1), counts), sample.x)
    np.testing.assert_allclose(fits.prediction.ravel(), x**2, atol=1e-10)


def test_a_spline_with_one_degree_of_freedom_is_the_linear_model(reference_table):
    sample = prepare(reference_table("penguins"), "body_mass_g")
    line = fitted(nbboot.Linear(), sample, sample.x)
    np.testing.assert_allclose(fitted(nbboot.Spline(1), sample, sample.x), line)


def test_a_spline_with_a_knot_at_every_row_interpolates_and_goes_on_straight():
    rng = np.random.default_rng(0)
    x, y = np.sort(rng.uniform(size=9)), rng.normal(size=9)
    curve, inside = CubicSpline(x, y, bc_type="natural"), np.linspace(x[0], x[-1], 30)
    sample, beyond = prepare(x, y), np.array([1.0, 10, 100])
    for found in fitted(nbboot.Spline([8, 20]), sample, np.r_[inside, x[-1] + beyond]):
        np.testing.assert_allclose(found[:30], curve(inside), atol=1e-8)
        np.testing.assert_allclose(found[30:], y[-1] + beyond * curve(x[-1], 1))


@pytest.mark.parametrize(
    "family", [nbboot.Polynomial([0, 3]), nbboot.Spline([1, 4]), nbboot.Ridge([0, 5])], ids=repr
)
def test_leverage_is_each_rows_pull_on_its_own_fit_and_sums_to_df(family):
    rng = np.random.default_rng(0)
    sample = prepare(rng.normal(size=(25, 2)), rng.normal(size=25))
    fitter = family.bind(sample)
    hat = fitter.refit(Resamples(np.arange(25), y=np.eye(25)), sample.x).prediction[..., 0]
    leverage = np.einsum("ili->li", hat)
    np.testing.assert_allclose(fitter.smoother().leverage, leverage)
    np.testing.assert_allclose(fitter.describe(0).df, leverage.sum(axis=1))


def test_default_grids_suit_the_sample():
    rng = np.random.default_rng(0)
    small, wide = (prepare(rng.normal(size=s), rng.normal(size=s[0])) for s in [(15, 1), (90, 9)])
    assert nbboot.Polynomial().grid(small) == (0, 1, 2, 3, 4)
    assert nbboot.Polynomial().grid(wide) == (0, 1)
    assert nbboot.Spline().grid(small) == (1, 2, 3, 4)
    assert nbboot.Spline().grid(wide) == (1, 2, 3)
    assert nbboot.Spline().grid(prepare(np.arange(60) % 3, rng.normal(size=60))) == (1, 2)
    assert nbboot.Neighbors().grid(small) == (7, 5, 3, 2, 1)
    assert nbboot.Ridge([1, 100, 1, 0]).grid(small) == (100, 1, 0)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nbboot.Spline([0, 1]), "dfs=0 is not valid"),
        (lambda: nbboot.Neighbors(2.5), "ks=2.5 is not valid"),
        (lambda: nbboot.Logistic([-1]), "alphas=-1 is not valid"),
        (lambda: nbboot.Network([]), r"hidden=\[\] is empty"),
        (lambda: nbboot.Network(decay=np.nan), "decay=nan is not valid"),
        (lambda: nbboot.Polynomial(range(10**9)), "over 200 levels"),
        (lambda: nbboot.Network().estimator(2, task="classes"), "task='classes' is not known"),
    ],
)
def test_bad_levels_are_named(make, message):
    with pytest.raises(nbboot.InputError, match=message):
        make()


@pytest.mark.parametrize(
    "family", [nbboot.Polynomial(4), nbboot.Spline(50), nbboot.Network(10**6)], ids=repr
)
def test_models_past_their_limit_are_refused(family):
    rng = np.random.default_rng(0)
    with pytest.raises(nbboot.InputError, match="the limit is"):
        family.bind(prepare(rng.normal(size=(100, 30)), rng.normal(size=100)))


def along_chords(x, y, degree, at):
    curve, low, high = np.polynomial.Polynomial.fit(x, y, degree), x.min(), x.max()
    edge, inward = at.clip(low, high), np.where(at < low, 0.1, -0.1) * (high - low)
    return curve(edge) + (at - edge) * (curve(edge + inward) - curve(edge)) / inward


X, AT = np.linspace(0, 10, 21), np.array([-100, -0.5, 4.25, 8, 10.5, 13])
Y = X**3 + np.sin(7 * X)


def test_a_polynomial_goes_on_along_its_last_chord_unless_untamed():
    tame, textbook = along_chords(X, Y, 3, AT), np.polyval(np.polyfit(X, Y, 3), AT)
    for family, expected in (
        (nbboot.Polynomial(3), tame),
        (nbboot.Polynomial(3).untamed(), textbook),
    ):
        np.testing.assert_allclose(fitted(family, prepare(X, Y), AT)[0], expected)
        np.testing.assert_allclose(family.estimator(3).fit(X, Y).predict(AT), expected)
    assert repr(family) == "Polynomial([3], tame=False)"


def test_a_polynomial_goes_on_straight_from_each_resamples_own_range():
    held = np.array([X <= 7, X >= 2])
    fitter = nbboot.Polynomial([1, 2]).bind(prepare(X, Y))
    found = fitter.refit(Resamples(np.arange(2), held * 1.0), AT[:, None]).prediction
    np.testing.assert_allclose(found[:, 1, :, 0], [along_chords(X[h], Y[h], 2, AT) for h in held])


def test_rows_that_lie_exactly_on_a_polynomial_need_no_taming_unless_it_interpolates():
    family = nbboot.Polynomial([2, 3])
    expected = [along_chords(X, X**3, 2, AT), AT**3]
    np.testing.assert_allclose(fitted(family, prepare(X, X**3), AT), expected)
    np.testing.assert_allclose(family.estimator(3).fit(X, X**3).predict(AT), AT**3)
    few = np.arange(12.0) % 4
    expected = along_chords(few, few**3, 3, AT)
    np.testing.assert_allclose(fitted(family, prepare(few, few**3), AT)[1], expected)
    np.testing.assert_allclose(family.estimator(3).fit(few, few**3).predict(AT), expected)


def test_a_spline_drops_dependent_columns_as_the_stable_route_does():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(2, 6, 30))
    columns[:, 0], columns[0, 3] = 1, columns[0, 1] - 2 * columns[0, 2]
    columns[1, 3] = columns[1, 1] + 1e-6 * rng.normal(size=30)  # nearly dependent, and kept
    y = rng.normal(size=(2, 30))
    found = solve(columns, None, y)
    kept = [0, 1, 2, 4, 5]
    assert found[0, 3] == 0
    np.testing.assert_allclose(found[0, kept], np.linalg.lstsq(columns[0, kept].T, y[0])[0])
    np.testing.assert_allclose(found[1], np.linalg.lstsq(columns[1].T, y[1])[0], rtol=1e-6)
