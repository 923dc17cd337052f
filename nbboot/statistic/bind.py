"""From the arguments of `bootstrap` to a statistic that is bound to its samples."""

import hashlib
import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.columns import holds_numbers, sorted_values
from nbboot.errors import InputError, suggest
from nbboot.populations.base import Design, Population
from nbboot.populations.observed import Drawn, Observed
from nbboot.statistic.design import read_labels
from nbboot.statistic.function import Evaluated, NamedStatistic, Statistic, as_statistic
from nbboot.stats.bootstrap.intervals import SLOPES
from nbboot.stats.bootstrap.statistics import STATISTICS


class Contrast(Statistic):
    """`first` minus `second`: the same statistic, bound to two independent samples."""

    def __init__(self, first: Statistic, second: Statistic) -> None:
        super().__init__(first.samples + second.samples)
        self._describe(first)
        self.parts = first, second
        self.estimate = first.estimate - second.estimate

    def _describe(self, part: Statistic) -> None:
        if part.components is not None:
            raise InputError(
                f"by compares one value between two groups, and statistic={part.name!r} gives "
                f"{len(part.components)}. Keep one column beside by, or give a function."
            )
        self.name, self.title = f"difference in {part.name}", f"difference in the {part.title}"
        self.components, self.function, self.vectorised = None, part.function, part.vectorised
        self.needs_rows, self.scale = part.needs_rows, "identity"
        if part.formula is not None:
            self.scale, span = part.formula.scale, part.formula.limits[1] - part.formula.limits[0]
            self.formula = replace(part.formula, scale="identity", limits=(-span, span))

    def _own_scale(self, found: Evaluated) -> np.ndarray | None:
        """(component, replicate, row) influence on the value, not on its pivot's scale."""
        if found.influence is None:
            return None
        with np.errstate(all="ignore"):
            return np.asarray(found.influence[0] / SLOPES[self.scale](found.values)[..., None])

    def __call__(self, drawn: list[Drawn]) -> Evaluated:
        first, second = (part([own]) for part, own in zip(self.parts, drawn, strict=True))
        above, below = self._own_scale(first), self._own_scale(second)
        influence = None if above is None or below is None else [above, -below]
        return Evaluated(first.values - second.values, influence, first.error or second.error)

    def shares(self) -> list[tuple[float, int]]:
        return [share for part in self.parts for share in part.shares()]


class ContrastInTable(Contrast):
    """Both groups stay in one table, so that its clusters, strata or blocks are drawn whole."""

    def __init__(self, part: Statistic, in_first: np.ndarray) -> None:
        Statistic.__init__(self, part.samples)
        self._describe(part)
        self.part, self.in_first, self.vectorised = part, in_first, False
        found = self(self.whole())
        self.estimate = found.values[:, 0]
        self._check_estimate("statistic", found.error)

    def __call__(self, drawn: list[Drawn]) -> Evaluated:
        [batch] = drawn
        values, influence = np.zeros((1, len(batch))), np.zeros((1, *batch.rows.shape))
        error = ""
        for replicate, sides in enumerate(self.in_first[batch.rows]):
            for sign, places in ((1, np.flatnonzero(sides)), (-1, np.flatnonzero(~sides))):
                if not len(places):
                    values[0, replicate], error = math.nan, error or "one group has no rows"
                    continue
                found = self.part([batch[replicate : replicate + 1].select(places[None])])
                values[0, replicate] += sign * found.values[0, 0]
                error = error or found.error
                if (own := self._own_scale(found)) is not None:
                    influence[0, replicate, places] = sign * own[0, 0] * len(sides) / len(places)
        is_smooth = self.formula is not None and self.formula.shape == "smooth"
        return Evaluated(values, [influence] if is_smooth else None, error)

    def shares(self) -> list[tuple[float, int]]:
        if not self.part.shares():
            return []
        groups = np.flatnonzero(self.in_first), np.flatnonzero(~self.in_first)
        return [(self.part([Drawn(rows[None])]).values.item(), len(rows)) for rows in groups]

    def fingerprints(self) -> list[str]:
        return [*super().fingerprints(), hashlib.sha256(self.in_first.tobytes()).hexdigest()]


def rows_of(observed: Observed, rows: np.ndarray, without: int | None) -> Observed:
    """Some rows, less the column at `without`. A table left with one column becomes a vector."""
    frame = observed.frame.iloc[rows]
    if without is not None:
        frame = frame.drop(columns=frame.columns[without])
    leaves_one = without is not None and frame.shape[1] == 1
    return observed.like(frame, as_vector=observed.is_vector or leaves_one)


# Each word for yes, with its no. True and 1 are among them, as text.
_YES_AND_NO = {"yes": "no", "y": "n", "true": "false", "1": "0"}


def _word(label: Any) -> str:
    """Letter case tells "Aa" from "aa", but not "Yes" from "yes"."""
    text = str(label).strip().removesuffix(".0")
    return text.lower() if text.lower() in (*_YES_AND_NO, *_YES_AND_NO.values()) else text


def holds_labels(column: pd.Series) -> bool:
    """Whether the column has no mean but a share: true and false, or text with a clear yes."""
    if column.dtype.kind in "mM" or (holds_numbers(column) and column.dtype != "category"):
        return False
    words = set(map(_word, sorted_values(column)))
    return len(words) <= 2 or "yes" in words


def code_label(column: pd.Series, positive: Any) -> tuple[np.ndarray, str]:
    """1 where the column holds the label to count and 0 elsewhere, and that label as text."""
    labels = sorted_values(column)
    spellings = {_word(label): str(label).strip() for label in reversed(labels)}
    if positive is None:
        wanted = _default_word(spellings, labels)
    else:
        wanted = _word(positive)
        # A label that no row holds has a share of 0, unless it is misspelt.
        unused = column.cat.categories if column.dtype == "category" else ()
        possible = {*spellings, *map(_word, unused)}
        for pair in _YES_AND_NO.items():
            possible |= set(pair) if set(spellings) <= set(pair) else set()
        if wanted not in possible:
            raise InputError(f"positive={positive!r} is not a label. {suggest(positive, labels)}")
    counted = column.isin([label for label in labels if _word(label) == wanted])
    return counted.to_numpy(dtype=float), spellings.get(wanted, wanted)


def _default_word(spellings: dict[str, str], labels: tuple[Any, ...]) -> str:
    for yes, no in _YES_AND_NO.items():
        if set(spellings) <= {yes, no}:
            return yes
    if "yes" in spellings:
        return "yes"
    if len(spellings) <= 2:
        return _word(labels[-1])
    raise InputError(
        f"statistic='share' counts one label, and the data hold {len(spellings):,}. "
        "Name the one to count with positive."
    )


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
