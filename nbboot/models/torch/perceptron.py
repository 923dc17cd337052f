"""The commonest network, with its gradient written out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from nbboot.models.torch.stacks import IN_PLACE, Dense, layers_of

# From the slope in an activation's output, and that output, to the slope in its input.
BACKWARD: dict[type[nn.Module], Callable[..., Tensor]] = {
    nn.ReLU: partial(torch.ops.aten.threshold_backward.grad_input, threshold=0),
    nn.Tanh: torch.ops.aten.tanh_backward.grad_input,
}


@dataclass(frozen=True, eq=False)
class _Hidden:
    """A hidden layer's (copy, unit, row) `units`, and room for the loss's slope in them."""

    activation: type[nn.Module]
    units: Tensor
    slope: Tensor


class Perceptron(Dense):
    """Linear layers with a ReLU or a tanh between each two.

    It does the same arithmetic as `Dense` under autograd, but in the same memory at every step,
    which then stays in the cache.
    """

    def __init__(self, modules: Sequence[nn.Module]) -> None:
        super().__init__(modules)
        self.x = torch.empty(0)
        self.hidden: list[_Hidden] = []

    @staticmethod
    def suits(module: nn.Module) -> bool:
        layers = list(layers_of(module))
        return (
            Dense.suits(module)
            and len(layers) % 2 == 1
            and all(type(layer) is nn.Linear and layer.bias is not None for layer in layers[::2])
            and all(type(layer) in BACKWARD for layer in layers[1::2])
        )

    @torch.no_grad()
    def forward(self, x: Tensor, training: bool) -> Tensor:
        if not training:
            return super().forward(x, training)
        if x.shape != self.x.shape:
            self._make_room(x)
        self.x = x
        weights, biases = self.parameters[::2], self.parameters[1::2]
        for layer, weight, bias in zip(self.hidden, weights, biases, strict=False):
            torch.bmm(weight, x, out=layer.units).add_(bias.unsqueeze(2))
            x = IN_PLACE[layer.activation](layer.units)
        return torch.bmm(weights[-1], x).add_(biases[-1].unsqueeze(2))

    @torch.no_grad()
    def gradient(self, outputs: Tensor, slope: Tensor) -> Tensor:
        parts = []
        for layer, weight in zip(self.hidden[::-1], self.parameters[-2::-2], strict=False):
            parts += [slope.sum(dim=2), torch.bmm(slope, layer.units.mT)]
            product = torch.mul if slope.shape[1] == 1 else torch.bmm
            product(weight.mT, slope, out=layer.slope)
            slope = BACKWARD[layer.activation](layer.slope, layer.units, grad_input=layer.units)
        parts += [slope.sum(dim=2), torch.bmm(slope, self.x.mT)]
        return self.joined(parts[::-1])

    def _make_room(self, x: Tensor) -> None:
        widths = [weight.shape[1] for weight in self.parameters[:-2:2]]
        slopes = {width: x.new_empty(len(x), width, x.shape[2]) for width in set(widths)}
        self.hidden = [
            _Hidden(type(activation), torch.empty_like(slopes[width]), slopes[width])
            for activation, width in zip(self.layers[1::2], widths, strict=True)
        ]
