"""Time whole `decompose` calls against peers that make the same refits, one thread each.

    python -m tests.benchmarks.speed_families [--share 0.1]

With --share, the peers make only that share of their refits, and their time is scaled up.
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
from mlxtend.evaluate import bias_variance_decomp
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from threadpoolctl import threadpool_limits

import nbboot
from tests.reference import load_table

HIDDEN = [2, 4, 8, 16]


def timed(work, repeats=1):
    """The median processor time, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return np.median(times), result


def decompose(family, x, y, replicates, at=None):
    return nbboot.decompose(
        family,
        x,
        y,
        population="nonparametric",
        replicates=replicates,
        at=at,
        rng=0,
        progress=False,
    )


def report(name, ours, theirs, target, note=""):
    ratio = theirs / ours
    verdict = "met" if ratio >= target else "MISSED"
    print(f"{name:18} {ours:7.3f} s {theirs:7.1f} s {ratio:6.0f}x {target:5}x {verdict:6} {note}")


def against_mlxtend(family, estimators, data, replicates, share):
    x, y = data
    ours, _ = timed(partial(decompose, family, x, y, replicates), repeats=5)
    rounds = max(1, round(replicates * share))
    peer = partial(bias_variance_decomp, loss="mse", num_rounds=rounds, random_seed=0)
    theirs, _ = timed(lambda: [peer(estimator, x, y, x, y) for estimator in estimators])
    return ours, theirs * replicates / rounds


def polynomials(share):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, (200, 1))
    data = x, 4 * np.sin(1.5 * x[:, 0]) + rng.normal(size=200)
    peers = [make_pipeline(PolynomialFeatures(d), LinearRegression()) for d in range(13)]
    times = against_mlxtend(nbboot.Polynomial(range(13)), peers, data, 2_000, share)
    report("polynomials 0..12", *times, target=300)


def ridge(share):
    rng = np.random.default_rng(0)
    x, alphas = rng.normal(size=(400, 10)), np.logspace(-2, 4, 20)
    data = x, x @ rng.normal(size=10) + rng.normal(size=400)
    peers = [make_pipeline(StandardScaler(), Ridge(alpha)) for alpha in alphas]
    report("20 penalties", *against_mlxtend(nbboot.Ridge(alphas), peers, data, 1_000, share), 400)


def perceptron_loop(x, y, at, replicates):
    """(replicate, size, point), each fit on a bootstrap sample with standardised values."""
    rng, prediction = np.random.default_rng(0), np.empty((replicates, len(HIDDEN), len(at)))
    z, points = ((values - x.mean(axis=0)) / x.std(axis=0) for values in (x, at))
    for replicate in range(replicates):
        rows = rng.integers(len(y), size=len(y))
        for place, hidden in enumerate(HIDDEN):
            mlp = MLPRegressor(activation="tanh", solver="lbfgs", max_iter=200)
            mlp.set_params(hidden_layer_sizes=(hidden,), random_state=replicate)
            mlp.fit(z[rows], (y[rows] - y.mean()) / y.std())
            prediction[replicate, place] = y.mean() + y.std() * mlp.predict(points)
    return prediction


def held_out_ratio(x, y, replicates):
    """For each size, the refits' RMSE on five folds of unseen rows, over the loop's."""
    fold, squares = np.random.default_rng(0).permutation(len(y)) % 5, np.zeros((2, len(HIDDEN)))
    for test in fold == np.arange(5)[:, None]:
        ours = decompose(nbboot.Network(HIDDEN), x[~test], y[~test], replicates, x[test])
        both = ours.prediction.values, perceptron_loop(x[~test], y[~test], x[test], replicates)
        squares += np.square(np.array(both) - y[test]).sum(axis=(1, 3))
    return np.sqrt(squares[0] / squares[1])


def networks(name, x, y, target, share, replicates=200):
    ours, _ = timed(partial(decompose, nbboot.Network(HIDDEN), x, y, replicates), repeats=3)
    rounds = max(1, round(replicates * share))
    theirs, _ = timed(partial(perceptron_loop, x, y, x, rounds))
    ratios = held_out_ratio(x, y, max(5, rounds // 5))
    note = f"RMSE over the loop's, by size: {ratios.round(3)} (target 1.03)"
    report(name, ours, theirs * replicates / rounds, target, note)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1.0)
    share = parser.parse_args().share
    warnings.simplefilter("ignore", ConvergenceWarning)
    print(f"{'':18} {'nbboot':>9} {'peer':>9} {'ratio':>7} {'target':>6}")
    with threadpool_limits(1):
        polynomials(share)
        ridge(share)
        x, y = load_diabetes(return_X_y=True, scaled=False)
        networks("networks, diabetes", x[:200], y[:200], 4, share)
        x, y = load_table("mcycle")[["times", "accel"]].to_numpy().T
        networks("networks, mcycle", x[:, None], y, 20, share)


if __name__ == "__main__":
    main()
