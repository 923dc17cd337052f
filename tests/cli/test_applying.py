"""`nbboot predict` and `nbboot evaluate`."""

import csv
import io
import json
import stat
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error

import nbboot
from nbboot.models.forest import ForestRegressor
from nbboot.words.notes import note
from tests.final.conftest import FEW, make_table

SITES = {"north": "1.1", "south": "1.10", "west": "NA"}


def page_of(name):
    return BeautifulSoup(Path(name).read_text(encoding="utf-8"), "html.parser")


def coded_sites(rows, seed):
    table = make_table(rows, seed)
    return table.assign(site=table["site"].map(SITES), effect=table["effect"] - 30)


@pytest.fixture(scope="module")
def result():
    return nbboot.validate(nbboot.Linear(), coded_sites(60, 0), "effect", replicates=4, **FEW)


@pytest.fixture
def predict(command, result):
    result.nbboot.save("fit.nc")

    def run(text, *more):
        Path("new.csv").write_text(text, encoding="utf-8")
        done = command("predict", "fit.nc", "new.csv", *more)
        if not done.code:
            with Path("new-predictions.csv").open(encoding="utf-8-sig", newline="") as file:
                done.rows = list(csv.reader(file))
        return done

    return run


def expected(result, confidence=0.95, **columns):
    return nbboot.final_model(result).predict_interval(pd.DataFrame(columns), confidence)


def test_every_row_and_cell_comes_out_beside_its_prediction(predict, result):
    text = "id;site;age;dose;lower;blank\n007;1.10;30;2,5;é;\n008;NA;40;-999;b;\n009;1.1;999;;c;\n"
    done = predict(text, "--confidence", "0.8")
    header, *rows = done.rows
    assert header[:6] == ["id", "site", "age", "dose", "lower_table", "blank"]
    assert header[6:] == ["prediction", "lower", "upper", "extrapolated"]
    assert [row[:5] for row in rows[:2]] == [
        ["007", "1.10", "30", "2.5", "é"],
        ["008", "NA", "40", "-999", "b"],
    ]
    wanted = expected(
        result, 0.8, site=["1.10", "NA", "1.1"], age=[30, 40, 999], dose=[2.5, np.nan, np.nan]
    )
    np.testing.assert_allclose(np.array(rows)[:, 6:9].astype(float), wanted.iloc[:, :3])
    assert [row[9] for row in rows] == ["False", "False", "True"]
    assert note("missing_code", column="dose", codes=["-999"], count=1, rows=3) in done.err


def test_other_numbers_with_decimal_commas_get_a_point_too(predict):
    header = "dose;age;site;effect;rooms;code\n"
    rows = predict(f"{header}2,5;30;NA;-1.204,5;1,2;1.100\n3;40;NA;;all;007\n").rows
    assert [row[3:6] for row in rows[1:]] == [["-1204.5", "1,2", "1.100"], ["", "all", "007"]]
    assert predict(f"{header}2.5;30;NA;1,204;1;1\n").rows[1][3] == "1,204"


def test_one_row_with_an_empty_input_is_predicted(predict, result):
    [_, row] = predict("dose,age,site\n,30,1.1\n").rows
    wanted = expected(result, site=["1.1"], age=[30], dose=[np.nan])
    assert float(row[3]) == pytest.approx(wanted["prediction"].item())


def test_a_total_is_kept_and_not_predicted(predict):
    lines = [f"case,{dose},30,1.1" for dose in range(1, 7)]
    rows = predict("\n".join(["name,dose,age,site", *lines, "Total,21,180,", *lines])).rows
    assert rows[7] == ["Total", "21", "180", "", "", "", "", ""] and rows[1:7] == rows[8:]


def test_formulas_stay_text_and_negative_numbers_stay_numbers(predict):
    cells = ["=1+1", "+x", "-x", "@x", "\tx", " =1", "-1+1", "-3.5", "-1e-3", "a;b=1"]
    lines = [f'1,30,1.1,"{cell}"' for cell in cells]
    header, *rows = predict("\n".join(["dose,age,site,=A1", *lines])).rows
    assert header[3] == "'=A1"
    assert [row[3] for row in rows] == [f"'{cell}" for cell in cells[:7]] + cells[7:]
    assert float(rows[0][4]) < 0
    assert '"a;b=1"' in Path("new-predictions.csv").read_text()


def test_a_renamed_column_is_named(predict, command):
    done = predict("dosage,age,site\n1,30,1.1\n")
    assert done.code == 2 and "no column 'dose'" in done.err and "'dosage'" in done.err
    predict("dose,age,site\n1,30,1.1\n")
    done = command("evaluate", "fit.nc", "new.csv")
    assert done.code == 2 and "no column 'effect'" in done.err


def test_no_output_replaces_an_input_or_somebody_elses_file(predict, command):
    text = "dose,age,site,effect\n1,30,1.1,2\n"
    assert predict(text).code == predict(text).code == 0
    Path("soft.csv").symlink_to("fit.nc")
    Path("hard.html").hardlink_to("new.csv")
    Path("other.csv").write_text(text)
    Path("other.html").write_text("<p>Mine</p>")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for name, table, output in [
        *(("predict", "new.csv", o) for o in ("new.csv", "fit.nc", "soft.csv", "other.csv")),
        *(("evaluate", "new.csv", o) for o in ("hard.html", "other.html", "fit.nc")),
        ("predict", "new-predictions.csv", "./new-predictions.csv"),
    ]:
        done = command(name, "fit.nc", table, "-o", output)
        assert done.code == 2 and "output" in done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_csv_is_no_more_open_than_the_table(predict):
    Path("new.csv").touch(0o600)
    predict("dose,age,site\n1,30,1.1\n")
    assert stat.S_IMODE(Path("new-predictions.csv").stat().st_mode) == 0o600


def test_a_forest_needs_nothing_and_your_own_model_is_named(command, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    table = make_table(20, gaps=False)[["dose", "effect"]]
    table.to_csv("new.csv", index=False)
    own = nbboot.select(nbboot.Sweep(Ridge(), "alpha", [9, 2]), table, "effect", **FEW)
    own.nbboot.save("own.nc")
    assert "--model module:object" in command("predict", "own.nc", "new.csv").err
    Path("handed.py").write_text("from sklearn.linear_model import Ridge\nmodel = Ridge()\n")
    assert command("predict", "own.nc", "new.csv", "--model", "handed:model").code == 0
    X, y = table[["dose"]], table["effect"]
    wanted = Ridge(own["chosen"].item()).fit(X, y).predict(X)
    np.testing.assert_allclose(pd.read_csv("new-predictions.csv")["prediction"], wanted)
    trees = nbboot.Sweep(ForestRegressor(n_estimators=2), "max_depth", [1, None])
    nbboot.select(trees, table, "effect", **FEW).nbboot.save("forest.nc")
    assert command("predict", "forest.nc", "new.csv").code == 0


def test_evaluate_gives_scikit_learns_figure_for_what_predict_wrote(predict, command, result):
    table = coded_sites(80, 1).assign(ward=[1, 2] * 40)
    predict(table.to_csv(index=False))
    done = command("evaluate", "fit.nc", "new.csv", "--by", "Ward", "--json", "--static")
    record, scored = json.loads(done.out), pd.read_csv("new-predictions.csv")
    error = root_mean_squared_error(scored["effect"], scored["prediction"])
    assert record["performance"]["rmse"]["estimate"] == pytest.approx(error)
    assert record["promised"]["rmse"]["estimate"] == result["performance"].sel(metric="rmse")
    assert (record["rows"], record["shifted"]) == (80, [])
    in_python = nbboot.final_model(result).evaluate(table, "effect", by="ward")
    assert record["verdict"] == in_python.nbboot.verdict()
    assert list(record["subgroups"]) == ["1", "2"]
    page = page_of("new-evaluate.html")
    assert [p.text for p in page.select("#verdict p")] == record["verdict"].splitlines()
    assert page.select_one("#methods code").text == "nbboot evaluate fit.nc new.csv --by Ward"


def test_predictions_that_were_edited_are_not_replaced(predict):
    text, file = "dose,age,site,note\n1,30,1.1,\n", Path("new-predictions.csv")
    assert predict(text).code == predict(f"{text}2,40,NA,\n").code == 0
    ours = file.read_text()
    for edited in (ours.replace("1.1,,", "1.1,ring her,"), f"{ours}Checked\n", ours[:-7] + "\n"):
        file.write_text(edited)
        done = predict(text)
        assert done.code == 2 and "edited since" in done.err and file.read_text() == edited
    file.unlink()
    assert predict(text).code == 0


@pytest.mark.parametrize(
    "names",
    [["min", "mean", "max"], ["a", "b", "Total"], ["Shell", "BP", "Eni", "Esso", "Q8", "Total"]],
)
def test_rows_that_only_have_the_name_of_a_summary_are_predicted(predict, result, names):
    doses, ages = range(1, len(names) + 1), [31, 45, 62, 28, 50, 39][: len(names)]
    table = pd.DataFrame({"case": names, "dose": doses, "age": ages, "site": "1.1"})
    _, *rows = predict(table.to_csv(index=False)).rows
    assert [row[0] for row in rows] == names
    np.testing.assert_allclose([float(r[4]) for r in rows], expected(result, **table)["prediction"])


@pytest.mark.parametrize(
    ("dose", "more"), [("2", ["--decimal", ","]), ("2,5", []), ("2,500", ["--decimal", ","])]
)
def test_every_number_means_in_the_predictions_what_it_meant_in_the_table(predict, dose, more):
    others = {
        "250.000": "250000",
        "1.250.000": "1250000",
        "250.000 €": "250000 €",
        "-12,50%": "-12.50%",
        "12.345.678.901.234.567,5": "12345678901234567.5",
        "31.01.2024": "31.01.2024",
        "18.30.00": "18.30.00",
        "1.10": "1.10",
        "600 123 456": "600 123 456",
        "Flat 1,5": "Flat 1,5",
    }
    if not more:
        del others["1.10"]  # which would leave the file's mark in doubt
    header = ";".join(f"price {number}" for number in range(len(others)))
    [_, row] = predict(f"dose;age;site;{header}\n{dose};30;NA;{';'.join(others)}\n", *more).rows
    assert row[:-4] == [dose.replace(",", "."), "30", "NA", *others.values()]


@pytest.mark.parametrize(("separator", "dose"), [(",", "2"), (",", "2.5"), (";", "2.5")])
def test_a_table_without_decimal_commas_keeps_its_other_cells(predict, separator, dose):
    others = {"host": "192.168.100.101", "answers": "1,3", "cost": "1,250"}
    table = pd.DataFrame([{"dose": dose, "age": 30, "site": "NA", **others}])
    done = predict(table.to_csv(index=False, sep=separator))
    assert done.rows[1][3:-4] == list(others.values()) and "--decimal" not in done.err


def test_a_code_keeps_its_points_among_decimal_commas(predict):
    done = predict("id;dose;age;site\n123.456.789;2,5;30;NA\n")
    assert done.rows[1][:2] == ["123.456.789", "2.5"]


def test_a_mark_that_nothing_settles_is_named_and_a_workbooks_number_stays(predict, command):
    done = predict("dose;age;site;price\n2;30;NA;250.000\n")
    assert done.rows[1][3] == "250.000" and note("copied_as_written", column="price") in done.err
    table = pd.DataFrame({"dose": ["2,5"], "age": 30, "site": "NA", "price": 1.234})
    table.to_excel("new.xlsx", index=False)
    assert command("predict", "fit.nc", "new.xlsx", "--decimal", ",").code == 0
    assert pd.read_csv("new-predictions.csv").loc[0, ["dose", "price"]].tolist() == [2.5, 1.234]


@pytest.mark.parametrize("cells", [["18.30.00", "07.15.00"], ["10.11.00"], ["18:30", ""]])
def test_times_of_day_are_predicted_however_few(command, cells):
    hours = np.arange(24.0)
    table = pd.DataFrame({"at": pd.to_timedelta(hours, unit="h"), "y": 3 * hours})
    nbboot.select(nbboot.Linear(), table, "y", **FEW).nbboot.save("fit.nc")
    Path("new.csv").write_text("at;n\n" + "".join(f"{cell};1\n" for cell in cells))
    assert command("predict", "fit.nc", "new.csv").code == 0
    written = pd.read_csv("new-predictions.csv", dtype={"at": str}, keep_default_na=False)
    assert written["at"].tolist() == cells
    assert written["prediction"][0] == pytest.approx(
        3 * int(cells[0][:2]) + int(cells[0][3:5]) / 20
    )


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_no_list_separator_finds_a_formula(predict, separator):
    notes = ["x;=1+1;y", "x\n=1+1", 'x;"=1+1";y', "x\t@A1\t", "x; +A1", "x\r\n-A1", "x;\uff1d1"]
    table = pd.DataFrame({"ID": 1, "dose": 1, "age": 30, "site": "1.1", "a;=1;b": notes})
    rows = predict(table.to_csv(index=False)).rows
    assert [row[4].replace("'", "") for row in rows[1:]] == [n.replace("\r", "") for n in notes]
    text = Path("new-predictions.csv").read_text(encoding="utf-8-sig")
    assert text.startswith('"ID",')
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
    acting = [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@\uff1d"))]
    assert all(np.isfinite(float(cell)) for cell in acting)


def test_the_class_of_a_probability_is_named_as_text(command):
    table = make_table(60, gaps=False)
    table = table[["dose"]].assign(made=np.where(table["effect"] > 26, "=1+1", "007"))
    result = nbboot.select(nbboot.Logistic(1), table, "made", **FEW)
    result.nbboot.save("fit.nc")
    Path("new.csv").write_text("dose,probability_of\n0,mine\n10,mine\n")
    assert command("predict", "fit.nc", "new.csv").code == 0
    written = pd.read_csv("new-predictions.csv", dtype={"prediction": str})
    assert written["prediction"].tolist() == ["007", "'=1+1"]
    assert written["probability_of"].tolist() == ["'=1+1"] * 2
    assert written["probability_of_table"].tolist() == ["mine"] * 2
    assert written["probability"][0] < 0.5 < written["probability"][1]


def test_a_slip_in_a_lone_label_is_mended_and_a_spare_separator_makes_no_column(command):
    table = make_table(60, gaps=False).replace("west", "Málaga")
    result = nbboot.select(nbboot.Linear(), table, "effect", **FEW)
    result.nbboot.save("fit.nc")
    Path("new.csv").write_text("dose,age,site,\n5,40,MA\u0301LAGA.,\n", encoding="utf-8")
    assert command("predict", "fit.nc", "new.csv").code == 0
    written = pd.read_csv("new-predictions.csv").iloc[:, 3:]
    pd.testing.assert_frame_equal(written, expected(result, dose=[5], age=[40], site=["Málaga"]))


def wards(seed):
    """Ten wards, whose codes would be five as numbers, and each of which misses in its own way."""
    table = make_table(80, seed, gaps=False)[["dose", "effect"]]
    codes = [f"{number}.1{zero}" for number in range(1, 6) for zero in ("", "0")]
    shift = np.repeat(np.random.default_rng(seed).normal(0, 8, 10), 8)
    days = pd.date_range("2024-01-01", periods=80)
    return table.assign(ward=np.repeat(codes, 8), day=days, effect=table["effect"] + shift)


@pytest.mark.parametrize(("role", "name"), [("groups", "ward"), ("time", "day")])
def test_evaluate_finds_the_validations_own_columns_or_says_that_it_did_not(command, role, name):
    used = ["dose", "effect", name]
    result = nbboot.select(nbboot.Linear(), wards(0)[used], "effect", **{role: name}, **FEW)
    result.nbboot.save("fit.nc")
    later = wards(1)[used].sample(frac=1, random_state=0)

    def evaluate(table):
        table.to_csv("new.csv", index=False, date_format="%d/%m/%Y")
        done = command("evaluate", "fit.nc", "new.csv", "--json", "--static")
        record = json.loads(done.out)
        return list(record["performance"]["rmse"].values())[1:], record["cautions"]

    given = {"groups": name} if role == "groups" else {}
    test = nbboot.final_model(result).evaluate(later, "effect", **given)
    bounds, said = evaluate(later.rename(columns={name: f" {name.upper()}"}))
    np.testing.assert_allclose(bounds, test["performance_interval"].sel(metric="rmse"))
    assert "taken_as_independent" not in said
    alone, said = evaluate(later.assign(**{name: np.nan}))
    assert "taken_as_independent" in said
    assert len(page_of("new-evaluate.html").select("[data-code=taken_as_independent]")) == 1
    assert np.ptp(alone) < np.ptp(bounds)


def test_show_rows_gives_the_owner_the_error_of_each_group(command):
    used = ["dose", "effect", "ward"]
    result = nbboot.select(nbboot.Linear(), wards(0)[used], "effect", groups="ward", **FEW)
    result.nbboot.save("fit.nc")
    wards(1).to_csv("new.csv", index=False)
    line = ("evaluate", "fit.nc", "new.csv", "--by", "ward", "--json", "--static")
    assert list(json.loads(command(*line).out)["subgroups"]) == ["(small groups)"]
    assert len(json.loads(command(*line, "--show-rows").out)["subgroups"]) == 10
    page = Path("new-evaluate.html")
    assert set(wards(1).ward) <= {head.text for head in page_of(page).select("th[scope=row]")}
    assert not page.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)
