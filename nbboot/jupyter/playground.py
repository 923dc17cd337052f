"""`nbboot.playground()`: a world whose truth is known, beside what one sample says of it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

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
from nbboot.present import axes
from nbboot.present.result import Result
from nbboot.present.split_charts import loss_ends
from nbboot.present.split_explorer import BIAS_BARS, Cube, Pick, parts, refits
from nbboot.words.language import N_, in_this_language, speaking
from nbboot.words.messages import paragraph, say

FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "4 sin(1.5x)": lambda x: 4 * np.sin(1.5 * x),
    "4x": lambda x: 4 * x,
    N_("A step"): lambda x: np.where(x > 2.5, 3.0, -3.0),
    N_("A bump"): lambda x: 6 * np.exp(-4 * (x - 2.5) ** 2),
    N_("No signal"): np.zeros_like,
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


class Scenario(NamedTuple):
    function: str
    family: str
    population: str
    rows: int
    noise: float
    seed: int

    def cubes(self) -> tuple[Cube, Cube]:
        """The truth and its estimate, at the same points and answering the same question."""
        f, (family, replicates) = FUNCTIONS[self.function], FAMILIES[self.family]
        rng = np.random.default_rng(self.seed)
        x = rng.uniform(0, 5, self.rows)
        y = f(x) + self.noise * rng.standard_normal(self.rows)
        run: dict[str, Any] = {"replicates": replicates, "rng": self.seed, "progress": False}
        inputs = {"x": x} if self.population == "model" else {"n": self.rows, "at": x}
        truth = simulate(family, f, noise_sd=self.noise, **run | inputs)
        estimate = decompose(family, x, y, population=self.population, **run)
        return Cube(Result(truth)), Cube(Result(estimate))


class Playground(board.Board):
    def __init__(self) -> None:
        functions = [(say(name), name) for name in FUNCTIONS]
        populations = [(say(theme.POPULATION_LABELS[name]), name) for name in POPULATIONS]
        menu, settled = widgets.Dropdown, {"continuous_update": False}
        self.choices = [  # in the order of a scenario's fields
            menu(options=functions, description=say("Truth")),
            menu(options=list(FAMILIES), description=say("Family")),
            menu(options=populations, value="model", description=say("Population")),
            board.Slider(options=SIZES, value=30, description=say("Rows"), **settled),
            widgets.FloatSlider(
                2, min=0.25, max=5, step=0.25, description=say("Noise SD"), **settled
            ),
        ]
        self.seed = 1
        self.truth, self.estimate = self._scenario().cubes()
        self.level = board.widget_for(axes.level_slider(self.truth.result))
        self.logarithmic = widgets.Checkbox(False, description=say("Log scale"), indent=False)
        self.message = widgets.HTML()
        self.canvas = Canvas(self._panels())
        again = widgets.Button(description=say("New sample"), icon="refresh")
        again.on_click(in_this_language(self._resample))
        for control in self.choices:
            control.observe(in_this_language(self._recompute), "value")
        for control in (self.level, self.logarithmic):
            control.observe(in_this_language(self._redraw), "value")
        slide = slide_to(self.level, lambda: axes.level_names(self.truth.result))
        for place in (2, 3):
            self.canvas.on_click(place, slide)
        rows = (
            board.row(*self.choices, again),
            self.message,
            board.row(self.level, self.logarithmic),
        )
        super().__init__([*rows, self.canvas])

    def _scenario(self) -> Scenario:
        return Scenario._make([*(choice.value for choice in self.choices), self.seed])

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
        truth, estimate, level = self.truth, self.estimate, self.level.value
        ends = min(truth.ends[0], estimate.ends[0]), max(truth.ends[1], estimate.ends[1])
        (floor, top), (_, estimated_top) = (
            loss_ends(cube.result.parts, log=self.logarithmic.value) for cube in (truth, estimate)
        )
        loss, pick = (floor, max(top, estimated_top)), Pick(level, REFITS)
        if truth.result.facts["fixed_inputs"]:
            samples = say("Each sample has the same inputs and new noise.")
        else:
            samples = say("Each sample has new inputs and new noise.")
        samples = paragraph([samples, say(BIAS_BARS)])
        resamples = say("From the grey rows alone. A pilot stands in for the truth.")
        true_fits = refits(truth.along(0), pick, ends, dots=False)
        fits = refits(estimate.along(0), pick, ends)
        panels = {
            say("The truth: fits to new samples"): replace(true_fits, caption=samples),
            say("The estimate: fits to resamples"): replace(fits, caption=resamples),
            say("True bias, variance and noise"): parts(truth, level, loss),
            say("Estimated bias, variance and noise"): parts(estimate, level, loss),
        }
        return [replace(panel, title=title, height=190) for title, panel in panels.items()]


def playground(*, language: str | None = None) -> Playground:
    """Try the split into bias, variance and noise where the truth is known.

    Choose a true function, the rows, the noise, a family and a population. The left charts show
    the true parts of the error, and the right ones what nbboot estimates from a single sample.

    Parameters
    ----------
    language : str, optional
        "en" or "es". By default it is English.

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
    with speaking(language):
        return Playground()
