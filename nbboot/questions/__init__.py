"""One module for each question. It takes what it needs and returns an `Answer`, and none imports
another. One that makes fits of its own also says how many, in `fits`. `pipeline.py` asks them."""
