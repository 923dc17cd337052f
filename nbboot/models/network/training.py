"""Train a batch of networks to convergence, and let the evidence set each one's decay."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv, dpotrf, dtrtri
from scipy.special import ndtr

from nbboot.models.lbfgs import InverseHessian
from nbboot.models.network.tanh import Batch, Forward, Shape

MAX_ROUNDS = 100
# The decay is then held, since it can cycle between two optima.
ADAPTING_ROUNDS = 20
# A fit has converged when a round raises its log posterior by less than this, in nats.
TOLERANCE, TOLERANCE_A_ROW = 0.1, 2e-4
# A share of the target's variance. On exact data it keeps a nat above zero.
LEAST_JUDGED_NOISE = 1e-3
LEAST_DECAY = 1e-5
# Low enough for units to find structure that has no linear trend before the decay rises.
FIRST_DECAY_AN_INPUT = 0.02
# Each determined weight is charged twice, as in AIC. Once, the evidence's own optimum, overfits
# when there are about as many weights as rows.
CHARGE = 2
# A weak prior on the weights' size keeps the decay finite on pure noise.
PRIOR_COUNT, PRIOR_SQUARES = 1.0, 0.5
MAX_DECAY_RATIO = 4
MARQUARDT_SIZE = 50
START_SLOPE, START_REACH, START_OUTPUT = 2.0, 1.2, 0.01


class Optimiser(ABC):
    """Every array attribute has one entry a replicate, so that finished ones can be dropped."""

    name: str
    # Steps between two convergence tests.
    steps_a_round: int

    def __init__(self, batch: Batch, weights: np.ndarray, decay: np.ndarray) -> None:
        self.stand_at(batch, weights, decay)

    def stand_at(self, batch: Batch, weights: np.ndarray, decay: np.ndarray) -> None:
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

    name, steps_a_round = "Levenberg-Marquardt", 4

    def __init__(self, batch: Batch, weights: np.ndarray, decay: np.ndarray) -> None:
        super().__init__(batch, weights, decay)
        self.damping = batch.counts.sum(axis=1) * np.float32(0.01)

    def stand_at(self, batch: Batch, weights: np.ndarray, decay: np.ndarray) -> None:
        super().stand_at(batch, weights, decay)
        self.curvature = batch.gauss_newton(weights, batch.forward(weights))

    def _system(self, diagonal: np.ndarray) -> np.ndarray:
        system = self.curvature.astype(float)
        own = np.einsum("bii->bi", system)
        own *= 1 + 1e-6  # covers single precision's rounding, so that the system stays positive
        own += diagonal
        return system

    def step(self) -> None:
        descent = -self.gradient - self.penalty * self.weights
        system = self._system(self.penalty + self.damping[:, None])
        move = _solved(system, descent.astype(float)).astype(np.float32)
        predicted_fall = np.vecdot(move, descent + self.damping[:, None] * move) / 2
        fall, _, forward = self._try(move)
        kept = np.clip(fall / np.maximum(predicted_fall, 1e-20), -1, 1)
        factor = np.where(kept > 0, np.maximum(1 - (2 * kept - 1) ** 3, 0.2), 5)
        self.damping = np.clip(self.damping * factor, self.decay / 10, 1e12)
        curvature = self.batch.gauss_newton(self.weights, forward)
        curvature[fall <= 0] = self.curvature[fall <= 0]
        self.curvature = curvature

    def determined(self) -> np.ndarray:
        variances = _inverse_diagonals(self._system(self.penalty + np.float32(1e-9)))
        left_to_prior = np.vecdot(variances, self.penalty)
        return np.asarray(self.weights.shape[1] - self.batch.shape.depth - left_to_prior)


def _solved(systems: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """By Cholesky's method, which numpy cannot solve by, unless rounding left one indefinite."""
    found = np.empty_like(sides)
    for place, (system, side) in enumerate(zip(systems, sides, strict=True)):
        _, solution, failed = dposv(system.T, side, True)
        found[place] = np.linalg.solve(system, side) if failed else solution
    return found


def _inverse_diagonals(systems: np.ndarray) -> np.ndarray:
    """Likewise, from the inverse of each root."""
    found = np.empty(systems.shape[:2])
    for place, system in enumerate(systems):
        root, failed = dpotrf(system.T, True)
        if failed:
            found[place] = np.linalg.inv(system).diagonal()
        else:
            inverse = dtrtri(root, lower=True, overwrite_c=True)[0].T
            found[place] = np.vecdot(inverse, inverse)
    return found


class QuasiNewton(Optimiser):
    """L-BFGS: many steps, each linear in the weights."""

    name, steps_a_round = "L-BFGS", 12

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


@dataclass(frozen=True, eq=False)
class Trained:
    """Weights (replicate, size), each replicate's decay, and how many met the step limit."""

    weights: np.ndarray
    decay: np.ndarray
    unconverged: int


def starting_weights(shape: Shape, draws: np.ndarray) -> np.ndarray:
    """From standard normal `draws` (replicate, unit, width + depth).

    Units face random ways, and their steep parts are spread evenly through the data. That meets
    fewer poor optima than independent biases do.
    """
    weights = np.zeros((len(draws), shape.size), np.float32)
    inner, outer, _ = shape.split(weights)
    draws = draws[:, : shape.hidden]
    ways = draws[..., 1 : shape.width]
    lengths = np.copysign(np.linalg.norm(ways, axis=2, keepdims=True), ways[..., :1])
    places = 2 * (np.arange(shape.hidden) + ndtr(draws[..., 0])) / shape.hidden - 1
    inner[..., 1:] = START_SLOPE * ways / lengths
    inner[..., 0] = START_SLOPE * START_REACH * places / np.sqrt(shape.width - 1)
    outer[:] = START_OUTPUT * draws[..., shape.width :].mT
    return weights


def optimiser_for(shape: Shape) -> type[Optimiser]:
    return Marquardt if shape.size <= MARQUARDT_SIZE and shape.depth == 1 else QuasiNewton


def train(batch: Batch, start: np.ndarray, decay: float | None) -> Trained:
    """Minimise loss + decay / 2 x squared weights. With no decay given, each fit finds its own."""
    shape = batch.shape
    first = FIRST_DECAY_AN_INPUT * (shape.width - 1) if decay is None else max(decay, LEAST_DECAY)
    decays = np.full(len(start), first)
    optimiser = optimiser_for(shape)(batch, start, decays)
    weights, active = np.empty_like(start), np.arange(len(start))
    for rounds in range(MAX_ROUNDS):
        done = _round(optimiser, adapt=decay is None and rounds < ADAPTING_ROUNDS)
        weights[active], decays[active] = optimiser.weights, optimiser.decay
        active = active[~done]
        if not len(active):
            break
        if done.any():
            optimiser.keep(~done)
    return Trained(weights, decays, len(active))


def _round(optimiser: Optimiser, adapt: bool) -> np.ndarray:
    """Take some steps and revise the decay. Returns which fits have converged."""
    before = optimiser.objective
    for _ in range(optimiser.steps_a_round):
        optimiser.step()
    if revised := optimiser.batch.revised(optimiser.weights, optimiser.decay):
        optimiser.stand_at(*revised, optimiser.decay)
    batch = optimiser.batch
    rows = np.count_nonzero(batch.counts, axis=1)
    determined = optimiser.determined() if adapt else np.zeros(len(rows))
    noise = batch.noise(optimiser.weights, optimiser.loss, determined)
    tolerance = TOLERANCE + TOLERANCE_A_ROW * rows
    done = (before - optimiser.objective) / np.maximum(noise, LEAST_JUDGED_NOISE) < tolerance
    if adapt:
        # MacKay's update: decay = noise variance / weight variance.
        squares = np.vecdot(optimiser.weights**2, batch.shape.decay_shares())
        wanted = noise * (CHARGE * determined + PRIOR_COUNT) / (squares + PRIOR_SQUARES)
        ratio = np.clip(wanted / optimiser.decay, 1 / MAX_DECAY_RATIO, MAX_DECAY_RATIO)
        evidence_to_gain = (determined + PRIOR_COUNT) * np.log(ratio) ** 2 / 4
        done &= evidence_to_gain < tolerance
        optimiser.set_decay(optimiser.decay * np.where(done, 1, ratio))
    return np.asarray(done)
