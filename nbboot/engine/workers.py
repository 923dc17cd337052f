"""A stage of work, and how joblib's processes compute its chunks."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import psutil

from nbboot.checks.processes import is_running
from nbboot.errors import InputError

Arrays = dict[str, np.ndarray]
# The chunks' results in order. Closing the generator stops the work.
Results = Generator[Arrays, None, None]

CHUNK_BYTES = 16 * 2**20
HELD_BYTES = 4 * CHUNK_BYTES
WATCH_SECONDS = 0.5
UNSENDABLE = (
    "The model or statistic cannot be sent to workers. Remove what cannot be pickled, such as an "
    "open file or a lock, or pass n_jobs=1."
)


@dataclass(frozen=True)
class Stage:
    """Work on numbered replicates: `function(*shared, chunk)` for each chunk of `replicates`.

    `name` is unique within a run. `function` is importable and has no side effects.
    `weight` is how far one replicate moves the progress bar.
    """

    name: str
    function: Callable[..., Arrays]
    shared: tuple[Any, ...]
    replicates: range
    chunk: int
    weight: int = 1


def chunks_ahead(workers: int, latest: Arrays | None) -> int:
    """How far workers may run ahead of the reader, judging a result's size by the `latest`."""
    each = sum(np.asarray(values).nbytes for values in latest.values()) if latest else CHUNK_BYTES
    return max(4 * workers, HELD_BYTES // max(each, 1))


def on_processes(count: int, stage: Stage, chunks: list[range]) -> Results:
    """joblib never waits for its reader, so it is started again once too much lay unread."""
    import joblib

    if len(chunks) == 1:
        yield stage.function(*stage.shared, *chunks)
        return
    waiting, sent, read, ahead = deque(chunks), 0, 0, chunks_ahead(count, None)

    def tasks() -> Iterator[Any]:
        nonlocal sent
        while waiting and sent - read < ahead:
            sent += 1
            yield joblib.delayed(_work)(stage, waiting.popleft(), os.getpid())

    while waiting:
        results = joblib.Parallel(count, return_as="generator", batch_size=1)(tasks())
        try:
            for result in results:
                read, ahead = read + 1, chunks_ahead(count, result)
                yield result
        except pickle.PicklingError as error:
            raise InputError(UNSENDABLE) from error
        finally:
            # Kills any busy workers. `close` would too, but warns that their work is wasted.
            with suppress(InterruptedError):
                results.throw(InterruptedError())


def _work(stage: Stage, chunk: range, parent: int) -> Arrays:
    if multiprocessing.current_process().name.startswith("LokyProcess"):
        _follow(parent)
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
