"""Whatever a default page shows describes five people, and so does what subtraction gives."""

import json
import re
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import nbboot
from nbboot.present import findings, held_out
from nbboot.present.result import Result
from nbboot.report.printing import as_record
from nbboot.results import schema
from nbboot.results.people import People
from tests.present.pages import QUICK, Read

POOL = "(small groups)"
LOCATED = {"local_error", "subgroups", "effects", "fits", "importance", "roc", "calibration"}


def clinic(seed, visits):
    """Some people are alone in their ward or job, whose names then start with "rare"."""
    rng = np.random.default_rng(seed)
    count = int(rng.integers(30, 45) if visits > 1 else rng.integers(70, 110))
    people = pd.DataFrame({"person": range(count), "age": rng.integers(20, 80, count) * 1.0})
    for name, values in {"ward": ["w1", "w2", "w3"], "job": ["clerk", "nurse"]}.items():
        people[name] = rng.permutation(np.resize(values, count)).astype(object)
        for rare in range(rng.integers(1, 3)):
            people.loc[rng.choice(count, rng.integers(1, 4)), name] = f"rare {name} {rare}"
    people.loc[rng.choice(count, rng.integers(3)), "age"] = np.nan
    table = people.loc[people.index.repeat(rng.integers(max(visits - 2, 1), visits + 1, count))]
    table = table.reset_index(drop=True)
    level = rng.normal(size=count)[table["person"]] + 3 * (table["job"] == "nurse")
    return table.assign(y=level + table["age"].fillna(50) / 10 + rng.normal(0, 0.3, len(table)))


def validated(model, table, visits, **options):
    groups = {"groups": "person"} if visits > 1 else {}
    return nbboot.validate(
        model, table, "y", inputs=["age", "ward", "job"], **QUICK | groups | options
    )


def everything(page):
    charts = [[figure.spec, figure.alt] for figure in page.figures]
    return page.text + json.dumps([charts, as_record(page.ds)], default=str)


def released(ds):
    """As the last release stored it."""
    new = ("scored_rows", "shown_subgroups", "small_classes")
    old = ds.drop_dims("shown_subgroup", errors="ignore").drop_vars("row_shown", errors="ignore")
    facts = {name: fact for name, fact in schema.facts_of(ds).items() if name not in new}
    return old.assign_attrs(facts=json.dumps(facts))


def rows_called(column, name):
    if name == "empty":
        return column.isna()
    if column.dtype.kind != "f":
        return column == name
    ends = list(map(float, re.findall(r"[\d.]+", name)))
    if "under" in name:
        return column < ends[0]
    return column.between(ends[0], ends[1] if len(ends) > 1 else np.inf, "left")


def parts_on(page, table):
    """Each part that a chart gives an error for, as a reader finds it from the chart's words."""
    for figure in page.figures:
        title, values = figure.spec["title"]["text"], figure.spec["data"]["values"]
        if not title.startswith(("Error along", "Error by")):
            continue
        column = table[title.split()[-1]]
        named = {
            v.get("where") or v["name"]: v.get("error", v.get("value"))
            for v in values
            if "tip" in v
        }
        rows = {name: rows_called(column, name.split(" + ")[0]) for name in named}
        rest = ~np.any(list(rows.values()), axis=0)
        for name, error in named.items():
            takes_rest = name == POOL or " + " in name or f"counted with '{name}'" in figure.caption
            yield (rows[name] | (rest & takes_rest)).to_numpy(), error


@pytest.mark.parametrize(("seed", "visits"), list(product(range(3), (1, 7))))
def test_no_error_of_a_few_people_is_shown_or_follows_by_subtraction(seed, visits):
    table = clinic(seed, visits)
    table["band"] = np.where(table["age"] < 41, "young", "old")  # all but one of the bins
    ds = validated(nbboot.Constant(0), table, visits, by=("ward", "band")[seed % 2])
    for is_old, page in enumerate([Read(ds), Read(released(ds))]):
        assert "rare " not in everything(page).replace("rare to judge", "")
        parts = list(parts_on(page, table))
        assert len(parts) >= (2 if is_old else 4)
        for rows, error in parts:
            assert error == pytest.approx(np.sqrt(np.mean(table["y"][rows] ** 2)))
            assert table["person"][rows].nunique() >= 5
        if is_old and seed % 2:
            continue  # it does not hold each row's band
        # People who are in the same parts cannot be told apart, and others must not be either.
        known = np.column_stack([np.ones(len(table)), *(rows for rows, _ in parts)])
        kinds, kind = np.unique(known, axis=0, return_inverse=True)
        sizes = table["person"].groupby(kind).nunique()
        unexplained = np.eye(len(kinds)) - kinds @ np.linalg.pinv(kinds)
        for count in (1, 2, 3):
            for few in combinations(sizes.index[sizes < 5], count):
                if sizes[list(few)].sum() < 5:
                    assert np.linalg.matrix_rank(unexplained[:, few], 1e-8) == count


@pytest.mark.parametrize(("seed", "visits"), list(product(range(15), (1, 7))))
def test_predicted_against_measured_is_means_of_five_people_that_leave_no_row_over(seed, visits):
    table, rng = clinic(seed, visits), np.random.default_rng(seed)
    person, y = table["person"].to_numpy(), table["y"].to_numpy()
    predicted = (y + rng.normal(size=len(y))).round(seed % 3)
    predicted[person == 0] = y.max() + 1  # alone at the top
    stretch = held_out.stretches_of(predicted, People(person))
    assert stretch.min() == 0 and table.groupby(stretch)["person"].nunique().min() >= 5
    assert (np.diff(stretch[np.argsort(predicted)]) >= 0).all()
    pairs = held_out.Pairs.of_people(predicted, y, People(person))
    np.testing.assert_allclose(pairs.measured, table.groupby(stretch)["y"].mean())
    misses = pd.Series(y - predicted).groupby(stretch)
    away = misses.agg(lambda miss: abs(miss - miss.mean()).mean())
    np.testing.assert_allclose(pairs.spread, away * 1.2533, rtol=1e-4)


def test_no_dot_is_one_row_that_outweighs_its_neighbours():
    x, weights = np.arange(96.0), np.r_[np.ones(95), 40]
    pairs = held_out.Pairs.of_people(x, x, People(np.arange(96)), weights)
    np.testing.assert_allclose(pairs.measured, [23.5, np.average(x[48:], weights=weights[48:])])


def test_a_second_table_that_one_row_outweighs_has_no_dot():
    x = np.arange(40.0)
    model = nbboot.final_model(nbboot.select(nbboot.Linear(), x, x + np.sin(x), rng=0))
    for heaviest, is_drawn in {3: True, 100: False}.items():
        ds = model.evaluate(x + 0.5, x + np.cos(x), weights=np.r_[np.ones(39), heaviest])
        assert ("stretch_observed" in ds) == is_drawn


def test_a_prediction_that_copies_one_row_is_not_drawn_as_it_is():
    y = np.random.default_rng(0).normal(size=90)
    copied = np.sort(y[:3])  # as one neighbour does, where the only input has three categories
    pairs = held_out.Pairs.of_people(copied.repeat(30), y, People.of(None, 90))
    gaps = abs(pairs.predicted - copied)
    assert (gaps > 1e-3).all() and (gaps <= pairs.spread / 4).all()


@pytest.mark.parametrize("visits", [1, 7])
def test_a_lone_far_target_shows_among_the_predictions_only_on_request(visits):
    table = clinic(0, visits)
    table.loc[table["person"] == 0, "y"] = 900.0
    ds = validated(nbboot.Neighbors([1]), table, visits)
    for kind in ("held_out", "misses"):
        [means], [rows] = (findings.figures(Result(ds, shown), kind) for shown in (False, True))
        assert len(means.table) <= table["person"].nunique() * visits / 5
        assert means.table[["x", "y", "upper"]].max().max() < 40
        assert len(rows.table) == len(table) and rows.table["y"].max() > 800


@pytest.mark.parametrize("seed", range(30))
def test_two_sets_of_parts_are_told_apart_as_trying_every_difference_finds(seed):
    rng = np.random.default_rng(seed)
    person = rng.integers(0, 40, 60) if seed % 2 else np.arange(60)
    first = rng.integers(0, 3, 60)
    second = np.where(rng.random(60) < rng.uniform(0, 0.5), rng.integers(0, 3, 60), first)
    unions = [
        [np.isin(parts, some) for size in range(4) for some in combinations(range(3), size)]
        for parts in (first, second)
    ]
    differences = (len(set(person[a != b])) for a, b in product(*unions) if 0 < a.sum() < 60)
    assert People(person).told_apart(first, second) == any(0 < size < 5 for size in differences)


@pytest.mark.parametrize(("members", "visits"), [(1, 1), (4, 1), (2, 7)])
def test_nothing_locates_or_counts_a_tiny_class(members, visits):
    table = clinic(members, visits)
    table["y"] = np.where(table["person"] < members, "positive", "negative")
    ds = validated(nbboot.Logistic([1]), table, visits, by="ward")
    for page in (Read(ds), Read(released(ds))):
        text, sick = everything(page), (table["y"] == "positive").sum()
        assert not LOCATED & set(findings.kinds(page.result))
        assert not re.search(rf"w\d\b|nurse|Coefficients|Sensitivity|AUC is|only {sick} row", text)
        assert f"({sick})" not in text and f"({len(table) - sick})" not in text
        assert "A class has fewer than 5" in text and "How wrong will it be?" in text
    whole = Read(ds, show_rows=True)
    assert set(findings.kinds(whole.result)) >= LOCATED - {"effects"}
    assert f"'positive' ({sick})" in whole.text and whole.table("Coefficients")
    with pytest.raises(nbboot.InputError, match="would describe fewer than 5"):
        ds.nbboot.plot("roc")


def test_a_quantity_that_two_people_have_is_a_tiny_class():
    table = clinic(0, 1).assign(y=lambda rows: 7.5 * (rows["person"] < 2))
    page = Read(validated(nbboot.Linear(), table, 1, task="regression"))
    assert not LOCATED & set(findings.kinds(page.result)) and "Coefficients" not in page.text
    assert not {"held_out", "misses"} & set(findings.kinds(page.result))


def test_the_common_classes_keep_their_figures_beside_a_tiny_one():
    table = clinic(0, 1)
    table["y"] = pd.qcut(table["y"], [0, 0.4, 0.8, 1], ["low", "mid", "top"]).astype(str)
    table.loc[0, "y"] = "tuberculosis"
    page = Read(validated(nbboot.Logistic([1]), table, 1))
    assert "tuberculosis" not in everything(page)
    # The other three would give the fourth by subtraction, so the smallest is left off too.
    assert [row[0] for row in page.table("Decisions")[1:]] == ["low", "mid"]
    kinds = set(findings.kinds(page.result))
    assert kinds >= {"effects", "roc", "importance"} and "local_error" not in kinds
    assert "age (mid)" in [row[0] for row in page.table("Coefficients")]


def test_results_that_hold_no_rows_count_people_too():
    table = clinic(1, 7).drop(columns="job")
    table["y"] = np.where(table["person"] < 3, "positive", "negative")
    models = {"a": nbboot.Logistic([1]), "b": nbboot.Logistic([9])}
    compared = nbboot.compare(models, table, "y", groups="person", folds=3, repeats=1, rng=0)
    model = nbboot.final_model(nbboot.select(models["a"], table, "y", groups="person", rng=0))
    tested = model.evaluate(table, "y", groups="person", by="ward")
    for page in map(Read, (compared, tested)):
        assert "A class has fewer than 5 groups" in page.text
        assert not re.search(r"w\d\b|Sensitivity|AUC, with", everything(page))


@pytest.mark.parametrize("seed", range(2))
def test_no_term_or_curve_is_about_one_group(seed):
    table = clinic(seed, 7)
    alone = table["person"] == 0
    table["job"] = table["job"].where(~table["job"].str.contains("rare"), "clerk")
    table.loc[alone, ["job", "age", "y"]] = ["rare director", 140.0, 40.0]
    table["y"] += 6 * (table["job"] == "nurse")
    ds = validated(nbboot.Linear(), table, 7)
    for page in (Read(ds), Read(released(ds))):
        assert "rare director" not in everything(page) and "rare ward" not in everything(page)
        assert {"age", "job = nurse"} <= {row[0] for row in page.table("Coefficients")}
        for figure in findings.figures(page.result, "effects") + findings.figures(
            page.result, "fits"
        ):
            assert figure.table["y"].max() < 25
            assert figure.table["x"].dtype.kind != "f" or figure.table["x"].max() < 90
    assert "job = rare director" in Read(ds, show_rows=True).text


def test_a_few_large_groups_keep_what_describes_them_all():
    table = clinic(0, 1).assign(person=lambda rows: rows.index % 4)
    ds = validated(nbboot.Linear(), table, 2, by="person")
    page = Read(ds)
    assert set(findings.kinds(page.result)) >= {"local_error", "effects", "fits"}
    assert "age" in [row[0] for row in page.table("Coefficients")]
    assert "Figures by 'person' could describe fewer than 5 groups" in page.text
    assert len(Read(ds, show_rows=True).table("Each group")) == 1 + 4


def test_inputs_that_point_at_a_few_people_are_not_linked():
    table = clinic(0, 1)[["age", "y"]].assign(prison=lambda rows: 1 * (rows.index < 2))
    table = table.assign(methadone=table["prison"], months=12 * table["age"])
    ds = nbboot.validate(nbboot.Linear(), table, "y", **QUICK)
    link = "'prison' and 'methadone' stand in for each other"
    assert link in Read(ds, show_rows=True).text
    text = everything(Read(ds))
    assert link not in text and "'age' and 'months' are linearly dependent" in text


def test_the_input_that_gives_a_tiny_class_away_is_not_named():
    table = clinic(0, 1)[["age"]].assign(prison=lambda rows: 1 * (rows.index < 4))
    table["y"] = np.where(table["prison"], "positive", "negative")
    ds = nbboot.validate(nbboot.Logistic([1]), table, "y", **QUICK)
    assert "given away by 'prison'" in Read(ds, show_rows=True).text
    text = everything(Read(ds))
    assert "given away by an input" in text and "'prison'" not in text


def test_the_owners_explorer_names_a_category_of_a_few_people():
    explorer = validated(nbboot.Linear(), clinic(1, 7), 7).nbboot.explore()
    tabs = explorer.children[-2]
    tabs.selected_index = tabs.titles.index("Error")
    assert any("'ward' is rare ward 0" in panel.caption for panel in explorer.panels())
