"""Held-out predictions for every level, and the nested loop that repeats the choice."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from nbboot.engine.refits import Refits
from nbboot.models.family import Fitter
from nbboot.populations.splits import Folds, Splits
from nbboot.stats.choice import Contest, Rule, contest_of
from nbboot.stats.metrics import HeldOut
from nbboot.stats.units import Units, mean_of_known
from nbboot.study.study import Study


def predict_held_out(refits: Refits, name: str, fitter: Fitter, splits: Splits) -> np.ndarray:
    """(level, repeat, row, output); NaN where a row is never tested or its fit failed."""
    shape = (len(fitter.levels), *splits.cells.shape, fitter.sample.outputs)
    held_out = np.full(shape, np.nan)
    for chunk, prediction in refits.run(name, fitter, splits, range(len(splits))):
        fit, place, row = splits.tested(chunk)
        repeat = (chunk.start + fit) // len(splits.train)
        held_out[:, repeat, row] = prediction.swapaxes(0, 1)[:, fit, place]
    return held_out


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """`prediction` is (level, repeat, row, output); NaN throughout a level that mostly failed.

    `fitted` is each level's fit to all rows. The questions about one model need it at those rows.
    """

    study: Study
    folds: Folds
    prediction: np.ndarray
    fitted: np.ndarray

    @cached_property
    def usable(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.prediction[..., 0]).all(axis=(1, 2)))

    @cached_property
    def scored(self) -> np.ndarray:
        """The rows that every usable level predicted at least once."""
        return np.asarray(~np.isnan(self.prediction[self.usable, ..., 0]).all(axis=1).any(axis=0))

    @cached_property
    def units(self) -> Units:
        units = self.study.units.take(self.scored)
        return Units(units.codes, self.study.sample.take(self.scored).score_weights)

    @cached_property
    def losses(self) -> np.ndarray:
        """(level, scored row), averaged over repeats."""
        losses = self.study.loss(self.prediction)
        return mean_of_known(losses, axis=1)[:, self.scored]

    @cached_property
    def contest(self) -> Contest:
        return contest_of(self.losses, self.units, self.study.rounding)

    @cached_property
    def rule(self) -> Rule:
        place = self.study.presumed
        return Rule(self.study.rounding, None if place is None or not self.usable[place] else place)

    @cached_property
    def chosen(self) -> int:
        """The chosen level's place."""
        units = self.units
        return int(self.rule(units.sums(self.losses), units.sizes, np.ones(units.count)))

    def held_out(self, prediction: np.ndarray, rows: np.ndarray) -> HeldOut:
        """(repeat, row, output) at these rows; a failed fit takes the row's other repeats' mean."""
        prediction = prediction[:, rows]
        filled = np.where(np.isnan(prediction), mean_of_known(prediction, axis=0), prediction)
        fold = self.folds.fold[: len(prediction), rows]
        sample = self.study.sample.take(rows)
        units = Units(self.study.units.take(rows).codes, sample.score_weights)
        return HeldOut(sample.targets(), filled, fold, units, sample.x, sample)


def cross_validate(study: Study, folds: Folds, fitted: np.ndarray) -> CrossValidation:
    """`fitted` is the (level, ...) fit to all rows; a level that failed there is of no use."""
    prediction = predict_held_out(study.refits, f"{study.name}folds", study.fitter, folds.splits)
    failed = np.isnan(prediction[..., 0])[:, folds.fold >= 0].mean(axis=1)
    prediction[(failed > 0.5) | np.isnan(fitted[:, 0, 0])] = np.nan
    found = CrossValidation(study, folds, prediction, fitted)
    study.require(bool(found.usable.any()) and found.scored.sum() > 1, "in most of the folds")
    return found


def inner_fits(study: Study) -> int:
    return 0 if study.folds.ordered else len(_pairs(study)) * _inner_repeats(study)


def _pairs(study: Study) -> np.ndarray:
    """(pair, 2) folds that an inner fit leaves out.

    With a presumed level the choice lies between near equals, and needs no inner fits. A ring of
    pairs is then enough to tell how the folds covary.
    """
    count = study.folds.count
    pairs = np.array(list(combinations(range(count), 2)))
    return pairs if study.presumed is None else pairs[np.isin(np.diff(pairs)[:, 0], [1, count - 1])]


def _inner_repeats(study: Study) -> int:
    return min(study.plan.inner_repeats, study.folds.repeats)


def nest(outer: CrossValidation) -> tuple[HeldOut, np.ndarray, np.ndarray]:
    """Choose a level for each fold without its rows, and keep that level's predictions.

    Also gives the rows that are scored, and the effects that `shared_training_inflation` takes.
    """
    folds = outer.folds
    if folds.ordered:
        picks, effects = _choose_from_the_past(outer), np.empty((0, 0, 0))
    else:
        picks, effects = _choose_from_the_rest(outer)
    if len(outer.prediction) == 1:
        picks = np.zeros((folds.repeats, folds.count), dtype=int)
    repeat, row = np.ogrid[: len(picks), : folds.fold.shape[1]]
    prediction = outer.prediction[picks[repeat, folds.fold[repeat, row]], repeat, row]
    rows = outer.scored & folds.past_warm_up & ~np.isnan(prediction[..., 0]).all(axis=0)
    outer.study.require(rows.sum() > 1, "in the inner folds")
    return outer.held_out(prediction, rows), rows, effects


def _choose(outer: CrossValidation, losses: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each fold's level by the rule of `select`, from (fold, level, row) losses where `known`."""
    losses = np.where(known[:, None], losses, 0)
    losses[:, ~outer.usable] = np.nan
    if np.isnan(losses).any():
        # A level that fails is charged the worst loss of the others, so failing never pays.
        worst = np.fmax.reduce(losses, axis=1, keepdims=True)
        losses = np.where(np.isnan(losses) & outer.usable[:, None], np.nan_to_num(worst), losses)
    units = outer.study.units
    sizes, losses = units.sums(known * 1.0), units.sums(losses)
    return outer.rule(losses, sizes, (sizes > 0) * 1.0)


def _choose_each(outer: CrossValidation, losses: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A few folds at a time, to bound the memory."""
    step = max(1, 2**17 // losses[0].size)
    parts = (slice(start, start + step) for start in range(0, len(known), step))
    return np.concatenate([_choose(outer, losses[part], known[part]) for part in parts])


def _choose_from_outer(outer: CrossValidation, repeat: int, known: np.ndarray) -> np.ndarray:
    """By the outer loop's own losses, at the (fold, row) rows that are `known` to each fold."""
    losses = outer.study.loss(outer.prediction[:, repeat])
    return _choose_each(outer, np.broadcast_to(losses, (len(known), *losses.shape)), known)


def _choose_from_the_past(outer: CrossValidation) -> np.ndarray:
    fold, later = outer.folds.fold[0], np.arange(1, outer.folds.count)[:, None]
    # The first fold has no past; it is part of the warm-up, so its pick is never used.
    return np.append(0, _choose_from_outer(outer, 0, (fold >= 0) & (fold < later)))[None]


def _choose_from_the_rest(outer: CrossValidation) -> tuple[np.ndarray, np.ndarray]:
    study, folds, count = outer.study, outer.folds, outer.folds.count
    targets, repeats, left_out = study.sample.targets(), _inner_repeats(study), _pairs(study)
    pairs, both = folds.without(left_out, repeats, study.rng("inner folds")), left_out.sum(axis=1)
    others = folds.fold[:, None] != np.arange(count)[:, None]
    if study.presumed is None:
        picks = np.zeros((repeats, count), dtype=int)
    else:
        picks = np.array([_choose_from_outer(outer, r, known) for r, known in enumerate(others)])
    effects, ends = np.full((repeats, count, count), np.nan), (left_out, left_out[:, ::-1])
    # inner[k, :, i]: the loss at row i of the fit without fold k and without i's own fold.
    inner = np.zeros((count, len(study.levels), len(targets)))
    name = f"{study.name}inner folds"
    for chunk, prediction in study.refits.run(name, study.fitter, pairs, range(len(pairs))):
        fit, place, row = pairs.tested(chunk)
        repeat, pattern = np.divmod(chunk.start + fit, len(both))
        losses = study.outcome.loss(targets[row, None], prediction[fit, :, place])
        for r in range(repeat[0], repeat[-1] + 1):
            now, fold = slice(*np.searchsorted(repeat, [r, r + 1])), folds.fold[r]
            inner[both[pattern[now]] - fold[row[now]], :, row[now]] = losses[now]
            if chunk.stop >= (r + 1) * len(both):
                if study.presumed is None:
                    picks[r] = _choose_each(outer, inner, others[r])
                effects[r][ends] = _effects(outer, r, inner, picks[r])[ends]
    return picks, effects


def _effects(
    outer: CrossValidation, repeat: int, inner: np.ndarray, picks: np.ndarray
) -> np.ndarray:
    fold, rows = outer.folds.fold[repeat], np.arange(inner.shape[2])
    level = picks[fold]
    own = outer.study.loss(outer.prediction[level, repeat, rows])
    change = np.nan_to_num(inner[:, level, rows] - own) * outer.study.units.counts / len(rows)
    return np.asarray((fold == np.arange(len(picks))[:, None]) @ change.T)
