"""What a result keeps so that the people behind its figures can be counted."""

from nbboot.results.declarations import Entry, Schema, Variable

SCHEMAS = (
    Schema(
        "The people in a cube",
        ("cube",),
        variables=(Variable("row_group", "row", "number of the row's group"),),
    ),
    Schema(
        "The people who were scored",
        ("validation",),
        facts=(Entry("scored_rows", "the rows behind the headline; with `time`, the latest"),),
    ),
    Schema(
        "The people in a result that holds no rows",
        ("comparison", "evaluation"),
        facts=(
            Entry("small_classes", "the places in `labels` of classes of under five people", []),
        ),
    ),
)
