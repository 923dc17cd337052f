"""Train a stack by Adam: search with some rows held out, then settle on all of them."""

import math
from collections.abc import Iterator
from itertools import repeat

import torch
from torch import Tensor

from nbboot.models.torch.isolation import reseed
from nbboot.models.torch.recipe import DEFAULT_LR, Recipe
from nbboot.models.torch.rows import Lessons, StackedRows
from nbboot.models.torch.stacks import Loss, Stack

# The second is below Adam's usual 0.999, whose memory would outlast the whole training.
BETAS, EPSILON = (0.9, 0.99), 1e-8

# The held-out loss is looked at once a round. These are steps at the default learning rate.
STEPS_A_ROUND = 10
MAX_ROUNDS, SETTLING_ROUNDS = 100, 10
# The search ends after PATIENCE rounds that fail to cut the least held-out loss by this share
# plus this amount; without the amount, a target with no noise would never end it.
PATIENCE, GAIN_SHARE, GAIN = 5, 0.01, 1e-4
# Of a given number of epochs, this share goes to the search.
SEARCH_SHARE = 2 / 3
# The decay starts as if the held-out loss were this low, so that units find structure first.
FIRST_LOSS = 0.2
# More columns give more ways to fit noise. Tuned on real tables.
COLUMNS_POWER = 0.3
# A training loss near zero must not send the decay to infinity.
MAX_GAP = 10.0
# Masks and batches come from fixed streams, which each fit meets with its own order of rows.
SEARCH_STREAM, SETTLING_STREAM = 1, 2


class Adam:
    """`torch.optim.Adam`, on a stack's weights, with a decay for each copy.

    `stride`, which is (copy, 1), multiplies each copy's learning rate.
    """

    def __init__(
        self, stack: Stack, loss: Loss, batch_size: int | None, stride: Tensor | None = None
    ) -> None:
        self.stack, self.loss, self.batch_size, self.stride = stack, loss, batch_size, stride
        self.mean, self.square = torch.zeros_like(stack.weights), torch.zeros_like(stack.weights)
        self.steps = 0

    def train(self, rows: StackedRows, epochs: int, decay: Tensor, rates: Iterator[float]) -> None:
        """`decay` is (copy, 1), and `rates` yields a learning rate for each step."""
        penalty = decay * self.stack.decays
        for _ in range(epochs):
            for batch in rows.batches(self.batch_size):
                self._step(batch, penalty, next(rates))

    def _step(self, rows: StackedRows, penalty: Tensor, rate: float) -> None:
        weights, outputs = self.stack.weights, self.stack.forward(rows.x, training=True)
        slope = self.loss.slope(outputs.detach(), rows.targets, rows.shares)
        gradient = self.stack.gradient(outputs, slope)
        gradient.addcmul_(weights, penalty)
        self.steps += 1
        first, second = (1 - beta**self.steps for beta in BETAS)
        self.mean.lerp_(gradient, 1 - BETAS[0])
        self.square.mul_(BETAS[1]).addcmul_(gradient, gradient, value=1 - BETAS[1])
        scale = torch.sqrt(self.square, out=gradient).add_(EPSILON * math.sqrt(second))
        if self.stride is not None:
            scale.div_(self.stride)
        weights.addcdiv_(self.mean, scale, value=-rate * math.sqrt(second) / first)

    def keep(self, places: Tensor, copies: Tensor) -> None:
        """Go on with those now at these `places`, which are the stack's numbered `copies`."""
        self.mean, self.square = self.mean[places], self.square[places]
        self.stack.use(self.stack.weights[places], copies)


def train(stack: Stack, lessons: Lessons, loss: Loss, recipe: Recipe) -> int:
    """Leaves the trained weights in `stack`, and returns how many copies met the step limit."""
    training = _Training(stack, lessons, loss, recipe)
    if recipe.epochs is None:
        unconverged = training.search(MAX_ROUNDS * training.round)
        training.settle(SETTLING_ROUNDS * training.round)
        return unconverged
    searching = int(SEARCH_SHARE * recipe.epochs) if recipe.weight_decay is None else 0
    training.search(searching)
    training.settle(recipe.epochs - searching)
    return 0


class _Training:
    """`round` is in epochs. `decay` and `stride` are (copy, 1)."""

    def __init__(self, stack: Stack, lessons: Lessons, loss: Loss, recipe: Recipe) -> None:
        self.stack, self.lessons, self.loss, self.recipe = stack, lessons, loss, recipe
        # A lower rate needs more steps to show the same gain.
        steps = STEPS_A_ROUND * math.sqrt(max(DEFAULT_LR / recipe.lr, 1))
        self.round = math.ceil(steps / lessons.learn.batch_count(recipe.batch_size))
        self.stride = torch.ones_like(lessons.distinct)
        if recipe.weight_decay is None:
            self.decay = FIRST_LOSS * self._decay_a_loss(lessons)
        else:
            self.decay = torch.full_like(lessons.distinct, recipe.weight_decay)

    def search(self, epochs: int) -> int:
        """Train without the held-out rows, whose loss sets the decay and the end unless the
        recipe does. Returns how many copies were still gaining."""
        reseed(SEARCH_STREAM, self.recipe.device)
        stack, recipe, lessons = self.stack, self.recipe, self.lessons
        adam, found = Adam(stack, self.loss, recipe.batch_size), stack.weights.clone()
        active = torch.arange(len(found), device=found.device)
        least, waited = torch.full_like(self.decay[:, 0], math.inf), torch.zeros_like(active)
        for done in range(0, epochs, self.round):
            more = min(self.round, epochs - done)
            adam.train(lessons.learn, more, self.decay[active], repeat(recipe.lr))
            held_out = self._mean_loss(lessons.check)
            gained = held_out[:, 0] < (1 - GAIN_SHARE) * least - GAIN
            least, waited = held_out[:, 0].where(gained, least), (waited + 1).where(~gained, 0)
            if recipe.weight_decay is None:
                self._revise_decay(active, lessons, held_out)
                found[active] = stack.weights
            else:  # the decay may be too weak, so only stopping early holds the fit back
                found[active[gained]] = stack.weights[gained]
                self.stride[active[gained]] = min((done + more) / self.round / SETTLING_ROUNDS, 1)
            if recipe.epochs is None and (waited >= PATIENCE).any():
                places = (waited < PATIENCE).nonzero()[:, 0]
                active, least, waited = active[places], least[places], waited[places]
                if not len(active):
                    break
                adam.keep(places, active)
                lessons = lessons.of_copies(places)
        stack.use(found)
        return len(active)

    def settle(self, epochs: int) -> None:
        """Train on all rows. Over the second half the learning rate falls evenly to zero."""
        reseed(SETTLING_STREAM, self.recipe.device)
        rows, recipe = self.lessons.whole, self.recipe
        steps = epochs * rows.batch_count(recipe.batch_size)
        rates = (recipe.lr * min(2 * (1 - step / steps), 1) for step in range(steps))
        adam = Adam(self.stack, self.loss, recipe.batch_size, self.stride)
        adam.train(rows, epochs, self.decay, rates)

    @torch.no_grad()
    def _mean_loss(self, rows: StackedRows) -> Tensor:
        outputs = self.stack.forward(rows.x, training=False)
        return self.loss.mean(outputs, rows.targets, rows.shares)

    def _decay_a_loss(self, lessons: Lessons) -> Tensor:
        factor: float = self.loss.decay_factor * lessons.whole.x.shape[1] ** COLUMNS_POWER
        return factor / lessons.distinct.sqrt()

    def _revise_decay(self, active: Tensor, lessons: Lessons, held_out: Tensor) -> None:
        """As in a Bayesian fit, the decay follows the noise, for which the held-out loss stands.
        It rises further as the training loss falls below that, and moves halfway, in ratio."""
        held_out = held_out + GAIN
        gap = (held_out / self._mean_loss(lessons.learn)).clamp(1, MAX_GAP)
        wanted = self._decay_a_loss(lessons) * held_out * gap.sqrt()
        self.decay[active] = (self.decay[active] * wanted).sqrt()
