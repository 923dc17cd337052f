"""Which columns a run uses."""

from collections.abc import Collection, Hashable, Iterable

import numpy as np
import pandas as pd

from nbboot.checks.arguments import find_column
from nbboot.checks.columns import holds_numbers, is_identifier, is_numbering, may_number_rows
from nbboot.errors import InputError
from nbboot.words.notes import note

NEARLY_ALL = 0.9  # a count that was typed in has a few slips
SPARSEST_COUNT = 3  # a shuffled count still fills its range, even if two rows in three were removed


def split_names(written: Iterable[str], columns: Collection[Hashable] = ()) -> list[str]:
    """Names are separated by commas, unless the whole text is one of `columns`."""
    known = {str(column) for column in columns}
    lists = ([item] if item in known else item.split(",") for item in written)
    return [name if name in known else name.strip() for names in lists for name in names]


def by_role(names: dict[str, str], columns: Collection[Hashable]) -> dict[str, Hashable]:
    return {role: find_column(role, name, columns) for role, name in names.items()}


def listed_columns(
    argument: str, written: Iterable[str], columns: Collection[Hashable], roles: dict[str, Hashable]
) -> list[Hashable]:
    """The columns that were named. `roles` holds those that have another job in the run."""
    found = [find_column(argument, name, columns) for name in split_names(written, columns)]
    for role, name in roles.items():
        if name in found:
            raise InputError(f"{argument} holds {name!r}, the {role} column. Take it out.")
    return list(dict.fromkeys(found))


def in_use(
    argument: str, written: Collection[str], roles: dict[str, str], columns: list[str]
) -> list[str] | None:
    """The columns that a list and the roles name, or None if no list was given."""
    if not written:
        return None
    found = by_role(roles, columns)
    return list(map(str, [*found.values(), *listed_columns(argument, written, columns, found)]))


def usable_inputs(
    frame: pd.DataFrame, taken: Collection[Hashable], drops_rows: bool = True
) -> tuple[list[Hashable], list[str]]:
    """Every other column that can be an input, and a note on each that cannot.

    `drops_rows` says that a row with an empty input will be dropped.
    """
    faults = {
        name: _fault(str(name), values, drops_rows)
        for name, values in frame.items()
        if name not in taken
    }
    notes = list(filter(None, faults.values()))
    inputs = [name for name, why in faults.items() if not why]
    if not inputs:
        remedy = "Give a table with at least one input beside the target."
        raise InputError(" ".join(["The table has no input column.", *notes, remedy]))
    return inputs, notes


def _fault(name: str, values: pd.Series, drops_rows: bool) -> str | None:
    filled = values.dropna()
    if filled.empty:
        return note("empty_input", column=name)
    if values.dtype.kind in "mMb":
        return None
    if holds_numbers(filled):
        counts = _numbers_rows(name, filled.to_numpy(dtype=float), len(values))
        return note("row_numbers", column=name) if counts else None
    distinct = filled.astype(str).nunique()
    if distinct > len(filled) / 2:
        return note("row_names", column=name, count=distinct, rows=len(filled))
    if drops_rows and len(filled) < len(values) / 2:  # remarks, whose gaps would cost most rows
        return note("sparse_text", column=name, count=len(filled), rows=len(values))
    return None


def _numbers_rows(name: str, values: np.ndarray, rows: int) -> bool:
    """In a sorted table, a row's number gives its target away."""
    if (values != np.rint(values)).any():
        return False
    if is_identifier(name):
        return len(np.unique(values)) > rows / 2
    # "index" or "obs" may be a measurement, so it must also behave as a count does.
    if len(np.unique(values)) < NEARLY_ALL * rows:
        return False
    if not may_number_rows(name):  # "cell number" rises too, but not one by one
        return is_numbering(name) and bool(np.ptp(values) * NEARLY_ALL <= rows)
    steps = np.diff(values)
    in_order = max((steps > 0).mean(), (steps < 0).mean()) >= NEARLY_ALL if len(steps) else False
    return bool(in_order or np.ptp(values) <= SPARSEST_COUNT * rows)
