"""A result as others may see it. The verdict, the charts and the page read only this.

What can be left off whole is left off here. A topic that cuts the rows into parts asks `People`.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from nbboot.results.people import People
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.topics import Topic
from nbboot.topics.privacy import rows
from nbboot.topics.privacy.inputs import with_public_drivers
from nbboot.topics.privacy.words import UNNAMED, small_class
from nbboot.topics.reading import Result, Withheld

# These rank the members of each class, however few they are.
_BY_CLASS = ("auc", "calibration_slope")
_CURVES = ("curve_x", "curves", "curve_fitted", "curve_truth")
_BY_LABEL = ("effect", "effect_interval", "calibration", "calibration_band", "curve_truth")
_SHOWN = {
    "shown_subgroup": "subgroup",
    "shown_rows": "subgroup_rows",
    "shown_performance": "subgroup_performance",
    "shown_performance_interval": "subgroup_performance_interval",
}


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
        hidden += [*_variables("decisions", "drivers", "probabilities"), *_CURVES]
    # A few people whom the model cannot learn have large misses, which show where they are.
    if withheld.everything or withheld.decisions != withheld.small:
        hidden += _variables("trust", "subgroups")
    if not rows.knows_groups(result):
        hidden += [*_variables("probabilities"), *_CURVES]
    if result.kind == "validation" and not rows.knows_rows(result):
        hidden += _variables("trust", "drivers")
    ds = ds.drop_vars(hidden, errors="ignore")
    if "importance" in ds:
        ds, pointing = with_public_drivers(result, ds, facts, list(withheld.small))
        withheld = withheld._replace(inputs=pointing)
    if pilot := facts.get("pilot"):
        facts["pilot"] = pilot | {"name": result.quote_model(pilot["name"])}
    if withheld.small and "metric" in ds.dims:
        ds = ds.drop_sel(metric=list(_BY_CLASS), errors="ignore")
        facts["absent"] = facts["absent"] | dict.fromkeys(_BY_CLASS, small_class(result))
    if withheld.small and len(labels) > 2:
        is_common = xr.DataArray(~np.isin(np.arange(len(labels)), withheld.small), dims="label")
        facts["labels"] = np.where(is_common, labels, UNNAMED).tolist()
        ds = ds.assign({name: ds[name].where(is_common) for name in _BY_LABEL if name in ds})
    return result.as_public(ds, facts, withheld)


def _withheld(result: Result) -> Withheld:
    ds, facts = result.ds, result.facts
    if not facts["labels"]:  # a quantity that only a few people differ in has a small class too
        return Withheld(everything="y" in ds and not rows.everyone(result).varies(ds["y"].values))
    counts = [facts.get("class_counts"), facts.get("training_class_counts")]
    if "confusion" in ds:
        counts.append(ds["confusion"].sum("predicted").round().values.tolist())
    sizes = np.min([own for own in counts if own] or [[0] * len(facts["labels"])], axis=0)
    small = {k for own in counts for k, size in enumerate(own or ()) if 0 < size < LEAST_ROWS}
    seen = _classes_by_person(result)
    small.update(facts.get("small_classes", ()), *(people.small_classes(y) for y, people in seen))
    places, others = sorted(small), [k for k in np.flatnonzero(sizes).tolist() if k not in small]
    if not small or len(others) < 2:
        return Withheld(places, places, everything=bool(small))
    together = [people.enough(np.isin(y, places)) for y, people in seen]
    if all(together or [not result.settings["groups"] and sizes[places].sum() >= LEAST_ROWS]):
        return Withheld(places, places)
    # The decisions about all the other classes would give theirs by subtraction.
    return Withheld(places, [*places, min(others, key=lambda k: sizes[k])])


def _classes_by_person(result: Result) -> list[tuple[np.ndarray, People]]:
    """Where there are groups: for all the rows, those learnt from, and those scored."""
    if "row_group" not in result.ds:
        return []
    seen = [(result.ds["y"].values, rows.everyone(result))]
    if result.kind == "validation":
        training = result.once(rows.training)
        seen += [(some.y, some.people) for some in (training, training.take(rows.scored(result)))]
    return seen


def _variables(*topics: str) -> Iterable[str]:
    schemas = (schema for name in topics for schema in Topic(name).schemas)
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
