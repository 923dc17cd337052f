"""A run described in text, checked and turned into a call."""
