"""Copies of a module that train as one, and the losses that they train by.

They run as batched products, by `vmap`, or else one alone. The losses are those of `stats.softmax`
again, since tensors on a GPU cannot pass through numpy.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap
from torch.nn.functional import binary_cross_entropy_with_logits

# Vector instructions take this many floats at a time and round leftovers differently. With rows
# and weights padded to a multiple, a copy's arithmetic is the same wherever it sits in a stack.
LANES = 32

ELEMENTWISE = (
    *(nn.ReLU, nn.ReLU6, nn.LeakyReLU, nn.ELU, nn.CELU, nn.SELU, nn.GELU, nn.SiLU, nn.Mish),
    *(nn.Tanh, nn.Hardtanh, nn.Sigmoid, nn.Softplus, nn.Softsign, nn.Hardswish, nn.Identity),
)
# Their slopes follow from their outputs, so they may overwrite a linear layer's, which spares the
# cache.
IN_PLACE: dict[type[nn.Module], Callable[[Tensor], Tensor]] = {
    nn.ReLU: torch.relu_,
    nn.Tanh: torch.tanh_,
    nn.Sigmoid: torch.sigmoid_,
}
# Their slopes need their inputs, so they write `out`.
APART: dict[type[nn.Module], Callable[..., Tensor]] = {
    nn.SiLU: torch.ops.aten.silu.out,
    nn.GELU: torch.ops.aten.gelu.out,
}

# From the slope in an activation's output, and that output or its input, to the slope in its input.
BACKWARD: dict[type[nn.Module], Callable[..., Tensor]] = {
    nn.ReLU: partial(torch.ops.aten.threshold_backward.grad_input, threshold=0),
    nn.Tanh: torch.ops.aten.tanh_backward.grad_input,
    nn.Sigmoid: torch.ops.aten.sigmoid_backward.grad_input,
    nn.SiLU: torch.ops.aten.silu_backward.grad_input,
    nn.GELU: torch.ops.aten.gelu_backward.grad_input,
}

# A few held-out rows can all lie near the mean, which would make any loss seem huge.
LEAST_SPREAD = 0.2


class Stack(ABC):
    """`weights` is (copy, weight): every trainable parameter, laid end to end.

    Inputs are (copy, column, row) and outputs (copy, output, row). All copies share each dropout
    mask, so none depends on how many there are; their own starts and orders of rows keep their
    noise apart.
    """

    # Each row's output depends on that row alone, so a count can stand for copies of it.
    takes_counts: ClassVar[bool] = True

    def __init__(self, modules: Sequence[nn.Module]) -> None:
        self.module = modules[0]
        self.shapes = {name: p.shape for name, p in trainable(self.module).items()}
        self.sizes = [shape.numel() for shape in self.shapes.values()]
        self.padding = -sum(self.sizes) % LANES
        own = zip(*(trainable(module).values() for module in modules), strict=True)
        with torch.no_grad():
            self.use(self.joined([torch.stack(copies) for copies in own]))
        # Biases and the scales of normalising layers are spared the decay.
        decays = [torch.full_like(p[:1], p.ndim > 2) for p in self.parameters]
        self.decays = self.joined(decays)

    def joined(self, parts: Sequence[Tensor]) -> Tensor:
        """(copy, weight) from a (copy, ...) tensor for each parameter."""
        count = len(parts[0])
        flat = [part.reshape(count, -1) for part in parts]
        # With an expanded padding, `cat` would copy every part the slow way.
        return torch.cat([*flat, flat[0].new_zeros(count, self.padding)], dim=1)

    def use(self, weights: Tensor, copies: Tensor | None = None) -> None:
        """Go on with these `weights`, which belong to the numbered `copies`, by default all."""
        self.weights, self.copies = weights, copies
        parts = torch.split(weights[:, : sum(self.sizes)], self.sizes, dim=1)
        self.parameters = [
            part.view(len(weights), *shape).detach().requires_grad_()
            for part, shape in zip(parts, self.shapes.values(), strict=True)
        ]

    def gradient(self, outputs: Tensor, slope: Tensor) -> Tensor:
        """(copy, weight), given the loss's `slope` in the `outputs`."""
        return self.joined(_gradients(outputs, slope, self.parameters))

    def write(self, copy: int, module: nn.Module) -> None:
        """Give that copy's weights back to the module that it came from."""
        for own, trained in zip(trainable(module).values(), self.parameters, strict=True):
            own.data = trained.detach()[copy].clone()

    @abstractmethod
    def forward(self, x: Tensor, training: bool) -> Tensor: ...


class Dense(Stack):
    """A plain `Sequential` of linear layers, activations and dropout, as batched products.

    By `vmap`, two hidden layers on 200 rows take over twice as long.
    """

    def __init__(self, modules: Sequence[nn.Module]) -> None:
        super().__init__(modules)
        self.layers = list(layers_of(self.module))

    @staticmethod
    def suits(module: nn.Module) -> bool:
        layers = list(layers_of(module))
        linear = [layer for layer in layers if type(layer) is nn.Linear]
        # These could overwrite the training rows.
        before_any = takewhile(lambda layer: type(layer) is not nn.Linear, layers)
        in_order = [id(p) for layer in linear for p in layer.parameters()]
        return (
            all(type(layer) in (nn.Linear, nn.Dropout, *ELEMENTWISE) for layer in layers)
            and not any(getattr(layer, "inplace", False) for layer in before_any)
            and in_order == [id(p) for p in trainable(module).values()]
            and not any(map(_has_hooks, module.modules()))
        )

    def forward(self, x: Tensor, training: bool) -> Tensor:
        parameters, spare = iter(self.parameters), False
        for layer in self.layers:
            if isinstance(layer, nn.Linear):
                x = torch.bmm(next(parameters), x)
                if layer.bias is not None:
                    x = x.add_(next(parameters).unsqueeze(2))
            elif isinstance(layer, nn.Dropout):
                if training:
                    x = x * nn.functional.dropout(torch.ones_like(x[0]), layer.p)
            elif spare and type(layer) in IN_PLACE:
                x = IN_PLACE[type(layer)](x)
            else:
                x = layer.forward(x)
            spare = isinstance(layer, nn.Linear)
        return x


class Mapped(Stack):
    """Any module that `vmap` can run."""

    def __init__(self, modules: Sequence[nn.Module]) -> None:
        super().__init__(modules)
        each = [_untrained(module) for module in modules]
        self.fixed = {name: torch.stack([own[name] for own in each]) for name in each[0]}

    def forward(self, x: Tensor, training: bool) -> Tensor:
        def one(state: dict[str, Tensor], rows: Tensor) -> Tensor:
            outputs: Tensor = functional_call(self.module, state, (rows,))
            return outputs.reshape(len(rows), -1)

        if self.module.training != training:
            self.module.train(training)
        state = dict(zip(self.shapes, self.parameters, strict=True))
        for name, values in self.fixed.items():
            state[name] = values if self.copies is None else values[self.copies]
        outputs: Tensor = vmap(one, randomness="same")(state, _by_row(x))
        return outputs.mT


class Alone(Stack):
    """One module of any kind, called as it is."""

    takes_counts = False

    def use(self, weights: Tensor, copies: Tensor | None = None) -> None:
        super().use(weights, copies)
        own = list(trainable(self.module).values())
        for parameter, values in zip(own, self.parameters, strict=True):
            parameter.data = values.detach()[0]
        self.own = own

    def gradient(self, outputs: Tensor, slope: Tensor) -> Tensor:
        return self.joined([part[None] for part in _gradients(outputs, slope, self.own)])

    def forward(self, x: Tensor, training: bool) -> Tensor:
        if self.module.training != training:
            self.module.train(training)
        outputs: Tensor = self.module(_by_row(x)[0])
        return outputs.reshape(1, x.shape[2], -1).mT


def trainable(module: nn.Module) -> dict[str, nn.Parameter]:
    return {name: p for name, p in module.named_parameters() if p.requires_grad}


def _gradients(outputs: Tensor, slope: Tensor, parameters: Sequence[Tensor]) -> Sequence[Tensor]:
    # Passing `slope` as grad_outputs would import sympy, which takes longer than a small run.
    return torch.autograd.grad((outputs * slope).sum(), parameters, materialize_grads=True)


def _untrained(module: nn.Module) -> dict[str, Tensor]:
    frozen = {name: p for name, p in module.named_parameters() if not p.requires_grad}
    return {**frozen, **dict(module.named_buffers())}


def _by_row(x: Tensor) -> Tensor:
    """(copy, row, column), copied, since a module may work in place."""
    return x.mT.clone(memory_format=torch.contiguous_format)


def layers_of(module: nn.Module) -> Iterator[nn.Module]:
    if type(module) is nn.Sequential:
        for inner in module:
            yield from layers_of(inner)
    else:
        yield module


def _has_hooks(module: nn.Module) -> bool:
    return any(hooks for name, hooks in vars(module).items() if name.endswith("_hooks"))


@dataclass(frozen=True, eq=False)
class _Hidden:
    """A hidden layer's (copy, unit, row) `sums`, which may be overwritten by its `units`, and room
    for the loss's slope in those."""

    activation: type[nn.Module]
    sums: Tensor
    units: Tensor
    slope: Tensor


class Perceptron(Dense):
    """Linear layers with an activation of `BACKWARD` between each two.

    It does the same arithmetic as `Dense` under autograd, but in the same memory at every step,
    which then stays in the cache. `Dense` takes 1.4 times as long on 200 rows and two layers.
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
            and all(getattr(layer, "approximate", "none") == "none" for layer in layers)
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
            torch.bmm(weight, x, out=layer.sums).add_(bias.unsqueeze(2))
            if layer.units is layer.sums:
                x = IN_PLACE[layer.activation](layer.sums)
            else:
                x = APART[layer.activation](layer.sums, out=layer.units)
        return torch.bmm(weights[-1], x).add_(biases[-1].unsqueeze(2))

    @torch.no_grad()
    def gradient(self, outputs: Tensor, slope: Tensor) -> Tensor:
        parts = []
        for layer, weight in zip(self.hidden[::-1], self.parameters[-2::-2], strict=False):
            parts += [slope.sum(dim=2), torch.bmm(slope, layer.units.mT)]
            product = torch.mul if slope.shape[1] == 1 else torch.bmm
            product(weight.mT, slope, out=layer.slope)
            slope = BACKWARD[layer.activation](layer.slope, layer.sums, grad_input=layer.sums)
        parts += [slope.sum(dim=2), torch.bmm(slope, self.x.mT)]
        return self.joined(parts[::-1])

    def _make_room(self, x: Tensor) -> None:
        widths = [weight.shape[1] for weight in self.parameters[:-2:2]]
        slopes = {width: x.new_empty(len(x), width, x.shape[2]) for width in set(widths)}
        self.hidden = []
        for activation, width in zip(map(type, self.layers[1::2]), widths, strict=True):
            sums = torch.empty_like(slopes[width])
            units = sums if activation in IN_PLACE else torch.empty_like(sums)
            self.hidden.append(_Hidden(activation, sums, units, slopes[width]))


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

    def slope(self, outputs: Tensor, targets: Tensor, shares: Tensor) -> Tensor:
        """Of the mean loss, in the outputs."""
        return (self.prediction(outputs) - targets).mul_(shares).mul_(self.steepness)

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
