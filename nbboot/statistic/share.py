"""The share of one label, such as "yes", in a column."""

from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.columns import holds_numbers, sorted_values
from nbboot.errors import InputError, suggest

# Each word for yes, with its no. True and 1 are among them, as text.
_YES_AND_NO = {"yes": "no", "y": "n", "true": "false", "1": "0"}


def _word(label: Any) -> str:
    """Letter case tells "Aa" from "aa", but not "Yes" from "yes"."""
    text = str(label).strip().removesuffix(".0")
    return text.lower() if text.lower() in (*_YES_AND_NO, *_YES_AND_NO.values()) else text


def holds_labels(column: pd.Series) -> bool:
    """Whether the column has no mean but a share: true and false, or text with a clear yes."""
    if column.dtype.kind in "mM" or (holds_numbers(column) and column.dtype != "category"):
        return False
    words = set(map(_word, sorted_values(column)))
    return len(words) <= 2 or "yes" in words


def code_label(column: pd.Series, positive: Any) -> tuple[np.ndarray, str]:
    """1 where the column holds the label to count and 0 elsewhere, and that label as text."""
    labels = sorted_values(column)
    spellings = {_word(label): str(label).strip() for label in reversed(labels)}
    if positive is None:
        wanted = _default_word(spellings, labels)
    else:
        wanted = _word(positive)
        # A label that no row holds has a share of 0, unless it is misspelt.
        unused = column.cat.categories if column.dtype == "category" else ()
        possible = {*spellings, *map(_word, unused)}
        for pair in _YES_AND_NO.items():
            possible |= set(pair) if set(spellings) <= set(pair) else set()
        if wanted not in possible:
            raise InputError(f"positive={positive!r} is not a label. {suggest(positive, labels)}")
    counted = column.isin([label for label in labels if _word(label) == wanted])
    return counted.to_numpy(dtype=float), spellings.get(wanted, wanted)


def _default_word(spellings: dict[str, str], labels: tuple[Any, ...]) -> str:
    for yes, no in _YES_AND_NO.items():
        if set(spellings) <= {yes, no}:
            return yes
    if "yes" in spellings:
        return "yes"
    if len(spellings) <= 2:
        return _word(labels[-1])
    raise InputError(
        f"statistic='share' counts one label, and the data hold {len(spellings):,}. "
        "Name the one to count with positive."
    )
