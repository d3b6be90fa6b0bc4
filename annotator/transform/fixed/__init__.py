"""Floating point, rewritten as fixed point."""
