from functools import cache

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from sklearn.tree import DecisionTreeRegressor

import nbboot

QUICK = {"rng": 0, "progress": False}
SMALL = {"replicates": 40, "repeats": 2, "folds": 5, **QUICK}


def sine(x):
    return 4 * np.sin(1.5 * x)


def sine_table(rows=100, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 5, rows)
    return pd.DataFrame({"dose": x, "effect": sine(x) + rng.normal(size=rows)})


def class_table(labels, rows=120):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"size": rng.normal(size=rows), "site": rng.choice(["n", "s"], rows)})
    score = table["size"] + rng.normal(scale=0.6, size=rows)
    return table.assign(kind=pd.qcut(score, len(labels), labels).astype(str))


def follow_ups():
    table = sine_table(120)
    return table.assign(effect=np.exp(table["effect"] / 4), ended=np.arange(120) % 4 > 0)


MAKERS = {
    "regression": lambda: nbboot.validate(
        nbboot.Polynomial(range(9)), sine_table(), "effect", **SMALL
    ),
    "binary": lambda: nbboot.validate(
        nbboot.Logistic([0.1, 1, 100]), class_table(["no", "yes"]), "kind", **SMALL
    ),
    "multiclass": lambda: nbboot.validate(
        nbboot.Logistic([1]), class_table(["a", "b", "c"]), "kind", **SMALL
    ),
    "survival": lambda: nbboot.validate(
        nbboot.Cox([0, 30]), follow_ups(), "effect", event="ended", **SMALL
    ),
    "counts": lambda: nbboot.validate(
        nbboot.Poisson(0),
        follow_ups().round().eval("dose = dose + 1"),
        "effect",
        exposure="dose",
        **SMALL,
    ),
    "ordered": lambda: nbboot.validate(
        nbboot.Ordinal(0), class_table(["c", "a", "b"]), "kind", order=["c", "a", "b"], **SMALL
    ),
    "selection": lambda: nbboot.select(
        nbboot.Polynomial(range(9)), sine_table(), "effect", holdout=0.3, **QUICK
    ),
    "cube": lambda: nbboot.simulate(
        nbboot.Polynomial(range(13)), sine, n=20, replicates=60, **QUICK
    ),
    "strings": lambda: nbboot.validate(
        nbboot.Sweep(DecisionTreeRegressor(), "max_depth", [1, 3, None]),
        sine_table(60),
        "effect",
        **SMALL | {"repeats": 1, "folds": 3, "replicates": 10},
    ),
    "comparison": lambda: nbboot.compare(
        {"line": nbboot.Linear(), "curve": nbboot.Polynomial([5]), "flat": nbboot.Constant()},
        sine_table(),
        "effect",
        repeats=2,
        **QUICK,
    ),
    "bootstrap": lambda: nbboot.bootstrap(
        sine_table(40)["effect"], "mean", replicates=300, side_by_side=True, **QUICK
    ),
}


@pytest.fixture(scope="session")
def result():
    """A copy of a real result of the named kind, made once."""
    made = cache(lambda name: MAKERS[name]())
    return lambda name: made(name).copy(deep=True)


@pytest.fixture(params=MAKERS)
def kind(request):
    return request.param


@pytest.fixture(scope="session")
def table():
    return sine_table


@pytest.fixture(scope="session")
def validate():
    return lambda model, X, y, **options: nbboot.validate(model, X, y, **SMALL | options)


@pytest.fixture(scope="session")
def page(result, tmp_path_factory):
    """The path of the named result's page, written once."""
    folder = tmp_path_factory.mktemp("pages")
    return cache(lambda name: result(name).nbboot.report(folder / f"{name}.html"))


@pytest.fixture(scope="session")
def parse():
    return lambda path: BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


@pytest.fixture
def visit(browser):
    """Open a file in Chromium. The test fails on any request, console message or dialog."""
    trouble, contexts = [], []

    def open_page(path, scripts=True, width=900):
        size = {"width": width, "height": 800}
        contexts.append(
            browser.new_context(java_script_enabled=scripts, viewport=size, offline=True)
        )
        tab = contexts[-1].new_page()
        local = (path.as_uri(), "data:")
        tab.on("request", lambda r: r.url.startswith(local) or trouble.append(r.url))
        tab.on("console", lambda message: trouble.append(message.text))
        tab.on("pageerror", lambda error: trouble.append(str(error)))
        tab.on("dialog", lambda dialog: (trouble.append("dialog"), dialog.dismiss()))
        tab.goto(path.as_uri())
        if scripts:
            tab.wait_for_selector("figure:not(.drawn):has(script)", state="detached")
        return tab

    yield open_page
    for context in contexts:
        context.close()
    assert trouble == []
