"""In a language whose every message is in Greek letters, a Latin word on a page is a message that
missed the catalogue. The tables are Greek too."""

import ast
import json
import re
import string
from functools import cache

import numpy as np
import pandas as pd
import pytest
import vl_convert
from babel.messages import Catalog, pofile
from bs4 import BeautifulSoup
from sklearn.tree import DecisionTreeRegressor

import nbboot
from nbboot.jupyter.card import card
from nbboot.present import findings, sources
from nbboot.present.result import Result
from nbboot.report.page import outputs
from nbboot.words.language import Language, gettext, speaking
from tests.project import catalogue

GREEK = "".join(map(chr, range(0x3B1, 0x3B1 + 26)))
TO_GREEK = str.maketrans(string.ascii_letters, 2 * GREEK)
DOSE, SIZE, SITE, TARGET = (GREEK[start : start + 4] for start in (0, 4, 8, 12))
# What a user types in Python is the same in every language.
CODE = {*nbboot.__all__, "DecisionTreeRegressor", "max_depth", "None", "alpha", "loc", "scale"}
CODE |= {"linear", "additive", "kernel", "trees", "blend", "average", "sin", "cos"}
FEW = {"folds": 4, "repeats": 1, "rng": 0}


def in_greek(message):
    pieces = re.split(r"(\{[^}]*\}|%\(\w+\)\w)", message)
    pieces[::2] = [piece.translate(TO_GREEK) for piece in pieces[::2]]
    return "".join(pieces)


@pytest.fixture(scope="module")
def pseudo(tmp_path_factory):
    translated, path = Catalog("el", fuzzy=False), tmp_path_factory.mktemp("locale") / "el.po"
    for message in filter(lambda message: message.id, catalogue.messages()):
        forms = tuple(map(in_greek, message.id)) if message.pluralizable else in_greek(message.id)
        translated.add(message.id, forms)
    with path.open("wb") as file:
        pofile.write_po(file, translated)
    return Language.read(path)


def table(classes=0, rows=120, seed=0, signal=1.0, tail=False):
    rng = np.random.default_rng(seed)
    dose, size = rng.uniform(0, 5, rows), rng.normal(size=rows)
    site = rng.choice([GREEK[:3], GREEK[3:6], GREEK[6:9]], rows)
    y = signal * (3 * np.sin(dose) + size + (site == GREEK[:3])) + rng.normal(size=rows)
    y = np.exp(y) if tail else y
    y = pd.qcut(y, classes, list(GREEK[:classes])).astype(str) if classes else y
    size[:8] = np.nan
    return pd.DataFrame({DOSE: dose, SIZE: size, SITE: site, TARGET: y})


def with_small_class():
    rows = table(3)
    rows.loc[:2, TARGET] = GREEK[9]
    return rows


def dated(step, count, part, classes=False):
    """The target follows one `part` of the date."""
    when, rows = pd.date_range("2020-01-01", periods=count, freq=step), table(rows=count)
    y = 9 * np.cos(getattr(when, part) / 2) + rows[TARGET]
    y = pd.qcut(y, 3, list(GREEK[:3])).astype(str) if classes else y
    return pd.DataFrame({DOSE: when, SIZE: rows[SIZE], TARGET: y})


def followed():
    rows, endings = table(), np.arange(120) % 4 % 3
    return rows.assign(**{TARGET: np.exp(rows[TARGET] / 3), GREEK[16:20]: endings})


def counted():
    rows = table()
    return rows.assign(**{TARGET: np.exp(rows[TARGET] / 2).round(), DOSE: 1 + rows[DOSE]})


def validated(model, rows, **options):
    return nbboot.validate(model, rows, TARGET, replicates=12, **FEW, **options)


def evaluated(name, rows):
    return nbboot.final_model(result(name)).evaluate(rows.drop(columns=TARGET), rows[TARGET])


def bootstrapped(statistic, **options):
    return nbboot.bootstrap(table(rows=25)[TARGET], statistic, replicates=200, rng=0, **options)


SPLINE, TREES = (
    nbboot.Spline([1, 3, 5]),
    nbboot.Sweep(DecisionTreeRegressor(), "max_depth", [1, None]),
)
RESULTS = {
    "numbers": lambda: validated(SPLINE, table(), by=SITE, holdout=0.2),
    "a line that Auto beats": lambda: validated(nbboot.Linear(), table()),
    "Auto": lambda: validated(nbboot.Auto(), table(rows=60)),
    "groups and no signal": lambda: validated(
        nbboot.Ridge([1, 30]), table(signal=0), groups=np.arange(120) // 15
    ),
    "time and a long tail": lambda: validated(TREES, table(tail=True), time=np.arange(120)),
    "two classes": lambda: validated(nbboot.Logistic([0, 3]), table(2), by=SITE),
    "small groups": lambda: validated(
        nbboot.Logistic([1]),
        table(3),
        by=pd.Series([*range(20), *[None] * 50, *[0] * 50], name=SITE),
    ),
    "three classes": lambda: validated(nbboot.Neighbors([3, 9]), table(3)),
    "a small class": lambda: validated(nbboot.Logistic([1]), with_small_class()),
    "weekdays": lambda: validated(nbboot.Linear(), dated("D", 100, "day_of_week")),
    "months in time": lambda: validated(nbboot.Ridge([1]), dated("MS", 96, "month"), time=DOSE),
    "hours": lambda: validated(nbboot.Logistic([1]), dated("100min", 130, "hour", classes=True)),
    "survival": lambda: validated(nbboot.Cox(0), followed(), event=GREEK[16:20], positive=1),
    "counts": lambda: validated(nbboot.Poisson([0, 9]), counted(), exposure=DOSE),
    "ordered classes": lambda: validated(nbboot.Ordinal(0), table(4), order=list(GREEK[:4])),
    "weights and a formula": lambda: validated(
        nbboot.Linear(), table(), weights=1 + np.arange(120) % 3, formula=f"{DOSE} * {SITE}"
    ),
    "selection": lambda: nbboot.select(nbboot.Polynomial([0, 1, 2]), table(), TARGET, **FEW),
    "cube": lambda: nbboot.decompose(nbboot.Network([1, 2]), table(), TARGET, replicates=8, rng=0),
    "comparison": lambda: nbboot.compare(
        {GREEK[:2]: SPLINE, GREEK[2:4]: nbboot.Linear()}, table(), TARGET, **FEW
    ),
    "evaluation": lambda: evaluated("numbers", table(seed=1, signal=3).assign(**{DOSE: 1.0})),
    "evaluation of classes": lambda: evaluated("two classes", table(2, seed=1, signal=0)),
    "mean": lambda: bootstrapped("mean", side_by_side=True),
    "maximum": lambda: bootstrapped("max"),
    "parametric median": lambda: bootstrapped("median", population="parametric"),
}


@cache
def result(name):
    return RESULTS[name]()


def english(texts):
    """Each text that has a Latin word."""
    cited = [work for name, work in vars(sources).items() if name.isupper()]
    kept = (text for text in map(str.strip, texts) if text not in cited)
    return sorted({text for text in kept if set(re.findall(r"[A-Za-z_]{2,}", text)) - CODE})


def html_texts(markup):
    soup = BeautifulSoup(markup, "html.parser")
    for tag in soup.select("code, style, script"):
        tag.decompose()
    spoken = [tag[name] for name in ("alt", "aria-label") for tag in soup.select(f"[{name}]")]
    return [*soup.stripped_strings, *spoken]


def chart_texts(figure):
    drawn = BeautifulSoup(vl_convert.vegalite_to_svg(figure.spec), "html.parser")
    tips = figure.table["tip"].dropna() if "tip" in figure.table else []
    return [figure.caption, figure.alt, *(text.text for text in drawn.select("text")), *tips]


@pytest.mark.parametrize("name", RESULTS)
def test_a_page_its_charts_and_its_card_show_no_english(name, pseudo, monkeypatch):
    monkeypatch.setattr("nbboot.charts.render.can_draw_pictures", lambda: False)
    ds = result(name)
    with speaking(pseudo):
        markup = "".join(one["data"].get("text/html", "") for one in outputs(ds, None, False))
        texts = [*html_texts(markup), *html_texts(card(ds, chart=False))]
        shown = Result(ds, show_rows=True)
        for kind in findings.kinds(shown):
            texts += [text for one in findings.figures(shown, kind) for text in chart_texts(one)]
    assert len(texts) > 40
    assert not english(text for text in texts if not re.match(r"python \d|[0-9a-f]{64}", text))


@pytest.mark.parametrize(
    "name",
    [
        *("numbers", "two classes", "comparison", "evaluation", "mean", "weekdays"),
        *("survival", "counts", "ordered classes"),
    ],
)
def test_an_explorer_shows_no_english(name, pseudo):
    shown, texts = Result(result(name), show_rows=True), []
    with speaking(pseudo):
        for tab in (tab for topic in findings.topics(shown) for tab in topic.tabs(shown)):
            texts += [
                gettext(tab.title),
                *(text for view in tab.views for text in chart_texts(view.figure())),
            ]
            for control in (control for row in tab.control_rows for control in row):
                options = [label for label, _ in getattr(control, "options", ())]
                texts += [control.label, getattr(control, "tooltip", ""), *options]
    assert len(texts) > 10
    assert not english(texts)


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_stores_no_sentence(name):
    facts = json.dumps(json.loads(result(name).attrs["facts"]), ensure_ascii=False)
    strings = set(re.findall(r'"((?:[^"\\]|\\.)*)"', facts))
    assert len(strings) > 10
    # The names of levels and of terms are keys, which are worded when they are shown.
    keys = r"degrees of freedom|hidden units|kind of model|.* is empty.*|.*: (time of day|season).*"
    keys += "|no event"
    worded = {text for text in strings if re.search(r"[a-z] [a-z]", text)}
    assert not {text for text in worded if not re.fullmatch(keys, text)}


def test_no_message_is_glued_together():
    glued = ast.JoinedStr | ast.BinOp
    forms = [form for call in catalogue.calls() for form in call]
    assert [ast.unparse(form) for form in forms if isinstance(form, glued)] == []


def test_the_catalogues_template_is_up_to_date():
    assert catalogue.TEMPLATE.read_text(encoding="utf-8") == catalogue.template()
