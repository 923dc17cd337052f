"""Fill empty cells from a training set's own rows, and keep the fact that they were empty."""

from dataclasses import dataclass, replace

import numpy as np

from nbboot.data.layout import Input, Layout
from nbboot.data.sample import Sample

EMPTY = "(empty)"


@dataclass(frozen=True, eq=False)
class Filling:
    """How coded inputs with gaps become coded inputs without, which follow `layout`.

    A gap is filled with the median, or the commonest category. With gaps enough to learn from, a
    category input gains a last category for them instead, and a numeric one gains a 0/1 marker;
    `marked` lists these inputs, whose markers come last.
    """

    source: Layout
    layout: Layout
    marked: np.ndarray

    @classmethod
    def learn(cls, source: Layout, x: np.ndarray, marks: np.ndarray | bool = True) -> "Filling":
        """Only the inputs in `marks` may be marked."""
        gappy = has_gaps_to_learn(source, x) & marks
        inputs = [
            replace(item, dtype=np.dtype(object), categories=(*item.categories, EMPTY))
            if has_gaps and item.categories is not None
            else item
            for item, has_gaps in zip(source.inputs, gappy, strict=True)
        ]
        marked = np.flatnonzero(gappy & source.numeric)
        for place in marked:
            name = f"{inputs[place].name} is empty"
            while any(name == item.name for item in inputs):
                name += "'"
            inputs.append(Input(name, np.dtype(float), marks_gaps=True))
        return cls(source, replace(source, inputs=tuple(inputs)), marked)

    def values(
        self, x: np.ndarray, counts: np.ndarray | None = None, needed: np.ndarray | None = None
    ) -> np.ndarray:
        """(replicate, input): what stands in for a gap, given ([replicate,] row, input) `x`.

        Only the inputs that are `needed` are worked out; by default all are.
        """
        x = x[None] if x.ndim == 2 else x
        counts = np.ones((1, x.shape[1])) if counts is None else counts
        values = np.zeros((max(len(x), len(counts)), x.shape[2]))
        for place in range(x.shape[2]) if needed is None else np.flatnonzero(needed):
            before, after = self.source.inputs[place], self.layout.inputs[place]
            if before.categories is None:
                values[:, place] = _median(x[..., place], counts)
                continue
            size = len(before.categories)
            values[:, place] = _commonest(x[..., place], counts, size)
            if after is not before:  # a fit may hold fewer gaps than the table
                values[_are_enough(x[..., place], counts, before.least_gaps), place] = size
        return values

    def learnt(self, x: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
        """([replicate,] marker): whether a fit to these rows has gaps enough for it."""
        counts = np.ones(x.shape[-2]) if counts is None else counts
        least = self.source.least_gaps[self.marked]
        return _are_enough(x[..., self.marked].mT, counts[..., None, :], least)

    def apply(
        self, x: np.ndarray, values: np.ndarray, learnt: np.ndarray | None = None
    ) -> np.ndarray:
        """([replicate,] row, input) `x`, filled with ([replicate,] input) `values`, and marked.

        A marker that is not `learnt` is 0 throughout, so that a fit makes nothing of it.
        """
        gaps = np.isnan(x)
        marked = np.concatenate([x, gaps[..., self.marked]], axis=-1)
        if values.ndim > marked.ndim - 1:
            marked = np.repeat(marked[None], len(values), axis=0)
        np.copyto(marked[..., : x.shape[-1]], values[..., None, :], where=gaps)
        if learnt is not None:
            marked[..., x.shape[-1] :] *= learnt[..., None, :]
        return marked


def has_gaps_to_learn(
    layout: Layout, x: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Which inputs have gaps enough in these rows to be marked, by number and by weight."""
    enough = np.asarray(np.isnan(x).sum(axis=0) >= layout.least_gaps)
    return enough if weights is None else enough & _are_enough(x.T, weights, layout.least_gaps)


def has_too_few_gaps(layout: Layout, x: np.ndarray) -> np.ndarray:
    """The inputs that a model with its own way for gaps fills instead. An older layout has none."""
    return np.asarray(~has_gaps_to_learn(layout, x) & (layout.least_gaps > 1))


def _are_enough(cells: np.ndarray, counts: np.ndarray, least: np.ndarray | int) -> np.ndarray:
    return np.asarray(np.ceil(np.vecdot(np.isnan(cells), counts)) >= least)


def with_marking(sample: Sample) -> Sample:
    """With the rule for marking gaps that suits its target."""
    layout = sample.layout if sample.has_classes else sample.layout.for_quantity(sample.x)
    return sample if layout is sample.layout else replace(sample, layout=layout)


def with_calendar(sample: Sample) -> Sample:
    """With the cycles of its dates as further inputs. One with none is returned as it is."""
    if not sample.layout.cyclic.any():
        return sample
    layout = sample.layout
    return replace(sample, x=layout.add_calendar(sample.x), layout=layout.with_calendar())


def filled(sample: Sample, counts: np.ndarray | None = None) -> Sample:
    """The sample as a fit to all its rows, or to `counts` of them, sees it: with its calendar,
    and without gaps."""
    sample = with_calendar(sample)
    if not sample.has_gaps:
        return sample
    filling = Filling.learn(sample.layout, sample.x)
    x, counts = sample.x, np.ones(len(sample)) if counts is None else counts
    values = filling.values(x, counts[None], np.isnan(x).any(axis=0))[0]
    x = filling.apply(x, values, filling.learnt(x, counts))
    return replace(sample, x=x, layout=filling.layout)


def _median(column: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The lower median, or 0 where nothing is known.

    It is one of the column's own values, so a constant stays constant and a count stays whole.
    """
    order = np.argsort(column, axis=1)
    ordered = np.take_along_axis(column, order, axis=1)
    weights = counts[:, order[0]] if len(order) == 1 else np.take_along_axis(counts, order, axis=1)
    below = np.cumsum(weights * ~np.isnan(ordered), axis=1)
    middle = (2 * below >= below[:, -1:]).argmax(axis=1)
    return np.where(below[:, -1] > 0, np.take_along_axis(ordered, middle[:, None], 1)[:, 0], 0)


def _commonest(codes: np.ndarray, counts: np.ndarray, size: int) -> np.ndarray:
    known = codes >= 0
    weights = counts * known
    places = np.where(known, codes, 0).astype(int) + size * np.arange(len(weights))[:, None]
    totals = np.bincount(places.ravel(), weights.ravel(), size * len(weights))
    return np.asarray(totals.reshape(-1, size).argmax(axis=1))
