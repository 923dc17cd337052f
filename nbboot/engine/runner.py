"""Cut work into chunks and run them, here or on workers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from typing import Any, Self

import joblib
import numpy as np

from nbboot.engine.progress import Progress, ProgressOption
from nbboot.engine.seeds import Stream, resolve_seed
from nbboot.errors import InputError

Arrays = dict[str, np.ndarray]

CHUNK_BYTES = 16 * 2**20


def chunk_size(bytes_each: int, most: int) -> int:
    """How many replicates fit in a chunk of bounded memory."""
    return max(1, min(most, CHUNK_BYTES // max(bytes_each, 1)))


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

    def chunks(self) -> list[range]:
        return [
            self.replicates[start : start + self.chunk]
            for start in range(0, len(self.replicates), self.chunk)
        ]


class Engine:
    """The seed, workers, progress bar and checkpoint of one analysis.

    `identity` is everything but the seed that decides the result: data, model and settings.
    """

    def __init__(
        self,
        rng: Any = None,
        n_jobs: int | None = None,
        progress: ProgressOption = None,
        checkpoint: str | PathLike[str] | None = None,
        identity: Any = None,
    ) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise InputError(f"n_jobs={n_jobs!r} is not valid. Give a count, or -1 for all cores.")
        self.n_jobs = n_jobs
        self.seed = resolve_seed(rng)
        self.progress = Progress(progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.progress.close()

    def stream(self, name: str) -> Stream:
        return Stream(self.seed, name)

    def run(self, stage: Stage) -> Iterator[tuple[range, Arrays]]:
        """Each chunk with its result, in order."""
        chunks = stage.chunks()
        if joblib.effective_n_jobs(self.n_jobs) == 1:
            results = (stage.function(*stage.shared, chunk) for chunk in chunks)
        else:
            calls = (joblib.delayed(stage.function)(*stage.shared, chunk) for chunk in chunks)
            results = joblib.Parallel(self.n_jobs, return_as="generator")(calls)
        for chunk, result in zip(chunks, results, strict=True):
            self.progress.advance(len(chunk) * stage.weight)
            yield chunk, result
