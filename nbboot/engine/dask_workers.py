"""Compute chunks on a Dask cluster.

The data travel as worker plugins, which reach a worker that joins late, and outlive one that dies.
"""

import hashlib
import io
import pickle
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import cloudpickle
import joblib
import numpy as np

from nbboot.engine.workers import UNSENDABLE, Arrays, Results, Stage, chunks_ahead
from nbboot.errors import InputError

try:
    from distributed import Client, WorkerPlugin, get_worker
except ImportError as error:
    raise InputError("scheduler needs Dask. Install it with: pip install 'nbboot[dask]'") from error

PREFIX = "nbboot"
LARGE_BYTES = 2**12  # such an array travels by itself, once for all the objects that hold it
TASKS_A_THREAD = 16
ATTEMPTS = 3
CONNECT_SECONDS = 10

_opening = threading.RLock()


def inside_task() -> bool:
    """A task that waited for further tasks could leave no thread to run them."""
    try:
        get_worker()
    except ValueError:
        return False
    return True


class Parcel(WorkerPlugin):
    def __init__(self, pickled: bytes) -> None:
        self.pickled = pickled
        self.content: Any = None


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, whole: Any, send: Callable[[Any], str]) -> None:
        super().__init__(file)
        self.whole, self.send = whole, send

    def persistent_id(self, part: Any) -> str | None:
        large = type(part) is np.ndarray and part.nbytes >= LARGE_BYTES and part.dtype != object
        return self.send(part) if large and part is not self.whole else None


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, name: str) -> Any:
        return _open(name)


def _open(name: str) -> Any:
    parcel: Any = get_worker().plugins[name]
    with _opening:
        if parcel.pickled:
            parcel.content, parcel.pickled = _Unpacker(io.BytesIO(parcel.pickled)).load(), b""
    return parcel.content


def _work(function: Callable[..., Arrays], parcels: list[str], chunk: range) -> Arrays:
    return function(*map(_open, parcels), chunk)


class Cluster:
    """One run's use of a cluster."""

    def __init__(self, backend: Any) -> None:
        self.backend, self.client = backend, backend.client
        self.run = uuid.uuid4().hex
        self.sent: set[str] = set()
        self._threads()
        self._remove(self._abandoned())

    def __call__(self, stage: Stage, chunks: list[range]) -> Results:
        parcels = [self._send(shared) for shared in stage.shared]
        threads, waiting = self._threads(), deque(chunks)
        options = self.backend.submit_kwargs | {"pure": False}
        futures: deque[Any] = deque()
        result = None
        try:
            while waiting or futures:
                ahead = min(chunks_ahead(threads, result), TASKS_A_THREAD * threads)
                while waiting and len(futures) < ahead:
                    task = (_work, stage.function, parcels, waiting.popleft())
                    futures.append(self.client.submit(*task, **options))
                result = futures[0].result()
                futures.popleft()
                yield result
        finally:
            if futures:
                with suppress(OSError, RuntimeError):  # the cluster may be what went wrong
                    self.client.cancel(list(futures))

    def close(self) -> None:
        self._remove(list(self.sent))
        self.sent.clear()

    def _threads(self) -> int:
        try:
            return int(self.backend.effective_n_jobs(-1))
        except TimeoutError as error:
            raise InputError(
                f"The Dask cluster at {self.client.scheduler.address} has no workers. Start some."
            ) from error

    def _send(self, content: Any) -> str:
        """Give `content` to every worker, unless they have it, and return its name there."""
        file = io.BytesIO()
        try:
            _Packer(file, content, self._send).dump(content)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(UNSENDABLE) from error
        digest = hashlib.sha256(file.getbuffer()).hexdigest()
        name = f"{PREFIX}/{self.client.id}/{self.run}/{digest}"
        if name not in self.sent:
            self.sent.add(name)
            self._register(Parcel(file.getvalue()), name)
        return name

    def _register(self, parcel: Parcel, name: str) -> None:
        for _ in range(ATTEMPTS - 1):
            with suppress(OSError):  # a worker died while it was being handed the parcel
                self.client.register_plugin(parcel, name)
                return
        self.client.register_plugin(parcel, name)

    def _abandoned(self) -> list[str]:
        """The parcels of runs that were killed before they could remove them."""
        prefix = f"{PREFIX}/"

        def find(dask_scheduler: Any) -> list[str]:  # local, since a scheduler may lack nbboot
            ours = [name for name in dask_scheduler.worker_plugins if name.startswith(prefix)]
            return [name for name in ours if name.split("/")[1] not in dask_scheduler.clients]

        return list(self.client.run_on_scheduler(find))

    def _remove(self, names: list[str]) -> None:
        for name in names:
            with suppress(OSError, RuntimeError, KeyError, ValueError):
                self.client.unregister_worker_plugin(name)


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Analyses within the block run on the cluster, as under joblib's Dask backend."""
    form = "Give the address of a running Dask scheduler, such as tcp://host:8786."
    if not isinstance(address, str) or not address.strip():  # Dask would start a cluster of its own
        raise InputError(f"scheduler={address!r} is not valid. {form}")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"scheduler={address!r} cannot be reached ({error}). {form}") from error
    with client, joblib.parallel_config(backend="dask", client=client):
        yield
