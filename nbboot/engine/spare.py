"""The machine's other cores, which a command or the app takes once a run proves long."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import psutil

from nbboot import relay
from nbboot.checks.limits import free_memory

# Of work on one core. Workers take up to two seconds to start, and two of them save half at best.
PAYING_SECONDS = 6.0
MOST_WORKERS = 16  # few stages have more chunks


class SpareCores:
    """The analyses of one run share this, so that several short ones add up to a long one."""

    def __init__(self) -> None:
        self.since = time.monotonic()
        self._count: int | None = None

    def workers(self, started: float, left: float | None) -> int | None:
        """How many to use for an analysis that `started` then, and has `left` seconds to go.

        None says that it is too soon to tell.
        """
        seconds = started - self.since + (left or 0)
        if self._count is None and seconds > PAYING_SECONDS and seconds > PAYING_SECONDS * _load():
            self._count = _room()
        return self._count

    def give_up(self) -> None:
        self._count = 1


SPARE: ContextVar[SpareCores | None] = ContextVar("spare", default=None)


@contextmanager
def on_spare_cores() -> Iterator[None]:
    """In this block, an analysis that is given no `n_jobs` starts workers if that pays."""
    token = SPARE.set(SpareCores())
    try:
        yield
    finally:
        SPARE.reset(token)


def _load() -> float:
    """Busy processes for each core. Where they queue, workers start as slowly as the fits run."""
    return float(psutil.getloadavg()[0] / (os.cpu_count() or 1))


def _room() -> int:
    """Each worker is taken to need as much memory as this process, and all get half of the free."""
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        return 1  # they would compete for the GPU's memory, and a fit that finds none is left out
    fitting = int(free_memory() / 2 / psutil.Process().memory_info().rss)
    return max(1, min(relay.usable_cores(), fitting, MOST_WORKERS))
