"""A new table, read and coded as the validated one was."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.arguments import find_column
from nbboot.checks.columns import check_finite, holds_numbers
from nbboot.data.layout import UNSEEN, CellError, Input, Layout, as_frame, as_pandas
from nbboot.data.prepare import LEAST_TIMES, is_name, side_column, time_ranks, usable_rows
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
    return coded_with(trained, X, {}, {})[:2]


def coded_with(
    trained: Sample, X: Any, given: dict[str, Any], validated: Mapping[str, Any]
) -> tuple[np.ndarray, pd.Index, dict[str, pd.Series]]:
    """The same, and the column of each argument that is `given`."""
    table = _as_table(trained.layout, X)
    inputs, side = _beside(trained.layout, table, given)
    columns, side = _read(trained, X, inputs, side, validated)
    x = _codes(trained.layout, columns)
    has_index = isinstance(table, pd.DataFrame | pd.Series)
    return x, table.index if has_index else pd.RangeIndex(len(x)), side


def _as_table(layout: Layout, X: Any) -> Any:
    table = as_pandas(X)
    is_row = isinstance(table, pd.Series) and is_one_row(table, layout)
    return pd.DataFrame([table]) if is_row else table


def _beside(
    layout: Layout, table: Any, given: dict[str, Any]
) -> tuple[list[pd.Series], dict[str, pd.Series]]:
    """The inputs, and the column of each argument that is `given`."""
    if not (given := {role: one for role, one in given.items() if one is not None}):
        return _columns(layout, table), {}
    frame = as_frame(without_repeats(layout, table))
    # One exposure serves every row, unless it is the label of a column that is no input.
    spare = frame.columns if layout.from_frame or frame.shape[1] > len(layout.inputs) else ()
    if isinstance(one := given.get("exposure"), Real) and str(one) not in map(str, spare):
        given["exposure"] = np.full(len(frame), one)
    side = {role: side_column(role, one, frame) for role, one in given.items()}
    named = {column.name for role, column in side.items() if is_name(given[role])}
    by_position = named and not layout.from_frame
    return _columns(layout, frame.drop(columns=list(named)) if by_position else table), side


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
    """The inputs, and y or any of the `SIDES`, which `validated` names as they were."""
    pairs: dict[int | str, tuple[pd.Series, Known]] = {}
    for place, item in enumerate(trained.layout.inputs):
        kind = {"M": "date", "m": "duration"}.get(item.dtype.kind, "number")
        known = Known(str(item.name), kind, values=trained.x[:, place])
        if item.categories is not None:
            known = Known(known.name, "label", item.categories)
        if not item.is_blank:
            pairs[place] = columns[place], known
    for role, column in side.items():
        name = trained.target if role == "y" else str(validated.get(role) or column.name)
        if role == "y" and _holds_labels(trained):
            pairs[role] = column, Known(name, "label", trained.labels or ())
        elif role in ("y", "exposure"):
            values = trained.y.reshape(len(trained), -1)[:, int(role != "y")]
            kind = "duration" if trained.outcome.state.get("in_days") else "number"
            pairs[role] = column, Known(name, kind, values=values)
        elif role == "weights":
            pairs[role] = column, Known(name, "number")
        elif role == "event":
            pairs[role] = column, Known(name, "label", tuple(trained.outcome.state["endings"]))
        elif role == "time" or later.first or later.lines is not None:
            pairs[role] = column, Known(name, "time" if role == "time" else "label")
    read = dict(zip(pairs, later.read(list(pairs.values())), strict=True))
    inputs = [read.get(place, column) for place, column in enumerate(columns)]
    return inputs, {role: read.get(role, column) for role, column in side.items()}


def _holds_labels(trained: Sample) -> bool:
    """Whether the target's own column does."""
    return trained.has_classes and not trained.outcome.columns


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


def own_columns(settings: Mapping[str, Any], X: Any, *roles: str) -> dict[str, Hashable | None]:
    """What this table calls the columns that had these roles in the validation."""
    found: dict[str, Hashable | None] = dict.fromkeys(roles)
    for role in found:
        if isinstance(settings.get(role), str):
            with suppress(InputError):
                frame = as_frame(X)
                filled = frame.columns[frame.notna().any() | frame.empty]
                found[role] = find_column("X", settings[role], filled)
    return found


def target_parts(
    trained: Sample, settings: Mapping[str, Any], X: Any, **given: Any
) -> dict[str, Any]:
    """The event or the exposure: as it is `given`, or else by the name that it had."""
    parts = {role: one for role, one in given.items() if one is not None}
    for role in given:
        if role in parts and role not in trained.outcome.options:
            raise InputError(f"{role} does not go with a model that had none. Leave it out.")
        if role in parts or not (name := settings.get(role)):
            continue
        table = without_repeats(trained.layout, _as_table(trained.layout, X))
        parts |= own_columns(settings, table, role)
        if parts[role] is None:
            lack = f"The table has no values under {name!r}. Add that column, or name another"
            if name is True:
                lack = "It was validated with an array, so give the values or their column"
            raise InputError(f"The model needs each row's {role}. {lack} as {role} (--{role}).")
    return parts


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
    **sides: Any,
) -> Sample:
    """The rows of X that the validation would have used, coded as its own rows are.

    `subjects` is how the validation found its groups, where these rows are to be grouped so too.
    `sides` are the weights, and the event or the exposure.
    """
    if y is None:
        raise InputError("y=None is not valid. Give the targets, or the name of their column.")
    frame, given = as_frame(X), {"y": y, "groups": groups, "time": time, **sides}
    columns, side = _beside(trained.layout, as_pandas(X), given)
    source = X if isinstance(X, pd.DataFrame | pd.Series) else y  # an array has no record
    columns, side = _read(trained, source, columns, side, validated or {})
    x, values = _codes(trained.layout, columns), _coded_target(trained, side["y"])
    if subjects:
        read = frame.copy(deep=False)
        named_by = side.pop("groups", pd.Series())
        for column in [*columns, *[named_by] * (groups is not None)]:
            read[column.name] = column.array
        target = side["y"] if _holds_labels(trained) else pd.Series(values)
        inputs = [column.name for column in columns]
        if (codes := same_subjects(read, target, inputs, named_by.name, subjects)) is not None:
            side["groups"] = pd.Series(codes)
    has_inputs = missing != "drop" or ~np.isnan(x).any(axis=1)
    complete, void = usable_rows(side | {"y": pd.Series(values)}, has_inputs)
    known = complete & ~void
    if known.sum() < LEAST_ROWS:
        roles = {"y": "a target", "groups": "a group", "time": "a time"}
        roles |= {"weights": "a weight", "event": "an ending", "exposure": "an exposure"}
        needed = " and ".join(
            [*map(roles.__getitem__, side), *["every input"] * (missing == "drop")]
        )
        raise InputError(
            f"Too few rows with {needed}: {known.sum()}, and at least {LEAST_ROWS} are needed. "
            "Give more, or use predict for rows whose target is not known."
        )
    rows = np.flatnonzero(known)
    check_finite(f"The target {side['y'].name!r}", values[rows], rows)
    values = values[rows]
    if trained.outcome.columns:
        parts = {role: side[role].iloc[rows] for role in trained.outcome.options if role in side}
        values = trained.outcome.recode(side["y"].iloc[rows], rows, **parts)
    in_time = time is not None and side["time"].iloc[rows].nunique() >= LEAST_TIMES
    weights = side["weights"].iloc[rows].to_numpy(dtype=float) if "weights" in side else None
    return replace(
        trained,
        x=x[rows],
        y=values,
        weights=None if weights is None else weights / weights.mean(),
        rows=rows,
        groups=pd.factorize(side["groups"].iloc[rows])[0] if "groups" in side else None,
        time=time_ranks(side["time"].iloc[rows]) if in_time else None,
        rows_dropped=int((~complete).sum()),
    )


def _coded_target(trained: Sample, target: pd.Series) -> np.ndarray:
    if not _holds_labels(trained):
        try:
            return np.asarray(pd.to_numeric(target).to_numpy(dtype=float, na_value=np.nan))
        except (TypeError, ValueError) as error:
            raise InputError(f"The target {target.name!r} must hold numbers ({error}).") from error
    values = category_codes(labels := trained.labels or (), target)
    if (values == UNSEEN).any():
        raise InputError(
            f"The target {target.name!r} holds {target[values == UNSEEN].tolist()[0]!r}, which is "
            f"not one of the model's classes, {list(labels)}. Recode or remove such rows."
        )
    return values
