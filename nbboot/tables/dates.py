"""Read a column of dates or times of day."""

import datetime
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nbboot.errors import InputError
from nbboot.tables.grid import Column, as_text, option
from nbboot.words.notes import note

ORDERS = {"dmy": "day", "mdy": "month"}
NEVER = datetime.date.max  # databases write 9999-12-31 where there is no date
CENTURY_TURN = 69  # as in POSIX: 68 is 2068, and 69 is 1969

# English, Spanish, German, French
_MONTH_NAMES = (
    "january enero januar janvier",
    "february febrero februar février",
    "march marzo märz mrz mars",
    "april abril avril",
    "may mayo mai",
    "june junio juni juin",
    "july julio juli juillet",
    "august agosto août",
    "september septiembre septembre",
    "october octubre oktober octobre",
    "november noviembre novembre",
    "december diciembre dezember décembre",
)
MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, 5, len(name))
    if name[:length] != "jui"
}

_NAME, _DAY = r"(?P<name>[^\W\d_]{3,10})\.?", r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR, _WEEKDAY = r"(?P<year>\d{4}|\d\d)", r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"(?: ?(?P<half>[ap])\.? ?m\.?)?"
)
_ANY_CLOCK = _CLOCK.replace("):(", ")[:.](").replace("(?::", "(?:[:.]")  # after a date, 18.30 too
_TIME = rf"(?:(?:T|,? +){_ANY_CLOCK} ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?"
PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?P<year>\d{{4}})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?){_TIME}",
        rf"(?P<first>\d\d?)(?P<mark>[-/])(?P<next>\d\d?)(?P=mark){_YEAR}{_TIME}",
        rf"(?P<first>\d\d?)(?P<mark>\.) ?(?P<next>\d\d?)\. ?(?P<year>\d{{4}}){_TIME}",
        rf"(?P<first>\d\d)(?P<mark>\.)(?P<next>\d\d)\.(?P<year>\d\d){_TIME}",
        rf"{_WEEKDAY}{_DAY}(?: de |[-/ ])?{_NAME}(?: de |[-/ ]|, )?{_YEAR}{_TIME}",
        rf"{_WEEKDAY}{_NAME}[-/ ]{_DAY}(?:[-/ ]|, ?){_YEAR}{_TIME}",
        rf"{_NAME}[-/ ](?P<year>\d{{4}})",
        rf"(?P<year>\d{{4}})[-/ ]{_NAME}",
        r"(?P<year>(?:19|20)\d\d)[-/M](?P<month>0?[1-9]|1[0-2])",
        r"(?P<month>0?[1-9]|1[0-2])[-/.](?P<year>(?:19|20)\d\d)",
        r"(?P<year>\d{4})[- ]?Q(?P<quarter>[1-4])",
        r"Q(?P<quarter>[1-4])[-/ ](?P<year>\d{4})",
    )
]
CLOCK = re.compile("(?P<sign>-)?" + _CLOCK.replace(r"<hour>\d\d?", r"<hour>\d+"), re.IGNORECASE)
DOTTED_CLOCK = re.compile(
    r"(?P<hour>[01]?\d|2[0-4])\.(?P<minute>[0-5]\d)\.(?P<second>[0-5]\d(?:[.,]\d+)?)"
    r"(?: ?(?P<half>[AaPp])\.? ?[Mm]\.?)?"
)
MISTYPED_SHARE = 0.2  # fewer impossible dates than this are slips, and are refused as such

Parts = dict[str, str]


def _filled(match: re.Match[str]) -> Parts:
    return {key: value for key, value in match.groupdict().items() if value}


def _parts(text: str) -> Parts:
    for pattern in (*PATTERNS, CLOCK):
        if match := pattern.fullmatch(text):
            parts = _filled(match)
            if parts.get("name", "may").lower() in MONTHS:
                return parts
    return {}


def looks_like_date(text: str) -> bool:
    return bool(_parts(text) or DOTTED_CLOCK.fullmatch(text))


def _dotted_clocks(texts: list[str]) -> list[Parts] | None:
    """10.11.12 is a date, unless its column only makes sense as times of day."""
    parts = [_filled(match) if (match := DOTTED_CLOCK.fullmatch(t)) else {} for t in texts]
    if not any(parts) or any(_parts(t) for t, p in zip(texts, parts, strict=True) if not p):
        return None
    if any("half" in p for p in parts):
        return parts
    pairs = np.array([(int(p["hour"]), int(p["minute"])) for p in parts if p])
    day_first, month_first = (
        ((pairs < 1) | (pairs > highest)).any(axis=1).mean() for highest in ((31, 12), (12, 31))
    )
    whole_minutes = all(p["second"] == "00" for p in parts if p)
    impossible = day_first if whole_minutes else min(day_first, month_first)
    return parts if impossible >= MISTYPED_SHARE else None


@dataclass
class Dates:
    """The parts of each of a column's values, empty for what is not a date."""

    column: Column
    parts: list[Parts]

    @classmethod
    def find(cls, column: Column) -> "Dates | None":
        """None unless most of the column is dates or times."""
        present = np.flatnonzero(~column.missing)
        if not any(looks_like_date(as_text(column.values[place])) for place in present[:20]):
            return None
        texts = [" ".join(as_text(value).split()) for value in column.values]
        dates = cls(column, _dotted_clocks(texts) or [_parts(text) for text in texts])
        found = np.array([bool(parts) for parts in dates.parts])
        return dates if 2 * column.counts[found].sum() > column.counts[present].sum() else None

    @classmethod
    def of_times(cls, column: Column) -> "Dates":
        """For a column that is known to hold times of day, where 10.11.12 is no date."""
        texts = [" ".join(as_text(value).split()) for value in column.values]
        found = [CLOCK.fullmatch(text) or DOTTED_CLOCK.fullmatch(text) for text in texts]
        return cls(column, [_filled(match) if match else {} for match in found])

    @classmethod
    def of_dates(cls, column: Column) -> "Dates":
        """For a column that is known to hold dates, as 10.11.12 and 20240131 then are."""
        texts = (" ".join(as_text(value).split()) for value in column.values)
        found = [_parts(re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text)) for text in texts]
        return cls(column, [parts if "year" in parts else {} for parts in found])

    @property
    def doubtful(self) -> np.ndarray:
        """Which values are two different dates in the two orders."""
        pairs = [{int(parts.get(key, 0)) for key in ("first", "next")} for parts in self.parts]
        return np.array([len(pair) > 1 and max(pair) <= 12 for pair in pairs])

    @property
    def form(self) -> str:
        """The mark between day and month and the digits of the year, as in "/4", or ""."""
        return min((f"{p['mark']}{len(p['year'])}" for p in self.parts if "mark" in p), default="")

    def order(self, usual: str | None) -> str | None:
        """Its own, or else `usual`, which the rest of the file shows. Nobody writes 12.31.2024."""
        marks = {parts["mark"] for parts in self.parts if "mark" in parts}
        return min(self.orders, default="dmy" if marks == {"."} else usual)

    @property
    def orders(self) -> set[str]:
        """The orders that some cell cannot be read without."""
        either = [parts for parts in self.parts if "first" in parts]
        found = {"dmy" for parts in either if int(parts["first"]) > 12}
        return found | {"mdy" for parts in either if int(parts["next"]) > 12}

    def read(
        self, given: str | None, usual: str | None, notes: list[str], keep_never: bool = False
    ) -> pd.Series:
        column = self.column
        if not any("year" in parts for parts in self.parts):
            return self._read_clock(notes)
        order = given or self._settle_order(usual, notes)
        texts = [_iso(parts, order) for parts in self.parts]
        never = np.array([str(text).startswith(str(NEVER)) and not keep_never for text in texts])
        moments = _moments(np.where(never, np.array(None), np.array(texts, object)).tolist())
        kind = f"dates with the {ORDERS[order]} first" if self._has("first") else "dates"
        column.refuse_strays(moments.isna() & ~column.missing & ~never, kind)
        if never.any():
            notes.append(note("never", column=column.name))
        if any(len(parts.get("year", "")) == 2 for parts in self.parts):
            self._check_year_is_last(moments, given)
            notes.append(note("short_years", column=column.name))
        if self._has("zone"):
            notes.append(note("utc", column=column.name))
        return column.spread(moments)

    def _has(self, part: str) -> bool:
        return any(part in parts for parts in self.parts)

    def _settle_order(self, usual: str | None, notes: list[str]) -> str:
        column = self.column
        differs = np.array([int(p.get("first", 0)) != int(p.get("next", 0)) for p in self.parts])
        if not differs.any():
            return "dmy"
        order = self.order(usual)
        if order is None:
            raise InputError(
                f"Column {column.name!r} has {column.first(differs)}, and no date shows whether "
                f"the day or the month comes first. Say which: {option('date_order', 'dmy')} or "
                f"{option('date_order', 'mdy')}."
            )
        notes.append(note(f"{ORDERS[order]}_first", column=column.name))
        return order

    def _check_year_is_last(self, moments: pd.DatetimeIndex, given: str | None) -> None:
        """24-01-31 may start with its year, which shows when that brings the dates closer."""
        short = [p for p in self.parts if "first" in p and len(p["year"]) == len(p["first"]) == 2]
        if given or len(short) < moments.notna().sum():
            return
        other = _moments([_iso(p | {"year": p["first"], "first": p["year"]}, "dmy") for p in short])
        if other.notna().all() and other.max() - other.min() < moments.max() - moments.min():
            raise InputError(
                f"Column {self.column.name!r} has {self.column.first(moments.notna())}, where the "
                "year may come first or last. Write the years in full, or if they come last, pass "
                f"{option('date_order', 'dmy')} or {option('date_order', 'mdy')}."
            )

    def _read_clock(self, notes: list[str]) -> pd.Series:
        column = self.column
        texts = [p.get("sign", "") + _clock(p) if p else None for p in self.parts]
        spans = pd.to_timedelta(texts, errors="coerce")
        column.refuse_strays(spans.isna() & ~column.missing, "times")
        if not self._has("second"):
            notes.append(note("hours_and_minutes", column=column.name))
        return column.spread(spans)


def _moments(texts: list[str | None]) -> pd.DatetimeIndex:
    moments = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
    return moments.tz_localize(None).as_unit("us")


def _iso(parts: Parts, order: str) -> str | None:
    if "year" not in parts:
        return None
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < CENTURY_TURN else 1900
    day, month = int(parts.get("day", 1)), int(parts.get("month", 1))
    if "first" in parts:
        day, month = int(parts["first"]), int(parts["next"])
        day, month = (day, month) if order == "dmy" else (month, day)
    elif "name" in parts:
        month = MONTHS[parts["name"].lower()]
    elif "quarter" in parts:
        month = 3 * int(parts["quarter"]) - 2
    zone = parts.get("zone", "Z")
    return f"{year:04}-{month:02}-{day:02}T{_clock(parts)}{zone if zone[0] in '+-' else 'Z'}"


def _clock(parts: Parts) -> str:
    hour = int(parts.get("hour", 0))
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"].lower() == "p")
    return f"{hour:02}:{parts.get('minute', '00')}:{parts.get('second', '00').replace(',', '.')}"
