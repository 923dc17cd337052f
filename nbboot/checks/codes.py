"""Numbers such as -999 that stand for a missing value."""

import re

import numpy as np

# Runs of one digit (9999, 8888, 999.9), their neighbours (9998, -97) and the ends of integer types.
SPELLING = re.compile(
    r"-?(?:9+[6-9](?:\.9+)?|9{3,}0|([678])\1+(?:\.\1+)?|3276[78]|65535|214748364[78])"
    r"|-(?:[789]|9\.9+|9{3,}\.25|([1-5])\2{2,})|([1-5])\3{3,}"
)
FILL_VALUE = 1e20  # instruments write a huge number, such as 9.97e36, where they have none
FILL_TIMES = 1e9  # but only this far beyond the rest is it more than a large measurement
TIMES_LARGER = 2  # 999 is a price among prices up to 600, and a code among ages
TAIL_LENGTHS = 4  # a long tail throws up a few values this many of its own lengths further out
PILE = 5  # but it does not hit one far value this often
ODD_SPANS = 5  # a value with no telltale spelling, such as -200, must lie this many ranges out
MEASURED_VALUES = 10  # with fewer distinct values, a column is a scale or a list of settings


def missing_codes(values: np.ndarray) -> list[float]:
    """The codes for missing in one column, in rising order. At least one of them is repeated."""
    codes = likely_codes(values)
    return codes if any(np.count_nonzero(values == code) > 1 for code in codes) else []


def likely_codes(values: np.ndarray) -> list[float]:
    """The values that look like a code and lie far outside the rest, even if they occur once."""
    values = np.asarray(values, dtype=float)
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    low, high = _suspects(distinct), _suspects(distinct[::-1])
    if not low and _is_odd_negative(distinct, counts):
        return [float(distinct[0]), *likely_codes(values[values != distinct[0]])]
    suspects = {*range(low), *range(len(distinct) - high, len(distinct))}
    # A suspect that proves near widens the rest, which may bring the next one near too.
    while suspects and len(suspects) < len(distinct):
        rest = np.delete(distinct, list(suspects)), np.delete(counts, list(suspects))
        far = {place for place in suspects if _is_far(distinct[place], counts[place], *rest)}
        if far == suspects:
            return [float(distinct[place]) for place in sorted(far)]
        suspects = far
    return []


def _suspects(ordered: np.ndarray) -> int:
    """How many of the first values are spelt as codes are."""
    for place, value in enumerate(ordered):
        # Seven digits undo the rounding of a 32-bit float.
        spelt = f"{value:.0f}" if value == np.rint(value) else f"{value:.7g}"
        if abs(value) < FILL_VALUE and not SPELLING.fullmatch(spelt):
            return place
    return len(ordered)


def _is_odd_negative(distinct: np.ndarray, counts: np.ndarray) -> bool:
    """A pile at one negative whole number, far below the measurements and below zero."""
    if len(distinct) <= MEASURED_VALUES or counts[0] < PILE or distinct[0] % 1:
        return False
    floor = min(distinct[1], 0)
    return bool(floor - distinct[0] >= ODD_SPANS * (max(distinct[-1], 0) - floor))


def _is_far(code: float, count: int, rest: np.ndarray, counts: np.ndarray) -> bool:
    """`rest` holds the other distinct values in rising order, and `counts` how often each is."""
    if abs(code) >= FILL_VALUE:
        return bool(len(rest) > MEASURED_VALUES and abs(code) / FILL_TIMES > np.abs(rest).max())
    if code <= -99 and rest[0] >= 0 and (len(rest) > 1 or code < -99):
        return True  # the sign alone sets it apart, however large the rest are
    if len(rest) < 2 or (code > 0 and _are_prices(rest)):
        return False
    if code < 0:
        code, rest, counts = -code, -rest[::-1], counts[::-1]
        spans = 0.5  # nothing real is often -99, so it need not lie as far out as 99
    else:
        spans = 1.0 if "99" in f"{code:f}" else 3.0  # 77 and 98 are everyday numbers
    gap = code - rest[-1]
    if code < TIMES_LARGER * rest[-1] or gap < spans * (rest[-1] - rest[0]):
        return False
    median = rest[np.searchsorted(np.cumsum(counts), counts.sum() / 2)]
    return bool(count >= PILE or gap >= TAIL_LENGTHS * (rest[-1] - median))


def _are_prices(rest: np.ndarray) -> bool:
    """Among 19, 49 and 199, or 4.99 and 9.99, one more run of nines is no surprise."""
    paid = rest[rest > 0][-MEASURED_VALUES:]
    return sum(f"{value:.7g}".endswith("9") for value in paid) > max(1, 0.7 * len(paid))
