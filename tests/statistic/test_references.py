"""R's boot, scipy and exact calculation, within the reference file's stated tolerance."""

import numpy as np
import pytest

from nbboot import (
    Linear,
    ModelBased,
    Nonparametric,
    Parametric,
    Polynomial,
    Smoothed,
    bootstrap,
)

REPLICATES = 20_000


def coefficients(table, axis):
    """Least squares of the last column on the others."""
    x = np.concatenate([np.ones_like(table[..., :1]), table[..., :-1]], axis=-1)
    across = np.swapaxes(x, -1, -2)
    return np.linalg.solve(across @ x, across @ table[..., -1:])[..., 0]


def mass(table):
    return table.dropna(subset="body_mass_g")


def by_sex(table):
    return tuple(table.body_mass_g[table.sex == sex].to_numpy() for sex in ("male", "female"))


def quadratic(table):
    return np.column_stack([table.horsepower, table.horsepower**2, table.mpg])


def residual(leverage):
    return {"population": ModelBased(Linear(), -1, errors="nonparametric", leverage=leverage)}


CASES = {
    "aircondit.mean": (lambda t: t.hours, "mean", {}),
    "aircondit.mean_scipy": (lambda t: t.hours, "mean", {}),
    "aircondit.mean_parametric_exponential": (
        lambda t: t.hours,
        "mean",
        {"population": Parametric("expon", floc=0)},
    ),
    "cars.median_dist": (lambda t: t.dist, "median", {}),
    "cars.sd_dist": (lambda t: t.dist, "std", {}),
    "cars.median_dist_smoothed": (
        lambda t: t.dist,
        "median",
        {"population": Smoothed(shrink=False)},
    ),
    "cars.median_dist_smoothed_shrunk": (lambda t: t.dist, "median", {"population": "smoothed"}),
    "cars.coef_pairs": (np.asarray, coefficients, {}),
    "cars.coef_residual_leverage": (np.asarray, coefficients, residual(True)),
    "cars.coef_residual_raw": (np.asarray, coefficients, residual(False)),
    "auto.coef_pairs": (quadratic, coefficients, {}),
    "auto.coef_residual_leverage": (quadratic, coefficients, residual(True)),
    "auto.coef_residual_raw": (quadratic, coefficients, residual(False)),
    "law.correlation": (lambda t: t, "corr", {}),
    "law.correlation_scipy": (lambda t: t, "corr", {}),
    "law.correlation_parametric_normal": (lambda t: t, "corr", {"population": "parametric"}),
    "law.correlation_smoothed": (lambda t: t, "corr", {"population": Smoothed(0.5)}),
    "law.correlation_pseudo_population": (lambda t: t, "corr", {"population": Nonparametric(82)}),
    "law.mean_lsat": (lambda t: t.LSAT, "mean", {}),
    "law.mean_lsat_pseudo_population": (
        lambda t: t.LSAT,
        "mean",
        {"population": Nonparametric(82)},
    ),
    "law82.correlation_n15_without_replacement": (lambda t: t, "corr", {"n": 15}),
    "law82.correlation_n15_with_replacement": (
        lambda t: np.tile(t, (200, 1)),
        "corr",
        {"n": 15},
    ),
    "penguins.mean_mass": (lambda t: mass(t).body_mass_g, "mean", {}),
    "penguins.mean_mass_stratified": (
        lambda t: mass(t)[["body_mass_g", "species"]],
        "mean",
        {"strata": "species"},
    ),
    "penguins.mass_male_minus_female": (
        by_sex,
        lambda a, b, axis: a.mean(axis) - b.mean(axis),
        {},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_monte_carlo_reference(name, references, reference_table):
    entry, (select, statistic, options) = references[name], CASES[name]
    data = select(reference_table(entry["data"]))
    replicates = 4000 if name.startswith(("auto", "law82.correlation_n15_with_")) else REPLICATES
    ds = bootstrap(data, statistic, replicates=replicates, rng=1, **options)
    values, errors = entry["values"], entry["mc_se"]
    allowed = 4 * np.sqrt(1 + entry["replicates"] / replicates)

    def check(ours, theirs, error):
        assert np.all(np.abs(ours.values - theirs) <= allowed * np.array(error) + 1e-9)

    check(ds.se, values["se"], errors["se"])
    if "median_dist_smoothed" in name:  # its bias is measured from the sample's median
        return
    if "bias" in values:
        check(ds.bias, values["bias"], errors["bias"])
        np.testing.assert_allclose(ds.estimate, values.get("t0", values.get("coef")), rtol=1e-8)
    for kind in set(values.get("ci95", ())) - {"bca_uncentred"}:
        check(ds.intervals.sel(interval_type=kind), values["ci95"][kind], errors["ci95"][kind])
    if "acceleration" in values and not isinstance(data, tuple):  # R weighs samples equally
        assert ds.acceleration == pytest.approx(values["acceleration"], rel=1e-6)


def test_every_sample_of_twelve(references, reference_table):
    values = references["aircondit.mean_exact"]["values"]
    ds = bootstrap(reference_table("aircondit").hours, "mean", replicates="exact")
    assert ds.se == pytest.approx(values["nonparametric_se"], rel=1e-10)
    assert abs(ds.bias) < 1e-9


def test_known_population_formula(references, reference_table):
    values = references["law82.mean_lsat_n15_exact"]["values"]
    ds = bootstrap(reference_table("law82").LSAT, "mean", n=15, replicates=REPLICATES, rng=0)
    assert ds.parameter == pytest.approx(values["population_mean"])
    assert abs(ds.se - values["se_without_replacement"]) < 4 * ds.se_mc


@pytest.mark.parametrize(
    ("name", "population"),
    [
        ("law.correlation_exact", "nonparametric"),
        ("law.correlation_parametric_normal_exact", "parametric"),
    ],
)
def test_limits_of_the_correlation(name, population, references, reference_table):
    values = references[name]["values"]
    ds = bootstrap(reference_table("law"), "corr", population=population, replicates=50_000, rng=0)
    assert abs(ds.se - values["se"]) < 4 * ds.se_mc
    assert abs(ds.bias - values["bias"]) < 4 * ds.bias_mc
    for kind, bounds in values["ci95"].items():
        np.testing.assert_allclose(ds.intervals.sel(interval_type=kind), bounds, atol=0.02)


def test_a_polynomial_family_on_a_frame(references, reference_table):
    values = references["auto.coef_residual_leverage"]["values"]
    ds = bootstrap(
        reference_table("auto")[["mpg", "horsepower"]],
        lambda t: np.polyfit(t.horsepower, t.mpg, 2)[::-1],
        population=ModelBased(Polynomial(2), "mpg", errors="nonparametric"),
        replicates=400,
        rng=0,
    )
    np.testing.assert_allclose(ds.parameter, values["coef"], rtol=1e-8)
    assert (abs(ds.se - values["se_exact"]) < 4 * ds.se_mc).all()


def test_default_bandwidth_is_nrd0(references, reference_table):
    from nbboot.populations.noise import automatic_bandwidth

    dist = reference_table("cars").dist.to_numpy()
    wanted = references["cars.median_dist_smoothed"]["values"]["bandwidth"]
    assert automatic_bandwidth(dist) * dist.std() == pytest.approx(wanted)
