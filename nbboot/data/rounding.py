"""Tell a column that is constant up to rounding error from one with small real differences."""

import numpy as np

# A few operations on numbers of a value's own size move it by at most this many last places.
LAST_PLACES = 8
# The most that cancelling larger numbers leaves behind, by the bytes of a float: in double
# precision, that is from numbers up to a million.
CANCELLED = {8: 1e-9, 4: 1e-5}
# What cancelling leaves has few significant bits, where a measured difference has dozens.
ERROR_BITS = 10


def blurred_value(values: np.ndarray, precision: type[np.floating]) -> tuple[float, float] | None:
    """The value that most of a column holds up to rounding error, and how far that error goes.

    None where there is no such value, or where it is held exactly. `precision` is the float type
    in which the column was computed.
    """
    values = values[np.isfinite(values)]
    if not len(values):
        return None
    centre = float(np.quantile(values, 0.5, method="lower"))
    distance = np.abs(values - centre)
    last_places = LAST_PLACES * float(np.spacing(precision(abs(centre))))
    if abs(centre) < 2**53 and (values == np.rint(values)).all():
        return None  # counts and timestamps are exact
    for tolerance in CANCELLED[np.dtype(precision).itemsize], last_places:
        near = distance[distance <= max(tolerance, last_places)]
        errors = near[near > 0]
        if 2 * len(near) < len(values) or not len(errors):
            return None
        if np.median(_significant_bits(errors)) <= ERROR_BITS:
            return centre, float(errors.max())
    return None


def _significant_bits(values: np.ndarray) -> np.ndarray:
    mantissa = np.ldexp(np.frexp(values)[0], 53).astype(np.int64)
    return np.asarray(53 - np.log2(mantissa & -mantissa))
