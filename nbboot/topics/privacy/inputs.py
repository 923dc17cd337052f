"""Importance, effects and coefficients as others may see them. They were stored by rows."""

from typing import Any

import numpy as np
import xarray as xr

from nbboot.results.people import People
from nbboot.results.stretches import of_people, stretches
from nbboot.topics.privacy.rows import HeldRows, scored, training
from nbboot.topics.reading import Result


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
        if not len(positions):
            continue
        stored = _stored_stretches(column, numeric, positions)
        shown = of_people(stored, column, numeric, rows.people)
        for values in (array.values[place] for array in found.values()):
            before, values[...] = values.copy(), np.nan
            for run in range(shown.max() + 1):
                parts, sizes = np.unique(stored[shown == run], return_counts=True)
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
    labels, terms = result.facts["labels"] or ["", ""], result.names("coefficient_term")
    terms = terms[: len(terms) // (len(labels) - 1)]
    if len(labels) > 2:
        terms = [term.removesuffix(f" ({labels[1]})") for term in terms]
    verdicts, references = {terms[0]: True}, dict(result.facts["coefficients"]["references"])
    for about, column in zip(result.facts["inputs"], rows.x.T, strict=True):
        own = _terms_of(about, column, rows.people)
        # The intercept and the other categories are measured from the one that has no term.
        if about["categories"] and any(not own[t] for t in own if t not in terms and " = " in t):
            own = dict.fromkeys([terms[0], *own], False)
            references.pop(about["name"], None)
        verdicts |= own
    # A family of the user's may name its terms otherwise.
    shown = [verdicts.get(term, all(verdicts.values())) for term in terms]
    classes = [0 not in small and k not in small for k in range(1, len(labels))]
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
