"""Every possible sample, for the exact sampling distribution."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from nbboot.errors import InputError
from nbboot.populations.base import Source
from nbboot.populations.observed import Drawn
from nbboot.populations.rows import Urn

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
