"""Moved to `kinds`."""

from nbboot.populations.kinds import ModelBased as ModelBased
