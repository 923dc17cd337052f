"""A statistic in one group of a long table, minus that in another."""

import hashlib
import math
from dataclasses import replace

import numpy as np

from nbboot.errors import InputError
from nbboot.populations.observed import Drawn, Observed
from nbboot.statistic.function import Evaluated, Statistic
from nbboot.stats.bootstrap.intervals import SLOPES


class Contrast(Statistic):
    """`first` minus `second`: the same statistic, bound to two independent samples."""

    def __init__(self, first: Statistic, second: Statistic) -> None:
        super().__init__(first.samples + second.samples)
        self._describe(first)
        self.parts = first, second
        self.estimate = first.estimate - second.estimate

    def _describe(self, part: Statistic) -> None:
        if part.components is not None:
            raise InputError(
                f"by compares one value between two groups, and statistic={part.name!r} gives "
                f"{len(part.components)}. Keep one column beside by, or give a function."
            )
        self.name, self.title = f"difference in {part.name}", f"difference in the {part.title}"
        self.components, self.function, self.vectorised = None, part.function, part.vectorised
        self.needs_rows, self.scale = part.needs_rows, "identity"
        if part.formula is not None:
            self.scale, span = part.formula.scale, part.formula.limits[1] - part.formula.limits[0]
            self.formula = replace(part.formula, scale="identity", limits=(-span, span))

    def _own_scale(self, found: Evaluated) -> np.ndarray | None:
        """(component, replicate, row) influence on the value, not on its pivot's scale."""
        if found.influence is None:
            return None
        with np.errstate(all="ignore"):
            return np.asarray(found.influence[0] / SLOPES[self.scale](found.values)[..., None])

    def __call__(self, drawn: list[Drawn]) -> Evaluated:
        first, second = (part([own]) for part, own in zip(self.parts, drawn, strict=True))
        above, below = self._own_scale(first), self._own_scale(second)
        influence = None if above is None or below is None else [above, -below]
        return Evaluated(first.values - second.values, influence, first.error or second.error)

    def shares(self) -> list[tuple[float, int]]:
        return [share for part in self.parts for share in part.shares()]


class ContrastInTable(Contrast):
    """Both groups stay in one table, so that its clusters, strata or blocks are drawn whole."""

    def __init__(self, part: Statistic, in_first: np.ndarray) -> None:
        Statistic.__init__(self, part.samples)
        self._describe(part)
        self.part, self.in_first, self.vectorised = part, in_first, False
        found = self(self.whole())
        self.estimate = found.values[:, 0]
        self._check_estimate("statistic", found.error)

    def __call__(self, drawn: list[Drawn]) -> Evaluated:
        [batch] = drawn
        values, influence = np.zeros((1, len(batch))), np.zeros((1, *batch.rows.shape))
        error = ""
        for replicate, sides in enumerate(self.in_first[batch.rows]):
            for sign, places in ((1, np.flatnonzero(sides)), (-1, np.flatnonzero(~sides))):
                if not len(places):
                    values[0, replicate], error = math.nan, error or "one group has no rows"
                    continue
                found = self.part([batch[replicate : replicate + 1].select(places[None])])
                values[0, replicate] += sign * found.values[0, 0]
                error = error or found.error
                if (own := self._own_scale(found)) is not None:
                    influence[0, replicate, places] = sign * own[0, 0] * len(sides) / len(places)
        is_smooth = self.formula is not None and self.formula.shape == "smooth"
        return Evaluated(values, [influence] if is_smooth else None, error)

    def shares(self) -> list[tuple[float, int]]:
        if not self.part.shares():
            return []
        groups = np.flatnonzero(self.in_first), np.flatnonzero(~self.in_first)
        return [(self.part([Drawn(rows[None])]).values.item(), len(rows)) for rows in groups]

    def fingerprints(self) -> list[str]:
        return [*super().fingerprints(), hashlib.sha256(self.in_first.tobytes()).hexdigest()]


def rows_of(observed: Observed, rows: np.ndarray, without: int | None) -> Observed:
    """Some rows, less the column at `without`. A table left with one column becomes a vector."""
    frame = observed.frame.iloc[rows]
    if without is not None:
        frame = frame.drop(columns=frame.columns[without])
    leaves_one = without is not None and frame.shape[1] == 1
    return observed.like(frame, as_vector=observed.is_vector or leaves_one)
