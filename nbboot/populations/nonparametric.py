"""Moved to `kinds`."""

from nbboot.populations.kinds import Nonparametric as Nonparametric
