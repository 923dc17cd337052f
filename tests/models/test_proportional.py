"""Cox, Poisson and Ordinal against R, statsmodels, scikit-survival and their own definitions."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime, minimize
from sklearn.model_selection import cross_val_score

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.models.fitter import Fits, NotProbabilities, all_rows, check_fits
from tests.reference import outcome_reference, r_table

FAMILIES = {
    "cox": nbboot.Cox,
    "tied": nbboot.Cox,
    "competing": nbboot.Cox,
    "poisson": nbboot.Poisson,
    "ordinal": nbboot.Ordinal,
}
every_kind = pytest.mark.parametrize("kind", FAMILIES)


def draw(kind, score, rng):
    """The target, and the options that describe it."""
    rows = len(score)
    if kind == "poisson":
        exposure = rng.uniform(0.5, 3, rows)
        return rng.poisson(exposure * np.exp(score)), {"exposure": exposure}
    if kind == "ordinal":
        return np.digitize(score + rng.logistic(size=rows), [-1, 0, 1]), {"task": "ordinal"}
    ends = rng.exponential([np.full(rows, 3), np.exp(-score), 2 * np.exp(score / 2)])
    ends = ends[: 2 + (kind == "competing")]
    time = ends.min(axis=0) if kind == "cox" else np.ceil(5 * ends.min(axis=0)) / 5
    return time, {"event": ends.argmin(axis=0), "horizon": 0.6, "positive": 1}


def world(kind, rows=60, inputs=3, seed=0, table=None, **options):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, inputs))
    y, parts = draw(kind, 0.7 * x[:, 0] - 0.4 * x[:, 1], rng)
    return prepare(x if table is None else table(x), y, **parts, **options)


def chunks(sample, whole=True):
    """Resamples of every form. Unless `whole`, no row occurs twice."""
    rng, rows = np.random.default_rng(1), len(sample)
    counts = rng.multinomial(rows, [1 / rows] * rows, 3).clip(max=rows if whole else 1) * 1.0
    y = np.stack([sample.y[rng.permutation(rows)] for _ in range(3)])
    x = sample.x + rng.normal(size=(3, *sample.x.shape)) / 4 * sample.layout.numeric
    forms = [{}, {"counts": counts}, {"y": y}, {"x": x}, {"counts": counts, "y": y, "x": x}]
    return [Resamples(np.arange(3), **form) for form in forms]


def predicted(family, sample, resamples=None, at=None):
    at = sample.x if at is None else at
    fits = family.bind(sample).refit(all_rows() if resamples is None else resamples, at)
    assert fits.unconverged == 0 and np.isfinite(fits.prediction).all()
    return fits.prediction


def test_risks_match_r():
    veteran = prepare(
        r_table("survival/veteran"),
        "time",
        event="status",
        horizon=100,
        inputs=["karno", "age", "trt"],
    )
    expected = outcome_reference("veteran.cox")["risk_at_100_first_rows"]
    np.testing.assert_allclose(predicted(nbboot.Cox(0), veteran).ravel()[:3], expected, atol=1e-6)


def test_competing_risks_match_r():
    r, table = outcome_reference("melanoma.competing"), r_table("MASS/Melanoma")
    table = table[["time", "thickness", "ulcer", "age"]].assign(status=table.status.replace(2, 0))
    sample = prepare(table, "time", event="status", positive=1, horizon=r["horizon"])
    risk, flat = (predicted(f, sample).ravel() for f in (nbboot.Cox(0), nbboot.Constant()))
    np.testing.assert_allclose(risk[:3], r["risk_first_rows"], atol=1e-6)
    np.testing.assert_allclose(flat, r["aalen_johansen_risk"], atol=1e-7)
    for found, name in (risk, "apparent_brier"), (flat, "brier_no_model"):
        brier = np.average((sample.targets()[:, 0] - found) ** 2, weights=sample.score_weights)
        assert brier == pytest.approx(r[name], abs=1e-6)
    alone = prepare(table.replace({"status": {3: 0}}), "time", event="status", horizon=r["horizon"])
    np.testing.assert_allclose(predicted(nbboot.Constant(), alone), r["one_minus_kaplan_meier"])


def test_risks_in_a_second_cohort_match_r():
    r = outcome_reference("rotterdam_to_gbsg")
    inputs, table = list(r["estimate"]), r_table("survival/rotterdam")
    sample = prepare(table, "rtime", event="recur", horizon=r["horizon"], inputs=inputs)
    at = sample.layout.encode(r_table("survival/gbsg"))
    assert predicted(nbboot.Cox(0), sample, at=at).mean() == pytest.approx(
        r["mean_predicted_risk"], abs=1e-6
    )


def test_deviances_match_r():
    r, table = outcome_reference("insurance.poisson"), r_table("MASS/Insurance")
    options = {"exposure": "Holders", "inputs": ["District", "Age"], "categories": ["District"]}
    sample = prepare(table, "Claims", **options)
    for family, name in (nbboot.Poisson(0), "deviance"), (nbboot.Constant(), "null_deviance"):
        found = sample.outcome.loss(sample.targets(), predicted(family, sample)).sum()
        assert found == pytest.approx(r[name], abs=1e-5)
    wine = prepare(r_table("ordinal/wine"), "rating", task="ordinal", inputs=["temp", "contact"])
    found = np.log((predicted(nbboot.Ordinal(0), wine) * wine.targets()).sum(axis=-1)).sum()
    assert found == pytest.approx(outcome_reference("wine.ordinal")["log_likelihood"], abs=1e-6)


def standardised(x, at):
    return ((values - x.mean(axis=0)) / x.std(axis=0) for values in (x, at))


@pytest.mark.parametrize("alpha", [0, 5])
def test_cox_equals_scikit_survival(alpha):
    """Copies of one row are no tie, so that repeated rows follow Breslow's rule."""
    models = pytest.importorskip("sksurv.linear_model")
    from sksurv.util import Surv

    for kind, ties in ("cox", "breslow"), ("tied", "efron"):
        sample = world(kind)
        for chunk in chunks(sample, whole=ties == "breslow"):
            x, y = chunk.materialise(sample, 2)
            twin = models.CoxPHSurvivalAnalysis(alpha, ties=ties, tol=1e-12)
            scaled, at = standardised(x, sample.x[:5])
            twin.fit(scaled, Surv.from_arrays(*y.T[::-1]))
            slopes = nbboot.Cox().coefficients(sample, alpha, chunk).estimate[2, 0]
            np.testing.assert_allclose(slopes * x.std(axis=0), twin.coef_, atol=1e-5)
            if ties == "breslow":  # scikit-survival has no other baseline
                risks = [1 - curve(0.6) for curve in twin.predict_survival_function(at)]
                found = predicted(nbboot.Cox(alpha), sample, chunk)[2, 0, :5, 0]
                np.testing.assert_allclose(found, risks, atol=1e-5)


def test_poisson_and_ordinal_equal_statsmodels():
    sm = pytest.importorskip("statsmodels.api")
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    counts, ratings = world("poisson"), world("ordinal")
    for chunk in chunks(counts):
        x, y = chunk.materialise(counts, 2)
        twin = sm.GLM(y[:, 0], sm.add_constant(x), sm.families.Poisson(), exposure=y[:, 1]).fit()
        found = predicted(nbboot.Poisson(0), counts, chunk)[2, 0, :, 0]
        np.testing.assert_allclose(found, twin.predict(sm.add_constant(counts.x)), rtol=1e-5)
    without = [Resamples(np.arange(3), np.tile(ratings.y != k, (3, 1)) * 1.0) for k in (0, 2, 3)]
    for chunk in chunks(ratings)[1::3] + without:
        x, y = chunk.materialise(ratings, 2)
        twin = OrderedModel(y, x, distr="logit").fit(method="bfgs", gtol=1e-7, disp=0)
        expected = twin.predict(ratings.x) @ np.eye(4)[np.unique(y).astype(int)]
        np.testing.assert_allclose(
            predicted(nbboot.Ordinal(0), ratings, chunk)[2, 0], expected, atol=1e-5
        )


def efron(slopes, x, y, weights, cause=1):
    """Minus the log partial likelihood, and the hazard's step at each time, as R's `agreg` does."""
    hazards, loss, steps = weights * np.exp(x @ slopes), 0, {}
    for time in np.unique(y[y[:, 1] == cause, 0]):
        tie = (y[:, 0] == time) & (y[:, 1] == cause)
        totals = (
            hazards[y[:, 0] >= time].sum() - np.arange(tie.sum()) / tie.sum() * hazards[tie].sum()
        )
        loss += weights[tie].mean() * np.log(totals).sum() - weights[tie] @ x[tie] @ slopes
        steps[time] = weights[tie].mean() * (1 / totals).sum()
    return loss, steps


def test_weighted_competing_risks_equal_their_definition():
    sample = world("competing", weights=np.random.default_rng(0).uniform(0.2, 3, 60))
    parts, times = (sample.x, sample.y, sample.weights), (0.1, 0.6, 1.0)
    slopes = [minimize(lambda b, c=c: efron(b, *parts, c)[0], np.zeros(3)).x for c in (1, 2)]
    steps = [efron(b, *parts, cause)[1] for cause, b in enumerate(slopes, 1)]
    at, free, risk, expected = sample.x[:4] / 4, 1, 0, np.zeros((4, 3))
    for time in np.unique(sample.y[:, 0]):
        own, other = (np.exp(at @ b) * s.get(time, 0) for b, s in zip(slopes, steps, strict=True))
        risk, free = risk + free * own, free * (1 - own - other)
        expected[:, np.array(times) >= time] = risk[:, None]
    sample = replace(sample, outcome=replace(sample.outcome, times=times))
    found = nbboot.Cox(0).bind(sample).keep(all_rows())(at)
    np.testing.assert_allclose(found[0], expected, atol=1e-5)
    check_fits(Fits(found[None]), sample)
    with pytest.raises(NotProbabilities):
        check_fits(Fits(found[None] + 1), sample)


@pytest.mark.parametrize("kind", ["poisson", "ordinal", "cox"])
@pytest.mark.parametrize("flat", [False, True])
def test_whole_weights_equal_repeated_rows(kind, flat):
    sample, weights = world(kind), np.arange(60) % 3 + 1.0
    if kind == "cox" and not flat:  # copies of an event would be a tie
        weights[sample.y[:, 1] == 1] = 1
    family = nbboot.Constant() if flat else FAMILIES[kind]([0, 3])
    repeated = sample.take(np.repeat(np.arange(60), weights.astype(int)))
    found = predicted(family, replace(sample, weights=weights))
    np.testing.assert_allclose(found, predicted(family, repeated, at=sample.x), atol=1e-6)


@every_kind
def test_derivatives_equal_finite_differences(kind):
    sample, rng = world(kind, rows=30), np.random.default_rng(0)
    counts, offset = rng.uniform(0.2, 2, (1, 30)) * (np.arange(30) > 2), rng.normal(size=(1, 30))
    bare = FAMILIES[kind].likelihood.each(sample.outcome, sample.y[None], counts)[-1]
    problem = bare.on(sample.x.T[None], offset)
    point = problem.start() + rng.normal(size=problem.start().shape) / 20
    gradient, hessian = (part[0] for part in problem.derivatives(point))
    for found, function, where in [
        (gradient, lambda p: problem.loss(p[None])[0], point),
        (hessian, lambda p: problem.derivatives(p[None])[0][0], point),
        (
            problem.by_score(point)[0][0],
            lambda o: bare.on(sample.x.T[None], o[None]).loss(point)[0],
            offset,
        ),
    ]:
        np.testing.assert_allclose(found, approx_fprime(where[0], function, 1e-7), 1e-5, 1e-4)
    np.testing.assert_allclose(problem.by_row(point)[0].sum(axis=1), gradient, atol=1e-9)


def untidy(x):
    table = pd.DataFrame(x).add_prefix("x").assign(same=1.0, copy=2 * x[:, 0])
    table["kind"] = np.array(list("abcab"))[np.arange(len(x)) % 5]
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(len(x)) * 17, "D")
    return table.mask(np.random.default_rng(0).random(table.shape) < 0.1)


@every_kind
@pytest.mark.parametrize("shape", ["plain", "untidy", "wide"])
def test_a_fit_depends_on_neither_its_chunk_nor_the_other_levels(kind, shape):
    options = {"untidy": {"table": untidy, "missing": "keep"}, "wide": {"rows": 25, "inputs": 40}}
    sample = world(kind, **options.get(shape, {}))
    for chunk in chunks(sample):
        for family, single in (
            (FAMILIES[kind]([0.1, 1, 30]), FAMILIES[kind](1)),
            [nbboot.Constant()] * 2,
        ):
            together = predicted(family, sample, chunk)
            alone = predicted(single, sample, chunk[1:2])[0, 0]
            np.testing.assert_allclose(together[1, together.shape[1] // 2], alone, atol=1e-5)
    kept = pickle.loads(pickle.dumps(FAMILIES[kind](1).bind(sample).keep(all_rows())))
    np.testing.assert_allclose(kept(sample.x), predicted(FAMILIES[kind](1), sample)[0])


@every_kind
def test_many_copies_of_the_inputs_act_as_a_weaker_penalty(kind):
    narrow, wide = (world(kind, rows=25, table=lambda x, n=n: np.tile(x, n)) for n in (1, 20))
    found = predicted(FAMILIES[kind](20), wide)
    np.testing.assert_allclose(found, predicted(FAMILIES[kind](1), narrow), atol=1e-5)


@every_kind
def test_an_omitted_row_has_no_say_however_wild(kind):
    sample, family = world(kind), FAMILIES[kind]([0, 1])
    wild = replace(sample, x=np.vstack([[1e9, -1e9, 0], sample.x[1:]]))
    found = predicted(
        family, wild, Resamples(np.arange(1), (np.arange(60) > 0)[None] * 1.0), sample.x
    )
    expected = predicted(family, sample.take(np.arange(1, 60)), at=sample.x)
    np.testing.assert_allclose(found, expected, atol=1e-6)


@every_kind
def test_a_resample_of_one_ending_predicts_that_ending(kind):
    sample = world(kind)
    held = sample.y == 0 if kind == "ordinal" else sample.y[:, int(kind != "poisson")] == 0
    for family in FAMILIES[kind]([0, 1]), nbboot.Constant():
        found = predicted(family, sample, Resamples(np.arange(1), held[None] * 1.0))
        np.testing.assert_allclose(found[..., 0], kind == "ordinal", atol=1e-6)


@every_kind
def test_a_perfect_input_and_a_wide_table_are_fitted_without_a_penalty(kind):
    sample = world(kind)
    order = sample.y if kind == "ordinal" else -sample.y[:, 0]
    perfect = replace(
        sample, x=np.column_stack([np.unique(order, return_inverse=True)[1], sample.x[:, 1:]])
    )
    for one in perfect, world(kind, rows=25, inputs=40):
        found = FAMILIES[kind](0).bind(one).refit(chunks(one)[1], one.x).prediction
        check_fits(Fits(found), one)
        losses = one.outcome.loss(one.targets(), found[:, 0])
        flat = one.outcome.loss(one.targets(), predicted(nbboot.Constant(), one)[0])
        held = chunks(one)[1].counts * (1 if one.score_weights is None else one.score_weights)
        assert np.isfinite(losses).all() and (held * losses).sum() < (held * flat).sum()


def test_a_rate_stays_sane_far_outside_the_data():
    sample = world("poisson")
    fitted, far = (predicted(nbboot.Poisson(0), sample, at=sample.x * k) for k in (1, 1e6))
    np.testing.assert_allclose([far.min(), far.max()], [fitted.min() / 10, fitted.max() * 10])


def test_vast_counts_in_categories_are_fitted_exactly():
    kind, counts = np.repeat(list("abc"), 20), np.repeat([1e9, 3e9, 2e8], 20)
    sample = prepare(pd.DataFrame({"kind": kind}), counts, task="counts")
    found = predicted(nbboot.Poisson(0), sample, chunks(sample)[1])
    np.testing.assert_allclose(found[:, 0, :, 0] / counts, 1, rtol=1e-6)


REAL = [
    (nbboot.Cox, "survival/veteran", "time", {"event": "status"}),
    (nbboot.Poisson, "MASS/Insurance", "Claims", {"exposure": "Holders"}),
    (nbboot.Poisson, "MASS/quine", "Days", {"task": "counts"}),
    (nbboot.Ordinal, "ordinal/wine", "rating", {"task": "ordinal", "inputs": ["temp", "contact"]}),
]


@pytest.mark.parametrize(("family", "name", "y", "options"), REAL)
def test_the_default_grid_runs_from_no_model_to_no_penalty(family, name, y, options):
    sample = prepare(r_table(name), y, **options)
    path, free = predicted(family(), sample)[0], predicted(family(0), sample)[0, 0]
    assert path[0].std(axis=0).max() < 0.2 * free.std(axis=0).max()
    np.testing.assert_allclose(path[-1], free, atol=0.01 * free.max())


def test_criteria_match_statsmodels_and_cox_says_why_it_has_none():
    sm = pytest.importorskip("statsmodels.api")
    sample = world("poisson")
    count, exposure = sample.y.T
    twin = sm.GLM(count, sm.add_constant(sample.x), sm.families.Poisson(), exposure=exposure).fit()
    result = nbboot.select(
        nbboot.Poisson([0, 1e9]), sample.x, count, exposure=exposure, repeats=1, rng=0
    )
    found = result.score.sel(criterion=["aic", "bic"]).isel(complexity=1)
    np.testing.assert_allclose(found, [twin.aic, twin.bic_llf], rtol=1e-6)
    # With a flat prior on the log of one rate, the evidence is a gamma integral.
    from scipy.special import gammaln

    exact = gammaln(count.sum()) - count.sum() * np.log(exposure.sum())
    exact += count @ np.log(exposure) - gammaln(count + 1).sum()
    flat = nbboot.Constant().bind(sample).describe(0)
    np.testing.assert_allclose([flat.log_evidence[0], result.log_evidence[0]], exact, atol=0.01)
    about = nbboot.Ordinal([0, 1e9]).bind(world("ordinal")).describe(0)
    np.testing.assert_allclose(about.df, [3, 6], atol=1e-4)
    assert np.isfinite([about.log_evidence, about.model_bits, about.data_bits]).all()
    for family in nbboot.Cox(), nbboot.Constant():
        assert set(family.bind(world("cox")).describe(0).absent.values()) == {"censored"}


def test_large_models_are_slow_and_too_large_ones_refused():
    small, large = (nbboot.Cox().bind(world("cox", 200, inputs)) for inputs in (5, 200))
    assert not small.slow and large.slow and large.lean and large.max_chunk < small.max_chunk
    long = nbboot.Cox().bind(world("cox", 1_000, 5))
    assert long.slow and not long.lean
    kinds = pd.DataFrame({k: (np.arange(2600) % (490 + k)).astype(str) for k in range(6)}).radd("k")
    with pytest.raises(nbboot.InputError, match="coefficients; the limit is"):
        nbboot.Poisson().bind(prepare(kinds, np.arange(2600) % 3, task="counts"))


def test_the_estimator_of_counts_predicts_what_the_family_does():
    sample = world("poisson")
    count, exposure = sample.y.T
    for family, task in (nbboot.Poisson(2), "auto"), (nbboot.Constant(), "counts"):
        model = family.estimator(2, task).fit(sample.x, count, exposure=exposure)
        np.testing.assert_allclose(
            model.predict(sample.x, exposure), predicted(family, sample).ravel() * exposure
        )
    scores = (
        cross_val_score(one, sample.x, count, scoring="neg_mean_poisson_deviance").mean()
        for one in (model, nbboot.Poisson().estimator(10))
    )
    assert next(scores) < next(scores)
    with pytest.raises(nbboot.InputError, match="whole number"):
        model.fit(sample.x, count - 0.5)


def test_the_estimator_of_ordered_classes_keeps_the_order_and_sorts_its_columns():
    sample, order = world("ordinal"), ["none", "mild", "bad", "worst"]
    words, model = np.array(order)[sample.y.astype(int)], nbboot.Ordinal().estimator(2)
    with pytest.raises(nbboot.InputError, match="order is not known"):
        model.fit(sample.x, words)
    expected = predicted(nbboot.Ordinal(2), sample)[0, 0]
    np.testing.assert_allclose(model.fit(sample.x, sample.y).predict_proba(sample.x), expected)
    for y, given in (pd.Categorical(words, order, ordered=True), None), (words, order):
        found = model.set_params(order=given).fit(sample.x, y).predict_proba(sample.x)
        assert list(model.classes_) == sorted(order)
        np.testing.assert_allclose(found, expected[:, np.argsort(order)])


def test_the_estimator_of_survival_takes_two_columns_or_a_structured_array():
    metrics = pytest.importorskip("sksurv.metrics")
    sample, model = world("tied"), nbboot.Cox().estimator(2).set_params(horizon=0.6)
    time, event = sample.y[:, 0], sample.y[:, 1] == 1
    expected = predicted(nbboot.Cox(2), sample).ravel()
    concordance = metrics.concordance_index_censored(event, time, expected)[0]
    for y in sample.y, np.rec.fromarrays([event, time]), pd.DataFrame({"t": time, "e": event}):
        np.testing.assert_allclose(model.fit(sample.x, y).predict(sample.x), expected)
        assert model.score(sample.x, y) == pytest.approx(concordance)
    assert cross_val_score(model, sample.x, sample.y, cv=2).mean() > 0.6
    with pytest.raises(nbboot.InputError, match="final_model"):
        model.fit(sample.x, time)


def test_concordance_and_the_slope_in_a_second_cohort_match_r():
    r, veteran = outcome_reference("veteran.cox"), r_table("survival/veteran")
    data = veteran[list(r["estimate"])], veteran[["time", "status"]]
    assert nbboot.Cox().estimator(0).fit(*data).score(*data) == pytest.approx(r["harrell_c"])
    r, first = outcome_reference("rotterdam_to_gbsg"), r_table("survival/rotterdam")
    inputs, second = list(r["estimate"]), r_table("survival/gbsg")
    model = nbboot.Cox().estimator(0).fit(first[inputs], first[["rtime", "recur"]])
    found = model.score(second[inputs], second[["rfstime", "status"]])
    assert found == pytest.approx(r["harrell_c"], abs=1e-5)
    fit = nbboot.Cox().coefficients(prepare(first[inputs], first["rtime"], event=first["recur"]), 0)
    score = second[inputs] @ fit.estimate.ravel()
    slope = nbboot.Cox().coefficients(prepare(score, second["rfstime"], event=second["status"]), 0)
    assert slope.estimate.item() == pytest.approx(r["cox_slope"], abs=1e-4)
