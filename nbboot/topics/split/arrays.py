"""The cube as plain arrays, read a slice at a time so that a slider never waits for xarray."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nbboot.charts import marks
from nbboot.charts.marks import Spec, evenly, on_screen
from nbboot.results.numbers import figure
from nbboot.topics import axes
from nbboot.topics.reading import Result

MOST_DOTS = 120
MOST_STEPS = 50
MOST_CATEGORIES = 30


class CubeArrays:
    """Predictions always end in an axis of outputs: one, or one a class for three or more."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.prediction = self._outputs("prediction", "replicate", "complexity", "point")
        self.fitted = self._outputs("fitted", "complexity", "point")
        self.truth = self._outputs("truth", "point")
        self.curves = self._outputs("curves", "curve", "complexity", "input", "step")
        self.curve_truth = self._outputs("curve_truth", "input", "step")
        self.curve_x = result.ds["curve_x"].transpose("input", "step").values
        self.x = result.ds["x"].transpose("point", "input").values
        self.noise = result.ds["noise"].values
        self.extrapolated = result.ds["extrapolated"].values
        self.rows = result.ds["point_row"].values if "point_row" in result.ds else None
        self.replicates, self.levels, self.points, self.outputs = self.prediction.shape
        self.truth_name = "Truth" if result.simulated else "Pilot"

    def _outputs(self, name: str, *dimensions: str) -> np.ndarray:
        values = self.result.ds[name].transpose(*dimensions, ...).values
        return values if values.ndim > len(dimensions) else values[..., None]

    @cached_property
    def targets(self) -> np.ndarray | None:
        """(point, output), where the points are rows of the data."""
        if self.rows is None:
            return None
        y = self.result.ds["y"].sel(row=self.rows).values[:, None]
        return np.asarray(y if self.outputs == 1 else y == np.arange(self.outputs), dtype=float)

    @property
    def output_names(self) -> list[str]:
        labels = self.result.facts["labels"] or [self.result.target]
        return [str(label) for label in labels[-self.outputs :]]

    def output_title(self, output: int) -> str:
        title = self.result.outcome.prediction_title(self.result.target, output - self.outputs)
        return marks.label(title, 39)

    @cached_property
    def ends(self) -> tuple[float, float]:
        """One scale for every level, so that a slider shows change. Wild refits leave it."""
        if np.isfinite(limits := self.result.outcome.prediction_limits).all():
            return limits
        reach = 1.5 * np.sqrt(np.nanmean(self.noise))
        low, high = self.truth.min(), self.truth.max()
        values = [low - reach, high + reach]
        if self.targets is not None:
            values += np.quantile(self.targets, [0.005, 0.995]).tolist()
        room = high - low + 2 * reach
        typical = self.fitted.mean(axis=(1, 2))  # a constant can lie far from the data
        values += typical[np.abs(typical - (low + high) / 2) <= 2 * room].tolist()
        # Refits up to the chosen level are shown whole, unless they stray far.
        tame = self.curves[:, : self.result.focus + 1]
        tame = tame[np.abs(tame - (low + high) / 2) <= 0.75 * room]
        values += [tame.min(), tame.max()] if tame.size else []
        return marks.round_ends(values, 0.04)

    def along(self, place: int) -> "InputAxis":
        return InputAxis(self, place)


@dataclass(frozen=True, eq=False)
class InputAxis:
    """One input, as the horizontal axis."""

    cube: CubeArrays
    place: int

    @property
    def name(self) -> str:
        return str(self.cube.result.facts["inputs"][self.place]["name"])

    @cached_property
    def categories(self) -> list[str] | None:
        """Their names, and a last one for the code of a category that the data lacks."""
        names = self.cube.result.facts["inputs"][self.place]["categories"]
        return None if names is None else marks.labels([*names, "(unseen)"])

    @cached_property
    def steps(self) -> np.ndarray:
        known = np.flatnonzero(np.isfinite(self.cube.curve_x[self.place]))
        return np.asarray(known[evenly(len(known), MOST_STEPS)])

    @property
    def grid(self) -> np.ndarray:
        return np.asarray(self.cube.curve_x[self.place, self.steps])

    @property
    def x(self) -> np.ndarray:
        return self.cube.x[:, self.place]

    @cached_property
    def known(self) -> np.ndarray:
        return np.asarray(self.x[~np.isnan(self.x)])

    @cached_property
    def order(self) -> np.ndarray:
        """The points from left to right, and then those whose cell is empty."""
        return np.argsort(self.x, kind="stable")

    @cached_property
    def dots(self) -> np.ndarray:
        """The points that are drawn: never more than a chart can use."""
        kept = self.order[: len(self.known)]
        if self.categories is not None:
            kept = kept[np.isin(self.x[kept], self._codes)]
        return np.asarray(kept[evenly(len(kept), MOST_DOTS)])

    @cached_property
    def _codes(self) -> np.ndarray:
        codes, counts = np.unique(self.known, return_counts=True)
        return np.union1d(self.grid, codes[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]])

    @cached_property
    def encoding(self) -> Spec:
        if self.categories is not None:
            names = self.positions(self._codes).tolist()
            return marks.category("x", marks.label(self.name), names, across=True)
        values = np.concatenate([self.known, self.grid])
        low, high = (
            (values.min(), values.max()) if len(set(values)) > 1 else marks.round_ends(values)
        )
        margin = 0.015 * (high - low)
        return axes.along_input(self.cube.result, self.place, (low - margin, high + margin))

    def positions(self, x: np.ndarray) -> np.ndarray:
        if self.categories is not None:
            return np.array([self.categories[max(int(code), -1)] for code in x], dtype=object)
        unit = axes.input_unit(self.cube.result, self.place)
        return on_screen(x * unit, self.encoding["scale"]["domain"])

    def nearest(self, position: float | str) -> int:
        """The place in `order` of the point nearest to a position on the axis."""
        x = np.sort(self.known)
        if not len(x):
            return 0
        if isinstance(position, str):
            return int(np.argmax(self.positions(x) == position))
        return int(np.argmin(np.abs(x * axes.input_unit(self.cube.result, self.place) - position)))

    def phrase(self, point: int) -> str:
        """'dose = 2.5'."""
        value = self.x[point]
        if np.isnan(value):
            return f"{marks.label(self.name)} is empty"
        if self.categories is not None:
            text = self.positions(self.x[[point]])[0]
        elif self.cube.result.facts["inputs"][self.place]["date"]:
            text = str(np.datetime64(int(np.floor(value)), "D"))
        else:
            text = figure(value, np.ptp(self.known) / 100)
        return f"{marks.label(self.name)} = {text}"
