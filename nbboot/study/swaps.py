"""One pass of the folds, in which each held-out row is also predicted with an input's value taken
from other rows: one from each stretch of that input. Their mean is the prediction without the
input, and each stretch's mean over the rows is a point of its effect. Inputs that carry the same
information, judged without the target, are replaced together."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from nbboot.data.resamples import Resamples
from nbboot.data.sample import Sample
from nbboot.models.linear.coefficients import TermMatrix
from nbboot.models.linear.dependence import MOST_SEARCHED
from nbboot.populations.splits import Splits
from nbboot.results.stretches import stretches
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.study.study import Study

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


@dataclass(frozen=True, eq=False)
class Swap:
    """A set of inputs that are replaced together, from rows cut along the first of them.

    stretch: (row,) -1 for the rows of no stretch, whose draws follow those of the stretches
    donors:  (scored row, draw) the rows that lend their values
    shares:  (draw,) the share of the rows that each draw stands for
    """

    inputs: np.ndarray
    stretch: np.ndarray
    donors: np.ndarray
    shares: np.ndarray

    @classmethod
    def draw(
        cls,
        sample: Sample,
        inputs: np.ndarray,
        most: int,
        least_draws: int,
        scored: int,
        rng: np.random.Generator,
    ) -> "Swap":
        numeric = bool(sample.layout.numeric[inputs[0]])
        stretch = stretches(sample.x[:, inputs[0]], numeric, most if numeric else MOST_CATEGORIES)
        pools = [np.flatnonzero(stretch == code) for code in range(stretch.max() + 1)]
        if len(rest := np.flatnonzero(stretch < 0)):
            rest = rest[np.argsort(sample.x[rest, inputs[0]], kind="stable")]
            pools += np.array_split(rest, min(len(rest), -(-most * len(rest) // len(sample))))
        rounds = max(least_draws // len(pools), 1)
        pools *= rounds
        donors = [rng.permutation(np.resize(rng.permutation(pool), scored)) for pool in pools]
        shares = np.array([len(pool) for pool in pools]) / (rounds * len(sample))
        return cls(inputs, stretch, np.column_stack(donors), shares)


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
        sample, rng = study.sample, study.rng("importance")
        compared = rng.permutation(len(sample))[:MOST_COMPARED]
        x, targets, numeric = sample.x[compared], sample.targets()[compared], sample.layout.numeric
        measured = _measured(x, targets, numeric)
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
            Swap.draw(sample, inputs, most, most * times, len(rows), rng)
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
