"""A result holds codes and names, and every word that a reader meets comes from the catalogue."""

import json
import re
from dataclasses import astuple
from gettext import NullTranslations

import numpy as np
import pandas as pd
import pytest
from babel import Locale

from nbboot import ModelBased, Nonparametric, Polynomial, assess, bootstrap
from nbboot.present import findings, statistic, statistic_charts
from nbboot.present.result import Result
from nbboot.results.schema import add_facts, facts_of, settings_of
from nbboot.words.language import Language, speaking
from tests.present.pages import Read, found

# The user's names are in capitals, so that any word in small letters is nbboot's.
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"X": RNG.exponential(size=24), "Y": RNG.normal(size=24)})
ARM, ILL = np.array(["A", "B"] * 12), pd.Series(["P", "Q", "Q"] * 8, name="ILL")
QUICK = {"replicates": 40, "rng": 0}
RUNS = {
    "mean of X": lambda: bootstrap(TABLE.X, "mean", side_by_side=True, block=6, **QUICK),
    "median": lambda: bootstrap(TABLE.X.values, "median", n=5, **QUICK),
    "maximum of X": lambda: bootstrap(TABLE[:4], "max", replicates="exact"),
    "statistic of X": lambda: bootstrap(TABLE.X, lambda x: x.std(), side_by_side=True, **QUICK),
    "correlation of X and Y": lambda: bootstrap(
        TABLE, "corr", population=ModelBased(Polynomial([1, 2]), "Y"), side_by_side=True, **QUICK
    ),
    'share of "Q" in ILL': lambda: bootstrap(ILL, "share", population=Nonparametric(50), **QUICK),
    'difference in the share of "Q" (B minus A)': lambda: bootstrap(
        ILL.tolist(), "share", by=ARM, **QUICK
    ),
    "difference in the variance of X (ARM: B minus A)": lambda: bootstrap(
        TABLE[["X"]].assign(ARM=ARM), "var", by="ARM", population="smoothed", **QUICK
    ),
    'AUC of the predictions for "Q"': lambda: assess(ILL, TABLE.X, metric="auc", **QUICK),
    "R²": lambda: assess(TABLE.X, TABLE.Y, metric="r2", population="parametric", **QUICK),
}


class Capitals(NullTranslations):
    def gettext(self, message):
        return re.sub(r"(\{.*?\})|[a-z]", lambda found: found[1] or found[0].upper(), message)

    def ngettext(self, singular, plural, n):
        return self.gettext(plural)


def texts(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [text for item in value for text in texts(item)]
    return [value] if isinstance(value, str) else []


@pytest.mark.parametrize("quantity", RUNS)
def test_what_is_stored_is_worded_only_when_read(quantity):
    ds = RUNS[quantity]()
    stored = texts(facts_of(ds)) + texts(settings_of(ds) | {"call": "", "population_repr": ""})
    assert not [text for text in stored if re.search("[a-z] [a-z]", text)]
    reasons = {*facts_of(ds)["absent"].values(), *facts_of(ds).get("side_absent", {}).values()}
    assert reasons <= set(statistic.REASONS)
    assert ds.nbboot.summary().index[0] == quantity or quantity in ds.nbboot.verdict()

    with speaking(Language(Locale("ru"), Capitals())):
        result = Result(ds)
        words = [findings.title(result), findings.verdict(ds), findings.methods(ds)]
        words += map(str, findings.cautions(ds))
        words += map(astuple, statistic.TOPIC.section(result))
        [tab] = statistic_charts.TOPIC.tabs(result)
        figures = [f for kind in findings.kinds(result) for f in findings.figures(result, kind)]
        for figure in figures + [view.figure() for view in tab.views]:
            words += [figure.title, figure.caption, figure.alt]
            words += re.findall('"title": "(.*?)"', json.dumps(figure.layers, ensure_ascii=False))
        words += [control.label for control in tab.control_rows[0]]
    code = {"estimate", "distribution", "populations", "loc", "scale", "gaussian", "olynomial"}
    assert set(re.findall("[a-z]{2,}", " ".join(texts(words)))) <= code


def test_a_function_keeps_its_own_name():
    def ratio(values):
        return values.max() / values.sum()

    assert found(bootstrap(TABLE.X, ratio, **QUICK))["estimate"]["quantity"] == "ratio of X"


def test_the_verdict_names_the_gravest_caution_and_counts_the_others():
    ds = bootstrap(TABLE.X[:8], "max", **QUICK)
    codes = [caution.code for caution in ds.nbboot.cautions]
    assert codes == ["extreme_statistic", "few_rows", "few_replicates"]
    assert found(ds)["take_care"] == {"caution": codes[0]}
    assert found(ds)["more_cautions"] == {"n": 2}
    assert found(ds)["few_replicates"]["needed"] == 400
    assert found(ds)["estimate"]["estimate"] == (ds.estimate, *ds.interval)


def test_an_older_result_keeps_its_words_but_shows_no_error_that_can_quote_a_cell():
    ds = bootstrap(ILL, "share", by=ARM, side_by_side=True, **QUICK)
    add_facts(
        ds,
        title="difference in the share",
        subject='"Q" in {ILL} (B minus A)',
        absent={"bca": "It is {undefined}."},
        side_absent={"smoothed": "It fails (KeyError: 'Ann')."},
    )
    page = Read(ds)
    assert 'The difference in the share of "Q" in {ILL} (B minus A) is' in page.verdict
    assert "It is {undefined}." in page.text
    assert "Ann" not in page.text
