"""Run an analysis's stages, here or on workers, resuming from a checkpoint."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from numbers import Integral
from os import PathLike
from typing import Any, Self

from nbboot.engine.blas import one_blas_thread
from nbboot.engine.checkpoint import Checkpoint
from nbboot.engine.progress import Progress, ProgressOption
from nbboot.engine.seeds import Stream, resolve_seed
from nbboot.engine.stage import Arrays, Stage
from nbboot.engine.workers import find_workers
from nbboot.errors import InputError


class Engine:
    """The seed, workers, progress bar and checkpoint of one analysis. Use it in a `with` block.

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
        self.progress = Progress(progress)
        self.seed = resolve_seed(rng)
        self._checkpoint = None
        if checkpoint is not None:
            self._checkpoint = Checkpoint(checkpoint, identity)
            if rng is None:
                self.seed = self._checkpoint.keep_seed(self.seed)
        self._workers = find_workers(n_jobs)
        self._open = ExitStack()

    def __enter__(self) -> Self:
        self._open.enter_context(one_blas_thread())
        self._open.callback(self._workers.close)
        return self

    def __exit__(self, kind: object, *error: object) -> None:
        with self._open:
            self.progress.close(finished=kind is None)

    def stream(self, name: str) -> Stream:
        return Stream(self.seed, name)

    def run(self, stage: Stage) -> Iterator[tuple[range, Arrays]]:
        """Each chunk with its result, in order."""
        # A traceback keeps a half-read generator alive, and with it the workers' tasks.
        return self._open.enter_context(closing(self._run(stage)))

    def _run(self, stage: Stage) -> Generator[tuple[range, Arrays], None, None]:
        chunks, store = stage.chunks(), self._checkpoint
        files = store.files(stage, self.seed) if store else {}
        stored = {chunk for chunk, file in files.items() if file.exists()}
        wanted = [chunk for chunk in chunks if chunk not in stored]
        with closing(self._workers.compute(stage, wanted)) as computed:
            for chunk in chunks:
                result = store.read(files[chunk]) if store and chunk in stored else None
                resumed = result is not None
                if result is None:
                    damaged = chunk in stored
                    result = stage.function(*stage.shared, chunk) if damaged else next(computed)
                    if store:
                        store.write(files[chunk], result)
                self.progress.advance(len(chunk) * stage.weight, resumed=resumed)
                yield chunk, result
            next(computed, None)  # a generator that is closed early takes it for an interruption
