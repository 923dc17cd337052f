"""A new table, read and coded as the validated one was."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.arguments import find_column
from nbboot.checks.columns import check_finite, holds_numbers
from nbboot.data.layout import UNSEEN, CellError, Input, Layout, as_frame, as_pandas
from nbboot.data.prepare import LEAST_TIMES, is_name, side_column, time_ranks
from nbboot.data.sample import Sample
from nbboot.data.subjects import same_subjects
from nbboot.errors import InputError, suggest
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.study.points import is_one_row
from nbboot.tables.later import Known, LaterTable
from nbboot.tables.reading import Reading

_TRUTHS = {"true": "1", "false": "0"}
# Marks, in its `attrs`, a table that `read_later` has been through.
IS_READ = "read_for_the_model"


def coded(trained: Sample, X: Any) -> tuple[np.ndarray, pd.Index]:
    """(row, input) and the table's index. Named columns go by name, and others by position."""
    table = as_pandas(X)
    if isinstance(table, pd.Series) and is_one_row(table, trained.layout):
        table = pd.DataFrame([table])
    x = _codes(trained.layout, _read(trained, X, _columns(trained.layout, table), {}, {})[0])
    has_index = isinstance(table, pd.DataFrame | pd.Series)
    return x, table.index if has_index else pd.RangeIndex(len(x))


def _read(
    trained: Sample,
    X: Any,
    columns: list[pd.Series],
    side: dict[str, pd.Series],
    validated: Mapping[str, Any],
) -> tuple[list[pd.Series], dict[str, pd.Series]]:
    attrs = X.attrs if isinstance(X, pd.DataFrame | pd.Series) else {}
    if attrs.get(IS_READ):
        return columns, side
    own = attrs.get("reading")
    later = LaterTable(trained.reading, own.of(X) if isinstance(own, Reading) else own)
    return read_later(later, trained, columns, side, validated)


def _codes(layout: Layout, columns: list[pd.Series]) -> np.ndarray:
    return np.column_stack([_code(*pair) for pair in zip(layout.inputs, columns, strict=True)])


def read_later(
    later: LaterTable,
    trained: Sample,
    columns: list[pd.Series],
    side: dict[str, pd.Series],
    validated: Mapping[str, Any],
) -> tuple[list[pd.Series], dict[str, pd.Series]]:
    """The inputs, and any of y, groups and time. `validated` names the last two as they were."""
    pairs: dict[int | str, tuple[pd.Series, Known]] = {}
    for place, item in enumerate(trained.layout.inputs):
        kind = {"M": "date", "m": "duration"}.get(item.dtype.kind, "number")
        known = Known(str(item.name), kind, values=trained.x[:, place])
        if item.categories is not None:
            known = Known(known.name, "label", item.categories)
        if not item.is_blank:
            pairs[place] = columns[place], known
    for role, column in side.items():
        if role == "y" and trained.labels:
            pairs[role] = column, Known(trained.target, "label", trained.labels)
        elif role == "y":
            pairs[role] = column, Known(trained.target, "number", values=trained.y)
        elif role == "time" or later.first or later.lines is not None:
            name = str(validated.get(role) or column.name)
            pairs[role] = column, Known(name, "time" if role == "time" else "label")
    read = dict(zip(pairs, later.read(list(pairs.values())), strict=True))
    inputs = [read.get(place, column) for place, column in enumerate(columns)]
    return inputs, {role: read.get(role, column) for role, column in side.items()}


def _columns(layout: Layout, table: Any) -> list[pd.Series]:
    if isinstance(table, pd.DataFrame) and layout.from_frame:
        return [as_frame(table[[name]]).iloc[:, 0] for name in column_names(layout, table.columns)]
    frame = as_frame(table)
    if isinstance(table, pd.DataFrame) and set(layout.names) <= set(frame.columns):
        frame = frame[layout.names]
    if frame.shape[1] != len(layout.inputs):
        raise InputError(
            f"X has {frame.shape[1]} columns and the model has {len(layout.inputs)} inputs "
            f"({', '.join(layout.names[:12])}). Give one row a case and one column an input."
        )
    return [column for _, column in frame.items()]


def column_names(layout: Layout, columns: Sequence[Hashable] | pd.Index) -> list[Hashable]:
    """What a table with these columns calls each input."""
    exact = {item.name for item in layout.inputs} & set(columns)
    spare = [name for name in dict.fromkeys(columns) if name not in exact]
    found, missing = [], []
    for item in layout.inputs:
        try:
            found.append(item.name if item.name in exact else find_column("X", item.name, spare))
        except InputError:
            missing.append(item.name)
    if missing:
        hint = suggest(missing[0], spare)
        raise InputError(
            f"The table has no column {', '.join(map(repr, missing))}, which the model needs. "
            f"{hint if hint.startswith('Did') else ''} Add or rename it.".replace("  ", " ")
        )
    return found


def _code(item: Input, column: pd.Series) -> np.ndarray:
    if item.categories is not None:
        return category_codes(item.categories, column)
    if not (item.is_blank or column.isna().all()):
        if item.is_date and holds_numbers(column):
            raise InputError(f"Input {item.name!r} holds numbers, but it held dates. Give dates.")
        if column.dtype.kind == "M" and not item.is_date:
            raise InputError(f"Input {item.name!r} holds dates, but it held numbers. Give numbers.")
    values = item.encode(column)
    known = np.flatnonzero(~np.isnan(values))
    check_finite(f"Input {item.name!r}", values[known], known)
    return values


def category_codes(categories: Sequence[Any], column: pd.Series) -> np.ndarray:
    """Each cell's position among `categories`; `UNSEEN` for a new one, and NaN for an empty one.

    A file keeps no types, so 1, 1.0 and "1" are one category, unless the model tells them apart.
    """
    try:
        cells, values = pd.factorize(column)
    except TypeError as error:
        raise CellError(f"Column {column.name!r} must hold one label a cell ({error}).") from error
    exact = {category: place for place, category in enumerate(categories)}
    spellings = list(map(_spelling, categories))
    shared = Counter(spellings)
    alike = {text: place for place, text in enumerate(spellings) if shared[text] == 1}
    places = [exact.get(value, alike.get(_spelling(value), UNSEEN)) for value in values.tolist()]
    return np.asarray(np.array([*places, np.nan], dtype=float)[cells])


def _spelling(value: Any) -> Hashable:
    text = str(value).strip()
    try:
        number = Decimal(_TRUTHS.get(text.casefold(), text))
    except InvalidOperation:
        return text
    return number if number.is_finite() else text


def unit_columns(settings: dict[str, Any], X: Any) -> dict[str, Hashable | None]:
    """What this table calls the columns that the validation had as its groups and its time."""
    found: dict[str, Hashable | None] = {"groups": None, "time": None}
    for role in found:
        if isinstance(settings[role], str):
            with suppress(InputError):
                filled = as_frame(X).dropna(axis=1, how="all").columns
                found[role] = find_column("X", settings[role], filled)
    return found


def without_repeats(layout: Layout, X: Any) -> Any:
    """Columns that share a name are in nobody's way, unless the name is an input's."""
    if not (isinstance(X, pd.DataFrame) and layout.from_frame and X.columns.has_duplicates):
        return X
    return X.loc[:, ~X.columns.duplicated(keep=False) | X.columns.isin(layout.names)]


def new_sample(
    trained: Sample,
    X: Any,
    y: Any,
    groups: Any = None,
    time: Any = None,
    missing: str = "keep",
    validated: Mapping[str, Any] | None = None,
    subjects: str | None = None,
) -> Sample:
    """The rows of X that the validation would have used, coded as its own rows are.

    `subjects` is how the validation found its groups, where these rows are to be grouped so too.
    """
    if y is None:
        raise InputError("y=None is not valid. Give the targets, or the name of their column.")
    frame, given = as_frame(X), {"y": y, "groups": groups, "time": time}
    side = {name: side_column(name, one, frame) for name, one in given.items() if one is not None}
    named = {column.name for name, column in side.items() if is_name(given[name])}
    by_position = named and not trained.layout.from_frame
    table = frame.drop(columns=list(named)) if by_position else as_pandas(X)
    source = X if isinstance(X, pd.DataFrame | pd.Series) else y  # an array has no record
    columns, side = _read(trained, source, _columns(trained.layout, table), side, validated or {})
    x, values = _codes(trained.layout, columns), _coded_target(trained, side["y"])
    if subjects:
        read = frame.copy(deep=False)
        named_by = side.pop("groups", pd.Series())
        for column in [*columns, *[named_by] * (groups is not None)]:
            read[column.name] = column.array
        target = side["y"] if trained.labels else pd.Series(values)
        inputs = [column.name for column in columns]
        if (codes := same_subjects(read, target, inputs, named_by.name, subjects)) is not None:
            side["groups"] = pd.Series(codes)
    known = ~np.any([np.isnan(values), *(column.isna() for column in side.values())], axis=0)
    if missing == "drop":
        known &= ~np.isnan(x).any(axis=1)
    if known.sum() < LEAST_ROWS:
        roles = {"y": "a target", "groups": "a group", "time": "a time"}
        needed = " and ".join(
            [*map(roles.__getitem__, side), *["every input"] * (missing == "drop")]
        )
        raise InputError(
            f"Too few rows with {needed}: {known.sum()}, and at least {LEAST_ROWS} are needed. "
            "Give more, or use predict for rows whose target is not known."
        )
    rows = np.flatnonzero(known)
    check_finite(f"The target {side['y'].name!r}", values[rows], rows)
    in_time = time is not None and side["time"].iloc[rows].nunique() >= LEAST_TIMES
    return replace(
        trained,
        x=x[rows],
        y=values[rows],
        rows=rows,
        groups=pd.factorize(side["groups"].iloc[rows])[0] if "groups" in side else None,
        time=time_ranks(side["time"].iloc[rows]) if in_time else None,
        rows_dropped=len(known) - len(rows),
    )


def _coded_target(trained: Sample, target: pd.Series) -> np.ndarray:
    if not trained.labels:
        try:
            return np.asarray(pd.to_numeric(target).to_numpy(dtype=float, na_value=np.nan))
        except (TypeError, ValueError) as error:
            raise InputError(f"The target {target.name!r} must hold numbers ({error}).") from error
    values = category_codes(trained.labels, target)
    if (values == UNSEEN).any():
        raise InputError(
            f"The target {target.name!r} holds {target[values == UNSEEN].tolist()[0]!r}, which is "
            f"not one of the model's classes, {list(trained.labels)}. Recode or remove such rows."
        )
    return values
