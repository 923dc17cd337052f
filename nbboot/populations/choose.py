"""Moved to `kinds`."""

from nbboot.populations.kinds import NAMES as NAMES
from nbboot.populations.kinds import as_population as as_population
