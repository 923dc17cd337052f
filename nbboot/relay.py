"""What an analysis does differently in the kernel of a command, whose outputs become a page."""

import ctypes
import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

# The command sets this to what its own stderr is, TERMINAL or LOG. Workers inherit it.
STDERR_VARIABLE = "NBBOOT_COMMAND_STDERR"
TERMINAL, LOG = "terminal", "log"
# A batch sets this to the cores that are one run's share.
CORES_VARIABLE = "NBBOOT_COMMAND_CORES"
# Starts each line of progress, by which the saved notebook is cleared of them.
PROGRESS_START = "nbboot "
# Keys in the metadata of the two empty outputs that enclose what was shown off the page.
OPENS, CLOSES = "nbboot_off_page_from", "nbboot_off_page_to"


def usable_cores() -> int:
    """This run's share of the machine, within any affinity mask or container's quota."""
    import joblib

    return int(os.environ.get(CORES_VARIABLE) or joblib.cpu_count())


def under_command() -> bool:
    return STDERR_VARIABLE in os.environ


def in_kernel() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


@contextmanager
def off_the_page() -> Iterator[None]:
    """Keep from the page whatever the block prints or displays: a user's model may show rows."""
    with ExitStack() as stack:
        if under_command() and in_kernel():
            stack.enter_context(_between_marks())
        if under_command() and os.name == "posix":  # elsewhere a kernel ignores its descriptors
            stack.enter_context(_descriptor_to_stderr())
        yield


@contextmanager
def _between_marks() -> Iterator[None]:
    """Replacing `sys.stdout` would miss displays, and log handlers that hold the stream."""
    name, figures = uuid.uuid4().hex, _open_figures()
    _mark(OPENS, name)
    try:
        yield
    finally:
        for number in _open_figures() - figures:  # they would be displayed when the cell ends
            sys.modules["matplotlib.pyplot"].close(number)
        _mark(CLOSES, name)


def _mark(key: str, name: str) -> None:
    from IPython.display import publish_display_data

    publish_display_data({"text/plain": ""}, {key: name})


def _open_figures() -> set[Any]:
    pyplot = sys.modules.get("matplotlib.pyplot")
    return set(pyplot.get_fignums()) if pyplot else set()


@contextmanager
def _descriptor_to_stderr() -> Iterator[None]:
    """What C and child processes print arrives too late for the marks. No page shows stderr."""
    _flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        _flush()
        os.dup2(kept, 1)
        os.close(kept)


def _flush() -> None:
    if sys.__stdout__:
        sys.__stdout__.flush()
    ctypes.CDLL(None).fflush(None)
