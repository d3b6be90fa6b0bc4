"""Measurements of `annotate` and of the programs that it rewrites."""
