import os
import socket
import time
from collections import Counter

import joblib
import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import nbboot
from nbboot.engine import dask_workers as clusters
from nbboot.engine.dask_workers import on_cluster
from nbboot.engine.runner import Engine
from nbboot.engine.workers import Stage
from tests.engine.slow_models import Cargo, Line, data, look_up, traces, wait_until

pytestmark = pytest.mark.filterwarnings("ignore::nbboot.FitWarning")


@pytest.fixture(scope="module")
def client(traces_folder):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=50,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def parcels(client):
    return [name for name in client.cluster.scheduler.worker_plugins if name.startswith("nbboot")]


def decompose(**options):
    return nbboot.decompose(Line(), *data(), replicates=80, rng=0, progress=False, **options)


def test_joblibs_dask_backend_agrees_with_one_process(client):
    with joblib.parallel_config(backend="dask"):
        remote = decompose()
        assert os.getpid() not in traces("fits")
        local = decompose(n_jobs=1)
        assert os.getpid() in traces("fits")
    xr.testing.assert_identical(remote, local)
    assert parcels(client) == []


def test_a_scheduler_address_serves_built_in_families(client):
    def select():
        return nbboot.select(nbboot.Polynomial(range(4)), *data(), rng=0)

    with on_cluster(client.scheduler.address):
        remote = select()
    xr.testing.assert_allclose(remote, select(), rtol=1e-12)


def test_data_reaches_each_worker_once_in_a_run(client):
    values = np.arange(5_000.0)
    cargo, other = Cargo(values), Cargo(values)
    other.label = "another object around the same array"
    addresses = set()
    with joblib.parallel_config(backend="dask"), Engine(progress=False) as engine:
        for name, shared in {"a": cargo, "b": cargo, "c": other}.items():
            for chunk, result in engine.run(Stage(name, look_up, (shared,), range(40), 2)):
                assert result["values"].tolist() == list(chunk)
                addresses.add(int(result["address"]))
        assert len(parcels(client)) == 3
    assert list(Counter(traces("arrivals")).values()) == [2, 2]
    assert len(addresses) <= 2


def test_an_interruption_cancels_the_tasks(client):
    work = Stage("a", look_up, (Cargo(np.arange(500)),), range(500), 1)
    with pytest.raises(KeyboardInterrupt), on_cluster(client.scheduler.address), Engine() as engine:
        for _ in engine.run(work):
            raise KeyboardInterrupt
    wait_until(lambda: not client.cluster.scheduler.tasks, 10)
    time.sleep(0.2)
    assert len(traces("chunks")) < 32
    assert parcels(client) == []


def test_the_next_run_clears_away_what_a_killed_one_left(client, launch, orders):
    (orders / "stall").touch()
    process = launch(
        "from nbboot.engine.dask_workers import on_cluster\n"
        "with on_cluster(sys.argv[1]): nbboot.decompose(Line(), *data())",
        client.scheduler.address,
    )
    wait_until(lambda: len(traces("fits")) > 30)
    process.kill()
    (orders / "stall").unlink()
    wait_until(lambda: not client.cluster.scheduler.tasks)
    assert parcels(client)
    with joblib.parallel_config(backend="dask"):
        decompose()
    assert parcels(client) == []


def test_a_worker_killed_in_mid_run_changes_nothing(client, orders):
    (orders / "die").touch()
    with on_cluster(client.scheduler.address):
        remote = decompose()
    assert (orders / "died").exists()
    xr.testing.assert_identical(remote, decompose())


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr(clusters, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{closed.getsockname()[1]}", "pigeon://127.0.0.1", ""):
            with (
                pytest.raises(nbboot.InputError, match=r"^scheduler=.*tcp://"),
                on_cluster(address),
            ):
                pass


def test_a_missing_dask_is_named(launch):
    process = launch("sys.modules['distributed'] = None\nimport nbboot.engine.dask_workers")
    assert "InputError: scheduler needs Dask" in process.communicate()[1]
