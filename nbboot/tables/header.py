"""Find the column names and the rows of data among titles, units, totals and footnotes."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from nbboot.checks.columns import names_things
from nbboot.errors import InputError
from nbboot.tables.dates import looks_like_date
from nbboot.tables.grid import Cell, Grid, as_text, check_size, option, trim
from nbboot.tables.spellings import BOUND, DETECTION_LIMIT, UNIT, is_missing, is_number
from nbboot.tables.totals import SUMMARY, TOTAL, is_summary
from nbboot.words.notes import note

SAMPLE_ROWS = 200
EMPTY, MISSING, VALUE, WORD = range(4)
NO_UNIT = frozenset({"-", "--", "---", "/", "\N{EN DASH}", "\N{EM DASH}"})
UNITS_LABEL = re.compile(
    r"[(\[]?(?:units?|unidad(?:es)?|einheit(?:en)?|unités?)[)\]:]?", re.IGNORECASE
)
ODD_UNIT = re.compile(r"\(.*\)|\[.*\]|[^\s/]{1,6}(?:/[^\s/]{1,6})+|\S*[°µμ²³^]\S*")
SPELT_UNIT = re.compile(
    r"(?:kilo|centi|milli|micro)?(?:met(?:er|re)|gram|lit(?:er|re)|second|watt|volt)s?"
    r"|(?:minute|degree|knot|mile|pound|dollar|euro|point|count|tonne)s?|inches|feet|percent"
    r"|celsius|fahrenheit|kelvin|deg ?[cf]?|unitless|dimensionless|/"
    r"|[ymdhs]{2,4}(?:[-/.: ][ymdhs]{2,4})+",
    re.IGNORECASE,
)
_BARE = r"[-+]?[\d.,]*\d[\d.,]*"
NUMBERS_IN_A_ROW = re.compile(rf"(?:{_BARE}\s+){{2}}|{_BARE}\s{{2,}}{_BARE}$")


@dataclass
class Body:
    """The header's names, "" where there is none, and the positions of the data in the grid."""

    names: list[str]
    rows: list[int]


def find_body(grid: Grid, header_row: int | None) -> Body:
    kinds = _kinds(grid.rows[:SAMPLE_ROWS])
    header = _guess_header(grid, kinds) if header_row is None else _given_header(grid, header_row)
    if header and header_row is None:
        grid.notes.append(note("header", places=grid.places([header])))
    names = _names(grid.rows[header])
    if grid.separator == " " and names[0] == "#" and len(names) > len(grid.rows[-1]):
        del names[0]  # numpy's comment mark, which stands above no column
    body = Body(names, list(range(header + 1, len(grid.rows))))
    if not body.rows:
        raise InputError("The table has column names but no rows of data. Export it again.")
    numeric = _numeric(_kinds(grid.rows[header + 1 : header + SAMPLE_ROWS]))
    if len(body.rows) > 1:
        _drop_units(grid, body, numeric)
    if len(body.rows) > 1:
        _drop_second_header(grid, body, numeric, header if header_row is None else None)
    _drop_footer(grid, body, numeric)
    repeats = [i for i in body.rows if grid.rows[i] == grid.rows[header]]
    _drop(grid, body, repeats, "repeated_header")
    _check_widths(grid, body)
    return body


def _kind(cell: Cell) -> int:
    if isinstance(cell, float):
        return VALUE
    text = as_text(cell)
    if is_missing(text) or BOUND.fullmatch(text):
        return MISSING if text else EMPTY
    return VALUE if is_number(text) or looks_like_date(text) else WORD


def _kinds(rows: list[list[Cell]]) -> np.ndarray:
    """(rows, columns) of EMPTY, MISSING, VALUE or WORD."""
    columns = zip_longest(*([_kind(cell) for cell in row] for row in rows), fillvalue=EMPTY)
    return np.array(list(columns), dtype=int).T


def _numeric(kinds: np.ndarray) -> np.ndarray:
    """Which columns hold mostly numbers or dates."""
    return np.asarray((kinds == VALUE).sum(axis=0) > (kinds == WORD).sum(axis=0))


def _given_header(grid: Grid, header_row: int) -> int:
    if header_row not in grid.lines:
        raise InputError(
            f"header_row={header_row} is blank or past the end. Give the {grid.unit} that holds "
            "the column names, counting from 1."
        )
    return grid.lines.index(header_row)


def _guess_header(grid: Grid, kinds: np.ndarray) -> int:
    """The row with the most words above the first run of data."""
    lower = kinds[len(kinds) // 2 :]
    used = (lower != EMPTY).mean(axis=0) > 0.25
    kinds, numeric = kinds[:, used], _numeric(lower)[used]
    words, values = (kinds[:, numeric] == WORD).any(axis=1), (kinds[:, numeric] == VALUE).any(1)
    wide = (kinds != EMPTY).sum(axis=1) >= used.sum() / 2
    clean = values & ~words & wide
    start = next((i for i in range(len(clean)) if clean[i : i + 3].all()), len(clean))
    possible = np.flatnonzero(((words | ~values) & wide)[:start]).tolist()
    if not possible:
        raise _no_names(grid, int(np.argmax(wide)))

    def merit(index: int) -> tuple[int, bool, bool, int]:
        cells = [as_text(c) for c, wanted in zip(grid.rows[index], used, strict=False) if wanted]
        names = {cell for cell, kind in zip(cells, kinds[index], strict=False) if kind == WORD}
        remark = any(cell.startswith("# ") or cell.endswith(":") for cell in cells[:1])
        # Export details are set off by a blank line; a row of units is not.
        paragraph = sum(map(grid.after_gap, range(index + 1))) if numeric.any() else 0
        amid_data = index > 0 and clean[index - 1] and not grid.after_gap(index)
        return len(names), not remark, not amid_data, paragraph

    header = int(max(possible, key=merit))
    # Columns that could not be told apart leave several numbers in one cell, which is no name.
    joined = all(
        any(NUMBERS_IN_A_ROW.match(as_text(cell)) for cell in row)
        for row in grid.rows[header : header + 2]
    )
    # Between spaces, a label of several words can put one of them above a column of numbers.
    ragged = grid.separator == " " and len(set(map(len, grid.rows[header:SAMPLE_ROWS]))) > 1
    if joined or (ragged and 2 * (kinds[header] == VALUE).sum() > numeric.sum()):
        raise _no_names(grid, header)
    return header


def _no_names(grid: Grid, first: int) -> InputError:
    return InputError(
        f"The header is missing, so the table has no column names: {grid.place(first)} holds data. "
        f"Add a {grid.unit} of names, or if those are the names, pass "
        f"{option('header_row', grid.lines[first])}."
    )


def _names(row: list[Cell]) -> list[str]:
    names = [" ".join(unicodedata.normalize("NFC", as_text(cell)).split()) for cell in row]
    names[0] = re.sub(r"^# (?=[a-z])", "", names[0]) if " " not in names[0][2:] else names[0]
    return ["" if re.fullmatch(r"Unnamed: \d+", name) else name for name in names]


def _drop(grid: Grid, body: Body, rows: list[int], code: str) -> None:
    if rows:
        gone = set(rows)
        body.rows = [row for row in body.rows if row not in gone]
        grid.notes.append(note(code, places=grid.places(rows)))


def _drop_units(grid: Grid, body: Body, numeric: np.ndarray) -> None:
    row = [as_text(cell) for cell in grid.rows[body.rows[0]]]
    cells = [cell for cell, wanted in zip(row, numeric, strict=False) if wanted]
    if not cells or VALUE in map(_kind, cells):
        return
    words = [cell for cell in cells if _kind(cell) == WORD]
    units = [word for word in words if any(u.fullmatch(word) for u in (UNIT, ODD_UNIT, SPELT_UNIT))]
    dashes = set(row) - {""} <= NO_UNIT
    if dashes or UNITS_LABEL.fullmatch(row[0]) or (units and 2 * len(units) >= len(words)):
        _drop(grid, body, body.rows[:1], "units_row")
        for name, cell in zip(body.names, row, strict=False):
            if cell in units and (unit := cell.strip("()[] ")) not in NO_UNIT:
                grid.declared[name] = {"unit": unit}


def _drop_second_header(grid: Grid, body: Body, numeric: np.ndarray, guess: int | None) -> None:
    """Survey exports put the questions under the names. Only the user can say which to keep."""
    second = body.rows[0]
    cells = [c for c, wanted in zip(grid.rows[second], numeric, strict=False) if wanted]
    kinds = [_kind(cell) for cell in cells if not DETECTION_LIMIT.fullmatch(as_text(cell))]
    if kinds.count(WORD) < 2 or VALUE in kinds:
        return
    if guess is not None:
        raise InputError(
            f"Both {grid.place(guess)} and {grid.place(second)} look like column names. Say which: "
            f"{option('header_row', grid.lines[guess])} or "
            f"{option('header_row', grid.lines[second])}."
        )
    _drop(grid, body, [second], "second_header")


def _drop_footer(grid: Grid, body: Body, numeric: np.ndarray) -> None:
    footer: list[int] = []
    kept: list[int] = []
    for position in range(len(body.rows) - 1, max(len(body.rows) - 51, 0), -1):
        row = body.rows[position]
        if SUMMARY.fullmatch(label := _label(grid.rows[row])):
            if any(_label(grid.rows[other]) == label for other in body.rows[:position]):
                break  # a category, or subtotals, which are found among the numbers
            (footer if _sums_up(grid, body, position, numeric) else kept).append(row)
        elif not kept and _is_footnote(grid, body, position, numeric):
            footer.append(row)
        else:
            break
    _drop(grid, body, footer[::-1], "footer")
    if kept:
        grid.notes.append(note("not_totals", places=grid.places(kept[::-1])))


def _label(row: list[Cell]) -> str:
    return next(filter(None, map(as_text, row)), "")


def _sums_up(grid: Grid, body: Body, position: int, numeric: np.ndarray) -> bool:
    """Whether a row with a label such as Total or min is no case."""
    row = grid.rows[body.rows[position]]
    kinds = [_kind(cell) for cell in row]
    if any(
        kind == WORD and wanted and not names_things(name)
        for kind, wanted, name in zip(kinds, numeric, body.names, strict=False)
    ):
        return True
    above = [grid.rows[index] for index in body.rows[:position]]
    cases = [r for r in above if not (SUMMARY.fullmatch(n := _label(r)) or TOTAL.fullmatch(n))]
    alone = kinds.count(WORD) == 1 and VALUE not in kinds and numeric.any()
    return bool(alone) or is_summary(_label(row), row, cases)


def _is_footnote(grid: Grid, body: Body, position: int, numeric: np.ndarray) -> bool:
    row = grid.rows[body.rows[position]]
    kinds = [_kind(cell) for cell in row]
    place = next(place for place, kind in enumerate(kinds) if kind != EMPTY)
    if kinds[place] != WORD:
        return False
    apart = any(map(grid.after_gap, body.rows[max(position - 5, 1) : position + 1]))
    among_numbers = any(k == WORD and wanted for k, wanted in zip(kinds, numeric, strict=False))
    named = [index for index, name in enumerate(body.names) if name]
    if len(named) < 2 or place > named[0] or VALUE in kinds:
        return False
    if len(kinds) - kinds.count(EMPTY) == 1:
        return apart or among_numbers or len(row) < len(body.names)
    return apart and among_numbers


def _check_widths(grid: Grid, body: Body) -> None:
    width = len(body.names)
    uneven = [i for i in body.rows if len(grid.rows[i]) != width]
    long = [i for i in uneven if any(trim(cell) != "" for cell in grid.rows[i][width:])]
    if long and len(long) > len(body.rows) / 2 and _has_row_names(grid, body):
        body.names.insert(0, "")
    elif long:
        raise InputError(
            f"{grid.place(long[0]).capitalize()} has {len(grid.rows[long[0]])} cells, and the "
            f"header has {width}. Put quotes around any cell that holds {grid.separator!r}, or say "
            f"where the names are with {option('header_row', 2)}."
        )
    named = max(place for place, name in enumerate(["-", *body.names]) if name)
    short = [i for i in uneven if len(grid.rows[i]) < named]
    if short:
        grid.notes.append(note("short_rows", places=grid.places(short)))
    check_size(len(body.rows), sum(map(bool, body.names)), spare=0)


def _has_row_names(grid: Grid, body: Body) -> bool:
    """R's write.table starts each row with its name, and leaves the header one cell short."""
    rows = [grid.rows[index] for index in body.rows]
    even = all(len(row) == len(body.names) + 1 for row in rows)
    return grid.separator != "," and even and len({row[0] for row in rows}) == len(rows)
