"""Which inputs carry the same information, judged without the target."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from nbboot.data.sample import Sample
from nbboot.models.linear.coefficients import TermMatrix
from nbboot.models.linear.dependence import MOST_SEARCHED
from nbboot.results.stretches import stretches
from nbboot.stats.local_error import LEAST_ROWS

# From this association on, either input can do the other's work, and they are removed together.
STANDS_IN = 0.9
# From this one on, a model can lean on either for half of what it gets from them.
OVERLAPS = 0.7
# An association must lie this many standard errors from none, since many pairs are looked at.
BEYOND_CHANCE = 3.5
MOST_CATEGORIES = 30


def associations(x: np.ndarray, numeric: np.ndarray) -> np.ndarray:
    """(input, input), from 0 to 1: the size of a rank correlation, or with a category the root of
    the share of variation that it explains. Of two categories, each must explain the other."""
    ranks = pd.DataFrame(np.where(numeric, x, np.nan)).rank()
    known = (~np.isnan(x)).astype(float)
    has_gaps = not known.all()
    with np.errstate(all="ignore"):
        found = ranks.corr() if has_gaps else np.corrcoef(ranks.to_numpy().T).reshape(len(x.T), -1)
    found = np.abs(np.nan_to_num(np.asarray(found)))
    columns = [
        ranks[[place]].to_numpy() if is_number else _flags(x[:, place])
        for place, is_number in enumerate(numeric)
    ]
    if not numeric.all():
        explained = np.ones_like(found)
        for place in np.flatnonzero(~numeric):
            explained[place] = [_explained(columns[place], other) for other in columns]
        found = np.where(numeric & numeric[:, None], found, np.minimum(explained, explained.T))
    beyond_chance = np.arctanh(found.clip(max=1 - 1e-12)) * np.sqrt((known.T @ known - 3).clip(0))
    return np.where(beyond_chance > BEYOND_CHANCE, found, 0)


def _flags(column: np.ndarray) -> np.ndarray:
    """(row, common category); NaN where the cell is empty."""
    code = stretches(column, False, MOST_CATEGORIES)
    return np.where(np.isnan(column)[:, None], np.nan, code[:, None] == np.arange(code.max() + 1))


def _explained(flags: np.ndarray, other: np.ndarray) -> float:
    rows = ~(np.isnan(flags).any(axis=1) | np.isnan(other).any(axis=1))
    flags, other = flags[rows], other[rows]
    spare = len(other) - flags.shape[1]
    if spare < 1 or not other.size or not np.ptp(other, axis=0).any():
        return 0.0
    other = other - other.mean(axis=0)
    between = (np.square(flags.T @ other).sum(axis=1) / flags.sum(axis=0).clip(1)).sum()
    left = (1 - between / np.square(other).sum()) * (len(other) - 1) / spare
    return float(np.sqrt(np.clip(1 - left, 0, 1)))


def dependent_sets(sample: Sample, inputs: np.ndarray) -> list[np.ndarray]:
    """The sets of linearly dependent `inputs`, as places among them."""
    widths = np.bincount(sample.layout.sources, minlength=sample.x.shape[1])[inputs]
    order = np.argsort(widths, kind="stable")
    # A category for nearly every row would explain any other input.
    fits = (widths[order] <= len(sample) / 2) & (np.cumsum(widths[order]) <= MOST_SEARCHED)
    kept = np.sort(order[fits])
    layout = replace(sample.layout, inputs=tuple(sample.layout.inputs[i] for i in inputs[kept]))
    x = sample.x[:, inputs[kept]]
    design = TermMatrix(replace(sample, x=x, layout=layout))
    if not design.terms:
        return []
    values, links = design.values(x), []
    places = kept[[term.place for term in design.terms]]
    is_marker = np.isnan([term.probe for term in design.terms])
    for relation in design.relations(x):
        own, parts = places[relation.columns], values[:, relation.columns] * relation.weights
        rows = min(_unusual_rows(parts[:, own == place].sum(axis=1)) for place in set(own))
        # Inputs do not become one by being empty together, or by sharing a rare category.
        if rows >= LEAST_ROWS and not is_marker[relation.columns].all():
            links.append(own)
    return [members for members in _joined(links, len(inputs)) if len(members) > 1]


def _unusual_rows(values: np.ndarray) -> int:
    """The rows that differ from the commonest value by more than rounding."""
    values = np.nan_to_num(values)
    steps = np.rint((values - values[0]) / (np.ptp(values) or 1) * 1e6)
    return int(len(values) - np.unique(steps, return_counts=True)[1].max())


def sets_of(association: np.ndarray, dependent: list[np.ndarray]) -> list[np.ndarray]:
    """The inputs in sets. Stand-ins are all close to one of them, so that no chain forms."""
    close = (association >= STANDS_IN) | np.eye(len(association), dtype=bool)
    free, sets = np.ones(len(association), dtype=bool), []
    for centre in np.argsort(-(association * close).sum(axis=1), kind="stable"):
        if free[centre]:
            sets.append(np.flatnonzero(free & close[centre]))
            free &= ~close[centre]
    return _joined(sets + dependent, len(association))


def _joined(sets: list[np.ndarray], count: int) -> list[np.ndarray]:
    """Everything up to `count` in sets, of which those that shared a member have become one."""
    linked = np.zeros((count, count), dtype=bool)
    for members in sets:
        linked[members[0], members] = True
    total, labels = connected_components(linked, directed=False)
    return [np.flatnonzero(labels == label) for label in range(total)]
