"""Presentation of findings and of the data-reuse table."""
