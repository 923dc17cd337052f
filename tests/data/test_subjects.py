import numpy as np
import pandas as pd
import pytest

from nbboot.data.prepare import prepare
from nbboot.data.screening import screen
from nbboot.data.subjects import find_subjects, same_subjects
from nbboot.populations.splits import hold_out
from tests.benchmarks.subjects import (
    WITH_SUBJECTS,
    WITHOUT,
    found_in,
    independent,
    kept_together,
    scans,
    survey,
)

WHO = np.random.default_rng(0).permutation(np.repeat(np.arange(30), 3))
SCAN = pd.Series(WHO).groupby(WHO).cumcount().to_numpy() + 1
# With one input and two classes, specimens overlap too much to be told apart every time.
CLEAR = [name for name in WITH_SUBJECTS if name != "classes, one input"]


def labelled(name, form="{who}"):
    """Rows that only their label ties together."""
    labels = [
        form.format(who=who, scan=scan, letter=" abc"[scan])
        for who, scan in zip(WHO, SCAN, strict=True)
    ]
    table = independent(np.random.default_rng(1), rows=90)
    table[name] = WHO if form == "{who}" else labels
    return table


def are_the_same(codes, who):
    return (pd.factorize(codes)[0] == pd.factorize(who)[0]).all()


@pytest.mark.parametrize("name", CLEAR)
def test_near_copies_stay_together(name):
    table, who = WITH_SUBJECTS[name](np.random.default_rng(100))
    found = found_in(table)
    assert (found.how, found.column) == ("copies", None)
    assert kept_together(found.codes, who) > 0.85
    assert found.codes.max() > 0.7 * who.max()


@pytest.mark.parametrize("name", WITHOUT)
def test_independent_rows_stay_independent(name):
    assert not any(found_in(WITHOUT[name](np.random.default_rng(seed))) for seed in range(100, 105))


@pytest.mark.parametrize(
    ("name", "form", "how"),
    [
        ("specimen", "{who}", "column"),
        ("PatientID", "{who}", "column"),
        ("subject_no", "{who}", "column"),
        ("SUBJID", "{who}", "column"),
        ("id", "{who}", "column"),
        ("Código paciente", "P{who:02}", "column"),
        ("sujeto", "{who}", "column"),
        ("chick", "{who}", "column"),
        ("who", "P{who:02}", "column"),
        ("code", "S{who:02}-{scan}", "stem"),
        ("sample", "P{who:02}_{letter}", "stem"),
        ("sample_id", "K{who}{letter}", "stem"),
        ("specimen", "scan_{who:03}_{scan}", "stem"),
        ("subject", "{who}-rep{scan}", "stem"),
    ],
)
def test_a_column_names_subjects(name, form, how):
    table = labelled(name, form)
    found = found_in(table)
    assert (found.column, found.how) == (name, how)
    assert are_the_same(found.codes, WHO)
    later = table.iloc[50:]
    assert are_the_same(same_subjects(later, later.y, [], name, how), WHO[50:])
    assert same_subjects(later[["y"]], later.y, [], name, how) is None


@pytest.mark.parametrize(
    "name", ["treatment", "block", "dose", "plot", "run", "firm", "state", "site_id", "patient age"]
)
@pytest.mark.parametrize("form", ["{who}", "P{who:02}", "S{who}-{scan}"])
def test_settings_and_places_are_not_subjects(name, form):

    assert found_in(labelled(name, form)) is None
    assert found_in(labelled(name, form).assign(y=np.sin(WHO))) is None


def test_an_unknown_code_counts_where_its_rows_share_something():
    table = labelled("file", "scan_{who:03}_{scan}")
    assert found_in(table) is None
    for shared in {"y": np.sin(WHO)}, {"age": 50 + 20 * np.sin(WHO)}:
        assert are_the_same(found_in(table.assign(**shared)).codes, WHO)


def test_counts_and_school_subjects_are_not_labels():
    rng = np.random.default_rng(0)
    table = independent(rng, rows=300)
    lessons = [
        "art",
        "biology",
        "chemistry",
        "drama",
        "english",
        "french",
        "geography",
        "history",
        "maths",
    ]
    assert found_in(table.assign(fish=rng.poisson(8, 300))) is None
    assert found_in(table.assign(subject=rng.choice(lessons, 300))) is None
    courses = np.sort(rng.choice([a + b for a in lessons for b in lessons], 300))
    assert found_in(table.assign(subject=courses)) is None
    assert found_in(table.assign(patient=courses)).column == "patient"
    assert found_in(table.assign(id=[*map(str, range(280)), *map("{}A".format, range(20))])) is None


def test_too_few_subjects_or_repeats_change_nothing():
    table = labelled("patient")
    assert found_in(table.assign(patient=WHO % 4)) is None
    assert found_in(labelled("id").assign(id=WHO % 7)) is None
    assert found_in(table.assign(patient=np.arange(90).clip(1))) is None
    assert found_in(table.assign(patient=np.arange(90).clip(60))) is None
    assert found_in(table.assign(y=WHO.astype(str))) is None


@pytest.mark.parametrize("name", ["subject", "Patient N°", "MouseID", "espécimen"])
def test_a_plain_name_needs_only_a_few_subjects(name):
    assert are_the_same(found_in(labelled(name).assign(**{name: WHO % 6})).codes, WHO % 6)


@pytest.mark.parametrize("name", ["patient_id", "customer"])
def test_a_panel_in_time_has_subjects_only_if_each_has_one_target(name):
    table = labelled(name, "C{who:02}")
    panel = 5 * np.sin(WHO) + np.random.default_rng(0).normal(size=90)
    for y in panel, panel > 0:
        assert find_subjects(table, pd.Series(y, name="y"), []).column == name
        assert find_subjects(table, pd.Series(y, name="y"), [], in_time=True) is None
    for y in np.sin(WHO), np.array(list("abc"))[WHO % 3]:
        assert find_subjects(table, pd.Series(y, name="y"), [], in_time=True).column == name


def test_a_row_without_a_label_is_its_own_subject():
    table = labelled("patient", "P{who}")
    table.loc[WHO < 2, "patient"] = None
    assert found_in(table).codes.max() + 1 == 28 + 6


def test_a_patient_outranks_the_samples_taken_from_them():
    table = labelled("sample_id").assign(patient=WHO // 2)
    assert found_in(table).column == "patient"


def test_copies_are_found_again_beside_gaps_and_odd_columns():
    table, who = scans(np.random.default_rng(0))
    table = table.assign(id=[[row] for row in range(90)], empty=np.nan, same=1, far=np.inf)
    table.loc[who == 0, "y"] = np.nan
    found = found_in(table)
    assert are_the_same(found.codes[who > 0], who[who > 0])
    assert (same_subjects(table, table.y, list(table)[:5], None, "copies") == found.codes).all()
    assert find_subjects(table.iloc[:0], table.y.iloc[:0], ["x0"]) is None


def test_coarse_answers_are_copies_only_beyond_chance_and_without_ids():
    answers = survey(np.random.default_rng(0), items=20, rows=60)
    twice = pd.concat([answers, answers], ignore_index=True)
    assert kept_together(found_in(twice).codes, np.tile(np.arange(60), 2)) == 1
    assert found_in(twice.assign(respondent=np.arange(120))) is None


def test_respondents_who_agree_get_no_advice_to_drop_copies():
    table = survey(np.random.default_rng(0))
    assert table.duplicated().sum() > 60
    assert screen(prepare(table, "y"))["duplicate_rows"] == 0


def test_a_small_holdout_keeps_back_one_subject():
    sample = prepare(labelled("patient").assign(patient=WHO % 6), "y", guess=True)
    _, test = hold_out(sample, 0.05, np.random.default_rng(0))
    assert (test.sum(), len(set(sample.groups[test]))) == (15, 1)


def test_a_panel_in_time_keeps_its_subjects_as_an_input():
    y = 5 * np.sin(WHO) + np.random.default_rng(0).normal(size=90)
    table = labelled("customer", "C{who:02}").assign(y=y, month=np.arange(90) % 5)
    sample = prepare(table, "y", time="month", guess=True)
    assert sample.groups is None
    assert "customer" in sample.layout.names
