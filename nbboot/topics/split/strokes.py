"""Refits as lines along an input, for the page and the explorer alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nbboot.charts.figure import Spec
from nbboot.charts.panel import UNROLL, drawn, on_screen, plain


@dataclass(frozen=True, eq=False)
class Strokes:
    """Draws (line, position) values at `positions` on the axis `x`."""

    positions: list[Any]
    x: Spec
    y: Spec
    colour: Spec

    def leave_the_scale(self, values: np.ndarray) -> bool:
        low, high = self.y["scale"]["domain"]
        return bool(((values < low) | (values > high)).any())

    def layer(self, name: str, series: str, values: np.ndarray, width: float, **style: Any) -> Spec:
        joined = self.x["type"] != "ordinal"
        each = plain(within(values, self.y["scale"]["domain"], joined))
        data = [
            {"series": series, "line": k, "x": self.positions, "y": line}
            for k, line in enumerate(each)
        ]
        # Between categories there is nothing to draw, so each gets a dash.
        dash = {"type": "tick", "orient": "horizontal", "width": {"band": 0.6}, "thickness": width}
        mark = ({"type": "line", "strokeWidth": width} if joined else dash) | {"opacity": 1} | style
        detail = {"field": "line", "type": "nominal"}
        layer = drawn(name, mark, data, detail=detail, x=self.x, y=self.y, color=self.colour)
        return layer | {"transform": UNROLL}

    def around_the_truth(
        self, refits: np.ndarray, truth_name: str, truth: np.ndarray
    ) -> list[Spec]:
        return [
            self.layer("refits", "Refits", refits, 1, opacity=0.45),
            self.layer("truth", truth_name, truth[None], 3),
        ]


def within(lines: np.ndarray, ends: Sequence[float], joined: bool = True) -> np.ndarray:
    """Lines that stop where they leave the scale. Vega's own clipping triples the time to draw."""
    inside = (lines >= ends[0]) & (lines <= ends[1])
    if joined:
        padded = np.pad(inside, [(0, 0), (1, 1)])
        inside = padded[:, :-2] | inside | padded[:, 2:]
    return np.where(inside, on_screen(lines, ends), np.nan)
