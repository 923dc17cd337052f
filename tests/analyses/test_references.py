"""Against R (boot, rms, ipred, bootstrap), mlxtend and NIST."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import nbboot
from nbboot.results.schema import facts_of

PROBLEMS = {
    "auto": (["horsepower"], "mpg"),
    "cars": (["speed"], "dist"),
    "mcycle": (["times"], "accel"),
    "nist_chwirut1": (["x"], "y"),
    "nist_thurber": (["x"], "y"),
}
REPLICATES = 2_000


def within_monte_carlo(found, value, mc_se, entry, replicates=REPLICATES):
    assert abs(found - value) <= 4 * mc_se * np.sqrt(1 + entry["replicates"] / replicates)


@pytest.mark.parametrize("name", PROBLEMS)
def test_criteria_by_degree_match_r(name, references, reference_table):
    values, table = references[f"{name}.polynomial_degree"]["values"], reference_table(name)
    inputs, target = PROBLEMS[name]
    ds = nbboot.select(nbboot.Polynomial(values["degree"]), table[inputs], table[target], rng=0)
    for ours, theirs in {
        "loo": "loocv_mse",
        "train": "train_mse",
        "aic": "aic",
        "bic": "bic",
    }.items():
        np.testing.assert_allclose(ds.score.sel(criterion=ours), values[theirs], rtol=1e-7)
    assert ds.choice.sel(rule="loo") == values["best_degree"]["loocv"]
    assert ds.choice.sel(rule="bic") == values["best_degree"]["bic"]


@pytest.mark.parametrize("name", ["nist_filip", "nist_pontius", "nist_wampler1"])
def test_certified_residual_sums_of_squares(name, references, reference_table):
    values, table = references[f"{name}.certified"]["values"], reference_table(name)
    ds = nbboot.select(nbboot.Polynomial([values["degree"]]), table, "y", rng=0)
    rounding = len(table) * (1e-14 * table.y.abs().max()) ** 2
    found = len(table) * ds.score.sel(criterion="train").item()
    assert found == pytest.approx(values["rss"], rel=1e-9, abs=rounding)


def test_an_exact_polynomial_is_chosen_at_its_own_degree(reference_table):
    ds = nbboot.validate(nbboot.Polynomial(range(9)), reference_table("nist_wampler1"), "y", rng=0)
    assert ds.chosen == 5
    assert set(ds.choice.sel(rule=["cv", "loo", "aic", "bic", "one_se"]).values) == {5}


@pytest.mark.parametrize(("name", "suffix"), [("auto", "_degree2"), ("cars", ""), ("diabetes", "")])
def test_regression_optimism_and_632_match_r(name, suffix, references, reference_table):
    entry, table = references[f"{name}.err632_ols{suffix}"], reference_table(name)
    problem = entry["problem"]
    model = nbboot.Polynomial([problem["degree"]])
    ds = nbboot.validate(
        model, table[problem["x"]], table[problem["y"]], replicates=REPLICATES, rng=0
    )
    for ours, theirs in (("632", "err632"), ("oob", "loo_bootstrap")):
        found = ds.estimates.sel(scheme=ours, metric="mse")
        within_monte_carlo(found, entry["values"][theirs], entry["mc_se"][theirs], entry)
    entry = references[f"{name}.optimism_ols{suffix}"]
    for metric in ("mse", "r2"):
        values, found = entry["values"][metric], ds.estimates.sel(metric=metric)
        assert found.sel(scheme="apparent") == pytest.approx(values["apparent"])
        corrected, mc_se = (
            found.sel(scheme="optimism_corrected"),
            entry["mc_se"][metric]["corrected"],
        )
        within_monte_carlo(corrected, values["corrected"], mc_se, entry)


def test_logistic_optimism_and_632plus_match_rms_and_ipred(references, reference_table):
    table = reference_table("pima_tr")
    ds = nbboot.validate(
        nbboot.Logistic([0]), table, "type", replicates=REPLICATES, repeats=1, rng=0
    )
    entry = references["pima_tr.optimism_logistic"]
    for ours, theirs in (("brier", "brier"), ("auc", "c_index"), ("calibration_slope", "slope")):
        values, found = entry["values"][theirs], ds.estimates.sel(metric=ours)
        assert found.sel(scheme="apparent") == pytest.approx(values["apparent"], abs=1e-4)
        corrected, mc_se = (
            found.sel(scheme="optimism_corrected"),
            entry["mc_se"][theirs]["corrected"],
        )
        within_monte_carlo(corrected, values["corrected"], mc_se, entry)
    entry = references["pima_tr.err632_logistic"]
    found = ds.estimates.sel(scheme="632plus", metric="error_rate")
    within_monte_carlo(found, entry["values"]["err632plus"], entry["mc_se"]["err632plus"], entry)


def test_632plus_of_three_classes_matches_ipred(references, reference_table):
    entry = references["penguins.err632_lda"]
    table = reference_table("penguins")[[*entry["problem"]["x"], "species"]]
    model = LinearDiscriminantAnalysis()
    ds = nbboot.validate(
        model, table, "species", missing="drop", replicates=150, folds=3, repeats=1, rng=0
    )
    assert facts_of(ds)["rows_dropped"] == 2
    found = ds.estimates.sel(scheme="632plus", metric="error_rate")
    within_monte_carlo(
        found, entry["values"]["err632plus"], entry["mc_se"]["err632plus"], entry, 150
    )


@pytest.mark.parametrize("key", ["auto.bias_variance_ols_degree5", "diabetes.bias_variance_ols"])
def test_row_resampling_gives_the_variance_of_mlxtend(key, references, reference_table):
    entry = references[key]
    table, problem = reference_table(entry["data"]), entry["problem"]
    test = table.index % 4 == 3
    ds = nbboot.decompose(
        nbboot.Polynomial([problem["degree"]]),
        table.loc[~test, problem["x"]],
        table.loc[~test, problem["y"]],
        at=table[test],
        population="nonparametric",
        replicates=REPLICATES,
        rng=0,
    )
    values, mc_se = entry["values"], entry["mc_se"]
    within_monte_carlo(ds.variance.mean(), values["variance"], mc_se["variance"], entry)
    loss = ((ds.prediction.values - table.loc[test, problem["y"]].to_numpy()) ** 2).mean()
    within_monte_carlo(loss, values["expected_loss"], mc_se["expected_loss"], entry)


def test_one_extrapolated_row_does_not_decide_the_mcycle_headline(reference_table):
    ds = nbboot.validate(nbboot.Polynomial(tame=False), reference_table("mcycle"), "accel", rng=0)
    assert 26 < ds.performance.sel(metric="rmse") < 33  # R's leave-one-out at degree 8 gives 28.5
    assert "no_signal" not in [caution.code for caution in ds.nbboot.cautions]
