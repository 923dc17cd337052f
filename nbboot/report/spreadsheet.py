"""Text as CSV that is safe to open in a spreadsheet."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import compress

import pandas as pd
from babel.numbers import get_decimal_symbol, get_group_symbol

from nbboot.tables.spellings import shapes
from nbboot.words.language import current

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?%?", re.ASCII)
_FORMULA_STARTS = ("=", "+", "-", "@")
# Excel takes a file that starts with a bare ID for another format, SYLK.
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]|^ID')
_AFTER_BREAK = {",": re.compile(r"(?<=[;\t\r\n])"), ";": re.compile(r"(?<=[,\t\r\n])")}


def table_as_csv(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> bytes:
    """A table of the page. Where the comma is the decimal mark, spreadsheets expect semicolons."""
    cells = [[name, *map(_figures, figures)] for name, *figures in rows]
    separator = ";" if get_decimal_symbol(current().locale) == "," else ","
    return as_csv(pd.DataFrame(cells, columns=list(columns)).fillna(""), separator)


def _figures(text: str) -> str:
    """A lone number loses its grouping. Others get true minus signs, which start no formula."""
    group, decimal = get_group_symbol(current().locale), get_decimal_symbol(current().locale)
    grouped = rf"-?[1-9]\d{{0,2}}({re.escape(group)}\d{{3}})+({re.escape(decimal)}\d+)?"
    if re.fullmatch(grouped, text):
        return text.replace(group, "")
    if _NUMBER.fullmatch(text):
        return text
    return re.sub(r"(?<![^\s(])-(?=\d)", "\N{MINUS SIGN}", text)


def as_csv(table: pd.DataFrame, separator: str = ",") -> bytes:
    columns = [_column([name, *cells.tolist()], separator) for name, cells in table.items()]
    text = "\n".join(map(separator.join, zip(*columns, strict=True))) + "\n"
    # Without the mark, Excel would take other letters for those of its own code page.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", errors="replace")


def _column(texts: list[str], separator: str) -> list[str]:
    """Most cells need no care, and their digits have no bearing on that."""
    shaped = shapes(texts)
    unsafe = {shape for shape in set(shaped) if _cell(shape, separator) != shape}
    if not unsafe:
        return texts
    safe = {
        text: _cell(text, separator)
        for text in set(compress(texts, map(unsafe.__contains__, shaped)))
    }
    return list(map(safe.get, texts, texts))


def _cell(text: str, separator: str) -> str:
    """An apostrophe keeps a spreadsheet from running what follows it as a formula.

    One that expects another separator does not see our quotes, and so starts a new cell after each
    of those, and after a line break.
    """
    first, *later = _AFTER_BREAK[separator].split(text)
    is_number = _NUMBER.fullmatch(text.strip(" "))
    if text.startswith(("\t", "\r", "\n")) or (_acts(first) and not is_number):
        first = f"'{first}"
    text = "".join([first, *(f"'{piece}" if _acts(piece) else piece for piece in later)])
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text


def _acts(text: str) -> bool:
    start = re.sub(r'^[\s"]+', "", text)[:1]
    return unicodedata.normalize("NFKC", start).startswith(_FORMULA_STARTS)
