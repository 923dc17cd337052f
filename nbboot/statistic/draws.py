"""Draw or enumerate resamples, and evaluate the statistic and its standard error on each."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nbboot.checks.limits import require_memory
from nbboot.engine.runner import Engine, Stream, block_size
from nbboot.engine.workers import Arrays, Stage
from nbboot.errors import InputError
from nbboot.populations.base import Source, Unsuited
from nbboot.populations.observed import Drawn
from nbboot.populations.rows import Urn
from nbboot.statistic.function import Statistic
from nbboot.stats.bootstrap.intervals import norm, resampled_means, standard_error, unit_effects

MAX_CELLS = 40_000_000


@dataclass(frozen=True, eq=False)
class Enumeration:
    """Each source's (sample, unit) picks, and how many of the `total` each sample stands for.

    `populations` are the finite populations of a single source, and `epochs` says which of them
    each sample came from.
    """

    picks: list[np.ndarray]
    ways: np.ndarray
    total: int
    populations: list[Drawn]
    epochs: np.ndarray


def enumerate_samples(sources: list[Source], most: int) -> Enumeration:
    """Every distinct sample of these row sources, or a refusal if there are over `most`."""
    extras = sources[0].top_up_urns()
    topped_up = [urn.units[: urn.n] for urn in extras]
    _check_count([*extras, *itertools.chain(*(s.urns(topped_up) for s in sources))], most)
    tables, populations = [], []
    for extra in itertools.product(*(urn.samples()[0] for urn in extras)):
        urns = [source.urns(list(extra)) for source in sources]
        tables.append(_product(urns))
        if sources[0].is_finite:
            rows = [np.repeat(urn.units, urn.copies) for urn in urns[0] if urn.copies is not None]
            populations.append(Drawn(np.sort(np.concatenate(rows))[None]))
    return Enumeration(
        picks=[np.concatenate([t[0][place] for t in tables]) for place in range(len(sources))],
        ways=np.concatenate([ways for _, ways in tables]),
        total=len(tables) * math.prod(urn.total() for urn in itertools.chain(*urns)),
        populations=populations,
        epochs=np.repeat(np.arange(len(tables)), [len(ways) for _, ways in tables]),
    )


def _product(urns: list[list[Urn]]) -> tuple[list[np.ndarray], np.ndarray]:
    """Every combination of the urns' samples; `urns` holds one list for each source."""
    tables = [[urn.samples() for urn in own] for own in urns]
    ways = np.ones(math.prod(len(table) for own in tables for table, _ in own))
    number, picks = np.arange(len(ways)), []
    for own, own_tables in zip(urns, tables, strict=True):
        picks.append(np.empty((len(ways), sum(urn.n for urn in own)), dtype=np.int32))
        for urn, (table, counts) in zip(own, own_tables, strict=True):
            number, which = np.divmod(number, len(table))
            picks[-1][:, urn.places] = table[which]
            ways *= counts[which]
    return picks, ways


def _check_count(urns: list[Urn], most: int) -> None:
    distinct = math.prod(float(urn.distinct()) for urn in urns)
    limit = min(most, MAX_CELLS // sum(urn.n for urn in urns))
    if distinct <= limit:
        return
    digits = sum(urn.log_total() for urn in urns) / math.log(10)
    if digits < 40:
        total = f"{math.prod(urn.total() for urn in urns):,}"
    else:
        total = f"{10 ** (digits % 1):.1f}e{int(digits)}"
    fewer = f" ({distinct:,.0f} distinct)" if math.log10(distinct) < min(digits - 0.01, 15) else ""
    raise InputError(
        f"replicates='exact' would enumerate M = {total} samples{fewer}; the limit here is "
        f"{limit:,} distinct ones. Give a number of replicates, such as 10000."
    )


MAX_FAILED_SHARE = 0.1
BLOCKS_A_CHUNK = 16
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
        is_mean = statistic.formula is not None and statistic.name in ("mean", "mse", "mae")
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
            if (
                known := self.sources[0].standard_error(self.statistic.name, values, n)
            ) is not None:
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


def _listed_chunk(resampling: Resampling, picks: list[np.ndarray], chunk: range) -> Arrays:
    parts, step = (
        [],
        block_size(resampling.cells) * (BLOCKS_A_CHUNK if resampling.cells < 16 else 1),
    )
    for start in chunk[::step]:
        wanted = [table[start : min(start + step, chunk.stop)] for table in picks]
        batches = [
            source.batches(own) for source, own in zip(resampling.sources, wanted, strict=True)
        ]
        parts += [resampling.measure(list(drawn)) for drawn in zip(*batches, strict=True)]
    return join(parts)


def run_stage(engine: Engine, stage: Stage) -> Arrays:
    return join(result for _, result in engine.run(stage))


def random_draws(engine: Engine, resampling: Resampling, replicates: int, name: str) -> Arrays:
    size = 80 * replicates * len(resampling.statistic.estimate)
    require_memory(size, f"replicates={replicates:,}", "Give fewer replicates.")
    shared = (resampling, engine.stream("bootstrap"))
    return run_stage(
        engine, Stage(name, _random_chunk, shared, range(replicates), resampling.chunk)
    )


def exact_draws(engine: Engine, resampling: Resampling, listing: Enumeration) -> Arrays:
    count = len(listing.ways)
    size = 80 * count * len(resampling.statistic.estimate)
    require_memory(size, "replicates='exact'", "Give a number of replicates.")
    _check_symmetric(resampling)
    shared = (resampling, listing.picks)
    return run_stage(engine, Stage("exact", _listed_chunk, shared, range(count), resampling.chunk))


def _check_symmetric(resampling: Resampling) -> None:
    """Samples are listed in one order only, which is enough unless order matters."""
    statistic, rng = resampling.statistic, np.random.default_rng(0)
    if statistic.formula is not None:
        return
    shuffled = []
    for source in resampling.sources:
        rows = np.tile(np.arange(len(source.observed)), (4, 1))
        for places in source.exchangeable():
            rows[:, places] = rng.permuted(rows[:, places], axis=1)
        shuffled.append(Drawn(rows))
    size = max(float(np.abs(s.observed.numbers).max(initial=0)) for s in resampling.sources)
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
    if np.average(failed, weights=weight) > MAX_FAILED_SHARE:
        raise Unsuited(
            describe_failures(statistic, int(failed.sum()), failed.size, cause),
            "Make it work when rows repeat or are absent, or use strata to keep every category "
            "in each resample.",
        )
    return int(failed.sum())


def describe_failures(statistic: Statistic, failed: int, total: int, cause: str) -> str:
    return f"statistic={statistic.name!r} fails on {failed:,} of {total:,} resamples ({cause})."
