"""Run an analysis's stages on named random streams, here or on workers, from a checkpoint."""

import sys
import threading
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from numbers import Integral
from os import PathLike
from typing import Any, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from nbboot.engine.checkpoint import ChunkStore
from nbboot.engine.progress import ProgressMeter, ProgressOption
from nbboot.engine.spare import SPARE
from nbboot.engine.workers import Arrays, Results, Stage, on_processes
from nbboot.errors import InputError
from nbboot.models.user.isolation import configured, sklearn_config
from nbboot.relay import off_the_page

BLOCK_NUMBERS = 2**15
MAX_BLOCK = 128

# The limit on BLAS holds for the whole process, so the last of the runs that overlap lifts it.
_lock = threading.Lock()
_runs = 0
_limits = ExitStack()


def resolve_seed(rng: Any) -> int:
    """The integer that stands for `rng` (SPEC 7) and repeats the run when passed as `rng`."""
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"rng={rng!r} is not valid. Give a whole number from 0, or a numpy Generator."
        ) from error
    return int(rng) if isinstance(rng, Integral) else int(generator.integers(2**53))


def block_size(rows: int) -> int:
    """Replicates that share a generator. Changing this changes every seed's draws."""
    return max(1, min(MAX_BLOCK, BLOCK_NUMBERS // rows))


@dataclass(frozen=True)
class Stream:
    """One named source of randomness within a run."""

    seed: int
    name: str

    def generator(self, index: int = 0) -> np.random.Generator:
        key = (zlib.crc32(self.name.encode()), index)
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    def blocks(
        self, replicates: range, rows: int
    ) -> Iterator[tuple[np.random.Generator, range, slice]]:
        """Each block that `replicates` touch: its generator, its replicates, the part wanted.

        The caller draws the whole block and keeps the part, so that a replicate's draws depend
        on the seed and its own number alone.
        """
        size = block_size(rows)
        for index in range(replicates.start // size, -(-replicates.stop // size)):
            start = index * size
            wanted = slice(max(replicates.start - start, 0), replicates.stop - start)
            yield self.generator(index), range(start, start + size), wanted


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
        self._open = ExitStack()
        self._workers = self._find_workers(n_jobs)
        self._spare = SPARE.get() if n_jobs is None and not self._workers else None
        self._workers_started = False
        self.progress = ProgressMeter(progress, bool(self._workers or self._spare), less_work)
        self.progress.may_speed_up = self._spare is not None

    def __enter__(self) -> Self:
        self._open.enter_context(_one_blas_thread())
        self._open.enter_context(off_the_page())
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
        starts = range(0, len(stage.replicates), stage.chunk)
        chunks = [stage.replicates[start : start + stage.chunk] for start in starts]
        store, config = self._checkpoint, sklearn_config()
        sources = (self.seed, stage.name, stage.function, stage.shared, config)
        files = store.files(sources, chunks) if store else {}
        stored = {chunk for chunk, file in files.items() if file.exists()}
        wanted = [chunk for chunk in chunks if chunk not in stored]
        computed = self._compute(stage, wanted, config)
        with closing(computed):
            for chunk in chunks:
                result = store.read(files[chunk]) if store and chunk in stored else None
                timed = result is None
                if result is None:
                    damaged = chunk in stored
                    result = stage.function(*stage.shared, chunk) if damaged else next(computed)
                    if store:
                        store.write(files[chunk], result)
                self.progress.advance(len(chunk) * stage.weight, timed)
                yield chunk, result
            next(computed, None)  # a generator that is closed early takes it for an interruption

    def _compute(self, stage: Stage, chunks: list[range], config: dict[str, Any]) -> Results:
        sent = replace(stage, function=partial(_as_in_the_run, stage.function, config))
        waiting = deque(chunks)
        while waiting:
            workers = self._workers or (self._spare_workers() if len(waiting) > 1 else None)
            if workers is None:
                yield stage.function(*stage.shared, waiting.popleft())
                continue
            try:
                with closing(workers(sent, list(waiting))) as results:
                    for result in results:
                        if not self._workers_started and len(waiting) > 1:
                            self._workers_started = True
                            self.progress.forget_pace()
                        waiting.popleft()
                        yield result
            except Exception:
                if self._spare is None:
                    raise
                # Nobody asked for workers, so a model that cannot travel must not fail for it.
                # An error that is not of their making is raised again here.
                self._spare.give_up()

    def _spare_workers(self) -> Callable[[Stage, list[range]], Results] | None:
        if self._spare is None:
            return None
        count = self._spare.workers(self.progress.started, self.progress.seconds_left())
        self.progress.may_speed_up = count is None
        return partial(on_processes, count) if count and count > 1 else None

    def _find_workers(self, n_jobs: int | None) -> Callable[[Stage, list[range]], Results] | None:
        # Only joblib.parallel_config can ask for workers without n_jobs, and it needs the import.
        if n_jobs == 1 or (n_jobs is None and "joblib" not in sys.modules):
            return None
        import joblib

        backend, _ = joblib.parallel.get_active_backend()
        if type(backend).__name__ == "DaskDistributedBackend":
            from nbboot.engine.dask_workers import Cluster, inside_task

            return None if inside_task() else self._open.enter_context(closing(Cluster(backend)))
        count = joblib.effective_n_jobs(n_jobs)
        return partial(on_processes, count) if count > 1 else None


def _as_in_the_run(function: Callable[..., Arrays], config: dict[str, Any], *given: Any) -> Arrays:
    """A worker inherits neither the run's limits nor the caller's `config` for scikit-learn."""
    with _one_blas_thread(), off_the_page(), configured(config):
        return function(*given)


@cache
def _blas(with_scipy: bool) -> Any:
    """Finding them takes milliseconds. scipy brings a BLAS of its own when it is imported."""
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    global _runs
    with _lock:
        if not _runs:
            _limits.enter_context(_blas("scipy.linalg" in sys.modules).limit(limits=1))
        _runs += 1
    try:
        yield
    finally:
        with _lock:
            _runs -= 1
            if not _runs:
                _limits.close()
