"""The result schema, save and load, verdicts and cautions."""
