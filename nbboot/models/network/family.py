"""One-layer tanh networks."""

from collections.abc import Iterable
from typing import Any

from nbboot.checks.arguments import number, whole
from nbboot.data.gaps import filled, with_marking
from nbboot.data.sample import Sample
from nbboot.models.family import Family, Fitter, ordered_levels
from nbboot.models.network import training
from nbboot.models.network.fitter import NetworkFitter, shape_for
from nbboot.models.proportional.scores import LIKELIHOODS


class Network(Family):
    """A network with one hidden layer of tanh units, for any kind of target.

    Inputs and a numeric target are standardised inside each fit. For survival, counts and ordered
    classes, its output takes the place of the linear score of `Cox`, `Poisson` or `Ordinal`.

    Parameters
    ----------
    hidden : int or iterable of int, optional
        The levels: numbers of hidden units. By default 1, 2, 4 and 8, and also 16 with several
        inputs and at least 200 rows.
    decay : float, optional
        The weight decay, as scikit-learn's `alpha`. By default each fit sets its own, by the
        evidence.

    Examples
    --------
    >>> import numpy as np
    >>> import nbboot
    >>> x = np.linspace(-2, 2, 40)
    >>> nbboot.select(nbboot.Network([1, 3]), x, x**2, folds=3, repeats=1, rng=0).chosen.item()
    3
    """

    level_name = "hidden units"
    tasks = ("regression", "classification", *LIKELIHOODS)

    def __init__(
        self, hidden: int | Iterable[int] | None = None, decay: float | None = None
    ) -> None:
        self.hidden = ordered_levels("hidden", hidden, whole)
        self.decay = None if decay is None else number("decay", decay, least=0)

    def __repr__(self) -> str:
        hidden = [] if self.hidden is None else [str(list(self.hidden))]
        decay = [] if self.decay is None else [f"decay={self.decay!r}"]
        return f"Network({', '.join(hidden + decay)})"

    def grid(self, sample: Sample) -> tuple[int, ...]:
        roomy = len(sample) >= 200 and (~sample.layout.derived).sum() > 1
        return self.hidden or ((1, 2, 4, 8, 16) if roomy else (1, 2, 4, 8))

    def is_limit(self, level: Any) -> bool:
        return bool(level == 1)

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        return NetworkFitter(sample, levels, self.decay)

    def network(self, sample: Sample, level: Any) -> dict[str, Any]:
        shape = shape_for(filled(with_marking(sample)), level)
        optimiser = training.optimiser_for(shape)
        return {
            "layers": [shape.width - 1, shape.hidden, shape.depth],
            "weights": shape.size,
            "decay": None if self.decay is None else max(self.decay, training.LEAST_DECAY),
            "optimiser": optimiser.name,
            "round": optimiser.steps_a_round,
            "most_rounds": training.MAX_ROUNDS,
            "tolerance": training.TOLERANCE + training.TOLERANCE_A_ROW * len(sample),
        }

    def _estimator(self, level: Any, task: str) -> Any:
        from nbboot.models.pipelines import NetworkClassifier, NetworkRegressor, Standardised

        kind = {"regression": NetworkRegressor, "classification": NetworkClassifier}.get(task)
        if kind is None:
            return super()._estimator(whole("level", level), task)
        return Standardised(kind(whole("level", level), self.decay))
