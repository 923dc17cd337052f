"""A piece of work that can be cut into chunks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nbboot.models.user.isolation import sklearn_config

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
