"""The bootstrap of a statistic."""
