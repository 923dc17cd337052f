"""The learning curve, and the gain from more rows."""

from nbboot.results.declarations import Coordinate, Schema, Variable

SCHEMAS = (
    Schema(
        "More data",
        ("validation",),
        variables=(
            Variable("learning_curve", "size", "held-out loss of the chosen level"),
            Variable("learning_se", "size", "standard error of the learning curve"),
            Variable("gain", "", "share of the loss that twice the rows would remove"),
            Variable("gain_interval", "bound", "range of the gain"),
        ),
        coordinates=(Coordinate("size", "rows to learn from"),),
    ),
)
