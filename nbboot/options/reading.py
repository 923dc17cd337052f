"""How every command reads a table from a file."""

import io
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nbboot.analyses.options import Control, option, switch
from nbboot.checks import arguments
from nbboot.options import demos
from nbboot.options.option import Options
from nbboot.words.language import N_

if TYPE_CHECKING:
    from nbboot.tables.read import Source, TableFile

_MARKS = {".": N_("Point"), ",": N_("Comma")}
_ORDERS = {"dmy": N_("Day first"), "mdy": N_("Month first")}


@dataclass(frozen=True, kw_only=True)
class Reading(Options):
    """What settles the doubts that a file leaves."""

    decimal: str | None = option(
        arguments.choice(*_MARKS),
        ".|,",
        "The decimal mark, a point or a comma.",
        control=Control(N_("Decimal"), _MARKS),
    )
    date_order: str | None = option(
        arguments.choice(*_ORDERS),
        "dmy|mdy",
        "Day or month first.",
        control=Control(N_("Date order"), _ORDERS),
    )
    sheet: str | None = option(
        arguments.text,
        "NAME",
        "The sheet of a workbook.",
        control=Control(N_("Sheet"), hint=N_("the first with a table")),
    )
    header_row: int | None = option(
        arguments.count,
        "N",
        "The line that names the columns, from 1.",
        control=Control(N_("Header row"), hint=N_("found by itself")),
    )
    keep_codes: bool = switch(
        "Read a repeated code such as -999 as a number, not as missing.",
        control=Control(N_("Keep codes")),
    )

    def open(self, table: "Source") -> "TableFile":
        from nbboot.tables.read import TableFile

        if isinstance(table, str) and table.startswith(demos.PREFIX):
            table = io.BytesIO(demos.demo_table(table).to_csv(index=False).encode())
        return TableFile(table, self.decimal, self.date_order, self.sheet, self.header_row)
