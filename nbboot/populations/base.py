"""What every population looks like to the rest of nbboot."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Protocol

import numpy as np

from nbboot.data.resamples import Resamples
from nbboot.data.sample import Sample
from nbboot.errors import InputError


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

    def noise(self, x: np.ndarray, truth: np.ndarray) -> np.ndarray: ...


class Population(ABC):
    """A way to estimate, from one sample, the population that it was drawn from."""

    # The word that the option `population` and a result's settings use.
    name: ClassVar[str]
    # Whether every resample has the sample's own inputs.
    keeps_inputs: ClassVar[bool] = False

    @property
    def pilot_model(self) -> Any:
        """The model that the user named to stand for the truth, or None."""
        return None

    @abstractmethod
    def check(self, sample: Sample) -> None:
        """Refuse the settings that have no meaning when a model is refitted to this sample."""

    @abstractmethod
    def world(self, sample: Sample, truth: Truth, rng: np.random.Generator) -> World:
        """The training sets that this population gives."""

    def _does_not_apply(self, problem: str) -> InputError:
        return InputError(
            f"population={self!r} does not apply here: {problem}. Give population={self.name!r}."
        )
