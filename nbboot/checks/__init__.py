"""Checks on arguments, columns and sizes, whose errors name the remedy."""
