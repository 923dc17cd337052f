"""Fill empty cells from a training set's own rows, and keep the fact that they were empty."""

from dataclasses import dataclass, replace

import numpy as np

from nbboot.data.layout import Input, Layout
from nbboot.data.sample import Sample

EMPTY = "(empty)"


@dataclass(frozen=True, eq=False)
class Filling:
    """How coded inputs with gaps become coded inputs without, which follow `layout`.

    A category input with gaps gains a last category for them. A numeric one is filled with its
    median, and gains a 0/1 marker; `marked` lists these inputs, whose markers come last.
    """

    source: Layout
    layout: Layout
    marked: np.ndarray

    @classmethod
    def learn(cls, source: Layout, x: np.ndarray) -> "Filling":
        gappy = np.isnan(x).any(axis=0)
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
            if after is not before:  # a fit that meets no gap learns nothing of their category
                values[np.vecdot(np.isnan(x[..., place]), counts) > 0, place] = size
        return values

    def apply(self, x: np.ndarray, values: np.ndarray) -> np.ndarray:
        """([replicate,] row, input) `x`, filled with ([replicate,] input) `values`, and marked."""
        gaps = np.isnan(x)
        marked = np.concatenate([x, gaps[..., self.marked]], axis=-1)
        if values.ndim > marked.ndim - 1:
            marked = np.repeat(marked[None], len(values), axis=0)
        np.copyto(marked[..., : x.shape[-1]], values[..., None, :], where=gaps)
        return marked


def filled(sample: Sample) -> Sample:
    """The sample as a fit to all of its rows sees it. One without gaps is returned as it is."""
    if not sample.has_gaps:
        return sample
    filling = Filling.learn(sample.layout, sample.x)
    values = filling.values(sample.x, needed=np.isnan(sample.x).any(axis=0))[0]
    return replace(sample, x=filling.apply(sample.x, values), layout=filling.layout)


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
