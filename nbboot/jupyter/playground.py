"""`nbboot.playground()`: a world whose truth is known, beside what one sample says of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import ipywidgets as widgets
import numpy as np

from nbboot.analyses.model import decompose
from nbboot.analyses.options import POPULATIONS
from nbboot.analyses.simulate import simulate
from nbboot.charts import theme
from nbboot.charts.controls import slide_to
from nbboot.charts.figure import Figure
from nbboot.jupyter import board, card
from nbboot.jupyter.browser.canvas import Canvas
from nbboot.models.linear.polynomial import Polynomial
from nbboot.models.linear.spline import Spline
from nbboot.models.neighbors import Neighbors
from nbboot.models.network.family import Network
from nbboot.present import axes, split_explorer
from nbboot.present.result import Result
from nbboot.present.split_explorer import CubeArrays

FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "4 sin(1.5x)": lambda x: 4 * np.sin(1.5 * x),
    "4x": lambda x: 4 * x,
    "A step": lambda x: np.where(x > 2.5, 3.0, -3.0),
    "A bump": lambda x: 6 * np.exp(-4 * (x - 2.5) ** 2),
    "No signal": np.zeros_like,
}
# Each family with its replicates: few enough for a control to answer at once.
FAMILIES = {
    "Polynomial": (Polynomial(range(13), tame=False), 300),  # as `simulate` fits the truth
    "Spline": (Spline([1, 2, 3, 4, 5, 6, 8, 10, 12]), 300),
    "Neighbors": (Neighbors([1, 2, 3, 4, 6, 8, 11, 15]), 200),
    "Network": (Network([1, 2, 4, 8]), 60),
}
SIZES = (20, 25, 30, 40, 50, 75, 100, 150, 200, 300, 500)
REFITS = 20


@dataclass(frozen=True)
class Scenario:
    function: str
    family: str
    population: str
    rows: int
    noise: float
    seed: int

    def cubes(self) -> tuple[CubeArrays, CubeArrays]:
        """The truth and its estimate, at the same points and answering the same question."""
        f, (family, replicates) = FUNCTIONS[self.function], FAMILIES[self.family]
        rng = np.random.default_rng(self.seed)
        x = rng.uniform(0, 5, self.rows)
        y = f(x) + self.noise * rng.standard_normal(self.rows)
        run: dict[str, Any] = {"replicates": replicates, "rng": self.seed, "progress": False}
        inputs: dict[str, Any] = (
            {"x": x} if self.population == "model" else {"n": self.rows, "at": x}
        )
        truth = simulate(family, f, noise_sd=self.noise, **inputs, **run)
        estimate = decompose(family, x, y, population=self.population, **run)
        return CubeArrays(Result(truth)), CubeArrays(Result(estimate))


class Playground(board.Board):
    def __init__(self) -> None:
        populations = [(theme.POPULATION_LABELS[name], name) for name in POPULATIONS]
        settled = {"continuous_update": False}
        self.choices = {
            "function": widgets.Dropdown(options=list(FUNCTIONS), description="Truth"),
            "family": widgets.Dropdown(options=list(FAMILIES), description="Family"),
            "population": widgets.Dropdown(
                options=populations, value="model", description="Population"
            ),
            "rows": widgets.SelectionSlider(options=SIZES, value=30, description="Rows", **settled),
            "noise": widgets.FloatSlider(
                2, min=0.25, max=5, step=0.25, description="Noise SD", **settled
            ),
        }
        self.seed = 1
        self.truth, self.estimate = self._scenario().cubes()
        self.level = board.widget_for(axes.level_slider(self.truth.result))
        self.logarithmic = widgets.Checkbox(False, description="Log scale", indent=False)
        self.message = widgets.HTML()
        self.canvas = Canvas(self._panels())
        again = widgets.Button(description="New sample", icon="refresh")
        again.on_click(self._resample)
        for control in self.choices.values():
            control.observe(self._recompute, "value")
        for control in (self.level, self.logarithmic):
            control.observe(self._redraw, "value")
        slide = slide_to(self.level, lambda: axes.level_names(self.truth.result))
        for place in (2, 3):
            self.canvas.on_click(place, slide)
        choices = board.row(*self.choices.values(), again)
        view = board.page([self.level, self.logarithmic], self.canvas)
        super().__init__([choices, self.message, view])

    def _scenario(self) -> Scenario:
        return Scenario(seed=self.seed, **{name: w.value for name, w in self.choices.items()})

    def _resample(self, _: Any) -> None:
        self.seed += 1
        self._recompute()

    def _recompute(self, _: Any = None) -> None:
        try:
            self.truth, self.estimate = self._scenario().cubes()
        except (ValueError, RuntimeError) as error:
            self.message.value = card.problem(error)
            return
        self.message.value = ""
        options = axes.level_options(self.truth.result)
        if list(self.level.options) != options:
            self.level.options = options
            self.level.value = self.truth.result.focus
        self._redraw()

    def _redraw(self, _: Any = None) -> None:
        self.canvas.show(dict(enumerate(self._panels())))

    def _panels(self) -> list[Figure]:
        cubes, scenario = (self.truth, self.estimate), self._scenario()
        pick = split_explorer.Pick(self.level.value, REFITS)
        ends = min(cube.ends[0] for cube in cubes), max(cube.ends[1] for cube in cubes)
        loss = split_explorer.loss_ends(self.truth.result.parts, self.logarithmic.value)
        loss = (
            loss[0],
            max(loss[1], split_explorer.loss_ends(self.estimate.result.parts, loss[0] > 0)[1]),
        )
        fits = [
            split_explorer.refits(cube.along(0), pick, ends, show_rows=cube is self.estimate)
            for cube in cubes
        ]
        parts = [split_explorer.dilemma(cube.result, pick.level, loss) for cube in cubes]
        inputs = "the same inputs" if scenario.population == "model" else "new inputs"
        population = theme.POPULATION_LABELS[scenario.population].lower()
        panels = [
            replace(
                fits[0],
                title="The truth: fits to new samples",
                caption=f"Each sample has {inputs} and new noise.",
            ),
            replace(
                fits[1],
                title=f"The estimate: fits to {population} resamples",
                caption=f"From the {scenario.rows} grey rows alone. "
                "A pilot stands in for the truth.",
            ),
            replace(parts[0], title="True bias, variance and noise"),
            replace(parts[1], title="Estimated bias, variance and noise"),
        ]
        return [replace(panel, height=190) for panel in panels]


def playground() -> Playground:
    """Try the split into bias, variance and noise where the truth is known.

    Choose a true function, the rows, the noise, a family and a population. The left charts show
    the true parts of the error, and the right ones what nbboot estimates from a single sample.

    Returns
    -------
    ipywidgets.Widget
        Shown when it ends a notebook cell. ``control(label)`` gives a control to set from code.

    Examples
    --------
    >>> import nbboot
    >>> playground = nbboot.playground()
    >>> playground.control("Complexity").value = 3
    >>> playground.control("Complexity").label
    'degree 3'
    """
    return Playground()
