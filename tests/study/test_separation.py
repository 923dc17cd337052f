"""Terms that separate the classes, against linear programs, statsmodels and a known truth."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import linprog
from scipy.special import expit, logit

import nbboot
from nbboot.models.linear.separation import Separation
from tests.reference import load_table
from tests.study.test_coefficients import holds, table_of

SIGN = (np.arange(120) < 17) * 1


def fitted(X, y, alpha=0, **rows):
    return table_of(nbboot.Logistic(alpha), X, y, task="classification", **rows)


def separating(table):
    return {term: side for term, side in table.get("separates", {}).items() if side}


@pytest.fixture(scope="module")
def ward():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(50, 10, 120).round(), "z": rng.normal(size=120)})
    return X, (rng.random(120) < expit((X.age.to_numpy() - 55) / 10)) | SIGN


def test_the_bound_is_on_statsmodels_profile_and_other_terms_are_those_of_the_other_rows(ward):
    X, y = ward
    table, design = fitted(X.assign(sign=SIGN), y), sm.add_constant(X)
    estimate, lower, upper, _ = table.loc["sign"]
    assert estimate == upper == np.inf and separating(table) == {"sign": 1}
    rest = sm.Logit(y[17:], design[17:]).fit(disp=0)
    at_bound = sm.Logit(y, design, offset=lower * SIGN).fit(disp=0)
    assert np.exp(at_bound.llf - rest.llf) == pytest.approx(0.05, rel=1e-4)
    np.testing.assert_allclose(table.iloc[:3, :3], np.c_[rest.params, rest.conf_int()], rtol=1e-3)
    shrunk = fitted(X.assign(sign=SIGN), y, alpha=1)
    assert shrunk.loc["sign", ["lower", "upper"]].tolist() == pytest.approx([lower, np.inf])
    assert np.isfinite(shrunk["estimate"]).all() and np.isfinite(shrunk[:3]).all(axis=None)


def test_one_proportion_gets_the_bound_of_clopper_and_pearson():
    y = np.r_[np.ones(17, int), np.arange(40) % 2]
    table = fitted(pd.DataFrame({"other": np.arange(57) >= 17}) * 1, y)
    assert table.loc["intercept", "lower"] == pytest.approx(logit(0.05 ** (1 / 17)), rel=1e-4)


@pytest.mark.parametrize("alpha", [0, 1])
def test_each_kind_of_term_is_found_with_its_open_end(ward, alpha):
    (X, y), others = ward, np.resize(["b", "c"], 120)
    cases = [
        (X.assign(sign=1 - SIGN), y, {"sign": -1}),
        (X.assign(w=np.where(SIGN, "d", others)), 1 - y, {"w = d": -1}),
        (X.assign(w=np.where(SIGN, "a", others)), y, {"w = b": -1, "w = c": -1}),
        (X.assign(z=X.z.mask(SIGN == 1)), y, {"z is empty": 1}),
        (X, X.z > 0.3, {"z": 1}),
        (X.assign(noise=np.sin(np.arange(120))), X.age / 10 - X.z > 5, {"age": 1, "z": -1}),
        (X.assign(sign=SIGN), np.where(SIGN, 2, np.arange(120) % 3), {"sign (2)": 1}),
    ]
    for inputs, target, expected in cases:
        table = fitted(inputs, target, alpha, missing="keep")
        assert separating(table) == expected
        for term, side in expected.items():
            near, far = side * table.loc[term, ["lower", "upper"][::side]]
            assert 0 < near < 20 and far == np.inf


def test_open_ends_are_those_of_linear_programs():
    rng, separated = np.random.default_rng(0), 0
    for classes in [2, 3] * 10:
        design = np.c_[np.ones(30), rng.normal(size=30).round(1), np.arange(30) < 4]
        y = (design @ rng.normal(0, 2, (3, classes)) + rng.gumbel(size=(30, classes))).argmax(1)
        own = np.eye(classes)[:, 1:]
        walls = np.vstack([np.kron(own[k] - own, row) for k, row in zip(y, design, strict=True)])
        found = Separation.find(design.T, np.eye(3), y, classes)
        for place, aim in zip(np.ndindex(classes - 1, 3), np.eye(walls.shape[1]), strict=True):
            up, down = (
                linprog(way, -walls, 0 * walls[:, 0], bounds=(-1, 1)).fun < -1e-7
                for way in (-aim, aim)
            )
            assert found.unbounded[place] == (up or down)
            assert not (up or down) or found.open_side(*place) == up - down
            separated += up != down
    assert separated > 10


@pytest.mark.parametrize("truth", [[2, 0.7], [3, 3, 0, 0, 0]], ids=["sign", "together"])
def test_the_finite_end_is_seldom_wrong(truth):
    rng, open_ended, wrong = np.random.default_rng(0), 0, 0
    for x in rng.normal(size=(80, 40, len(truth))):
        if len(truth) == 2:
            x[:, 0] = np.arange(40) < 12
        row = fitted(x, rng.random(40) < expit(x @ truth)).iloc[1]
        open_ended += row["upper"] == np.inf
        wrong += row["upper"] == np.inf and not holds(row, truth[0])
    assert open_ended >= 10 and wrong <= 5


def test_rows_of_a_few_groups_bound_less(ward):
    X, y = ward[0].assign(sign=SIGN), ward[1]
    grouped = fitted(X, y, groups=np.arange(120) // 6)
    assert grouped.loc["sign", "lower"] < fitted(X, y).loc["sign", "lower"] - 1


@pytest.mark.parametrize("alpha", [0, 1])
def test_ordinary_and_wide_tables_get_no_false_claim(alpha):
    assert list(fitted(load_table("pima_tr"), "type", alpha)) == ["estimate", "lower", "upper"]
    rng = np.random.default_rng(0)
    for width in 18, 30, 80:
        assert not separating(fitted(rng.normal(size=(40, width)), np.arange(40) % 2, alpha))
    y = np.where(SIGN, 1, np.arange(120) % 3 == 0)
    assert separating(fitted(np.c_[SIGN, rng.normal(size=(120, 70))], y, alpha)) == {"x0": 1}
