"""How the rows were collected, checked against the population and turned into sources."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.arguments import find_column, number, whole
from nbboot.data.layout import as_frame
from nbboot.data.prepare import is_name
from nbboot.engine.seeds import Stream
from nbboot.errors import InputError
from nbboot.populations.base import Population
from nbboot.populations.model_based import ModelBased
from nbboot.populations.model_source import LocationSource, RegressionSource, target_place
from nbboot.populations.nonparametric import Nonparametric
from nbboot.populations.observed import Observed, Source
from nbboot.populations.parametric import Parametric
from nbboot.populations.parametric_source import parametric_source
from nbboot.populations.row_source import KnownSource, RowSource
from nbboot.populations.rows import RowSampler
from nbboot.populations.smoothed import Smoothed
from nbboot.populations.smoothed_source import SmoothedSource


@dataclass(frozen=True, eq=False)
class Design:
    """`given` records each option that was used; `columns` are those that strata or groups name."""

    given: dict[str, Any]
    strata: np.ndarray | None = None
    groups: np.ndarray | None = None
    columns: tuple[int, ...] = ()


def read_design(samples: list[Observed], n: Any, strata: Any, groups: Any, block: Any) -> Design:
    options = {"n": n, "strata": strata, "groups": groups, "block": block}
    given = {name: value for name, value in options.items() if value is not None}
    if given and len(samples) > 1:
        raise InputError(
            f"{next(iter(given))} does not apply to a tuple of samples. Leave it out, or put the "
            "samples in one table and give their labels as strata."
        )
    observed, rows = samples[0], len(samples[0])
    if n is not None:
        given["n"] = _known_size(n, rows, [name for name in given if name != "n"])
    if block is not None:
        given["block"] = number("block", block, 1)
        if given["block"] > rows / 2:
            raise InputError(
                f"block={block!r} is over half of the {rows:,} rows, so resamples would barely "
                f"differ. Give a shorter one, such as {max(1, round(rows ** (1 / 3)))}."
            )
    codes, columns = {}, []
    for name in ("strata", "groups"):
        if name in given:
            codes[name], place = _codes(name, given[name], observed)
            given[name] = True if place is None else str(observed.frame.columns[place])
            columns += [] if place is None else [place]
    return Design(given, codes.get("strata"), codes.get("groups"), tuple(columns))


def _known_size(n: Any, rows: int, others: list[str]) -> int:
    if others:
        raise InputError(
            f"n={n!r} draws simple random samples, so {others[0]} does not apply. Leave one out."
        )
    if whole("n", n) > rows:
        raise InputError(
            f"n={n} is larger than the population, which is the data's {rows:,} rows. Give a "
            "smaller n; the size N of a sampled population goes in Nonparametric(size=...)."
        )
    return int(n)


def _codes(name: str, value: Any, observed: Observed) -> tuple[np.ndarray, int | None]:
    """Integer codes, and the position of the column if `value` names one."""
    frame, place = observed.frame, None
    if is_name(value):
        known = list(frame.columns if observed.is_frame else range(frame.shape[1]))
        place = known.index(find_column(name, value, known))
    labels = as_frame(value, name) if place is None else frame.iloc[:, [place]]
    if labels.shape != (len(frame), 1):
        raise InputError(
            f"{name} is {labels.shape[0]} by {labels.shape[1]} and the data have {len(frame)} "
            "rows. Give one label a row."
        )
    codes = np.asarray(pd.factorize(labels.iloc[:, 0])[0])
    if codes.min() < 0:
        raise InputError(f"{name} is missing in row {codes.argmin() + 1}. Give every row a label.")
    return codes, place


def make_sources(
    samples: list[Observed], population: Population, design: Design, stream: Stream
) -> list[Source]:
    """The population that each sample stands for."""
    if len(samples) > 1:
        for option in ("size", "target"):
            if (value := getattr(population, option, None)) is not None:
                raise InputError(
                    f"{option}={value!r} does not apply to a tuple of samples. Leave it out, or "
                    "put the samples in one table."
                )
    if isinstance(population, Nonparametric):
        return [_row_source(sample, population, design, stream) for sample in samples]
    regression = isinstance(population, ModelBased) and (
        target_place(samples[0], population) is not None
    )
    wild = regression and getattr(population, "errors", None) == "wild"
    for option in design.given:
        if not (option == "groups" and wild):
            raise InputError(
                f"{option} does not apply to population={population.name!r}, which draws "
                "independent values. Leave it out, or use the nonparametric population."
            )
    if isinstance(population, Parametric):
        return [parametric_source(sample, population) for sample in samples]
    if isinstance(population, Smoothed):
        return [SmoothedSource(sample, population) for sample in samples]
    if not regression:
        return [LocationSource(sample, population) for sample in samples]
    if design.groups is not None:
        _check_units([int(design.groups.max()) + 1], design)
    rng = stream.generator()
    return [RegressionSource(samples[0], population, rng, design.groups, design.columns)]


def _row_source(
    observed: Observed, population: Nonparametric, design: Design, stream: Stream
) -> Source:
    if population.size is None and population.refresh != Nonparametric.refresh:
        raise InputError(
            f"refresh={population.refresh} only applies to a finite population. "
            "Give its size as well, or leave refresh out."
        )
    if "n" in design.given:
        if population.size is not None:
            raise InputError(
                f"size={population.size} does not apply with n, where the data are the whole "
                "population. Leave one of them out."
            )
        return KnownSource(observed, design.given["n"])
    sampler = RowSampler(
        len(observed),
        size=population.size,
        refresh=population.refresh,
        strata=design.strata,
        groups=design.groups,
        block=design.given.get("block"),
        seed=stream.seed,
    )
    _check_units([len(units) for units in sampler.strata], design)
    return RowSource(observed, sampler)


def _check_units(sizes: list[int], design: Design) -> None:
    if max(sizes) < 2:
        names = " with ".join(name for name in ("groups", "strata") if name in design.given)
        unit = "row" if design.groups is None else "group"
        raise InputError(
            f"{names} leaves only one {unit} to draw from, so every resample would be the "
            "sample itself. Give other labels, or leave them out."
        )
