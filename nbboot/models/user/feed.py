"""The forms in which an estimator can be given its inputs."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nbboot.data.gaps import Filling
from nbboot.data.layout import Layout
from nbboot.data.sample import Sample

# XGBoost or LightGBM refuses a column whose name holds one of these.
_AWKWARD = re.compile(r'[\[\]{}<",:]')


@dataclass(frozen=True, eq=False)
class Feed:
    """From coded inputs to the table that an estimator takes.

    gappy:  the inputs that have a gap in the sample
    fills:  the inputs whose gaps are filled; `filling` says which of them are marked too
    origin: what is taken from each input before coding, so that dates are small numbers;
            None leaves text and dates as they are
    dtype:  that of a bare array; None keeps the form that the user passed
    """

    filling: Filling
    gappy: np.ndarray
    fills: np.ndarray
    origin: np.ndarray | None = None
    dtype: Any = None

    @property
    def codes(self) -> bool:
        return self.origin is not None

    @property
    def preparation(self) -> tuple[str, ...]:
        # To code an empty label as one more category fills nothing in.
        kept_apart = self.codes & ~self.filling.source.numeric
        done = {"filled": bool((self.fills & self.gappy & ~kept_apart).any()), "coded": self.codes}
        return tuple(name for name in done if done[name])

    def stand_ins(
        self, x: np.ndarray, at: np.ndarray | None, weights: np.ndarray | None = None
    ) -> np.ndarray | None:
        """What fills each input's gaps, for a fit to `x` that predicts at `at`, or anywhere."""
        counts = None if weights is None else weights[None]
        if at is None:
            return np.asarray(self.filling.values(x, counts)[0])
        if not (self.gappy.any() or np.isnan(at).any()):
            return None
        needed = np.isnan(at).any(axis=0) & (self.fills | ~self.gappy) | self.fills & self.gappy
        return self.filling.values(x, counts, needed)[0] if needed.any() else None

    def table(self, x: np.ndarray, stand_ins: np.ndarray | None) -> Any:
        """Always a copy, so that an estimator that works in place cannot alter the sample."""
        layout = self.filling.layout
        if stand_ins is not None:
            x = self.filling.apply(x, np.where(self.fills, stand_ins, np.nan))
        if self.origin is None:
            return layout.decode(x) if self.dtype is None else x.astype(self.dtype)
        # Each input's first column stays in its place, for a pipeline that picks by position.
        sources = layout.sources
        order = np.argsort(np.r_[False, sources[1:] == sources[:-1]], kind="stable")
        wide = layout.one_hot(x - np.pad(self.origin, (0, x.shape[1] - len(self.origin))))[:, order]
        named = layout.from_frame and all(isinstance(item.name, str) for item in layout.inputs)
        if self.dtype is None and named:
            names = _wide_names(layout)
            return pd.DataFrame(wide, columns=[names[place] for place in order])
        return np.ascontiguousarray(wide, dtype=self.dtype)


def has_text(layout: Layout) -> bool:
    """Whether any input is text, a date or a duration."""
    return any(item.categories is not None or item.dtype.kind in "mM" for item in layout.inputs)


def has_awkward_names(layout: Layout) -> bool:
    return any(_AWKWARD.search(name) for name in layout.names)


def feeds(sample: Sample, dtype: Any = None) -> list[Feed]:
    """The forms worth trying, from the table as it came to the most changed.

    With a `dtype`, only bare arrays of it.
    """
    layout, x = sample.layout, sample.x
    gappy, text = np.isnan(x).any(axis=0), ~layout.numeric
    none, every = np.zeros_like(gappy), np.ones_like(gappy)
    dates = np.array([item.is_date for item in layout.inputs])
    earliest = np.where(dates, np.nan_to_num(np.fmin.reduce(x, axis=0)), 0)

    # Each plan is the inputs that are filled, those of them that are marked, and the origin.
    plans: list[tuple[np.ndarray, np.ndarray, np.ndarray | None]] = []
    if dtype is None or not has_text(layout):
        plans += [(none, none, None)]
        # An encoder usually takes an empty label as one more category, so numbers come first.
        plans += [(fills, marks, None) for fills in (~text, every) for marks in (fills, none)]
    if has_text(layout):
        plans += [(text, text, earliest), (every, every, earliest), (every, none, earliest)]
    if dates.all() and gappy.any():
        # scikit-learn takes a table of dates alone, and reads an empty one as 292 years ago.
        plans = plans[1:] + plans[:1]

    # scikit-learn refuses a marker's name beside names that are not text.
    mixed = gappy.any() and not all(isinstance(item.name, str) for item in layout.inputs)
    awkward = mixed or has_awkward_names(layout)
    found: dict[tuple[Any, ...], Feed] = {}
    for fills, marks, origin in plans:
        numbers = origin is not None or not has_text(layout)
        for kind in [None, float] if dtype is None and awkward and numbers else [dtype]:
            key = ((fills & gappy).tobytes(), (marks & gappy).tobytes(), origin is None, kind)
            if key not in found:
                filling = Filling.learn(layout, np.where(marks & gappy, np.nan, 0)[None])
                found[key] = Feed(filling, gappy, fills, origin, kind)
    return list(found.values())


def _wide_names(layout: Layout) -> list[str]:
    """A name for each column of `one_hot`. Numbers keep theirs, for a pipeline that picks them."""
    taken, names = set(layout.names), []
    for name, item in zip(layout.names, layout.inputs, strict=True):
        if item.categories is None:
            names.append(name)
        for category in item.categories or ():
            column = re.sub(r"\W", "_", f"{name}_{category}")
            while column in taken:
                column += "_"
            taken.add(column)
            names.append(column)
    return names
