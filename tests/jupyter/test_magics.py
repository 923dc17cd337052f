import json
from email import message_from_bytes

import numpy as np
import pytest
import xarray as xr
from bs4 import BeautifulSoup

import nbboot
from tests.jupyter.examples import HOSTILE, Moody, example, sine
from tests.report.mail.conftest import serve, settings  # noqa: F401

QUICK = "--replicates 20 --complexity 1..3"


def shown(shell, value):
    return BeautifulSoup(shell.display_formatter.format(value)[0]["text/html"], "html.parser")


@pytest.mark.parametrize("name", ["mixed", "moody", "selection", "comparison", "vector"])
def test_a_result_is_a_card_above_xarrays_view(shell, name):
    shell.run_line_magic("reload_ext", "nbboot")
    ds = example(name)
    page = shown(shell, ds)
    [card] = page.select(".nbboot-card")
    assert ds.nbboot.verdict().splitlines()[0].split(". ")[0] in card.text
    assert all(card.text.count(caution.message) == 1 for caution in ds.nbboot.cautions)
    assert [image["src"][:15] for image in page.select("img")] == ["data:image/png;"] * 2
    assert card.find_next(class_="xr-wrap") and not page.select("[onerror], script")


def test_other_datasets_and_slices_are_untouched(shell):
    for ds in (xr.Dataset({"a": ("x", [1])}), example("validation").isel(complexity=0)):
        assert shown(shell, ds).text == BeautifulSoup(ds._repr_html_(), "html.parser").text


def test_validate_is_the_python_call(shell):
    shell.run_cell(f"ds = %validate table --target y --model polynomial {QUICK} --seed 3")
    same = nbboot.validate(nbboot.Polynomial([1, 2, 3]), sine(), "y", replicates=20, rng=3)
    xr.testing.assert_equal(shell.user_ns["ds"], same)


def test_a_variable_wins_over_a_family_of_its_name(shell):
    shell.push({"ridge": nbboot.Ridge([7, 70]), "spline": "a note"})
    ds = shell.run_line_magic("validate", "table --target y --model ridge --replicates 20")
    assert ds.complexity.values.tolist() == [70, 7]
    ds = shell.run_line_magic("validate", f"table --target y --model spline {QUICK}")
    assert ds.complexity.values.tolist() == [1, 2, 3]


def test_bootstrap_takes_a_list_a_function_and_a_file(shell, capsys):
    shell.push({"values": [1, 2, 4, 8, 16, 32], "span": np.ptp})
    ds = shell.run_line_magic("bootstrap", "values --statistic span --replicates 50 --json")
    assert ds.estimate == json.loads(capsys.readouterr().out)["estimate"] == 31
    sine().to_csv("my rows.csv", index=False)
    ds = shell.run_line_magic("bootstrap", "'my rows.csv' --column y --replicates 50")
    assert ds.estimate.item() == pytest.approx(sine().y.mean())


def test_dollars_and_braces_stay_text(shell):
    shell.push({"odd": sine().rename(columns={"y": "$table {1+1}"})})
    ds = shell.run_line_magic("bootstrap", "odd --column '$table {1+1}' --replicates 50")
    assert "$table {1+1}" in ds.nbboot.verdict()


def test_a_function_that_makes_an_estimator_is_called_for_each_fit(shell):
    made = []
    shell.push({"make": lambda: made.append(Moody()) or made[-1]})
    ds = shell.run_line_magic("validate", "table --target y --model make --replicates 20")
    assert sum(hasattr(each, "line_") for each in made) > 20
    assert "nbboot.validate(make, table, 'y'" in ds.attrs["facts"]


def test_a_functions_own_variables_come_first(shell):
    shell.run_cell(
        "def middle(table, half):\n"
        "    ds = %bootstrap table --statistic half --replicates 50\n"
        "    return ds.estimate.item()\n"
        "found = middle([2, 4, 6, 8, 10, 12], lambda values: values.mean() / 2)"
    )
    assert shell.user_ns["found"] == 3.5


@pytest.mark.parametrize("quote", ["", "'", '"'])
def test_a_backslash_stays_in_a_path(shell, tmp_path, quote):
    (tmp_path / "data").mkdir()
    sine().to_csv(r"data\table.csv", index=False)
    shell.run_cell(rf"ds = %bootstrap {quote}data\table.csv{quote} --column y --replicates 50")
    assert shell.user_ns["ds"].estimate.item() == pytest.approx(sine().y.mean())


def test_report_mails_through_a_real_server(shell, serve, capsys):  # noqa: F811
    mailbox = serve()
    shell.run_cell("_ = %report done --static --email a@example.org --email b@example.org")
    assert "Sent to a@example.org, b@example.org." in capsys.readouterr().out
    assert mailbox.envelopes[0].rcpt_tos == ["a@example.org", "b@example.org"]
    body = " ".join(mailbox.received().get_body("plain").get_content().split())
    assert example("bootstrap").nbboot.verdict().splitlines()[0] in body


def test_validate_runs_on_a_real_cluster(shell):
    from distributed import LocalCluster

    line = f"table --target y --model spline {QUICK}"
    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    ) as cluster:
        shell.run_cell(f"ds = %validate {line} --scheduler {cluster.scheduler_address}")
        assert cluster.scheduler.n_tasks > 0
    xr.testing.assert_equal(shell.user_ns["ds"], shell.run_line_magic("validate", line))


def test_report_writes_and_mails_a_result(shell, tmp_path):
    line = f"done --static --title '{HOSTILE}' --email a@example.org --eml draft.eml"
    assert shell.run_line_magic("report", line) is shell.user_ns["done"]
    assert (
        BeautifulSoup((tmp_path / "done-report.html").read_text(), "html.parser").h1.text == HOSTILE
    )
    assert message_from_bytes((tmp_path / "draft.eml").read_bytes())["To"] == "a@example.org"
    shell.run_line_magic("report", "done --static --title Again")
    assert "Again" in (tmp_path / "done-report.html").read_text()


def test_report_spares_a_page_of_the_users_own(shell, tmp_path):
    (tmp_path / "table-report.html").write_text("mine")
    with pytest.raises(nbboot.InputError, match="nbboot did not write it"):
        shell.run_line_magic("report", "table --target y")
    assert (tmp_path / "table-report.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%validate", "table is missing"),
        ("%validate tabel --target y", "Did you mean 'table'"),
        ("%validate table", "target is missing"),
        ("%validate table --target y --modl ridge", "Did you mean '--model'"),
        ("%validate table -target y", "Did you mean '--target'"),
        ("%validate table -t y", "Did you mean '--target'"),
        ("%validate table target=y", "Did you mean '--target'"),
        ("%validate table --TARGET=y", "Did you mean '--target'"),
        ("%validate table --target y -output a.html", "Did you mean '--output'"),
        ("%validate table --target y --n_jobs 2", "Did you mean '--n-jobs'"),
        ("%validate table --target my dose", "goes in quotes"),
        ("%validate wide response", "write --target response."),
        ("%validate wide time --model ridge", "write --target time."),
        ("%bootstrap wide 'my dose'", "write --column 'my dose'."),
        ("%validate table target y", "Did you mean '--target'"),
        ("%validate table --target y --inputs x, z", "commas but no spaces"),
        ("%validate table --target # y", "requires an argument"),
        ("%validate wide --target respnse", "Did you mean 'response'"),
        ("%validate wide --target response --inputs dos", "Did you mean 'dose'"),
        ("%validate wide --target response --groups doze", "Did you mean 'dose'"),
        ("%bootstrap wide --column respnse", "Did you mean 'response'"),
        ("%validate table --target y --model my_lin", "Did you mean 'my_line'"),
        ("%report don", "Did you mean 'done'"),
        ("%validate table --target y --keep-codes", "table is a variable"),
        ("%validate table --target y --model rige", "Did you mean 'ridge'"),
        ("%validate table --target 'y", "Pair its quotes"),
        ("%validate table --target y --title T", "needs -o"),
        ("%validate table --target y --decimal ,", "table is a variable"),
        ("%validate done --target y", "Give a DataFrame"),
        ("%report done --seed 4", "finished result"),
        ("%report done --eml a.eml", "needs --email"),
        ("%bootstrap table --column y --statistic medain", "Did you mean 'median'"),
    ],
)
def test_bad_input_is_one_line(shell, capsys, line, message):
    assert isinstance(shell.run_cell(line).error_in_exec, nbboot.InputError)
    [printed] = capsys.readouterr().out.strip().splitlines()
    assert message in printed


@pytest.mark.parametrize(
    ("name", "flag"), [("validate", "--holdout"), ("bootstrap", "--strata"), ("report", "--email")]
)
def test_help_lists_the_options(shell, capsys, name, flag):
    assert flag in shell.object_inspect(f"%{name}")["docstring"]
    for line in ("--help", "table -h"):
        assert shell.run_line_magic(name, line) is None
        printed = capsys.readouterr().out
        assert f"Usage: %{name}" in printed and flag in printed


@pytest.mark.parametrize(
    ("written", "name"), [("y", "y"), ("plot#", "plot#"), ("#n", "#n"), ("'a # b'", "a # b")]
)
def test_a_comment_is_passed_over_and_a_name_keeps_its_hash(shell, written, name):
    shell.push({"odd": sine().rename(columns={"y": name})})
    for comment in ("", "  # it's --help", " --json #note"):
        shell.run_cell(f"ds = %bootstrap odd --replicates 50 --column {written}{comment}")
        assert shell.user_ns.pop("ds").estimate.item() == pytest.approx(sine().y.mean())


def test_an_interrupt_is_one_line_and_still_ends_the_cell(shell, capsys):
    def interrupted(values):
        raise KeyboardInterrupt

    shell.push({"slow": interrupted})
    ran = shell.run_cell("%bootstrap table --column y --statistic slow\nlater = 1")
    assert isinstance(ran.error_in_exec, KeyboardInterrupt) and "later" not in shell.user_ns
    assert capsys.readouterr().out.strip() == "Stopped."
