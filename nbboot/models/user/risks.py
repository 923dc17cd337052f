"""Risks from survival estimators that follow scikit-survival, each fitted to one cause."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nbboot.models.fitter import slices
from nbboot.models.proportional.scores import Baselines, likelihoods
from nbboot.models.user.parts import attributes, steps_of
from nbboot.outcomes.survival import Survival
from nbboot.stats.censoring import CENSORED, EVENT

# The penalty on the slope of standardised scores, which keeps it finite where they rank perfectly.
SLOPE_ALPHA = 0.1

# From a table and some times to the (point, time) chance of lasting through each.
Curves = Callable[[Any, np.ndarray], np.ndarray]


def follow_ups(y: np.ndarray, cause: int = EVENT) -> np.ndarray:
    """The target as scikit-survival takes it. Any other ending counts as censoring."""
    target = np.empty(len(y), [("event", bool), ("time", float)])
    target["event"], target["time"] = y[:, 1] == cause, y[:, 0]
    return target


@dataclass(frozen=True, eq=False)
class Risks:
    """`curves` has one for each cause, the event's first; `endings` are the rows' times."""

    outcome: Survival
    curves: list[Curves]
    endings: np.ndarray

    @classmethod
    def learn(
        cls,
        fit: Callable[[int, np.ndarray], Any],
        outcome: Any,
        table: Any,
        y: np.ndarray,
        weights: np.ndarray | None,
    ) -> "Risks":
        """`fit` gives the estimator of a cause, fitted to a target."""
        curves: list[Curves] = []
        for cause in outcome.causes:
            if (target := follow_ups(y, cause))["event"].any():
                curves.append(_curves(fit(cause, target), table, follow_ups(y, cause), weights))
            elif cause == EVENT:
                curves.append(_never)
        return cls(outcome, curves, np.unique(y[y[:, 1] != CENSORED, 0]))

    def unchecked(self, estimator: Any, table: Any) -> np.ndarray:
        times = np.array(self.outcome.times or [self.outcome.horizon])
        if len(self.curves) == 1:
            return np.asarray(1 - self.curves[0](table, times))
        steps, risk = self.endings[self.endings <= times.max()], np.zeros((len(table), len(times)))
        for some in slices(len(table), 16 * len(steps)) if len(steps) else ():
            # Aalen and Johansen's: each time's hazard, for those whom neither cause has ended yet.
            lasting = np.stack([curves(table[some].copy(), steps) for curves in self.curves])
            before = np.insert(lasting[..., :-1], 0, 1, axis=2)
            hazards = (1 - lasting / np.where(before > 0, before, 1)).clip(0, 1)
            hazards /= np.maximum(hazards.sum(axis=0), 1)
            hazards[0, :, 1:] *= np.cumprod(1 - hazards.sum(axis=0)[:, :-1], axis=1)
            risk[some] = hazards[0] @ (steps[:, None] <= times)
        return risk.clip(0, 1)


def _never(table: Any, times: np.ndarray) -> np.ndarray:
    return np.ones((len(table), len(times)))


def _curves(estimator: Any, table: Any, target: np.ndarray, weights: np.ndarray | None) -> Curves:
    own = _OwnCurves(estimator)
    with suppress(AttributeError, ValueError):  # how one says that it has none
        own(table[:1].copy(), target["time"][:1])
        return own
    model, inputs = _innermost(estimator, table.copy())
    scores = np.asarray(model.predict(inputs), dtype=float)
    # Some predict a time, whose log is the linear score. The slope finds which way that points.
    is_time = not getattr(model, "_predict_risk_score", True) and bool((scores > 0).all())
    scores = np.log(scores) if is_time else scores
    counts = np.ones(len(target)) if weights is None else weights
    y = np.column_stack([target["time"], target["event"]])
    [bare], slope = likelihoods(Survival(), y[None], counts[None]), 1.0
    centre, spread = scores.mean(), scores.std() or 1
    if "fit_baseline_model" not in attributes(model):  # Coxnet's is a log hazard, and stays shrunk
        point, _ = next(bare.on(((scores - centre) / spread)[None, None]).path([SLOPE_ALPHA]))
        slope = point.item() / spread
    baselines = Baselines.fit(Survival(), [bare], slope * (scores - centre)[None, None])
    return _ScoredCurves(estimator, is_time, centre, slope, baselines)


def _innermost(estimator: Any, table: Any) -> tuple[Any, Any]:
    """The model inside pipelines and searches, which hide its curves, and its table."""
    if steps := steps_of(estimator):
        return _innermost(steps[-1][-1], estimator[:-1].transform(table) if steps[1:] else table)
    inner = attributes(estimator).get("best_estimator_")
    if inner is None and type(estimator).__module__ == "sksurv.metrics":  # it swaps the score
        inner = estimator.estimator_
    return (estimator, table) if inner is None else _innermost(inner, table)


@dataclass(frozen=True, eq=False)
class _OwnCurves:
    estimator: Any

    def __call__(self, table: Any, times: np.ndarray) -> np.ndarray:
        """Read from their steps: called, they refuse a late time and put their first step at 0."""
        model, inputs = _innermost(self.estimator, table)
        curves = model.predict_survival_function(inputs)
        return np.array([np.append(1, c.y)[np.searchsorted(c.x, times, "right")] for c in curves])


@dataclass(frozen=True, eq=False)
class _ScoredCurves:
    estimator: Any
    is_time: bool
    centre: float
    slope: float
    baselines: Baselines

    def __call__(self, table: Any, times: np.ndarray) -> np.ndarray:
        scores = np.asarray(self.estimator.predict(table), dtype=float)
        scores = np.log(scores.clip(1e-300)) if self.is_time else scores
        timed = replace(self.baselines, outcome=Survival(times=tuple(times)))
        return np.asarray(1 - timed(self.slope * (scores - self.centre)[None, None])[0])
