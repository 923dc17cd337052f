"""The cube along its three axes: complexity, replicates and points."""

from functools import cache
from typing import Any

import ipywidgets as widgets
import numpy as np

from nbboot.charts import axes, fits
from nbboot.jupyter import board, cube_panels
from nbboot.jupyter.cube import Cube
from nbboot.jupyter.cube_panels import Pick
from nbboot.jupyter.panel import Panel

REFITS = 12


class CubePage:
    def __init__(self, cube: Cube) -> None:
        self.cube, result = cube, cube.result
        self.along = cache(cube.along)
        self.level = board.level_slider(result)
        most = len(cube.curves)
        self.refits = widgets.IntSlider(min(REFITS, most), 1, most, description="Refits")
        self.replicate = widgets.IntSlider(0, 0, cube.replicates - 1, description="Replicate")
        self.point = widgets.IntSlider(cube.points // 3, 0, cube.points - 1, description="Point")
        self.point.readout = False
        first = [*fits.drawable_inputs(result), 0][0]
        self.input = board.picker(
            "Along", [about["name"] for about in result.facts["inputs"]], first
        )
        self.output = board.picker("Class", cube.output_names)
        self.logarithmic = widgets.Checkbox(False, description="Log scale", indent=False)
        self.refits.tooltip = "How many refits are drawn"
        self.replicate.tooltip = "The one refit that is drawn in ink"
        self.point.tooltip = "The point whose predictions are shown; or click on the refits"
        self.input.observe(self._keep_point, "value")

    def widget(self) -> Any:
        shared = (self.level, self.replicate, self.point, self.input, self.output)
        canvas = board.linked(
            (self._fits, (*shared, self.refits)),
            (self._dilemma, (self.level, self.logarithmic)),
            (self._spread, shared),
        )
        canvas.on_click(0, self._pick_point)
        canvas.on_click(1, board.slide_to(self.level, lambda: axes.level_names(self.cube.result)))
        upper = board.row(self.level, self.input, self.output, self.logarithmic)
        lower = board.row(self.refits, self.replicate, self.point)
        return widgets.VBox([upper, lower, canvas.add_class("nbboot-first-tall")])

    def _pick(self) -> Pick:
        point = int(self.along(self.input.value).order[self.point.value])
        return Pick(
            self.level.value, self.refits.value, self.replicate.value, point, self.output.value
        )

    def _fits(self, *_: int) -> Panel:
        return cube_panels.fits(self.along(self.input.value), self._pick(), self.cube.ends)

    def _spread(self, *_: int) -> Panel:
        return cube_panels.spread(self.along(self.input.value), self._pick())

    def _dilemma(self, level: int, log: bool) -> Panel:
        result = self.cube.result
        return cube_panels.dilemma(result, level, cube_panels.loss_ends(result.parts, log))

    def _keep_point(self, change: Any) -> None:
        """The slider runs along the axis, so on another input the same point has another place."""
        point = self.along(change.old).order[self.point.value]
        self.point.value = int(np.argmax(self.along(change.new).order == point))

    def _pick_point(self, position: float | str) -> None:
        self.point.value = self.along(self.input.value).nearest(position)
