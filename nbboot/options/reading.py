"""How every command reads a table from a file."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import pandas as pd

from nbboot.analyses.options import Control, option
from nbboot.checks import arguments
from nbboot.checks.arguments import find_column
from nbboot.options import demos
from nbboot.options.option import Options

# Those that settle what a file leaves in doubt.
READER_OPTIONS = ("decimal", "date_order", "sheet", "header_row")
_MARKS = {".": "Point", ",": "Comma"}
_ORDERS = {"dmy": "Day first", "mdy": "Month first"}


@dataclass(frozen=True, kw_only=True)
class Reading(Options):
    """A command that only reads a table takes `Reading.flags()`, and then calls `read_file`."""

    decimal: str | None = option(
        arguments.choice(*_MARKS),
        ".|,",
        "The decimal mark, a point or a comma.",
        control=Control("Decimal", _MARKS),
    )
    date_order: str | None = option(
        arguments.choice(*_ORDERS),
        "dmy|mdy",
        "Day or month first.",
        control=Control("Date order", _ORDERS),
    )
    sheet: str | None = option(
        arguments.text,
        "NAME",
        "The sheet of a workbook.",
        control=Control("Sheet", hint="the first with a table"),
    )
    header_row: int | None = option(
        arguments.count,
        "N",
        "The line that names the columns, from 1.",
        control=Control("Header row", hint="found by itself"),
    )
    keep_codes: bool = option(
        arguments.switch,
        None,
        "Read a repeated code such as -999 as a number, not as missing.",
        False,
        control=Control("Keep codes"),
    )

    def read_file(
        self,
        table: str,
        *,
        columns: Collection[str] | None = None,
        time: str | None = None,
        text: Collection[str] = (),
        labels: Collection[str] = (),
    ) -> pd.DataFrame:
        """`columns`, `time` and `text` are as in `read_table`.

        `labels` are columns such as classes, which keep their text only where it says more than
        numbers or dates would. So classes 2 and 10 stay in that order, and 1.1 and 1.10 apart.
        """
        if table.startswith(demos.PREFIX):
            return demos.demo_table(table)
        from nbboot.tables.read import read_table

        given = self.given(*READER_OPTIONS, "keep_codes")
        read = partial(read_table, table, columns=columns, time=time, **given)
        frame = read(text=[*text, *labels])
        as_text = [name for name in labels if _needs_text(frame[find_column("text", name, frame)])]
        return frame if len(as_text) == len(labels) else read(text=[*text, *as_text])


def _needs_text(column: pd.Series) -> bool:
    from nbboot.tables.dates import looks_like_date
    from nbboot.tables.spellings import is_number, spelling_matters

    texts = [str(label) for label in column.dropna().unique()]
    if all(map(is_number, texts)):
        return spelling_matters(texts)
    return not all(map(looks_like_date, texts))
