"""From what the user passed to a checked `Sample`."""

from collections.abc import Callable, Collection, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from nbboot.checks import limits
from nbboot.checks.arguments import find_column, one_of
from nbboot.checks.columns import (
    check_finite,
    check_one_target,
    holds_numbers,
    numbers_in,
    require_all,
    sorted_values,
)
from nbboot.checks.labels import event_label, usual_order
from nbboot.data.formula import read_formula
from nbboot.data.gaps import EMPTY
from nbboot.data.layout import Input, Layout, as_frame, as_pandas, without_never
from nbboot.data.references import with_references
from nbboot.data.roles import (
    Role,
    as_dates,
    as_labels,
    guess_role,
    is_varied_text,
    kind_of,
    refuse_follow_up,
    refuse_later_news,
)
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.outcomes.base import Outcome
from nbboot.outcomes.choose import IMPLIED, OUTCOMES, TASKS, implied_task

if TYPE_CHECKING:
    from nbboot.data.subjects import Subjects

MISSING = ("keep", "drop")
LEAST_TIMES = 4
# The arguments, beside `y`, that give a value for each row. Their columns are no inputs.
_OF_THE_TARGET = ("weights", "event", "exposure")
SIDES = ("groups", "time", *_OF_THE_TARGET)

Picked = Callable[[Hashable], bool]
# From a column of text to its dates or numbers and how they were spelt, if it holds those.
TextReader = Callable[[pd.Series], tuple[pd.Series, dict[str, Any]] | None]


def _none(name: Hashable) -> bool:
    return False


@dataclass(frozen=True, eq=False)
class Columns:
    """A table with a role for each column. `side` holds `y`, and any of the `SIDES`."""

    table: pd.DataFrame
    side: dict[str, pd.Series]
    roles: dict[Hashable, Role]
    listed: list[Hashable] | None
    subjects: "Subjects | None"
    reading: dict[str, Any] | None

    @classmethod
    def read(
        cls,
        X: Any,
        y: Any,
        *,
        inputs: Any = None,
        exclude: Any = None,
        categories: Any = None,
        formula: str | None = None,
        missing: str = "drop",
        guess: bool = True,
        picked: Picked = _none,
        read_text: TextReader | None = None,
        others: Collection[Hashable] = (),
        subjects: "Subjects | None" = None,
        **sides: Any,
    ) -> Self:
        """With `guess`, names and values decide what the arguments leave open.

        A column that the model has `picked` for itself reaches it as it is. Beside other targets,
        `others` are their columns, and `subjects` are any that they show.
        """
        X = as_pandas(X)
        known = X.columns.unique() if isinstance(X, pd.DataFrame) else as_frame(X).columns
        listed = None if inputs is None else _listed("inputs", inputs, known)
        excluded, labels = (
            _listed("exclude", exclude, known),
            _listed("categories", categories, known),
        )
        if listed == []:
            raise InputError(
                "inputs is empty. Name at least one column, or leave it out to use all."
            )
        written = None if formula is None else read_formula(formula)
        in_formula, coded = written.columns(known) if written else ([], [])
        if written:
            listed, labels = list(dict.fromkeys([*in_formula, *(listed or ())])), labels + coded
        barred = dict.fromkeys(excluded, "in exclude") | dict.fromkeys(others, "another target")
        wanted = [name for name in known if name not in barred] if listed is None else listed
        table = without_twins(X, [*wanted, y, *sides.values()])
        side, taken = _side_columns(table, {"y": y, **sides})
        if written:
            written.check_target(side["y"].name)
        for argument, names in (("formula", in_formula), ("inputs", listed or ())):
            _refuse_overlap(argument, names, taken | barred)
        _refuse_overlap("exclude", excluded, taken)
        if any(taken.get(name) == "y" for name in labels):
            raise InputError(
                f"categories holds the target {side['y'].name!r}. Take it out, and give "
                "task='classification' (--task classification)."
            )

        roles: dict[Hashable, Role] = {}
        # An array has no names to go by, and its later rows come with all their columns.
        is_open = guess and isinstance(X, pd.DataFrame)
        candidates = set(wanted) - set(taken)
        reading = getattr(X, "attrs", {}).get("reading")
        if reading and hasattr(reading, "of"):  # pandas copies attrs to frames that were changed
            reading = reading.of(X)
        spelt: dict[str, Any] = {}
        for name, column in table.items():
            if name in taken:
                role = "target" if taken[name] == "y" else taken[name]
                roles[name] = Role(name, role, kind_of(column), "given")
            elif name not in candidates:
                why = "other_target" if name in others else "given"
                roles[name] = Role(name, "left_out", kind_of(column), why)
            elif name in labels:
                roles[name] = Role(name, "input", "category", "given")
            elif not is_open or picked(name):
                roles[name] = Role(name, "input", kind_of(column))
            elif (
                not reading and read_text and is_varied_text(column) and (new := read_text(column))
            ):
                table[name], spelt[str(name)] = new
                kind = kind_of(table[name])
                roles[name] = Role(name, "input", kind, f"text_{kind}s")
            else:
                roles[name] = guess_role(name, table, missing == "drop", listed is not None)

        time_name = side["time"].name if "time" in side else None
        if is_open and taken.get(time_name) == "time":
            if guess_role(time_name, table, False, True).why == "text_dates":
                table[time_name] = as_dates(table[time_name])
                roles[time_name] = replace(roles[time_name], kind="date")
            if table[time_name].dtype.kind == "M":
                table[time_name] = side["time"] = without_never(table[time_name])

        if guess and subjects is None and sides.get("groups") is None:
            # It loads scipy, for which `nbboot --help` should not wait.
            from nbboot.data.subjects import find_subjects

            used = [name for name, role in roles.items() if role.role == "input"]
            no_ids = [*others, *(name for name, role in taken.items() if role in _OF_THE_TARGET)]
            subjects = find_subjects(table.drop(columns=no_ids), side["y"], used, "time" in side)
        if subjects:
            side["groups"] = pd.Series(subjects.codes, name=subjects.column)
            name = subjects.column
            is_kept = name in candidates and (listed or name in labels or picked(name))
            if name is not None and name not in taken and is_open and not is_kept:
                roles[name] = Role(name, "groups", "category", "subjects")
        return cls(table, side, roles, listed, subjects, {"columns": spelt} if spelt else reading)

    @property
    def calendar(self) -> Hashable:
        """The name of the time column, if its cycles are an input; otherwise None."""
        name = next((name for name, one in self.roles.items() if one.role == "time"), None)
        is_open = name is not None and self.listed is None
        return name if is_open and Input.learn(self.table[name]).cycles else None

    def inputs(self) -> pd.DataFrame:
        """The input columns, each as its kind."""
        roles = self.roles
        names = self.listed or [name for name in roles if roles[name].role == "input"]
        if (calendar := self.calendar) is not None:
            names = [*names, calendar]
        if not names:
            guessed = [
                name for name, role in roles.items() if role.why not in ("given", "other_target")
            ]
            remedy = "Give at least one beside the target."
            if guessed:
                remedy += f" To use {', '.join(map(repr, guessed))}, name it in inputs (--inputs)."
            raise InputError(f"The table has no input column. {remedy}")
        frame = self.table[names]
        for name in names:
            if roles[name].why and roles[name].kind != "number" and name != calendar:
                frame[name] = (as_dates if roles[name].kind == "date" else as_labels)(frame[name])
        return frame

    def check_follow_up(self) -> None:
        if self.listed is not None:
            return
        side, roles = self.side, self.roles.items()
        inputs = [self.table[name] for name, role in roles if role.role == "input"]
        if "event" in side:
            refuse_later_news(side["y"], side["event"], inputs)
        else:
            timed = [self.table[name] for name, role in roles if role.role == "time"]
            refuse_follow_up(side["y"], [*inputs, *timed], timed[0].name if timed else None)


def prepare(
    X: Any,
    y: Any,
    *,
    missing: str = "drop",
    task: str = "auto",
    positive: Any = None,
    horizon: float | None = None,
    order: Any = None,
    reference: Any = None,
    guess: bool = False,
    **roles: Any,
) -> Sample:
    """Check and code the data. An empty input is NaN, or with `missing="drop"` drops its row.

    `guess` and the `roles` are those of `Columns.read`. Every analysis of a model guesses.
    """
    one_of("missing", missing, MISSING)
    one_of("task", task, TASKS)
    described = {"horizon": horizon, "order": order} | roles
    parts = {name: described[name] for name in IMPLIED if described.get(name) is not None}
    task, X = implied_task(task, parts), as_pandas(X)
    columns = Columns.read(X, y, missing=missing, guess=guess, **roles)
    if guess:
        columns.check_follow_up()
    frame, side = columns.inputs(), columns.side
    _check_shape(frame)

    needed = frame if missing == "drop" else frame[[]]
    complete, void = usable_rows(side, needed.notna().all(axis=1).to_numpy())
    rows = np.flatnonzero(complete & ~void)
    _check_enough(needed, side, len(rows), int(void.sum()))
    if len(rows) < len(frame):
        frame = frame.iloc[rows]
        side = {name: column.iloc[rows] for name, column in side.items()}

    layout = Layout.learn(frame, isinstance(X, pd.DataFrame | pd.Series), columns.calendar)
    if reference is not None:
        layout = with_references(layout, reference, roles.get("formula"))
    x = layout.encode(frame)
    if np.isnan(x).all():
        raise InputError("Every input is empty in the rows that have a target. Give other inputs.")
    for name, values in zip(layout.names, x.T, strict=True):
        known = ~np.isnan(values)
        check_finite(f"Input {name!r}", values[known], rows[known])
    target, outcome = _code_target(side["y"], task, positive, rows, parts | _of(side, parts))
    kind = "category" if outcome.has_classes and not outcome.columns else "number"
    weights = side["weights"].to_numpy(dtype=float) if "weights" in side else None
    return Sample(
        x=x,
        y=target,
        layout=layout,
        rows=rows,
        target=str(side["y"].name),
        outcome=outcome,
        groups=group_codes(side["groups"]) if "groups" in side else None,
        time=time_ranks(side["time"]) if "time" in side else None,
        rows_dropped=int((~complete).sum()),
        rows_void=int(void.sum()),
        usual_order=usual_order(side["y"], outcome.labels or ()) if outcome.judges_labels else None,
        weights=None if weights is None else weights / weights.mean(),
        reading=columns.reading,
        roles=tuple(
            replace(role, kind=kind) if role.role == "target" else role
            for role in columns.roles.values()
        ),
        subjects=columns.subjects,
    )


def usable_rows(
    side: dict[str, pd.Series], has_inputs: Any = True
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows have all that they need, and which of those stand for nothing.

    Those have a weight of 0, or no exposure and no count.
    """
    if (event := side.get("event")) is not None:
        endings = event[side["y"].notna().to_numpy()]
        if endings.nunique() == 1 and endings.hasnans:
            raise InputError(
                f"event={event.name!r} holds only {endings.dropna().tolist()[0]!r} and empty "
                "cells, whose rows would be left out. Fill in how those follow-ups ended, such as "
                "0 for censored."
            )
    known = [column.notna().to_numpy() for name, column in side.items() if name != "weights"]
    complete = np.all(known, axis=0) & has_inputs
    void = np.zeros(len(complete), dtype=bool)
    if "weights" in side:
        void |= read_weights(side["weights"], complete) == 0
    if "exposure" in side:
        void |= side["exposure"].isin([0]).to_numpy() & side["y"].isin([0]).to_numpy()
    return complete, void & complete


def read_weights(column: pd.Series, needed: np.ndarray) -> np.ndarray:
    """0 for the rows that are not `needed`. A row of weight 0 stands for nobody."""
    what, rows, weights = f"weights={column.name!r}", np.flatnonzero(needed), np.zeros(len(needed))
    if (empty := column.iloc[rows].isna().to_numpy()).any():
        raise InputError(f"{what} is empty in row {rows[empty][0] + 1:,}. Give every row a weight.")
    weights[rows] = found = numbers_in(what, column.iloc[rows], rows)
    require_all(what, found, rows, found >= 0, "A weight cannot be negative.")
    return weights


def _of(side: dict[str, pd.Series], names: Iterable[str]) -> dict[str, pd.Series]:
    return {name: side[name] for name in names if name in side}


def _code_target(
    column: pd.Series, task: str, positive: Any, rows: np.ndarray, parts: dict[str, Any]
) -> tuple[np.ndarray, Outcome]:
    what = f"The target {column.name!r}"
    if holds_numbers(column):
        check_finite(what, column.to_numpy(dtype=float), rows)
    if column.nunique() == 1 and "exposure" not in parts:
        raise InputError(
            f"{what} is constant (always {column.iloc[0]}), so there is nothing to predict. "
            "Choose another target."
        )
    if task == "auto":
        task = next(name for name, kind in OUTCOMES.items() if kind.suits(column))
    if positive is None and OUTCOMES[task].judges_labels:
        positive = event_label(column)
    return OUTCOMES[task].code(column, positive, rows, **parts)


def is_name(value: Any) -> bool:
    return isinstance(value, str | int | np.integer)


def without_twins(table: Any, used: list[Any]) -> pd.DataFrame:
    """The table as a frame, without the columns that share a name and are not `used`."""
    if isinstance(table, pd.DataFrame) and table.columns.has_duplicates:
        names = []
        for name in filter(is_name, used):
            with suppress(InputError):
                names.append(find_column("X", name, table.columns.unique()))
        table = table.loc[:, ~table.columns.duplicated(keep=False) | table.columns.isin(names)]
    return as_frame(table)


def _side_columns(
    table: pd.DataFrame, given: dict[str, Any]
) -> tuple[dict[str, pd.Series], dict[Hashable, str]]:
    """The column of each argument, and the argument that has taken each column of the table."""
    if given["y"] is None:
        raise InputError("y=None is not valid. Give the targets, or the name of their column.")
    if _names_columns(given["y"], table):
        check_one_target(len(given["y"]))
        (given["y"],) = given["y"]
    if given.get("groups") is False:
        del given["groups"]
    side = {name: side_column(name, one, table) for name, one in given.items() if one is not None}
    named = [(name, side[name].name) for name in side if is_name(given[name])]
    for (first, column), (second, other) in combinations(named, 2):
        is_sole = {first, second} & {*_OF_THE_TARGET} or (first == "y" and "event" in side)
        if column == other and is_sole:
            role = "the target" if first == "y" else first
            raise InputError(
                f"{second}={column!r} is also {role}. A column has one role, so leave one out."
            )
    return side, {side[name].name: name for name in reversed(side) if is_name(given[name])}


def several_targets(X: Any, y: Any) -> dict[str, Any] | None:
    """Each target's own `y` by its name, or None if there is only one."""
    X, y = as_pandas(X), as_pandas(y, "y")
    if is_name(y):
        return None
    if _names_columns(y, table := _headed(X)):
        names = sorted(y, key=str) if isinstance(y, set) else y
        targets = [(found := find_column("y", name, table.columns), found) for name in names]
    elif isinstance(y, pd.DataFrame):
        # A copy of one of the table's columns is that column, which is then no input.
        targets = [
            (
                name,
                name if is_name(name) and name in table and column.equals(table[name]) else column,
            )
            for name, column in as_frame(y, "y").items()
        ]
    elif np.ndim(y[:1] if isinstance(y, list | tuple) else y) == 2:
        columns = enumerate(column for _, column in as_frame(y, "y").items())
        targets = [(f"y{place}", column.rename(f"y{place}")) for place, column in columns]
    else:
        return None
    named = {str(name): one for name, one in targets}
    if len(named) < len(targets):
        raise InputError("y names one target twice. Give each once, under a name of its own.")
    return named if len(named) > 1 else None


def _headed(X: Any) -> pd.DataFrame:
    return as_frame(X.loc[:, ~X.columns.duplicated()] if isinstance(X, pd.DataFrame) else X)


def _names_columns(value: Any, frame: pd.DataFrame) -> bool:
    """Whether it is a list of column names, and so cannot be one value a row."""
    if not isinstance(value, list | tuple | set | pd.Index | np.ndarray):
        return False
    is_short = getattr(value, "ndim", 1) == 1 and 0 < len(value) < len(frame)
    if not is_short or not all(map(is_name, value)) or len(set(value)) < len(value):
        return False
    return any(name in frame.columns for name in value)


def side_column(argument: str, value: Any, frame: pd.DataFrame) -> pd.Series:
    if is_name(value):
        return frame[find_column(argument, value, frame.columns)]
    value = as_pandas(value, argument)
    table = as_frame(value, argument)
    if argument == "y":
        check_one_target(table.shape[1])
    if table.shape[1] != 1:
        raise InputError(f"{argument} has {table.shape[1]} columns. Give one value a row.")
    if len(table) != len(frame):
        raise InputError(
            f"{argument} has {len(table)} values and X has {len(frame)} rows. Give one value a row."
        )
    named = isinstance(value, pd.DataFrame) or getattr(value, "name", None) is not None
    return table.iloc[:, 0].rename(table.columns[0] if named else argument)


def _listed(argument: str, names: Any, columns: pd.Index) -> list[Hashable]:
    if names is None:
        return []
    names = as_pandas(names, argument)
    if isinstance(names, set | frozenset):
        names = sorted(names, key=str)
    wanted = list(names) if pd.api.types.is_list_like(names) else [names]
    if getattr(names, "ndim", 1) > 1 or not all(map(_could_name_a_column, wanted)):
        raise InputError(
            f"{argument} is a {type(names).__name__} that does not hold column names. "
            f"Give the table as X, and as {argument} a list of its columns."
        )
    return list(dict.fromkeys(find_column(argument, name, columns) for name in wanted))


def _refuse_overlap(argument: str, names: Iterable[Hashable], taken: dict[Hashable, str]) -> None:
    for name in names:
        if name in taken:
            raise InputError(
                f"{argument} holds {name!r}, which is also {taken[name]}. Leave it out."
            )


def _could_name_a_column(value: Any) -> bool:
    return isinstance(value, Hashable) and not isinstance(value, bool | np.bool_)


def _check_shape(frame: pd.DataFrame) -> None:
    rows, columns = frame.shape
    if rows > limits.MAX_ROWS:
        raise InputError(f"X has {rows:,} rows; the limit is {limits.MAX_ROWS:,}. Give a sample.")
    if columns > limits.MAX_COLUMNS:
        raise InputError(
            f"X has {columns:,} columns; the limit is {limits.MAX_COLUMNS:,}. Give fewer inputs."
        )


def _check_enough(
    frame: pd.DataFrame, side: dict[str, pd.Series], complete: int, void: int
) -> None:
    if complete >= limits.MIN_ROWS:
        return
    problem = f"Too few rows: {complete}, and at least {limits.MIN_ROWS} are needed."
    if void:
        raise InputError(f"{problem} Another {void:,} have a weight or an exposure of 0.")
    if complete == len(frame):
        raise InputError(f"{problem} Collect more rows.")
    columns = [*(column for _, column in frame.items()), *side.values()]
    gaps: dict[Hashable, int] = {column.name: int(column.isna().sum()) for column in columns}
    worst = max(gaps, key=lambda name: gaps[name])
    raise InputError(
        f"{problem} The other {len(frame) - complete} have missing cells, most often in "
        f"{worst!r} ({gaps[worst]}). Fill them in or leave that column out."
    )


def group_codes(column: pd.Series) -> np.ndarray:
    codes, names = pd.factorize(column)
    if len(names) < 2:
        raise InputError(
            f"groups={column.name!r} holds one group, so none can be held out. "
            "Give at least two, or leave groups out."
        )
    return np.asarray(codes)


def time_ranks(column: pd.Series) -> np.ndarray:
    name = column.name
    if isinstance(column.dtype, pd.PeriodDtype) or getattr(column.dtype, "ordered", False):
        column = pd.Series(pd.factorize(column, sort=True)[0])
    elif column.dtype.kind not in "mM" and not holds_numbers(column):
        moments = pd.to_datetime(column.astype(str), format="ISO8601", errors="coerce", utc=True)
        if moments.isna().any():
            raise InputError(
                f"time={name!r} holds {column[moments.isna()].iloc[0]!r}, which has no sure place "
                "in time. Give numbers, datetimes, or dates such as 2024-03-31."
            )
        column = moments
    ranks, moments = pd.factorize(column, sort=True)
    if len(moments) < LEAST_TIMES:
        raise InputError(
            f"time={name!r} holds only {len(moments)} distinct times, and at least {LEAST_TIMES} "
            "are needed. Give finer times, or use groups."
        )
    return np.asarray(ranks)


@dataclass(frozen=True, eq=False)
class Subgroups:
    """`codes` holds a place among `names` for each row of the user's table."""

    column: str
    names: list[str]
    codes: np.ndarray

    @classmethod
    def read(cls, X: Any, by: Any) -> Self | None:
        if by is None:
            return None
        cells = side_column("by", by, without_twins(as_pandas(X), [by]))
        try:
            values = sorted_values(cells)
        except TypeError as error:
            raise InputError(f"by must hold one label a row ({error}).") from error
        places = pd.Index(values, dtype=object).get_indexer(cells.astype(object))
        # Two values that read alike, as 1 and "1" do, are one group to a reader.
        merged, names = pd.factorize(np.array([*map(_written, values), EMPTY], dtype=object))
        column = "group" if cells.name == "by" and not isinstance(by, str) else str(cells.name)
        return cls(column, names.tolist(), merged[places])


def _written(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return str(value).strip() or EMPTY
