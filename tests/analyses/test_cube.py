import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.neighbors import KNeighborsRegressor

import nbboot
from nbboot.engine import workers as stage
from nbboot.results.schema import facts_of

POPULATIONS = ["nonparametric", "parametric", "smoothed", "model"]


def curve(x):
    return 4 * np.sin(1.5 * x)


def unequal(x):
    return 0.2 + 0.3 * x


def exact_parts(x, degree, sd):
    """Bias2, variance and noise at each point for least squares at fixed inputs."""
    q = np.linalg.qr(np.polynomial.legendre.legvander(x / 2.5 - 1, degree))[0]
    hat, noise = q @ q.T, np.broadcast_to(sd(x) ** 2, x.shape)
    return (hat @ curve(x) - curve(x)) ** 2, hat**2 @ noise, noise


class Spy:
    """Predicts its first input, and hands what it was trained on to `seen`."""

    def __init__(self, seen):
        self.seen = seen

    def fit(self, X, y):
        self.seen(X, y)

    def predict(self, X):
        return np.asarray(X)[:, 0].astype(float)


@pytest.mark.parametrize("sd", [np.ones_like, unequal])
def test_simulate_matches_the_closed_form(sd):
    x = np.linspace(0, 5, 40)
    ds = nbboot.simulate(
        nbboot.Polynomial([1, 6]), curve, x=x, noise_sd=sd, replicates=20_000, rng=0
    )
    for degree in (1, 6):
        bias2, variance, noise = exact_parts(x, degree, sd)
        np.testing.assert_allclose(ds.bias2.sel(complexity=degree), bias2, rtol=0.02, atol=0.01)
        np.testing.assert_allclose(ds.variance.sel(complexity=degree), variance, rtol=0.05)
        np.testing.assert_allclose(ds.noise, noise)


def test_the_two_constant_estimators():
    five = nbboot.simulate(nbboot.Constant(5), curve, n=20, rng=0)
    assert (five.variance == 0).all()
    np.testing.assert_allclose(five.bias2[0], (5 - curve(five.x[:, 0])) ** 2)
    x = np.linspace(0, 5, 25)
    mean = nbboot.simulate(nbboot.Constant(), curve, x=x, noise_sd=2, replicates=20_000, rng=0)
    np.testing.assert_allclose(mean.variance, 4 / 25, rtol=0.04)


def test_fresh_inputs_add_their_own_variance():
    ds = nbboot.simulate(nbboot.Constant(), lambda x: x, n=10, replicates=20_000, rng=0)
    np.testing.assert_allclose(ds.variance, (1 + 25 / 12) / 10, rtol=0.04)


def test_simulate_sets_the_four_estimates_beside_the_truth():
    def plane(x):
        return x[:, 0] ** 2 + x[:, 1]

    ds = nbboot.simulate(nbboot.Linear(), plane, n=300, domain=[(0, 5), (0, 1)], check=True, rng=0)
    assert list(ds.population.values) == ["known", *POPULATIONS]
    np.testing.assert_allclose(ds.split.sel(part="bias2"), 625 / 180, rtol=0.2)
    np.testing.assert_allclose(ds.split.sel(part="noise"), 1, rtol=0.25)


@pytest.mark.parametrize("sd", [np.ones_like, unequal])
def test_one_sample_gives_a_split_near_the_truth(sine, sd):
    errors = []
    for seed in range(25):
        x, y = sine(100, seed, sd)
        ds = nbboot.decompose(nbboot.Polynomial(range(11)), x, y, replicates=200, rng=seed)
        for degree in range(11):
            truth = np.mean(exact_parts(x, degree, sd), axis=1)
            at = ds.sel(complexity=degree).mean("point")
            errors.append(np.abs([at.bias2, at.variance, at.noise] - truth).sum() / truth.sum())
    assert np.median(errors) <= 0.15


@pytest.mark.parametrize("population", POPULATIONS)
def test_the_pilot_sees_what_a_line_cannot(sine, population):
    x, y = sine(300)
    ds = nbboot.decompose(nbboot.Linear(), x, y, population=population, rng=0)
    assert ds.bias2.mean() == pytest.approx(exact_parts(x, 1, np.ones_like)[0].mean(), rel=0.1)
    assert ds.noise.mean() == pytest.approx(1, abs=0.15)
    fresh = (6.4 + 1) * 2 / 300
    assert ds.variance.mean() == pytest.approx(
        2 / 300 if population == "model" else fresh, rel=0.35
    )
    np.testing.assert_allclose(ds.variance, ds.prediction.var("replicate", ddof=1))
    loss = ((ds.prediction - ds.truth) ** 2).mean("replicate") + ds.noise
    np.testing.assert_allclose(ds.expected_loss.mean("point"), loss.mean("point"))
    xr.testing.assert_allclose(ds.bias2 + ds.variance + ds.noise, ds.expected_loss)


def test_a_correct_model_has_no_bias_and_noise_follows_the_inputs():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, 600)
    ds = nbboot.decompose(nbboot.Linear(), x, 2 * x + unequal(x) * rng.normal(size=600), rng=0)
    assert ds.bias2.mean() < 0.02
    assert np.median(np.abs(np.log(ds.noise / unequal(x) ** 2))) < 0.3


def test_a_model_that_memorises_is_not_taken_for_the_truth(sine):
    ds = nbboot.decompose(KNeighborsRegressor(1), *sine(), replicates=30, rng=0)
    assert ds.noise.mean() == pytest.approx(1, abs=0.3)
    assert ds.variance.mean() == pytest.approx(1, abs=0.35)


def test_noise_columns_are_not_taken_for_structure():
    rng = np.random.default_rng(0)
    shares = []
    for seed in range(10):
        y = rng.normal(size=60)
        ds = nbboot.decompose(
            nbboot.Constant(), rng.normal(size=(60, 30)), y, replicates=50, rng=seed
        )
        shares.append(ds.noise.mean() / y.var(ddof=1))
    assert np.median(shares) > 0.93


@pytest.mark.parametrize("population", POPULATIONS)
def test_chunks_and_workers_change_no_draw(sine, population, monkeypatch):
    def run(**options):
        model = nbboot.Polynomial([1, 4])
        return nbboot.decompose(
            model, *sine(40), population=population, rng=3, **options
        ).prediction

    whole = run(replicates=300)
    np.testing.assert_allclose(run(replicates=200), whole[:200], atol=1e-9)
    monkeypatch.setattr(stage, "CHUNK_BYTES", 70_000)
    steps = []
    cut_up = run(replicates=300, n_jobs=2, progress=lambda done, total: steps.append(done))
    np.testing.assert_allclose(cut_up, whole, atol=1e-9)
    assert len(steps) > 15


@pytest.mark.parametrize("population", ["parametric", "smoothed"])
def test_new_inputs_stay_in_range_and_keep_their_labels(population):
    rng, seen = np.random.default_rng(0), []
    table = pd.DataFrame(
        {"dose": rng.exponential(size=60), "kind": rng.choice(["a", "b"], 60), "on": [0, 1] * 30}
    )
    model = Spy(lambda X, y: seen.append(X))
    nbboot.decompose(model, table, rng.normal(size=60), population=population, replicates=20, rng=0)
    drawn = pd.concat(seen[-20:])
    assert drawn.dose.between(table.dose.min(), table.dose.max()).all()
    assert drawn.dose.isin(table.dose).mean() < 0.05
    assert drawn.dose.mean() == pytest.approx(table.dose.mean(), rel=0.15)
    assert (set(drawn.kind), set(drawn.on)) == ({"a", "b"}, {0, 1})


def test_points_outside_the_data_are_marked():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.random(40), "kind": ["a", "b"] * 20, "y": rng.normal(size=40)})
    at = pd.DataFrame({"kind": ["a", "new", "b"], "x": [0.5, 0.5, 7]})
    ds = nbboot.decompose(nbboot.Ridge([1]), table, "y", at=at, rng=0)
    assert ds.extrapolated.values.tolist() == [False, True, True]
    assert np.isfinite(ds.expected_loss).all()


def test_a_named_model_becomes_the_pilot(sine):
    population = nbboot.ModelBased(nbboot.Linear(), errors="nonparametric")
    ds = nbboot.decompose(nbboot.Linear(), *sine(), population=population, rng=0)
    np.testing.assert_allclose(ds.truth, ds.fitted[0])
    assert facts_of(ds)["pilot"]["name"] == "Linear"


def test_a_networks_variance_divides_between_data_and_start(sine):
    ds = nbboot.decompose(nbboot.Network([1, 4]), *sine(60), replicates=60, rng=0)
    xr.testing.assert_allclose(ds.variance_data + ds.variance_start, ds.variance)
    assert (ds.variance_start >= 0).all()
    assert ds.variance_data.sel(complexity=4).mean() == pytest.approx(8 / 60, rel=0.6)


def test_a_network_is_validated_under_all_four_populations(sine):
    ds = nbboot.validate(nbboot.Network([3]), *sine(40), folds=3, repeats=1, replicates=10, rng=0)
    assert ds.population.values.tolist() == POPULATIONS
    assert np.isfinite(ds.split).all()


def test_many_rows_keep_a_sample_of_points(sine):
    x, y = sine(6_000)
    ds = nbboot.validate(nbboot.Polynomial([1, 8]), x, y, replicates=20, rng=0)
    assert (ds.sizes["point"], ds.sizes["row"], ds.local_rows.sum()) == (2_000, 6_000, 6_000)
    np.testing.assert_array_equal(ds.x[:, 0], x[ds.point_row])
    assert ds.performance.sel(metric="mse") == pytest.approx(1, abs=0.06)


def test_the_few_resamples_of_a_large_table_still_give_each_population_its_variance():
    rng, rows, inputs = np.random.default_rng(0), 1_500, 20
    x = rng.uniform(size=(rows, inputs))
    ds = nbboot.validate(nbboot.Linear(), x, x.sum(axis=1) + rng.normal(size=rows), rng=0)
    variances = ds["split"].sel(population=POPULATIONS).values[:, 0, 1]
    np.testing.assert_allclose(variances, (inputs + 1) / rows, rtol=0.35)
