"""What drives the prediction?"""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.controls import Tab, View, fixed, picker
from nbboot.charts.figure import Figure
from nbboot.charts.marks import TIP, Spec, also, at, interval, layer
from nbboot.present import axes
from nbboot.present.privacy import too_few
from nbboot.present.readings import has_signal, is_exact
from nbboot.present.result import Result
from nbboot.present.topic import (
    Block,
    Chart,
    Folded,
    Heading,
    Method,
    Plot,
    Table,
    Topic,
)
from nbboot.results.contents.model import DRIVERS
from nbboot.words.names import listed, quoted, shortened
from nbboot.words.numbers import count, figure, percent, rough, with_interval

# A rise in the loss below this is not worth a word, however sure it is.
LEAST_SHARE = 0.005
# Past this rise, a percentage is harder to read than a multiple.
LARGEST_PERCENT = 9.5


@dataclass(frozen=True)
class Driver:
    """`place` is that of the first of `names`. It `matters` if chance cannot explain its share."""

    place: int
    names: tuple[str, ...]
    share: float
    lower: float
    upper: float
    matters: bool

    @property
    def label(self) -> str:
        return " + ".join(shortened(self.names, most=3))

    @property
    def phrase(self) -> str:
        first, *others = (f"'{name}'" for name in self.names)
        return f"{first} (with {listed(others, most=3)})" if others else first

    @property
    def rise(self) -> str:
        return f"{rise_text(self.share)} ({rise_text(self.lower)} to {rise_text(self.upper)})"


def rise_text(share: float) -> str:
    return percent(share) if share < LARGEST_PERCENT else f"{figure(share, digits=2)}-fold"


def drivers(result: Result) -> list[Driver]:
    """The most important first."""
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
        found.append(Driver(place, members, share, lower, upper, matters))
    return sorted(found, key=lambda driver: -driver.share)


def _widening(result: Result, inputs: int) -> float:
    """How much wider an interval must be, since one of many inputs will clear zero by chance."""
    tail, normal = (1 - result.settings["confidence"]) / 2, NormalDist()
    return float(normal.inv_cdf(tail / inputs) / normal.inv_cdf(tail))


def mattering(result: Result) -> list[Driver]:
    return [driver for driver in drivers(result) if driver.matters]


def has_effect(result: Result, driver: Driver) -> bool:
    return int(result.ds["effect_x"].isel(input=driver.place).count()) > 1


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


# A longer table is folded away, and a still longer one is cut.
MOST_OPEN_TERMS, MOST_TERMS = 12, 60
# Past this many log odds, an odds ratio says only "all or nothing".
_MOST_LOG_ODDS = 30
_NOT_IDENTIFIED = (
    "Terms that are not identified are linearly dependent, so many sets of their coefficients "
    "predict alike. Leave out one of their inputs to get the others' coefficients."
)
_NO_BOUND = (
    "Where there is no bound, the rows fit about as well with any value, as they do once the "
    "terms together separate the classes."
)
_NO_CAUSE = (
    "None of this shows cause. It says what the model uses to predict, not what would happen if "
    "someone changed an input."
)


def _open_ended(estimate: float, lower: float, upper: float, floor: float = -np.inf) -> str:
    """'3.5 (at least 2.9)', or the bound alone where there is no finite estimate."""
    bound = "no bound"
    if lower > floor or upper < np.inf:
        bound = f"at least {rough(lower)}" if lower > floor else f"at most {rough(upper)}"
    return f"{rough(estimate)} ({bound})" if floor < estimate < np.inf else bound


def _coefficient(figures: np.ndarray) -> str:
    return _open_ended(*figures) if np.isinf(figures).any() else with_interval(*figures)


def _odds_ratio(figures: np.ndarray) -> str:
    if np.isinf(figures).any():
        ratios = np.exp(np.where(np.isinf(figures), figures, figures.clip(-700, 700)))
        return _open_ended(ratios[0], ratios[1], ratios[2], floor=0)
    ratios = np.exp(np.where(abs(figures) > _MOST_LOG_ODDS, np.copysign(np.inf, figures), figures))
    if not 0 < ratios[0] < np.inf:
        return "n/a"
    if ratios[2] < 3 * ratios[1]:
        return with_interval(*ratios)
    return "{} ({} to {})".format(*(figure(ratio, digits=2) for ratio in ratios))


def _meaning(result: Result) -> str:
    about, labels = result.facts["coefficients"], result.facts["labels"]
    what = result.subject
    if about["log_odds"]:
        label = f"'{labels[1]}'" if len(labels) == 2 else "the class in brackets"
        what = f"the log odds of {label} against '{labels[0]}'"
    note = f"Each is the change in {what} for one unit more of an input, with the others fixed."
    if any(item["date"] for item in result.facts["inputs"]):
        note += " A date's unit is a day."
    if references := [f"'{label}' for '{name}'" for name, label in about["references"].items()]:
        note += f" Categories are set against {listed(references, most=MOST_OPEN_TERMS)}."
    return note


def _intervals(result: Result, some_marked: bool) -> str:
    sentences = []
    if result.facts["coefficients"]["shrunk"]:
        sentences.append(
            "The penalty has shrunk the estimates toward zero, so they understate the effects."
        )
        if result.ds["coefficient_for_truth"].any():
            sentences.append("The intervals are stretched to allow for that.")
    if some_marked:
        sentences.append(
            "Where a term has a star, the rows support no fit without a penalty, so its interval "
            "only shows how much the shrunken estimate varies."
        )
    if result.settings["groups"] or result.settings["time"]:
        unit = "groups" if result.settings["groups"] else "stretches of time"
        sentences.append(f"The intervals come from leaving out whole {unit}.")
    return " ".join(sentences)


def _coefficients(result: Result) -> Table | None:
    ds, log_odds = result.ds, result.facts["coefficients"]["log_odds"]
    bounds = ds["coefficient_interval"].transpose("coefficient_term", "bound").values
    figures = np.column_stack([ds["coefficient"].values, bounds])
    terms, for_truth = result.names("coefficient_term"), ds["coefficient_for_truth"].values
    common = (ds["coefficient_rows"].values > 0) | result.show_rows
    known = ~np.isnan(figures).all(axis=1)
    dependent = ds.get("coefficient_dependent", ds["coefficient_for_truth"] & False).values
    shown, rows = np.flatnonzero(common & known), []
    for place in shown[:MOST_TERMS]:
        name = terms[place] if for_truth[place] else f"{terms[place]} *"
        rows.append([name, "not identified" if dependent[place] else _coefficient(figures[place])])
        if log_odds:
            is_intercept = place % (len(terms) // (len(result.facts["labels"]) - 1)) == 0
            rows[-1].append("" if is_intercept or dependent[place] else _odds_ratio(figures[place]))
    left_off = [
        f"{count(number, 'term')} {why}"
        for number, why in (
            ((~common).sum(), f"resting on, or set against, {too_few(result)}"),
            ((common & ~known).sum(), "that other terms fully explain"),
            (len(shown) - len(rows), "for want of room"),
        )
        if number
    ]
    notes = [
        _meaning(result),
        _intervals(result, not for_truth[shown[:MOST_TERMS]].all()),
        _NOT_IDENTIFIED if dependent[shown[:MOST_TERMS]].any() else "",
        _NO_BOUND if np.isinf(bounds[shown]).all(axis=1)[~dependent[shown]].any() else "",
        f"Left off: {listed(left_off)}." if left_off else "",
    ]
    columns = ["Term", "Coefficient", *(["Odds ratio"] if log_odds else [])]
    caption = f"Coefficients, with {result.confidence} intervals"
    return Table(caption, columns, rows, notes) if rows else None


def _section(result: Result) -> Iterator[Block]:
    if not drivers(result):
        return
    yield Heading("drivers", "What drives it?")
    yield f"{finding(result)} {unmeasured(result)}".strip()
    if len(drivers(result)) > 1:
        yield Plot("importance")
    yield stand_ins(result)
    if mattering(result):
        yield Plot("effects")
    if "coefficient" in result and (table := _coefficients(result)):
        yield separation(result)
        yield table if len(table.rows) <= MOST_OPEN_TERMS else Folded("The coefficients", [table])
    yield _NO_CAUSE


MOST_BARS = 12
MOST_EFFECTS = 3
LONGEST_SET = 20  # characters that a phone has room for
_COLOURS = {"Helps": theme.ACCENT, "Not shown to help": theme.MUTED}


def _short_label(driver: Driver) -> str:
    """Several long names, cut to fit, would leave none of them readable."""
    if len(driver.label) <= LONGEST_SET or len(driver.names) == 1:
        return driver.label
    return f"{driver.names[0]} +{len(driver.names) - 1}"


def importance(result: Result) -> Figure:
    found = drivers(result)
    shown = sorted(found, key=lambda driver: not driver.matters)[:MOST_BARS]
    table = pd.DataFrame(
        {
            "input": marks.labels(map(_short_label, shown), 30),
            "series": ["Helps" if driver.matters else "Not shown to help" for driver in shown],
            "share": [driver.share for driver in shown],
            "lower": [driver.lower for driver in shown],
            "upper": [driver.upper for driver in shown],
            "tip": [f"{marks.label(driver.label, 60)}: {driver.rise}" for driver in shown],
        }
    )
    top = marks.ceiling(table[["share", "upper"]], max(2.5 * table["share"].max(), 0.1))
    ends = (min(max(table["lower"].min(), -top), table["share"].min(), 0) - top / 50, top)
    caption = (
        f"How much the {result.outcome.loss_name} on held-out rows rises when the model loses an "
        f"input, with its {result.confidence} interval."
    )
    if any(driver.lower > 0 and not driver.matters for driver in shown):
        caption += (
            " Among several inputs, one may just clear zero by chance, and then stays grey."
            if has_signal(result)
            else " All stay grey, since the model as a whole is not shown to beat using no model."
        )
    if (table["upper"] > top).any():
        caption += " An interval that touches the edge runs beyond the scale."
    if len(found) > len(shown):
        caption += f" These are the first {len(shown)} of {len(found):,}."
    table = table.assign(start=table["lower"].clip(*ends), end=table["upper"].clip(*ends))
    x = marks.number("share", f"Rise in the {result.outcome.loss_name}", ends)
    x["axis"]["format"] = ",~%" if top < 1e4 else "~e"
    y, colour = marks.category("input", None, list(table["input"])), marks.legend(_COLOURS)
    whisker = {"type": "rule", "strokeWidth": 3}
    layers = [
        marks.once(marks.dashed(opacity=0.6), x=at(0, x)),
        layer(whisker, x=also(x, "start"), x2={"field": "end"}, y=y, color=colour),
        layer(marks.dot(90), x=x, y=y, color=colour, tooltip=TIP),
    ]
    return Figure(
        table,
        "What the model leans on",
        layers,
        24 * len(table),
        alt=f"The rise in the error without each input. {'; '.join(table['tip'])}.",
        caption=caption,
    )


def _effect_table(result: Result, place: int, output: int | None) -> tuple[pd.DataFrame, int]:
    """Of several classes and no `output`, it is for the one whose probability moves most."""
    view = result.ds[["effect", "effect_interval", "effect_x"]].isel(input=place)
    view = view.isel(stretch=np.isfinite(view["effect_x"].values))
    if "label" in view.dims:
        spread = view["effect"].transpose("stretch", "label").values.std(axis=0)
        output = int(np.nanargmax(spread)) if output is None else output
        view = view.isel(label=output)
    else:
        output = -1
    lower, upper = view["effect_interval"].transpose("bound", "stretch").values
    columns = {"x": view["effect_x"].values, "y": view["effect"].values}
    return pd.DataFrame(columns | {"lower": lower, "upper": upper}), output


def _positions(result: Result, place: int, x: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Each stretch in words, and where it is drawn."""
    about = result.facts["inputs"][place]
    if about["categories"] is not None:
        names = marks.labels(about["categories"][int(code)] for code in x)
        return names, np.array(names, dtype=object)
    step = marks.round_step(np.diff(x).min() / 10 or 1)
    x = np.where(x % 1 == 0, x, np.round(x / step) * step)
    if about["date"]:
        return [str(np.datetime64(int(np.floor(day)), "D")) for day in x], x
    return [f"{value:,.0f}" if value % 1 == 0 else figure(value, 10 * step) for value in x], x


def _effect_layers(result: Result, place: int, table: pd.DataFrame, y: Spec) -> list[Spec]:
    about, span = result.facts["inputs"][place], interval(y)
    if about["categories"] is not None:
        x = marks.category("x", marks.label(about["name"], 40), list(table["x"]), across=True)
        layers = [layer({"type": "rule", "color": theme.ACCENT, "strokeWidth": 3}, x=x, **span)]
    else:
        x = axes.along_input(result, place, marks.round_ends(table["x"], 0.02))
        table["x"] *= axes.input_unit(result, place)
        layers = [
            layer({"type": "area", "color": theme.ACCENT, "opacity": 0.18}, x=x, **span),
            layer({"type": "line", "color": theme.ACCENT, "strokeWidth": 2.5}, x=x, y=y),
        ]
    return [*layers, layer(marks.dot(55, color=theme.ACCENT), x=x, y=y, tooltip=TIP)]


def _extremes(table: pd.DataFrame, words: list[str]) -> str:
    low, high = int(table["y"].argmin()), int(table["y"].argmax())
    if table["y"].iloc[low] == table["y"].iloc[high]:
        return "the prediction is flat"
    return f"the prediction is lowest at {words[low]} and highest at {words[high]}"


def effect(
    result: Result, driver: Driver, output: int | None = None, explained: bool = True
) -> Figure:
    """Of several on a page, only the first is `explained`."""
    table, output = _effect_table(result, driver.place, output)
    words, table["x"] = _positions(result, driver.place, table["x"].to_numpy())
    table["tip"] = [
        f"{where}: {with_interval(row.y, row.lower, row.upper)}"
        for where, row in zip(words, table.itertuples(), strict=True)
    ]
    title = result.outcome.prediction_title(result.target, output)
    low, high = marks.round_ends(_scale(result, table, output), 0.03)
    least, most = result.outcome.prediction_limits
    y = marks.number("y", marks.label(title, 28), (max(low, least), min(high, most)))
    layers, name = _effect_layers(result, driver.place, table, y), driver.names[0]
    caption = f"Along {driver.phrase}, {_extremes(table, words)}."
    if explained:
        others = ", with the other inputs left as they are" if len(drivers(result)) > 1 else ""
        caption += (
            f" Each dot is an average prediction{others}. The {result.confidence} band shows how "
            "closely the rows there pin it down."
        )
    return Figure(
        table,
        f"Effect of {marks.label(name)}",
        layers,
        160,
        alt=f"{title} along {name}. {'; '.join(table['tip'])}.",
        caption=caption,
    )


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


def tabs(result: Result) -> Iterator[Tab]:
    drawn = [driver for driver in drivers(result) if has_effect(result, driver)]
    if not drawn:
        return
    controls = [picker("Input", [driver.label for driver in drawn])]
    if "label" in result.ds.dims:
        controls.append(picker("Effect on", result.names("label")))

    def draw(place: int, output: int | None = None) -> Figure:
        return effect(result, drawn[place], output)

    views = [fixed(importance(result)), View(draw, controls)]
    yield Tab("What drives it", views, [controls], place=5)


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
    tabs=tabs,
)
