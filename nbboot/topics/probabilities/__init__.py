"""Are a classifier's probabilities calibrated and stable?"""
