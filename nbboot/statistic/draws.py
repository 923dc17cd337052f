"""Draw resamples, and evaluate the statistic and its standard error on each."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nbboot.checks.limits import require_memory
from nbboot.engine.runner import Engine, Stream, block_size
from nbboot.engine.workers import Arrays, Stage
from nbboot.populations.base import Source
from nbboot.populations.observed import Drawn
from nbboot.statistic.function import Statistic
from nbboot.stats.bootstrap.intervals import norm, resampled_means, standard_error, unit_effects

BLOCKS_A_CHUNK = 16
# One value of the statistic on one resample, with all that is derived from it.
BYTES_A_VALUE = 80
# From this many rows on, a mean is quicker by a route of its own.
ONE_PASS_ROWS = 200


@dataclass(frozen=True, eq=False)
class Resampling:
    """What a worker needs.

    `linear` holds each sample's (component, row) influence values when the user's statistic has
    proved to be a mean, which gives it a standard error in closed form.
    """

    sources: list[Source]
    statistic: Statistic
    studentized: bool = False
    linear: list[np.ndarray] | None = None

    @property
    def cells(self) -> int:
        """One replicate's size for `block_size`, set so that a block holds about a megabyte.

        Smaller blocks spend as long in Python as in numpy when the statistic is a mean.
        """
        return -(-sum(int(source.observed.frame.size) for source in self.sources) // 4)

    @property
    def chunk(self) -> int:
        return block_size(self.cells) * (BLOCKS_A_CHUNK if self.statistic.vectorised else 1)

    @cached_property
    def _centred(self) -> tuple[np.ndarray, float] | None:
        """For the mean of many independent rows: their centred values, and the unit of those."""
        source, statistic = self.sources[0], self.statistic
        if not (source.is_plain and self.studentized):
            return None
        is_mean = statistic.function is None and statistic.name in ("mean", "mse", "mae")
        if not is_mean or len(statistic.estimate) > 1 or len(source.observed) < ONE_PASS_ROWS:
            return None
        centred = (self.influence(statistic.whole()) or [])[0][0, 0]
        unit = float(norm(centred))
        return (centred / unit, unit) if unit else None

    def measure(self, drawn: list[Drawn]) -> Arrays:
        """(component, replicate) `values` and standard errors `se`, and the first `error`."""
        if self._centred is not None:
            centred, unit = self._centred
            means, se = resampled_means(centred, drawn[0].rows)
            values = self.statistic.estimate + unit * means
            return {"values": values[None], "se": unit * se[None], "error": np.array("")}
        found = self.statistic(drawn)
        measured = {"values": found.values, "error": np.array(found.error)}
        if self.studentized:
            with np.errstate(all="ignore"):
                measured["se"] = self._standard_error(drawn, found.values, found.influence)
        return measured

    def influence(self, drawn: list[Drawn]) -> list[np.ndarray] | None:
        """Each sample's centred (component, replicate, row) influence values, if they are known."""
        if self.linear is None:
            return self.statistic(drawn).influence
        taken = [own.take(d.rows, axis=1) for own, d in zip(self.linear, drawn, strict=True)]
        return [own - own.mean(axis=-1, keepdims=True) for own in taken]

    def _standard_error(
        self, drawn: list[Drawn], values: np.ndarray, influence: list[np.ndarray] | None
    ) -> np.ndarray:
        if self.linear is not None:
            influence = self.influence(drawn)
        elif len(drawn) == 1:
            n = drawn[0].rows.shape[1]
            known = self.sources[0].standard_error(self.statistic.name, values, n)
            if known is not None:
                return known
        assert influence is not None
        parts = [
            standard_error(unit_effects(own, batch.starts, source.strata), own.shape[-1])
            for own, batch, source in zip(influence, drawn, self.sources, strict=True)
        ]
        return parts[0] if len(parts) == 1 else np.asarray(np.hypot.reduce(parts))

    def drawing_order(self) -> list[int]:
        """Samples draw in an order that their values decide, so swapping them swaps the draws."""
        if len(self.sources) == 1:
            return [0]
        keys = [source.observed.numbers.tobytes() for source in self.sources]
        return sorted(range(len(keys)), key=keys.__getitem__)


def join(parts: Iterable[Arrays]) -> Arrays:
    found = list(parts)
    names = [name for name in found[0] if name != "error"]
    joined = {name: np.concatenate([part[name] for part in found], axis=1) for name in names}
    first = next((part["error"] for part in found if part["error"].item()), np.array(""))
    return joined | {"error": first}


def _random_chunk(resampling: Resampling, stream: Stream, chunk: range) -> Arrays:
    parts, order = [], resampling.drawing_order()
    for rng, block, wanted in stream.blocks(chunk, resampling.cells):
        drawn = {place: resampling.sources[place].draw(rng, block) for place in order}
        if len(drawn[0]) == 1:
            parts.append(resampling.measure([drawn[place][0][wanted] for place in sorted(drawn)]))
        else:
            parts += [resampling.measure([one]) for one in drawn[0][wanted]]
    return join(parts)


def run_stage(engine: Engine, stage: Stage) -> Arrays:
    return join(result for _, result in engine.run(stage))


def random_draws(engine: Engine, resampling: Resampling, replicates: int, name: str) -> Arrays:
    size = BYTES_A_VALUE * replicates * len(resampling.statistic.estimate)
    require_memory(size, f"replicates={replicates:,}", "Give fewer replicates.")
    shared = (resampling, engine.stream("bootstrap"))
    stage = Stage(name, _random_chunk, shared, range(replicates), resampling.chunk)
    return run_stage(engine, stage)
