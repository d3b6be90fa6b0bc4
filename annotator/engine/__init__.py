"""Runs the rules over a set of files."""
