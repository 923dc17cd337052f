"""Resamples of the sample's own rows: plain, finite, stratified, clustered or in blocks."""

import numpy as np

from nbboot.errors import InputError

LARGE_RATIO = 20  # from N = 20n, drawing with replacement stands for drawing without


def members(codes: np.ndarray) -> list[np.ndarray]:
    """The positions that hold each distinct code."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def with_replacement(rng: np.random.Generator, size: int, shape: tuple[int, int]) -> np.ndarray:
    """Uniform positions below `size`, in an integer type that may be too small for sums.

    Cutting each random word into two or four, and redrawing the few values past the last whole
    multiple of `size`, is exact and is faster than `rng.integers`.
    """
    total = shape[0] * shape[1]
    if total < 4096:
        return rng.integers(size, size=shape)
    piece = np.dtype(np.uint16 if size <= 1500 else np.uint32)
    words = rng.integers(2**64, size=-(-total * piece.itemsize // 8), dtype=np.uint64)
    picks: np.ndarray = words.view(piece)[:total]
    picks //= (256**piece.itemsize - 1) // size
    past = np.flatnonzero(picks >= size)
    picks[past] = rng.integers(size, size=len(past))
    return picks.reshape(shape)


def without_replacement(rng: np.random.Generator, size: int, n: int, count: int) -> np.ndarray:
    """(count, n) distinct positions below `size`, ascending."""
    if size <= 1000:
        picks = rng.random((count, size)).argpartition(n - 1, axis=1)[:, :n]
    else:
        picks = np.array([rng.choice(size, n, replace=False, shuffle=False) for _ in range(count)])
    return np.sort(picks, axis=1)


class RowSampler:
    """Draws units, which are rows or whole groups, within strata.

    `strata` and `groups` are integer codes, one a row, and a group lies within one stratum.
    `size` is the N of a finite population, shared among strata in proportion to their rows.
    `block` is the mean length of stationary blocks over the rows in order.
    `seed` decides the rows that complete a Booth-Butler-Hall population.
    """

    def __init__(
        self,
        n: int,
        *,
        size: int | None = None,
        refresh: int = 100,
        strata: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        block: float | None = None,
        seed: int = 0,
    ) -> None:
        if size is not None and size < n:
            raise InputError(
                f"size={size} is smaller than the sample's {n:,} rows. Give the size N of the "
                "whole population, or leave size out."
            )
        if size is not None and groups is not None:
            raise InputError(
                f"size={size} counts rows, and groups draws whole groups. Leave one of them out."
            )
        self.n, self.size, self.refresh, self.block, self.seed = n, size, refresh, block, seed
        self.unit_of_row = None if groups is None else np.unique(groups, return_inverse=True)[1]
        self.units = n if self.unit_of_row is None else int(self.unit_of_row.max()) + 1
        self.strata = [np.arange(self.units)] if strata is None else self._stratify(strata)

    def _stratify(self, strata: np.ndarray) -> list[np.ndarray]:
        if self.unit_of_row is None:
            return members(strata)
        of_unit = np.empty(self.units, dtype=strata.dtype)
        of_unit[self.unit_of_row] = strata
        split = np.flatnonzero(of_unit[self.unit_of_row] != strata)
        if len(split):
            raise InputError(
                f"groups has a group, that of row {split[0] + 1}, in more than one of the strata. "
                "Give each group one stratum, or leave strata out."
            )
        return members(of_unit)

    @property
    def regime(self) -> str:
        """One of `large` (with replacement), `whole` (N/n copies) and `booth_butler_hall`."""
        if self.size is None or self.size >= LARGE_RATIO * self.n:
            return "large"
        return "booth_butler_hall" if self.size % self.n else "whole"

    def stratum_sizes(self) -> list[int]:
        """Each stratum's share of a finite population; they add up to `size`."""
        ends = np.cumsum([0, *map(len, self.strata)]) * (self.size or self.n) // self.n
        return [int(size) for size in np.diff(ends)]

    def epochs(self, replicates: range) -> np.ndarray:
        """The number of the finite population that each replicate is drawn from."""
        if self.regime != "booth_butler_hall":
            return np.zeros(len(replicates), dtype=int)
        return np.arange(replicates.start, replicates.stop) // self.refresh

    def population(self, epoch: int) -> list[np.ndarray]:
        """The rows of a finite population, by stratum: whole copies, and some rows once more."""
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(epoch,)))
        parts = []
        for rows, size in zip(self.strata, self.stratum_sizes(), strict=True):
            copies, extra = divmod(size, len(rows))
            parts.append(np.concatenate([np.tile(rows, copies), rng.permutation(rows)[:extra]]))
        return parts

    def picks(self, rng: np.random.Generator, replicates: range) -> np.ndarray:
        """(replicate, unit) the units drawn. Each place is filled from its own stratum."""
        count = len(replicates)
        if self.block is not None:
            return _stationary(rng, self.n, self.block, count)
        if self.regime != "large":
            return self._finite(rng, replicates)
        if len(self.strata) == 1:
            return with_replacement(rng, self.units, (count, self.units))
        picks = np.empty((count, self.units), dtype=np.intp)
        for units in self.strata:
            picks[:, units] = units[with_replacement(rng, len(units), (count, len(units)))]
        return picks

    def _finite(self, rng: np.random.Generator, replicates: range) -> np.ndarray:
        epochs, of_replicate = np.unique(self.epochs(replicates), return_inverse=True)
        populations = [self.population(int(epoch)) for epoch in epochs]
        picks = np.empty((len(replicates), self.n), dtype=np.intp)
        for place, rows in enumerate(self.strata):
            pools = np.array([population[place] for population in populations])
            chosen = without_replacement(rng, pools.shape[1], len(rows), len(replicates))
            picks[:, rows] = pools[of_replicate[:, None], chosen]
        return picks

    def counts(self, rng: np.random.Generator, replicates: range) -> np.ndarray:
        """(replicate, row) how often each row is drawn, as floats."""
        count = len(replicates)
        cells = self.picks(rng, replicates) + self.units * np.arange(count)[:, None]
        counts = np.bincount(cells.ravel(), minlength=count * self.units).astype(float)
        counts = counts.reshape(count, self.units)
        return counts if self.unit_of_row is None else counts[:, self.unit_of_row]


def _stationary(rng: np.random.Generator, n: int, block: float, count: int) -> np.ndarray:
    """Politis and Romano (1994): blocks of geometric length, wrapping round the end."""
    places = np.arange(n)
    begun = np.maximum.accumulate(np.where(rng.random((count, n)) < 1 / block, places, 0), axis=1)
    origins = np.take_along_axis(rng.integers(n, size=(count, n)), begun, axis=1)
    return np.asarray((origins + places - begun) % n)
