"""How wrong is the model in each group, and does the worst stand out by more than chance?"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from nbboot.data.prepare import Subgroups
from nbboot.data.sample import Sample
from nbboot.results.people import People
from nbboot.stats.metrics import HeldOut, Metric, by_name, names_of
from nbboot.stats.units import Units
from nbboot.study.answer import Answer
from nbboot.study.scoring import scored

MOST_SUBGROUPS = 50
POOL = "(small groups)"
# Shuffles of the groups' labels; on many rows fewer, down to the least that can show 1 in 200.
SHUFFLES, LEAST_SHUFFLES, SHUFFLED_ROWS = 1_999, 199, 4_000_000


def answer(
    by: Subgroups,
    scored_rows: Sample,
    held: HeldOut,
    metrics: list[Metric],
    confidence: float,
    rng: np.random.Generator,
    kept_rows: np.ndarray | None = None,
    calibration: Callable[[Sample, HeldOut], np.ndarray] | None = None,
) -> Answer:
    """`held` predicts the `scored_rows`. A result with `kept_rows` says which group shows each."""
    by, order = replace(by, codes=by.codes[scored_rows.rows]), names_of(metrics)
    measured = [metric for metric in metrics if not metric.needs_many_rows]
    found = Answer(settings={"by": by.column})
    losses = scored_rows.outcome.loss(held.targets, held.prediction).mean(axis=0)
    each_row = People.of(None, len(by.codes))
    people = each_row if scored_rows.groups is None else People(held.units.codes)

    def within(rows: np.ndarray) -> HeldOut:
        some = held.take(rows)
        if some.units.count == 1:  # the claim is about this one group, not about others like it
            some = replace(some, units=Units(np.arange(rows.sum()), some.units.weights))
        return some

    def calibrate(name: str, codes: np.ndarray, who: People | None) -> None:
        """Given `who` the rows are, a group gets no figures that point at a few of them."""
        if calibration is not None:
            each = np.full((codes.max() + 1, 2, 3), np.nan)
            values = scored_rows.outcome.values(scored_rows.y)
            for place in range(len(each)):
                own = scored_rows.take(rows := codes == place)
                is_shown = who is None or (
                    np.ptp(values[rows]) and who.take(rows).varies(values[rows])
                )
                if own.is_followed and is_shown:
                    each[place] = calibration(own, within(rows))
            found.put_estimate(name, each)

    def figures(rows: np.ndarray) -> list[np.ndarray]:
        if not scored_rows.take(rows).is_followed:
            return [np.full(3, np.nan) for _ in order]
        some = within(rows)
        each = by_name(measured, lambda metric: scored(metric, some, confidence))
        return [each.get(name, np.full(3, np.nan)) for name in order]

    def measure(names: list[str], codes: np.ndarray) -> tuple[np.ndarray, dict[str, Any] | None]:
        each = np.array([figures(codes == place) for place in range(len(names))])
        each = each.reshape(len(names), len(order), 3)
        rivals, weights = np.flatnonzero(np.isfinite(each).any(axis=(1, 2))), np.zeros(len(codes))
        if len(rivals) < 2:
            return each, None
        for rows in codes == rivals[:, None]:
            own = scored_rows.take(rows).score_weights
            weights[rows] = 1 if own is None else own
        shown, counted = np.isin(codes, rivals), weights > 0
        units = replace(held.units, weights=weights).take(counted)
        sizes, places = np.sqrt(losses[counted]), rivals.searchsorted(codes[counted])
        place, chance = worst_of_many(sizes, places, units, rng)
        worst = rivals[place]
        rest = zip(order, figures(shown & (codes != worst)), strict=True)
        known = {name: own[0] for name, own in rest if np.isfinite(own[0])}
        return each, {"name": names[worst], "chance": chance, "rest": known}

    names, codes, facts = _pooled(by, each_row, leaves_some=True)
    each, worst = measure(names, codes)
    found.facts |= facts | {"worst_subgroup": worst}
    if names:
        found.coords["subgroup"] = names
        found.put(subgroup_rows=np.bincount(codes[codes >= 0]))
        found.put_estimate("subgroup_performance", each)
        calibrate("subgroup_calibration", codes, None)

    names, places, facts = _pooled(by, people, leaves_some=False)
    if not np.array_equal(places, codes):
        each, worst = measure(names, places)
    found.facts["shown_subgroups"] = facts | {"worst_subgroup": worst}
    if names:
        each = each.copy()
        if (classes := scored_rows.outcome.strata(scored_rows.y)) is not None:
            by_class = np.isin(order, [metric.name for metric in metrics if metric.by_class])
            for place in range(len(names)):
                members = np.where(places == place, classes, -1)
                if not people.common(members, classes.max() + 1).all():
                    each[place, by_class] = np.nan
        found.coords["shown_subgroup"] = names
        found.put(shown_rows=np.bincount(places[places >= 0]))
        found.put_estimate("shown_performance", each)
        calibrate("shown_calibration", places, people)
    if kept_rows is not None:
        shown = np.full(len(kept_rows), -1)
        shown[np.isin(kept_rows, scored_rows.rows)] = places
        found.put(row_shown=shown)
    return found


def _pooled(
    by: Subgroups, people: People, leaves_some: bool
) -> tuple[list[str], np.ndarray, dict[str, Any]]:
    """The groups' names, each row's place among them or -1, and the facts about the small ones.

    A pool that is too small is left out if it `leaves_some`, and otherwise joins another group.
    """
    sizes = np.bincount(by.codes, minlength=len(by.names))
    common = np.flatnonzero(people.common(by.codes))
    kept = np.sort(common[np.argsort(-sizes[common], kind="stable")[:MOST_SUBGROUPS]])
    names, rest = [by.names[place] for place in kept], ~np.isin(by.codes, kept)
    places = np.where(rest, -1, np.searchsorted(kept, by.codes))
    facts = {"pooled_subgroups": np.count_nonzero(sizes) - len(kept), "unshown_rows": 0}
    if people.enough(rest):
        places[rest] = len(names)
        names.append(POOL if POOL not in names else f"{POOL} ")
    elif leaves_some:
        facts = {"pooled_subgroups": 0, "unshown_rows": rest.sum()}
    elif rest.any():
        places = people.pooled(places)
        names[places[rest][0]] += " + others"
    return names, places, facts


def worst_of_many(
    sizes: np.ndarray, codes: np.ndarray, units: Units, rng: np.random.Generator
) -> tuple[int, float]:
    """The group whose misses are most clearly larger, and the chance of one as clear.

    The chance comes from shuffling the misses and taking the worst group each time, so it holds
    for any number of groups and any shape of misses. A unit's rows in one group move together.
    """
    groups = codes.max() + 1
    keys, places = np.unique(units.codes * groups + codes, return_inverse=True)
    # Where each group is one unit, it stands for itself, and its rows are the evidence.
    alone = len(keys) == groups
    cells, group = (
        Units(np.arange(len(codes)) if alone else places, units.weights),
        codes if alone else keys % groups,
    )
    rows = np.bincount(cells.codes)
    weights = rows / (1 + (rows - 1) * cells.correlation(sizes))
    means, heft = cells.sums(sizes) / cells.sizes, cells.sizes / rows
    scores = np.sqrt(weights) * heft * (means - np.average(means, weights=weights * heft))
    totals = np.bincount(group, weights)
    # A group of heavy rows would otherwise vary more than a shuffled one.
    scores /= np.sqrt(np.bincount(group, weights * heft**2) / totals)[group]

    def excess(values: np.ndarray) -> np.ndarray:
        sums = np.bincount(group, np.sqrt(weights) * values)
        return np.asarray(sums / np.sqrt(totals * (1 - totals / totals.sum())))

    seen = excess(scores)
    shuffles = int(np.clip(SHUFFLED_ROWS // len(scores), LEAST_SHUFFLES, SHUFFLES))
    by_chance = np.array([excess(rng.permutation(scores)).max() for _ in range(shuffles)])
    as_clear = np.count_nonzero(by_chance >= seen.max() - 1e-12 * sizes.max())
    return int(seen.argmax()), (1 + int(as_clear)) / (1 + shuffles)
