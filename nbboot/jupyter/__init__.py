"""Explorers, magics and rich display."""
