"""Results of every kind, shared by the tests and by the kernel that they drive."""

import warnings
from functools import cache

import numpy as np
import pandas as pd

import nbboot

HOSTILE = "<img src=x onerror=alert(1)>"
NAMES = {"x": "it's a.b[0] $x$", "z": '"); datum\\', "g": "<b>kind</b>", "y": HOSTILE}
RUN = {"rng": 0, "progress": False}


def family(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from family(child)


def sine(rows=40, noise=1.5):
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 5, rows)
    return pd.DataFrame({"x": x, "y": 4 * np.sin(1.5 * x) + noise * rng.normal(size=rows)})


def mixed(rows=60):
    rng = np.random.default_rng(2)
    x, z, g = rng.uniform(0, 5, rows), rng.normal(size=rows), rng.integers(3, size=rows)
    kinds = np.array(["</script>", "$a$", "constructor"])[g]
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D")
    y = 2 * x + z + 2 * g + rng.normal(size=rows)
    return pd.DataFrame({"x": x, "z": z, "g": kinds, "day": day, "y": y}).rename(columns=NAMES)


def labelled(labels, rows=90):
    rng = np.random.default_rng(3)
    x, z = rng.normal(size=(2, rows))
    score = x + 0.5 * z + 0.7 * rng.normal(size=rows)
    place = np.searchsorted(np.quantile(score, np.linspace(0, 1, len(labels) + 1)[1:-1]), score)
    return pd.DataFrame({"x": x, "z": z, "y": np.array(labels)[place]})


def sites():
    """Three classes, which are mere chance at one site. The first input is of no help."""
    table = labelled([*"abc"], 150).assign(year=[2007, 2008, 2009] * 50, site=[*"pq"] * 75)
    table.loc[table.site == "q", "y"] = np.random.default_rng(0).choice([*"abc"], 75)
    return table[["year", "site", "x", "z", "y"]]


class Moody:
    """A line that fails on some resamples, and is wild on others."""

    def __init__(self, mood="calm"):
        self.mood = mood

    def get_params(self, deep=True):
        return {"mood": self.mood}

    def set_params(self, mood):
        self.mood = mood
        return self

    def fit(self, X, y):
        odd = int(1e3 * abs(np.sum(y))) % 25 == 0
        if odd and self.mood == "<i>failing</i>":
            raise ValueError("not today")
        self.line_ = np.polyfit(np.asarray(X)[:, 0], y, 1) * (
            1e6 if odd and self.mood == "wild" else 1
        )
        return self

    def predict(self, X):
        return np.polyval(self.line_, np.asarray(X)[:, 0])


def _moods():
    return nbboot.Sweep(Moody(), "mood", ["calm", "<i>failing</i>", "wild"])


def _quartiles(values):
    return dict(zip([HOSTILE, "$b$"], np.quantile(values, [0.25, 0.75]), strict=True))


def _moody_mean(values):
    mean = values.mean()
    return {0: np.nan, 1: 1e6 * mean}.get(int(1e3 * mean) % 40, mean)


def _hours():
    return pd.Series(np.random.default_rng(4).exponential(50, 25), name="hours")


def _polynomial():
    return nbboot.Polynomial(range(10))


def _candidates():
    return nbboot.Candidates({HOSTILE: nbboot.Linear(), "curve": nbboot.Polynomial([2])})


FEW = {"replicates": 60, "repeats": 1, **RUN}
MAKERS = {
    "validation": lambda: nbboot.validate(_polynomial(), sine(), "y", **FEW),
    "mixed": lambda: nbboot.validate(nbboot.Ridge([100, 10, 1]), mixed(), HOSTILE, **FEW),
    "two classes": lambda: nbboot.validate(
        nbboot.Logistic([10, 1]), labelled(["$no$", HOSTILE]), "y", **FEW
    ),
    "three classes": lambda: nbboot.validate(
        nbboot.Logistic([10, 1]), labelled(["a.b", "it's", HOSTILE]), "y", **FEW
    ),
    "sites": lambda: nbboot.validate(nbboot.Logistic([10]), sites(), "y", by="site", **FEW),
    "ranked": lambda: nbboot.validate(
        _candidates(), mixed().drop(columns="day"), HOSTILE, by=NAMES["g"], **FEW
    ),
    "classes cube": lambda: nbboot.decompose(
        nbboot.Neighbors([1, 9]), labelled([0, 1]), "y", replicates=20, **RUN
    ),
    "one level": lambda: nbboot.validate(nbboot.Linear(), sine(), "y", holdout=0.3, **FEW),
    "moody": lambda: nbboot.decompose(_moods(), sine(), "y", replicates=100, **RUN),
    "moody selection": lambda: nbboot.select(_moods(), sine(), "y", repeats=1, **RUN),
    "simulation": lambda: nbboot.simulate(
        nbboot.Polynomial(range(15)), lambda x: 4 * np.sin(1.5 * x), n=16, replicates=50, **RUN
    ),
    "no noise": lambda: nbboot.simulate(
        nbboot.Constant(0), np.zeros_like, n=10, noise_sd=0, replicates=2, at=[1.0], **RUN
    ),
    "new points": lambda: nbboot.decompose(
        nbboot.Ridge([1]),
        mixed(),
        HOSTILE,
        at=mixed().drop(columns=HOSTILE).head(3).assign(**{NAMES["g"]: "new"}),
        replicates=20,
        **RUN,
    ),
    "selection": lambda: nbboot.select(_polynomial(), sine(), "y", repeats=1, **RUN),
    "comparison": lambda: nbboot.compare(
        {HOSTILE: nbboot.Linear(), "$p$": nbboot.Polynomial([5])}, sine(), "y", repeats=1, **RUN
    ),
    "bootstrap": lambda: nbboot.bootstrap(_hours(), "mean", **RUN),
    "vector": lambda: nbboot.bootstrap(_hours(), _quartiles, replicates=200, **RUN),
    "moody bootstrap": lambda: nbboot.bootstrap(_hours(), _moody_mean, replicates=300, **RUN),
    "exact": lambda: nbboot.bootstrap([1, 2, 3, 9], "mean", replicates="exact", **RUN),
    "known": lambda: nbboot.bootstrap(_hours(), "median", n=5, **RUN),
    "degenerate": lambda: nbboot.bootstrap([7] * 12, "mean", replicates=50, **RUN),
}


@cache
def example(name):
    with warnings.catch_warnings(category=nbboot.FitWarning, action="ignore"):
        return MAKERS[name]()
