"""The steps of benchmarks/fixed_point.py."""
