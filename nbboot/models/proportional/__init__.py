"""Models in which one score scales a baseline: proportional hazards, rates and odds."""
