"""Events, exposures, weights and orders, as people record them."""

import numpy as np
import pandas as pd
import pytest

import nbboot
from nbboot import InputError
from nbboot.data.prepare import prepare
from nbboot.final.matching import new_sample
from nbboot.present import findings
from nbboot.results.schema import facts_of

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"age": RNG.normal(60, 9, 60), "span": RNG.exponential(300, 60).round(1) + 1})
CENSORED, EVENT, RIVAL = range(3)


def cycle(*values):
    return pd.Series(list(values) * 60)[:60]


def follow(endings, name="status", **options):
    return prepare(TABLE.assign(**{name: endings}), "span", event=name, guess=True, **options)


@pytest.mark.parametrize(
    ("labels", "positive", "statuses"),
    [
        ([0, 1], None, [CENSORED, EVENT]),
        ([False, True], None, [CENSORED, EVENT]),
        ([1.0, 2.0], None, [CENSORED, EVENT]),
        (["1", "2"], None, [CENSORED, EVENT]),
        ([1, 2], "1", [EVENT, CENSORED]),
        (["No", "Sí"], None, [CENSORED, EVENT]),
        ([1], None, [EVENT]),
        (["alive", "dead", "Dead "], None, [CENSORED, EVENT, EVENT]),
        (["not dead", "dead"], None, [CENSORED, EVENT]),
        (["no evidence of disease", "relapse"], None, [CENSORED, EVENT]),
        (["alive", "lost to follow-up", "died"], None, [CENSORED, CENSORED, EVENT]),
        (["0", "1", "2"], 2, [CENSORED, RIVAL, EVENT]),
        (["censored", "withdrawn", "death"], "death", [CENSORED, RIVAL, EVENT]),
        (["alive", "non-cancer death", "cancer"], "cancer", [CENSORED, RIVAL, EVENT]),
        (["relapse", "death"], "relapse", [EVENT, RIVAL]),
    ],
)
@pytest.mark.parametrize("dtype", [None, "category"])
def test_endings_are_read_as_they_are_meant(labels, positive, statuses, dtype):
    endings = cycle(*labels).astype(dtype) if dtype else cycle(*labels)
    assert follow(endings, positive=positive).y[:, 1].tolist() == cycle(*statuses).tolist()


@pytest.mark.parametrize("name", ["censored", "alive", "CNSR"])
@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("no", "yes")])
def test_a_flag_for_no_event_is_never_taken_for_the_event(name, labels):
    with pytest.raises(InputError, match="--positive"):
        follow(cycle(*labels), name)
    assert follow(cycle(*labels), name, positive=labels[0]).y[:2, 1].tolist() == [EVENT, CENSORED]


@pytest.mark.parametrize(
    ("labels", "options", "problem"),
    [
        ([0, 1, 2], {}, "which is the event"),
        ([1, 9], {}, "which is the event"),
        (["A", "D"], {}, "which is the event"),
        ([1, 2, 3], {"positive": 1}, "which of them are censored"),
        (["relapse", "death", "other"], {"positive": "death"}, "which of them are censored"),
        ([0, 1], {"positive": "dead"}, "positive='dead' is not in"),
        ([1, None], {}, "only 1.0 and empty cells"),
        ([0], {}, "holds no event"),
        ([0, 1], {"horizon": 1e6}, "not within the follow-up"),
        ([0, 1], {"horizon": 0}, "No event happens by"),
        ([0, 1], {"time": "span"}, "time='span' is also the target"),
        ([0, 1], {"weights": "status"}, "also"),
        ([0, 1], {"exposure": "age"}, "does not go with"),
    ],
)
def test_doubtful_follow_ups_are_refused(labels, options, problem):
    with pytest.raises(InputError, match=problem):
        follow(cycle(*labels), **options)


def test_durations_are_days_and_so_is_their_horizon():
    table = TABLE.assign(span=pd.to_timedelta(TABLE.span, "D"), status=cycle(0, 1))
    sample = prepare(table, "span", event="status", horizon=pd.Timedelta(weeks=2))
    assert np.allclose(sample.y[:, 0], TABLE.span) and sample.outcome.horizon == 14
    assert prepare(table, "span", event="status").outcome.horizon in (90, 180, 365)
    with pytest.raises(InputError, match="holds durations"):
        follow(table.status).outcome.recode(table.span, sample.rows, event=table.status)


def test_a_study_can_be_judged_on_the_day_that_it_ended():
    table = TABLE.assign(days=TABLE.span.clip(upper=180), died=TABLE.span < 180).drop(
        columns="span"
    )
    sample = prepare(table, "days", event="died")
    assert sample.outcome.horizon == 180 and np.allclose(sample.score_weights, 1)
    assert sample.targets().mean() == table.died.mean()


@pytest.mark.parametrize(
    "later",
    [
        {"t_prog": TABLE.span.where(cycle(True, False), TABLE.span / 3)},
        {"yrs": (TABLE.span / 365.25).round(3)},
        {"recur": cycle(0, 0, 1)},
        {"fate": cycle("A", "D")},
        {"tstart": TABLE.span * cycle(0, 0.5)},
    ],
)
def test_what_only_the_follow_up_shows_is_no_input(later):
    table, [name] = TABLE.assign(status=cycle(0, 1), **later), later
    with pytest.raises(InputError, match=f"{name}.*--exclude"):
        prepare(table, "span", event="status", guess=True)
    assert prepare(table, "span", event="status", guess=True, inputs=["age", name]).x.shape[1] == 2


def test_what_was_known_at_the_start_stays():
    known = {
        "heart_failure": cycle(0, 0, 1),
        "marital status": cycle(*"abc"),
        "stage": cycle(1, 2, 2),
    }
    table = TABLE.assign(status=cycle(0, 1), **known)
    assert prepare(table, "span", event="status", guess=True).layout.names == ["age", *known]


def test_rows_that_stand_for_nothing_are_not_said_to_have_empty_cells():
    table = TABLE.assign(claims=cycle(0, 1, 3), w=cycle(2, 0, 1, 1, 1, 1))
    table.loc[[0, 3], "span"], table.loc[5, ["claims", "w"]] = 0, np.nan
    ds = nbboot.select(nbboot.Poisson(1), table, "claims", exposure="span", weights="w", repeats=1)
    facts = facts_of(ds)
    assert [facts[name] for name in ("rows", "rows_void", "rows_dropped")] == [47, 12, 1]
    roles = {role["column"]: role["role"] for role in facts["roles"]}
    assert roles == {"age": "input", "span": "exposure", "claims": "target", "w": "weights"}
    assert "rows_dropped.void" in [found.code for found in findings.caution_findings(ds)]


@pytest.mark.parametrize(
    ("columns", "options", "problem"),
    [
        ({"w": cycle(1, -1)}, {"weights": "w"}, "holds -1 in row 2"),
        ({"w": cycle(1, None)}, {"weights": "w"}, "empty in row 2"),
        ({"w": 0}, {"weights": "w"}, "60 have a weight or an exposure of 0"),
        ({"e": cycle(1, 0)}, {"exposure": "e"}, "holds 0 in row 2"),
        ({"y": 0}, {"exposure": "span"}, "always 0"),
        ({}, {"exposure": "span", "weights": "span"}, "exposure='span' is also weights"),
        ({}, {"weights": "y"}, "weights='y' is also the target"),
        ({}, {"order": [0, 1]}, "order lacks 3"),
    ],
)
def test_bad_weights_exposures_and_orders_are_refused(columns, options, problem):
    with pytest.raises(InputError, match=problem):
        nbboot.select(
            nbboot.Auto(), TABLE.assign(**{"y": cycle(0, 1, 3)} | columns), "y", **options
        )


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (nbboot.Ridge(), {"exposure": "span"}),
        (nbboot.Logistic(), {"order": [0, 1, 3]}),
        (nbboot.Poisson(), {"task": "ordinal"}),
        (nbboot.Ordinal(), {"exposure": "span"}),
        (nbboot.Cox(), {}),
    ],
)
def test_a_model_that_does_not_suit_the_target_is_refused(model, options):
    with pytest.raises(InputError, match=f"{model.name}|--event"):
        nbboot.select(model, TABLE.assign(y=cycle(0, 1, 3)), "y", **options)


@pytest.mark.parametrize(
    "scale",
    [
        ["poor", "Fair", "good", "very_good"],
        ["low", "medium", "high"],
        ["None", "Mild", "Severe"],
        ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Strongly agree"],
        ["pésimo", "regular", "muy bueno"],
        ["En desacuerdo", "De acuerdo", "Totalmente de acuerdo"],
        pd.Categorical(list("zqa"), list("zqxa"), ordered=True),
    ],
)
def test_a_rating_scale_is_known_for_one(scale):
    table = TABLE.assign(y=pd.Series(scale).take(np.arange(60) % len(scale)).array)
    facts = facts_of(nbboot.select(nbboot.Logistic(1), table, "y", repeats=1))
    assert [facts["labels"][place] for place in facts["usual_order"]] == list(scale)
    assert prepare(table, "y", task="ordinal").labels == tuple(scale)


@pytest.mark.parametrize("labels", [("low", "high"), ("low", "high", "unknown"), tuple("abc")])
def test_other_classes_have_no_order(labels):
    assert prepare(TABLE.assign(y=cycle(*labels)), "y").usual_order is None


def test_a_later_table_may_have_rows_that_stand_for_nothing_too():
    table = TABLE.assign(claims=cycle(0, 1, 3), w=cycle(2, 0, 1, 1, 1, 1))
    table.loc[[0, 3], "span"] = 0
    sides = {"exposure": "span", "weights": "w"}
    new = new_sample(prepare(table, "claims", **sides), table, "claims", missing="keep", **sides)
    assert (len(new), new.rows_dropped) == (48, 0)
