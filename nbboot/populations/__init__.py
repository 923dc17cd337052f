"""The four estimates of a population, the known truth, and splits into folds."""
