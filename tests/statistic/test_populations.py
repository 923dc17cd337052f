"""The parametric, smoothed and model-based populations."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from nbboot import Constant, Linear, ModelBased, Parametric, Polynomial, Smoothed, bootstrap
from nbboot.populations.noise import ERROR_KINDS, KERNELS, draw_errors, kernel_noise
from nbboot.results.schema import facts_of


def fitted(ds):
    return facts_of(ds)["fitted"][0]


def slope(table, axis):
    x, y = table[..., 0], table[..., 1]
    x = x - x.mean(axis, keepdims=True)
    return (x * y).sum(axis) / (x * x).sum(axis)


@pytest.mark.parametrize("median", ["median", lambda x: np.quantile(x, 0.5)])
def test_median_of_skewed_data_under_a_normal(median, skewed, codes):
    ds = bootstrap(skewed, median, population="parametric", replicates=1000, rng=0)
    assert ds.parameter == pytest.approx(skewed.mean())
    assert abs(ds.bias) < 4 * ds.bias_mc < skewed.mean() - np.median(skewed)
    assert (abs(ds.intervals.mean("bound") - np.median(skewed)) < ds.se / 2).all()
    assert "poor_fit" in codes(ds)


def test_a_fitted_normal_gives_the_textbook_intervals(skewed):
    options = {"population": "parametric", "replicates": 40_000, "rng": 0}
    student = stats.ttest_1samp(skewed, 0).confidence_interval()
    np.testing.assert_allclose(bootstrap(skewed, "mean", **options).interval, student, atol=0.01)
    chi_square = 39 * skewed.var(ddof=1) / stats.chi2(39).ppf([0.975, 0.025])
    np.testing.assert_allclose(bootstrap(skewed, "var", **options).interval, chi_square, rtol=0.02)


@pytest.mark.parametrize(
    ("law", "population"),
    [
        (stats.norm(3, 2), Parametric(floc=3)),
        (stats.gamma(3, scale=1e-50), Parametric("gamma", floc=0)),
        (stats.lognorm(0.5), Parametric(stats.lognorm, loc=0)),
        (stats.t(8, 1e60, 1e59), Parametric("t", fdf=8)),
        (stats.uniform(2, 3), Parametric("uniform")),
        (stats.poisson(3), Parametric("poisson")),
        (stats.binom(9, 0.3), Parametric("binom", fn=9)),
        (stats.nbinom(4, 0.4), Parametric("nbinom")),
        (stats.geom(0.3), Parametric("geom")),
        (stats.bernoulli(0.3), Parametric("bernoulli")),
        (stats.expon(0, 2), Parametric(stats.expon(0, 2))),
        (stats.expon(0, 2), stats.expon(0, 2)),
    ],
)
def test_families_are_recovered(law, population, codes):
    x = law.rvs(400, random_state=0)
    ds = bootstrap(x, "mean", population=population, replicates=1000, rng=0)
    assert ds.parameter == pytest.approx(law.mean(), rel=0.12)
    assert ds.se == pytest.approx(law.std() / 20, rel=0.15)
    assert abs(ds.bias) < 4 * ds.bias_mc
    assert codes(ds) == []


def test_poor_fit_is_rare_when_the_family_is_right(codes):
    rng = np.random.default_rng(0)
    runs = [
        bootstrap(rng.normal(size=30), "max", population="parametric", replicates=2)
        for _ in range(60)
    ]
    assert sum(fitted(ds)["poor_fit"] for ds in runs) <= 1
    spread = rng.negative_binomial(1, 0.15, 60)
    assert "poor_fit" in codes(bootstrap(spread, "mean", population=Parametric("poisson")))


def test_a_frozen_multivariate_normal():
    law = stats.multivariate_normal([0, 5], [[1, 1.2], [1.2, 4]])
    ds = bootstrap(law.rvs(30, random_state=0), "corr", population=Parametric(law), rng=0)
    assert ds.parameter == pytest.approx(0.6)
    assert ds.se == pytest.approx(0.64 / 29**0.5, rel=0.1)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("shrink", [True, False])
def test_smoothing_keeps_or_adds_variance(kernel, shrink, skewed):
    assert kernel_noise(kernel, np.random.default_rng(0), 50_000).var() == pytest.approx(
        1, abs=0.03
    )
    variance = skewed.var() * (1 if shrink else 1.64)
    ds = bootstrap(skewed, "var", population=Smoothed(0.8, kernel, shrink), rng=0)
    assert ds.parameter == pytest.approx(variance, rel=1e-4)
    assert abs(ds.bias) < 4 * ds.bias_mc


def test_the_smoothed_median(skewed):
    width = 0.5 * skewed.std()
    median = optimize.brentq(lambda m: stats.norm.cdf(m, skewed, width).mean() - 0.5, 0, 5)
    ds = bootstrap(skewed, "median", population=Smoothed(0.5, shrink=False), rng=0)
    assert ds.parameter == pytest.approx(median, abs=1e-3)


def test_bounds_hold(skewed):
    assert bootstrap(skewed, "min", population=Smoothed(1), rng=0).draws.min() < 0
    assert bootstrap(skewed, "min", population=Smoothed(1, bounds=(0, None))).draws.min() > 0
    table = pd.DataFrame({"share": skewed / 9, "free": skewed[::-1]})
    wide = Smoothed(30, shrink=False, bounds={"share": (0, 1)})
    lowest, highest = (bootstrap(table, end, population=wide).draws for end in ("min", "max"))
    assert lowest[:, 0].min() >= 0 > lowest[:, 1].min()
    assert highest[:, 0].max() <= 1


def test_smoothing_leaves_categories_alone(line):
    table = line.assign(flag=line.x > 2, grade=pd.Categorical([1, 2] * 18))

    dtypes, known = table.dtypes.tolist(), {name: set(table[name]) for name in table}

    def new_values(drawn):
        assert drawn.dtypes.tolist() == dtypes
        return [drawn[name].iat[0] not in values for name, values in known.items()]

    ds = bootstrap(table, new_values, population="smoothed", replicates=5, rng=0)
    assert ds.draws.mean("replicate").values.tolist() == [1, 0, 1, 0, 0]


@pytest.mark.parametrize("kind", ERROR_KINDS)
def test_errors_are_centred_and_keep_their_size(kind, skewed):
    errors = draw_errors(kind, skewed, np.random.default_rng(0), 4000)
    assert abs(errors.mean()) < 0.015
    size = np.sqrt(np.mean(skewed**2)) if kind == "wild" else skewed.std()
    assert errors.std() == pytest.approx(size, rel=0.02)


@pytest.mark.parametrize("model", [Linear(), LinearRegression()])
@pytest.mark.parametrize("kind", ERROR_KINDS)
def test_a_slope_against_its_formula(model, kind, line, codes):
    table = line[["x", "y"]].to_numpy()
    x = np.column_stack([np.ones(36), line.x])
    inverse = np.linalg.pinv(x)
    errors = (line.y - x @ inverse @ line.y).to_numpy() / np.sqrt(1 - np.diag(x @ inverse))
    variance = inverse[1] ** 2 @ (errors**2 if kind == "wild" else np.full(36, errors.var()))
    ds = bootstrap(table, slope, population=ModelBased(model, 1, kind), replicates=8000, rng=0)
    assert ds.parameter == pytest.approx(ds.estimate)
    assert abs(ds.se - np.sqrt(variance)) < 4 * ds.se_mc
    assert codes(ds) == []


def test_analysis_of_variance(line):
    table = line[["kind", "y"]]
    pooled = np.sqrt(table.groupby("kind").y.var().mean() / 12)
    population = ModelBased(Linear(), "y", errors="parametric")
    means = lambda t: {k: t.y.to_numpy()[(t.kind == k).to_numpy()].mean() for k in "abc"}  # noqa: E731
    ds = bootstrap(table, means, population=population, replicates=400, rng=0)
    assert ds.statistic.values.tolist() == ["a", "b", "c"]
    np.testing.assert_allclose(ds.parameter, table.groupby("kind").y.mean())
    assert (abs(ds.se - pooled) < 4 * ds.se_mc).all()


def test_a_category_of_one_row_still_varies(line):
    table = line.assign(kind=["lone", *line.kind[1:]])
    ds = bootstrap(table, lambda t: t.y[0], population=ModelBased(target="y"), replicates=100)
    assert 0.6 < ds.se < 1.5


def test_a_family_uses_its_best_level():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 60)
    table = pd.DataFrame({"x": x, "y": x**3 + rng.normal(0, 0.3, 60)})
    ds = bootstrap(table, "mean", population=ModelBased(Polynomial(range(4)), "y"), rng=0)
    assert fitted(ds)["level"] == 3
    assert ds.se == pytest.approx(0.3 / 60**0.5, rel=0.25)


def test_a_model_that_memorises_still_has_errors(line):
    population = ModelBased(KNeighborsRegressor(1), "y")
    ds = bootstrap(line[["x", "y"]], "mean", population=population, rng=0)
    assert ds.se == pytest.approx((line.y - 1 - 2 * line.x).std() / 6, rel=0.3)


def test_groups_share_a_wild_sign(line):
    table = line.assign(kind=np.arange(36) // 3)
    population = ModelBased(Constant(), "y", leverage=False)
    ds = bootstrap(table, "mean", population=population, groups="kind", rng=0)
    totals = (table.y - table.y.mean()).groupby(table.kind).sum()
    assert abs(ds.se - np.linalg.norm(totals) / 36) < 4 * ds.se_mc


def test_wild_errors_are_flagged_for_a_statistic_of_their_size(line, codes):
    table = line[["x", "y"]]
    assert "wild_spread" in codes(bootstrap(table, "corr", population=ModelBased(target="y")))
    pooled = ModelBased(target="y", errors="nonparametric")
    assert codes(bootstrap(table, "corr", population=pooled)) == []


@pytest.mark.parametrize("kind", ERROR_KINDS)
def test_a_plain_vector_is_its_mean_plus_errors(kind, skewed):
    ds = bootstrap(skewed, "mean", population=ModelBased(errors=kind), replicates=4000, rng=0)
    assert ds.parameter == pytest.approx(skewed.mean())
    assert abs(ds.se - stats.sem(skewed)) < 4 * ds.se_mc
    spread = bootstrap(skewed, "std", population=ModelBased(errors=kind), rng=0)
    assert spread.se > 0.9 * skewed.std() / 80**0.5


@pytest.mark.parametrize("family", ["lognorm", "gamma", "weibull_min"])
def test_a_fit_never_collapses_onto_the_smallest_value(family):
    hours = np.array([3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487])
    ds = bootstrap(hours, "mean", population=Parametric(family), replicates=50, rng=0)
    law = getattr(stats, family)
    assert ds.parameter == pytest.approx(law(*law.fit(hours, floc=0)).mean(), rel=1e-3)
    with pytest.raises(ValueError, match="floc="):
        bootstrap(hours - 10, "mean", population=Parametric("gamma"))
