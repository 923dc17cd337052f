import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

import nbboot
from nbboot.results.schema import facts_of

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"speed": RNG.random(30), "dist": RNG.random(30)})


class NeverFit:
    def fit(self, X, y):
        pytest.fail("bad input must be refused before any fit")

    def predict(self, X):
        return X


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": "dsit"}, "y='dsit' is not a column.*Did you mean 'dist'"),
        ({"y": np.ones(30)}, "constant"),
        ({"y": np.arange(29)}, "29 values and X has 30 rows"),
        ({"y": np.eye(2)[np.arange(30) % 2]}, "0/1 columns of one class"),
        ({"X": TABLE.assign(speed=[np.inf, *range(29)])}, "'speed' is infinite .* row 1"),
        ({"X": TABLE.assign(dist=[*range(29), -np.inf])}, "'dist' is infinite .* row 30"),
        ({"X": TABLE[:5]}, "Too few rows: 5"),
        ({"X": TABLE.assign(age=pd.Series([4, 9])), "missing": "drop"}, "most often in 'age'"),
        ({"X": TABLE[["dist"]]}, "no input column"),
        ({"X": TABLE[["speed", "speed", "dist"]]}, "two columns named 'speed'"),
        ({"model": LinearRegression}, "is a class"),
        ({"model": "ridge"}, "no fit and predict"),
        ({"model": nbboot.Linear(), "y": np.arange(30) % 2}, "task='regression'"),
        ({"model": nbboot.Logistic()}, "30 classes"),
        ({"model": nbboot.Polynomial([5000])}, "the limit is 1,000"),
        ({"population": "smoothd"}, "Did you mean 'smoothed'"),
        ({"population": nbboot.Parametric("expon")}, "does not apply"),
        ({"population": nbboot.Nonparametric(size=10)}, "size=10"),
        ({"replicates": 0}, "replicates=0"),
        ({"replicates": 10**12}, "Lower --replicates"),
        ({"confidence": 95}, "confidence=95"),
        ({"holdout": 0.9}, "holdout=0.9 leaves 3 rows"),
        ({"prior": [1, 2]}, "does not match the levels"),
        ({"penalty": -1}, "penalty=-1"),
        ({"threshold": 0.3}, "only applies to two classes"),
        ({"positive": 1}, "only applies to classes"),
        ({"metric": "acuracy"}, "Did you mean 'accuracy'"),
        ({"metric": "accuracy"}, "fails on these targets"),
        ({"groups": np.arange(30) % 2}, "at least 3"),
        ({"time": ["01/02/2024"] * 30}, "no sure place in time"),
        ({"at": np.zeros((2, 3))}, "at has 3 columns"),
        ({"at": [np.inf]}, "at: input 'speed' is infinite"),
        ({"rng": "seed"}, "rng='seed'"),
        ({"n_jobs": 0}, "n_jobs=0"),
    ],
)
def test_the_message_names_the_cause(change, message):
    with pytest.raises(nbboot.InputError, match=message):
        nbboot.validate(**{"model": NeverFit(), "X": TABLE, "y": "dist"} | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"f": 3}, "not a function"),
        ({"f": lambda x: x[:2]}, "2 values for 20 rows"),
        ({"noise_sd": lambda x: -x}, "none negative"),
        ({"domain": (5, 0)}, "domain="),
        ({"x": np.arange(9)}, "n=20, but x has 9"),
        ({"n": None}, "n=None"),
    ],
)
def test_simulate_names_the_cause(change, message):
    with pytest.raises(nbboot.InputError, match=message):
        nbboot.simulate(**{"model": NeverFit(), "f": np.sin, "n": 20} | change)


def test_rows_with_missing_cells_are_dropped_and_counted():
    gaps = pd.concat([pd.DataFrame({"speed": [None, 1], "dist": [1, pd.NA]}), TABLE])
    ds, clean = (
        nbboot.validate(nbboot.Linear(), table, "dist", missing="drop", rng=0)
        for table in (gaps, TABLE)
    )
    np.testing.assert_array_equal(ds.performance, clean.performance)
    assert facts_of(ds)["rows_dropped"] == 2
    assert ds.row.values.tolist() == list(range(2, 32))


FAMILIES = ["Constant", "Linear", "Polynomial", "Ridge", "Spline", "Neighbors", "Logistic"]


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    family=st.sampled_from(FAMILIES),
    rows=st.sampled_from([8, 9, 12, 30]),
    columns=st.lists(
        st.sampled_from(["real", "tied", "constant", "text", "spike"]), min_size=1, max_size=4
    ),
    target=st.sampled_from(["real", "tied", "exact", "spike", "classes", "rare"]),
    scales=st.tuples(*[st.sampled_from([1e-100, 1, 1e100])] * 2),
    population=st.sampled_from(["nonparametric", "parametric", "smoothed", "model"]),
    dependence=st.sampled_from([None, None, "groups", "time"]),
)
@example(11884, "Neighbors", 8, ["constant", "real"], "spike", (1, 1e100), "nonparametric", None)
def test_finite_figures_or_an_input_error(
    seed, family, rows, columns, target, scales, population, dependence
):
    rng = np.random.default_rng(seed)

    def column(kind, scale):
        return {
            "real": scale * rng.normal(size=rows),
            "tied": scale * rng.integers(3, size=rows),
            "constant": np.full(rows, 0.1 * scale),
            "exact": scale * np.arange(rows),
            "spike": scale * np.array([7, 1, *[0] * (rows - 2)]),
            "text": rng.choice(["a", "b", "c"], rows),
            "classes": rng.choice(["a", "b", "c"], rows),
            "rare": np.arange(rows) < 1,
        }[kind]

    table = pd.DataFrame({f"x{i}": column(kind, scales[0]) for i, kind in enumerate(columns)})
    if target == "exact":
        table["ramp"] = column("exact", scales[0])
    options = {dependence: rng.integers(5, size=rows)} if dependence else {}
    model, y = getattr(nbboot, family)(), column(target, scales[1])
    try:
        ds = nbboot.validate(
            model, table, y, population=population, replicates=10, repeats=2, rng=0, **options
        )
    except nbboot.InputError:
        return
    closed = ds.performance_interval.drop_sel(metric=["mse", "rmse", "r2"], errors="ignore")
    assert np.isfinite(closed).all() and ds.performance_interval.notnull().all()
    headline = ["performance", "improvement_interval", "share_interval"]
    for name in [
        *headline,
        "prediction",
        "expected_loss",
        "split",
        "score",
        "gain_interval",
        "error_se",
    ]:
        assert np.isfinite(ds[name]).all(), name
    assert "nan" not in ds.nbboot.verdict().lower().split()
