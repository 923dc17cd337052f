"""Named statistics and functions, and the inputs that are easy to get wrong."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nbboot import FitWarning, ModelBased, Parametric, assess, bootstrap
from nbboot.populations.kinds import NAMES
from nbboot.present.findings import cautions
from nbboot.results.schema import facts_of
from tests.present.pages import found

TWINS = {
    "mean": lambda t: t.mean(0),
    "median": lambda t: np.median(t, 0),
    "std": lambda t: t.std(0, ddof=1),
    "var": lambda t: t.var(0, ddof=1),
    "rms": lambda t: np.sqrt((t**2).mean(0)),
    "min": lambda t: t.min(0),
    "max": lambda t: t.max(0),
    "corr": lambda t: np.corrcoef(t.T)[0, 1],
    "ratio": lambda t: t[:, 0].mean() / t[:, 1].mean(),
    "difference": lambda t: t[:, 0].mean() - t[:, 1].mean(),
}


@pytest.mark.parametrize("name", TWINS)
def test_named_statistics_match_their_twins(name, skewed):
    table = skewed.reshape(20, 2)
    named, twin = (bootstrap(table, s, replicates=200, rng=0) for s in (name, TWINS[name]))
    np.testing.assert_allclose(named.draws, twin.draws, atol=1e-12)
    assert (named.extreme.values == twin.extreme.values).all()
    assert (named.parameter == named.estimate).all()
    np.testing.assert_allclose(named.se, named.draws.std("replicate", ddof=1))
    np.testing.assert_allclose(named.rms**2, (named.deviation**2).mean("replicate"))


@pytest.mark.parametrize("name", ["mean", "var", "std", "rms", "corr", "ratio", "difference"])
def test_standard_errors_match_the_jackknife(name):
    rng = np.random.default_rng(0)
    table = rng.gamma(5, size=(300, 2)) @ [[1, 0.5], [0, 1]]
    scale = {"std": np.square, "rms": np.square, "corr": np.arctanh}.get(name, np.asarray)
    left_out = scale([TWINS[name](np.delete(table, row, 0)) for row in range(300)])
    ds = bootstrap(table, name, replicates=2, rng=0)
    np.testing.assert_allclose(ds.pivot_se, left_out.std(0) * 299**0.5, rtol=0.03)
    skew = -stats.skew(left_out) / 6 / 300**0.5
    np.testing.assert_allclose(ds.acceleration, skew, atol=0.003)


@pytest.mark.parametrize("n", [25, 250])
def test_a_function_that_is_a_mean_is_studentized(n):
    x = 1e6 + np.random.default_rng(0).lognormal(size=n)
    named, own = (bootstrap(x, s, replicates=400, rng=0) for s in ("mean", lambda v: v.mean()))
    assert own.recommended == "studentized"
    np.testing.assert_allclose(own.intervals - 1e6, named.intervals - 1e6, rtol=1e-5)
    assert bootstrap(x, np.std, replicates=400, rng=0).recommended == "bca"


def test_a_contrast_of_strata_is_studentized(line):
    table = np.column_stack([line.y, line.kind == "a"])
    contrast = lambda t: t[t[:, 1] == 1, 0].mean() - t[t[:, 1] == 0, 0].mean()  # noqa: E731
    ds = bootstrap(table, contrast, strata=1, replicates=100, rng=0)
    sems = [stats.sem(line.y[(line.kind == "a") == side]) for side in (True, False)]
    assert ds.pivot_se == pytest.approx(np.hypot(*sems))


def test_two_sample_bca_matches_scipy(skewed):
    def contrast(a, b, axis):
        return a.mean(axis) / b.mean(axis)

    pair = (skewed[:8], skewed[8:])
    ds = bootstrap(pair, contrast, replicates=20_000, rng=0)
    theirs = stats.bootstrap(pair, contrast, n_resamples=20_000, rng=0).confidence_interval
    assert (abs(ds.interval - np.array(theirs)) < 6 * ds.interval_mc).all()


def test_bca_matches_scipy_for_a_large_sample():
    x = np.random.default_rng(0).lognormal(size=2100)
    ds = bootstrap(x, np.std, rng=0)
    theirs = stats.bootstrap((x,), np.std, n_resamples=2000, rng=0).confidence_interval
    assert (abs(ds.interval - np.array(theirs)) < 6 * ds.interval_mc).all()


@pytest.mark.parametrize("population", NAMES)
@pytest.mark.parametrize("wrap", [np.asarray, pd.Series, pd.DataFrame])
def test_a_function_gets_the_type_that_was_passed(wrap, population, skewed):
    data, seen = wrap(skewed.copy()), set()

    def spoiler(values):
        seen.add(type(values))
        result = np.asarray(values).std()
        values *= 0
        return result

    ds = bootstrap(data, spoiler, population=population, replicates=20, rng=0)
    assert seen == {type(data)}
    assert (ds.draws > 0).all()
    assert np.array_equal(np.ravel(data), skewed)


def test_axis_runs_vectorised_either_way_round(skewed):
    calls = []

    def quartiles(x, axis):
        calls.append(x.ndim)
        return np.quantile(x, [0.25, 0.5, 0.75], axis=axis)

    ds = bootstrap(skewed, quartiles, replicates=300, rng=0)
    twin = bootstrap(skewed, lambda x: np.quantile(x, [0.25, 0.5, 0.75]), replicates=300, rng=0)
    assert len(calls) < 20
    assert ds.draws.dims == ("replicate", "statistic")
    np.testing.assert_allclose(ds.draws, twin.draws)
    assert (ds.recommended == "percentile").all()


def test_a_function_that_ignores_its_axis_is_called_singly(skewed):
    ds = bootstrap(skewed, lambda x, axis: x.std(), replicates=50, rng=0)
    np.testing.assert_allclose(ds.draws, bootstrap(skewed, np.std, replicates=50, rng=0).draws)


def test_labelled_results_are_aligned():
    labels = pd.Series(["a"] * 16 + ["b"] * 14)
    ds = bootstrap(labels, lambda s: s.value_counts(normalize=True), replicates=100, rng=0)
    twin = bootstrap(labels == "a", "mean", replicates=100, rng=0)
    np.testing.assert_allclose(ds.draws.sel(statistic="a"), twin.draws)


def test_shape_and_index_do_not_matter(skewed):
    plain = bootstrap(skewed, "mean", rng=0)
    for data in (skewed[:, None], list(skewed), tuple(skewed), pd.Series(skewed, index=[0] * 40)):
        assert bootstrap(data, "mean", rng=0).equals(plain)
    assert abs(bootstrap(np.sort(skewed), "mean", rng=0).se - plain.se) < 6 * plain.se_mc


@pytest.mark.parametrize("median", ["median", lambda x: np.sort(x)[len(x) // 2]])
def test_a_tied_median(median, codes):
    ds = bootstrap([1, 2, 3, 3, 3, 3, 3, 4, 9], median, rng=0)
    assert np.isfinite(ds.intervals).all()
    assert ds.interval[0] <= 3 <= ds.interval[1]
    assert facts_of(ds)["absent"]["bca"] == "bca_undefined"
    assert "degenerate" in codes(ds)


@pytest.mark.parametrize("population", NAMES)
@pytest.mark.parametrize("value", [7, 0.1])
def test_twelve_equal_values(value, population, codes):
    for statistic in ("mean", "median", lambda x: x.mean()):
        ds = bootstrap([value] * 12, statistic, population=population, replicates=100, rng=0)
        assert ds.se == ds.bias == 0
        assert (ds.intervals == ds.estimate).all()
        assert ds.estimate == pytest.approx(value, rel=1e-15)
        assert "degenerate" in codes(ds)


@pytest.mark.parametrize("population", ["nonparametric", "smoothed", "parametric"])
@pytest.mark.parametrize("statistic", ["max", np.min, lambda x: x.max(), np.ptp])
def test_extremes_point_to_a_parametric_population(statistic, population):
    ds = bootstrap(np.arange(1, 21), statistic, population=population, replicates=400, rng=0)
    assert cautions(ds)[0].code == "extreme_statistic"
    assert ("extreme_statistic.unbounded" in found(ds)) == (population == "parametric")


def test_a_bounded_family_suits_a_maximum(codes):
    uniform = Parametric("uniform", floc=0)
    ds = bootstrap(np.arange(1, 21), "max", population=uniform, replicates=8000, rng=0)
    assert codes(ds) == []
    assert abs(ds.bias + 20 / 21) < 4 * ds.bias_mc
    assert ds.interval[0] > 20


@pytest.mark.parametrize("population", NAMES)
def test_swapped_samples_give_mirror_images(population, skewed):
    a, b = skewed[:12], skewed[12:]
    for statistic in ("difference", lambda u, v, axis: u.std(axis) - v.std(axis)):
        options = {"population": population, "replicates": 500, "rng": 0}
        one, other = (bootstrap(pair, statistic, **options) for pair in ((a, b), (b, a)))
        np.testing.assert_allclose(one.intervals, -other.intervals[:, ::-1], atol=1e-9)


def test_a_sum_has_no_parameter(skewed, codes):
    ds = bootstrap(skewed, np.sum, population="smoothed", rng=0)
    assert ds.interval[0] < skewed.sum() < ds.interval[1] < 2 * skewed.sum()
    assert codes(ds) == ["no_parameter"]


def test_a_function_tied_to_the_sample_size(line, codes):
    weights = np.linalg.pinv(np.column_stack([np.ones(36), line.x]))[1]
    table = line[["x", "y"]].to_numpy()
    ds = bootstrap(table, lambda t: weights @ t[:, 1], population=ModelBased(target=1), rng=0)
    assert ds.interval[0] < 2 < ds.interval[1] < 2.5
    assert codes(ds) == ["no_parameter"]


def test_rare_failures_are_counted(codes):
    with pytest.warns(FitWarning, match="left out"):
        ds = bootstrap([[1, 2], [2, 1], [3, 5], [4, 4]], "corr", replicates="exact")
    assert ds.draws.isnull().sum() == facts_of(ds)["failed_fits"] == 4
    assert ds.se == pytest.approx(float(ds.draws.std()))
    assert "failed_fits" in codes(ds)


@pytest.mark.parametrize("population", NAMES)
@pytest.mark.parametrize(
    ("metric", "twin"),
    [
        ("mse", lambda y, p: np.mean((y - p) ** 2)),
        ("rmse", lambda y, p: np.sqrt(np.mean((y - p) ** 2))),
        ("mae", lambda y, p: np.mean(np.abs(y - p))),
    ],
)
def test_assess_draws_errors(metric, twin, population, line):
    y, predicted = line.y, (1.2 + 2 * line.x).to_numpy()[:, None]
    options = {"population": population, "replicates": 400, "rng": 0}
    ds, own = (assess(y, predicted, metric=m, **options) for m in (metric, twin))
    errors = bootstrap(y - predicted[:, 0], lambda e: twin(e, 0), **options)
    assert ds.estimate == pytest.approx(twin(y, predicted[:, 0]))
    np.testing.assert_allclose(ds.draws, errors.draws)
    np.testing.assert_allclose(ds.draws, own.draws)
    assert 0 < ds.interval[0] < ds.estimate < ds.interval[1]


def test_assess_labels():
    y, predicted = np.array(["cat", "dog"] * 25), np.array(["cat"] * 20 + ["cat", "dog"] * 15)
    ds = assess(y, predicted, metric="error_rate", side_by_side=True, rng=0)
    assert ds.estimate == 0.2
    assert abs(ds.se - np.sqrt(0.16 / 50)) < 4 * ds.se_mc
    assert ds.population.values.tolist() == ["nonparametric"]


def test_a_failure_quotes_no_cell_in_what_is_shared():
    people = pd.DataFrame({"name": ["Ann"] * 3 + ["Bo"] * 17, "age": range(20)})
    with pytest.warns(FitWarning):
        ds = bootstrap(people, lambda t: t.groupby("name").age.mean()["Ann"], replicates=99, rng=0)
    assert "Ann" in facts_of(ds)["first_error"]
    assert "Ann" not in {c.code: c.message for c in cautions(ds)}["failed_fits"]
