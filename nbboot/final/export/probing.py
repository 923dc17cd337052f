"""Read an equation off a fit of a known form, by asking it at a few points."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from nbboot.data.layout import Layout
from nbboot.final.export.source import Column, call, literal, narrowed, total

# An input that lies this many ranges from zero would cost the intercept its digits.
FAR = 1e4

# From (point, input), or from (point,) values, to (point, output).
Scores = Callable[[np.ndarray], np.ndarray]


def piecewise(scores: Scores, knots: np.ndarray, degree: int, tails: int) -> list[np.ndarray]:
    """The (power, output) `pieces` of `parts.curve`, of which the outer two have degree `tails`."""
    widths = np.diff(knots)
    starts, widths = np.append(knots[0], knots), np.concatenate([-widths[:1], widths, widths[-1:]])
    degrees = [tails, *[degree] * (len(knots) - 1), tails]
    nodes = [
        start + width * (np.polynomial.chebyshev.chebpts1(own + 1) + 1) / 2
        for start, width, own in zip(starts, widths, degrees, strict=True)
    ]
    found = np.split(scores(np.concatenate(nodes)), np.cumsum(np.add(degrees, 1))[:-1])
    return [
        np.linalg.solve(np.vander((at - start) / width, increasing=True), values)
        / width ** np.arange(len(at))[:, None]
        for at, start, width, values in zip(nodes, starts, widths, found, strict=True)
    ]


def additive(
    scores: Scores,
    columns: list[Column],
    layout: Layout,
    x: np.ndarray,
    knots: Mapping[int, np.ndarray] | None = None,
) -> str:
    """The code of scores that add up a shift for each category and a line for each number, or a
    natural cubic spline for one with `knots`. The rows `x` only say where to ask."""
    base, knots = np.where(layout.numeric, x.min(axis=0), 0), knots or {}

    def moved(place: int, values: np.ndarray) -> np.ndarray:
        return np.where(np.arange(len(base)) == place, values[:, None], base)

    def change(place: int, values: np.ndarray) -> np.ndarray:
        found = scores(moved(place, np.append(base[place], values)))
        return np.asarray(found[1:] - found[0])

    # Each term's code, its input, where that is asked, and the term's value at the base.
    terms, curves = [], []
    for place, (item, column) in enumerate(zip(layout.inputs, columns, strict=True)):
        if item.categories is not None:
            terms += [(column.equals(c), place, c, 0) for c in range(1, len(item.categories))]
        elif place in knots:
            pieces = piecewise(partial(change, place), knots[place], 3, tails=1)
            pieces = list(map(narrowed, pieces))
            curves.append(call("curve", column.code, knots=knots[place], pieces=pieces))
        else:
            step = np.ptp(x[:, place]) or abs(base[place]) or 1
            code, start = column.code, base[place]
            if abs(start) > FAR * step:
                code, start = f"({code} - {literal(start)})", 0
            terms.append((code, place, base[place] + step, start))
    found = scores(np.vstack([base, *(moved(place, np.array([at])) for _, place, at, _ in terms)]))
    intercept, slopes = found[0], []
    for (code, place, at, start), value in zip(terms, found[1:], strict=True):
        slope = (value - found[0]) / (
            at - base[place] if layout.inputs[place].categories is None else 1
        )
        intercept = intercept - slope * start
        slopes.append((slope, code))
    return total(intercept, slopes, curves)
