"""Train a batch of networks to convergence, and let the evidence set each one's decay."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from nbboot.models.network.optimisers import Marquardt, Optimiser, QuasiNewton
from nbboot.models.network.tanh import Batch, Shape

MAX_ROUNDS = 100
# The decay is then held, since it can cycle between two optima.
ADAPTING_ROUNDS = 20
# A fit has converged when a round raises its log posterior by less than this, in nats.
TOLERANCE, TOLERANCE_A_ROW = 0.1, 2e-4
# Shares of the target's variance. On exact data they keep the decay, and a nat, above zero.
LEAST_NOISE, LEAST_JUDGED_NOISE = 1e-4, 1e-3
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


def train(batch: Batch, start: np.ndarray, decay: float | None) -> Trained:
    """Minimise loss + decay / 2 x squared weights. With no decay given, each fit finds its own."""
    shape = batch.shape
    first = FIRST_DECAY_AN_INPUT * (shape.width - 1) if decay is None else max(decay, LEAST_DECAY)
    decays = np.full(len(start), first)
    small = shape.size <= MARQUARDT_SIZE and shape.depth == 1
    optimiser = (Marquardt if small else QuasiNewton)(batch, start, decays)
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
    batch = optimiser.batch
    # Copies of a row are no new evidence, so only distinct rows count.
    rows = np.count_nonzero(batch.counts, axis=1)
    determined = optimiser.determined() if adapt else np.zeros(len(rows))
    if batch.has_classes:
        noise = batch.counts.sum(axis=1) / rows
    else:
        noise = np.maximum(2 * optimiser.loss / np.maximum(rows - 1 - determined, 1), LEAST_NOISE)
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
