"""The held-out loss in bins of each input."""

from nbboot.results.declarations import Schema, Variable

SCHEMAS = (
    Schema(
        "Where the error is larger",
        ("validation",),
        "Bins that are unused, or hold under five rows, have 0 rows and are NaN otherwise. "
        "A table with gaps has one more bin, the last, for the rows where the input is empty.",
        variables=(
            Variable("local_error", "input bin", "held-out loss in the bin"),
            Variable("local_interval", "input bin bound", "interval of the bin's loss"),
            Variable("local_rows", "input bin", "rows in the bin"),
            Variable(
                "local_bounds",
                "input bin bound",
                "rounded edges of the bin",
                "The end bins are open, with an infinite edge. For a category, both are its "
                "position, and for the empty cells both are NaN.",
            ),
        ),
    ),
)
