"""Every figure is a weighted one: whole weights are copies, and only their ratios matter."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.screening import screen
from nbboot.errors import InputError
from nbboot.populations.splits import make_folds, units_of
from nbboot.questions import decisions
from nbboot.questions.error import BootstrapScores
from nbboot.questions.stakes import Stakes
from nbboot.questions.subgroups import worst_of_many
from nbboot.stats.calibration import calibration_curve
from nbboot.stats.local_error import local_error
from nbboot.stats.units import Units
from nbboot.study.scoring import as_given, scored

ROWS = 90
OPTIONS = {
    "number": {},
    "two": {},
    "three": {"task": "classification"},
    "step": {"task": "ordinal"},
    "count": {"exposure": "years"},
    "time": {"event": "ending", "positive": 1, "horizon": 1},
}
FAMILIES = {
    "number": nbboot.Ridge,
    "two": nbboot.Logistic,
    "step": nbboot.Ordinal,
    "count": nbboot.Poisson,
    "time": nbboot.Cox,
}


def table(rows=ROWS):
    rng = np.random.default_rng(0)
    x, other, noise = rng.normal(size=(3, rows))
    years, (event, censoring) = rng.uniform(1, 3, rows), rng.exponential(size=(2, rows))
    event, censoring = event * np.exp(-x), 2 * censoring
    steps = np.digitize(x + noise, [-0.5, 0.8])
    found = pd.DataFrame({"x": x, "other": other, "number": x + noise, "two": 1 * (x > noise)})
    return found.assign(
        three=steps,
        step=steps,
        years=years,
        count=rng.poisson(years * np.exp(x / 2)),
        time=np.minimum(event, censoring).round(1),
        ending=(event < censoring) * rng.choice([1, 1, 1, 2], rows),
        weight=rng.integers(1, 3, rows) + 4 * (noise > 0.5),
        site=rng.choice(["a", "b", "c"], rows),
    )


def given(target, frame, **more):
    """Predictions that follow the first input, in three folds that follow the second."""
    sample = prepare(frame, target, inputs=["x", "other"], **OPTIONS[target], **more)
    odds = np.exp(sample.x[:, :1] * (np.arange(sample.outputs) + 1) / 2)
    prediction = odds / (odds.sum(axis=1, keepdims=True) + (sample.outputs == 1))
    held = as_given(sample, prediction, units_of(sample))
    return sample, replace(held, fold=np.digitize(sample.x[None, :, 1], [-0.4, 0.4]))


def weighted_and_copied(target):
    frame = table()
    copies = frame.loc[frame.index.repeat(frame.weight)]
    return given(target, frame, weights="weight"), given(target, copies, groups=False)


def stakes_of(sample):
    costs = {"false_positive": 1, "false_negative": 3} if sample.outcome.has_threshold else None
    return Stakes.read(sample, None, costs, None)


@pytest.mark.parametrize("target", OPTIONS)
def test_whole_weights_are_copies_in_each_metric(target):
    def figures(sample, held):
        return {
            metric.name: [
                metric.estimate(held).value,
                scored(metric, held, 0.95)[0],
                metric.without_model(held, ordered=False),
                metric.no_information(held),
            ]
            for metric in stakes_of(sample).metrics(sample)
        }

    weighted, copied = (figures(*one) for one in weighted_and_copied(target))
    for name, expected in copied.items():
        assert weighted[name] == pytest.approx(expected, rel=1e-4, nan_ok=True), name


@pytest.mark.parametrize("target", OPTIONS)
def test_whole_weights_are_copies_in_the_bootstrap_schemes(target):
    counts = np.random.default_rng(1).poisson(size=(6, ROWS)) * 1.0
    powers = np.linspace(0.8, 1.2, 6)[:, None, None]

    def figures(sample, held, counts):
        found = []
        for metric in stakes_of(sample).metrics(sample):
            scores = BootstrapScores(metric, held)
            scores.add(held.prediction**powers, counts)
            found += scores.estimates().values()
        return found

    weighted, copied = weighted_and_copied(target)
    expected = figures(*copied, counts.repeat(table().weight, axis=1))
    assert figures(*weighted, counts) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("target", ["two", "three", "step", "time"])
def test_whole_weights_are_copies_in_decisions_and_their_prices(target):
    def figures(sample, held):
        stakes = stakes_of(sample)
        found = decisions.answer(sample, held, "probability", stakes.threshold, 0.95)
        found = (found | stakes.answer([(held, 2)])).variables
        found["confusion"] = found["confusion"] / len(sample)
        return {name: values for name, values in found.items() if "interval" not in name}

    weighted, copied = (figures(*one) for one in weighted_and_copied(target))
    for name, expected in copied.items():
        np.testing.assert_allclose(weighted[name], expected, atol=1e-7, err_msg=name)


def test_a_class_that_was_oversampled_keeps_the_certainty_of_its_own_rows():
    frame = table()
    plain, light = (
        decisions.answer(*given("two", frame, **more), "probability", 0.5, 0.95).variables
        for more in ({}, {"weights": np.where(frame.two, 0.1, 1)})
    )
    for name in ("sensitivity_interval", "specificity_interval"):
        np.testing.assert_allclose(light[name], plain[name], atol=0.005)


def test_a_curve_and_a_bin_describe_the_population_that_the_rows_were_drawn_from():
    rng = np.random.default_rng(0)
    p = rng.uniform(size=60_000)
    y = 1.0 * (rng.random(len(p)) < p)
    drawn = rng.random(len(p)) < np.where(y, 1, 0.2)
    p, y = p[drawn], y[drawn]
    units = Units(np.arange(len(y)), np.where(y, 1, 5.0))
    curve, _ = calibration_curve(y, p[None], units)
    assert curve[10:31] == pytest.approx(np.linspace(0.25, 0.75, 21), abs=0.02)
    _, means, _ = local_error((p > 0.5) * 1, y, units.counts, 2)
    assert means[:2] == pytest.approx([0.25, 0.75], abs=0.01)


def test_a_group_of_heavy_rows_stands_out_no_oftener_for_that(monkeypatch):
    monkeypatch.setattr("nbboot.questions.subgroups.SHUFFLES", 199)
    rng, codes = np.random.default_rng(0), np.arange(200) // 40
    units = Units(np.arange(200), np.where(codes, 1, 4) * rng.uniform(0.5, 2, 200))
    chances = [
        worst_of_many(np.abs(rng.normal(size=200)), codes, units, rng)[1] for _ in range(200)
    ]
    assert np.mean(np.array(chances) <= 0.05) <= 0.09


def validated(target, frame, **more):
    options = {"inputs": ["x", "other"], "by": "site", "repeats": 2, "replicates": 20, "rng": 0}
    return nbboot.validate(FAMILIES[target](), frame, target, **OPTIONS[target], **options, **more)


SCORES = ("performance", "improvement", "estimates", "score", "local_", "error_", "subgroup_")
SCORES += ("calibration", "confusion", "sensitivity", "net_benefit", "test_error", "cv_se")


@pytest.mark.parametrize("target", FAMILIES)
def test_only_the_ratios_of_the_weights_matter(target, monkeypatch):
    kind = type(given(target, table())[0].outcome)
    monkeypatch.setattr(kind, "questions", {*kind.questions} - {"split", "importance"})
    frame = table()
    for pair in (frame.weight, frame.weight * 1e3), (None, np.full(ROWS, 7)):
        first, second = (validated(target, frame, weights=w, holdout=0.2) for w in pair)
        first = first.sel(criterion=second["criterion"])  # weighted rows have no likelihood
        for name in filter(lambda name: name.startswith(SCORES), first):
            np.testing.assert_allclose(first[name], second[name], 1e-5, 1e-9, err_msg=name)


def test_the_figures_of_a_validation_are_those_of_its_weighted_rows():
    frame = table()
    options = {"inputs": ["x"], "weights": "weight", "by": "site", "repeats": 1, "rng": 0}
    ds = nbboot.validate(nbboot.Ridge([1e-9]), frame, "number", replicates=20, **options)
    w, y = frame.weight, frame.number
    line = np.polyval(np.polyfit(frame.x, y, 1, w=np.sqrt(w)), frame.x)
    training = np.average((y - line) ** 2, weights=w)
    losses, mse = (y - ds["held_out"].values) ** 2, ds.sel(metric="mse")
    assert mse["performance"] == pytest.approx(np.average(losses, weights=w))
    assert ds["score"].sel(criterion="train") == pytest.approx(training)
    assert mse["estimates"].sel(scheme="apparent") == pytest.approx(training)
    baseline = float(mse["estimates"].sel(scheme="baseline"))
    assert baseline == pytest.approx(np.cov(y, aweights=w), rel=0.05)
    assert ds["improvement"] == pytest.approx(1 - float(mse["performance"]) / baseline)
    own = np.average(losses, weights=w * (frame.site == "a"))
    assert mse["subgroup_performance"].sel(subgroup="a") == pytest.approx(own)


def test_some_rows_make_up_for_their_own_censoring():
    frame = table()
    (_, held), rows = given("time", frame), (frame.site == "a").to_numpy()
    _, alone = given("time", frame[rows])
    assert held.take(rows).units.weights == pytest.approx(alone.units.weights)


def test_folds_share_out_the_rows_and_the_events_whatever_they_weigh():
    sample, _ = given("time", table(), weights="weight")
    for fold in make_folds(sample, 10, 3, np.random.default_rng(0)).fold:
        assert np.ptp(np.bincount(fold)) <= 1 >= np.ptp(np.bincount(fold, sample.targets()[:, 0]))


def test_later_rows_that_were_not_followed_long_enough_cannot_be_the_test():
    frame = table().assign(entry=np.arange(ROWS))
    frame.loc[20:, ["time", "ending"]] = [0.5, 0]
    frame.loc[[60, 80], "ending"] = 1
    options = {"inputs": ["x"], "time": "entry", **OPTIONS["time"]}
    for more in ({}, {"holdout": 0.3}):
        with pytest.raises(InputError, match="followed up to the horizon"):
            nbboot.select(nbboot.Cox(), frame, "time", **options, **more)


@pytest.mark.parametrize("target", ["count", "time"])
def test_a_count_or_a_time_among_the_inputs_is_a_leak(target):
    frame = table()
    sample, _ = given(target, frame)
    assert screen(sample)["leaks"] == []
    leaky = replace(sample, x=np.column_stack([frame.x, np.log1p(frame[target])]))
    assert screen(leaky)["leaks"] == ["other"]


def test_rows_that_were_followed_for_different_times_are_no_copies():
    frame = table().query("time > 0")
    for factor, copies in (1, len(frame)), (0.999, 0):
        twice = pd.concat([frame, frame.assign(time=factor * frame.time)])
        assert screen(given("time", twice, groups=False)[0])["duplicate_rows"] == copies
