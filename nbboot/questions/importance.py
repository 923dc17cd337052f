"""What drives the chosen level? Each input's importance and its effect.

An input's importance is the rise in held-out loss when predictions are averaged over other rows'
values of it. The same swaps give its effect. Inputs that stand in for each other swap together.
A date swaps whole, and its effect runs along its trend or one of its cycles.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from nbboot.data.sample import Resamples, Sample
from nbboot.models.linear.coefficients import MOST_SEARCHED, TermMatrix
from nbboot.outcomes.base import Outcome
from nbboot.populations.splits import Splits
from nbboot.results.people import People, held_in, stretches
from nbboot.stats.error_interval import critical_value
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.stats.units import Units
from nbboot.study.answer import Answer
from nbboot.study.headline import Headline
from nbboot.study.study import Study

# A stretch's spread of misses is pulled toward that of all rows, as if by this many more rows.
POOLED_ROWS = 4
# Relative to the target's variance, a loss or a change below this is rounding.
ROUNDING = 1e-16

# The cells of all the swapped rows together, which is what predicting them costs.
CELLS, LEAN_CELLS = 2_000_000, 1_200_000
# A wide table gets fewer stretches before it gets fewer rows, and never fewer rows than this.
STRETCHES, LEAST_STRETCHES, LEAST_SCORED = 8, 4, 100
MOST_SCORED = 5_000
MOST_CATEGORIES = 12
# A stretch of one input leaves the others of a dependent set free to vary. The noise of their
# draws would count as importance, so such a set gets this many times as many.
DEPENDENT_ROUNDS = 4
# Up to this many inputs are all measured. Of more, fewer are, so that the cost stays the same.
ALL_MEASURED, LEAST_MEASURED = 150, 20
# The rows on which inputs are compared with each other.
MOST_COMPARED = 1_000

# From this association on, either input can do the other's work, and they are removed together.
STANDS_IN = 0.9
# From this one on, a model can lean on either for half of what it gets from them.
OVERLAPS = 0.7
# An association must lie this many standard errors from none, since many pairs are looked at.
BEYOND_CHANCE = 3.5
MOST_FLAGS = 30
MOST_OVERLAPS = 20
# A mean of predictions that each copy a row or two needs twice the rows to rest on five.
ROWS_A_STRETCH = 2 * LEAST_ROWS


def importance(
    outcome: Outcome,
    targets: np.ndarray,
    own: np.ndarray,
    without: np.ndarray,
    units: Units,
    critical: float,
) -> np.ndarray:
    """The share by which the loss of `without` exceeds that of `own`, and its two bounds.

    Both are (row, output). The share is a product: how far the input moves the predictions,
    over the loss, times how well the targets bear those moves out. Only the second factor decides
    the sign, and it is far steadier than the difference of two losses, which a few rows can carry.
    """
    scale = outcome.loss(targets, outcome.guess(targets, np.ones(len(own)))).max() or 1.0
    moves = outcome.loss(outcome.expected(targets, own), without) / scale
    losses = outcome.loss(targets, own) / scale
    products = (outcome.loss(targets, without) / scale - losses - moves) / 2
    move, loss = units.mean(moves), units.mean(losses) + ROUNDING
    if move <= ROUNDING:
        return np.zeros(3)
    size, slope, total = move / loss, units.mean(products) / move, move * len(own)
    # A unit that makes most of the moves hides its own miss, so each is left out in turn.
    others = (total - units.sums(moves)).clip(1e-6 * total)
    slope_se = np.linalg.norm(units.sums(products - slope * moves) / others)
    slope_se = max(slope_se, np.sqrt(loss / total / own.shape[1]) / 2)
    size_se = float(units.standard_error(moves / move - (losses + ROUNDING) / loss))
    return np.asarray(size * _scaled(1 + 2 * slope, 2 * critical * slope_se, critical * size_se))


def _scaled(value: float, half: float, log_half: float) -> np.ndarray:
    """`value` ± `half`, widened for a positive factor that is known to within ± `log_half`."""
    bounds = []
    for bound in (value - half, value + half):
        if bound * value > 0:
            step = np.log(bound / value)
            bounds.append(value * np.exp(np.copysign(np.hypot(step, log_half), step)))
        else:
            bounds.append(bound)
    return np.array([value, *bounds])


def stretch_means(values: np.ndarray, stretch: np.ndarray, count: int) -> np.ndarray:
    """(stretch, output) from (row, output); NaN for a stretch with none of the rows."""
    rows = np.bincount(stretch + 1, minlength=count + 1)[1:]
    sums = [np.bincount(stretch + 1, output, count + 1)[1:] for output in values.T]
    return np.asarray(np.transpose(sums / np.where(rows, rows, np.nan)))


def stretch_weights(weights: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """(row, 1), with a mean of 1 in each stretch, so that plain means there become weighted."""
    means = (np.bincount(stretch + 1, weights) / np.bincount(stretch + 1).clip(1))[stretch + 1]
    return np.asarray(weights / np.where(means > 0, means, 1))[:, None]


def stretch_errors(misses: np.ndarray, stretch: np.ndarray, count: int, units: Units) -> np.ndarray:
    """(stretch, output): the standard error of the mean target in each stretch."""
    rows = np.bincount(stretch + 1, minlength=count + 1)[1:, None]
    scale = np.abs(misses).max() or 1.0
    squares = np.square(misses / scale)
    own = np.nan_to_num(stretch_means(squares, stretch, count))
    variance = (rows * own + POOLED_ROWS * squares.mean(axis=0)) / (rows + POOLED_ROWS)
    alike = max(units.correlation(output) for output in misses.T)
    # The chance that two rows of a stretch are of one unit, and so tell less than two would.
    together = [
        np.square(np.bincount(units.codes[stretch == code])).sum() for code in range(count)
    ] / np.square(rows[:, 0].clip(1))
    share = (1 - alike) / rows.clip(1) + alike * together[:, None]
    return np.asarray(scale * np.sqrt(variance * share))


@dataclass(frozen=True, eq=False)
class Axes:
    """What each input's effect runs along: the input itself, or for some dates one of `cycles`."""

    x: np.ndarray
    numeric: np.ndarray
    cycles: dict[int, str]

    @classmethod
    def of(cls, study: Study) -> "Axes":
        """A date takes whichever of its trend and cycles goes most with the target."""
        sample, tested = study.sample, study.folds.fold[0] >= 0
        people = People.of(sample.groups, len(sample)).take(tested)
        x, numeric, cycles = sample.x.copy(), sample.layout.numeric, {}
        for place, (item, days) in enumerate(zip(sample.layout.inputs, sample.x.T, strict=True)):
            if not (names := item.cycle_names):
                continue
            options = [item.along(name, days) for name in names] + [days] * item.has_trend
            is_trend = np.arange(len(options)) == len(names)
            best = _scores(np.transpose(options), _observed(sample), is_trend).argmax()
            if not is_trend[best]:
                parts, numeric[place], cycles[place] = options[best], False, names[best]
                common = np.isin(parts, people.common_values(parts[tested]))
                x[:, place] = np.where(common, parts, np.nan)
        return cls(x, numeric, cycles)


@dataclass(frozen=True, eq=False)
class Swap:
    """A set of inputs that are replaced together, from rows cut along the first of them.

    stretch: (row,) -1 for the rows of no stretch, whose draws follow those of the stretches
    donors:  (scored row, draw) the rows that lend their values
    shares:  (draw,) the share of the rows' weight that each draw stands for
    """

    inputs: np.ndarray
    stretch: np.ndarray
    donors: np.ndarray
    shares: np.ndarray

    @classmethod
    def draw(
        cls,
        axes: Axes,
        inputs: np.ndarray,
        most: int,
        least_draws: int,
        scored: int,
        weights: np.ndarray | None,
        rng: np.random.Generator,
    ) -> "Swap":
        column, numeric = axes.x[:, inputs[0]], bool(axes.numeric[inputs[0]])
        stretch = stretches(column, numeric, most if numeric else MOST_CATEGORIES)
        pools = [np.flatnonzero(stretch == code) for code in range(stretch.max() + 1)]
        if len(rest := np.flatnonzero(stretch < 0)):
            rest = rest[np.argsort(column[rest], kind="stable")]
            pools += np.array_split(rest, min(len(rest), -(-most * len(rest) // len(column))))
        rounds = max(least_draws // len(pools), 1)
        pools *= rounds
        donors = [rng.permutation(_evenly(rng.permutation(p), scored, weights)) for p in pools]
        sizes = np.array([len(pool) if weights is None else weights[pool].sum() for pool in pools])
        shares = sizes / sizes.sum()
        return cls(inputs, stretch, np.column_stack(donors), shares)


def _evenly(pool: np.ndarray, count: int, weights: np.ndarray | None) -> np.ndarray:
    """`count` of the pool's rows, each about as often as its weight asks."""
    if weights is None:
        return np.resize(pool, count)
    ends = weights[pool].cumsum()
    return np.asarray(pool[ends.searchsorted((np.arange(count) + 0.5) / count * ends[-1])])


@dataclass(frozen=True, eq=False)
class Swaps:
    """Requests for the engine. A fit's points are its scored rows, each followed by its swaps.

    `association` is among the `measured` inputs. Each `dependent` set lies within one of `sets`.
    """

    splits: Splits
    rows: np.ndarray
    sets: list[Swap]
    measured: np.ndarray
    association: np.ndarray
    dependent: list[np.ndarray]

    @classmethod
    def choose(cls, study: Study) -> "Swaps":
        sample, rng, axes = study.sample, study.rng("importance"), Axes.of(study)
        compared = rng.permutation(len(sample))[:MOST_COMPARED]
        x, targets, numeric = sample.x[compared], _observed(sample)[compared], sample.layout.numeric
        measured = _measured(axes.x[compared], targets, axes.numeric)
        x = sample.layout.trends(x)
        association = associations(x[:, measured], numeric[measured])
        dependent = dependent_sets(sample.take(compared), measured)
        sets = [measured[members] for members in sets_of(association, dependent)]
        dependent = [measured[members] for members in dependent]
        rounds = np.zeros(len(sets), dtype=int)
        for place, inputs in enumerate(sets):
            if any(members[0] in inputs for members in dependent):
                # The input that tells most leads, wherever its column is.
                lead = _scores(x[:, inputs], targets, numeric[inputs]).argmax()
                sets[place] = np.r_[inputs[lead], np.delete(inputs, lead)]
                rounds[place] = DEPENDENT_ROUNDS
        cells = LEAN_CELLS if study.fitter.lean else CELLS
        draws = cells // (sample.x.shape[1] * rounds.clip(1).sum())
        tested = np.flatnonzero(study.folds.fold[0] >= 0)
        most = int(np.clip(draws // len(tested), LEAST_STRETCHES, STRETCHES))
        count = int(np.clip(draws // most, LEAST_SCORED, MOST_SCORED))
        rows = np.sort(rng.permutation(tested)[:count])
        swaps = [
            Swap.draw(axes, inputs, most, most * times, len(rows), sample.weights, rng)
            for inputs, times in zip(sets, rounds.tolist(), strict=True)
        ]
        return cls(study.folds.splits.first(1), rows, swaps, measured, association, dependent)

    @cached_property
    def _starts(self) -> np.ndarray:
        """Where each set's draws start among a row's points, and then where they end."""
        return np.cumsum([1, *(len(swap.shares) for swap in self.sets)])

    @cached_property
    def _tested(self) -> list[np.ndarray]:
        """For each fit, the places in `rows` that it predicts."""
        cells = self.splits.cells[0, self.rows]
        return [np.flatnonzero(pattern[cells]) for pattern in self.splits.test]

    @property
    def points(self) -> int:
        return int(max(map(len, self._tested)) * self._starts[-1])

    def request(self, replicates: range) -> tuple[Resamples, np.ndarray]:
        x, most = self.splits.x, max(map(len, self._tested))
        places = np.array([np.resize(self._tested[fit], most) for fit in replicates])
        at = np.repeat(x[self.rows[places], None], self._starts[-1], axis=2)
        for swap, start, end in zip(self.sets, self._starts, self._starts[1:], strict=False):
            at[:, :, start:end, swap.inputs] = x[swap.donors[places, :, None], swap.inputs]
        seeds = self.splits.seeds[replicates.start : replicates.stop]
        resamples = Resamples(seeds, self.splits.training(replicates).astype(float))
        return resamples, at.reshape(len(at), -1, x.shape[1])

    def predict(self, study: Study, place: int) -> list[np.ndarray]:
        """(scored row, draw, output) for the rows as they are, then for each set. NaN if failed."""
        shape = (self._starts[-1], study.sample.outputs)
        found = np.full((len(self.rows), *shape), np.nan)
        fits = range(len(self.splits))
        for chunk, values in study.refits.run("importance", study.at_level(place), self, fits):
            for fit, own in zip(chunk, values, strict=True):
                found[self._tested[fit]] = own.reshape(-1, *shape)[: len(self._tested[fit])]
        return np.split(found, self._starts[:-1], axis=1)


def _observed(sample: Sample) -> np.ndarray:
    return sample.outcome.observed(sample.targets())


def _measured(x: np.ndarray, targets: np.ndarray, numeric: np.ndarray) -> np.ndarray:
    """Every input, or of very many, those whose stretches differ most in the target."""
    width = x.shape[1]
    if width <= ALL_MEASURED:
        return np.arange(width)
    most = max(ALL_MEASURED**2 // width, LEAST_MEASURED)
    return np.sort(np.argsort(-_scores(x, targets, numeric), kind="stable")[:most])


def _scores(x: np.ndarray, targets: np.ndarray, numeric: np.ndarray) -> np.ndarray:
    """For each input, how much of the target its stretches explain beyond chance."""
    centred, scores = targets - targets.mean(axis=0), []
    for column, is_number in zip(x.T, numeric, strict=True):
        code = stretches(column, is_number, LEAST_STRETCHES if is_number else MOST_CATEGORIES) + 1
        sizes = np.bincount(code)
        sums = np.array([np.bincount(code, output) for output in centred.T])
        by_chance = np.count_nonzero(sizes) * np.square(centred).sum() / len(x)
        scores.append((np.square(sums) / sizes.clip(1)).sum() - by_chance)
    return np.array(scores)


def associations(x: np.ndarray, numeric: np.ndarray) -> np.ndarray:
    """(input, input), from 0 to 1: the size of a rank correlation, or with a category the root of
    the share of variation that it explains. Of two categories, each must explain the other."""
    ranks = pd.DataFrame(np.where(numeric, x, np.nan)).rank()
    known = (~np.isnan(x)).astype(float)
    has_gaps = not known.all()
    with np.errstate(all="ignore"):
        found = ranks.corr() if has_gaps else np.corrcoef(ranks.to_numpy().T).reshape(len(x.T), -1)
    found = np.abs(np.nan_to_num(np.asarray(found)))
    columns = [
        ranks[[place]].to_numpy() if is_number else _flags(x[:, place])
        for place, is_number in enumerate(numeric)
    ]
    if not numeric.all():
        explained = np.ones_like(found)
        for place in np.flatnonzero(~numeric):
            explained[place] = [_explained(columns[place], other) for other in columns]
        found = np.where(numeric & numeric[:, None], found, np.minimum(explained, explained.T))
    beyond_chance = np.arctanh(found.clip(max=1 - 1e-12)) * np.sqrt((known.T @ known - 3).clip(0))
    return np.where(beyond_chance > BEYOND_CHANCE, found, 0)


def _flags(column: np.ndarray) -> np.ndarray:
    """(row, common category); NaN where the cell is empty."""
    code = stretches(column, False, MOST_FLAGS)
    return np.where(np.isnan(column)[:, None], np.nan, code[:, None] == np.arange(code.max() + 1))


def _explained(flags: np.ndarray, other: np.ndarray) -> float:
    rows = ~(np.isnan(flags).any(axis=1) | np.isnan(other).any(axis=1))
    flags, other = flags[rows], other[rows]
    spare = len(other) - flags.shape[1]
    if spare < 1 or not other.size or not np.ptp(other, axis=0).any():
        return 0.0
    other = other - other.mean(axis=0)
    between = (np.square(flags.T @ other).sum(axis=1) / flags.sum(axis=0).clip(1)).sum()
    left = (1 - between / np.square(other).sum()) * (len(other) - 1) / spare
    return float(np.sqrt(np.clip(1 - left, 0, 1)))


def dependent_sets(sample: Sample, inputs: np.ndarray) -> list[np.ndarray]:
    """The sets of linearly dependent `inputs`, as places among them."""
    widths = np.bincount(sample.layout.sources, minlength=sample.x.shape[1])[inputs]
    order = np.argsort(widths, kind="stable")
    # A category for nearly every row would explain any other input.
    fits = (widths[order] <= len(sample) / 2) & (np.cumsum(widths[order]) <= MOST_SEARCHED)
    kept = np.sort(order[fits])
    layout = replace(sample.layout, inputs=tuple(sample.layout.inputs[i] for i in inputs[kept]))
    x = sample.x[:, inputs[kept]]
    design = TermMatrix(replace(sample, x=x, layout=layout))
    if not design.terms:
        return []
    values, links = design.values(x), []
    places = kept[[term.place for term in design.terms]]
    is_marker = np.isnan([term.probe for term in design.terms])
    for relation in design.relations(x):
        own, parts = places[relation.columns], values[:, relation.columns] * relation.weights
        rows = min(_unusual_rows(parts[:, own == place].sum(axis=1)) for place in set(own))
        # Inputs do not become one by being empty together, or by sharing a rare category.
        if rows >= LEAST_ROWS and not is_marker[relation.columns].all():
            links.append(own)
    return [members for members in _joined(links, len(inputs)) if len(members) > 1]


def _unusual_rows(values: np.ndarray) -> int:
    """The rows that differ from the commonest value by more than rounding."""
    values = np.nan_to_num(values)
    steps = np.rint((values - values[0]) / (np.ptp(values) or 1) * 1e6)
    return int(len(values) - np.unique(steps, return_counts=True)[1].max())


def sets_of(association: np.ndarray, dependent: list[np.ndarray]) -> list[np.ndarray]:
    """The inputs in sets. Stand-ins are all close to one of them, so that no chain forms."""
    close = (association >= STANDS_IN) | np.eye(len(association), dtype=bool)
    free, sets = np.ones(len(association), dtype=bool), []
    for centre in np.argsort(-(association * close).sum(axis=1), kind="stable"):
        if free[centre]:
            sets.append(np.flatnonzero(free & close[centre]))
            free &= ~close[centre]
    return _joined(sets + dependent, len(association))


def _joined(sets: list[np.ndarray], count: int) -> list[np.ndarray]:
    """Everything up to `count` in sets, of which those that shared a member have become one."""
    linked = np.zeros((count, count), dtype=bool)
    for members in sets:
        linked[members[0], members] = True
    total, labels = connected_components(linked, directed=False)
    return [np.flatnonzero(labels == label) for label in range(total)]


def fits(study: Study) -> int:
    return 0 if study.sample.x.shape[1] == 1 else len(study.folds.splits.first(1))


def answer(headline: Headline, is_linear: bool, confidence: float) -> Answer:
    study, found = headline.study, Answer()
    sample, drivers = study.sample, _Drivers(headline, is_linear, confidence)
    if sample.x.shape[1] == 1:
        drivers.measure_alone()
    else:
        swaps = Swaps.choose(study)
        found.facts = _stand_ins(swaps, np.array(sample.layout.names))
        drivers.measure_by_swaps(swaps)
    names = sample.layout.names
    if cycles := drivers.axes.cycles:
        found.facts["effect_cycles"] = {names[place]: cycle for place, cycle in cycles.items()}
    used = max(int(np.isfinite(drivers.x).sum(axis=1).max()), 1)
    effect = drivers.effect[:, :used].clip(*sample.outcome.prediction_limits)
    found.put_estimate("importance", drivers.importance.clip(min=-1))
    found.put(
        effect=effect[:, :, 0], effect_interval=effect[:, :, 1:], effect_x=drivers.x[:, :used]
    )
    return found


class _Drivers:
    """The result's arrays, filled one set of inputs at a time."""

    def __init__(self, headline: Headline, is_linear: bool, confidence: float) -> None:
        self.headline, self.study = headline, headline.study
        self.is_linear, self.confidence, self.axes = (
            is_linear,
            confidence,
            Axes.of(self.study),
        )
        width, outputs = self.study.sample.x.shape[1], self.study.sample.outputs
        self.importance = np.full((width, 3), np.nan)
        self.x = np.full((width, MOST_CATEGORIES), np.nan)
        self.effect = np.full((width, MOST_CATEGORIES, 3, outputs), np.nan)
        # A mean rate is all the events over all the exposure. Misses need the censoring's weights.
        sample = self.study.sample
        self.sizes, self.scored_sizes = (
            sample.outcome.exposure(sample.y) * (1 if weights is None else weights)
            for weights in (sample.weights, sample.score_weights)
        )

    def held_in(self, predictions: np.ndarray) -> np.ndarray:
        outcome = self.study.outcome
        return held_in(predictions, outcome.values(self.study.sample.y), outcome.prediction_limits)

    def put_effect(self, place: int, stretch: np.ndarray, curve: np.ndarray) -> None:
        """`curve` is (stretch, output). Its band comes from the held-out misses in each stretch."""
        if not (count := len(curve)):
            return
        rows, held = self.headline.rows, self.headline.own
        column, prediction = self.axes.x[:, place], held.prediction.mean(axis=0)
        observed = self.study.outcome.observed(held.targets)
        weights = stretch_weights(self.scored_sizes[rows], stretch[rows])
        error = stretch_errors(weights * (observed - prediction), stretch[rows], count, held.units)
        inside = [column[stretch == code] for code in range(count)]
        tied = np.array([not np.ptp(values) for values in inside])
        if not self.is_linear:
            # All the rows of one value may get one neighbour's target; their misses undo that.
            tame = weights * (self.held_in(observed) - self.held_in(prediction))
            scored = np.bincount(stretch[rows] + 1, minlength=count + 1)[1:] >= LEAST_ROWS
            shift = stretch_means(tame, stretch[rows], count)
            curve = curve + np.where((tied & scored)[:, None], shift, 0)
        self.x[place, :count] = np.where(tied, [v[0] for v in inside], [v.mean() for v in inside])
        half = self.study.critical_value(self.confidence) * error
        self.effect[place, :count] = np.stack([curve, curve - half, curve + half], axis=1)

    def measure_alone(self) -> None:
        """Without its only input a model is no model, whose held-out predictions are at hand."""
        headline, critical = self.headline, self.study.critical_value(self.confidence)
        axes, held, rows = self.axes, headline.own, headline.rows
        repeats = [
            importance(self.study.outcome, held.targets, own, without, held.units, critical)
            for own, without in zip(held.prediction, headline.baseline.prediction, strict=True)
        ]
        self.importance[0] = np.mean(repeats, axis=0)
        size = ROWS_A_STRETCH if rows.sum() >= 2 * ROWS_A_STRETCH else LEAST_ROWS
        column = np.where(rows, axes.x[:, 0], np.nan)
        stretch = stretches(column, axes.numeric[0], MOST_CATEGORIES, size)
        prediction = self.held_in(held.prediction).mean(axis=0)
        weights = stretch_weights(self.sizes[rows], stretch[rows])
        curve = stretch_means(weights * prediction, stretch[rows], stretch.max() + 1)
        self.put_effect(0, stretch, curve)

    def measure_by_swaps(self, swaps: Swaps) -> None:
        study = self.study
        own, *swapped = swaps.predict(study, self.headline.folds.chosen)
        worked = ~np.isnan(own[:, 0, 0])
        if worked.sum() < 2:
            return
        rows = swaps.rows[worked]
        targets, units = study.sample.targets()[rows], study.units.take(rows)
        # Inputs that were picked for going with the target need wider intervals (Bonferroni).
        picked = len(swaps.measured) / study.sample.x.shape[1]
        critical = critical_value(1 - (1 - self.confidence) * picked, units.effective_count)
        for swap, values in zip(swaps.sets, swapped, strict=True):
            without = swap.shares @ values[worked]
            figures = importance(study.outcome, targets, own[worked, 0], without, units, critical)
            self.importance[swap.inputs] = figures
            each = self.held_in(values[worked, : swap.stretch.max() + 1])
            curve = np.average(each, axis=0, weights=self.sizes[rows])
            self.put_effect(swap.inputs[0], swap.stretch, curve)


def _stand_ins(swaps: Swaps, names: np.ndarray) -> dict[str, list[list[str]]]:
    firsts = np.array([swap.inputs[0] for swap in swaps.sets])
    among = np.searchsorted(swaps.measured, firsts)
    between = np.triu(swaps.association[np.ix_(among, among)], 1)
    pairs = sorted(np.argwhere(between >= OVERLAPS), key=lambda pair: -between[*pair])
    return {
        "stand_ins": [names[swap.inputs].tolist() for swap in swaps.sets if len(swap.inputs) > 1],
        "dependent": [names[members].tolist() for members in swaps.dependent],
        "overlaps": [names[firsts[pair]].tolist() for pair in pairs[:MOST_OVERLAPS]],
    }
