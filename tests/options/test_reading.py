"""A run reads each column as its job requires."""

import numpy as np
import pytest

from nbboot import InputError
from nbboot.options.bootstrap import BootstrapRun
from nbboot.options.reading import Reading
from nbboot.options.validation import ValidationRun

CODES = [f"1.{number}" for number in range(1, 13)] * 2


@pytest.fixture
def file(tmp_path):
    def write(cells):
        rows = [f"{cell},{row},{row % 5}.5\n" for row, cell in enumerate(cells)]
        (tmp_path / "t.csv").write_text("g,x,y\n" + "".join(rows))
        return str(tmp_path / "t.csv")

    return write


@pytest.mark.parametrize("cells", [CODES, ["01", "1", "2"] * 4, [*"123456789", "9a"]])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (ValidationRun, {"target": "y", "groups": "G"}),
        (ValidationRun, {"target": "y", "by": "g", "inputs": "x"}),
        (ValidationRun, {"target": "g", "task": "classification"}),
        (ValidationRun, {"target": "g", "model": "logistic"}),
        (BootstrapRun, {"column": "y", "strata": "g"}),
        (BootstrapRun, {"column": "y", "groups": "g"}),
    ],
)
def test_labels_keep_their_text(file, cells, kind, options):
    assert kind(table=file(cells), **options).read().g.tolist() == cells


@pytest.mark.parametrize("cells", [["2", "10", "1.0", "1"], ["0.50", "1.25", "2.00"]])
def test_plain_numbers_stay_numbers_as_classes_and_as_by(file, cells):
    for options in ({"target": "g", "task": "classification"}, {"target": "y", "by": "g"}):
        frame = ValidationRun(table=file(cells), **options).read()
        assert frame.g.tolist() == list(map(float, cells))


@pytest.mark.parametrize("role", ["groups", "by"])
def test_a_misspelt_column_is_named_by_its_option(file, role):
    with pytest.raises(InputError, match=f"{role}='gg' is not a column"):
        ValidationRun(table=file(CODES), target="y", **{role: "gg"}).read()


def test_codes_are_kept_on_request(file):
    table = file(["1", "-999", "2", "-999"])
    for kind in (ValidationRun, BootstrapRun):
        np.testing.assert_equal(kind.from_args([table]).read().g.tolist(), [1, np.nan, 2, np.nan])
        run = kind.from_args([table, "--keep-codes"])
        assert run.read().g.tolist() == [1, -999, 2, -999]
        assert "--keep-codes" in run.command()
        assert run.parameters()["keep_codes"] is True


def test_reading_serves_a_command_that_is_no_run(file):
    names = [flag.name for flag in Reading.flags()]
    assert names == ["decimal", "date_order", "sheet", "header_row", "keep_codes"]
    reading = Reading.from_mapping({"header_row": "1", "keep_codes": "true"})
    table = reading.open(file(["1", "-999", "2", "-999"]))
    assert table.read(keep_codes=reading.keep_codes).g.min() == -999
