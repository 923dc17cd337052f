"""Workers that nobody asked for."""

import os
import threading

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import nbboot
from nbboot import relay
from nbboot.engine import spare
from nbboot.engine.progress import ProgressMeter
from nbboot.engine.runner import Engine
from nbboot.engine.spare import SpareCores, on_spare_cores
from nbboot.engine.workers import Stage
from nbboot.options.validation import ValidationRun
from tests.engine.slow_models import Line, data, trace, traces

pytestmark = pytest.mark.filterwarnings("ignore::nbboot.FitWarning", "error::UserWarning:joblib")


@pytest.fixture(autouse=True)
def long_after_twelve_fits(monkeypatch):
    monkeypatch.setenv(relay.CORES_VARIABLE, "2")
    monkeypatch.setattr(spare, "PAYING_SECONDS", 1000)
    monkeypatch.setattr(spare, "_load", lambda: 0.5)
    monkeypatch.setattr(
        ProgressMeter, "seconds_left", lambda meter, *_: 2000 if meter.done >= 12 else None
    )


def decompose(**more):
    return nbboot.decompose(Line(), *data(), replicates=80, rng=0, **{"progress": False} | more)


def used_workers():
    return bool(set(traces("fits")) - {os.getpid()})


def test_workers_take_over_a_long_run_and_change_no_figure():
    told = []
    alone = decompose()
    fits = len(traces("fits"))
    assert not used_workers()
    with on_spare_cores():
        shared = decompose(progress=lambda done, total: told.append((done, total)))
    xr.testing.assert_identical(shared, alone)
    assert used_workers()
    assert len(traces("fits")) == 2 * fits
    assert told == sorted(told)
    assert told[-1][0] == told[-1][1]


def test_what_they_computed_is_in_the_checkpoint(tmp_path):
    with on_spare_cores():
        first = decompose(checkpoint=tmp_path)
    fits = len(traces("fits"))
    xr.testing.assert_identical(decompose(checkpoint=tmp_path), first)
    assert len(traces("fits")) - fits < 5


def test_a_run_goes_on_when_a_worker_dies(orders):
    (orders / "die").touch()
    with on_spare_cores():
        shared = decompose()
    assert (orders / "died").exists()
    xr.testing.assert_identical(shared, decompose())


class Unwelcome:
    def __reduce__(self):
        return int, ("no number",)


@pytest.mark.parametrize("cargo", [threading.Lock(), Unwelcome()], ids=["leaving", "arriving"])
def test_what_cannot_travel_stays_here(cargo):
    def work(cargo, chunk):
        trace("fits")
        return {"first": chunk.start}

    with on_spare_cores(), Engine(progress=False) as engine:
        results = engine.run(Stage("stuck", work, (cargo,), range(30), 1))
        assert [result["first"] for _, result in results] == list(range(30))
    assert traces("fits") == [os.getpid()] * 30


def test_an_error_of_the_work_itself_is_raised():
    stage = Stage("faulty", lambda chunk: {"ratio": 1 / (20 - chunk.start)}, (), range(30), 1)
    with pytest.raises(ZeroDivisionError), on_spare_cores(), Engine(progress=False) as engine:
        list(engine.run(stage))


@pytest.mark.parametrize(
    ("options", "own", "expected"),
    [
        ({}, False, True),
        ({"n_jobs": 1}, False, False),
        ({}, True, False),
        ({"notebook": "mine.ipynb"}, False, False),
    ],
    ids=["by default", "one job", "an object of the session", "a module that cells may change"],
)
def test_which_commands_get_them(options, own, expected, monkeypatch):
    monkeypatch.setenv(relay.STDERR_VARIABLE, relay.LOG)
    named = {"target": "y", "model": "tests.engine.slow_models:Line", "replicates": 20}
    run = ValidationRun.from_mapping(named | options)
    table = pd.DataFrame(dict(zip("xy", data(), strict=True)))
    run.call(table, progress=False, model=Line() if own else None)
    assert used_workers() is expected


def test_a_module_that_the_session_changed_gives_its_figures(monkeypatch):
    monkeypatch.setattr(Line, "predict", lambda self, X: np.zeros(len(X)))
    named = {"target": "y", "model": "tests.engine.slow_models:Line", "replicates": 20}
    table = pd.DataFrame(dict(zip("xy", data(), strict=True)))
    usual, alone = (
        ValidationRun.from_mapping(named | more).call(table, progress=False)
        for more in ({}, {"n_jobs": 1})
    )
    xr.testing.assert_equal(usual, alone)


@pytest.mark.parametrize(("n_jobs", "expected"), [(None, True), (1, False)])
def test_one_job_holds_for_an_analysis_inside_a_model(n_jobs, expected):
    with ValidationRun(model="linear", n_jobs=n_jobs)._workers(False):
        decompose()
    assert used_workers() is expected


def test_short_analyses_add_up():
    cores = SpareCores()
    assert cores.workers(cores.since, 600) is None
    assert cores.workers(cores.since + 600, 600) == 2


def test_a_crowded_machine_needs_a_longer_run(monkeypatch):
    monkeypatch.setattr(spare, "_load", lambda: 3)
    cores = SpareCores()
    assert [cores.workers(cores.since, left) for left in (2000, 4000)] == [None, 2]


def test_memory_limits_their_number(monkeypatch):
    monkeypatch.setattr(spare, "free_memory", lambda: 1e6)
    cores = SpareCores()
    assert cores.workers(cores.since, 2000) == 1
