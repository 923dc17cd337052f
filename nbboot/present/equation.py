"""How is a prediction computed? A linear model's equation, in digits enough to use it."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from nbboot.present.privacy import TO_SHOW, too_few
from nbboot.present.result import Result
from nbboot.present.topic import Block, Heading, Table, Topic
from nbboot.results.contents.model import DRIVERS
from nbboot.words.language import N_
from nbboot.words.messages import finding, paragraph, say
from nbboot.words.names import cycle_part, own_label
from nbboot.words.numbers import figure

# Terms whose values need more than the row: knots, centres, or the phase of a cycle.
_LEARNT = re.compile(r"\b(cr|cc|bs|poly|center|scale)\(|: (season|time of day) (sin|cos) \d")
_LINKS = {
    "identity": N_("The prediction is the score."),
    "log": N_(
        "The model was fitted to a logarithm, so the prediction is exp(score) - {shift}. Past the "
        "largest target that it saw, it goes on in a straight line."
    ),
    "logit": N_("The probability of {last:quoted} is 1 / (1 + exp(-score))."),
    "softmax": N_(
        "Each class has a score, and that of {first:quoted} is 0. A class's probability is "
        "exp(score), divided by the sum of those of all classes."
    ),
    "odds": N_(
        "A row such as a|b is a threshold, and no part of the score. The probability of class a "
        "or a lower one is 1 / (1 + exp(score - threshold))."
    ),
    "rate": N_(
        "The rate for each {unit} is exp(score), and the expected count is that times any exposure."
    ),
    "hazard": N_(
        "The baseline risk by {time} = {horizon:exact} is {baseline}. A row's risk by then is "
        "1 - (1 - baseline) ^ exp(score)."
    ),
}
_ENDS = {
    "floor": N_("A prediction below {end} is raised to it."),
    "ceiling": N_("A prediction above {end} is lowered to it."),
}


def _link(result: Result, about: dict[str, Any]) -> Iterator[str]:
    hidden = () if result.show_rows else about.get("private", ())
    constants = {
        name: say("(withheld)") if name in hidden else figure(value, digits=about["digits"])
        for name, value in about["constants"].items()
    }
    link = "softmax" if len(about["coefficients"][0]) > 1 else about["link"]
    labels = result.labels or [""]
    yield say(
        "Multiply each term by its coefficient, and add these and any intercept to get the score. "
        "A term that names a category or an empty cell is 1 where it holds, and otherwise 0."
    )
    yield result.word(_LINKS[link], first=labels[0], last=labels[-1], **constants)
    yield from (say(_ENDS[end], end=constants[end]) for end in _ENDS if end in constants)


def _remarks(result: Result, about: dict[str, Any], terms: list[str]) -> Iterator[str]:
    if any(item["date"] for item in result.facts["inputs"]):
        yield say("A date counts as the days since 1 January 1970.")
    if any(map(_LEARNT.search, terms)):
        yield say(
            "Splines, centred terms and a date's waves cannot be computed from this page. The "
            "command nbboot export writes them out as code."
        )
    if about.get("damped"):
        yield say("A score beyond those of all the training rows is pulled back toward them.")
    elif about["link"] == "rate":
        yield say("A rate is kept within a factor of 10 of those of the training rows.")
    limited = [own_label(name) for name in about.get("limits", ()) if name in terms]
    if limited and not result.show_rows:
        yield say(
            "The model caps a value of {inputs:quoted} that lies beyond the training rows' range. "
            "The caps are withheld, since they would give the most extreme rows away.",
            inputs=limited,
        )


def _section(result: Result) -> Iterator[Block]:
    if not (about := result.facts["equation"]):
        return
    yield Heading("equation", say("How is a prediction computed?"))
    if about["link"] == "competing":
        yield finding(
            "equation.competing",
            "With competing events, a risk rests on each ending's hazard at every time, and has no "
            "short equation. The command nbboot export writes it out as code.",
        )
        return
    terms, first = about["terms"], about["intercepts"]
    shown = np.array(about["common"]) | result.show_rows
    if "coefficient_rows" in result.ds and not result.show_rows:
        rows = result.ds["coefficient_rows"].values.reshape(len(about["coefficients"][0]), -1)
        shown[len(shown) - rows.shape[1] :] &= (rows > 0).all(axis=0)
    if result.withheld.small or result.withheld.everything or not shown[:first].all():
        message = N_(
            "The equation is withheld, since a reference category has {few}. The option reference "
            "names another."
        )
        if result.withheld.small or result.withheld.everything or result.settings["formula"]:
            message = N_("The equation is withheld, since it would describe {few}.")
        yield finding("equation.withheld", message, few=too_few(result))
        yield say(TO_SHOW)
        return
    yield paragraph(_link(result, about))
    if not shown.all():
        yield finding(
            "equation.incomplete",
            "Terms withheld for resting on {few}: {n}. The equation is wrong for a row in which "
            "such a term is not 0, as with a rare category or a rare empty cell.",
            few=too_few(result),
            n=int((~shown).sum()),
        )
    yield from _tables(result, about, [t for t, on in zip(terms, shown, strict=True) if on])


def _tables(result: Result, about: dict[str, Any], terms: list[str]) -> Iterator[Block]:
    def exact(value: float) -> str:
        return figure(value, digits=about["digits"])

    every = dict(zip(about["terms"], map(np.array, about["coefficients"]), strict=True))
    fills, is_short = [], len(terms) < len(every)
    for fill in about["fills"]:
        name, value, marker = fill["input"], fill["value"], f"{fill['input']} is empty"
        if name in result.withheld.inputs:
            continue
        if value is None:
            text = say("(no single value)")
        elif fill["common"] or result.show_rows:
            text = exact(value) if not isinstance(value, str) else value
            text = text if name in result.names("input") else cycle_part(text)
        elif {name, marker} <= {*terms} and not result.settings["formula"]:
            every[marker], text = every[marker] + value * every[name], exact(0)
        else:
            text, is_short = say("(withheld)"), True
        fills.append([own_label(name), text])
    heads = result.labels[1:] if len(about["coefficients"][0]) > 1 else [say("Coefficient")]
    rows = [[own_label(term), *map(exact, every[term])] for term in terms]
    notes = [paragraph(_remarks(result, about, terms))]
    yield Table(say("The equation's terms"), [say("Term"), *heads], rows, [*filter(None, notes)])
    notes = [say("Use this value, and also add any term that says that the input is empty.")]
    if not result.show_rows and not all(fill["common"] for fill in about["fills"]):
        message = N_(
            "A median that {few} share is a cell of the table, and is withheld. Where the input "
            "has a term for being empty, 0 stands in, and that term makes up the difference."
        )
        notes.append(say(message, few=too_few(result)))
    if fills:
        yield Table(say("What fills an empty cell"), [say("Input"), say("Value")], fills, notes)
    if result.show_rows and about.get("limits"):
        limits = [[own_label(name), *map(exact, ends)] for name, ends in about["limits"].items()]
        heads = [say("Input"), say("Least"), say("Most")]
        yield Table(say("The limits that an input is first kept within"), heads, limits)
    if is_short:
        yield say(TO_SHOW)


TOPIC = Topic(kinds=DRIVERS.kinds, section=_section)
