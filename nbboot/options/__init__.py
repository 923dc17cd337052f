"""A run described in text, checked and turned into a call.

A run inherits the options that `analyses.options` declares, and adds those that Python has no use
for, such as the file to read and the page to write.
"""
