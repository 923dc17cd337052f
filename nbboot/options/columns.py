"""Which columns a run uses."""

from collections.abc import Collection, Hashable, Iterable

import pandas as pd

from nbboot.checks.arguments import find_column
from nbboot.checks.columns import holds_numbers
from nbboot.errors import InputError


def split_names(written: Iterable[str], columns: Collection[Hashable] = ()) -> list[str]:
    """Names are separated by commas, unless the whole text is one of `columns`."""
    known = {str(column) for column in columns}
    lists = ([item] if item in known else item.split(",") for item in written)
    return [name if name in known else name.strip() for names in lists for name in names]


def by_role(names: dict[str, str], frame: pd.DataFrame) -> dict[str, Hashable]:
    return {role: find_column(role, name, frame.columns) for role, name in names.items()}


def listed_columns(
    argument: str, written: Iterable[str], frame: pd.DataFrame, roles: dict[str, Hashable]
) -> list[Hashable]:
    """The columns that were named. `roles` holds those that have another job in the run."""
    names = split_names(written, frame.columns)
    found = [find_column(argument, name, frame.columns) for name in names]
    for role, name in roles.items():
        if name in found:
            raise InputError(f"{argument} holds {name!r}, the {role} column. Take it out.")
    return list(dict.fromkeys(found))


def in_use(
    argument: str, written: Collection[str], roles: dict[str, str], frame: pd.DataFrame | None
) -> list[str] | None:
    """The named columns, checked against `frame` if there is one. None if no list was given."""
    if frame is None:
        names = [*roles.values(), *split_names(written)]
    else:
        found = by_role(roles, frame)
        names = list(map(str, [*found.values(), *listed_columns(argument, written, frame, found)]))
    return names if written else None


def usable_inputs(
    frame: pd.DataFrame, taken: Collection[Hashable]
) -> tuple[list[Hashable], list[str]]:
    """Every other column that can be an input, and a note on each that cannot."""
    faults = {name: _fault(values) for name, values in frame.items() if name not in taken}
    notes = [f"Left out the column {name!r}, which {why}." for name, why in faults.items() if why]
    inputs = [name for name, why in faults.items() if not why]
    if not inputs:
        remedy = "Give a table with at least one input beside the target."
        raise InputError(" ".join(["The table has no input column.", *notes, remedy]))
    return inputs, notes


def _fault(values: pd.Series) -> str | None:
    filled = values.dropna()
    if filled.empty:
        return "is empty"
    if values.dtype.kind in "mMb" or holds_numbers(filled):
        return None
    distinct = filled.astype(str).nunique()
    if distinct > len(filled) / 2:
        return f"holds text that names the rows ({distinct:,} values in {len(filled):,} rows)"
    if len(filled) < len(values) / 2:  # remarks, for whose gaps most rows would be dropped
        return f"holds text in only {len(filled):,} of {len(values):,} rows"
    return None
