"""Validate a model without writing code."""
