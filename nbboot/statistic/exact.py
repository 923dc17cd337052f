"""List every distinct sample of the rows, and evaluate the statistic once on each."""

import itertools
import math
from dataclasses import dataclass
from functools import reduce
from typing import cast

import numpy as np

from nbboot.checks.limits import require_memory
from nbboot.engine.runner import Engine, block_size
from nbboot.engine.workers import Arrays, Stage
from nbboot.errors import InputError
from nbboot.populations.observed import Drawn
from nbboot.populations.sources import KnownSource, RowSource
from nbboot.statistic.draws import BLOCKS_A_CHUNK, BYTES_A_VALUE, Resampling, join, run_stage

# The most distinct samples, the most for a function that is called singly, and their most rows.
MAX_SAMPLES, MAX_CALLS, MAX_CELLS = 2_000_000, 200_000, 40_000_000


@dataclass(frozen=True, eq=False)
class Urn:
    """`n` draws that fill `places`, from `copies` of each of `units`; None is with replacement."""

    units: np.ndarray
    copies: np.ndarray | None
    places: np.ndarray

    @property
    def n(self) -> int:
        return len(self.places)

    def log_total(self) -> float:
        """The natural log of M, the number of equally likely samples."""
        if self.copies is None:
            return self.n * math.log(len(self.units))
        size = int(self.copies.sum())
        return math.lgamma(size + 1) - math.lgamma(self.n + 1) - math.lgamma(size - self.n + 1)

    def total(self) -> int:
        if self.copies is None:
            return int(len(self.units) ** self.n)
        return math.comb(int(self.copies.sum()), self.n)

    def distinct(self) -> float:
        """How many samples differ by more than their order or by which copy they hold."""
        if self.copies is not None and self.copies.max() == 1:
            return self.total() if self.log_total() < 100 else math.inf
        if self.n > 100:
            return math.inf
        caps = [self.n] * len(self.units) if self.copies is None else self.copies.tolist()
        return float(reduce(np.convolve, [np.ones(cap + 1) for cap in caps])[self.n])

    def samples(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct samples as (sample, n) units, and how many of the M each stands for.

        Lay the copies out in a line. A sample takes each unit's copies from the first on, so its
        next draw is the next in line or the first copy of a later unit.
        """
        copies = np.full(len(self.units), self.n) if self.copies is None else self.copies
        unit_at, firsts = np.repeat(np.arange(len(copies)), copies), np.cumsum(copies) - copies
        at, ways, trail = np.array([-1]), np.ones(1), []
        for step in range(self.n):
            later = np.searchsorted(firsts, at + 1, side="right")
            room = np.searchsorted(firsts, len(unit_at) - (self.n - step), side="right")
            options = 1 + np.maximum(room - later, 0)
            parent = np.repeat(np.arange(len(at)), options)
            option = np.arange(len(parent)) - (np.cumsum(options) - options)[parent]
            at = np.where(option == 0, at[parent] + 1, firsts[later[parent] + option - 1])
            held = at - firsts[unit_at[at]]
            choices = step + 1 if self.copies is None else copies[unit_at[at]] - held
            ways = ways[parent] * choices / (held + 1)
            trail.append((parent.astype(np.int32), self.units[unit_at[at]].astype(np.int32)))
        picks, line = np.empty((len(at), self.n), dtype=np.int32), np.arange(len(at))
        for step, (parent, units) in reversed(list(enumerate(trail))):
            picks[:, step], line = units[line], parent[line]
        return picks, ways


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


def enumerate_samples(resampling: Resampling) -> Enumeration:
    """Every distinct sample, or a refusal if there are too many."""
    sources = cast(list[RowSource], resampling.sources)
    top_ups = _top_up_urns(sources[0])
    some = [urn for source in sources for urn in _urns(source, [u.units[: u.n] for u in top_ups])]
    _check_count([*top_ups, *some], MAX_SAMPLES if resampling.statistic.vectorised else MAX_CALLS)
    tables, populations = [], []
    for extra in itertools.product(*(urn.samples()[0] for urn in top_ups)):
        urns = [_urns(source, list(extra)) for source in sources]
        tables.append(_product(urns))
        if top_ups:
            rows = [np.repeat(urn.units, urn.copies) for urn in urns[0] if urn.copies is not None]
            populations.append(Drawn(np.sort(np.concatenate(rows))[None]))
    return Enumeration(
        picks=[np.concatenate([t[0][place] for t in tables]) for place in range(len(sources))],
        ways=np.concatenate([ways for _, ways in tables]),
        total=len(tables) * math.prod(urn.total() for urn in some),
        populations=populations,
        epochs=np.repeat(np.arange(len(tables)), [len(ways) for _, ways in tables]),
    )


def _top_up_urns(source: RowSource) -> list[Urn]:
    """The draws that complete a finite population, one for each stratum."""
    strata = zip(source.sampler.strata, source.sampler.stratum_sizes(), strict=True)
    urns = [Urn(rows, np.ones_like(rows), np.arange(size % len(rows))) for rows, size in strata]
    return urns if source.sampled else []


def _urns(source: RowSource, top_ups: list[np.ndarray]) -> list[Urn]:
    """The draws that make one sample, given the rows that complete a finite population."""
    strata = source.sampler.strata
    if isinstance(source, KnownSource):
        return [Urn(strata[0], np.ones_like(strata[0]), np.arange(source.n))]
    if not source.sampled:
        return [Urn(units, None, units) for units in strata]
    return [
        Urn(rows, size // len(rows) + np.isin(rows, more), rows)
        for rows, size, more in zip(strata, source.sampler.stratum_sizes(), top_ups, strict=True)
    ]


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


def exact_draws(engine: Engine, resampling: Resampling, listing: Enumeration) -> Arrays:
    count = len(listing.ways)
    size = BYTES_A_VALUE * count * len(resampling.statistic.estimate)
    require_memory(size, "replicates='exact'", "Give a number of replicates.")
    _check_symmetric(resampling)
    shared = (resampling, listing.picks)
    return run_stage(engine, Stage("exact", _listed_chunk, shared, range(count), resampling.chunk))


def _listed_chunk(resampling: Resampling, picks: list[np.ndarray], chunk: range) -> Arrays:
    sources, parts = cast(list[RowSource], resampling.sources), []
    step = block_size(resampling.cells) * (BLOCKS_A_CHUNK if resampling.cells < 16 else 1)
    for start in chunk[::step]:
        wanted = slice(start, min(start + step, chunk.stop))
        batches = [source.batches(own[wanted]) for source, own in zip(sources, picks, strict=True)]
        parts += [resampling.measure(list(drawn)) for drawn in zip(*batches, strict=True)]
    return join(parts)


def _check_symmetric(resampling: Resampling) -> None:
    """Samples are listed in one order only, which is enough unless order matters."""
    statistic, rng = resampling.statistic, np.random.default_rng(0)
    if statistic.function is None:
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
