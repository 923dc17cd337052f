"""Several targets: one result for each, on the same folds."""

import pickle
from email import message_from_bytes, policy

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from bs4 import BeautifulSoup
from sklearn.neighbors import KNeighborsRegressor

import nbboot
from nbboot import InputError
from nbboot.results.schema import facts_of, settings_of
from nbboot.study import study

QUICK = {"rng": 0, "repeats": 2, "replicates": 20}
MIXED = {"a": nbboot.Linear(), "b": nbboot.Linear(), "grade": nbboot.Logistic(1)}


def trial(rows=90, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["u", "v"])
    table["a"] = 3 * table.u + rng.normal(size=rows)
    table["b"] = rng.normal(size=rows)
    table["grade"] = np.where(table.v + rng.normal(0, 0.5, rows) > 0.5, "fail", "pass")
    return table


def inputs_of(ds):
    return [item["name"] for item in facts_of(ds)["inputs"]]


@pytest.fixture(scope="module")
def tree():
    return nbboot.validate(MIXED, trial(), list(MIXED), **QUICK)


@pytest.fixture
def dealt(monkeypatch):
    """The (repeat, row) folds of each target that is analysed, on the table's rows."""
    seen, make = {}, study.make_folds

    def spy(sample, *rest):
        folds = make(sample, *rest)
        seen[sample.target] = pd.DataFrame(folds.fold.T, sample.rows)
        return folds

    monkeypatch.setattr(study, "make_folds", spy)
    return seen


def assert_shared(first, second):
    rows = first.index.intersection(second.index)
    assert first.shape[1] == second.shape[1]
    for repeat in first:
        pairs = set(zip(first.loc[rows, repeat], second.loc[rows, repeat], strict=True))
        assert len(pairs) == len(dict(pairs)) == len({b for _, b in pairs}) > 2


def test_each_target_has_the_result_that_it_would_have_alone():
    table = trial().drop(columns="grade")
    both = nbboot.validate(nbboot.Ridge(), table, ["a", "b"], **QUICK)
    alone = nbboot.validate(nbboot.Ridge(), table.drop(columns="a"), "b", **QUICK)
    assert list(both.children) == ["a", "b"]
    xr.testing.assert_equal(both["b"].to_dataset(), alone)
    assert both["b"].nbboot.verdict() == alone.nbboot.verdict()


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (lambda t: (t, ("a", "B")), ["a", "b"]),
        (lambda t: (t, t[["a", "b"]]), ["a", "b"]),
        (lambda t: (t[["u", "v"]], t[["a", "b"]]), ["a", "b"]),
        (lambda t: (t[["u", "v"]], t[["a", "b"]].to_numpy()), ["y0", "y1"]),
        (lambda t: (t[["u", "v"]], t[["a", "b"]].to_numpy().tolist()), ["y0", "y1"]),
    ],
)
def test_no_target_is_an_input_however_they_are_given(given, names):
    found = nbboot.select(nbboot.Linear(), *given(trial().drop(columns="grade")), repeats=1)
    assert list(found.children) == names
    assert [inputs_of(child) for child in found.leaves] == [["u", "v"]] * 2
    assert len({settings_of(child)["seed"] for child in found.leaves}) == 1


@pytest.mark.parametrize("options", [{}, {"holdout": 0.3}, {"time": "day"}, {"groups": "site"}])
def test_folds_are_shared_across_kinds_and_empty_cells(dealt, options):
    table = trial().assign(day=np.arange(90), site=np.arange(90) % 15)
    table.loc[::4, "a"], table.loc[:20, "b"] = np.nan, np.nan
    found = nbboot.select(MIXED, table, list(MIXED), inputs=["u", "v"], repeats=2, **options)
    assert [facts_of(child)["rows"] for child in found.leaves] == [67, 69, 90]
    assert_shared(dealt["a"], dealt["grade"])
    assert_shared(dealt["b"], dealt["grade"])
    assert set(dealt["a"].index) == set(dealt["grade"].index) & set(found["a"].row.values)


def test_shared_folds_are_still_stratified(dealt):
    table = trial()
    nbboot.select(MIXED, table, list(MIXED), rng=0, repeats=2)
    assert np.ptp(pd.crosstab(dealt["a"][0], table.grade).to_numpy(), axis=0).max() <= 1


def test_a_target_too_scarce_for_every_fold_is_validated():
    table = trial(60).drop(columns="grade").assign(site=np.arange(60) // 3)
    table.loc[18:, "b"] = np.nan
    found = nbboot.validate(
        nbboot.Ridge(), table, ["a", "b"], groups="site", **QUICK | {"repeats": 5}
    )
    assert np.isfinite(found["b"].performance_interval).all()


def test_subjects_that_one_target_shows_are_those_of_all(dealt):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(40, 5)).repeat(3, axis=0), columns=[*"uvwxa"])
    table += rng.normal(0, 0.001, table.shape)
    table["b"] = rng.normal(size=120)
    alone = nbboot.select(nbboot.Linear(), table.drop(columns="a"), "b", rng=0, repeats=1)
    found = nbboot.select(nbboot.Linear(), table, ["b", "a"], rng=0, repeats=1)
    assert facts_of(alone)["group_count"] != 40
    assert [facts_of(child)["group_count"] for child in found.leaves] == [40, 40]
    assert_shared(dealt["a"], dealt["b"])


def test_the_other_analyses_take_several_targets():
    table, models = trial(), {"flat": nbboot.Constant(), "line": MIXED}
    cube = nbboot.decompose(MIXED, table, list(MIXED), rng=0, replicates=10)
    compared = nbboot.compare(models, table, list(MIXED), rng=0, repeats=1)
    assert [child.attrs["kind"] for child in cube.leaves] == ["cube"] * 3
    assert compared["a"].best.item() == compared["grade"].best.item() == "line"
    assert "'grade': " in cube.nbboot.verdict()


def test_the_tree_speaks_for_each_target(tree):
    codes = {name: one.code for name, one in tree.nbboot.decision.items()}
    assert codes["a"] == codes["grade"] == "use" != codes["b"]
    for child in tree.leaves:
        assert child.nbboot.verdict() in tree.nbboot.verdict()
    own = {one.code for child in tree.leaves for one in child.nbboot.cautions}
    assert {one.code for one in tree.nbboot.cautions} == own
    assert (
        tree.nbboot.summary().loc["a"].dropna(axis=1, how="all").equals(tree["a"].nbboot.summary())
    )


def test_the_recorded_call_repeats_the_run(tree):
    again = eval(settings_of(tree["b"])["call"], {"nbboot": nbboot, "X": trial()})
    assert again.equals(tree)


def test_options_go_to_the_targets_that_they_suit():
    options = {"positive": "fail", "costs": "1,4", "good_enough": {"a": 0.1}} | QUICK
    found = nbboot.validate(MIXED, trial(), list(MIXED), **options)
    assert facts_of(found["grade"])["labels"] == ["pass", "fail"]
    assert [settings_of(child)["threshold"] for child in found.leaves] == [0.5, 0.5, 0.2]
    assert [settings_of(child)["good_enough"] for child in found.leaves] == [0.1, None, None]


def test_each_follow_up_has_its_own_event_and_none_is_an_input():
    rng = np.random.default_rng(0)
    table = trial()[["u", "v"]].assign(a=rng.exponential(5, 90), b=rng.exponential(5, 90))
    table[["p", "q"]] = rng.random((90, 2)) < 0.7
    found = nbboot.select(nbboot.Cox(1), table, ["a", "b"], event={"a": "p", "b": "q"}, repeats=1)
    assert [inputs_of(child) for child in found.leaves] == [["u", "v"]] * 2
    assert found["b"].y.sel(column="status").values.tolist() == table.q.tolist()


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"good_enough": 2}, "good_enough is in one target's units"),
        ({"event": "grade"}, "event says how one follow-up ended"),
        ({"good_enough": {"c": 2}}, "names 'c', which is no target"),
        ({"costs": "1,5"}, "For the target 'a': costs only applies to two classes"),
        ({"positive": "fail"}, "For the target 'a': positive='fail' only applies"),
        ({"inputs": ["u", "b"]}, "inputs holds 'b', which is also another target"),
        ({"y": ["a", "grade"]}, "'grade' holds classes"),
        ({"y": ["a", "bb"]}, "'bb' is not a column"),
        ({"y": ["a", "A"]}, "names one target twice"),
        ({"y": np.eye(3)[np.arange(90) % 3]}, "0/1 columns of one class"),
    ],
)
def test_what_cannot_be_shared_is_refused_before_any_fit(dealt, options, problem):
    with pytest.raises(InputError, match=problem):
        nbboot.validate(nbboot.Linear(), trial(), **{"y": ["a", "b"]} | options)
    assert not dealt


def test_any_name_survives_the_tree_and_the_file(tmp_path):
    names = ["a/b", "a_b", ".", "", "..", "nbboot_seal", '<i>"x"</i> ', "año\0", "score"]
    table = trial()[["u", "v"]].assign(**{n: trial(seed=k).a for k, n in enumerate(names)})
    found = nbboot.select(nbboot.Linear(), table, names, rng=0, repeats=1)
    loaded = nbboot.load(found.nbboot.save(tmp_path / "all.nc"))
    assert loaded.identical(found)
    assert list(loaded.nbboot.results) == names
    assert settings_of(loaded["a_b"])["target"] == "a_b"
    assert list(nbboot.final_model(loaded).predict(table)) == names


def test_damage_to_one_target_is_noticed(tree, tmp_path):
    path = tree.nbboot.save(tmp_path / "all.nc")
    with h5py.File(path, "r+") as file:
        file["target_2/chosen"][()] += 1
    with pytest.raises(InputError, match="damaged"):
        nbboot.load(path)


def test_the_final_model_is_each_targets_own(tree):
    model, new = pickle.loads(pickle.dumps(nbboot.final_model(tree))), trial(seed=1)[40:]
    predicted, intervals, tested = (
        model.predict(new),
        model.predict_interval(new),
        model.evaluate(new),
    )
    assert predicted.index.equals(new.index)
    for name in MIXED:
        own = nbboot.final_model(tree[name])
        assert predicted[name].tolist() == own.predict(new).tolist()
        assert intervals[name].equals(own.predict_interval(new))
        assert tested[name].to_dataset().equals(own.evaluate(new, name))
    assert model.evaluate(new[["u", "v"]], new[["grade", "b", "a"]])["a"].equals(tested["a"])
    with pytest.raises(InputError, match="does not match the targets"):
        model.evaluate(new, ["b", "u"])


def test_a_model_that_memorises_is_known_again():
    table = trial().drop(columns="grade")
    table.loc[::3, "b"] = np.nan
    found = nbboot.select(KNeighborsRegressor(1), table, ["a", "b"], rng=0, repeats=1)
    assert np.allclose(nbboot.final_model(found, KNeighborsRegressor(1)).predict(table).a, table.a)


@pytest.mark.slow
def test_one_page_leads_with_the_decisions_and_so_does_its_mail(tmp_path):
    names = ["<b>a</b>", 'x" id="verdict']
    table = trial().drop(columns="grade").rename(columns=dict(zip("ab", names, strict=True)))
    found = nbboot.validate(nbboot.Linear(), table, names, **QUICK)
    page = found.nbboot.report(tmp_path / "all.html", static=True)
    soup = BeautifulSoup(page.read_text(encoding="utf-8"), "html.parser")
    rows = soup.select_one("table").select("tbody tr")
    decisions = found.nbboot.decision
    assert {row.th.text: row["data-decision"] for row in rows} == {
        name: one.code for name, one in decisions.items()
    }
    ids = [tag["id"] for tag in soup.select("[id]")]
    assert len(ids) == len(set(ids))
    assert all(row.a["href"][1:] in ids for row in rows)
    nbboot.send(page, "bo@example.org", eml=tmp_path / "all.eml")
    mail = message_from_bytes((tmp_path / "all.eml").read_bytes(), policy=policy.default)
    for name, one in decisions.items():
        assert f"'{name}': {one.title}" in mail.get_body(["plain"]).get_content()


def test_an_exposure_goes_to_the_targets_that_are_counts():
    table = trial().drop(columns="b").assign(hours=np.arange(90) % 5 + 1)
    table["faults"] = np.random.default_rng(0).poisson(table.hours * np.exp(table.u / 2))
    models = {"a": nbboot.Linear(), "faults": nbboot.Poisson(0), "grade": nbboot.Logistic(1)}
    tree = nbboot.select(models, table, list(models), exposure="hours", rng=0, repeats=1)
    assert inputs_of(tree["a"]) == inputs_of(tree["faults"]) == ["u", "v"]
    model, bare = nbboot.final_model(tree), table.drop(columns="hours")
    expected = model.predict(table.assign(hours=3))
    for exposure in (3, np.float32(3), {"faults": [3] * 90}):
        pd.testing.assert_frame_equal(model.predict(bare, exposure=exposure), expected)
    bounded = model.predict_interval(bare, exposure=3)
    np.testing.assert_allclose(bounded["faults", "prediction"], expected.faults)
    assert len(model.evaluate(table.rename(columns={"hours": "h"}), exposure="h")) == 3
    with pytest.raises(InputError, match="'a', which is no count"):
        model.predict(table, exposure={"a": 3})
