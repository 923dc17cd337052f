"""Networks and tables that the tests of `Torch` share."""

import numpy as np
import pytest

from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples

torch = pytest.importorskip("torch", reason="PyTorch is not installed; it is the extra torch")
nn = torch.nn

_rng = np.random.default_rng(0)
X = _rng.normal(size=(48, 3))
Y = 10 + 3 * np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * _rng.normal(size=48)
SAMPLE = prepare(X, Y)


def line(inputs, outputs):
    return nn.Linear(inputs, outputs)


def plain(inputs, outputs, width=8):
    return nn.Sequential(nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, outputs))


def with_layer(make):
    """A `build` with this layer in the middle."""
    return lambda i, o: nn.Sequential(nn.Linear(i, 8), make(), nn.Tanh(), nn.Linear(8, o))


def normalised(inputs, outputs):
    """A bias before the norm would have only rounding for a gradient, which Adam magnifies."""
    first = nn.Linear(inputs, 8, bias=False)
    return nn.Sequential(first, nn.BatchNorm1d(8), nn.Tanh(), nn.Linear(8, outputs))


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Residual(nn.Module):
    """With a random buffer, a frozen layer, an unused one, and an output of shape (n,)."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.first, self.frozen = nn.Linear(inputs, 8), nn.Linear(8, 8).requires_grad_(False)
        self.last, self.unused = nn.Linear(8, outputs), nn.Linear(2, 2)
        self.register_buffer("shift", torch.randn(8))

    def forward(self, x):
        units = torch.tanh(self.first(x) + self.shift)
        return self.last(units + self.frozen(units)).squeeze(-1)


def bootstraps(count, rows=48):
    counts = np.random.default_rng(1).multinomial(rows, np.full(rows, 1 / rows), count)
    return Resamples(np.arange(count) + 5, counts.astype(float))


def refit(family, resamples, sample=SAMPLE, at=None):
    """(replicate, point, output) of the first level."""
    fits = family.bind(sample).refit(resamples, sample.x if at is None else at)
    assert not fits.error
    return fits.prediction[:, 0]
