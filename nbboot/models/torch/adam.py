"""Adam for a whole stack at once."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from nbboot.models.torch.losses import Loss
from nbboot.models.torch.rows import StackedRows
from nbboot.models.torch.stacks import Stack

# The second is below Adam's usual 0.999, whose memory would outlast the whole training.
BETAS, EPSILON = (0.9, 0.99), 1e-8


class Adam:
    """`torch.optim.Adam`, on a stack's weights, with a decay for each copy.

    `stride`, which is (copy, 1), multiplies each copy's learning rate.
    """

    def __init__(
        self, stack: Stack, loss: Loss, batch_size: int | None, stride: Tensor | None = None
    ) -> None:
        self.stack, self.loss, self.batch_size, self.stride = stack, loss, batch_size, stride
        self.mean, self.square = torch.zeros_like(stack.weights), torch.zeros_like(stack.weights)
        self.steps = 0

    def train(self, rows: StackedRows, epochs: int, decay: Tensor, rates: Iterator[float]) -> None:
        """`decay` is (copy, 1), and `rates` yields a learning rate for each step."""
        penalty = decay * self.stack.decays
        for _ in range(epochs):
            for batch in rows.batches(self.batch_size):
                self._step(batch, penalty, next(rates))

    def _step(self, rows: StackedRows, penalty: Tensor, rate: float) -> None:
        weights, outputs = self.stack.weights, self.stack.forward(rows.x, training=True)
        slope = (self.loss.prediction(outputs.detach()) - rows.targets).mul_(rows.shares)
        gradient = self.stack.gradient(outputs, slope.mul_(self.loss.steepness))
        gradient.addcmul_(weights, penalty)
        self.steps += 1
        first, second = (1 - beta**self.steps for beta in BETAS)
        self.mean.lerp_(gradient, 1 - BETAS[0])
        self.square.mul_(BETAS[1]).addcmul_(gradient, gradient, value=1 - BETAS[1])
        scale = torch.sqrt(self.square, out=gradient).add_(EPSILON * math.sqrt(second))
        if self.stride is not None:
            scale.div_(self.stride)
        weights.addcdiv_(self.mean, scale, value=-rate * math.sqrt(second) / first)

    def keep(self, places: Tensor, copies: Tensor) -> None:
        """Go on with those now at these `places`, which are the stack's numbered `copies`."""
        self.mean, self.square = self.mean[places], self.square[places]
        self.stack.use(self.stack.weights[places], copies)
