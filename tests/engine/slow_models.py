"""Estimators and stage functions that leave a trace of where and how often they ran."""

import functools
import multiprocessing
import os
import signal
import time
from pathlib import Path

import numpy as np


def trace(name):
    """The environment names the folder, so that it is no part of a model's identity."""
    with Path(os.environ["TRACES"], name).open("a") as file:
        file.write(f"{os.getpid()}\n")


def traces(name):
    file = Path(os.environ["TRACES"], name)
    return [int(pid) for pid in file.read_text().split()] if file.exists() else []


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)


class Line:
    """Least squares that fails on some resamples, and obeys the files in the traces folder."""

    def fit(self, X, y):
        trace("fits")
        orders = Path(os.environ["TRACES"])
        if len(traces("fits")) > 30:
            while (orders / "stall").exists():
                time.sleep(0.02)
            try:
                (orders / "die").rename(orders / "died")
                os.kill(os.getpid(), signal.SIGKILL)
            except FileNotFoundError:
                pass
        if int(abs(y.sum()) * 1e4) % 17 == 0:
            raise ValueError("señal <débil>")
        self.line_ = np.polyfit(np.asarray(X)[:, 0], y, 1)
        return self

    def predict(self, X):
        return np.polyval(self.line_, np.asarray(X)[:, 0])


def data():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, 30)
    return x, 2 * x + rng.normal(size=30)


class Cargo:
    """Leaves a trace each time that it arrives in a process."""

    def __init__(self, values):
        self.values = values

    def __setstate__(self, state):
        trace("arrivals")
        self.__dict__.update(state)


def look_up(cargo, chunk):
    trace("chunks")
    time.sleep(0.02)
    return {"values": cargo.values[list(chunk)], "address": np.array(id(cargo.values))}


def bulky(chunk):
    trace("chunks")
    return {"values": np.full(2**17, float(chunk.start))}


def endless_after_first(chunk):
    trace("chunks")
    time.sleep(600 if chunk.start else 0)
    return {}


def stalling_mean(values):
    if multiprocessing.current_process().name != "MainProcess":
        os.getppid = functools.partial(int, os.getppid())  # as on Windows
        trace("fits")
        time.sleep(600)
    return float(np.mean(values))
