"""What a label says, and whether two are the same."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import pandas as pd

from nbboot.checks.arguments import as_number
from nbboot.checks.columns import words_of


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
_DEATHS = _set("dead died death deaths mortality muerto muerta muerte fallecido fallecida")
# However else it is described, such a follow-up was cut short.
_CUT_SHORT = _set("alive living ongoing vivo viva")
_LEAVERS = _set(
    "lost withdrawn withdrew withdrawal dropout dropped emigrated moved perdido perdida retirado "
    "retirada abandono"
)
_FLAGS = dict.fromkeys(_set("yes y true si s\xed verdadero"), 1)
_FLAGS |= dict.fromkeys(_set("no n false falso"), 0)
# Each from its lowest step to its highest. Words that share a step are joined by a bar.
_SCALES = (
    "none|no|absent, minimal|trace, slight|mild|some, moderate, marked, severe, very severe"
    "|extreme, critical",
    "none, very low, low, medium low, medium|med|mid|middle|moderate|intermediate|average|normal,"
    " medium high, high, very high",
    "terrible|awful, very poor|very bad, poor|bad, below average, fair|average|ok|okay|acceptable"
    "|neutral, above average, good, very good, great, excellent|outstanding",
    "strongly disagree|completely disagree, disagree, somewhat disagree|slightly disagree, neutral"
    "|neither|neither agree nor disagree|undecided, somewhat agree|slightly agree, agree,"
    " strongly agree|completely agree",
    "very dissatisfied|very unsatisfied, dissatisfied|unsatisfied, somewhat dissatisfied, neutral"
    "|neither satisfied nor dissatisfied, somewhat satisfied, satisfied, very satisfied",
    "very unlikely, unlikely, somewhat unlikely, neutral, somewhat likely, likely, very likely",
    "never, almost never, rarely|seldom, occasionally, sometimes, often|frequently, very often"
    "|usually, almost always, always",
    "much worse, worse, same|unchanged|no change, better|improved, much better|much improved",
    "very small, small, medium, large, very large",
    "negative, neutral, positive",
    "ninguno|ninguna|ausente, leve, moderado|moderada, grave|severo|severa, muy grave",
    "muy bajo|muy baja, bajo|baja, medio|media|moderado|moderada|normal, alto|alta, muy alto"
    "|muy alta",
    "pesimo|pesima, muy malo|muy mala|muy mal, malo|mala|mal, regular|aceptable, bueno|buena|bien,"
    " muy bueno|muy buena|muy bien, excelente",
    "totalmente en desacuerdo|muy en desacuerdo, en desacuerdo, neutral|indiferente"
    "|ni de acuerdo ni en desacuerdo, de acuerdo, muy de acuerdo, totalmente de acuerdo",
    "muy insatisfecho, insatisfecho, neutral|indiferente|ni satisfecho ni insatisfecho, satisfecho,"
    " muy satisfecho",
    "nunca, casi nunca, rara vez|raramente, a veces, a menudo|frecuentemente, casi siempre,"
    " siempre",
    "nada, poco, algo, bastante, mucho",
    "mucho peor, peor, igual, mejor, mucho mejor",
)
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


def as_code(label: Hashable) -> float | None:
    """The number that a label is or spells, where yes and true are 1."""
    text = str(label).strip().casefold()
    number = _FLAGS.get(text, as_number(text))
    return None if isinstance(number, str) else float(number)


def means_censored(label: Hashable, leavers: bool = True) -> bool:
    """True of "alive" and "no event", but not of "non-cancer death". So it is of `leavers`."""
    words = set(words_of(label))
    if words & _DEATHS:
        return event_sign(label) < 0 and words <= _DEATHS | _NEGATIONS
    is_cut_short = words & _CUT_SHORT or (leavers and words & _LEAVERS)
    return as_code(label) == 0 or event_sign(label) < 0 or bool(is_cut_short)


def usual_order(target: pd.Series, labels: Sequence[Any]) -> list[int] | None:
    """The places of the labels from the lowest up, in an ordered categorical or a rating scale."""
    steps = [{str(one): step for step, one in enumerate(getattr(target.dtype, "categories", ()))}]
    texts = list(map(str, labels))
    if not getattr(target.dtype, "ordered", False):
        texts = [" ".join(words_of(label)) for label in labels]
        steps = [
            {
                word: step
                for step, words in enumerate(scale.split(", "))
                for word in words.split("|")
            }
            for scale in _SCALES
        ]
    for step in steps:
        if len({step[text] for text in texts if text in step}) == len(texts) > 2:
            return sorted(range(len(texts)), key=lambda place: step[texts[place]])
    return None


def names_no_event(column: Hashable) -> bool:
    """Whether a 1 in a column of this name may mean that the event did not happen."""
    return bool(re.search("censor|censur|cnsr|alive|surviv(ed|or)|vivo", str(column).casefold()))


def find_label(written: Any, labels: Iterable[Any]) -> Any:
    """The label that was meant, or None. A command has only text, so "1" is 1.0 and true too."""

    def plain(value: Any) -> Any:
        text = str(value).strip().casefold()
        return as_number({"true": "1", "false": "0"}.get(text, text))

    exact = [label for label in labels if str(label) == str(written)]
    alike = exact or [label for label in labels if plain(label) == plain(written)]
    return alike[0] if len(alike) == 1 else None
