"""The options that the app has a control for, and messages that call them by its label."""

import re

from bs4 import BeautifulSoup

from nbboot.analyses.options import Control
from nbboot.options.validation import ValidationRun
from nbboot.outcomes.choose import TASKS
from nbboot.words.language import N_
from nbboot.words.messages import say

CONTROLS = {name: one.control for name, one in ValidationRun.options().items() if one.control} | {
    "by": Control(N_("Score by")),
    "task": Control(N_("Task"), {name: name.title() for name in TASKS}),
    "positive": Control(N_("Positive"), hint=N_("the class to detect")),
    "threshold": Control(N_("Cut-off"), hint=N_("a probability, such as 0.5")),
}

_QUOTED = r"""'(?:\\.|[^'\\])*'|"[^"]*\""""
_VALUE = rf"{_QUOTED}|[\w%-]+(?:[.,]\d+)*"
_FLAGS = "|".join(name.replace("_", "-") for name in CONTROLS)
_CHOICES = "|".join(re.escape(value) for one in CONTROLS.values() for value in one.menu)
_SNAKES = "|".join(name for name in CONTROLS if "_" in name)
# Messages spell an option for Python, for the command line, or for both in turn.
_MENTION = re.compile(
    rf"""(?<![\w-])(?:
        (?:{_QUOTED})(?!\w)  # the user's text
      | (?:output|path|table)=(?P<file>{_QUOTED})
      | (?P<name>{"|".join(CONTROLS)})=(?P<value>{_VALUE})?
        (?:\ \(--[^)]*\)|,\ or\ --(?P=name)\ \w+)?
      | (?:nbboot\.\w+\(\)\ or\ |(?:inputs|columns)\ (?P<open>\())?--(?P<flag>{_FLAGS})(?![\w-])
        (?:\ (?P<choice>(?:{_CHOICES})\b|\d+(?:[.,]\d+)*))?(?:\ \(\w+=\w*\))?(?(open)\))
      | (?P<bare>{_SNAKES}|complexity(?=\ out))\b
    )""",
    re.VERBOSE,
)


def _option(found: re.Match[str]) -> tuple[str, str]:
    """Its name and its value, either of which may be empty."""
    name = (found["name"] or found["flag"] or found["bare"] or "").replace("-", "_")
    value = found["value"] or found["choice"] or ""
    if (name, value) == ("groups", "False"):
        return "no_groups", ""
    return name, "" if value in ("True", "NAME") else value[1:-1] if value[:1] in "'\"" else value


def mentioned(text: str) -> set[str]:
    return {_option(found)[0] for found in _MENTION.finditer(text)} - {""}


def with_labels(text: str) -> str:
    """`decimal="," (--decimal ,)` becomes “Decimal: Comma”."""

    def label(found: re.Match[str]) -> str:
        name, value = _option(found)
        if not name:
            return found["file"] or found[0]
        control = CONTROLS[name]
        if not value:
            return say("“{control}”", control=say(control.label))
        shown = say(control.menu[value]) if value in control.menu else value
        return say("“{control}: {value}”", control=say(control.label), value=shown)

    return _MENTION.sub(label, text)


def html_with_labels(html: str) -> str:
    """The same for the sentences of a card or of a problem."""
    page = BeautifulSoup(html, "html.parser")
    for part in page.select("p, .nbboot-line"):
        for text in list(part.strings):
            text.replace_with(with_labels(text))
    return str(page)
