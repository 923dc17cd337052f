"""What a column's values and name say: numbers, codes for missing, identifiers or a constant."""

import re
import unicodedata
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.limits import LARGEST
from nbboot.errors import InputError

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

# English, and the commonest words of Spanish, German and French.
_THINGS = """
    subject subj participant patient person individual respondent student pupil child employee
    customer client user member donor volunteer animal mouse rat cow bird fish plant tree specimen
    sample case record rec row line obs observation entry item serial seq sequence ref reference
    group cluster stratum block batch lot plot site station centre center clinic hospital ward
    school household family litter cage tank pen plate well farm herd team store room device run
    sujeto paciente muestra caso fila registro grupo lote parcela
    proband probe fall zeile gruppe sujet échantillon cas ligne groupe
"""
THINGS = frozenset(_THINGS.split())
# These name things too, but where they count up they may well be inputs, as a trial is in learning.
_OTHER_THINGS = """
    trial session visit unit class classroom pair twin dyad couple cohort replicate rep arm country
    region district county village town city firm company shop branch lab laboratory machine
    operator rater judge observer teacher doctor mother dam sire dog cat pig sheep horse chick nest
    colony field transect quadrat strain variety subjects participants patients groups plots
    teilnehmer versuchsperson participante
"""
OTHER_THINGS = frozenset(_OTHER_THINGS.split())
# A number or an index of one of these measures something, even where it counts up.
_MEASURES = """
    year quarter month week day hour minute second time period season date age dose cycle step
    epoch iteration generation visit session atomic mass price
"""
MEASURES = frozenset(_MEASURES.split())
IDENTIFIERS = frozenset({"id", "uid", "pid", "identifier", "key", "rowname", "rownames", "seqn"})
NUMBERINGS = frozenset(
    {"no", "nr", "num", "number", "nummer", "numero", "número", "numéro", "nro", "#", "code"}
    | {"index", "idx", "sno", "slno", "srno", "nbr", "sn"}
)
FILLERS = frozenset({"s", "sl", "sr", "lfd", "study", "test", "de", "name", "names", "col"})
AMOUNTS = frozenset({"per", "of", "n"})  # "cost per case" and "No. of plot" measure something
# What pandas, R and this reader call a column that has no name.
BLANK = re.compile(r"|unnamed: ?[\d.]+|\.\.\.\d+|column \d+_*|level_0|__index_level_\d__|_n_?")
GLUED = re.compile(r"(.+?)(id|no|nr|num|number|nummer)")

# A few operations on numbers of a value's own size move it by at most this many last places.
LAST_PLACES = 8
# The most that cancelling larger numbers leaves behind, by the bytes of a float: in double
# precision, that is from numbers up to a million.
CANCELLED = {8: 1e-9, 4: 1e-5}
# What cancelling leaves has few significant bits, where a measured difference has dozens.
ERROR_BITS = 10


def holds_numbers(column: pd.Series) -> bool:
    kinds = ("floating", "integer", "mixed-integer-float", "decimal")
    known = column.dropna() if column.dtype == object else column  # skipna overlooks NaT
    return pd.api.types.infer_dtype(known, skipna=True) in kinds


def sorted_values(column: pd.Series) -> tuple[Any, ...]:
    """The distinct values as plain Python objects: numbers by size, anything else as text."""
    values = pd.Series(column.dropna().unique()).astype(object)
    return tuple(sorted(values.tolist(), key=None if holds_numbers(values) else str))


def check_one_target(columns: int) -> None:
    if columns > 1:
        raise InputError(
            f"y holds {columns} target columns, and nbboot predicts one. Run one at a time. If "
            "they are the 0/1 columns of one class, give a single column of labels instead."
        )
    if not columns:
        raise InputError("y has no column. Give one value a row.")


def numbers_in(what: str, column: pd.Series, rows: np.ndarray) -> np.ndarray:
    """`rows` are the cells' places in the user's table."""
    if column.dtype.kind in "mM":
        raise InputError(
            f"{what} holds dates or durations, whose errors would have no unit. "
            "Give numbers, such as days."
        )
    try:
        values = np.asarray(column.to_numpy(dtype=float))
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must hold numbers ({error}).") from error
    check_finite(what, values, rows)
    return values


def require_all(
    what: str, values: np.ndarray, rows: np.ndarray, valid: np.ndarray, rule: str
) -> None:
    if not valid.all():
        place = valid.argmin()
        raise InputError(f"{what} holds {values[place]:g} in row {rows[place] + 1:,}. {rule}")


def check_finite(what: str, values: np.ndarray, rows: np.ndarray) -> None:
    bad = np.flatnonzero(~(np.abs(values) <= LARGEST))
    if not len(bad):
        return
    value, row = values[bad[0]], rows[bad[0]] + 1
    if np.isfinite(value):
        raise InputError(f"{what} is {value:g} in row {row}; the limit is {LARGEST:g}. Rescale it.")
    kind = "missing" if np.isnan(value) else f"infinite ({value})"
    raise InputError(f"{what} is {kind} in row {row}. Correct that value or remove the row.")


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


def names_things(name: str) -> bool:
    """True of `subject`, `Group code` and `zip_code`, but not of `subject age`."""
    words = _words(name)
    if not words or AMOUNTS.intersection(words):
        return False
    named = THINGS | OTHER_THINGS | (NUMBERINGS - {"index", "number"})
    return is_identifier(name) or words[-1] in named


def is_identifier(name: str) -> bool:
    """True of `id`, `PassengerId` and `Case #`, which can be nothing else."""
    words = _words(name)
    if not words or AMOUNTS.intersection(words):
        return False
    numbered = not THINGS.isdisjoint(words) and not NUMBERINGS.isdisjoint(words)
    return words[-1] in IDENTIFIERS or words[0] == "id" or (numbered and may_number_rows(name))


def may_number_rows(name: str) -> bool:
    """True of a blank name, `No.`, `index` and `obs`, but not of `price index` or `week no`."""
    if BLANK.fullmatch(name.strip().casefold()):
        return True
    words = set(_words(name)) - FILLERS
    return bool(words) and words <= THINGS | NUMBERINGS | IDENTIFIERS


def is_numbering(name: str) -> bool:
    """True of `Flower no.` and `image index`, but not of `week no` or `No. of children`."""
    words = set(_words(name))
    return not NUMBERINGS.isdisjoint(words) and words.isdisjoint(AMOUNTS | MEASURES)


def words_of(name: Hashable) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    plain = "".join(c for c in unicodedata.normalize("NFD", spaced) if not unicodedata.combining(c))
    return re.findall(r"[^\W\d_]+", plain.casefold())


def _words(name: str) -> list[str]:
    spelt = re.sub(r"№|\b[Nn][°º]|^[Ss]/[Nn]$", " no ", name)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", spelt)
    words: list[str] = []
    for word in re.findall(r"[^\W\d_]+|#", spaced.casefold()):
        glued = GLUED.fullmatch(word)
        words += glued.groups() if glued and glued[1] in THINGS else [word]
    return words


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
