"""Findings as sentences, tables and charts. Nothing here fits a model."""
