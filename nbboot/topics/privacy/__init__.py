"""What may others be shown? `results/people.py` states the rule."""
