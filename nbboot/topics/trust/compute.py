"""Where not to trust the chosen model: local error, calibration and unstable decisions."""

import numpy as np

from nbboot.data.sample import Sample
from nbboot.stats.calibration import PROBABILITIES, calibration_curve, wilson
from nbboot.stats.decomposition import decide
from nbboot.stats.local_error import BINS, bin_input, local_error
from nbboot.stats.units import Units
from nbboot.study.draft import Draft
from nbboot.study.headline import Headline


def fill_local_error(draft: Draft, sample: Sample, headline: Headline, reach: float) -> None:
    x, losses = sample.x[headline.nested.rows], headline.losses
    reach *= np.sqrt(headline.held_out.units.design_effect(losses))
    edges, found = np.full((x.shape[1], BINS, 2), np.nan), []
    for column, numeric, bounds in zip(x.T, sample.layout.numeric, edges, strict=True):
        place, used = bin_input(column, numeric)
        found.append(local_error(place, losses, reach))
        bounds[: len(used)] = used
    rows, error, interval = map(np.array, zip(*found, strict=True))
    edges[rows == 0] = np.nan
    ceiling = min(sample.outputs, 2) if sample.has_classes else np.inf
    draft.put("local_rows", "input bin", rows)
    draft.put("local_error", "input bin", error)
    draft.put("local_interval", "input bin bound", np.minimum(interval, ceiling))
    draft.put("local_bounds", "input bin bound", edges)


def fill_calibration(
    draft: Draft, sample: Sample, headline: Headline, fitted: np.ndarray, reach: float
) -> None:
    """Held-out predictions make the curve, so overfitting cannot flatter it."""
    held = headline.held_out
    curve, rows = _curves(held.targets, held.prediction, held.units)
    apparent, _ = _curves(sample.targets(), fitted[None], Units(np.arange(len(sample))))
    draft.coords["probability"] = PROBABILITIES
    draft.put_outputs("calibration", "probability", curve)
    draft.put_outputs(
        "calibration_band", "probability bound", wilson(curve, rows, reach).swapaxes(1, 2)
    )
    draft.put_outputs("calibration_apparent", "probability", apparent)


def _curves(targets: np.ndarray, prediction: np.ndarray, units: Units) -> np.ndarray:
    """The curve and its effective rows, each (probability, output)."""
    by_label = [calibration_curve(y, prediction[..., k], units) for k, y in enumerate(targets.T)]
    return np.stack(by_label, axis=-1)


def fill_instability(
    draft: Draft, refits: np.ndarray, fitted: np.ndarray, threshold: float
) -> None:
    """How far (replicate, point, output) `refits` stray from the fit to all rows."""
    refits = refits[~np.isnan(refits[:, 0, 0])]
    count = len(refits) or np.nan
    flip = (decide(refits, threshold) != decide(fitted, threshold)).sum(axis=0) / count
    draft.put("instability", "point", np.abs(refits - fitted).max(axis=-1).sum(axis=0) / count)
    draft.put("flip", "point", flip)
    draft.put("flip_share", "", flip.mean())
