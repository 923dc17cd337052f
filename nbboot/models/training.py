"""Train a batch of networks to convergence, and let the evidence set each one's decay."""

from dataclasses import dataclass

import numpy as np

from nbboot.models.optimisers import Marquardt, Optimiser, QuasiNewton
from nbboot.models.tanh import Batch, Shape

MAX_ROUNDS = 60
TOLERANCE = 0.1
TOLERANCE_A_ROW = 2e-4
LEAST_NOISE = 1e-4
LEAST_DECAY = 1e-5
FIRST_DECAY = 0.02
PRIOR_COUNT, PRIOR_SQUARES = 1.0, 0.5
START_SPREAD = 1.5
START_OUT = 0.1
MARQUARDT_SIZE = 50
STEP = 4
CAUTION = 1.0
ADAPTING = 20
POWER = 1


@dataclass(frozen=True, eq=False)
class Trained:
    weights: np.ndarray
    decay: np.ndarray
    unconverged: int


def starting_weights(shape: Shape, draws: np.ndarray) -> np.ndarray:
    """From standard normal `draws` (replicate, unit, width + depth)."""
    weights = np.zeros((len(draws), shape.size), np.float32)
    inner, outer, _ = shape.split(weights)
    slopes = draws[:, : shape.hidden, 1 : shape.width]
    inner[..., 1:] = START_SPREAD * slopes / np.linalg.norm(slopes, axis=2, keepdims=True)
    inner[..., 0] = START_SPREAD * draws[:, : shape.hidden, 0] / np.sqrt(shape.width - 1)
    outer[:] = START_OUT * draws[:, : shape.hidden, shape.width :].mT
    return weights


def train(batch: Batch, start: np.ndarray, decay: float | None) -> Trained:
    shape = batch.shape
    few = shape.size <= MARQUARDT_SIZE and shape.depth == 1
    first = FIRST_DECAY * (shape.width - 1) ** POWER if decay is None else max(decay, LEAST_DECAY)
    decays = np.full(len(start), first)
    optimiser = (Marquardt if few else QuasiNewton)(batch, start, decays)
    weights, active = np.empty_like(start), np.arange(len(start))
    for r in range(MAX_ROUNDS):
        done = _round(optimiser, adapt=decay is None and r < ADAPTING)
        weights[active], decays[active] = optimiser.weights, optimiser.decay
        active = active[~done]
        if not len(active):
            break
        if done.any():
            optimiser.keep(~done)
    return Trained(weights, decays, len(active))


def _round(optimiser: Optimiser, adapt: bool) -> np.ndarray:
    before = optimiser.objective
    for _ in range(optimiser.steps_a_round):
        optimiser.step()
    batch = optimiser.batch
    rows = np.count_nonzero(batch.counts, axis=1)
    determined = optimiser.determined() if adapt else np.zeros(len(rows))
    if batch.has_classes:
        noise = batch.counts.sum(axis=1) / rows
    else:
        noise = np.maximum(2 * optimiser.loss / np.maximum(rows - 1 - determined, 1), LEAST_NOISE)
    tolerance = TOLERANCE + TOLERANCE_A_ROW * rows
    done = (before - optimiser.objective) / noise < tolerance
    if adapt:
        squares = np.vecdot(optimiser.weights**2, batch.shape.decay_shares())
        wanted = noise * (CAUTION * determined + PRIOR_COUNT) / (squares + PRIOR_SQUARES)
        ratio = np.clip(wanted / optimiser.decay, 1 / STEP, STEP)
        done &= (determined + PRIOR_COUNT) * np.log(ratio) ** 2 / 4 < tolerance
        optimiser.set_decay(optimiser.decay * np.where(done, 1, ratio))
    return np.asarray(done)
