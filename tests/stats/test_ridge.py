import numpy as np
import pytest
from sklearn.linear_model import Ridge

from nbboot.stats.ridge import PrincipalAxes, left_out

PENALTIES = np.array([10, 0.1])


@pytest.mark.parametrize("width", [4, 50])
def test_the_path_and_its_left_out_rows_are_those_of_weighted_refits(width):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(20, width)), rng.normal(5, size=20)
    x[:, 1], weights = x[:, 0], rng.random(20) * (np.arange(20) > 2)
    path = PrincipalAxes.of(x.T, weights).ridge(y, PENALTIES)
    held_out = left_out(y, path.fitted, path.leverage)
    for place, penalty in enumerate(PENALTIES):
        twin = Ridge(penalty).fit(x, y, weights)
        np.testing.assert_allclose(path.coefficients[place], [twin.intercept_, *twin.coef_])
        for row in 0, 7:
            twin.fit(x, y, weights * (np.arange(20) != row))
            assert held_out[place, row] == pytest.approx(twin.predict(x)[row])


def test_an_axis_that_only_weightless_rows_span_gets_no_slope():
    x = np.random.default_rng(0).normal(size=(2, 20))
    x[1, 1:] = 3 * x[0, 1:]
    weights = (np.arange(20) > 0) * 1.0
    found = PrincipalAxes.of(x, weights).ridge(x[0], np.array([1e-13])).coefficients[0]
    np.testing.assert_allclose(found, [0, 0.1, 0.3], atol=1e-12)
