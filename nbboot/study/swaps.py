"""One pass of the folds, in which each held-out row is also predicted with an input's value taken
from other rows: one from each stretch of that input. Their mean is the prediction without the
input, and each stretch's mean over the rows is a point of its effect."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nbboot.data.resamples import Resamples
from nbboot.data.sample import Sample
from nbboot.populations.splits import Splits
from nbboot.results.stretches import stretches
from nbboot.study.stand_ins import associations, dependent_sets, sets_of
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
