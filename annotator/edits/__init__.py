"""Findings, byte edits, diffs and safe writing."""
