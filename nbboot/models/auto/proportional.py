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
from nbboot.models.auto.preparation import (
    CAP,
    ColumnValues,
    FitRows,
    Tamed,
    TargetScale,
    scales_for,
)
from nbboot.models.auto.smoothers import Line, Solution, principal_axes, solve
from nbboot.models.proportional.likelihood import Likelihood
from nbboot.models.proportional.scores import LIKELIHOODS, likelihoods
from nbboot.outcomes.base import Outcome
from nbboot.stats.newton import Newton

# Penalties over the total curvature, stiffest first.
PENALTIES = np.geomspace(27, 3.0**-9, 13)
# The path ends at a penalty whose held-out loss is this many nats above the least.
HOPELESS = 4.0
# Rows share this much of their curvature, so that none has a working response without bound.
EVENNESS = 0.05
# The weights, in nats, of the beliefs that scores need no recalibration, and the line no bending.
SLOPE_PRIOR, BEND_PRIOR = 4.0, 16.0
# Newton's method stops at a step that promises less than this many nats.
TOLERANCE = 1e-3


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


def _best_step(bare: Likelihood, scores: np.ndarray, step: np.ndarray, prior: float) -> float:
    """The multiple of `step` that suits these held-out scores best, with a `prior` for none."""
    problem = bare.on(step[None, None], scores[None])
    start = problem.start()
    penalty = problem.penalty(prior * _dispersion(problem, start))
    return float(Newton(problem, start).minimise(penalty, TOLERANCE)[0][0, -1])


def _working(rows: FitRows, problem: Likelihood, point: np.ndarray, scores: np.ndarray) -> FitRows:
    """The rows with the working response and weights at `point`, where they have these scores."""
    gradient, curvature = (part[0] for part in problem.by_score(point))
    curvature = (1 - EVENNESS) * curvature + EVENNESS * rows.weights * (curvature.mean() or 1)
    return replace(rows, y=scores - gradient / curvature, weights=curvature)


class WorkingLearner(Learner):
    """The kinds for numbers, fitted to the working response around some `scores`."""

    def __init__(self, rows: FitRows, layout: Layout, bare: Likelihood, scores: np.ndarray) -> None:
        working = _working(rows, *_at(bare, scores), scores)
        misses, variances = working.y - scores, rows.weights / working.weights
        # A wild count is pulled in. A miss by one event, however unlikely, is never wild.
        most = np.maximum(CAP * np.sqrt(rows.mean(misses**2 / variances) * variances), variances)
        y, weights = scores + misses.clip(-most, most), working.weights / working.weights.mean()
        super().__init__(replace(rows, y=y, weights=weights), layout, None)

    @cached_property
    def _scales(self) -> list[TargetScale]:
        return scales_for(self.rows)[:1]

    def _comparable(self, residuals: np.ndarray) -> np.ndarray:
        return np.asarray(residuals * np.sqrt(self.rows.weights))


def _fit_line(values: ColumnValues, rows: FitRows, bare: Likelihood) -> Solution:
    """The mean of the fits along a path of penalties, each by its held-out likelihood."""
    axes = principal_axes(values, rows, 1)
    design, problem = axes.design, bare.on(axes.design[None, 1:])
    newton, is_slope = Newton(problem, problem.start()), np.arange(len(design)) > 0
    fits, losses, dispersion = [], [], np.inf
    for alpha in PENALTIES * (problem.by_score(newton.point)[1].sum() or 1):
        point, _ = newton.minimise(problem.penalty(alpha), TOLERANCE)
        baseline, slopes = point[:, : problem.free], np.append(0, point[0, problem.free :])
        scores = slopes @ design
        working = _working(rows, problem, point, scores)
        fit = solve(design, alpha * is_slope, working.y[None], working, 0)
        held_out = _softened(fit.held_out, scores.min(), scores.max())
        unseen = bare.on(offset=held_out)
        fits.append((slopes[None] @ axes.back, held_out, fit.leverage))
        losses.append(unseen.loss(baseline)[0])
        dispersion = min(dispersion, _dispersion(unseen, baseline))
        if losses[-1] > min(losses) + HOPELESS * dispersion:
            break
    shares = softmax(-np.array(losses) / dispersion)
    return Solution(*(np.tensordot(shares, part, 1) for part in zip(*fits, strict=True)))


def _learn(kinds: Sequence[str], rows: FitRows, layout: Layout, bare: Likelihood) -> list[Learnt]:
    """One score of each kind. The working response lies around the line, moved toward the additive
    curves as far as held-out rows bear them out."""
    flat = WorkingLearner(rows, layout, bare, np.zeros(len(rows)))
    if not flat.can_learn:
        return [flat.kind(name) for name in kinds]
    fit = _fit_line(flat.all_values, rows, bare)
    line = Tamed.learn(Line(fit.coefficients), flat.all_values, unexplained=1)
    part = Part(flat.all_columns, line, TargetScale(0, 1))
    linear, straight = Learnt({part: 1}, fit.held_out, fit.leverage), line(flat.all_values)[0]
    if set(kinds) == {"linear"}:
        return [linear]
    curves = WorkingLearner(rows, layout, bare, straight).kind("additive")
    bent = Models((curves.parts,), 0, None).predict(rows.x).ravel()
    share = _best_step(bare, fit.held_out[0], (curves.held_out - fit.held_out)[0], BEND_PRIOR)
    learner = WorkingLearner(
        rows, layout, bare, straight + np.clip(share, 0, 1) * (bent - straight)
    )
    own = {"linear": lambda: linear, "average": lambda: learner.average_with(linear)}
    return [own[name]() if name in own else learner.kind(name) for name in kinds]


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
        slope = max(1 + _best_step(bare, scores, scores, SLOPE_PRIOR), 0)
        problem, point = _at(bare, slope * scores)
        return cls(limits, slope, problem.baseline(point))

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(self.slope * _softened(scores, *self.limits))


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
        for bare in likelihoods(outcome, rows.y[None], rows.weights[None]):
            learnt.append(_learn(kinds, rows, layout, bare))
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

    def in_baseline(self, line: np.ndarray) -> tuple[np.ndarray, tuple[str, ...], str]:
        """The only kind's (1, term) `line` as its likelihood has it: with the baseline's terms in
        the intercept's place. Then their names, and what the slopes are log ratios of."""
        link, likelihood = self.links[0][0], LIKELIHOODS[self.outcome.task]
        names, line = likelihood.free_names(self.outcome), link.slope * line
        free = link.baseline.ravel()[: len(names)] + likelihood.sign * line[0, 0]
        return np.append(free, line[0, 1:])[None], names, likelihood.ratio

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
