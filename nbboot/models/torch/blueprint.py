"""Call the user's `build`, check what it makes, and find the fastest stack that is still right."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from nbboot.errors import InputError
from nbboot.models.torch.isolation import reseed
from nbboot.models.torch.stacks import Alone, Dense, Loss, Mapped, Perceptron, Stack, trainable

# A prime, which no layer's width is likely to equal by chance.
TRIAL_ROWS = 23
# Trial weights are shaken by this much, since a layer that starts at zero would hide all before it.
SHAKE = 0.1
# An output that can pass this on both sides is free enough for a standardised target or a logit.
FREE = 10
# Weights that are moved this far show whether it can.
SHOVE = 1e4
RESHAPING = ("Squeeze", "Unsqueeze", "View", "UnsafeView", "Reshape", "Select", "Alias")


@dataclass(frozen=True)
class Blueprint:
    """One level of the user's network. `level` holds the third argument of `build`, if any."""

    build: Callable[..., Any]
    inputs: int
    outputs: int
    level: tuple[Any, ...]
    device: str

    def __str__(self) -> str:
        return f"build({', '.join(map(repr, (self.inputs, self.outputs, *self.level)))})"

    def make(self, seed: int) -> nn.Module:
        """Its starting weights are drawn on the processor, so they are alike on every device."""
        reseed(seed, self.device)
        module = self.build(self.inputs, self.outputs, *self.level)
        if not isinstance(module, nn.Module):
            raise InputError(
                f"{self} returned {type(module).__name__}, which is not a torch.nn.Module. "
                "End build by returning the network."
            )
        if any(map(nn.parameter.is_lazy, module.parameters())):
            with torch.no_grad():
                module.eval()(torch.zeros(2, self.inputs))
        return module.to(self.device, torch.float32).train()


@dataclass(frozen=True)
class Stacking:
    """How a blueprint's modules train, and the floats that one needs a row and in all."""

    stack: type[Stack]
    units: int
    weights: int


def examine(blueprint: Blueprint, loss: Loss) -> Stacking:
    """Try two modules on made-up rows. Raises InputError for one that could not be trained."""
    try:
        pair = blueprint.make(0), blueprint.make(1)
        _check_fresh(blueprint, *pair)
        x = torch.randn(TRIAL_ROWS, blueprint.inputs).to(blueprint.device, torch.float32)
        outputs = pair[0](x.clone())
        _check_outputs(blueprint, outputs, loss)
        if not _is_free(blueprint.make(2), x, loss):
            raise _limited(blueprint, outputs, loss)
    except InputError:
        raise
    except Exception as error:  # the user's code may raise anything
        raise InputError(
            f"{blueprint}, or its module on a table of {blueprint.inputs} columns, raised "
            f"{type(error).__name__}: {str(error).rstrip('.')}. Check that the first layer "
            "takes its size from build's first argument, which counts a column for each category."
        ) from error
    sizes = [(len(p) if p.ndim > 1 else 0, p.numel()) for p in pair[0].parameters()]
    units, weights = map(sum, zip(*sizes, strict=True))
    return Stacking(_fastest(pair, x), units, weights)


def _check_fresh(blueprint: Blueprint, first: nn.Module, second: nn.Module) -> None:
    def memory(module: nn.Module) -> set[int]:
        return {p.untyped_storage().data_ptr() for p in module.parameters() if p.numel()}

    if not trainable(first):
        raise InputError(
            f"{blueprint} returned a module with no parameter to train. Keep its layers as "
            "attributes, or in a Sequential or ModuleList."
        )
    if memory(first) & memory(second):
        what = "the same module" if first is second else "modules that share parameters"
        raise InputError(
            f"Two calls of {blueprint} returned {what}, so each fit would start from what the "
            "last had learnt. Create fresh layers inside build."
        )


def _check_outputs(blueprint: Blueprint, outputs: Any, loss: Loss) -> None:
    wanted = (TRIAL_ROWS, blueprint.outputs)
    shape = tuple(outputs.shape) if isinstance(outputs, Tensor) else None
    if shape is None or wanted not in (shape, (*shape, 1)):
        found = f"a {type(outputs).__name__}" if shape is None else f"an output of shape {shape}"
        raise InputError(
            f"The module from {blueprint} gave {found} for {TRIAL_ROWS} rows. It must give a "
            f"tensor of shape {wanted}: {loss.meaning}. End it with nn.Linear(..., outputs)."
        )
    if not outputs.requires_grad:
        raise InputError(
            f"The output of the module from {blueprint} has no gradient, so it cannot learn. "
            "Remove detach, no_grad or argmax from its forward."
        )


@torch.no_grad()
def _is_free(module: nn.Module, x: Tensor, loss: Loss) -> bool:
    """Whether large weights or inputs take the output far both ways, as a last bias does."""
    low = high = False
    rows = x.clone()
    for moved in [*reversed(trainable(module).values()), rows]:
        start, shove = moved.clone(), SHOVE * torch.randn_like(moved)
        for values in start + shove, start - shove:
            moved.copy_(values)
            outputs = loss.effective(module(rows.clone()).reshape(len(x), -1))
            low, high = low or bool((outputs < -FREE).any()), high or bool((outputs > FREE).any())
        if low and high:
            return True
        moved.copy_(start)
    return False


def _limited(blueprint: Blueprint, outputs: Any, loss: Loss) -> InputError:
    step = outputs.grad_fn
    while type(step).__name__.startswith(RESHAPING):
        step = step.next_functions[0][0]
    ending = type(step).__name__.partition("Backward")[0]
    return InputError(
        f"The module from {blueprint} limits its output, which ends in {ending}. That must be "
        f"{loss.meaning}, and free to take any value. End it with nn.Linear(..., outputs)."
    )


def _fastest(pair: tuple[nn.Module, nn.Module], x: Tensor) -> type[Stack]:
    for module in pair:
        for parameter in trainable(module).values():
            parameter.data = parameter.data + SHAKE * torch.randn_like(parameter)
    if _sees_other_rows(pair[0], x):
        return Alone
    for kind in Perceptron, Dense:
        if kind.suits(pair[0]) and _agrees(kind, pair, x):
            return kind
    return Mapped if _agrees(Mapped, pair, x) else Alone


@torch.no_grad()
def _sees_other_rows(module: nn.Module, x: Tensor) -> bool:
    """Whether a row's output moves with other rows, or the module keeps a record of them."""
    before = [buffer.clone() for buffer in module.buffers()]
    other = x.clone()
    other[1::2] = 3 * other[1::2] + 1
    outputs = []
    for rows in x.clone(), other:
        reseed(0, str(x.device))
        outputs.append(module(rows)[::2])
    return not (torch.equal(*outputs) and all(map(torch.equal, before, module.buffers())))


def _agrees(kind: type[Stack], pair: tuple[nn.Module, nn.Module], x: Tensor) -> bool:
    """Whether the pair can train in this kind of stack, and each gives there what it does alone."""
    both = x.T.expand(2, -1, -1)
    try:
        # vmap warns where it falls back to a loop of its own.
        with warnings.catch_warnings(action="error", category=UserWarning):
            stack = kind(pair)
            outputs = stack.forward(both, training=True)
            stack.gradient(outputs, torch.ones_like(outputs))
            together = stack.forward(both, training=False).mT
            alone = torch.stack([module.eval()(x.clone()).reshape(len(x), -1) for module in pair])
    except Exception:  # vmap refuses in many ways
        return False
    return torch.allclose(together, alone, rtol=1e-4, atol=1e-4)
