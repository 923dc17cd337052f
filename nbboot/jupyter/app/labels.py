"""Messages that call an option by the label of its control.

A message spells an option as `name=value`, as `--name value` or in both ways, or it begins with the
name. Which options there are, and what each is called, comes from their declarations alone.
"""

import re

from bs4 import BeautifulSoup

from nbboot.checks import arguments
from nbboot.options.validation import ValidationRun
from nbboot.words.messages import say

_QUOTED = r"""«[^»]*»|'(?:\\.|[^'\\])*'|"[^"]*\""""
_WORD = r"[\w%-]+(?:[.,]+\d+)*"
_SPELLING = re.compile(
    rf"""(?<![\w-])(?:
        (?:{_QUOTED})(?!\w)                                       # the user's text
      | (?:[^\s(]\S*\ (?P<gloss>\()|\S+(?:\(\)|=\S+,)\ or?\ )?    # Python's, before the flag
        --(?P<flag>[a-z-]+)(?:\ (?P<word>{_WORD}|[.,](?=\))))?(?(gloss)\))
        (?:\ \(\w+=\w*\))?                                        # Python's, after the flag
      | (?P<name>[a-z_]+)=(?P<value>{_QUOTED}|{_WORD}|\[.*?\]|\(.*?\)|{{.*?}})?
      | (?P<bare>[a-z]+_[a-z_]+|^[a-z]+(?=\ ))\b                  # no English word, or the subject
    )""",
    re.VERBOSE,
)


def _option(found: re.Match[str]) -> tuple[str, str]:
    """Its name and its value, either of which may be empty."""
    name = (found["name"] or found["flag"] or found["bare"] or "").replace("-", "_")
    value = found["value"] or found["word"] or ""
    return (f"no_{name}", "") if value == "False" else (name, value)


def _label(found: re.Match[str]) -> str:
    name, value = _option(found)
    about = ValidationRun.options().get(name)
    if name == "path" or (about and about.kind is arguments.path):
        return found["value"] or found[0]  # a file's name speaks for itself
    if not (about and about.control):
        return found[0]
    label, menu, rest = say(about.control.label), about.control.menu, ""
    if value in ("True", about.metavar):
        value = ""
    elif found["word"] and value not in menu and not value[0].isdigit():
        value, rest = "", f" {value}"  # the sentence's next word
    if not value:
        return say("“{control}”", control=label) + rest
    value = value[1:-1] if value[0] in "'\"" else value
    shown = say(menu[value]) if value in menu else value
    return say("“{control}: {value}”", control=label, value=shown)


def mentioned(text: str) -> set[str]:
    return {_option(found)[0] for found in _SPELLING.finditer(text)} - {""}


def with_labels(text: str) -> str:
    """`decimal="," (--decimal ,)` becomes “Decimal: Comma”."""
    return _SPELLING.sub(_label, text)


def html_with_labels(html: str) -> str:
    """The same for the sentences of a card or of a problem."""
    page = BeautifulSoup(html, "html.parser")
    for part in page.select("p, .nbboot-line"):
        for text in list(part.strings):
            text.replace_with(with_labels(text))
    return str(page)
