"""The page's equation, worked by hand from what it prints, gives the final model's predictions."""

import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy.special import expit, softmax

import nbboot
from nbboot.errors import InputError
from nbboot.present import equation
from nbboot.present.privacy import public
from nbboot.present.result import Result
from nbboot.report.page import sections
from nbboot.words.messages import Finding
from tests.present.pages import QUICK, Read

NUMBER = r"(-?[\d,]+(?:\.\d+)?(?:e-?\d+)?)"
FEW = QUICK | {"folds": 3, "replicates": 2}


def patients(rows=80):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "year": rng.integers(2000, 2008, rows) * 1.0,
            "bmi": rng.normal(27, 4, rows),
            "race": rng.choice(["asian", "black", "white"], rows).astype(object),
            "sex": rng.choice(["f", "m"], rows).astype(object),
        }
    )
    score = (table.year - 2004) / 4 + (table.bmi - 27) / 6 + (table.race == "white")
    noisy = score + rng.logistic(size=rows) / 2
    for name, gaps in {"bmi": slice(0, 11), "race": slice(8, 19)}.items():
        table.loc[gaps, name] = np.nan
    sides = {"w": rng.uniform(0.5, 3, rows), "died": rng.random(rows) < 0.8}
    targets = {
        "number": noisy,
        "money": np.exp(score + rng.normal(0, 0.2, rows)),
        "two": np.where(noisy > 0, "yes", "no"),
        "three": pd.cut(noisy, [-99, -0.5, 0.8, 99], labels=["a", "b", "c"]).astype(str),
        "count": rng.poisson(sides["w"] * np.exp(score / 2)),
        "time": rng.exponential(np.exp(-score)),
    }
    return table, pd.DataFrame(targets | sides)


TABLE, OF = patients()
SURVIVAL = {"event": OF.died, "horizon": 0.5}
ORDERED = {"order": ["a", "b", "c"]}


class Equation(Read):
    """That section alone, which is far quicker."""

    def __init__(self, ds, show_rows=False):
        blocks = list(equation.TOPIC.section(public(Result(ds, show_rows))))
        self.soup = BeautifulSoup("".join(sections._pieces(None, blocks)), "html.parser")
        self.text = self.soup.get_text(" ")
        self.found = {one.code: one.numbers for one in blocks if isinstance(one, Finding)}


def number(text):
    return float(text.replace(",", ""))


def by_hand(page, rows):
    text = page.text
    terms = {t: np.array([*map(number, c)]) for t, *c in page.table("The equation's terms")[1:]}
    fills = dict(page.table("What fills")[1:])
    limits = page.table("The limits")[1:] if "first kept within" in text else []
    limits = {name: [*map(number, ends)] for name, *ends in limits}
    scores = []
    for row in rows.to_dict("records"):
        score = terms.get("intercept", np.zeros(1))
        for name, cell in row.items():
            if pd.isna(cell):
                score, cell = score + terms.get(f"{name} is empty", 0), fills.get(name, "")
                cell = number(cell) if name in terms else cell
            if name in terms:
                score = score + terms[name] * np.clip(cell, *limits.get(name, (-np.inf, np.inf)))
            else:
                score = score + terms.get(f"{name} = {cell}", 0)
        scores.append(score)
    score = np.array(scores)
    if found := re.search(f"baseline risk .*? is {NUMBER}", text):
        return 1 - (1 - number(found[1])) ** np.exp(score[:, 0])
    if found := re.search(rf"exp\(score\) - {NUMBER}", text):
        return np.exp(score[:, 0]) - number(found[1])
    if "threshold" in text:
        below = expit(np.hstack([terms["a|b"], terms["b|c"]]) - score)
        return np.diff(below, prepend=0, append=1)
    if "probability" in text:
        return softmax(np.insert(score, 0, 0, axis=1), axis=1)
    return np.exp(score[:, 0]) if "The rate" in text else score[:, 0]


def predicted(ds, rows):
    model = nbboot.final_model(ds)
    if hasattr(model, "classes_") and not hasattr(model, "horizon_"):
        return model.predict_proba(rows)
    is_counts = type(model).__name__ == "FinalCounts"
    return model.predict(rows, **({"exposure": 1.0} if is_counts else {}))


LINE = nbboot.Auto("linear")


@pytest.mark.parametrize(
    ("model", "target", "options"),
    [
        (nbboot.Linear(), "number", {}),
        (nbboot.Ridge(10), "number", {"weights": OF.w}),
        (nbboot.Logistic(1), "two", {"weights": OF.w}),
        (nbboot.Logistic(0), "three", {}),
        (nbboot.Cox(0), "time", SURVIVAL),
        (nbboot.Poisson(3), "count", {"exposure": OF.w}),
        (nbboot.Ordinal(0), "three", ORDERED),
        (LINE, "money", {}),
        (LINE, "three", {}),
        (LINE, "two", {"weights": np.where(TABLE.bmi.isna(), 0.3, 1)}),
        (LINE, "time", SURVIVAL),
        (LINE, "count", {"exposure": OF.w}),
        (LINE, "three", ORDERED),
    ],
)
def test_the_printed_equation_predicts_as_the_model_does(model, target, options):
    ds = nbboot.validate(model, TABLE, OF[target], **options, **FEW)
    rows = TABLE[:30].copy()
    rows.loc[25, "year"] = np.nan  # which had no gap
    page = Equation(ds)
    if dict(page.table("What fills"))["sex"] != "(no single value)":
        rows.loc[26, "sex"] = np.nan
    expected = predicted(ds, rows)
    np.testing.assert_allclose(by_hand(page, rows), expected, rtol=2e-4, atol=2e-5)
    if model is LINE and target == "money":
        rows.loc[27, "bmi"] = -50
        found = by_hand(Equation(ds, show_rows=True), rows)
        np.testing.assert_allclose(found, predicted(ds, rows), rtol=2e-4)
        with pytest.raises(InputError, match="equation is on the page"):
            nbboot.final_model(ds).coefficients()


@pytest.mark.parametrize("of_a_gap", [1, 0.01])
def test_a_formulas_terms_with_weights_and_gaps(of_a_gap):
    weights = OF.w * np.select([TABLE.bmi > 28, TABLE.bmi.isna()], [4, of_a_gap], 1)
    formula = "log(bmi) * year + sex"
    ds = nbboot.validate(nbboot.Linear(), TABLE, OF.number, formula=formula, weights=weights, **FEW)
    page = Equation(ds, show_rows=True)
    terms = {term: number(value) for term, value in page.table("The equation's terms")[1:]}
    rows = TABLE.assign(year=TABLE.year.mask(TABLE.index == 25))  # which had no gap
    fills = dict(page.table("What fills"))
    bmi, year = (rows[name].fillna(number(fills[name])) for name in ("bmi", "year"))
    found = terms["intercept"] + (terms["log(bmi)"] + terms["log(bmi):year"] * year) * np.log(bmi)
    found += terms["year"] * year + terms["sex[T.m]"] * (rows.sex == "m")
    found += terms.get("bmi is empty", 0) * rows.bmi.isna()
    np.testing.assert_allclose(found, predicted(ds, rows), atol=2e-4)


@pytest.mark.parametrize(
    ("model", "target", "options"),
    [
        (nbboot.Logistic(0), "two", {}),
        (nbboot.Cox(0), "time", SURVIVAL),
        (nbboot.Ordinal(1), "three", ORDERED),
        (nbboot.Logistic(0), "two", {"formula": "year + bmi"}),
    ],
)
def test_gaps_that_weigh_too_little_for_a_term_in_the_fit_have_none(model, target, options):
    weights = OF.w * np.where(TABLE.bmi.isna() | TABLE.race.isna(), 0.3, 1)
    ds = nbboot.validate(model, TABLE, OF[target], weights=weights, **options, **FEW)
    assert not any("empty" in term for term in ds["coefficient_term"].values)
    found = by_hand(Equation(ds, show_rows=True), TABLE)
    np.testing.assert_allclose(found, predicted(ds, TABLE), atol=2e-5)


def test_a_lone_median_and_a_rare_category_are_withheld_and_the_page_says_so():
    table = TABLE.assign(bmi=TABLE.bmi.fillna(20))
    table.loc[[40, 41], "race"] = "sami"
    ds = nbboot.validate(nbboot.Linear(), table, OF.number, **FEW)
    page, own = Read(ds), Equation(ds, show_rows=True)
    assert page.found["equation.incomplete"]["n"] == 1
    assert "sami" not in page.text
    assert dict(page.table("What fills"))["bmi"] == "(withheld)"
    median = np.sort(table.bmi)[len(table) // 2 - 1]
    assert number(dict(own.table("What fills"))["bmi"]) == pytest.approx(median)
    np.testing.assert_allclose(by_hand(own, table), predicted(ds, table), atol=2e-5)


def test_a_rare_reference_withholds_the_whole_equation():
    table = TABLE.copy()
    table.loc[[40, 41], "race"] = "ainu"
    page = Equation(nbboot.validate(LINE, table, OF.number, **FEW))
    assert "equation.withheld" in page.found
    assert "ainu" not in page.text
