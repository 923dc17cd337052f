"""What the model finds and clears, and any class that it all but ignores."""

from collections.abc import Iterator
from typing import Any

from nbboot.results.numbers import percent
from nbboot.results.schema import RATES
from nbboot.results.wording import quoted
from nbboot.topics.decisions.reading import Decisions, has_decisions
from nbboot.topics.protocol import Method, Text
from nbboot.topics.reading import Result


def _rates(found: Decisions) -> str:
    if not found.result.outcome.has_threshold or not found.members.all():
        return ""
    negative, positive = found.labels
    return (
        f"It finds {found.rate_text('sensitivity')} of the '{positive}' cases, its sensitivity, "
        f"and clears {found.rate_text('specificity')} of the '{negative}' cases, its specificity."
    )


def _neglect(found: Decisions) -> str:
    if not (places := found.neglected):
        return ""
    never = "all but never" if found.counts[:, places].any() else "never"
    names = quoted(found.labels[place] for place in places)
    together = "which is" if len(places) == 1 else "which together are"
    rows = percent(found.members[places].sum() / found.members.sum())
    return f"The model {never} predicts {names}, {together} {rows} of the cases. {_remedy(found)}"


def _remedy(found: Decisions) -> str:
    result = found.result
    if not result.outcome.has_threshold:
        return (
            "To find such a class, set it against the rest as a target of two classes, and use a "
            "lower threshold."
        )
    is_positive = found.neglected == [1]
    direction = "lower" if is_positive else "higher"
    if result.facts["output"] != "probability":
        return f"To find them, use a model that gives probabilities, with a {direction} threshold."
    # At the class's own share, a calibrated model has the most sensitivity plus specificity.
    place = found.nearest(found.prevalence[0])
    threshold, own = found.thresholds[place], result.settings["threshold"]
    sensitivity = found.figures("sensitivity_curve")[0, place]
    specificity = found.figures("specificity_curve")[0, place]
    moves = threshold < own if is_positive else threshold > own
    if not (moves and sensitivity + specificity > 1):
        return f"To find them, use a {direction} threshold, or inputs that tell them apart."
    return (
        f"To find them, use a {direction} threshold: with threshold={threshold:g}, sensitivity is "
        f"{percent(sensitivity)} and specificity {percent(specificity)}."
    )


def _verdict(result: Result) -> Iterator[str]:
    found = result.once(Decisions)
    yield _neglect(found) or _rates(found)


def _methods(result: Result) -> Iterator[Method]:
    rule = "for the likeliest class, each class against the rest"
    if result.facts["output"] != "probability":
        rule = "for the model's own labels"
    elif result.outcome.has_threshold:
        rule = f"at a threshold of {result.settings['threshold']:g}"
    units = "groups" if result.settings["groups"] else "stretches of time"
    refitted = result.kind == "validation"
    dependent = result.settings["groups"] or (refitted and result.settings["time"])
    widened = f" that allow for the likeness of rows within {units}" if dependent else ""
    if refitted:
        widened += ", widened by a margin that was set by simulation"
    yield Method(
        "Sensitivity, specificity and predictive values were counted on the same predictions, "
        f"{rule}, with intervals of Wilson's form{widened}."
    )


def _record(result: Result) -> Iterator[tuple[str, Any]]:
    found = result.once(Decisions)

    def rates(output: int) -> dict[str, dict[str, float]]:
        keys = ("estimate", "lower", "upper")
        return {
            name: dict(zip(keys, found.figures(name, output).tolist(), strict=True))
            for name in RATES
        }

    yield "decisions", {found.outputs[output]: rates(output) for output in found.shown}


TEXT = Text(applies=has_decisions, verdict=_verdict, methods=_methods, record=_record)
