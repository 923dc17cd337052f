"""Nothing on a default page rests on fewer than five rows."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import nbboot
from nbboot.present import findings, trust
from nbboot.present.result import Result
from nbboot.results.people import stretches
from nbboot.stats.local_error import bin_input
from tests.present.pages import QUICK, Read
from tests.results.fixtures.make import FOLDER

RICH = 250_000
MODELS = {
    "polynomial": nbboot.Polynomial([4]),
    "neighbour": nbboot.Neighbors([1]),
    "tree": DecisionTreeRegressor(),
}


def pay(kind, others):
    """121 people who earn about 45,000, but for the last, who is alone at some value of `x`."""
    rng = np.random.default_rng(0)
    x = {
        "children": [*np.arange(120) % 4, 4],
        "hole": [*rng.choice([0, 1, 9, 10], 120), 5],
        "tail": [*rng.uniform(20, 60, 120), 987],
        "dense": [*rng.uniform(20, 60, 120), 40],
        "category": [*rng.choice(["clerk", "driver", "nurse"], 120), "boss"],
    }[kind]
    table = pd.DataFrame({"x": x, "pay": [*rng.normal(45_000, 3_000, 120), RICH]})
    return table.assign(other=rng.normal(size=121)) if others else table


def curves(result):
    kinds = {"fits", "effects"} & set(findings.kinds(result))
    return [figure for kind in kinds for figure in findings.figures(result, kind)]


@pytest.mark.parametrize(
    ("model", "kind", "others"),
    [
        ("polynomial", "children", False),
        ("polynomial", "hole", True),
        ("polynomial", "tail", False),
        ("polynomial", "category", True),
        ("neighbour", "dense", False),
        ("neighbour", "children", True),
        ("tree", "dense", True),
    ],
)
def test_no_curve_shows_a_lone_row(model, kind, others):
    table = pay(kind, others)
    page = Read(nbboot.validate(MODELS[model], table, "pay", **QUICK))
    drawn = curves(page.result)
    assert drawn
    for figure in drawn:
        assert figure.table["y"].max() < 75_000
        assert not figure.table["y"].isin(table["pay"]).any()
        if figure.spec["layer"][-1]["encoding"]["x"]["title"] == "x" and kind == "children":
            assert figure.table["x"].max() == 3
    if kind == "tail":
        assert all(figure.table["x"].max() < 80 for figure in drawn)
        [along] = findings.figures(page.result, "local_error")
        named = re.findall(r"\d+", " ".join([*along.table["where"], along.caption]))
        assert max(map(int, named)) < 80
    embedded = json.dumps(
        [[f.spec, f.alt] for f in page.figures] + [findings.record(page.result)], default=str
    )
    assert "boss" not in page.text + embedded
    assert not re.search(r"(?<![\d.,])(987|250000)(?![\d,])", page.text + embedded)


def test_show_rows_still_shows_them():
    ds = nbboot.decompose(MODELS["polynomial"], pay("children", False), "pay", replicates=5, rng=0)
    [figure] = findings.figures(Result(ds, show_rows=True), "fits")
    assert figure.table.query("series == 'Rows'")["y"].max() == RICH
    assert figure.table.query("series == 'Fit'")["y"].max() > 200_000


def test_one_neighbour_among_equal_values_is_not_drawn():
    table = pay("children", False)[:120]
    ds = nbboot.validate(MODELS["neighbour"], table, "pay", **QUICK)
    assert "fits" not in findings.kinds(Result(ds))
    np.testing.assert_allclose(ds.effect[0], table.groupby("x")["pay"].mean())


@pytest.mark.parametrize("rare", ["boss", "zookeeper"])
def test_terms_that_rest_on_a_rare_category_are_left_off(rare):
    table = pay("category", True).replace("boss", rare).assign(flag=[0] * 119 + [1, 0])
    table.loc[:1, "other"] = np.nan
    page = Read(nbboot.validate(nbboot.Linear(), table, "pay", **QUICK))
    shown = [row[0] for row in page.table("Coefficients")[1:]]
    # The first category is the reference, which the intercept and the others would give away.
    common = [] if rare == "boss" else ["intercept", "x = driver", "x = nurse"]
    assert shown == [*common, "other"] and rare not in page.text
    assert "differ from the rest there: 'flag'" in page.text
    assert "flag" not in findings.record(page.result)["importance"]


@pytest.mark.parametrize("seed", range(4))
def test_every_stretch_and_bin_holds_five_rows_in_order(seed):
    rng = np.random.default_rng(seed)
    for rows in rng.integers(5, 150, 60):
        x = rng.lognormal(0, rng.uniform(0.1, 3), rows).round(rng.integers(-1, 3))
        stretch, (place, edges) = stretches(x, True, 8), bin_input(x, True)
        for codes in (stretch[np.argsort(x)], place[np.argsort(x)]):
            used = codes[codes >= 0]
            assert (
                (np.bincount(used) >= 5).all() and (np.diff(used) >= 0).all() and (used < 8).all()
            )
        if edges[0, 0] < edges[0, 1]:
            assert (edges[0, 0], edges[-1, 1]) == (-np.inf, np.inf)


def test_end_bins_are_open_and_empty_cells_have_their_own():
    rng = np.random.default_rng(0)
    age = np.append(rng.integers(20, 80, 119), 104.0)
    y = age + rng.normal(size=120)
    age[:20] = np.nan
    page = Read(nbboot.validate(nbboot.Linear(), pd.DataFrame({"age": age}), y, **QUICK))
    bins = trust.bins(page.result, 0)
    first, *_, last, empty = bins["where"]
    assert re.fullmatch(r"under \d+", first) and re.fullmatch(r"\d+ and over", last)
    assert (empty, bins["rows"].iloc[-1], bins["rows"].sum()) == ("empty", 20, 120)
    assert "does worst where 'age' is empty" in page.text


def test_a_format_1_result_has_open_end_bins():
    ds = nbboot.load(FOLDER / "v1-validation.nc")
    assert np.isfinite(ds.local_bounds[0, 0, 0])
    [figure] = findings.figures(Result(ds), "local_error")
    assert figure.alt.count("under") == figure.alt.count("and over") == 1
