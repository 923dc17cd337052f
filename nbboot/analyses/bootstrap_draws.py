"""Draw or enumerate resamples, and evaluate the statistic and its standard error on each."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from nbboot.analyses.bootstrap_statistic import Statistic
from nbboot.data.limits import require_memory
from nbboot.engine.runner import Arrays, Engine, Stage
from nbboot.engine.seeds import Stream, block_size
from nbboot.errors import FitWarning, InputError
from nbboot.populations.enumeration import Enumeration
from nbboot.populations.observed import Drawn, Source
from nbboot.populations.row_source import RowSource
from nbboot.stats.influence import standard_error, unit_effects

MAX_FAILED_SHARE = 0.1
BLOCKS_A_CHUNK = 64


@dataclass(frozen=True, eq=False)
class Plan:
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
        """The rows of one replicate, weighed so that a block of a wide table stays small."""
        tables = [source.observed.frame.shape for source in self.sources]
        return int(sum(rows * -(-columns // 8) for rows, columns in tables))

    @property
    def chunk(self) -> int:
        return block_size(self.cells) * (BLOCKS_A_CHUNK if self.statistic.vectorised else 1)

    def measure(self, drawn: list[Drawn]) -> Arrays:
        """(component, replicate) `values` and standard errors `se`, and the first `error`."""
        found = self.statistic(drawn)
        measured = {"values": found.values, "error": np.array(found.error)}
        if self.studentized:
            with np.errstate(all="ignore"):
                measured["se"] = self._standard_error(drawn, found.values, found.influence)
        return measured

    def _standard_error(
        self, drawn: list[Drawn], values: np.ndarray, influence: list[np.ndarray] | None
    ) -> np.ndarray:
        if self.linear is not None:
            taken = [own.take(d.rows, axis=1) for own, d in zip(self.linear, drawn, strict=True)]
            influence = [own - own.mean(axis=-1, keepdims=True) for own in taken]
        elif self.statistic.name == "mean" and len(drawn) == 1:
            spread = self.sources[0].spread_at(values)
            if spread is not None:
                return np.asarray(spread / np.sqrt(drawn[0].rows.shape[1]))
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


def _random_chunk(plan: Plan, stream: Stream, chunk: range) -> Arrays:
    parts, order = [], plan.drawing_order()
    for rng, block, wanted in stream.blocks(chunk, plan.cells):
        drawn = {place: plan.sources[place].draw(rng, block) for place in order}
        if len(drawn[0]) == 1:
            parts.append(plan.measure([drawn[place][0][wanted] for place in sorted(drawn)]))
        else:
            parts += [plan.measure([one]) for one in drawn[0][wanted]]
    return join(parts)


def _listed_chunk(plan: Plan, picks: list[np.ndarray], chunk: range) -> Arrays:
    parts, step = [], 4 * block_size(plan.cells)
    for start in chunk[::step]:
        wanted = [table[start : min(start + step, chunk.stop)] for table in picks]
        batches = [
            source.batches(own) if isinstance(source, RowSource) else [Drawn(own)]
            for source, own in zip(plan.sources, wanted, strict=True)
        ]
        parts += [plan.measure(list(drawn)) for drawn in zip(*batches, strict=True)]
    return join(parts)


def run_stage(engine: Engine, stage: Stage) -> Arrays:
    return join(result for _, result in engine.run(stage))


def random_draws(engine: Engine, plan: Plan, replicates: int, name: str) -> Arrays:
    size = 80 * replicates * len(plan.statistic.estimate)
    require_memory(size, f"replicates={replicates:,}", "Give fewer replicates.")
    shared = (plan, engine.stream("bootstrap"))
    return run_stage(engine, Stage(name, _random_chunk, shared, range(replicates), plan.chunk))


def exact_draws(engine: Engine, plan: Plan, listing: Enumeration) -> Arrays:
    count = len(listing.ways)
    size = 80 * count * len(plan.statistic.estimate)
    require_memory(size, "replicates='exact'", "Give a number of replicates.")
    _check_symmetric(plan)
    shared = (plan, listing.picks)
    return run_stage(engine, Stage("exact", _listed_chunk, shared, range(count), plan.chunk))


def _check_symmetric(plan: Plan) -> None:
    """Samples are listed in one order only, which is enough unless order matters."""
    statistic, rng = plan.statistic, np.random.default_rng(0)
    if statistic.formula is not None:
        return
    shuffled = []
    for source in plan.sources:
        rows = np.tile(np.arange(len(source.observed)), (4, 1))
        plain = isinstance(source, RowSource) and source.groups is None
        for places in (plain and source.strata) or [rows[0].copy()]:
            rows[:, places] = rng.permuted(rows[:, places], axis=1)
        shuffled.append(Drawn(rows))
    size = max(float(np.abs(s.observed.numbers).max(initial=0)) for s in plan.sources)
    values = statistic(shuffled).values
    if not np.allclose(values, statistic.estimate[:, None], 1e-6, 1e-12 * size):
        raise InputError(
            f"replicates='exact' needs a statistic that ignores the order of the rows, and "
            f"{statistic.name!r} does not. Give a number of replicates."
        )


def count_failures(statistic: Statistic, draws: Arrays, weight: np.ndarray | None) -> int:
    """Blank the replicates on which the statistic failed; refuse if they are many."""
    failed = ~np.isfinite(draws["values"]).all(axis=0)
    if not failed.any():
        return 0
    draws["values"][:, failed] = np.nan
    cause = draws["error"].item() or "its value is not finite"
    draws["error"] = np.array(cause)
    problem = (
        f"statistic={statistic.name!r} fails on {failed.sum():,} of {failed.size:,} resamples "
        f"({cause})."
    )
    if np.average(failed, weights=weight) > MAX_FAILED_SHARE:
        raise InputError(
            f"{problem} Make it work when rows repeat or are absent, or use strata to keep "
            "every category in each resample."
        )
    warnings.warn(f"{problem} They are left out.", FitWarning, stacklevel=6)
    return int(failed.sum())
