"""The four population estimators, the known truth, and splits."""
