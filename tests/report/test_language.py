"""Nothing that the page's frame, the mail, the index or the app says gets past the catalogue."""

import email
import email.policy
import re
from gettext import NullTranslations

import ipywidgets as widgets
import pytest
from babel import Locale
from bs4 import BeautifulSoup

import nbboot
from nbboot.options.bootstrap import BootstrapRun
from nbboot.present.topic import Table
from nbboot.report.batch import index
from nbboot.report.batch.file import Job
from nbboot.report.notebook.export import export
from nbboot.report.page.sections import fragment
from nbboot.words import notes
from nbboot.words.language import Language, speaking
from tests.jupyter.examples import family

WORD = re.compile("[A-Za-z]{2,}")


class Blanked(NullTranslations):
    """Each word becomes a scrap of markup, which must come out as text."""

    def gettext(self, message):
        def scrap(found):  # numbered, since a control's labels must differ
            return found[1] or f"<i>{sum(map(ord, found[0]))}"

        return re.sub(r"(\{.*?\})|[A-Za-z]+", scrap, message)

    def ngettext(self, singular, plural, n):
        return self.gettext(plural)


@pytest.fixture(autouse=True)
def _in_another_language():
    with speaking(Language(Locale("ja"), Blanked())):
        yield


def words_of(markup):
    soup = BeautifulSoup(markup, "html.parser")
    assert soup.html["lang"] == "ja" and "<i>" in soup.text and not soup.i
    hints = [tag["data-hint"] for tag in soup.select("[data-hint]")]
    return set(WORD.findall(" ".join([soup.get_text(" "), *hints])))


def frame():
    parts = [
        fragment("verdict", ["1"], [], None),
        fragment("cautions", [], [], ""),
        fragment("table", Table("2", ["3"], [["4"]])),
        fragment("methods", "5", [], {}, "6"),
    ]
    outputs = [{"data": {"text/html": part}, "metadata": {"nbboot": {}}} for part in parts]
    cell = {"cell_type": "code", "metadata": {}, "outputs": outputs}
    return export({"cells": [cell]}, static=True)


def test_the_frame_of_the_page():
    assert words_of(frame()) == set()


def test_the_mail(tmp_path):
    page = frame().replace("<p>&lt;i&gt;", f"<ul>{'<li>7</li>' * 99}</ul><p>")
    (tmp_path / "1.html").write_text(page, encoding="utf-8")
    nbboot.send(tmp_path / "1.html", "ana@example.org", eml=tmp_path / "1.eml")
    mail = email.message_from_bytes((tmp_path / "1.eml").read_bytes(), policy=email.policy.default)
    assert words_of(mail.get_body(["html"]).get_content()) == {"html"}
    assert WORD.findall(mail["Subject"] + mail.get_body(["plain"]).get_content()) == ["html"]


def test_the_index_of_a_batch(tmp_path):
    job = Job("1", {}, BootstrapRun(table="2", output=str(tmp_path / "3.html")))
    record = index.record(nbboot.bootstrap([1, 2, 4, 8, 9], "mean", replicates=50, rng=0))
    rows = [
        index.Row(job),
        index.Row(job, "done", record | {"verdict": "4", "cautions": 2}),
        index.Row(job, "failed", problem=index.problem(nbboot.FitError(), job)),
    ]
    index.write(tmp_path, "5", rows)
    assert words_of((tmp_path / "index.html").read_text(encoding="utf-8")) == set()


def test_the_form_of_the_app():
    app = nbboot.app()
    app.intake.upload.value = [{"name": "1", "content": b"x,y\n1,2\n3,4\n"}]
    said = []
    for one in family(app):
        said += [getattr(one, "description", ""), getattr(one, "placeholder", "")]
        said += getattr(one, "titles", ())
        if isinstance(one, widgets.HTML):
            said.append(BeautifulSoup(one.value, "html.parser").text)
    assert WORD.findall(" ".join(said)) == []


def test_a_note_is_english_in_the_table_and_translated_on_the_page():
    made = notes.note("units_row", places={"unit": "row", "first": [2], "count": 1})
    assert made == "Left out as units: row 2."
    assert WORD.findall(notes.worded(notes.stored(made))) == []
