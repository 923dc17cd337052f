"""The statements of those kinds of `Auto` that hold no rows: linear, additive and trees."""

from typing import Any

import numpy as np

from nbboot.final.export.source import (
    Body,
    Column,
    amount,
    call,
    clipped,
    listed,
    literal,
    narrowed,
    total,
)
from nbboot.models.auto.learner import Models
from nbboot.models.auto.preparation import Columns, Logarithm, Odds, Tamed
from nbboot.models.auto.smoothers import BANDS, FLAG_SCALE, Curves, Line
from nbboot.models.auto.trees import Trees


def write_models(body: Body, models: Models, columns: list[Column], y: str) -> None:
    """They end by setting the variable `y`."""
    [[part, *others]] = models.kinds
    scores: Any = part.scores
    tamed = scores if isinstance(scores, Tamed) else None
    scores = tamed.scores if tamed else scores
    if others or not isinstance(scores, Line | Curves | Trees):
        raise NotImplementedError
    own = part.columns
    keys = [literal(columns[place].key) for place in own.number_inputs]
    numbers, flags = [f"z[{key}]" for key in keys], _flags(own, columns)
    body.add("z = {}", "Each number, in standard deviations from its mean.")
    for z, place, mean, sd in zip(numbers, own.number_inputs, own.mean, own.spread, strict=True):
        body.add(f"{z} = {call('standard', columns[place].code, mean=mean[0], sd=sd[0])}")
    if isinstance(scores, Curves):
        even = _even(body, own, keys, tamed)
    for z, limits in zip(numbers, tamed.numbers[..., 0].T if tamed else (), strict=False):
        if np.isfinite(limits).any():
            body.add(f"{z} = {clipped(z, *limits)}")
    if isinstance(scores, Line):
        sizes = (
            scores.coefficients.T * np.repeat([1, FLAG_SCALE], [1 + len(keys), len(flags)])[:, None]
        )
        code = total(sizes[0], zip(sizes[1:], numbers + flags, strict=True))
    elif isinstance(scores, Curves):
        code = _curves(scores, numbers, even, flags)
    else:
        code = _trees(scores, numbers + flags)
    body.add(f"{y} = {code}")
    _link(body, part.link, y)
    if models.present is not None and len(models.present) < models.classes:
        count = len(models.present) - (len(models.present) == 2)
        found = models.outputs(np.eye(count, count + 1, 1))
        placed = call("np.dot", f"np.ravel({y})", literal(narrowed(found[1:] - found[0])))
        body.add(f"{y} = {amount(found[0])} + {placed}", "It learnt from only some classes.")


def _flags(own: Columns, columns: list[Column]) -> list[str]:
    fills = np.broadcast_to(own.stands_in, own.flag_codes.shape)
    return [
        f"({columns[place].code} in {literal((columns[place].value(code), None))})"
        if fills_gaps
        else columns[place].equals(code)
        for place, code, fills_gaps in zip(own.flag_inputs, own.flag_codes, fills, strict=True)
    ]


def _even(body: Body, own: Columns, keys: list[str], tamed: Any) -> list[str]:
    body.add("even = {}", "The same without their skew.")
    for place, key in enumerate(keys):
        code, warp = f"z[{key}]", own.warp
        for k in np.flatnonzero(warp.skewed == place):
            settings = {
                name: getattr(warp, name)[k, 0] for name in ("side", "low", "shift", "mean")
            }
            code = call("unskew", code, **settings, sd=warp.spread[k, 0])
        body.add(f"even[{key}] = {clipped(code, *tamed.even[:, place, 0])}")
    return [f"even[{key}]" for key in keys]


def _curves(curves: Curves, numbers: list[str], even: list[str], flags: list[str]) -> str:
    basis, sizes = curves.basis, curves.coefficients.T
    straight = numbers + [even[place] for place in basis.skewed] + flags
    lines, waves = np.split(sizes[1:], [len(straight)])
    first = np.array([0, *BANDS])[np.searchsorted(BANDS, basis.wave_number)] + 1
    heights, bends = waves * (3 * (first / basis.wave_number) ** 2)[:, None], []
    for place in np.unique(basis.wave_column):
        own = basis.wave_column == place
        span = {"low": basis.low[place, 0], "span": basis.span[place, 0]}
        slope = narrowed(-basis.trend[own, 0] @ waves[own])
        bends.append(call("bend", even[place], **span, slope=slope, heights=narrowed(heights[own])))
    return total(sizes[0] - basis.mean[:, 0] @ sizes, zip(lines, straight, strict=True), bends)


def _trees(trees: Trees, values: list[str]) -> str:
    used, nodes = np.unique_inverse(trees.nodes)
    cuts = list(zip(trees.cuts.column[used], trees.cuts.threshold[used], strict=True))
    each = list(zip(nodes, narrowed(trees.leaves.transpose(1, 2, 0)), strict=True))
    return f"{amount(trees.start)} + " + call(
        "boosted", listed("[", values, "]"), cuts=cuts, trees=each
    )


def _link(body: Body, link: Any, y: str) -> None:
    if isinstance(link, Odds):
        if link.offset.any() or (link.matrix != np.eye(len(link.matrix))).any():
            matrix = link.matrix if len(link.matrix) > 1 else link.matrix.item()
            body.add(f"{y} = {amount(link.offset)} + {call('np.dot', literal(matrix), y)}")
        body.add(f"{y} = {'softmax' if len(link.matrix) > 1 else 'logistic'}({y})")
        return
    if (link.mean, link.spread) != (0, 1):
        body.add(f"{y} = {literal(link.mean)} + {literal(link.spread)} * {y}")
    if isinstance(link, Logarithm):
        grown = f"{literal(link.factor)} * {call('grow', y, top=link.top)}"
        body.add(f"{y} = {grown} - {literal(link.shift)}", "It was fitted to logarithms.")
