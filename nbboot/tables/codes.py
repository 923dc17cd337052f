"""Numbers that stand for a missing value, such as -999."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from nbboot.checks.columns import likely_codes
from nbboot.words.notes import note


def blank_codes(
    frame: pd.DataFrame, used: Collection[str], notes: list[str]
) -> dict[str, list[float]]:
    """Empty and give each column's codes. One that is repeated anywhere counts everywhere."""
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
    blanked = {}
    for name, own in likely.items():
        codes = sorted({*own, *(code for code in repeated if lies_below(code, numbers[name]))})
        if not repeated.isdisjoint(codes):
            coded = np.isin(numbers[name], codes)
            frame[name], blanked[name] = frame[name].mask(coded), codes
            if name in used:
                notes.append(code_note(name, codes, coded))
        elif codes and name in used:
            notes.append(note("lone_code", column=name))
    return blanked


def code_note(column: str, codes: list[float], coded: np.ndarray) -> str:
    written, count = [f"{code:.10g}" for code in codes], int(coded.sum())
    return note("missing_code", column=column, codes=written, count=count, rows=len(coded))


def lies_below(code: float, values: np.ndarray) -> bool:
    """Whether a negative code, known from another column, stands well below this one's values."""
    rest = values[values != code]
    return bool(code < 0 and len(rest) < len(values) and not (rest < code / 2).any())
