"""How sure is a statistic?"""
