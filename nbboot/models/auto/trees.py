"""The tree kind: gradient boosting of small trees, with one booster for each fold left out.

The boosters grow side by side, so one matrix product weighs every split of every node. Their
held-out rows say when to stop, and the prediction is their mean.

Splits tie often, and the winner changes every later tree. So they are weighed by sums of whole
numbers, which are exact in whatever order a processor adds them, and the first of a tie wins.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nbboot.models.auto.preparation import Columns, ColumnValues, FitRows
from nbboot.stats.choice import TIE, first_largest
from nbboot.stats.softmax import log_loss, probabilities, scores_of

# Deeper trees and more rounds cost more, and did no better on real tables.
DEPTH, MOST_ROUNDS = 3, 80
# Boosting stops after this many rounds without a better held-out loss.
PATIENCE = 6
# The share of its full step that a tree takes; with so few rounds it must be large.
RATE = 0.25
# The cuts of all numbers together, and the least and the most for one.
ALL_CUTS, LEAST_CUTS, MOST_CUTS = 300, 6, 100
# An exact split must explain this many times a row's variance, which chance seldom does.
LEAST_JUMP, MOST_JUMPS = 20, 10
# It needs this many rows in all, and on each side.
LEAST_NODE, LEAST_SIDE = 20, 4
# A leaf is shrunk as if it held this many more rows that need no change.
LEAF_PRIOR, CLASS_LEAF_PRIOR = 1.0, 2.0
# The share of its rows on which each tree chooses its splits.
ROW_SHARE = 0.85
# A round chooses among at most this many cuts, which are dealt out afresh this many times.
CUTS_A_ROUND, DEALS = 100, 3
# With many classes, splits are chosen on this many random mixtures of them.
MIXTURES = 2
# Single precision holds every whole number up to twice this.
EXACT_SUM = 2.0**23


@dataclass(frozen=True, eq=False)
class Cuts:
    """The questions that a tree may ask: is this column above that threshold?

    The first few are `sharp`: placed exactly where the targets jump. The rest lie at quantiles.
    """

    column: np.ndarray
    threshold: np.ndarray
    sharp: int

    @classmethod
    def learn(cls, values: ColumnValues, targets: np.ndarray) -> Self:
        ranked = np.sort(values.numbers, axis=1)
        steps = np.diff(ranked, axis=1) > 0
        most = np.clip(ALL_CUTS // max(1, (steps.sum(axis=1) > 2).sum()), LEAST_CUTS, MOST_CUTS)
        quantiles = np.linspace(0, ranked.shape[1] - 1, most + 2)[1:-1]
        cuts = _jumps(np.vstack([values.numbers, values.flags]), targets)
        sharp = len(cuts)
        for column, (numbers, rises) in enumerate(zip(ranked, steps, strict=True)):
            places = np.flatnonzero(rises)
            if len(places) > most:
                places = np.unique(places[np.searchsorted(places[:-1], quantiles)])
            cuts += [(column, middle) for middle in _midway(numbers, places)]
        cuts += [(len(ranked) + flag, 0.5) for flag in range(len(values.flags))]
        columns, thresholds = np.array(cuts).T
        return cls(columns.astype(int), thresholds, sharp)

    def __call__(self, values: ColumnValues) -> np.ndarray:
        """(cut, row) booleans."""
        table = np.vstack([values.numbers, values.flags])
        return np.asarray(table[self.column] > self.threshold[:, None])


def _midway(ranked: np.ndarray, places: np.ndarray | int) -> np.ndarray:
    """Just past halfway to the next value, or rounding would decide for a new one right there."""
    return np.asarray(ranked[places] + 0.500001 * (ranked[places + 1] - ranked[places]))


def _jumps(table: np.ndarray, targets: np.ndarray) -> list[tuple[int, float]]:
    """The splits of one exact tree, as far as they are too strong to be chance."""
    found: list[tuple[int, float]] = []
    nodes = [np.argsort(table, axis=1, kind="stable")]
    for order in nodes:  # (column, row): the node's rows, sorted by each column
        count = order.shape[1]
        if count < LEAST_NODE or len(found) == MOST_JUMPS:
            continue
        centred = targets - targets[:, order[0]].mean(axis=1, keepdims=True)
        ranked, below = np.take_along_axis(table, order, axis=1), np.arange(1, count)
        gains = np.zeros(ranked[:, 1:].shape)
        for one in centred:
            gains += np.square(one[order[:, :-1]].cumsum(axis=1))
        least = np.minimum(below, count - below) >= LEAST_SIDE
        gains *= (ranked[:, 1:] > ranked[:, :-1]) * (least * count / (below * (count - below)))
        column, place = divmod(int(first_largest(gains.ravel())), count - 1)
        left = np.square(centred[:, order[0]]).sum() - gains[column, place]
        if gains[column, place] > LEAST_JUMP * left / count + 1e-12:
            found.append((column, float(_midway(ranked[column], place))))
            above = (table[column] > found[-1][1])[order]
            nodes += [order[side].reshape(len(table), -1) for side in (above, ~above)]
    return found


@dataclass(frozen=True, eq=False)
class Trees:
    """`nodes` is (tree, node) cuts, a level at a time; `leaves` is (output, tree, leaf).

    The children of a level's node i are i for no, and i + the level's width for yes.
    """

    cuts: Cuts
    start: np.ndarray
    nodes: np.ndarray
    leaves: np.ndarray

    def __call__(self, values: ColumnValues) -> np.ndarray:
        answers = self.cuts(values)
        leaf = np.zeros((len(self.nodes), answers.shape[1]), dtype=np.uint8)
        for level in range(DEPTH):
            width, yes = 2**level, np.zeros(leaf.shape, dtype=bool)
            for node in range(width):
                yes |= answers[self.nodes[:, width - 1 + node]] & (leaf == node)
            leaf += yes.view(np.uint8) * np.uint8(width)
        places = leaf + 2**DEPTH * np.arange(len(leaf))[:, None]
        return np.asarray(
            self.start + np.stack([one.take(places).sum(axis=0) for one in self.leaves])
        )


@dataclass(frozen=True, eq=False)
class Boosted:
    """`held_out` is (output, row), and `gains` (input,): how much splits on each one helped."""

    trees: Trees
    held_out: np.ndarray
    gains: np.ndarray


def fit_trees(
    columns: Columns, values: ColumnValues, targets: np.ndarray, rows: FitRows, logistic: bool
) -> Boosted:
    """Scores are logits if `logistic`, and otherwise on the scale of the standardised targets."""
    cuts, rng = Cuts.learn(values, targets), np.random.default_rng(0)
    offers = _offers(cuts(values), cuts.sharp, rng)
    outputs, each = len(targets), np.arange(len(rows))
    weights = (rows.weights * (rows.fold != np.arange(len(rows.blocks))[:, None]))[:, None]
    shares = rows.mean(targets)
    start = scores_of(shares) if logistic else shares[:, None]
    prior = CLASS_LEAF_PRIOR * (shares * (1 - shares)).mean() if logistic else LEAF_PRIOR
    scores = np.tile(start, (len(weights), 1, len(rows)))
    grown: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
    least, rounds, held_out = np.inf, 1, start + 0 * targets
    while len(grown) < min(MOST_ROUNDS, rounds + PATIENCE):
        prediction = probabilities(scores) if logistic else scores
        mixed = gradients = (targets - prediction) * weights
        pooled = hessians = prediction * (1 - prediction) * weights if logistic else weights
        if outputs > 1:
            mixed = rng.standard_normal((len(weights), MIXTURES, outputs), np.float32) @ gradients
            pooled = hessians.mean(axis=1, keepdims=True)
        seen = rng.random(weights.shape, np.float32) < ROW_SHARE
        offer = offers[len(grown) % len(offers)]
        nodes, gains, inside = _grow(offer, pooled * seen, mixed * seen, prior)
        leaves = RATE * (gradients @ inside.mT) / (hessians @ inside.mT + prior)
        scores += leaves @ inside
        grown.append((nodes, gains, leaves))
        unseen = scores[rows.fold, :, each].T
        loss = rows.mean(log_loss(unseen, targets) if logistic else np.square(unseen - targets)[0])
        if loss < least * (1 - TIE):
            least, rounds, held_out = float(loss), len(grown), unseen
    nodes, gains, leaves = (np.concatenate(part) for part in zip(*grown[:rounds], strict=True))
    inputs = np.append(columns.number_inputs, columns.flag_inputs)[cuts.column[nodes]]
    trees = Trees(cuts, start, nodes, leaves.swapaxes(0, 1) / len(weights))
    return Boosted(trees, held_out, np.bincount(inputs.ravel(), gains.ravel(), rows.x.shape[1]))


@dataclass(frozen=True, eq=False)
class Offer:
    """The cuts open to one round: their places, their (cut, row) answers, and those transposed."""

    places: np.ndarray
    answers: np.ndarray
    across: np.ndarray


def _offers(answers: np.ndarray, sharp: int, rng: np.random.Generator) -> list[Offer]:
    """Rounds take turns with random shares of the cuts, which is cheaper and varies the trees."""
    shares = -(-len(answers) // CUTS_A_ROUND)
    offers = []
    for _ in range(DEALS if shares > 1 else 1):
        for share in np.array_split(sharp + rng.permutation(len(answers) - sharp), shares):
            places = np.append(np.arange(sharp), share)
            some = answers[places]
            offers.append(Offer(places, some, np.ascontiguousarray(some.T, dtype=np.float32)))
    return offers


def _grow(
    offer: Offer, hessians: np.ndarray, gradients: np.ndarray, prior: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One tree for each booster: its cuts and their gains (booster, node), and which rows lie in
    each leaf (booster, leaf, row). The derivatives are (booster, 1 or more, row)."""
    hessian_unit, gradient_unit = _unit(hessians), _unit(gradients)
    sums = np.concatenate([hessians / hessian_unit, gradients / gradient_unit], axis=1)
    sums, shrinkage = np.rint(sums).astype(np.float32), np.float32(prior / hessian_unit)
    boosters, parts, rows = sums.shape
    inside = np.ones((boosters, 2**DEPTH, rows), dtype=sums.dtype)
    yes = np.empty((boosters, parts, 2 ** (DEPTH - 1), len(offer.places)), dtype=sums.dtype)
    nodes, gains = [], []
    for level in range(DEPTH):
        width, half = 2**level, 2**level // 2
        # A node's "no" child holds what its "yes" child leaves, so only one is summed.
        spread = (sums[:, :, None] * inside[:, None, half:width]).reshape(-1, rows)
        found = (spread @ offer.across).reshape(boosters, parts, width - half, -1)
        yes[:, :, half:width] = found
        yes[:, :, :half] -= found[:, :, :half]
        total = (sums @ inside[:, :width].mT)[..., None]
        gain = _gain(yes[:, :, :width], shrinkage) + _gain(total - yes[:, :, :width], shrinkage)
        nodes.append(gain.argmax(axis=2))
        gains.append(gain.max(axis=2) - _gain(total, shrinkage)[..., 0])
        np.multiply(inside[:, :width], offer.answers[nodes[-1]], out=inside[:, width : 2 * width])
        inside[:, :width] -= inside[:, width : 2 * width]
    falls = np.maximum(np.hstack(gains, dtype=float), 0) * gradient_unit**2 / hessian_unit
    return offer.places[np.hstack(nodes)], falls, inside.astype(float)


def _unit(values: np.ndarray) -> float:
    """In whole numbers of it, any sum over (..., row) values is exact in single precision."""
    return float(np.abs(values).sum(axis=-1).max()) / EXACT_SUM or 1.0


def _gain(sums: np.ndarray, prior: np.float32) -> np.ndarray:
    """The fall in loss that a leaf with these (booster, Hessian and gradients, ...) sums gives."""
    squares = np.square(sums[:, 1]) if sums.shape[1] == 2 else np.square(sums[:, 1:]).sum(axis=1)
    return np.asarray(squares / (sums[:, 0] + prior))
