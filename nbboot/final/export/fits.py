"""The statements that lead from a read row `x` to a fit's outputs `y`, for each kind of fit."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from nbboot.data.layout import Layout
from nbboot.final.export import inputs
from nbboot.final.export.auto import write_models
from nbboot.final.export.probing import additive
from nbboot.final.export.source import Body, Column, amount, call, clipped, literal, total
from nbboot.models import logits
from nbboot.models.auto.family import _predict_only_kind
from nbboot.models.auto.learner import Models
from nbboot.models.constant import ConstantFitter
from nbboot.models.filling import _Dated, _Filled
from nbboot.models.fitter import EachKept, _Solved
from nbboot.models.formula import _Designed
from nbboot.models.linear.least_squares import orthonormalise
from nbboot.models.linear.logistic_fitter import LEAST_ALPHA, LogisticFitter, _LogOdds
from nbboot.models.linear.newton import Problem, penalty_path
from nbboot.models.linear.polynomial import PolynomialFitter
from nbboot.models.linear.ridge import RidgeFitter
from nbboot.models.linear.spline import LogisticSplineFitter, SplineFitter
from nbboot.models.network.fitter import TrainingSets, _predict_kept
from nbboot.models.network.scored import ScoredBatch
from nbboot.models.network.tanh import Shape
from nbboot.models.proportional.family import LinearFits
from nbboot.models.proportional.poisson import MOST_SCORE
from nbboot.models.proportional.scores import Baselines
from nbboot.models.terms import CHORD, is_exact
from nbboot.models.user.candidates import _Deciding


def write_fit(body: Body, fit: Any, columns: list[Column], x: np.ndarray) -> None:
    """`x` holds the rows as this fit sees them. One with no formula raises NotImplementedError."""
    match fit:
        case _Dated(inner, layout):
            columns = inputs.with_calendar(body, columns, layout)
            write_fit(body, inner, columns, layout.add_calendar(x))
        case _Filled(inner, filling, values):
            columns = inputs.without_gaps(body, columns, filling, values[0])
            write_fit(body, inner, columns, filling.apply(x, values[0]))
        case _Designed(inner, design):
            write_fit(body, inner, inputs.in_terms(body, columns, design), design(x))
        case _Deciding(inner):
            write_fit(body, inner, columns, x)
            hard = "np.eye(np.size(y))[np.argmax(y)] if np.size(y) > 1 else 1.0 * (y > 0.5)"
            body.add(f"y = {hard}", "It was judged by its labels alone.")
        case _Solved(ConstantFitter()):
            body.add(f"y = {amount(fit(x[:1]))}")
        case _Solved(PolynomialFitter() as fitter) if fitter.terms.degree > 1:
            _polynomial(body, fit, columns)
        case _Solved(PolynomialFitter() | RidgeFitter() as fitter):
            body.add("y = " + additive(lambda at: fit(at)[0], columns, fitter.sample.layout, x))
        case _Solved(SplineFitter()):
            _spline(body, fit, columns)
        case _Solved(LogisticFitter() as fitter, one) if fitter.classes > 2:
            raw = _Solved(_ClassScores(fitter.sample, fitter.levels), one)
            body.add("y = " + additive(lambda at: raw(at)[0], columns, fitter.sample.layout, x))
            held = literal(np.isin(range(fitter.classes), fitter.sample.y))
            body.add(f"y = softmax(np.where({held}, y, -inf))", "It learnt from only some classes.")
        case _LogOdds(layout, base, at_base, slopes):

            def odds(at: np.ndarray) -> np.ndarray:
                found = (at_base + (layout.one_hot(at) - base) @ slopes)[0]
                return np.asarray(found if found.shape[1] == 1 else np.pad(found, [(0, 0), (1, 0)]))

            body.add("y = " + additive(odds, columns, layout, x), "The log odds.")
            _probabilities(body, slopes.shape[-1])
        case LinearFits():
            for slopes, limits, name in zip(fit.slopes, fit.limits, _SCORES, strict=False):
                scores = partial(_on_scaled, fit.scaling, np.append(0, slopes[0])[None])
                body.add(f"{name} = {additive(scores, columns, fit.scaling.layout, x)}")
                if np.isfinite(limits).any():
                    body.add(
                        f"{name} = {clipped(name, *limits[0])}", "It cannot go far past the data."
                    )
            _on_baseline(body, fit.outcome, fit.baselines)
        case EachKept([partial() as one]) if one.func is _predict_kept:
            _network(body, columns, x, *one.args)
        case EachKept([partial() as one]) if one.func is _predict_only_kind:
            _auto(body, columns, *one.args)
        case _:
            raise NotImplementedError


# The variables that hold the score of each cause.
_SCORES = ("score", "competing_score")


class _ClassScores(LogisticFitter):
    """A class without rows has no log odds, so this predicts each class's own score."""

    def _predict(self, scores: np.ndarray, points: np.ndarray, held: np.ndarray) -> np.ndarray:
        return np.asarray(scores @ points[:, None])


def _on_scaled(scaling: Any, weights: np.ndarray, at: np.ndarray) -> np.ndarray:
    return np.asarray((weights @ scaling.columns(at)[0]).T)


def _probabilities(body: Body, depth: int) -> None:
    body.add("y = logistic(y)" if depth == 1 else "y = softmax(y)")


def _on_baseline(body: Body, outcome: Any, baselines: Sequence[np.ndarray]) -> None:
    match outcome.task:
        case "counts":
            log_rate = clipped(f"{amount(baselines[0])} + score", -MOST_SCORE, MOST_SCORE)
            body.add(f"y = np.exp({log_rate})", "The rate: the count for one unit of exposure.")
        case "ordinal":
            body.add("y = " + call("ordered", "score", thresholds=baselines[0][0]))
        case _:
            steps = np.array(baselines)[:, 0, 1].T[baselines[0][0, 0] <= outcome.horizon]
            if len(baselines) == 1:
                body.add("y = " + call("risk", "score", baseline_hazard=steps.sum()))
            else:
                steps, scores = steps[steps.any(axis=1)], f"[{', '.join(_SCORES)}]"
                body.add("y = " + call("competing_risk", scores, baseline_hazards=steps))


def _training(fit: Any) -> tuple[Layout, np.ndarray, np.ndarray]:
    """The layout, the rows and their weights, of a fit that solves itself at each prediction."""
    sample, one = fit.fitter.sample, fit.resamples
    return sample.layout, sample.x if one.x is None else one.x[0], one.weights(sample)[0]


def _polynomial(body: Body, fit: Any, columns: list[Column]) -> None:
    (layout, x, weights), fitter = _training(fit), fit.fitter
    wide, root, terms = layout.one_hot(x), np.sqrt(weights), fitter.terms
    low, high, y = wide.min(axis=0), wide.max(axis=0), root * (fitter.sample.y - fitter.centre)
    basis = orthonormalise((terms.evaluate(wide, low, high) * root)[None])
    q = basis.q[0]
    sizes = q @ y @ basis.transform[0]
    squares = (np.square(y - some @ y @ some).sum() for some in (q, q[:1]))
    is_tame = fitter.tame and not is_exact(wide, q.any(axis=1).sum(), *squares)
    chord = {"chord": 2 * CHORD} if is_tame else {}
    body.add("z = {}", "Each input, scaled so that the validated rows run from -1 to 1.")
    scaled = []
    for place, source in enumerate(layout.sources):
        column, half = columns[source], (high[place] - low[place]) / 2 or np.inf
        if column.categories is None:
            scaled.append(f"z[{literal(column.key)}]")
            body.add(
                f"{scaled[-1]} = ({column.code} - {literal(low[place])}) / {literal(half)} - 1"
            )
        else:
            flag = column.equals(place - np.searchsorted(layout.sources, source))
            scaled.append(f"(2 * {flag} - 1)" if high[place] > low[place] else "-1")

    def product(places: np.ndarray) -> str:
        factors = (divmod(int(place), len(scaled)) for place in places if place)
        return " * ".join(
            scaled[at] if power == 1 else call("legendre", scaled[at], str(power), **chord)
            for power, at in factors
        )

    products = zip(sizes[1:], map(product, terms.factors[1:]), strict=True)
    body.add("y = " + total(sizes[0] + fitter.centre, products))


def _spline(body: Body, fit: Any, columns: list[Column]) -> None:
    (layout, x, weights), fitter = _training(fit), fit.fitter
    knots = {}
    for place in np.flatnonzero(layout.numeric & ~layout.derived):
        values = np.unique(x[:, place])
        if (pieces := min(fitter.levels[0], len(values) - 1)) > 1:
            knots[int(place)] = np.quantile(values, np.linspace(0, 1, pieces + 1))
    if not isinstance(fitter, LogisticSplineFitter):
        body.add("y = " + additive(lambda at: fit(at)[0], columns, layout, x, knots))
        return

    # Probabilities near 0 or 1 have lost the digits of their log odds.
    def design(at: np.ndarray) -> np.ndarray:
        return next(fitter._designs(x[None], weights[None], at))

    targets = logits.indicators(fitter.sample.y[None], fitter.classes)
    problem = Problem(design(x[:0]), targets, weights[None])
    [(sizes, _)] = penalty_path(problem, np.array([LEAST_ALPHA]))
    sizes = logits._output_scores(sizes)
    code = additive(lambda at: (sizes @ design(at))[0].T[len(x) :], columns, layout, x, knots)
    body.add(f"y = {code}", "The log odds.")
    _probabilities(body, fitter.classes - 1)


def _network(
    body: Body,
    columns: list[Column],
    x: np.ndarray,
    sets: TrainingSets,
    shape: Shape,
    weights: np.ndarray,
) -> None:
    inner, outer, bias = (part[0] for part in shape.split(weights))
    sums = additive(partial(_on_scaled, sets.scaling, inner), columns, sets.scaling.layout, x)
    body.add(
        f"units = np.tanh({sums})", "The hidden units: their biases, and each input's weights."
    )

    def layer(outer: np.ndarray, bias: np.ndarray) -> str:
        units = ["units"] if shape.hidden == 1 else [f"units[{k}]" for k in range(shape.hidden)]
        return total(bias, zip(outer.T, units, strict=True))

    if isinstance(sets.batch, ScoredBatch):
        for name, own, start in zip(_SCORES, outer, bias, strict=False):
            body.add(f"{name} = {layer(own, start)}")
        learnt = shape.forward(weights, sets.batch.columns)[1]
        baselines = Baselines.fit(sets.outcome, sets.batch.likelihoods, learnt).baselines
        _on_baseline(body, sets.outcome, baselines)
    elif hasattr(sets, "spread"):
        body.add("y = " + layer(sets.spread[0] * outer, sets.centre[0] + sets.spread[0] * bias))
    else:
        body.add("y = " + layer(*map(logits._output_scores, (outer, bias))), "The log odds.")
        _probabilities(body, shape.depth)


def _auto(body: Body, columns: list[Column], models: Any) -> None:
    if isinstance(models, Models):
        write_models(body, models, columns, "y")
        return
    [links] = models.links
    for name, scores, link in zip(_SCORES, models.scores, links, strict=False):
        write_models(body, scores, columns, name)
        softened = call("soften", name, low=link.limits[0], high=link.limits[1])
        body.add(f"{name} = {literal(link.slope)} * {softened}")
    _on_baseline(body, models.outcome, [link.baseline for link in links])
