import io
import threading

import ipywidgets as widgets
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from bs4 import BeautifulSoup

import nbboot
from nbboot.checks import limits
from nbboot.jupyter.app import controls
from nbboot.present import findings
from nbboot.present.result import Result
from nbboot.report import page
from tests.jupyter.examples import HOSTILE, NAMES, family, mixed, sine


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def _short_pages(monkeypatch):
    """The heading alone: charts are slow to draw, and no concern of the file's name."""
    whole = page.outputs
    monkeypatch.setattr(page, "outputs", lambda *about: [next(whole(*about))])


def html(app):
    markup = "".join(w.value for w in family(app) if isinstance(w, widgets.HTML))
    return BeautifulSoup(markup, "html.parser")


def text(app):
    return html(app).text


def title(ds):
    return findings.title(Result(ds))


def upload(app, name, content, label="Upload"):
    app.control(label).value = [{"name": name, "content": content}]


def answer(app, answers):
    for name, value in answers.items():
        app.control(name).value = value


def run(app, **answers):
    answer(app, {"Resamples": "20", "Family": "linear"} | answers)
    app.control("Run").click()
    return app.result


def assert_repeats(app, **variables):
    assert html(app).pre.text == app.line
    xr.testing.assert_equal(eval(app.line, {"nbboot": nbboot, **variables}), app.result)


def workbook(**sheets):
    with pd.ExcelWriter(file := io.BytesIO()) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False)
    return file.getvalue()


def test_the_line_repeats_a_run_on_an_expression(shell):
    shell.run_cell("import nbboot\napp = nbboot.app(table.sample(30))")
    run(shell.user_ns["app"])
    assert shell.user_ns["app"].result.sizes["point"] == 30
    assert_repeats(shell.user_ns["app"], table=sine())


def test_the_line_names_a_variable_only_while_it_holds_the_table(shell):
    shell.push({"rows": mixed()})
    app = nbboot.app(shell.user_ns["rows"])
    ds = run(app, Family="ridge", Population="smoothed", Inputs=[NAMES["x"], NAMES["g"], HOSTILE])
    assert ds.input.values.tolist() == [NAMES["x"], NAMES["g"]] and ", rows, " in app.line
    assert_repeats(app, rows=mixed())
    shell.user_ns["rows"].loc[0, HOSTILE] = 99
    run(app)
    assert_repeats(app, rows=shell.user_ns["rows"])


def test_the_line_repeats_a_run_on_an_upload_whatever_file_has_its_name(tmp_path):
    sine(20).to_csv(tmp_path / "it's.csv", index=False)
    app = nbboot.app()
    assert app.control("Run").disabled and app.control("Family").value == "auto"
    upload(app, "it's.csv", sine().to_csv(index=False, sep=";", decimal=",").encode())
    assert "40 rows and 2 columns" in text(app)
    ds = run(app, Family="spline", Levels="1..3", Decimal=",")
    np.testing.assert_allclose(ds.y, sine().y)
    upload(nbboot.app(), "it's.csv", b"x,y\n1,2\n")
    assert_repeats(app)
    assert [file.name for file in tmp_path.iterdir()] == ["it's.csv"]


@pytest.mark.parametrize("call", ["table('0a')", "upload('a.csv', '0a')"])
def test_a_line_from_another_kernel_says_what_to_do(call):
    nbboot.app(sine())
    with pytest.raises(nbboot.InputError, match="in the place of this call"):
        eval(f"nbboot.jupyter.app.held.{call}")


def test_groups_gaps_and_codes_are_as_on_the_command_line(shell):
    table = sine().assign(plot=[f"1.{place % 10 + 1}" for place in range(40)])
    table.loc[:2, "x"], table.loc[3:4, "x"] = -999, np.nan
    table.to_csv("rows.csv", index=False)
    app = nbboot.app("rows.csv")
    flags = "rows.csv --target y --model linear --replicates 20 --groups plot --missing drop"
    for keeps, rows in ((False, 35), (True, 38)):
        ds = run(app, Target="y", Groups="plot", Missing="drop", **{"Keep codes": keeps})
        assert ds.sizes["point"] == rows and "text=['plot']" in app.line
        same = shell.run_line_magic("validate", f"{flags} --keep-codes" if keeps else flags)
        xr.testing.assert_equal(ds, same)
    assert_repeats(app)


def test_time_orders_the_rows_of_a_file():
    mixed().to_csv("rows.csv", index=False)
    app = nbboot.app("rows.csv")
    run(app, Time="day", Inputs=[NAMES["x"]])
    assert app.line.count("time='day'") == 2
    assert_repeats(app)


@pytest.mark.usefixtures("_short_pages")
def test_saving_asks_before_it_replaces_another_runs_page(tmp_path):
    sine().to_csv(tmp_path / "rows.csv", index=False)
    app, saved = nbboot.app(tmp_path / "rows.csv"), tmp_path / "rows-report.html"
    run(app)
    for _ in range(2):
        app.control("Save report").click()
        assert "Saved" in text(app)
    first = saved.read_text()
    run(app, Target="x")
    for _ in range(2):
        app.control("Save report").click()
        assert "already exists" in text(app) and saved.read_text() == first
    app.control("Replace it").click()
    assert BeautifulSoup(saved.read_text(), "html.parser").h1.text == title(app.result)


@pytest.mark.usefixtures("_short_pages")
def test_the_name_of_a_saved_page(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "mine.html").write_text("mine")
    app = nbboot.app()
    upload(app, "v1.2.csv", sine().to_csv(index=False).encode())
    run(app)
    refused = {"a.csv": "ends in .html", "no/a.html": "does not exist", "mine": "did not write it"}
    for name, message in (dict.fromkeys([" ", "out"], "Saved") | refused).items():
        app.control("Save as").value = name
        app.control("Save report").click()
        assert message in text(app)
    pages = {file.relative_to(tmp_path).as_posix() for file in tmp_path.rglob("*.html")}
    assert pages == {"v1.2-report.html", "out/v1.2-report.html", "mine.html"}


def test_a_saved_page_names_no_folder(tmp_path):
    sine().to_csv(tmp_path / "rows.csv", index=False)
    app = nbboot.app(tmp_path / "rows.csv")
    run(app)
    app.control("Save report").click()
    assert tmp_path.name not in (tmp_path / "rows-report.html").read_text()


@pytest.mark.parametrize(
    ("table", "message"), [("absent.csv", "cannot be read"), (np.zeros((2, 2, 2)), "3 dimensions")]
)
def test_a_bad_table_is_explained(table, message):
    app = nbboot.app(table)
    assert message in text(app) and app.control("Run").disabled


@pytest.mark.parametrize(("label", "typo"), [("Sheet", "Frist"), ("Header row", "3")])
def test_a_typo_keeps_every_choice(label, typo):
    app = nbboot.app()
    upload(app, "book.xlsx", workbook(First=mixed()))
    picks = {"Target": NAMES["x"], "Groups": NAMES["g"], "Time": "day", "Inputs": (NAMES["z"],)}
    answer(app, picks | {label: typo})
    assert "60 rows" not in text(app)
    assert label != "Sheet" or app.control("Run").disabled
    app.control(label).value = ""
    assert {name: app.control(name).value for name in picks} == picks
    assert not app.control("Run").disabled


def test_a_new_table_clears_the_last_result():
    app, book = nbboot.app(sine()), workbook(First=sine(), Second=sine(30))
    changes = [
        lambda: upload(app, "book.xlsx", book),
        lambda: answer(app, {"Sheet": "Second"}),
        lambda: upload(app, "empty.csv", b""),
    ]
    for change in changes:
        heading = title(run(app))
        assert heading in text(app)
        change()
        assert app.result is None and heading not in text(app) and not app.panels()
    assert app.control("Run").disabled


def test_an_upload_past_the_limit_is_refused_at_its_first_piece(monkeypatch):
    app, replies = nbboot.app(sine()), []
    line = app.control("Upload").line
    monkeypatch.setattr(line, "send", replies.append)
    piece = {"transfer": 1, "name": "big.csv", "size": limits.MAX_FILE_BYTES + 1, "start": 0}
    line._handle_custom_msg(piece, [b"x,y"])
    assert "'big.csv' is over 500 MB" in text(app) and app.control("Run").disabled
    assert replies == [{"transfer": 1, "more": False}]


def score(app, name, table):
    upload(app, name, table.to_csv(index=False).encode(), "Upload second")
    app.control("Score").click()


def test_a_second_table_gets_the_final_models_predictions(tmp_path):
    app, new = nbboot.app(sine()), pd.DataFrame({"who": ["=1+1", "b"], "x": [1.5, 9]})
    expected = nbboot.final_model(run(app)).predict_interval(new)
    score(app, "new.csv", new.drop(columns="x"))
    assert "no column 'x'" in text(app)
    score(app, "new.csv", new)
    assert "Predicted 2 rows" in text(app) and "extrapolated: 1." in text(app)
    shown = [float(cell.text) for cell in html(app).select("th + td")]
    np.testing.assert_allclose(shown, expected.prediction, rtol=1e-4)
    app.control("Save predictions").click()
    saved = pd.read_csv(tmp_path / "new-predictions.csv")
    pd.testing.assert_frame_equal(saved[expected.columns], expected)
    assert saved.who.tolist() == ["'=1+1", "b"] and len(html(app).select(".nbboot-card")) == 1


@pytest.mark.usefixtures("_short_pages")
def test_a_second_table_with_the_target_tests_the_model(tmp_path):
    app, later = nbboot.app(sine()), sine(30).assign(y=lambda table: table.y + 1)
    later.to_csv("later.csv", index=False)
    expected = nbboot.final_model(run(app)).evaluate(later, "y")
    app.control("Second path").value = "later.csv"
    app.control("Score").click()
    assert expected.nbboot.verdict().splitlines()[0] in text(app)
    app.control("Save test report").click()
    assert (tmp_path / "later-evaluate.html").exists()
    score(app, "blank.csv", later.assign(y=np.nan))
    assert "Predicted 30 rows" in text(app) and "could not be tested" in text(app)


@pytest.mark.usefixtures("_short_pages")
def test_scoring_names_the_class_and_the_lack_of_groups_and_keeps_edits(tmp_path):
    table = sine(40).assign(
        y=lambda rows: np.where(rows.y > 0, "<b>$1$", "0"), ward=[*"abcdefgh"] * 5
    )
    app = nbboot.app(table)
    final = nbboot.final_model(run(app, Target="y", Groups="ward", Family="logistic"))
    cautions = final.evaluate(table.drop(columns="ward"), "y").nbboot.cautions
    [ungrouped] = [one.message for one in cautions if one.code == "taken_as_independent"]
    score(app, "new.csv", table.rename(columns={"ward": "WARD"}))
    assert ungrouped not in text(app)
    score(app, "new.csv", table.drop(columns="ward"))
    assert text(app).count(ungrouped) == 1 and "'ward'" in ungrouped
    header, first = (row.select("th, td") for row in html(app).select(".nbboot-rows tr")[:2])
    assert first[[cell.text for cell in header].index("probability_of")].text == "<b>$1$"
    app.control("Save predictions").click()
    file = tmp_path / "new-predictions.csv"
    file.write_text(edited := f"{file.read_text()}Checked\n")
    app.control("Save predictions").click()
    assert "edited since" in text(app) and file.read_text() == edited


def test_a_failed_run_is_explained_and_clears_the_earlier_result():
    app = nbboot.app(sine())
    assert run(app) is not None
    assert run(app, Holdout="lots") is None
    assert "holdout='lots'" in text(app) and not app.panels()
    assert run(app, Holdout="") is not None and "lots" not in text(app)


@pytest.mark.parametrize("ending", ["Stop", "a new table"])
def test_a_run_ends_at_its_next_batch_of_fits_and_shows_nothing(monkeypatch, ending):
    monkeypatch.setattr(controls, "is_watched", lambda: True)
    app, threads = nbboot.app(sine()), []
    fitting, ended = threading.Event(), threading.Event()

    def hold(_):
        threads.append(threading.current_thread())
        fitting.set()
        ended.wait(60)

    app.task.bar.observe(hold, "value")
    run(app, Family="spline")
    assert fitting.wait(60) and app.control("Run").disabled
    app.control("Stop").click() if ending == "Stop" else upload(app, "a.csv", b"a,b\n1,2\n3,4\n")
    assert ("Stopped." in text(app)) == (ending == "Stop") and not app.control("Run").disabled
    ended.set()
    threads[0].join(60)
    assert len(threads) == 1 and not threads[0].is_alive() and app.result is None


def test_one_click_changes_what_a_column_is_taken_for():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": range(40), "soil": rng.integers(3, size=40)})
    table = table.assign(x=rng.normal(size=40), z=rng.normal(size=40), y=rng.normal(size=40))
    app = nbboot.app(table)
    buttons = app.roles.buttons

    def shown():
        return [row.value for row in buttons.values()]

    assert shown() == ["left_out", "input", "input", "input", "target"]
    for name, choice in {"soil": "category", "z": "left_out", "id": "input"}.items():
        buttons[name].value = choice
    assert shown() == ["input", "category", "input", "left_out", "target"]
    inputs = Result(run(app)).facts["inputs"]
    assert {item["name"]: bool(item["categories"]) for item in inputs} == {
        "id": False,
        "soil": True,
        "x": False,
    }
    assert_repeats(app, table=table)
    buttons["x"].value = "target"
    assert app.control("Target").value == "x" and shown().count("target") == 1


def test_the_table_of_roles_shows_a_stop_and_the_subjects_before_the_run():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"patient": np.arange(40) // 2, "censored": [0, 1] * 20})
    app = nbboot.app(table.assign(x=rng.normal(size=40), months=rng.exponential(9, 40)))
    assert "--event" in text(app) and app.roles.buttons["patient"].value == "groups"
    app.roles.buttons["censored"].value = "left_out"
    assert "--event" not in text(app) and "20 groups" in text(app)
    app.roles.buttons["patient"].value = "left_out"
    assert Result(run(app)).settings["groups"] is None
