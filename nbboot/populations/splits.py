"""Folds and holdouts that keep groups whole and never score a fit on earlier rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nbboot.checks import limits
from nbboot.data.sample import Resamples, Sample, fit_seeds
from nbboot.errors import InputError
from nbboot.stats.units import Units

MIN_GROUPS = 3
# With `time`, this share of the rows comes before the first fold and only ever trains.
HISTORY = 0.35
# Of the folds that follow, this share only informs the choice of level for the later ones.
WARM_UP = 0.2
# With `time` too, the groups are dealt to this many sides, so that most of them still train.
GROUP_FOLDS_IN_TIME = 3
# Training sets whose sizes differ by less than this share of the rows get the very same counts.
SIZE_STEP = 0.1
# A class that lies mostly in one fold still trains the others on this share of its rows.
LEAST_KEPT = 0.5
# A fit that is short of one class gives up rows of the others too, down to this share.
LEAST_SCALE = 0.25


@dataclass(frozen=True, eq=False)
class Quotas:
    """Equal class shares in every fold's training rows.

    A fold that is rich in one class leaves fewer of it to train on, so a model that follows the
    shares bets against the very rows that it is tested on. Leaving a few rows out removes that.
    `order` (repeat, row) lists the rows class by class, shuffled; `most` is (fit, class).
    """

    strata: np.ndarray
    order: np.ndarray
    most: np.ndarray

    @classmethod
    def equalise(
        cls, strata: np.ndarray, cells: np.ndarray, train: np.ndarray, rng: np.random.Generator
    ) -> "Quotas":
        """For the fits that train on the patterns `train` of each repeat's `cells`."""
        totals = np.bincount(strata)
        in_cells = np.zeros((len(cells), train.shape[1], len(totals)))
        np.add.at(in_cells, (np.arange(len(cells))[:, None], cells, strata), 1)
        counts = train @ in_cells
        sizes = counts.sum(axis=2, keepdims=True) / len(strata)
        smallest = sizes.min(axis=1, keepdims=True)
        even = (smallest + (sizes - smallest) // SIZE_STEP * SIZE_STEP) * totals
        most = np.maximum(even + (counts - even).min(axis=1, keepdims=True), LEAST_KEPT * even)
        most = _in_proportion(np.ceil(most - 1e-9), counts)
        pure = (np.count_nonzero(in_cells, axis=2) <= 1).all(axis=1)
        most[pure] = _in_exact_proportion(counts[pure].astype(int))
        order = np.stack([np.lexsort((rng.random(len(strata)), strata)) for _ in cells])
        return cls(strata, order, most.reshape(-1, len(totals)))

    def apply(self, rows: np.ndarray, fits: np.ndarray, repeats: np.ndarray) -> np.ndarray:
        """The (fit, row) booleans `rows`, less those past their class's quota."""
        order, label = self.order[repeats], np.sort(self.strata)
        ordered = np.take_along_axis(rows, order, axis=1)
        seen = ordered.cumsum(axis=1)
        in_class = seen - (seen - ordered)[:, np.searchsorted(label, label)]
        kept = np.empty_like(rows)
        np.put_along_axis(kept, order, ordered & (in_class <= self.most[fits][:, label]), axis=1)
        return kept


def _in_proportion(most: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(repeat, fit, class) quotas in which smaller fits have the shares of the largest."""
    full = np.maximum(most.max(axis=1, keepdims=True), 1)
    scale = np.where(counts > 0, np.minimum(most, counts) / full, 1).min(axis=2, keepdims=True)
    return np.asarray(np.maximum(np.rint(full * np.maximum(scale, LEAST_SCALE)), 1))


def _in_exact_proportion(counts: np.ndarray) -> np.ndarray:
    """Where each fold holds one class, the AUC ranks across fits, and sees the slightest tilt."""
    present = np.where(counts > 0, counts, counts.max(axis=1, keepdims=True, initial=1))
    least = present.min(axis=1, keepdims=True)
    unit = least // np.gcd.reduce(least, axis=2, keepdims=True)
    return np.asarray(unit * (present // unit).min(axis=2, keepdims=True))


def units_of(sample: Sample) -> Units:
    """What may be treated as independent: groups, stretches of time, or rows."""
    weights = sample.score_weights
    if sample.groups is not None:
        return Units(sample.groups, weights)
    if sample.time is not None:
        blocks = max(4, round(len(sample) ** 0.6))
        return Units(_time_blocks(sample.time, np.linspace(0, 1, blocks + 1)[1:-1]), weights)
    return Units(np.arange(len(sample)), weights)


def _is_constant(y: np.ndarray) -> bool:
    return bool((y == y[:1]).all())


def _time_blocks(time: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Each row's block, cutting near these shares of the rows; equal times stay together."""
    starts = np.unique(np.clip(np.sort(time)[(cuts * len(time)).astype(int)], 1, None))
    return np.searchsorted(starts, time, side="right")


@dataclass(frozen=True, eq=False)
class Splits:
    """Fits that each train on some cells of rows and predict others.

    cells:       (repeat, row) the cell of each row
    train, test: (pattern, cell) the same patterns serve every repeat
    seeds:       one a fit; fit number `repeat * patterns + pattern`
    quotas:      if given, how many rows of each class a fit may train on
    thinned:     (repeat, row) if given, only these rows may train
    """

    x: np.ndarray
    cells: np.ndarray
    train: np.ndarray
    test: np.ndarray
    seeds: np.ndarray
    quotas: Quotas | None = None
    thinned: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.cells) * len(self.train)

    @cached_property
    def points(self) -> int:
        sizes = np.stack([np.bincount(row, minlength=self.test.shape[1]) for row in self.cells])
        return int((sizes @ self.test.T).max())

    def _rows_of(self, patterns: np.ndarray, fits: range) -> np.ndarray:
        repeat, pattern = np.divmod(np.asarray(fits), len(patterns))
        return np.asarray(patterns[pattern[:, None], self.cells[repeat]])

    def training(self, fits: range) -> np.ndarray:
        """(fit, row) booleans."""
        rows, repeats = self._rows_of(self.train, fits), np.asarray(fits) // len(self.train)
        if self.quotas is not None:
            rows = self.quotas.apply(rows, np.asarray(fits), repeats)
        if self.thinned is None:
            return rows
        fewer = rows & self.thinned[repeats]
        return np.where(fewer.any(axis=1, keepdims=True), fewer, rows)

    def tested(self, fits: range) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each prediction: its fit's place in `fits`, its place among the points, its row."""
        fit, row = np.nonzero(self._rows_of(self.test, fits))
        return fit, np.arange(len(fit)) - np.searchsorted(fit, fit), row

    def request(self, replicates: range) -> tuple[Resamples, np.ndarray]:
        fit, place, row = self.tested(replicates)
        rows = np.zeros((len(replicates), self.points), dtype=int)
        # Short folds are padded with their own last row, so no fit ever sees another's.
        rows[:] = row[np.searchsorted(fit, np.arange(len(replicates)), side="right") - 1, None]
        rows[fit, place] = row
        seeds = self.seeds[replicates.start : replicates.stop]
        return Resamples(seeds, self.training(replicates).astype(float)), self.x[rows]

    def first(self, repeats: int) -> "Splits":
        return replace(self, cells=self.cells[:repeats])


@dataclass(frozen=True, eq=False)
class Folds:
    """Repeated cross-validation. `fold` is (repeat, row): -1 for a row that is never scored.

    When `ordered`, folds follow each other in time.
    """

    splits: Splits
    fold: np.ndarray
    ordered: bool

    @property
    def count(self) -> int:
        return int(self.fold.max()) + 1

    @property
    def repeats(self) -> int:
        return len(self.fold)

    @property
    def past_warm_up(self) -> np.ndarray:
        """The rows for which a level can be chosen without them."""
        return np.asarray(self.fold[0] >= self.ordered * np.ceil(WARM_UP * self.count))

    def first(self, repeats: int) -> "Folds":
        return Folds(self.splits.first(repeats), self.fold[:repeats], self.ordered)

    def without(self, pairs: np.ndarray, repeats: int, rng: np.random.Generator) -> Splits:
        """The inner loop: one fit without each of these (pair, 2) folds serves both of them."""
        test = np.eye(self.count, dtype=bool)[pairs].any(axis=1)
        strata = None if self.splits.quotas is None else self.splits.quotas.strata
        return _leaving_out(self.splits.x, self.fold[:repeats], test, strata, rng)


def _leaving_out(
    x: np.ndarray,
    cells: np.ndarray,
    test: np.ndarray,
    strata: np.ndarray | None,
    rng: np.random.Generator,
) -> Splits:
    seeds = fit_seeds(rng, len(cells) * len(test))
    quotas = None if strata is None else Quotas.equalise(strata, cells, ~test, rng)
    return Splits(x, cells, ~test, test, seeds, quotas)


def make_folds(sample: Sample, folds: int, repeats: int, rng: np.random.Generator) -> Folds:
    """Up to `folds` folds, stratified by class; fewer where the units are too few."""
    if sample.time is not None:
        return _forward_folds(sample, folds, rng)
    units = units_of(sample)
    if units.count < MIN_GROUPS:
        raise InputError(
            f"groups holds {units.count} groups to learn from, and at least {MIN_GROUPS} are "
            "needed to choose a model on some and test it on another. Collect more groups."
        )
    dealt, own = sample.dealt()
    units = units_of(dealt)
    folds = min(folds, units.count)
    repeats = 1 if folds == units.count else repeats
    cells = np.stack([_deal(dealt, units, folds, rng)[own] for _ in range(repeats)])
    # A target with few rows may have none in some of the folds that it shares.
    cells = np.stack([np.unique(one, return_inverse=True)[1] for one in cells])
    folds = cells.max() + 1
    test, strata = np.eye(folds, dtype=bool), sample.outcome.strata(sample.y)
    return Folds(_leaving_out(sample.x, cells, test, strata, rng), cells, False)


def _deal(sample: Sample, units: Units, folds: int, rng: np.random.Generator) -> np.ndarray:
    order = rng.permutation(units.count)
    if (strata := sample.outcome.strata(sample.y)) is not None:
        members = np.equal.outer(np.unique(strata), strata) * 1
        usual_class = Units(units.codes).sums(members).argmax(axis=0)
        order = order[np.argsort(usual_class[order], kind="stable")]
    return np.asarray((np.argsort(order) % folds)[units.codes])


def _forward_folds(sample: Sample, folds: int, rng: np.random.Generator) -> Folds:
    dealt, own = sample.dealt()
    block = _time_blocks(np.asarray(dealt.time), np.linspace(HISTORY, 1, folds + 1)[:-1])[own]
    side = np.zeros(len(sample), dtype=int)
    if dealt.groups is not None:
        side = rng.permutation(dealt.groups.max() + 1)[dealt.groups[own]] % GROUP_FOLDS_IN_TIME
    keys, cells = np.unique(np.column_stack([block, side]), axis=0, return_inverse=True)
    train = keys[:, 0] < keys[:, :1]
    if sample.groups is not None:
        train &= keys[:, 1] != keys[:, 1:]
    usable = train.sum(axis=1) > 0
    scored = usable[cells]
    fold = np.full(len(sample), -1)
    fold[scored] = np.unique(block[scored], return_inverse=True)[1]
    if fold.max() < 1:
        raise InputError(
            "time leaves fewer than two later stretches of rows to test on. "
            "Give finer times, or more rows."
        )
    test = np.eye(len(keys), dtype=bool)[usable]
    splits = Splits(sample.x, cells[None], train[usable], test, fit_seeds(rng, len(test)))
    found = Folds(splits, fold[None], True)
    if _is_constant(sample.y[found.past_warm_up]):
        raise InputError(
            f"The target {sample.target!r} is constant in the later rows, which are the ones that "
            "time leaves to test on. Collect more rows, or leave time out."
        )
    if not sample.take(found.past_warm_up).is_followed:
        raise InputError(
            "None of the later rows, which are the ones that time leaves to test on, is followed "
            "up to the horizon. Give an earlier horizon, or leave time out."
        )
    return found


def leave_one_out(sample: Sample, rng: np.random.Generator) -> Splits:
    test = np.eye(len(sample), dtype=bool)
    return Splits(sample.x, np.arange(len(sample))[None], ~test, test, fit_seeds(rng, len(sample)))


def thin(sample: Sample, splits: Splits, share: float, rng: np.random.Generator) -> Splits:
    """The same tests, trained on a random `share` of the units."""
    units = units_of(sample)
    ranks = np.stack([rng.permutation(units.count) for _ in splits.cells])
    return replace(splits, thinned=(ranks < share * units.count)[:, units.codes])


def drawn_apart(
    sample: Sample, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Booleans for the training rows and the test rows. The targets play no part in the draw."""
    if sample.time is not None:
        test = _time_blocks(sample.time, np.array([1 - share + 1e-12])) > 0
    else:
        units = units_of(sample)
        count = max(round(share * units.count), sample.groups is not None)
        test = (rng.permutation(units.count) < count)[units.codes]
    train = ~test if sample.groups is None else ~np.isin(sample.groups, sample.groups[test])
    return train, test


def hold_out(sample: Sample, share: float, rng: np.random.Generator) -> tuple[Sample, np.ndarray]:
    """The rows to learn from, and booleans for those to test on."""
    dealt, own = sample.dealt()
    kept, test = drawn_apart(dealt, share, rng)
    train, test = kept[own], test[own]
    if test.any() and not train.any() and sample.groups is not None and sample.time is not None:
        raise InputError(
            f"holdout={share} keeps back the latest rows, and every group has some of them, so no "
            "group is left to learn from. Leave out holdout, or give groups=False."
        )
    if not test.any() or train.sum() < limits.MIN_ROWS or _is_constant(sample.y[train]):
        raise InputError(
            f"holdout={share} leaves {train.sum()} rows to learn from and {test.sum()} to test on. "
            f"Change it so that at least {limits.MIN_ROWS} with differing targets and 1 remain."
        )
    return replace(sample.take(train), joint=sample.joint and dealt.take(kept)), test
