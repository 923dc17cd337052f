import errno
import threading
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
import xarray as xr

import nbboot
from nbboot.engine import checkpoint
from nbboot.engine import checkpoint as fingerprint
from nbboot.engine.runner import Engine
from nbboot.engine.workers import Stage
from nbboot.results.schema import facts_of, settings_of
from tests.engine.slow_models import Cargo, Line, data, look_up, traces, wait_until

pytestmark = pytest.mark.filterwarnings("ignore::nbboot.FitWarning")

X, Y = data()


def run(x=X, y=Y, **options):
    """The result, and how many fits it took."""
    before = len(traces("fits"))
    ds = nbboot.decompose(Line(), x, y, **{"replicates": 80, "rng": 0, "progress": False} | options)
    return ds, len(traces("fits")) - before


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(("rng", "n_jobs"), [(0, 1), (None, 2)])
def test_a_killed_run_resumes_to_the_unbroken_result(launch, orders, tmp_path, rng, n_jobs):
    (orders / "stall").touch()
    process = launch(
        f"nbboot.decompose(Line(), *data(), replicates=80, rng={rng}, n_jobs={n_jobs}, "
        "checkpoint=sys.argv[1])",
        tmp_path,
    )
    wait_until(lambda: len(traces("fits")) > 30 and len(list(tmp_path.glob("*/*.npz"))) >= 3)
    process.kill()
    wait_until(lambda: not any(map(alive, set(traces("fits")))))  # its workers end with it
    (orders / "stall").unlink()

    resumed, fits = run(rng=rng, checkpoint=tmp_path)
    unbroken, all_fits = run(rng=settings_of(resumed)["seed"])
    xr.testing.assert_identical(resumed, unbroken)
    assert 0 < fits < all_fits


def test_a_finished_run_needs_no_fit_and_keeps_its_failures(tmp_path):
    first, _ = run(checkpoint=tmp_path)
    with pytest.warns(nbboot.FitWarning, match="señal <débil>"):
        again, fits = run(checkpoint=tmp_path, n_jobs=2)
    xr.testing.assert_identical(again, first)
    assert fits == 0 < facts_of(again)["failed_fits"]
    (folder,) = tmp_path.iterdir()
    assert folder.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "change",
    [
        {"y": np.r_[Y[:-1], np.nextafter(Y[-1], 0)]},
        {"x": X[::-1]},
        {"rng": 1},
        {"replicates": 81},
        {"population": "nonparametric"},
        {"population": nbboot.ModelBased(errors="parametric")},
        {"at": np.linspace(0, 5, 30)},
        {"groups": np.arange(30) // 2},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_checkpoint_from_other_data_or_settings_is_not_used(tmp_path, change):
    run(checkpoint=tmp_path)
    (changed, fits), (fresh, all_fits) = run(checkpoint=tmp_path, **change), run(**change)
    xr.testing.assert_identical(changed, fresh)
    assert fits == all_fits


def test_a_checkpoint_from_another_release_is_not_used(tmp_path, monkeypatch):
    _, all_fits = run(checkpoint=tmp_path)
    monkeypatch.setattr(fingerprint, "version", lambda name: "99")
    monkeypatch.setattr(checkpoint, "environment", fingerprint.environment.__wrapped__)
    assert run(checkpoint=tmp_path)[1] == all_fits


def test_an_edited_function_is_not_resumed(tmp_path):
    for f in (lambda x: 2 * x, lambda x: 3 * x):
        stored, fresh = (
            nbboot.simulate(nbboot.Linear(), f, n=20, replicates=20, rng=0, checkpoint=folder)
            for folder in (tmp_path, None)
        )
        xr.testing.assert_identical(stored, fresh)


LINE, ABOVE = nbboot.Polynomial(range(4)), np.median(Y) < Y
ANALYSES = {
    "bootstrap": partial(nbboot.bootstrap, Y, lambda y: y.mean(), population="smoothed"),
    "parametric": partial(nbboot.bootstrap, Y, "median", population="parametric"),
    "assess": partial(nbboot.assess, Y, 2 * X),
    "simulate": partial(nbboot.simulate, LINE, np.sin, n=20, replicates=20, check=True),
    "select": partial(nbboot.select, nbboot.Ridge(), X, Y, holdout=0.3),
    "validate": partial(nbboot.validate, LINE, X, Y, replicates=20, repeats=1),
    "classes": partial(nbboot.validate, nbboot.Logistic([1]), X, ABOVE, replicates=20, repeats=1),
    "compare": partial(nbboot.compare, {"a": LINE, "b": nbboot.Neighbors([3])}, X, Y, repeats=1),
}


@pytest.mark.parametrize("analysis", ANALYSES.values(), ids=ANALYSES)
def test_every_analysis_finds_all_its_chunks_again(tmp_path, monkeypatch, analysis):
    first = analysis(checkpoint=tmp_path)
    assert list(tmp_path.glob("*/*.npz"))
    monkeypatch.delattr(checkpoint.ChunkStore, "write")
    xr.testing.assert_identical(analysis(checkpoint=tmp_path), first)


def test_a_stage_is_known_by_its_data_even_if_the_identity_omits_it(tmp_path):
    for values in ([1], [2]):
        with Engine(0, checkpoint=tmp_path, identity="same") as engine:
            [(_, result)] = engine.run(Stage("a", look_up, (Cargo(np.array(values)),), range(1), 1))
        assert result["values"].tolist() == values


def test_damaged_chunks_are_computed_again(tmp_path):
    first, all_fits = run(checkpoint=tmp_path)
    [empty], [cut], [flipped] = (tmp_path.glob(f"*/*-{n}-{n + 4}.npz") for n in (30, 34, 38))
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:300])
    raw = bytearray(flipped.read_bytes())
    raw[220] ^= 1
    flipped.write_bytes(raw)
    again, fits = run(checkpoint=tmp_path)
    xr.testing.assert_identical(again, first)
    assert fits == 12 < all_fits
    assert run(checkpoint=tmp_path)[1] == 0


def test_a_full_disk_costs_the_checkpoint_and_not_the_run(tmp_path, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez", full)
    with pytest.warns(UserWarning, match="cannot be written .No space left"):
        ds, _ = run(checkpoint=tmp_path)
    xr.testing.assert_identical(ds, run()[0])
    assert not list(tmp_path.glob("*/*"))


@pytest.mark.parametrize("folder", [True, "", Path(__file__)])
def test_a_bad_folder_is_refused_before_any_fit(folder):
    with pytest.raises(nbboot.InputError, match=r"^checkpoint=.*folder"):
        run(checkpoint=folder)
    assert traces("fits") == []


def test_what_cannot_be_compared_is_refused(tmp_path):
    state = threading.local()
    with pytest.raises(nbboot.InputError, match="cannot tell whether this model"):
        nbboot.bootstrap(Y, lambda y: getattr(state, "k", 1) * y.mean(), checkpoint=tmp_path)


def test_a_checkpoint_is_its_owners_alone_even_after_an_open_copy(tmp_path):
    def run():
        nbboot.decompose(nbboot.Polynomial([1]), *data(), replicates=8, checkpoint=tmp_path)
        return [path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")]

    assert len(run()) >= 3 and not any(run())
    (folder,) = tmp_path.iterdir()
    folder.chmod(0o755)
    assert not any(run())
