"""Which inputs the model leans on, in words."""

from collections.abc import Iterator
from typing import Any

from nbboot.results.numbers import count
from nbboot.results.wording import listed, quoted
from nbboot.topics.drivers.ranking import LARGEST_PERCENT, drivers, mattering
from nbboot.topics.error.reading import has_signal, is_exact
from nbboot.topics.privacy.words import too_few
from nbboot.topics.protocol import Method, Text
from nbboot.topics.reading import Result

MOST_NAMED = 3


def _verdict(result: Result) -> Iterator[str]:
    found = mattering(result)
    if not found or len(drivers(result)) < 2:
        return
    first, *others = found[:MOST_NAMED]
    text = f"The model leans most on {first.phrase}"
    if others:
        text += f", then on {listed(driver.phrase for driver in others)}"
    yield f"{text}. That does not show cause."


def finding(result: Result) -> str:
    found, rest = mattering(result), len(drivers(result)) - len(mattering(result))
    if not found:
        together = ", though together they do" if has_signal(result) and rest > 1 else ""
        return f"No single input is shown to help the predictions{together}."
    verb = "rises by" if found[0].share < LARGEST_PERCENT else "rises"
    rise = f"the {result.outcome.loss_name} on held-out rows {verb} {found[0].rise}"
    text = (
        f"Without {found[0].phrase}, {'the fit is no longer exact' if is_exact(result) else rise}."
    )
    if found[1:]:
        text += f" The model also gains from {listed(driver.phrase for driver in found[1:])}."
    if rest:
        others = "The other input is" if rest == 1 else f"The other {rest:,} are"
        text += f" {others} not shown to help, which more rows might change."
    return text


def _sets(sets: list[list[str]], claim: str, verb: str) -> str:
    first, *others = map(quoted, sets[:MOST_NAMED])
    more = "".join(f"; so {verb} {names}" for names in others)
    if unnamed := len(sets[MOST_NAMED:]):
        more += f"; and so {verb} the inputs of {count(unnamed, 'more set')}"
    return f"{first} {claim}{more}"


def stand_ins(result: Result) -> str:
    sentences, dependent = [], result.facts["dependent"]
    if dependent:
        sentences.append(
            f"{_sets(dependent, 'are linearly dependent', 'are')}. One follows from the "
            "rest, as a total does from its parts, so they stand in for each other."
        )
    if sets := result.facts["stand_ins"]:
        if sorted(map(sorted, sets)) != sorted(map(sorted, dependent)):
            sentences.append(f"{_sets(sets, 'stand in for each other', 'do')}.")
        sentences.append(
            "The rows cannot tell such inputs apart, so they were removed together and share one "
            "figure."
        )
    if pairs := result.facts["overlaps"]:
        named = listed((f"'{a}' with '{b}'" for a, b in pairs), most=MOST_NAMED + 1)
        sentences.append(
            f"Some inputs overlap in part ({named}), so another model might share the credit "
            "between them differently."
        )
    return " ".join(sentences)


def _separating(result: Result) -> list[str]:
    """Like the table of coefficients, it names no term that rests on a few people."""
    causes = result.facts["separating"]
    if not causes:
        return []
    rows = result.ds["coefficient_rows"].to_series()
    return list(dict.fromkeys(causes[term] for term in rows.index[rows > 0] if term in causes))


def separation(result: Result) -> str:
    if names := _separating(result):
        claim = (
            "separates the classes"
            if len(names) == 1
            else "separate the classes, alone or together"
        )
        return (
            f"{quoted(names)} {claim}: at some values, a class never occurs in these rows. So the "
            "rows set no limit to how strong such an effect is, and its interval has an open end."
        )
    if result.facts["separated"] and not result.facts["separating"]:
        return (
            "Together the terms separate the classes, in more ways than one, so the rows set no "
            "limit to how strong their effects are."
        )
    return ""


def unmeasured(result: Result) -> str:
    pointing, inputs, sentences = result.withheld.inputs, result.ds.sizes["input"], []
    if (measured := int(result.ds["importance"].count()) + len(pointing)) < inputs:
        sentences.append(
            f"Of the {inputs:,} inputs, only the {measured:,} that go most with {result.subject} "
            "were measured, and their intervals allow for that choice."
        )
    if pointing:
        sentences.append(
            f"Left off, since {too_few(result)} differ from the rest there: {quoted(pointing)}."
        )
    return " ".join(sentences)


def _methods(result: Result) -> Iterator[Method]:
    if result.ds.sizes["input"] < 2:
        return
    text = (
        f"An input's importance is the relative rise in the chosen model's held-out "
        f"{result.outcome.loss_name} when its predictions are averaged over other rows' values of "
        "that input, without refitting."
    )
    if sets := result.facts["stand_ins"]:
        verb = "was" if len(sets) == 1 else "were each"
        text += f" {count(len(sets), 'set')} of closely related inputs {verb} replaced as one."
    yield Method(text)


def _record(result: Result) -> Iterator[tuple[str, Any]]:
    yield (
        "importance",
        {
            name: {"estimate": driver.share, "lower": driver.lower, "upper": driver.upper}
            for driver in drivers(result)
            for name in driver.names
        },
    )
    if result.facts["dependent"]:
        yield "dependent", result.facts["dependent"]
    if names := _separating(result):
        yield "separating", names


TEXT = Text(
    applies=lambda result: "importance" in result,
    verdict=_verdict,
    methods=_methods,
    record=_record,
)
