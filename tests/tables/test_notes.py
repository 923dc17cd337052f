"""A table's notes are English strings, which also know their codes."""

import copy
import json
import pickle

from nbboot.words.notes import stored, worded

FILE = "Birds\n\nlength;mass\ncm;g\n" + "1,5;3\n2,5\n" * 7
ENGLISH = [
    "The column names were taken from line 3; what is above was left out.",
    "Left out as units: line 4.",
    "Cells absent from the end of lines 6, 8, 10, 12, 14 and 2 more count as missing.",
    "Numbers were read with a decimal comma, and any point as thousands.",
]


def test_they_print_copy_pickle_and_go_to_json_as_strings(read):
    table = read(FILE)
    notes = table.attrs["notes"]
    assert repr(notes) == repr(ENGLISH) and json.dumps(notes) == json.dumps(ENGLISH)
    assert copy.deepcopy(notes) == list(map(copy.copy, notes)) == ENGLISH
    assert b"nbboot" not in pickle.dumps(table)
    assert pickle.loads(pickle.dumps(table)).attrs["notes"] == ENGLISH


def test_their_codes_last_through_pandas_and_json(read):
    notes = read(FILE).copy().dropna()[["mass"]].attrs["notes"]
    kept = json.loads(json.dumps(list(map(stored, notes))))
    assert [one["code"] for one in kept] == ["header", "units_row", "short_rows", "decimal_comma"]
    assert list(map(worded, kept)) == ENGLISH


def test_the_text_of_an_earlier_format_is_passed_on():
    assert worded(stored("Left out {x}.")) == "Left out {x}."
