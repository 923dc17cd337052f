"""Pickles of version 0.1.0 look for both classes here."""

from nbboot.models.forest import ForestClassifier as ForestClassifier
from nbboot.models.forest import ForestRegressor as ForestRegressor
