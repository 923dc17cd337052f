"""Would more data help? The learning curve, and the gain expected at twice the rows."""

import numpy as np

from nbboot.populations.splits import Splits, thin
from nbboot.stats.decomposition import squared_loss
from nbboot.stats.units import mean_of_known
from nbboot.study.cross_validation import predict_held_out
from nbboot.study.inquiry import Inquiry
from nbboot.study.study import Study

SHARES = (0.25, 0.35, 0.5, 0.7)


def _splits(study: Study) -> Splits:
    return study.folds.splits.first(study.plan.learning_repeats)


def plan(inquiry: Inquiry) -> None:
    inquiry.study.expect(0, len(SHARES) * len(_splits(inquiry.study)))


def fill(inquiry: Inquiry) -> None:
    draft, outer = inquiry.draft, inquiry.outer
    study, fitter = outer.study, outer.study.at_level(outer.chosen)
    targets, whole = study.sample.targets(), _splits(study)
    curve = {_mean_rows(whole): (1.0, outer.losses[outer.chosen])}
    for share in SHARES:
        splits = thin(study.sample, whole, share, study.rng("learning curve"))
        prediction = predict_held_out(study.refits, f"learning {share}", fitter, splits)[0]
        losses = mean_of_known(squared_loss(targets, prediction), axis=0)[outer.scored]
        if not np.isnan(losses).any():
            curve.setdefault(_mean_rows(splits), (share, losses))
    sizes = sorted(curve)
    losses = np.array([curve[size][1] for size in sizes])
    draft.coords["size"] = sizes
    draft.put(learning_curve=losses.mean(axis=1))
    draft.put(learning_se=outer.units.standard_error(losses))
    shares, bounds = draft.variables["share"], draft.variables["share_interval"]
    relative = np.array(sizes) / len(study.sample)
    gain = _gain(relative, losses.mean(axis=1), bounds, shares, inquiry.memorises)
    draft.put_estimate("gain", gain)


def _mean_rows(splits: Splits) -> int:
    return round(float(splits.training(range(len(splits.train))).sum(axis=1).mean()))


def _gain(
    sizes: np.ndarray,
    curve: np.ndarray,
    share_bounds: np.ndarray,
    parts: np.ndarray,
    by_heart: bool,
) -> np.ndarray:
    """The estimate and its bounds; `sizes` are shares of the rows at hand.

    Variance falls about as 1 / rows, so twice the rows remove half of it. The cube and the curve
    each measure it: the cube steadily but at the observed inputs, the curve noisily on new ones.
    More rows can also pay for a richer model, which removes some of the bias. A model that learns
    its rows `by_heart`, as a full tree does, may keep its variance at any size; the curve tells.
    """
    from_cube = parts[1] / (parts.sum() or 1) / 2
    slopes = (curve[:-1] - curve[-1]) / (1 / sizes[:-1] - 1 / sizes[-1])
    from_curve = slopes[-2:].min() / (curve[-1] or 1) / 2 if len(slopes) else from_cube
    from_curve = float(np.clip(from_curve, 0, 4 * from_cube + 0.05))
    estimate = min((from_cube + np.clip(from_curve, from_cube, 3 * from_cube)) / 2, 0.5)
    if by_heart:
        estimate = min(estimate, from_curve)
    low = min(share_bounds[1, 0] / 2, from_curve) / 2
    high = 1.5 * max(share_bounds[1, 1] / 2, from_curve) + min(share_bounds[0, 1], 3 * estimate) / 2
    return np.array([estimate, min(low, estimate), min(high, 0.95)])
