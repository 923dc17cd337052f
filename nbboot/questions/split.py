"""Is the error bias, variance or noise, and would another model have less?"""

import numpy as np

from nbboot.data.sample import Sample
from nbboot.populations.base import Population
from nbboot.populations.choose import NAMES
from nbboot.stats.decomposition import decide, monte_carlo_errors
from nbboot.stats.metrics import HeldOut
from nbboot.study.answer import Answer
from nbboot.study.cube import Cube
from nbboot.study.pilot import BetterModel, Pilot, repeat_noise
from nbboot.study.study import Study

# The pilot's error may be this many times the noise before the two cannot be told apart.
SEPARABLE = 1.6
# A pilot whose error is this share of the target's variance leaves nothing to confuse.
ALL_BUT_EXACT = 1e-4
# The data show a floor if no more than this share of the noise may be pattern that is yet unfound.
FLOOR_SHOWN = 0.25


def of_cube(study: Study, cube: Cube, threshold: float, held_out: HeldOut | None = None) -> Answer:
    points, prediction, truth = cube.points, cube.prediction, cube.truth.points
    coords = {
        "replicate": np.arange(len(prediction)),
        "point": np.arange(len(points.x)),
        "input": study.sample.layout.names,
    }
    found = Answer(coords=coords, settings={"replicates": len(prediction)})
    found.put(prediction=prediction, fitted=cube.fitted.points, truth=truth)
    found.put(noise=cube.noise, bias2=cube.bias2, variance=cube.variance)
    found.put(expected_loss=cube.bias2 + cube.variance + cube.noise)
    errors = np.array([monte_carlo_errors(one, truth) for one in prediction.swapaxes(0, 1)])
    found.put(bias2_se=errors[:, 0], variance_se=errors[:, 1])
    found.put(x=points.x, extrapolated=points.extrapolated, curve_x=points.steps)
    found.put(
        curves=points.on_steps(cube.curves),
        curve_fitted=points.on_steps(cube.fitted.grid),
        curve_truth=points.on_steps(cube.truth.grid),
    )
    if points.rows is not None:
        found.put(point_row=study.sample.rows[points.rows])
    if (start := cube.variance_start) is not None:
        found.put(variance_start=start, variance_data=cube.variance - start)
    if (terms := study.sample.outcome.zero_one(prediction, truth, threshold)) is not None:
        if held_out is not None and points.rows is not None:
            # At the rows, the noise is no more than the error rate that was reached.
            reached = np.mean(
                decide(held_out.prediction, threshold) != decide(held_out.targets, 0.5)
            )
            terms[:, 2:] -= np.maximum(terms[:, 2:3] - reached, 0)
        found.put(zero_one=terms)
    return found


def of_pilot(
    study: Study, pilot: Pilot, hidden: float, asked: Population, drawn: Population
) -> Answer:
    noise, repeats = float(pilot.noise(pilot.x, pilot.fitted).mean()), repeat_noise(study.sample)
    separable = bool(pilot.error <= SEPARABLE * noise + ALL_BUT_EXACT * study.sample.y.var())
    facts = {
        "pilot": {
            **pilot.name._asdict(),
            "error": pilot.error,
            "repeat_noise": repeats and repeats[0],
            "hidden": hidden,
        },
        "fixed_inputs": drawn.keeps_inputs,
        "separable": separable,
        "noise_floor": separable and hidden <= FLOOR_SHOWN,
    }
    found = Answer(settings={"population": drawn.name, "population_repr": repr(drawn)}, facts=facts)
    if drawn is not asked:
        found.facts["refused_population"] = asked.name
    return found


def by_population(parts: dict[str, np.ndarray]) -> Answer:
    names = [name for name in ("known", *NAMES) if name in parts]
    return Answer({"split": np.array([parts[name] for name in names])}, {"population": names})


def of_chosen(
    sample: Sample, shares: np.ndarray, better: BetterModel | None, threshold: float
) -> Answer:
    found = Answer()
    found.put_estimate("share", shares)
    if better is None:
        return found
    outcome, held_out = sample.outcome, better.held_out
    metrics = (m for m in outcome.metrics(threshold) if not m.why_absent(held_out))
    figures = {metric.name: metric.held_out_value(held_out) for metric in metrics}
    figures[outcome.error_metric] = outcome.as_error(figures[outcome.loss_metric])
    found.put_estimate("shortfall", better.gain)
    found.facts["beaten_by"] = {
        "kind": better.kind,
        "performance": {name: float(v) for name, v in figures.items() if np.isfinite(v)},
    }
    return found
