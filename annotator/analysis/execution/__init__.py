"""Symbolic execution of the IR into a trace of memory events."""
