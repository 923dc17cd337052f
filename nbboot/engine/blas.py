"""One BLAS thread: on small matrices, more threads spend their time waiting for each other."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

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
