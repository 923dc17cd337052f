"""The performance within each group of one column."""

from nbboot.results.declarations import Coordinate, Entry, Schema, Variable

SCHEMAS = (
    Schema(
        "The error in each group",
        ("validation", "evaluation"),
        "The option `by` gives these. Groups of under five rows are pooled, as are all but the 50 "
        "largest, and a pool of under five rows is left out.",
        variables=(
            Variable("subgroup_performance", "subgroup metric", "performance in the group"),
            Variable(
                "subgroup_performance_interval",
                "subgroup metric bound",
                "interval of the group's performance",
            ),
            Variable("subgroup_rows", "subgroup", "rows of the group that were scored"),
        ),
        coordinates=(Coordinate("subgroup", "value of the column `by`"),),
        settings=(Entry("by", "the name of the column whose groups get their own figures"),),
        facts=(
            Entry("pooled_subgroups", "how many groups were pooled", absent=0),
            Entry("unshown_rows", "the rows of a pool that is too small to show", absent=0),
            Entry(
                "worst_subgroup",
                "the `name` of the group whose misses stand out most, the `chance` that some group "
                "would stand out as far if all were served alike, and the figures of the `rest`",
            ),
        ),
    ),
)
