"""A classifier's calibration, and how much its refits disagree."""

from nbboot.results.declarations import Coordinate, Schema, Variable

SCHEMAS = (
    Schema(
        "Probabilities",
        ("validation",),
        "Only a result about classes has these.",
        variables=(
            Variable(
                "calibration",
                "probability label?",
                "observed share at each held-out probability",
                "It is NaN where the model predicts no such probability.",
            ),
            Variable("calibration_band", "probability bound label?", "band around that share"),
            Variable(
                "calibration_apparent",
                "probability label?",
                "observed share for the fit to all rows",
            ),
            Variable(
                "instability", "point", "mean distance of the refits from the fit to all rows"
            ),
            Variable("flip", "point", "share of the refits that decide otherwise"),
            Variable("flip_share", "", "mean share of the refits that decide otherwise"),
        ),
        coordinates=(Coordinate("probability", "predicted probability"),),
    ),
)
