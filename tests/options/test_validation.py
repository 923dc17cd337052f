"""Each option of a validation run reaches the analysis."""

import sys

import numpy as np
import pandas as pd
import pytest

from nbboot import InputError
from nbboot.options.validation import ValidationRun
from nbboot.report import cells
from nbboot.results.schema import facts_of, settings_of

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": RNG.normal(size=40), "site": ["N", "S"] * 20})
TABLE["y"] = TABLE.x + RNG.normal(size=40)


def validate(frame, **options):
    run = ValidationRun(**{"target": "y", "model": "linear", "replicates": 10} | options)
    return run.call(frame, progress=False)


def line(**options):
    return ValidationRun(target="y", model="linear", **options).python(TABLE)


@pytest.mark.parametrize(("missing", "rows"), [(None, 40), ("drop", 35)])
def test_rows_with_gaps_are_kept_unless_asked(missing, rows):
    ds = validate(TABLE.assign(x=TABLE.x.mask(TABLE.index < 5)), missing=missing)
    assert facts_of(ds)["rows"] == rows


def test_threshold_and_a_scorer():
    options = {"model": "logistic", "complexity": "1", "threshold": "0.3", "metric": "f1"}
    ds = validate(TABLE.assign(y=TABLE.y > 0), **options)
    assert (settings_of(ds)["threshold"], settings_of(ds)["metric"]) == (0.3, "f1")
    assert 0.5 < float(ds.performance.sel(metric="f1")) < 1


def test_a_metric_of_ones_own(tmp_path, monkeypatch):
    (tmp_path / "my_metrics.py").write_text("def miss(y, guess): return abs(y - guess).mean()\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    found = validate(TABLE, metric="my_metrics:miss").performance
    assert float(found.sel(metric="miss")) == pytest.approx(float(found.sel(metric="mae")))
    assert line(metric="my_metrics:miss").startswith("import my_metrics; ")
    del sys.modules["my_metrics"]


def test_by_is_an_input_unless_the_inputs_leave_it_out():
    assert "by=" not in line()
    assert "table, 'y', by='site'" in line(by="SITE")
    assert "table, 'y', inputs=['x'], by='site'" in line(by="site", inputs="x")
    assert "groups='site', by='site'" in line(by="site", groups="site")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"missing": "impute"}, "missing='impute'"),
        ({"threshold": 30}, "threshold=30.*between 0 and 1"),
        ({"metric": "my metrics:f"}, "Give module:object"),
        ({"by": "sit"}, "by='sit' is not a column"),
    ],
)
def test_a_bad_option(options, message):
    with pytest.raises(InputError, match=message):
        line(**options)


def test_a_notebook_that_declares_fewer_parameters_still_gets_them_all():
    run = ValidationRun(table="t.csv", target="y", missing="drop", metric="mae", keep_codes=True)
    injected = "".join(f"{name} = {value!r}\n" for name, value in run.parameters().items())
    history = ['table = "demo:sine"\ntarget = "y"\n', f"# Parameters\n{injected}"]
    assert cells.run_from(ValidationRun, run.parameters() | {"In": history}) == run
    assert cells.run_from(ValidationRun, {"target": "y"}) == ValidationRun(target="y")
