"""Figures as text, rounded to what their uncertainty supports."""

import math
import re
from collections.abc import Sequence
from decimal import ROUND_HALF_EVEN, Context, Decimal
from typing import Any, NamedTuple

from babel.numbers import format_decimal, format_percent, get_decimal_symbol, get_group_symbol

from nbboot.words.language import current, gettext

_FLOAT_DIGITS = 15
_SMALLEST = 1e-300  # three digits below this, a float is zero
_ROUNDING = Context(prec=_FLOAT_DIGITS + 5, rounding=ROUND_HALF_EVEN)


def _leading_place(value: float) -> int:
    return Decimal(repr(value)).adjusted()


def _supported_place(uncertainty: float) -> int:
    """The last decimal place worth showing: two digits of an uncertainty under 3, else one."""
    return _leading_place(uncertainty / 3)


def _written(number: Decimal) -> str:
    """With all its decimals, trailing zeros too, and the locale's marks."""
    pattern = "#,##0." + "0" * -int(number.as_tuple().exponent)
    return format_decimal(number, pattern.rstrip("."), current().locale)


def _in_percent(text: str) -> str:
    return format_percent(0, locale=current().locale).replace("0", text)


def whole(number: Any) -> str:
    return _written(Decimal(int(number)))


def localised(label: str) -> str:
    """A label that a result holds. If it is a number, it gets the locale's marks."""
    if not re.fullmatch(r"-?\d+(,\d{3})*(\.\d+)?(e[-+]?\d+)?", label):
        return label
    locale = current().locale
    return label.translate(
        {ord("."): get_decimal_symbol(locale), ord(","): get_group_symbol(locale)}
    )


def _rounded(value: float, place: int) -> str:
    if math.isnan(value):
        return gettext("n/a")
    if math.isinf(value):
        return gettext("infinity") if value > 0 else gettext("-infinity")
    place = max(place, _leading_place(value) - _FLOAT_DIGITS + 1) if value else place
    number = Decimal(repr(value)).quantize(Decimal(1).scaleb(place), context=_ROUNDING)
    if not number:
        return _written(abs(number)) if -5 < place < 0 else "0"
    if not -4 <= number.adjusted() < _FLOAT_DIGITS:
        return f"{_written(number.scaleb(-number.adjusted()))}e{number.adjusted()}"
    return _written(number)


def figure(value: Any, uncertainty: Any = None, digits: int = 3) -> str:
    """`value` to the place its `uncertainty` supports, or else to `digits` significant digits.

    >>> figure(1234.5), figure(0.73456, 0.012), figure(5.0)
    ('1,230', '0.735', '5')
    """
    number = float(value)
    if not math.isfinite(number):
        return _rounded(number, 0)
    if uncertainty is not None and 0 < float(uncertainty) < math.inf:
        return _rounded(number, _supported_place(float(uncertainty)))
    shortest = Decimal(f"{number:.{digits}g}").normalize()
    return _rounded(number, int(shortest.as_tuple().exponent))


def rough(value: Any) -> str:
    """Two significant digits, for a figure that has no interval of its own.

    >>> rough(1.02), rough(1234)
    ('1.0', '1,200')
    """
    number = float(f"{float(value):.2g}")
    if not number or not math.isfinite(number):
        return _rounded(number, 0)
    return _rounded(number, _leading_place(number) - 1)


def may_be_years(low: float, high: float) -> bool:
    return low >= 1000 and high < 3000


def position(value: Any, ends: Sequence[float]) -> str:
    """A value of a column that runs between these `ends`, as its axis would have it.

    >>> position(2009.0, (2007, 2009)), position(2009.0, (0, 5000)), position(0.1234, (0, 1))
    ('2009', '2,010', '0.123')
    """
    low, high = map(float, ends)
    if not may_be_years(low, high):
        extra = _leading_place(float(value)) - _leading_place(high - low) if high > low else 0
        return figure(value, digits=3 + max(extra, 0) * bool(value))
    return format_decimal(round(float(value), 1), locale=current().locale, group_separator=False)


def interval_figures(estimate: Any, lower: Any, upper: Any) -> tuple[str, str, str]:
    """The three numbers, rounded to the place that the interval supports."""
    centre, low, high = float(estimate), float(lower), float(upper)
    sides = sorted(d for d in (abs(centre - low), abs(high - centre)) if 0 < d < math.inf)
    if not sides:
        return figure(centre, digits=6), figure(low, digits=6), figure(high, digits=6)
    # A lopsided interval is rounded by its near side, unless the estimate sits on that bound.
    half = min(sum(sides) / 2, max(2 * sides[0], abs(centre) / 4) if centre else math.inf)
    largest = max(abs(v) for v in (centre, low, high) if math.isfinite(v))
    place = min(_supported_place(half), _leading_place(largest) - 1)

    def bound(value: float) -> str:
        if not value or not math.isfinite(value):
            return _rounded(value, place)
        far = abs(value - centre) > 20 * half
        own = _leading_place(abs(value - centre)) - 1 if far else place
        # Which side of zero a bound falls on is a finding, so it never rounds to zero.
        return _rounded(value, min(own, _leading_place(value)))

    return _rounded(centre, place), bound(low), bound(high)


def percent(share: Any) -> str:
    """A share of one, in whole percent; a small share that is not zero keeps one digit."""
    value = 100 * float(share)
    if not math.isfinite(value):
        return gettext("n/a")
    if 0.05 < abs(value) < 0.95 or 99.5 <= value < 99.95:
        return _in_percent(_rounded(value, -1))
    return _in_percent(_rounded(value, 0) if abs(value) < 1000 else figure(value, digits=2))


def _from_to(low: str, high: str) -> str:
    return gettext("{low} to {high}").format(low=low, high=high)


def percent_range(lower: Any, upper: Any) -> str:
    low, high = percent(lower), percent(upper)
    return low if low == high else _from_to(low, high)


def percent_figures(share: Any, lower: Any, upper: Any) -> tuple[str, str]:
    """A share and its range, in whole percent unless the range is narrower than that."""
    if not 0.015 <= float(upper) - float(lower) < math.inf:
        return percent(share), percent_range(lower, upper)
    value = gettext("under 1%") if 0 <= float(share) < 0.005 else percent(round(float(share), 2))
    return value, percent_range(round(float(lower), 2), round(float(upper), 2))


class Estimate(NamedTuple):
    """A figure and its interval. As text it is '23 (20 to 27)', or its `point` or `span` alone."""

    value: float
    lower: float
    upper: float

    def _texts(self) -> tuple[str, ...]:
        return interval_figures(*self)

    @property
    def point(self) -> str:
        return self._texts()[0]

    @property
    def span(self) -> str:
        _, low, high = self._texts()
        if math.isinf(self.upper):
            return gettext("{low} or more").format(low=low)
        if math.isinf(self.lower):
            return gettext("{high} or less").format(high=high)
        return _from_to(low, high)

    def __str__(self) -> str:
        return f"{self.point} ({self.span})"

    def beside(self, value: Any) -> str:
        """Another figure that is read next to this interval, rounded as the interval is."""
        number, low, high = float(value), self.lower, self.upper
        if math.isinf(high - low):  # an open interval has no width to round by
            return rough(number)
        half = max((high - low) / 2, abs(number - low) / 20)  # far off, fine digits mean nothing
        half = min(half, max(abs(number), abs(low)) / 2) or half  # it keeps a digit of its own
        return type(self)(number, number - half, number + half).point


class Rate(Estimate):
    """A rate of errors: in percent, with the digits that its interval supports."""

    def _texts(self) -> tuple[str, ...]:
        texts = zip(self, interval_figures(*(100 * value for value in self)), strict=True)
        return tuple(text if math.isnan(value) else _in_percent(text) for value, text in texts)


class Share(Estimate):
    """In whole percent, unless its range is narrower than that."""

    @property
    def point(self) -> str:
        return percent_figures(*self)[0]

    @property
    def span(self) -> str:
        return percent_figures(*self)[1]

    def __str__(self) -> str:
        return self.point if self.span == self.point else super().__str__()


def confidence_text(confidence: Any) -> str:
    """A level that was asked for, such as 97.5%, which is never rounded."""
    return _in_percent(figure(100 * float(confidence), digits=10))


def whole_parts(values: Sequence[float], step: float) -> list[int]:
    """Each value in whole `step`s, such that they add up to their rounded total.

    >>> whole_parts([0.494, 0.433, 0.073], 0.01)
    [50, 43, 7]
    """
    steps = [value / step for value in values]
    return _adding_to(round(sum(steps)), steps)


def _adding_to(total: int, steps: Sequence[float]) -> list[int]:
    floors = [math.floor(value) for value in steps]
    by_remainder = sorted(range(len(steps)), key=lambda place: floors[place] - steps[place])
    raised = by_remainder[: max(total - sum(floors), 0)]
    return [floor + (place in raised) for place, floor in enumerate(floors)]


def sum_figures(parts: Sequence[float]) -> list[str]:
    """The parts and then their total, to the total's third digit, so that the sum holds.

    A part too small to count at that digit keeps two digits of its own. The last part is rounded
    by itself, so that one which is the same in every row of a table also reads the same.

    >>> sum_figures([6.645, 1.84, 21.63])
    ['6.7', '1.8', '21.6', '30.1']
    """
    total = float(sum(parts))
    if not _SMALLEST < total < math.inf:
        return [rough(value) for value in (*parts, total)]
    place = _leading_place(total) - 2
    step = 10.0**place
    *others, last = (float(part) / step for part in parts)
    counts = [*_adding_to(round(total / step) - round(last), others), round(last)]
    texts = [
        _rounded(steps * step, place) if steps else rough(part)
        for steps, part in zip(counts, parts, strict=True)
    ]
    return [*texts, _rounded(sum(counts) * step, place)]
