"""How a statistic responds to single rows, which decides the intervals that suit it."""

from dataclasses import dataclass

import numpy as np

from nbboot.engine.runner import Engine, block_size
from nbboot.engine.workers import Arrays, Stage
from nbboot.populations.base import Source
from nbboot.populations.observed import Drawn
from nbboot.populations.rows import members
from nbboot.populations.sources import RowSource
from nbboot.statistic.draws import Resampling, join, run_stage
from nbboot.stats.bootstrap.intervals import acceleration, norm, unit_effects

# Past this many units known influence values stand in for the jackknife.
FORMULA_UNITS = 200
# Past this many, a function is jackknifed over random bundles of units, and not tried as a mean.
JACKKNIFE_UNITS = 2_000
BUNDLES = 200


@dataclass(frozen=True, eq=False)
class _Base:
    """The rows to jackknife: `units` of them by stratum, standing for `share` as many."""

    drawn: Drawn
    units: list[np.ndarray] | None
    strata: list[np.ndarray] | None
    share: float = 1.0

    @property
    def count(self) -> int:
        return self.drawn.rows.shape[1] if self.units is None else len(self.units)


def find_shape(engine: Engine, resampling: Resampling, name: str) -> tuple[np.ndarray, np.ndarray]:
    """For each component: BCa's acceleration, and whether it is smooth, rough or extreme."""
    shape, width = resampling.statistic.shape, len(resampling.statistic.estimate)
    kinds = np.full(width, shape or "smooth", dtype=object)
    if shape == "extreme":
        return np.full(width, np.nan), kinds
    rng = engine.stream("jackknife").generator()
    bases = {place: _base(resampling.sources[place], rng) for place in resampling.drawing_order()}
    ordered = [bases[place] for place in sorted(bases)]
    has_influence = shape is not None or resampling.linear is not None
    if has_influence and max(base.count for base in ordered) > FORMULA_UNITS:
        found = _from_formula(resampling, ordered)
    else:
        ordered = [_bundled(base, rng) for base in ordered]
        left_out = _jackknife(engine, resampling, ordered, name)
        found = _from_jackknife(ordered, left_out)
        if not has_influence:
            kinds[:] = [_kind(own, ordered, resampling) for own in zip(*left_out, strict=True)]
    return resampling.sources[0].acceleration(found), kinds


def _base(source: Source, rng: np.random.Generator) -> _Base:
    drawn = source.jackknife_rows(rng)
    places = np.arange(drawn.rows.shape[1])
    units = None if drawn.starts is None else np.split(places, drawn.starts[1:])
    return _Base(drawn, units, source.strata, len(source.observed) / len(places))


def _bundled(base: _Base, rng: np.random.Generator) -> _Base:
    if base.count <= JACKKNIFE_UNITS:
        return base
    bundle = rng.permutation(base.count) % BUNDLES
    if base.units is not None:
        bundle = np.repeat(bundle, [len(unit) for unit in base.units])
    return _Base(base.drawn, members(bundle), None, base.share)


def _without(base: _Base, left_out: range) -> list[Drawn]:
    places = np.arange(base.drawn.rows.shape[1])
    if base.units is not None:
        return [base.drawn.select(np.delete(places, base.units[u])[None]) for u in left_out]
    return [base.drawn.select(places[:-1] + (places[:-1] >= np.array(left_out)[:, None]))]


def _jackknife_chunk(
    resampling: Resampling, bases: list[_Base], place: int, chunk: range
) -> Arrays:
    parts = []
    for shorter in _without(bases[place], chunk):
        drawn = [
            shorter if other == place else _repeated(base.drawn, len(shorter))
            for other, base in enumerate(bases)
        ]
        parts.append({"values": resampling.statistic(drawn).values, "error": np.array("")})
    return join(parts)


def _repeated(drawn: Drawn, count: int) -> Drawn:
    return drawn.select(np.tile(np.arange(drawn.rows.shape[1]), (count, 1)))


def _jackknife(
    engine: Engine, resampling: Resampling, bases: list[_Base], name: str
) -> list[np.ndarray]:
    """For each sample, the (component, unit) values with one unit left out."""
    left_out = []
    for place, base in enumerate(bases):
        shared, units = (resampling, bases, place), range(base.count)
        chunk = block_size(resampling.cells)
        if resampling.statistic.function is None:  # too quick to be worth a worker
            chunks = (units[start : start + chunk] for start in units[::chunk])
            found = join(_jackknife_chunk(*shared, part) for part in chunks)
        else:
            engine.progress.expect(base.count)
            stage = Stage(f"{name} jackknife {place}", _jackknife_chunk, shared, units, chunk)
            found = run_stage(engine, stage)
        left_out.append(np.where(np.isfinite(found["values"]), found["values"], np.nan))
    return left_out


def _from_jackknife(bases: list[_Base], left_out: list[np.ndarray]) -> np.ndarray:
    strata = []
    for base, values in zip(bases, left_out, strict=True):
        for units in base.strata or [np.arange(base.count)]:
            moved = values[:, units[:1]] - values[:, units]  # exactly 0 where nothing changes
            influence = (len(units) - 1) * (moved - moved.mean(axis=1, keepdims=True))
            strata.append((influence, round(len(units) * base.share)))
    return acceleration(strata)


def _from_formula(resampling: Resampling, bases: list[_Base]) -> np.ndarray:
    influence = resampling.influence([base.drawn for base in bases])
    if influence is None:  # a median: rows move it up or down by the same amount
        return np.zeros(len(resampling.statistic.estimate))
    strata = []
    for base, own in zip(bases, influence, strict=True):
        with np.errstate(invalid="ignore"):
            parts = unit_effects(own[:, 0] / own.shape[-1], base.drawn.starts, base.strata)
        strata += [(part * part.shape[1], round(part.shape[1] * base.share)) for part in parts]
    return acceleration(strata)


def _kind(left_out: tuple[np.ndarray, ...], bases: list[_Base], resampling: Resampling) -> str:
    """A quantile takes few values as rows are left out; an extreme hangs on one or two rows."""
    levels, variety = 0, 0
    for values, base, source in zip(left_out, bases, resampling.sources, strict=True):
        if not np.isfinite(values).all():
            return "smooth"
        columns = source.observed.columns(base.drawn, list(range(len(source.observed.numeric))))
        levels += len(np.unique(values))
        variety += min(base.count, np.unique(columns[:, 0], axis=1).shape[1])
    if levels > min(9 * len(bases), variety // 2):
        return "smooth"
    moves = np.sort(np.abs(np.concatenate([own - np.median(own) for own in left_out])))
    hangs = len(moves) >= 5 and moves[-1] > 0 and norm(moves[-2:]) > 0.97 * norm(moves)
    return "extreme" if hangs else "rough"


def linear_influence(resampling: Resampling) -> list[np.ndarray] | None:
    """Each sample's (component, row) influence values, if the statistic is a mean of its rows.

    Replacing rows then has effects that add up, which a few resamples confirm or refute.
    """
    sources = resampling.sources
    sizes = [len(source.observed) for source in sources]
    if not isinstance(sources[0], RowSource) or sum(sizes) > JACKKNIFE_UNITS:
        return None
    rng, estimate = np.random.default_rng(0), resampling.statistic.estimate[:, None]

    def moved(rows: list[np.ndarray]) -> np.ndarray:
        return np.asarray(resampling.statistic([Drawn(own) for own in rows]).values - estimate)

    whole = [np.tile(np.arange(size), (4, 1)) for size in sizes]
    strata = [source.exchangeable() for source in sources]
    probe = [own.copy() for own in whole]
    for rows, places in ((r, p) for r, own in zip(probe, strata, strict=True) for p in own):
        rows[:, places] = rng.choice(places, (4, len(places)))
    halves = [
        moved([np.where(w % 2 == odd, p, w) for p, w in zip(probe, whole, strict=True)])
        for odd in (0, 1)
    ]
    total = moved(probe)
    if not _agree(halves[0], halves[1], total):
        return None
    effects = [_swap_effects(resampling, place, strata[place]) for place in range(len(sources))]
    drawn = sum(own[:, rows].sum(axis=-1) for own, rows in zip(effects, probe, strict=True))
    if not _agree(drawn, -sum(own.sum(axis=1, keepdims=True) for own in effects), total):
        return None
    return [own * own.shape[1] for own in effects]


def _agree(first: np.ndarray | float, second: np.ndarray | float, total: np.ndarray) -> bool:
    with np.errstate(invalid="ignore"):
        size = np.abs(total).max(axis=1, keepdims=True)
        return bool((np.abs(first + second - total) < 1e-6 * size).all())


def _swap_effects(resampling: Resampling, place: int, strata: list[np.ndarray]) -> np.ndarray:
    """(component, row) how far the statistic falls when a row gives way to its stratum's first."""
    statistic, n = resampling.statistic, len(resampling.sources[place].observed)
    first = np.empty(n, dtype=int)
    for rows in strata:
        first[rows] = rows[0]
    parts = []
    for swapped in np.array_split(np.arange(n), -(-n // block_size(resampling.cells))):
        drawn = [_repeated(whole, len(swapped)) for whole in statistic.whole()]
        drawn[place].rows[np.arange(len(swapped)), swapped] = first[swapped]
        parts.append(statistic.estimate[:, None] - statistic(drawn).values)
    return np.concatenate(parts, axis=1)
