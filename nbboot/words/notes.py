"""What was assumed in reading a table and in choosing a model, as codes with numbers.

To add a note, give it a message here and call `note(code, **numbers)`. A page may be published, so
the numbers are names of columns, counts and places in the file, and never a cell of the table.
"""

from collections.abc import Mapping
from typing import Any, Self

from nbboot.words.language import ENGLISH, N_, speaking
from nbboot.words.messages import say, say_n

Stored = Mapping[str, Any] | str

# Results store these codes, so none may go or come to need another number.
MESSAGES = {
    # The file
    "encoding": N_("The file is not Unicode, and was read as {encoding}."),
    "sheet": N_(
        'Of {sheets} sheets, {sheet:quoted} was read; sheet="NAME" (--sheet NAME) picks another.'
    ),
    "demo_sine": N_("The rows are generated: y = 4 sin(1.5 x), plus normal noise of variance 1."),
    "demo_diabetes": N_(
        "The diabetes study of Efron, Hastie, Johnstone and Tibshirani, from scikit-learn."
    ),
    "demo_cancer": N_(
        "The Wisconsin breast cancer study of Wolberg, Street and Mangasarian, from scikit-learn: "
        "the mean of each of its ten measurements."
    ),
    # Its rows
    "header": N_("The column names were taken from {places}; what is above was left out."),
    "repeated_header": N_("Left out as repeated names: {places}."),
    "second_header": N_("Left out as further headings: {places}."),
    "units_row": N_("Left out as units: {places}."),
    "footer": N_("Left out as totals or footnotes: {places}."),
    "totals": N_("Left out as the sum or mean of other rows: {places}."),
    "not_totals": N_("Kept as data, since the figures do not sum up other rows: {places}."),
    "short_rows": N_("Cells absent from the end of {places} count as missing."),
    # Its columns
    "unnamed": N_("Column {number} has no name, and is called {column:quoted}."),
    "unnamed_remarks": N_("Column {number} has no name, and was left out as remarks."),
    "unnamed_row_labels": N_("Column {number} has no name, and was left out as row labels."),
    "empty_columns": N_("Left out for having no values: {columns:quoted}."),
    "repeated_names": N_("Left out, since several columns have the name: {columns:quoted}."),
    "declared_missing": N_(
        "In {column:quoted}, the values that the file declares missing were read so. Rows: {count}."
    ),
    "partly_labelled": N_(
        "Only some values of {column:quoted} have a label, so it was read as numbers. Rows whose "
        "label means no answer, read as missing: {count}."
    ),
    # Numbers
    "as_fractions": N_(
        "The percentages in {column:quoted} were read as fractions, as the validated values are."
    ),
    "decimal_comma": N_("Numbers were read with a decimal comma, and any point as thousands."),
    "decimal_point": N_("Points within numbers were read as decimal points."),
    "thousands_comma": N_("Commas within numbers were read as thousands marks."),
    "unit": N_("The unit beside each number in {column:quoted} was left out."),
    "not_detected": N_(
        "In {column:quoted}, n.d. was read as missing. If it means not detected, that biases the "
        "result: write a number in each such cell, such as half of the limit."
    ),
    "missing_code": N_(
        "In {column:quoted}, a code of {codes:or} lies far outside the other values, and was read "
        "as missing in {count} of {rows} rows. keep_codes=True (--keep-codes) keeps such values."
    ),
    "lone_code": N_(
        "An extreme value in {column:quoted} looks like a code for missing, but occurs only once, "
        "and was read as a number. If it is such a code, empty that cell."
    ),
    # Dates and times
    "day_first": N_("The dates in {column:quoted} were read with the day first."),
    "month_first": N_("The dates in {column:quoted} were read with the month first."),
    "short_years": N_("Two-digit years in {column:quoted} were read as 1969 to 2068."),
    "utc": N_("The times in {column:quoted} were converted to UTC."),
    "hours_and_minutes": N_("The times in {column:quoted} were read as hours and minutes."),
    "never": N_("In {column:quoted}, the date 9999-12-31 was read as missing."),
    # Labels
    "leading_zeros": N_(
        "{column:quoted} has leading zeros, as codes do, and was read as labels. If it is a "
        "quantity, remove them."
    ),
    "names_things": N_("{column:quoted} names things, and was read as labels, each as written."),
    "mixed": N_("{column:quoted} mixes numbers and words, and was read as labels."),
    "missing_word": N_("In {column:quoted}, a usual spelling of missing was read as missing."),
    "missing_word_kept": N_(
        "In {column:quoted}, a word that can mean missing was kept as a label."
    ),
    "labels_merged": N_(
        "In {column:quoted}, labels that differ only in case, spacing or a final period were "
        "merged."
    ),
    "labels_kept_apart": N_(
        "In {column:quoted}, labels that differ only in case, spacing or a final period were kept "
        "apart."
    ),
    # Inputs and the model
    "spline": N_(
        "Chose the spline model because it can follow a line or a curve along the one input."
    ),
    # The file of predictions
    "copied_as_written": N_(
        "{column:quoted} is copied as it is written, since the file does not show whether its "
        "marks set off decimals or thousands. Say which with --decimal."
    ),
    "renamed": N_("The table's own column {column:quoted} is written as {name:quoted}."),
}


class Note(str):
    """A note in English, as `read_table` lists it. `record` holds its code and its numbers."""

    record: dict[str, Any]

    def __deepcopy__(self, memo: Any) -> Self:
        """pandas copies a table's `attrs` at every step, and the code must last through that."""
        return self

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        """As plain text, so that a pickled table opens where nbboot is not installed."""
        return str, (str(self),)


def note(code: str, /, **numbers: Any) -> Note:
    """The numbers are plain JSON. `places` comes from `Grid.places`."""
    record = {"code": code, **numbers}
    with speaking(ENGLISH):
        made = Note(worded(record))
    made.record = record
    return made


def stored(text: str) -> Stored:
    """What a result keeps of a note. Text that the user added to a table's notes stays text."""
    return text.record if isinstance(text, Note) else text


def worded(kept: Stored) -> str:
    """A note in the current language. Formats 1 and 2 stored English, which is passed on."""
    kept = stored(kept) if isinstance(kept, str) else kept
    if isinstance(kept, str):
        return kept
    places = {"places": _places(**kept["places"])} if "places" in kept else {}
    return say(MESSAGES[kept["code"]], **{**kept, **places})


def _places(unit: str, first: list[int], count: int) -> str:
    """'line 7', or 'rows 2, 5 and 4 more'."""
    numbers = list(map(str, first))
    if count > len(first):
        numbers.append(say_n("{n} more", "{n} more", n=count - len(first)))
    if unit == "line":
        return say_n("line {numbers}", "lines {numbers}", n=count, numbers=numbers)
    return say_n("row {numbers}", "rows {numbers}", n=count, numbers=numbers)
