from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import scale

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.models.fitter import all_rows
from tests.models.torch.networks import (
    SAMPLE,
    Apply,
    Residual,
    X,
    Y,
    bootstraps,
    line,
    nn,
    normalised,
    plain,
    refit,
    torch,
    with_layer,
)


class Projected(nn.Module):
    """Its random matrix is no buffer, so a stack would give every copy the first one's."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.matrix, self.last = torch.randn(inputs, 8), nn.Linear(8, outputs)

    def forward(self, x):
        return self.last(torch.tanh(x @ self.matrix))


def hooked(inputs, outputs):
    module = plain(inputs, outputs)
    module[0].register_forward_hook(lambda layer, given, made: 2 * made)
    return module


def zero_start(inputs, outputs):
    module = with_layer(lambda: Apply(lambda x: x - x.mean(dim=0)))(inputs, outputs)
    nn.init.zeros_(module[-1].weight)
    return module


def two_layers(activation):
    return lambda i, o: nn.Sequential(
        nn.Linear(i, 6), activation(), nn.Linear(6, 6), activation(), nn.Linear(6, o)
    )


MODULES = {
    "plain": (plain, "Perceptron"),
    "deep": (lambda i, o: nn.Sequential(plain(i, 8), nn.ReLU(), plain(8, o, 1)), "Perceptron"),
    "nested": (lambda i, o: nn.Sequential(plain(i, 4), nn.Mish(True), nn.Linear(4, o)), "Dense"),
    "SiLU": (two_layers(lambda: nn.SiLU(inplace=True)), "Perceptron"),
    "GELU": (two_layers(nn.GELU), "Perceptron"),
    "sigmoid": (two_layers(nn.Sigmoid), "Perceptron"),
    "rough GELU": (two_layers(lambda: nn.GELU("tanh")), "Dense"),
    "lazy": (
        lambda i, o: nn.Sequential(nn.LazyLinear(4), nn.ReLU(), nn.LazyLinear(o)),
        "Perceptron",
    ),
    "residual": (Residual, "Mapped"),
    "layer norm": (with_layer(lambda: nn.LayerNorm(8)), "Mapped"),
    "hook": (hooked, "Mapped"),
    "in place": (lambda i, o: nn.Sequential(nn.ELU(inplace=True), plain(i, o)), "Mapped"),
    "batch norm": (normalised, "Alone"),
    "no record": (with_layer(lambda: nn.BatchNorm1d(8, track_running_stats=False)), "Alone"),
    "hidden mixing": (zero_start, "Alone"),
    "control flow": (with_layer(lambda: Apply(lambda x: x if x.max() < 1e6 else -x)), "Alone"),
    "plain tensor": (Projected, "Alone"),
}


def ordinary_fit(build, x, y, seed, epochs, decay):
    """The loop that a PyTorch user would write, on rows with their copies."""

    def tensor(rows):
        return torch.tensor((rows - x.mean(axis=0)) / x.std(axis=0), dtype=torch.float32)

    torch.manual_seed(seed)
    module = build(x.shape[1], 1)
    module.eval()(tensor(x))
    module.train()
    weights = [p for p in module.parameters() if p.requires_grad]
    moments = {p: (torch.zeros_like(p), torch.zeros_like(p)) for p in weights}
    target = torch.tensor(scale(y), dtype=torch.float32)
    for step in range(1, epochs + 1):
        module.zero_grad()
        nn.functional.mse_loss(module(tensor(x)).ravel(), target).backward()
        rate = 0.02 * min(1, 2 * (1 - (step - 1) / epochs))
        for p in (p for p in weights if p.grad is not None):
            gradient = p.grad + decay * p.data * (p.ndim > 1)
            mean, square = moments[p]
            moments[p] = mean, square = (
                0.9 * mean + gradient / 10,
                0.99 * square + gradient**2 / 100,
            )
            p.data -= rate * mean / (1 - 0.9**step) / ((square / (1 - 0.99**step)).sqrt() + 1e-8)
    return y.mean() + y.std() * module.eval()(tensor(X)).detach().numpy().ravel()


@pytest.mark.parametrize("name", MODULES)
def test_each_kind_of_module_trains_as_an_ordinary_loop_does_on_the_copied_rows(name):
    build, stack = MODULES[name]
    family, resamples = nbboot.Torch(build, epochs=12, weight_decay=0.05), bootstraps(3)
    assert family.fitter(SAMPLE, (0,)).methods[0].stack.__name__ == stack
    got = refit(family, resamples)[2, :, 0]
    expected = ordinary_fit(build, *resamples.materialise(SAMPLE, 2), resamples.seeds[2], 12, 0.05)
    assert got == pytest.approx(expected, abs=1e-3)


def test_one_linear_layer_reaches_ridge_regression():
    resamples = bootstraps(2)
    x, y = resamples.materialise(SAMPLE, 1)
    ridge = Ridge(alpha=0.4 * len(y) / 2).fit(scale(x), y)
    family = nbboot.Torch(line, epochs=200, lr=0.05, weight_decay=0.4)
    assert refit(family, resamples, at=x)[1, :, 0] == pytest.approx(
        ridge.predict(scale(x)), abs=2e-3
    )


@pytest.mark.parametrize("cuts", [[10], [9, 11]])
def test_one_linear_layer_reaches_logistic_regression(cuts):
    y = np.array(["a", "b", "c"])[np.digitize(Y, cuts)]
    peer = LogisticRegression(C=1 / (0.05 * len(y)), tol=1e-8).fit(scale(X), y)
    family = nbboot.Torch(line, epochs=200, lr=0.1, weight_decay=0.05)
    got = refit(family, all_rows(), prepare(X, y))[0]
    assert got == pytest.approx(peer.predict_proba(scale(X))[:, -got.shape[1] :], abs=2e-3)


def test_small_batches_take_more_steps_to_the_same_answer():
    least_squares = Ridge(alpha=0).fit(X, Y).predict(X)

    def miss(batch_size):
        family = nbboot.Torch(line, epochs=25, weight_decay=0, batch_size=batch_size)
        return np.abs(refit(family, all_rows())[0, :, 0] - least_squares).mean()

    assert miss(7) < 0.05 < miss(None)


@pytest.mark.parametrize(
    ("build", "options"),
    [
        (with_layer(nn.ReLU), {}),
        (with_layer(nn.ReLU), {"weight_decay": 0, "lr": 0.1}),
        (with_layer(lambda: nn.Dropout(0.3)), {"epochs": 9, "batch_size": 8}),
        (lambda i, o: nn.Sequential(nn.Dropout(0.2), Residual(i, o)), {"lr": 0.1}),
        (with_layer(lambda: nn.Sequential(nn.BatchNorm1d(8), nn.Dropout())), {"epochs": 9}),
    ],
)
def test_a_replicate_does_not_depend_on_the_others_in_its_chunk(build, options):
    family, resamples = nbboot.Torch(build, **options), bootstraps(6)
    together = refit(family, resamples)
    assert refit(family, resamples[np.array([5, 2])]) == pytest.approx(together[[5, 2]], abs=1e-4)
    assert together.std(axis=0).mean() > 0.1


@pytest.mark.parametrize("extra", [nn.Identity, lambda: Apply(torch.clone)])
def test_dropout_acts_in_training_and_not_in_prediction(extra):
    """Dropping half of an input's values halves its slope: it is ridge regression."""
    x = X[:, :1]
    family = nbboot.Torch(
        lambda i, o: nn.Sequential(nn.Dropout(0.5), extra(), nn.Linear(i, o)),
        epochs=150,
        lr=0.05,
        weight_decay=0,
    )
    at = np.array([[0.0], [1.0], [1.0]])
    got = refit(family, all_rows(), prepare(x, 2 * x[:, 0]), at)[0, :, 0]
    assert got[1] == pytest.approx(got[2]) and got[1] - got[0] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("options", [{}, {"weight_decay": 0}])
def test_copies_of_a_row_do_not_make_it_learn_noise(options):
    rng = np.random.default_rng(0)
    x, y, new = rng.normal(size=(80, 4)), rng.normal(size=80), rng.normal(size=(300, 4))
    family, seeds = nbboot.Torch(plain, [32], **options), np.arange(4)
    once = refit(family, Resamples(seeds), prepare(x, y), new)
    counted = refit(family, Resamples(seeds, np.full((4, 80), 4.0)), prepare(x, y), new)
    pasted = refit(family, Resamples(seeds), prepare(np.tile(x, (4, 1)), np.tile(y, 4)), new)
    assert counted == pytest.approx(once, abs=1e-4) and pasted == pytest.approx(once, abs=1e-4)
    assert np.square(pasted).mean() < 0.2


def test_rows_that_are_equal_only_because_the_columns_are_coarse_are_all_evidence():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(300, 2))
    y = rng.random(300) < np.where(x[:, 0] == x[:, 1], 0.85, 0.15)
    cells = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    shares = [y[(x == cell).all(axis=1)].mean() for cell in cells]
    got = refit(nbboot.Torch(plain), all_rows(), prepare(x, y), cells)
    assert got.ravel() == pytest.approx(shares, abs=0.1)


def test_default_training_follows_a_sharp_curve_in_any_units():
    rng = np.random.default_rng(0)
    x, grid = rng.uniform(0, 4, 100), np.linspace(0.2, 3.8, 50)

    def truth(t):
        return 10 * np.exp(-t / 2) * np.cos(2.5 * t)

    sample = prepare(1e6 * x + 1e9, 1e-8 * (truth(x) + rng.normal(0, 0.5, 100)))
    got = refit(nbboot.Torch(plain, [16]), all_rows(), sample, 1e6 * grid[:, None] + 1e9)
    assert np.sqrt(np.mean((1e8 * got.ravel() - truth(grid)) ** 2)) < 0.4


def test_a_resample_of_one_row_predicts_its_target():
    counts = 48.0 * np.eye(48)[:1]
    got = refit(nbboot.Torch(plain, epochs=6), Resamples(np.array([0]), counts))
    assert got == pytest.approx(Y[0])


def test_a_fit_that_diverges_or_raises_is_counted_and_spares_the_others():
    def fussy(x):
        if len(x) == 40:
            raise RuntimeError("not forty")
        return x

    counts = np.ones((2, 48))
    counts[0, :8] = 0
    family = nbboot.Torch(with_layer(lambda: Apply(lambda x: fussy(x - x.mean()))), epochs=1)
    fits = family.bind(SAMPLE).refit(Resamples(np.arange(2), counts), X)
    assert np.isnan(fits.prediction).all(axis=(1, 2, 3)).tolist() == [True, False]
    assert fits.error == "RuntimeError: not forty"
    wild = nbboot.Torch(with_layer(lambda: Apply(torch.exp)), epochs=5, lr=1e30, weight_decay=0)
    fits = wild.bind(SAMPLE).refit(all_rows(), X)
    assert np.isnan(fits.prediction).all() and "lower lr" in fits.error


def test_held_out_rows_that_lack_a_long_tail_do_not_seem_free_of_noise():
    loss = nbboot.Torch(line).fitter(SAMPLE, (0,)).loss

    def loss_of_guessing_the_mean(size):
        targets, shares = torch.tensor([[[size, -size]]]), torch.full((1, 1, 2), 0.5)
        return loss.mean(0 * targets, targets, shares).item()

    assert loss_of_guessing_the_mean(0.5) == loss_of_guessing_the_mean(3.0) == 1
    assert loss_of_guessing_the_mean(0.0) == 0


@pytest.mark.parametrize("kind", ["groups", "time"])
def test_near_copies_in_a_group_or_a_stretch_of_time_do_not_make_it_learn_noise(kind):
    rng, runs = np.random.default_rng(0), np.arange(120) // 6
    table = rng.normal(size=(20, 5))[runs] + rng.normal(0, 0.05, (120, 5))
    apart, new = prepare(table[:, :4], table[:, 4]), rng.normal(size=(300, 4))
    related = replace(apart, **{kind: runs if kind == "groups" else np.arange(120)})
    family, resamples = nbboot.Torch(plain, [16]), bootstraps(3, 120)
    fooled, wary = (refit(family, resamples, sample, new) for sample in (apart, related))
    assert wary.var() < fooled.var() / 2
    assert refit(family, resamples[2:], related, new)[0] == pytest.approx(wary[2], abs=1e-4)


@pytest.mark.parametrize("sizes", [[48], [40, 8], [30, 6, 6, 3, 2, 1]])
def test_groups_of_any_size_are_held_out_whole(sizes):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    sample, family = replace(SAMPLE, groups=groups), nbboot.Torch(line, epochs=3)
    for one in family.fitter(sample, (0,)).training_sets(bootstraps(6)):
        rows = np.abs(one.coding.target.undo(one.targets) - Y).argmin(axis=1)
        learnt, held = (set(groups[rows[part]]) for part in one.parts[1:])
        assert learnt and held and (len(sizes) == 1 or not learnt & held)
    assert np.isfinite(refit(family, bootstraps(6), sample)).all()
