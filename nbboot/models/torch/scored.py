"""Losses for a module whose outputs are scores, which `Baselines` turns into predictions."""

from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from nbboot.models.torch.stacks import Loss, ManyClasses, Squared, TwoClasses
from nbboot.outcomes.base import Outcome

# Keeps a rate, and the square of its gradient, within single precision.
MOST_SCORE = 20
# Enough to find the thresholds from a good guess.
NEWTON_STEPS = 3


class Scored(Loss):
    @abstractmethod
    def targets(self, outcome: Any, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """(row, column): what the loss needs of the coded `y`."""

    def prediction(self, outputs: Tensor) -> Tensor:
        return outputs


class _Events(Scored):
    """Half the Poisson deviance. The targets are each score's events, and one column more."""

    @abstractmethod
    def exposure(self, rates: Tensor, targets: Tensor, shares: Tensor) -> Tensor: ...

    def _expected(self, outputs: Tensor, targets: Tensor, shares: Tensor) -> Tensor:
        rates = outputs.clamp(-MOST_SCORE, MOST_SCORE).exp()
        return rates * self.exposure(rates, targets, shares)

    def slope(self, outputs: Tensor, targets: Tensor, shares: Tensor) -> Tensor:
        return (self._expected(outputs, targets, shares) - targets[:, :-1]) * shares

    def of_rows(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """From the expected events and the observed ones."""
        losses = outputs - targets + targets.xlogy(targets / outputs.clamp(min=1e-20))
        return losses.sum(dim=1, keepdim=True)

    def mean(self, outputs: Tensor, targets: Tensor, shares: Tensor) -> Tensor:
        return super().mean(self._expected(outputs, targets, shares), targets[:, :-1], shares)


class Rates(_Events):
    meaning = "the log of the rate, set against the flat one"

    def targets(self, outcome: Any, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return np.asarray(y * np.append(1, outcome.guess(y, counts)))

    def exposure(self, rates: Tensor, targets: Tensor, shares: Tensor) -> Tensor:
        return targets[:, -1:]

    def mean(self, outputs: Tensor, targets: Tensor, shares: Tensor) -> Tensor:
        """Over the variance of the log rates, where that is small, as if they were standardised.
        Large counts would otherwise outweigh any decay."""
        flat = super().mean(torch.zeros_like(outputs), targets, shares)
        expected = (targets[:, -1:] * shares).sum(dim=2)
        return super().mean(outputs, targets, shares) * (expected / (2 * flat + 1e-6)).clamp(min=1)


class Hazards(_Events):
    """Cox's partial likelihood: the exposure is Breslow's baseline, from the rows at hand."""

    meaning = "the log of the relative hazard, for the event and for any competing ending"

    def targets(self, outcome: Any, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
        ranks = np.unique(y[:, 0], return_inverse=True)[1]
        return np.column_stack([y[:, 1:] == outcome.causes, ranks])

    def exposure(self, rates: Tensor, targets: Tensor, shares: Tensor) -> Tensor:
        ranks = targets[:, -1:].long().expand_as(rates)
        none = rates.new_zeros(*rates.shape[:2], int(ranks.max()) + 1)
        at_risk = none.scatter_add(2, ranks, rates * shares).flip(2).cumsum(2).flip(2)
        steps = none.scatter_add(2, ranks, targets[:, :-1] * shares) / at_risk.clamp(min=1e-30)
        return steps.cumsum(2).gather(2, ranks)


class Cuts(Scored):
    """The mean log loss of lying above each cut, at the thresholds best for the rows at hand."""

    meaning = "the log odds of a higher class"
    # All the cuts together tell about twice as much of the score as one does.
    decay_factor = Loss.decay_factor / 2

    def targets(self, outcome: Any, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return np.asarray(y[:, None] > np.arange(len(outcome.labels) - 1), dtype=float)

    def _log_odds(self, outputs: Tensor, targets: Tensor, shares: Tensor) -> Tensor:
        shares = shares / shares.sum(dim=2, keepdim=True).clamp(min=1e-20)

        def mean(values: Tensor) -> Tensor:
            return (values * shares).sum(dim=2, keepdim=True)

        above, centred = mean(targets), outputs - mean(outputs)
        odds = centred + above.logit(1e-6) * (1 + mean(centred.square()) / 3).sqrt()
        for _ in range(NEWTON_STEPS):
            chance = odds.sigmoid()
            step = (above - mean(chance)) / mean(chance * (1 - chance)).clamp(min=1e-6)
            odds = odds + step.clamp(-1, 1)
        return odds

    def slope(self, outputs: Tensor, targets: Tensor, shares: Tensor) -> Tensor:
        errors = self._log_odds(outputs, targets, shares).sigmoid() - targets
        return errors.mean(dim=1, keepdim=True) * shares

    def of_rows(self, outputs: Tensor, targets: Tensor) -> Tensor:
        losses = binary_cross_entropy_with_logits(outputs, targets, reduction="none")
        return losses.mean(dim=1, keepdim=True)

    def mean(self, outputs: Tensor, targets: Tensor, shares: Tensor) -> Tensor:
        return super().mean(self._log_odds(outputs, targets, shares), targets, shares)


def loss_for(outcome: Outcome) -> Loss:
    plain = TwoClasses() if outcome.outputs == 1 else ManyClasses()
    losses = {"regression": Squared(), "survival": Hazards(), "counts": Rates(), "ordinal": Cuts()}
    return losses.get(outcome.task, plain)
