"""What a module's (copy, output, row) outputs mean, and their loss."""

from abc import ABC, abstractmethod
from typing import ClassVar

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from nbboot.outcomes.base import Outcome

# A few held-out rows can all lie near the mean, which would make any loss seem huge.
LEAST_SPREAD = 0.2


class Loss(ABC):
    # The slope of the loss in the outputs is this times (prediction - target).
    steepness: ClassVar[float] = 1.0
    # Scales the decay that a fit sets for itself. Tuned on real tables of 80 and 200 rows.
    decay_factor: ClassVar[float] = 0.28
    scales_target: ClassVar[bool] = False
    meaning: ClassVar[str]

    @abstractmethod
    def prediction(self, outputs: Tensor) -> Tensor: ...

    @abstractmethod
    def of_rows(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """(copy, 1, row)"""

    def effective(self, outputs: Tensor) -> Tensor:
        """The part of (row, output) outputs that decides the predictions."""
        return outputs

    def mean(self, outputs: Tensor, targets: Tensor, shares: Tensor) -> Tensor:
        """(copy, 1), on a scale that can be compared between sets of rows."""
        return (self.of_rows(outputs, targets) * shares).sum(dim=2)


class Squared(Loss):
    steepness, decay_factor, scales_target = 2.0, 0.48, True
    meaning = "the standardised target"

    def prediction(self, outputs: Tensor) -> Tensor:
        return outputs

    def of_rows(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return (outputs - targets).square()

    def mean(self, outputs: Tensor, targets: Tensor, shares: Tensor) -> Tensor:
        """As a share of these rows' own spread. Held-out rows mostly lack the far end of a long
        tail, and their plain loss would make the target seem all but free of noise."""
        spread = (targets.square() * shares).sum(dim=2).clamp(min=LEAST_SPREAD)
        return super().mean(outputs, targets, shares) / spread


class TwoClasses(Loss):
    meaning = "the log odds of the positive class"

    def prediction(self, outputs: Tensor) -> Tensor:
        return outputs.sigmoid()

    def of_rows(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(outputs, targets, reduction="none")


class ManyClasses(Loss):
    meaning = "a logit for each class"

    def effective(self, outputs: Tensor) -> Tensor:
        return outputs[:, :, None] - outputs[:, None]

    def prediction(self, outputs: Tensor) -> Tensor:
        return outputs.softmax(dim=1)

    def of_rows(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return -(outputs.log_softmax(dim=1) * targets).sum(dim=1, keepdim=True)


def loss_for(outcome: Outcome) -> Loss:
    if not outcome.has_classes:
        return Squared()
    return TwoClasses() if outcome.outputs == 1 else ManyClasses()
