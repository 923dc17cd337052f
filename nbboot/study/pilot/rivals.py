"""`Auto`'s kinds of model as rivals to the user's, fitted to the rows of a study."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nbboot.models.auto.family import Auto
from nbboot.models.auto.kinds import FittedKind, fit_kinds
from nbboot.study.study import Study

# Rivals learn from at most this many rows, which keeps a quick model's analysis quick.
MOST_ROWS = 3_000
# Up to this many rows, refitting them on the study's own folds is cheap enough.
MOST_REFITTED = 1_000
# With fewer rows than this for each input, tuning on every row flatters the closed form too much.
WIDE = 8


@dataclass(frozen=True, eq=False)
class Rivals:
    study: Study

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The kinds that the study does not try itself, simplest first."""
        study = self.study
        own = study.levels if isinstance(study.family, Auto) else ()
        return tuple(kind for kind in Auto().grid(study.sample) if kind not in own)

    @property
    def can_refit(self) -> bool:
        return len(self.study.sample) <= MOST_REFITTED

    @property
    def are_flattered(self) -> bool:
        """Whether a win by `held_out` needs confirming by `across_folds`."""
        rows, inputs = self.study.sample.x.shape
        return self.can_refit and bool(rows < WIDE * inputs) and bool(self.names)

    @cached_property
    def _order(self) -> np.ndarray:
        return self.study.rng("pilot").permutation(len(self.study.sample))

    def _fit(self, rows: np.ndarray) -> list[FittedKind]:
        kept = np.zeros(len(rows), dtype=bool)
        kept[self._order[rows[self._order]][:MOST_ROWS]] = True
        return list(fit_kinds(self.study.sample, kept, self.names).values())

    @cached_property
    def fits(self) -> list[FittedKind]:
        return self._fit(np.ones(len(self.study.sample), dtype=bool)) if self.names else []

    @cached_property
    def held_out(self) -> np.ndarray:
        """(kind, row, output). The closed form keeps groups whole, but lets later rows teach."""
        if self.study.folds.ordered:
            return self.across_folds
        return np.array([fit.held_out for fit in self.fits])

    @cached_property
    def across_folds(self) -> np.ndarray:
        """(kind, row, output) from refits on the study's own folds; NaN where none tests a row."""
        sample, splits = self.study.sample, self.study.folds.first(1).splits
        held_out = np.full((len(self.names), len(sample), sample.outputs), np.nan)
        for fit in (range(number, number + 1) for number in range(len(splits))):
            rows = splits.tested(fit)[2]
            kinds = self._fit(splits.training(fit)[0])
            held_out[:, rows] = [kind.predict(sample.x[rows]) for kind in kinds]
        return held_out
