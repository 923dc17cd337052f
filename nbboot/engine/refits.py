"""Refit a model on numbered resamples, and keep count of the fits that fail."""

import inspect
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from nbboot.data.sample import Resamples
from nbboot.engine import workers
from nbboot.engine.runner import Engine, Stream, block_size
from nbboot.engine.workers import Arrays, Stage
from nbboot.errors import FitWarning
from nbboot.models.family import Fitter
from nbboot.models.fitter import check_fits
from nbboot.populations.base import World

# Predictions are read several times over, so a chunk of them should stay in the cache.
CACHE_FACTOR = 4


class Requests(Protocol):
    """Numbered training sets, each with the inputs to predict at."""

    @property
    def points(self) -> int: ...

    def request(self, replicates: range) -> tuple[Resamples, np.ndarray]: ...


@dataclass(frozen=True, eq=False)
class Draws:
    """A world's replicates. With `restart`, the same data get other starting seeds."""

    world: World
    stream: Stream
    at: np.ndarray
    restart: bool = False

    @property
    def points(self) -> int:
        return len(self.at)

    def request(self, replicates: range) -> tuple[Resamples, np.ndarray]:
        blocks = self.stream.blocks(replicates, self.world.size)
        drawn = Resamples.join([self.world.draw(rng, block)[part] for rng, block, part in blocks])
        if self.restart:
            drawn = Resamples(drawn.seeds ^ 0x9E3779B9, drawn.counts, drawn.y, drawn.x)
        return drawn, self.at


@dataclass(frozen=True, eq=False)
class Given:
    """Resamples that are already at hand."""

    resamples: Resamples
    at: np.ndarray

    @property
    def points(self) -> int:
        return len(self.at)

    def request(self, replicates: range) -> tuple[Resamples, np.ndarray]:
        return self.resamples[replicates.start : replicates.stop], self.at


def refit_chunk(fitter: Fitter, requests: Requests, replicates: range) -> Arrays:
    fits = fitter.refit(*requests.request(replicates))
    check_fits(fits, fitter.sample)
    return {
        "prediction": fits.prediction,
        "unconverged": np.array(fits.unconverged),
        "error": np.array(fits.error),
    }


class Refits:
    """Runs the fits of one analysis on its engine."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.fits = self.failed = self.unconverged = 0
        self.first_error = ""

    def run(
        self, name: str, fitter: Fitter, requests: Requests, replicates: range
    ) -> Iterator[tuple[range, np.ndarray]]:
        """Each chunk with its predictions (replicate, level, point, output), in order."""
        levels = len(fitter.levels)
        stage = Stage(
            name, refit_chunk, (fitter, requests), replicates, _chunk(fitter, requests), levels
        )
        for chunk, result in self.engine.run(stage):
            prediction = result["prediction"]
            self.fits += len(chunk) * levels
            self.failed += int(np.isnan(prediction[:, :, 0, 0]).sum())
            self.unconverged += int(result["unconverged"])
            self.first_error = self.first_error or str(result["error"])
            yield chunk, prediction

    def once(self, name: str, fitter: Fitter, at: np.ndarray) -> np.ndarray:
        """(level, point, output) from the fit to all rows, which is the same at every call."""
        requests = Given(Resamples(np.array([self.full_seed])), at)
        [(_, prediction)] = self.run(name, fitter, requests, range(1))
        return np.asarray(prediction[0])

    @property
    def full_seed(self) -> int:
        return int(self.engine.stream("full fit").generator().integers(2**32))

    def report(self) -> dict[str, Any]:
        """The counts, for the result's facts. Warns once if any fit failed."""
        if self.failed:
            warnings.warn(
                f"{self.failed:,} of {self.fits:,} fits failed and were left out. "
                f"The first said: {self.first_error}",
                FitWarning,
                stacklevel=_callers_level(),
            )
        return {
            "fits": self.fits,
            "failed_fits": self.failed,
            "unconverged_fits": self.unconverged,
            "first_error": self.first_error or None,
        }


def _callers_level() -> int:
    """The `stacklevel` of the user's own line, however deep in nbboot a warning is raised."""
    level, frame = 0, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("nbboot."):
        level, frame = level + 1, frame.f_back
    return level


def _chunk(fitter: Fitter, requests: Requests) -> int:
    """How many replicates fit in bounded memory; of draws, whole blocks if there is room."""
    sample, block = fitter.sample, 1
    each = fitter.working_bytes()
    each += 8 * CACHE_FACTOR * len(fitter.levels) * requests.points * sample.outputs
    if isinstance(requests, Draws):
        each += 24 * (requests.world.size - len(sample))
        block = block_size(requests.world.size)
    else:
        each += 24 * requests.points * len(sample.layout.sources)
    size = max(1, min(fitter.max_chunk, workers.CHUNK_BYTES // max(each, 1)))
    return size // block * block or size
