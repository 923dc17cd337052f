import pytest

from nbboot.words.language import Language, speaking
from nbboot.words.messages import finding, finding_n, say
from nbboot.words.numbers import Estimate, Rate, Share

GERMAN = """
msgid ""
msgstr "Language: de\\nContent-Type: text/plain; charset=utf-8\\n"

msgid "{low} to {high}"
msgstr "{low} bis {high}"

msgid "{n} row in {inputs} misses by {error}."
msgid_plural "{n} rows in {inputs} miss by {error}."
msgstr[0] "Um {error} irrt {n} Zeile in {inputs}."
msgstr[1] "Um {error} irren {n} Zeilen in {inputs}."
"""


@pytest.mark.parametrize(
    ("field", "value", "text"),
    [
        ("{x}", 12000, "12,000"),
        ("{x}", 0.123456, "0.123"),
        ("{x:rough}", 1234.0, "1,200"),
        ("{x:percent}", 0.256, "26%"),
        ("{x}", ["a", "b", "c"], "a, b and c"),
        ("{x:or}", [1, 2000], "1 or 2,000"),
        ("{x:quoted}", list("abcdefgh"), "'a', 'b', 'c', 'd', 'e' and 3 more"),
        ("{x:quoted}", "{y} %s {0.__class__}", "'{y} %s {0.__class__}'"),
        ("{x}", Estimate(23.4, 20.1, 27.3), "23 (20 to 27)"),
        ("{x.point}; {x.span}", Rate(0.023, 0.011, 0.04), "2.3%; 1.1% to 4.0%"),
        ("{x}", Share(0.124, 0.05, 0.2), "12% (5% to 20%)"),
    ],
)
def test_each_kind_of_value_is_written_for_a_reader(field, value, text):
    assert say(field, x=value) == text


def test_a_finding_keeps_its_numbers():
    found = finding("gain", "The gain is {gain:percent}.", gain=0.1234)
    assert (found.code, found.numbers, str(found)) == ("gain", {"gain": 0.1234}, "The gain is 12%.")


def test_a_finding_is_worded_in_the_language_in_which_it_is_read(tmp_path):
    (tmp_path / "de.po").write_text(GERMAN, encoding="utf-8")
    forms = "{n} row in {inputs} misses by {error}.", "{n} rows in {inputs} miss by {error}."
    numbers = {"inputs": ["a", "b"], "error": Estimate(2.34, 2.1, 2.6)}
    one, many = (finding_n("miss", *forms, n=n, **numbers) for n in (1, 1200))
    with speaking(Language.read(tmp_path / "de.po")):
        assert str(one) == "Um 2,34 (2,10 bis 2,60) irrt 1 Zeile in a und b."
        assert str(many) == "Um 2,34 (2,10 bis 2,60) irren 1.200 Zeilen in a und b."
    assert str(many) == "1,200 rows in a and b miss by 2.34 (2.10 to 2.60)."
