"""Whole messages with named figures, and findings, which are such messages with a code.

    {rows}            an int in full, a float to three digits, or a list as "a, b and c"
    {gain:percent}    a share of one
    {error:rough}     two significant digits
    {limit:exact}     a number that the user gave, which is never rounded
    {inputs:quoted}   a name, or each of a list, in quotes
    {levels:or}       a list as "a, b or c"
    {error.point}     an `Estimate` without its interval, and {error.span} that interval alone

The user's text is only ever a value, so braces in it mean nothing.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from string import Formatter
from typing import Any, Literal

from babel.lists import format_list
from babel.numbers import get_decimal_symbol

from nbboot.words.language import current, gettext
from nbboot.words.numbers import Estimate, figure, percent, rough, whole

_SPECS: dict[str, Callable[[Any], str]] = {
    "percent": percent,
    "rough": rough,
    "exact": partial(figure, digits=10),
}


class _Figures(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, list | tuple) and not isinstance(value, Estimate):
            if format_spec == "or":
                return listed((self.format_field(item, "") for item in value), style="or")
            return listed(self.format_field(item, format_spec) for item in value)
        if format_spec == "quoted":
            return gettext("'{name}'").format(name=value)
        if format_spec:
            return _SPECS[format_spec](value)
        if isinstance(value, Real):
            return whole(value) if isinstance(value, Integral) else figure(value)
        return str(value)


def say(message: str, /, **numbers: Any) -> str:
    return _Figures().format(gettext(message), **numbers)


def say_n(singular: str, plural: str, /, *, n: int, **numbers: Any) -> str:
    """The form of the message that suits the count `n`."""
    return _Figures().format(current().catalogue.ngettext(singular, plural, n), n=n, **numbers)


@dataclass(frozen=True)
class Finding:
    """A code with numbers, which becomes a sentence only when it is read."""

    code: str
    numbers: Mapping[str, Any]
    forms: tuple[str, ...]

    def __str__(self) -> str:
        if len(self.forms) == 1:
            return say(*self.forms, **self.numbers)
        return say_n(*self.forms, **self.numbers)


def finding(code: str, message: str, /, **numbers: Any) -> Finding:
    return Finding(code, numbers, (message,))


def finding_n(code: str, singular: str, plural: str, /, *, n: int, **numbers: Any) -> Finding:
    return Finding(code, numbers | {"n": n}, (singular, plural))


def paragraph(sentences: Iterable[Finding | str]) -> str:
    return " ".join(filter(None, map(str, sentences)))


def listed(
    items: Iterable[str], most: int = 6, style: Literal["standard", "or"] = "standard"
) -> str:
    """'a, b and c'; a long list ends in 'and 4 more'."""
    words = list(items)
    if len(words) > most:
        words[most - 1 :] = [say_n("{n} more", "{n} more", n=len(words) - most + 1)]
    if get_decimal_symbol(current().locale) == "," and re.search(r"\d,\d", " ".join(words)):
        words[:-1] = ["; ".join(words[:-1])] * (len(words) > 1)  # "1,5; 2 y 2,5"
    return format_list(words, style, current().locale)
