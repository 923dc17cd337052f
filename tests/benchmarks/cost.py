"""What `validate` costs: beside scikit-learn, as the data grow, and at its peak memory.

python -m tests.benchmarks.cost [memory select auto curve loop growth]

Times are CPU seconds on one thread. The peak is the process's, so `memory` must come first.
"""

import resource
import sys
import time
from functools import partial

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import validation_curve
from threadpoolctl import threadpool_limits

import nbboot
from nbboot.results.schema import facts_of


def table(rows, inputs):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, inputs))
    return x, x @ rng.standard_normal(inputs) + rng.standard_normal(rows)


def seconds(work, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def validate(model, data, **options):
    return nbboot.validate(model, *data, rng=0, progress=False, **options)


def memory():
    start = time.process_time()
    size = validate(nbboot.Ridge(), table(100_000, 20)).nbytes / 1e6
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(
        f"100,000 x 20, Ridge(): {time.process_time() - start:.0f} s, peak {peak:.0f} MB "
        f"for a result of {size:.0f} MB (target 600)"
    )


def friedman(rows):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(rows, 10))
    curves = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2
    return x, curves + 10 * x[:, 3] + 5 * x[:, 4] + rng.standard_normal(rows)


def large_tables():
    for rows in (2_000, 20_000):
        taken = seconds(partial(validate, nbboot.Auto(), friedman(rows)), 1)
        print(f"{rows:,} x 10, Auto(): {taken:.0f} s")


def against_select():
    data = friedman(20_000)
    whole = seconds(partial(validate, nbboot.Spline(), data), 1)
    choice = seconds(partial(nbboot.select, nbboot.Spline(), *data, rng=0, progress=False))
    print(f"20,000 x 10, Spline(): validate over select {whole / choice:.1f} (target 6)")


def against_validation_curve():
    data, alphas = table(200, 10), np.logspace(-2, 4, 20)
    ours = seconds(partial(validate, nbboot.Ridge(alphas), data), 7)
    curve = partial(validation_curve, Ridge(), *data, param_name="alpha", param_range=alphas, cv=10)
    print(f"validate over one validation_curve: {ours / seconds(curve, 7):.2f} ({ours:.3f} s)")


def against_a_plain_loop():
    (x, y), forest = table(200, 5), RandomForestRegressor(10)
    fits = facts_of(validate(forest, (x, y)))["fits"]

    def loop():
        for _ in range(fits):
            clone(forest).fit(x[:160], y[:160]).predict(x[160:])

    # In turns, since the machine's own speed drifts by more than the difference.
    ours = partial(validate, forest, (x, y))
    ratios = np.array([seconds(ours, 1) / seconds(loop, 1) for _ in range(5)])
    print(f"validate on a forest over a plain loop of its {fits} fits: {np.sort(ratios).round(2)}")


def growth():
    for model, inputs in ((nbboot.Linear(), 10), (nbboot.Polynomial(), 1), (nbboot.Ridge(), 10)):
        for analysis in (nbboot.decompose, nbboot.validate):
            run = partial(analysis, model, population="nonparametric", rng=0, progress=False)
            rows = [seconds(partial(run, *table(n, inputs)), 1) for n in (2_000, 20_000)]
            draws = [seconds(partial(run, *table(200, inputs), replicates=b)) for b in (500, 5_000)]
            print(
                f"{analysis.__name__}, {model}: ten times the rows {rows[1] / rows[0]:.1f}x, "
                f"ten times the replicates {draws[1] / draws[0]:.1f}x"
            )


PARTS = {
    "memory": memory,
    "select": against_select,
    "auto": large_tables,
    "curve": against_validation_curve,
    "loop": against_a_plain_loop,
    "growth": growth,
}

if __name__ == "__main__":
    with threadpool_limits(1):
        for name in sys.argv[1:] or PARTS:
            PARTS[name]()
