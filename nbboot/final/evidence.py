"""What predictions and their intervals rest on: further fits, and stand-ins for unknown cells."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from nbboot.data.layout import UNSEEN
from nbboot.data.sample import Resamples, Sample, fit_seeds
from nbboot.errors import InputError
from nbboot.models.fitter import Kept
from nbboot.stats.decomposition import all_classes
from nbboot.stats.metrics import HeldOut
from nbboot.stats.new_cases import Recalibration
from nbboot.study.cross_validation import cross_validate
from nbboot.study.study import Study

# More repeats of the folds hardly steady the quantiles.
REPEATS = 3
# Nor do more rows than this.
MOST_ROWS = 10_000
# Fits to half of the rows, which know their spread to within about a ninth; or a fifth, if dear.
HALVES, LEAN_HALVES = 40, 16
# Rows are predicted this many at a time, which bounds the memory.
BLOCK = 5_000
# This many known values stand in for an unknown one, so their shares count to within 5%.
STAND_INS = 20
# With this many empty cells in an input, a model has learnt what such a cell means.
LEARNT_GAPS = 20


def held_out(study: Study) -> HeldOut:
    """In the result's own folds, so that groups stay whole and no fit sees later rows."""
    folds = study.folds.first(1 if study.fitter.lean else REPEATS)
    with study.engine:
        found = cross_validate(study, folds, np.zeros((1, 1, 1)))
    return found.held_out(found.prediction[0], found.scored)


def some_rows(count: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(count)[:MOST_ROWS])


@dataclass(frozen=True, eq=False)
class ProbabilityEvidence:
    """Fits to halves of the rows, and each class's recalibration."""

    halves: Kept
    lines: list[Recalibration]

    @classmethod
    def gather(cls, halves: Kept, held: HeldOut) -> Self:
        happened, said = all_classes(held.targets), all_classes(held.prediction)
        lines = [
            Recalibration.learn(column, said[..., label], held.units)
            for label, column in enumerate(happened.T)
        ]
        return cls(halves, lines)


def fits_to_halves(study: Study) -> Kept:
    """Whole groups or stretches of time, in pairs of halves. One that lacks a class keeps a row."""
    rng, units, y = study.rng("halves"), study.units, study.outcome.values(study.sample.y)
    pairs = (LEAN_HALVES if study.fitter.slow else HALVES) // 2
    first = np.stack([rng.permutation(units.count) % 2 for _ in range(pairs)])
    counts = np.concatenate([first, 1 - first])[:, units.codes].astype(float)
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        lacking = np.flatnonzero(~counts[:, rows].any(axis=1))
        counts[lacking, rng.choice(rows, len(lacking))] = 1
    return study.fitter.keep(Resamples(fit_seeds(rng, len(counts)), counts))


@dataclass(frozen=True, eq=False)
class RowPredictor:
    """A model that `takes_unseen` categories has its own way with them, unless it then fails."""

    sample: Sample
    takes_unseen: bool

    def __call__(self, kept: Kept, x: np.ndarray) -> np.ndarray:
        """(fit, row, output)."""
        rows = x if len(x) else self.sample.x[:1]
        starts = range(0, len(rows), BLOCK)
        try:
            blocks = [self._block(kept, rows[start : start + BLOCK]) for start in starts]
        except Exception as error:  # the user's code may raise anything
            raise InputError(
                f"The model cannot predict these rows ({type(error).__name__}: {error}). "
                "Look for values of a kind that the validated table did not have."
            ) from error
        return np.concatenate(blocks, axis=1)[:, : len(x)]

    def _block(self, kept: Kept, x: np.ndarray) -> np.ndarray:
        unseen = (x == UNSEEN) & ~self.sample.layout.numeric
        if not unseen.any():
            return kept(x)
        if self.takes_unseen:
            with suppress(Exception):  # as from an encoder that refuses unknown categories
                return kept(x)
        return self._averaged(kept, x, unseen)

    @property
    def stand_ins(self) -> np.ndarray:
        """(stand-in, input): known categories, each as often as it was among the rows."""
        places = ((np.arange(STAND_INS) + 0.5) / STAND_INS * len(self.sample)).astype(int)
        return np.asarray(np.sort(self.sample.x, axis=0)[places])

    def _averaged(self, kept: Kept, x: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        stand_ins, rows = self.stand_ins, unseen.any(axis=1)
        found = np.array(kept(np.where(unseen, stand_ins[0], x)))
        for values in stand_ins[1:]:
            found[:, rows] += kept(np.where(unseen[rows], values, x[rows]))
        found[:, rows] /= STAND_INS
        return found


@dataclass(frozen=True, eq=False)
class GapDoubt:
    """Both are (row, output), from putting known values in for gaps and unseen categories.

    spread: the standard deviation of those predictions
    centre: their mean, or the prediction itself as far as the model has learnt from such gaps
    """

    spread: np.ndarray
    centre: np.ndarray

    @classmethod
    def of(
        cls,
        sample: Sample,
        predict: Callable[[np.ndarray], np.ndarray],
        x: np.ndarray,
        outputs: np.ndarray,
    ) -> Self:
        unknown = np.isnan(x) | ((x == UNSEEN) & ~sample.layout.numeric)
        spread, centre = np.zeros_like(outputs), outputs.copy()
        if not len(rows := np.flatnonzero(unknown.any(axis=1))):
            return cls(spread, centre)
        donors = _donors(sample.x)
        unlearnt = (1 - np.isnan(sample.x).sum(axis=0) / LEARNT_GAPS).clip(0)
        for start in range(0, len(rows), BLOCK // STAND_INS):
            some = rows[start : start + BLOCK // STAND_INS]
            tables = np.where(unknown[some], donors[:, None], x[some])
            found = predict(tables.reshape(-1, x.shape[1])).reshape(STAND_INS, len(some), -1)
            share = (np.isnan(x[some]) * unlearnt).max(axis=1, keepdims=True)
            spread[some] = found.std(axis=0)
            centre[some] += share * (found.mean(axis=0) - outputs[some])
        return cls(spread, centre)


def stretched(bounds: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """(2, row) bounds, widened to hold for a prediction that lay `shift` away as well."""
    return np.stack([bounds[0] + shift.clip(max=0), bounds[1] + shift.clip(0)])


def _donors(x: np.ndarray) -> np.ndarray:
    """(stand-in, input): each input's quantiles, paired as the inputs of real rows are."""
    rows = x[np.resize(np.random.default_rng(0).permutation(len(x)), STAND_INS)]
    ranks = rows.argsort(axis=0, kind="stable").argsort(axis=0)
    places = (ranks + 0.5) / STAND_INS * (~np.isnan(x)).sum(axis=0)
    return np.take_along_axis(np.sort(x, axis=0), places.astype(int), axis=0)
