"""Keep a fit from printing, and from drawing on random numbers that `rng` does not set."""

import random
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

_STREAMS = ("stdout", "stderr")
_streams_lock = threading.Lock()
# One entry for each `quiet` that is open, holding its thread.
_muted: list[int] = []
_generators_lock = threading.RLock()


class _Muffled:
    """A stream that drops what a fitting thread writes, and passes on what any other does."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream

    def write(self, text: str) -> Any:
        return len(text) if threading.get_ident() in _muted else self.stream.write(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def flush(self) -> None:
        if threading.get_ident() not in _muted:
            self.stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "stream"), name)


@contextmanager
def quiet() -> Iterator[None]:
    """The streams belong to the whole process, so the last of the fits that overlap frees them."""
    with _streams_lock:
        for name in _STREAMS:
            stream = getattr(sys, name)
            if stream is not None and not isinstance(stream, _Muffled):
                setattr(sys, name, _muffled(stream, name))
        _muted.append(threading.get_ident())
    try:
        yield
    finally:
        with _streams_lock:
            _muted.remove(threading.get_ident())
            for name in _STREAMS:
                if not _muted and isinstance(stream := getattr(sys, name), _Muffled):
                    setattr(sys, name, stream.stream)


# `print` holds no reference to its stream, so one that another thread is using must stay alive.
_kept: dict[str, _Muffled] = {}


def _muffled(stream: Any, name: str) -> _Muffled:
    if name not in _kept or _kept[name].stream is not stream:
        _kept[name] = _Muffled(stream)
    return _kept[name]


@contextmanager
def borrowed_generators(*, in_turn: bool) -> Iterator[None]:
    """Put the global generators of Python, numpy and PyTorch back as they were afterwards.

    Threads share these, so fits that are known to draw on them go `in_turn`.
    """
    with ExitStack() as stack:
        if in_turn:
            stack.enter_context(_generators_lock)
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        if generator := _torch_generator():
            stack.callback(generator.set_state, generator.get_state())
        yield


def seed_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if generator := _torch_generator():
        generator.manual_seed(seed)


def _torch_generator() -> Any:
    return getattr(sys.modules.get("torch"), "default_generator", None)
