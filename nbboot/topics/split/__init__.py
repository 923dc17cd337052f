"""Is the error bias, variance or noise?"""
