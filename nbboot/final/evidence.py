"""The further fits that intervals rest on. They are made when first needed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nbboot.data.resamples import Resamples, fit_seeds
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
    def gather(cls, study: Study) -> Self:
        held = held_out(study)
        happened, said = all_classes(held.targets), all_classes(held.prediction)
        lines = [
            Recalibration.learn(column, said[..., label], held.units)
            for label, column in enumerate(happened.T)
        ]
        return cls(study.fitter.keep(_halves(study)), lines)


def _halves(study: Study) -> Resamples:
    """Whole groups or stretches of time, in pairs of halves. One that lacks a class keeps a row."""
    rng, units, y = study.rng("halves"), study.units, study.sample.y
    pairs = (LEAN_HALVES if study.fitter.slow else HALVES) // 2
    first = np.stack([rng.permutation(units.count) % 2 for _ in range(pairs)])
    counts = np.concatenate([first, 1 - first])[:, units.codes].astype(float)
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        lacking = np.flatnonzero(~counts[:, rows].any(axis=1))
        counts[lacking, rng.choice(rows, len(lacking))] = 1
    return Resamples(fit_seeds(rng, len(counts)), counts)
