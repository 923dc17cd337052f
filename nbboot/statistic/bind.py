"""From the arguments of `bootstrap` to a statistic that is bound to its samples."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nbboot.checks.columns import sorted_values
from nbboot.errors import InputError
from nbboot.populations.base import Design, Population
from nbboot.populations.observed import Observed
from nbboot.statistic.contrast import Contrast, ContrastInTable, rows_of
from nbboot.statistic.design import read_labels
from nbboot.statistic.function import NamedStatistic, Statistic, as_statistic
from nbboot.statistic.share import code_label, holds_labels
from nbboot.stats.bootstrap.statistics import STATISTICS


@dataclass(frozen=True, eq=False)
class Question:
    """What is estimated. `subject` says what the data measure, where they have names.

    `compared` holds the two groups of `by`, and the statistic is the first's minus the second's.
    """

    statistic: Statistic
    design: Design
    subject: str | None = None
    positive: str | None = None
    by: str | bool | None = None
    compared: list[str] = field(default_factory=list)


def read_samples(data: Any) -> list[Observed]:
    if isinstance(data, tuple) and not all(np.isscalar(item) for item in data):
        return [Observed(item, f"data[{place}]") for place, item in enumerate(data)]
    return [Observed(data)]


def ask(
    samples: list[Observed],
    statistic: Any,
    population: Population,
    design: Design,
    by: Any,
    positive: Any,
) -> Question:
    group_of_row, by_place = None, None
    if by is not None:
        if len(samples) > 1:
            raise InputError("by does not apply to a tuple of samples. Give one long table.")
        group_of_row, by_place = read_labels("by", by, samples[0])
        statistic = "mean" if _is(statistic, "difference") else statistic
    unused = _unused(statistic, samples[0], population, design)
    unused |= set() if by_place is None else {by_place}
    subject, counted = None, None
    if _counts_a_label(samples, statistic, unused, population, positive):
        coded, counted, subject = _coded(samples, unused, positive)
        samples, statistic = [coded], "share"
    bound = as_statistic(statistic, samples, unused)
    if group_of_row is None:
        return Question(bound, design, subject or _subject(bound), counted)

    groups = sorted_values(group_of_row)[::-1]
    in_first = _first_group(group_of_row.isin(groups[:1]).to_numpy(), groups)
    if design.given or population.table_option:
        contrast: Contrast = ContrastInTable(bound, in_first)
        design = _keeping_group_sizes(design, in_first) if population.copies_rows else design
    else:
        sides = np.flatnonzero(in_first), np.flatnonzero(~in_first)
        parts = [rows_of(samples[0], rows, by_place) for rows in sides]
        first, second = (as_statistic(statistic, [part], set()) for part in parts)
        contrast, bound = Contrast(first, second), first
    column = None if by_place is None else str(samples[0].frame.columns[by_place])
    named = f"{column}: " if column and samples[0].is_frame else ""
    order = f"({named}{groups[0]} minus {groups[1]})"
    subject = f"{subject or _subject(bound) or 'the values'} {order}"
    return Question(contrast, design, subject, counted, column or True, list(map(str, groups)))


def _is(statistic: Any, name: str) -> bool:
    return isinstance(statistic, str) and statistic == name


def _unused(statistic: Any, observed: Observed, population: Population, design: Design) -> set[int]:
    """The columns that a named statistic skips: labels, and a model's inputs unless it pairs."""
    target = population.target_place(observed)
    formula = STATISTICS.get(statistic) if isinstance(statistic, str) else None
    if target is None or formula is None or formula.paired:
        return set(design.columns)
    return set(range(observed.frame.shape[1])) - {target}


def _used(observed: Observed, unused: set[int]) -> list[int]:
    return [place for place in range(observed.frame.shape[1]) if place not in unused]


def _counts_a_label(
    samples: list[Observed], statistic: Any, unused: set[int], population: Population, positive: Any
) -> bool:
    """The mean of labels is their share, unless a population is to treat them as numbers."""
    if _is(statistic, "share") or (_is(statistic, "mean") and positive is not None):
        return True
    if positive is not None:
        raise InputError(f"positive={positive!r} only applies to statistic='share'. Leave it out.")
    observed, used = samples[0], _used(samples[0], unused)
    if not (_is(statistic, "mean") and len(samples) == len(used) == 1):
        return False
    as_numbers = used[0] in observed.numeric and not population.copies_rows
    return not as_numbers and holds_labels(observed.frame.iloc[:, used[0]])


def _coded(samples: list[Observed], unused: set[int], positive: Any) -> tuple[Observed, str, str]:
    """The sample with 1 for the label to count, that label, and the subject in words."""
    observed, used = samples[0], _used(samples[0], unused)
    if len(samples) > 1 or len(used) != 1:
        raise InputError(
            "statistic='share' needs one column of labels. Give just that column, or a long "
            "table with by to compare two groups."
        )
    frame = observed.frame.copy()
    coded, label = code_label(frame.iloc[:, used[0]], positive)
    frame.isetitem(used[0], coded)
    name = frame.columns[used[0]] if observed.is_frame else observed.label
    subject = f'"{label}"' if name is None else f'"{label}" in {name}'
    return observed.like(frame, observed.is_vector), label, subject


def _first_group(in_first: np.ndarray, groups: tuple[Any, ...]) -> np.ndarray:
    if len(groups) != 2:
        raise InputError(
            f"by compares two groups, and it holds {len(groups):,}. Give a column with two "
            "values, or keep only the rows of the two groups to compare."
        )
    if min(in_first.sum(), (~in_first).sum()) < 2:
        raise InputError("by has a group of one row, which cannot vary. Collect more rows.")
    return in_first


def _keeping_group_sizes(design: Design, in_first: np.ndarray) -> Design:
    """Clusters that each lie in one of the compared groups are drawn within it."""
    if design.groups is None or design.strata is not None:
        return design
    if np.intersect1d(design.groups[in_first], design.groups[~in_first]).size:
        return design
    return replace(design, strata=in_first.astype(int))


def _subject(statistic: Statistic) -> str | None:
    """The names of the columns behind a scalar statistic, where they have names."""
    samples = statistic.samples
    if statistic.components is not None:
        return None
    if isinstance(statistic, NamedStatistic) and all(sample.is_frame for sample in samples):
        pairs = zip(samples, statistic.columns, strict=True)
        names = [sample.names()[column] for sample, columns in pairs for column in columns]
    else:
        names = [sample.label for sample in samples]
    return None if None in names else " and ".join(dict.fromkeys(map(str, names)))
