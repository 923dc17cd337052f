"""A result as others may see it. The verdict, the charts and the page read only this.

What can be left off whole is left off here. A topic that cuts the rows into parts asks `People`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from nbboot.present.result import Result, Withheld
from nbboot.present.topic import Block, Topic
from nbboot.results.contents.classes import DECISIONS, PROBABILITIES
from nbboot.results.contents.error import SUBGROUPS, TRUST
from nbboot.results.contents.model import DRIVERS
from nbboot.results.people import People, of_people, stretches
from nbboot.results.schema import Schema
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.words.language import N_
from nbboot.words.messages import paragraph, say, say_n

UNNAMED = "(a small class)"
TO_SHOW = N_("For your own use, the option show_rows leaves nothing off.")

_CURVES = ("curve_x", "curves", "curve_fitted", "curve_truth")
_BY_LABEL = ("effect", "effect_interval", "calibration", "calibration_band", "curve_truth")
_SHOWN = {
    "shown_subgroup": "subgroup",
    "shown_calibration": "subgroup_calibration",
    "shown_calibration_interval": "subgroup_calibration_interval",
    "shown_rows": "subgroup_rows",
    "shown_performance": "subgroup_performance",
    "shown_performance_interval": "subgroup_performance_interval",
}


def too_few(result: Result) -> str:
    """A noun phrase."""
    if result.settings["groups"]:
        return say("fewer than {least} groups", least=LEAST_ROWS)
    return say("fewer than {least} rows", least=LEAST_ROWS)


def class_names(result: Result, labels: list[str]) -> list[str]:
    """In quotes, with those that are not named as one."""
    names = [say("{label:quoted}", label=label) for label in labels if label != UNNAMED]
    if len(names) < len(labels):
        unnamed = len(result.withheld.small)
        names.append(
            say_n("one that is too small to name", "{n} that are too small to name", n=unnamed)
        )
    return names


@dataclass(frozen=True, eq=False)
class HeldRows:
    """`x` is (row, input). `weights` are those of a score, and 0 for a row censored early."""

    x: np.ndarray
    y: np.ndarray
    people: People
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> "HeldRows":
        return HeldRows(self.x[rows], self.y[rows], self.people.take(rows), self.weights[rows])


def everyone(result: Result) -> People:
    """Along the dimension `row`."""
    groups = result.ds["row_group"].values if "row_group" in result.ds else None
    return People.of(groups, result.ds.sizes["row"], 1 if result.show_rows else LEAST_ROWS)


def row_weights(result: Result) -> np.ndarray:
    """The user's, along the dimension `row`."""
    ds = result.ds
    return ds["row_weight"].values if "row_weight" in ds else np.ones(ds.sizes["row"])


def score_weights(result: Result, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """How much each of these rows counts, in a score of them alone."""
    y, weights = result.ds["y"].values[rows], row_weights(result)[rows]
    return np.asarray(result.outcome.score_weights(y, weights))


def at_points(result: Result) -> People:
    """Along the dimension `point`. A point that was asked for by `at` stands for itself."""
    people, ds = everyone(result), result.ds
    if "point_row" not in ds:
        return People.of(None, ds.sizes["point"], people.least)
    return people.take(np.searchsorted(ds["row"].values, ds["point_row"].values))


def point_weights(result: Result) -> np.ndarray:
    ds = result.ds
    return ds["point_weight"].values if "point_weight" in ds else np.ones(ds.sizes["point"])


def knows_groups(result: Result) -> bool:
    """An older result may have had groups, and not hold them."""
    return not result.settings["groups"] or "row_group" in result.ds


def knows_rows(result: Result) -> bool:
    """Whether `training` and `scored` can be read. In format 1, only at times."""
    if "row_inputs" in result.ds:
        return True
    whole = "point_row" in result.ds and result.ds.sizes["point"] == result.training_rows
    return whole and not result.settings["time"] and knows_groups(result)


def training(result: Result) -> HeldRows:
    """The rows of a validation that the model learnt from. Format 1 has them as its points."""
    ds = result.ds
    if "row_inputs" in ds:
        x, own = ds["row_inputs"].transpose("row", "input").values, ds["row_trains"].values
        y = result.outcome.values(ds["y"].values)[own]
        return HeldRows(x[own], y, everyone(result).take(own), score_weights(result, own))
    y = ds["y"].sel(row=ds["point_row"].values).values
    return HeldRows(
        ds["x"].transpose("point", "input").values, y, at_points(result), np.ones(len(y))
    )


def scored(result: Result) -> np.ndarray:
    """Which of the training rows are behind the headline."""
    ds = result.ds
    if "row_time" not in ds:
        return np.ones(len(result.once(training).y), dtype=bool)
    time = ds["row_time"].values[ds["row_trains"].values]
    count = result.facts["scored_rows"] or int(ds["local_rows"].sum("bin").max())
    return np.asarray(time >= np.sort(time)[-count])


def counted(result: Result) -> np.ndarray:
    """Those of the `scored` rows that have any weight."""
    return np.asarray(scored(result) & (result.once(training).weights > 0))


def with_public_drivers(
    result: Result, ds: xr.Dataset, facts: dict[str, Any], small_classes: list[int]
) -> tuple[xr.Dataset, list[str]]:
    """Also gives the inputs that point at a few people. A term that does has no rows."""
    rows = result.once(training)
    measured = ds["importance"].notnull().values
    pointing = [
        is_measured and not rows.people.varies(column)
        for is_measured, column in zip(measured, rows.x.T, strict=True)
    ]
    ds = ds.assign(importance=ds["importance"].where(~np.array(pointing)))
    if result.settings["groups"]:
        ds = ds.assign(_effects(result, ds, rows))
    if "coefficient" in ds:
        shown, references = _terms(result, rows, small_classes)
        sizes = ds["coefficient_rows"]
        ds = ds.assign(coefficient_rows=sizes.where(shown & (sizes >= rows.people.least), 0))
        facts["coefficients"] = facts["coefficients"] | {"references": references}
    names = ds["input"].values[pointing].tolist()
    # That two such inputs go together would say that they point at the same people.
    for fact in ("dependent", "overlaps"):
        facts[fact] = [members for members in facts[fact] if set(members).isdisjoint(names)]
    sets = ([name for name in members if name not in names] for members in facts["stand_ins"])
    facts["stand_ins"] = [members for members in sets if len(members) > 1]
    return ds, names


def _effects(result: Result, ds: xr.Dataset, rows: HeldRows) -> dict[str, xr.DataArray]:
    """Means of the stored stretches. The mean of their bounds is, if anything, too wide."""
    names = ("effect_x", "effect", "effect_interval")
    found = {name: ds[name].transpose("input", ..., "stretch").copy() for name in names}
    rows = rows if ds.sizes["input"] > 1 else rows.take(scored(result))
    for place, about in enumerate(result.facts["inputs"]):
        column, numeric = rows.x[:, place], about["categories"] is None
        positions = found["effect_x"][place].dropna("stretch").values
        # The parts of a cycle were cut by people from the start.
        if not len(positions) or about["name"] in result.facts["effect_cycles"]:
            continue
        stored = _stored_stretches(column, numeric, positions)
        shown = of_people(stored, column, numeric, rows.people)
        for values in (array.values[place] for array in found.values()):
            before, values[...] = values.copy(), np.nan
            for run in range(shown.max() + 1):
                parts, part = np.unique(stored[shown == run], return_inverse=True)
                sizes = np.bincount(part, rows.weights[shown == run] + 1e-12)
                values[..., run] = before[..., parts] @ (sizes / sizes.sum())
    return found


def _stored_stretches(column: np.ndarray, numeric: bool, means: np.ndarray) -> np.ndarray:
    """Each row's stretch. Along numbers, one ends where its rows have reached its mean."""
    stretch = np.full(len(column), -1)
    left = np.flatnonzero(stretches(column, numeric, len(means)) >= 0)
    left = left[np.argsort(column[left])]
    for place, mean in enumerate(means):
        gaps = column[left] - mean
        inside = gaps.cumsum() <= 1e-9 * np.abs(gaps).cumsum() if numeric else gaps == 0
        stretch[left[inside]], left = place, left[~inside]
    return stretch


def _terms(result: Result, rows: HeldRows, small: list[int]) -> tuple[np.ndarray, dict[str, str]]:
    """Whether each coefficient may be shown, and the reference categories that may be named."""
    fit, terms = result.facts["coefficients"], result.names("coefficient_term")
    by_class = fit["log_odds"] or result.outcome.judges_labels
    labels = result.facts["labels"] if by_class else ["", ""]
    terms = terms[: len(terms) // (len(labels) - 1)]
    if len(labels) > 2:
        terms = [term.removesuffix(f" ({labels[1]})") for term in terms]
    intercepts, references = terms[: fit.get("intercepts", 1)], dict(fit["references"])
    verdicts = dict.fromkeys(intercepts, True)
    inputs = list(zip(result.facts["inputs"], rows.x.T, strict=True))
    if result.facts["formula_terms"]:  # they were judged where the formula's columns were at hand
        verdicts, inputs = result.facts["formula_terms"], []
    for about, column in inputs:
        own = _terms_of(about, column, rows.people)
        # The intercept and the other categories are measured from the one that has no term.
        if about["categories"] and any(not own[t] for t in own if t not in terms and " = " in t):
            own = dict.fromkeys([*intercepts, *own], False)
            references.pop(about["name"], None)
        if about["date"]:  # the terms of its cycles have few rows where they have few people
            verdicts |= {t: own[about["name"]] for t in terms if t.startswith(f"{about['name']}: ")}
        verdicts |= own
    # A family of the user's may name its terms otherwise.
    shown = [verdicts.get(term, all(verdicts.values())) for term in terms]
    if small and not by_class:  # the thresholds between classes name them, and give their shares
        shown[: len(intercepts)] = [False] * len(intercepts)
    classes = [not (by_class and {0, k} & {*small}) for k in range(1, len(labels))]
    return np.outer(classes, shown).ravel(), references


def _terms_of(about: dict[str, Any], column: np.ndarray, people: People) -> dict[str, bool]:
    name, empty = about["name"], np.isnan(column)
    if about["categories"] is None:
        terms = {name: people.varies(column)}
    else:
        common = people.common_values(column)
        terms = {
            f"{name} = {about['categories'][int(code)]}": code in common
            for code in np.unique(column[~empty])
        }
    return terms | ({f"{name} is empty": people.varies(empty * 1.0)} if empty.any() else {})


def public(source: xr.Dataset | Result) -> Result:
    result = source if isinstance(source, Result) else Result(source)
    return result if result.show_rows or result.is_public else result.once(_public)


def _public(result: Result) -> Result:
    if result.kind == "bootstrap" or result.simulated:
        return result
    ds, facts = _with_shown_subgroups(result)
    withheld, labels = _withheld(result), facts["labels"] or []
    hidden = []
    if withheld.everything:
        hidden += [*_variables(DECISIONS, DRIVERS, PROBABILITIES), *_CURVES, "held_out"]
    # A few people whom the model cannot learn have large misses, which show where they are.
    if withheld.everything or withheld.decisions != withheld.small:
        hidden += _variables(TRUST, SUBGROUPS)
    if not knows_groups(result):
        hidden += [*_variables(PROBABILITIES), *_CURVES]
    if result.kind == "validation" and not knows_rows(result):
        hidden += _variables(TRUST, DRIVERS)
    ds = ds.drop_vars(hidden, errors="ignore")
    if "importance" in ds:
        ds, pointing = with_public_drivers(result, ds, facts, list(withheld.small))
        withheld = withheld._replace(inputs=pointing)
    if pilot := facts.get("pilot"):
        facts["pilot"] = pilot | {"name": result.quote_model(pilot["name"])}
        if not result.may_name(pilot.get("level") or "", pilot.get("level_name")):
            facts["pilot"]["level"] = None
    if withheld.small and "metric" in ds.dims:
        by_class = [metric.name for metric in result.outcome.metrics(0.5) if metric.by_class]
        ds = ds.drop_sel(metric=by_class, errors="ignore")
        facts["absent"] = facts["absent"] | dict.fromkeys(by_class, "small_class")
    if withheld.small and len(labels) > 2:
        is_common = xr.DataArray(~np.isin(np.arange(len(labels)), withheld.small), dims="label")
        facts["labels"] = np.where(is_common, labels, UNNAMED).tolist()
        ds = ds.assign({name: ds[name].where(is_common) for name in _BY_LABEL if name in ds})
    return result.as_public(ds, facts, withheld)


def _withheld(result: Result) -> Withheld:
    ds, facts = result.ds, result.facts
    if not facts["labels"]:  # a quantity that only a few people differ in has a small class too
        return Withheld(
            everything="y" in ds
            and not everyone(result).varies(result.outcome.values(ds["y"].values))
        )
    counts = [facts.get("class_counts"), facts.get("training_class_counts")]
    decided = ds["confusion"].sum("predicted").round().values.tolist() if "confusion" in ds else []
    if not result.is_weighted:  # or else they are no people
        counts.append(decided)
    sizes = np.min([own for own in counts if own] or [decided or [0] * len(facts["labels"])], 0)
    small = {k for own in counts for k, size in enumerate(own or ()) if 0 < size < LEAST_ROWS}
    seen = _classes_by_person(result)
    small.update(facts.get("small_classes", ()), *(people.small_classes(y) for y, people in seen))
    places, others = sorted(small), [k for k in np.flatnonzero(sizes).tolist() if k not in small]
    if not small or len(others) < 2:
        return Withheld(places, places, everything=bool(small))
    together = [people.enough(np.isin(y, places)) for y, people in seen]
    are_people = not result.settings["groups"] and any(counts)
    if all(together or [are_people and sizes[places].sum() >= LEAST_ROWS]):
        return Withheld(places, places)
    # The decisions about all the other classes would give theirs by subtraction.
    return Withheld(places, [*places, min(others, key=lambda k: sizes[k])])


def _classes_by_person(result: Result) -> list[tuple[np.ndarray, People]]:
    """With groups or weights: for all the rows that count, those learnt from, and those scored."""
    if "row_group" not in result.ds and not (result.is_weighted and "y" in result.ds):
        return []
    known = score_weights(result) > 0
    seen = [(result.outcome.values(result.ds["y"].values)[known], everyone(result).take(known))]
    if result.kind == "validation":
        learnt = result.once(training)
        sets = learnt.take(learnt.weights > 0), learnt.take(counted(result))
        seen += [(some.y, some.people) for some in sets]
    return seen


def _variables(*schemas: Schema) -> Iterable[str]:
    return [variable.name for schema in schemas for variable in schema.variables]


def _with_shown_subgroups(result: Result) -> tuple[xr.Dataset, dict[str, Any]]:
    """An older result has only the groups as they are, which will do if none was held back."""
    ds, facts = result.ds, dict(result.facts)
    if facts.get("shown_subgroups") is not None:
        ds = ds.drop_dims("subgroup", errors="ignore")
        ds = ds.rename({old: new for old, new in _SHOWN.items() if old in ds.variables})
        return ds, facts | facts["shown_subgroups"]
    if facts.get("unshown_rows") or result.settings["groups"]:
        ds = ds.drop_dims("subgroup", errors="ignore")
    return ds, facts


def _section(result: Result) -> Iterator[Block]:
    if result.withheld.small and result.outcome.words.classes:
        why = N_(
            "At the horizon, {few} are known to have had the event, or known not to, so this page "
            "leaves off the figures that would describe them."
        )
    elif result.withheld.small and (result.settings.get("time") or "is_test" in result.ds):
        why = N_(
            "A class has {few} among those learnt from or scored, so this page leaves off the "
            "figures that would describe them."
        )
    elif result.withheld.small:
        why = N_("A class has {few}, so this page leaves off the figures that would describe them.")
    elif result.withheld.everything:
        why = N_(
            "{target:quoted} differs from its usual value in {few}, so this page leaves off the "
            "figures that would describe them."
        )
    else:
        return
    yield paragraph([say(why, few=too_few(result), target=result.target), say(TO_SHOW)])


TOPIC = Topic(
    kinds=("cube", "validation", "comparison", "evaluation"),
    section=_section,
)
