"""One fit of the kinds to some rows. A kind is fitted when it is first asked for, and what
several kinds need is worked out once, so none depends on which others were asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nbboot.data.layout import Layout
from nbboot.models.auto.preparation import (
    Capped,
    Columns,
    ColumnValues,
    FitRows,
    Logarithm,
    Odds,
    Scores,
    Tamed,
    TargetScale,
    best_scale,
    scales_for,
)
from nbboot.models.auto.smoothers import (
    Basis,
    Curves,
    Line,
    Process,
    Solution,
    Space,
    fit_additive,
    fit_logistic,
    fit_ridge,
    principal_axes,
)
from nbboot.models.auto.trees import Boosted, fit_trees
from nbboot.stats.ridge import left_out

KINDS = ("linear", "additive", "kernel", "trees", "blend", "average")
# A kind's share of the average falls with this power of its held-out loss.
SHARE_POWER = 3
# As `EXTRAPOLATION`, for the line in the average, which is there to follow a long straight tail.
LINE_EXTRAPOLATION = 10.0
# All kinds but the linear one keep only this many inputs, those most related to the target.
MOST_INPUTS = 60
# Fewer rows than this can tune nothing, and every kind predicts their mean.
LEAST_ROWS = 4
# A held-out loss below this share of the variance shows that wild targets are signal, not noise.
CLEAR_SIGNAL = 0.25

# Points are predicted this many at a time, which bounds the memory.
BLOCK = 1_000


@dataclass(frozen=True, eq=False)
class Part:
    """A fitted model: coded inputs to columns, to scores, to (output, point) predictions."""

    columns: Columns
    scores: Scores
    link: TargetScale | Odds


@dataclass(frozen=True, eq=False)
class Learnt:
    """A kind's parts, each with its share. `held_out` is (output, row) and `leverage` (row,)."""

    parts: dict[Part, float]
    held_out: np.ndarray
    leverage: np.ndarray | None = None

    @classmethod
    def mixed(cls, kinds: Sequence[Self], shares: np.ndarray) -> Self:
        """Of kinds that have one part each."""
        parts = [part for kind in kinds for part in kind.parts]
        held_out = np.tensordot(shares, [kind.held_out for kind in kinds], 1)
        return cls(dict(zip(parts, shares.tolist(), strict=True)), held_out)


class Learner:
    """`present` holds the codes of the classes among the rows, or is None for numbers."""

    def __init__(self, rows: FitRows, layout: Layout, present: np.ndarray | None) -> None:
        self.rows, self.layout, self.present = rows, layout, present
        self.targets = rows.y[None]
        if present is not None:
            outputs = present[1:] if len(present) == 2 else present
            self.targets = (rows.y == outputs[:, None]) * 1.0
        self.all_columns = Columns.learn(rows.x, layout)
        self.all_values = self.all_columns(rows.x)

    def kind(self, name: str) -> Learnt:
        learnt: Learnt = getattr(self, f"_{name}") if self.can_learn else self._mean
        return learnt

    @cached_property
    def can_learn(self) -> bool:
        inputs = len(self.all_values.numbers) + len(self.all_values.flags)
        return bool(len(self.rows) >= LEAST_ROWS and inputs and np.ptp(self.rows.y))

    @cached_property
    def _scales(self) -> list[TargetScale]:
        return scales_for(self.rows)

    def _comparable(self, residuals: np.ndarray) -> np.ndarray:
        """On a scale where no square overflows, and where all rows are about as noisy."""
        return np.asarray(residuals / np.ptp(self.targets))

    @cached_property
    def _mean(self) -> Learnt:
        rows, values = self.rows, self.all_values
        mean, leverage = rows.mean(self.targets)[:, None], rows.weights / len(rows)
        line = Line(mean * np.eye(1, 1 + len(values.numbers) + len(values.flags)))
        held_out = left_out(self.targets, mean, leverage)
        return Learnt({Part(self.all_columns, line, TargetScale(0, 1)): 1}, held_out, leverage)

    @cached_property
    def _linear(self) -> Learnt:
        rows, axes = self.rows, principal_axes(self.all_values, self.rows, len(self.targets))
        link: TargetScale | Odds
        if self.present is None:
            scales = self._scales
            fits = [fit_ridge(axes, scale.targets(rows.y), rows) for scale in scales]
            best = best_scale(scales, [fit.held_out for fit in fits], rows)
            fit, link = fits[best], scales[best].fitted(fits[best].held_out, rows)
        else:
            fit, link = fit_logistic(axes, self.targets, rows), Odds.plain(len(self.targets))
        line: Scores = Line(fit.coefficients)
        if isinstance(link, Logarithm):
            line = Tamed.learn(line, self.all_values, link.loss(fit.held_out, rows))
        part = Part(self.all_columns, line, link)
        return Learnt({part: 1}, link(fit.held_out), fit.leverage)

    @cached_property
    def _additive(self) -> Learnt:
        fit = self._curves[0]
        return self._smooth(Curves(self._basis, fit.coefficients), fit, self._scale)

    @cached_property
    def _kernel(self) -> Learnt:
        (_, variances, scale), rows = self._curves, self.rows
        process = Process(self._basis, self._design, variances, rows, self._correlation)
        space = Space.learn(self._columns, self._values, self._boosted.gains)
        surface, fit = process.fit(space, self._values, self._centred(scale))
        if isinstance(scale, Capped) and scale.loss(fit.held_out, rows) < CLEAR_SIGNAL:
            scale = self._scales[0]
            surface, fit = process.fit(space, self._values, self._centred(scale))
        return self._smooth(surface, fit, scale)

    @cached_property
    def _trees(self) -> Learnt:
        held_out, link = self._boosted.held_out, self._scale
        found = (
            Odds.plain(len(held_out)).calibrated(held_out, self.targets, self.rows)
            if link is None
            else link.fitted(held_out, self.rows)
        )
        return Learnt({Part(self._columns, self._boosted.trees, found): 1}, found(held_out))

    @cached_property
    def _blend(self) -> Learnt:
        return Learnt.mixed([self._kernel, self._trees], np.full(2, 0.5))

    @cached_property
    def _average(self) -> Learnt:
        return self.average_with(self._linear)

    def average_with(self, line: Learnt) -> Learnt:
        """Kinds that do about as well count about equally, and an exact one counts alone."""
        kinds = [line, self._kernel, self._trees]
        misses = self._comparable(np.array([kind.held_out for kind in kinds]) - self.targets)
        losses = self.rows.mean(np.square(misses)).sum(axis=1) + 1e-300
        shares = (losses.min() / losses) ** SHARE_POWER
        [part] = line.parts
        if not isinstance(part.scores, Tamed):  # or one wild input would carry the average away
            centred = self._comparable(self.targets - self.rows.mean(self.targets)[:, None])
            unexplained = losses[0] / self.rows.mean(np.square(centred)).sum()
            scores = Tamed.learn(part.scores, self.all_values, unexplained, LINE_EXTRAPOLATION)
            kinds[0] = replace(line, parts={replace(part, scores=scores): 1})
        return Learnt.mixed(kinds, shares / shares.sum())

    def _smooth(self, scores: Scores, fit: Solution, scale: TargetScale | None) -> Learnt:
        rows, held_out = self.rows, fit.held_out
        link: TargetScale | Odds
        if scale is None:
            link = Odds.discriminant(held_out, self.targets, rows)
            link = link.calibrated(held_out, self.targets, rows)
        else:
            link = scale.fitted(held_out, rows)
        centred = self._centred(scale)
        unexplained = np.square(centred - held_out).sum() / np.square(centred).sum()
        tamed = Tamed.learn(scores, self._values, unexplained)
        return Learnt({Part(self._columns, tamed, link): 1}, link(held_out), fit.leverage)

    def _centred(self, scale: TargetScale | None) -> np.ndarray:
        if scale is None:
            return np.asarray(self.targets - self.rows.mean(self.targets)[:, None])
        return scale.targets(self.rows.y)

    @property
    def _scale(self) -> TargetScale | None:
        """The scale that suits the additive kind also serves the kernel and the trees."""
        return None if self.present is not None else self._curves[2]

    @cached_property
    def _curves(self) -> tuple[Solution, np.ndarray, TargetScale | None]:
        def fit(scale: TargetScale | None) -> tuple[Solution, np.ndarray, TargetScale | None]:
            centred, rows = self._centred(scale), self.rows
            return *fit_additive(self._basis, self._design, centred, rows, self._correlation), scale

        if self.present is not None:
            return fit(None)
        scales = self._scales
        fits = [fit(scale) for scale in scales]
        return fits[best_scale(scales, [one[0].held_out for one in fits], self.rows)]

    @cached_property
    def _boosted(self) -> Boosted:
        scale = self._scale
        targets = self.targets if scale is None else scale.targets(self.rows.y)
        return fit_trees(self._columns, self._values, targets, self.rows, logistic=scale is None)

    @cached_property
    def _correlation(self) -> float:
        if self.rows.units is None:
            return 0.0
        return self.rows.correlation(self._comparable(self.targets - self._linear.held_out))

    @cached_property
    def _basis(self) -> Basis:
        return Basis.learn(self._columns, self._values, self.rows)

    @cached_property
    def _design(self) -> np.ndarray:
        return self._basis(self._values)

    @cached_property
    def _values(self) -> ColumnValues:
        return self.all_values if self._columns is self.all_columns else self._columns(self.rows.x)

    @cached_property
    def _columns(self) -> Columns:
        columns, values, x = self.all_columns, self.all_values, self.rows.x
        if x.shape[1] <= MOST_INPUTS:
            return columns
        table = np.vstack([values.even, np.abs(values.even), values.flags])
        table -= table.mean(axis=1, keepdims=True)
        centred = self._comparable(self._centred(None))
        related = np.square(table @ centred.T).sum(axis=1) / (np.square(table).sum(axis=1) + 1e-9)
        inputs = np.concatenate([columns.number_inputs, columns.number_inputs, columns.flag_inputs])
        best = np.full(x.shape[1], -1.0)
        np.maximum.at(best, inputs, related.round(9))  # so that tied inputs go by their order
        kept = np.isin(np.arange(len(best)), np.argsort(-best, kind="stable")[:MOST_INPUTS])
        return Columns.learn(np.where(kept, x, 0), self.layout)


@dataclass(frozen=True, eq=False)
class Models:
    """Some kinds fitted to the same rows, each as its parts and their shares.

    `classes` is how many the sample has, or 0 for numbers; `present` are those among the rows.
    """

    kinds: tuple[dict[Part, float], ...]
    classes: int
    present: np.ndarray | None

    @classmethod
    def fit(
        cls, kinds: Sequence[str], rows: FitRows, layout: Layout, classes: int
    ) -> tuple[Self, list[Learnt]]:
        present = np.unique(rows.y).astype(int) if classes else None
        learner = Learner(rows, layout, present)
        learnt = [learner.kind(name) for name in kinds]
        return cls(tuple(one.parts for one in learnt), classes, present), learnt

    def only(self, place: int) -> Self:
        return type(self)((self.kinds[place],), self.classes, self.present)

    def predict(self, x: np.ndarray) -> np.ndarray:
        """(kind, point, output) at coded inputs."""
        blocks = [self._block(x[start : start + BLOCK]) for start in range(0, len(x) or 1, BLOCK)]
        return np.concatenate(blocks, axis=1)

    def _block(self, x: np.ndarray) -> np.ndarray:
        parts = {part for kind in self.kinds for part in kind}
        values = {columns: columns(x) for columns in {part.columns for part in parts}}
        found = {part: part.link(part.scores(values[part.columns])) for part in parts}
        mixed = [np.sum([found[p] * share for p, share in k.items()], axis=0) for k in self.kinds]
        return np.stack([self.outputs(one) for one in mixed])

    def outputs(self, predictions: np.ndarray) -> np.ndarray:
        """(point, output) as the sample has them, from (output, point) for the classes present."""
        if self.present is None:
            return predictions.T
        every = np.zeros((self.classes, predictions.shape[1]))
        two = len(self.present) == 2
        every[self.present] = np.vstack([1 - predictions, predictions]) if two else predictions
        return (every[1:] if self.classes == 2 else every).T.clip(0, 1)
