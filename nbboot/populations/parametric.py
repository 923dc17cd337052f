"""Moved to `kinds`."""

from nbboot.populations.kinds import Parametric as Parametric
