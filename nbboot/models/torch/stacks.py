"""Copies of a module that train as one: by batched products, by `vmap`, or a single one alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

# Vector instructions take this many floats at a time and round leftovers differently. With rows
# and weights padded to a multiple, a copy's arithmetic is the same wherever it sits in a stack.
LANES = 32

ELEMENTWISE = (
    *(nn.ReLU, nn.ReLU6, nn.LeakyReLU, nn.ELU, nn.CELU, nn.SELU, nn.GELU, nn.SiLU, nn.Mish),
    *(nn.Tanh, nn.Hardtanh, nn.Sigmoid, nn.Softplus, nn.Softsign, nn.Hardswish, nn.Identity),
)
# A linear layer's output is not needed again, and overwriting it spares the cache.
IN_PLACE: dict[type[nn.Module], Callable[[Tensor], Tensor]] = {
    nn.ReLU: torch.relu_,
    nn.Tanh: torch.tanh_,
}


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
        device = next(self.module.parameters()).device
        self.sizes = [shape.numel() for shape in self.shapes.values()]
        self.padding = torch.zeros(-sum(self.sizes) % LANES, dtype=torch.float32, device=device)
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
        return torch.cat([*flat, self.padding.expand(count, -1)], dim=1)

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
    """A plain `Sequential` of linear layers, activations and dropout, as batched products."""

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
