"""Work that is cut into chunks, and computed in this process or on joblib's workers."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Protocol

import numpy as np
import psutil
from threadpoolctl import ThreadpoolController

from nbboot.checks.processes import is_running
from nbboot.errors import InputError
from nbboot.models.user.isolation import configured, sklearn_config
from nbboot.relay import off_the_page

# The limit holds for the whole process, so the last of the runs that overlap lifts it.
_lock = threading.Lock()
_runs = 0
_limits = ExitStack()


@cache
def _libraries(with_scipy: bool) -> Any:
    """Finding them takes milliseconds. scipy brings a BLAS of its own when it is imported."""
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    global _runs
    with _lock:
        if not _runs:
            _limits.enter_context(_libraries("scipy.linalg" in sys.modules).limit(limits=1))
        _runs += 1
    try:
        yield
    finally:
        with _lock:
            _runs -= 1
            if not _runs:
                _limits.close()


Arrays = dict[str, np.ndarray]

CHUNK_BYTES = 16 * 2**20
HELD_BYTES = 4 * CHUNK_BYTES


def chunk_size(bytes_each: int, most: int) -> int:
    """How many replicates fit in a chunk of bounded memory."""
    return max(1, min(most, CHUNK_BYTES // max(bytes_each, 1)))


def chunks_ahead(workers: int, latest: Arrays | None) -> int:
    """How far workers may run ahead of the reader, judging a result's size by the `latest`."""
    each = sum(np.asarray(values).nbytes for values in latest.values()) if latest else CHUNK_BYTES
    return max(4 * workers, HELD_BYTES // max(each, 1))


@dataclass(frozen=True)
class Stage:
    """Work on numbered replicates: `function(*shared, chunk)` for each chunk of `replicates`.

    `name` is unique within a run. `function` is importable and has no side effects.
    `weight` is how far one replicate moves the progress bar. `config` is the caller's for
    scikit-learn, which workers must be given.
    """

    name: str
    function: Callable[..., Arrays]
    shared: tuple[Any, ...]
    replicates: range
    chunk: int
    weight: int = 1
    config: dict[str, Any] = field(default_factory=sklearn_config)

    def chunks(self) -> list[range]:
        return [
            self.replicates[start : start + self.chunk]
            for start in range(0, len(self.replicates), self.chunk)
        ]


Results = Generator[Arrays, None, None]

WATCH_SECONDS = 0.5
UNSENDABLE = (
    "The model or statistic cannot be sent to workers. Remove what cannot be pickled, such as an "
    "open file or a lock, or pass n_jobs=1."
)


class Workers(Protocol):
    parallel: bool

    def compute(self, stage: Stage, chunks: list[range]) -> Results:
        """The chunks' results in order. Closing the generator stops the work."""

    def close(self) -> None: ...


class Processes:
    def __init__(self, count: int) -> None:
        self.count, self.parallel = count, count > 1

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
    with one_blas_thread(), off_the_page(), configured(stage.config):
        return stage.function(*stage.shared, chunk)


@cache
def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed outright."""
    # On Windows, os.getppid() outlives the parent, and may name a launcher in between.
    ancestors = {process.pid: process for process in psutil.Process().parents()}

    def watch() -> None:
        while is_running(ancestors[parent]):
            time.sleep(WATCH_SECONDS)
        os._exit(1)

    if parent in ancestors:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        threading.Thread(target=watch, daemon=True).start()
