"""What the tutorial's text says is what its cells show."""

import email
import email.policy

import nbformat

from nbboot.report.resources import resource

TUTORIAL = resource("notebooks") / "tutorials" / "5-spreadsheet-to-predictions.ipynb"


def test_the_claims_hold(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells, seen = nbformat.read(TUTORIAL, as_version=4).cells, {}
    exec("\n".join(cell.source for cell in cells if cell.cell_type == "code"), seen)

    result, scored = seen["result"], seen["scored"]
    assert result.sizes["row"] == 120 and seen["table"].area.isna().sum() > 10
    lower, upper = result.importance_interval.to_pandas().T.to_numpy()
    assert lower[0] > 0 and lower[1] > 0 and lower[2] <= 0 <= upper[2]
    assert scored.extrapolated.tolist() == [False, False, False, True]
    for flat, rent in enumerate([200 + 14 * 45, 200 + 9 * 80]):
        assert scored.lower[flat] < rent < scored.upper[flat]
    assert seen["page"].stat().st_size < 2_000_000
    draft = email.message_from_bytes(
        (tmp_path / "flats/rent.eml").read_bytes(), policy=email.policy.default
    )
    assert draft["To"] == "owner@example.org"
    assert [part.get_filename() for part in draft.iter_attachments()] == ["rent.html"]
