"""The learning curve, and the gain from more rows."""

from nbboot.results.declarations import Coordinate, Schema, Variable

SCHEMAS = (
    Schema(
        "More data",
        ("validation",),
        variables=(
            Variable("learning_curve", "size", "held-out loss of the chosen level"),
            Variable("learning_se", "size", "standard error of the learning curve"),
            Variable(
                "gain",
                "",
                "share of the loss that twice the rows would remove",
                "The same analysis runs on them, and may choose a richer level.",
            ),
            Variable("gain_interval", "bound", "range of the gain"),
            Variable(
                "error_at_twice",
                "",
                "error to expect from twice the rows",
                "It is an RMSE, or for classes a Brier score.",
            ),
            Variable(
                "error_at_twice_interval",
                "bound",
                "range of that error",
                "It takes the headline as given, and spans the range of the gain.",
            ),
            Variable("goal_error", "goal", "an error to aim for, in the same units"),
            Variable(
                "rows_needed",
                "goal",
                "rows that it would take to reach that error",
                "It is NaN where the learning curve does not support a figure.",
            ),
            Variable(
                "rows_needed_interval",
                "goal bound",
                "range of the rows needed",
                "The top is infinite if the goal may be out of reach.",
            ),
        ),
        coordinates=(
            Coordinate("size", "rows to learn from"),
            Coordinate("goal", "share by which the error is to fall"),
        ),
    ),
)
