import os
import signal
import threading
import time

import joblib
import numpy as np
import psutil
import pytest
import xarray as xr
from threadpoolctl import threadpool_info, threadpool_limits

import nbboot
from nbboot.checks.processes import is_running
from nbboot.engine import workers as stage
from nbboot.engine.runner import Engine
from nbboot.engine.workers import Stage
from tests.engine.slow_models import Line, bulky, data, endless_after_first, traces, wait_until

pytestmark = pytest.mark.filterwarnings("ignore::nbboot.FitWarning", "error::UserWarning:joblib")


def test_two_workers_agree_with_one():
    alone = nbboot.decompose(Line(), *data(), replicates=80, rng=0)
    xr.testing.assert_identical(
        nbboot.decompose(Line(), *data(), replicates=80, rng=0, n_jobs=2), alone
    )
    assert set(traces("fits")) - {os.getpid()}


def test_the_warning_of_failed_fits_points_at_the_users_line():
    with pytest.warns(nbboot.FitWarning) as caught:
        nbboot.decompose(Line(), *data(), replicates=80, rng=0)
    assert [w.filename for w in caught if w.category is nbboot.FitWarning] == [__file__]


def test_joblibs_configuration_is_followed():
    with joblib.parallel_config(n_jobs=2):
        nbboot.decompose(Line(), *data(), replicates=40, rng=0)
    assert set(traces("fits")) - {os.getpid()}


def test_workers_wait_for_a_slow_reader(monkeypatch):
    monkeypatch.setattr(stage, "HELD_BYTES", 10 * 2**20)  # ten results
    unread = []
    with Engine(n_jobs=2, progress=False) as engine:
        for chunk, result in engine.run(Stage("bulky", bulky, (), range(50), 1)):
            time.sleep(0.02)
            assert result["values"][0] == chunk.start
            unread.append(len(traces("chunks")) - chunk.stop)
    assert len(unread) == len(traces("chunks")) == 50
    assert 1 <= max(unread) <= 10


def test_a_model_that_cannot_travel_is_named():
    lock = threading.Lock()
    with pytest.raises(nbboot.InputError, match=r"cannot be sent to workers.*n_jobs=1"):
        list(Engine(n_jobs=2).run(Stage("locked", lambda chunk: lock, (), range(4), 1)))


INTERRUPTED = """
try:
    nbboot.bootstrap(data()[1], stalling_mean, n_jobs=2, progress=False)
except KeyboardInterrupt as error:
    kept = error  # as a notebook keeps it
    print("interrupted", flush=True)
    time.sleep(60)
"""


@pytest.mark.parametrize("interrupt", [os.killpg, os.kill], ids=["terminal", "parent alone"])
def test_ctrl_c_stops_the_workers(launch, interrupt):
    process = launch("signal.signal(2, signal.default_int_handler)" + INTERRUPTED)
    wait_until(lambda: len(set(traces("fits"))) == 2)
    interrupt(process.pid, signal.SIGINT)
    assert process.stdout.readline() == "interrupted\n"
    wait_until(lambda: not any(map(psutil.pid_exists, traces("fits"))), 10)
    process.kill()
    assert "Traceback" not in process.communicate()[1]


def test_workers_end_with_a_killed_parent_where_getppid_never_changes(launch):
    process = launch("nbboot.bootstrap(data()[1], stalling_mean, n_jobs=2, progress=False)")
    wait_until(lambda: len(set(traces("fits"))) == 2)
    workers = [psutil.Process(pid) for pid in traces("fits")]
    process.kill()
    wait_until(lambda: not any(map(is_running, workers)), 10)


def test_an_interruption_between_chunks_stops_the_workers():
    with pytest.raises(KeyboardInterrupt), Engine(n_jobs=2, progress=False) as engine:
        results = engine.run(Stage("a", endless_after_first, (), range(8), 1))
        next(results)
        raise KeyboardInterrupt
    wait_until(lambda: not any(map(psutil.pid_exists, traces("chunks"))), 10)


def blas_threads():
    return {found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"}


def test_blas_has_one_thread_until_the_last_run_ends():
    np.linalg.qr(np.eye(2))
    with threadpool_limits(2, "blas"):
        first, second = Engine().__enter__(), Engine().__enter__()
        first.__exit__(None)
        assert blas_threads() == {1}
        second.__exit__(KeyboardInterrupt)
        assert blas_threads() == {2}
