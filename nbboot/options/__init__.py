"""A run described in text, checked and turned into a call.

`validation.ValidationRun` and `bootstrap.BootstrapRun` are the one source of the options' names,
types, defaults and help, for flags, magics, batch files and notebook parameters.
"""
