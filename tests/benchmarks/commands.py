"""What the benchmarks of the commands share: a table, and timing whole processes in turns."""

import statistics
import subprocess
import sys
import time

import numpy as np
import pandas as pd


def table(rows, seed=0):
    """Five measurements and a site, with a curve, an interaction and noise."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 5)), columns=list("abcde"))
    frame["site"] = rng.choice(["north", "south", "east"], rows)
    signal = np.sin(2 * frame.a) + frame.b + frame.c * frame.d / 2 + (frame.site == "north")
    return frame.assign(y=signal + rng.normal(0, 0.5, rows))


def seconds(words, folder):
    """By the wall clock, of `python WORDS`."""
    started = time.perf_counter()
    subprocess.run([sys.executable, *words], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


def nbboot(line):
    return ["-m", "nbboot", *line.split()]


def in_turns(commands, folder, rounds):
    """Print each one's time, and give the median of its ratio to the first's."""
    times = np.array(
        [[seconds(words, folder) for words in commands.values()] for _ in range(rounds)]
    )
    ratios = dict(zip(commands, np.median(times / times[:, :1], axis=0), strict=True))
    for name, own in zip(commands, times.T, strict=True):
        spread = f"({own.min():.1f} to {own.max():.1f})"
        print(f"{name:38} {statistics.median(own):5.1f} s {spread:16} ratio {ratios[name]:.2f}")
    return ratios
