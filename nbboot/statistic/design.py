"""How the rows were collected, checked against the population and turned into sources."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.arguments import find_column, number, whole
from nbboot.data.layout import as_frame
from nbboot.data.prepare import is_name
from nbboot.data.sample import Sample
from nbboot.engine.refits import Refits
from nbboot.engine.runner import Engine
from nbboot.errors import InputError
from nbboot.models.family import Family
from nbboot.populations.base import Design, PilotFit, Population, Source
from nbboot.populations.observed import Observed
from nbboot.stats.choice import lowest
from nbboot.study.cross_validation import CrossValidation, cross_validate
from nbboot.study.pilot import fit_pilot, needs_folds
from nbboot.study.study import Plan, Study

# A residual below this share of the row's held-out miss shows that the fit was forced through it.
FORCED = 1e-8


def pilot_for_statistic(engine: Engine, family: Family, sample: Sample) -> PilotFit:
    """The fit at the level with the least held-out error, on folds that keep groups whole."""
    fitter, level = family.bind(sample), None
    study = Study(family, fitter, Refits(engine), Plan.choose([fitter]), "population's ")
    study.expect(1)
    [fitted] = study.full_fit(sample.x)
    if len(study.levels) > 1:
        place = int(lowest(_held_out(study, fitted).contest.mean))
        level, fitted = study.levels[place], fitted[[place]]
        study = replace(study, fitter=study.at_level(place), name="chosen level's ")
    folds = _held_out(study, fitted) if needs_folds(study) else None
    pilot = fit_pilot(study, fitted, folds)
    residuals, forced = pilot.residuals, _forced(study, pilot.residuals, folds)
    # Such a row, a category's only one for instance, says nothing of its error.
    typical = np.sqrt(np.mean(residuals[~forced] ** 2)) if not forced.all() else 0.0
    signs = (-1.0) ** np.arange(len(sample))
    return PilotFit(pilot.fitted[:, 0], np.where(forced, typical * signs, residuals), level)


def _held_out(study: Study, fitted: np.ndarray) -> CrossValidation:
    folds = study.folds.first(1) if study.fitter.slow else study.folds
    study.expect(len(folds.splits))
    return cross_validate(study, folds, fitted)


def _forced(study: Study, residuals: np.ndarray, folds: CrossValidation | None) -> np.ndarray:
    if folds is not None:
        misses = study.sample.y - folds.prediction[0, 0, :, 0]
        return np.asarray(np.abs(residuals) < FORCED * np.abs(misses))
    assert study.smoother is not None
    # A fit that memorises every row has its held-out misses for residuals, and those are kept.
    vanishes = residuals**2 < FORCED * study.sample.y.var()
    return np.asarray(vanishes & (study.smoother.leverage[0] > 1 - FORCED))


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
