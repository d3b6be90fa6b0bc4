"""`annotate train` for load approximation: logging a run, fitting tables, and their error."""
