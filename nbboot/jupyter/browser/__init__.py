"""The widgets that run scripts of nbboot's own in the browser, each beside its script."""
