"""The export holds what the page holds, and spares everything else in its folder."""

import csv
import io
import re
import stat
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from babel import Locale
from bs4 import BeautifulSoup
from click.testing import CliRunner
from PIL import Image

import nbboot
from nbboot import cli
from nbboot.present import findings
from nbboot.present.result import Result
from nbboot.report import paper
from nbboot.report.batch.file import read_jobs
from nbboot.report.folder import write_folder
from nbboot.report.page.sections import Picture, pieces
from nbboot.report.paper import tripod
from nbboot.report.spreadsheet import table_as_csv
from nbboot.results.files import ANYONE
from nbboot.words.language import ENGLISH, speaking
from tests.present.pages import QUICK
from tests.results.fixtures.make import FOLDER

AWKWARD = '=../<b>&"é'


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing takes most of the time, so these figures are their specs."""
    monkeypatch.setattr(paper, "for_print", lambda spec: (repr(spec).encode(), b""))


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=90)
    site = np.resize(["north", "south"], 90)
    return pd.DataFrame({"x": x, "site": site, "ill": x + rng.normal(size=90) > 0})


def rows_of(content, separator=","):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig")), delimiter=separator))


def shown(folder):
    return {file.name for file in folder.glob("[!.]*")}


@pytest.mark.parametrize("path", sorted(FOLDER.glob("v3-*.nc")), ids=lambda path: path.stem)
@pytest.mark.usefixtures("undrawn")
def test_every_figure_table_and_method_of_the_page_is_there(path, tmp_path):
    ds = nbboot.load(path)
    folder, page = ds.nbboot.export(tmp_path / "new" / "paper"), list(pieces(Result(ds)))
    figures = [piece.figure for piece in page if isinstance(piece, Picture)]
    drawn = [file.read_text() for file in folder.glob("*.svg")]
    assert sorted(drawn) == sorted(repr(figure.spec) for figure in figures)
    assert len(list(folder.glob("*.png"))) == len(figures)
    captions = (folder / "captions.txt").read_text()
    assert all(figure.caption in captions for figure in figures)
    assert findings.methods(ds) in (folder / "methods.txt").read_text()
    assert all(one.message in (folder / "results.txt").read_text() for one in ds.nbboot.cautions)

    def digits(rows):
        return [[re.sub(r"\W", "", cell) for cell in row] for row in rows]

    soup = BeautifulSoup("".join(piece for piece in page if isinstance(piece, str)), "html.parser")
    tables = [digits([c.text for c in r(["th", "td"])] for r in t("tr")) for t in soup("table")]
    assert sorted(digits(rows_of(f.read_bytes())) for f in folder.glob("*.csv")) == sorted(tables)
    assert (folder / "tripod-ai.txt").exists() == (path.stem == "v3-classes")


def test_figures_are_fit_for_print_and_names_stay_text(tmp_path):
    frame = pd.DataFrame({"x": range(30), AWKWARD: np.arange(30.0) % 7, "É": np.arange(30.0) ** 2})
    tree = nbboot.select(nbboot.Polynomial([1, 2]), frame, [AWKWARD, "É"], rng=0, progress=False)
    folder = tree.nbboot.export(tmp_path)
    assert all(re.fullmatch(r"(1-b-e|2-e)-[a-z0-9-]+\.[a-z]{3}", name) for name in shown(folder))
    with Image.open(min(folder.glob("2-*.png"))) as image:
        assert image.mode == "RGB" and image.getpixel((0, 0)) == (255, 255, 255)
        assert round(image.info["dpi"][0]) == 300 and image.width > 1900
    assert AWKWARD in "".join(ElementTree.parse(min(folder.glob("1-*.svg"))).getroot().itertext())


@pytest.mark.usefixtures("undrawn")
def test_a_small_class_is_shown_only_on_request_and_leaves_with_the_next_export(table, tmp_path):
    rare = table.assign(site=["Zanzibar"] * 3 + list(table["site"][3:]))
    ds = nbboot.select(nbboot.Logistic([1.0]), rare, "site", rng=0, progress=False)

    def names_it(**options):
        files = ds.nbboot.export(tmp_path, **options).iterdir()
        return [file for file in files if b"Zanzibar" in file.read_bytes()]

    telling = names_it(show_rows=True)
    assert {stat.S_IMODE(file.stat().st_mode) for file in telling} == {0o600}
    assert not names_it()


def test_only_its_own_unedited_files_are_replaced_or_removed(tmp_path):
    write_folder(tmp_path, {"kept": b"1", "stale": b"1", "edited": b"1"}, ANYONE)
    for name in ("edited", "mine"):
        (tmp_path / name).write_text("my work")
    (tmp_path / "link").symlink_to("absent")
    for name in ("edited", "mine", "link"):
        with pytest.raises(nbboot.InputError, match=name):
            write_folder(tmp_path, {"kept": b"2", name: b"2"}, ANYONE)
    assert (tmp_path / "kept").read_text() == (tmp_path / "stale").read_text() == "1"
    write_folder(tmp_path, {"kept": b"2"}, ANYONE)
    found = {name: (tmp_path / name).read_text() for name in shown(tmp_path) - {"link"}}
    assert found == {"kept": "2", "edited": "my work", "mine": "my work"}
    with pytest.raises(nbboot.InputError, match="is a file"):
        write_folder(tmp_path / "mine" / "inner", {}, ANYONE)


def test_a_spreadsheet_finds_numbers_and_no_formula():
    cells = [["=A1", "-1,234.5", "-0.5 (-0.9 to 1e-5)"]]
    assert rows_of(table_as_csv("abc", cells))[1] == [
        "'=A1",
        "-1234.5",
        "\u22120.5 (\u22120.9 to 1e-5)",
    ]
    with speaking(ENGLISH._replace(locale=Locale("es"))):
        content = table_as_csv(["Año", "b", "c"], [["x,=A1,y", "-12.345,6", "-0,5 (-0,9 a 0,1)"]])
        assert rows_of(table_as_csv("abc", [["label", "0.500", "1.5"]]), ";")[1][1:] == [
            "0.500",
            "1.5",
        ]
    assert content.startswith(b"\xef\xbb\xbf")
    assert rows_of(content, ";")[1] == ["x,'=A1,y", "-12345,6", "\u22120,5 (\u22120,9 a 0,1)"]


@pytest.mark.usefixtures("undrawn")
def test_the_checklist_follows_the_result(table, tmp_path):
    def standing(ds, items=("12a", "14", "17", "20c", "23a")):
        text = (ds.nbboot.export(tmp_path) / "tripod-ai.txt").read_text()
        assert set(re.findall(r"[\w-]+\.(?:png|csv|txt)", text)) <= shown(tmp_path)
        codes = {heading: code for code, heading in tripod._HEADINGS.items()}
        lists = [part.partition("\n") for part in text.split("\n\n")]
        found = {n: codes[h] for h, _, rest in lists for n in re.findall(r"(?m)^(\d+\w?)\. ", rest)}
        assert len(found) == 52 and {int(n.rstrip("abcdefg")) for n in found} == {*range(1, 28)}
        return [found[item] for item in items]

    model = nbboot.Logistic([1.0])
    ds = nbboot.validate(model, table[:60], "ill", by="site", **QUICK)
    assert standing(ds) == ["covered", "partly", "author", "other", "covered"]
    tested = nbboot.final_model(ds).evaluate(table[60:], "ill")
    assert standing(tested) == ["other", "author", "author", "partly", "partly"]
    mended = nbboot.final_model(ds).recalibrate(table[60:], "ill").evaluate(table[:60], "ill")
    assert standing(tested, ["12f", "24"]) == ["author", "author"]
    assert standing(mended, ["12f", "24"]) == ["partly", "partly"]
    compared = nbboot.compare(
        {"a": model, "b": nbboot.Logistic([9.0])},
        table,
        "ill",
        folds=3,
        repeats=1,
        rng=0,
        progress=False,
    )
    assert standing(compared, ["12c", "23a"]) == ["author", "partly"]
    chosen = nbboot.select(model, table, "ill", rng=0, progress=False)
    assert standing(chosen) == ["covered", "author", "author", "other", "author"]


@pytest.mark.usefixtures("undrawn")
def test_a_command_exports_and_refuses_a_bad_folder_before_it_runs(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.to_csv("t.csv", index=False)
    nbboot.select(nbboot.Linear(), table[:60], "x", rng=0, progress=False).nbboot.save("r.nc")
    words = ["evaluate", "r.nc", "t.csv", "--static", "--export"]
    assert isinstance(
        CliRunner().invoke(cli.commands, [*words, "t.csv"]).exception, nbboot.InputError
    )
    assert shown(tmp_path) == {"r.nc", "t.csv"}
    CliRunner().invoke(cli.commands, [*words, "paper"], catch_exceptions=False)
    assert {"methods.txt", "table-01-error.csv"} <= shown(tmp_path / "paper")


def test_each_run_of_a_batch_has_a_folder_of_its_own(tmp_path):
    runs = (
        '[[run]]\nname = "a"\ntable = "t.csv"\ntarget = "y"\nexport = "paper"\ngrid.seed = [1, 2]'
    )
    (tmp_path / "runs.toml").write_text(runs)
    jobs = read_jobs(tmp_path / "runs.toml", tmp_path)
    assert [job.run.export for job in jobs] == ["paper/a-1", "paper/a-2"]


@pytest.mark.usefixtures("undrawn")
def test_each_caption_of_a_series_explains_its_marks(tmp_path):
    folder = nbboot.load(FOLDER / "v3-classes.nc").nbboot.export(tmp_path)
    captions = (folder / "captions.txt").read_text().split("\n\n")
    series = [caption for caption in captions if "local-error" in caption]
    assert len(series) > 1 and all("The dashed line" in caption for caption in series)
