"""Two ways downhill for a batch of networks. Each tries one step for every network at once, and
a network whose objective would rise stays where it is and tries a shorter step next time."""

from abc import ABC, abstractmethod

import numpy as np

from nbboot.models.lbfgs import InverseHessian
from nbboot.models.network.tanh import Batch, Forward


class Optimiser(ABC):
    """Every array attribute has one entry a replicate, so that finished ones can be dropped."""

    # Steps between two convergence tests.
    steps_a_round: int

    def __init__(self, batch: Batch, weights: np.ndarray, decay: np.ndarray) -> None:
        self.batch, self.weights = batch, weights
        self.loss, self.gradient = batch.evaluate(weights, batch.forward(weights))
        self.set_decay(decay)

    def set_decay(self, decay: np.ndarray) -> None:
        self.decay = decay.astype(np.float32)
        self.penalty = self.decay[:, None] * self.batch.shape.decay_shares()
        self.objective = self._objective(self.loss, self.weights)

    def keep(self, which: np.ndarray) -> None:
        for name, value in vars(self).items():
            setattr(self, name, value[which])

    @abstractmethod
    def step(self) -> None: ...

    @abstractmethod
    def determined(self) -> np.ndarray:
        """How many of the decayed weights the data determine (MacKay's gamma)."""

    def _objective(self, loss: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.asarray(loss + np.vecdot(self.penalty * weights, weights) / 2)

    def _try(self, move: np.ndarray) -> tuple[np.ndarray, np.ndarray, Forward]:
        """Move where that helps. Returns the trial's fall, change of gradient and forward pass."""
        weights = self.weights + move
        forward = self.batch.forward(weights)
        loss, gradient = self.batch.evaluate(weights, forward)
        objective = self._objective(loss, weights)
        fall, change = self.objective - objective, gradient - self.gradient
        stay = np.flatnonzero(~(fall > 0))
        if len(stay):
            weights[stay], gradient[stay] = self.weights[stay], self.gradient[stay]
            loss[stay], objective[stay] = self.loss[stay], self.objective[stay]
        self.weights, self.loss, self.gradient, self.objective = weights, loss, gradient, objective
        return fall, change, forward


class Marquardt(Optimiser):
    """Levenberg-Marquardt: few steps, each cubic in the weights."""

    steps_a_round = 4

    def __init__(self, batch: Batch, weights: np.ndarray, decay: np.ndarray) -> None:
        super().__init__(batch, weights, decay)
        self.curvature = batch.gauss_newton(weights, batch.forward(weights))
        self.damping = batch.counts.sum(axis=1) * np.float32(0.01)

    def _system(self, diagonal: np.ndarray) -> np.ndarray:
        system = self.curvature.astype(float)
        own = np.einsum("bii->bi", system)
        own *= 1 + 1e-6  # covers single precision's rounding, so that the system stays positive
        own += diagonal
        return system

    def step(self) -> None:
        descent = -self.gradient - self.penalty * self.weights
        system = self._system(self.penalty + self.damping[:, None])
        move = np.linalg.solve(system, descent[..., None])[..., 0].astype(np.float32)
        predicted_fall = np.vecdot(move, descent + self.damping[:, None] * move) / 2
        fall, _, forward = self._try(move)
        kept = np.clip(fall / np.maximum(predicted_fall, 1e-20), -1, 1)
        factor = np.where(kept > 0, np.maximum(1 - (2 * kept - 1) ** 3, 0.2), 5)
        self.damping = np.clip(self.damping * factor, self.decay / 10, 1e12)
        curvature = self.batch.gauss_newton(self.weights, forward)
        curvature[fall <= 0] = self.curvature[fall <= 0]
        self.curvature = curvature

    def determined(self) -> np.ndarray:
        inverse = np.linalg.inv(self._system(self.penalty + np.float32(1e-9)))
        left_to_prior = np.vecdot(np.einsum("bii->bi", inverse), self.penalty)
        return np.asarray(self.weights.shape[1] - self.batch.shape.depth - left_to_prior)


class QuasiNewton(Optimiser):
    """L-BFGS: many steps, each linear in the weights."""

    steps_a_round = 12

    def __init__(self, batch: Batch, weights: np.ndarray, decay: np.ndarray) -> None:
        super().__init__(batch, weights, decay)
        count, size = weights.shape
        self.inverse = InverseHessian.start(1 / (batch.counts.sum(axis=1) + self.decay), size)
        self.length = np.ones(count, np.float32)
        scatter = (batch.columns * batch.counts[:, None]) @ batch.columns.mT
        self.spectrum = np.linalg.eigvalsh(scatter) / batch.counts.sum(axis=1, keepdims=True)

    def step(self) -> None:
        descent = -self.gradient - self.penalty * self.weights
        move = self.inverse.times(descent, descent)
        longest = 2 / np.maximum(np.abs(move).max(axis=1), 1e-20)  # further saturates a unit
        move *= np.minimum(self.length, longest)[:, None]
        fall, change, _ = self._try(move)
        self.length = np.where(fall > 0, np.minimum(3 * self.length, 1), self.length / 3)
        change += self.penalty * move
        self.inverse.update(move, change, change)

    def determined(self) -> np.ndarray:
        """From the inner weights' curvature, taken as a Kronecker product of units and inputs."""
        back = self.batch.sensitivities(self.weights, self.batch.forward(self.weights))[1]
        back = back.reshape(*back.shape[:2], -1)
        values = np.linalg.eigvalsh(back @ back.mT)[..., None] * self.spectrum[:, None]
        values = np.maximum(values, 0).reshape(len(values), -1)
        return np.asarray((values / (values + self.decay[:, None])).sum(axis=1))
