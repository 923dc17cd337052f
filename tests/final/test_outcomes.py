"""The final model of survival, counts, ordered classes and weighted rows."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import nbboot
from nbboot.errors import InputError
from tests.benchmarks.new_outcomes import WORLDS, by_third, count_world, population
from tests.present.pages import Read, found
from tests.reference import outcome_reference, r_table

pytestmark = pytest.mark.filterwarnings("error::nbboot.errors.FitWarning")

FEW = {"replicates": 2, "repeats": 1, "rng": 0}
STEPS = ["poor", "fair", "good"]


def cohort(rows=150, seed=0, censoring=3.0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.normal(size=rows), "arm": rng.choice(["a", "b"], rows)})
    ends, leaves = rng.exponential(np.exp(-table.age)), rng.exponential(censoring, rows)
    return table.assign(years=np.minimum(ends, leaves), died=(ends <= leaves) * 1)


def policies(rows=150, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.normal(size=rows), "held": rng.uniform(0.5, 8, rows)})
    return table.assign(claims=rng.poisson(table.held * np.exp(0.7 * table.age)))


def ratings(rows=150, seed=0):
    rng = np.random.default_rng(seed)
    age = rng.normal(size=rows)
    steps = np.digitize(2 * age + rng.logistic(size=rows), [-1, 1])
    return pd.DataFrame({"age": age, "rating": np.array(STEPS)[steps]})


CASES = {
    "survival": (nbboot.Cox(0), cohort, "years", {"event": "died", "horizon": 1}),
    "counts": (nbboot.Poisson(0), policies, "claims", {"exposure": "held"}),
    "ordinal": (nbboot.Ordinal(0), ratings, "rating", {"order": STEPS}),
}


def selected(task, **more):
    family, make, target, options = CASES[task]
    return nbboot.select(family, make(), target, rng=0, **options | more)


def validated(task):
    family, make, target, options = CASES[task]
    return nbboot.validate(family, make(), target, **FEW, **options)


@pytest.fixture(scope="module")
def models():
    return {task: nbboot.final_model(validated(task)) for task in CASES}


@pytest.mark.parametrize("task", CASES)
def test_a_loaded_or_pickled_model_predicts_the_same(task, models, tmp_path):
    new = CASES[task][1](20, seed=1)
    validated(task).nbboot.save(tmp_path / "result.nc")
    loaded = nbboot.final_model(nbboot.load(tmp_path / "result.nc"))
    expected = models[task].predict_interval(new)
    assert list(expected.prediction) == list(models[task].predict(new))
    for model in pickle.loads(pickle.dumps(loaded)), loaded:
        pd.testing.assert_frame_equal(model.predict_interval(new), expected)


def test_risks_at_other_times_are_those_of_a_model_with_that_horizon(models):
    model, new = pickle.loads(pickle.dumps(models["survival"])), cohort(20, seed=1)
    risk = model.predict_risk(new, [2, 0, 1, 0.3])
    assert (risk[:, 1] == 0).all()
    assert (risk[:, 2] == model.predict(new)).all()
    for place, horizon in (0, 2), (3, 0.3):
        other = nbboot.final_model(selected("survival", horizon=horizon))
        np.testing.assert_allclose(risk[:, place], other.predict(new), atol=1e-8)


@pytest.mark.parametrize("times", [-1, [1, 99], "soon", [np.nan], [[1, 2]], None])
def test_times_outside_the_follow_up_are_refused(times, models):
    with pytest.raises(InputError, match="times"):
        models["survival"].predict_risk(cohort(5), times)


def test_a_follow_up_keeps_its_name_and_its_spelling():
    def as_file(table):
        return io.BytesIO(table.to_csv(sep=";", decimal=",", index=False).encode())

    first = nbboot.read_table(as_file(cohort().eval("years = 1000 * years").round(2)))
    result = nbboot.select(nbboot.Cox(0), first, "years", event="died", horizon=1000, repeats=1)
    model, new = nbboot.final_model(result), cohort(60, seed=1).eval("years = 1000 * years").round()
    assert "the risk by 'years' = 1000:" in repr(model)
    spelt = new.assign(years=[f"{time:,.0f}".replace(",", ".") for time in new.years])
    assert model.evaluate(spelt, "years").observed == model.evaluate(new, "years").observed


def test_an_expected_count_follows_the_exposure(models):
    model, new = models["counts"], policies(20, seed=1)
    rate = np.exp(model.coefficients().estimate.to_numpy() @ [np.ones(20), new.age])
    np.testing.assert_allclose(model.predict(new), rate * new.held)
    np.testing.assert_allclose(model.predict(new.iloc[3]), (rate * new.held)[3])
    renamed = new.rename(columns={"held": "term"})
    np.testing.assert_allclose(model.predict(renamed, exposure="term"), rate * new.held)
    np.testing.assert_allclose(model.predict(renamed, exposure=2.0), rate * 2)
    with pytest.raises(InputError, match="under 'held'"):
        model.predict(renamed)
    with pytest.raises(InputError, match="negative"):
        model.predict(new.assign(held=-1))


def test_an_exposure_that_was_an_array_must_be_given():
    table = policies()
    x, held = table[["age"]].to_numpy(), table.held.to_numpy()
    model = nbboot.final_model(nbboot.select(nbboot.Poisson(0), x, table.claims, exposure=held))
    assert model.predict(x, exposure=held).sum() == pytest.approx(table.claims.sum())
    with pytest.raises(InputError, match="validated with an array"):
        model.predict(x)


def test_ordered_classes_keep_their_order(models):
    model, new = models["ordinal"], pd.DataFrame({"age": [-3, 0, 3]})
    assert list(model.classes_) == list(model.predict(new)) == STEPS
    assert list(model.predict_proba(new).argmax(axis=1)) == [0, 1, 2]


def own_survival():
    return pytest.importorskip("sksurv.ensemble").RandomSurvivalForest(5, min_samples_leaf=10)


@pytest.mark.parametrize(
    "make", [nbboot.Auto, lambda: nbboot.Network([3]), own_survival], ids=["auto", "network", "own"]
)
def test_any_models_curve_passes_through_its_risk_at_the_horizon(make):
    table, new = cohort(80), cohort(10, seed=1)
    table.loc[::5, "died"] *= 2
    options = {"event": "died", "positive": 1, "horizon": 1, "folds": 3, "repeats": 1, "rng": 0}
    result = nbboot.select(make(), table, "years", **options)
    model = nbboot.final_model(result, make() if make is own_survival else None)
    steps, curves = model._curves
    own = model._predictor(curves, model._sample.x)[0][:, steps.searchsorted(1, "right") - 1]
    np.testing.assert_allclose(own, model.predict(table), atol=1e-6)
    risk = model.predict_risk(new, np.linspace(0, 2, 41))
    assert (np.diff(risk) >= 0).all() and (risk[:, -1] > risk[:, 20]).any()


@pytest.mark.parametrize("world", ["Poisson, exposures", "both, exposures"])
def test_a_counts_interval_holds_in_each_third_and_is_as_narrow_as_the_true_one(world):
    figures = []
    for rng in map(np.random.default_rng, range(8)):
        (known, _), (new, width) = (count_world(rng, n, *WORLDS[world]) for n in (200, 600))
        result = nbboot.select(nbboot.Poisson(0), known, "y", exposure="held", repeats=1, rng=0)
        bounds = nbboot.final_model(result).predict_interval(new, 0.95)
        assert bounds.lower.dtype.kind == bounds.upper.dtype.kind == "i"
        figures.append(by_third(bounds, new.y, width))
    inside, widths = np.mean(figures, axis=0).reshape(2, 4)
    assert (inside > 0.93).all() and (widths < 1.3).all()


def test_a_count_with_a_gap_or_no_exposure_has_an_interval(models):
    new = pd.DataFrame({"age": [0, np.nan, 0], "held": [50, 50, 0]})
    known, gap, idle = (row for _, row in models["counts"].predict_interval(new).iterrows())
    assert gap.lower < known.lower < known.upper < gap.upper and gap.extrapolated
    assert idle.prediction == idle.lower == idle.upper == 0


def oversampled(task, rows, seed):
    """The highest tenth of the targets is ten times as likely to be drawn."""
    rng = np.random.default_rng(seed)
    table, _, _, options = population(rng, task, 50 * rows)
    chance = np.where(table.y >= table.y.astype(float).quantile(0.9), 10, 1)
    drawn = table.assign(stands_for=1 / chance).sample(rows, weights=chance, random_state=seed)
    return drawn, options | {"weights": "stands_for"}


@pytest.mark.parametrize("task", ["numbers", "counts"])
def test_with_weights_an_interval_is_for_a_case_of_the_population(task):
    table, options = oversampled(task, 1500, 0)
    family = nbboot.Linear() if task == "numbers" else nbboot.Poisson(0)
    model = nbboot.final_model(nbboot.select(family, table, "y", repeats=1, rng=0, **options))
    new = population(np.random.default_rng(1), task, 4000)[0]
    bounds = model.predict_interval(new, 0.6)
    assert (new.y > bounds.upper).mean() == pytest.approx(0.2, abs=0.04)


def test_with_weights_the_bounds_of_a_probability_are_the_populations():
    table, options = oversampled("classes", 1500, 0)
    result = nbboot.select(nbboot.Logistic(0), table, "y", repeats=1, rng=0, **options)
    new, truth, *_ = population(np.random.default_rng(1), "classes", 500)
    bounds = nbboot.final_model(result).predict_interval(new)
    assert ((bounds.lower <= truth) & (truth <= bounds.upper)).mean() > 0.9
    assert (bounds.upper - bounds.lower).mean() < 0.2


def test_an_evaluation_is_weighted_if_it_can_be_and_says_so():
    (table, options), (new, _) = oversampled("numbers", 400, 0), oversampled("numbers", 400, 1)
    model = nbboot.final_model(nbboot.validate(nbboot.Linear(), table, "y", **FEW, **options))
    said, plain = model.predict(new), new.drop(columns="stands_for")
    for test, weights, code in [
        (model.evaluate(new, "y"), new.stands_for, "weighted"),
        (model.evaluate(plain, "y", weights=new.stands_for * 7), new.stands_for, "weighted"),
        (model.evaluate(plain, "y"), None, "unweighted"),
    ]:
        error = metrics.mean_squared_error(new.y, said, sample_weight=weights)
        assert test.performance.sel(metric="mse") == pytest.approx(error)
        guess = np.average(table.y, weights=table.stands_for)
        flat = np.average((new.y - guess) ** 2, weights=weights)
        assert test.baseline.sel(metric="mse") == pytest.approx(flat)
        assert {"weighted", "unweighted"} & set(found(test)) == {code}
    assert "unweighted" not in found(model.evaluate(new, "y", weights=False))
    assert not model.evaluate(
        population(np.random.default_rng(2), "numbers", 900)[0], "y"
    ).shifted.any()


@pytest.mark.parametrize("task", CASES)
def test_a_like_table_keeps_the_promise_and_has_a_page(task, models, tmp_path):
    _, make, target, _ = CASES[task]
    test = models[task].evaluate(new := make(300, seed=2), target, by=new.age > 0)
    test.nbboot.save(tmp_path / "test.nc")
    page = Read(nbboot.load(tmp_path / "test.nc"))
    assert test.nbboot.decision.code == "use" and "promise.held" in page.found
    assert len(page.verdict.split()) < 100 and len(page.figures) >= 3
    assert models[task].evaluate(make(), target).nbboot.decision.code == "invalid"


@pytest.mark.parametrize(
    ("task", "change", "code"),
    [
        ("survival", lambda new: new.assign(years=new.years * 4), "miscalibrated"),
        ("counts", lambda new: new.assign(held=new.held * 3), "off_total"),
        ("ordinal", lambda new: new.assign(age=-new.age), "promise.broken"),
    ],
)
def test_a_table_of_another_kind_breaks_the_promise(task, change, code, models):
    _, make, target, _ = CASES[task]
    test = models[task].evaluate(change(make(300, seed=2)), target)
    assert test.nbboot.decision.code == "do_not_use" and code in found(test)


def test_counts_are_scored_at_their_exposure(models):
    new = policies(200, seed=2)
    expected = models["counts"].predict(new)
    test = models["counts"].evaluate(new[["age"]], new.claims, exposure=new.held)
    deviance = metrics.mean_poisson_deviance(new.claims, expected)
    assert test.performance.sel(metric="deviance") == pytest.approx(deviance)
    assert test.observed_ratio == pytest.approx(new.claims.sum() / expected.sum())
    assert test.coverage > 0.92


def test_a_follow_up_must_say_how_it_ended_and_reach_the_horizon(models):
    model, new = models["survival"], cohort(100, seed=2)
    for table, problem in [
        (new.drop(columns="died"), "each row's event"),
        (new.assign(died=new.died + 1), "not one of the model's endings"),
        (new[new.years < 0.9], "follow-up ends at 0.79"),
        (new.assign(years=-new.years), "negative"),
    ]:
        with pytest.raises(InputError, match=problem):
            model.evaluate(table, "years")
    with pytest.raises(InputError, match="event does not go"):
        models["counts"].evaluate(policies(), "claims", event=np.ones(150))
    quiet = model.evaluate(new.assign(died=0), "years")
    assert quiet.nbboot.decision.code != "use" and Read(quiet).verdict


def test_a_second_cohort_is_scored_as_by_r():
    known = outcome_reference("rotterdam_to_gbsg")
    options = {"event": "recur", "horizon": known["horizon"], "inputs": list(known["estimate"])}
    result = nbboot.select(
        nbboot.Cox(0), r_table("survival/rotterdam"), "rtime", **options, repeats=1
    )
    test = nbboot.final_model(result).evaluate(r_table("survival/gbsg"), "rfstime", event="status")
    names = {"concordance": "harrell_c", "calibration_slope": "cox_slope"}
    for metric, name in (names | {"brier": "brier", "auc": "auc"}).items():
        assert test.performance.sel(metric=metric) == pytest.approx(known[name], abs=1e-5)
    assert test.observed == pytest.approx(known["observed_risk"], abs=1e-6)
    assert test.mean_probability == pytest.approx(known["mean_predicted_risk"], abs=1e-6)
    # R's no model knows this table's own risk; here it knows only that of the training rows.
    assert test.observed * (1 - test.observed) == pytest.approx(known["brier_no_model"], abs=1e-6)
    error = np.ptp(test.performance_interval.sel(metric="brier").values) / (2 * 1.96)
    assert error == pytest.approx(known["brier_se"], rel=0.15)
