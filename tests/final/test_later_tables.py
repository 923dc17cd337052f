"""A later table is read as the first one was, by the commands and in Python alike."""

import io
import pickle
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nbboot
from nbboot import InputError
from nbboot.options.applying import Evaluating
from nbboot.options.new_table import NewTable
from nbboot.present.result import Result
from nbboot.results.schema import add_facts, settings_of
from tests.final.conftest import FEW

CITIES = {1: "New York", 2: "São Paulo", 3: "Oslo"}
CODES = {city: code for code, city in CITIES.items()}
INPUTS = ["share", "km", "price", "day", "level", "city", "area"]


def cases(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "share": rng.integers(2, 99, rows),
            "km": rng.integers(10, 90, rows),
            "price": rng.choice([1500, 1250.5, 2000, 2750, 3000.25], rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 360, rows), "D"),
            "level": np.where(rng.random(rows) < 0.2, np.nan, rng.integers(1000, 9999, rows) / 1e3),
            "city": rng.choice(list(CODES), rows),
            "area": rng.choice(["07035", "10001", "00501"], rows),
        }
    )
    numbers = table.share + table.km + table.price / 50 + table.day.dt.day_of_year / 4
    labels = 20 * table.city.map(CODES) + table.area.astype(int) / 300
    return table.assign(y=(numbers + labels + 9 * table.level.fillna(0)).round(1))


def as_text(table, sep=",", comma=False, dates="%Y-%m-%d", thousands="", gap="", space=" "):
    def number(value):
        written = gap if np.isnan(value) else f"{value:{thousands}.10g}"
        return written.translate(str.maketrans(".,", ",.")) if comma else written

    cells = table.assign(
        share=table.share.astype(str) + "%",
        km=table.km.astype(str) + " km",
        day=table.day.dt.strftime(dates),
        city=table.city.str.replace(" ", space),
        **{name: table[name].map(number) for name in ("price", "level", "y")},
    )
    return cells.to_csv(index=False, sep=sep).encode()


def as_workbook(table, zeros=True):
    table = table.assign(share=table.share / 100, area=table.area.astype(str if zeros else int))
    with pd.ExcelWriter(file := io.BytesIO(), engine="openpyxl") as writer:
        table.to_excel(writer, sheet_name="a", index=False)
        for cell in writer.sheets["a"]["A"]:
            cell.number_format = "0%"
    return file.getvalue()


def as_statistical(table, write, **declared):
    if declared:
        table = table.assign(city=table.city.map(CODES))
    if "missing_ranges" in declared:
        table = table.fillna({"level": 0})
    with tempfile.TemporaryDirectory() as folder:
        write(table.assign(day=table.day.dt.date), path := f"{folder}/table", **declared)
        return Path(path).read_bytes()


LABELS = {"variable_value_labels": {"city": CITIES}}
SPELLINGS = {
    "plain": as_text,
    "british": lambda t: as_text(t, dates="%d/%m/%Y", thousands=",", gap="-9999", space="  "),
    "american": lambda t: as_text(t, "\t", dates="%m/%d/%y", thousands=",", gap="NA"),
    "german": lambda t: as_text(t, ";", True, "%d.%m.%Y", ",", "-999", "\xa0"),
    "french": lambda t: as_text(t, ";", True, "%d/%m/%Y"),
    "workbook": as_workbook,
    "spss": lambda t: as_statistical(
        t, pyreadstat.write_sav, missing_ranges={"level": [0]}, **LABELS
    ),
    "stata": lambda t: as_statistical(t, pyreadstat.write_dta, **LABELS),
    "sas": lambda t: as_statistical(t, pyreadstat.write_xport),
    "parquet": lambda t: t.to_parquet(),
}
FIRST = cases(60, 0)


def fitted(table, **more):
    return nbboot.select(nbboot.Linear(), table, "y", **more, **FEW)


@cache
def validated(spelling):
    result = fitted(nbboot.read_table(io.BytesIO(SPELLINGS[spelling](FIRST))))
    return result, nbboot.final_model(result)


@cache
def truth():
    return nbboot.final_model(fitted(FIRST))


def opened(result, model, content, **options):
    run = Evaluating(result="fit.nc", table="new", **options)
    return NewTable(result, model, run, io.BytesIO(content)), run


def by_command(result, model, content, **options):
    return opened(result, model, content, **options)[0].predict()[0]["prediction"].to_numpy()


def as_strings(content, sep=","):
    return pd.read_csv(io.BytesIO(content), sep=sep, dtype=str)


def test_any_spelling_gives_the_same_predictions_or_names_the_column():
    """One day shows the order where it is the other one: no reader could tell without that."""
    outcomes = Counter()
    spellings = st.sampled_from(list(SPELLINGS))

    @settings(max_examples=150, derandomize=True, deadline=None, database=None)
    @given(spellings, spellings, st.sampled_from([1, 3, 20]), st.integers(1, 99), st.booleans())
    def check(first, later, rows, seed, in_python):
        table, (result, model) = cases(rows, seed), validated(first)
        day_first = {first, later} & {"british", "german", "french"}
        if "american" in (first, later) and day_first:
            table.loc[0, "day"] = pd.Timestamp("2024-03-25")
        content = SPELLINGS[later](table)
        try:
            if in_python:
                frame = nbboot.read_table(io.BytesIO(content), columns=[])
                found = model.predict(frame.reindex(columns=INPUTS))
            else:
                found = by_command(result, model, content)
        except InputError as error:
            assert first != later and any(repr(name) in str(error) for name in INPUTS)
            outcomes["refused"] += 1
        else:
            np.testing.assert_allclose(found, truth().predict(table), rtol=1e-6)
            outcomes["same"] += 1

    check()
    assert outcomes["refused"] < 0.15 * outcomes.total()


def one_input(cells, y=None, sep=";", **options):
    """A model of the column x, whose target counts the rows unless it is given."""
    table = pd.DataFrame({"x": cells, "y": range(len(cells)) if y is None else y})
    content = table.to_csv(index=False, sep=sep).encode()
    result = fitted(nbboot.read_table(io.BytesIO(content), **options))
    return result, nbboot.final_model(result)


def every_way(result, model, text, sep=";"):
    content, kept = text.encode(), pickle.loads(pickle.dumps(model))
    return [
        lambda: by_command(result, model, content),
        lambda: model.predict(as_strings(content, sep)),
        lambda: kept.predict(nbboot.read_table(io.BytesIO(content), columns=[])),
    ]


DAYS = list(pd.date_range("2024-10-20", periods=20).strftime("%d/%m/%Y"))
COMMAS = [f"{1000 + 50 * i},0" for i in range(20)]
KM = [f"{i} km" for i in range(20)]
PERCENT = [f"{5 * i}%" for i in range(20)]


@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [
        (DAYS, "x;n\n02/11/2024;1", [13]),
        (DAYS, "x;other\n02/11/2024;12/25/2024", [13]),
        (DAYS, "x;n\n10/25/2024;1", [5]),
        (DAYS, "x;n\n2024-11-02;1", [13]),
        (COMMAS, "x;section\n1.500;1.2", [10]),
        (COMMAS, "x;n\n1500.0;1", [10]),
        (KM, "x;n\n7 km;1", [7]),
        (KM, "x;n\n7;1", [7]),
        ([f"{i} h" for i in range(20)], "x;n\n7 hours;1", [7]),
        (PERCENT, "x;n\n30;1", [6]),
        ([i / 20 for i in range(20)], "x;n\n30%;1", [6]),
        ([5 * i for i in range(20)], "x;n\n30%;1", [6]),
        ([5 * i for i in range(20)], "x;n\n120%;1", [24]),
        ([1 + i / 10 for i in range(20)], "x;n\n300%;1", [20]),
    ],
)
def test_the_first_table_settles_it(first, later, expected):
    for way in every_way(*one_input(first), later):
        np.testing.assert_allclose(way(), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("first", "later", "message"),
    [
        (KM, "x;n\n40 mi;1", "'x' is in mi, but it was in km"),
        (["[km]", *range(20)], "x;n\n40 mi;1", "'x' is in mi, but it was in km"),
        ([i / 10 for i in range(20)], "x;n\n5%;1", "'x' is in %.*0.05 or 5"),
        (PERCENT, "x;n\n0.3;1", "'x' was in %.*30% or 0.3%"),
        (list(pd.date_range("2024-10-20", periods=20)), "x;n\n02/11/2024;1", "'x'.*day or the"),
        ([f"{i},5" for i in range(20)], "x;n\n1.500;1", "'x' has '1.500'.*disagree"),
    ],
)
def test_what_could_be_misread_is_refused(first, later, message):
    y = [None, *range(20)] if first[0] == "[km]" else None
    for way in every_way(*one_input(first, y), later):
        with pytest.raises(InputError, match=message):
            way()


def test_a_table_that_contradicts_the_order_is_read_once_its_own_is_given():
    result, model = one_input(DAYS)
    text = "x;n\n10/25/2024;1\n11/02/2024;1"
    for way in every_way(result, model, text):
        with pytest.raises(InputError, match=r"'x' has '11/02/2024'.*order, day first"):
            way()
    found = by_command(result, model, text.encode(), date_order="mdy")
    np.testing.assert_allclose(found, [5, 13], atol=1e-4)


def test_a_code_is_missing_in_the_shortest_table_unless_codes_are_kept():
    cells, y = [*range(1, 21), *[-200] * 5], [*range(1, 21), *[7] * 5]
    result, model = one_input(cells, y)
    gap = model.predict(pd.DataFrame({"x": [np.nan]}))
    for way in every_way(result, model, "x;n\n-200;1"):
        assert way() == gap
    assert model.predict([-200]) == gap
    assert by_command(result, model, b"x;n\n-200;1", keep_codes=True) != gap


def test_codes_and_labels_stand_for_each_other():
    table = cases(8, 1)
    expected = truth().predict(table)
    coded = table.assign(city=table.city.map(CODES), level=table.level.fillna(0))
    result, model = validated("spss")
    np.testing.assert_allclose(model.predict(coded), expected)
    np.testing.assert_allclose(by_command(result, model, coded.to_csv().encode()), expected)
    result = fitted(FIRST.assign(city=FIRST.city.map(CODES)))
    model = nbboot.final_model(result)
    found = by_command(result, model, SPELLINGS["stata"](table))
    np.testing.assert_allclose(found, model.predict(table.assign(city=coded.city)))


def test_a_code_with_leading_zeros_matches_a_workbooks_number():
    table = cases(8, 1)
    found = by_command(*validated("plain"), as_workbook(table, zeros=False))
    np.testing.assert_allclose(found, truth().predict(table))


def test_a_result_without_the_record_takes_a_percent_cell_as_its_fraction():
    result = fitted(FIRST.assign(share=FIRST.share / 100))
    add_facts(result, reading={})
    table = cases(8, 1)
    found = by_command(result, nbboot.final_model(result), as_workbook(table))
    np.testing.assert_allclose(found, truth().predict(table))


@pytest.mark.parametrize("role", [{"time": "day"}, {"groups": "city"}])
def test_the_target_the_time_and_the_groups_are_read_so_too(role):
    first = nbboot.read_table(io.BytesIO(as_text(FIRST, ";", True, "%d/%m/%Y")))
    result = fitted(first, inputs=["km"], **role)
    model, table = nbboot.final_model(result), cases(40, 1)
    table = table.assign(
        y=table.y + 0.123, day=table.day.map(lambda d: d.replace(day=d.day % 9 + 1))
    )
    expected = model.evaluate(table, "y")["performance_interval"]
    table.loc[::2, "city"] = table.city.str.replace(" ", "  ")
    content = as_text(table[:], ";", True, "%d/%m/%Y")
    new, run = opened(result, model, content)
    for found in new.evaluate(run), model.evaluate(as_strings(content, ";"), "y"):
        np.testing.assert_allclose(found["performance_interval"], expected)


def test_every_cell_of_any_format_comes_out_beside_its_prediction():
    table = cases(3, 1)
    for spelling in ("spss", "stata", "sas", "parquet", "workbook"):
        cells = opened(*validated("german"), SPELLINGS[spelling](table))[0].predict()[1]
        assert list(cells) == list(table) and cells.city.tolist() == table.city.tolist()
        assert cells.price.astype(float).tolist() == table.price.tolist()
    content = b"note;x;note\na;1.500;1.2\n"
    cells = opened(*one_input(COMMAS), content)[0].predict()[1]
    assert [list(cells), *cells.to_numpy().tolist()] == [
        ["note", "x", "note"],
        ["a", "1500", "1.2"],
    ]


def test_a_lone_label_that_can_mean_missing_is_the_known_category():
    result, model = one_input(["NA", "EU", "APAC"] * 6, [1, 5, 12] * 6)
    for found in by_command(result, model, b"x;n\nNA;1"), model.predict(["NA"]):
        np.testing.assert_allclose(found, [1], atol=1e-4)


@pytest.mark.parametrize("dtype", [object, "string", "utf8[pyarrow]", "category"])
def test_text_is_read_whatever_its_type(dtype):
    cells = pd.Series(["02/11/2024", "20241102"], dtype=dtype)
    np.testing.assert_allclose(one_input(DAYS)[1].predict(cells), [13, 13], atol=1e-4)


def test_the_advice_on_a_unit_works():
    model, table = one_input(KM)[1], nbboot.read_table(io.BytesIO(b"x;n\n5 mi;1"))
    table["x"] *= 1.6
    with pytest.raises(InputError, match=r'delete.*attrs\["reading"\]'):
        model.predict(table)
    del table.attrs["reading"]
    np.testing.assert_allclose(model.predict(table), [8], atol=1e-4)


def scans(how, seed):
    """Three scans each of 30 specimens, which have a target of their own."""
    rng, specimen = np.random.default_rng(seed), np.repeat(np.arange(30), 3)
    x = rng.normal(size=(30, 4))[specimen] + rng.normal(0, 0.01, (90, 4))
    table = pd.DataFrame(x, columns=list("abcd")).assign(y=rng.normal(size=30)[specimen])
    if how != "copies":
        scan = [f"-{row % 3 + 1}" * (how == "stem") for row in range(90)]
        table["specimen"] = [f"S{one:02}{end}" for one, end in zip(specimen, scan, strict=True)]
    return table, specimen


@pytest.mark.parametrize("how", ["column", "stem", "copies"])
def test_subjects_are_found_in_a_later_table_as_in_the_first(how):
    result = fitted(scans(how, 0)[0])
    assert settings_of(result)["subjects"]["how"] == how
    model, (table, specimen) = nbboot.final_model(result), scans(how, 2)
    content = table.to_csv(index=False, sep=";", decimal=",").encode()
    for alone, groups in (False, specimen), (True, np.arange(90)):
        expected = model.evaluate(table, "y", groups=groups)["performance_interval"]
        new, run = opened(result, model, content, no_groups=alone)
        given = {"groups": False} if alone else {}
        for found in new.evaluate(run), model.evaluate(as_strings(content, ";"), "y", **given):
            np.testing.assert_allclose(found["performance_interval"], expected)
            assert Result(found).facts["group_count"] == (None if alone else 30)
            assert not Result(found).facts["lacking"]
    if how != "copies":
        assert Result(model.evaluate(table.drop(columns="specimen"), "y")).facts["lacking"]
        table.loc[0, "specimen"] = None
        assert Result(model.evaluate(table, "y")).facts["rows"] == 90


def read(cells, name="x"):
    table = pd.DataFrame({name: cells, "y": range(len(cells))})
    return nbboot.read_table(io.BytesIO(table.to_csv(index=False).encode()))


def test_a_plain_frames_values_show_what_later_text_means():
    result = fitted(pd.DataFrame({"x": np.arange(20) / 20, "y": range(20)}))
    for way in every_way(result, nbboot.final_model(result), "x;n\n30%;1"):
        np.testing.assert_allclose(way(), [6], atol=1e-4)
    result = fitted(pd.DataFrame({"x": 1000 + 50 * np.arange(20), "y": range(20)}))
    with pytest.raises(InputError, match=r"'x' has '1\.500'"):
        by_command(result, nbboot.final_model(result), b"x,n\n1.500,1")


def test_a_later_frame_is_followed_through_rescaling_and_renaming():
    later = read(["30%", "0%", "45%"])
    shares = later.assign(x=later.x / 100)
    model = one_input([i / 20 for i in range(20)])[1]
    for table in later, shares, pd.concat([later, later])[3:]:
        np.testing.assert_allclose(model.predict(table), [6, 0, 9], atol=1e-4)
    with pytest.raises(InputError, match="'x' was in %"):
        one_input(PERCENT)[1].predict(shares)
    with pytest.raises(InputError, match="'x' is in mi"):
        one_input(KM)[1].predict(read(["5 mi", "6 mi"], "far").rename(columns={"far": "x"})[1:])


def test_a_column_that_was_rescaled_before_the_validation_has_lost_its_unit():
    def model_of(cells, factor):
        table = read(cells)
        table["x"] *= factor
        return nbboot.final_model(fitted(table))

    np.testing.assert_allclose(model_of(PERCENT, 0.01).predict(["30%"]), [6], atol=1e-4)
    in_metres, later = model_of(KM, 1000), read(["5 km"])
    with pytest.raises(InputError, match=r"'x' is in km.*then changed"):
        in_metres.predict(later)
    np.testing.assert_allclose(in_metres.predict(later.assign(x=5000)), [5], atol=1e-4)


@pytest.mark.parametrize("code", [-200, 9999])
def test_one_columns_code_is_missing_in_another(code):
    table = pd.DataFrame({"a": np.arange(60) * 1.5 % 17, "x": range(60), "y": range(60)})
    table.loc[::4, "a"] = code
    result = fitted(nbboot.read_table(io.BytesIO(table.to_csv(index=False).encode())))
    model = nbboot.final_model(result)
    for way in every_way(result, model, f"a;x\n1;{code}"):
        assert way() == model.predict(pd.DataFrame({"a": [1], "x": [np.nan]}))


def test_a_target_beside_an_array_keeps_its_unit():
    model = one_input(range(20), KM)[1]
    miles = read([f"{i} mi" for i in range(20)], "far")["far"]
    with pytest.raises(InputError, match="is in mi, but it was in km"):
        model.evaluate(np.arange(20), miles)
