"""Cells that are judged by their shape, against judging each by itself."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from nbboot.report import spreadsheet
from nbboot.tables import numbers
from nbboot.tables.grid import PADDING, Column

PIECES = [*"0019..,,-+e '=@;\"\n\t\0é\N{MINUS SIGN}\N{FULLWIDTH EQUALS SIGN}", "000", "234", "ID"]
COLUMNS = st.lists(st.lists(st.sampled_from(PIECES), max_size=6).map("".join), max_size=20)


@settings(max_examples=300)
@given(COLUMNS)
def test_the_form_of_a_number(cells):
    cells = [*cells, "0.234", "-0,234", "1.000", "10.000", "01.234", "1.234.000", "0.234.000"]
    assert numbers._forms(cells).tolist() == list(map(numbers._form, cells))


@settings(max_examples=300)
@given(COLUMNS, st.sampled_from(",;"))
def test_a_safe_csv(cells, separator):
    table = pd.DataFrame({"a": cells, "=b": cells[::-1]}, dtype=object)
    rows = [table.columns, *table.to_numpy()]
    lines = [separator.join(spreadsheet._cell(cell, separator) for cell in row) for row in rows]
    assert spreadsheet.as_csv(table, separator).decode("utf-8-sig") == "\n".join(lines) + "\n"


@given(COLUMNS)
def test_a_column_holds_each_trimmed_cell_once(cells):
    column = Column.of("a", cells, np.arange(len(cells)), "line")
    trimmed = [cell.strip(PADDING) for cell in cells]
    assert column.values == list(dict.fromkeys(trimmed))
    assert [column.values[code] for code in column.codes] == trimmed
