"""`Auto`: several kinds of model, each tuning itself inside every fit."""
