"""The kinds for survival, counts and ordered classes, in which a score scales a baseline.

Near a fit, a likelihood is a weighted sum of squares around a working response (as in IRLS). The
kinds for numbers are fitted to that, and leaving a row out of it is approximate leave-one-out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from nbboot.data.layout import Layout
from nbboot.models.auto.learner import Learner, Learnt, Models, Part
from nbboot.models.auto.preparation import FitRows, Tamed, TargetScale, scales_for
from nbboot.models.auto.smoothers import Line, principal_axes, solve
from nbboot.models.proportional.cox import Cox
from nbboot.models.proportional.likelihood import Likelihood
from nbboot.models.proportional.ordinal import Ordinal
from nbboot.models.proportional.poisson import Poisson
from nbboot.outcomes.base import Outcome
from nbboot.stats.newton import Newton

LIKELIHOODS = {task: one.likelihood for one in (Cox, Poisson, Ordinal) for task in one.tasks}

# Penalties over the total curvature, stiffest first.
PENALTIES = np.geomspace(27, 3.0**-9, 13)
# The path ends at a penalty whose held-out loss is this many nats above the least.
HOPELESS = 4.0
# Rows share this much of their curvature, so that none has a working response without bound.
EVENNESS = 0.05
# The weight, in nats, of the belief that scores need no recalibration.
SLOPE_PRIOR = 4.0
# Newton's method stops at a step that promises less than this many nats.
TOLERANCE = 1e-3


def _working(rows: FitRows, problem: Likelihood, point: np.ndarray, scores: np.ndarray) -> FitRows:
    """The rows with the working response and weights at `point`, where they have these scores."""
    gradient, curvature = (part[0] for part in problem.by_score(point))
    curvature = (1 - EVENNESS) * curvature + EVENNESS * rows.weights * (curvature.mean() or 1)
    return replace(rows, y=scores - gradient / curvature, weights=curvature)


def _at(bare: Likelihood, scores: np.ndarray) -> tuple[Likelihood, np.ndarray]:
    """The likelihood of these (row,) scores, and the point of its best baseline."""
    problem = bare.on(offset=scores[None])
    point = problem.start()
    if problem.free:
        point, _ = Newton(problem, point).minimise(problem.penalty(0), TOLERANCE)
    return problem, point


def _dispersion(problem: Likelihood, point: np.ndarray) -> float:
    """How many times the likelihood overstates its evidence, as with overdispersed counts."""
    gradient, curvature = problem.by_score(point)
    return float(max(np.square(gradient).sum() / (curvature.sum() or 1), 1e-6))


def _softened(scores: np.ndarray, low: float, high: float) -> np.ndarray:
    """Past the scores that the rows had, a rate grows along a line and cannot explode."""
    inside = scores.clip(low, high)
    return np.asarray(inside + np.sign(scores - inside) * np.log1p(np.abs(scores - inside)))


class ScoreLearner(Learner):
    """Learns one score. Its `rows` hold the working response, which moves with each better fit."""

    def __init__(self, rows: FitRows, layout: Layout, bare: Likelihood) -> None:
        super().__init__(rows, layout, None)
        self.given, self.bare = rows, bare
        self._move_to(np.zeros(len(rows)))

    def _move_to(self, scores: np.ndarray) -> None:
        rows = _working(self.given, *_at(self.bare, scores), scores)
        self.rows, self.targets = (
            replace(rows, weights=rows.weights / rows.weights.mean()),
            rows.y[None],
        )

    def kind(self, name: str) -> Learnt:
        if not self.can_learn:
            return self._mean
        linear = self._linear
        return linear if name == "linear" else super().kind(name)

    @cached_property
    def _linear(self) -> Learnt:
        """The mean of the fits along a path of penalties, each by its held-out likelihood."""
        rows, axes = self.given, principal_axes(self.all_values, self.given, 1)
        design, problem = axes.design, self.bare.on(axes.design[None, 1:])
        newton, is_slope = Newton(problem, problem.start()), np.arange(len(design)) > 0
        fits, losses, dispersion = [], [], np.inf
        for alpha in PENALTIES * (problem.by_score(newton.point)[1].sum() or 1):
            point, _ = newton.minimise(problem.penalty(alpha), TOLERANCE)
            slopes = np.append(0, point[0, problem.free :])
            scores = slopes @ design
            working = _working(rows, problem, point, scores)
            fit = solve(design, alpha * is_slope, working.y[None], working, 0)
            held_out = _softened(fit.held_out[0], scores.min(), scores.max())
            unseen = self.bare.on(offset=held_out[None]), point[:, : problem.free]
            fits.append((slopes, held_out, fit.leverage))
            losses.append(unseen[0].loss(unseen[1])[0])
            dispersion = min(dispersion, _dispersion(*unseen))
            if losses[-1] > min(losses) + HOPELESS * dispersion:
                break
        shares = softmax(-np.array(losses) / dispersion)
        slopes, held_out, leverage = (shares @ np.array(part) for part in zip(*fits, strict=True))
        self._move_to(slopes @ design)
        line = Tamed.learn(Line(slopes[None] @ axes.back), self.all_values, 1)
        return Learnt(
            {Part(self.all_columns, line, TargetScale(0, 1)): 1}, held_out[None], leverage
        )

    @cached_property
    def _scales(self) -> list[TargetScale]:
        return scales_for(self.rows)[:1]

    def _comparable(self, residuals: np.ndarray) -> np.ndarray:
        return np.asarray(residuals * np.sqrt(self.rows.weights))


@dataclass(frozen=True, eq=False)
class Link:
    """From a kind's scores to those that scale the `baseline`. Its rows' lay within `limits`."""

    limits: tuple[float, float]
    slope: float
    baseline: np.ndarray

    @classmethod
    def learn(cls, bare: Likelihood, fitted: np.ndarray, held_out: np.ndarray) -> Self:
        """With the slope and the baseline under which held-out scores predict best."""
        limits = fitted.min(), fitted.max()
        scores = _softened(held_out, *limits)
        problem = bare.on(scores[None, None], scores[None])
        start = problem.start()
        penalty = problem.penalty(SLOPE_PRIOR * _dispersion(problem, start))
        slope = max(1 + Newton(problem, start).minimise(penalty, TOLERANCE)[0][0, -1], 0)
        problem, point = _at(bare, slope * scores)
        return cls(limits, slope, problem.baseline(point))

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return self.slope * _softened(scores, *self.limits)


@dataclass(frozen=True, eq=False)
class ProportionalModels:
    """Some kinds fitted to the same rows: the `scores` of each cause, and `links` by kind."""

    outcome: Outcome
    scores: list[Models]
    links: list[list[Link]]

    @classmethod
    def fit(
        cls, kinds: Sequence[str], rows: FitRows, layout: Layout, outcome: Outcome
    ) -> tuple[Self, list[Learnt]]:
        """What is learnt has each cause's held-out scores, and the first cause's leverage."""
        scores, learnt, links = [], [], []
        for bare in LIKELIHOODS[outcome.task].each(outcome, rows.y[None], rows.weights[None]):
            learner = ScoreLearner(rows, layout, bare)
            learnt.append([learner.kind(name) for name in kinds])
            scores.append(Models(tuple(one.parts for one in learnt[-1]), 0, None))
            pairs = zip(scores[-1].predict(rows.x)[..., 0], learnt[-1], strict=True)
            links.append([Link.learn(bare, fitted, one.held_out[0]) for fitted, one in pairs])
        by_kind = [list(each) for each in zip(*links, strict=True)]
        return cls(outcome, scores, by_kind), [
            replace(each[0], held_out=np.vstack([one.held_out for one in each]))
            for each in zip(*learnt, strict=True)
        ]

    def only(self, place: int) -> Self:
        return type(self)(
            self.outcome, [one.only(place) for one in self.scores], [self.links[place]]
        )

    def predict(self, x: np.ndarray) -> np.ndarray:
        """(kind, point, output) at coded inputs."""
        scores = np.stack([one.predict(x)[..., 0] for one in self.scores], axis=1)
        return np.stack([self.only(place).outputs(each) for place, each in enumerate(scores)])

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        """(point, output) from the only kind's (cause, point) scores."""
        [links] = self.links
        linked = [link(one[None]) for link, one in zip(links, scores, strict=True)]
        baselines = [link.baseline for link in links]
        return np.asarray(
            LIKELIHOODS[self.outcome.task].predict(self.outcome, baselines, linked)[0]
        )
