"""The model that ignores its inputs."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from nbboot.checks.arguments import number
from nbboot.data.sample import Resamples, Sample
from nbboot.errors import InputError
from nbboot.models.family import Description, Family, Fits, Fitter, Smoother
from nbboot.models.fitter import targets_of
from nbboot.models.linear.criteria import Projection, describe_least_squares
from nbboot.models.proportional.family import describe
from nbboot.models.proportional.poisson import PoissonLikelihood
from nbboot.outcomes.choose import OUTCOMES
from nbboot.outcomes.counts import Counts
from nbboot.outcomes.numbers import Numbers
from nbboot.outcomes.survival import Survival
from nbboot.stats.censoring import cumulative_incidence


class Constant(Family):
    """The model that ignores its inputs: a baseline for every kind of target.

    Parameters
    ----------
    value : float, optional
        What to predict. By default it is the training rows' mean, the share of each class, one flat
        rate, or the Aalen-Johansen risk.

    Examples
    --------
    >>> import numpy as np
    >>> import nbboot
    >>> x = np.arange(10.0)
    >>> result = nbboot.select(nbboot.Constant(2), x, x, rng=0)
    >>> round(result.score.sel(criterion="cv").item(), 1)
    14.5
    """

    tasks = tuple(OUTCOMES)
    takes_gaps = True

    def __init__(self, value: float | None = None) -> None:
        self.value = None if value is None else number("value", value)

    def __repr__(self) -> str:
        return "Constant()" if self.value is None else f"Constant({self.value!r})"

    def check(self, sample: Sample) -> None:
        if sample.has_classes and self.value is not None:
            raise InputError(
                f"value={self.value!r} is a number, but the target {sample.target!r} holds "
                "classes. Use Constant(), or pass task='regression'."
            )
        if self.value is not None and self.value < sample.outcome.prediction_limits[0]:
            raise InputError(f"value={self.value!r} cannot be a rate. Give one above 0.")

    def grid(self, sample: Sample) -> tuple[int, ...]:
        return (0,)

    def is_limit(self, level: Any) -> bool:
        return True

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        return ConstantFitter(sample, self.value)

    def estimator(self, level: Any = None, task: str = "auto") -> Any:
        return super().estimator(level, task if self.value is None else "regression")

    def _estimator(self, level: Any, task: str) -> Any:
        from sklearn.dummy import DummyClassifier, DummyRegressor

        if self.value is not None:
            return DummyRegressor(strategy="constant", constant=self.value)
        plain = {"regression": DummyRegressor(), "classification": DummyClassifier()}
        return plain[task] if task in plain else super()._estimator(0, task)


class ConstantFitter(Fitter):
    def __init__(self, sample: Sample, value: float | None) -> None:
        super().__init__(sample, (0,))
        self.value = value

    def working_bytes(self) -> int:
        return 24 * len(self.sample) * self.sample.outputs

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        prediction = np.empty((len(resamples), 1, at.shape[-2], self.sample.outputs))
        sample, outcome, weights = self.sample, self.sample.outcome, resamples.weights(self.sample)
        if self.value is not None:
            prediction[:] = self.value
        elif isinstance(outcome, Survival):
            times = np.array(outcome.times or [outcome.horizon])
            for one, y, counts in zip(
                prediction, targets_of(sample, resamples), weights, strict=True
            ):
                one[:] = cumulative_incidence(y, times, counts).clip(0, 1)
        else:
            prediction[:] = outcome.guess(sample.targets(resamples.y), weights[:, None])[:, None]
        return Fits(prediction)

    def smoother(self) -> Smoother | None:
        y, n = self.sample.y, len(self.sample)
        if not isinstance(self.sample.outcome, Numbers):
            return None
        if self.value is None:
            return Smoother(np.full((1, n), 1 / n), (y.mean() + (y.mean() - y) / (n - 1))[None])
        return Smoother(np.zeros((1, n)), np.full((1, n), self.value))

    def describe(self, seed: int) -> Description:
        y, outcome = self.sample.y, self.sample.outcome
        if isinstance(outcome, Survival):
            return Description.lacking("censored")
        if isinstance(outcome, Counts) and self.value is None:
            [flat] = PoissonLikelihood.each(outcome, y[None], np.ones((1, len(y))))
            return describe(flat, self.sample, [0])
        if self.sample.has_classes:
            return _describe_shares(
                np.bincount(y.astype(int), minlength=max(2, self.sample.outputs))
            )
        if self.value is None:
            return describe_least_squares(y, [Projection.of(y, np.empty((0, len(y))))])
        reason = "given_constant"
        return Description(df=np.zeros(1), absent={"log_evidence": reason, "bits": reason})


def _describe_shares(counts: np.ndarray) -> Description:
    """All shares are equally likely beforehand. The code names the counts, then their order."""
    rows, free = counts.sum(), len(counts) - 1
    choices = gammaln(rows + free + 1) - gammaln(rows + 1) - gammaln(free + 1)
    orders = gammaln(rows + 1) - gammaln(counts + 1).sum()
    return Description.of([(free, -choices - orders, choices / np.log(2), orders / np.log(2))])
