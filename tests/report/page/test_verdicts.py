import re

import numpy as np
import pytest
import xarray as xr

import nbboot
from nbboot.present import findings
from nbboot.present.result import Result
from nbboot.results import schema
from tests.present.pages import Read, found


def numbers_in(text):
    return [float(n.replace(",", "")) for n in re.findall(r"-?\d[\d,]*\.?\d*(?:e-?\d+)?", text)]


@pytest.mark.parametrize("unit", [1, 1e-9, 1e12])
def test_the_decision_is_followed_by_the_error_in_the_targets_units(table, validate, unit):
    rows = table()
    ds = validate(nbboot.Polynomial([1, 5]), rows.assign(effect=rows["effect"] * unit), "effect")
    first = ds.nbboot.verdict().splitlines()[1]
    estimate, confidence, *bounds, _ = numbers_in(first)
    assert "'effect'" in first and confidence == 95
    assert estimate == pytest.approx(unit, rel=0.2)  # the noise has a standard deviation of 1
    assert bounds == pytest.approx(ds.performance_interval.sel(metric="rmse").values, rel=0.06)
    assert found(ds)["choice"]["level"] == "5"


def test_a_classifiers_verdict_gives_its_error_rate(result):
    for name, baseline in (("binary", 50), ("multiclass", 67)):
        ds = result(name)
        error, *_, guessing = numbers_in(ds.nbboot.verdict().splitlines()[1])
        rate = 100 * float(ds.performance.sel(metric="error_rate"))
        assert error == pytest.approx(rate, abs=0.5)
        assert guessing == pytest.approx(baseline, abs=3)


def test_a_line_on_a_sine_is_called_biased(table):
    ds = nbboot.decompose(nbboot.Linear(), table(), "effect", replicates=40, rng=0)
    assert found(ds)["split"]["bias2"] == pytest.approx(6 / 7, abs=0.06)
    assert "meaning.bias2" in found(ds) and "held fixed" in Read(ds).text


def test_the_split_says_when_the_inputs_are_redrawn(result):
    assert "drawn afresh" in Read(result("cube")).text


def test_parts_that_cannot_be_separated_get_no_shares(result):
    ds = result("regression")
    schema.add_facts(ds, separable=False)
    assert [code for code in found(ds) if code.startswith("split")] == ["split.joined"]


def test_rounding_error_is_not_split_into_parts(validate):
    x = np.linspace(0, 5, 40)
    said = found(validate(nbboot.Linear(), x, 2 * x + 1))
    assert "error.exact" in said and not any(code.startswith("split") for code in said)
    assert float(said["baseline"]["baseline"]) == pytest.approx(3, abs=0.1)


def test_a_holdout_is_reported_beside_the_choice(result):
    ds = result("selection")
    said = found(ds)
    assert said["choice"]["level"] == str(int(ds.chosen)) and said["holdout"]["n"] == 30
    assert said["holdout"]["error"] == pytest.approx(float(ds.test_error) ** 0.5)


def test_a_comparison_names_a_winner_only_when_the_interval_does(table):
    def conclusion(models, **options):
        ds = nbboot.compare(models, table(), "effect", repeats=2, rng=0, **options)
        return next(one for one in found(ds).items() if one[0] in ("better", "undecided"))

    line, curve = nbboot.Linear(), nbboot.Polynomial([5])
    won = ("better", {"model": "curve", "rival": "line", "target": "effect"})
    assert conclusion({"line": line, "curve": curve}) == won
    assert conclusion({"curve": curve, "line": line}) == won
    assert conclusion({"line": line, "curve": curve}, metric="explained_variance") == won
    assert conclusion({"curve": curve, "same": curve})[0] == "undecided"


def test_every_kind_reads_cleanly(result, kind):
    ds = result(kind)
    words = " ".join([ds.nbboot.verdict(), findings.methods(ds), *map(str, ds.nbboot.cautions)])
    assert not re.search(r"\bnan\b|\binf\b|n/a|[{}]|  |\.\.", words)
    assert "seed 0" in findings.methods(ds)
    assert len(ds.nbboot.summary())


def test_summaries_hold_the_results_own_figures(result):
    ds = result("regression")
    expected = [ds.performance.sel(metric="mae"), *ds.performance_interval.sel(metric="mae")]
    assert list(ds.nbboot.summary().loc["mae", ["estimate", "lower", "upper"]]) == expected
    cube = result("cube")
    assert np.allclose(cube.nbboot.summary()["expected_loss"], cube.expected_loss.mean("point"))
    selection = result("selection")
    assert selection.nbboot.summary()["chosen"].idxmax() == selection.chosen


@pytest.mark.parametrize(
    "call",
    [
        "validate(nbboot.Ridge([1, 9]), X, y, replicates=9, holdout=0.2, prior=[1, 9], "
        "penalty=0.5, confidence=0.8, population='smoothed', at=at, folds=4, repeats=1)",
        "validate(nbboot.Logistic([1]), X, y, positive=False, threshold=0.3, replicates=9)",
        "select(nbboot.Polynomial([1, 2]), X, y, groups=groups)",
        "decompose(nbboot.Linear(), X, y, replicates=9)",
        "compare({'a': nbboot.Linear(), 'b': nbboot.Constant()}, X, y, repeats=1)",
        "simulate(nbboot.Linear(), f, n=12, noise_sd=noise_sd, domain=domain, at=at, replicates=9)",
        "bootstrap(data, 'median', population=nbboot.Smoothed(0.5), replicates=99)",
        "assess(y, predicted, metric='mae', replicates=99)",
    ],
)
def test_the_printed_call_repeats_the_run(table, call):
    X, y = table(40).to_numpy().T
    names = {"nbboot": nbboot, "X": X, "y": y > 0 if "Logistic" in call else y, "data": y}
    names |= {"at": [1.0, 2.0], "groups": np.arange(40) // 2, "predicted": X, "f": np.sin}
    names |= {"noise_sd": 2, "domain": (0, 3)}
    first = eval(f"nbboot.{call}", names)
    xr.testing.assert_allclose(eval(findings.command(Result(first)), names), first)


CHANGES = {
    "doubled": lambda ds: ds.map(lambda v: v * 2 if v.dtype.kind == "f" else v, keep_attrs=True),
    "one variable": lambda ds: ds[[next(iter(ds.data_vars))]],
    "emptied": lambda ds: ds.isel({dim: slice(0) for dim in ds.dims}),
    "one cell": lambda ds: ds.isel(dict.fromkeys(ds.dims, 0)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_result_is_refused(result, kind, change):
    if (kind, change) == ("bootstrap", "doubled"):  # which is the bootstrap of doubled data
        assert CHANGES[change](result(kind)).nbboot.verdict() != result(kind).nbboot.verdict()
        return
    with pytest.raises(nbboot.InputError, match=r"sliced or changed.*Use the whole result"):
        CHANGES[change](result(kind)).nbboot.verdict()


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("regression", lambda ds: ds.sel(complexity=[0, 1])),
        ("regression", lambda ds: ds.isel(replicate=slice(5))),
        ("regression", lambda ds: ds.isel(point=slice(5))),
        ("regression", lambda ds: ds.sel(metric=["mae"])),
        ("regression", lambda ds: ds.assign(performance=ds.performance / 2)),
        ("regression", lambda ds: ds.assign(chosen=ds.chosen * 0)),
        ("comparison", lambda ds: ds.sel(model=["curve", "flat"])),
        ("bootstrap", lambda ds: ds.isel(replicate=slice(20))),
    ],
)
def test_no_door_gives_a_stale_answer(result, name, change, tmp_path):
    changed = change(result(name)).nbboot
    for door in (changed.verdict, changed.summary, changed.plot, lambda: changed.cautions):
        with pytest.raises(nbboot.InputError, match="sliced or changed"):
            door()
    with pytest.raises(nbboot.InputError, match="sliced or changed"):
        changed.report(tmp_path / "page.html")


def test_slices_that_still_make_sense_get_their_own_answer(result):
    assert found(result("cube").sel(complexity=[1, 12]))["expected"]["model"].endswith("degree 1")
    assert "flat" not in result("comparison").sel(model=["line", "curve"]).nbboot.verdict()


def test_a_plain_dataset_is_refused():
    with pytest.raises(nbboot.InputError, match="not an nbboot result"):
        xr.Dataset().nbboot.verdict()
