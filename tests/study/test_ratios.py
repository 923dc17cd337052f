"""Hazard, rate and odds ratios, and weighted coefficients, against R and against a known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.engine.refits import Refits
from nbboot.engine.runner import Engine
from nbboot.models.proportional.cox import proportionality
from nbboot.questions import coefficients
from nbboot.study.study import Plan, Study
from tests.models.test_proportional import FAMILIES, draw, untidy, world
from tests.reference import outcome_reference, r_table
from tests.study.test_coefficients import table_of

Z = stats.norm.ppf(0.975)


def answer_of(family, sample):
    fitter = family.bind(sample)
    study = Study(family, fitter, Refits(Engine(0, progress=False)), Plan.choose([fitter]))
    return coefficients.answer(study, 0, family.coefficients(study.sample, study.levels[0]), 0.95)


def assert_matches(table, estimate, error, critical=Z):
    np.testing.assert_allclose(table["estimate"], estimate, rtol=1e-4, atol=1e-6)
    np.testing.assert_allclose((table["upper"] - table["lower"]) / 2 / critical, error, rtol=1e-4)


def listed(r):
    return list(r["estimate"].values()), list(r["se"].values())


@pytest.mark.parametrize(
    ("name", "table", "time", "event"),
    [
        ("veteran.cox", "survival/veteran", "time", "status"),
        ("rotterdam_to_gbsg", "survival/rotterdam", "rtime", "recur"),
    ],
)
def test_cox_matches_r(name, table, time, event):
    r = outcome_reference(name)
    found = table_of(nbboot.Cox(0), r_table(table), time, event=event, inputs=list(r["estimate"]))
    assert sorted(found.index) == sorted(r["estimate"])
    assert_matches(found.loc[list(r["estimate"])], *listed(r))


def test_ordinal_matches_r():
    r = outcome_reference("wine.ordinal")
    options = {"task": "ordinal", "inputs": ["temp", "contact"]}
    found = table_of(nbboot.Ordinal(0), r_table("ordinal/wine"), "rating", **options)
    assert list(found.index) == [*r["thresholds"], "temp = warm", "contact = yes"]
    assert_matches(found[4:], *listed(r))
    np.testing.assert_allclose(found["estimate"][:4], list(r["thresholds"].values()), atol=1e-4)
    # From the summary of ordinal::clm.
    np.testing.assert_allclose(
        (found["upper"] - found["estimate"])[:4] / Z, [0.5171, 0.4379, 0.5978, 0.7309], atol=1e-4
    )


def test_poisson_matches_r_and_widens_its_overdispersed_intervals():
    r, table = outcome_reference("insurance.poisson"), r_table("MASS/Insurance")
    table["Age"] = pd.Categorical(table["Age"], ["<25", ">35", "25-29", "30-35"])
    options = {"exposure": "Holders", "inputs": ["District", "Age"], "categories": ["District"]}
    fit = nbboot.Poisson().coefficients(prepare(table, "Claims", **options), 0)
    np.testing.assert_allclose([fit.estimate[0, 0], fit.standard_error[0]], listed(r), rtol=1e-5)
    found = table_of(nbboot.Poisson(0), table, "Claims", **options)
    assert ((found["upper"] - found["estimate"]) / Z > 1.5 * fit.standard_error[0]).all()


def test_poisson_counts_get_the_classical_interval():
    sm = pytest.importorskip("statsmodels.api")
    sample = world("poisson")
    count, exposure = sample.y.T
    twin = sm.GLM(count, sm.add_constant(sample.x), sm.families.Poisson(), exposure=exposure).fit()
    assert_matches(
        table_of(nbboot.Poisson(0), sample.x, count, exposure=exposure), twin.params, twin.bse
    )


def test_intervals_hold_under_overdispersion():
    rng, held, truth = np.random.default_rng(0), [], [1, 0.5, 0]
    for _ in range(150):
        x = rng.normal(size=(150, 2))
        y = rng.poisson(np.exp(1 + 0.5 * x[:, 0]) * rng.gamma(1, size=150))
        fit = nbboot.Poisson().coefficients(prepare(x, y, task="counts"), 0)
        held.append(np.abs(fit.estimate[0, 0] - truth) < Z * fit.robust_error[0])
    assert 0.91 < np.mean(held) < 0.98


def test_weighted_logistic_matches_svyglm():
    table = r_table("MASS/birthwt")
    weights = 1 + 2 * (table["race"] == 1) + table["smoke"]
    found = table_of(nbboot.Logistic(0), table[["age", "lwt"]], table["low"], weights=weights)
    assert_matches(found, *listed(outcome_reference("birthwt.weighted")), stats.t.ppf(0.975, 186))


@pytest.mark.parametrize("kind", ["cox", "poisson", "ordinal", "linear", "ridge", "classes"])
def test_weighted_errors_are_the_infinitesimal_jackknifes(kind):
    """The sandwich is the spread of each weight's influence on the estimate."""
    rng = np.random.default_rng(0)
    weights, x = rng.uniform(0.3, 3, 40), rng.normal(3, 2, size=(40, 2))
    y, options = draw(kind if kind in FAMILIES else "ordinal", x[:, 0] / 3 - 1, rng)
    others = {"linear": nbboot.Linear(), "ridge": nbboot.Ridge(), "classes": nbboot.Logistic()}
    family = others[kind] if kind in others else FAMILIES[kind]()
    sample = prepare(x, y, weights=weights, **options | {"task": family.tasks[0]})
    up, down = (Resamples(np.arange(40), 1 + k * np.eye(40)) for k in (0.01, -0.01))
    moved = (
        family.coefficients(sample, 0, up).estimate - family.coefficients(sample, 0, down).estimate
    )
    expected = np.linalg.norm(moved / 0.02, axis=0) * np.sqrt(40 / 39)
    np.testing.assert_allclose(family.coefficients(sample, 0).robust_error, expected, rtol=2e-3)


def test_competing_causes_give_the_events_own_hazard_ratios():
    sample = world("competing")
    time, status = sample.y.T
    found = table_of(nbboot.Cox(0), sample.x, time, event=status, positive=1)
    np.testing.assert_allclose(found, table_of(nbboot.Cox(0), sample.x, time, event=status == 1))


@pytest.mark.parametrize("kind", ["tied", "poisson", "ordinal"])
def test_copies_in_groups_add_nothing_and_a_penalised_interval_holds_the_free_one(kind):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(90, 2))
    y, options = draw(kind, x[:, 0] / 2, rng)
    free, shrunk = (table_of(FAMILIES[kind](alpha), x, y, **options) for alpha in (0, 100))
    assert (shrunk["lower"] <= free["lower"]).all() and (shrunk["upper"] >= free["upper"]).all()
    rows = np.repeat(np.arange(90), 5)
    options = {k: v[rows] if isinstance(v, np.ndarray) else v for k, v in options.items()}
    grouped = table_of(FAMILIES[kind](0), x[rows], y[rows], groups=rows, **options)
    ratio = (grouped["upper"] - grouped["lower"]) / (free["upper"] - free["lower"])
    assert ratio.between(0.7, 1.5).all()


@pytest.mark.parametrize("kind", FAMILIES)
@pytest.mark.parametrize("alpha", [0, 1])
def test_untidy_tables_have_the_terms_that_logistic_has(kind, alpha):
    sample = world(
        kind,
        rows=120,
        table=lambda x: untidy(x).assign(x0=x[:, 0], copy=2 * x[:, 0]),
        missing="keep",
    )
    found = answer_of(FAMILIES[kind](alpha), sample)
    terms, about = found.coords["coefficient_term"], found.facts["coefficients"]
    assert about["ratio"] == {"poisson": "rate", "ordinal": "odds"}.get(kind, "hazard")
    first = {"poisson": ["intercept"], "ordinal": ["0|1", "1|2", "2|3"]}.get(kind, [])
    assert terms[: about["intercepts"] + 1] == [*first, "x0"]
    assert {"kind = b", "day", "x1 is empty"} <= set(terms)
    assert list(np.array(terms)[found.variables["coefficient_dependent"]]) == ["x0", "copy"]
    assert np.isfinite(found.variables["coefficient_interval"][terms.index("x1")]).all()


@pytest.mark.parametrize("kind", ["tied", "poisson", "ordinal"])
@pytest.mark.parametrize("empty", ["a", "c"])
def test_a_category_without_events_has_one_open_end(kind, empty):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=90), "kind": np.repeat(list("abc"), 30)})
    y, options = draw(
        kind, table["x"].to_numpy() / 2 - 30 * (table["kind"] == empty).to_numpy(), rng
    )
    for alpha in (0, 1):
        found = table_of(FAMILIES[kind](alpha), table, y, **options)
        assert np.isfinite(found.loc["x"]).all()
        lower, upper, side = found.loc["kind = c", ["lower", "upper", "separates"]]
        assert (side, lower < -1e300, upper > 1e300) == ((-1, 1, 0) if empty == "c" else (1, 0, 1))
        assert max(lower, -upper) > 1
    causes = answer_of(FAMILIES[kind](0), prepare(table, y, **options)).facts["separating"]
    assert set(causes.values()) == {f"kind = {empty}"}


def test_the_bound_of_a_rate_without_events_is_the_exact_one():
    table = pd.DataFrame({"kind": np.repeat(["a", "b"], 20)})
    found = table_of(nbboot.Poisson(0), table, np.repeat([1000, 0], 20), task="counts")
    assert np.exp(found.loc["kind = b", "upper"]) * 20_000 == pytest.approx(-np.log(0.05), rel=0.01)


def test_the_test_of_proportional_hazards_matches_cox_zph():
    """The example in the vignette of R's survival package."""
    sample = prepare(r_table("survival/veteran"), "time", event="status")
    expected = {
        "trt": 0.2644,
        "celltype": 15.2274,
        "karno": 12.9352,
        "diagtime": 0.0129,
        "age": 1.8288,
        "prior": 2.1656,
    }
    found = {sample.layout.names[place]: p for place, p in proportionality(sample).items()}
    found = {name: stats.chi2.isf(p, 3 if name == "celltype" else 1) for name, p in found.items()}
    assert found == pytest.approx(expected, abs=1e-3)
    assert answer_of(nbboot.Cox(10), sample).facts["not_proportional"] == ["celltype", "karno"]


@pytest.mark.parametrize("form", ["plain", "weights", "groups"])
def test_proportional_hazards_are_seldom_doubted(form):
    chances = []
    for seed in range(60):
        weights = np.random.default_rng(seed).lognormal(size=100) if form == "weights" else None
        sample, units = world("cox", 100, seed=seed, weights=weights), None
        if form == "groups":
            sample = sample.take(units := np.repeat(np.arange(100), 3))
        chances += proportionality(sample, units).values()
    assert 0.01 < np.mean(np.array(chances) < 0.05) < 0.1


def test_cox_has_no_estimate_for_a_constant_input():
    found = answer_of(nbboot.Cox(0), world("cox", table=lambda x: 0 * x[:, :1]))
    assert np.isnan(found.variables["coefficient"]).all() and not found.facts["not_proportional"]
