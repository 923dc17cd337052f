"""Formulas for the bootstrap of a statistic."""
