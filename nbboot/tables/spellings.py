"""How people spell missing values, numbers and units."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from decimal import Decimal

import numpy as np

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "nat", "<na>", "null", "(null)", "\\n", "none", "nil"}
    | {"missing", "(blank)", "n/d", "n.d.", "s/d", "k.a.", "?", ".", "..", "...", "-", "--", "---"}
    | {"\N{EN DASH}", "\N{EM DASH}"}
)
SPREADSHEET_ERROR = re.compile(r"#(?:N/[AD]|NA|NV|[¡¿]?[A-ZÄÖÜ/0]{3,9}[!?])")
LONGEST_GAP = 12  # no spelling of a missing value has more characters

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF)"
_MEASURE = (
    r"(?:[kcdmnµμu]?(?:m|g|[lL]|s|mol|M|W|Wh|V|Hz|Pa|J|N)[23²³]?|[MG](?:W|Wh|Hz|Pa|J|B)|hPa|kB|mA"
    r"|%|‰|[°º] ?[CF]?|℃|K|t|ha|h|hrs?|min|sec|d|yrs?|years?|months?|weeks?|days?|hours?|units?"
    r"|in|ft|yd|mi|mph|mpg|kph|lbs?|oz|gal|hp|rpm|bpm|psi|bar|mmHg|ppm|ppb|k?cal|dB|I?U)"
)
UNIT = re.compile(rf"{_CURRENCY}|{_MEASURE}(?:/{_MEASURE})*")
_SAME_UNITS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "percent": "%", "lbs": "lb"}
_SAME_UNITS |= {"hr": "h", "hrs": "h", "hour": "h", "sec": "s", "day": "d", "kph": "km/h"}
_SAME_UNITS |= {"yr": "year", "yrs": "year"}

_GAP = "[ '\N{RIGHT SINGLE QUOTATION MARK}\xa0\u2009\u202f]"
_WHOLE = rf"(?:\d+|\d{{1,3}}(?:{_GAP}\d{{3}})+)"
_POWER = r"(?:[eE][-+]?\d+)?"


def _with_decimal(mark: str, thousands: str) -> str:
    # Groups of two are the Indian way: 12,34,567.
    grouped = rf"(?!0)(?:\d{{1,3}}(?:{thousands}\d{{3}})+|\d\d?(?:,\d\d)+,\d{{3}})"
    return rf"(?:{_WHOLE}?{mark}\d+){_POWER}|{grouped}(?:{mark}\d+)?"


# The group that matches says what the spelling reveals about the decimal mark.
NUMBER = re.compile(
    r"[-+\N{MINUS SIGN}\N{EN DASH}]?(?:"
    r"(?P<either>(?!0)\d{1,3}[.,]\d{3})"
    rf"|(?P<point>{_with_decimal('[.]', ',')}|\d+\.{_POWER})"
    rf"|(?P<plain>{_WHOLE}{_POWER}|(?i:inf|infinity)|∞)"
    rf"|(?P<comma>{_with_decimal(',', '[.]')})"
    r")"
)
_LIMIT_NAME = r"(?:[LU]?LO[DQ]|M?DL|d\.l\.|RL|(?:the )?(?:detection )?limit(?: of \w+)?|detection)"
BOUND = re.compile(rf"(?:[<>≤≥]=?|=[<>])\s*(?:-?[.,]?\d.{{0,20}}|{_LIMIT_NAME})", re.IGNORECASE)
DETECTION_LIMIT = re.compile(
    rf"{BOUND.pattern}|(?:below |above |under )?{_LIMIT_NAME}|B[DQ]L|BLO?[DQ]|ND|trace|TNTC"
    r"|\d[\d.,]* ?[+<>]"
    r"|not detected|undetect(?:ed|able)|non-?detect|(?:less|more|greater) than [\d.,]+",
    re.IGNORECASE,
)
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # East Asian keyboards
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+\N{{MINUS SIGN}}])?(?P<before>{_CURRENCY})?\s*"
    rf"(?P<number>[-\N{{MINUS SIGN}}]?[\d.,](?:[\d.,]|{_GAP}(?=\d))*)\s*"
    rf"(?P<after>{UNIT.pattern})?(?(open)\))"
)


def is_missing(text: str) -> bool:
    return text.lower() in MISSING or (text[0] == "#" and bool(SPREADSHEET_ERROR.fullmatch(text)))


def shapes(texts: Sequence[str]) -> Sequence[str]:
    """Each text with 1 for any digit that follows a digit or a point, and has no say in spelling.

    A million measurements have a few dozen shapes, so a pattern need only be tried on those.
    """
    codes = np.frombuffer("\0".join(texts).encode(errors="surrogatepass"), np.uint8).copy()
    digit = (codes >= ord("0")) & (codes <= ord("9"))
    np.putmask(codes[1:], digit[1:] & (digit[:-1] | (codes[:-1] == ord("."))), ord("1"))
    found = codes.tobytes().decode(errors="surrogatepass").split("\0")
    return found if len(found) == len(texts) else texts


def undress(text: str) -> tuple[str, str] | None:
    """The number and the unit in `12 kg`, `-$5` or an accountant's negative `(1,200)`."""
    parts = _DRESSED.fullmatch(text if text.isascii() else text.translate(_FULL_WIDTH))
    if parts is None:
        return None
    number = ("-" if parts["open"] else "") + (parts["sign"] or "") + parts["number"]
    unit = (parts["before"] or "") + (parts["after"] or "")
    return (number, unit) if NUMBER.fullmatch(number) else None


def unit_key(unit: str) -> str:
    """What two spellings of one unit have in common."""
    unit = unicodedata.normalize("NFKC", unit.replace("º", "°")).replace(" ", "")
    unit = re.sub(r"\b([cdmu]?)l\b", r"\1L", unit.replace("μ", "u"))
    unit = unit.removesuffix("s") if len(unit) > 3 and unit.isalpha() else unit
    return _SAME_UNITS.get(unit, unit)


def is_number(text: str) -> bool:
    return bool(NUMBER.fullmatch(text) or undress(text))


def merge_as_numbers(texts: Collection[str]) -> bool:
    """Whether two codes are one number, as 1.1 and 1.10 are, or 01 and 1. 1.0 is plainly 1."""
    plain = [text.replace(",", ".") for text in texts if re.fullmatch(r"\d+(?:[.,]\d+)?", text)]
    codes = {re.sub(r"\.0+$", "", text) for text in plain}
    return len({Decimal(code) for code in codes}) < len(codes)


def spelling_matters(texts: Collection[str]) -> bool:
    """Whether reading these labels as numbers would merge two, or change how one is written."""
    decimals = {len(re.sub(r"^[^.,]*", "", text)) for text in texts}
    zeros = r"0\d.*|.*[.,]\d*[1-9]0+" if len(decimals) > 1 else r"0\d.*"
    return merge_as_numbers(texts) or any(re.fullmatch(zeros, text) for text in texts)
