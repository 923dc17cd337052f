"""What drives the prediction?"""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from babel.numbers import format_decimal

from nbboot.charts import marks, theme
from nbboot.charts.controls import Tab, View, fixed, picker
from nbboot.charts.figure import Figure
from nbboot.charts.marks import TIP, Spec, also, at, interval, layer
from nbboot.present import axes
from nbboot.present.pickers import class_colours
from nbboot.present.privacy import too_few
from nbboot.present.readings import has_signal, is_exact, keyed
from nbboot.present.result import Result
from nbboot.present.topic import Block, Chart, Folded, Heading, Method, Plot, Table, Topic
from nbboot.results.contents.model import DRIVERS
from nbboot.words.language import N_, current
from nbboot.words.messages import Finding, finding, listed, paragraph, say, say_n
from nbboot.words.names import cycle_part, cycle_parts, own_label
from nbboot.words.numbers import Estimate, Share, figure, whole

# A rise in the loss below this is not worth a word, however sure it is.
LEAST_SHARE = 0.005
MOST_NAMED = 3
MOST_BARS = 12
MOST_EFFECTS = 3
LONGEST_SET = 20  # characters that a phone has room for
# A longer table is folded away, and a still longer one is cut.
MOST_OPEN_TERMS, MOST_TERMS = 12, 60
# Past this many log odds, an odds ratio says only "all or nothing".
MOST_LOG_ODDS = 30

_STARRED = N_(
    "Where a term has a star, the rows support no fit without a penalty, so its interval only "
    "shows how much the shrunken estimate varies."
)
_NOT_IDENTIFIED = N_(
    "Terms that are not identified are linearly dependent, so many sets of their coefficients "
    "predict alike. Leave out one of their inputs to get the others' coefficients."
)
_RATIOS = {"odds": N_("Odds ratio"), "rate": N_("Rate ratio"), "hazard": N_("Hazard ratio")}
_ALONG_CYCLE = {
    "weekday": N_("It is drawn by weekday, which is the part of this date that tells most."),
    "season": N_("It is drawn by month, which is the part of this date that tells most."),
    "time_of_day": N_("It is drawn by hour, which is the part of this date that tells most."),
}
_NO_BOUND = N_(
    "Where there is no bound, the rows fit about as well with any value, as they do once the "
    "terms together separate the classes."
)


@dataclass(frozen=True)
class Driver:
    """An input, or several that stand in for each other; `place` is that of the first.

    It `matters` if chance cannot explain the `rise` in the loss without it.
    """

    place: int
    names: tuple[str, ...]
    rise: Share
    matters: bool

    @property
    def label(self) -> str:
        """Several long names, cut to fit, would leave none of them readable."""
        joined, others = " + ".join(self.names), len(self.names) - 1
        return f"{self.names[0]} +{others}" if others and len(joined) > LONGEST_SET else joined

    def __str__(self) -> str:
        first, *others = (say("{name:quoted}", name=name) for name in self.names)
        message = N_("{first} (with {others})")
        return say(message, first=first, others=listed(others, MOST_NAMED)) if others else first


def drivers(result: Result) -> list[Driver]:
    """Those that matter come first, and among each the most important."""
    return result.once(_drivers) if "importance" in result else []


def _drivers(result: Result) -> list[Driver]:
    names, shares = result.names("input"), result.ds["importance"].values
    bounds = result.ds["importance_interval"].transpose("input", "bound").values
    sets = {members[0]: tuple(members) for members in result.facts["stand_ins"]}
    followers = {name for members in sets.values() for name in members[1:]}
    places = [int(p) for p in np.flatnonzero(~np.isnan(shares)) if names[p] not in followers]
    signal, widening = has_signal(result), _widening(result, len(places))
    found = []
    for place in places:
        share, (lower, upper) = float(shares[place]), bounds[place].tolist()
        matters = signal and share > LEAST_SHARE and lower > (1 - 1 / widening) * share / 2
        members = sets.get(names[place], (names[place],))
        found.append(Driver(place, members, Share(share, lower, upper), matters))
    return sorted(found, key=lambda driver: (not driver.matters, -driver.rise.value))


def _widening(result: Result, inputs: int) -> float:
    """How much wider an interval must be, since one of many inputs will clear zero by chance."""
    tail, normal = (1 - result.settings["confidence"]) / 2, NormalDist()
    return float(normal.inv_cdf(tail / inputs) / normal.inv_cdf(tail))


def mattering(result: Result) -> list[Driver]:
    return [driver for driver in drivers(result) if driver.matters]


def has_effect(result: Result, driver: Driver) -> bool:
    return int(result.ds["effect_x"].isel(input=driver.place).count()) > 1


def _verdict(result: Result) -> Iterator[Finding]:
    if (found := mattering(result)) and len(drivers(result)) > 1:
        message = N_("The model clearly leans on {inputs}. That does not show cause.")
        yield finding("drivers", message, inputs=found[:MOST_NAMED])


def _overview(result: Result) -> Iterator[str]:
    found, inputs = mattering(result), result.ds.sizes["input"]
    rest, hidden = len(drivers(result)) - len(found), list(result.withheld.inputs)
    if not found and rest > 1 and has_signal(result):
        yield say("No single input is shown to help the predictions, though together they do.")
    elif not found:
        yield say("No single input is shown to help the predictions.")
    elif is_exact(result):
        yield say("Without {input}, the fit is no longer exact.", input=found[0])
    else:
        message = N_("Without {input}, the {loss} on held-out rows rises by {rise}.")
        yield say(message, input=found[0], loss=result.loss_name, rise=found[0].rise)
    if found[1:]:
        yield say("The model also gains from {inputs}.", inputs=found[1:])
    if found and rest:
        yield say_n(
            "The other input is not shown to help, which more rows might change.",
            "The other {n} are not shown to help, which more rows might change.",
            n=rest,
        )
    if (measured := int(result.ds["importance"].count()) + len(hidden)) < inputs:
        yield say(
            "Of the {inputs} inputs, only the {measured} that go most with {target:quoted} were "
            "measured, and their intervals allow for that choice.",
            inputs=inputs,
            measured=measured,
            target=result.target,
        )
    if hidden:
        message = N_("Left off, since {few} differ from the rest there: {inputs:quoted}.")
        yield say(message, few=too_few(result), inputs=hidden)


def _sets(message: str, sets: list[list[str]]) -> Iterator[str]:
    yield from (say(message, inputs=names) for names in sets[:MOST_NAMED])
    if more := len(sets[MOST_NAMED:]):
        yield say_n("The same holds for {n} more set.", "The same holds for {n} more sets.", n=more)


def _related_inputs(result: Result) -> Iterator[str]:
    dependent, sets = result.facts["dependent"], result.facts["stand_ins"]
    if dependent:
        yield from _sets(N_("{inputs:quoted} are linearly dependent."), dependent)
        yield say("One follows from the rest, as a total does from its parts.")
    if sets:
        others = [names for names in sets if sorted(names) not in map(sorted, dependent)]
        yield from _sets(N_("{inputs:quoted} stand in for each other."), others)
        yield say("The rows cannot tell such inputs apart, so they share one figure.")
    if pairs := result.facts["overlaps"]:
        named = (say("{one:quoted} with {other:quoted}", one=a, other=b) for a, b in pairs)
        yield say(
            "Some inputs overlap in part ({pairs}), so another model might share the credit "
            "between them differently.",
            pairs=listed(named, MOST_NAMED + 1),
        )


def _separating(result: Result) -> list[str]:
    """Like the table of coefficients, it names no term that rests on a few people."""
    causes = result.facts["separating"]
    if not causes:
        return []
    rows = result.ds["coefficient_rows"].to_series()
    return list(dict.fromkeys(causes[term] for term in rows.index[rows > 0] if term in causes))


def _separation(result: Result) -> Iterator[str]:
    if (names := _separating(result)) and not result.outcome.columns:
        yield say(
            "The classes are separated by {inputs:quoted}: at some values, a class never occurs "
            "in these rows. So the rows set no limit to how strong such an effect is, and its "
            "interval has an open end.",
            inputs=names,
        )
    elif names:
        yield say(
            "At some values of {inputs:quoted}, no event occurs in these rows. So they set no "
            "limit to how strong such an effect is, and its interval has an open end.",
            inputs=names,
        )
    elif result.facts["separated"] and not result.facts["separating"]:
        yield say(
            "Together the terms separate the classes, in more ways than one, so the rows set no "
            "limit to how strong their effects are."
        )


def _methods(result: Result) -> Iterator[Method]:
    if result.ds.sizes["input"] > 1:
        message = N_(
            "An input's importance is the relative rise in the chosen model's held-out {loss} when "
            "its predictions are averaged over other rows' values of that input, without refitting."
        )
        yield Method(say(message, loss=result.loss_name))
    if result.facts["stand_ins"]:
        yield Method(say("Closely related inputs were replaced as one."))


def _record(result: Result) -> Iterator[tuple[str, Any]]:
    yield "importance", {name: keyed(one.rise) for one in drivers(result) for name in one.names}
    if result.facts["dependent"]:
        yield "dependent", result.facts["dependent"]
    if names := _separating(result):
        yield "separating", names


def _open_ended(figures: np.ndarray, floor: float = -np.inf) -> str:
    """'3.5 (at least 2.9)', or the bound alone where there is no finite estimate."""
    value, lower, upper = figures
    if lower > floor:
        bound = say("at least {bound:rough}", bound=lower)
    else:
        bound = say("at most {bound:rough}", bound=upper) if upper < np.inf else say("no bound")
    has_value = floor < value < np.inf
    return say("{value:rough} ({bound})", value=value, bound=bound) if has_value else bound


def _coefficient(figures: np.ndarray) -> str:
    return _open_ended(figures) if np.isinf(figures).any() else str(Estimate(*figures))


def _ratio(figures: np.ndarray) -> str:
    is_extreme = abs(figures) > MOST_LOG_ODDS
    ratios = np.exp(np.where(is_extreme, np.copysign(np.inf, figures), figures))
    if is_extreme.any():
        return _open_ended(ratios, floor=0)
    value, low, high = ratios
    if high < 3 * low:
        return str(Estimate(*ratios))
    return say("{value:rough} ({low:rough} to {high:rough})", value=value, low=low, high=high)


def _has_term(terms: list[str], name: str) -> bool:
    """With several classes, a term ends in its class."""
    return any(term == name or term.startswith(f"{name} (") for term in terms)


def _meaning(result: Result) -> Iterator[str]:
    about, labels = result.facts["coefficients"], result.facts["labels"]
    what = result.word(result.outcome.words.linear_score) or say(
        "{name:quoted}", name=result.target
    )
    if about["log_odds"]:
        two = N_("the log odds of {label:quoted} against {first:quoted}")
        more = N_("the log odds of the class in brackets against {first:quoted}")
        what = say(two if len(labels) == 2 else more, label=labels[1], first=labels[0])
    message = N_(
        "Each is the change in {what} for one unit more of an input, with the others fixed."
    )
    if result.settings["formula"]:
        message = N_(
            "Each is the change in {what} for one unit more of a term, with the others fixed. The "
            "terms of a spline or an interaction mean little alone."
        )
    yield say(message, what=what)
    if about.get("intercepts", 1) > 1:
        yield say(
            "A term such as a|b is a threshold: the log odds of class a or a lower one, with "
            "every other term at zero."
        )
    if about.get("ratio") == "hazard" and len({*result.outcome.state["endings"].values()}) > 2:
        yield say("With competing events, a hazard ratio is not a ratio of risks.")
    if about.get("robust"):
        yield say("The intervals are robust ones, which allow for weights and overdispersion.")
    terms, inputs = result.names("coefficient_term"), result.names("input")
    if any(item["date"] and _has_term(terms, item["name"]) for item in result.facts["inputs"]):
        yield say("A date's unit is a day.")
    if any(_has_term(terms, f"{n}: {c} sin 1") for n in inputs for c in ("season", "time of day")):
        yield say("The sines and cosines of a date draw one smooth cycle, and mean little alone.")
    if references := about["references"].items():
        shown = ((i, k) if i in inputs else (own_label(i), cycle_part(k)) for i, k in references)
        named = (say("{label:quoted} for {input:quoted}", input=i, label=k) for i, k in shown)
        yield say("Categories are set against {labels}.", labels=listed(named, MOST_OPEN_TERMS))
    if about["shrunk"]:
        yield say("The penalty has shrunk the estimates toward zero, so they understate effects.")
        if result.ds["coefficient_for_truth"].any():
            yield say("The intervals are stretched to allow for that.")
    if result.settings["groups"]:
        yield say("The intervals come from leaving out whole groups.")
    elif result.settings["time"]:
        yield say("The intervals come from leaving out whole stretches of time.")


def _coefficients(result: Result) -> Table | None:
    ds, about = result.ds, result.facts["coefficients"]
    ratio = "odds" if about["log_odds"] else about.get("ratio")
    classes = len(result.facts["labels"]) - 1 if about["log_odds"] else 1
    bounds = ds["coefficient_interval"].transpose("coefficient_term", "bound").values
    figures = np.column_stack([ds["coefficient"].values, bounds])
    terms, for_truth = result.names("coefficient_term"), ds["coefficient_for_truth"].values
    common = (ds["coefficient_rows"].values > 0) | result.show_rows
    known = ~np.isnan(figures).all(axis=1)
    dependent = ds.get("coefficient_dependent", ds["coefficient_for_truth"] & False).values
    shown, rows = np.flatnonzero(common & known)[:MOST_TERMS], []
    for place in shown:
        name = own_label(terms[place]) + ("" if for_truth[place] else " *")
        text = say("not identified") if dependent[place] else _coefficient(figures[place])
        rows.append([name, text])
        if ratio:
            is_intercept = place % (len(terms) // classes) < about.get("intercepts", 1)
            rows[-1].append("" if is_intercept or dependent[place] else _ratio(figures[place]))
    applying = {
        _STARRED: not for_truth[shown].all(),
        _NOT_IDENTIFIED: dependent[shown].any(),
        _NO_BOUND: (np.isinf(bounds).all(axis=1) & ~dependent)[shown].any(),
    }
    left_off = {
        N_("Terms left off for resting on, or being set against, {few}: {n}."): (~common).sum(),
        N_("Terms left off since others fully explain them: {n}."): (common & ~known).sum(),
        N_("Terms left off for want of room: {n}."): (common & known).sum() - len(shown),
    }
    notes = [
        paragraph(_meaning(result)),
        *(say(note) for note, applies in applying.items() if applies),
        paragraph(say(note, n=n, few=too_few(result)) for note, n in left_off.items() if n),
    ]
    columns = [say("Term"), say("Coefficient"), *([say(_RATIOS[ratio])] if ratio else [])]
    caption = say("Coefficients, with {confidence} intervals", confidence=result.confidence)
    # Who asks for hazard ratios, or specifies the terms, looks for these first.
    is_sought = ratio == "hazard" or bool(result.settings["formula"])
    leads = is_sought and len(rows) <= 2 * MOST_OPEN_TERMS
    return Table(caption, columns, rows, notes, leads=leads) if rows else None


def _section(result: Result) -> Iterator[Block]:
    if not drivers(result):
        return
    yield Heading("drivers", say("What drives it?"))
    lead, *more = _overview(result)
    is_alone = mattering(result) and len(drivers(result)) == 1  # or else `_verdict` has said it
    yield paragraph([lead, say("That does not show cause.") if is_alone else ""])
    if len(drivers(result)) > 1:  # the page folds away whatever follows the first chart
        yield Plot("importance")
    if mattering(result):
        yield Plot("effects")
    yield paragraph(more)
    yield paragraph(_related_inputs(result))
    if "coefficient" in result and (table := _coefficients(result)):
        yield from _separation(result)
        is_short = len(table.rows) <= MOST_OPEN_TERMS
        yield table if is_short else Folded(say("The coefficients"), [table])
    yield say(
        "All this says what the model uses to predict, not what would happen if someone changed "
        "an input."
    )


def _importance_caption(result: Result, shown: list[Driver], top: float) -> Iterator[str]:
    yield say(
        "How much the {loss} on held-out rows rises when the model loses an input, with its "
        "{confidence} interval.",
        loss=result.loss_name,
        confidence=result.confidence,
    )
    if any(driver.rise.lower > 0 and not driver.matters for driver in shown):
        if has_signal(result):
            yield say("Of several inputs, one may just clear zero by chance, and then stays grey.")
        else:
            yield say("All stay grey, since the model is not shown to beat using no model.")
    if any(driver.rise.upper > top for driver in shown):
        yield say("An interval that touches the edge runs beyond the scale.")
    if (every := len(drivers(result))) > len(shown):
        yield say("These are the first {shown} of {every}.", shown=len(shown), every=every)


def importance(result: Result) -> Figure:
    shown = drivers(result)[:MOST_BARS]
    helps, may_not = say("Helps"), say("Not shown to help")
    table = pd.DataFrame([driver.rise for driver in shown], columns=["share", "lower", "upper"])
    table["input"] = marks.labels((driver.label for driver in shown), 30)
    table["series"] = [helps if driver.matters else may_not for driver in shown]
    table["tip"] = [f"{marks.label(driver, 60)}: {driver.rise}" for driver in shown]
    top = marks.ceiling(table[["share", "upper"]], max(2.5 * table["share"].max(), 0.1))
    ends = (min(max(table["lower"].min(), -top), table["share"].min(), 0) - top / 50, top)
    table = table.assign(start=table["lower"].clip(*ends), end=table["upper"].clip(*ends))
    x = marks.number("share", say("Rise in the {loss}", loss=result.loss_name), ends)
    x["axis"]["format"] = ",~%" if top < 1e4 else "~e"
    y = marks.category("input", None, list(table["input"]))
    colour = marks.legend({helps: theme.ACCENT, may_not: theme.MUTED})
    whisker = {"type": "rule", "strokeWidth": 3}
    layers = [
        marks.once(marks.dashed(opacity=0.6), x=at(0, x)),
        layer(whisker, x=also(x, "start"), x2={"field": "end"}, y=y, color=colour),
        layer(marks.dot(90), x=x, y=y, color=colour, tooltip=TIP),
    ]
    title, caption = (
        say("What the model leans on"),
        paragraph(_importance_caption(result, shown, top)),
    )
    alt = say("The rise in the error without each input. {rises}.", rises="; ".join(table["tip"]))
    return Figure(table, title, layers, 24 * len(table), alt=alt, caption=caption)


def _effect_table(result: Result, place: int, output: int | None) -> tuple[pd.DataFrame, int]:
    """Of several classes and no `output`, it is for the one whose probability moves most."""
    view = result.ds[["effect", "effect_interval", "effect_x"]].isel(input=place)
    view = view.isel(stretch=np.isfinite(view["effect_x"].values))
    if "label" in view.dims:
        spread = view["effect"].transpose("stretch", "label").values.std(axis=0)
        if result.outcome.has_order:  # a high class, whose curve rises as the target does
            spread[: len(spread) // 2] *= 1e-9
        output = int(np.nanargmax(spread)) if output is None else output
        view = view.isel(label=output)
    else:
        output = -1
    lower, upper = view["effect_interval"].transpose("bound", "stretch").values
    columns = {"x": view["effect_x"].values, "y": view["effect"].values}
    return pd.DataFrame(columns | {"lower": lower, "upper": upper}), output


def _axis(result: Result, place: int) -> dict[str, Any]:
    """The input's facts. Along one of its cycles, a date is drawn as categories are."""
    about: dict[str, Any] = result.facts["inputs"][place]
    cycle = result.facts["effect_cycles"].get(about["name"])
    return about | {"categories": cycle_parts(cycle)} if cycle else about


def input_text(value: float, uncertainty: float) -> str:
    """An input's value. A whole one is exact, and one of four digits may be a year."""
    if not 1000 <= value < 3000:
        return whole(value) if value % 1 == 0 else figure(value, uncertainty)
    decimals = max(0, -int(np.floor(np.log10(uncertainty / 3)))) if uncertainty else 3
    text, locale = f"{value:.{decimals}f}", current().locale
    return format_decimal(
        float(text), locale=locale, decimal_quantization=False, group_separator=False
    )


def _positions(result: Result, place: int, x: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Each stretch in words, and where it is drawn."""
    about = _axis(result, place)
    if about["categories"] is not None:
        names = marks.labels(about["categories"][int(code)] for code in x)
        return names, np.array(names, dtype=object)
    step = marks.round_step(np.diff(x).min() / 10 or 1)
    x = np.where(x % 1 == 0, x, np.round(x / step) * step)
    if about["date"]:
        return [str(np.datetime64(int(np.floor(day)), "D")) for day in x], x
    return [input_text(value, 10 * step) for value in x], x


def _effect_layers(
    result: Result, place: int, table: pd.DataFrame, y: Spec, ink: str
) -> list[Spec]:
    about, span = _axis(result, place), interval(y)
    if about["categories"] is not None:
        x = marks.category("x", marks.label(about["name"], 40), list(table["x"]), across=True)
        layers = [layer({"type": "rule", "color": ink, "strokeWidth": 3}, x=x, **span)]
    else:
        x = axes.along_input(result, place, marks.round_ends(table["x"], 0.02))
        table["x"] *= axes.input_unit(result, place)
        layers = [
            layer({"type": "area", "color": ink, "opacity": 0.18}, x=x, **span),
            layer({"type": "line", "color": ink, "strokeWidth": 2.5}, x=x, y=y),
        ]
    return [*layers, layer(marks.dot(55, color=ink), x=x, y=y, tooltip=TIP)]


def effect(
    result: Result, driver: Driver, output: int | None = None, explained: bool = True
) -> Figure:
    """Of several on a page, only the first is `explained`."""
    table, output = _effect_table(result, driver.place, output)
    words, table["x"] = _positions(result, driver.place, table["x"].to_numpy())
    table["tip"] = [
        f"{where}: {Estimate(row.y, row.lower, row.upper)}"
        for where, row in zip(words, table.itertuples(), strict=True)
    ]
    title = axes.prediction_title(result, output)
    low, high = marks.round_ends(_scale(result, table, output), 0.03)
    least, most = result.outcome.prediction_limits
    y = marks.number("y", marks.label(title, 28), (max(low, least), min(high, most)))
    ink, name = result.once(class_colours)[output], driver.names[0]
    layers = _effect_layers(result, driver.place, table, y, ink)
    low, high = words[table["y"].argmin()], words[table["y"].argmax()]
    varies = N_("The prediction is lowest where {input} is {low}, and highest where it is {high}.")
    flat = N_("The prediction is flat along {input}.")
    if result.outcome.has_order:
        varies = N_(
            "{prediction} is lowest where {input} is {low}, and highest where it is {high}."
        )
    said = {"prediction": title, "input": driver, "low": low, "high": high}
    caption = [say(varies if table["y"].nunique() > 1 else flat, **said)]
    if not driver.matters:
        caption.insert(0, say("This input is not shown to help, so its curve may be chance."))
    if cycle := result.facts["effect_cycles"].get(name):
        caption.append(say(_ALONG_CYCLE[cycle]))
    key = say(
        "Each dot is an average prediction, with any other inputs left as they are. The "
        "{confidence} band shows how closely the rows there pin it down.",
        confidence=result.confidence,
    )
    if explained:
        caption, key = [*caption, key], ""
    figures, heading = "; ".join(table["tip"]), say("Effect of {input}", input=marks.label(name))
    alt = say(
        "{prediction} along {input}. {figures}.", prediction=title, input=name, figures=figures
    )
    return Figure(table, heading, layers, 160, alt=alt, caption=paragraph(caption), key=key)


def _scale(result: Result, table: pd.DataFrame, output: int) -> np.ndarray:
    """One scale for the inputs that matter, so that a small effect looks small."""
    places = [driver.place for driver in mattering(result)]
    bands = result.ds["effect_interval"].isel(input=places, label=output, missing_dims="ignore")
    return np.append(bands.values, table[["lower", "upper"]])


def _drawn(result: Result) -> list[Driver]:
    """Those that matter; or if none does, the first, which shows how little there is to see."""
    found = mattering(result) or drivers(result)[:1]
    return [driver for driver in found if has_effect(result, driver)][:MOST_EFFECTS]


def effects(result: Result) -> list[Figure]:
    return [effect(result, one, explained=not place) for place, one in enumerate(_drawn(result))]


def _tabs(result: Result) -> Iterator[Tab]:
    drawn = [driver for driver in drivers(result) if has_effect(result, driver)]
    if not drawn:
        return
    controls = [picker(say("Input"), [driver.label for driver in drawn])]
    if "label" in result.ds.dims:
        controls.append(picker(say("Effect on"), result.names("label")))

    def draw(place: int, output: int | None = None) -> Figure:
        return effect(result, drawn[place], output)

    views = [fixed(importance(result)), View(draw, controls)]
    yield Tab(N_("What drives it"), views, [controls], place=5)


TOPIC = Topic(
    kinds=DRIVERS.kinds,
    applies=lambda result: "importance" in result,
    verdict=_verdict,
    methods=_methods,
    record=_record,
    section=_section,
    charts=(
        Chart("importance", importance, lambda result: bool(drivers(result))),
        Chart("effects", effects, lambda result: bool(_drawn(result))),
    ),
    tabs=_tabs,
)
