"""Fill the cube (replicate, complexity, point) and split its error into three parts."""

from dataclasses import replace

import numpy as np

from nbboot.checks import limits
from nbboot.engine.refits import Draws
from nbboot.stats.decomposition import Moments, decide, monte_carlo_errors, squared_loss
from nbboot.stats.units import mean_of_known
from nbboot.study.inquiry import Inquiry
from nbboot.study.points import Surface
from nbboot.study.study import Study

# The refits that are also drawn as curves.
CURVES = 30


def plan_cube(inquiry: Inquiry) -> None:
    """Refuse a cube that would not fit in memory, and announce its fits."""
    study, points = inquiry.study, len(inquiry.points.x)
    replicates, levels = study.plan.replicates, len(study.levels)
    limits.require_memory(
        8.0 * replicates * levels * points * study.sample.outputs,
        f"A cube of {replicates:,} replicates, {levels} levels and {points:,} points",
        "Lower replicates, or give fewer levels or points.",
    )
    study.expect(replicates + _restarts(study))


def fill_cube(inquiry: Inquiry, draws: Draws, truth: Surface, noise: np.ndarray) -> np.ndarray:
    """Return the (level, part) means over the points, at which `noise` is given."""
    draft, study, points, fitted = inquiry.draft, inquiry.study, inquiry.points, inquiry.fitted
    draws = replace(draws, at=points.x)
    prediction, curves, moments = _refit(inquiry, draws)
    bias2, variance = moments.split(truth.points)
    study.require(not np.isnan(variance).all(), "to any resample")

    draft.settings["replicates"] = len(prediction)
    draft.coords.update(replicate=np.arange(len(prediction)), point=np.arange(len(points.x)))
    draft.coords["input"] = study.sample.layout.names
    draft.put(prediction=prediction, fitted=fitted.points, truth=truth.points)
    draft.put(noise=noise, bias2=bias2, variance=variance, expected_loss=bias2 + variance + noise)
    errors = np.array([monte_carlo_errors(one, truth.points) for one in prediction.swapaxes(0, 1)])
    draft.put(bias2_se=errors[:, 0], variance_se=errors[:, 1])
    draft.put(x=points.x, extrapolated=points.extrapolated, curve_x=points.steps)
    draft.put(
        curves=points.on_steps(curves),
        curve_fitted=points.on_steps(fitted.grid),
        curve_truth=points.on_steps(truth.grid),
    )
    if points.rows is not None:
        draft.put(point_row=study.sample.rows[points.rows])
    if _restarts(study):
        start = np.minimum(_variance_of_start(study, draws, prediction), variance)
        draft.put(variance_start=start, variance_data=variance - start)
    terms = study.sample.outcome.zero_one(prediction, truth.points, inquiry.asked.threshold)
    if terms is not None:
        draft.put(zero_one=_noise_capped(inquiry, terms))
    return mean_parts(bias2, variance, noise)


def _noise_capped(inquiry: Inquiry, terms: np.ndarray) -> np.ndarray:
    """(level, term). At the rows, the noise is no more than the error rate that was reached."""
    threshold = inquiry.asked.threshold
    if inquiry.asked.cross_validates and inquiry.points.rows is not None:
        held = inquiry.headline.held_out
        reached = np.mean(decide(held.prediction, threshold) != decide(held.targets, 0.5))
        terms[:, 2:] -= np.maximum(terms[:, 2:3] - reached, 0)
    return terms


def mean_parts(bias2: np.ndarray, variance: np.ndarray, noise: np.ndarray) -> np.ndarray:
    return np.column_stack([bias2.mean(axis=1), variance.mean(axis=1), [noise.mean()] * len(bias2)])


def _refit(inquiry: Inquiry, draws: Draws) -> tuple[np.ndarray, np.ndarray, Moments]:
    """Every refit at the points, the first few on the grid too, and the moments of the former."""
    study, points, fitted = inquiry.study, inquiry.points, inquiry.fitted
    replicates, size = study.plan.replicates, len(points.x)
    shown = min(replicates, CURVES)
    prediction = np.empty((replicates, *fitted.points.shape))
    curves, moments = np.empty((shown, *fitted.grid.shape)), Moments()
    with_grid = replace(draws, at=np.concatenate([points.x, points.grid]))
    stages = ("curves", with_grid, range(shown)), ("cube", draws, range(shown, replicates))
    for name, requests, numbers in stages:
        for chunk, values in study.refits.run(name, study.fitter, requests, numbers):
            prediction[chunk.start : chunk.stop] = values[:, :, :size]
            moments.add(values[:, :, :size])
            if name == "curves":
                curves[chunk.start : chunk.stop] = values[:, :, size:]
    return prediction, curves, moments


def _restarts(study: Study) -> int:
    replicates = study.plan.replicates
    return min(replicates, max(5, replicates // 10)) if study.fitter.random_start else 0


def _variance_of_start(study: Study, draws: Draws, prediction: np.ndarray) -> np.ndarray:
    """Two fits to the same data differ by their starts alone: half their squared gap."""
    again = study.refits.run(
        "restarts", study.fitter, replace(draws, restart=True), range(_restarts(study))
    )
    gaps = [squared_loss(prediction[chunk.start : chunk.stop], values) for chunk, values in again]
    return mean_of_known(np.concatenate(gaps) / 2, axis=0)
