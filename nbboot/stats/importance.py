"""An input's importance and its effect, from held-out predictions."""

import numpy as np

from nbboot.stats.units import Units

# A stretch's spread of misses is pulled toward that of all rows, as if by this many more rows.
POOLED_ROWS = 4
# Relative to the target's variance, a loss or a change below this is rounding.
ROUNDING = 1e-16


def importance(
    targets: np.ndarray, own: np.ndarray, without: np.ndarray, units: Units, critical: float
) -> np.ndarray:
    """The share by which the loss of `without` exceeds that of `own`, and its two bounds.

    All three are (row, output). The share is a product: how far the input moves the predictions,
    over the loss, times how well the targets bear those moves out. Only the second factor decides
    the sign, and it is far steadier than the difference of two losses, which a few rows can carry.
    """
    scale = np.abs(targets - targets.mean(axis=0)).max() or 1.0
    move, miss = (own - without) / scale, (targets - own) / scale
    moves, losses = np.square(move).sum(axis=1), np.square(miss).sum(axis=1) + ROUNDING
    if moves.mean() <= ROUNDING:
        return np.zeros(3)
    size, products = moves.mean() / losses.mean(), (move * miss).sum(axis=1)
    slope = products.sum() / moves.sum()
    # A unit that makes most of the moves hides its own miss, so each is left out in turn.
    others = (moves.sum() - units.sums(moves)).clip(1e-6 * moves.sum())
    slope_se = np.linalg.norm(units.sums(products - slope * moves) / others)
    slope_se = max(slope_se, np.sqrt(losses.mean() / moves.sum() / move.shape[1]) / 2)
    size_se = float(units.standard_error(moves / moves.mean() - losses / losses.mean()))
    return np.asarray(size * _scaled(1 + 2 * slope, 2 * critical * slope_se, critical * size_se))


def _scaled(value: float, half: float, log_half: float) -> np.ndarray:
    """`value` ± `half`, widened for a positive factor that is known to within ± `log_half`."""
    bounds = []
    for bound in (value - half, value + half):
        if bound * value > 0:
            step = np.log(bound / value)
            bounds.append(value * np.exp(np.copysign(np.hypot(step, log_half), step)))
        else:
            bounds.append(bound)
    return np.array([value, *bounds])


def stretch_means(values: np.ndarray, stretch: np.ndarray, count: int) -> np.ndarray:
    """(stretch, output) from (row, output); NaN for a stretch with none of the rows."""
    rows = np.bincount(stretch + 1, minlength=count + 1)[1:]
    sums = [np.bincount(stretch + 1, output, count + 1)[1:] for output in values.T]
    return np.asarray(np.transpose(sums / np.where(rows, rows, np.nan)))


def stretch_errors(misses: np.ndarray, stretch: np.ndarray, count: int, units: Units) -> np.ndarray:
    """(stretch, output): the standard error of the mean target in each stretch."""
    rows = np.bincount(stretch + 1, minlength=count + 1)[1:, None]
    scale = np.abs(misses).max() or 1.0
    squares = np.square(misses / scale)
    own = np.nan_to_num(stretch_means(squares, stretch, count))
    variance = (rows * own + POOLED_ROWS * squares.mean(axis=0)) / (rows + POOLED_ROWS)
    alike = max(units.correlation(output) for output in misses.T)
    # The chance that two rows of a stretch are of one unit, and so tell less than two would.
    together = [
        np.square(np.bincount(units.codes[stretch == code])).sum() for code in range(count)
    ] / np.square(rows[:, 0].clip(1))
    share = (1 - alike) / rows.clip(1) + alike * together[:, None]
    return np.asarray(scale * np.sqrt(variance * share))
