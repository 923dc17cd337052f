"""Compute chunks in this process, or on the workers that joblib provides."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, Protocol

from nbboot.engine.blas import one_blas_thread
from nbboot.engine.stage import Arrays, Stage, chunks_ahead
from nbboot.errors import InputError

Results = Generator[Arrays, None, None]

UNSENDABLE = (
    "The model or statistic cannot be sent to workers. Remove what cannot be pickled, such as an "
    "open file or a lock, or pass n_jobs=1."
)


class Workers(Protocol):
    def compute(self, stage: Stage, chunks: list[range]) -> Results:
        """The chunks' results in order. Closing the generator stops the work."""

    def close(self) -> None: ...


def find_workers(n_jobs: int | None) -> Workers:
    # Only joblib.parallel_config can ask for workers without n_jobs, and it needs the import.
    if n_jobs == 1 or (n_jobs is None and "joblib" not in sys.modules):
        return Processes(1)
    import joblib

    backend, _ = joblib.parallel.get_active_backend()
    if type(backend).__name__ == "DaskDistributedBackend":
        from nbboot.engine.dask_workers import Cluster, inside_task

        return Processes(1) if inside_task() else Cluster(backend)
    return Processes(joblib.effective_n_jobs(n_jobs))


class Processes:
    def __init__(self, count: int) -> None:
        self.count = count

    def compute(self, stage: Stage, chunks: list[range]) -> Results:
        if self.count == 1 or len(chunks) == 1:
            yield from (stage.function(*stage.shared, chunk) for chunk in chunks)
            return
        waiting = deque(chunks)
        while waiting:
            yield from self._burst(stage, waiting)

    def close(self) -> None:
        """joblib keeps its processes for the next run."""

    def _burst(self, stage: Stage, waiting: deque[range]) -> Results:
        """joblib never waits for its reader, so its tasks end when too many results are unread."""
        import joblib

        sent, read, ahead = 0, 0, chunks_ahead(self.count, None)

        def tasks() -> Iterator[Any]:
            nonlocal sent
            while waiting and sent - read < ahead:
                sent += 1
                yield joblib.delayed(_work)(stage, waiting.popleft(), os.getpid())

        results = joblib.Parallel(self.count, return_as="generator", batch_size=1)(tasks())
        try:
            for result in results:
                read, ahead = read + 1, chunks_ahead(self.count, result)
                yield result
        except pickle.PicklingError as error:
            raise InputError(UNSENDABLE) from error
        finally:
            # Kills any busy workers. `close` would too, but warns that their work is wasted.
            with suppress(InterruptedError):
                results.throw(InterruptedError())


def _work(stage: Stage, chunk: range, parent: int) -> Arrays:
    if multiprocessing.current_process().name.startswith("LokyProcess") and parent != os.getpid():
        _follow(parent)
    with one_blas_thread():
        return stage.function(*stage.shared, chunk)


@cache
def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed outright."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.getppid() == parent:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        threading.Thread(target=watch, daemon=True).start()
