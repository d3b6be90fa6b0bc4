"""Ranges, formats and error bounds for fixed point."""
