"""How the rows were collected, checked against the population and turned into sources."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.arguments import find_column, number, whole
from nbboot.data.layout import as_frame
from nbboot.data.prepare import is_name
from nbboot.engine.runner import Engine
from nbboot.errors import InputError
from nbboot.populations.base import Design, Population, Source
from nbboot.populations.observed import Observed
from nbboot.statistic.pilot import pilot_for_statistic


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
            labels, place = read_labels(name, given[name], observed)
            codes[name] = np.asarray(pd.factorize(labels)[0])
            given[name] = True if place is None else str(observed.frame.columns[place])
            columns += [] if place is None else [place]
    return Design(
        given,
        given.get("n"),
        codes.get("strata"),
        codes.get("groups"),
        given.get("block"),
        tuple(columns),
    )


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


def read_labels(name: str, value: Any, observed: Observed) -> tuple[pd.Series, int | None]:
    """One label a row, and the position of the column if `value` names one."""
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
    if len(gaps := np.flatnonzero(labels.isna())):
        raise InputError(f"{name} is missing in row {gaps[0] + 1}. Give every row a label.")
    return labels.iloc[:, 0], place


def make_sources(
    samples: list[Observed], population: Population, design: Design, engine: Engine
) -> list[Source]:
    """The population that each sample stands for."""
    if len(samples) > 1 and population.table_option:
        raise InputError(
            f"{population.table_option} does not apply to a tuple of samples. Leave it out, or "
            "put the samples in one table."
        )
    seed, find_pilot = engine.stream("model").seed, partial(pilot_for_statistic, engine)
    return [population.source(sample, design, seed, find_pilot) for sample in samples]
