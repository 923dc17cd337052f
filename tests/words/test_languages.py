"""Each shipped language is whole, and every door speaks it."""

import email
import email.policy
import json
import re
from string import Formatter

import numpy as np
import pandas as pd
import pytest
import vl_convert
from bs4 import BeautifulSoup

import nbboot
from nbboot.jupyter.card import card
from nbboot.options.bootstrap import BootstrapRun
from nbboot.present import error, findings
from nbboot.present.result import Result
from nbboot.present.statistic import INTERVAL_NAMES
from nbboot.report import printing
from nbboot.words.language import FOLDER, speaking
from nbboot.words.messages import say
from tests.present.pages import QUICK
from tests.project import catalogue

FEW = {"folds": 3, "repeats": 1, "rng": 0}
DIGITS = [3, 1, 4, 1, 5, 9, 2, 6]
X = np.linspace(0, 1, 40)
TABLE = pd.DataFrame({"x": X, "y": 3 * X + np.sin(50 * X) / 9, "z": np.cos(70 * X)})


def placeholders(text):
    """With the flags that it names, which must stay as they are typed."""
    named = {field[1:] for field in Formatter().parse(text) if field[1] is not None}
    return named, set(re.findall(r"--[a-z-]+", text))


@pytest.fixture(scope="module")
def mean():
    return nbboot.bootstrap(DIGITS, "mean", replicates=200, rng=0)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.po")), ids=lambda path: path.stem)
def test_every_message_is_translated_with_the_same_placeholders(path):
    messages = catalogue.merged(path)
    assert catalogue.untranslated(messages) == [], "Run: python -m tests.project.catalogue"
    for message in filter(lambda message: message.id, messages):
        one, *many = catalogue.forms(message.id)
        for place, form in enumerate(catalogue.forms(message.string)):
            assert placeholders(form) == placeholders(many[0] if place else one), form


def test_a_list_of_numbers_with_decimal_commas_is_parted_by_semicolons():
    with speaking("es"):
        said = [say("{x}", x=x) for x in ([0.5, 1, 2.5], [1, 2, 3], [0.5], [0.5, 2])]
    assert said == ["0,5; 1 y 2,5", "1, 2 y 3", "0,5", "0,5 y 2"]


def test_a_result_that_is_saved_in_either_language_shows_in_either(mean, tmp_path):
    spanish = nbboot.bootstrap(DIGITS, "mean", replicates=200, language="es", rng=0)
    spanish = nbboot.load(spanish.nbboot.save(tmp_path / "es.nc"))
    assert spanish.nbboot.verdict().startswith("La media es 3,88")
    assert spanish.nbboot.verdict() == mean.nbboot.verdict(language="es")
    assert spanish.nbboot.verdict(language="en") == mean.nbboot.verdict()
    assert mean.nbboot.in_language("es").nbboot.cautions == spanish.nbboot.cautions
    assert mean.nbboot.cautions != spanish.nbboot.cautions
    assert "La media" in card(spanish, chart=False)


def test_several_targets_and_their_evaluation_keep_the_language():
    tree = nbboot.select(nbboot.Linear(), TABLE, ["y", "z"], language="es", **FEW)
    assert tree.nbboot.verdict().startswith("Cada variable objetivo")
    assert tree.nbboot.in_language("en").nbboot.verdict().startswith("Each target")
    assert tree.nbboot.decision["y"].title == "No demostrado."
    model, new = nbboot.final_model(tree), TABLE.assign(x=X + 0.001)
    assert "En estas 40 filas" in model.evaluate(new, ["y", "z"]).nbboot.verdict()
    assert "On these 40 rows" in model.evaluate(new, ["y", "z"], language="en").nbboot.verdict()


def test_a_stored_level_takes_the_marks_of_the_language_that_shows_it():
    with speaking("es"):  # as in the app
        model = nbboot.final_model(nbboot.select(nbboot.Ridge([0.5, 900]), TABLE, "y", **FEW))
        tested = model.evaluate(TABLE.assign(x=X + 0.001), "y")
        assert "alfa = 0,5" in findings.methods(tested)
    assert "alpha = 0.5" in findings.methods(tested)


def test_the_page_its_charts_and_its_mail_are_in_spanish(mean, tmp_path):
    page = mean.nbboot.report(tmp_path / "page.html", static=True, language="es")
    assert BeautifulSoup(page.read_text("utf-8"), "html.parser").html["lang"] == "es"
    nbboot.send(page, "ana@example.org", eml=tmp_path / "page.eml")
    mail = email.message_from_bytes((tmp_path / "page.eml").read_bytes(), policy=email.policy.SMTP)
    assert "El informe completo" in mail.get_body(["plain"]).get_content()
    small = nbboot.bootstrap(np.array(DIGITS) / 10, "mean", replicates=200, rng=0)
    drawn = vl_convert.vegalite_to_svg(small.nbboot.plot(language="es").to_dict())
    assert re.search(r">0,\d+<", drawn) and not re.search(r">0\.\d+<", drawn)


def test_widgets_keep_their_language_in_callbacks(mean):
    explorer = mean.nbboot.explore(language="es")
    explorer.control("Confianza").value = 0.9
    assert explorer.panels()[1].title.startswith("Cada método al 90")
    app = nbboot.app(TABLE, language="es")
    app.control("Semilla").value = "3"
    assert app.form.folded.titles == ("Más opciones (en uso: Semilla)",)


def test_a_flag_sets_the_language_and_leaves_the_codes():
    ds = BootstrapRun.from_args(["--column", "y", "--language", "es"]).call(TABLE[:8])
    record = json.loads(printing.as_printed(ds, as_json=True, show_rows=False))
    assert record["verdict"].startswith("La media de y") and "few_rows" in record["cautions"]


def test_an_unknown_language_is_refused(mean):
    with pytest.raises(nbboot.InputError, match="language='fr' is not known"):
        mean.nbboot.verdict(language="fr")
    with pytest.raises(nbboot.InputError, match="language='ES' is not known"):
        nbboot.validate(nbboot.Linear(), TABLE, "y", language="ES")


def test_a_word_that_english_uses_twice_is_right_in_both_places():
    x = np.linspace(0, 1, 40)
    follow_up = {"event": np.ones(40), "horizon": 1, "language": "es"}
    ds = nbboot.validate(nbboot.Cox(1), x, 1 + np.sin(9 * x), **follow_up, **QUICK)
    with speaking("es"):
        assert next(iter(error.TOPIC.tiles(Result(ds))))[0] == "Índice de Brier"
        assert (say("Score"), say(INTERVAL_NAMES["score"])) == ("Predecir", "Wilson")
