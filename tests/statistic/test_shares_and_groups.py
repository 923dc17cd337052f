"""The share of a label, and the difference between two groups of a long table."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import nbboot
from nbboot import InputError, Nonparametric, bootstrap
from nbboot.options.bootstrap import BootstrapRun
from nbboot.results.schema import facts_of, settings_of
from nbboot.stats.bootstrap.shares import score_interval
from tests.present.pages import found


def wilson(yes, rows, confidence=0.95):
    return stats.binomtest(yes, rows).proportion_ci(confidence, "wilson")


@pytest.fixture(scope="module")
def trial():
    """56 of 70 against 48 of 80 is the first example of Newcombe (1998)."""
    rng = np.random.default_rng(0)
    arm = np.repeat(["treated", "control"], [70, 80])
    better = np.repeat(["yes", "no", "yes", "no"], [56, 14, 48, 32])
    gain = rng.normal(2.0 * (arm == "treated"), 1 + (arm == "control"))
    return pd.DataFrame({"arm": arm, "better": better, "gain": gain}).sample(frac=1, random_state=0)


@pytest.mark.parametrize("yes", [0, 1, 12, 30])
@pytest.mark.parametrize("labels", [("yes", "no"), (True, False), (1, 0), ("Y", "N")])
def test_a_share_gets_wilsons_interval(labels, yes):
    ds = bootstrap([labels[0]] * yes + [labels[1]] * (30 - yes), "share", replicates=400, rng=0)
    assert ds.estimate == pytest.approx(yes / 30)
    np.testing.assert_allclose(ds.interval, wilson(yes, 30), atol=1e-12)
    assert ds.se == pytest.approx(np.sqrt(yes * (30 - yes) / 30**3), rel=0.12)


@pytest.mark.parametrize(
    ("values", "positive", "share"),
    [
        (["Yes", "yes ", "NO", "no", "no"], None, 0.4),
        (["yes", "no", "unsure", "no", "no"], None, 0.2),
        (["yes", "no", "no", "no", "no"], "No", 0.8),
        (["AA", "Aa", "aa", "aa", "Aa"], "AA", 0.2),
        (pd.Series(["dead", "alive", "alive", "alive"], dtype="category"), None, 0.25),
        (pd.Series([True, False, False, False], dtype="boolean"), None, 0.25),
        ([1.0, 2.0, 3.0, 2.0], "2", 0.5),
    ],
)
def test_the_mean_of_labels_is_a_share(values, positive, share):
    ds = bootstrap(values, "mean", positive=positive, replicates=2, rng=0)
    assert (settings_of(ds)["statistic"], ds.estimate) == ("share", pytest.approx(share))


def test_a_share_of_clusters_counts_clusters():
    group = np.arange(400) // 10
    ds = bootstrap(group < 10, "share", groups=group, rng=0)
    np.testing.assert_allclose(ds.interval, wilson(10, 40), atol=0.012)
    none = bootstrap(group < 0, "share", groups=group, replicates=5, rng=0)
    np.testing.assert_allclose(none.interval, wilson(0, 40), atol=1e-12)


def test_a_share_of_a_finite_population():
    answers = np.arange(40) < 10
    half = bootstrap(answers, "share", population=Nonparametric(80), rng=0)
    np.testing.assert_allclose(half.interval, wilson(20, 80), atol=0.006)
    census = bootstrap(answers, "share", population=Nonparametric(40), replicates=5, rng=0)
    assert census.interval.values.tolist() == [0.25, 0.25]


@pytest.mark.parametrize("truth", [(0.02,), (0.5,), (0.05, 0.02), (0.3, 0.9)])
def test_score_intervals_cover_near_the_ends(truth):
    shares, target = np.array(truth), truth[0] - sum(truth[1:])
    counts = np.random.default_rng(0).binomial(30, shares, (1000, len(shares)))
    bounds = np.array([score_interval(k / 30, np.full(len(k), 30), 1.96) for k in counts])
    assert np.mean((bounds[:, 0] <= target) & (target <= bounds[:, 1])) > 0.93


def test_a_difference_of_shares(trial):
    ds = bootstrap(trial[["arm", "better"]], "mean", by="arm", rng=0)
    assert ds.estimate == pytest.approx(0.2)
    np.testing.assert_allclose(ds.interval, [0.0524, 0.3339], atol=1e-4)
    assert (settings_of(ds)["positive"], facts_of(ds)["columns"]) == ("yes", ["better"])
    assert found(ds)["higher"] == {"first": "treated", "second": "control"}
    worse = bootstrap(trial.better, "share", by=trial.arm, positive="no", replicates=2, rng=0)
    assert found(worse)["lower"] == {"first": "treated", "second": "control"}
    unsure = bootstrap(trial.better, "share", by=trial.arm, confidence=0.999, replicates=2, rng=0)
    assert "either" in found(unsure)


@pytest.mark.parametrize("copies", [1, 4])
def test_a_difference_of_means_is_welchs(trial, copies):
    table = pd.concat([trial[["gain", "arm"]]] * copies)
    treated, control = (table.gain[table.arm == arm] for arm in ("treated", "control"))
    ds = bootstrap(table, "mean", by="arm", side_by_side=True, rng=0)
    welch = stats.ttest_ind(treated, control, equal_var=False).confidence_interval()
    assert ds.estimate == pytest.approx(treated.mean() - control.mean())
    np.testing.assert_allclose(ds.side_interval, [welch] * 4, atol=0.06)
    assert ds.pivot_se == pytest.approx(np.hypot(treated.sem(), control.sem()))


@pytest.mark.parametrize("statistic", ["median", "std", lambda gains: gains.quantile(0.9)])
@pytest.mark.parametrize("in_table", [False, True])
def test_other_differences(statistic, in_table, trial):
    options = {"strata": trial.arm} if in_table else {}
    ds = bootstrap(trial.gain, statistic, by=trial.arm, replicates=30, rng=0, **options)
    each = trial.groupby("arm").gain.agg(statistic)
    assert ds.estimate == pytest.approx(each.treated - each.control)
    assert ds.interval[0] < ds.estimate < ds.interval[1]


def test_repeated_rows_of_one_patient_count_once(trial):
    once = trial[["gain", "arm"]].assign(patient=np.arange(150))
    ds = bootstrap(pd.concat([once] * 3), "mean", by="arm", groups="patient", replicates=400, rng=0)
    assert ds.pivot_se == pytest.approx(np.hypot(*trial.groupby("arm").gain.sem()))
    assert ds.se == pytest.approx(float(ds.pivot_se), rel=0.1)
    assert sorted(facts_of(ds)["stratum_sizes"]) == [70, 80]


def test_before_and_after_in_a_long_table_are_paired(trial):
    change = np.random.default_rng(0).normal(1, 0.1, 150)
    gains, visit = np.append(trial.gain, trial.gain + change), np.repeat([1, 2], 150)
    patient = np.tile(np.arange(150), 2)
    ds = bootstrap(gains, "mean", by=visit, groups=patient, replicates=400, rng=0)
    paired = stats.ttest_1samp(change, 0).confidence_interval()
    np.testing.assert_allclose(ds.interval, paired, atol=0.004)


@pytest.mark.parametrize(
    ("words", "estimate"),
    [
        ("--column better", 104 / 150),
        ("--column coded", 104 / 150),
        ("--column better --positive no", 46 / 150),
        ("--column better --by arm", 0.2),
        ("--column coded --by ARM", 0.2),
    ],
)
def test_the_command_lines_options(words, estimate, trial):
    table = (
        trial.assign(coded=(trial.better == "yes") * 1).reset_index(drop=True).reindex(range(151))
    )
    run = BootstrapRun.from_args(["t.csv", "--replicates", "50", *words.split()])
    ds = run.call(table)
    assert (ds.estimate, ds.recommended) == (pytest.approx(estimate), "score")
    assert facts_of(ds)["rows_dropped"] == 1
    assert eval(run.python(table), {"nbboot": nbboot, "table": table}).equals(ds)


@pytest.mark.parametrize(
    ("message", "data", "options"),
    [
        ("holds 3", np.arange(9.0), {"by": list("abc") * 3}),
        ("group of one row", np.arange(4.0), {"by": list("abbb")}),
        ("by is missing in row 2", np.arange(4.0), {"by": ["a", None, "b", "b"]}),
        ("gives 2", np.arange(8.0).reshape(4, 2), {"by": list("abab")}),
        ("tuple of samples", ([1, 2], [3, 4]), {"by": list("ab")}),
        ("Did you mean 'yes'", ["yes", "no"], {"positive": "yess"}),
        ("describes labels", ["yes", "no"], {"population": "smoothed"}),
        ("Name the one to count", list("abc"), {"statistic": "share"}),
        ("only applies to statistic='share'", [0, 1], {"statistic": "median", "positive": 1}),
    ],
)
def test_refusals(message, data, options):
    with pytest.raises(InputError, match=message):
        bootstrap(data, **{"statistic": "mean"} | options)
