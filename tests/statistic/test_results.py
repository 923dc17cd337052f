"""Repeatable draws, recomputed intervals, findings and charts."""

import json

import numpy as np
import pandas as pd
import pytest
import vl_convert

import nbboot
from nbboot import InputError, ModelBased, Nonparametric, bootstrap
from nbboot.populations.kinds import NAMES
from nbboot.present.findings import methods, summary, verdict
from nbboot.results.bootstrap_intervals import intervals_at
from nbboot.results.schema import facts_of, settings_of
from nbboot.statistic.draws import Resampling
from tests.present.pages import found

DESIGNS = [
    *({"population": name} for name in NAMES),
    {"population": Nonparametric(55, refresh=7)},
    {"population": ModelBased(target="y")},
    {"groups": np.arange(36) // 5},
    {"strata": np.arange(36) % 3},
    {"block": 3},
    {"n": 9},
]


@pytest.mark.parametrize("options", DESIGNS)
def test_chunks_and_length_change_no_draw(options, line, monkeypatch):
    table = line[["x", "y"]]
    whole = bootstrap(table, "corr", replicates=300, rng=5, **options)
    monkeypatch.setattr(Resampling, "chunk", 37)
    assert bootstrap(table, "corr", replicates=300, rng=5, **options).identical(whole)
    shorter = bootstrap(table, "corr", replicates=150, rng=5, **options)
    np.testing.assert_array_equal(shorter.draws, whole.draws[:150])
    np.testing.assert_allclose(intervals_at(whole, 0.95, 150), shorter.intervals)


def test_workers_change_no_draw(skewed):
    runs = [
        bootstrap(skewed, lambda x: x.std(), replicates=400, rng=1, n_jobs=jobs) for jobs in (1, 2)
    ]
    assert runs[0].identical(runs[1])


def test_the_recorded_seed_repeats_a_run(skewed):
    ds = bootstrap(skewed, "mean")
    assert bootstrap(skewed, "mean", rng=settings_of(ds)["seed"]).identical(ds)


def test_a_checkpoint_is_not_shared_between_runs(skewed, tmp_path):
    for statistic in (lambda x: x.std(), lambda x: x.var(), lambda x: x.var()):
        options = {"replicates": 200, "rng": 0}
        stored = bootstrap(skewed, statistic, checkpoint=tmp_path, **options)
        assert stored.identical(bootstrap(skewed, statistic, **options))
    for metric in (lambda y, p: np.std(y - p), lambda y, p: np.var(y - p)):
        stored = nbboot.assess(skewed, skewed**2, metric=metric, checkpoint=tmp_path, **options)
        assert stored.identical(nbboot.assess(skewed, skewed**2, metric=metric, **options))


def test_intervals_at_another_confidence_after_saving(skewed, tmp_path):
    table = pd.DataFrame(skewed.reshape(20, 2), columns=["a", "b"])
    ds = bootstrap(table, "std", side_by_side=True, rng=0)
    loaded = nbboot.load(ds.nbboot.save(tmp_path / "result.nc"))
    assert intervals_at(loaded, 0.8).equals(
        bootstrap(table, "std", confidence=0.8, rng=0).intervals
    )
    assert verdict(loaded) == verdict(ds)
    assert summary(loaded).index.tolist() == ["a", "b"]


def test_monte_carlo_errors_match_the_spread_between_seeds(skewed):
    runs = [bootstrap(skewed, "mean", replicates=1000, rng=seed) for seed in range(80)]
    for name in ("se", "bias", "rms", "interval"):
        spread = np.std([ds[name].values for ds in runs], axis=0)
        claimed = np.mean([ds[f"{name}_mc"].values for ds in runs], axis=0)
        np.testing.assert_allclose(claimed, spread, rtol=0.3)


def test_the_quarter_rule(skewed):
    assert bootstrap(skewed, "mean", rng=0).bias_negligible
    ds = bootstrap(skewed[:5], "var", replicates="exact")
    assert ds.bias == pytest.approx(-skewed[:5].var(ddof=1) / 5)
    assert not ds.bias_negligible
    assert found(ds)["biased"]["bias"] < 0


def test_near_ties_do_not_blow_up_the_interval():
    ds = bootstrap([1, 1.001, 1.002, 1.003, 1.004, 1.005, 5], "mean", rng=0)
    assert ds.recommended == "bca"
    assert ds.interval[1] < 5


def test_side_by_side_matches_separate_runs(skewed):
    ds = bootstrap(skewed, "median", side_by_side=True, rng=0)
    assert ds.population.values.tolist() == list(NAMES)
    for name in NAMES:
        alone = bootstrap(skewed, "median", population=name, rng=0)
        assert ds.side_se.sel(population=name) == alone.se
        assert (ds.side_interval.sel(population=name) == alone.interval).all()
    assert (ds.side_share.sum("bin") > 0.995).all()


def test_side_by_side_says_what_does_not_apply(skewed):
    ds = bootstrap(skewed, "mean", block=3, side_by_side=True, rng=0)
    assert ds.population.values.tolist() == ["nonparametric"]
    assert facts_of(ds)["side_absent"] == dict.fromkeys(NAMES[1:], "independent_values")


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({}, "Rows were drawn with replacement."),
        ({"population": Nonparametric(50)}, "Booth, Butler and Hall"),
        ({"population": "parametric"}, "normal distribution. Fitting it to a sample gave loc = "),
        ({"population": "smoothed"}, "'gaussian' kernel"),
        ({"population": "model"}, "wild bootstrap"),
        ({"groups": np.arange(40) // 4}, "The 10 groups"),
        ({"strata": np.arange(40) // 20}, "each of 2 strata"),
        ({"block": 3}, "mean length 3"),
        ({"n": 2, "replicates": "exact"}, "all 780 possible samples of 2"),
    ],
)
def test_methods_describe_the_run(options, phrase, skewed):
    ds = bootstrap(pd.Series(skewed, name="wait"), "mean", rng=0, **options)
    assert phrase in methods(ds)
    assert facts_of(ds)["columns"] == ["wait"]


@pytest.mark.parametrize(
    "make",
    [
        lambda x: pd.Series(x, name="it's a.b"),
        lambda x: pd.DataFrame({"it's a.b": x * 1e-80, "other": x[::-1] * 1e80}),
        lambda x: pd.Series([7] * 12, name="it's a.b"),
    ],
)
def test_charts_render(make, skewed):
    ds = bootstrap(make(skewed), "median", side_by_side=True, replicates=400, rng=0)
    for chart in (ds.nbboot.plot("distribution"), ds.nbboot.plot("populations")):
        svg = vl_convert.vegalite_to_svg(chart.to_dict())
        assert "it's a.b" in svg
        assert "mark-rect" in svg
        assert "NaN" not in svg


def test_charts_hold_no_value_from_the_data(skewed):
    ds = bootstrap(skewed[:39], "median", side_by_side=True, rng=0)
    text = json.dumps(
        [ds.nbboot.plot("distribution").to_dict(), ds.nbboot.plot("populations").to_dict()]
    )
    assert not [value for value in skewed if repr(float(value))[:7] in text]
    with pytest.raises(InputError, match="side_by_side=True"):
        bootstrap(skewed, "mean").nbboot.plot("populations")


def test_figures_are_rounded_like_their_standard_error():
    hours = [3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487]
    assert verdict(bootstrap(hours, "mean", rng=0)).startswith(
        "The mean is 108, with a 95% interval of 46 to 292 (standard error 37)."
    )


def test_paired_values_given_as_two_samples_get_a_caution(line, codes):
    samples = (line.x, line.y)
    parted = bootstrap(samples, lambda x, y: np.corrcoef(x, y)[0, 1], replicates=100, rng=0)
    assert codes(parted)[0] == "unpaired"
    assert codes(bootstrap(samples, "difference", rng=0)) == []
