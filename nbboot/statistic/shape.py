"""How a statistic responds to single rows, which decides the intervals that suit it."""

from dataclasses import dataclass

import numpy as np

from nbboot.engine.runner import Engine
from nbboot.engine.seeds import block_size
from nbboot.engine.stage import Arrays, Stage
from nbboot.populations.model_source import RegressionSource
from nbboot.populations.observed import Drawn, Source
from nbboot.populations.row_source import RowSource
from nbboot.populations.rows import members
from nbboot.statistic.draws import Plan, join, run_stage
from nbboot.stats.bootstrap.influence import acceleration, norm, unit_effects

# Past this many units known influence values stand in for the jackknife.
FORMULA_UNITS = 200
# Past this many, a function is jackknifed over random bundles of units, and not tried as a mean.
JACKKNIFE_UNITS = 2_000
BUNDLES = 200
POPULATION_ROWS = 400


@dataclass(frozen=True, eq=False)
class Shape:
    """For each component: BCa's acceleration, and whether it is smooth, rough or extreme."""

    acceleration: np.ndarray
    kinds: np.ndarray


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


def find_shape(engine: Engine, plan: Plan, name: str) -> Shape:
    statistic, width = plan.statistic, len(plan.statistic.estimate)
    formula = statistic.formula
    kinds = np.full(width, "smooth" if formula is None else formula.shape, dtype=object)
    if formula is not None and formula.shape == "extreme":
        return Shape(np.full(width, np.nan), kinds)
    rng = engine.stream("jackknife").generator()
    bases = {place: _base(plan.sources[place], rng) for place in plan.drawing_order()}
    ordered = [bases[place] for place in sorted(bases)]
    has_influence = formula is not None or plan.linear is not None
    if has_influence and max(base.count for base in ordered) > FORMULA_UNITS:
        found = _from_formula(plan, ordered)
    else:
        ordered = [_bundled(base, rng) for base in ordered]
        left_out = _jackknife(engine, plan, ordered, name)
        found = _from_jackknife(ordered, left_out)
        if not has_influence:
            kinds[:] = [_kind([own[c] for own in left_out], ordered, plan) for c in range(width)]
    return Shape(_for_population(found, plan.sources[0]), kinds)


def _base(source: Source, rng: np.random.Generator) -> _Base:
    if isinstance(source, RowSource | RegressionSource):
        drawn = source.sample()
        places = np.arange(drawn.rows.shape[1])
        units = None if drawn.starts is None else np.split(places, drawn.starts[1:])
        return _Base(drawn, units, source.strata)
    # The skewness that matters is the population's, so jackknife a draw from it.
    n = len(source.observed)
    size = max(n, POPULATION_ROWS)
    batch = source.draw(rng, range(-(-size // n)))[0]
    assert batch.values is not None
    values = batch.values.reshape(len(batch.values), 1, -1)
    return _Base(Drawn(batch.rows.reshape(1, -1), values), None, None, n / values.shape[-1])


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


def _jackknife_chunk(plan: Plan, bases: list[_Base], place: int, chunk: range) -> Arrays:
    parts = []
    for shorter in _without(bases[place], chunk):
        drawn = [
            shorter if other == place else _repeated(base.drawn, len(shorter))
            for other, base in enumerate(bases)
        ]
        parts.append({"values": plan.statistic(drawn).values, "error": np.array("")})
    return join(parts)


def _repeated(drawn: Drawn, count: int) -> Drawn:
    return drawn.select(np.tile(np.arange(drawn.rows.shape[1]), (count, 1)))


def _jackknife(engine: Engine, plan: Plan, bases: list[_Base], name: str) -> list[np.ndarray]:
    """For each sample, the (component, unit) values with one unit left out."""
    left_out = []
    for place, base in enumerate(bases):
        shared, units = (plan, bases, place), range(base.count)
        chunk = block_size(plan.cells)
        if plan.statistic.formula is not None:  # too quick to be worth a worker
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


def _from_formula(plan: Plan, bases: list[_Base]) -> np.ndarray:
    influence = plan.influence([base.drawn for base in bases])
    if influence is None:  # a median: rows pull it up or down by the same amount
        return np.zeros(len(plan.statistic.estimate))
    strata = []
    for base, own in zip(bases, influence, strict=True):
        with np.errstate(invalid="ignore"):
            parts = unit_effects(own[:, 0] / own.shape[-1], base.drawn.starts, base.strata)
        strata += [(part * part.shape[1], round(part.shape[1] * base.share)) for part in parts]
    return acceleration(strata)


def _for_population(found: np.ndarray, source: Source) -> np.ndarray:
    if isinstance(source, RegressionSource):
        return np.zeros_like(found)  # the jackknife would measure the inputs, which stay fixed
    if isinstance(source, RowSource) and source.is_finite:
        # The skewness of a mean drawn without replacement, over that with replacement.
        share = source.sampler.n / (source.sampler.size or 1)
        return np.asarray(found * ((1 - 2 * share) / np.sqrt(1 - share) if share < 1 else 0))
    return found


def _kind(left_out: list[np.ndarray], bases: list[_Base], plan: Plan) -> str:
    """A quantile takes few values as rows are left out; an extreme hangs on one or two rows."""
    levels, variety = 0, 0
    for values, base, source in zip(left_out, bases, plan.sources, strict=True):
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


def linear_influence(plan: Plan) -> list[np.ndarray] | None:
    """Each sample's (component, row) influence values, if the statistic is a mean of its rows.

    Replacing rows then has effects that add up, which a few resamples confirm or refute.
    """
    sources = [source for source in plan.sources if isinstance(source, RowSource)]
    sizes = [len(source.observed) for source in sources]
    if not sources or sum(sizes) > JACKKNIFE_UNITS:
        return None
    rng, estimate = np.random.default_rng(0), plan.statistic.estimate[:, None]

    def moved(rows: list[np.ndarray]) -> np.ndarray:
        return np.asarray(plan.statistic([Drawn(own) for own in rows]).values - estimate)

    whole = [np.tile(np.arange(size), (4, 1)) for size in sizes]
    strata = [(s.groups is None and s.strata) or [np.arange(len(s.observed))] for s in sources]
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
    effects = [_swap_effects(plan, place, strata[place]) for place in range(len(sources))]
    drawn = sum(own[:, rows].sum(axis=-1) for own, rows in zip(effects, probe, strict=True))
    if not _agree(drawn, -sum(own.sum(axis=1, keepdims=True) for own in effects), total):
        return None
    return [own * own.shape[1] for own in effects]


def _agree(first: np.ndarray | float, second: np.ndarray | float, total: np.ndarray) -> bool:
    with np.errstate(invalid="ignore"):
        size = np.abs(total).max(axis=1, keepdims=True)
        return bool((np.abs(first + second - total) < 1e-6 * size).all())


def _swap_effects(plan: Plan, place: int, strata: list[np.ndarray]) -> np.ndarray:
    """(component, row) how far the statistic falls when a row gives way to its stratum's first."""
    statistic, n = plan.statistic, len(plan.sources[place].observed)
    first = np.empty(n, dtype=int)
    for rows in strata:
        first[rows] = rows[0]
    parts = []
    for swapped in np.array_split(np.arange(n), -(-n // block_size(plan.cells))):
        drawn = [_repeated(whole, len(swapped)) for whole in statistic.whole()]
        drawn[place].rows[np.arange(len(swapped)), swapped] = first[swapped]
        parts.append(statistic.estimate[:, None] - statistic(drawn).values)
    return np.concatenate(parts, axis=1)
