"""Every possible sample, for the exact sampling distribution."""

import itertools
import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from nbboot.errors import InputError
from nbboot.populations.observed import Drawn, Source
from nbboot.populations.row_source import KnownSource, RowSource

MAX_CELLS = 40_000_000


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


def enumerate_samples(sources: list[Source], most: int) -> Enumeration:
    """Every distinct sample of these row sources, or a refusal if there are over `most`."""
    first = sources[0]
    finite = first if isinstance(first, RowSource) and first.is_finite else None
    extras = [] if finite is None else _extra_urns(finite)
    topped_up = [urn.units[: urn.n] for urn in extras]
    _check_count([*extras, *itertools.chain(*(_urns(s, topped_up) for s in sources))], most)
    tables, populations = [], []
    for extra in itertools.product(*(urn.samples()[0] for urn in extras)):
        urns = [_urns(source, list(extra)) for source in sources]
        tables.append(_product(urns))
        if finite is not None:
            rows = [np.repeat(urn.units, urn.copies) for urn in urns[0] if urn.copies is not None]
            populations.append(Drawn(np.sort(np.concatenate(rows))[None]))
    return Enumeration(
        picks=[np.concatenate([t[0][place] for t in tables]) for place in range(len(sources))],
        ways=np.concatenate([ways for _, ways in tables]),
        total=len(tables) * math.prod(urn.total() for urn in itertools.chain(*urns)),
        populations=populations,
        epochs=np.repeat(np.arange(len(tables)), [len(ways) for _, ways in tables]),
    )


def _extra_urns(source: RowSource) -> list[Urn]:
    """For each stratum, the draw of the rows that complete its finite population."""
    pairs = zip(source.sampler.strata, source.sampler.stratum_sizes(), strict=True)
    return [Urn(rows, np.ones(len(rows), int), np.arange(size % len(rows))) for rows, size in pairs]


def _urns(source: Source, extra: list[np.ndarray]) -> list[Urn]:
    if isinstance(source, KnownSource):
        size = len(source.observed)
        return [Urn(np.arange(size), np.ones(size, dtype=int), np.arange(source.n))]
    assert isinstance(source, RowSource)
    strata = source.sampler.strata
    if not source.is_finite:
        return [Urn(units, None, units) for units in strata]
    parts = zip(strata, source.sampler.stratum_sizes(), extra, strict=True)
    return [Urn(rows, size // len(rows) + np.isin(rows, more), rows) for rows, size, more in parts]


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
