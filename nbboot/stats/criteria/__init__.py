"""Formulas behind the criteria that need no held-out rows."""
