"""Cells from a file that declares its columns: SPSS, Stata, SAS or Parquet."""

import io
import re
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks import limits
from nbboot.checks.columns import holds_numbers, likely_codes
from nbboot.errors import InputError
from nbboot.tables.grid import Grid, as_cell, as_text, check_size
from nbboot.tables.reading import Spelling
from nbboot.tables.text import CELL_BYTES
from nbboot.words.notes import note

# How each format starts. The names are those of pyreadstat's readers.
FORMATS = re.compile(
    rb"(?P<sav>\$FL[23]@)|(?P<dta><stata_dta>|[\x68-\x73][\x01\x02]\x01)"
    rb"|(?P<sas7bdat>\0{12}\xc2\xea\x81\x60)|(?P<xport>HEADER RECORD\*{7}LIB)|(?P<parquet>PAR1\x15)"
)
NO_ANSWER = re.compile(
    r"\b(?:refus\w+|declined|missing|unknown|skip\w*|inapplicable|n/?a|dk|iap|prefer not"
    r"|do(?:n.?t| not|es not) (?:know|apply)|no (?:answer|response|data|sabe|contesta)|ns/nc"
    r"|not (?:applicable|a(?:nswer|sk|scertain)ed|available|known|sure|stated|recorded|measured)"
    r"|keine angabe|wei(?:ß|ss) nicht|verweigert|ne sait pas|sans réponse)\b",
    re.IGNORECASE,
)


def read_typed(raw: bytes, name: str, kind: str) -> Grid:
    try:
        frame, meta = (_parquet(raw), None) if kind == "parquet" else _statistical(raw, kind)
    except ImportError as error:
        raise InputError(
            f"{name} is a Parquet file, which needs pyarrow. Install it with: "
            "pip install 'nbboot[parquet]'"
        ) from error
    except (OSError, ValueError, NotImplementedError) as error:
        raise InputError(f"{name} is damaged ({error}). Save the table again.") from error
    check_size(len(frame), frame.shape[1], spare=0)
    limits.require_memory(frame.size * CELL_BYTES, f"Reading {name}", "Give fewer rows or columns.")
    grid = Grid([[as_text(str(key)) for key in frame]], list(range(len(frame) + 1)), None)
    columns = []
    for key, (_, values) in zip(map(str, grid.rows[0]), frame.items(), strict=True):
        spelling = grid.declared[key] = Spelling()
        if meta is not None:
            values = _as_declared(values, meta, spelling, grid.notes)
        if values.dtype.kind == "f" and values.dtype.itemsize == 4:  # 5.1, and not 5.0999999
            values = pd.Series(values.to_numpy("f4", na_value=np.nan).astype(str).astype(float))
        if isinstance(values.dtype, pd.CategoricalDtype):
            texts = dict.fromkeys(as_text(as_cell(label)) for label in values.cat.categories)
            grid.categories[key] = pd.CategoricalDtype(
                list(filter(None, texts)), values.cat.ordered
            )
        columns.append(list(map(as_cell, values.tolist())))
    grid.rows += map(list, zip(*columns, strict=True))
    return grid


def _parquet(raw: bytes) -> pd.DataFrame:
    frame = pd.read_parquet(io.BytesIO(raw), engine="pyarrow")
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(named) if named else frame


def _statistical(raw: bytes, kind: str) -> tuple[pd.DataFrame, Any]:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    if kind == "sav":  # its codes for missing are ordinary numbers, which a later table may hold
        read = partial(read, user_missing=True)
    try:
        frame, meta = read(io.BytesIO(raw))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
        raise ValueError(error) from error
    types = meta.readstat_variable_types
    singles = [name for name in frame if types[name] == "float" and frame[name].dtype == float]
    return frame.astype(dict.fromkeys(singles, "f4")), meta


def _as_declared(values: pd.Series, meta: Any, spelling: Spelling, notes: list[str]) -> pd.Series:
    """Labels where every value has one, and otherwise numbers, less those that mean no answer."""
    name, is_number = values.name, holds_numbers(values)
    kinds = int | float if is_number else str
    declared = meta.missing_ranges.get(name, ())
    if ranges := [[r["lo"], r["hi"]] for r in declared if isinstance(r["lo"], kinds)]:
        # JSON has no infinity, which stands for SPSS's LOWEST and HIGHEST.
        spelling["missing"] = np.nan_to_num(ranges).tolist() if is_number else ranges
        gone = np.any([values.between(*ends) for ends in ranges], axis=0)
        values = values.mask(gone)
        if gone.any():
            notes.append(note("declared_missing", column=name, count=int(gone.sum())))
    labels = {
        code: as_text(label)
        for code, label in meta.variable_value_labels.get(name, {}).items()
        if isinstance(code, kinds) and as_text(label)
    }
    if not labels:
        return values
    spelling["labels"] = [[code, labels[code]] for code in sorted(labels)]
    present = sorted(set(values.dropna()) - {""})
    if not is_number:
        return values.map(lambda code: labels.get(code, code))
    if set(present) <= set(labels):
        # Of the codes 0 and 1, the second marks the event, even where SPSS calls them nominal.
        ordered = meta.variable_measure.get(name) != "nominal" or present == [0, 1]
        order = list(dict.fromkeys(labels[code] for code in present))
        return values.map(labels).astype(pd.CategoricalDtype(order, ordered))
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    far = likely_codes(numbers)
    # The ends of a scale, or "90 or older", are labelled and yet are values.
    spelling["codes"] = codes = [
        float(code)
        for code, label in sorted(labels.items())
        if NO_ANSWER.search(label) or (code in far and not re.search(r"\d", label))
    ]
    coded = np.isin(numbers, codes)
    notes.append(note("partly_labelled", column=name, count=int(coded.sum())))
    return values.mask(coded)
