"""What every population looks like to the rest of nbboot.

A population gives a statistic its resamples through a `Source`, and a model its training sets
through a `World`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from nbboot.data.sample import Resamples, Sample
from nbboot.errors import InputError
from nbboot.models.family import Family
from nbboot.populations.observed import Drawn, Observed

# A draw of this many rows shows a fitted population's skewness.
JACKKNIFE_DRAW_ROWS = 400


class Unsuited(InputError):
    """A population does not suit the data. A side-by-side summary records the `code` alone."""

    def __init__(self, message: str, code: str = "unsuited") -> None:
        super().__init__(message)
        self.code = code


class World(Protocol):
    """A population as a source of training sets for a model."""

    @property
    def size(self) -> int:
        """About how many numbers one replicate holds."""

    def draw(self, rng: np.random.Generator, replicates: range) -> Resamples: ...


class Truth(Protocol):
    """What stands for the true function: (row, output) at the sample's rows, and anywhere else."""

    @property
    def fitted(self) -> np.ndarray: ...

    @property
    def residuals(self) -> np.ndarray:
        """Scaled up to the size of the true errors."""

    def predict(self, x: np.ndarray) -> np.ndarray: ...

    def noise(self, x: np.ndarray, truth: np.ndarray, exposure: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Design:
    """How a statistic's rows were collected.

    `given` holds each of the options n, strata, groups and block that was used, as a result
    records it. `columns` are the positions of the columns that hold labels.
    """

    given: dict[str, Any]
    n: int | None = None
    strata: np.ndarray | None = None
    groups: np.ndarray | None = None
    block: float | None = None
    columns: tuple[int, ...] = ()

    def require_choice(self, units: int) -> None:
        """`units` are the most rows or groups that any draw can choose among."""
        if units < 2:
            names = " with ".join(name for name in ("groups", "strata") if name in self.given)
            unit = "row" if self.groups is None else "group"
            raise InputError(
                f"{names} leaves only one {unit} to draw from, so every resample would be the "
                "sample itself. Give other labels, or leave them out."
            )


@dataclass(frozen=True, eq=False)
class PilotFit:
    """(row,) the pilot's fit and its residuals at the errors' size; `level` is None if only one."""

    fitted: np.ndarray
    residuals: np.ndarray
    level: Any


# The pilot is found by a layer above this one, which hands the function down.
FindPilot = Callable[[Family, Sample], PilotFit]


class Source(ABC):
    """A population as a source of resamples for a statistic.

    `facts` say what was found in estimating it. The defaults suit one that draws new values.
    """

    # Whether the data are the whole population, which leaves no parameter to locate.
    is_known: ClassVar[bool] = False
    # Whether the spread within one resample tells a statistic's standard error.
    studentizes: ClassVar[bool] = True

    # Units that are drawn together, by stratum; None when there are no strata.
    strata: list[np.ndarray] | None = None
    # Whether single rows are drawn with replacement from the whole sample.
    is_plain = False
    # The share of a finite population that the sample holds; 0 if the population is large.
    sampled = 0.0

    def __init__(self, observed: Observed) -> None:
        self.observed = observed
        self.facts: dict[str, Any] = {}

    @abstractmethod
    def draw(self, rng: np.random.Generator, replicates: range) -> list[Drawn]:
        """These replicates: in one batch, or one by one where their lengths differ."""

    def sample(self) -> Drawn:
        """The observed sample, laid out as the resamples are."""
        return self.observed.whole()

    def exchangeable(self) -> list[np.ndarray]:
        """Sets of rows, within each of which any row may be drawn in the place of another."""
        return [np.arange(len(self.observed))]

    def stand_in(self, rng: np.random.Generator, copies: int) -> Drawn | None:
        """The population as one large, balanced draw; None if it is the sample itself."""
        return None

    def closed_form(self, statistic: str) -> float | None:
        """The population's own value of a named statistic, where there is a formula."""
        return None

    def standard_error(self, statistic: str, values: np.ndarray, n: int) -> np.ndarray | None:
        """A named statistic's standard error on its pivot's scale, where its value decides it."""
        return None

    def jackknife_rows(self, rng: np.random.Generator) -> Drawn:
        """The rows to leave out in turn. The skewness that matters is the population's."""
        copies = -(-JACKKNIFE_DRAW_ROWS // len(self.observed))
        return self.draw(rng, range(copies))[0].joined()

    def acceleration(self, jackknifed: np.ndarray) -> np.ndarray:
        """BCa's acceleration, given that for independent draws of `jackknife_rows`."""
        return jackknifed

    def resized_errors(self) -> Drawn | None:
        """For errors that never vary in size, four resamples: two enlarged and two as they are."""
        return None


class Population(ABC):
    """A way to estimate, from one sample, the population that it was drawn from.

    A new one is a frozen dataclass that derives from this and is listed in `kinds.KINDS`. Every
    field has a default, and its `repr` is the Python that makes it.
    """

    # The word that the option `population` and a result's settings use.
    name: ClassVar[str]
    # Whether every resample has the sample's own inputs.
    keeps_inputs: ClassVar[bool] = False
    # Whether resamples hold nothing but the sample's own rows, so that all can be listed.
    copies_rows: ClassVar[bool] = False

    @abstractmethod
    def check(self, sample: Sample) -> None:
        """Refuse the settings that have no meaning when a model is refitted to this sample."""

    @abstractmethod
    def world(self, sample: Sample, truth: Truth, rng: np.random.Generator) -> World:
        """The training sets that this population gives a model."""

    @abstractmethod
    def source(
        self, observed: Observed, design: Design, seed: int, find_pilot: FindPilot
    ) -> Source:
        """The resamples that this population gives a statistic."""

    @property
    def pilot_model(self) -> Any:
        """The model that the user named to stand for the truth, or None."""
        return None

    @property
    def table_option(self) -> str | None:
        """The setting, such as "size=80", that describes one table and not several samples."""
        return None

    def settings(self) -> dict[str, Any]:
        """What a statistic's result records beside the population's name and `repr`."""
        return {"size": None, "refresh": None}

    def target_place(self, observed: Observed) -> int | None:
        """The position of the one column that is drawn afresh, if the others stay as they are."""
        return None

    def objection_to(self, other: "Population") -> str | None:
        """As a code: why `other` would answer a different question, if shown beside this one."""
        return None
