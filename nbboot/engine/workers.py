"""Compute chunks in this process, or on the workers that joblib provides."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, Protocol

import psutil

from nbboot.checks.processes import is_running
from nbboot.engine.blas import one_blas_thread
from nbboot.engine.stage import Arrays, Stage, chunks_ahead
from nbboot.errors import InputError
from nbboot.models.user.isolation import configured
from nbboot.relay import off_the_page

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
