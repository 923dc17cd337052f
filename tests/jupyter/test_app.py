import io
import threading
from dataclasses import dataclass, replace
from types import SimpleNamespace

import ipywidgets as widgets
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from bs4 import BeautifulSoup

import nbboot
from nbboot.analyses.options import Control, column, columns, option
from nbboot.checks import arguments, limits
from nbboot.engine import progress
from nbboot.jupyter.app import controls, form, labels
from nbboot.jupyter.app.labels import with_labels
from nbboot.options.validation import ValidationRun
from nbboot.present import findings
from nbboot.present.result import Result
from nbboot.report import page
from tests.final.test_outcomes import policies
from tests.jupyter.examples import HOSTILE, NAMES, family, labelled, mixed, sine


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
    assert text(app).count(with_labels(ungrouped)) == 1 and "'ward'" in ungrouped
    header, first = (row.select("th, td") for row in html(app).select(".nbboot-rows tr")[:2])
    assert first[[cell.text for cell in header].index("probability_of")].text == "<b>$1$"
    app.control("Save predictions").click()
    file = tmp_path / "new-predictions.csv"
    file.write_text(edited := f"{file.read_text()}Checked\n")
    app.control("Save predictions").click()
    assert "edited since" in text(app) and file.read_text() == edited


@pytest.mark.usefixtures("_short_pages")
def test_scoring_a_count_needs_its_exposure():
    app, new = nbboot.app(policies(60)), policies(40, seed=1)
    final = nbboot.final_model(run(app, Target="claims", Exposure="held", Family="poisson"))
    score(app, "new.csv", new)
    app.control("Save predictions").click()
    written = pd.read_csv("new-predictions.csv")
    np.testing.assert_allclose(written.prediction, final.predict(new), rtol=1e-4)
    assert app.control("Save test report")
    score(app, "new.csv", new.drop(columns="held"))
    assert "each row's exposure" in text(app)


def test_a_failed_run_is_explained_and_clears_the_earlier_result():
    app = nbboot.app(sine())
    assert run(app) is not None
    assert run(app, Holdout="lots") is None
    assert "“Holdout: lots”" in text(app) and not app.panels()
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
    assert "as “Event”" in text(app) and app.roles.buttons["patient"].value == "groups"
    app.roles.buttons["censored"].value = "left_out"
    assert "as “Event”" not in text(app) and "20 groups" in text(app)
    app.roles.buttons["patient"].value = "left_out"
    assert Result(run(app)).settings["groups"] is None


def test_every_role_that_is_offered_is_taken_or_explained():
    rng = np.random.default_rng(0)
    table = sine().assign(id=range(40), county=rng.integers(4, size=40), kind=[*"ab"] * 20)
    app = nbboot.app(table[["id", "county", "kind", "x", "y"]])
    assert "input" not in app.roles.buttons["county"].options.values()
    for name in ("id", "county", "kind"):
        buttons = app.roles.buttons[name]
        offered = [one for one in buttons.options.values() if one not in ("target", "time")]
        for choice in offered * 2:
            buttons.value = choice
            assert buttons.value == choice, name
    app.roles.buttons["y"].value = "input"
    assert app.roles.buttons["y"].value == "target" and "make another column" in text(app)


def test_another_sheet_withdraws_the_scores_of_the_last():
    app, book = nbboot.app(sine()), workbook(First=sine(5), Second=sine(7))
    run(app)
    upload(app, "book.xlsx", book, "Upload second")
    app.control("Score").click()
    [scoring] = [one for one in family(app) if hasattr(one, "reader")]
    scoring.reader.controls["sheet"].value = "Second"
    with pytest.raises(nbboot.InputError):
        app.control("Save predictions")
    app.control("Score").click()
    app.control("Save predictions").click()
    assert len(pd.read_csv("book-predictions.csv")) == 7
    score(app, "next.csv", sine(9))
    assert "Predicted 9 rows" in text(app)


def test_no_answer_reaches_the_next_file_unseen():
    app, book = nbboot.app(), workbook(First=sine(), Second=sine(30))
    upload(app, "book.xlsx", book)
    assert app.form.folded.titles == ("More options",)
    answer(app, {"Sheet": "Second", "Decimal": ",", "Keep codes": True, "Holdout": "0.3"})
    upload(app, "book.xlsx", book)
    assert "30 rows" in text(app)
    upload(app, "next.csv", sine().to_csv(index=False).encode())
    assert "40 rows" in text(app) and app.form.reader.answers() == {}
    assert app.form.folded.titles == ("More options (in use: Holdout)",)


def test_a_path_can_be_tried_again():
    app = nbboot.app("late.csv")
    assert app.control("Run").disabled
    sine().to_csv("late.csv", index=False)
    app.control("Open").click()
    assert "40 rows" in text(app) and not app.control("Run").disabled


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ('Say decimal="," (--decimal ,).', "Say “Decimal: Comma”."),
        ("Pass header_row=2 (--header-row 2).", "Pass “Header row: 2”."),
        ("sheet=NAME (--sheet NAME) picks another.", "“Sheet” picks another."),
        ("Leave header_row out.", "Leave “Header row” out."),
        ("keep_codes=True (--keep-codes) keeps it.", "“Keep codes” keeps it."),
        ("Use --no-groups (groups=False).", "Use “Rows are independent”."),
        ("Or give groups=False.", "Or give “Rows are independent”."),
        ("Name it in inputs (--inputs).", "Name it in “Inputs”."),
        ("With --exclude (exclude=).", "With “Leave out”."),
        (
            "It's left out (--inputs overrides it).",
            "It's left out (“Inputs” overrides it).",
        ),
        ("Use nbboot.Auto() or --model auto.", "Use “Family: Auto”."),
        ("Use task='classification', or --task classification.", "Use “Task: Classification”."),
        ("output='a.txt' is not a page.", "'a.txt' is not a page."),
        ("holdout=0.9 leaves 4 rows.", "“Holdout: 0.9” leaves 4 rows."),
        ("costs only applies to two classes.", "“Costs” only applies to two classes."),
        ("Use nbboot.Logistic() (--model logistic).", "Use “Family: Logistic”."),
        ('sheet="NAME" (--sheet NAME) picks another.', "“Sheet” picks another."),
        ("time.csv has no rows.", "time.csv has no rows."),
        ("So leave --time out.", "So leave “Time” out."),
        ("inputs=['a', 'b'] is empty.", "“Inputs: ['a', 'b']” is empty."),
        ("Give 'a', or --inputs.", "Give 'a', or “Inputs”."),
        ("Try --n-jobs -1 or max_depth=2.", "Try --n-jobs -1 or max_depth=2."),
        ("'time=3' and 'a --sheet' are columns.", "'time=3' and 'a --sheet' are columns."),
    ],
)
def test_an_option_is_called_by_its_control(message, reworded):
    assert with_labels(message) == reworded


def test_a_declaration_is_enough_for_a_control_and_its_name_in_messages(monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class Wider(ValidationRun):
        target: tuple[str, ...] = columns("What to predict.", Control("Targets"))
        ward: str | None = column("The ward.", Control("Clinic"))
        rank_order: tuple[str, ...] = option(
            arguments.texts, "A,B", "Labels, not columns.", (), control=Control("Order")
        )

    for module in (form, labels):
        monkeypatch.setattr(module, "ValidationRun", Wider)
    questions = form.Form()
    questions.offer(sine().assign(z=0))
    assert questions.run("t.csv").target == ("z",)
    for name, value in {"target": ["y", "z"], "ward": "x", "rank_order": "low,high"}.items():
        questions.controls[name].value = value
    questions.offer(sine())
    run = questions.run("t.csv")
    assert (run.target, run.ward, run.rank_order) == (("y",), "x", ("low,high",))
    assert form.reading_for(replace(run, inputs=("z",)), [])["columns"] == ["z", "y", "x"]
    said = with_labels("ward='x' needs --rank-order (rank_order=), and --target too.")
    assert said == "“Clinic: x” needs “Order”, and “Targets” too."


@pytest.mark.parametrize(
    ("answers", "problem"),
    [
        ({"Costs": "1,5"}, "“Costs” only applies"),
        ({"Groups": "y"}, "“Groups: y” is also the target"),
        ({"Family": "ridge", "Levels": "-1"}, "“Levels: -1” does not suit ridge: -1 is"),
    ],
)
def test_a_refusal_names_the_control_and_no_argument(answers, problem):
    app = nbboot.app(sine())
    assert run(app, **answers) is None and problem in text(app)


def test_problems_and_verdicts_name_controls_which_are_then_in_sight():
    app = nbboot.app()
    rows = "".join(f"{n};{n + 1},250;{n % 7}\n" for n in range(20))
    upload(app, "rows.csv", f"id;<b>x;y\n{rows}".replace(";", "\t").encode())
    assert app.form.folded.selected_index is None and run(app) is None
    assert "“Decimal: Comma”" in text(app) and app.form.folded.selected_index == 0
    assert "<b>x" in html(app).select_one("[role=alert]").text
    assert run(app, Decimal=",") is not None and "--" not in text(app).replace("var(--", "")


def test_the_time_left_is_shown_while_it_runs(monkeypatch):
    now = SimpleNamespace(seconds=0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: now.seconds))
    shown = []

    def work(advance):
        for now.seconds, done in ((50, 10), (110, 20), (580, 99)):
            advance(done, 100)
            shown.append(text(task).strip())
        return lambda: None

    task = controls.Task("Run", lambda: work)
    task.allow(True)
    task.start.click()
    assert shown == ["Working ...", "Time left: about 8 minutes.", "Time left: about 6 seconds."]
    assert not text(task).strip()


def test_a_run_that_waits_for_another_says_so_and_can_stop_it(monkeypatch, request):
    monkeypatch.setattr(controls, "is_watched", lambda: True)
    started, finished = threading.Event(), threading.Event()
    request.addfinalizer(finished.set)

    def endless(advance):
        started.set()
        while not finished.wait(0.01):
            advance(1, 2)

    first = controls.Task("Run", lambda: endless)
    second = controls.Task("Run", lambda: lambda _: finished.set)
    for task in (first, second):
        task.allow(True)
        task.start.click()
        assert started.wait(60)
    assert "Waiting" in text(second) and second.stop_other.layout.display is None
    second.stop_other.click()
    assert finished.wait(60) and "Stopped." in text(first)


@pytest.mark.parametrize("picks", [{}, {"Inputs": ["x"]}, {"Leave out": ["site"]}])
def test_each_group_is_scored_by_itself(picks):
    table = sine().assign(site=[*"ab"] * 20)
    table.to_csv("rows.csv", index=False)
    app = nbboot.app("rows.csv")
    ds = run(app, Target="y", **{"Score by": "site"}, **picks)
    assert ds.subgroup.values.tolist() == ["a", "b"] and ds.sizes["input"] == 2 - len(picks)
    assert_repeats(app)


def test_the_result_is_saved_and_never_over_anothers_file(tmp_path):
    xr.Dataset({"rain": ("day", [1, 2])}).to_netcdf("weather.nc", engine="h5netcdf")
    weather, app = (tmp_path / "weather.nc").read_bytes(), nbboot.app(sine())
    first = run(app)
    app.control("Save result").click()
    run(app, Target="x")
    app.control("Save result").click()
    assert "already exists" in text(app)
    xr.testing.assert_identical(nbboot.load("table-result.nc"), first)
    refused = {"weather": "as its own result", "a.csv": "ends in .nc", "no/a.nc": "does not exist"}
    for name, message in refused.items():
        app.control("Result file").value = name
        app.control("Save result").click()
        assert message in text(app) and "path=" not in text(app)
    assert (tmp_path / "weather.nc").read_bytes() == weather


def test_costs_and_a_good_enough_error_are_as_in_a_magic(shell):
    shell.push({"cases": labelled(["kept", "left"])})
    app = nbboot.app(shell.user_ns["cases"])
    assert run(app, Family="logistic", Costs="5") is None and "“Costs: 5”" in text(app)
    ds = run(app, Family="logistic", Costs="1, 5", Positive="kept", **{"Good enough": "0.9"})
    settings = Result(ds).settings
    assert settings["costs"] == {"false_positive": 1, "false_negative": 5}
    assert settings["good_enough"] == 0.9 and settings["threshold"] == pytest.approx(1 / 6)
    flags = "--model logistic --replicates 20 --costs 1,5 --good-enough 0.9 --positive kept"
    xr.testing.assert_equal(ds, shell.run_line_magic("validate", f"cases --target y {flags}"))
    assert_repeats(app, cases=shell.user_ns["cases"])
