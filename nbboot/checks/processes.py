"""This process's collector, and whether another process lives on any platform."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import psutil


@contextmanager
def collector_paused() -> Iterator[None]:
    """While a table's rows pile up, it would search them for cycles again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def is_running(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
