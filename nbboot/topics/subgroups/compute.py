"""Each group's figures, and whether the worst one stands out by more than chance."""

from dataclasses import replace

import numpy as np

from nbboot.data.subgroups import Subgroups
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.stats.metrics import HeldOut, Metric
from nbboot.stats.units import Units
from nbboot.study.draft import Draft
from nbboot.study.headline import row_losses
from nbboot.study.inquiry import Inquiry
from nbboot.study.measures import with_rmse
from nbboot.study.scoring import scored

MOST_SUBGROUPS = 50
POOL = "(small groups)"
# Shuffles of the groups' labels; on many rows fewer, down to the least that can show 1 in 200.
SHUFFLES, LEAST_SHUFFLES, SHUFFLED_ROWS = 1_999, 199, 4_000_000


def plan(inquiry: Inquiry) -> None:
    """It needs no fit of its own."""


def fill(inquiry: Inquiry) -> None:
    asked, draft, study = inquiry.asked, inquiry.draft, inquiry.study
    if asked.by is not None:
        headline = inquiry.headline
        metrics = [metric for metric in asked.metrics if metric.name not in draft.absent]
        by = replace(asked.by, codes=asked.by.codes[study.sample.rows[headline.nested.rows]])
        fill_subgroups(draft, by, headline.held_out, metrics, study.rng("subgroups"))


def fill_subgroups(
    draft: Draft, by: Subgroups, held: HeldOut, metrics: list[Metric], rng: np.random.Generator
) -> None:
    """`by` has a code for each row of `held`."""
    draft.settings["by"] = by.column
    names, codes = _pooled(draft, by)
    if not names:
        return
    confidence, order = draft.settings["confidence"], draft.coords["metric"]

    def figures(rows: np.ndarray) -> list[np.ndarray]:
        some = held.take(rows)
        if some.units.count == 1:  # the claim is about this one group, not about others like it
            some = replace(some, units=Units(np.arange(rows.sum())))
        found = with_rmse({metric.name: scored(metric, some, confidence) for metric in metrics})
        # A few rows separate too easily to have a slope.
        return [
            found[name] if name != "calibration_slope" else np.full(3, np.nan) for name in order
        ]

    draft.coords["subgroup"] = names
    draft.put(subgroup_rows=np.bincount(codes[codes >= 0]))
    each = [figures(codes == place) for place in range(len(names))]
    draft.put_estimate("subgroup_performance", np.array(each))
    if len(names) > 1:
        shown = codes >= 0
        sizes = np.sqrt(row_losses(held))[shown]
        worst, chance = worst_of_many(sizes, codes[shown], held.units.take(shown), rng)
        rest = zip(order, figures(shown & (codes != worst)), strict=True)
        draft.facts["worst_subgroup"] = {
            "name": names[worst],
            "chance": chance,
            "rest": {name: found[0] for name, found in rest if np.isfinite(found[0])},
        }


def _pooled(draft: Draft, by: Subgroups) -> tuple[list[str], np.ndarray]:
    """The groups to show, and each row's place among them or -1."""
    sizes = np.bincount(by.codes, minlength=len(by.names))
    largest = np.argsort(-sizes, kind="stable")[:MOST_SUBGROUPS]
    kept = np.sort(largest[sizes[largest] >= LEAST_ROWS])
    names, left = [by.names[place] for place in kept], sizes.sum() - sizes[kept].sum()
    places = np.full(len(sizes), len(kept) if left >= LEAST_ROWS else -1)
    places[kept] = np.arange(len(kept))
    if left >= LEAST_ROWS:
        names.append(POOL if POOL not in names else f"{POOL} ")
        draft.facts["pooled_subgroups"] = np.count_nonzero(sizes) - len(kept)
    else:
        draft.facts["unshown_rows"] = left
    return names, places[by.codes]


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
        Units(np.arange(len(codes)) if alone else places),
        codes if alone else keys % groups,
    )
    weights = cells.sizes / (1 + (cells.sizes - 1) * cells.correlation(sizes))
    means = cells.sums(sizes) / cells.sizes
    scores = np.sqrt(weights) * (means - np.average(means, weights=weights))
    totals = np.bincount(group, weights)

    def excess(values: np.ndarray) -> np.ndarray:
        sums = np.bincount(group, np.sqrt(weights) * values)
        return np.asarray(sums / np.sqrt(totals * (1 - totals / totals.sum())))

    seen = excess(scores)
    shuffles = int(np.clip(SHUFFLED_ROWS // len(scores), LEAST_SHUFFLES, SHUFFLES))
    by_chance = np.array([excess(rng.permutation(scores)).max() for _ in range(shuffles)])
    as_clear = np.count_nonzero(by_chance >= seen.max() - 1e-12 * sizes.max())
    return int(seen.argmax()), (1 + int(as_clear)) / (1 + shuffles)
