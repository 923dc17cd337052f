"""Is any group of the rows served worse than the others?"""
