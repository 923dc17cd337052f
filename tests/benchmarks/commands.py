"""What the benchmarks of the commands share: a table, and timing whole processes in turns."""

import os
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
    """Of `python WORDS`: by the wall clock, and of CPU time without workers and painters."""
    started, used = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([sys.executable, *words], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started, sum(os.times()[2:4]) - used


def nbboot(line):
    return ["-m", "nbboot", *line.split()]


def in_turns(commands, folder, rounds):
    """Print each one's times, and give the median of its wall time over the first's."""
    times = np.array(
        [[seconds(words, folder) for words in commands.values()] for _ in range(rounds)]
    )
    medians, ratios = np.median(times, axis=0), np.median(times / times[:, :1], axis=0)
    for name, (wall, cpu), (ratio, of_cpu) in zip(commands, medians, ratios, strict=True):
        print(f"{name:28} {wall:5.1f} s, ratio {ratio:.2f}; CPU {cpu:5.1f} s, ratio {of_cpu:.2f}")
    return dict(zip(commands, ratios[:, 0], strict=True))
