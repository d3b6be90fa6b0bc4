"""`annotate tune --max-error`: the fastest approximation that meets an error budget."""
