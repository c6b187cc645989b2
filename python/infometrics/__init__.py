"""Score classifiers by information."""
