"""Moved to `worlds`."""

from nbboot.populations.worlds import KnownWorld as KnownWorld
