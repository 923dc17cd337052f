"""Run an analysis's stages, here or on workers, resuming from a checkpoint."""

import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from numbers import Integral
from os import PathLike
from typing import Any, Self

from nbboot.engine.blas import one_blas_thread
from nbboot.engine.checkpoint import ChunkStore
from nbboot.engine.progress import ProgressMeter, ProgressOption
from nbboot.engine.seeds import Stream, resolve_seed
from nbboot.engine.stage import Arrays, Stage
from nbboot.engine.workers import Processes, Workers
from nbboot.errors import InputError
from nbboot.relay import off_the_page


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
        less_work: str | None = None,
    ) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise InputError(f"n_jobs={n_jobs!r} is not valid. Give a count, or -1 for all cores.")
        self.seed = resolve_seed(rng)
        self._checkpoint = None
        if checkpoint is not None:
            self._checkpoint = ChunkStore(checkpoint, identity)
            if rng is None:
                self.seed = self._checkpoint.keep_seed(self.seed)
        self._workers = _find_workers(n_jobs)
        self._workers_starting = self._workers.parallel
        self.progress = ProgressMeter(progress, self._workers.parallel, less_work)
        self._open = ExitStack()

    def __enter__(self) -> Self:
        self._open.enter_context(one_blas_thread())
        self._open.enter_context(off_the_page())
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
                timed = result is None
                if result is None:
                    damaged = chunk in stored
                    result = stage.function(*stage.shared, chunk) if damaged else next(computed)
                    if self._workers_starting and len(wanted) > 1:
                        self._workers_starting = timed = False
                    if store:
                        store.write(files[chunk], result)
                self.progress.advance(len(chunk) * stage.weight, timed)
                yield chunk, result
            next(computed, None)  # a generator that is closed early takes it for an interruption


def _find_workers(n_jobs: int | None) -> Workers:
    # Only joblib.parallel_config can ask for workers without n_jobs, and it needs the import.
    if n_jobs == 1 or (n_jobs is None and "joblib" not in sys.modules):
        return Processes(1)
    import joblib

    backend, _ = joblib.parallel.get_active_backend()
    if type(backend).__name__ == "DaskDistributedBackend":
        from nbboot.engine.dask_workers import Cluster, inside_task

        return Processes(1) if inside_task() else Cluster(backend)
    return Processes(joblib.effective_n_jobs(n_jobs))
