"""What a label says, and whether two are the same."""

import re
import unicodedata
from collections.abc import Hashable, Iterable
from typing import Any

import pandas as pd

from nbboot.checks.arguments import as_number


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_EVENTS = _set(
    "yes y true positive pos present case cases event dead died death deceased malignant ill sick "
    "disease diseased infected abnormal affected cancer tumor tumour relapse relapsed recurrence "
    "default defaulted fraud churn churned defective si verdadero positivo positiva presente caso "
    "casos evento muerto muerta muerte fallecido fallecida maligno maligna enfermo enferma "
    "infectado infectada anormal recaida fraude impago defectuoso"
)
_NON_EVENTS = _set(
    "false negative neg absent none control controls alive living censored benign healthy well "
    "normal unaffected uninfected falso negativo negativa ausente ninguno controles testigo vivo "
    "viva censurado benigno benigna sano sana"
)
_NEGATIONS = _set("no not non without never free sin nunca")
_LOW, _HIGH = _set("low bajo baja"), _set("high alto alta")


def event_label(target: pd.Series) -> Hashable | None:
    """Of two labels, the one that names the event, or else the later of an order, or else None."""
    labels = target.unique().tolist()
    if len(labels) != 2:
        return None
    words = [set(words_of(label)) for label in labels]
    signs = list(map(event_sign, labels))
    if signs[0] != signs[1]:
        return labels[signs[1] > signs[0]]  # type: ignore[no-any-return]
    if getattr(target.dtype, "ordered", False):
        return target.max()  # type: ignore[no-any-return]
    highs = (labels[i] for i in (0, 1) if words[i] & _HIGH and words[1 - i] & _LOW)
    return next(highs, None)


def event_sign(value: Hashable) -> int:
    """1 for an event, -1 for its absence, and 0 where the label does not say."""
    label, words = str(value), set(words_of(value))
    if label.endswith(("+", "-")):
        return 1 if label.endswith("+") else -1
    sign = -1 if words & _NON_EVENTS else int(bool((words - {"y"} or words) & _EVENTS))
    return (-sign or -1) if words & _NEGATIONS else sign


def names_no_event(column: Hashable) -> bool:
    """Whether a 1 in a column of this name may mean that the event did not happen."""
    return bool(re.search("censor|censur|cnsr|alive|surviv(ed|or)|vivo", str(column).casefold()))


def words_of(name: Hashable) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    plain = "".join(c for c in unicodedata.normalize("NFD", spaced) if not unicodedata.combining(c))
    return re.findall(r"[^\W\d_]+", plain.casefold())


def find_label(written: Any, labels: Iterable[Any]) -> Any:
    """The label that was meant, or None. A command has only text, so "1" is 1.0 and true too."""

    def plain(value: Any) -> Any:
        text = str(value).strip().casefold()
        return as_number({"true": "1", "false": "0"}.get(text, text))

    exact = [label for label in labels if str(label) == str(written)]
    alike = exact or [label for label in labels if plain(label) == plain(written)]
    return alike[0] if len(alike) == 1 else None
