"""The performance within each group of one column."""

from nbboot.results.declarations import Coordinate, Entry, Schema, Variable

SCHEMAS = (
    Schema(
        "The error in each group",
        ("validation", "evaluation"),
        "The option `by` gives these. Groups of under five rows are pooled, as are all but the 50 "
        "largest, and a pool of under five rows is left out. The variables that start with "
        "`shown_` are the page's: each of their groups has five people, and no row is left out.",
        variables=(
            Variable("subgroup_performance", "subgroup metric", "performance in the group"),
            Variable(
                "subgroup_performance_interval",
                "subgroup metric bound",
                "interval of the group's performance",
            ),
            Variable("subgroup_rows", "subgroup", "rows of the group that were scored"),
            Variable("shown_performance", "shown_subgroup metric", "performance on the page"),
            Variable(
                "shown_performance_interval", "shown_subgroup metric bound", "interval of that"
            ),
            Variable("shown_rows", "shown_subgroup", "rows behind that"),
        ),
        coordinates=(
            Coordinate("subgroup", "value of the column `by`"),
            Coordinate("shown_subgroup", "value of the column `by`, or a pool of values"),
        ),
        settings=(Entry("by", "the name of the column whose groups get their own figures"),),
        facts=(
            Entry("pooled_subgroups", "how many groups were pooled", absent=0),
            Entry("unshown_rows", "the rows of a pool that is too small to show", absent=0),
            Entry(
                "worst_subgroup",
                "the `name` of the group whose misses stand out most, the `chance` that some group "
                "would stand out as far if all were served alike, and the figures of the `rest`",
            ),
            Entry("shown_subgroups", "those three facts, for the groups on the page"),
        ),
    ),
    Schema(
        "The group of each row",
        ("validation",),
        variables=(
            Variable("row_shown", "row", "place of the row in `shown_subgroup`, or -1 for none"),
        ),
    ),
)
