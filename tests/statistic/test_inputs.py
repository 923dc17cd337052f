"""Bad input gets an error that names it; any other input gets finite figures."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbboot import (
    FitWarning,
    InputError,
    Linear,
    Logistic,
    ModelBased,
    Nonparametric,
    Parametric,
    Smoothed,
    assess,
    bootstrap,
)
from nbboot.populations.kinds import NAMES
from nbboot.present.findings import methods, verdict
from nbboot.stats.bootstrap.statistics import STATISTICS

X = np.arange(1.0, 13)
TABLE = pd.DataFrame({"x": X, "y": X**2, "kind": list("ab") * 6})


def mean(data=X, **options):
    return bootstrap(data, "mean", **options)


REFUSALS = {
    "NaN.* row 2": lambda: mean([1, np.nan, 3]),
    "'y' of data is missing": lambda: mean(TABLE.assign(y=None)),
    "infinite": lambda: mean([1, np.inf, 3]),
    "too few": lambda: mean([1]),
    r"data\[1\] has too few": lambda: mean((X, [])),
    "3 dimensions": lambda: mean(np.ones((3, 3, 3))),
    "column 'kind'": lambda: mean(TABLE),
    "Did you mean 'median'": lambda: bootstrap(X, "medain"),
    "needs two columns": lambda: bootstrap(X, "corr"),
    "2 independent samples": lambda: bootstrap((X, X), "corr"),
    "column is constant": lambda: bootstrap(TABLE[["x", "y"]].assign(y=0.1), "corr"),
    "fails on the data: ZeroDivisionError": lambda: bootstrap(X, lambda x: 1 / 0),
    "fails on the data: it is not finite": lambda: bootstrap(X, lambda x: np.nan),
    "returned None": lambda: bootstrap(X, lambda x: None),
    "fails on .* resamples.*not 12": lambda: bootstrap(X, np.unique, replicates=50),
    "size=5 is smaller": lambda: mean(population=Nonparametric(5)),
    "size=2.5": lambda: Nonparametric(2.5),
    "refresh=5 only": lambda: mean(population=Nonparametric(refresh=5)),
    "size=99 does not apply to a tuple": lambda: mean((X, X), population=Nonparametric(99)),
    "size=99 counts rows": lambda: mean(population=Nonparametric(99), groups=X // 3),
    "size=99 does not apply with n": lambda: mean(population=Nonparametric(99), n=3),
    "n=13 is larger": lambda: mean(n=13),
    "n does not apply": lambda: mean(n=5, population="smoothed"),
    "strata does not apply to population": lambda: mean(strata=X % 2, population="parametric"),
    "groups does not apply": lambda: mean(groups=X % 4, population="model"),
    "block does not apply": lambda: mean(block=2, population="smoothed"),
    "so groups does not apply": lambda: mean(block=2, groups=X % 4),
    "so strata does not apply": lambda: mean(n=5, strata=X % 2),
    "size=99 does not apply with block": lambda: mean(population=Nonparametric(99), block=2),
    "block=9 is over half": lambda: mean(block=9),
    "strata is 2 by 1": lambda: mean(strata=[0, 1]),
    "strata is missing in row 1": lambda: mean(strata=[None, *"a" * 11]),
    "only one row": lambda: mean(strata=X),
    "only one group": lambda: mean(groups=X * 0),
    "more than one of the strata": lambda: mean(strata=X % 2, groups=X // 2),
    "Did you mean 'kind'": lambda: mean(TABLE, strata="knd"),
    "Did you mean 'smoothed'": lambda: mean(population="smooth"),
    "replicates=1 ": lambda: mean(replicates=1),
    "replicates='all'": lambda: mean(replicates="all"),
    "fewer replicates": lambda: mean(replicates=10**12),
    "confidence=95": lambda: mean(confidence=95),
    "M = 847,660,528 ": lambda: mean(np.arange(40), n=10, replicates="exact"),
    "77,558,760 distinct": lambda: mean(np.arange(15), replicates="exact"),
    "M = 1.0e500000": lambda: mean(np.arange(100_000), replicates="exact"),
    "with Parametric": lambda: mean(population="parametric", replicates="exact"),
    "order of the rows": lambda: bootstrap(X[:5], lambda x: x[0], replicates="exact"),
    "Did you mean 'gamma'": lambda: Parametric("gama"),
    "Did you mean 'floc'": lambda: Parametric("expon", flock=0),
    "cannot be fitted": lambda: mean(X - 5, population=Parametric("expon", floc=0)),
    "not whole numbers": lambda: mean(X / 2, population=Parametric("poisson")),
    "fix it with fn=": lambda: mean(population=Parametric("binom")),
    "observed value -1": lambda: mean(X - 2, population=Parametric("poisson")),
    "no finite mean": lambda: mean(population=Parametric("cauchy")),
    "describes one column": lambda: mean(TABLE[["x", "y"]], population=Parametric("gamma")),
    "categories in column 'kind'": lambda: bootstrap(TABLE, len, population="parametric"),
    "bandwidth=-1": lambda: Smoothed(-1),
    "kernel='box'": lambda: Smoothed(kernel="box"),
    "bounds=0 ": lambda: Smoothed(bounds=0),
    "leaves out the observed value 1": lambda: mean(population=Smoothed(bounds=(2, None))),
    "errors='normal'": lambda: ModelBased(errors="normal"),
    "needs inputs and a target": lambda: mean(population=ModelBased(Linear())),
    "target='z' is not a column": lambda: mean(TABLE, population=ModelBased(target="z")),
    "holds classes": lambda: mean(TABLE, population=ModelBased(target="kind")),
    "predicts classes": lambda: mean(TABLE, population=ModelBased(Logistic(), "y")),
    "predicted has 11": lambda: assess(X, X[1:]),
    "predicted is missing": lambda: assess(X, X * np.nan),
    "Did you mean 'rmse'": lambda: assess(X, X, metric="rmsd"),
    "holds scores": lambda: assess(X % 2, X / 13, metric="error_rate"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusal(message):
    with pytest.raises(InputError, match=message):
        REFUSALS[message]()


def table_of(seed, rows, levels):
    values = np.random.default_rng(seed).lognormal(size=(rows, 2))
    return values if levels is None else np.minimum(values.round(), levels) + 0.1


@settings(max_examples=100)
@given(
    table=st.builds(
        table_of,
        st.integers(0, 99),
        st.sampled_from([2, 3, 5, 12, 230]),
        st.sampled_from([None, None, 0, 1, 3]),
    ),
    power=st.sampled_from([-100, -20, 0, 20, 100]),
    name=st.sampled_from(sorted(STATISTICS)),
    population=st.sampled_from([*NAMES, Nonparametric(251), Smoothed(bounds=(0, None))]),
)
def test_any_data_give_finite_figures_or_an_error(table, power, name, population):
    data = table if STATISTICS[name].paired else table[:, 0]
    try:
        with warnings.catch_warnings(action="ignore", category=FitWarning):
            ds = bootstrap(data * 10.0**power, name, population=population, replicates=60, rng=0)
    except InputError:
        assert name in ("corr", "share")
        return
    for variable in ("estimate", "parameter", "se", "bias", "rms", "intervals", "interval_mc"):
        assert np.isfinite(ds[variable]).all(), variable
    assert ds.interval[0] <= ds.interval[1]
    assert "n/a" not in verdict(ds) + methods(ds)


@pytest.mark.parametrize("population", NAMES)
@pytest.mark.parametrize(("name", "degree"), [("mean", 1), ("var", 2), ("corr", 0), (np.std, 1)])
def test_figures_scale_with_the_data(name, degree, population):
    table = table_of(0, 15, None)
    plain = bootstrap(table, name, population=population, replicates=200, rng=0)
    for unit in (1e-100, 1e100):
        ds = bootstrap(table * unit, name, population=population, replicates=200, rng=0)
        np.testing.assert_allclose(ds.intervals / unit**degree, plain.intervals, rtol=1e-6)
        np.testing.assert_allclose(ds.se_mc / unit**degree, plain.se_mc, rtol=1e-6)
