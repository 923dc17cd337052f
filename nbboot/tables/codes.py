"""Read codes such as -999 as missing."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from nbboot.checks.codes import likely_codes

KEEP = "keep_codes=True (--keep-codes)"


def blank_codes(frame: pd.DataFrame, used: Collection[str], notes: list[str]) -> None:
    """Empty the codes in `frame`. One that is repeated in any column counts in every column."""
    numbers = {
        str(name): column.to_numpy(dtype=float, na_value=np.nan)
        for name, column in frame.select_dtypes("number", exclude="timedelta").items()
    }
    likely = {name: likely_codes(values) for name, values in numbers.items()}
    repeated = {
        code
        for name, codes in likely.items()
        for code in codes
        if np.count_nonzero(numbers[name] == code) > 1
    }
    for name, own in likely.items():
        codes = sorted({*own, *(code for code in repeated if _lies_below(code, numbers[name]))})
        if not repeated.isdisjoint(codes):
            coded = np.isin(numbers[name], codes)
            frame[name] = frame[name].mask(coded)
            written = " or ".join(f"{code:.10g}" for code in codes)
            note = (
                f"In {name!r}, a code of {written} lies far outside the other values, and was read "
                f"as missing in {coded.sum():,} of {len(coded):,} rows. {KEEP} keeps such values."
            )
        elif codes:
            note = (
                f"An extreme value in {name!r} looks like a code for missing, but occurs only "
                "once, and was read as a number. If it is such a code, empty that cell."
            )
        if codes and name in used:
            notes.append(note)


def _lies_below(code: float, values: np.ndarray) -> bool:
    """Whether a negative code, known from another column, stands well below this one's values."""
    rest = values[values != code]
    return bool(code < 0 and len(rest) < len(values) and not (rest < code / 2).any())
