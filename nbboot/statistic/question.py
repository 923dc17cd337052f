"""From the arguments of `bootstrap` to what is estimated, and how its rows were collected."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.arguments import find_column, number, whole
from nbboot.checks.columns import holds_numbers, sorted_values
from nbboot.data.layout import as_frame
from nbboot.data.prepare import is_name
from nbboot.errors import InputError, suggest
from nbboot.populations.base import Design, Population
from nbboot.populations.observed import Observed
from nbboot.statistic.function import (
    Contrast,
    ContrastInTable,
    IndependentContrast,
    NamedStatistic,
    Statistic,
    as_statistic,
)
from nbboot.stats.bootstrap.statistics import STATISTICS

# Each word for yes, with its no. True and 1 are among them, as text.
_YES_AND_NO = {"yes": "no", "y": "n", "true": "false", "1": "0"}


@dataclass(frozen=True, eq=False)
class Question:
    """What is estimated.

    `compared` holds the two groups of `by`, and the statistic is the first's minus the second's.
    """

    statistic: Statistic
    design: Design
    positive: str | None = None
    by: str | bool | None = None
    compared: list[str] = field(default_factory=list)

    @property
    def measure(self) -> Statistic:
        """The statistic of one group."""
        return self.statistic.part if isinstance(self.statistic, Contrast) else self.statistic

    def columns(self) -> list[str]:
        """The names of the columns behind a scalar statistic, if all have names."""
        measure, samples = self.measure, self.measure.samples
        names = [sample.label for sample in samples]
        if isinstance(measure, NamedStatistic) and all(sample.is_frame for sample in samples):
            pairs = zip(samples, measure.columns, strict=True)
            names = [sample.names()[column] for sample, columns in pairs for column in columns]
        return [] if measure.components or None in names else list(dict.fromkeys(map(str, names)))


def read_samples(data: Any) -> list[Observed]:
    if isinstance(data, tuple) and not all(np.isscalar(item) for item in data):
        return [Observed(item, f"data[{place}]") for place, item in enumerate(data)]
    return [Observed(data)]


def read_design(samples: list[Observed], n: Any, strata: Any, groups: Any, block: Any) -> Design:
    options = {"n": n, "block": block, "strata": strata, "groups": groups}
    given = {name: value for name, value in options.items() if value is not None}
    observed, rows, names = samples[0], len(samples[0]), list(given)
    if given and len(samples) > 1:
        raise InputError(
            f"{names[0]} does not apply to a tuple of samples. Leave it out, or put the samples "
            "in one table and give their labels as strata."
        )
    if len(given) > 1 and names[0] in ("n", "block"):
        raise InputError(
            f"{names[0]}={given[names[0]]!r} says in full how rows are drawn, so {names[1]} does "
            "not apply. Leave one of them out."
        )
    if n is not None:
        n = given["n"] = whole("n", n)
        if n > rows:
            raise InputError(
                f"n={n} is larger than the population, which is the data's {rows:,} rows. Give a "
                "smaller n; the size N of a sampled population goes in Nonparametric(size=...)."
            )
    if block is not None:
        block = given["block"] = number("block", block, 1)
        if block > rows / 2:
            raise InputError(
                f"block={block:g} is over half of the {rows:,} rows, so resamples would barely "
                f"differ. Give a shorter one, such as {max(1, round(rows ** (1 / 3)))}."
            )
    codes, columns = {}, []
    for name in ("strata", "groups"):
        if name in given:
            labels, place = _read_labels(name, given[name], observed)
            codes[name] = np.asarray(pd.factorize(labels)[0])
            given[name] = _column_name(observed, place)
            columns += [] if place is None else [place]
    return Design(given, n, codes.get("strata"), codes.get("groups"), block, tuple(columns))


def _read_labels(name: str, value: Any, observed: Observed) -> tuple[pd.Series, int | None]:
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


def _column_name(observed: Observed, place: int | None) -> str | bool:
    """As a result's settings record labels: True where they came as an array."""
    return True if place is None else str(observed.frame.columns[place])


def ask(
    samples: list[Observed],
    statistic: Any,
    population: Population,
    design: Design,
    by: Any,
    positive: Any,
) -> Question:
    group_of_row, by_place = None, None
    name = statistic if isinstance(statistic, str) else ""
    if by is not None:
        if len(samples) > 1:
            raise InputError("by does not apply to a tuple of samples. Give one long table.")
        group_of_row, by_place = _read_labels("by", by, samples[0])
        if name == "difference":
            statistic = name = "mean"
    unused = _unused(name, samples[0], population, design)
    unused |= set() if by_place is None else {by_place}
    used = [place for place in range(samples[0].frame.shape[1]) if place not in unused]
    if _counts_a_label(name, samples, used, population, positive):
        coded, positive = _coded(samples, used, positive)
        samples, statistic = [coded], "share"
    bound = as_statistic(statistic, samples, unused)
    if group_of_row is None:
        return Question(bound, design, positive)

    groups = sorted_values(group_of_row)[::-1]
    in_first = group_of_row.isin(groups[:1]).to_numpy()
    if len(groups) != 2:
        raise InputError(
            f"by compares two groups, and it holds {len(groups):,}. Give a column with two "
            "values, or keep only the rows of the two groups to compare."
        )
    if min(in_first.sum(), (~in_first).sum()) < 2:
        raise InputError("by has a group of one row, which cannot vary. Collect more rows.")
    if design.given or population.table_option:
        bound = ContrastInTable(bound, in_first)
        design = _keeping_group_sizes(design, in_first) if population.copies_rows else design
    else:
        parts = (_rows_of(samples[0], rows, by_place) for rows in (in_first, ~in_first))
        bound = IndependentContrast(*(as_statistic(statistic, [part], set()) for part in parts))
    column = _column_name(samples[0], by_place)
    return Question(bound, design, positive, column, list(map(str, groups)))


def _unused(name: str, observed: Observed, population: Population, design: Design) -> set[int]:
    """The columns that a named statistic skips: labels, and a model's inputs unless it pairs."""
    target, formula = population.target_place(observed), STATISTICS.get(name)
    if target is None or formula is None or formula.paired:
        return set(design.columns)
    return set(range(observed.frame.shape[1])) - {target}


def _rows_of(observed: Observed, rows: np.ndarray, without: int | None) -> Observed:
    """Some rows, less the column at `without`. A table left with one column becomes a vector."""
    frame = observed.frame.iloc[rows]
    if without is not None:
        frame = frame.drop(columns=frame.columns[without])
    leaves_one = without is not None and frame.shape[1] == 1
    return observed.like(frame, as_vector=observed.is_vector or leaves_one)


def _keeping_group_sizes(design: Design, in_first: np.ndarray) -> Design:
    """Clusters that each lie in one of the compared groups are drawn within it."""
    if design.groups is None or design.strata is not None:
        return design
    if np.intersect1d(design.groups[in_first], design.groups[~in_first]).size:
        return design
    return replace(design, strata=in_first.astype(int))


def _counts_a_label(
    name: str, samples: list[Observed], used: list[int], population: Population, positive: Any
) -> bool:
    """The mean of labels is their share, unless a population is to treat them as numbers."""
    if name == "share" or (name == "mean" and positive is not None):
        return True
    if positive is not None:
        raise InputError(f"positive={positive!r} only applies to statistic='share'. Leave it out.")
    if not (name == "mean" and len(samples) == len(used) == 1):
        return False
    as_numbers = used[0] in samples[0].numeric and not population.copies_rows
    return not as_numbers and _holds_labels(samples[0].frame.iloc[:, used[0]])


def _holds_labels(column: pd.Series) -> bool:
    """Whether the column has no mean but a share: true and false, or text with a clear yes."""
    if column.dtype.kind in "mM" or (holds_numbers(column) and column.dtype != "category"):
        return False
    words = set(map(_word, sorted_values(column)))
    return len(words) <= 2 or "yes" in words


def _coded(samples: list[Observed], used: list[int], positive: Any) -> tuple[Observed, str]:
    """The sample with 1 for the label to count and 0 for the others, and that label as text."""
    if len(samples) > 1 or len(used) != 1:
        raise InputError(
            "statistic='share' needs one column of labels. Give just that column, or a long "
            "table with by to compare two groups."
        )
    observed, frame = samples[0], samples[0].frame.copy()
    column = frame.iloc[:, used[0]]
    labels = sorted_values(column)
    spellings = {_word(label): str(label).strip() for label in reversed(labels)}
    yes_or_no = next((pair for pair in _YES_AND_NO.items() if set(spellings) <= set(pair)), ())
    if positive is not None:
        # A label that no row holds has a share of 0, unless it is misspelt.
        wanted, categories = _word(positive), getattr(column.dtype, "categories", ())
        if wanted not in (*spellings, *yes_or_no, *map(_word, categories)):
            raise InputError(f"positive={positive!r} is not a label. {suggest(positive, labels)}")
    elif yes_or_no or "yes" in spellings:
        wanted = yes_or_no[0] if yes_or_no else "yes"
    elif len(spellings) <= 2:
        wanted = _word(labels[-1])
    else:
        raise InputError(
            f"statistic='share' counts one label, and the data hold {len(spellings):,}. "
            "Name the one to count with positive."
        )
    counted = column.isin([label for label in labels if _word(label) == wanted])
    frame.isetitem(used[0], counted.to_numpy(dtype=float))
    return observed.like(frame, observed.is_vector), spellings.get(wanted, wanted)


def _word(label: Any) -> str:
    """Letter case tells "Aa" from "aa", but not "Yes" from "yes"."""
    text = str(label).strip().removesuffix(".0")
    return text.lower() if text.lower() in (*_YES_AND_NO, *_YES_AND_NO.values()) else text
