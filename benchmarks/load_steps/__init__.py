"""The steps of `benchmarks.loads`."""
