"""One trained copy of the user's PyTorch network."""

from dataclasses import dataclass

import numpy as np
import torch

from nbboot.data.resamples import Resamples
from nbboot.errors import FitError
from nbboot.models.torch.fitter import DIVERGED, TorchFitter
from nbboot.models.torch.isolation import isolated
from nbboot.models.torch.losses import Loss
from nbboot.models.torch.rows import Coding, tensor


@dataclass(frozen=True, eq=False)
class KeptModule:
    module: torch.nn.Module
    coding: Coding
    loss: Loss

    def __call__(self, at: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            outputs = self.module(tensor(self.coding.columns(at), "cpu")).reshape(len(at), -1)
        return self.coding.target.undo(self.loss.prediction(outputs.double()).numpy())


def fit_module(fitter: TorchFitter, one: Resamples) -> KeptModule:
    [rows] = fitter.training_sets(one)
    with isolated(fitter.recipe.device):
        module = fitter.blueprints[0].make(rows.seed)
        stack = fitter.methods[0].stack([module])
        fitter.train(stack, [rows])
        if not stack.weights.isfinite().all():
            raise FitError(f"The fit failed: {DIVERGED}.")
        stack.write(0, module)
    return KeptModule(module.cpu().eval(), rows.coding, fitter.loss)
