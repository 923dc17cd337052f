"""The cube along its three axes: complexity, replicates and points."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from nbboot.charts.controls import Count, Tab, Toggle, View, fixed, picker, slide_to
from nbboot.charts.figure import Figure
from nbboot.topics import axes
from nbboot.topics.error.explorer import ERROR_TAB
from nbboot.topics.error.reading import has_headline
from nbboot.topics.reading import Result
from nbboot.topics.split import panels
from nbboot.topics.split.arrays import CubeArrays
from nbboot.topics.split.figures import populations
from nbboot.topics.split.fits import drawable_inputs
from nbboot.topics.split.thresholds import Thresholds, class_picker

REFITS = 12


class _Slices:
    def __init__(self, cube: CubeArrays) -> None:
        self.cube, result = cube, cube.result
        self.along = cache(cube.along)
        self.level = axes.level_slider(result)
        most = len(cube.curves)
        self.refits = Count("Refits", min(REFITS, most), (1, most), "How many refits are drawn")
        self.replicate = Count(
            "Replicate", 0, (0, cube.replicates - 1), "The one refit that is drawn in ink"
        )
        tooltip = "The point whose predictions are shown; or click on the refits"
        self.point = Count("Point", cube.points // 3, (0, cube.points - 1), tooltip, readout=False)
        first = [*drawable_inputs(result), 0][0]
        self.input = picker("Along", [about["name"] for about in result.facts["inputs"]], first)
        self.output = result.once(class_picker)
        self.logarithmic = Toggle("Log scale", False)
        self.input.observe(self._keep_point, "value")

    def tab(self) -> Tab:
        shared = (self.level, self.replicate, self.point, self.input, self.output)
        ordered = self.cube.result.ordered
        pick_level = slide_to(self.level, lambda: axes.level_names(self.cube.result))
        views = [
            View(self._fits, (*shared, self.refits), self._pick_point),
            View(self._dilemma, (self.level, self.logarithmic), pick_level if ordered else None),
            View(self._spread, shared),
        ]
        upper = [self.level, self.input, self.output, *([self.logarithmic] if ordered else [])]
        lower = [self.refits, self.replicate, self.point]
        return Tab("Bias and variance", views, [upper, lower], place=1, first_is_tall=True)

    def _pick(self) -> panels.Pick:
        point = int(self.along(self.input.value).order[self.point.value])
        return panels.Pick(
            self.level.value, self.refits.value, self.replicate.value, point, self.output.value
        )

    def _fits(self, *_: int) -> Figure:
        return panels.refits(self.along(self.input.value), self._pick(), self.cube.ends)

    def _spread(self, *_: int) -> Figure:
        return panels.spread(self.along(self.input.value), self._pick())

    def _dilemma(self, level: int, log: bool) -> Figure:
        result = self.cube.result
        return panels.dilemma(result, level, panels.loss_ends(result.parts, log))

    def _keep_point(self, change: Any) -> None:
        """The slider runs along the axis, so on another input the same point has another place."""
        point = self.along(change.old).order[self.point.value]
        self.point.value = int(np.argmax(self.along(change.new).order == point))

    def _pick_point(self, position: float | str) -> None:
        self.point.value = self.along(self.input.value).nearest(position)


def tabs(result: Result) -> Iterator[Tab]:
    slices = _Slices(CubeArrays(result))
    yield slices.tab()
    if "zero_one" in result.ds:
        yield Thresholds(slices.cube, slices.output).tab()
    if "split" in result and has_headline(result):
        yield Tab(ERROR_TAB, [fixed(populations(result))])
