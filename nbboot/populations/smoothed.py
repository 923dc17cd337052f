"""Moved to `kinds`."""

from nbboot.populations.kinds import Smoothed as Smoothed
