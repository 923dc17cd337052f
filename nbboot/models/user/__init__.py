"""The models that users bring: estimators, sweeps and lists of candidates."""
