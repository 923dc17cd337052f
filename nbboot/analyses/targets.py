"""One analysis for each of several targets, on the same folds."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.checks.arguments import find_column
from nbboot.checks.columns import holds_numbers, sorted_values
from nbboot.checks.labels import find_label
from nbboot.data.layout import as_pandas
from nbboot.data.prepare import SIDES, group_codes, is_name, side_column, time_ranks, without_twins
from nbboot.data.sample import Sample
from nbboot.data.subjects import Subjects
from nbboot.errors import InputError
from nbboot.outcomes.classes import Classes
from nbboot.questions.stakes import Stakes
from nbboot.results.schema import settings_of
from nbboot.results.targets import BY_TARGET, about_target, as_tree, for_target, is_by_target
from nbboot.study.answer import Prepared

Arguments = dict[str, Any]


def for_each(
    analysis: Callable[..., xr.Dataset],
    prepare: Callable[..., Prepared],
    arguments: Arguments,
    targets: dict[str, Any],
) -> xr.DataTree:
    """`targets` holds each one's `y`. Every target is checked before any is fitted."""
    named = [*targets.values(), *map(arguments.get, SIDES)]
    table = without_twins(as_pandas(arguments["X"]), named)
    own = own_arguments(table, arguments, targets)
    prepared = _prepare_all(prepare, own)
    for option in ("threshold", "costs"):
        two = [name for name, (sample, _) in prepared.items() if sample.outcome.has_threshold]
        _narrow(own, arguments, option, two)
    for name, (sample, _) in prepared.items():
        with about_target(name):
            Stakes.read(sample, *map(own[name].get, ("threshold", "costs", "good_enough")))

    joint = _joint([sample for sample, _ in prepared.values()], table, arguments)
    results, rng = [], arguments["rng"]
    for name, (sample, found) in prepared.items():
        found.settings["targets"] = list(targets)
        given = {key: own[name][key] for key in arguments}
        given |= {"y": Prepared(replace(sample, joint=joint), found), "rng": rng}
        with about_target(name):
            ds = analysis(**given)
        results.append(ds)
        rng = settings_of(ds)["seed"]
    return as_tree(results)


def own_arguments(
    table: pd.DataFrame, arguments: Arguments, targets: dict[str, Any]
) -> dict[str, Arguments]:
    """Each target's arguments, with as `others` the columns that the rest make no inputs."""
    columns = {name: side_column("y", y, table) for name, y in targets.items()}
    _refuse_one_class(pd.DataFrame(columns))
    own = {name: arguments | {"y": y} for name, y in targets.items()}
    for option in (option for option in BY_TARGET if option in arguments):
        if is_by_target(option, given := arguments[option], targets):
            for name in targets:
                own[name][option] = for_target(option, given, name)
    if isinstance(models := arguments.get("models"), Mapping):
        for name in targets:
            own[name]["models"] = {
                key: for_target("model", one, name) if is_by_target("model", one, targets) else one
                for key, one in models.items()
            }
    for option, suits in (("positive", _holds), ("order", _is_on_scale)):
        if (given := arguments.get(option)) is not None:
            _narrow(own, arguments, option, [n for n in own if suits(columns[n], given)])
    counted = [n for n in own if own[n].get("order") is None and _could_count(columns[n])]
    _narrow(own, arguments, "exposure", counted)
    for name, one in own.items():
        if one.get("positive") is not None and _holds(columns[name], one["positive"]):
            one["positive"] = find_label(one["positive"], sorted_values(columns[name]))

    def taken(one: Arguments, *roles: str) -> set[Hashable]:
        named = (role for role in roles if is_name(one.get(role)))
        return {find_column(role, one[role], table.columns) for role in named}

    everyone = set().union(*(taken(one, "y", "event", "exposure") for one in own.values()))
    for one in own.values():
        one["others"] = everyone - taken(one, "y", "event", "exposure")
    return own


def _narrow(own: dict[str, Arguments], given: Arguments, option: str, suited: list[str]) -> None:
    """An option given once goes to the targets that it suits. With none, each refuses it."""
    if suited and option in given and not is_by_target(option, given[option], own):
        for name in own.keys() - suited:
            own[name][option] = None


def _holds(column: pd.Series, label: Any) -> bool:
    return column.nunique() == 2 and find_label(label, sorted_values(column)) is not None


def _could_count(column: pd.Series) -> bool:
    known = column.dropna()
    return holds_numbers(known) and bool(((known >= 0) & (known == known.round())).all())


def _is_on_scale(column: pd.Series, order: Any) -> bool:
    """A mistyped step must not leave a column of words as plain classes, so one match will do."""
    if not pd.api.types.is_list_like(order) or column.nunique() < 3:
        return False
    found = (find_label(label, order) is not None for label in sorted_values(column))
    return all(found) if holds_numbers(column) else any(found)


def _refuse_one_class(columns: pd.DataFrame) -> None:
    known = columns.dropna()
    if len(known) and known.isin([0, 1]).all(axis=None) and (known.sum(axis=1) == 1).all():
        raise InputError(
            f"y holds {known.shape[1]} target columns, of which just one is 1 in each row. If they "
            "are the 0/1 columns of one class, give a single column of labels instead. Otherwise, "
            "run one at a time."
        )


def _prepare_all(
    prepare: Callable[..., Prepared], own: dict[str, Arguments]
) -> dict[str, Prepared]:
    """Subjects that one target shows are those of all."""

    def one(name: str, subjects: Subjects | None = None) -> Prepared:
        with about_target(name):
            return prepare(own[name], others=own[name]["others"], subjects=subjects)

    prepared = {name: one(name) for name in own}
    if found := [sample.subjects for sample, _ in prepared.values() if sample.subjects]:
        surest = min(found, key=lambda subjects: (subjects.column is None, subjects.codes.max()))
        return {name: one(name, surest) for name in own}
    return prepared


def _joint(samples: list[Sample], table: pd.DataFrame, arguments: Arguments) -> Sample:
    """Every row that some target uses, in strata that spread each target's rows and classes."""
    rows = np.unique(np.concatenate([sample.rows for sample in samples]))
    stratum = np.zeros(len(rows), dtype=int)
    for key in _keys(sorted(samples, key=len), rows):
        # Every other run is reversed, so that equal keys stay together across runs.
        runs = np.column_stack([stratum, np.where(stratum % 2, -key, key)])
        stratum = np.unique(runs, axis=0, return_inverse=True)[1]
    subjects = samples[0].subjects
    given = {
        "groups": subjects.codes if subjects else arguments["groups"],
        "time": arguments["time"],
    }
    side = {
        name: side_column(name, one, table).iloc[rows]
        for name, one in given.items()
        if getattr(samples[0], name) is not None
    }
    return Sample(
        x=np.empty((len(rows), 0)),
        y=stratum.astype(float),
        layout=samples[0].layout,
        rows=rows,
        outcome=Classes(),
        groups=group_codes(side["groups"]) if "groups" in side else None,
        time=time_ranks(side["time"]) if "time" in side else None,
    )


def _keys(samples: list[Sample], rows: np.ndarray) -> Iterator[np.ndarray]:
    yield from (np.isin(rows, sample.rows).astype(int) for sample in samples)
    for sample in samples:
        if (strata := sample.outcome.strata(sample.y)) is not None:
            key = np.full(len(rows), -1)
            key[np.searchsorted(rows, sample.rows)] = strata
            yield key
