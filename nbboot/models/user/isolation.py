"""The global state around the user's code: its output, random numbers and scikit-learn's config."""

import pickle
import random
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any, cast

import numpy as np

from nbboot.data.layout import Layout

_STREAMS = ("stdout", "stderr")
_streams_lock = threading.Lock()
# One entry for each `quiet` that is open, holding its thread.
_muted: list[int] = []
_generators_lock = threading.RLock()
_seedings = 0
# An estimator of nbboot's own, however deep in the user's, takes its rules from this layout. So
# every fold has the same cycles, and an older result is fitted again as it was.
ANALYSED: ContextVar[Layout | None] = ContextVar("analysed", default=None)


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
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators of Python, numpy and PyTorch, and put them back afterwards.

    Threads share these, so they take turns.
    """
    with _generators_lock, ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        if generator := _torch_generator():
            stack.callback(generator.set_state, generator.get_state())
        seed_generators(seed)
        yield


def seed_generators(seed: int) -> None:
    global _seedings
    _seedings += 1
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    if generator := _torch_generator():
        generator.manual_seed(seed)


def generator_states() -> bytes:
    """Differs after any use of the global generators, even by code that puts them back."""
    states = [_seedings, random.getstate(), np.random.get_state(legacy=False)]  # noqa: NPY002
    if generator := _torch_generator():
        states.append(generator.get_state().tolist())
    return pickle.dumps(states)


def in_one_thread() -> AbstractContextManager[Any]:
    """No seed reaches the workers that an estimator's own `n_jobs` would start."""
    from joblib import parallel_config

    return cast(AbstractContextManager[Any], parallel_config("sequential"))


def _torch_generator() -> Any:
    return getattr(sys.modules.get("torch"), "default_generator", None)


def sklearn_config() -> dict[str, Any]:
    """What the user has set in this thread, which no other thread or process inherits."""
    if "sklearn" not in sys.modules:
        return {}
    from sklearn import get_config

    return {name: value for name, value in get_config().items() if value != _defaults()[name]}


@cache
def _defaults() -> dict[str, Any]:
    from sklearn import get_config

    with ThreadPoolExecutor(1) as new_thread:
        return dict(new_thread.submit(get_config).result())


def configured(config: Mapping[str, Any] | None) -> AbstractContextManager[Any]:
    if not config:  # spares the workers of a built-in family the import
        return nullcontext()
    from sklearn import config_context

    return cast(AbstractContextManager[Any], config_context(**config))
