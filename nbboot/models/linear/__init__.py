"""Families that are linear in their coefficients."""
