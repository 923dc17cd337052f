"""`Torch`: the user's own PyTorch network as a family. torch is imported only to fit it."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import asdict
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from nbboot.checks import limits
from nbboot.data.sample import Sample
from nbboot.errors import InputError, suggest
from nbboot.models.family import Family, Fitter
from nbboot.models.torch.recipe import DEFAULT_LR, Recipe
from nbboot.models.user.parts import stable_labels

ONLY_LEVEL = 0


class Torch(Family):
    """Your own PyTorch network, for any kind of target.

    Inside each fit, nbboot fills, codes and standardises the inputs, standardises a numeric
    target, and trains a fresh module by Adam. Many resamples train as one batch where the module
    allows it. It needs the extra ``torch``.

    Parameters
    ----------
    build : callable
        ``build(inputs, outputs, level)`` returns a fresh ``torch.nn.Module`` that maps a tensor of
        shape (rows, inputs) to one of shape (rows, outputs). Without `levels` it takes the first
        two arguments alone. ``outputs`` is 1 for a number, 1 for two classes (the log odds of the
        positive one), and otherwise the number of classes (a logit each). For survival, counts and
        ordered classes it is 1, the score that `Cox`, `Poisson` or `Ordinal` would take from a
        line, or 2 with competing endings. The module should end in ``nn.Linear(..., outputs)``.
    levels : iterable, optional
        The values to pass to `build`, simplest first, such as widths. They are never reordered,
        and appear in a result as text unless all are numbers.
    epochs : int, optional
        Passes over the rows. By default each fit goes on until the loss stops falling on a fifth
        of its distinct rows, which it holds out, and then finishes on all of them.
    lr : float, default 0.02
        Adam's learning rate. It falls to zero at the end of training.
    weight_decay : float, optional
        As in ``torch.optim.Adam``, except that biases and the scales of normalising layers are
        spared. By default each fit sets its own from the loss on the rows that it holds out.
    batch_size : int, optional
        The most rows in one step. By default each step takes them all.
    device : str, default "cpu"
        Where to train: "cpu", "cuda", or a numbered GPU such as "cuda:1".

    Raises
    ------
    InputError
        If PyTorch or the GPU is absent, or an argument is not valid. What `build` returns is
        checked at the start of an analysis.

    See Also
    --------
    Network : A built-in network that needs no PyTorch.

    Examples
    --------
    >>> import nbboot
    >>> def build(inputs, outputs, width):
    ...     from torch import nn
    ...     return nn.Sequential(nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, outputs))
    >>> nbboot.Torch(build, [4, 16], epochs=200)
    Torch(build, [4, 16], epochs=200)
    """

    tasks = ("regression", "classification", "survival", "counts", "ordinal")

    def __init__(
        self,
        build: Callable[..., Any],
        levels: Any = None,
        *,
        epochs: int | None = None,
        lr: float = DEFAULT_LR,
        weight_decay: float | None = None,
        batch_size: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.recipe = Recipe.checked(epochs, lr, weight_decay, batch_size, device)
        self.build = build
        self.values = None if levels is None else _listed(levels)
        # For each level's label, what `build` takes after the inputs and outputs.
        self.arguments = {ONLY_LEVEL: ()} if self.values is None else _labelled(self.values)
        signature = _signature(build, has_levels=levels is not None)
        if levels is not None:
            self.level_name = _third_name(signature)

    def __repr__(self) -> str:
        parts = [getattr(self.build, "__name__", "build")]
        if self.values is not None:
            parts.append(f"[{', '.join(map(_written, self.values))}]")
        given = asdict(self.recipe).items()
        parts += [f"{name}={value!r}" for name, value in given if value != getattr(Recipe, name)]
        return f"Torch({', '.join(parts)})"

    def grid(self, sample: Sample) -> tuple[Any, ...]:
        return tuple(self.arguments)

    def is_limit(self, level: Any) -> bool:
        return isinstance(level, str)

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        from nbboot.models.torch.fitter import TorchFitter

        arguments = [self.arguments[level] for level in levels]
        return TorchFitter(sample, levels, self.build, arguments, self.recipe)

    def network(self, sample: Sample, level: Any) -> dict[str, Any]:
        """The modules go by their classes' names, since their settings may hold anything."""
        whole, *_ = modules = self.bind(sample, (level,)).made_of()
        layers = [
            type(one).__name__
            + (f"({one.in_features}, {one.out_features})" if hasattr(one, "out_features") else "")
            for one in modules
            if not any(True for _ in one.children())
        ]
        weights = sum(one.numel() for one in whole.parameters() if one.requires_grad)
        return {"layers": layers, "weights": weights, "optimiser": "Adam"} | asdict(self.recipe)

    def _estimator(self, level: Any, task: str) -> Any:
        if level is None and len(self.arguments) == 1:
            [level] = self.arguments
        wanted = level.item() if getattr(level, "ndim", None) == 0 else level
        for label in self.arguments:
            if label == wanted or str(label) == _label(wanted):
                return super()._estimator(label, task)
        raise InputError(f"level={level!r} is not in levels. {suggest(level, self.arguments)}")


def _listed(levels: Any) -> list[Any]:
    if hasattr(levels, "tolist"):
        levels = levels.tolist()
    several = isinstance(levels, Iterable) and not isinstance(levels, str)
    given = islice(levels if several else [levels], limits.MAX_LEVELS + 1)
    values = [value.item() if isinstance(value, np.generic) else value for value in given]
    if not 0 < len(values) <= limits.MAX_LEVELS:
        raise InputError(f"levels must hold 1 to {limits.MAX_LEVELS} values. Change the list.")
    return values


def _labelled(values: list[Any]) -> dict[Any, tuple[Any, ...]]:
    numbers = all(isinstance(value, Real) and not isinstance(value, bool) for value in values)
    arguments = {value if numbers else _label(value): (value,) for value in values}
    if len(arguments) < len(values):
        raise InputError(f"levels={values!r} repeats a level. Give each once.")
    return arguments


def _label(value: Any) -> str:
    """A class or function goes by its name, such as that of an activation."""
    return stable_labels([getattr(value, "__name__", value)])[0]


def _written(value: Any) -> str:
    return str(getattr(value, "__name__", repr(value)))


def _signature(build: Any, has_levels: bool) -> inspect.Signature:
    wanted = ["inputs", "outputs", "level"] if has_levels else ["inputs", "outputs"]
    form = f"build({', '.join(wanted)})"
    is_module = hasattr(build, "state_dict") and not isinstance(build, type)
    if is_module or not callable(build):
        raise InputError(
            f"build is a {type(build).__name__}, not a function. Every fit needs a fresh network, "
            f"so give a function {form} that creates and returns one."
        )
    signature = inspect.signature(build)
    try:
        signature.bind(*wanted)
    except TypeError as error:
        other = "leave levels out" if has_levels else "give levels for a third argument"
        raise InputError(
            f"build takes the arguments {signature}, but it is called as {form}. "
            f"Change its arguments, or {other}."
        ) from error
    return signature


def _third_name(signature: inspect.Signature) -> str:
    """What `build` calls its level, such as "width", names the axis of the charts."""
    third = list(signature.parameters.values())[2:3]
    return third[0].name if third and third[0].kind is not third[0].VAR_POSITIONAL else "level"
