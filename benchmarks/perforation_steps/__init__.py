"""The steps of `python -m benchmarks.perforation`."""
